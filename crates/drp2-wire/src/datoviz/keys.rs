//! Fields as the flattened keys of one line of a recording, such as `ct0_format`.

use std::{cell::Cell, fmt};

use drp2_core::{Result, command::schema::COMMAND_SHAPE};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    bytes::TEXT_BYTES,
    field::{Cursor, Reader, Scalar, Writer, fits},
};
use crate::{
    error::RECORDING_LINE,
    json::{self, Text, quick},
};

/// The keys of one line. As in Datoviz, those that no field asks for are ignored.
#[derive(Default)]
pub(crate) struct Record<'a> {
    fields: Vec<(Text<'a>, &'a str)>,
    /// Where the next search starts. Keys are mostly asked for in the order that they are written.
    next: Cell<usize>,
}

impl<'a> Record<'a> {
    /// Becomes the record of `line`.
    pub(crate) fn read(&mut self, line: &'a str) -> Result<(), json::Fault> {
        self.fields.clear();
        self.next.set(0);
        if quick::members(line, |key, value| self.fields.push((Text(key.into()), value))).is_none()
        {
            *self = json::parse(line, RECORDING_LINE)?;
        }
        Ok(())
    }

    fn get(&self, key: &str) -> Option<&'a str> {
        let mut order = (self.next.get()..self.fields.len()).chain(0..self.next.get());
        let index = order.find(|&index| self.fields[index].0.0 == key)?;
        self.next.set(index);
        Some(self.fields[index].1)
    }
}

impl<'de> Deserialize<'de> for Record<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self { fields: Vec::with_capacity(16), next: Cell::new(0) })
    }
}

impl<'de> Visitor<'de> for Record<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<_, &RawValue>()? {
            self.fields.push((key, value.get()));
        }
        Ok(self)
    }
}

/// A line that is being written, without its closing brace.
#[derive(Default)]
pub(crate) struct Line(pub(crate) Vec<u8>);

/// Walks over fields by key, reading from a [`Record`] or writing to a [`Line`].
pub(crate) struct Keyed<L> {
    pub(crate) line: L,
    pattern: String,
    indices: Vec<usize>,
    /// The key of the current field, kept between fields to save allocating it.
    key: String,
}

impl<L> Keyed<L> {
    pub(crate) fn new(line: L) -> Self {
        Self { line, pattern: String::new(), indices: Vec::new(), key: String::new() }
    }

    /// Brings `key` up to date.
    fn spell_key(&mut self) {
        self.key.clear();
        let mut rest = self.pattern.as_str();
        for &index in &self.indices {
            let at = rest.bytes().position(|byte| byte == b'#').unwrap_or(rest.len());
            self.key += &rest[..at];
            self.key += itoa::Buffer::new().format(index);
            rest = rest.get(at + 1..).unwrap_or_default();
        }
        self.key += rest;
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

impl<'a> Keyed<Record<'a>> {
    pub(crate) fn optional<T: Deserialize<'a>>(&self, key: &str) -> Result<Option<T>> {
        let parse = |text| quick::value(text).map_or_else(|| json::parse(text, COMMAND_SHAPE), Ok);
        let value = self.line.get(key).map(parse);
        value.transpose().map_err(|json::Fault { error, .. }| {
            let detail = format!("`{key}`: {}", error.detail.as_deref().unwrap_or_default());
            error.detail(detail)
        })
    }

    pub(crate) fn required<T: Deserialize<'a>>(&self, key: &str) -> Result<T> {
        let missing = || COMMAND_SHAPE.error().detail(format_args!("missing field `{key}`"));
        self.optional(key)?.ok_or_else(missing)
    }
}

impl Reader for Keyed<Record<'_>> {
    fn is_present(&mut self) -> bool {
        self.spell_key();
        self.line.get(&self.key).is_some()
    }

    fn scalar<T: Scalar>(&mut self) -> Result<T> {
        self.spell_key();
        let plain = self.line.get(&self.key).and_then(|text| text.parse().ok());
        plain.map_or_else(|| self.required(&self.key), Ok)
    }

    fn text(&mut self) -> Result<String> {
        self.spell_key();
        self.required(&self.key)
    }
}

/// Datoviz's reader searches for exact text, so there are no spaces.
fn put(line: &mut Vec<u8>, key: &str, value: impl Serialize) {
    line.extend_from_slice(if line.is_empty() { b"{\"" } else { b",\"" });
    line.extend_from_slice(key.as_bytes());
    line.extend_from_slice(b"\":");
    serde_json::to_writer(line, &value).expect("numbers and strings are always JSON");
}

impl Keyed<Line> {
    pub(crate) fn put(&mut self, key: &str, value: impl Serialize) {
        put(&mut self.line.0, key, value);
    }
}

impl Writer for Keyed<Line> {
    fn scalar<T: Scalar>(&mut self, value: T) {
        self.spell_key();
        put(&mut self.line.0, &self.key, value);
    }

    fn text(&mut self, text: &str) -> Result {
        self.spell_key();
        // Datoviz's reader knows no escapes.
        let is_plain = !text.contains(|c: char| c < ' ' || c == '"' || c == '\\');
        fits(is_plain && text.len() < TEXT_BYTES, &self.key)?;
        put(&mut self.line.0, &self.key, text);
        Ok(())
    }
}
