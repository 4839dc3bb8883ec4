//! Damaged input is refused, or decodes to commands that can be written again. It never panics.

use std::{fs, path::Path};

use drp2_core::Command;
use drp2_wire::{
    Input, Overrides, Result,
    json::write_command,
    packet::{self, Packet},
};

use crate::{SAMPLE, command, sample, write_dvzr, write_json};

/// Copies of `bytes` that are cut short, or have a few bytes replaced by others from `alphabet`.
fn damaged(bytes: &[u8], alphabet: &[u8], count: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(2);
    let filled: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at] != 0).collect();
    (0..count).map(move |round| {
        let mut copy = bytes.to_vec();
        for _ in 0..random.usize(1..4) {
            let at = filled[random.usize(..filled.len())] + random.usize(..8);
            copy[at % bytes.len()] = alphabet[random.usize(..alphabet.len())];
        }
        if round % 8 == 0 {
            copy.truncate(random.usize(..bytes.len()));
        }
        copy
    })
}

fn assert_writable(commands: &[Command]) {
    for decoded in commands {
        let mut line = Vec::new();
        write_command(&mut line, decoded).unwrap();
        assert_eq!(&command(str::from_utf8(&line).unwrap()), decoded);
    }
    let _ = Packet::new(commands, 0);
}

#[test]
fn packets() {
    let Packet { bytes, arena } = Packet::new(&sample(), 0).unwrap();
    let results = damaged(&bytes, &[0, 1, 2, 17, 0x7f, 0x80, 0xff], 2000)
        .map(|bytes| packet::read(&bytes, &arena).inspect(|commands| assert_writable(commands)));
    assert!((200..1800).contains(&results.filter(Result::is_ok).count()));
}

fn damage_text(input: &Path, file: &Path) {
    let overrides = Overrides { profile: Some("datoviz".into()), ..Overrides::default() };
    let (original, mut accepted) = (fs::read(file).unwrap(), 0);
    for bytes in damaged(&original, b"0123456789999e-.\"\\{}[],:\n\0\xc3", 500) {
        fs::write(file, bytes).unwrap();
        match Input::open(input, &overrides).and_then(Iterator::collect::<Result<Vec<_>>>) {
            Ok(frames) => {
                frames.iter().for_each(|frame| assert_writable(frame.commands()));
                accepted += 1;
            }
            Err(error) => assert!(error.to_string().contains(&*file.to_string_lossy()), "{error}"),
        }
    }
    assert!((1..400).contains(&accepted));
}

#[test]
fn documents_lines_and_recordings() {
    let folder = tempfile::tempdir().unwrap();
    let [json, lines, dvzr] = ["a.json", "a.jsonl", "a.dvzr"].map(|name| folder.path().join(name));
    write_json(&json, &[&sample()[..4], &sample()[4..]]);
    fs::write(&lines, SAMPLE).unwrap();
    write_dvzr(&dvzr, &[&sample()[..4], &sample()[4..]]);
    damage_text(&json, &json);
    damage_text(&lines, &lines);
    damage_text(&dvzr, &dvzr.join("stream.jsonl"));
}
