//! Submission serials, and things that wait for one to complete.

use std::collections::VecDeque;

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
    /// By serial, and none is empty. Few serials are unfinished at once.
    groups: VecDeque<(Serial, VecDeque<T>)>,
    spare: Vec<VecDeque<T>>,
}

impl<T> Default for RetirementQueue<T> {
    fn default() -> Self {
        Self { groups: VecDeque::new(), spare: Vec::new() }
    }
}

impl<T> RetirementQueue<T> {
    /// Enough for the frames in flight. More would each keep the memory of a past peak.
    const MOST_SPARE: usize = 4;

    /// Keeps `item` until `serial` has completed.
    pub fn push(&mut self, serial: Serial, item: T) {
        let position = self.groups.binary_search_by_key(&serial, |&(serial, _)| serial);
        let position = position.unwrap_or_else(|position| {
            self.groups.insert(position, (serial, self.spare.pop().unwrap_or_default()));
            position
        });
        self.groups[position].1.push_back(item);
    }

    /// The next item whose serial is at most `completed`.
    pub fn pop(&mut self, completed: Serial) -> Option<T> {
        let (_, items) = self.groups.front_mut().filter(|(serial, _)| *serial <= completed)?;
        let item = items.pop_front();
        if let Some((_, emptied)) = self.groups.pop_front_if(|(_, items)| items.is_empty())
            && self.spare.len() < Self::MOST_SPARE
        {
            self.spare.push(emptied);
        }
        item
    }

    /// The earliest serial that an item waits for.
    pub fn oldest(&self) -> Option<Serial> {
        self.groups.front().map(|&(serial, _)| serial)
    }

    /// Whether nothing waits.
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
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
