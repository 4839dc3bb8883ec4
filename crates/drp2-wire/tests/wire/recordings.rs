//! DVZR recordings and captures: their frames, their blobs, and what a crash leaves of them.

use std::{fs, path::Path};

use drp2_wire::{Input, Metadata, Overrides, Recorder, Target, error::*};
use tempfile::TempDir;

use crate::{assert_refused, command, commands, read, sample, write_dvzr};

/// A recording of two frames, whose stream has been through `edit`.
fn recording(edit: impl FnOnce(String) -> String) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    write_dvzr(folder.path(), &[&sample()[..4], &sample()[4..]]);
    let path = folder.path().join("stream.jsonl");
    fs::write(&path, edit(fs::read_to_string(&path).unwrap())).unwrap();
    folder
}

fn assert_cut_after_one_frame(path: &Path) {
    let mut input = Input::open(path, &Overrides::default()).unwrap();
    assert_eq!(input.next().unwrap().unwrap().commands(), &sample()[..4]);
    assert_refused(input.next().unwrap(), RECORDING_CUT, ":7:1");
    assert!(input.next().is_none());
}

#[test]
fn a_recording_reads_alike_however_it_was_saved() {
    let sorted = |line: &str| format!("{}\n", line.parse::<serde_json::Value>().unwrap());
    let edits: [&dyn Fn(String) -> String; 5] = [
        &|text| format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")),
        &|text| text.replace("\":", "\": "),
        &|text| text.lines().map(sorted).collect(),
        &|text| text.trim_end().to_owned(),
        &|text| text.replace("{\"type\":\"end\"}\n", ""),
    ];
    for edit in edits {
        let frames = read(recording(edit).path()).unwrap();
        assert_eq!(commands(&frames), [&sample()[..4], &sample()[4..]]);
    }
}

#[test]
fn lost_and_stray_lines_are_refused() {
    assert_cut_after_one_frame(recording(|text| text[..text.len() / 2].to_owned()).path());
    assert_refused(read(recording(|_| String::new()).path()), RECORDING_CUT, "stream.jsonl:1");
    let lose =
        |text: String| text.split_inclusive('\n').filter(|l| !l.contains("\"Draw\"")).collect();
    assert_refused(read(recording(lose).path()), RECORDING_LINE, "`command_count`");
    assert_refused(read(recording(|text| text.repeat(2)).path()), RECORDING_LINE, "`end`");
    let newer = |text: String| text.replace("\"version\":1", "\"version\":2");
    assert_refused(read(recording(newer).path()), FORMAT_VERSION, "expected 1, got 2");
}

#[test]
fn blobs_stay_inside_the_recording() {
    const BLOB: &str = "blobs/00000000.cmd";
    let outside = recording(|text| text);
    let absolute = outside.path().join(BLOB);
    let relative = Path::new("..").join(outside.path().file_name().unwrap()).join(BLOB);
    for (path, words) in [
        (&*absolute, "relative"),
        (&relative, "`..`"),
        (Path::new("blobs"), "regular file"),
        (Path::new("manifest.json"), "its size"),
        (Path::new("blobs/lost"), "blobs/lost"),
    ] {
        let path = serde_json::to_string(path).unwrap();
        let folder = recording(|text| text.replace(&format!("\"{BLOB}\""), &path));
        assert_refused(read(folder.path()), RECORDING_BLOB, words);
    }
    #[cfg(unix)]
    for name in [BLOB, "blobs"] {
        let folder = recording(|text| text);
        fs::rename(folder.path().join(name), folder.path().join("moved")).unwrap();
        std::os::unix::fs::symlink(outside.path().join(name), folder.path().join(name)).unwrap();
        assert_refused(read(folder.path()), RECORDING_BLOB, "symbolic link");
    }
}

#[test]
fn a_capture_keeps_frames_targets_and_every_command() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let metadata = Metadata { profile: Some("tracked".into()), ..Metadata::default() };
    let target = Target { width: 3, height: 2, format: None };
    let mut later = sample().split_off(4);
    later.push(command(r#"{"cmd":"SetStencilReference","pass_id":1,"reference":1}"#));
    let mut recorder = Recorder::new(file.as_file(), &metadata).unwrap();
    sample()[..4].iter().for_each(|command| recorder.record(command).unwrap());
    recorder.set_target(target).unwrap();
    later.iter().for_each(|command| recorder.record(command).unwrap());
    recorder.finish().unwrap();

    assert_eq!(Input::open(file.path(), &Overrides::default()).unwrap().metadata, metadata);
    let frames = read(file.path()).unwrap();
    assert_eq!(commands(&frames), [&sample()[..4], &later]);
    assert_eq!([frames[0].target, frames[1].target], [None, Some(target)]);

    let text = fs::read_to_string(file.path()).unwrap();
    fs::write(file.path(), &text[..text.len() / 2]).unwrap();
    assert_cut_after_one_frame(file.path());
    fs::write(file.path(), text.replace("\"drp2_capture\":1", "\"drp2_capture\":2")).unwrap();
    assert_refused(read(file.path()), FORMAT_VERSION, "expected 1, got 2");
}
