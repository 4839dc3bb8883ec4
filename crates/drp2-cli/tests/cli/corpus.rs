//! Datoviz's own fixtures, streams and scenes.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::{GPU_BACKENDS, Picture, Sandbox, all_backends, entries, repository};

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
    sandbox.drp2_on(&format!("run -o out.png {options}"), &[input]).exits(0);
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

#[test]
fn recordings_match_their_pictures() {
    let Some(scenes) = scenes() else { return };
    assert_eq!(scenes.len(), 39);
    let case = |scene: &PathBuf| {
        (recording(scene), resize_options(scene), Picture::open(&scene.join("expected.png")))
    };
    GPU_BACKENDS.iter().for_each(|backend| assert_match(backend, scenes.iter().map(case)));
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
#[cfg(all(feature = "vulkan", feature = "wgpu"))]
fn browser_streams_draw_the_same_on_both_backends() {
    let Some(streams) = corpus("drp2-upstream/streams") else { return };
    let words = "compare --json --profile datoviz --size 320x240";
    let results = Sandbox::new().drp2_on(words, &entries(&streams)).exits(1).json_lines();
    let (same, failed): (Vec<_>, Vec<_>) = results.iter().partition(|r| r["outcome"] == "success");
    assert_eq!(same.len(), 11, "{failed:#?}");
    assert!(
        same.iter().all(|result| result["pictures"][0]["matching_percent"].as_f64() >= Some(99.0))
    );
    assert!(failed[0]["input"].as_str().unwrap().contains("mesh_dvzr"));
}

#[test]
fn a_shader_error_in_a_browser_stream_points_at_the_undeclared_name() {
    const NAME: &str = "DVZ_LEGACY_SRGB_BLEND";
    let Some(streams) = corpus("drp2-upstream/streams") else { return };
    let input = streams.join("mesh_dvzr_wgsl.json");
    let output = Sandbox::new().drp2_on("validate --profile datoviz", &[input]).exits(1);
    let output = output.complains("at command 27");
    let lines: Vec<_> = output.stderr.lines().collect();
    let carets = "^".repeat(NAME.len());
    let at = lines.iter().position(|line| line.ends_with(&format!(" {carets}"))).unwrap();
    assert_eq!(lines[at - 1].find(NAME), lines[at].find(&carets));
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
