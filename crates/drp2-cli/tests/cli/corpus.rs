//! Datoviz's own fixtures, streams and scenes.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use crate::{GPU_BACKENDS, Picture, Sandbox, all_backends, entries, repository};

const BROWSER_OPTIONS: &str = "--profile datoviz --size 1280x720";
const BROKEN_STREAM: &str = "mesh_dvzr_wgsl.json";
/// The name that its shaders use, and do not declare.
const UNDECLARED: &str = "DVZ_LEGACY_SRGB_BLEND";

fn corpus(name: &str) -> Option<PathBuf> {
    let path = repository().join("../shared/corpus").join(name);
    if !path.is_dir() {
        assert!(std::env::var_os("CI").is_none(), "the corpus is not at {}", path.display());
        // Unlike `eprintln!`, this is not hidden by the test harness.
        let _ = writeln!(std::io::stderr(), "skipped: the corpus is not at {}", path.display());
    }
    path.is_dir().then_some(path)
}

fn scenes() -> Option<Vec<PathBuf>> {
    Some(entries(&corpus("datoviz-scenes")?).into_iter().filter(|path| path.is_dir()).collect())
}

fn recording(scene: &Path) -> PathBuf {
    scene.join(scene.file_name().unwrap()).with_extension("dvzr")
}

fn resize_options(scene: &Path) -> String {
    let sizes = fs::read_to_string(scene.join("sizes.json")).unwrap_or("[]".to_owned());
    let sizes: Vec<[u32; 2]> = serde_json::from_str(&sizes).unwrap();
    let options =
        sizes.iter().enumerate().map(|(frame, [w, h])| format!("--resize {frame}:{w}x{h}"));
    options.collect::<Vec<_>>().join(" ")
}

fn draw(input: &Path, options: &str) -> Picture {
    let sandbox = Sandbox::new();
    let output = sandbox.drp2_on(&format!("run -o out.png {options}"), &[input]).exits(0);
    assert!(!output.stderr.contains("warning"), "{}: {}", input.display(), output.stderr);
    sandbox.picture("out.png")
}

/// Draws each input, and lists all that fall short of their pictures.
fn assert_match(backend: &str, inputs: impl IntoIterator<Item = (PathBuf, String, Picture)>) {
    let needed = if backend == "vulkan" { 99.9 } else { 99.0 };
    let misses = inputs.into_iter().filter_map(|(input, options, expected)| {
        let percent =
            draw(&input, &format!("--backend {backend} {options}")).matching_percent(&expected);
        (percent < needed).then(|| format!("{}: {percent}%", input.display()))
    });
    assert_eq!(misses.collect::<Vec<_>>(), [""; 0], "on {backend}");
}

#[test]
fn all_125_fixtures_pass_on_every_backend() {
    let Some(fixtures) = corpus("drp2-upstream/fixtures") else { return };
    for backend in all_backends() {
        let output =
            Sandbox::new().drp2_on(&format!("conformance --backend {backend}"), &[&fixtures]);
        assert_eq!(output.exits(0).stdout, "125 passed, 0 failed\n");
    }
}

/// The fixture's commands, with every encoder that it leaves behind finished and submitted.
fn submitted(mut commands: Vec<Value>) -> Vec<Value> {
    let ids = |name: &str, key: &str| -> Vec<u64> {
        let named = commands.iter().filter(|command| command["cmd"] == name);
        named.map(|command| command[key].as_u64().unwrap()).collect()
    };
    let (finished, mut buffers) = (
        ids("FinishCommandEncoder", "encoder_id"),
        ids("FinishCommandEncoder", "command_buffer_id"),
    );
    for encoder in ids("BeginCommandEncoder", "id").into_iter().filter(|id| !finished.contains(id))
    {
        let buffer = encoder + (1 << 40);
        buffers.push(buffer);
        commands.push(
            json!({"cmd": "FinishCommandEncoder", "encoder_id": encoder, "command_buffer_id": buffer}),
        );
    }
    commands.push(json!({"cmd": "QueueSubmit", "command_buffer_ids": buffers}));
    commands
}

/// A backend sees no work until it is submitted, which some positive fixtures never do.
#[test]
fn work_that_fixtures_only_record_runs_when_it_is_submitted() {
    let Some(folder) = corpus("drp2-upstream/fixtures/positive") else { return };
    let sandbox = Sandbox::new();
    for (index, path) in entries(&folder).iter().enumerate() {
        let mut fixture: Value = fs::read_to_string(path).unwrap().parse().unwrap();
        let commands = fixture["commands"].as_array().unwrap().clone();
        let has = |name: &str| commands.iter().any(|command| command["cmd"] == name);
        if has("BeginCommandEncoder") && !has("QueueSubmit") {
            fixture["commands"] = submitted(commands).into();
            sandbox.write(&format!("{index}.json"), &fixture);
        }
    }
    for backend in all_backends() {
        let output = sandbox.drp2(&format!("conformance . --backend {backend}"));
        assert_eq!(output.exits(0).stdout, "9 passed, 0 failed\n");
    }
}

#[cfg(any(feature = "vulkan", feature = "wgpu"))]
fn assert_recordings_match(backend: &str) {
    let Some(scenes) = scenes() else { return };
    assert_eq!(scenes.len(), 39);
    let case = |scene: &PathBuf| {
        (recording(scene), resize_options(scene), Picture::open(&scene.join("expected.png")))
    };
    assert_match(backend, scenes.iter().map(case));
}

#[test]
#[cfg(feature = "vulkan")]
fn recordings_match_their_pictures_on_vulkan() {
    assert_recordings_match("vulkan");
}

#[test]
#[cfg(feature = "wgpu")]
fn recordings_match_their_pictures_on_wgpu() {
    assert_recordings_match("wgpu");
}

#[test]
fn recordings_are_valid_with_no_gpu_in_every_format() {
    let Some(scenes) = scenes() else { return };
    for scene in scenes {
        let sandbox = Sandbox::new();
        sandbox.drp2_on("convert", &[recording(&scene), "a.json".into()]).exits(0);
        for words in ["convert a.json b", "convert b c.dvzr", "validate a.json b c.dvzr"] {
            sandbox.drp2(words).exits(0);
        }
    }
}

#[test]
fn packets_and_json_frames_match_their_pictures() {
    let Some(scenes) = scenes() else { return };
    let kinds = |scene: &PathBuf| {
        ["packets-spirv", "packets-wgsl", "json-wgsl"].map(|kind| scene.join(kind))
    };
    let inputs: Vec<_> = scenes.iter().flat_map(kinds).filter(|input| input.is_dir()).collect();
    assert_eq!(inputs.len(), 20);
    let case = |input: &PathBuf| {
        // Unlike a recording, these keep a sampler's filters.
        let pictures =
            ["expected-nearest.png", "expected.png"].map(|name| input.with_file_name(name));
        let expected = Picture::open(pictures.iter().find(|path| path.exists()).unwrap());
        (input.clone(), format!("--size {}x{}", expected.size.0, expected.size.1), expected)
    };
    GPU_BACKENDS.iter().for_each(|backend| assert_match(backend, inputs.iter().map(case)));
}

#[test]
fn picking_gives_the_expected_bytes() {
    let Some(mut scenes) = scenes() else { return };
    scenes.retain(|scene| scene.join("query.dvzr").is_dir());
    assert_eq!(scenes.len(), 2);
    let parsed =
        |text: String| text.lines().map(|line| line.parse().unwrap()).collect::<Vec<Value>>();
    for (scene, backend) in scenes.iter().flat_map(|s| GPU_BACKENDS.iter().map(move |b| (s, b))) {
        let (sandbox, words) = (Sandbox::new(), format!("run --replies out --backend {backend}"));
        sandbox.drp2_on(&words, &[scene.join("query.dvzr")]).exits(0);
        let actual = parsed(sandbox.read("out")).into_iter().map(|reply| {
            let data = reply["readbacks"][0]["data"].as_str().unwrap();
            hex::encode(base64_simd::STANDARD.decode_to_vec(data).unwrap())
        });
        let expected = parsed(fs::read_to_string(scene.join("query-expected.jsonl")).unwrap());
        let expected: Vec<_> = expected.iter().map(|line| line["hex"].as_str().unwrap()).collect();
        assert_eq!(actual.collect::<Vec<_>>(), expected, "{scene:?} on {backend}");
    }
}

#[test]
fn browser_streams_draw_the_same_on_every_backend() {
    let Some(streams) = corpus("drp2-upstream/streams") else { return };
    let sandbox = Sandbox::new();
    let (broken, mut inputs): (Vec<_>, Vec<_>) =
        entries(&streams).into_iter().partition(|path| path.ends_with(BROKEN_STREAM));
    assert_eq!(inputs.len(), 11);

    let mut mended: Value = fs::read_to_string(&broken[0]).unwrap().parse().unwrap();
    for command in mended["commands"].as_array_mut().unwrap() {
        if let Some(Value::String(code)) = command.get_mut("code") {
            *code += &format!("\nconst {UNDECLARED} = false;");
        }
    }
    sandbox.write("mended.json", &mended);
    inputs.push(sandbox.path("mended.json"));

    for input in inputs {
        let on = |backend| draw(&input, &format!("--backend {backend} {BROWSER_OPTIONS}"));
        let pictures: Vec<_> = GPU_BACKENDS.iter().map(on).collect();
        for picture in &pictures {
            let is_blank = picture.pixels.iter().all(|&pixel| pixel == picture.pixels[0]);
            assert!(!is_blank && picture.matching_percent(&pictures[0]) >= 99.0, "{input:?}");
        }
    }
}

#[test]
fn a_shader_error_in_a_browser_stream_points_at_the_undeclared_name() {
    let Some(streams) = corpus("drp2-upstream/streams") else { return };
    let input = streams.join(BROKEN_STREAM);
    let output = Sandbox::new().drp2_on("validate --profile datoviz", &[input]).exits(1);
    let output = output.complains("at command 27");
    let lines: Vec<_> = output.stderr.lines().collect();
    let carets = "^".repeat(UNDECLARED.len());
    let at = lines.iter().position(|line| line.ends_with(&format!(" {carets}"))).unwrap();
    assert_eq!(lines[at - 1].find(UNDECLARED), lines[at].find(&carets));
}

#[test]
fn converted_recordings_draw_the_same_picture() {
    let (Some(root), Some(backend)) = (corpus("datoviz-scenes"), GPU_BACKENDS.first()) else {
        return;
    };
    for scene in
        ["resize_edl", "compute_buffer_animation", "technique_msaa"].map(|name| root.join(name))
    {
        let (sandbox, resizes) = (Sandbox::new(), resize_options(&scene));
        let original = draw(&recording(&scene), &format!("--backend {backend} {resizes}"));
        for output in ["out.json", "out.dvzr", "packets"] {
            sandbox
                .drp2_on(&format!("convert {resizes}"), &[recording(&scene), output.into()])
                .exits(0);
            assert!(
                draw(&sandbox.path(output), &format!("--backend {backend}")) == original,
                "{output}"
            );
        }
    }
}
