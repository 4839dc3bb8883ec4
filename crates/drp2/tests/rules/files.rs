//! Rules about files that are no fixture, or are in another wire format.

use std::{fs, path::Path};

use drp2::{
    Command, Result,
    command::{DestroyBuffer, DestroySampler},
    wire::{self, Input, MAX_FRAME_BYTES, Overrides, dvzr, packet::Packet},
};

use crate::Case;

pub(crate) const CASES: &[Case] = &[
    ("DOCUMENT_SHAPE", || read_file("stream.json", r#"{"commands": 7}"#)),
    ("FORMAT_VERSION", || read_file("capture.jsonl", r#"{"drp2_capture": 99, "metadata": {}}"#)),
    ("INPUT_KIND", || read(tempfile::tempdir().unwrap().path())),
    ("INPUT_SIZE", read_huge_file),
    ("JSON_SYNTAX", || read_file("stream.json", r#"{"commands": [],}"#)),
    ("NOT_ENCODABLE", || {
        Packet::new(&[Command::DestroySampler(DestroySampler { id: 1 })], 0).map(drop)
    }),
    ("PACKET_FRAMING", || read_file("frame.packet", [0; 64])),
    ("RECORDING_BLOB", || read_recording(|folder| fs::remove_dir_all(folder.join("blobs")))),
    ("RECORDING_CUT", || read_recording(|folder| fs::write(folder.join("stream.jsonl"), ""))),
    ("RECORDING_LINE", || read_file("capture.jsonl", r#"{"drp2_capture": "one"}"#)),
    ("TEXT_ENCODING", || read_file("stream.json", b"[\"\xff\"]")),
];

fn read(path: &Path) -> Result {
    let input = Input::open(path, &Overrides::default());
    let outcome = input.and_then(|mut frames| frames.try_for_each(|frame| frame.map(drop)));
    outcome.map_err(|error| match error {
        wire::Error::Refused { error, .. } => error,
        wire::Error::Io { .. } => panic!("{error}"),
    })
}

fn read_file(name: &str, contents: impl AsRef<[u8]>) -> Result {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    fs::write(&path, contents).unwrap();
    read(&path)
}

fn read_huge_file() -> Result {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(MAX_FRAME_BYTES + 1).unwrap();
    read(file.path())
}

/// Writes a recording of one command, which it keeps in a blob, and reads it once it is damaged.
fn read_recording(damage: fn(&Path) -> std::io::Result<()>) -> Result {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = dvzr::Writer::create(folder.path()).unwrap();
    writer.write_frame(&[Command::DestroyBuffer(DestroyBuffer { buffer_id: 1 })], None).unwrap();
    writer.finish().unwrap();
    damage(folder.path()).unwrap();
    read(folder.path())
}
