//! Reads a recording one frame at a time, and trusts nothing that it says about its blobs.

use std::{
    borrow::Cow,
    fs,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use drp2_core::{Command, command::schema::FIELD_VALUE, require};
use serde::Deserialize;

use super::{COMMAND_BLOB_BYTES, STREAM_FILE, VERSION};
use crate::{
    Frame, Result,
    datoviz::{
        self,
        bytes::ByteReader,
        field::Field,
        keys::{Keyed, Record},
    },
    error::{FORMAT_VERSION, RECORDING_BLOB, RECORDING_CUT, RECORDING_LINE, too_large},
    frame::Origins,
    input::FrameSource,
    json::{self, Text},
    source::{FileReader, Source},
};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum LineKind {
    Begin,
    Command,
    Frame,
    End,
}

/// Whether a line is the record of a frame, or of the end.
fn closes_frame(line: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Typed {
        r#type: LineKind,
    }
    let typed = || json::parse::<Typed>(str::from_utf8(line).ok()?, RECORDING_LINE).ok();
    !line.starts_with(br#"{"type":"command""#)
        && typed().is_some_and(|line| matches!(line.r#type, LineKind::Frame | LineKind::End))
}

pub(crate) struct Reader {
    folder: PathBuf,
    stream: FileReader,
    has_begun: bool,
    has_ended: bool,
}

impl Reader {
    pub(crate) fn open(folder: &Path, limit_bytes: u64) -> Result<Self> {
        let stream = FileReader::open(&folder.join(STREAM_FILE), limit_bytes)?;
        Ok(Self { folder: folder.to_owned(), stream, has_begun: false, has_ended: false })
    }
}

impl FrameSource for Reader {
    fn next_frame(&mut self, first_index: usize) -> Result<Option<Frame>> {
        let (source, closed) = self.stream.read_lines(closes_frame)?;
        if self.has_ended {
            let error = || RECORDING_LINE.error().detail("it follows the `end` record");
            return source.require_blank(error).map(|()| None);
        }
        if !closed && !self.has_begun {
            return Err(source.refuse(RECORDING_CUT.error(), 0));
        }
        if !closed {
            // Datoviz writes no `end` unless the recorder is closed.
            return source.require_blank(|| RECORDING_CUT.error()).map(|()| None);
        }
        self.has_begun = true;
        let mut frame = FrameDecoder::new(&self.folder, first_index, self.stream.limit_bytes);
        frame.read_lines(&source)?;
        self.has_ended = frame.has_ended;
        if frame.has_ended && frame.commands.is_empty() {
            return self.next_frame(first_index);
        }
        let FrameDecoder { commands, offsets, time_seconds, .. } = frame;
        let mut frame = Frame::new(first_index, commands, Origins::of(Arc::new(source), offsets));
        frame.time_seconds = time_seconds;
        Ok(Some(frame))
    }

    fn fraction_read(&self) -> f64 {
        self.stream.fraction_read()
    }
}

struct FrameDecoder<'a> {
    folder: &'a Path,
    first_index: usize,
    commands: Vec<Command<'static>>,
    offsets: Vec<usize>,
    blob_bytes: u64,
    limit_bytes: u64,
    time_seconds: Option<f64>,
    has_ended: bool,
}

impl<'a> FrameDecoder<'a> {
    fn new(folder: &'a Path, first_index: usize, limit_bytes: u64) -> Self {
        let (commands, offsets, blob_bytes, time_seconds, has_ended) = Default::default();
        Self {
            folder,
            first_index,
            commands,
            offsets,
            blob_bytes,
            limit_bytes,
            time_seconds,
            has_ended,
        }
    }

    fn read_lines(&mut self, source: &Source) -> Result {
        let mut record = Keyed::new(Record::default());
        for line in source.filled_lines() {
            (record.line.read(line))
                .and_then(|()| Ok(self.read_record(&mut record, source.offset_of(line))?))
                .map_err(|fault| fault.within(source, line))?;
        }
        Ok(())
    }

    fn read_record(&mut self, record: &mut Keyed<Record>, offset: usize) -> drp2_core::Result {
        let count = self.commands.len();
        match record.required("type")? {
            LineKind::Begin => {
                let version: u32 = record.required("version")?;
                require!(version == VERSION, FORMAT_VERSION.error().expected(VERSION, version));
            }
            LineKind::Command => {
                self.read_command(record).map_err(|mut error| {
                    error.command_index = Some(self.first_index + count);
                    error
                })?;
                self.offsets.push(offset);
            }
            LineKind::Frame => {
                for (key, actual) in [("first_command", self.first_index), ("command_count", count)]
                {
                    let stated: usize = record.required(key)?;
                    let detail = "a line is lost or repeated before this frame's record";
                    require!(stated == actual, {
                        let error = RECORDING_LINE.error().detail(detail);
                        error.expected(format_args!("`{key}` {actual}"), stated)
                    });
                }
                self.time_seconds = record.optional("t_present")?;
            }
            LineKind::End => self.has_ended = true,
        }
        Ok(())
    }

    fn read_command(&mut self, record: &mut Keyed<Record>) -> drp2_core::Result {
        let payload = Cow::Owned(self.read_payload(record)?);
        if let Some(Text(name)) = record.optional("op")? {
            return datoviz::read_command(
                datoviz::opcode_named(&name)?,
                record,
                payload,
                &mut self.commands,
            );
        }
        let blob =
            self.read_blob(&record.required::<String>("command_blob")?, COMMAND_BLOB_BYTES as u64)?;
        let mut fields = ByteReader::new(&blob);
        let opcode = u32::read(&mut fields)?;
        fields.offset = size_of::<u64>();
        datoviz::read_command(opcode, &mut fields, payload, &mut self.commands)
    }

    fn read_payload(&mut self, record: &Keyed<Record>) -> drp2_core::Result<Vec<u8>> {
        let size_bytes = record.optional("payload_size")?.unwrap_or(0);
        if size_bytes == 0 {
            return Ok(Vec::new());
        }
        let Some(inline) = record.optional::<drp2_core::command::Bytes>("payload_base64")? else {
            return self.read_blob(&record.required::<String>("payload_blob")?, size_bytes);
        };
        require!(
            inline.len() as u64 == size_bytes,
            FIELD_VALUE.error().detail("`payload_size`").expected(inline.len(), size_bytes)
        );
        Ok(inline.0.into_owned())
    }

    fn read_blob(&mut self, name: &str, size_bytes: u64) -> drp2_core::Result<Vec<u8>> {
        let refuse = |why: &dyn std::fmt::Display| {
            RECORDING_BLOB.error().detail(format_args!("{name:?}: {why}"))
        };
        let (path, actual) = find_blob(self.folder, Path::new(name)).map_err(|why| refuse(&why))?;
        require!(actual == size_bytes, refuse(&"its size in bytes").expected(size_bytes, actual));
        self.blob_bytes = self.blob_bytes.saturating_add(size_bytes);
        require!(self.blob_bytes <= self.limit_bytes, too_large(self.limit_bytes));
        let bytes = fs::read(path).map_err(|why| refuse(&why))?;
        require!(bytes.len() as u64 == size_bytes, refuse(&"it changed while it was read"));
        Ok(bytes)
    }
}

/// The path and size of a blob, if it is a regular file that is reached without leaving `folder`.
fn find_blob(folder: &Path, name: &Path) -> std::io::Result<(PathBuf, u64)> {
    let (mut path, mut size_bytes) = (folder.to_owned(), None);
    for component in name.components().filter(|&component| component != Component::CurDir) {
        if !matches!(component, Component::Normal(_)) {
            return Err(std::io::Error::other("the path must be relative, with no `..`"));
        }
        path.push(component);
        let metadata = path.symlink_metadata()?;
        if metadata.is_symlink() {
            return Err(std::io::Error::other("the path goes through a symbolic link"));
        }
        size_bytes = metadata.is_file().then_some(metadata.len());
    }
    Ok((path, size_bytes.ok_or_else(|| std::io::Error::other("it is not a regular file"))?))
}
