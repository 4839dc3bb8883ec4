//! The pieces that Datoviz's C structs are made of.
//!
//! A struct is declared once, and a [`Reader`] or [`Writer`] walks its fields in order: as bytes
//! for packets and `.cmd` blobs, or as flattened keys for the lines of a recording.

use drp2_core::{
    BufferUsage, Extent3d, FilterMode, IndexFormat, Origin3d, Result, ShaderFormat, ShaderStage,
    TextureUsage,
    command::{
        ConsumerAccess, ConsumerStage, FloatRect, ProducerAccess, ProducerStage,
        schema::FIELD_VALUE,
    },
    require,
};
use serde::{Serialize, de::DeserializeOwned};

use crate::error::NOT_ENCODABLE;

/// A number, which in a struct is little-endian and aligned to its size.
pub(crate) trait Scalar:
    Copy + Default + std::str::FromStr + Serialize + DeserializeOwned
{
    fn from_bytes(bytes: &[u8]) -> Option<Self>;
    fn append_to(self, bytes: &mut Vec<u8>);
}

/// What both directions share: knowing which field is next.
pub(crate) trait Cursor {
    /// Whether fields go by key, and may be absent, rather than by position.
    const IS_KEYED: bool;
    /// Runs `visit` inside the field `key`. Keys of nested fields are joined, and each `#` in
    /// them stands for an index.
    #[inline(always)]
    fn inside<T>(&mut self, _key: &'static str, visit: impl FnOnce(&mut Self) -> T) -> T {
        visit(self)
    }
    /// Runs `visit` on one element of an array.
    #[inline(always)]
    fn element<T>(&mut self, _index: usize, visit: impl FnOnce(&mut Self) -> T) -> T {
        visit(self)
    }
    /// Passes over padding.
    fn align(&mut self, _bytes: usize) {}
}

pub(crate) trait Reader: Cursor {
    fn is_present(&mut self) -> bool {
        true
    }
    fn scalar<T: Scalar>(&mut self) -> Result<T>;
    fn text(&mut self) -> Result<String>;
}

pub(crate) trait Writer: Cursor {
    fn scalar<T: Scalar>(&mut self, value: T);
    fn text(&mut self, text: &str) -> Result;
}

pub(crate) trait Field: Sized {
    fn read(reader: &mut impl Reader) -> Result<Self>;
    fn write(&self, writer: &mut impl Writer) -> Result;
}

/// Refuses to write a command unless `field` has a value that the format can hold.
pub(crate) fn fits(holds: bool, field: &str) -> Result {
    require!(holds, NOT_ENCODABLE.error().detail(format_args!("`{field}`")));
    Ok(())
}

/// The error for a number or a word that means nothing in the field `name`.
#[cold]
pub(super) fn unknown(name: &str, value: impl std::fmt::Display) -> drp2_core::Error {
    FIELD_VALUE.error().detail(format_args!("`{name}` cannot be {value}"))
}

/// The token whose discriminant is `$number`.
macro_rules! numbered {
    ($type:ident, $name:literal, $number:expr) => {{
        let number: u32 = $number;
        let token = $type::ALL.iter().copied().find(|&token| token as u32 == number);
        token.ok_or_else(|| $crate::datoviz::field::unknown($name, number))
    }};
}

/// Lays out a struct that exists already, after its alignment in bytes.
///
/// `field = "key"` renames a field in recordings, and `field as u32` narrows it. A field under
/// `absent` has no room: it reads as the value given, and writing any other value fails.
macro_rules! layouts {
    ($($name:ty, align $align:literal {
        $($field:ident $(as $narrow:ty)? $(= $key:literal)?),* $(,)?
    } $(absent { $($absent:ident: $value:expr),* })?;)*) => {$(
        impl $crate::datoviz::field::Field for $name {
            // In one function with its reader, every offset is a constant.
            #[inline(always)]
            fn read(reader: &mut impl $crate::datoviz::field::Reader) -> drp2_core::Result<Self> {
                reader.align($align);
                let value = Self {
                    $($field: reader.inside([$($key,)? stringify!($field)][0], #[inline(always)] |reader| {
                        $crate::datoviz::field::Field::read(reader) $(.map(<$narrow>::into))?
                    })?,)*
                    $($($absent: $value,)*)?
                };
                reader.align($align);
                Ok(value)
            }

            fn write(&self, writer: &mut impl $crate::datoviz::field::Writer) -> drp2_core::Result {
                $($($crate::datoviz::field::fits(self.$absent == $value, stringify!($absent))?;)*)?
                writer.align($align);
                $(
                    let value = &self.$field;
                    $(
                        let narrow = <$narrow>::try_from(*value);
                        $crate::datoviz::field::fits(narrow.is_ok(), stringify!($field))?;
                        let value = &narrow.unwrap_or_default();
                    )?
                    writer.inside([$($key,)? stringify!($field)][0], |writer| {
                        $crate::datoviz::field::Field::write(value, writer)
                    })?;
                )*
                writer.align($align);
                Ok(())
            }
        }
    )*};
}

/// Declares and lays out a struct whose shape differs from that of its command.
macro_rules! structs {
    ($($(#[$meta:meta])* $name:ident, align $align:literal {
        $($field:ident: $type:ty $(= $key:literal)?),* $(,)?
    };)*) => {$(
        $(#[$meta])*
        pub(super) struct $name { $($field: $type),* }

        layouts! { $name, align $align { $($field $(= $key)?),* }; }
    )*};
}

macro_rules! scalars {
    ($($type:ty),*) => {$(
        impl Scalar for $type {
            #[inline]
            fn from_bytes(bytes: &[u8]) -> Option<Self> {
                bytes.first_chunk().copied().map(Self::from_le_bytes)
            }

            fn append_to(self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_le_bytes());
            }
        }

        impl Field for $type {
            #[inline(always)]
            fn read(reader: &mut impl Reader) -> Result<Self> {
                reader.scalar()
            }

            fn write(&self, writer: &mut impl Writer) -> Result {
                writer.scalar(*self);
                Ok(())
            }
        }
    )*};
}

scalars!(u8, u16, u32, i32, u64, f32);

/// Tokens that Datoviz spells out, in either case.
macro_rules! words {
    ($($type:ty => $name:literal),*) => {$(
        impl Field for $type {
            fn read(reader: &mut impl Reader) -> Result<Self> {
                let word = reader.text()?;
                let token = Self::ALL.iter().find(|token| token.token().eq_ignore_ascii_case(&word));
                token.copied().ok_or_else(|| unknown($name, format_args!("{word:?}")))
            }

            fn write(&self, writer: &mut impl Writer) -> Result {
                writer.text(self.token())
            }
        }
    )*};
}

words!(
    IndexFormat => "index_format", ShaderStage => "stage", ShaderFormat => "format",
    ProducerStage => "src_stage", ProducerAccess => "src_access",
    ConsumerStage => "dst_stage", ConsumerAccess => "dst_access"
);

macro_rules! usages {
    ($($type:ty),*) => {$(
        impl Field for $type {
            fn read(reader: &mut impl Reader) -> Result<Self> {
                let bits: u32 = reader.scalar()?;
                bits.try_into().ok().and_then(Self::from_bits).ok_or_else(|| unknown("usage", bits))
            }

            fn write(&self, writer: &mut impl Writer) -> Result {
                u32::from(self.bits()).write(writer)
            }
        }
    )*};
}

usages!(BufferUsage, TextureUsage);

layouts! {
    Origin3d, align 4 { x, y, z };
    Extent3d, align 4 { width, height, depth };
    FloatRect, align 4 { x, y, width, height };
}

impl Field for bool {
    fn read(reader: &mut impl Reader) -> Result<Self> {
        match reader.scalar::<u8>()? {
            0 => Ok(false),
            1 => Ok(true),
            other => Err(unknown("a flag", other)),
        }
    }

    fn write(&self, writer: &mut impl Writer) -> Result {
        u8::from(*self).write(writer)
    }
}

impl Field for String {
    fn read(reader: &mut impl Reader) -> Result<Self> {
        reader.text()
    }

    fn write(&self, writer: &mut impl Writer) -> Result {
        writer.text(self)
    }
}

/// A number in a struct. In a recording it is a word, and absent means linear.
impl Field for FilterMode {
    fn read(reader: &mut impl Reader) -> Result<Self> {
        let word = if is_keyed(reader) {
            Option::<String>::read(reader)?
        } else {
            let number: u32 = reader.scalar()?;
            Some(
                ["linear", "nearest"]
                    .get(number as usize)
                    .map_or(number.to_string(), |&w| w.into()),
            )
        };
        match word.as_deref() {
            None | Some("linear") => Ok(Self::Linear),
            Some("nearest") => Ok(Self::Nearest),
            Some(other) => Err(unknown("a filter", other)),
        }
    }

    fn write(&self, writer: &mut impl Writer) -> Result {
        if is_keyed(writer) {
            return writer.text(self.token());
        }
        u32::from(*self == Self::Nearest).write(writer)
    }
}

pub(super) const fn is_keyed<C: Cursor>(_: &C) -> bool {
    C::IS_KEYED
}

/// A field that a recording may leave out. A struct holds zeros in its place.
impl<T: Field + Default> Field for Option<T> {
    fn read(reader: &mut impl Reader) -> Result<Self> {
        reader.is_present().then(|| T::read(reader)).transpose()
    }

    fn write(&self, writer: &mut impl Writer) -> Result {
        match self {
            Some(value) => value.write(writer),
            None if is_keyed(writer) => Ok(()),
            None => T::default().write(writer),
        }
    }
}

/// A field of a struct that recordings do not have.
#[derive(Default)]
pub(super) struct Unkeyed<T>(pub(super) T);

impl<T: Field + Default> Field for Unkeyed<T> {
    fn read(reader: &mut impl Reader) -> Result<Self> {
        if is_keyed(reader) { Ok(Self::default()) } else { T::read(reader).map(Self) }
    }

    fn write(&self, writer: &mut impl Writer) -> Result {
        if is_keyed(writer) { Ok(()) } else { self.0.write(writer) }
    }
}

impl<T: Field + Default, const N: usize> Field for [T; N] {
    #[inline(always)]
    fn read(reader: &mut impl Reader) -> Result<Self> {
        let mut array: Self = std::array::from_fn(|_| T::default());
        for (index, slot) in array.iter_mut().enumerate() {
            *slot = reader.element(
                index,
                #[inline(always)]
                |reader| T::read(reader),
            )?;
        }
        Ok(array)
    }

    fn write(&self, writer: &mut impl Writer) -> Result {
        (0..N).try_for_each(|index| writer.element(index, |writer| self[index].write(writer)))
    }
}

/// The slots of an array that its count field, called `name`, says are in use.
#[inline]
pub(super) fn used<'a, T>(array: &'a [T], count: u32, name: &str) -> Result<&'a [T]> {
    array.get(..count as usize).ok_or_else(|| unknown(name, count))
}

/// A count, and an array whose first slots hold `items`, which are the field called `name`.
pub(super) fn slots<T: Default, const N: usize>(
    items: impl IntoIterator<Item = Result<T>>,
    name: &str,
) -> Result<(u32, [T; N])> {
    let (mut count, mut array) = (0, std::array::from_fn(|_| T::default()));
    for item in items {
        require!(count < N, NOT_ENCODABLE.error().detail(format_args!("over {N} `{name}`")));
        array[count] = item?;
        count += 1;
    }
    Ok((count as u32, array))
}
