//! Native objects that nothing uses, kept for the next request of the same shape.

use std::hash::Hash;

use foldhash::HashMap;

use crate::Tally;

struct Spare<T> {
    item: T,
    size_bytes: u64,
    /// Whether the last sweep found it here.
    stale: bool,
}

/// Spare objects by shape, up to a total size.
pub struct Pool<K, T> {
    /// The most recently returned is last.
    spares: HashMap<K, Vec<Spare<T>>>,
    /// What it holds.
    pub tally: Tally,
    capacity_bytes: u64,
}

impl<K: Hash + Eq, T> Pool<K, T> {
    /// An empty pool.
    pub fn new(capacity_bytes: u64) -> Self {
        Self { spares: HashMap::default(), tally: Tally::default(), capacity_bytes }
    }

    /// The spare of this shape that was returned last.
    pub fn take(&mut self, key: &K) -> Option<T> {
        let spare = self.spares.get_mut(key)?.pop()?;
        self.tally.objects -= 1;
        self.tally.size_bytes -= spare.size_bytes;
        Some(spare.item)
    }

    /// Keeps `item`, or gives it back if there is no room.
    #[must_use]
    pub fn put(&mut self, key: K, size_bytes: u64, item: T) -> Option<T> {
        if self.tally.size_bytes + size_bytes > self.capacity_bytes {
            return Some(item);
        }
        self.tally.objects += 1;
        self.tally.size_bytes += size_bytes;
        self.spares.entry(key).or_default().push(Spare { item, size_bytes, stale: false });
        None
    }

    /// Gives up what has lain here since the last sweep, so two sweeps in a row give up everything.
    pub fn sweep(&mut self, mut destroy: impl FnMut(T)) {
        self.spares.retain(|_, spares| {
            let stale_count = spares.partition_point(|spare| spare.stale);
            for spare in spares.drain(..stale_count) {
                self.tally.objects -= 1;
                self.tally.size_bytes -= spare.size_bytes;
                destroy(spare.item);
            }
            spares.iter_mut().for_each(|spare| spare.stale = true);
            !spares.is_empty()
        });
    }
}
