//! Declarations that do not compile to a frame.

use drp2::*;
use drp2_graph::{Attach, Contents, Fault, FrameGraph, Root, TexelBox, Write::*};

use crate::support::*;

#[test]
fn a_description_must_be_plannable() {
    assert_eq!(refusal(|frame| _ = frame.create_buffer("none", 0)), "FG1102 | none");
    for desc in [
        rgba(0, 4),
        TextureDesc { mip_level_count: 0, ..rgba(4, 4) },
        TextureDesc { mip_level_count: u32::MAX, ..rgba(4, 4) },
        TextureDesc { sample_count: 0, ..rgba(4, 4) },
    ] {
        let refused = refusal(|frame| {
            let texture = frame.create_texture("odd", desc);
            reads(frame, "a later refusal", texture);
            frame.keep(texture, Root::Output);
        });
        assert_eq!(refused, "FG1102 | odd");
    }
}

#[test]
fn sizes_beyond_any_device_are_planned_and_then_refused() {
    on_each(all(), |graph, device| {
        let mut frame = graph.frame();
        let size = Extent3d { width: u32::MAX, height: u32::MAX, depth: u32::MAX };
        let texture = frame.create_texture("vast", TextureDesc { size, ..rgba(1, 1) }.mipmapped());
        let buffer = frame.create_buffer("vaster", u64::MAX);
        writes(&mut frame, "write", texture.mip(31).layers(1..), Overwrite);
        writes(&mut frame, "write", buffer.bytes(1..), Overwrite);
        frame.keep(texture.mip(31).layer(u32::MAX - 1), Root::Output);
        frame.keep(buffer.bytes(2..), Root::Output);
        let compiled = frame.compile()?;
        assert!(drp2_graph::snapshot_page(&compiled.report().snapshot()).is_ok());
        assert_eq!(summary(&compiled.execute(device).unwrap_err()), "FG4100 | vast");
        Ok(())
    });
}

#[test]
fn storage_is_imported_once_and_alive() {
    let mut device = null();
    let buffer = readable(&mut device, 4);
    let twice = refusal(|frame| {
        _ = [Contents::Defined; 2].map(|c| frame.import_buffer(&device, buffer, c))
    });
    assert_eq!(twice, "FG1102 | result");
    device.release(buffer).unwrap();
    assert_eq!(
        refusal(|frame| _ = frame.import_buffer(&device, buffer, Contents::Defined)),
        "FG4003"
    );
}

#[test]
fn an_import_has_the_usage_that_retained_passes_need() {
    let desc = BufferDesc { size_bytes: 8, usage: BufferUsage::UNIFORM };
    let error = compile(|frame| {
        let camera = frame.stand_in_buffer("camera", desc, Contents::Defined);
        reads(frame, "read", camera.bytes(4..));
    });
    let error = error.unwrap_err();
    assert_eq!(
        (summary(&error), error.detail.as_deref()),
        ("FG1101 | read | camera | bytes 4..8".into(), Some("STORAGE"))
    );
    let unreadable = refusal(|frame| {
        let camera = frame.stand_in_buffer("camera", desc, Contents::Defined);
        frame.keep(camera, Root::Readback);
    });
    assert_eq!(unreadable, "FG1107 | camera | bytes 0..8");
}

#[test]
fn a_part_lies_inside_its_resource() {
    for (start, end) in [(4, 17), (9, 8), (u64::MAX, u64::MAX)] {
        let refused = refusal(|frame| {
            let values = frame.create_buffer("values", 16);
            writes(frame, "write", values.bytes(start..end), Overwrite);
        });
        assert_eq!(refused, format!("FG1103 | write | values | bytes {start}..{end}"));
    }
    for (mip, layer) in [(3, 0), (0, 4), (u32::MAX, 0), (0, u32::MAX)] {
        let refused = refusal(|frame| {
            let array = frame.create_texture("array", layered());
            writes(frame, "write", array.mip(mip).layer(layer), Overwrite);
        });
        assert_eq!(refused, "FG1104 | write | array");
    }
    let refused = refusal(|frame| {
        let [from, to] = [4, 2].map(|side| frame.create_texture(side, rgba(side, side)));
        let mut pass = frame.copy_pass("copy");
        pass.copy_texture_to_texture(
            TexelBox { origin: Origin3d { x: 1, y: 2, z: 0 }, ..from.into() },
            to,
        );
        pass.finish();
    });
    assert_eq!(refused, "FG1106 | copy | 2 | mip 0 of layer 0");
}

#[test]
fn a_write_overlaps_no_other_access_of_its_pass() {
    let split_at = |end, writes_first: bool| {
        compile(|frame| {
            let desc = BufferDesc { size_bytes: 16, usage: BufferUsage::STORAGE };
            let values = frame.stand_in_buffer("values", desc, Contents::Defined);
            let mut pass = frame.compute_pass("both");
            for writes in [writes_first, !writes_first] {
                _ = if writes {
                    pass.write(values.bytes(8..), Overwrite)
                } else {
                    pass.read(values.bytes(..end))
                };
                pass.uniform(values.bytes(..4));
            }
            pass.run(|_| Ok(()));
        })
    };
    for writes_first in [true, false] {
        assert!(split_at(8, writes_first).is_ok());
        assert_eq!(split_at(9, writes_first).unwrap_err().fault, Fault::Conflict);
    }
}

#[test]
fn a_render_pass_has_attachments_that_it_can_draw_to() {
    assert_eq!(refusal(|frame| frame.render_pass("empty").finish()), "FG1106 | empty");
    let attach = |desc, as_depth| {
        refusal(|frame| {
            let target = frame.create_texture("target", desc);
            let mut pass = frame.render_pass("draw");
            match as_depth {
                true => pass.depth(Attach::clear(target, 1.0)),
                false => pass.color(Attach::clear(target, Color::BLACK)),
            }
            pass.finish();
        })
    };
    let depth = TextureDesc { format: TextureFormat::Depth32Float, ..rgba(2, 2) };
    assert_eq!(attach(layered(), false), "FG1104 | draw | target | mips 0..3 of layers 0..4");
    assert_eq!(attach(rgba(2, 2), true), "FG1108 | draw | target | mip 0 of layer 0");
    assert_eq!(attach(depth, false), "FG1108 | draw | target | mip 0 of layer 0");
}

#[test]
fn a_pass_is_finished() {
    assert_eq!(refusal(|frame| _ = frame.compute_pass("last")), "FG2002 | last");
    let refused = refusal(|frame| {
        _ = frame.compute_pass("first");
        frame.copy_pass("second").finish();
    });
    assert_eq!(refused, "FG2002 | first");
}

#[test]
fn a_handle_of_another_graph_is_refused() {
    let (mut one, mut other) = (FrameGraph::new(), FrameGraph::new());
    let (mut mine, mut theirs) = (one.frame(), other.frame());
    mine.create_buffer("at the same index", 4);
    let foreign = theirs.create_buffer("foreign", 4);
    writes(&mut mine, "write", foreign, Overwrite);
    assert_eq!(summary(&mine.compile().err().unwrap()), "FG2001 | write");
}

#[test]
fn the_manual_lists_every_code() {
    let manual = include_str!("../../../../docs/frame-graph.md");
    Fault::ALL.iter().for_each(|fault| {
        assert!(manual.contains(&format!("| `{}` |", fault.code())), "{fault:?}")
    });
}
