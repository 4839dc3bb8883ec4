//! Basalt islands at sunset. For the sun, the reflection and the camera in turn, a compute shader
//! culls 65,536 columns into one indirect draw. A shadow map and a mipmapped cube map of the sky
//! light them, in multisampled HDR, which is tone mapped with bloom from its own mip levels.

mod common;

use bytemuck::cast_slice;
use drp2::{BindingType::*, *};
use glam::{
    Mat4, Vec3, Vec4,
    camera::lh::{
        proj::directx,
        view::{look_at_mat4, look_to_mat4},
    },
    vec3,
};

const SHADER: common::Wgsl = common::Wgsl(include_str!("showcase.wgsl"));
const HDR: TextureFormat = TextureFormat::Rgba16Float;
const DEPTH: TextureFormat = TextureFormat::Depth32Float;
const SAMPLED: TextureUsage = TextureUsage::RENDER_ATTACHMENT.union(TextureUsage::TEXTURE_BINDING);
const SAMPLES: u32 = 4;
/// Columns along each side of the world.
const GRID: u32 = 256;
const RING_VERTICES: u32 = 128 * 24 * 6;
const SUN: Vec3 = vec3(-0.335, 0.125, 0.934);

/// The push constants of every pipeline.
fn view(clip: Mat4, eye: Vec3, seconds: f32) -> [Vec4; 6] {
    [clip.x_axis, clip.y_axis, clip.z_axis, clip.w_axis, eye.extend(seconds), SUN.extend(0.0)]
}

/// Draws each face of a cube map, and blurs it down its mip levels.
fn paint_sky(device: &mut Device) -> Result<TextureView> {
    let size = Extent3d { width: 256, height: 256, depth: 6 };
    let desc = TextureDesc { size, ..TextureDesc::d2(1, 1, HDR, SAMPLED) }.mipmapped();
    let sky = device.create_texture("sky", &desc)?;
    let pipeline = SHADER.render(device, &["cover", "paint_sky"], &[], RenderState::default())?;
    let mut encoder = device.encoder("sky")?;
    for (layer, ahead) in (0..).zip(Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis])) {
        let up = if ahead.y == 0.0 { Vec3::Y } else { -ahead.y * Vec3::Z };
        let clip = directx::perspective_infinite(90_f32.to_radians(), 1.0, 1.0)
            * look_to_mat4(Vec3::ZERO, ahead, up);
        let face =
            device.create_texture_view("face", sky, &TextureViewDesc::subresource(0, layer))?;
        let colors = [ColorAttachment::clear(face, Color::BLACK)];
        let mut pass = encoder.render_pass("face", &RenderPassDesc::colors(&colors))?;
        pass.set_pipeline(pipeline)?;
        pass.set_push_constants(0, cast_slice(&view(clip, Vec3::ZERO, 0.0)))?;
        pass.draw(0..3, 0..1)?;
    }
    encoder.generate_mips(sky)?;
    device.submit([encoder.finish()?])?;
    let cube = TextureViewDesc { dimension: Some(ViewDimension::Cube), ..Default::default() };
    device.create_texture_view("sky", sky, &cube)
}

pub(crate) fn main() -> common::Outcome {
    let mut app = common::App::new("showcase")?;
    let device = &mut app.device;

    let sun_clip = directx::orthographic(-70.0, 70.0, -25.0, 45.0, -160.0, 60.0)
        * look_to_mat4(Vec3::ZERO, -SUN, Vec3::Y);
    let sun = device.create_buffer_with("sun", BufferUsage::UNIFORM, cast_slice(&[sun_clip]))?;
    let shadows = device.create_texture("shadows", &TextureDesc::d2(2048, 2048, DEPTH, SAMPLED))?;
    let comparing = SamplerDesc { compare: Some(CompareFunction::Less), ..SamplerDesc::linear() };
    let lights = [
        (UniformBuffer, sun.into()),
        (SampledTexture, shadows.into()),
        (Sampler, device.create_sampler("comparing", &comparing)?.into()),
        (SampledTexture, paint_sky(device)?.into()),
        (Sampler, device.create_sampler("blending", &SamplerDesc::linear())?.into()),
    ];
    let (lit, lights) = common::bind(device, "lights", ShaderStages::FRAGMENT, &lights)?;
    let picture = LayoutEntry::new(0, SampledTexture, ShaderStages::FRAGMENT);
    let picture = device.create_bind_group_layout("picture", &[picture])?;

    let usage = BufferUsage::STORAGE | BufferUsage::VERTEX;
    let visible = device.create_buffer("visible columns", u64::from(GRID * GRID) * 16, usage)?;
    let usage = BufferUsage::STORAGE | BufferUsage::INDIRECT | BufferUsage::COPY_DST;
    let arguments = device.create_buffer("draw", size_of::<DrawArguments>() as u64, usage)?;
    let culled = [(StorageBuffer, visible.into()), (StorageBuffer, arguments.into())];
    let (layout, culled) = common::bind(device, "culled", ShaderStages::COMPUTE, &culled)?;
    let cull = SHADER.compute(device, "cull", &[layout])?;

    let test = DepthStencilState::depth(DEPTH, CompareFunction::LessEqual);
    let scene =
        RenderState { sample_count: SAMPLES, depth_stencil: Some(test), ..Default::default() };
    let biased = Some(DepthStencilState { depth_bias_slope_scale: 2.0, ..test });
    let caster = RenderState { depth_stencil: biased, color_targets: vec![], ..Default::default() };
    let column = VertexBufferLayout::packed(StepMode::Instance, 0, &[VertexFormat::Float32x4]);
    let of_columns = |state| RenderState { vertex_buffers: vec![column.clone()], ..state };
    let mut render =
        |names: &[_], layouts: &[_], state| SHADER.render(device, names, layouts, state);
    let column_shadows = render(&["column"], &[], of_columns(caster.clone()))?;
    let ring_shadows = render(&["ring"], &[], caster)?;
    let columns = render(&["column", "paint_stone"], &[lit], of_columns(scene.clone()))?;
    let rings = render(&["ring", "paint_metal"], &[lit], scene.clone())?;
    let sea = render(&["sea", "paint_sea"], &[lit, picture], scene.clone())?;
    let sky = render(&["cover", "paint_sky"], &[], scene)?;
    let tone_map = render(&["cover", "tone_map"], &[lit, picture], RenderState::default())?;

    let cull_columns = |encoder: &mut Encoder, view: &[Vec4]| {
        encoder.clear_buffer(arguments)?;
        let mut pass = encoder.compute_pass("cull")?;
        pass.set_pipeline(cull)?;
        pass.set_bind_group(0, culled, &[])?;
        pass.set_push_constants(0, cast_slice(view))?;
        pass.dispatch(GRID / 8, GRID / 8, 1)
    };
    let draw_solids = |pass: &mut RenderPass, rings| {
        pass.set_vertex_buffer(0, visible)?;
        pass.draw_indirect(arguments)?;
        pass.set_pipeline(rings)?;
        pass.draw(0..RING_VERTICES, 0..4)
    };

    app.run(|device, frame| {
        let multisampled = |desc| TextureDesc { sample_count: SAMPLES, ..desc };
        let samples = frame.attachment(device, "samples", multisampled(frame.sized(HDR)))?;
        let depth = frame.attachment(device, "depth", multisampled(frame.sized(DEPTH)))?;
        let desc = TextureDesc { usage: SAMPLED, ..frame.sized(HDR) };
        let mirror = frame.attachment(device, "mirror", desc)?;
        let hdr = frame.attachment(device, "hdr", desc.mipmapped())?;
        let mut group = |it| device.create_bind_group("", picture, &[BindGroupEntry::new(0, it)]);
        let (mirror_group, hdr_group) = (group(mirror)?, group(hdr)?);

        let eye = vec3(4.0 * (0.1 * frame.seconds).sin(), 4.2, -33.0);
        let clip = directx::perspective_infinite(0.72, frame.aspect(), 1.0)
            * look_at_mat4(eye, vec3(-2.5, 4.3, 0.0), Vec3::Y);
        let flip = vec3(1.0, -1.0, 1.0);
        let from_below = view(clip * Mat4::from_scale(flip), eye * flip, frame.seconds);
        let from_eye = view(clip, eye, frame.seconds);
        let from_sun = view(sun_clip, SUN, frame.seconds);

        let mut encoder = device.encoder("frame")?;
        cull_columns(&mut encoder, &from_sun)?;
        let desc = RenderPassDesc::depth_only(DepthStencilAttachment::clear(shadows, 1.0));
        let mut pass = encoder.render_pass("shadows", &desc)?;
        pass.set_pipeline(column_shadows)?;
        pass.set_push_constants(0, cast_slice(&from_sun))?;
        draw_solids(&mut pass, ring_shadows)?;
        pass.end();

        for (view, result) in [(from_below, mirror), (from_eye, hdr)] {
            cull_columns(&mut encoder, &view)?;
            let colors = [ColorAttachment::clear(samples, Color::BLACK).resolved_to(result)];
            let depth = DepthStencilAttachment::clear(depth, 1.0);
            let desc = RenderPassDesc::colors(&colors).with_depth(depth);
            let mut pass = encoder.render_pass("scene", &desc)?;
            pass.set_pipeline(columns)?;
            pass.set_bind_group(0, lights, &[])?;
            pass.set_push_constants(0, cast_slice(&view))?;
            draw_solids(&mut pass, rings)?;
            if result == hdr {
                pass.set_pipeline(sea)?;
                pass.set_bind_group(1, mirror_group, &[])?;
                pass.draw(0..3, 0..1)?;
            }
            pass.set_pipeline(sky)?;
            pass.draw(0..3, 0..1)?;
        }

        encoder.generate_mips(hdr)?;
        let colors = [ColorAttachment::clear(frame.target, Color::BLACK)];
        let mut pass = encoder.render_pass("tone map", &RenderPassDesc::colors(&colors))?;
        pass.set_pipeline(tone_map)?;
        pass.set_bind_group(0, lights, &[])?;
        pass.set_bind_group(1, hdr_group, &[])?;
        pass.draw(0..3, 0..1)?;
        pass.end();
        device.submit([encoder.finish()?])?;
        device.release(mirror_group)?;
        device.release(hdr_group)?;
        Ok(())
    })
}
