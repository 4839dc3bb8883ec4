//! The world as logical resources. Nothing here holds a handle beyond one frame.

use drp2::{
    residency::{Contents, Logical, Residency, State},
    *,
};

use crate::terrain::{self, TEXELS, TILES};

const SHADER: &str = include_str!("terrain.wgsl");
/// The shader has these too.
const QUADS: u32 = 64;
const SIGHT: f32 = 5.5;
const SIZE: Extent3d = Extent3d::d2(960, 540);
const HAZE: Color = Color::new(0.58, 0.7, 0.84, 1.0);

pub(crate) struct World {
    color: Logical<kind::Texture>,
    depth: Logical<kind::Texture>,
    camera: Logical<kind::Buffer>,
    pipeline: Logical<kind::RenderPipeline>,
    /// Row by row.
    tiles: Vec<(Logical<kind::Texture>, Logical<kind::BindGroup>)>,
}

impl World {
    pub(crate) fn new(residency: &mut Residency) -> Result<Self> {
        let target = |format| {
            TextureDesc::d2(SIZE.width, SIZE.height, format, TextureUsage::RENDER_ATTACHMENT)
        };
        let color = residency.add_texture(
            "color",
            &target(TextureFormat::Rgba8UnormSrgb),
            Contents::zeros(),
        )?;
        let depth = residency.add_texture(
            "depth",
            &target(TextureFormat::Depth32Float),
            Contents::transient(),
        )?;
        let camera = residency.add_buffer("camera", 16, BufferUsage::UNIFORM, Contents::zeros())?;

        let layout = residency.derive((), |device, ()| {
            let entry =
                |n, kind| LayoutEntry::new(n, kind, ShaderStages::VERTEX | ShaderStages::FRAGMENT);
            let entries =
                [entry(0, BindingType::UniformBuffer), entry(1, BindingType::SampledTexture)];
            device.create_bind_group_layout("tile", &entries)
        })?;
        let mut shader = |stage, name| {
            residency.derive((), move |device, ()| {
                device.create_shader_module(name, &ShaderDesc::wgsl(stage, SHADER, name))
            })
        };
        let needs = (
            shader(ShaderStage::Vertex, "corner")?,
            shader(ShaderStage::Fragment, "ground")?,
            layout,
        );
        let pipeline = residency.derive(needs, |device, (vertex, fragment, layout)| {
            let test = DepthStencilState::depth(TextureFormat::Depth32Float, CompareFunction::Less);
            let state = RenderState { depth_stencil: Some(test), ..RenderState::default() };
            let desc = RenderPipelineDesc {
                vertex,
                fragment: Some(fragment),
                bind_group_layouts: &[layout],
                state,
            };
            device.create_render_pipeline("terrain", &desc)
        })?;

        let desc =
            TextureDesc::d2(TEXELS, TEXELS, TextureFormat::R32Float, TextureUsage::TEXTURE_BINDING);
        let tile = |index| {
            let heights = Contents::supplied(move || {
                Ok(Some(terrain::heights(index % TILES, index / TILES)))
            });
            let heights = residency.add_texture(&format!("tile {index}"), &desc, heights)?;
            let group = residency.derive(
                (layout, camera, heights),
                |device, (layout, camera, heights)| {
                    let entries = [BindGroupEntry::new(0, camera), BindGroupEntry::new(1, heights)];
                    device.create_bind_group("tile", layout, &entries)
                },
            )?;
            Ok((heights, group))
        };
        let tiles = (0..TILES * TILES).map(tile).collect::<Result<_>>()?;
        Ok(Self { color, depth, camera, pipeline, tiles })
    }

    /// Submits the view from `progress` of the way along the flight, with the tiles that are there.
    pub(crate) fn draw(
        &self,
        device: &mut Device,
        residency: &mut Residency,
        progress: f32,
    ) -> Result<Texture> {
        const AT_ONCE: &str = "it has no bytes to wait for";
        let color = residency.get(device, self.color)?.expect(AT_ONCE);
        let depth = residency.get(device, self.depth)?.expect(AT_ONCE);
        let camera = residency.get(device, self.camera)?.expect(AT_ONCE);
        let pipeline = residency.get(device, self.pipeline)?.expect(AT_ONCE);
        let (sin, cos) = (progress * 5.0).sin_cos();
        let (eye, ahead) = ([16.0 + 9.0 * cos, 16.0 + 9.0 * sin], [-sin, cos]);
        device.write_buffer(camera, 0, bytemuck::cast_slice(&[eye, ahead]))?;

        let mut encoder = device.encoder("frame")?;
        let desc = RenderPassDesc {
            color_attachments: &[ColorAttachment::clear(color, HAZE)],
            depth_stencil_attachment: Some(DepthStencilAttachment::clear(depth, 1.0)),
            render_area: None,
        };
        let mut pass = encoder.render_pass("terrain", &desc)?;
        pass.set_pipeline(pipeline)?;
        for (index, &(_, group)) in (0..).zip(&self.tiles) {
            let [x, y] =
                [(index % TILES) as f32 + 0.5 - eye[0], (index / TILES) as f32 + 0.5 - eye[1]];
            let (forward, aside) = (x * ahead[0] + y * ahead[1], x * ahead[1] - y * ahead[0]);
            // The margin asks for a tile some frames before it can be seen.
            let is_near = x.hypot(y) < SIGHT + 1.0 && aside.abs() < forward + 1.8;
            if is_near && let Some(group) = residency.get(device, group)? {
                pass.set_bind_group(0, group, &[])?;
                pass.draw(0..QUADS * QUADS * 6, index..index + 1)?;
            }
        }
        pass.end();
        device.submit([encoder.finish()?]).map(|_| color)
    }

    /// The state of each tile, row by row.
    pub(crate) fn map(&self, residency: &Residency) -> Result<Vec<State>> {
        self.tiles.iter().map(|&(heights, _)| residency.state(heights)).collect()
    }
}
