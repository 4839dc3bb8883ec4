//! Each limit refuses quickly, names its option, and moves with it.

use serde_json::{Value, json};

use crate::{Sandbox, all_backends, streams::*};

fn buffers(count: u64, size_bytes: u64) -> Value {
    stream((1..=count).map(|id| with(buffer(id), "size", json!(size_bytes))).collect())
}

#[test]
fn each_limit_moves_with_the_option_that_its_error_names() {
    let sandbox = Sandbox::new();
    let encoders = (1..=3).map(|id| json!({"cmd": "BeginCommandEncoder", "id": id}));
    let deep = format!(
        "@compute @workgroup_size(1) fn main() {{ var a = true; if a {{}} {} }}",
        "else if a {}".repeat(300)
    );
    for (input, option, too_low, enough) in [
        (buffers(2, 1024), "--max-memory-size", "2047", "2KiB"),
        (echo(), "--max-input-size", "100", "1MiB"),
        (buffers(3, 4), "--max-objects", "2", "3"),
        (drawing(), "--max-recorded-commands", "2", "100"),
        (stream(encoders.collect()), "--max-unsubmitted-encoders", "2", "3"),
        (drawing(), "--max-shader-size", "100", "1kB"),
        (stream(vec![shader(1, "COMPUTE", &deep)]), "--max-shader-complexity", "1", "2"),
    ] {
        sandbox.write("in.json", &input);
        for words in ["validate in.json", "run in.json --backend null"] {
            let refused = sandbox.drp2(&format!("{words} {option} {too_low}")).exits(1);
            refused.complains(&format!("help: raise the limit with `{option} "));
            sandbox.drp2(&format!("{words} {option} {enough}")).exits(0);
        }
    }
    sandbox.drp2("validate in.json --max-shader-size lots").exits(2).complains("such as");
}

#[test]
fn the_limit_on_input_holds_for_each_format_and_command() {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", &echo());
    sandbox.drp2("convert in.json in.dvzr").exits(0);
    sandbox.drp2("convert in.json packets").exits(0);
    for words in ["validate in.dvzr", "validate packets", "graph in.json -o out.html"] {
        let output = sandbox.drp2(&format!("{words} --max-input-size 100")).exits(1);
        output.complains("100 bytes").complains("`--max-input-size SIZE`");
    }
    let long = with(buffer(1), "label", json!("x".repeat(100)));
    std::fs::write(sandbox.path("lines"), format!("{}\n{long}\n{}\n", hello(), buffer(1))).unwrap();
    let mut serve = sandbox.command("serve --backend null --max-input-size 100");
    serve.stdin(std::fs::File::open(sandbox.path("lines")).unwrap());
    let output = crate::Output::of(&mut serve).exits(1).prints("line 2: [INPUT_SIZE]");
    assert_eq!(output.json_lines().len(), 2);
}

#[test]
fn the_help_gives_the_real_defaults() {
    let sandbox = Sandbox::new();
    let limits = &sandbox.drp2("info --backend null --json").exits(0).json_lines()[0]["limits"];
    let help = sandbox.drp2("validate --help").exits(0).stdout;
    for name in ["max_objects", "max_recorded_commands", "max_unsubmitted_encoders"] {
        assert!(help.contains(&format!("[default: {}]", limits[name])), "{name}: {help}");
    }
    assert_eq!(limits["max_shader_size"], 4 << 20);
}

#[test]
fn a_file_cannot_raise_a_limit() {
    let sandbox = Sandbox::new();
    for raised in [json!({"max_objects": 9}), json!({"budgets": {"max_objects": 9}})] {
        sandbox.write("in.json", &with(buffers(3, 4), "capabilities", raised));
        sandbox.drp2("validate in.json --max-objects 2").exits(1).complains("unknown field");
    }
}

#[test]
fn asking_for_a_terabyte_is_refused_on_every_backend() {
    let sandbox = Sandbox::new();
    sandbox.write("one.json", &buffers(1, 1 << 40));
    sandbox.write("many.json", &buffers(1 << 14, 1 << 26));
    for backend in all_backends() {
        let run = format!("run --backend {backend}");
        sandbox.drp2(&format!("{run} one.json")).exits(1).complains("max_buffer_size");
        let output = sandbox.drp2(&format!("{run} many.json --max-memory-size 128MiB")).exits(1);
        output.complains("max_memory_size").complains("at command 4");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn validating_a_terabyte_needs_little_memory_and_time() {
    let sandbox = Sandbox::new();
    sandbox.write("many.json", &buffers(1 << 14, 1 << 26));
    let mut capped = std::process::Command::new("sh");
    capped.current_dir(sandbox.path("")).arg("-c");
    capped.arg(r#"ulimit -d 262144 && ulimit -t 20 && exec "$0" validate many.json"#);
    crate::Output::of(capped.arg(env!("CARGO_BIN_EXE_drp2"))).exits(0);
}
