//! `compare` and its report.

use serde_json::json;

use crate::{GPU_BACKENDS, Sandbox, all_backends, streams::*};

/// Null is there twice, so that every build has two to compare.
fn every_backend() -> String {
    format!("--backends null,{}", all_backends().collect::<Vec<_>>().join(","))
}

#[test]
fn backends_agree_and_null_is_not_held_to_what_shaders_write() {
    let sandbox = Sandbox::new();
    sandbox.write("drawing.json", &drawing());
    sandbox.write("echo.json", &echo());
    let words = format!("compare drawing.json echo.json --report out {}", every_backend());
    let output = sandbox.drp2(&words).exits(0).prints("same echo.json: success; 1 readback equal");
    output.prints("2 passed, 0 failed");
    let pairs = GPU_BACKENDS.len() / 2;
    assert_eq!(sandbox.read("out/index.html").matches("<img ").count(), GPU_BACKENDS.len() + pairs);
}

#[test]
fn a_refusal_passes_only_if_it_is_expected() {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", &overrun());
    let words = format!("compare in.json {}", every_backend());
    sandbox.drp2(&words).exits(1).prints("every backend refuses it");
    sandbox.write("in.json", &with(overrun(), "expected", json!({"outcome": "error"})));
    sandbox.drp2(&words).exits(0);
    sandbox.drp2("compare in.json --backends null").exits(2).complains("two or more");
}

#[test]
fn text_from_an_input_stays_text_in_the_report() {
    let sandbox = Sandbox::new();
    let label = json!("</pre><script>alert(1)</script>");
    sandbox.write("a&'b.json", &stream(vec![with(buffer(1), "label", label), write(1, 4)]));
    sandbox.drp2("compare a&'b.json --backends null,null --report . --junit out.xml").exits(1);
    for text in [sandbox.read("index.html"), sandbox.read("out.xml")] {
        assert!(text.contains("&#60;script&#62;") && text.contains("a&#38;&#39;b.json"), "{text}");
        assert!(!text.contains("<script"));
    }
}

#[test]
fn a_stream_that_ends_multisampled_has_no_picture_to_compare() {
    let sandbox = Sandbox::new();
    let texture = with(texture(1, 2, 2, "rgba8unorm"), "sample_count", 4.into());
    sandbox.write("in.json", &stream([vec![texture], submit(10, clear(10, 1), None)].concat()));
    for backend in crate::GPU_BACKENDS {
        sandbox.drp2(&format!("compare in.json --backends {backend},null")).exits(0);
    }
    sandbox.drp2("run in.json --backend null -o out.png").exits(2).complains("multisampled");
}
