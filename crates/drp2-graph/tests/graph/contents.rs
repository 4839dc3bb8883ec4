//! What is defined, and when.

use drp2::*;
use drp2_graph::{Attach, Contents, Frame, FrameGraph, Root, TexelBox, Write::*};

use crate::support::*;

const STORAGE: BufferDesc = BufferDesc { size_bytes: 16, usage: BufferUsage::STORAGE };

#[test]
fn transients_and_surfaces_start_undefined() {
    let refused = refusal(|frame| {
        let values = frame.create_buffer("values", 16);
        reads(frame, "read", values);
    });
    assert_eq!(refused, "FG1001 | read | values | bytes 0..16");

    let mut device = null();
    let window = device
        .create_texture("window", &TextureDesc { usage: TextureUsage::all(), ..rgba(2, 2) })
        .unwrap();
    let refused = refusal(|frame| {
        let window = frame.import_surface(&device, window);
        reads(frame, "read", window);
    });
    assert_eq!(refused, "FG1001 | read | window | mip 0 of layer 0");
}

#[test]
fn an_import_starts_as_it_is_said_to() {
    let read = |contents| {
        compile(|frame| {
            let state = frame.stand_in_buffer("state", STORAGE, contents);
            reads(frame, "read", state);
        })
    };
    assert_eq!(read(Contents::Defined).unwrap(), ["read"]);
    assert_eq!(
        summary(&read(Contents::Undefined).unwrap_err()),
        "FG1001 | read | state | bytes 0..16"
    );
}

#[test]
fn reads_and_preserving_writes_need_their_whole_range() {
    let with_a_gap = |frame: &mut Frame, preserves| {
        let values = frame.create_buffer("values", 16);
        writes(frame, "head", values.bytes(..5), Overwrite);
        writes(frame, "tail", values.bytes(7..), Overwrite);
        match preserves {
            true => writes(frame, "use", values.bytes(2..=9), Preserve),
            false => reads(frame, "use", values.bytes(2..=9)),
        }
    };
    assert_eq!(refusal(|frame| with_a_gap(frame, false)), "FG1001 | use | values | bytes 5..7");
    assert_eq!(refusal(|frame| with_a_gap(frame, true)), "FG1002 | use | values | bytes 5..7");
}

#[test]
fn a_range_of_layers_with_no_end_takes_all_that_remain() {
    let refused = refusal(|frame| {
        let array = frame.create_texture("array", layered());
        writes(frame, "write", array.mip(1).layers(1..3), Overwrite);
        reads(frame, "read", array.mip(1).layers(1..));
    });
    assert_eq!(refused, "FG1001 | read | array | mip 1 of layer 3");
}

#[test]
fn a_view_that_is_said_to_be_2d_takes_one_layer() {
    let view = |first| {
        compile(|frame| {
            let array = frame.create_texture("array", layered());
            writes(
                frame,
                "write",
                array.mip(0).layers(first..).dimension(ViewDimension::D2),
                Overwrite,
            );
        })
    };
    assert!(view(3).is_ok());
    assert_eq!(summary(&view(2).unwrap_err()), "FG1104 | write | array | mip 0 of layers 2..4");
}

#[test]
fn a_clear_overwrites_a_load_preserves_and_a_discard_undefines() {
    let draw = |steps: &[&str]| {
        compile(|frame| {
            let color = frame.create_texture("color", rgba(2, 2));
            for &step in steps {
                let mut pass = frame.render_pass(step);
                pass.color(match step {
                    "clear" => Attach::clear(color, Color::BLACK),
                    "load" => Attach::keep(color),
                    _ => Attach::keep(color).discard(),
                });
                pass.finish();
            }
            frame.keep(color, Root::Output);
        })
        .map_err(|error| summary(&error))
    };
    assert_eq!(draw(&["clear", "load"]).unwrap(), ["clear", "load"]);
    assert_eq!(draw(&["clear", "discard", "clear"]).unwrap(), ["clear"]);
    assert_eq!(draw(&["load"]).unwrap_err(), "FG1002 | load | color | mip 0 of layer 0");
    assert_eq!(
        draw(&["clear", "discard", "load"]).unwrap_err(),
        "FG1003 | load | color | mip 0 of layer 0"
    );
    assert_eq!(draw(&["clear", "discard"]).unwrap_err(), "FG1004 | color | mip 0 of layer 0");
}

#[test]
fn keeping_stencil_values_preserves_only_where_there_are_some() {
    let clear_depth = |format| {
        compile(|frame| {
            let depth = frame.create_texture("depth", TextureDesc { format, ..rgba(2, 2) });
            let mut pass = frame.render_pass("draw");
            pass.depth(Attach::clear(depth, 1.0).stencil(Load::Keep));
            pass.finish();
        })
    };
    assert!(clear_depth(TextureFormat::Depth32Float).is_ok());
    assert_eq!(clear_depth(TextureFormat::Depth24PlusStencil8).unwrap_err().fault.code(), "FG1002");
}

#[test]
fn a_copy_overwrites_only_what_it_fills() {
    let copy = |bytes_per_row, size| {
        compile(|frame| {
            let desc = TextureDesc { usage: TextureUsage::COPY_SRC, ..rgba(2, 2) };
            let texture = frame.stand_in_texture("source", desc, Contents::Defined);
            let (bytes, texels) =
                (frame.create_buffer("bytes", 64), frame.create_texture("texels", rgba(2, 2)));
            let mut pass = frame.copy_pass("copy");
            pass.copy_texture_to_buffer(
                texture,
                bytes,
                TexelLayout { offset_bytes: 4, bytes_per_row, rows_per_image: 2 },
            );
            pass.copy_texture_to_texture(TexelBox { size, ..texture.into() }, texels);
            pass.finish();
            frame.keep(bytes.bytes(4..20), Root::Output);
        })
        .map_err(|error| summary(&error))
    };
    assert_eq!(copy(8, None).unwrap(), ["copy"]);
    assert_eq!(copy(12, None).unwrap_err(), "FG1002 | copy | bytes | bytes 4..24");
    assert_eq!(
        copy(8, Some(Extent3d::d2(2, 1))).unwrap_err(),
        "FG1002 | copy | texels | mip 0 of layer 0"
    );
}

#[test]
fn generating_mips_defines_the_rest_of_a_chain_of_any_length() {
    for (side, expected) in [(1, &["first"][..]), (4, &["first", "mips"])] {
        let kept = compile(|frame| {
            let chain = frame.create_texture("chain", rgba(side, side).mipmapped());
            writes(frame, "first", chain.mip(0), Overwrite);
            let mut pass = frame.copy_pass("mips");
            pass.generate_mips(chain);
            pass.finish();
            frame.keep(chain, Root::Output);
        });
        assert_eq!(kept.unwrap(), expected);
    }
}

#[test]
fn an_error_says_where_and_how_to_fix_it_and_labels_stay_text() {
    let mut graph = FrameGraph::new();
    let mut frame = graph.frame();
    let values = frame.create_buffer("\x1b[2J", 16);
    reads(&mut frame, "blur", values.bytes(4..8));
    assert_eq!(
        frame.compile().err().unwrap().to_string(),
        "FG1001 in pass \"blur\" on \"\\u{1b}[2J\", bytes 4..8: the pass reads what nothing has written. \
         To fix it, overwrite it in an earlier pass, or import it as defined"
    );
    assert_eq!(
        graph.frame().compile().unwrap().retained().len(),
        0,
        "a failure leaves nothing behind"
    );
}
