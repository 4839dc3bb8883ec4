//! The three levels of integration, and what a callback may name.

use std::cell::{Cell, RefCell};

use drp2::{
    wire::json::{Dialect, read_command},
    *,
};
use drp2_graph::{
    Attach, Binding, ComputeContext, Contents, Diagnostics, Error, FrameGraph, Lent, Root,
    TexelBox, Token, Write::*, role,
};

use crate::support::*;

const RED: Color = Color::new(1.0, 0.0, 0.0, 1.0);

fn target(device: &mut Device, width: u32) -> Texture {
    let usage = TextureUsage::all() - TextureUsage::STORAGE_BINDING;
    device.create_texture("target", &TextureDesc { usage, ..rgba(width, 1) }).unwrap()
}

#[test]
fn a_dispatch_feeds_indirect_work_vertices_and_indices() {
    const PREPARE: &str = "
    @group(0) @binding(3) var<storage, read_write> words: array<u32, 14>;
    @compute @workgroup_size(1) fn main() {
        let one = bitcast<u32>(1f); let three = bitcast<u32>(3f); let back = bitcast<u32>(-1f);
        words = array(0, 1, 2, back, back, three, back, back, three, 3, 1, 0, 0, 0);
    }";
    const DRAW: &str = "
    @vertex fn place(@location(0) at: vec2f) -> @builtin(position) vec4f { return vec4f(at, 0, 1); }
    @fragment fn paint() -> @location(0) vec4f { return vec4f(0, 1, 0, 1); }";
    on_each(gpus(), |graph, device| {
        let (prepare, layout) = kernel(device, PREPARE, &[entry(3, BindingType::StorageBuffer)]);
        let mut shader =
            |stage, name| device.create_shader_module(name, &ShaderDesc::wgsl(stage, DRAW, name));
        let mut desc = RenderPipelineDesc::new(
            shader(ShaderStage::Vertex, "place")?,
            shader(ShaderStage::Fragment, "paint")?,
        );
        desc.state.vertex_buffers.push(VertexBufferLayout::packed(
            StepMode::Vertex,
            0,
            &[VertexFormat::Float32x2],
        ));
        let (draw, picture) = (device.create_render_pipeline("draw", &desc)?, target(device, 1));
        let ones = device.create_buffer_with(
            "ones",
            BufferUsage::INDIRECT,
            bytemuck::cast_slice(&[1_u32; 3]),
        )?;

        let mut frame = graph.frame();
        let (words, output) = (
            frame.create_buffer("words", 56),
            frame.import_texture(device, picture, Contents::Undefined),
        );
        let mut pass = frame.compute_pass("prepare");
        let written = pass.write(words, Overwrite);
        pass.run(move |pass| {
            pass.set_pipeline(prepare)?;
            pass.bind(0, layout, [Binding::at(3, written)])?;
            pass.dispatch_indirect(ones)
        });
        let mut pass = frame.render_pass("draw");
        pass.color(Attach::clear(output, RED));
        let (arguments, counter) =
            (pass.indirect(words.bytes(36..)), pass.indirect(words.bytes(40..44)));
        let (vertices, indices) =
            (pass.vertices(words.bytes(12..36)), pass.indices(words.bytes(..12)));
        pass.run(move |pass| {
            pass.set_pipeline(draw)?;
            pass.set_vertex_buffer(0, vertices)?;
            pass.set_index_buffer(indices, IndexFormat::Uint32)?;
            let too_many = pass.draw_indexed_indirect(arguments, 2, None).unwrap_err();
            assert_eq!(summary(&too_many), "FG4005 | draw | words | bytes 36..56");
            pass.draw_indexed_indirect(arguments, 1, Some(counter.into()))
        });
        frame.keep(output, Root::Readback);
        frame.compile()?.execute(device)?;
        assert_eq!(device.read_texture(picture)?.texels, [0, 255, 0, 255]);
        Ok(())
    });
}

#[test]
fn layers_resolves_and_mips_reach_their_subresources() {
    on_each(gpus(), |graph, device| {
        let picture = target(device, 4);
        let mut frame = graph.frame();
        let (array, output) = (
            frame.create_texture("array", layered()),
            frame.import_texture(device, picture, Contents::Defined),
        );
        for layer in 0..4 {
            let samples =
                frame.create_texture("samples", TextureDesc { sample_count: 4, ..rgba(4, 4) });
            let mut pass = frame.render_pass("resolve");
            let color = Color::new(f64::from(layer) * 0.2, 0.0, 1.0, 1.0);
            pass.color(Attach::clear(samples, color).resolved_to(array.mip(0).layer(layer)));
            pass.finish();
        }
        let mut pass = frame.copy_pass("mips");
        pass.generate_mips(array);
        pass.finish();
        for x in 0..4 {
            let mut pass = frame.copy_pass("gather");
            let from = TexelBox {
                texture: array,
                mip_level: 2,
                origin: Origin3d { x: 0, y: 0, z: x },
                size: Some(Extent3d::d2(1, 1)),
            };
            pass.copy_texture_to_texture(
                from,
                TexelBox { origin: Origin3d { x, y: 0, z: 0 }, ..output.into() },
            );
            pass.finish();
        }
        frame.keep(output, Root::Readback);
        let report = frame.compile()?.execute_with(device, Diagnostics::REPORT)?.report.unwrap();
        assert!(report.passes[0].accesses.iter().map(|access| access.is_stored).eq([false, true]));
        assert_eq!(
            device.read_texture(picture)?.texels,
            [0, 51, 102, 153].map(|red| [red, 0, 255, 255]).concat()
        );
        Ok(())
    });
}

#[test]
fn an_attachment_that_nothing_reads_is_not_stored() {
    on_each(all(), |graph, device| {
        let (picture, peeked) = (target(device, 1), RefCell::new(Vec::new()));
        graph.set_aliasing(drp2_graph::Aliasing::Off);
        let mut frame = graph.frame();
        let [read, unread] =
            ["read", "unread"].map(|label| frame.create_texture(label, rgba(1, 1)));
        let import = frame.import_texture(device, picture, Contents::Undefined);
        let mut pass = frame.render_pass("draw");
        [read, unread, import]
            .into_iter()
            .for_each(|target| pass.color(Attach::clear(target, RED)));
        pass.finish();
        // Claiming to overwrite shows what was left, without asking for it.
        let mut pass = frame.external_pass("peek");
        let tokens = [pass.read(read), pass.write(unread, Overwrite)];
        pass.side_effect();
        let peeked = &peeked;
        pass.run(move |host| {
            tokens.into_iter().try_for_each(|token| {
                let (texture, _) = host.texture(token)?;
                peeked.borrow_mut().push(host.device().read_texture(texture)?.texels);
                Ok(())
            })
        });
        frame.compile()?.execute(device)?;
        assert_eq!(*peeked.borrow(), [[255, 0, 0, 255], [0; 4]]);
        assert_eq!(device.read_texture(picture)?.texels, [255, 0, 0, 255], "an import always is");
        Ok(())
    });
}

#[test]
fn a_command_pass_opens_passes_and_copies_on_the_graphs_encoder() {
    on_each(all(), |graph, device| {
        let (result, before) = (readable(device, 12), device.flush()?);
        let mut frame = graph.frame();
        let [first, second] =
            ["first", "second"].map(|label| frame.create_texture(label, rgba(1, 1)));
        let (bytes, output) = (
            frame.create_buffer("bytes", 4),
            frame.import_buffer(device, result, Contents::Undefined),
        );
        let mut pass = frame.command_pass("draw twice");
        let canvas = pass.attach(first, Overwrite);
        pass.run(move |encoder| {
            encoder.render_pass("clear", &[Attach::clear(canvas, RED)], None)?;
            encoder.render_pass("again", &[Attach::keep(canvas)], None)?;
            encoder.compute_pass("idle").map(drop)
        });
        let mut pass = frame.command_pass("copy");
        let (from, to) = (pass.copy_from(first), pass.copy_to(second, Overwrite));
        pass.run(move |encoder| encoder.copy_texture_to_texture(from, to));
        let mut pass = frame.command_pass("download");
        let (from, to) = (pass.copy_from(second), pass.copy_to(bytes, Overwrite));
        pass.run(move |encoder| encoder.copy_texture_to_buffer(from, to));
        let mut pass = frame.command_pass("collect");
        let from = pass.copy_from(bytes);
        let [small, large] = [0..3, 3..7].map(|range| pass.copy_to(output.bytes(range), Overwrite));
        pass.run(move |encoder| {
            assert_eq!(
                summary(&encoder.copy_buffer_to_buffer(from, small).unwrap_err()),
                "FG4005 | collect | result | bytes 0..3"
            );
            encoder.clear_buffer(small)?;
            encoder.copy_buffer_to_buffer(from, large)
        });
        frame.keep(output.bytes(..7), Root::Readback);
        assert_eq!(frame.compile()?.execute(device)?, before.next(), "all in one submission");
        assert_eq!(device.read_buffer(result.slice(0, 7))?, [0, 0, 0, 255, 0, 0, 255]);
        Ok(())
    });
}

#[test]
fn an_external_pass_splits_the_frame_and_a_failure_undoes_only_the_open_segment() {
    on_each(all(), |graph, device| {
        let (result, before) = (readable(device, 3), Cell::new(Serial::ZERO));
        device.write_buffer(result, 0, &[7; 3])?;
        before.set(device.flush()?);
        let mut frame = graph.frame();
        let output = frame.import_buffer(device, result, Contents::Defined);
        let mut pass = frame.copy_pass("first segment");
        pass.clear_buffer(output.bytes(..1));
        pass.finish();
        frame.external_pass("culled").run(|_| panic!("it has no side effect"));
        let mut pass = frame.external_pass("external");
        let (token, before) = (pass.copy_to(output.bytes(1..2), Overwrite), &before);
        pass.run(move |host| {
            assert_eq!(host.device().counters().submitted, before.get().next());
            let slice = host.buffer(token)?;
            Ok(host.device().write_buffer(slice.buffer, slice.offset_bytes, &[9])?)
        });
        let mut pass = frame.command_pass("second segment");
        let token = pass.copy_to(output.bytes(2..), Overwrite);
        pass.run(move |encoder| encoder.clear_buffer(token).and(Err(Error::other("late"))));
        frame.keep(output, Root::Readback);
        assert_eq!(
            summary(&frame.compile()?.execute(device).unwrap_err()),
            "FG4007 | second segment"
        );
        assert_eq!(device.read_buffer(result)?, [0, 9, 7]);
        Ok(())
    });
}

#[test]
fn an_external_pass_that_releases_a_transient_spoils_only_its_own_frame() {
    on_each(all(), |graph, device| {
        for releases in [true, false] {
            let mut frame = graph.frame();
            let scratch = frame.create_buffer("scratch", 4);
            let mut pass = frame.external_pass("careless");
            let token = pass.write(scratch, Overwrite);
            pass.side_effect();
            pass.run(move |host| {
                let buffer = host.buffer(token)?.buffer;
                Ok(if releases {
                    host.device().release(buffer)
                } else {
                    host.device().label(buffer).map(drop)
                }?)
            });
            let refused = frame.compile()?.execute(device).err().map(|error| summary(&error));
            assert_eq!(
                refused.as_deref(),
                releases.then_some("FG1106 | careless | scratch | bytes 0..4")
            );
        }
        Ok(())
    });
}

#[test]
fn a_callback_uses_only_what_its_pass_declared() {
    type Stored<'f> = Token<'f, role::StorageBuffer>;
    let (graph, device) = (&mut FrameGraph::new(), &mut null());
    let storage = entry(0, BindingType::StorageBuffer);
    let [import, private] = [(); 2].map(|()| readable(device, 256));
    let mut other = FrameGraph::new();
    let mut other = other.frame();
    let foreign = other.create_buffer("foreign", 4);
    let foreign = other.compute_pass("foreign").write(foreign, Overwrite);

    let mut bind = |slot: LayoutEntry,
                    choose: &dyn Fn(
        &mut ComputeContext,
        BindGroupLayout,
        Stored,
        Stored,
    ) -> drp2_graph::Result| {
        let (pipeline, layout) =
            kernel(device, "@compute @workgroup_size(1) fn main() {}", &[slot]);
        let mut frame = graph.frame();
        let values = frame.create_buffer("values", 256);
        frame.import_buffer(device, import, Contents::Defined);
        let mut pass = frame.compute_pass("write");
        let earlier = pass.write(values, Overwrite);
        pass.run(|_| Ok(()));
        let mut pass = frame.compute_pass("read");
        let own = pass.read(values);
        pass.side_effect();
        pass.run(move |pass| {
            pass.set_pipeline(pipeline)?;
            choose(pass, layout, own, earlier)
        });
        frame
            .compile()
            .unwrap()
            .execute(device)
            .map_or_else(|error| summary(&error), |_| "ok".into())
    };
    let undeclared = "FG4005 | read | values | bytes 0..256";
    let own =
        |pass: &mut ComputeContext, layout, own: Stored, _: Stored| pass.bind(0, layout, [own]);
    assert_eq!(bind(storage.read_only(), &own), "ok");
    assert_eq!(bind(storage, &own), undeclared);
    assert_eq!(bind(storage.read_only().dynamic(), &own), undeclared);
    assert_eq!(bind(entry(0, BindingType::UniformBuffer), &own), undeclared);
    assert_eq!(
        bind(storage, &|pass, layout, _, earlier| pass.bind(0, layout, [earlier])),
        undeclared
    );
    assert_eq!(
        bind(storage, &|pass, layout, _, _| pass.bind(0, layout, [foreign])),
        "FG2001 | read"
    );
    assert_eq!(
        bind(storage, &|pass, layout, _, _| pass.bind(0, layout, [import])),
        "FG4005 | read | result"
    );
    assert_eq!(
        bind(storage, &|pass, _, _, _| pass.dispatch_indirect(import)),
        "FG4005 | read | result"
    );
    assert_eq!(
        bind(storage.dynamic(), &|pass, layout, _, _| pass.bind_with_offsets(
            0,
            layout,
            [private.slice(0, 4)],
            &[0]
        )),
        "ok"
    );
    assert_eq!(bind(storage, &|pass, _, _, _| Ok(pass.dispatch(1, 1, 1)?)), "FG4100 | read");
}

fn commands(json: &str) -> Vec<Command<'static>> {
    let read =
        |command: &serde_json::Value| read_command(&command.to_string(), Dialect::Standard, None);
    serde_json::from_str::<Vec<_>>(json)
        .unwrap()
        .iter()
        .map(|command| read(command).unwrap())
        .collect()
}

#[test]
fn a_stream_is_one_node_between_the_engines_own() {
    let setup = commands(
        r#"[
        {"cmd": "HelloRenderer", "version": {"major": 2, "minor": 0}},
        {"cmd": "RendererHelloReply", "version": {"major": 2, "minor": 0}, "status": "ok"},
        {"cmd": "CreateShaderModule", "id": 1, "stage": "VERTEX", "format": "wgsl", "entry_point": "main", "code": "@vertex fn main(@location(0) at: vec2f) -> @builtin(position) vec4f { return vec4f(at, 0, 1); }"},
        {"cmd": "CreateShaderModule", "id": 2, "stage": "FRAGMENT", "format": "wgsl", "entry_point": "main", "code": "@fragment fn main() -> @location(0) vec4f { return vec4f(0, 0, 1, 1); }"},
        {"cmd": "CreateRenderPipeline", "id": 3, "vertex_shader_module_id": 1, "fragment_shader_module_id": 2, "vertex_buffer_slots": 1,
         "vertex_buffers": [{"array_stride": 8, "attributes": [{"format": "float32x2", "offset": 0, "shader_location": 0}]}]}
    ]"#,
    );
    let scene = |first: u64| {
        let (encoder, pass, work) = (first, first + 1, first + 2);
        commands(&format!(
            r#"[
            {{"cmd": "BeginCommandEncoder", "id": {encoder}}},
            {{"cmd": "BeginRenderPass", "id": {pass}, "encoder_id": {encoder}, "color_attachments": [{{"texture_id": 0, "load_op": "load", "store_op": "store"}}]}},
            {{"cmd": "SetPipeline", "pass_id": {pass}, "pipeline_id": 3}},
            {{"cmd": "SetVertexBuffer", "pass_id": {pass}, "slot": 0, "buffer_id": 9, "offset": 0}},
            {{"cmd": "Draw", "pass_id": {pass}, "vertex_count": 3, "instance_count": 1, "first_vertex": 0, "first_instance": 0}},
            {{"cmd": "EndRenderPass", "pass_id": {pass}}},
            {{"cmd": "FinishCommandEncoder", "encoder_id": {encoder}, "command_buffer_id": {work}}},
            {{"cmd": "QueueSubmit", "command_buffer_ids": [{work}]}}
        ]"#
        ))
    };
    on_each(gpus(), |graph, device| {
        let left_half = [0.0_f32, -9.0, 0.0, 9.0, -9.0, 0.0];
        let corners = device.create_buffer_with(
            "corners",
            BufferUsage::COPY_SRC,
            bytemuck::cast_slice(&left_half),
        )?;
        let mut session = GuestSession::new(device, SessionOptions::default());
        session.execute_batch(device, &setup)?;
        for (index, width) in [(1, 2), (2, 2), (3, 4)] {
            let picture = target(device, width);
            let mut frame = graph.frame();
            let (canvas, vertices) = (
                frame.create_texture("canvas", rgba(width, 1)),
                frame.create_buffer("vertices", 24),
            );
            let (corners, output) = (
                frame.import_buffer(device, corners, Contents::Defined),
                frame.import_texture(device, picture, Contents::Undefined),
            );
            let mut pass = frame.copy_pass("vertices");
            pass.copy_buffer_to_buffer(corners, vertices, 0);
            pass.finish();
            let mut pass = frame.render_pass("background");
            pass.color(Attach::clear(canvas, RED));
            pass.finish();
            let mut pass = frame.external_pass("plot");
            let (drawn, lent, session) = (
                pass.attach(canvas, Preserve),
                Lent::new(9, pass.vertices(vertices)),
                &mut session,
            );
            pass.run(move |host| host.run_stream(session, drawn, &[lent], &scene(10 * index)));
            let mut pass = frame.copy_pass("show");
            pass.copy_texture_to_texture(canvas, output);
            pass.finish();
            frame.keep(output, Root::Readback);
            frame.compile()?.execute(device)?;

            let halves =
                [[0, 0, 255, 255], [255, 0, 0, 255]].map(|texel| texel.repeat(width as usize / 2));
            assert_eq!(device.read_texture(picture)?.texels, halves.concat());
            graph.evict(device, |entry| entry.age > 0);
        }
        graph.clear(device);
        assert_eq!(
            device.counters().live_of(ObjectKind::Buffer).objects,
            1,
            "the session holds no transient"
        );
        Ok(())
    });
}

#[test]
fn a_datoviz_recording_draws_to_the_pass_and_not_to_its_own_target() {
    let id = command::DATOVIZ_TARGET_ID;
    let recording = commands(&format!(
        r#"[
        {{"cmd": "HelloRenderer", "version": {{"major": 2, "minor": 0}}}},
        {{"cmd": "RendererHelloReply", "version": {{"major": 2, "minor": 0}}, "status": "ok"}},
        {{"cmd": "CreateTexture", "id": {id}, "dimension": "2d", "width": 8, "height": 8, "depth": 1, "format": "rgba8unorm", "usage": ["RENDER_ATTACHMENT"], "mip_level_count": 1, "sample_count": 1}},
        {{"cmd": "BeginCommandEncoder", "id": 1}},
        {{"cmd": "BeginRenderPass", "id": 2, "encoder_id": 1, "color_attachments": [{{"texture_id": {id}, "load_op": "clear", "store_op": "store", "clear_value": {{"r": 0, "g": 1, "b": 0, "a": 1}}}}]}},
        {{"cmd": "EndRenderPass", "pass_id": 2}},
        {{"cmd": "FinishCommandEncoder", "encoder_id": 1, "command_buffer_id": 3}},
        {{"cmd": "QueueSubmit", "command_buffer_ids": [3]}}
    ]"#
    ));
    on_each(all(), |graph, device| {
        let options = SessionOptions { profile: Some(Profile::Datoviz), ..Default::default() };
        let (mut session, picture) = (GuestSession::new(device, options), target(device, 1));
        let mut frame = graph.frame();
        let panel = frame.import_texture(device, picture, Contents::Undefined);
        let mut pass = frame.external_pass("plot");
        let (drawn, session, recording) = (pass.attach(panel, Overwrite), &mut session, &recording);
        pass.run(move |host| host.run_stream(session, drawn, &[], recording));
        frame.keep(panel, Root::Readback);
        frame.compile()?.execute(device)?;
        assert_eq!(device.read_texture(picture)?.texels, [0, 255, 0, 255]);
        Ok(())
    });
}
