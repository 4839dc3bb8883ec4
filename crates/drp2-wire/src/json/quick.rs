//! Decodes a valid command in one pass over jiter's tokens, and explains nothing.
//!
//! It may decline any text. The [strict](super::strict) decoder then has the last word, so verdicts
//! and the places of errors never come from here. What it accepts, that decoder must accept alike.

use std::{fmt, sync::LazyLock};

use drp2_core::{
    Command, Id,
    command::{FloatRect, SetScissor},
};
use jiter::{Jiter, JiterError, NumberAny, NumberInt};
use memchr::memmem::Finder;
use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, SeqAccess,
    Visitor,
    value::{MapAccessDeserializer, SeqDeserializer, StrDeserializer},
};

use super::{
    NAME_KEY, dialect::zero_by_default, leading_name, name_after_key, strict::visit_number,
};
use crate::datoviz::scissor_pixels;

/// A command that is within its schema.
pub(super) struct Decoded {
    pub(super) command: Command<'static>,
    /// Whether only Datoviz's dialect spells it so.
    pub(super) is_dialect: bool,
}

/// The command that `text` starts with, and its length in bytes.
#[inline]
pub(super) fn command(text: &str) -> Option<(Decoded, usize)> {
    let mut fields = CommandFields::new(text)?;
    let name = fields.name;
    match Command::deserialize_fields(name, MapAccessDeserializer::new(&mut fields))? {
        Ok(command) if command.check_schema().is_ok() => Some(fields.finish(command, text)),
        _ if name == "SetScissor" => fractional_scissor(text),
        _ => None,
    }
}

fn fractional_scissor(text: &str) -> Option<(Decoded, usize)> {
    #[derive(serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Fractional {
        pass_id: Id,
        x: f64,
        y: f64,
        width: f64,
        height: f64,
    }
    let mut fields = CommandFields { is_dialect: true, ..CommandFields::new(text)? };
    let Fractional { pass_id, x, y, width, height } =
        Deserialize::deserialize(MapAccessDeserializer::new(&mut fields)).ok()?;
    let [x, y, width, height] = [x, y, width, height].map(|edge| edge as f32);
    let pixels = scissor_pixels(FloatRect { x, y, width, height });
    let (x, y) = (pixels.x.try_into().ok()?, pixels.y.try_into().ok()?);
    let scissor = SetScissor { pass_id, x, y, width: pixels.width, height: pixels.height };
    Some(fields.finish(Command::SetScissor(scissor), text))
}

/// Decodes all of `text`.
pub(crate) fn value<'a, T: Deserialize<'a>>(text: &'a str) -> Option<T> {
    let mut tokens = Tokens::new(text.as_bytes());
    T::deserialize(&mut tokens).ok().filter(|_| tokens.jiter.finish().is_ok())
}

#[derive(Debug)]
struct Declined;

type Result<T> = std::result::Result<T, Declined>;

impl fmt::Display for Declined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("declined")
    }
}

impl std::error::Error for Declined {}

impl de::Error for Declined {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self
    }
}

impl From<JiterError> for Declined {
    fn from(_: JiterError) -> Self {
        Self
    }
}

struct Tokens<'a> {
    /// What `jiter` reads.
    text: &'a [u8],
    jiter: Jiter<'a>,
}

impl<'a> Tokens<'a> {
    #[inline]
    fn new(text: &'a [u8]) -> Self {
        Self { text, jiter: Jiter::new(text) }
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text[self.jiter.current_index()..]
    }

    #[inline(always)]
    fn key(&mut self, is_first: &mut bool) -> Result<Option<&str>> {
        Ok(if std::mem::take(is_first) {
            self.jiter.next_object()?
        } else {
            self.jiter.next_key()?
        })
    }

    /// A string's bytes up to the next quote, unchecked. It is for a reader that refuses
    /// backslashes and control characters itself, as base64 does, and so need not scan twice.
    #[inline]
    fn raw_string(&mut self) -> Result<&'a [u8]> {
        self.jiter.peek()?;
        let rest = self.rest().strip_prefix(b"\"").ok_or(Declined)?;
        let length = memchr::memchr(b'"', rest).ok_or(Declined)?;
        *self = Self::new(&rest[length + 1..]);
        Ok(&rest[..length])
    }

    fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        let digits = str::from_utf8(self.jiter.next_number_bytes()?);
        digits.ok().and_then(|digits| digits.parse().ok()).ok_or(Declined)
    }
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            self.deserialize_u64(visitor)
        }
    )*};
}

macro_rules! floats {
    ($($method:ident => $visit:ident($type:ty),)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            let number: $type = self.number()?;
            if number.is_finite() { visitor.$visit(number) } else { Err(Declined) }
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Tokens<'_> {
    type Error = Declined;

    serde::forward_to_deserialize_any! {
        i8 i16 i64 char byte_buf unit unit_struct newtype_struct tuple tuple_struct map identifier
        ignored_any
    }

    integers! { deserialize_u8 deserialize_u16 deserialize_u32 deserialize_i32 }

    floats! { deserialize_f32 => visit_f32(f32), deserialize_f64 => visit_f64(f64), }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(Declined)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_bool(self.jiter.next_bool()?)
    }

    #[inline]
    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let first = self.jiter.peek()?;
        match self.jiter.known_number(first) {
            Ok(NumberAny::Int(NumberInt::Int(number))) => visitor.visit_i64(number),
            Ok(NumberAny::Float(number)) => visit_number(visitor, number),
            // Past `i64`, jiter gives up without moving on.
            Err(_) => visitor.visit_u64(self.number()?),
            #[allow(unreachable_patterns, reason = "another crate may turn on big integers")]
            Ok(_) => Err(Declined),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_str(self.jiter.next_str()?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    /// Only base64 asks for bytes.
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_bytes(self.raw_string()?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(Members { tokens: self, is_first: true })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_map(Members { tokens: self, is_first: true })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _tokens: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_enum(StrDeserializer::new(self.jiter.next_str()?))
    }
}

/// Those of an array, or of an object inside a command.
struct Members<'t, 'a> {
    tokens: &'t mut Tokens<'a>,
    is_first: bool,
}

impl<'de> SeqAccess<'de> for Members<'_, '_> {
    type Error = Declined;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let jiter = &mut self.tokens.jiter;
        let next = if std::mem::take(&mut self.is_first) {
            jiter.next_array()
        } else {
            jiter.array_step()
        };
        next?.map(|_| seed.deserialize(&mut *self.tokens)).transpose()
    }
}

impl<'de> MapAccess<'de> for Members<'_, '_> {
    type Error = Declined;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let key = self.tokens.key(&mut self.is_first)?;
        key.map(|key| seed.deserialize(StrDeserializer::new(key))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(&mut *self.tokens)
    }
}

/// Where the value of the latest key comes from.
#[derive(Clone, Copy, PartialEq)]
enum Value {
    Written,
    /// One id is written where a list belongs.
    ListOfOne,
    /// The object has ended, and the key was left out.
    Zero,
}

/// The fields of a command but `cmd`, with the dialect's frequent spellings made standard.
struct CommandFields<'a> {
    tokens: Tokens<'a>,
    name: &'a str,
    is_first: bool,
    has_passed_name: bool,
    value: Value,
    /// The fields that the dialect may leave out, and a bit for each that is still to come.
    omissible: &'static [&'static str],
    missing: u8,
    is_dialect: bool,
}

impl<'a> CommandFields<'a> {
    #[inline(always)]
    fn new(text: &'a str) -> Option<Self> {
        let (name, rest, has_passed_name) = match leading_name(text) {
            Some((name, rest)) => (name, rest, true),
            None => (nearby_name(text).or_else(|| distant_name(text).ok())?, text, false),
        };
        let omissible = zero_by_default(name);
        Some(Self {
            tokens: Tokens::new(rest.as_bytes()),
            name,
            is_first: !has_passed_name,
            has_passed_name,
            value: Value::Written,
            omissible,
            missing: (1 << omissible.len()) - 1,
            is_dialect: false,
        })
    }

    #[inline]
    fn finish(self, command: Command<'static>, text: &str) -> (Decoded, usize) {
        (Decoded { command, is_dialect: self.is_dialect }, text.len() - self.tokens.rest().len())
    }

    fn pass_over(&mut self, expected: &str) -> Result<()> {
        (self.tokens.jiter.next_str()? == expected).then_some(()).ok_or(Declined)
    }
}

/// What looks like the value of `cmd`, when other keys come before it. Reading the fields in
/// order then shows whether it is.
fn nearby_name(text: &str) -> Option<&str> {
    // The bound keeps a long run of commands that have no `cmd` from taking quadratic time.
    const NEAR_BYTES: usize = 256;
    static KEY: LazyLock<Finder> = LazyLock::new(|| Finder::new(NAME_KEY));
    let start = KEY.find(&text.as_bytes()[..text.len().min(NEAR_BYTES)])?;
    name_after_key(&text[start + NAME_KEY.len()..]).map(|(name, _)| name)
}

/// The same, past fields of any length.
fn distant_name(text: &str) -> Result<&str> {
    let (mut tokens, mut is_first) = (Tokens::new(text.as_bytes()), true);
    loop {
        match tokens.key(&mut is_first)?.ok_or(Declined)? {
            "cmd" => return str::from_utf8(tokens.raw_string()?).map_err(|_| Declined),
            "data" => _ = tokens.raw_string()?,
            _ => tokens.jiter.next_skip()?,
        }
    }
}

impl<'de> MapAccess<'de> for CommandFields<'_> {
    type Error = Declined;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let key = loop {
            if self.value == Value::Zero {
                let next = self.omissible.get(self.missing.trailing_zeros() as usize);
                let Some(&key) = next else { return Ok(None) };
                (self.missing, self.is_dialect) = (self.missing & (self.missing - 1), true);
                break key;
            }
            match self.tokens.key(&mut self.is_first)? {
                None if self.has_passed_name => self.value = Value::Zero,
                None => return Err(Declined),
                Some("cmd") if !self.has_passed_name => {
                    self.pass_over(self.name)?;
                    self.has_passed_name = true;
                }
                Some("data_encoding")
                    if !self.is_dialect && matches!(self.name, "WriteBuffer" | "WriteTexture") =>
                {
                    self.pass_over("base64")?;
                    self.is_dialect = true;
                }
                Some("command_buffer_id") if self.name == "QueueSubmit" => {
                    (self.value, self.is_dialect) = (Value::ListOfOne, true);
                    break "command_buffer_ids";
                }
                Some(key) => {
                    if let Some(index) = self.omissible.iter().position(|known| *known == key) {
                        self.missing &= !(1 << index);
                    }
                    self.value = Value::Written;
                    return seed.deserialize(StrDeserializer::new(key)).map(Some);
                }
            }
        };
        seed.deserialize(StrDeserializer::new(key)).map(Some)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        match self.value {
            Value::Written => seed.deserialize(&mut self.tokens),
            Value::ListOfOne => {
                let id = Id::deserialize(&mut self.tokens)?;
                seed.deserialize(SeqDeserializer::new([id].into_iter()))
            }
            Value::Zero => seed.deserialize(0_u32.into_deserializer()),
        }
    }
}

/// Whether the first key of the object that `text` starts with is one of these.
pub(super) fn starts_with_key(text: &[u8], keys: &[&str]) -> bool {
    Jiter::new(text).next_object().is_ok_and(|key| key.is_some_and(|key| keys.contains(&key)))
}

/// Gives `member` each key of an object that has no escapes, and the text of its value.
pub(crate) fn members<'a>(text: &'a str, mut member: impl FnMut(&'a str, &'a str)) -> Option<()> {
    if memchr::memchr(b'\\', text.as_bytes()).is_some() {
        return None;
    }
    let span = |key: &[u8]| {
        let start = key.as_ptr().addr() - text.as_ptr().addr();
        start..start + key.len()
    };
    let mut jiter = Jiter::new(text.as_bytes());
    let mut next = jiter.next_object_bytes().ok()?.map(span);
    while let Some(key) = next {
        let first = jiter.peek().ok()?;
        let start = jiter.current_index();
        jiter.known_skip(first).ok()?;
        member(text.get(key)?, text.get(start..jiter.current_index())?);
        next = jiter.next_key_bytes().ok()?.map(span);
    }
    jiter.finish().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::{Decoder, Dialect};

    const STANDARD: &str = include_str!("../../tests/wire/sample.jsonl");
    const DIALECT: &str = r#"{"cmd":"Draw","pass_id":1,"vertex_count":3,"instance_count":1}
        {"cmd":"DrawIndexed","pass_id":1,"index_count":3,"instance_count":1,"base_vertex":-2}
        {"cmd":"SetScissor","pass_id":1,"x":-0.6,"y":2,"width":7.25,"height":0}
        {"cmd":"QueueSubmit","command_buffer_id":17293822569102704640}
        {"cmd":"WriteBuffer","buffer_id":1,"offset":0,"size":1,"data":"AQ==","data_encoding":"base64"}"#;

    /// What edits put into a command, apart from parts of others.
    const PIECES: &str = r#"- 0 -0 .0 .5 e1 e-1 e40 e999 9223372036854775808 18446744073709551616 \
        \" \u0041 \ud800 \/ " , : { } [ ] null true NaN é = "cmd":"Draw", "first_vertex":1,
        "data_encoding":"base64", "command_buffer_id":1, "command_buffer_ids":[1], "data":"\"","#;

    /// Each command as it is, and with its keys sorted and spaced out.
    fn spellings(lines: &str) -> impl Iterator<Item = String> {
        let spaced = |line: &str| format!("{:#}", line.parse::<serde_json::Value>().unwrap());
        lines.lines().flat_map(move |line| [line.trim().to_owned(), spaced(line)])
    }

    #[test]
    fn plain_commands_are_not_declined() {
        for (lines, is_dialect) in [(STANDARD, false), (DIALECT, true)] {
            for text in spellings(lines).filter(|text| !text.contains("_features")) {
                let (decoded, length) = command(&text).unwrap_or_else(|| panic!("{text}"));
                assert_eq!((decoded.is_dialect, length), (is_dialect, text.len()), "{text}");
            }
        }
    }

    #[test]
    fn whatever_is_accepted_the_strict_decoder_reads_alike() {
        let mut texts: Vec<_> = spellings(STANDARD).collect();
        texts.extend(std::iter::repeat_n(DIALECT, 4).flat_map(spellings));
        let pieces: Vec<_> = PIECES.split_whitespace().chain([" ", "\n", "\x0c", ""]).collect();
        let (mut random, mut accepted) = (fastrand::Rng::with_seed(8), 0);
        for _ in 0..150_000 {
            let mut text = random.choice(&texts).unwrap().clone();
            for _ in 0..random.usize(1..3) {
                let start = text.floor_char_boundary(random.usize(..=text.len()));
                let end = text.floor_char_boundary(start + random.usize(..5) / 3);
                text.replace_range(start..end, random.choice(&pieces).unwrap());
            }
            let Some((Decoded { command, is_dialect }, length)) = command(&text) else { continue };
            let strictly =
                |dialect| Decoder::new(dialect, 0).settle(None, &text[..length], || None);
            assert_eq!(strictly(Dialect::Standard).is_err(), is_dialect, "{text}");
            // As text, so that the sign of a zero counts.
            let expected = format!("{:?}", strictly(Dialect::Datoviz).expect(&text));
            assert_eq!(format!("{:?}", Dialect::Datoviz.interpret(command)), expected, "{text}");
            accepted += 1;
        }
        assert!(accepted > 3000, "{accepted}");
    }
}
