//! Roots, and what they retain.

use std::rc::Rc;

use drp2::*;
use drp2_graph::{Contents, Dependency, FrameGraph, Root, Verdict, Write::*};

use crate::support::*;

#[test]
fn only_a_read_after_a_write_retains_its_producer() {
    let mut graph = FrameGraph::new();
    let mut frame = graph.frame();
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|label| frame.create_buffer(label, 4));
    writes(&mut frame, "overwritten", a, Overwrite);
    derives(&mut frame, "reads before the overwrite", a, c);
    writes(&mut frame, "first", a, Overwrite);
    derives(&mut frame, "second", a, b);
    derives(&mut frame, "third", b, a);
    writes(&mut frame, "unread", d, Overwrite);
    reads(&mut frame, "effect", b);
    frame.keep(a, Root::Output);
    let compiled = frame.compile().unwrap();
    assert!(compiled.retained().eq(["first", "second", "third", "effect"]));

    let report = compiled.report();
    let verdicts: Vec<_> = report.passes.iter().map(|pass| pass.verdict).collect();
    let expected = [
        Verdict::FeedsCulled { resource: 0, pass: 1 },
        Verdict::Unneeded,
        Verdict::Feeds { resource: 0, pass: 3 },
        Verdict::Feeds { resource: 1, pass: 4 },
        Verdict::Rooted { resource: 0, reason: Root::Output },
        Verdict::Unneeded,
        Verdict::SideEffect,
    ];
    assert_eq!(verdicts, expected);
    let edges =
        [(2, 3, 0, true), (2, 4, 0, false), (3, 4, 0, false), (3, 4, 1, true), (3, 6, 1, true)];
    let edge = |it: &Dependency| (it.from, it.to, it.resource, it.carries_value);
    assert_eq!(report.dependencies.iter().map(edge).collect::<Vec<_>>(), edges);
    let lifetimes: Vec<_> =
        report.resources.iter().map(|resource| resource.lifetime.clone()).collect();
    assert_eq!(lifetimes, [Some(2..=4), Some(3..=6), None, None]);
}

#[test]
fn each_reason_retains_and_suits_only_some_resources() {
    let mut device = null();
    let desc = TextureDesc { usage: TextureUsage::all(), ..rgba(2, 2) };
    let texture = device.create_texture("kept", &desc).unwrap();
    for (reason, suits) in [
        (Root::Present, [false, false, true]),
        (Root::Output, [true; 3]),
        (Root::Readback, [false, true, false]),
        (Root::DebugCapture, [true; 3]),
        (Root::PersistentState, [false, true, false]),
    ] {
        for (origin, suits) in suits.into_iter().enumerate() {
            let outcome = compile(|frame| {
                let kept = match origin {
                    0 => frame.create_texture("kept", desc),
                    1 => frame.import_texture(&device, texture, Contents::Undefined),
                    _ => frame.import_surface(&device, texture),
                };
                writes(frame, "write", kept, Overwrite);
                frame.keep(kept, reason);
            });
            let expected = if suits {
                Ok(vec!["write".to_owned()])
            } else {
                Err("FG1107 | kept | mip 0 of layer 0".to_owned())
            };
            assert_eq!(
                outcome.map_err(|error| summary(&error)),
                expected,
                "{reason:?} of origin {origin}"
            );
        }
    }
}

#[test]
fn a_write_to_an_import_is_no_root() {
    let kept = compile(|frame| {
        let desc = BufferDesc { size_bytes: 4, usage: BufferUsage::empty() };
        let state = frame.stand_in_buffer("state", desc, Contents::Defined);
        writes(frame, "write", state, Overwrite);
    });
    assert!(kept.unwrap().is_empty(), "and culled work needs no usage");
}

#[test]
fn a_root_is_neither_empty_nor_undefined() {
    let keep = |range| {
        refusal(|frame| {
            let values = frame.create_buffer("values", 16);
            writes(frame, "write", values.bytes(..8), Overwrite);
            frame.keep(values.bytes(range), Root::Output);
        })
    };
    assert_eq!(keep(4..4), "FG1103 | values | bytes 4..4");
    assert_eq!(keep(4..12), "FG1004 | values | bytes 8..12");
}

#[test]
fn a_root_is_its_resource_reason_and_range_and_takes_the_last_contents() {
    let mut graph = FrameGraph::new();
    let mut frame = graph.frame();
    let desc = BufferDesc { size_bytes: 16, usage: BufferUsage::STORAGE };
    let state = frame.stand_in_buffer("state", desc, Contents::Defined);
    frame.keep(state, Root::Output);
    writes(&mut frame, "head", state.bytes(..4), Overwrite);
    writes(&mut frame, "middle", state.bytes(4..8), Overwrite);
    frame.keep(state.bytes(0..16), Root::Output);
    frame.keep(state, Root::PersistentState);
    frame.keep(state.bytes(5..7), Root::Output);
    let roots = frame.compile().unwrap().report().roots;
    let roots: Vec<_> =
        roots.iter().map(|root| (root.reason, &root.producers[..], root.uses_import)).collect();
    let expected = [
        (Root::Output, &[0, 1][..], true),
        (Root::PersistentState, &[0, 1], true),
        (Root::Output, &[1], false),
    ];
    assert_eq!(roots, expected);
}

#[test]
fn a_root_does_not_lengthen_a_lifetime() {
    let mut graph = FrameGraph::new();
    let mut frame = graph.frame();
    for _ in 0..3 {
        let values = frame.create_buffer("values", 100);
        writes(&mut frame, "write", values, Overwrite);
        frame.keep(values, Root::Output);
    }
    let memory = frame.compile().unwrap().report().memory;
    assert_eq!((memory.allocated_bytes, memory.saved_bytes()), (100, 200));
}

#[test]
fn callbacks_are_dropped_when_culled_refused_or_abandoned() {
    let (mut graph, witness) = (FrameGraph::new(), Rc::new(()));
    for (is_valid, compiles) in [(true, true), (false, true), (true, false)] {
        let mut frame = graph.frame();
        for is_kept in [true, false] {
            let (mut pass, witness) = (frame.compute_pass("pass"), witness.clone());
            if is_kept {
                pass.side_effect();
            }
            pass.run(move |_| panic!("{witness:?} is never executed"));
        }
        frame.create_buffer("buffer", is_valid.into());
        let compiled = compiles.then(|| frame.compile());
        assert_eq!(Rc::strong_count(&witness), if is_valid && compiles { 2 } else { 1 });
        drop(compiled);
        assert_eq!(Rc::strong_count(&witness), 1);
    }
}
