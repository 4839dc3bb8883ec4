//! What an engine meets as it grows: refusals by the device, its own textures, very large frames.

use drp2::*;
use drp2_graph::{Attach, Contents, Diagnostics, FrameGraph, Root, TexelBox, Write};

use crate::support::*;

#[test]
fn a_refusal_by_the_device_names_the_transients_of_its_pass() {
    on_each(all(), |graph, device| {
        // The second frame finds the objects and views that the first has labelled.
        for [wide, tall] in [["wide", "tall"], ["broad", "high"]] {
            let mut frame = graph.frame();
            let first = frame.create_texture(wide, rgba(8, 4));
            let second = frame.create_texture(tall, layered());
            let mut pass = frame.render_pass("draw");
            pass.color(Attach::clear(first, Color::BLACK));
            pass.color(Attach::clear(second.mip(1).layer(2), Color::BLACK));
            pass.side_effect();
            pass.finish();
            let error = frame.compile()?.execute(device).unwrap_err();
            assert_eq!(summary(&error), format!("FG4100 | draw | {tall} | mip 1 of layer 2"));
            let words = error.device_error().unwrap().to_string();
            assert!(
                [wide, tall].iter().all(|name| words.contains(&format!("{name:?}"))),
                "{words}"
            );
        }
        Ok(())
    });
}

#[test]
fn an_import_that_the_cache_holds_says_how_to_release_it() {
    let (device, mut graph) = (&mut null(), FrameGraph::new());
    let desc = TextureDesc { usage: TextureUsage::RENDER_ATTACHMENT, ..layered() };
    let history = device.create_texture("history", &desc).unwrap();
    let mut frame = graph.frame();
    let part = frame.import_texture(device, history, Contents::Undefined).mip(1).layer(0);
    let mut pass = frame.render_pass("draw");
    pass.color(Attach::clear(part, Color::BLACK));
    pass.finish();
    frame.keep(part, Root::PersistentState);
    frame.compile().unwrap().execute(device).unwrap();
    assert!(device.release(history).unwrap_err().to_string().contains("FrameGraph::forget"));
    graph.forget(device, history);
    device.release(history).unwrap();
}

#[test]
fn the_boxes_of_a_copy_are_read_as_the_device_reads_them() {
    let copy = |format, mip_level, from: u32, to: u32| {
        compile(|frame| {
            let desc =
                TextureDesc { format, usage: TextureUsage::COPY_SRC, ..rgba(4, 4).mipmapped() };
            let source = frame.stand_in_texture("source", desc, Contents::Defined);
            let copy = frame.create_texture("copy", desc);
            let [from, to] = [(source, from), (copy, to)].map(|(texture, side)| TexelBox {
                mip_level,
                size: Some(Extent3d::d2(side, side)),
                ..texture.into()
            });
            let mut pass = frame.copy_pass("move");
            pass.copy_texture_to_texture(from, to);
            pass.finish();
            frame.keep(copy.mip(mip_level), Root::Output);
        })
        .map_err(|error| summary(&error))
    };
    let (plain, blocks) = (TextureFormat::Rgba8Unorm, TextureFormat::Bc1RgbaUnorm);
    assert_eq!(copy(plain, 0, 4, 2).unwrap_err(), "FG1106 | move | copy | mip 0 of layer 0");
    assert_eq!(copy(blocks, 1, 4, 2).unwrap(), ["move"]);
    assert_eq!(copy(blocks, 1, 2, 4).unwrap(), ["move"]);
    assert!(copy(plain, 1, 4, 4).unwrap_err().starts_with("FG1106 | move | source"));
}

#[test]
fn a_frame_too_large_for_one_allocation_takes_several_heaps() {
    const MOST_BYTES: u64 = 1 << 17;
    const EACH_BYTES: u64 = MOST_BYTES / 2;
    let restrictions = Restrictions { max_buffer_size: Some(MOST_BYTES), ..Default::default() };
    for kind in all() {
        let device = &mut Device::restricted(kind.open(None).unwrap(), &restrictions);
        let mut graph = FrameGraph::new();
        let numbers = readable(device, 5);
        for _ in 0..2 {
            device.write_buffer(numbers, 0, &[1, 2, 3, 4, 5]).unwrap();
            let mut frame = graph.frame();
            let bytes = frame.import_buffer(device, numbers, Contents::Defined);
            let spread = [0, 1, 2, 3, 4].map(|at| (at, frame.create_buffer("large", EACH_BYTES)));
            let mut pass = frame.copy_pass("spread");
            spread
                .iter()
                .for_each(|&(at, to)| pass.copy_buffer_to_buffer(bytes.bytes(at..=at), to, 0));
            pass.finish();
            let mut pass = frame.copy_pass("reverse");
            spread
                .iter()
                .for_each(|&(at, from)| pass.copy_buffer_to_buffer(from.bytes(..1), bytes, 4 - at));
            pass.finish();
            frame.keep(bytes, Root::Readback);
            let execution = frame.compile().unwrap().execute_with(device, Diagnostics::REPORT);
            let memory = execution.unwrap().report.unwrap().memory;
            assert_eq!(device.read_buffer(numbers).unwrap(), [5, 4, 3, 2, 1]);
            assert_eq!(memory.allocations.len(), if has_heaps(device) { 3 } else { 5 });
            assert_eq!(memory.allocated_bytes, 5 * EACH_BYTES);
            assert_eq!(graph.pool_counters().created, memory.allocations.len() as u64);
        }
    }
}

/// Clears a layer, takes it through a buffer and an external pass, and returns the texel.
fn round_trip(graph: &mut FrameGraph, device: &mut Device) -> drp2_graph::Result<Vec<u8>> {
    let result =
        device.create_buffer("result", 4, BufferUsage::COPY_DST | BufferUsage::MAP_READ)?;
    let mut run = || {
        let mut frame = graph.frame();
        let output = frame.import_buffer(device, result, Contents::Undefined);
        let (array, bytes) =
            (frame.create_texture("array", layered()), frame.create_buffer("bytes", 4));
        let mut pass = frame.render_pass("clear");
        pass.color(Attach::clear(array.mip(2).layer(1), Color::new(1.0, 0.0, 0.0, 1.0)));
        pass.finish();
        let mut pass = frame.command_pass("download");
        let from = pass.copy_from(array.mip(2).layer(1));
        let to = pass.copy_to(bytes, Write::Overwrite);
        pass.run(move |encoder| encoder.copy_texture_to_buffer(from, to));
        let mut pass = frame.external_pass("split");
        pass.side_effect();
        pass.run(|_| Ok(()));
        let mut pass = frame.copy_pass("collect");
        pass.copy_buffer_to_buffer(bytes, output, 0);
        pass.finish();
        frame.keep(output, Root::Readback);
        frame.compile()?.execute_with(device, Diagnostics::all())?;
        Ok(device.read_buffer(result)?)
    };
    let texel = run();
    device.release(result)?;
    texel
}

#[test]
fn a_fault_at_any_call_of_a_timed_frame_leaks_nothing_and_spares_the_next() -> drp2_graph::Result {
    use backend::faults::{DEVICE_LOST, OUT_OF_MEMORY};
    for kind in all() {
        let ((mut device, control), mut graph) = (steered(kind), FrameGraph::new());
        for fault in [OUT_OF_MEMORY, DEVICE_LOST] {
            for calls in 0.. {
                control.fail_after(calls, fault);
                let outcome = round_trip(&mut graph, &mut device);
                if control.cancel_fault() {
                    assert!(outcome.is_ok() && calls > 6);
                    break;
                }
                match outcome {
                    Err(error) => assert_eq!(error.device_error().unwrap().rule, fault),
                    // A creation is tried again if released objects were still waiting for the GPU.
                    Ok(texel) => assert!(fault == OUT_OF_MEMORY && texel == [255, 0, 0, 255]),
                }
                if device.is_lost() {
                    device.recover()?;
                }
                assert_eq!(round_trip(&mut graph, &mut device)?, [255, 0, 0, 255]);
                graph.clear(&mut device);
                device.wait_idle()?;
                assert_eq!(device.counters().live.objects, 0, "after call {calls}");
            }
            graph.clear(&mut device);
        }
    }
    Ok(())
}
