//! Fields as the bytes of a 64-bit, little-endian C struct.

use drp2_core::{Result, command::schema::FIELD_VALUE};

use super::field::{Cursor, Reader, Scalar, Writer, fits};
use crate::error::PACKET_FRAMING;

/// Every string takes this much room, its final NUL included.
pub(super) const TEXT_BYTES: usize = 512;

pub(crate) struct ByteReader<'a> {
    bytes: &'a [u8],
    pub(crate) offset: usize,
}

impl<'a> ByteReader<'a> {
    #[inline]
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, offset: 0 }
    }

    #[inline(always)]
    pub(crate) fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        let taken = self.bytes.get(self.offset..).and_then(|rest| rest.get(..length));
        let taken = taken.ok_or_else(too_short)?;
        self.offset += length;
        Ok(taken)
    }
}

#[cold]
fn too_short() -> drp2_core::Error {
    PACKET_FRAMING.error().detail("it ends in the middle of a field")
}

impl Cursor for ByteReader<'_> {
    const IS_KEYED: bool = false;

    #[inline]
    fn align(&mut self, bytes: usize) {
        // `bytes` is a power of two.
        self.offset = (self.offset + bytes - 1) & !(bytes - 1);
    }
}

impl Reader for ByteReader<'_> {
    #[inline(always)]
    fn scalar<T: Scalar>(&mut self) -> Result<T> {
        self.align(size_of::<T>());
        T::from_bytes(self.take(size_of::<T>())?).ok_or_else(too_short)
    }

    fn text(&mut self) -> Result<String> {
        let text = std::ffi::CStr::from_bytes_until_nul(self.take(TEXT_BYTES)?).ok();
        let text = text.and_then(|text| text.to_str().ok()).map(str::to_owned);
        text.ok_or_else(|| FIELD_VALUE.error().detail("a string must be UTF-8 and end in NUL"))
    }
}

impl Cursor for Vec<u8> {
    const IS_KEYED: bool = false;

    fn align(&mut self, bytes: usize) {
        self.resize(self.len().next_multiple_of(bytes), 0);
    }
}

impl Writer for Vec<u8> {
    fn scalar<T: Scalar>(&mut self, value: T) {
        self.align(size_of::<T>());
        value.append_to(self);
    }

    fn text(&mut self, text: &str) -> Result {
        fits(
            text.len() < TEXT_BYTES && !text.contains('\0'),
            "a string of over 511 bytes, or with a NUL",
        )?;
        self.extend(text.bytes().chain(std::iter::repeat(0)).take(TEXT_BYTES));
        Ok(())
    }
}
