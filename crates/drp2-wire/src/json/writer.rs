//! Writes a stream as one JSON document.

use std::io::{self, Write};

use drp2_core::{Command, command::Version};
use serde::Serialize;

use super::{Annotations, Metadata, envelope::FrameStart};
use crate::Target;

/// Writes a [`Document`](super::Document) frame by frame, one command to a line.
#[derive(Debug)]
pub struct DocumentWriter<W> {
    /// Written last.
    pub annotations: Annotations,
    output: W,
    frames: Vec<FrameStart>,
    command_count: usize,
}

impl<W: Write> DocumentWriter<W> {
    /// Begins a document.
    pub fn new(mut output: W, metadata: &Metadata) -> io::Result<Self> {
        #[derive(Serialize)]
        struct Head<'a> {
            version: Version,
            #[serde(flatten)]
            metadata: &'a Metadata,
        }
        let mut head = serde_json::to_string(&Head { version: Version::CURRENT, metadata })?;
        head.pop();
        write!(output, "{head},\n\"commands\":[")?;
        Ok(Self { annotations: Annotations::new(), output, frames: Vec::new(), command_count: 0 })
    }

    /// Adds a frame. `target` and `time_seconds` come back as the fields of a
    /// [`Frame`](crate::Frame).
    pub fn write_frame(
        &mut self,
        commands: &[Command],
        target: Option<Target>,
        time_seconds: Option<f64>,
    ) -> io::Result<()> {
        let first_command = self.command_count;
        self.frames.push(FrameStart { first_command, t_present: time_seconds, target });
        for command in commands {
            self.output.write_all(if self.command_count == 0 { b"\n" } else { b",\n" })?;
            serde_json::to_writer(&mut self.output, command)?;
            self.command_count += 1;
        }
        Ok(())
    }

    /// Ends the document, and gives the output back, flushed.
    pub fn finish(mut self) -> io::Result<W> {
        write!(self.output, "\n],\n\"frames\":{}", serde_json::to_string(&self.frames)?)?;
        for (key, value) in &self.annotations {
            write!(self.output, ",\n{}:{value}", serde_json::to_string(key)?)?;
        }
        writeln!(self.output, "}}")?;
        self.output.flush()?;
        Ok(self.output)
    }
}
