//! Buffers, and how much of each has been written.

use std::{mem::MaybeUninit, ops::Range, ptr::NonNull};

use ash::vk;
use drp2_core::{Mapping, Result};

use crate::{
    barrier::{History, Step},
    fault,
    gpu::Gpu,
    memory::{Lease, Memory, Purpose},
};

/// Capacities are multiples of this, which is also the most that robust access may overshoot by.
pub(crate) const GRAIN_BYTES: u64 = 256;

/// The GPU fills whole words only.
const WORD_BYTES: u64 = 4;

/// More zeros than this are quicker for the GPU to write.
const HOST_ZEROING_BYTES: u64 = 64 << 10;

/// Rounds a size up by at most an eighth or 1 MiB, so that like sizes can share spare blocks.
pub(crate) fn capacity_for(size_bytes: u64, max_bytes: u64) -> u64 {
    let grain = (size_bytes.next_power_of_two() / 16).clamp(GRAIN_BYTES, 1 << 20);
    size_bytes.max(1).next_multiple_of(grain).min(max_bytes.max(size_bytes))
}

/// A `VkBuffer` and its memory. It is never shared between live buffers, so robust access cannot
/// reach a neighbour.
pub(crate) struct Block {
    pub raw: vk::Buffer,
    pub capacity_bytes: u64,
    mapped: Option<NonNull<u8>>,
    /// Boxed to keep the table that draws walk small.
    lease: Box<Lease>,
}

// SAFETY: the pointer is to memory that only this block's lease covers.
unsafe impl Send for Block {}

impl Block {
    pub(crate) fn new(
        gpu: &Gpu,
        memory: &mut Memory,
        purpose: Purpose,
        capacity_bytes: u64,
    ) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        memory.check_size(capacity_bytes)?;
        let usage = match purpose {
            Purpose::Upload => Usage::TRANSFER_SRC,
            Purpose::Host => Usage::TRANSFER_SRC | Usage::TRANSFER_DST,
            _ => {
                Usage::TRANSFER_SRC
                    | Usage::TRANSFER_DST
                    | Usage::VERTEX_BUFFER
                    | Usage::INDEX_BUFFER
                    | Usage::UNIFORM_BUFFER
                    | Usage::STORAGE_BUFFER
            }
        };
        let info = vk::BufferCreateInfo::default().size(capacity_bytes).usage(usage);
        let device = &gpu.device;
        // SAFETY: the size is above zero and within the device's limit.
        let raw =
            unsafe { device.create_buffer(&info, None) }.map_err(fault::from("vkCreateBuffer"))?;
        // SAFETY: the buffer is new and unused, and the memory meets its requirements.
        let lease = unsafe {
            let bind = |memory, offset| {
                let bound = device.bind_buffer_memory(raw, memory, offset);
                bound.map_err(fault::from("vkBindBufferMemory"))
            };
            memory
                .allocate(purpose, device.get_buffer_memory_requirements(raw), bind)
                .inspect_err(|_| device.destroy_buffer(raw, None))?
        };
        let mapped =
            lease.allocation.mapped_ptr().filter(|_| purpose != Purpose::Buffer || lease.direct);
        Ok(Self { raw, capacity_bytes, mapped: mapped.map(NonNull::cast), lease: Box::new(lease) })
    }

    pub(crate) fn purpose(&self) -> Purpose {
        self.lease.purpose
    }

    /// Part of a mapped block.
    ///
    /// # Safety
    ///
    /// No unfinished work may use those bytes.
    #[inline]
    pub(crate) unsafe fn bytes(&mut self, range: Range<u64>) -> &mut [MaybeUninit<u8>] {
        let start = self.mapped.expect("only mapped blocks are read or written").cast();
        // SAFETY: the mapping covers the capacity and lasts as long as the lease.
        let all =
            unsafe { std::slice::from_raw_parts_mut(start.as_ptr(), self.capacity_bytes as _) };
        &mut all[range.start as usize..range.end as usize]
    }

    pub(crate) fn destroy(self, gpu: &Gpu, memory: &mut Memory) {
        // SAFETY: a block is given up only when all work that uses it has completed.
        unsafe { gpu.device.destroy_buffer(self.raw, None) };
        memory.free(*self.lease);
    }
}

/// Zeros that the GPU is to write, from an offset to the end of a block.
#[must_use]
pub(crate) struct Fill {
    pub offset_bytes: u64,
}

pub(crate) struct Buffer {
    pub block: Block,
    pub size_bytes: u64,
    pub history: History,
    /// A multiple of the word size. The bytes from here on may be a former owner's, and no work has
    /// touched them. All others are written, or will be before any later step.
    defined_bytes: u64,
    /// Whether a write or fill of it is waiting to be recorded.
    pub queued: bool,
}

impl Buffer {
    pub(crate) fn new(block: Block, size_bytes: u64) -> Self {
        Self { block, size_bytes, history: History::default(), defined_bytes: 0, queued: false }
    }

    /// A buffer whose every byte the application writes through the mapping.
    pub(crate) fn lent(block: Block, size_bytes: u64) -> (Self, Option<Mapping>) {
        // SAFETY: the block is this buffer's alone and stays mapped, and we touch it only for work.
        let mapping = block.mapped.map(|start| unsafe { Mapping::new(start) });
        // Only copies use it, and none reads the end of the last word.
        let defined_bytes =
            if mapping.is_some() { size_bytes.next_multiple_of(WORD_BYTES) } else { 0 };
        (Self { defined_bytes, ..Self::new(block, size_bytes) }, mapping)
    }

    /// Whether the host can write at `offset_bytes` once the buffer's last step has completed.
    #[inline]
    pub(crate) fn takes_direct_write(&self, offset_bytes: u64) -> bool {
        !self.queued && self.host_can_zero_to(offset_bytes.next_multiple_of(WORD_BYTES))
    }

    #[inline]
    pub(crate) fn last_use(&self) -> Step {
        self.history.used
    }

    #[inline]
    fn host_can_zero_to(&self, end_bytes: u64) -> bool {
        self.block.mapped.is_some() && end_bytes <= self.defined_bytes + HOST_ZEROING_BYTES
    }

    /// Readies the bytes before `end_bytes` for reading, by zeroing those that are unwritten.
    #[inline]
    pub(crate) fn define_to(&mut self, end_bytes: u64) -> Option<Fill> {
        if end_bytes <= self.defined_bytes {
            return None;
        }
        let (offset_bytes, end_bytes) =
            (self.defined_bytes, end_bytes.next_multiple_of(WORD_BYTES));
        if !self.host_can_zero_to(end_bytes) {
            self.defined_bytes = self.block.capacity_bytes;
            return Some(Fill { offset_bytes });
        }
        // SAFETY: no work has touched the bytes past `defined_bytes`.
        unsafe { self.block.bytes(offset_bytes..end_bytes) }.fill(MaybeUninit::new(0));
        self.defined_bytes = end_bytes;
        None
    }

    /// Readies `range` for being overwritten, by zeroing what the write would skip.
    #[inline]
    pub(crate) fn define_around(&mut self, range: Range<u64>) -> Option<Fill> {
        let gap = self.define_to(range.start);
        self.defined_bytes = self.defined_bytes.max(range.end - range.end % WORD_BYTES);
        gap.or_else(|| self.define_to(range.end))
    }
}
