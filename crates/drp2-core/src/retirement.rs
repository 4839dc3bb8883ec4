//! Submission serials, and things that wait for one to complete.

use std::{cmp::Reverse, collections::BinaryHeap};

/// A submission's place in the queue. Serials count up from 1 and complete in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Serial(pub u64);

impl Serial {
    /// Before any submission, and so always complete.
    pub const ZERO: Self = Self(0);

    /// The serial after this one.
    #[must_use]
    pub const fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// Items that each wait for a serial. Those that wait for the same one leave in arrival order.
pub struct RetirementQueue<T> {
    order: BinaryHeap<Reverse<(Serial, u64, slotmap::DefaultKey)>>,
    items: slotmap::SlotMap<slotmap::DefaultKey, T>,
    arrivals: u64,
}

impl<T> Default for RetirementQueue<T> {
    fn default() -> Self {
        Self { order: BinaryHeap::new(), items: slotmap::SlotMap::new(), arrivals: 0 }
    }
}

impl<T> RetirementQueue<T> {
    /// Keeps `item` until `serial` has completed.
    pub fn push(&mut self, serial: Serial, item: T) {
        self.arrivals += 1;
        self.order.push(Reverse((serial, self.arrivals, self.items.insert(item))));
    }

    /// The next item whose serial is at most `completed`.
    pub fn pop(&mut self, completed: Serial) -> Option<T> {
        if self.oldest()? > completed {
            return None;
        }
        let Reverse((_, _, key)) = self.order.pop()?;
        self.items.remove(key)
    }

    /// The earliest serial that an item waits for.
    pub fn oldest(&self) -> Option<Serial> {
        self.order.peek().map(|Reverse((serial, ..))| *serial)
    }

    /// How many items wait.
    pub fn len(&self) -> usize {
        self.order.len()
    }

    /// Whether nothing waits.
    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_leave_by_serial_and_then_by_arrival() {
        let mut queue = RetirementQueue::default();
        for (serial, item) in [(3, 'd'), (2, 'b'), (1, 'a'), (2, 'c')] {
            queue.push(Serial(serial), item);
        }
        assert_eq!(std::iter::from_fn(|| queue.pop(Serial(2))).collect::<String>(), "abc");
        assert_eq!(queue.oldest(), Some(Serial(3)));
    }
}
