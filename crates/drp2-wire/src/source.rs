//! Reading files within the size limit, and turning an offset in one into a [`Place`].

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    ops::Range,
    path::{Path, PathBuf},
};

use drp2_core::Rule;

use crate::{
    Error, Place, Position, Result,
    error::{TEXT_ENCODING, too_large},
};

/// The default limit on the bytes of one frame, or of one file that is read whole.
pub const MAX_FRAME_BYTES: u64 = 2 << 30;

/// How many characters an excerpt shows on each side of a position.
const EXCERPT_CHARACTERS: usize = 60;

const BUFFER_BYTES: usize = 64 << 10;

pub(crate) const BYTE_ORDER_MARK: char = '\u{feff}';

/// The file that some commands came from, kept so that an error can point into it.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) path: PathBuf,
    /// Whole lines of the file, if they are kept.
    pub(crate) text: String,
    kind: SourceKind,
}

#[derive(Clone, Copy, Debug)]
enum SourceKind {
    Binary,
    /// The text is kept, and starts at this line.
    Lines(usize),
    /// The text is too long to keep, and is read again to find a place.
    OnDisk,
}

impl Source {
    pub(crate) fn binary(path: &Path) -> Self {
        Self { path: path.to_owned(), text: String::new(), kind: SourceKind::Binary }
    }

    pub(crate) fn on_disk(path: &Path) -> Self {
        Self { kind: SourceKind::OnDisk, ..Self::binary(path) }
    }

    pub(crate) fn lines(path: &Path, first_line: usize, mut text: String) -> Self {
        if text.starts_with(BYTE_ORDER_MARK) {
            text.remove(0);
        }
        Self { path: path.to_owned(), text, kind: SourceKind::Lines(first_line) }
    }

    pub(crate) fn whole(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let text = String::from_utf8(bytes)
            .map_err(|error| not_text(path, error.utf8_error().valid_up_to()))?;
        Ok(Self::lines(path, 1, text))
    }

    /// Where `part`, which is a slice of the text, starts in it.
    pub(crate) fn offset_of(&self, part: &str) -> usize {
        span_in(&self.text, part).start
    }

    /// The lines that are not blank, without the space around them.
    pub(crate) fn filled_lines(&self) -> impl Iterator<Item = &str> {
        let ends = memchr::memchr_iter(b'\n', self.text.as_bytes()).chain([self.text.len()]);
        let mut start = 0;
        let lines = ends.map(move |end| &self.text[std::mem::replace(&mut start, end + 1)..end]);
        lines.map(str::trim_ascii).filter(|line| !line.is_empty())
    }

    /// Refuses the first line that is not blank, if there is one.
    pub(crate) fn require_blank(&self, error: impl FnOnce() -> drp2_core::Error) -> Result {
        let line = self.filled_lines().next();
        line.map_or(Ok(()), |line| Err(self.refuse(error(), self.offset_of(line))))
    }

    pub(crate) fn place(&self, offset: usize) -> Place {
        let position = match self.kind {
            SourceKind::Binary => Position::Byte(offset),
            SourceKind::Lines(first_line) => text_position(&self.text, offset, first_line),
            SourceKind::OnDisk => {
                position_on_disk(&self.path, offset).unwrap_or(Position::Byte(offset))
            }
        };
        Place { path: self.path.clone(), position }
    }

    pub(crate) fn refuse(&self, error: drp2_core::Error, offset: usize) -> Error {
        Error::at(error, self.place(offset))
    }
}

/// Where `part`, which is a slice of `text`, lies in it.
pub(crate) fn span_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

fn not_text(path: &Path, offset: usize) -> Error {
    let place = Place { path: path.to_owned(), position: Position::Byte(offset) };
    Error::at(TEXT_ENCODING.error(), place)
}

/// As [`text_position`] on a whole file, holding only the text around `offset`.
fn position_on_disk(path: &Path, offset: usize) -> io::Result<Position> {
    const NEAR_BYTES: usize = (EXCERPT_CHARACTERS + 1) * char::MAX_LEN_UTF8;
    let starts_character = |byte: &u8| byte & 0xc0 != 0x80;
    let mut file = BufReader::new(File::open(path)?);
    if file.fill_buf()?.starts_with(BYTE_ORDER_MARK.to_string().as_bytes()) {
        file.consume(BYTE_ORDER_MARK.len_utf8());
    }
    let (mut bytes, mut first_line, mut characters) = (file.bytes(), 1, 0);
    let far_bytes = offset.saturating_sub(NEAR_BYTES);
    for byte in bytes.by_ref().take(far_bytes) {
        match byte? {
            b'\n' => (first_line, characters) = (first_line + 1, 0),
            byte => characters += usize::from(starts_character(&byte)),
        }
    }
    let near: Vec<u8> = bytes.take(2 * NEAR_BYTES).collect::<io::Result<_>>()?;
    let start = near.iter().position(starts_character).unwrap_or(0);
    let text = String::from_utf8_lossy(&near[start..]);
    let mut position = text_position(&text, (offset - far_bytes).saturating_sub(start), first_line);
    if let Position::Text { line, column, .. } = &mut position
        && *line == first_line
    {
        *column += characters;
    }
    Ok(position)
}

pub(crate) fn text_position(text: &str, offset: usize, first_line: usize) -> Position {
    let boundary = (0..=offset.min(text.len())).rfind(|&at| text.is_char_boundary(at));
    let (earlier, later) = text.split_at(boundary.unwrap_or(0));
    let before = earlier.rsplit('\n').next().unwrap_or_default();
    let after = later.lines().next().unwrap_or_default();
    let length = before.chars().count();
    Position::Text {
        line: first_line + earlier.matches('\n').count(),
        column: length + 1,
        before: before.chars().skip(length.saturating_sub(EXCERPT_CHARACTERS)).collect(),
        after: after.chars().take(EXCERPT_CHARACTERS).collect(),
    }
}

#[inline]
pub(crate) fn within_limit(path: &Path, size_bytes: u64, limit_bytes: u64) -> Result {
    if size_bytes > limit_bytes {
        return Err(Error::at(too_large(limit_bytes), Place::file(path)));
    }
    Ok(())
}

/// A file, which may be a pipe, that is read once from start to end.
#[derive(Debug)]
pub(crate) struct FileReader {
    pub(crate) path: PathBuf,
    reader: BufReader<File>,
    /// Zero for a pipe.
    pub(crate) size_bytes: u64,
    /// The most that is held at once.
    pub(crate) limit_bytes: u64,
    read_bytes: usize,
    lines_read: usize,
}

impl FileReader {
    pub(crate) fn open(path: &Path, limit_bytes: u64) -> Result<Self> {
        let file = File::open(path).map_err(Error::io(path))?;
        let size_bytes = file.metadata().map_err(Error::io(path))?.len();
        let (path, reader) = (path.to_owned(), BufReader::with_capacity(BUFFER_BYTES, file));
        Ok(Self { path, reader, size_bytes, limit_bytes, read_bytes: 0, lines_read: 0 })
    }

    /// Refuses a file that holds nothing, which breaks `rule`.
    pub(crate) fn require_contents(&mut self, rule: &'static Rule) -> Result {
        if self.peek()?.is_empty() {
            return Err(Error::at(
                rule.error().detail("the file is empty"),
                Place::file(&self.path),
            ));
        }
        Ok(())
    }

    /// The first bytes that are still unread.
    pub(crate) fn peek(&mut self) -> Result<&[u8]> {
        self.reader.fill_buf().map_err(Error::io(&self.path))
    }

    pub(crate) fn read_all(self) -> Result<Vec<u8>> {
        let Self { path, reader, size_bytes, limit_bytes, .. } = self;
        within_limit(&path, size_bytes, limit_bytes)?;
        let mut bytes = Vec::new();
        let room = bytes.try_reserve_exact(size_bytes as usize).map_err(io::Error::from);
        let mut limited = reader.take(limit_bytes.saturating_add(1));
        room.and_then(|()| limited.read_to_end(&mut bytes)).map_err(Error::io(&path))?;
        within_limit(&path, bytes.len() as u64, limit_bytes)?;
        Ok(bytes)
    }

    /// Gathers lines up to and including the first for which `is_last` holds, which is asked of
    /// those that are not blank. The flag says whether there was one before the file ended.
    pub(crate) fn read_lines(
        &mut self,
        mut is_last: impl FnMut(&[u8]) -> bool,
    ) -> Result<(Source, bool)> {
        let (first_line, mut bytes) = (self.lines_read + 1, Vec::new());
        let closed = loop {
            let start = bytes.len();
            if !self.read_line(&mut bytes)? {
                break false;
            }
            let line = &bytes[start..];
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
            if !line.trim_ascii().is_empty() && is_last(line) {
                break true;
            }
        };
        let offset = self.read_bytes;
        self.read_bytes += bytes.len();
        let text = String::from_utf8(bytes).or_else(|error| {
            let (cause, bytes) = (error.utf8_error(), error.as_bytes());
            // A file that was cut short may end in the middle of a character, which is dropped.
            let is_cut = cause.error_len().is_none();
            let whole = is_cut.then(|| String::from_utf8_lossy(&bytes[..cause.valid_up_to()]));
            whole
                .map(String::from)
                .ok_or_else(|| not_text(&self.path, offset + cause.valid_up_to()))
        })?;
        Ok((Source::lines(&self.path, first_line, text), closed))
    }

    /// Appends a line. False at the end of the file.
    fn read_line(&mut self, bytes: &mut Vec<u8>) -> Result<bool> {
        let start = bytes.len();
        loop {
            let buffer = self.reader.fill_buf().map_err(Error::io(&self.path))?;
            let end = memchr::memchr(b'\n', buffer);
            let length = end.map_or(buffer.len(), |end| end + 1);
            within_limit(&self.path, (bytes.len() + length) as u64, self.limit_bytes)?;
            bytes.extend_from_slice(&buffer[..length]);
            self.reader.consume(length);
            if end.is_some() || length == 0 {
                self.lines_read += 1;
                return Ok(bytes.len() > start);
            }
        }
    }

    pub(crate) fn fraction_read(&self) -> f64 {
        (self.read_bytes as f64 / self.size_bytes.max(1) as f64).min(1.0)
    }
}
