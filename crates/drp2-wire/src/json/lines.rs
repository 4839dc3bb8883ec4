//! A capture: drp2's own recording, which holds every command. One JSON value to a line.
//!
//! The first line is a [`Header`]. Commands follow, and a [`FrameEnd`] closes each frame. A file of
//! commands alone, such as a client sends to `drp2 serve`, reads as one frame.

use std::{
    io::{self, BufWriter, Write},
    sync::Arc,
};

use drp2_core::Command;
use serde::{Deserialize, Serialize};

use super::{
    Decoder, Dialect, Metadata, command_name, dialect::requested_profile, leading_name, parse,
    quick::starts_with_key, write_command,
};
use crate::{
    Frame, Result, Target,
    error::{FORMAT_VERSION, JSON_SYNTAX, RECORDING_CUT, RECORDING_LINE},
    frame::Origins,
    input::FrameSource,
    source::{BYTE_ORDER_MARK, FileReader, Source},
};

const VERSION: u32 = 1;

/// Whether a file that starts with these bytes is a capture, or commands alone.
pub(crate) fn is_lines(start: &[u8], is_named_so: bool) -> bool {
    let text = start.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let first_key = text.trim_start_matches([BYTE_ORDER_MARK, '{', ' ', '\r', '\n']);
    let first_line = text.trim_start_matches(BYTE_ORDER_MARK).trim_ascii_start().lines().next();
    (is_named_so && !first_key.starts_with('['))
        || first_key.starts_with("\"drp2_capture\"")
        || first_key.starts_with("\"cmd\"")
        || first_line.is_some_and(|line| command_name(line).is_ok())
}

#[derive(Serialize, Deserialize)]
struct Header {
    drp2_capture: u32,
    #[serde(default)]
    metadata: Metadata,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FrameEnd {
    end_of_frame: u64,
    /// The target during this frame, if it changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    target: Option<Target>,
}

fn frame_end(line: &[u8]) -> Option<FrameEnd> {
    let text = starts_with_key(line, &["end_of_frame", "target"]).then(|| str::from_utf8(line))?;
    parse(text.ok()?, RECORDING_LINE).ok()
}

fn is_header(line: &[u8]) -> bool {
    memchr::memmem::find(line, b"\"drp2_capture\"").is_some()
        && str::from_utf8(line).is_ok_and(|line| leading_name(line).is_none())
}

/// Writes a capture as the commands happen. Each frame is flushed when it ends, so the file of a
/// program that crashed plays up to its last whole frame.
#[derive(Debug)]
pub struct Recorder<W: Write> {
    output: BufWriter<W>,
    frame_count: u64,
    is_frame_open: bool,
    new_target: Option<Target>,
}

impl<W: Write> Recorder<W> {
    /// Begins a capture.
    pub fn new(output: W, metadata: &Metadata) -> io::Result<Self> {
        let output = BufWriter::new(output);
        let mut recorder = Self { output, frame_count: 0, is_frame_open: false, new_target: None };
        recorder.write_mark(&Header { drp2_capture: VERSION, metadata: metadata.clone() })?;
        Ok(recorder)
    }

    /// Adds a command to the current frame.
    pub fn record(&mut self, command: &Command) -> io::Result<()> {
        self.is_frame_open = true;
        write_command(&mut self.output, command)
    }

    /// Notes that the host gave the target a new size or format, which starts a frame.
    pub fn set_target(&mut self, target: Target) -> io::Result<()> {
        self.end_frame()?;
        self.new_target = Some(target);
        Ok(())
    }

    /// Ends and flushes the current frame, unless it is empty.
    pub fn end_frame(&mut self) -> io::Result<()> {
        if !std::mem::take(&mut self.is_frame_open) {
            return Ok(());
        }
        let end = FrameEnd { end_of_frame: self.frame_count, target: self.new_target.take() };
        self.frame_count += 1;
        self.write_mark(&end)
    }

    /// Ends the last frame. Dropping the recorder does the same, but cannot report a failure.
    pub fn finish(mut self) -> io::Result<()> {
        self.end_frame()
    }

    fn write_mark(&mut self, mark: &impl Serialize) -> io::Result<()> {
        writeln!(self.output, "{}", serde_json::to_string(mark)?)?;
        self.output.flush()
    }
}

impl<W: Write> Drop for Recorder<W> {
    fn drop(&mut self) {
        let _ = self.end_frame();
    }
}

pub(crate) struct Reader {
    file: FileReader,
    pub(crate) metadata: Metadata,
    pub(crate) dialect: Dialect,
    /// Whether there was a header, which promises that every frame is closed.
    is_capture: bool,
    /// The first frame, when looking for a header read into it.
    pending: Option<(Source, bool)>,
}

impl Reader {
    pub(crate) fn new(mut file: FileReader) -> Result<Self> {
        file.require_contents(JSON_SYNTAX)?;
        let mut is_first = true;
        let (source, closed) = file.read_lines(|line| {
            (std::mem::take(&mut is_first) && is_header(line)) || frame_end(line).is_some()
        })?;
        let first = source.text.trim_ascii();
        let is_capture = source.filled_lines().nth(1).is_none() && is_header(first.as_bytes());
        let mut metadata = Metadata::default();
        if is_capture {
            let header: Header =
                parse(first, RECORDING_LINE).map_err(|fault| fault.within(&source, first))?;
            if header.drp2_capture != VERSION {
                let error = FORMAT_VERSION.error().expected(VERSION, header.drp2_capture);
                return Err(source.refuse(error, 0));
            }
            metadata = header.metadata;
        } else {
            metadata.profile = source.filled_lines().next().and_then(requested_profile);
        }
        let pending = (!is_capture).then_some((source, closed));
        Ok(Self { file, metadata, dialect: Dialect::Standard, is_capture, pending })
    }
}

impl FrameSource for Reader {
    fn next_frame(&mut self, first_index: usize) -> Result<Option<Frame>> {
        let (source, closed) = match self.pending.take() {
            Some(pending) => pending,
            None => self.file.read_lines(|line| frame_end(line).is_some())?,
        };
        let mut lines: Vec<&str> = source.filled_lines().collect();
        if lines.is_empty() || (self.is_capture && !closed) {
            return source.require_blank(|| RECORDING_CUT.error()).map(|()| None);
        }
        let end = lines.last().and_then(|line| frame_end(line.as_bytes()));
        lines.truncate(lines.len() - usize::from(end.is_some()));
        let target = end.and_then(|end| end.target);
        self.metadata.target = target.or(self.metadata.target);
        let mut decoder = Decoder::new(self.dialect, self.file.limit_bytes);
        let mut commands = Vec::with_capacity(lines.len());
        for (index, line) in (first_index..).zip(&lines) {
            let command = decoder.decode(line, || self.metadata.target);
            commands.push(command.map_err(|fault| fault.in_command(index).within(&source, line))?);
        }
        let offsets = lines.iter().map(|line| source.offset_of(line)).collect();
        let mut frame = Frame::new(first_index, commands, Origins::of(Arc::new(source), offsets));
        frame.target = target;
        Ok(Some(frame))
    }

    fn fraction_read(&self) -> f64 {
        self.file.fraction_read()
    }
}
