//! Draws a triangle into `target/triangle.png`, or with `--window` into a window.

mod common;

use drp2::{Color, ColorAttachment, RenderPassDesc, RenderPipelineDesc, ShaderDesc, ShaderStage};

const SHADER: &str = include_str!("triangle.wgsl");

pub(crate) fn main() -> common::Outcome {
    let mut app = common::App::new("triangle")?;
    let device = &mut app.device;

    let vertex = ShaderDesc::wgsl(ShaderStage::Vertex, SHADER, "corner");
    let vertex = device.create_shader_module("corner", &vertex)?;
    let fragment = ShaderDesc::wgsl(ShaderStage::Fragment, SHADER, "paint");
    let fragment = device.create_shader_module("paint", &fragment)?;
    let desc = RenderPipelineDesc::new(vertex, fragment);
    let pipeline = device.create_render_pipeline("triangle", &desc)?;

    app.run(|device, frame| {
        let mut encoder = device.encoder("frame")?;
        let colors = [ColorAttachment::clear(frame.target, Color::BLACK)];
        let mut pass = encoder.render_pass("main", &RenderPassDesc::colors(&colors))?;
        pass.set_pipeline(pipeline)?;
        pass.draw(0..3, 0..1)?;
        pass.end();
        device.submit([encoder.finish()?])?;
        Ok(())
    })
}
