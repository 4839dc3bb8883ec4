//! A whole stream as one JSON value: an array of commands, or an object shaped like a fixture.

use std::{cell::LazyCell, ops::Range, path::Path, sync::Arc};

use drp2_core::Command;
use serde::de::DeserializeOwned;

use super::{
    Annotations, Decoder, Dialect, Metadata,
    dialect::{canvas_of, requested_profile},
    envelope::{Envelope, FrameStart, annotations_in},
    parse,
    scan::Scan,
};
use crate::{
    Frame, MAX_FRAME_BYTES, Result,
    error::{DOCUMENT_SHAPE, JSON_SYNTAX},
    frame::Origins,
    source::{FileReader, Source, span_in},
};

/// A JSON stream that is well formed, and whose commands have yet to be judged.
///
/// ```
/// use drp2_wire::json::{Dialect, Document};
///
/// let document = Document::parse(r#"{"commands": [{"cmd": "BeginCommandEncoder", "id": 1}]}"#)?;
/// let frames = document.decode(Dialect::Standard)?;
/// assert_eq!(frames[0].commands().len(), 1);
/// # Ok::<(), drp2_wire::Error>(())
/// ```
#[derive(Debug)]
pub struct Document {
    /// What it says about how to run it.
    pub metadata: Metadata,
    source: Arc<Source>,
    commands: Commands,
    expected: Option<Range<usize>>,
    frames: Vec<FrameStart>,
    limit_bytes: u64,
}

/// What one pass over the text makes of its commands, before their dialect and target are known.
#[derive(Debug, Default)]
struct Commands {
    spans: Vec<Range<usize>>,
    /// `None` for those that wait for the [`Decoder`].
    decoded: Vec<Option<Command<'static>>>,
    has_dialect: bool,
}

impl Commands {
    /// Also returns the document without its commands, and where they were.
    fn scan(text: &str) -> Option<(Self, String, Range<usize>)> {
        let (mut scan, mut commands) = (Scan::of_text(text).ok()?, Self::default());
        while let Some(element) = scan.next_command().ok()? {
            commands.spans.push(element.span());
            commands.has_dialect |= element.value.as_ref().is_some_and(|it| it.is_dialect);
            commands.decoded.push(element.value.map(|decoded| decoded.command));
        }
        let (envelope, gap) = scan.into_envelope().ok()?;
        Some((commands, envelope, gap))
    }
}

impl Document {
    /// Reads a file of up to [`MAX_FRAME_BYTES`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_within(path, MAX_FRAME_BYTES)
    }

    /// Reads a file, with another limit on its size and on that of its unpacked data.
    pub fn open_within(path: impl AsRef<Path>, limit_bytes: u64) -> Result<Self> {
        Self::read(FileReader::open(path.as_ref(), limit_bytes)?)
    }

    /// Reads text that is in no file.
    pub fn parse(text: impl Into<String>) -> Result<Self> {
        Self::from_source(Source::lines(Path::new(""), 1, text.into()), MAX_FRAME_BYTES)
    }

    pub(crate) fn read(mut file: FileReader) -> Result<Self> {
        file.require_contents(JSON_SYNTAX)?;
        let (path, limit_bytes) = (file.path.clone(), file.limit_bytes);
        Self::from_source(Source::whole(&path, file.read_all()?)?, limit_bytes)
    }

    fn from_source(source: Source, limit_bytes: u64) -> Result<Self> {
        let text = source.text.as_str();
        let (mut commands, rest, mut gap) = Commands::scan(text).unwrap_or_default();
        let (mut envelope, parsed) = match Envelope::parse(&rest) {
            Ok(envelope) => (envelope, rest.as_str()),
            // Only all of the text can say where it is at fault.
            Err(_) => {
                let whole = Envelope::parse(text).map_err(|fault| fault.within(&source, text))?;
                let spans: Vec<_> =
                    whole.commands.iter().map(|it| span_in(text, it.get())).collect();
                commands = Commands { decoded: vec![None; spans.len()], spans, has_dialect: false };
                gap = 0..0;
                (whole, text)
            }
        };
        let expected = envelope.expected.map(|expected| {
            let span = span_in(parsed, expected.get());
            let shift = if span.start < gap.start { 0 } else { gap.len() };
            span.start + shift..span.end + shift
        });
        let frames = envelope.take_frames(commands.spans.len());
        let frames = frames.map_err(|error| source.refuse(error, 0))?;
        let first = commands.spans.first().cloned();
        let metadata = envelope.into_metadata(|| requested_profile(&text[first?]));
        Ok(Self { metadata, source: Arc::new(source), commands, expected, frames, limit_bytes })
    }

    /// Decodes a fixture's `expected`, whose shape is up to whoever runs it.
    pub fn expected<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let Some(span) = self.expected.clone() else { return Ok(None) };
        let text = &self.source.text[span];
        parse(text, DOCUMENT_SHAPE).map(Some).map_err(|fault| fault.within(&self.source, text))
    }

    /// Reads the text again, for the keys that nothing else here keeps.
    pub fn annotations(&self) -> Annotations {
        annotations_in(&self.source.text)
    }

    /// Decodes every command, or none. There is one frame unless the document lists `frames`.
    pub fn decode(self, dialect: Dialect) -> Result<Vec<Frame>> {
        self.decode_from(0, dialect)
    }

    /// Decodes a document that continues a stream of `earlier` commands.
    pub(crate) fn decode_from(mut self, earlier: usize, dialect: Dialect) -> Result<Vec<Frame>> {
        let mut commands = self.take_commands(earlier, dialect)?;
        let frames = self.frames.iter().rev().map(|start| {
            let first = start.first_command;
            let offsets = self.commands.spans[first..commands.len()].iter().map(|span| span.start);
            let origins = Origins::of(self.source.clone(), offsets.collect());
            let own =
                if first == 0 { std::mem::take(&mut commands) } else { commands.split_off(first) };
            start.frame(earlier, own, origins)
        });
        let mut frames: Vec<_> = frames.collect();
        frames.reverse();
        Ok(frames)
    }

    fn take_commands(&mut self, earlier: usize, dialect: Dialect) -> Result<Vec<Command<'static>>> {
        let mut decoded = std::mem::take(&mut self.commands.decoded);
        if self.commands.has_dialect && dialect == Dialect::Standard {
            decoded.fill(None);
        }
        let text_of = |span: &Range<usize>| &self.source.text[span.clone()];
        let (spans, limit_bytes) = (&self.commands.spans, self.limit_bytes);
        let canvas = LazyCell::new(|| {
            canvas_of(self.metadata.target, spans.iter().map(text_of), limit_bytes)
        });
        let mut decoder = Decoder::new(dialect, limit_bytes);
        let commands = decoded.into_iter().enumerate().map(|(index, command)| match command {
            Some(command) => Ok(dialect.interpret(command)),
            None => decoder.decode(text_of(&spans[index]), || *canvas).map_err(|fault| {
                fault.in_command(earlier + index).at(&self.source, spans[index].start)
            }),
        });
        commands.collect()
    }
}
