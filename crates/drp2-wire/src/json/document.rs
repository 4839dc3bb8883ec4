//! A whole stream as one JSON value: an array of commands, or an object shaped like a fixture.

use std::{
    cell::LazyCell,
    collections::BTreeMap,
    io::{self, Write},
    ops::Range,
    path::Path,
    sync::Arc,
};

use drp2_core::{Command, Restrictions, command::Version};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::{
    Decoder, Dialect,
    dialect::{CANVAS_FORMAT, requested_profile},
    parse,
};
use crate::{
    Frame, Result, Target, TargetFormat,
    error::DOCUMENT_SHAPE,
    frame::Origins,
    source::{FileReader, Source},
};

/// What an input says about how to run it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metadata {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The name of the session profile that it is written for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    /// The target that it draws to, if it does not create one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// The lesser device that it must be run on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capabilities: Option<Restrictions>,
}

/// The keys of a document that have no effect on how it runs, such as `description` and `expected`.
pub type Annotations = BTreeMap<String, Box<RawValue>>;

/// The keys that [`DocumentWriter`] writes from what was decoded.
const OWN_KEYS: [&str; 8] =
    ["version", "name", "profile", "target", "canvas", "capabilities", "commands", "frames"];

/// Other keys, such as `description`, are for people, and are ignored.
#[derive(Default, Deserialize)]
#[serde(expecting = "an object or an array")]
struct Envelope<'a> {
    #[serde(borrow)]
    commands: Vec<&'a RawValue>,
    #[serde(default)]
    expected: Option<&'a RawValue>,
    #[serde(default)]
    frames: Vec<FrameStart>,
    #[serde(default)]
    name: Option<String>,
    #[serde(default)]
    profile: Option<String>,
    #[serde(default, alias = "canvas")]
    target: Option<Target>,
    #[serde(default)]
    capabilities: Option<Restrictions>,
}

#[derive(Debug, Serialize, Deserialize)]
struct FrameStart {
    first_command: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    t_present: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    target: Option<Target>,
}

/// A JSON stream that is well formed, and whose commands are yet to be decoded.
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
    pub metadata: Metadata,
    source: Arc<Source>,
    commands: Vec<Range<usize>>,
    expected: Option<Range<usize>>,
    frames: Vec<FrameStart>,
}

impl Document {
    /// Reads a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(FileReader::open(path.as_ref())?)
    }

    /// Reads text that is in no file.
    pub fn parse(text: impl Into<String>) -> Result<Self> {
        Self::from_source(Source::lines(Path::new(""), 1, text.into()))
    }

    pub(crate) fn read(file: FileReader) -> Result<Self> {
        let path = file.path.clone();
        Self::from_source(Source::whole(&path, file.read_all()?)?)
    }

    fn from_source(source: Source) -> Result<Self> {
        let text = source.text.as_str();
        let envelope = if text.trim_ascii_start().starts_with('[') {
            parse(text, DOCUMENT_SHAPE).map(|commands| Envelope { commands, ..Envelope::default() })
        } else {
            parse(text, DOCUMENT_SHAPE)
        };
        let Envelope { commands, expected, frames, name, profile, target, capabilities } =
            envelope.map_err(|fault| fault.within(&source, text))?;
        if !frames.iter().map(|frame| frame.first_command).chain([commands.len()]).is_sorted() {
            let detail = "each `first_command` in `frames` must be in order and within `commands`";
            return Err(source.refuse(DOCUMENT_SHAPE.error().detail(detail), 0));
        }
        let profile = profile.or_else(|| requested_profile(commands.first()?.get()));
        let span = |raw: &RawValue| {
            let start = source.offset_of(raw.get());
            start..start + raw.get().len()
        };
        Ok(Self {
            metadata: Metadata { name, profile, target, capabilities },
            commands: commands.into_iter().map(span).collect(),
            expected: expected.map(span),
            frames,
            source: Arc::new(source),
        })
    }

    /// Decodes a fixture's `expected`, whose shape is up to whoever runs it.
    pub fn expected<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let Some(span) = self.expected.clone() else { return Ok(None) };
        let text = &self.source.text[span];
        parse(text, DOCUMENT_SHAPE).map(Some).map_err(|fault| fault.within(&self.source, text))
    }

    /// Reads the text again, for the keys that nothing else here keeps.
    pub fn annotations(&self) -> Annotations {
        // An array of commands has none.
        let all: BTreeMap<String, &RawValue> =
            serde_json::from_str(&self.source.text).unwrap_or_default();
        let others = all.into_iter().filter(|(key, _)| !OWN_KEYS.contains(&key.as_str()));
        others.map(|(key, value)| (key, value.to_owned())).collect()
    }

    /// Decodes every command, or none. There is one frame unless the document lists `frames`.
    pub fn decode(&self, dialect: Dialect) -> Result<Vec<Frame>> {
        self.decode_from(0, dialect)
    }

    /// Decodes a document that continues a stream of `first_index` earlier commands.
    pub(crate) fn decode_from(&self, first_index: usize, dialect: Dialect) -> Result<Vec<Frame>> {
        let mut commands = self.decode_commands(first_index, dialect)?;
        let mut frame_from = |start: usize| {
            let spans = &self.commands[start..commands.len()];
            let origins = Origins::of(self.source.clone(), spans.iter().map(|s| s.start).collect());
            let tail =
                if start == 0 { std::mem::take(&mut commands) } else { commands.split_off(start) };
            Frame::new(first_index + start, tail, origins)
        };
        let mut frames = Vec::new();
        for start in self.frames.iter().rev() {
            let mut frame = frame_from(start.first_command);
            (frame.target, frame.time_seconds) = (start.target, start.t_present);
            frames.push(frame);
        }
        if self.frames.first().is_none_or(|first| first.first_command > 0) {
            frames.push(frame_from(0));
        }
        frames.reverse();
        Ok(frames)
    }

    fn decode_commands(&self, first: usize, dialect: Dialect) -> Result<Vec<Command<'static>>> {
        let texts = || self.commands.iter().map(|span| &self.source.text[span.clone()]);
        let mut commands = Vec::with_capacity(self.commands.len());
        let (mut decoder, canvas) = (Decoder::new(dialect), LazyCell::new(|| self.canvas(texts())));
        for (index, text) in (first..).zip(texts()) {
            let command = decoder.decode(text, || *canvas);
            commands.push(command.map_err(|f| f.in_command(index).within(&self.source, text))?);
        }
        Ok(commands)
    }

    /// What `"canvas"` stands for: the target, in the format that other pipelines draw to it with.
    fn canvas<'a>(&self, texts: impl Iterator<Item = &'a str>) -> Option<Target> {
        let mut target = self.metadata.target?;
        let mut declared = TargetFormat::default();
        let mut decoder = Decoder::new(Dialect::Datoviz);
        let mut commands = (texts.filter(|text| !text.contains("\"canvas\"")))
            .filter_map(|text| decoder.decode(text, || None).ok());
        let format = target.format.or_else(|| commands.find_map(|c| declared.observe([&c])));
        target.format = Some(format.unwrap_or(CANVAS_FORMAT));
        Some(target)
    }
}

/// Writes a [`Document`] frame by frame, one command to a line.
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

    /// Adds a frame. `target` and `time_seconds` come back as the fields of [`Frame`].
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
