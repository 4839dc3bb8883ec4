//! What is remembered about an object, to make its next use quick, never lets a bad use through.

use drp2::*;

use crate::support::*;

/// A pipeline whose shader reads `vectors` from a uniform buffer, and takes 4 bytes a vertex.
fn reader(device: &mut Device, layout: BindGroupLayout, vectors: u32) -> Result<RenderPipeline> {
    let fragment = format!(
        "@group(0) @binding(0) var<uniform> colors: array<vec4f, {vectors}>;
        @fragment fn main() -> @location(0) vec4f {{ return colors[0]; }}"
    );
    let vertex_buffers =
        vec![VertexBufferLayout::packed(StepMode::Vertex, 0, &[VertexFormat::Float32])];
    let desc = RenderPipelineDesc {
        vertex: shader(device, ShaderStage::Vertex, COVER)?,
        fragment: Some(shader(device, ShaderStage::Fragment, &fragment)?),
        bind_group_layouts: &[layout],
        state: RenderState { vertex_buffers, ..Default::default() },
    };
    device.create_render_pipeline("reader", &desc)
}

#[test]
fn a_later_use_in_a_pass_is_checked_like_the_first() {
    on_each_backend(|device| {
        let entry = LayoutEntry::new(0, BindingType::UniformBuffer, ShaderStages::FRAGMENT);
        let layout = device.create_bind_group_layout("layout", &[entry.dynamic()])?;
        let (modest, greedy) = (reader(device, layout, 1)?, reader(device, layout, 2)?);
        let uniforms = device.create_buffer("uniforms", 1024 + 16, BufferUsage::UNIFORM)?;
        let mut group = |offset, size| {
            let entries = [BindGroupEntry::new(0, uniforms.slice(offset, size))];
            device.create_bind_group("group", layout, &entries)
        };
        let (short, long) = (group(256, 16)?, group(0, 32)?);
        let vertices = device.create_buffer("vertices", 12, BufferUsage::VERTEX)?;
        let desc =
            TextureDesc::d2(1, 1, TextureFormat::Rgba8Unorm, TextureUsage::RENDER_ATTACHMENT);
        let target = [ColorAttachment::keep(device.create_texture("target", &desc)?)];

        submit(device, |encoder| {
            let mut pass = encoder.render_pass("pass", &RenderPassDesc::colors(&target))?;
            pass.set_pipeline(modest)?;
            pass.set_bind_group(0, short, &[0])?;
            pass.set_bind_group(0, short, &[768])?;
            assert_eq!(refusal(pass.set_bind_group(0, short, &[1024])), "BUFFER_RANGE");
            assert_eq!(refusal(pass.set_bind_group(0, short, &[1 << 32])), "BUFFER_RANGE");
            assert_eq!(refusal(pass.set_bind_group(0, short, &[1])), "OFFSET_ALIGNMENT");
            assert_eq!(refusal(pass.set_bind_group(0, short, &[])), "DYNAMIC_OFFSET_COUNT");

            pass.set_vertex_buffer(0, vertices)?;
            pass.set_vertex_buffer(0, vertices.slice(0, 8))?;
            assert_eq!(refusal(pass.draw(0..3, 0..1)), "DRAW_RANGE");
            assert_eq!(refusal(pass.set_vertex_buffer(0, vertices.slice(4, 12))), "BUFFER_RANGE");
            assert_eq!(refusal(pass.set_vertex_buffer(0, uniforms)), "BUFFER_USAGE");
            pass.set_vertex_buffer(0, vertices)?;
            assert_eq!(refusal(pass.draw(0..4, 0..1)), "DRAW_RANGE");
            pass.draw(0..3, 0..1)?;

            pass.set_pipeline(greedy)?;
            assert_eq!(refusal(pass.draw(0..3, 0..1)), "BOUND_RESOURCE");
            pass.set_bind_group(0, long, &[0])?;
            pass.draw(0..3, 0..1)?;
            pass.set_bind_group(0, short, &[0])?;
            assert_eq!(refusal(pass.draw(0..3, 0..1)), "BOUND_RESOURCE");
            Ok(())
        })
    });
}

#[cfg(feature = "wire")]
#[test]
fn ids_that_share_their_low_bits_stay_apart() -> Result {
    use serde_json::json;

    use crate::sessions::{hello, live, run};

    let mut session = live(*backend::BackendKind::ALL.last().unwrap());
    run(&mut session, hello(&[]))?;
    // Each buffer's size tells which one an id has reached.
    let id = |size: u64| size << 32 | 1;
    for size in 1..=20 {
        let create =
            json!({"cmd": "CreateBuffer", "id": id(size), "size": size, "usage": ["COPY_DST"]});
        run(&mut session, json!([create]))?;
    }
    let write = |id: u64, offset: u64| json!([{"cmd": "WriteBuffer", "buffer_id": id, "offset": offset, "size": 1, "data": "AA=="}]);
    assert_eq!(refusal(run(&mut session, write(id(21), 0))), "UNKNOWN_ID");
    for size in (1..=20).rev() {
        run(&mut session, write(id(size), size - 1))?;
        assert_eq!(refusal(run(&mut session, write(id(size), size))), "BUFFER_RANGE");
        run(&mut session, json!([{"cmd": "DestroyBuffer", "buffer_id": id(size)}]))?;
        assert_eq!(refusal(run(&mut session, write(id(size), 0))), "DESTROYED");
    }
    Ok(())
}
