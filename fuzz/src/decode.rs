//! The decoders. Whatever one accepts must come back the same through JSON, and never upset a writer.

use std::{fs, path::Path};

use drp2::{
    Command,
    wire::{
        Input, Overrides,
        json::{Dialect, read_command, write_command},
        packet::{self, Packet},
    },
};
use tempfile::TempDir;

/// Parts the files of one input.
const SEPARATOR: &[u8] = b"\n--next file--\n";

thread_local! {
    static FOLDER: TempDir = TempDir::new().unwrap();
}

/// Reads the bytes as a document and as lines, with and without Datoviz's dialect.
pub fn json(bytes: &[u8]) {
    let datoviz =
        Overrides { profile: Some("datoviz".into()), size: Some((8, 8)), ..Overrides::default() };
    FOLDER.with(|folder| {
        for name in ["input.json", "input.jsonl"] {
            let path = folder.path().join(name);
            fs::write(&path, bytes).unwrap();
            read(&path, &Overrides::default());
            read(&path, &datoviz);
        }
    });
}

/// Reads a packet, and its arena if a second file follows.
pub fn packet(bytes: &[u8]) {
    let (packet, arena) = split_file(bytes);
    match packet::read(packet, arena) {
        Ok(commands) => check(&commands),
        Err(error) => drop(error.to_string()),
    }
}

/// Reads a recording: its stream, and then its blobs in the order of their numbers.
pub fn dvzr(bytes: &[u8]) {
    FOLDER.with(|folder| {
        let (recording, (stream, mut blobs)) =
            (folder.path().join("input.dvzr"), split_file(bytes));
        fs::create_dir_all(recording.join("blobs")).unwrap();
        fs::write(recording.join("stream.jsonl"), stream).unwrap();
        for number in 0..16 {
            let (blob, rest) = split_file(blobs);
            if !blob.is_empty() {
                fs::write(recording.join(format!("blobs/{number:08}.bin")), blob).unwrap();
            }
            blobs = rest;
        }
        read(&recording, &Overrides::default());
        fs::remove_dir_all(recording).unwrap();
    });
}

fn split_file(bytes: &[u8]) -> (&[u8], &[u8]) {
    let end = bytes.windows(SEPARATOR.len()).position(|w| w[0] == SEPARATOR[0] && w == SEPARATOR);
    end.map_or((bytes, &[]), |end| (&bytes[..end], &bytes[end + SEPARATOR.len()..]))
}

fn read(path: &Path, overrides: &Overrides) {
    let outcome = Input::open(path, overrides).and_then(|mut input| {
        input.annotations();
        input.try_for_each(|frame| {
            let frame = frame?;
            check(frame.commands());
            if let Some(last) = frame.commands().len().checked_sub(1) {
                assert!(frame.place(frame.first_index + last).is_some(), "a command has no place");
            }
            Ok(())
        })
    });
    if let Err(error) = outcome {
        let message = error.to_string();
        assert!(!message.contains('\x1b'), "an escape reaches the terminal: {message:?}");
    }
}

fn check(commands: &[Command]) {
    for command in commands {
        let mut line = Vec::new();
        write_command(&mut line, command).unwrap();
        let again = read_command(str::from_utf8(&line).unwrap(), Dialect::Datoviz, None);
        assert_eq!(again.as_ref().ok(), Some(command), "JSON changes a command: {again:?}");
    }
    if let Ok(Packet { bytes, arena }) = Packet::new(commands, 0) {
        packet::read(&bytes, &arena).expect("a packet that we wrote is refused");
    }
}
