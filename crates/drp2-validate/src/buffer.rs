//! Buffers: their usage and their ranges.

use drp2_core::{BufferDesc, BufferUsage, Capabilities, Object, Result, kind, require};

use crate::capability::within;

drp2_core::rules! {
    BUFFER_USAGE: Usage, Semantic, "the buffer lacks a usage that the command needs",
        "add the usage when creating the buffer";
    BUFFER_RANGE: OutOfRange, Semantic, "the range ends past the end of the buffer",
        "lower the offset or size, or create a larger buffer";
    OFFSET_ALIGNMENT: Alignment, Semantic, "an offset, stride or size is not aligned",
        "round it to the multiple shown";
}

/// Checks a new buffer.
pub fn check_desc(capabilities: &Capabilities, desc: &BufferDesc) -> Result {
    within!(capabilities.limits, max_buffer_size, desc.size_bytes)
}

/// Requires any one of `usages`.
#[inline]
pub(crate) fn check_usage(buffer: &Object<kind::Buffer>, usages: BufferUsage) -> Result {
    require!(buffer.usage.intersects(usages), {
        BUFFER_USAGE.on(buffer).expected(crate::capability::one_of(usages), buffer.usage)
    });
    Ok(())
}

/// Checks a range and returns its size. No size reaches to the end of the buffer.
#[inline]
pub fn check_range(
    buffer: &Object<kind::Buffer>,
    offset_bytes: u64,
    size_bytes: Option<u64>,
) -> Result<u64> {
    let rest = buffer.size_bytes.checked_sub(offset_bytes);
    let size = size_bytes.or(rest).unwrap_or(0);
    require!(rest.is_some_and(|rest| size <= rest), {
        let end = u128::from(offset_bytes) + u128::from(size);
        let error = BUFFER_RANGE.on(buffer).detail(format_args!("{size} bytes at {offset_bytes}"));
        error.expected(format_args!("an end of at most {}", buffer.size_bytes), end)
    });
    Ok(size)
}

/// Requires `usages` and a range that fits, and returns the range's size.
#[inline]
pub fn check_access(
    buffer: &Object<kind::Buffer>,
    usages: BufferUsage,
    offset_bytes: u64,
    size_bytes: Option<u64>,
) -> Result<u64> {
    check_usage(buffer, usages)?;
    check_range(buffer, offset_bytes, size_bytes)
}

/// Checks a write from the host.
#[inline]
pub fn check_write(buffer: &Object<kind::Buffer>, offset_bytes: u64, size_bytes: u64) -> Result {
    let usages = BufferUsage::COPY_DST | BufferUsage::MAP_WRITE;
    check_access(buffer, usages, offset_bytes, Some(size_bytes)).map(drop)
}

/// Requires a multiple of `alignment`, which is a power of two.
#[inline]
pub(crate) fn check_alignment(what: &str, value: u64, alignment: u64) -> Result {
    require!(value & (alignment - 1) == 0, {
        let error = OFFSET_ALIGNMENT.error().detail(what);
        error.expected(format_args!("a multiple of {alignment}"), value)
    });
    Ok(())
}
