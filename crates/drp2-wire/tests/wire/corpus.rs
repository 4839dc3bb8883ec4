//! Datoviz's own fixtures, streams, recordings and packets.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use drp2_core::{Command, TextureFormat, command::schema::DIALECT};
use drp2_wire::{
    Error, Input, Overrides, Result, TargetFormat,
    json::{Dialect, Document},
};
use serde_json::Value;

use crate::{assert_refused, assert_round_trips, commands, entries, read};

fn corpus(name: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus").join(name);
    if !path.is_dir() {
        assert!(std::env::var_os("CI").is_none(), "the corpus is not at {}", path.display());
        // Unlike `eprintln!`, this is not hidden by the test harness.
        let _ = writeln!(std::io::stderr(), "skipped: the corpus is not at {}", path.display());
    }
    path.is_dir().then_some(path)
}

/// The inputs of every scene whose names end like this.
fn scene_inputs(ending: &str) -> Option<Vec<PathBuf>> {
    let scenes = entries(&corpus("datoviz-scenes")?).into_iter().filter(|path| path.is_dir());
    let inputs = scenes.flat_map(|scene| entries(&scene));
    Some(inputs.filter(|path| path.to_string_lossy().ends_with(ending)).collect())
}

#[test]
fn fixtures_get_their_schema_verdicts() {
    let Some(root) = corpus("drp2-upstream/fixtures") else { return };
    let paths = ["positive", "negative", "negative_schema"].map(|name| entries(&root.join(name)));
    assert_eq!(paths.concat().len(), 125);
    for path in paths.concat() {
        let document = Document::open(&path).unwrap();
        let expected: Value = document.expected().unwrap().unwrap();
        match document.decode(Dialect::Standard) {
            Ok(_) => assert_ne!(expected["phase"], "schema_validation", "{path:?}"),
            Err(Error::Refused { error, .. }) => {
                assert_eq!(expected["phase"], error.phase().token(), "{path:?}: {error}");
                assert_eq!(expected["code"], error.code().token(), "{path:?}: {error}");
                assert_eq!(expected["command_index"], error.command_index.unwrap(), "{path:?}");
            }
            Err(error) => panic!("{error}"),
        }
    }
}

#[test]
fn browser_streams_decode_in_the_dialect_alone() {
    let Some(root) = corpus("drp2-upstream/streams") else { return };
    let overrides =
        Overrides { profile: Some("datoviz".into()), size: Some((64, 32)), ..Overrides::default() };
    assert_eq!(entries(&root).len(), 12);
    for path in entries(&root) {
        let frames = Input::open(&path, &overrides).unwrap().collect::<Result<Vec<_>>>().unwrap();
        let json: Value = fs::read_to_string(&path).unwrap().parse().unwrap();
        assert_eq!(commands(&frames).concat().len(), json["commands"].as_array().unwrap().len());
        assert_refused(read(&path), DIALECT, "the datoviz profile");
    }
}

#[test]
fn recordings_decode_and_survive_every_format() {
    let Some(paths) = scene_inputs(".dvzr") else { return };
    assert_eq!(paths.len(), 39 + 2);
    for path in paths {
        let frames = read(&path).unwrap();
        let text = fs::read_to_string(path.join("stream.jsonl")).unwrap();
        assert_eq!(frames.len(), text.matches(r#""type":"frame""#).count(), "{path:?}");
        let count = text.matches(r#""type":"command""#).count();
        assert_eq!(commands(&frames).concat().len(), count, "{path:?}");
        assert_round_trips(&commands(&frames));
    }
}

#[test]
fn packets_and_json_frames_decode_and_draw_in_srgb() {
    let endings = ["packets-spirv", "packets-wgsl", "json-wgsl"];
    for (ending, count) in endings.into_iter().zip([6, 6, 8]) {
        let Some(paths) = scene_inputs(ending) else { return };
        assert_eq!(paths.len(), count, "{ending}");
        for path in paths {
            let frames = read(&path).unwrap();
            let format = TargetFormat::default().observe(&commands(&frames).concat());
            assert_eq!(format, Some(TextureFormat::Rgba8UnormSrgb), "{path:?}");
            if ending != "json-wgsl" {
                assert_round_trips(&commands(&frames));
            }
        }
    }
}

/// The two come from one emission through different encoders of Datoviz's.
#[test]
fn packets_and_json_of_one_scene_agree() {
    let Some(paths) = scene_inputs("packets-wgsl") else { return };
    let is_spelled_alike = |command: &&Command| {
        let spelled_apart = ["Hello", "CreateBindGroupLayout", "BeginRenderPass"];
        !spelled_apart.iter().any(|name| command.name().contains(name))
    };
    let lines = |path: &Path| {
        let frames = read(path).unwrap();
        let all = commands(&frames).concat();
        // Neither states a front face, and the default is clockwise only in Datoviz's structs.
        let text = |c| serde_json::to_string(c).unwrap().replace(r#","front_face":"cw""#, "");
        let mut lines: Vec<_> = all.iter().filter(is_spelled_alike).map(text).collect();
        lines.sort();
        lines
    };
    for packets in paths.iter().filter(|path| path.with_file_name("json-wgsl").is_dir()) {
        let (binary, json) = (lines(packets), lines(&packets.with_file_name("json-wgsl")));
        assert_eq!(binary.len(), json.len());
        binary.iter().zip(&json).for_each(|(binary, json)| assert_eq!(binary, json));
    }
}
