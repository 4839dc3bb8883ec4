//! Giving resources memory, and taking it back.

use drp2_core::{AnyHandle, Backend, Kind, Result, RetirementQueue, Serial, require};
use drp2_validate::lifetime::OBJECT_HELD;
use foldhash::HashSet;

use super::{Class, Logical, RESIDENCY_BUDGET, Recipe, Residency, logical::Key, shape};
use crate::Device;

/// What counts against the budget.
#[derive(Default)]
pub(super) struct Memory {
    live_bytes: u64,
    /// Evicted copies that the GPU may still be using.
    draining: RetirementQueue<u64>,
    draining_bytes: u64,
}

impl Memory {
    pub(super) fn total_bytes(&self) -> u64 {
        self.live_bytes + self.draining_bytes
    }

    pub(super) fn drain(&mut self, completed: Serial) {
        while let Some(size_bytes) = self.draining.pop(completed) {
            self.draining_bytes -= size_bytes;
        }
    }

    pub(super) fn is_draining(&self) -> bool {
        !self.draining.is_empty()
    }
}

impl<B: Backend> Drop for Residency<B> {
    fn drop(&mut self) {
        let owned = self.entries.values().filter(|entry| entry.class() != Class::External);
        self.home
            .bequest
            .leave(owned.flat_map(|entry| entry.copy.iter().chain(&entry.parts)).copied());
    }
}

impl<B: Backend> Residency<B> {
    /// Releases the copy of a resource now, with those derived from it, and drops any request for
    /// it. It is refused while unsubmitted work, or an object of the application's, holds the copy.
    pub fn evict<K: Kind>(&mut self, device: &mut Device<B>, logical: Logical<K>) -> Result {
        let key = self.key(logical)?;
        self.follow(device)?;
        self.require_evicted(device, key)
    }

    /// Evicts every resource, as before a [shutdown](Device::shutdown). Returns the first refusal.
    pub fn evict_all(&mut self, device: &mut Device<B>) -> Result {
        self.follow(device)?;
        let keys: Vec<_> = self.entries.keys().collect();
        keys.into_iter().map(|key| self.require_evicted(device, key)).fold(Ok(()), Result::and)
    }

    pub(super) fn require_evicted(&mut self, device: &mut Device<B>, key: Key) -> Result {
        let mut objects = HashSet::default();
        self.add_objects(key, &mut objects);
        require!(device.can_release_all(&objects) && self.try_evict(device, key), {
            let error = OBJECT_HELD.on(self.entries[key].subject.clone());
            error.detail("by unsubmitted work, or by an object that the residency did not make")
        });
        Ok(())
    }

    /// Adds the objects that evicting a resource would release.
    fn add_objects(&self, key: Key, objects: &mut HashSet<AnyHandle>) {
        let entry = &self.entries[key];
        if entry.copy.is_some_and(|copy| entry.class() == Class::External || objects.insert(copy)) {
            objects.extend(&entry.parts);
            entry.dependents.iter().for_each(|&dependent| self.add_objects(dependent, objects));
        }
    }

    /// Returns false if the copy is held. Some dependents may have gone by then, which for an idle
    /// resource costs only building them again.
    fn try_evict(&mut self, device: &mut Device<B>, key: Key) -> bool {
        let entry = &self.entries[key];
        if let Some(copy) = entry.copy {
            let (class, size_bytes) = (entry.class(), entry.size_bytes);
            let dependents: Vec<_> = entry.dependents.iter().copied().collect();
            if !dependents.into_iter().all(|dependent| self.try_evict(device, dependent)) {
                return false;
            }
            if class != Class::External {
                let Some(last_use) = device.try_release_any(copy) else { return false };
                let parts = std::mem::take(&mut self.entries[key].parts);
                let held = device.release_all(parts);
                self.home.bequest.leave(held);
                self.memory.live_bytes -= size_bytes;
                self.memory.draining_bytes += size_bytes;
                self.memory.draining.push(last_use, size_bytes);
                self.memory.drain(device.completed());
                self.stats.evictions += u64::from(size_bytes > 0);
            }
            self.transients.remove(&key);
            self.change(key, |entry| entry.copy = None);
        }
        self.cancel(key);
        true
    }

    pub(super) fn drop_idle_transients(&mut self, device: &mut Device<B>) {
        let is_idle = |key: &Key| {
            let entry = &self.entries[*key];
            entry.last_used < self.lru.frame() && entry.pins == 0
        };
        for key in self.transients.iter().copied().filter(is_idle).collect::<Vec<_>>() {
            self.try_evict(device, key);
        }
    }

    /// The room that there would be once the GPU was idle, with or without evicting.
    pub(super) fn room_bytes(&self, may_evict: bool) -> u64 {
        let idle_bytes = if may_evict { self.lru.idle_bytes() } else { 0 };
        self.budget.memory_bytes.saturating_sub(self.memory.live_bytes - idle_bytes)
    }

    /// Evicts until `size_bytes` more would fit once the GPU was idle. Returns whether they would.
    pub(super) fn make_room(&mut self, device: &mut Device<B>, size_bytes: u64) -> bool {
        let mut place = None;
        while self.memory.live_bytes.saturating_add(size_bytes) > self.budget.memory_bytes {
            place = self.lru.next_idle(place);
            let Some((_, key)) = place else { return false };
            self.try_evict(device, key);
        }
        true
    }

    /// Whether `size_bytes` more fit now. It may wait for the GPU to finish with evicted copies.
    pub(super) fn fits(
        &mut self,
        device: &mut Device<B>,
        size_bytes: u64,
        may_wait: bool,
    ) -> Result<bool> {
        loop {
            self.memory.drain(device.completed());
            let fits =
                self.memory.total_bytes().saturating_add(size_bytes) <= self.budget.memory_bytes;
            match self.memory.draining.oldest() {
                Some(serial) if may_wait && !fits => {
                    device.flush().and_then(|_| device.wait(serial))?
                }
                _ => return Ok(fits),
            }
        }
    }

    /// Gives a copy to a resource that has nothing to upload.
    pub(super) fn allocate_now(&mut self, device: &mut Device<B>, key: Key) -> Result {
        let (size_bytes, room_bytes) = (self.entries[key].size_bytes, self.room_bytes(true));
        let fits = size_bytes <= room_bytes
            && self.make_room(device, size_bytes)
            && self.fits(device, size_bytes, true)?;
        require!(fits, {
            let error = RESIDENCY_BUDGET.on(self.entries[key].subject.clone());
            error
                .detail("beside what is pinned or in use")
                .at_most(self.room_bytes(false).max(room_bytes), size_bytes)
        });
        self.allocate(device, key)?;
        self.entries[key].was_lost = false;
        Ok(())
    }

    /// Creates the copy of a buffer or texture that fits.
    pub(super) fn allocate(&mut self, device: &mut Device<B>, key: Key) -> Result {
        let entry = &self.entries[key];
        if let Recipe::Memory(shape, _) = &entry.recipe {
            let copy = shape::create(shape, device, &entry.subject.label)?;
            self.memory.live_bytes += entry.size_bytes;
            if entry.class() == Class::Transient {
                self.transients.insert(key);
            }
            self.change(key, |entry| entry.copy = Some(copy));
        }
        Ok(())
    }
}
