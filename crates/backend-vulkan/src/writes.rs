//! Buffer writes and zero fills, held back until later work needs them. However many there are,
//! they take at most two barriers, and one copy command for each buffer.

use ash::vk;
use drp2_core::{Slot, Table, kind};
use rangemap::RangeMap;

use crate::{
    barrier::{Barriers, Domain},
    buffer::{Buffer, Fill},
};

/// A copy from the upload ring, with both offsets in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Write {
    pub buffer: Slot<kind::Buffer>,
    pub from: u64,
    pub to: u64,
    pub size_bytes: u64,
}

#[derive(Default)]
pub(crate) struct Writes {
    /// A fill covers only bytes that no earlier write did, so all fills can go first.
    fills: Vec<(Slot<kind::Buffer>, Fill)>,
    /// Each with its place in the order of arrival.
    copies: Vec<(Write, usize)>,
    source: vk::Buffer,
    regions: Vec<vk::BufferCopy>,
}

impl Writes {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.fills.is_empty() && self.copies.is_empty()
    }

    /// Queues the fill, if any, that `define` finds `buffer` to need.
    #[inline]
    pub(crate) fn define(
        &mut self,
        slot: Slot<kind::Buffer>,
        buffer: &mut Buffer,
        define: impl FnOnce(&mut Buffer) -> Option<Fill>,
    ) {
        if let Some(fill) = define(buffer) {
            buffer.queued = true;
            self.fills.push((slot, fill));
        }
    }

    /// Queues a copy. All that are queued at one time have the same `source`.
    #[inline]
    pub(crate) fn push(&mut self, buffer: &mut Buffer, source: vk::Buffer, write: Write) {
        let range = write.to..write.to + write.size_bytes;
        self.define(write.buffer, buffer, |buffer| buffer.define_around(range));
        buffer.queued = true;
        self.source = source;
        if let Some((last, _)) = self.copies.last_mut()
            && last.buffer == write.buffer
            && (last.from + last.size_bytes, last.to + last.size_bytes) == (write.from, write.to)
        {
            last.size_bytes += write.size_bytes;
        } else {
            self.copies.push((write, self.copies.len()));
        }
    }

    pub(crate) fn record(
        &mut self,
        device: &ash::Device,
        commands: vk::CommandBuffer,
        barriers: &mut Barriers,
        buffers: &mut Table<kind::Buffer, Buffer>,
    ) {
        if !self.fills.is_empty() {
            barriers.begin(Domain::Transfer);
            self.fills.iter().for_each(|&(slot, _)| declare(barriers, &mut buffers[slot]));
            barriers.record(device, commands);
        }
        for (slot, Fill { offset_bytes }) in self.fills.drain(..) {
            let buffer = buffers[slot].block.raw;
            // SAFETY: the offset is a whole number of words, and inside the block.
            unsafe { device.cmd_fill_buffer(commands, buffer, offset_bytes, vk::WHOLE_SIZE, 0) };
        }
        if self.copies.is_empty() {
            return;
        }
        barriers.begin(Domain::Transfer);
        self.copies.iter().for_each(|(write, _)| declare(barriers, &mut buffers[write.buffer]));
        barriers.record(device, commands);
        self.copies.sort_unstable_by_key(|(write, _)| (write.buffer.index(), write.to));
        for writes in self.copies.chunk_by_mut(|(a, _), (b, _)| a.buffer == b.buffer) {
            let destination = buffers[writes[0].0.buffer].block.raw;
            disjoint_regions(writes, &mut self.regions);
            // SAFETY: the validator has checked each range, and no two overlap.
            unsafe { device.cmd_copy_buffer(commands, self.source, destination, &self.regions) };
        }
        self.copies.clear();
    }
}

fn declare(barriers: &mut Barriers, buffer: &mut Buffer) {
    barriers.access(&mut buffer.history, true);
    buffer.queued = false;
}

/// Turns one buffer's writes, sorted by offset, into regions in which the last to arrive wins.
fn disjoint_regions(writes: &mut [(Write, usize)], regions: &mut Vec<vk::BufferCopy>) {
    let region = |src_offset, dst_offset, size| vk::BufferCopy { src_offset, dst_offset, size };
    regions.clear();
    if writes.is_sorted_by(|(a, _), (b, _)| a.to + a.size_bytes <= b.to) {
        regions
            .extend(writes.iter().map(|(write, _)| region(write.from, write.to, write.size_bytes)));
        return;
    }
    writes.sort_unstable_by_key(|&(_, arrival)| arrival);
    let shifts: RangeMap<u64, u64> = (writes.iter())
        .map(|(write, _)| {
            (write.to..write.to + write.size_bytes, write.from.wrapping_sub(write.to))
        })
        .collect();
    regions.extend(
        shifts
            .iter()
            .map(|(to, &shift)| region(to.start.wrapping_add(shift), to.start, to.end - to.start)),
    );
}
