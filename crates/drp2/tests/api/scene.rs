//! A small frame that uses every kind of object, all of it through a residency.

use drp2::{residency::*, *};

use crate::support::*;

const PAINT: &str = "
@group(0) @binding(0) var image: texture_2d<f32>;
@group(0) @binding(1) var nearest: sampler;
@group(0) @binding(2) var<uniform> tint: vec4f;
@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
    return textureSample(image, nearest, at.xy / vec2f(2, 1)) * tint;
}";

/// What [`Scene::draw`] draws.
pub(crate) const PICTURE: [u8; 8] = [1, 0, 3, 4, 5, 0, 7, 8];

pub(crate) struct Scene {
    pub(crate) residency: Residency,
    pub(crate) image: Logical<kind::Texture>,
    pub(crate) group: Logical<kind::BindGroup>,
    pub(crate) target: Logical<kind::Texture>,
    pipeline: Logical<kind::RenderPipeline>,
}

impl Scene {
    /// Its bind group is pinned, and so requested.
    pub(crate) fn new() -> Result<Self> {
        let mut residency = Residency::new(Budget { memory_bytes: 1 << 10, frame_bytes: 1 << 10 });
        let desc = |usage| TextureDesc::d2(2, 1, TextureFormat::Rgba8Unorm, usage);
        let texels = Contents::bytes([1, 2, 3, 4, 5, 6, 7, 8]);
        let image = residency.add_texture("image", &desc(TextureUsage::TEXTURE_BINDING), texels)?;
        let target = residency.add_texture(
            "target",
            &desc(TextureUsage::RENDER_ATTACHMENT),
            Contents::zeros(),
        )?;
        let tint = Contents::bytes(bytemuck::cast_slice(&[1.0_f32, 0.0, 1.0, 1.0]));
        let tint = residency.add_buffer("tint", 16, BufferUsage::UNIFORM, tint)?;

        let view = residency.derive(image, |device, image| {
            device.create_texture_view("", image, &Default::default())
        })?;
        let sampler =
            residency.derive((), |device, ()| device.create_sampler("", &Default::default()))?;
        let layout = residency.derive((), |device, ()| {
            let types =
                [BindingType::SampledTexture, BindingType::Sampler, BindingType::UniformBuffer];
            let entry = |n: u32| LayoutEntry::new(n, types[n as usize], ShaderStages::FRAGMENT);
            device.create_bind_group_layout("", &[0, 1, 2].map(entry))
        })?;
        let group = residency.derive(
            (layout, view, sampler, tint),
            |device, (layout, view, sampler, tint)| {
                let entries = [
                    BindGroupEntry::new(0, view),
                    BindGroupEntry::new(1, sampler),
                    BindGroupEntry::new(2, tint),
                ];
                device.create_bind_group("", layout, &entries)
            },
        )?;
        let vertex =
            residency.derive((), |device, ()| shader(device, ShaderStage::Vertex, COVER))?;
        let fragment =
            residency.derive((), |device, ()| shader(device, ShaderStage::Fragment, PAINT))?;
        let pipeline =
            residency.derive((vec![vertex, fragment], layout), |device, (stages, layout)| {
                let desc = RenderPipelineDesc::new(stages[0], stages[1]);
                device.create_render_pipeline(
                    "",
                    &RenderPipelineDesc { bind_group_layouts: &[layout], ..desc },
                )
            })?;
        residency.pin(group)?;
        Ok(Self { residency, image, group, target, pipeline })
    }

    pub(crate) fn record(&mut self, device: &mut Device) -> Result<(Texture, CommandBuffer)> {
        let target = self.residency.get(device, self.target)?.unwrap();
        let group = self.residency.get(device, self.group)?.unwrap();
        let pipeline = self.residency.get(device, self.pipeline)?.unwrap();
        let work = record(device, |encoder| {
            let colors = [ColorAttachment::clear(target, Color::BLACK)];
            let mut pass = encoder.render_pass("", &RenderPassDesc::colors(&colors))?;
            pass.set_pipeline(pipeline)?;
            pass.set_bind_group(0, group, &[])?;
            pass.draw(0..3, 0..1)
        });
        Ok((target, work?))
    }

    pub(crate) fn draw(&mut self, device: &mut Device) -> Result<Texture> {
        let (target, work) = self.record(device)?;
        device.submit([work]).map(|_| target)
    }

    /// Draws a frame, and checks its picture if the backend runs shaders.
    pub(crate) fn check_frame(&mut self, device: &mut Device) -> Result {
        let target = self.draw(device)?;
        let picture = device.read_texture(target)?;
        assert_eq!(picture.is_exact, device.adapter().backend != "null");
        assert!(picture.texels == PICTURE || !picture.is_exact, "{:?}", picture.texels);
        self.residency.update(device)
    }
}
