//! `conformance`, and our own fixtures.

use serde_json::{Value, json};

use crate::{Sandbox, all_backends, repository, streams::*};

#[test]
fn our_fixtures_pass_on_every_backend() {
    for backend in all_backends() {
        let words = format!("conformance --backend {backend}");
        Sandbox::new()
            .drp2_on(&words, &[repository().join("fixtures")])
            .exits(0)
            .prints(" passed, 0 failed");
    }
}

#[test]
fn each_part_of_what_is_expected_is_compared() {
    let sandbox = Sandbox::new();
    let check = |document: Value, expected: Value| {
        sandbox.write("deep/down/case.json", &with(document, "expected", expected));
        sandbox.drp2("conformance . --backend null")
    };
    let rule = {
        sandbox.write("case.txt", &overrun());
        sandbox.drp2("validate --json case.txt").json_lines()[0]["rule"].clone()
    };
    let error = json!({"outcome": "error", "phase": "semantic_validation",
        "code": "DRP2_ERR_OUT_OF_RANGE", "command_index": 3, "rule": rule});
    check(overrun(), error.clone()).exits(0).prints("1 passed, 0 failed");
    for (key, wrong) in [
        ("outcome", json!("success")),
        ("phase", json!("decode")),
        ("code", json!("X")),
        ("command_index", json!(2)),
        ("rule", json!("X")),
    ] {
        let output = check(overrun(), with(error.clone(), key, wrong)).exits(1);
        assert!(
            output.prints(&format!("expected {key} ")).stdout.ends_with("0 passed, 1 failed\n")
        );
    }
    check(overrun(), with(error, "rules", json!("X"))).exits(1).prints("unknown field `rules`");

    let replies = |replies: Value| json!({"outcome": "success", "replies": replies});
    check(echo(), replies(json!([{"hex": "0102 0304"}]))).exits(0);
    check(echo(), replies(json!([{"hex": "02", "repeat": 4, "tolerance": 2}]))).exits(0);
    check(echo(), replies(json!([{"hex": "02", "repeat": 4, "tolerance": 1}])))
        .exits(1)
        .prints("byte 3");
    check(echo(), replies(json!([{"hex": "0102"}]))).exits(1).prints("expected 2 bytes, got 4");
    check(echo(), replies(json!([]))).exits(1).prints("expected 0 readbacks, got 1");
}

#[test]
fn what_a_shader_wrote_is_compared_except_on_null() {
    let sandbox = Sandbox::new();
    let expected = json!({"outcome": "success", "replies": [{"hex": "12345678"}]});
    sandbox.write("case.json", &with(drawing(), "expected", expected));
    for backend in all_backends() {
        sandbox
            .drp2(&format!("conformance . --backend {backend}"))
            .exits(i32::from(backend != "null"));
    }
}

#[test]
fn junit_lists_every_fixture_and_nothing_passes_by_being_absent() {
    let sandbox = Sandbox::new();
    sandbox.drp2("conformance . --backend null").exits(2).complains("no .json fixture");
    sandbox.write("a&b.json", &with(echo(), "expected", json!({"outcome": "success"})));
    sandbox.write("unexpected.json", &echo());
    sandbox
        .drp2("conformance . --backend null --junit out.xml")
        .exits(1)
        .prints("1 passed, 1 failed");
    let xml = sandbox.read("out.xml");
    assert!(xml.contains(r#"tests="2" failures="1""#) && xml.contains("a&#38;b.json"), "{xml}");
    assert!(xml.contains(r#"<failure message="it has no `expected`">"#), "{xml}");
}

#[test]
fn what_the_adapter_lacks_must_be_refused_and_is_reported() {
    let sandbox = Sandbox::new();
    let check = |lacks: &str, rule: &str, capabilities: Value| {
        let document =
            with(stream(vec![texture(1, 1, 1, "rgba16float")]), "capabilities", capabilities);
        let unless = json!({"lacks": lacks, "rule": rule, "command_index": 2});
        sandbox.write(
            "case.json",
            &with(document, "expected", json!({"outcome": "success", "unless": unless})),
        );
        sandbox.drp2("conformance . --backend null")
    };
    let lesser = json!({"supported_texture_formats": ["rgba8unorm"]});
    assert_eq!(
        check("rgba16float", "FORMAT_SUPPORT", json!({})).exits(0).stdout,
        "1 passed, 0 failed\n"
    );
    check("rgba16float", "FORMAT_SUPPORT", lesser.clone())
        .exits(0)
        .prints("NOT RUN")
        .prints("1 passed, 0 failed");
    check("rgba16float", "LIMIT", lesser.clone()).exits(1).prints("expected rule LIMIT");
    check("rgba8unorm", "FORMAT_SUPPORT", lesser).exits(1).prints("expected outcome success");
    check("magic", "LIMIT", json!({})).exits(1).prints("names no format or capability");
}
