//! Passes that come again unchanged, and those that only seem to.

use drp2::{RenderPipeline, RenderPipelineDesc, RenderState, Topology};

use super::*;

const DOTS: &str = "var<immediate> bias: u32;
    @group(0) @binding(0) var<uniform> value: u32;
    @vertex fn dot(@builtin(vertex_index) n: u32) -> @builtin(position) vec4f {
        return vec4f((f32(n % 16) + 0.5) / 8 - 1, 1 - (f32(n / 16) + 0.5) / 8, 0, 1);
    }
    @fragment fn paint() -> @location(0) u32 { return value + bias; }";

/// A dot for each pixel, whose value is at one of two offsets of a buffer.
struct Scene {
    layout: BindGroupLayout,
    pipeline: RenderPipeline,
    target: Texture,
    values: Buffer,
    group: BindGroup,
}

impl Scene {
    fn new(device: &mut Device) -> Result<Self> {
        let entry = LayoutEntry::new(0, BindingType::UniformBuffer, ShaderStages::FRAGMENT);
        let layout = device.create_bind_group_layout("", &[entry.dynamic()])?;
        let mut shader =
            |stage, name| device.create_shader_module("", &ShaderDesc::wgsl(stage, DOTS, name));
        let desc = RenderPipelineDesc {
            bind_group_layouts: &[layout],
            state: RenderState { topology: Topology::PointList, ..RenderState::default() },
            ..RenderPipelineDesc::new(
                shader(ShaderStage::Vertex, "dot")?,
                shader(ShaderStage::Fragment, "paint")?,
            )
        };
        let pipeline = device.create_render_pipeline("", &desc)?;
        let desc = TextureDesc::d2(16, 16, TextureFormat::R32Uint, TextureUsage::RENDER_ATTACHMENT);
        let (target, (values, group)) =
            (device.create_texture("", &desc)?, Self::values(device, layout)?);
        Ok(Self { layout, pipeline, target, values, group })
    }

    fn values(device: &mut Device, layout: BindGroupLayout) -> Result<(Buffer, BindGroup)> {
        let values = device.create_buffer("", 512, BufferUsage::UNIFORM | BufferUsage::COPY_DST)?;
        let entries = [BindGroupEntry::new(0, values.slice(0, 4))];
        Ok((values, device.create_bind_group("", layout, &entries)?))
    }

    /// Draws and checks a frame, where one dot takes the other offset and one has a bias.
    fn frame(&self, device: &mut Device, value: u32, swapped: u32, bias: u32) -> Result {
        const BIASED: u32 = 101;
        device.write_buffer(self.values, 0, &value.to_le_bytes())?;
        device.write_buffer(self.values, 256, &(value + 1).to_le_bytes())?;
        let side = |dot: u32| (dot % 2) ^ u32::from(dot == swapped);
        let bias = |dot: u32| if dot == BIASED { bias } else { 0 };
        submit(device, |encoder| {
            let colors = [ColorAttachment::clear(self.target, Color::TRANSPARENT)];
            let mut pass = encoder.render_pass("", &RenderPassDesc::colors(&colors))?;
            pass.set_pipeline(self.pipeline)?;
            (0..256).try_for_each(|dot| {
                pass.set_bind_group(0, self.group, &[256 * u64::from(side(dot))])?;
                pass.set_push_constants(0, &bias(dot).to_le_bytes())?;
                pass.draw(dot..dot + 1, 0..1)
            })
        })?;
        let expected: Vec<_> = (0..256).map(|dot| value + side(dot) + bias(dot)).collect();
        assert_eq!(words(&device.read_texture(self.target)?.texels), expected);
        Ok(())
    }
}

#[test]
fn a_repeated_pass_is_recorded_once_and_sees_new_contents() -> Result {
    let device = &mut open();
    let scene = Scene::new(device)?;
    (0..5).try_for_each(|value| scene.frame(device, 10 * value, 0, 1))?;
    assert_eq!(device.backend().repeats.runs(), 4);
    for _ in 0..=2 * crate::backend::SUBMITS_PER_SWEEP {
        device.write_buffer(scene.values, 0, &[0])?;
        device.flush()?;
    }
    assert_eq!(device.backend().repeats.runs(), 0);
    Ok(())
}

#[test]
fn a_pass_that_differs_in_one_value_is_recorded_again() -> Result {
    let device = &mut open();
    let scene = Scene::new(device)?;
    for (swapped, bias) in [(50, 1), (50, 2), (52, 2), (54, 2)] {
        (0..6).try_for_each(|value| scene.frame(device, value, swapped, bias))?;
        assert!(device.backend().repeats.runs() > 0);
    }
    Ok(())
}

#[test]
fn new_objects_in_the_slots_of_old_ones_are_not_taken_for_them() -> Result {
    let device = &mut open();
    let mut scene = Scene::new(device)?;
    (0..5).try_for_each(|value| scene.frame(device, value, 0, 0))?;
    let slot = scene.group.slot();
    device.release(scene.group).and(device.release(scene.values))?;
    // This takes the old native buffer.
    device.create_buffer("", 512, BufferUsage::UNIFORM)?;
    (scene.values, scene.group) = Scene::values(device, scene.layout)?;
    assert_eq!(scene.group.slot(), slot);
    scene.frame(device, 77, 0, 0)
}
