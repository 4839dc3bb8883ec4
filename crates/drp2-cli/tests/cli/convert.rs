//! `convert`.

use serde_json::json;

use crate::{GPU_BACKENDS, Sandbox, entries, streams::*};

#[test]
fn a_stream_draws_the_same_after_every_format() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", &drawing());
    for words in ["a.json b.dvzr", "b.dvzr c", "c d.txt --to json"] {
        sandbox.drp2(&format!("convert {words}")).exits(0).prints("1 frame, 15 commands");
    }
    sandbox.drp2("validate d.txt").exits(0);
    for backend in GPU_BACKENDS {
        sandbox.drp2(&format!("run d.txt -o out.png --backend {backend}")).exits(0);
        assert_eq!(sandbox.picture("out.png").pixels, [BLUE, BLUE, ORANGE, ORANGE]);
    }
}

#[test]
fn a_fixture_is_still_one_as_json() {
    let sandbox = Sandbox::new();
    let fixture = with(overrun(), "expected", json!({"outcome": "error", "command_index": 3}));
    sandbox.write("in.json", &with(fixture, "description", json!("Too far.")));
    sandbox.drp2("convert in.json out.json").exits(0);
    sandbox.drp2("conformance out.json --backend null").exits(0);
    assert!(sandbox.read("out.json").contains(r#""description":"Too far.""#));
}

#[test]
fn the_target_and_its_resizes_are_kept() {
    let sandbox = Sandbox::new();
    sandbox.write("frames/0.json", &stream(submit(10, clear(10, 0), None)));
    sandbox.write("frames/1.json", &json!(submit(20, clear(20, 0), None)));
    for output in ["out.json", "out.dvzr", "out"] {
        let options = "--size 2x1 --resize 1:1x3 --target-format rgba8unorm";
        sandbox.drp2(&format!("convert frames {output} {options}")).exits(0);
        for (frames, size) in [(1, (2, 1)), (2, (1, 3))] {
            sandbox
                .drp2(&format!("run {output} --backend null -o out.png --frames {frames}"))
                .exits(0);
            let picture = sandbox.picture("out.png");
            assert_eq!((picture.size, picture.pixels[0]), (size, ORANGE), "{output}");
        }
    }
}

#[test]
fn a_field_with_no_room_is_refused_and_nothing_is_written() {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", &stream(vec![with(buffer(1), "label", json!("vertices"))]));
    for output in ["out.dvzr", "out"] {
        let output = sandbox.drp2(&format!("convert in.json {output} --size 2x2")).exits(1);
        output.complains("`label`").complains("at command 2").complains("--> in.json:");
    }
    assert_eq!(entries(&sandbox.path("")), [sandbox.path("in.json")]);
}

#[test]
fn nothing_is_lost_to_the_output() {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", &echo());
    sandbox.write("bad.json", &json!([{"cmd": "Present"}]));
    sandbox.write("full/mine.json", &json!(1));
    sandbox.drp2("convert in.json full").exits(2).complains("it exists");
    sandbox.drp2("convert in.json in.json").exits(2).complains("it exists");
    sandbox.drp2("convert in.json full/mine.json").exits(2).complains("it exists");
    assert_eq!(sandbox.read("full/mine.json"), "1");
    sandbox.drp2("convert in.json out.png").exits(2).complains("--to");
    sandbox.drp2("convert in.json no/where.json").exits(2).complains("folder does not exist");
    sandbox.drp2("convert bad.json out.json").exits(1);
    assert!(!sandbox.path("out.json").exists());
}

#[test]
fn what_only_a_relaxed_session_accepts_is_not_written_for_datoviz() {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", &stream(vec![with(buffer(1), "usage", json!([]))]));
    sandbox.drp2("convert in.json out.dvzr").exits(1).complains("usage");
}

#[test]
fn a_rectangle_that_datoviz_would_move_is_refused() {
    let sandbox = Sandbox::new();
    let viewport =
        |x: f32| json!({"x": x, "y": 0, "width": 1, "height": 2, "min_depth": 0, "max_depth": 1});
    let convert = |name: &str, work, profile: &str| {
        let commands = [vec![texture(1, 2, 2, "rgba8unorm")], submit(10, work, None)].concat();
        sandbox.write("in.json", &stream(commands));
        sandbox.drp2(&format!("convert in.json {name}.dvzr --profile {profile}"))
    };
    for (index, (x, status)) in [(1.0, 0), (2.0, 1), (-1.0, 1), (0.5, 1)].into_iter().enumerate() {
        let (mut first, mut later) = (clear(10, 1), clear(10, 1));
        first[0]["viewport"] = viewport(x);
        later.insert(1, with(with(viewport(x), "cmd", json!("SetViewport")), "pass_id", json!(12)));
        convert(&format!("first{index}"), first, "strict").exits(status);
        convert(&format!("later{index}"), later.clone(), "strict").exits(status);
        convert(&format!("meant{index}"), later, "datoviz").exits(0);
    }
    let mut empty = clear(10, 1);
    empty[0]["scissor"] = json!({"x": 5, "y": 0, "width": 1, "height": 1});
    convert("empty", empty, "strict").exits(1).complains("`scissor`").complains("at command 4");
}
