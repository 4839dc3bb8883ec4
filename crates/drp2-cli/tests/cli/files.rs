//! Files as people really keep them, and mistakes in naming them.

use std::fs;

use serde_json::json;

use crate::{Sandbox, streams::*};

#[test]
fn an_output_replaces_only_its_own_kind() {
    let sandbox = Sandbox::new();
    let commands =
        [vec![buffer(1), texture(2, 1, 1, "rgba8unorm")], submit(10, clear(10, 2), Some(1))];
    sandbox.write(
        "in.json",
        &with(stream(commands.concat()), "expected", json!({"outcome": "success"})),
    );
    for (words, name) in [
        ("run in.json --backend null -o a.png", "a.png"),
        ("run in.json --backend null --replies b.json", "b.json"),
        ("conformance in.json --backend null --junit c.json", "c.json"),
        ("compare in.json --backends null,null --junit d.json", "d.json"),
        ("compare in.json --backends null,null --report e", "e/index.html"),
        ("serve --backend null --record f.json", "f.json"),
    ] {
        sandbox.drp2(words).exits(0);
        sandbox.drp2(words).exits(0);
        sandbox.write(name, &json!("mine"));
        sandbox.drp2(words).exits(2).complains("it exists");
        assert_eq!(sandbox.read(name), r#""mine""#);
    }
}

#[test]
fn line_ends_and_byte_order_marks_make_no_difference() {
    let sandbox = Sandbox::new();
    let resave = |name: &str| {
        let text = sandbox.read(name).replace('\n', "\r\n\r\n");
        fs::write(sandbox.path(name), format!("\u{feff}{text}")).unwrap();
    };
    sandbox.write("in.json", &echo());
    sandbox.drp2("convert in.json in.dvzr").exits(0);
    resave("in.json");
    resave("in.dvzr/stream.jsonl");
    for input in ["in.json", "in.dvzr"] {
        sandbox.drp2(&format!("run {input} --backend null --replies out")).exits(0);
        assert!(sandbox.read("out").contains("AQIDBA=="));
    }
    let utf16 =
        sandbox.read("in.json").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    fs::write(sandbox.path("in.json"), utf16).unwrap();
    sandbox.drp2("validate in.json").exits(1).complains("save it as UTF-8");
}

#[test]
fn lines_of_commands_are_read_under_any_name() {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", &echo());
    sandbox.drp2("convert in.json out.json").exits(0);
    let text = sandbox.read("out.json");
    let commands = text.lines().filter(|line| line.starts_with(r#"{"cmd""#));
    let lines: Vec<_> = commands.map(|line| line.trim_end_matches(',')).collect();
    fs::write(sandbox.path("log.txt"), lines.join("\n")).unwrap();
    sandbox.drp2("validate log.txt").exits(0).prints("7 commands");
}

#[test]
fn a_folder_that_is_not_one_stream_is_explained() {
    let sandbox = Sandbox::new();
    sandbox.write("folder/notes.txt", &json!(1));
    sandbox.drp2("validate folder").exits(2).complains("holds no DRP2 input");
    sandbox.write("folder/a.json", &echo());
    sandbox.write("folder/._a.json", &json!(1));
    sandbox.drp2("validate folder").exits(0);
    sandbox.write("folder/b.json", &echo());
    sandbox.drp2("validate folder").exits(1).complains("b.json").complains("`DIR/*.json`");
}

#[test]
fn what_is_empty_or_lost_is_named() {
    let sandbox = Sandbox::new();
    for name in ["empty.json", "empty.jsonl", "empty.packet"] {
        fs::write(sandbox.path(name), "").unwrap();
        sandbox.drp2(&format!("validate {name}")).exits(1).complains("the file is empty");
    }
    sandbox.write("in.json", &echo());
    sandbox.drp2("convert in.json in.dvzr").exits(0);
    fs::remove_file(sandbox.path("in.dvzr/stream.jsonl")).unwrap();
    sandbox.drp2("validate in.dvzr").exits(2).complains("has lost its stream.jsonl");
    sandbox.drp2("convert in.json packets").exits(0);
    fs::remove_file(sandbox.path("packets/00000000-3-frame.arena")).unwrap();
    sandbox.drp2("validate packets").exits(1).complains("00000000-3-frame.arena is missing");
}

#[test]
fn deep_and_long_input_gets_a_short_error() {
    let sandbox = Sandbox::new();
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let long = "x".repeat(100_000);
    for text in [
        deep.clone(),
        format!(r#"[{{"cmd": "Draw", "pass_id": {deep}}}]"#),
        format!(r#"[{{"{long}": {deep}, "cmd": "Draw"}}]"#),
        format!(r#"{{"profile": "{long}", "commands": []}}"#),
        stream(vec![with(buffer(1), "label", json!(long)), write(1, 4)]).to_string(),
        stream(vec![shader(1, "COMPUTE", &long)]).to_string(),
    ] {
        fs::write(sandbox.path("in.json"), text).unwrap();
        let length = sandbox.drp2("validate in.json").exits(1).stderr.len();
        assert!(length < 3000, "{length} bytes");
    }
}
