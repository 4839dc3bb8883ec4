//! Any DRP2 input on disk, as a sequence of frames.

use std::{
    collections::VecDeque,
    fs,
    path::{Path, PathBuf},
};

use drp2_core::TextureFormat;

use crate::{
    Error, Frame, MAX_FRAME_BYTES, Place, Result, Target, dvzr,
    error::INPUT_KIND,
    json::{Annotations, Dialect, Document, Metadata, lines, long::LongDocument},
    packet,
    source::FileReader,
};

/// The name of the profile that Datoviz's own traffic needs.
pub(crate) const DATOVIZ_PROFILE: &str = "datoviz";

/// What the host knows better than the input does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Overrides {
    /// The name of a session profile.
    pub profile: Option<String>,
    /// The target's width and height, in pixels.
    pub size: Option<(u32, u32)>,
    /// The target's format.
    pub format: Option<TextureFormat>,
    /// Another limit than [`MAX_FRAME_BYTES`].
    pub max_frame_bytes: Option<u64>,
}

impl Overrides {
    /// The most bytes that one frame, or one file that is read whole, may take.
    pub fn limit_bytes(&self) -> u64 {
        self.max_frame_bytes.unwrap_or(MAX_FRAME_BYTES)
    }

    /// Lays these over an input's metadata, and returns the dialect that its JSON may then use.
    fn apply(&self, metadata: &mut Metadata) -> Dialect {
        let own = metadata.target;
        let size = self.size.or(own.map(|target| (target.width, target.height)));
        let format = self.format.or(own.and_then(|target| target.format));
        metadata.target = size.map(|(width, height)| Target { width, height, format });
        metadata.profile = self.profile.clone().or(metadata.profile.take());
        Dialect::of_profile(metadata.profile.as_deref())
    }
}

pub(crate) trait FrameSource: Send {
    /// Decodes the frame that follows `first_index` earlier commands.
    fn next_frame(&mut self, first_index: usize) -> Result<Option<Frame>>;
    fn fraction_read(&self) -> f64;
    fn annotations(&self) -> Annotations {
        Annotations::new()
    }
}

/// A JSON file, a capture, a DVZR recording, or a folder of packets or of JSON frames.
///
/// It yields frames until the first error, and holds one file or frame in memory at a time. A
/// recording that was cut short yields its whole frames, then [`RECORDING_CUT`](crate::error::RECORDING_CUT).
///
/// ```no_run
/// use drp2_wire::{Input, Overrides};
///
/// for frame in Input::open("scene.dvzr", &Overrides::default())? {
///     println!("{} commands", frame?.commands().len());
/// }
/// # Ok::<(), drp2_wire::Error>(())
/// ```
pub struct Input {
    /// What the input asks for, with the overrides applied. Recordings, packets and folders of
    /// frames ask for the `datoviz` profile.
    pub metadata: Metadata,
    source: Box<dyn FrameSource>,
    command_count: usize,
    is_finished: bool,
}

impl Input {
    /// Opens whichever kind of input is at `path`.
    pub fn open(path: impl AsRef<Path>, overrides: &Overrides) -> Result<Self> {
        let (path, limit_bytes) = (path.as_ref(), overrides.limit_bytes());
        if path.is_dir() {
            return Self::open_folder(path, overrides);
        }
        let parent = path.parent().unwrap_or(Path::new(""));
        if path.ends_with(dvzr::STREAM_FILE) && parent.join(dvzr::MANIFEST_FILE).is_file() {
            return Ok(Self::native(dvzr::Reader::open(parent, limit_bytes)?, overrides));
        }
        let mut file = FileReader::open(path, limit_bytes)?;
        if has_extension(path, packet::EXTENSION) {
            Ok(Self::native(packet::Files::new(vec![path.to_owned()], limit_bytes), overrides))
        } else if lines::is_lines(file.peek()?, has_extension(path, "jsonl")) {
            let mut reader = lines::Reader::new(file)?;
            reader.dialect = overrides.apply(&mut reader.metadata);
            Ok(Self::new(reader.metadata.clone(), reader))
        } else if let Some(mut document) = LongDocument::open(&file) {
            document.dialect = overrides.apply(&mut document.metadata);
            Ok(Self::new(document.metadata.clone(), document))
        } else {
            Ok(Self::from_document(Document::read(file)?, overrides))
        }
    }

    /// The input of one JSON document.
    pub fn from_document(document: Document, overrides: &Overrides) -> Self {
        Self::documents(document, VecDeque::new(), overrides)
    }

    fn open_folder(folder: &Path, overrides: &Overrides) -> Result<Self> {
        let limit_bytes = overrides.limit_bytes();
        if folder.join(dvzr::STREAM_FILE).is_file() {
            return Ok(Self::native(dvzr::Reader::open(folder, limit_bytes)?, overrides));
        }
        let packets = files_in(folder, packet::EXTENSION)?;
        if !packets.is_empty() {
            return Ok(Self::native(packet::Files::new(packets, limit_bytes), overrides));
        }
        if folder.join(dvzr::MANIFEST_FILE).is_file() && has_extension(folder, "dvzr") {
            let error = INPUT_KIND.error().detail("the recording has lost its stream.jsonl");
            return Err(Error::at(error, Place::file(folder)));
        }
        let mut files = VecDeque::from(files_in(folder, "json")?);
        let first = files.pop_front();
        let first = first.ok_or_else(|| Error::at(INPUT_KIND.error(), Place::file(folder)))?;
        let mut document = Document::open_within(first, limit_bytes)?;
        document.metadata.profile.get_or_insert_with(|| DATOVIZ_PROFILE.to_owned());
        Ok(Self::documents(document, files, overrides))
    }

    fn documents(mut first: Document, unread: VecDeque<PathBuf>, overrides: &Overrides) -> Self {
        let dialect = overrides.apply(&mut first.metadata);
        let (metadata, file_count) = (first.metadata.clone(), unread.len() + 1);
        let (target, decoded) = (metadata.target, VecDeque::new());
        let documents = Documents {
            first: Some(first),
            unread,
            file_count,
            decoded,
            frame_count: 0,
            dialect,
            target,
            limit_bytes: overrides.limit_bytes(),
        };
        Self::new(metadata, documents)
    }

    fn native(source: impl FrameSource + 'static, overrides: &Overrides) -> Self {
        let mut metadata =
            Metadata { profile: Some(DATOVIZ_PROFILE.to_owned()), ..Metadata::default() };
        overrides.apply(&mut metadata);
        Self::new(metadata, source)
    }

    fn new(metadata: Metadata, source: impl FrameSource + 'static) -> Self {
        Self { metadata, source: Box::new(source), command_count: 0, is_finished: false }
    }

    /// The [`Document::annotations`] of a JSON file, until its first frame is taken.
    pub fn annotations(&self) -> Annotations {
        self.source.annotations()
    }

    /// How much of the input has been yielded, from 0 to 1.
    pub fn fraction_read(&self) -> f64 {
        self.source.fraction_read()
    }
}

impl Iterator for Input {
    type Item = Result<Frame>;

    fn next(&mut self) -> Option<Result<Frame>> {
        if self.is_finished {
            return None;
        }
        let frame = self.source.next_frame(self.command_count).transpose();
        match &frame {
            Some(Ok(frame)) => self.command_count += frame.commands().len(),
            _ => self.is_finished = true,
        }
        frame
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}

/// The visible files with this extension, in name order. Numbers count by value, so that frame
/// 1000 follows frame 999.
fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).map_err(Error::io(folder))? {
        let entry = entry.map_err(Error::io(folder))?;
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        paths.extend(
            Some(entry.path())
                .filter(|path| !is_hidden && has_extension(path, extension) && path.is_file()),
        );
    }
    paths.sort_by_cached_key(|path| (name_order(path), path.clone()));
    Ok(paths)
}

fn name_order(path: &Path) -> Vec<u8> {
    const DIGITS: usize = 20;
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let runs = name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let padded = runs.flat_map(|run| {
        let zeros = if run[0].is_ascii_digit() { DIGITS.saturating_sub(run.len()) } else { 0 };
        std::iter::repeat_n(b'0', zeros).chain(run.iter().copied())
    });
    padded.collect()
}

/// JSON documents that one session runs in turn.
struct Documents {
    first: Option<Document>,
    unread: VecDeque<PathBuf>,
    file_count: usize,
    /// What is left of the latest document's frames, and how many it had.
    decoded: VecDeque<Frame>,
    frame_count: usize,
    dialect: Dialect,
    target: Option<Target>,
    limit_bytes: u64,
}

impl FrameSource for Documents {
    fn next_frame(&mut self, first_index: usize) -> Result<Option<Frame>> {
        if self.decoded.is_empty() {
            let open = |path| Document::open_within(path, self.limit_bytes);
            let next = self.first.take().map(Ok).or_else(|| self.unread.pop_front().map(open));
            let Some(mut document) = next.transpose()? else { return Ok(None) };
            document.metadata.target = self.target;
            self.decoded = document.decode_from(first_index, self.dialect)?.into();
            self.frame_count = self.decoded.len();
        }
        Ok(self.decoded.pop_front())
    }

    fn fraction_read(&self) -> f64 {
        let partial = self.decoded.len() as f64 / self.frame_count.max(1) as f64;
        let files_left = self.unread.len() + usize::from(self.first.is_some());
        1.0 - (files_left as f64 + partial) / self.file_count as f64
    }

    fn annotations(&self) -> Annotations {
        let only = self.first.as_ref().filter(|_| self.unread.is_empty());
        only.map(Document::annotations).unwrap_or_default()
    }
}
