//! Draws and dispatches whose arguments are in a buffer.

use bytemuck::{Pod, Zeroable};

use crate::Buffer;

/// The arguments of one indirect draw, as they lie in a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct DrawArguments {
    /// With 0, nothing is drawn.
    pub vertex_count: u32,
    /// How many times the vertices are drawn.
    pub instance_count: u32,
    /// Counted from the offset at which each vertex buffer was bound.
    pub first_vertex: u32,
    /// The index of the first instance.
    pub first_instance: u32,
}

/// The arguments of one indexed indirect draw, as they lie in a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct DrawIndexedArguments {
    /// With 0, nothing is drawn.
    pub index_count: u32,
    /// How many times the vertices are drawn.
    pub instance_count: u32,
    /// Counted from the offset at which the index buffer was bound.
    pub first_index: u32,
    /// Added to each index.
    pub base_vertex: i32,
    /// The index of the first instance.
    pub first_instance: u32,
}

/// Where the arguments of some draws lie, end to end. A [`Buffer`] converts to one draw at its start.
///
/// The GPU checks each draw as the host would check a direct one, and skips those that fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndirectDraws {
    /// It needs the usage `INDIRECT`.
    pub buffer: Buffer,
    /// A multiple of 4.
    pub offset_bytes: u64,
    /// How many draws there are: at most `max_indirect_draws`.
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
