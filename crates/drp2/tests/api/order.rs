//! Writes, submitted work and reads take effect in the order of the calls.

use drp2::*;

use crate::support::*;

#[test]
fn the_last_of_three_overlapping_writes_wins() {
    on_each_backend(|device| {
        let buffer = device.create_buffer("written", 8, TRANSFER)?;
        let between = device.create_buffer("between", 8, TRANSFER)?;
        device.write_buffer(buffer, 0, &[1; 6])?;
        device.write_buffer(buffer, 3, &[2; 5])?;
        submit(device, |encoder| encoder.copy_buffer_to_buffer(buffer, between, 0))?;
        device.write_buffer(buffer, 2, &[3; 3])?;
        device.flush()?;
        assert_eq!(device.read_buffer(between)?, [1, 1, 1, 2, 2, 2, 2, 2]);
        assert_eq!(device.read_buffer(buffer)?, [1, 1, 3, 3, 3, 2, 2, 2]);
        Ok(())
    });
}

#[test]
fn the_last_of_three_overlapping_texture_writes_wins() {
    on_each_backend(|device| {
        let desc = TextureDesc::d2(8, 1, TextureFormat::R8Uint, TextureUsage::COPY_DST);
        let texture = device.create_texture("written", &desc)?;
        let span = |x, width| TextureRegion {
            origin: Origin3d { x, y: 0, z: 0 },
            size: Some(Extent3d::d2(width, 1)),
            ..texture.into()
        };
        device.write_texture(span(0, 6), &[1; 6])?;
        device.write_texture(span(3, 4), &[2; 4])?;
        device.flush()?;
        device.write_texture(span(2, 3), &[3; 3])?;
        assert_eq!(device.read_texture(texture)?.texels, [1, 1, 3, 3, 3, 2, 2, 0]);
        Ok(())
    });
}

#[test]
fn command_buffers_run_in_the_order_of_submission() {
    on_each_backend(|device| {
        for is_one_call in [true, false] {
            let desc =
                TextureDesc::d2(1, 1, TextureFormat::R32Uint, !TextureUsage::STORAGE_BINDING);
            let texture = device.create_texture("relay", &desc)?;
            let seen = device.create_buffer("seen", 8, TRANSFER)?;
            let clear = |value| {
                let colors = [ColorAttachment::clear(texture, Color::new(value, 0.0, 0.0, 0.0))];
                record(device, |e| e.render_pass("", &RenderPassDesc::colors(&colors)).map(drop))
            };
            let look = |offset_bytes| {
                let layout = TexelLayout { offset_bytes, bytes_per_row: 4, rows_per_image: 1 };
                record(device, |encoder| encoder.copy_texture_to_buffer(texture, seen, layout))
            };
            let mut work = [look(4)?, clear(7.0)?, look(0)?, clear(5.0)?];
            work.reverse();
            if is_one_call {
                device.submit(work)?;
            } else {
                work.into_iter().try_for_each(|each| device.submit([each]).map(drop))?;
            }
            assert_eq!(read_words(device, seen)?, [5, 7]);
        }
        Ok(())
    });
}

#[test]
fn a_write_between_recording_and_submitting_comes_first() {
    on_each_backend(|device| {
        let source = device.create_buffer_with("source", TRANSFER, &[1])?;
        let copy = device.create_buffer("copy", 1, TRANSFER)?;
        let work = record(device, |encoder| encoder.copy_buffer_to_buffer(source, copy, 0))?;
        device.write_buffer(source, 0, &[2])?;
        device.enqueue([work])?;
        device.write_buffer(source, 0, &[3])?;
        assert_eq!(device.read_buffer(copy)?, [2]);
        Ok(())
    });
}

#[test]
fn a_readback_keeps_the_bytes_of_its_moment() {
    on_each_backend(|device| {
        let buffer = device.create_buffer_with("buffer", TRANSFER, &[1, 2, 3])?;
        let ticket = device.request_buffer(buffer.slice(1, 2))?;
        device.write_buffer(buffer, 0, &[9; 3])?;
        device.release(buffer)?;
        device.create_buffer_with("successor", TRANSFER, &[8; 3])?;
        assert_eq!(device.wait_readback(ticket)?, [2, 3]);
        Ok(())
    });
}

#[test]
fn depth_is_drawn_then_sampled_then_attached_again_over_two_frames() {
    const AT_DEPTH: &str = "
    @vertex fn main(@builtin(vertex_index) i: u32, @builtin(instance_index) eighths: u32)
        -> @builtin(position) vec4f {
        return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, f32(eighths) / 8, 1);
    }";
    const OWN_DEPTH: &str = "
    @fragment fn main(@builtin(position) at: vec4f) -> @location(0) u32 {
        return u32(round(at.z * 8));
    }";
    const SAMPLED_DEPTH: &str = "
    @group(0) @binding(0) var depth: texture_depth_2d;
    @group(0) @binding(1) var nearest: sampler;
    @fragment fn main(@builtin(position) at: vec4f) -> @location(0) u32 {
        return u32(round(textureSample(depth, nearest, at.xy / vec2f(2, 1)) * 8));
    }";

    on_each_gpu(|device| {
        let usage = TextureUsage::RENDER_ATTACHMENT | TextureUsage::TEXTURE_BINDING;
        let mut texture = |format| device.create_texture("", &TextureDesc::d2(2, 1, format, usage));
        let depth = texture(TextureFormat::Depth32Float)?;
        let (drawn, sampled) = (texture(TextureFormat::R32Uint)?, texture(TextureFormat::R32Uint)?);

        let vertex = shader(device, ShaderStage::Vertex, AT_DEPTH)?;
        let mut desc =
            RenderPipelineDesc::new(vertex, shader(device, ShaderStage::Fragment, OWN_DEPTH)?);
        desc.state.depth_stencil =
            Some(DepthStencilState::depth(TextureFormat::Depth32Float, CompareFunction::Less));
        let testing = device.create_render_pipeline("testing", &desc)?;

        let entries = [BindingType::SampledTexture, BindingType::Sampler];
        let entries =
            [0, 1].map(|n| LayoutEntry::new(n, entries[n as usize], ShaderStages::FRAGMENT));
        let layout = device.create_bind_group_layout("", &entries)?;
        let sampler = device.create_sampler("", &SamplerDesc::default())?;
        let entries = [BindGroupEntry::new(0, depth), BindGroupEntry::new(1, sampler)];
        let group = device.create_bind_group("", layout, &entries)?;
        let desc =
            RenderPipelineDesc::new(vertex, shader(device, ShaderStage::Fragment, SAMPLED_DEPTH)?);
        let desc = RenderPipelineDesc { bind_group_layouts: &[layout], ..desc };
        let sampling = device.create_render_pipeline("sampling", &desc)?;

        let draw = |encoder: &mut Encoder, attachment, width, eighths: u32| {
            let colors = [ColorAttachment::keep(drawn)];
            let desc = RenderPassDesc {
                depth_stencil_attachment: Some(attachment),
                ..RenderPassDesc::colors(&colors)
            };
            let mut pass = encoder.render_pass("draw", &desc)?;
            pass.set_pipeline(testing)?;
            pass.set_scissor(Rect { x: 0, y: 0, width, height: 1 })?;
            pass.draw(0..3, eighths..eighths + 1)
        };
        let keep = DepthStencilAttachment::keep(depth);
        let mut tickets = Vec::new();
        for (first, left, both) in [(DepthStencilAttachment::clear(depth, 1.0), 4, 6), (keep, 1, 2)]
        {
            submit(device, |encoder| {
                draw(encoder, first, 1, left)?;
                let colors = [ColorAttachment::keep(sampled)];
                let mut pass = encoder.render_pass("sample", &RenderPassDesc::colors(&colors))?;
                pass.set_pipeline(sampling)?;
                pass.set_bind_group(0, group, &[])?;
                pass.draw(0..3, 0..1)?;
                pass.end();
                draw(encoder, keep, 2, both)
            })?;
            tickets.extend([device.request_texture(sampled)?, device.request_texture(drawn)?]);
        }
        for (ticket, expected) in tickets.into_iter().zip([[4, 8], [4, 6], [1, 6], [1, 2]]) {
            assert_eq!(words(device.wait_readback(ticket)?), expected);
        }
        Ok(())
    });
}

#[test]
fn a_buffer_behind_a_bind_group_of_unsubmitted_work_stays() {
    const DOUBLE: &str = "
    @group(0) @binding(0) var<storage, read_write> value: u32;
    @compute @workgroup_size(1) fn main() { value *= 2; }";

    on_each_gpu(|device| {
        let buffer =
            device.create_buffer_with("value", TRANSFER | BufferUsage::STORAGE, &[21, 0, 0, 0])?;
        let entry = LayoutEntry::new(0, BindingType::StorageBuffer, ShaderStages::COMPUTE);
        let layout = device.create_bind_group_layout("", &[entry])?;
        let group =
            device.create_bind_group("holder", layout, &[BindGroupEntry::new(0, buffer)])?;
        let shader = shader(device, ShaderStage::Compute, DOUBLE)?;
        let desc = ComputePipelineDesc { shader, bind_group_layouts: &[layout] };
        let pipeline = device.create_compute_pipeline("", &desc)?;
        let work = record(device, |encoder| {
            let mut pass = encoder.compute_pass("")?;
            pass.set_pipeline(pipeline)?;
            pass.set_bind_group(0, group, &[])?;
            pass.dispatch(1, 1, 1)
        })?;

        let error = device.release(buffer).unwrap_err().to_string();
        assert!(error.contains("\"value\"") && error.contains("\"holder\""), "{error}");
        let error = device.release(group).unwrap_err().to_string();
        assert!(error.contains("\"work\""), "{error}");

        device.submit([work])?;
        device.release(group)?;
        assert_eq!(read_words(device, buffer)?, [42]);
        device.release(buffer)
    });
}

#[test]
fn a_pass_with_no_area_but_a_query_leaves_its_resolve_target_unwritten() {
    use drp2::*;

    crate::support::on_each_backend(|device| {
        let usage = TextureUsage::RENDER_ATTACHMENT | TextureUsage::COPY_DST;
        let desc = TextureDesc::d2(1, 1, TextureFormat::Rgba8Unorm, usage);
        let former = device.create_texture("", &desc)?;
        device.write_texture(former, &[1, 2, 3, 4])?;
        device.release(former).and(device.wait_idle())?;
        let target = device.create_texture("", &desc)?;
        let usage = TextureUsage::RENDER_ATTACHMENT;
        let samples = device.create_texture("", &TextureDesc { sample_count: 4, usage, ..desc })?;
        let queries = device.create_query_set("", QueryType::Occlusion, 1)?;
        let colors = [ColorAttachment::keep(samples).resolved_to(target)];
        let pass = RenderPassDesc {
            render_area: Some(Rect::default()),
            ..RenderPassDesc::colors(&colors)
        };
        crate::support::submit(device, |e| {
            e.render_pass("", &pass)?.begin_occlusion_query(queries, 0)
        })?;
        assert_eq!(device.read_texture(target)?.texels, [0; 4]);
        Ok(())
    });
}
