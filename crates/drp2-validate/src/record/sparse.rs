//! The sparse half of a sparse set.

/// For each slot, where its item probably is in some dense list. The caller checks the guess against
/// the list, so emptying the list is all it takes to empty the set.
#[derive(Default)]
pub(super) struct Guesses(Vec<u32>);

impl Guesses {
    #[inline]
    pub(super) fn get(&self, slot: usize) -> usize {
        self.0.get(slot).map_or(0, |&position| position as usize)
    }

    #[inline]
    pub(super) fn set(&mut self, slot: usize, position: usize) {
        if slot >= self.0.len() {
            self.grow(slot);
        }
        self.0[slot] = position as u32;
    }

    #[cold]
    fn grow(&mut self, slot: usize) {
        // Fresh zeroed pages cost nothing until they are touched, which `resize` would do.
        let mut grown = vec![0; (slot + 1).next_power_of_two().max(64)];
        grown[..self.0.len()].copy_from_slice(&self.0);
        self.0 = grown;
    }
}
