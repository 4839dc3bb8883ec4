//! The upload ring: mapped memory that is handed out in order, and comes back as steps complete.

use std::{collections::VecDeque, ops::Range};

use crate::{barrier::Step, buffer::Block};

const FIRST_BYTES: u64 = 1 << 20;

/// Positions count bytes for ever. The remainder by the capacity is the offset in the block.
pub(crate) struct Ring {
    /// Absent until the first upload. Its capacity is a power of two.
    pub block: Option<Block>,
    /// A power of two.
    pub max_bytes: u64,
    head: u64,
    tail: u64,
    /// Where the head was when each unfinished batch was sent.
    marks: VecDeque<(Step, u64)>,
    /// Blocks that it has outgrown, each with the last step that may read it.
    outgrown: VecDeque<(Step, Block)>,
}

impl Default for Ring {
    fn default() -> Self {
        let (marks, outgrown) = Default::default();
        Self { block: None, max_bytes: 128 << 20, head: 0, tail: 0, marks, outgrown }
    }
}

impl Ring {
    pub(crate) fn capacity_bytes(&self) -> u64 {
        self.block.as_ref().map_or(0, |block| block.capacity_bytes)
    }

    /// The most to ask for at once, so that the host fills one piece while the GPU reads others.
    pub(crate) fn piece_bytes(&self) -> u64 {
        self.max_bytes / 4
    }

    /// The capacity to grow to when `size_bytes` do not fit, unless it is at its largest.
    pub(crate) fn next_capacity(&self, size_bytes: u64) -> Option<u64> {
        let capacity = self.capacity_bytes();
        let wanted = (2 * capacity.max(size_bytes)).max(FIRST_BYTES).next_power_of_two();
        (capacity < self.max_bytes).then_some(wanted.min(self.max_bytes))
    }

    /// Bytes of the block that no unfinished work uses, if there are enough in a row.
    #[inline]
    pub(crate) fn take(&mut self, size_bytes: u64, alignment: u64) -> Option<Range<u64>> {
        let capacity = self.block.as_ref()?.capacity_bytes;
        let mut start = self.head.next_multiple_of(alignment);
        if (start & (capacity - 1)) + size_bytes > capacity {
            start = start.next_multiple_of(capacity);
        }
        let tail = if self.tail == self.head { start } else { self.tail };
        if start + size_bytes - tail > capacity {
            return None;
        }
        (self.tail, self.head) = (tail, start + size_bytes);
        let offset = start & (capacity - 1);
        Some(offset..offset + size_bytes)
    }

    /// Says that all bytes taken so far are free once `step` completes.
    pub(crate) fn mark(&mut self, step: Step) {
        if self.marks.back().map_or(self.tail, |&(_, head)| head) < self.head {
            self.marks.push_back((step, self.head));
        }
    }

    /// What steps after `completed` may read. An outgrown block counts whole.
    pub(crate) fn busy_bytes(&self, completed: Step) -> u64 {
        let done = self.marks.iter().take_while(|&&(step, _)| step <= completed).last();
        let outgrown = self.outgrown.iter().filter(|(step, _)| *step > completed);
        let outgrown_bytes: u64 = outgrown.map(|(_, block)| block.capacity_bytes).sum();
        self.head - done.map_or(self.tail, |&(_, head)| head) + outgrown_bytes
    }

    /// The next step whose completion makes room.
    pub(crate) fn oldest(&self) -> Option<Step> {
        self.marks.front().map(|&(step, _)| step)
    }

    /// Takes back the bytes of completed steps, and gives up the outgrown blocks that they read.
    pub(crate) fn release(&mut self, completed: Step) -> impl Iterator<Item = Block> {
        let count = self.marks.partition_point(|&(step, _)| step <= completed);
        self.tail = self.marks.drain(..count).next_back().map_or(self.tail, |(_, head)| head);
        let count = self.outgrown.partition_point(|(step, _)| *step <= completed);
        self.outgrown.drain(..count).map(|(_, block)| block)
    }

    /// Starts again in an empty block. No step after `last_step` reads the old one.
    pub(crate) fn replace(&mut self, block: Option<Block>, last_step: Step) {
        self.outgrown.extend(std::mem::replace(&mut self.block, block).map(|old| (last_step, old)));
        self.marks.clear();
        (self.head, self.tail) = (0, 0);
    }
}
