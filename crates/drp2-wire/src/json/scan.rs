//! Walks along the commands of a document, in memory or through a window on its file.
//!
//! As with the [quick](super::quick) decoder, it gives up without a reason on what it cannot read.

use std::{borrow::Cow, fs::File, io::Read, ops::Range, path::Path};

use jiter::{Jiter, JiterError};
use serde::de::IgnoredAny;

use super::{
    decode_standard,
    quick::{self, Decoded},
};
use crate::source::BYTE_ORDER_MARK;

/// How much of a file is read at a time, unless one command is longer.
const CHUNK_BYTES: usize = 256 << 10;

/// The text is malformed, has a value past the limit, or could not be read.
pub(super) struct GaveUp;

/// The part of a file that has yet to become text.
struct Unread {
    file: File,
    /// Between reads, the start of a character that a chunk cut in two.
    bytes: Vec<u8>,
    limit_bytes: u64,
}

pub(super) struct Scan<'a> {
    window: Cow<'a, str>,
    /// How much text came before the window, and how much of the window has been read.
    dropped: usize,
    at: usize,
    unread: Option<Unread>,
    has_next: bool,
    /// The text up to the first command.
    head: String,
}

/// One element of `commands`.
pub(super) struct Element<'a, T> {
    pub(super) value: T,
    pub(super) text: &'a str,
    offset: usize,
}

impl<T> Element<'_, T> {
    /// Its place in the document, not counting a byte order mark.
    pub(super) fn span(&self) -> Range<usize> {
        self.offset..self.offset + self.text.len()
    }
}

impl<'a> Scan<'a> {
    pub(super) fn of_text(text: &'a str) -> Result<Self, GaveUp> {
        Self::new(text.into(), None).enter()
    }

    pub(super) fn of_file(path: &Path, limit_bytes: u64) -> Result<Self, GaveUp> {
        let file = File::open(path).map_err(|_| GaveUp)?;
        let mut scan = Self::new("".into(), Some(Unread { file, bytes: Vec::new(), limit_bytes }));
        scan.refill()?;
        if scan.window.starts_with(BYTE_ORDER_MARK) {
            scan.window.to_mut().remove(0);
        }
        scan.enter()
    }

    fn new(window: Cow<'a, str>, unread: Option<Unread>) -> Self {
        Self { window, dropped: 0, at: 0, unread, has_next: false, head: String::new() }
    }

    /// Moves to the first command.
    fn enter(mut self) -> Result<Self, GaveUp> {
        (self.has_next, self.at) = loop {
            match first_command(self.window.as_bytes()) {
                Ok(found) => break found.ok_or(GaveUp)?,
                Err(_) => self.refill()?,
            }
        };
        self.head = self.window[..self.at].to_owned();
        Ok(self)
    }

    /// The next command, decoded if it means the same whatever the document says of its target.
    #[inline]
    pub(super) fn next_command(&mut self) -> Result<Option<Element<'_, Option<Decoded>>>, GaveUp> {
        self.next(|text| match quick::command(text) {
            Some((decoded, length)) => Some((Some(decoded), length)),
            None => {
                let length = value_length(text)?;
                let command = decode_standard(&text[..length]).ok();
                Some((command.map(|command| Decoded { command, is_dialect: false }), length))
            }
        })
    }

    /// The next command, as text alone.
    pub(super) fn next_text(&mut self) -> Result<Option<Element<'_, ()>>, GaveUp> {
        self.next(|text| Some(((), value_length(text)?)))
    }

    #[inline]
    fn next<T>(
        &mut self,
        read: impl Fn(&str) -> Option<(T, usize)>,
    ) -> Result<Option<Element<'_, T>>, GaveUp> {
        if !self.has_next {
            return Ok(None);
        }
        loop {
            let start = self.at;
            if let Some((value, length)) = read(&self.window[start..]) {
                // Only a comma or a bracket proves that the window did not cut the value short.
                let mut after = Jiter::new(&self.window.as_bytes()[start + length..]);
                if let Ok(next) = after.array_step() {
                    self.has_next = next.is_some();
                    self.at += length + if self.has_next { after.current_index() } else { 0 };
                    let text = &self.window[start..start + length];
                    return Ok(Some(Element { value, text, offset: self.dropped + start }));
                }
            }
            self.refill()?;
        }
    }

    /// How much of the text has been read.
    pub(super) fn offset(&self) -> usize {
        self.dropped + self.at
    }

    /// After the last command: the document without its commands, and where they were.
    pub(super) fn into_envelope(mut self) -> Result<(String, Range<usize>), GaveUp> {
        let commands = self.head.len()..self.offset();
        while self.unread.is_some() {
            self.refill()?;
        }
        Ok((self.head + &self.window[self.at..], commands))
    }

    /// Drops what has been read, and at least doubles the rest.
    #[cold]
    fn refill(&mut self) -> Result<(), GaveUp> {
        let Unread { file, bytes, limit_bytes } = self.unread.as_mut().ok_or(GaveUp)?;
        let window = self.window.to_mut();
        window.drain(..self.at);
        self.dropped += std::mem::take(&mut self.at);
        if window.len() as u64 > *limit_bytes {
            return Err(GaveUp);
        }
        let wanted = window.len().max(CHUNK_BYTES);
        bytes.reserve(wanted);
        let count = file.take(wanted as u64).read_to_end(bytes).map_err(|_| GaveUp)?;
        let text = match simdutf8::compat::from_utf8(bytes) {
            Ok(text) => text,
            Err(error) if count == wanted && error.error_len().is_none() => {
                str::from_utf8(&bytes[..error.valid_up_to()]).map_err(|_| GaveUp)?
            }
            Err(_) => return Err(GaveUp),
        };
        window.push_str(text);
        bytes.drain(..text.len());
        if count < wanted {
            self.unread = None;
        }
        Ok(())
    }
}

/// Whether the array of commands has any, and where the first starts. `None` if there is no array.
fn first_command(text: &[u8]) -> Result<Option<(bool, usize)>, JiterError> {
    let mut jiter = Jiter::new(text);
    if jiter.peek()? == jiter::Peek::Object {
        let mut key = jiter.known_object()?;
        while key != Some("commands") {
            if key.is_none() {
                return Ok(None);
            }
            jiter.next_skip()?;
            key = jiter.next_key()?;
        }
    }
    let has_any = jiter.next_array()?.is_some();
    Ok(Some((has_any, jiter.current_index())))
}

/// The length of the JSON value that `text` starts with.
fn value_length(text: &str) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok().map(|_| values.byte_offset())
}
