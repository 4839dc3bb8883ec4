//! Reading files within the size limit, and turning an offset in one into a [`Place`].

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use crate::{
    Error, Place, Position, Result,
    error::{INPUT_SIZE, TEXT_ENCODING},
};

/// The most bytes that one file read whole, or one frame of a recording, may take.
pub const MAX_FRAME_BYTES: u64 = 2 << 30;

/// How many characters an excerpt shows on each side of a position.
const EXCERPT_CHARACTERS: usize = 60;

pub(crate) const BYTE_ORDER_MARK: char = '\u{feff}';

/// The file that some commands came from, kept so that an error can point into it.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) path: PathBuf,
    /// Whole lines of the file. Empty for a binary file.
    pub(crate) text: String,
    /// The number of the first line of `text`, or `None` for a binary file.
    first_line: Option<usize>,
}

impl Source {
    pub(crate) fn binary(path: &Path) -> Self {
        Self { path: path.to_owned(), text: String::new(), first_line: None }
    }

    pub(crate) fn lines(path: &Path, first_line: usize, mut text: String) -> Self {
        if text.starts_with(BYTE_ORDER_MARK) {
            text.remove(0);
        }
        Self { path: path.to_owned(), text, first_line: Some(first_line) }
    }

    pub(crate) fn whole(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let text = String::from_utf8(bytes).map_err(|error| {
            let position = Position::Byte(error.utf8_error().valid_up_to());
            Error::at(TEXT_ENCODING.error(), Place { path: path.to_owned(), position })
        })?;
        Ok(Self::lines(path, 1, text))
    }

    /// Where `part`, which is a slice of the text, starts in it.
    pub(crate) fn offset_of(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.text.as_ptr().addr()
    }

    /// The lines that are not blank, without the space around them.
    pub(crate) fn filled_lines(&self) -> impl Iterator<Item = &str> {
        self.text.lines().map(str::trim_ascii).filter(|line| !line.is_empty())
    }

    /// Refuses the first line that is not blank, if there is one.
    pub(crate) fn require_blank(&self, error: impl FnOnce() -> drp2_core::Error) -> Result {
        let line = self.filled_lines().next();
        line.map_or(Ok(()), |line| Err(self.refuse(error(), self.offset_of(line))))
    }

    pub(crate) fn place(&self, offset: usize) -> Place {
        let position = match self.first_line {
            Some(first_line) => text_position(&self.text, offset, first_line),
            None => Position::Byte(offset),
        };
        Place { path: self.path.clone(), position }
    }

    pub(crate) fn refuse(&self, error: drp2_core::Error, offset: usize) -> Error {
        Error::at(error, self.place(offset))
    }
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

pub(crate) fn within_limit(path: &Path, size_bytes: u64) -> Result {
    if size_bytes > MAX_FRAME_BYTES {
        return Err(Error::at(INPUT_SIZE.error(), Place::file(path)));
    }
    Ok(())
}

/// A file, which may be a pipe, that is read once from start to end.
#[derive(Debug)]
pub(crate) struct FileReader {
    pub(crate) path: PathBuf,
    reader: BufReader<File>,
    /// Zero for a pipe.
    size_bytes: u64,
    read_bytes: u64,
    lines_read: usize,
}

impl FileReader {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::io(path))?;
        let size_bytes = file.metadata().map_err(Error::io(path))?.len();
        let reader = BufReader::new(file);
        Ok(Self { path: path.to_owned(), reader, size_bytes, read_bytes: 0, lines_read: 0 })
    }

    /// The first bytes that are still unread.
    pub(crate) fn peek(&mut self) -> Result<&[u8]> {
        self.reader.fill_buf().map_err(Error::io(&self.path))
    }

    pub(crate) fn read_all(self) -> Result<Vec<u8>> {
        within_limit(&self.path, self.size_bytes)?;
        let mut bytes = Vec::with_capacity(self.size_bytes as usize);
        let mut limited = self.reader.take(MAX_FRAME_BYTES + 1);
        limited.read_to_end(&mut bytes).map_err(Error::io(&self.path))?;
        within_limit(&self.path, bytes.len() as u64)?;
        Ok(bytes)
    }

    /// Gathers lines up to and including the first for which `is_last` holds. The flag says
    /// whether there was such a line before the file ended.
    pub(crate) fn read_lines(&mut self, is_last: impl Fn(&str) -> bool) -> Result<(Source, bool)> {
        let (first_line, mut text, mut line) = (self.lines_read + 1, String::new(), Vec::new());
        let closed = loop {
            line.clear();
            let mut limited = (&mut self.reader).take(MAX_FRAME_BYTES + 1 - text.len() as u64);
            if limited.read_until(b'\n', &mut line).map_err(Error::io(&self.path))? == 0 {
                break false;
            }
            within_limit(&self.path, (text.len() + line.len()) as u64)?;
            let valid = self.utf8(&line)?;
            self.read_bytes += line.len() as u64;
            self.lines_read += 1;
            text += valid;
            if is_last(valid.trim_start_matches(BYTE_ORDER_MARK)) {
                break true;
            }
        };
        Ok((Source::lines(&self.path, first_line, text), closed))
    }

    /// A file that was cut short may end in the middle of a character, which is dropped.
    fn utf8<'a>(&self, line: &'a [u8]) -> Result<&'a str> {
        str::from_utf8(line).or_else(|error| {
            let valid = line.utf8_chunks().next().map_or("", |chunk| chunk.valid());
            let position = Position::Byte(self.read_bytes as usize + valid.len());
            let place = Place { path: self.path.clone(), position };
            let is_cut = error.error_len().is_none();
            is_cut.then_some(valid).ok_or_else(|| Error::at(TEXT_ENCODING.error(), place))
        })
    }

    pub(crate) fn fraction_read(&self) -> f64 {
        (self.read_bytes as f64 / self.size_bytes.max(1) as f64).min(1.0)
    }
}
