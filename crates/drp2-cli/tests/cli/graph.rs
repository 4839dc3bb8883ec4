//! `graph`.

use std::fs;

use drp2_graph::{FrameGraph, Root, Write};
use serde_json::{Value, json};

use crate::{Sandbox, streams::*};

fn snapshot() -> Value {
    let mut graph = FrameGraph::new();
    let mut frame = graph.frame();
    let buffer = frame.create_buffer("particles", 256);
    let mut pass = frame.compute_pass("<b>advance");
    pass.write(buffer, Write::Overwrite);
    pass.run(|_| Ok(()));
    frame.keep(buffer, Root::Output);
    frame.compile().unwrap().report().snapshot().parse().unwrap()
}

#[test]
fn a_snapshot_becomes_a_page_that_replaces_only_another() {
    let sandbox = Sandbox::new();
    sandbox.write("frame.json", &snapshot());
    for _ in 0..2 {
        sandbox.drp2("graph frame.json -o frame.html").exits(0).prints("saved frame.html");
    }
    let page = sandbox.read("frame.html");
    assert!(page.contains("particles") && page.contains("advance") && !page.contains("<b>advance"));

    fs::write(sandbox.path("mine.html"), "<!doctype html>\n<html lang=en>Mine").unwrap();
    for precious in ["mine.html", "frame.json"] {
        sandbox.drp2(&format!("graph frame.json -o {precious}")).exits(2).complains("it exists");
    }
}

#[test]
fn a_file_that_cannot_be_drawn_is_named_with_the_reason() {
    let sandbox = Sandbox::new();
    sandbox.write("stream.json", &echo());
    sandbox.write("new.json", &with(snapshot(), "version", json!({"major": 99, "minor": 0})));
    fs::write(sandbox.path("binary"), b"\x89PNG\x1b[2J").unwrap();
    for (name, status, reason) in [
        ("stream.json", 1, "not a frame graph snapshot"),
        ("binary", 1, "not a frame graph snapshot"),
        ("new.json", 1, "update drp2"),
        ("lost.json", 2, "cannot read"),
    ] {
        let output = sandbox.drp2(&format!("graph {name} -o out.html"));
        output.exits(status).complains(name).complains(reason);
    }
    assert!(!sandbox.path("out.html").exists());
}
