//! The ids that are gone, which a client may not use again.

use drp2_core::Id;
use foldhash::HashMap;
use rangemap::RangeInclusiveSet;

/// Ids that differ only in their lowest six bits.
type Block = u64;

fn block_and_bit(id: Id) -> (Block, u64) {
    (id / 64, 1 << (id % 64))
}

/// Adding an id takes constant time, and ids with no gaps between them take no memory.
#[derive(Default)]
pub(super) struct Gone {
    /// The block that changed last, and a bit for each of its ids.
    latest: (Block, u64),
    partial: HashMap<Block, u64>,
    full: RangeInclusiveSet<Block>,
    /// The lowest and the highest id. A client that counts either way is always outside them.
    bounds: Option<(Id, Id)>,
    /// Room to sort in.
    blocks: Vec<Block>,
}

impl Gone {
    #[inline]
    pub(super) fn contains(&self, id: Id) -> bool {
        let (block, bit) = block_and_bit(id);
        self.bounds.is_some_and(|(lowest, highest)| (lowest..=highest).contains(&id))
            && self.bits(block) & bit != 0
    }

    fn bits(&self, block: Block) -> u64 {
        if block == self.latest.0 {
            return self.latest.1;
        }
        self.partial.get(&block).copied().unwrap_or_else(|| self.all_or_none(block))
    }

    fn all_or_none(&self, block: Block) -> u64 {
        if self.full.contains(&block) { u64::MAX } else { 0 }
    }

    /// Of the blocks and runs of blocks, at least the highest `remembered` are kept.
    #[inline]
    pub(super) fn insert(&mut self, id: Id, remembered: usize) {
        let (block, bit) = block_and_bit(id);
        if block != self.latest.0 {
            self.turn_to(block, remembered);
        }
        self.latest.1 |= bit;
        let (lowest, highest) = self.bounds.unwrap_or((id, id));
        self.bounds = Some((lowest.min(id), highest.max(id)));
    }

    fn turn_to(&mut self, block: Block, remembered: usize) {
        let bits = self.partial.remove(&block).unwrap_or_else(|| self.all_or_none(block));
        match std::mem::replace(&mut self.latest, (block, bits)) {
            (block, u64::MAX) => self.full.insert(block..=block),
            (block, bits) => _ = self.partial.insert(block, bits),
        }
        if self.full.len() > remembered
            && let Some(lowest) = self.full.first().cloned()
        {
            self.full.remove(lowest);
        }
        if self.partial.len() / 2 > remembered {
            self.keep_highest(remembered);
        }
    }

    /// At least half go at once, which spreads the cost of finding them.
    #[cold]
    fn keep_highest(&mut self, count: usize) {
        self.blocks.clear();
        self.blocks.extend(self.partial.keys());
        let (_, &mut lowest, _) = self.blocks.select_nth_unstable_by(count, |a, b| b.cmp(a));
        self.partial.retain(|&block, _| block >= lowest);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_agrees_with_an_ordinary_set() {
        let mut random = fastrand::Rng::with_seed(1);
        for (first, stride) in [(0, 1), (Id::MAX - 499, 1), (7, 1 << 50)] {
            let (mut gone, mut model) = (Gone::default(), BTreeSet::new());
            for _ in 0..5000 {
                let [asked, added] = [(); 2].map(|()| first + random.u64(..500) * stride);
                assert_eq!(gone.contains(asked), model.contains(&asked));
                gone.insert(added, usize::MAX);
                model.insert(added);
            }
        }
    }

    #[test]
    fn it_stays_small_and_forgets_the_lowest() {
        let (mut dense, mut scattered) = (Gone::default(), Gone::default());
        for id in 0..10_000 {
            dense.insert(id, usize::MAX);
            scattered.insert(id * 1000, 100);
        }
        assert_eq!((dense.partial.len(), dense.full.len()), (0, 1));
        assert!(scattered.partial.len() <= 201);
        assert!((9900..10_000).all(|id| scattered.contains(id * 1000)));
        assert!(!scattered.contains(1000));
    }
}
