//! A map from the client's ids that seldom hashes.

use drp2_core::Id;
use foldhash::HashMap;

/// Each id has its place in a table, at the id modulo the table's length. Ids that count up or down
/// never meet there, and neighbours share cache lines. One that finds its place taken is hashed.
pub(super) struct IdMap<T> {
    /// A power of two long, and at most half full.
    table: Vec<Option<(Id, T)>>,
    displaced: HashMap<Id, T>,
    len: usize,
}

impl<T> Default for IdMap<T> {
    fn default() -> Self {
        Self { table: Vec::new(), displaced: HashMap::default(), len: 0 }
    }
}

impl<T> IdMap<T> {
    const LEAST_PLACES: usize = 256;

    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn place(&self, id: Id) -> usize {
        id as usize & self.table.len().wrapping_sub(1)
    }

    #[inline(always)]
    pub(super) fn get(&self, id: Id) -> Option<&T> {
        match self.table.get(self.place(id)) {
            Some(Some((known, value))) if *known == id => Some(value),
            _ => self.get_displaced(id),
        }
    }

    #[inline(never)]
    fn get_displaced(&self, id: Id) -> Option<&T> {
        self.displaced.get(&id)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, id: Id) -> Option<&mut T> {
        let place = self.place(id);
        match self.table.get_mut(place) {
            Some(Some((known, value))) if *known == id => Some(value),
            _ => self.displaced.get_mut(&id),
        }
    }

    /// Replaces any value that `id` had.
    #[inline]
    pub(super) fn insert(&mut self, id: Id, value: T) {
        if let Some(old) = self.get_mut(id) {
            *old = value;
            return;
        }
        self.len += 1;
        // Scattered ids get more room, so that few are displaced. Strided ones meet in any table.
        let is_crowded = self.displaced.len() > self.len / 16 && self.table.len() < 8 * self.len;
        if self.len > self.table.len() / 2 || is_crowded {
            self.grow();
        }
        self.put(id, value);
    }

    #[inline]
    fn put(&mut self, id: Id, value: T) {
        let place = self.place(id);
        match &mut self.table[place] {
            free @ None => *free = Some((id, value)),
            Some(_) => drop(self.displaced.insert(id, value)),
        }
    }

    #[cold]
    fn grow(&mut self) {
        let places = (2 * self.table.len()).max(Self::LEAST_PLACES);
        let table = std::iter::repeat_with(|| None).take(places).collect();
        let placed = std::mem::replace(&mut self.table, table).into_iter().flatten();
        for (id, value) in placed.chain(std::mem::take(&mut self.displaced)) {
            self.put(id, value);
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, id: Id) -> Option<T> {
        let place = self.place(id);
        let value = match self.table.get_mut(place)?.take_if(|(known, _)| *known == id) {
            Some((_, value)) => value,
            None if self.displaced.is_empty() => return None,
            None => self.displaced.remove(&id)?,
        };
        self.len -= 1;
        Some(value)
    }

    /// In no particular order.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Id, &T)> {
        let placed = self.table.iter().flatten().map(|(id, value)| (*id, value));
        placed.chain(self.displaced.iter().map(|(&id, value)| (id, value)))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_agrees_with_an_ordinary_map() {
        let mut random = fastrand::Rng::with_seed(1);
        for stride in [1, 64, 1 << 40, 0x9e37_79b9_7f4a_7c15] {
            let (mut map, mut model) = (IdMap::default(), BTreeMap::new());
            for step in 0..5000 {
                let id = random.u64(..1000).wrapping_mul(stride);
                assert_eq!(map.get(id), model.get(&id));
                if random.u8(..3) == 0 {
                    assert_eq!(map.remove(id), model.remove(&id));
                } else {
                    map.insert(id, step);
                    model.insert(id, step);
                }
                assert_eq!(map.len(), model.len());
            }
            assert_eq!(map.iter().map(|(id, &step)| (id, step)).collect::<BTreeMap<_, _>>(), model);
        }
    }
}
