//! A spinning cube: vertex and index buffers, a mipmapped texture, depth and push constants.

mod common;

use bytemuck::cast_slice;
use drp2::*;
use glam::{EulerRot, Mat4, Vec3, camera::rh::proj::directx, vec3};

const SHADER: common::Wgsl = common::Wgsl(include_str!("cube.wgsl"));
const DEPTH: TextureFormat = TextureFormat::Depth32Float;
const TEXELS: u32 = 512;

pub(crate) fn main() -> common::Outcome {
    let mut app = common::App::new("cube")?;
    let device = &mut app.device;

    let corners: Vec<_> = (0..24).map(corner).collect();
    let order: Vec<u16> =
        (0..6).flat_map(|face| [0, 1, 2, 2, 1, 3].map(|n| 4 * face + n)).collect();
    let vertices =
        device.create_buffer_with("corners", BufferUsage::VERTEX, cast_slice(&corners))?;
    let indices = device.create_buffer_with("order", BufferUsage::INDEX, cast_slice(&order))?;

    let usage = TextureUsage::all() - TextureUsage::STORAGE_BINDING;
    let desc = TextureDesc::d2(TEXELS, TEXELS, TextureFormat::Rgba8UnormSrgb, usage).mipmapped();
    let texture = device.create_texture("tile", &desc)?;
    device.write_texture(texture, &(0..TEXELS * TEXELS).flat_map(texel).collect::<Vec<_>>())?;
    let mut encoder = device.encoder("mips")?;
    encoder.generate_mips(texture)?;
    device.submit([encoder.finish()?])?;

    let sampler = SamplerDesc { max_anisotropy: 8, ..SamplerDesc::linear() };
    let sampler = device.create_sampler("tile", &sampler)?;
    let tile =
        [(BindingType::SampledTexture, texture.into()), (BindingType::Sampler, sampler.into())];
    let (layout, group) = common::bind(device, "tile", ShaderStages::FRAGMENT, &tile)?;

    let attributes = [VertexFormat::Float32x3, VertexFormat::Float32x3, VertexFormat::Float32x2];
    let state = RenderState {
        vertex_buffers: vec![VertexBufferLayout::packed(StepMode::Vertex, 0, &attributes)],
        depth_stencil: Some(DepthStencilState::depth(DEPTH, CompareFunction::Less)),
        ..RenderState::default()
    };
    let pipeline = SHADER.render(device, &["place", "paint"], &[layout], state)?;

    app.run(|device, frame| {
        let spin = Mat4::from_euler(EulerRot::XYZ, 0.5, 0.3 * frame.seconds, 0.0);
        let camera = directx::perspective(0.6, frame.aspect(), 1.0, 20.0)
            * Mat4::from_translation(vec3(0.0, 0.1, -6.5));
        let depth = frame.attachment(device, "depth", frame.sized(DEPTH))?;

        let mut encoder = device.encoder("frame")?;
        let colors = [ColorAttachment::clear(frame.target, Color::new(0.01, 0.013, 0.02, 1.0))];
        let depth = DepthStencilAttachment::clear(depth, 1.0);
        let desc = RenderPassDesc::colors(&colors).with_depth(depth);
        let mut pass = encoder.render_pass("main", &desc)?;
        pass.set_pipeline(pipeline)?;
        pass.set_bind_group(0, group, &[])?;
        pass.set_push_constants(0, cast_slice(&[camera, spin]))?;
        pass.set_vertex_buffer(0, vertices)?;
        pass.set_index_buffer(indices, IndexFormat::Uint16)?;
        pass.draw_indexed(0..36, 0, 0..1)?;
        pass.end();
        device.submit([encoder.finish()?])?;
        Ok(())
    })
}

/// The position, normal and texture coordinates of one of the four corners of each face.
fn corner(index: usize) -> [f32; 8] {
    let (face, u, v) = (index / 4, (index & 1) as f32, (index >> 1 & 1) as f32);
    let axis = |n| Vec3::AXES[(face + n) % 3];
    let normal = if face < 3 { axis(0) } else { -axis(0) };
    let position = normal + axis(1) * (2.0 * u - 1.0) + axis(2) * (2.0 * v - 1.0);
    [position.x, position.y, position.z, normal.x, normal.y, normal.z, u, v]
}

/// A glazed tile: a star of eight points, in bands.
fn texel(index: u32) -> [u8; 4] {
    const GLAZES: [[u8; 4]; 4] =
        [[240, 170, 50, 255], [245, 238, 220, 255], [20, 60, 130, 255], [30, 150, 160, 255]];
    let from_middle = |n: u32| ((n as f32 + 0.5) / TEXELS as f32 - 0.5).abs();
    let (x, y) = (from_middle(index % TEXELS), from_middle(index / TEXELS));
    let star = x.max(y).min((x + y) / 2_f32.sqrt());
    GLAZES[if x.max(y) > 0.48 { 1 } else { (star * 22.0) as usize % 4 }]
}
