//! Datoviz's recordings: a folder of `manifest.json`, `stream.jsonl` and `blobs/`.
//!
//! Each line of the stream is a `begin`, `command`, `frame` or `end` record. A frame's record
//! follows its commands.

mod read;
mod write;

pub(crate) use read::Reader;
pub use write::Writer;

pub(crate) const STREAM_FILE: &str = "stream.jsonl";
pub(crate) const MANIFEST_FILE: &str = "manifest.json";

const VERSION: u32 = 1;

/// A `.cmd` blob is Datoviz's whole command struct: its number, then a union of every body.
const COMMAND_BLOB_BYTES: usize = 2096;
