//! Buffers, and how much of each has been written.

use std::{mem::MaybeUninit, ops::Range, ptr::NonNull};

use ash::vk;
use drp2_core::{Mapping, Result};

use crate::{
    barrier::{History, Step},
    fault,
    gpu::Gpu,
    memory::{Address, Lease, Memory, Purpose},
};

/// Capacities are multiples of this, which is also the most that robust access may overshoot by.
pub(crate) const GRAIN_BYTES: u64 = 256;

/// The GPU fills whole words only.
pub(crate) const WORD_BYTES: u64 = 4;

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
    /// Absent in a heap. Boxed to keep the table that draws walk small.
    lease: Option<Box<Lease>>,
}

// SAFETY: the pointer is to memory that only this block's lease covers.
unsafe impl Send for Block {}

pub(crate) fn describe(purpose: Purpose, capacity_bytes: u64) -> vk::BufferCreateInfo<'static> {
    use vk::BufferUsageFlags as Usage;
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
                | Usage::INDIRECT_BUFFER
        }
    };
    vk::BufferCreateInfo::default().size(capacity_bytes).usage(usage)
}

impl Block {
    pub(crate) fn new(
        gpu: &Gpu,
        memory: &mut Memory,
        purpose: Purpose,
        capacity_bytes: u64,
    ) -> Result<Self> {
        memory.check_size(capacity_bytes)?;
        let block = Self::unbound(gpu, purpose, capacity_bytes)?;
        // SAFETY: the buffer is of this device.
        let needs = unsafe { gpu.device.get_buffer_memory_requirements(block.raw) };
        let lease = (memory.allocate(purpose, needs, |address| block.bind(gpu, address)))
            .inspect_err(|_| block.destroy_raw(gpu))?;
        let mapped =
            lease.allocation.mapped_ptr().filter(|_| purpose != Purpose::Buffer || lease.direct);
        Ok(Self { mapped: mapped.map(NonNull::cast), lease: Some(Box::new(lease)), ..block })
    }

    /// A block in a heap. It is not mapped, since others may be using those bytes.
    pub(crate) fn placed(gpu: &Gpu, capacity_bytes: u64, address: Address) -> Result<Self> {
        let block = Self::unbound(gpu, Purpose::Buffer, capacity_bytes)?;
        block.bind(gpu, address).inspect_err(|_| block.destroy_raw(gpu))?;
        Ok(block)
    }

    /// A buffer that somebody else made, and will destroy.
    pub(crate) fn foreign(raw: vk::Buffer, capacity_bytes: u64) -> Self {
        Self { raw, capacity_bytes, mapped: None, lease: None }
    }

    fn unbound(gpu: &Gpu, purpose: Purpose, capacity_bytes: u64) -> Result<Self> {
        // SAFETY: the size is above zero and within the device's limit.
        let raw = unsafe { gpu.device.create_buffer(&describe(purpose, capacity_bytes), None) }
            .map_err(fault::from("vkCreateBuffer"))?;
        Ok(Self { raw, capacity_bytes, mapped: None, lease: None })
    }

    fn bind(&self, gpu: &Gpu, Address { memory, offset_bytes }: Address) -> Result {
        // SAFETY: the buffer is new, and the allocator or the device has met its requirements.
        unsafe { gpu.device.bind_buffer_memory(self.raw, memory, offset_bytes) }
            .map_err(fault::from("vkBindBufferMemory"))
    }

    /// What its memory was allocated for, if it has any of its own.
    pub(crate) fn purpose(&self) -> Option<Purpose> {
        self.lease.as_ref().map(|lease| lease.purpose)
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
        self.destroy_raw(gpu);
        self.lease.into_iter().for_each(|lease| memory.free(*lease));
    }

    fn destroy_raw(&self, gpu: &Gpu) {
        // SAFETY: a block is given up only when all work that uses it has completed.
        unsafe { gpu.device.destroy_buffer(self.raw, None) };
    }

    /// A mapped block that no work uses, filled with zeros.
    pub(crate) fn zeroed(mut self) -> Self {
        // SAFETY: the store hands out only blocks whose work has completed.
        unsafe { self.bytes(0..self.capacity_bytes) }.fill(MaybeUninit::new(0));
        self
    }
}

/// Zeros that the GPU is to write, from an offset to the end of a block.
#[must_use]
pub(crate) struct Fill {
    pub offset_bytes: u64,
}

/// One cache line, since a frame may visit thousands that have gone cold.
#[repr(align(64))]
pub(crate) struct Buffer {
    pub block: Block,
    /// How much of the block lies past its end.
    slack_bytes: u32,
    pub history: History,
    /// A multiple of the word size. The bytes from here on may be a former owner's, and no work has
    /// touched them. All others are written, or will be before any later step.
    defined_bytes: u64,
    /// Whether a write or fill of it is waiting to be recorded.
    pub queued: bool,
    /// Whether a recording that uses it has been replayed. Replays leave no mark in `history`.
    pub is_replayed: bool,
    /// Whether it lies in a heap, and must be activated before its next use.
    pub is_dormant: bool,
}

const _: () = assert!(size_of::<Option<Buffer>>() == 64);

/// What is known of a buffer's bytes.
pub(crate) struct Contents(History, u64);

impl Buffer {
    pub(crate) fn new(block: Block, size_bytes: u64) -> Self {
        Self {
            slack_bytes: (block.capacity_bytes - size_bytes) as u32,
            block,
            history: History::default(),
            defined_bytes: 0,
            queued: false,
            is_replayed: false,
            is_dormant: false,
        }
    }

    #[inline]
    pub(crate) fn size_bytes(&self) -> u64 {
        self.block.capacity_bytes - u64::from(self.slack_bytes)
    }

    /// Makes it unwritten, in memory that steps up to `last_step` have used.
    pub(crate) fn forget(&mut self, last_step: Step) {
        (self.history, self.defined_bytes) = (History::written_by(last_step), 0);
    }

    /// Takes it to be wholly written or unwritten, by outside work up to `last_step`.
    pub(crate) fn arrive(&mut self, last_step: Step, has_contents: bool) {
        let defined_bytes = if has_contents { self.block.capacity_bytes } else { 0 };
        self.restore(Contents(History::written_by(last_step), defined_bytes));
    }

    pub(crate) fn contents(&self) -> Contents {
        Contents(self.history, self.defined_bytes)
    }

    /// Takes it to be wholly written and idle, as a recording finds it. Returns the truth.
    pub(crate) fn inherit(&mut self) -> Contents {
        let defined_bytes = std::mem::replace(&mut self.defined_bytes, self.block.capacity_bytes);
        Contents(std::mem::take(&mut self.history), defined_bytes)
    }

    pub(crate) fn restore(&mut self, Contents(history, defined_bytes): Contents) {
        (self.history, self.defined_bytes) = (history, defined_bytes);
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
    pub(crate) fn last_use(&self, last_replay: Step) -> Step {
        if self.is_replayed { self.history.used.max(last_replay) } else { self.history.used }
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

    /// Readies it for shaders and draws, whose robust access may reach past its size.
    #[inline]
    pub(crate) fn define_all(&mut self) -> Option<Fill> {
        self.define_to(self.block.capacity_bytes)
    }

    /// Readies `range` for being overwritten, by zeroing what the write would skip.
    #[inline]
    pub(crate) fn define_around(&mut self, range: Range<u64>) -> Option<Fill> {
        let gap = self.define_to(range.start);
        self.defined_bytes = self.defined_bytes.max(range.end - range.end % WORD_BYTES);
        gap.or_else(|| self.define_to(range.end))
    }
}
