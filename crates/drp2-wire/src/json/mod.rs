//! DRP2 as JSON, exactly as strict as its schemas.

mod dialect;
mod document;
mod envelope;
pub(crate) mod lines;
pub(crate) mod long;
pub(crate) mod quick;
mod scan;
mod strict;
mod writer;

use std::{borrow::Cow, io, path::PathBuf};

use drp2_core::{
    Command, Rule,
    command::schema::{COMMAND_SHAPE, UNKNOWN_COMMAND},
};
use serde::Deserialize;
use serde_json::{error::Category, value::RawValue};

use dialect::Decoder;
pub use dialect::Dialect;
pub use document::Document;
pub use envelope::{Annotations, Metadata};
pub use lines::Recorder;
pub(crate) use strict::Text;
use strict::{Strict, Trail};
pub use writer::DocumentWriter;

use crate::{
    Error, MAX_FRAME_BYTES, Place, Result, Target,
    error::JSON_SYNTAX,
    source::{Source, text_position},
};

const NAME_KEY: &str = "\"cmd\"";

/// How much of serde's message is kept. It quotes the offending value, which may be a payload.
const DETAIL_CHARACTERS: usize = 800;

/// Decodes one command, and checks it against its schema. `target` gives meaning to the dialect's
/// `"canvas"`.
///
/// ```
/// use drp2_wire::json::{Dialect, read_command};
///
/// let command = read_command(r#"{"cmd": "EndRenderPass", "pass_id": 7}"#, Dialect::Standard, None)?;
/// assert_eq!(command.name(), "EndRenderPass");
/// # Ok::<(), drp2_wire::Error>(())
/// ```
pub fn read_command(
    text: &str,
    dialect: Dialect,
    target: Option<Target>,
) -> Result<Command<'static>> {
    read_command_within(text, dialect, target, MAX_FRAME_BYTES)
}

/// As [`read_command`], with another limit than [`MAX_FRAME_BYTES`] on the size of unpacked data.
pub fn read_command_within(
    text: &str,
    dialect: Dialect,
    target: Option<Target>,
    limit_bytes: u64,
) -> Result<Command<'static>> {
    Decoder::new(dialect, limit_bytes).decode(text, || target).map_err(|Fault { error, offset }| {
        Error::at(error, Place { path: PathBuf::new(), position: text_position(text, offset, 1) })
    })
}

/// Writes one command as one line of JSON.
pub fn write_command(mut output: impl io::Write, command: &Command) -> io::Result<()> {
    serde_json::to_writer(&mut output, command)?;
    output.write_all(b"\n")
}

/// An error, and its offset in the text that was being decoded.
#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) error: drp2_core::Error,
    offset: usize,
}

impl Fault {
    #[cold]
    fn new(shape: &'static Rule, text: &str, cause: &serde_json::Error, trail: Trail) -> Self {
        let message = cause.to_string();
        let suffix = format!(" at line {} column {}", cause.line(), cause.column());
        let message = message.strip_suffix(&suffix).unwrap_or(&message);
        // serde_json calls a number that is too large for its type a matter of syntax.
        let is_shape = cause.classify() == Category::Data || message == "number out of range";
        let rule = if is_shape { shape } else { JSON_SYNTAX };
        let message: String = message.chars().take(DETAIL_CHARACTERS).collect();
        let error = match trail.into_path() {
            path if path.is_empty() => rule.error().detail(message),
            path => rule.error().detail(format_args!("`{path}`: {message}")),
        };
        let earlier_lines = text.split_inclusive('\n').take(cause.line().saturating_sub(1));
        let offset = earlier_lines.map(str::len).sum::<usize>() + cause.column().saturating_sub(1);
        Self { error, offset }
    }

    pub(crate) fn in_command(mut self, index: usize) -> Self {
        self.error.command_index = Some(index);
        self
    }

    /// Places it in a file, given the `part` of that file which was being decoded.
    pub(crate) fn within(self, source: &Source, part: &str) -> Error {
        self.at(source, source.offset_of(part))
    }

    /// Places it in a file, given where the text that was being decoded starts.
    pub(crate) fn at(self, source: &Source, start: usize) -> Error {
        source.refuse(self.error, start + self.offset)
    }
}

impl From<drp2_core::Error> for Fault {
    fn from(error: drp2_core::Error) -> Self {
        Self { error, offset: 0 }
    }
}

/// Decodes all of `text` strictly. A value of the wrong shape breaks the rule `shape`.
pub(crate) fn parse<'a, T: Deserialize<'a>>(
    text: &'a str,
    shape: &'static Rule,
) -> Result<T, Fault> {
    let (mut json, trail) = (serde_json::Deserializer::from_str(text), Trail::default());
    let value = T::deserialize(Strict::new(&mut json, &trail, None));
    (value.and_then(|value| json.end().map(|()| value)))
        .map_err(|cause| Fault::new(shape, text, &cause, trail))
}

/// The value of `cmd` and the text after it, when it is the first field and is plainly written.
#[inline]
fn leading_name(text: &str) -> Option<(&str, &str)> {
    let rest = match text.strip_prefix("{\"cmd\"") {
        Some(rest) => rest,
        None => after(NAME_KEY, after("{", text)?)?,
    };
    name_after_key(rest)
}

#[inline]
fn name_after_key(text: &str) -> Option<(&str, &str)> {
    let rest = after("\"", after(":", text)?)?;
    let (name, rest) = rest.split_at(rest.bytes().position(|byte| !byte.is_ascii_alphabetic())?);
    Some((name, rest.strip_prefix('"')?))
}

/// The text after `token`, if nothing but space comes before that.
#[inline]
fn after<'a>(token: &str, text: &'a str) -> Option<&'a str> {
    let space = text.bytes().position(|byte| !matches!(byte, b' ' | b'\t' | b'\r' | b'\n'))?;
    text[space..].strip_prefix(token)
}

fn command_name(text: &str) -> Result<Cow<'_, str>, Fault> {
    #[derive(Deserialize)]
    #[serde(expecting = "a command object")]
    struct Tagged<'a> {
        #[serde(borrow)]
        cmd: Text<'a>,
    }
    match leading_name(text) {
        Some((name, _)) => Ok(name.into()),
        None => Ok(parse::<Tagged>(text, COMMAND_SHAPE)?.cmd.0),
    }
}

/// Decodes one command that is written as the schemas say.
fn decode_standard(text: &str) -> Result<Command<'static>, Fault> {
    let name = command_name(text)?;
    let (mut json, trail) = (serde_json::Deserializer::from_str(text), Trail::default());
    let fields = Strict::new(&mut json, &trail, Some("cmd"));
    let Some(command) = Command::deserialize_fields(&name, fields) else {
        parse::<&RawValue>(text, COMMAND_SHAPE)?;
        let name: String = name.chars().take(DETAIL_CHARACTERS).collect();
        return Err(UNKNOWN_COMMAND.error().detail(format_args!("`{name}`")).into());
    };
    (command.and_then(|command| json.end().map(|()| command)))
        .map_err(|cause| Fault::new(COMMAND_SHAPE, text, &cause, trail))
        .and_then(|command| Ok(command.check_schema().map(|()| command)?))
        .map_err(|mut fault| {
            fault.error.command = Command::NAMES.iter().copied().find(|known| *known == name);
            fault
        })
}
