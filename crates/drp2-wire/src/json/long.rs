//! A large document of several frames, which is read from its file a frame at a time.
//!
//! No command of a document runs unless all decode, and its `frames` may come last. So the file is
//! read through once, keeping nothing, before it is read for its frames.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    Annotations, Decoder, Dialect, Metadata,
    dialect::{canvas_of, requested_profile},
    envelope::{Envelope, FrameStart, annotations_in},
    scan::{GaveUp, Scan},
};
use crate::{
    Error, Frame, Result,
    frame::Origins,
    input::FrameSource,
    source::{FileReader, Source, within_limit},
};

/// A smaller file is decoded whole, which reads it only once.
const LEAST_BYTES: u64 = 4 << 20;

/// How much of each end of a file is searched for a list of frames.
const END_BYTES: u64 = 64 << 10;

/// Whether reading the file twice would save memory. A wrong guess changes nothing else.
fn seems_long(file: &FileReader) -> io::Result<bool> {
    if file.size_bytes <= LEAST_BYTES.min(file.limit_bytes) {
        return Ok(false);
    }
    let (mut reader, mut ends) = (File::open(&file.path)?, Vec::new());
    for start in [0, file.size_bytes.saturating_sub(END_BYTES).max(END_BYTES)] {
        reader.seek(SeekFrom::Start(start))?;
        (&mut reader).take(END_BYTES).read_to_end(&mut ends)?;
    }
    Ok(memchr::memmem::find_iter(&ends, b"\"first_command\"").nth(1).is_some())
}

pub(crate) struct LongDocument {
    pub(crate) metadata: Metadata,
    pub(crate) dialect: Dialect,
    path: PathBuf,
    size_bytes: u64,
    limit_bytes: u64,
    annotations: Annotations,
    /// They start at command 0.
    frames: Vec<FrameStart>,
    command_count: usize,
    /// Whether some command is in the dialect, and whether some could not be decoded yet.
    has_dialect: bool,
    has_doubts: bool,
    reading: Option<Reading>,
}

/// One pass over the frames.
struct Reading {
    scan: Scan<'static>,
    frame_count: usize,
}

impl LongDocument {
    /// `None` for a file that is better read whole, or that must be to say what is wrong with it.
    pub(crate) fn open(file: &FileReader) -> Option<Self> {
        seems_long(file).ok().filter(|&is_long| is_long)?;
        let mut scan = Scan::of_file(&file.path, file.limit_bytes).ok()?;
        let (mut command_count, mut has_dialect, mut has_doubts) = (0, false, false);
        let mut requested = None;
        while let Some(element) = scan.next_command().ok()? {
            if command_count == 0 {
                requested = requested_profile(element.text);
            }
            command_count += 1;
            has_doubts |= element.value.is_none();
            has_dialect |= element.value.is_some_and(|decoded| decoded.is_dialect);
        }
        let (text, _) = scan.into_envelope().ok()?;
        let mut envelope = Envelope::parse(&text).ok()?;
        let frames = envelope.take_frames(command_count).ok()?;
        Some(Self {
            metadata: envelope.into_metadata(|| requested),
            dialect: Dialect::Standard,
            path: file.path.clone(),
            size_bytes: file.size_bytes,
            limit_bytes: file.limit_bytes,
            annotations: annotations_in(&text),
            frames,
            command_count,
            has_dialect,
            has_doubts,
            reading: None,
        })
    }

    fn start_reading(&self) -> Result<Reading> {
        let scan = Scan::of_file(&self.path, self.limit_bytes).map_err(|_| changed(&self.path))?;
        Ok(Reading { scan, frame_count: 0 })
    }

    /// Settles what the first pass had to leave open, by decoding every frame and keeping none.
    fn rehearse(&mut self) -> Result {
        if self.has_doubts {
            let mut scan = self.start_reading()?.scan;
            let texts = std::iter::from_fn(|| Some(scan.next_text().ok()??.text.to_owned()));
            self.metadata.target = canvas_of(self.metadata.target, texts, self.limit_bytes);
        }
        if self.has_doubts || (self.has_dialect && self.dialect == Dialect::Standard) {
            let mut reading = self.start_reading()?;
            while self.read_frame(&mut reading)?.is_some() {}
        }
        Ok(())
    }

    fn read_frame(&self, reading: &mut Reading) -> Result<Option<Frame>> {
        let Some(start) = self.frames.get(reading.frame_count) else { return Ok(None) };
        reading.frame_count += 1;
        let next = self.frames.get(reading.frame_count);
        let indices = start.first_command..next.map_or(self.command_count, |it| it.first_command);
        let (source, first_offset) = (Source::on_disk(&self.path), reading.scan.offset());
        let mut decoder = Decoder::new(self.dialect, self.limit_bytes);
        let (mut commands, mut offsets) = (Vec::new(), Vec::new());
        for index in indices {
            let element = reading.scan.next_command().and_then(|next| next.ok_or(GaveUp));
            let element = element.map_err(|_| changed(&self.path))?;
            let span = element.span();
            within_limit(&self.path, (span.end - first_offset) as u64, self.limit_bytes)?;
            let command = decoder.settle(element.value, element.text, || self.metadata.target);
            commands
                .push(command.map_err(|fault| fault.in_command(index).at(&source, span.start))?);
            offsets.push(span.start);
        }
        Ok(Some(start.frame(0, commands, Origins::of(Arc::new(source), offsets))))
    }
}

fn changed(path: &Path) -> Error {
    Error::io(path)(io::Error::other("it changed while it was read"))
}

impl FrameSource for LongDocument {
    fn next_frame(&mut self, _first_index: usize) -> Result<Option<Frame>> {
        let mut reading = match self.reading.take() {
            Some(reading) => reading,
            None => self.rehearse().and_then(|()| self.start_reading())?,
        };
        let frame = self.read_frame(&mut reading);
        self.reading = Some(reading);
        frame
    }

    fn fraction_read(&self) -> f64 {
        let offset = self.reading.as_ref().map_or(0, |reading| reading.scan.offset());
        offset as f64 / self.size_bytes as f64
    }

    fn annotations(&self) -> Annotations {
        self.annotations.clone()
    }
}
