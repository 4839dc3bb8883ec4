//! Recordings, whose draws are kept in render bundles. Each draw is repeated so that they are.

use bytemuck::cast_slice;
use drp2::*;

use crate::support::*;

fn column(x: u32) -> Rect {
    Rect { x, y: 0, width: 1, height: 1 }
}

fn repeat(mut draw: impl FnMut() -> Result) -> Result {
    (0..8).try_for_each(|_| draw())
}

#[test]
fn state_carries_over_from_one_bundle_to_the_next() -> Result {
    let vertex = "@vertex fn main(@location(0) at: vec2f) -> @builtin(position) vec4f {
        return vec4f(at, 0, 1);
    }";
    let device = &mut best()?;
    let vertex_buffers =
        vec![VertexBufferLayout::packed(StepMode::Vertex, 0, &[VertexFormat::Float32x2])];
    let state = RenderState { vertex_buffers, ..Default::default() };
    let pipeline = pipeline(device, [vertex, PUSHED], &[], state)?;
    let corners = [-1_f32, -1.0, 3.0, -1.0, -1.0, 3.0];
    let corners = device.create_buffer_with("", BufferUsage::VERTEX, cast_slice(&corners))?;
    let indices = device.create_buffer("", 8, BufferUsage::INDEX | BufferUsage::COPY_DST)?;
    let set = device.create_query_set("", QueryType::Occlusion, 1)?;
    let (texture, recording) = record(device, [4, 1], |pass| {
        pass.set_pipeline(pipeline)?;
        pass.set_vertex_buffer(0, corners)?;
        pass.set_index_buffer(indices.slice(2, 6), IndexFormat::Uint16)?;
        push(pass, 'a')?;
        for x in [0, 1] {
            pass.set_scissor(column(x))?;
            repeat(|| pass.draw_indexed(0..3, 0, 0..1))?;
        }
        push(pass, 'b')?;
        pass.set_scissor(column(3))?;
        pass.begin_occlusion_query(set, 0)?;
        repeat(|| pass.draw_indexed(0..3, 0, 0..1))
    })?;
    submit(device, |encoder| encoder.replay(recording))?;
    assert_eq!(
        (rows(device, texture)?, passed(device, set, 1)?),
        (vec!["....".into()], vec![false])
    );
    device.write_buffer(indices, 2, cast_slice(&[0_u16, 1, 2]))?;
    submit(device, |encoder| (0..2).try_for_each(|_| encoder.replay(recording)))?;
    assert_eq!(
        (rows(device, texture)?, passed(device, set, 1)?),
        (vec!["aa.b".into()], vec![true])
    );
    Ok(())
}

#[test]
fn bundles_run_in_an_area_with_any_depth_attachment() -> Result {
    use TextureFormat::*;
    on_both(|device| {
        for format in [Depth32Float, Stencil8, Depth24PlusStencil8] {
            for read_only in [false, true] {
                let [texture, depth] =
                    [TEXT, format].map(|it| target(device, [3, 1], it, 1).unwrap());
                let state =
                    RenderState { depth_stencil: Some(format.into()), ..Default::default() };
                let pipeline = pipeline(device, [COVER, &write('x')], &[], state)?;
                let colors = [ColorAttachment::clear(texture, ink('.'))];
                let depth =
                    DepthStencilAttachment { read_only, ..DepthStencilAttachment::keep(depth) };
                let render_area = Some(Rect { width: 2, ..column(1) });
                let desc = RenderPassDesc { render_area, ..RenderPassDesc::colors(&colors) };
                let mut encoder = device.encoder("")?;
                let mut pass = encoder.render_pass("", &desc.with_depth(depth))?;
                pass.set_scissor(column(2))?;
                repeat(|| cover(&mut pass, pipeline, &[]))?;
                pass.end();
                let recording = device.create_recording("", &encoder.finish()?)?;
                submit(device, |encoder| encoder.replay(recording))?;
                assert_eq!(rows(device, texture)?, ["_.x"], "{format}");
            }
        }
        Ok(())
    })
}

#[test]
fn stencil_references_reach_recorded_draws() -> Result {
    let device = &mut best()?;
    let stencil = target(device, [2, 1], TextureFormat::Stencil8, 1)?;
    let face = StencilFace { pass_op: StencilOperation::Replace, ..Default::default() };
    let state = DepthStencilState {
        stencil_front: face,
        stencil_back: face,
        ..TextureFormat::Stencil8.into()
    };
    let vertex = shader(device, ShaderStage::Vertex, COVER)?;
    let pipeline =
        device.create_render_pipeline("", &RenderPipelineDesc::depth_only(vertex, state))?;
    let mut encoder = device.encoder("")?;
    let desc = RenderPassDesc::depth_only(DepthStencilAttachment::keep(stencil));
    let mut pass = encoder.render_pass("", &desc)?;
    for (x, letter) in (0..).zip(['s', 't']) {
        pass.set_scissor(column(x))?;
        pass.set_stencil_reference(letter.into())?;
        repeat(|| cover(&mut pass, pipeline, &[]))?;
    }
    pass.end();
    let recording = device.create_recording("", &encoder.finish()?)?;
    submit(device, |encoder| encoder.replay(recording))?;
    assert_eq!(rows(device, stencil)?, ["st"]);
    Ok(())
}

#[test]
fn a_blend_constant_reaches_bundles() -> Result {
    let device = &mut best()?;
    let color = BlendComponent {
        src_factor: BlendFactor::Constant,
        dst_factor: BlendFactor::Zero,
        operation: BlendOperation::Add,
    };
    let blend = Some(BlendState { color, alpha: color });
    let state = RenderState {
        color_targets: vec![ColorTarget { blend, ..TEXT.into() }],
        ..Default::default()
    };
    let pipeline = pipeline(device, [COVER, &write('\u{ff}')], &[], state)?;
    let (texture, recording) = record(device, [2, 1], |pass| {
        (0..).zip(['k', 'l']).try_for_each(|(x, letter)| {
            pass.set_scissor(column(x))?;
            pass.set_blend_constant(ink(letter))?;
            repeat(|| cover(pass, pipeline, &[]))
        })
    })?;
    submit(device, |encoder| encoder.replay(recording))?;
    assert_eq!(rows(device, texture)?, ["kl"]);
    Ok(())
}
