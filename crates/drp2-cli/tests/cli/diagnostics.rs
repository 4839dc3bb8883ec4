//! Errors point at their place, and name the option that cures them.

use std::fs;

use serde_json::json;

use crate::{Sandbox, streams::*};

#[test]
fn an_error_points_at_its_command() {
    let sandbox = Sandbox::new();
    let commands = overrun()["commands"].as_array().unwrap().clone();
    let lines: Vec<_> = commands.iter().map(|command| format!("  {command}")).collect();
    fs::write(sandbox.path("in.json"), format!("[\n{}\n]", lines.join(",\n"))).unwrap();
    let output = sandbox.drp2("validate in.json").exits(1).complains("--> in.json:5:3");
    output.complains("at command 3 (WriteBuffer)").complains("buffer 1").complains("= fix: ");
}

#[test]
fn an_error_in_a_shader_points_at_the_word() {
    let sandbox = Sandbox::new();
    let code = "@compute @workgroup_size(1)\nfn main() { let a = missing; }";
    sandbox.write("in.json", &stream(vec![shader(1, "COMPUTE", code)]));
    sandbox.drp2("validate in.json").exits(1).complains(concat!(
        "     2 | fn main() { let a = missing; }\n",
        "       |                     ^^^^^^^\n"
    ));
}

#[test]
fn the_option_that_an_error_names_cures_it() {
    let sandbox = Sandbox::new();
    let cures = |words: &str, option: &str, value: &str| {
        sandbox.drp2(words).exits(1).complains(&format!("`{option}"));
        sandbox.drp2(&format!("{words} {option} {value}")).exits(0);
    };
    let mut freeing = drawing();
    let destroy = json!({"cmd": "DestroyTexture", "texture_id": 2});
    freeing["commands"].as_array_mut().unwrap().push(destroy);
    sandbox.write("freeing.json", &freeing);
    cures("validate freeing.json", "--profile tracked", "");

    sandbox.write(
        "canvas.json",
        &stream(vec![with(texture(1, 1, 1, "canvas"), "width", json!("canvas"))]),
    );
    cures("validate canvas.json --size 2x2", "--profile datoviz", "");
    cures("validate canvas.json --profile datoviz", "--size", "2x2");

    sandbox.write("frames/0.json", &stream(submit(10, clear(10, 0), None)));
    cures("validate frames", "--size", "2x2");
    let mut pass = clear(20, 0);
    pass[0]["depth_stencil_attachment"] = json!({"texture_id": 1});
    let frame = [vec![texture(1, 5, 3, "depth32float")], submit(20, pass, None)].concat();
    sandbox.write("frames/1.json", &json!(frame));
    cures("validate frames --size 2x2", "--resize 1:5x3", "");

    sandbox.drp2("convert frames cut.dvzr --size 2x2").exits(0);
    let text = sandbox.read("cut.dvzr/stream.jsonl");
    fs::write(sandbox.path("cut.dvzr/stream.jsonl"), &text[..text.len() - 40]).unwrap();
    cures("validate cut.dvzr", "--frames 1", "");
    let output = sandbox.drp2("run cut.dvzr --backend null -o cut.png").exits(0);
    output.complains("warning: cut.dvzr").complains("the run ends after 1 whole frame");
    assert_eq!(sandbox.picture("cut.png").pixels, [[255, 124, 0, 255]; 4]);
}

#[test]
fn drawing_past_the_target_names_the_resize_that_is_missing() {
    let sandbox = Sandbox::new();
    let mut pass = clear(20, 0);
    pass[0]["scissor"] = json!({"x": 1, "y": 0, "width": 4, "height": 2});
    sandbox.write("frames/0.json", &stream(submit(10, clear(10, 0), None)));
    sandbox.write("frames/1.json", &json!(submit(20, pass, None)));
    let words = "run frames --backend null --size 2x2";
    sandbox.drp2(words).exits(0).complains("as far as 5x2").complains("`--resize 1:WxH`");
    assert_eq!(sandbox.drp2(&format!("{words} --resize 1:5x2")).exits(0).stderr, "");
}

#[test]
fn text_from_an_input_cannot_drive_the_terminal() {
    let sandbox = Sandbox::new();
    let text = "\u{1b}[2J\u{9b}\u{7}";
    let labelled = stream(vec![with(buffer(1), "label", json!(text)), write(1, 4)]);
    sandbox.write("label.json", &with(labelled, "expected", json!({"outcome": text})));
    sandbox.write("key.json", &stream(vec![with(buffer(1), text, json!(1))]));
    sandbox.write("shader.json", &stream(vec![shader(1, "COMPUTE", text)]));
    fs::write(sandbox.path("raw.json"), text).unwrap();
    #[cfg(unix)]
    sandbox.write(&format!("{text}.json"), &echo());
    let inputs = crate::entries(&sandbox.path(""));
    for words in ["validate", "conformance --backend null", "compare --backends null,null"] {
        let output = sandbox.drp2_on(words, &inputs).exits(1);
        let all = output.stdout + &output.stderr;
        assert!(
            all.contains("\\u{1b}") && !all.contains(|c: char| c.is_control() && c != '\n'),
            "{all}"
        );
    }
}

#[test]
fn a_clients_side_alone_is_read_in_any_key_order_and_sent_to_serve() {
    let sandbox = Sandbox::new();
    let hello = r#"{"version": {"major": 2, "minor": 0}, "cmd": "HelloRenderer"}"#;
    std::fs::write(sandbox.path("in.log"), format!("{hello}\n{}\n", buffer(1))).unwrap();
    sandbox.drp2("validate in.log").exits(1).complains("HANDSHAKE_ORDER").complains("drp2 serve");
}
