//! The resources that may be evicted, by the frame that last used them.

use std::{collections::BTreeSet, ops::Bound};

use super::logical::Key;

pub(super) struct Lru {
    /// Counts from 1, so that 0 is never.
    frame: u64,
    order: BTreeSet<(u64, Key)>,
    total_bytes: u64,
    /// Of those that the present frame has used.
    busy_bytes: u64,
}

impl Default for Lru {
    fn default() -> Self {
        Self { frame: 1, order: BTreeSet::new(), total_bytes: 0, busy_bytes: 0 }
    }
}

impl Lru {
    pub(super) fn frame(&self) -> u64 {
        self.frame
    }

    pub(super) fn next_frame(&mut self) {
        (self.frame, self.busy_bytes) = (self.frame + 1, 0);
    }

    /// The size of those that the present frame has not used.
    pub(super) fn idle_bytes(&self) -> u64 {
        self.total_bytes - self.busy_bytes
    }

    /// Moves a resource from one frame to another. `None` is outside.
    pub(super) fn shift(&mut self, key: Key, size_bytes: u64, from: Option<u64>, to: Option<u64>) {
        if from == to {
            return;
        }
        if let Some(frame) = from {
            self.order.remove(&(frame, key));
            self.total_bytes -= size_bytes;
            self.busy_bytes -= if frame == self.frame { size_bytes } else { 0 };
        }
        if let Some(frame) = to {
            self.order.insert((frame, key));
            self.total_bytes += size_bytes;
            self.busy_bytes += if frame == self.frame { size_bytes } else { 0 };
        }
    }

    /// The idle resource that follows `after`, or else the one that has been idle for longest.
    pub(super) fn next_idle(&self, after: Option<(u64, Key)>) -> Option<(u64, Key)> {
        let start = after.map_or(Bound::Unbounded, Bound::Excluded);
        let next = self.order.range((start, Bound::Unbounded)).next();
        next.copied().filter(|&(frame, _)| frame < self.frame)
    }
}
