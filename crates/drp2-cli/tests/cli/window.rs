//! `run --window`, as a screenshot shows it.

#[path = "../../../drp2/tests/window/display.rs"]
mod display;

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use self::display::Display;
use crate::{GPU_BACKENDS, Output, Sandbox, streams::*};

const BLACK: [u8; 4] = [0, 0, 0, 255];

/// Gives each of 256 by 256 pixels of a texture its own translucent colour.
fn gradient(format: &str, usage: &[&str]) -> Value {
    let mut document = drawing();
    let commands = document["commands"].as_array_mut().unwrap();
    commands.retain(|command| command["cmd"] != "CopyTextureToBuffer");
    let fragment = "@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
        return vec4f(floor(at.xy) / 255, 0.4, 0.6); }";
    commands[3] = with(texture(2, 256, 256, format), "usage", json!(usage));
    commands[5] = shader(4, "FRAGMENT", fragment);
    commands[6]["color_targets"][0]["format"] = json!(format);
    document
}

#[test]
fn the_screen_has_the_colours_that_are_saved() {
    let (sandbox, display) = (Sandbox::new(), Display::connect());
    let sampled = ["RENDER_ATTACHMENT", "TEXTURE_BINDING"];
    let lesser =
        json!({"max_texture_dimension_2d": 256, "supported_texture_formats": ["rgba8unorm"]});
    let inputs = [
        gradient("rgba8unorm", &sampled),
        gradient("bgra8unorm-srgb", &sampled),
        gradient("rgba16float", &sampled),
        gradient("rgba8unorm-srgb", &["RENDER_ATTACHMENT"]),
        with(gradient("rgba8unorm", &sampled), "capabilities", lesser),
    ];
    for (backend, input) in GPU_BACKENDS.iter().flat_map(|it| inputs.iter().map(move |i| (it, i))) {
        sandbox.write("in.json", input);
        let words = format!("run in.json --window -o out.png --backend {backend}");
        let program = display.start(&mut sandbox.command(&words), "in.json - drp2");
        let window = program.window;
        let shot = display.wait_for(window, |shot| shot.at(0, 255) != BLACK);
        display.close(program);
        let saved = sandbox.picture("out.png");
        assert_eq!(shot.size, saved.size);
        assert!(shot.pixels.iter().zip(&saved.pixels).all(|(a, b)| a[..3] == b[..3]), "{input}");
    }
}

#[test]
fn the_last_frame_stays_and_follows_the_window() {
    let (sandbox, display) = (Sandbox::new(), Display::connect());
    sandbox.write("frames/0.json", &drawing());
    let destroy = vec![json!({"cmd": "DestroyTexture", "texture_id": 2})];
    sandbox.write("frames/1.json", &json!([destroy, submit(20, vec![], None)].concat()));
    for backend in GPU_BACKENDS {
        let words = format!("run frames --window --profile tracked --backend {backend}");
        let program = display.start(&mut sandbox.command(&words), "frames - drp2");
        let window = program.window;
        display.wait_for(window, |shot| shot.is(256, 256, |_, y| [BLUE, ORANGE][y as usize / 128]));
        display.resize(window, 300, 100);
        let boxed = |x, y| if x / 100 == 1 { [BLUE, ORANGE][y as usize / 50] } else { BLACK };
        display.wait_for(window, |shot| shot.is(300, 100, boxed));
        display.close(program);
    }
}

#[test]
fn frames_are_paced_and_closing_ends_the_input() {
    let (sandbox, display) = (Sandbox::new(), Display::connect());
    sandbox.write("frames/0.json", &stream(vec![]));
    for id in [10, 20, 30] {
        sandbox.write(&format!("frames/{id}.json"), &json!(submit(id, clear(id, 0), None)));
    }
    for backend in GPU_BACKENDS {
        let words = format!("run frames --window --size 8x8 --backend {backend}");
        let start = Instant::now();
        sandbox.drp2(&format!("{words} --fps 4 --hold 0.5")).exits(0).prints("ran 3 frames");
        assert!(start.elapsed() >= Duration::from_secs(1));

        let program =
            display.start(&mut sandbox.command(&format!("{words} --fps 0.001")), "frames - drp2");
        let window = program.window;
        display.wait_for(window, |shot| shot.at(0, 0) != BLACK);
        display.close(program);
    }
}

#[test]
fn what_cannot_be_shown_is_explained() {
    let (sandbox, _display) = (Sandbox::new(), Display::connect());
    sandbox.write("in.json", &drawing());
    sandbox.write("echo.json", &echo());
    sandbox.write("bad.json", &overrun());
    sandbox.drp2("run in.json --hold 1").exits(2).complains("--window");
    sandbox.drp2("run in.json --window --fps 0").exits(2).complains("rate");
    sandbox.drp2("run in.json --window --backend null").exits(2).complains("--backend");
    for backend in GPU_BACKENDS {
        let run = |input| sandbox.drp2(&format!("run {input} --window --backend {backend}"));
        run("echo.json").exits(2).complains("no picture");
        run("bad.json").exits(1).complains("BUFFER_RANGE");
    }
    let mut command = sandbox.command("run in.json --window");
    command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET");
    let output = Output::of(&mut command).exits(2).complains("DISPLAY is set").complains("`-o`");
    assert!(!output.stderr.contains(".rs"), "{}", output.stderr);
}
