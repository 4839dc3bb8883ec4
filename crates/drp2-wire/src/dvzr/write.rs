//! Writes a recording that Datoviz can play.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use drp2_core::Command;
use serde_json::json;

use super::{COMMAND_BLOB_BYTES, MANIFEST_FILE, STREAM_FILE, VERSION};
use crate::{
    Error, Result,
    datoviz::{
        self,
        field::fits,
        keys::{Keyed, Line},
    },
    is_target,
};

const BLOB_FOLDER: &str = "blobs";
const DRP_VERSION: &str = "2.0";

/// Larger uploads go into blobs, which keeps their lines short.
const INLINE_PAYLOAD_BYTES: usize = 1024;

/// Datoviz reads lines of up to this many bytes.
const LINE_BYTES: usize = 4094;

/// The spacing of frames that come with no time of their own.
const FRAME_SECONDS: f64 = 1.0 / 60.0;

/// Writes a DVZR recording frame by frame. Each frame is flushed when it is complete.
#[derive(Debug)]
pub struct Writer {
    folder: PathBuf,
    stream: File,
    /// The lines of the frame that is being written.
    lines: Vec<u8>,
    command_count: usize,
    blob_count: usize,
    time_seconds: f64,
    /// The first size of the target, for the manifest.
    size: Option<(u32, u32)>,
}

impl Writer {
    /// Begins a recording in `folder`, which is created if need be and must not hold one already.
    pub fn create(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref().to_owned();
        fs::create_dir_all(folder.join(BLOB_FOLDER)).map_err(Error::io(&folder))?;
        let path = folder.join(STREAM_FILE);
        let stream = File::create_new(&path).map_err(Error::io(&path))?;
        let (lines, command_count, blob_count, time_seconds, size) = Default::default();
        let mut writer =
            Self { folder, stream, lines, command_count, blob_count, time_seconds, size };
        let mut line = record("begin");
        line.put("version", VERSION);
        line.put("drp_version", DRP_VERSION);
        line.put("command_count", 0);
        writer.write_line(line)?;
        writer.flush()?;
        Ok(writer)
    }

    /// Adds a frame. An error counts commands from the start of the frame, and leaves the
    /// frame out of the recording.
    pub fn write_frame(&mut self, commands: &[Command], time_seconds: Option<f64>) -> Result {
        let first_command = self.command_count;
        for (index, command) in commands.iter().enumerate() {
            if let Err(failure) = self.write_command(command, first_command + index) {
                self.lines.clear();
                let Error::Refused { error, .. } = failure else { return Err(failure) };
                return Err(error.at_command(index, Some(command.name())).into());
            }
        }
        self.command_count += commands.len();
        self.time_seconds = time_seconds.unwrap_or(self.time_seconds + FRAME_SECONDS);
        let mut line = record("frame");
        line.put("t_present", self.time_seconds);
        line.put("first_command", first_command);
        line.put("command_count", commands.len());
        self.write_line(line)?;
        self.flush()
    }

    /// Ends the stream, and writes the manifest.
    pub fn finish(mut self) -> Result {
        self.write_line(record("end"))?;
        self.flush()?;
        let (width, height) = self.size.unwrap_or_default();
        let manifest = json!({
            "format": "datoviz-drp-recording",
            "version": VERSION,
            "encoding": "jsonl-command-v0-with-raw-fallback",
            "drp_version": DRP_VERSION,
            "width": width,
            "height": height,
            "duration_s": self.time_seconds,
        });
        fs::write(self.folder.join(MANIFEST_FILE), format!("{manifest:#}\n"))
            .map_err(Error::io(&self.folder))
    }

    fn write_command(&mut self, command: &Command, index: usize) -> Result {
        if let Command::CreateTexture(texture) = command
            && is_target(texture.id)
        {
            self.size.get_or_insert((texture.width, texture.height));
        }
        let opcode = datoviz::opcode_of(command)?;
        let mut line = record("command");
        line.put("index", index);
        line.put("cmd_type", opcode);
        if has_keys(command) {
            line.put("op", command.name());
            if let Some(payload) = datoviz::write_command(command, &mut line)? {
                self.put_payload(&mut line, &payload)?;
            }
        } else {
            let mut blob = u64::from(opcode).to_le_bytes().to_vec();
            datoviz::write_command(command, &mut blob)?;
            blob.resize(COMMAND_BLOB_BYTES, 0);
            line.put("command_blob", self.write_blob("cmd", &blob)?);
            line.put("command_size", COMMAND_BLOB_BYTES);
        }
        self.write_line(line)
    }

    fn put_payload(&mut self, line: &mut Keyed<Line>, payload: &[u8]) -> Result {
        if payload.len() <= INLINE_PAYLOAD_BYTES {
            line.put("payload_base64", base64_simd::STANDARD.encode_to_string(payload));
        } else {
            line.put("payload_blob", self.write_blob("bin", payload)?);
        }
        line.put("payload_size", payload.len());
        Ok(())
    }

    /// Returns the blob's name within the recording.
    fn write_blob(&mut self, extension: &str, bytes: &[u8]) -> Result<String> {
        let name = format!("{BLOB_FOLDER}/{:08}.{extension}", self.blob_count);
        self.blob_count += 1;
        let path = self.folder.join(&name);
        fs::write(&path, bytes).map_err(Error::io(&path))?;
        Ok(name)
    }

    fn write_line(&mut self, line: Keyed<Line>) -> Result {
        fits(line.line.0.len() < LINE_BYTES, "a line this long")?;
        self.lines.extend_from_slice(&line.line.0);
        self.lines.extend_from_slice(b"}\n");
        Ok(())
    }

    fn flush(&mut self) -> Result {
        let lines = std::mem::take(&mut self.lines);
        self.stream.write_all(&lines).map_err(Error::io(&self.folder))
    }
}

fn record(kind: &str) -> Keyed<Line> {
    let mut line = Keyed::new(Line::default());
    line.put("type", kind);
    line
}

/// Whether Datoviz reads the command from keys. It reads the others from `.cmd` blobs.
fn has_keys(command: &Command) -> bool {
    !command.name().starts_with("Destroy")
        && !matches!(command, Command::ResourceBarrier(_) | Command::QueueSubmitReply(_))
}
