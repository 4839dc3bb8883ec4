//! Draws and dispatches whose arguments are in a buffer.

use bytemuck::{Pod, Zeroable};

use crate::Buffer;

/// The arguments of one indirect draw, as they lie in a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct DrawArguments {
    pub vertex_count: u32,
    pub instance_count: u32,
    pub first_vertex: u32,
    pub first_instance: u32,
}

/// The arguments of one indexed indirect draw, as they lie in a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct DrawIndexedArguments {
    pub index_count: u32,
    pub instance_count: u32,
    pub first_index: u32,
    pub base_vertex: i32,
    pub first_instance: u32,
}

/// Where the arguments of some draws lie, end to end. A [`Buffer`] converts to one draw at its start.
///
/// The GPU checks each draw as the host would check a direct one, and skips those that fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndirectDraws {
    pub buffer: Buffer,
    /// A multiple of 4.
    pub offset_bytes: u64,
    pub count: u32,
    /// A buffer and an offset in it. The `u32` there is how many of the `count` draws to make.
    pub counter: Option<(Buffer, u64)>,
}

impl IndirectDraws {
    /// `count` draws from the start of `buffer`.
    pub const fn new(buffer: Buffer, count: u32) -> Self {
        Self { buffer, offset_bytes: 0, count, counter: None }
    }

    /// The same number of draws, from `offset_bytes`.
    #[must_use]
    pub const fn at(self, offset_bytes: u64) -> Self {
        Self { offset_bytes, ..self }
    }

    /// Only as many of the draws as the `u32` at `offset_bytes` of `buffer` says.
    #[must_use]
    pub const fn counted_by(self, buffer: Buffer, offset_bytes: u64) -> Self {
        Self { counter: Some((buffer, offset_bytes)), ..self }
    }
}

impl From<Buffer> for IndirectDraws {
    fn from(buffer: Buffer) -> Self {
        Self::new(buffer, 1)
    }
}
