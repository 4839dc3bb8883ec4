//! Fields as the flattened keys of one line of a recording, such as `ct0_format`.

use std::fmt::Write;

use drp2_core::{Result, command::schema::COMMAND_SHAPE};
use foldhash::HashMap;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::{
    bytes::TEXT_BYTES,
    field::{Cursor, Reader, Scalar, Writer, fits},
};
use crate::json::{self, Text};

/// The keys of one line. As in Datoviz, those that no field asks for are ignored.
pub(crate) type Record<'a> = HashMap<Text<'a>, &'a RawValue>;

/// Walks over fields by key, reading from a [`Record`] or writing to a `String`.
pub(crate) struct Keyed<L> {
    pub(crate) line: L,
    pattern: String,
    indices: Vec<usize>,
}

impl<L> Keyed<L> {
    pub(crate) fn new(line: L) -> Self {
        Self { line, pattern: String::new(), indices: Vec::new() }
    }

    fn key(&self) -> String {
        let mut parts = self.pattern.split('#');
        let mut key = parts.next().unwrap_or_default().to_owned();
        for (index, part) in self.indices.iter().zip(parts) {
            let _ = write!(key, "{index}{part}");
        }
        key
    }
}

impl<L> Cursor for Keyed<L> {
    const IS_KEYED: bool = true;

    fn inside<T>(&mut self, key: &'static str, visit: impl FnOnce(&mut Self) -> T) -> T {
        self.pattern += key;
        let result = visit(self);
        self.pattern.truncate(self.pattern.len() - key.len());
        result
    }

    fn element<T>(&mut self, index: usize, visit: impl FnOnce(&mut Self) -> T) -> T {
        self.indices.push(index);
        let result = visit(self);
        self.indices.pop();
        result
    }
}

impl Keyed<Record<'_>> {
    pub(crate) fn optional<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let value = self.line.get(key).map(|raw| json::parse(raw.get(), COMMAND_SHAPE));
        value.transpose().map_err(|json::Fault { error, .. }| {
            let detail = format!("`{key}`: {}", error.detail.as_deref().unwrap_or_default());
            error.detail(detail)
        })
    }

    pub(crate) fn required<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        let missing = || COMMAND_SHAPE.error().detail(format_args!("missing field `{key}`"));
        self.optional(key)?.ok_or_else(missing)
    }
}

impl Reader for Keyed<Record<'_>> {
    fn is_present(&mut self) -> bool {
        self.line.contains_key(self.key().as_str())
    }

    fn scalar<T: Scalar>(&mut self) -> Result<T> {
        self.required(&self.key())
    }

    fn text(&mut self) -> Result<String> {
        self.required(&self.key())
    }
}

impl Keyed<String> {
    /// Datoviz's reader searches for exact text, so there are no spaces.
    pub(crate) fn put(&mut self, key: &str, value: impl serde::Serialize) {
        let separator = if self.line.is_empty() { '{' } else { ',' };
        let value = serde_json::to_string(&value).unwrap_or_default();
        let _ = write!(self.line, "{separator}\"{key}\":{value}");
    }
}

impl Writer for Keyed<String> {
    fn scalar<T: Scalar>(&mut self, value: T) {
        self.put(&self.key(), value);
    }

    fn text(&mut self, text: &str) -> Result {
        // Datoviz's reader knows no escapes.
        let is_plain = !text.contains(|c: char| c < ' ' || c == '"' || c == '\\');
        fits(is_plain && text.len() < TEXT_BYTES, &self.key())?;
        self.put(&self.key(), text);
        Ok(())
    }
}
