//! The sparse half of a sparse set.

use foldhash::HashMap;

/// For each slot, where its item probably is in some dense list. The caller checks the guess against
/// the list, so emptying the list is all it takes to empty the set.
#[derive(Default)]
pub(super) struct Guesses {
    table: Vec<u32>,
    /// The slots past the table. Many small recordings cannot each afford a place for every object.
    far: HashMap<usize, u32>,
    /// How many times one of those has been set.
    far_uses: usize,
}

impl Guesses {
    /// The table may reach this far, and further as it is used.
    const FREE_SLOTS: usize = 1 << 10;
    const SLOTS_PER_USE: usize = 1 << 7;

    #[inline]
    pub(super) fn get(&self, slot: usize) -> usize {
        self.table.get(slot).map_or_else(|| self.get_far(slot), |&position| position) as usize
    }

    #[inline]
    pub(super) fn set(&mut self, slot: usize, position: usize) {
        match self.table.get_mut(slot) {
            Some(known) => *known = position as u32,
            None => self.set_far(slot, position as u32),
        }
    }

    #[cold]
    #[inline(never)]
    fn get_far(&self, slot: usize) -> u32 {
        self.far.get(&slot).copied().unwrap_or(0)
    }

    #[cold]
    #[inline(never)]
    fn set_far(&mut self, slot: usize, position: u32) {
        self.far.insert(slot, position);
        self.far_uses += 1;
        if slot < Self::FREE_SLOTS + self.far_uses * Self::SLOTS_PER_USE {
            let length = (slot + 1).next_power_of_two().max(64);
            self.table.resize(length, 0);
            for (slot, position) in self.far.extract_if(|&slot, _| slot < length) {
                self.table[slot] = position;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_grows_with_its_use_and_not_with_the_slots() {
        let (mut guesses, slots) = (Guesses::default(), [100_000, 3, 70_000]);
        for round in 0..1000 {
            slots.iter().for_each(|&slot| guesses.set(slot, slot + round));
            assert_eq!(slots.map(|slot| guesses.get(slot)), slots.map(|slot| slot + round));
            assert!(round > 10 || guesses.table.len() == 64);
        }
        assert!(guesses.far.is_empty());
    }
}
