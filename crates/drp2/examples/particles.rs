//! A compute shader carries particles through Aizawa's attractor, and a render pass draws the same
//! buffer as streaks of light. There is no barrier to write between the two.

mod common;

use bytemuck::{bytes_of, cast_slice};
use drp2::*;
use glam::{
    Vec3,
    camera::rh::{proj::directx, view::look_at_mat4},
    vec3,
};

const SHADER: common::Wgsl = common::Wgsl(include_str!("particles.wgsl"));
const PARTICLES: u32 = 1 << 15;
const STEPS_PER_SECOND: f32 = 60.0;
/// After a longer pause than this, the simulation goes on from where it was.
const MOST_STEPS: u32 = 600;

pub(crate) fn main() -> common::Outcome {
    let mut app = common::App::new("particles")?;
    let device = &mut app.device;

    // A new buffer holds zeros, which the shader takes for particles that are yet to be born.
    let usage = BufferUsage::STORAGE | BufferUsage::VERTEX;
    let particles = device.create_buffer("particles", u64::from(PARTICLES) * 16, usage)?;
    let storage = [(BindingType::StorageBuffer, particles.into())];
    let (layout, group) = common::bind(device, "particles", ShaderStages::COMPUTE, &storage)?;
    let advance = SHADER.compute(device, "advance", &[layout])?;

    let particle = VertexBufferLayout::packed(StepMode::Instance, 0, &[VertexFormat::Float32x4]);
    let glowing = ColorTarget { blend: Some(BlendState::ADDITIVE), ..ColorTarget::default() };
    let state = RenderState {
        vertex_buffers: vec![particle],
        topology: Topology::TriangleStrip,
        color_targets: vec![glowing],
        ..RenderState::default()
    };
    let streaks = SHADER.render(device, &["streak", "glow"], &[], state)?;

    let mut steps_done = 0;
    app.run(|device, frame| {
        let steps = (frame.seconds * STEPS_PER_SECOND) as u32 + 1 - steps_done;
        steps_done += steps;
        let (sin, cos) = (0.1 * frame.seconds).sin_cos();
        let eye = vec3(5.6 * cos, 5.6 * sin, 3.0);
        let camera = directx::perspective(0.56, frame.aspect(), 1.0, 20.0)
            * look_at_mat4(eye, vec3(0.0, 0.0, 0.65), Vec3::Z);

        let mut encoder = device.encoder("frame")?;
        let mut pass = encoder.compute_pass("advance")?;
        pass.set_pipeline(advance)?;
        pass.set_bind_group(0, group, &[])?;
        pass.set_push_constants(0, bytes_of(&steps.min(MOST_STEPS)))?;
        pass.dispatch(PARTICLES / 64, 1, 1)?;
        pass.end();

        let colors = [ColorAttachment::clear(frame.target, Color::new(0.001, 0.002, 0.006, 1.0))];
        let mut pass = encoder.render_pass("streaks", &RenderPassDesc::colors(&colors))?;
        pass.set_pipeline(streaks)?;
        pass.set_push_constants(0, cast_slice(&[camera]))?;
        pass.set_vertex_buffer(0, particles)?;
        pass.draw(0..4, 0..PARTICLES)?;
        pass.end();
        device.submit([encoder.finish()?])?;
        Ok(())
    })
}
