//! `validate`, `run` and `info`.

use std::{fs, process::Stdio};

use serde_json::json;

use crate::{GPU_BACKENDS, Output, Sandbox, all_backends, streams::*};

#[test]
fn validate_gives_each_input_a_verdict_and_exits_with_the_worst() {
    let sandbox = Sandbox::new();
    sandbox.write("good.json", &drawing());
    sandbox.write("bad.json", &overrun());
    sandbox.drp2("validate good.json").exits(0).prints("good.json: valid, 1 frame, 15 commands");
    sandbox.drp2("validate bad.json good.json").exits(1).prints("good.json: valid");
    let output = sandbox.drp2("validate --json good.json lost.json bad.json").exits(2);
    let lines = output.complains("lost.json").json_lines();
    assert_eq!(lines[0], json!({"outcome": "success", "input": "good.json"}));
    assert_eq!(lines[1]["outcome"], "error");
    let class = ["phase", "code", "command_index"].map(|key| &lines[2][key]);
    assert_eq!(json!(class), json!(["semantic_validation", "DRP2_ERR_OUT_OF_RANGE", 3]));
}

#[test]
fn validate_allocates_no_contents() {
    let sandbox = Sandbox::new();
    let huge = (1..1000).map(|id| with(buffer(id), "size", json!(1_u64 << 32)));
    sandbox.write("huge.json", &stream(huge.collect()));
    sandbox.drp2("validate huge.json").exits(0);
}

#[test]
fn run_saves_the_picture_top_row_first_and_the_replies() {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", &drawing());
    let named = GPU_BACKENDS.iter().map(|backend| format!("--backend {backend}"));
    for option in named.chain(GPU_BACKENDS.first().map(|_| String::new())) {
        sandbox.drp2(&format!("run in.json -o out.png --replies out.jsonl {option}")).exits(0);
        assert_eq!(sandbox.picture("out.png").pixels, [BLUE, BLUE, ORANGE, ORANGE]);
        let readback = json!({"buffer_id": 1, "offset": 0, "size": 4, "data": "AAD//w=="});
        let reply =
            json!({"cmd": "QueueSubmitReply", "submission_id": 10, "readbacks": [readback]});
        assert_eq!(sandbox.read("out.jsonl").parse::<serde_json::Value>().unwrap(), reply);
    }
}

#[test]
fn null_saves_only_a_picture_that_needs_no_shader() {
    let sandbox = Sandbox::new();
    sandbox.write("drawn.json", &drawing());
    sandbox.drp2("run drawn.json --backend null -o out.png").exits(2).complains("--backend");
    assert!(!sandbox.path("out.png").exists());
    sandbox.write("cleared.json", &stream(submit(10, clear(10, 0), None)));
    for backend in all_backends() {
        let options = "--size 3x2 --target-format bgra8unorm -o out.png --profile datoviz";
        sandbox.drp2(&format!("run cleared.json {options} --backend {backend}")).exits(0);
        assert_eq!(sandbox.picture("out.png").pixels, [ORANGE; 6]);
    }
}

#[test]
fn resizes_count_the_frames_that_submit() {
    let sandbox = Sandbox::new();
    sandbox.write("frames/0.json", &stream(vec![]));
    for id in [10, 20, 30] {
        sandbox.write(&format!("frames/{id}.json"), &json!(submit(id, clear(id, 0), None)));
    }
    for (frames, size) in [(1, (1, 1)), (2, (4, 2)), (3, (3, 5))] {
        let options = format!("--size 1x1 --resize 2:3x5 --resize 1:4x2 --frames {frames}");
        sandbox.drp2(&format!("run frames --backend null -o out.png {options}")).exits(0);
        assert_eq!(sandbox.picture("out.png").size, size);
    }
}

#[test]
fn what_cannot_be_tried_exits_with_2() {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", &echo());
    sandbox.drp2("run in.json --size 0x4").exits(2).complains("640x480");
    sandbox.drp2("run in.json --backend null -o out.png").exits(2).complains("no picture");
    sandbox.drp2("run in.json --backend null --replies no/where").exits(2).complains("no/where");
    sandbox.drp2("run in.json --backend null -o out.jpg").exits(2).complains(".png");
    for backend in GPU_BACKENDS {
        let output = sandbox.drp2(&format!("run in.json --backend {backend} --adapter abacus"));
        output.exits(2).complains("abacus");
    }
}

#[test]
fn a_closed_pipe_changes_no_result() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.json", &overrun());
    sandbox.write("good.json", &echo());
    for (words, status) in [
        ("validate good.json", 0),
        ("validate --json good.json bad.json", 1),
        ("validate bad.json", 1),
        ("info --backend null", 0),
        ("completions bash", 0),
        ("convert good.json copy.json", 0),
        ("run good.json --backend null", 0),
        ("conformance . --backend null --junit out.xml", 1),
    ] {
        let closed = || Stdio::from(std::io::pipe().unwrap().1);
        Output::of(sandbox.command(words).stdout(closed()).stderr(closed())).exits(status);
    }
    assert!(fs::exists(sandbox.path("out.xml")).unwrap());
}

#[test]
fn info_lists_each_backend_with_its_capabilities() {
    let sandbox = Sandbox::new();
    let adapters = sandbox.drp2("info --json").exits(0).json_lines();
    for backend in all_backends() {
        let adapter = adapters.iter().find(|adapter| adapter["backend"] == backend).unwrap();
        assert!(adapter["limits"]["max_texture_dimension_2d"].as_u64() >= Some(2048));
        assert_eq!(adapter["texture_formats"]["rgba8unorm"]["sample_counts"][0], 1);
        assert_eq!(adapter["limits"]["max_push_constant_size"], 128);
        assert_eq!(adapter["supports_indirect_draws"], true);
    }
    let output = sandbox.drp2("info --backend null").exits(0).prints("max_vertex_buffers");
    output.prints("timestamp_queries").prints("bc, etc2, eac, astc").prints("bc7-rgba-unorm");
}

#[test]
fn a_machine_with_no_desktop_is_no_error() {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", &echo());
    for backend in crate::GPU_BACKENDS {
        let mut command = sandbox.command(&format!("run in.json --backend {backend}"));
        command.env_remove("XDG_RUNTIME_DIR").env_remove("NODEVICE_SELECT");
        let output = crate::Output::of(&mut command).exits(0);
        assert!(!output.stderr.contains("XDG_RUNTIME_DIR"), "{}", output.stderr);
    }
}

#[test]
fn replies_may_come_long_after_their_submissions() {
    let sandbox = Sandbox::new();
    let ids = || (1..5000).map(|n| n * 10);
    let readbacks = json!([{"buffer_id": 1, "offset": 0, "size": 4, "data": ""}]);
    let replies = ids()
        .map(|id| json!({"cmd": "QueueSubmitReply", "submission_id": id, "readbacks": readbacks}));
    let submits = ids().flat_map(|id| submit(id, vec![], Some(1)));
    sandbox
        .write("in.json", &stream([buffer(1)].into_iter().chain(submits).chain(replies).collect()));
    sandbox.drp2("validate in.json").exits(0);
}

/// glibc's loader names each library as it looks for it.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn validate_and_convert_load_no_driver() {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", &drawing());
    let loads_driver = |words: &str| {
        let log = Output::of(sandbox.command(words).env("LD_DEBUG", "files")).exits(0).stderr;
        assert!(log.contains("file=libc.so"), "{log}");
        ["libvulkan", "libEGL", "libGL", "libX", "libwayland"].iter().any(|name| log.contains(name))
    };
    assert!(!loads_driver("validate in.json"));
    assert!(!loads_driver("convert in.json out.json"));
    for backend in crate::GPU_BACKENDS {
        assert!(loads_driver(&format!("validate in.json --backend {backend}")));
    }
}

#[cfg(all(target_os = "linux", any(feature = "vulkan", feature = "wgpu")))]
#[test]
fn with_no_device_the_error_says_what_to_install() {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", &echo());
    let named =
        crate::GPU_BACKENDS.iter().map(|backend| format!("run in.json --backend {backend}"));
    for words in named.chain(["run in.json", "serve"].map(String::from)) {
        let mut command = sandbox.command(&words);
        command.envs(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].map(|name| (name, "none.json")));
        Output::of(&mut command).exits(2).complains("install").complains("mesa-vulkan-drivers");
    }
}

#[test]
fn completions_know_the_commands_and_options() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let output = sandbox.drp2(&format!("completions {shell}")).exits(0);
        output.prints("conformance").prints("max-memory-size");
    }
}
