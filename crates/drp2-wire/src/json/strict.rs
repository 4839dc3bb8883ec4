//! Makes serde as strict as JSON Schema, and remembers the path to a field that fails.
//!
//! Left alone, serde takes `null` for an absent field, an array for an object and a map for a
//! token, and refuses `1.0` for an integer. This adapter reverses all four, and buffers nothing.

use std::{borrow::Cow, cell::RefCell, fmt};

use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
    value::StrDeserializer,
};

/// Every whole number up to this one is exact as an `f64`.
const LARGEST_EXACT_FLOAT: f64 = ((1_u64 << f64::MANTISSA_DIGITS) - 1) as f64;

/// Shows a number that was written as a float, as an integer if it is one.
pub(super) fn visit_number<'de, V: Visitor<'de>, E: de::Error>(
    visitor: V,
    value: f64,
) -> Result<V::Value, E> {
    if value.fract() != 0.0 || value.abs() > LARGEST_EXACT_FLOAT {
        visitor.visit_f64(value)
    } else if value < 0.0 {
        visitor.visit_i64(value as i64)
    } else {
        visitor.visit_u64(value as u64)
    }
}

/// The path to the field that failed. Each enclosing value adds to it as the error passes through.
#[derive(Default)]
pub(super) struct Trail(RefCell<String>);

impl Trail {
    #[cold]
    fn prepend(&self, step: fmt::Arguments<'_>) {
        self.0.borrow_mut().insert_str(0, &step.to_string());
    }

    pub(super) fn into_path(self) -> String {
        self.0.into_inner().trim_start_matches('.').to_owned()
    }
}

/// A string that is borrowed from the JSON text unless it has escapes.
#[derive(Debug, Default, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(transparent)]
pub(crate) struct Text<'a>(#[serde(borrow)] pub(crate) Cow<'a, str>);

/// Wraps a deserializer, and in turn each visitor and seed that passes through it.
pub(super) struct Strict<'t, T> {
    inner: T,
    trail: &'t Trail,
    /// A key of the outermost object that the caller has already read.
    tag: Option<&'static str>,
}

impl<'t, T> Strict<'t, T> {
    pub(super) fn new(inner: T, trail: &'t Trail, tag: Option<&'static str>) -> Self {
        Self { inner, trail, tag }
    }
}

macro_rules! forward {
    (unchanged: $($plain:ident)*; wrapped: $($wrapped:ident)*) => {
        $(fn $plain<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            self.inner.$plain(visitor)
        })*
        $(fn $wrapped<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            self.inner.$wrapped(Strict::new(visitor, self.trail, self.tag))
        })*
    };
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Strict<'_, D> {
    type Error = D::Error;

    forward! {
        unchanged: deserialize_bool deserialize_f32 deserialize_f64 deserialize_str
            deserialize_string deserialize_ignored_any;
        wrapped: deserialize_any deserialize_u8 deserialize_u32 deserialize_u64 deserialize_i32
            deserialize_seq deserialize_map
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i64 u16 char byte_buf unit unit_struct tuple tuple_struct identifier
    }

    /// Only base64 asks for bytes, and JSON has it as a string.
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        visitor.visit_some(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.deserialize_map(visitor)
    }

    /// The only newtype here is serde_json's `RawValue`, which must reach its own deserializer.
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.inner.deserialize_newtype_struct(name, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        tokens: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.inner.deserialize_str(Token { visitor, tokens })
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Strict<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.inner.deserialize(Strict::new(deserializer, self.trail, None))
    }
}

macro_rules! visit_unchanged {
    ($($method:ident($type:ty))*) => {$(
        fn $method<E: de::Error>(self, value: $type) -> Result<V::Value, E> {
            self.inner.$method(value)
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Strict<'_, V> {
    type Value = V::Value;

    visit_unchanged! {
        visit_bool(bool) visit_u64(u64) visit_i64(i64) visit_str(&str) visit_borrowed_str(&'de str)
    }

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<V::Value, E> {
        visit_number(self.inner, value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<V::Value, A::Error> {
        self.inner.visit_seq(Items { items, trail: self.trail, index: 0 })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(Fields { map, trail: self.trail, tag: self.tag, key: Text::default() })
    }
}

struct Token<V> {
    visitor: V,
    tokens: &'static [&'static str],
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Token<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "one of `{}`", self.tokens.join("`, `"))
    }

    fn visit_str<E: de::Error>(self, token: &str) -> Result<V::Value, E> {
        self.visitor.visit_enum(StrDeserializer::new(token))
    }
}

struct Items<'t, A> {
    items: A,
    trail: &'t Trail,
    index: usize,
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Items<'_, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.index += 1;
        let item = self.items.next_element_seed(Strict::new(seed, self.trail, None));
        item.inspect_err(|_| self.trail.prepend(format_args!("[{}]", self.index - 1)))
    }
}

struct Fields<'t, 'de, A> {
    map: A,
    trail: &'t Trail,
    tag: Option<&'static str>,
    key: Text<'de>,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Fields<'_, 'de, A> {
    type Error = A::Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        while let Some(key) = self.map.next_key::<Text>()? {
            if self.tag.take_if(|tag| **tag == key.0).is_none() {
                self.key = key;
                return seed.deserialize(StrDeserializer::new(&self.key.0)).map(Some);
            }
            self.map.next_value::<IgnoredAny>()?;
        }
        Ok(None)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        let value = self.map.next_value_seed(Strict::new(seed, self.trail, None));
        value.inspect_err(|_| self.trail.prepend(format_args!(".{}", self.key.0)))
    }
}

/// Any JSON value in which no object repeats a key.
pub(super) struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident($type:ty))*) => {$(
        fn $method<E: de::Error>(self, _: $type) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    accept! { visit_bool(bool) visit_u64(u64) visit_i64(i64) visit_f64(f64) visit_str(&str) }

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        let mut keys = foldhash::HashSet::default();
        while let Some((key, Self)) = map.next_entry::<Text, Self>()? {
            if let Some(Text(key)) = keys.replace(key) {
                return Err(de::Error::custom(format_args!("duplicate field `{key}`")));
            }
        }
        Ok(self)
    }
}
