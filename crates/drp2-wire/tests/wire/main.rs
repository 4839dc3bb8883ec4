//! Every wire format, through the public API.

mod corpus;
mod damage;
mod datoviz;
mod json;
mod long;
mod recordings;

use std::{
    fs,
    path::{Path, PathBuf},
};

use drp2_core::{Command, Rule};
use drp2_wire::{
    Error, Frame, Input, Metadata, Overrides, Result, dvzr,
    json::{Dialect, DocumentWriter, read_command},
    packet::Packet,
};

/// One of each command that Datoviz's structs can hold, spelled as reading them back spells it.
const SAMPLE: &str = include_str!("sample.jsonl");

fn command(text: &str) -> Command<'static> {
    read_command(text, Dialect::Standard, None).unwrap()
}

fn sample() -> Vec<Command<'static>> {
    SAMPLE.lines().map(command).collect()
}

fn read(path: &Path) -> Result<Vec<Frame>> {
    Input::open(path, &Overrides::default())?.collect()
}

fn commands(frames: &[Frame]) -> Vec<&[Command<'_>]> {
    frames.iter().map(Frame::commands).collect()
}

fn write_json(path: &Path, frames: &[&[Command]]) {
    let mut writer = DocumentWriter::new(Vec::new(), &Metadata::default()).unwrap();
    frames.iter().for_each(|frame| writer.write_frame(frame, None, None).unwrap());
    fs::write(path, writer.finish().unwrap()).unwrap();
}

fn write_dvzr(folder: &Path, frames: &[&[Command]]) {
    let mut writer = dvzr::Writer::create(folder).unwrap();
    frames.iter().for_each(|frame| writer.write_frame(frame, None).unwrap());
    writer.finish().unwrap();
}

fn write_packets(folder: &Path, frames: &[&[Command]]) {
    fs::create_dir(folder).unwrap();
    for (index, frame) in (0..).zip(frames) {
        Packet::new(frame, index).unwrap().save(folder, index).unwrap();
    }
}

#[track_caller]
fn assert_round_trips(frames: &[&[Command]]) {
    let folder = tempfile::tempdir().unwrap();
    let writers = [write_json, write_dvzr, write_packets];
    for (name, write) in ["json", "dvzr", "packets"].into_iter().zip(writers) {
        let path = folder.path().join(name);
        write(&path, frames);
        let again = read(&path).unwrap();
        assert_eq!(again.len(), frames.len(), "{name}");
        for (actual, expected) in commands(&again).concat().iter().zip(&frames.concat()) {
            assert_eq!(actual, expected, "{name}");
        }
        assert!(commands(&again) == frames, "{name}");
    }
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, rule: &Rule, words: &str) -> Error {
    let Err(error) = result else { panic!("accepted, where {} was expected", rule.id) };
    assert_eq!(error.rule(), Some(rule), "{error}");
    assert!(error.to_string().contains(words), "no {words:?} in {error}");
    error
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|e| e.unwrap().path()).collect();
    paths.sort();
    paths
}
