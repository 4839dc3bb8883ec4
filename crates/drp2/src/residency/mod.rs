//! Resources that outlive their GPU copies: streamed in on demand, evicted to keep a budget, and
//! brought back after a device loss.
//!
//! ```
//! # #[cfg(feature = "null")] {
//! use drp2::{BufferUsage, Device, backend::Null, residency::*};
//!
//! let mut device = Device::new(Null::new());
//! let mut residency = Residency::new(Budget { memory_bytes: 1 << 20, frame_bytes: 1 << 16 });
//! let load = Contents::supplied(|| Ok(Some([1, 2, 3, 4])));
//! let mesh = residency.add_buffer("mesh", 4, BufferUsage::MAP_READ, load)?;
//!
//! assert_eq!(residency.get(&mut device, mesh)?, None);
//! residency.update(&mut device)?;
//! let copy = residency.get(&mut device, mesh)?.unwrap();
//! assert_eq!(device.read_buffer(copy)?, [1, 2, 3, 4]);
//! # }
//! # Ok::<(), drp2::Error>(())
//! ```
//!
//! These hold between calls:
//!
//! - A derived resource has a copy only while all that it needs do.
//! - Asking for a resource, or pinning it, does the same to all that it needs.
//! - A resource is in the `Lru` exactly when it has memory of ours and no pin.
//! - It is in the queue exactly while it is pending.

mod add;
mod derive;
mod evict;
mod logical;
mod loss;
mod lru;
mod shape;
mod stream;

use std::collections::BTreeMap;

use drp2_core::{AnyHandle, Backend, Handle, Kind, ResourceDesc, Result, Subject, require};
use foldhash::HashSet;
pub use logical::{Class, Contents, Derived, Logical, Needs, State};
use slotmap::SlotMap;
use smallvec::SmallVec;

use self::{
    evict::Memory,
    logical::{Key, Source},
    lru::Lru,
    stream::{Pending, Turn},
};
use crate::{Device, backend::AnyBackend};

drp2_core::rules! {
    LOGICAL_UNKNOWN: InvalidHandle, Semantic, "this residency has no such resource",
        "use one that it added and has not removed";
    LOGICAL_SHAPE: InvalidArgument, Semantic, "a residency cannot manage the resource in this way",
        "change its description or its contents";
    RESIDENCY_BUDGET: OutOfMemory, Execution, "the resource does not fit in the residency's budget",
        "raise `memory_bytes`, or pin and use less in one frame";
    SUPPLY_FAILED: InvalidArgument, Execution, "the application did not supply the resource's bytes",
        "correct its source, and ask for it again";
}

/// The limits that a [`Residency`] keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// For its buffers and textures, those that are evicted and still in flight included.
    pub memory_bytes: u64,
    /// For the uploads of one [`update`](Residency::update). Only a single row of texels that is
    /// longer than this can exceed it. Zero pauses them.
    pub frame_bytes: u64,
}

/// What a [`Residency`] holds, and what it has done since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// What counts against [`Budget::memory_bytes`].
    pub memory_bytes: u64,
    /// How many resources have been asked for and have not arrived.
    pub waiting: usize,
    /// All that it has sent to the device.
    pub uploaded_bytes: u64,
    /// How many copies it has given up.
    pub evictions: u64,
}

type Build<B> = Box<dyn FnMut(&mut Device<B>, &[AnyHandle]) -> Result<AnyHandle> + Send>;

enum Recipe<B: Backend> {
    Memory(ResourceDesc, Source),
    Derived(Build<B>),
    External,
}

struct Entry<B: Backend> {
    /// Its kind and label.
    subject: Subject,
    recipe: Recipe<B>,
    /// Of the budget, while it has a copy.
    size_bytes: u64,
    needs: SmallVec<Key, 2>,
    dependents: HashSet<Key>,
    /// The longest chain of needs below it.
    depth: u8,
    copy: Option<AnyHandle>,
    /// What else was created in building a derived copy.
    parts: Vec<AnyHandle>,
    /// From a request until the last byte has been uploaded.
    pending: Option<Pending>,
    /// Whether its last copy went with a device.
    was_lost: bool,
    /// The last frame that asked for it.
    last_used: u64,
    is_pinned: bool,
    /// Its own pin, and one for each pinned dependent.
    pins: u32,
}

impl<B: Backend> Entry<B> {
    fn resident_copy(&self) -> Option<AnyHandle> {
        self.copy.filter(|_| self.pending.is_none())
    }

    fn class(&self) -> Class {
        match self.recipe {
            Recipe::Memory(_, Source::Transient) => Class::Transient,
            Recipe::External => Class::External,
            _ => Class::Recreatable,
        }
    }
}

/// Decides which [`Logical`] resources have a copy on a device.
///
/// In each frame, [`get`](Self::get) what the frame needs, draw with what has arrived, submit, and
/// call [`update`](Self::update). Every call must be given the same device. Dropping a residency
/// leaves its copies for that device to release.
pub struct Residency<B: Backend = AnyBackend> {
    tag: u32,
    entries: SlotMap<Key, Entry<B>>,
    budget: Budget,
    memory: Memory,
    lru: Lru,
    /// The requests, in the order in which they are served.
    queue: BTreeMap<Turn, Key>,
    requests_made: u64,
    /// The transient resources that have a copy.
    transients: HashSet<Key>,
    /// The device that the copies are on, if it has not been lost.
    home: loss::Home,
    stats: Stats,
}

impl<B: Backend> Residency<B> {
    /// One with no resources.
    pub fn new(budget: Budget) -> Self {
        let (entries, memory, lru, queue, transients, home, stats) = Default::default();
        let tag = drp2_core::fresh_tag();
        Self { tag, entries, budget, memory, lru, queue, requests_made: 0, transients, home, stats }
    }

    /// Changes the limits. The next [`update`](Self::update) evicts what it can to meet them.
    pub fn set_budget(&mut self, budget: Budget) {
        self.budget = budget;
    }

    /// Its counters.
    pub fn stats(&self) -> Stats {
        Stats { memory_bytes: self.memory.total_bytes(), waiting: self.queue.len(), ..self.stats }
    }

    /// Says that this frame needs a resource, and returns its GPU copy if that is ready. If not, it
    /// is requested, and [`update`](Self::update) streams it in.
    ///
    /// The handle is good until the next update; do not release it. Work that has been recorded
    /// with it keeps it from eviction until that is submitted.
    pub fn get<K: Kind>(
        &mut self,
        device: &mut Device<B>,
        logical: Logical<K>,
    ) -> Result<Option<Handle<K>>> {
        let key = self.key(logical)?;
        let copy =
            self.on(device, |this, device| this.want(device, key, &mut HashSet::default()))?;
        Ok(copy.and_then(AnyHandle::downcast))
    }

    /// Ends a frame: evicts what has been unused for longest, as far as requests need the room, and
    /// uploads up to [`Budget::frame_bytes`]. Like a write, it waits only for a GPU that is far behind.
    ///
    /// A resource that fails does not hold up the others, and the first failure is returned.
    pub fn update(&mut self, device: &mut Device<B>) -> Result {
        profiling::scope!("Residency::update");
        self.on(device, |this, device| {
            device.poll()?;
            this.drop_idle_transients(device);
            let outcome = this.stream(device, Some(this.budget.frame_bytes));
            this.lru.next_frame();
            outcome
        })
    }

    /// Uploads all that is requested, has its bytes and fits, however long that takes.
    pub fn load_requested(&mut self, device: &mut Device<B>) -> Result {
        self.on(device, |this, device| this.stream(device, None))
    }

    /// Keeps a resource, and all that it needs, from eviction, and requests them.
    pub fn pin<K: Kind>(&mut self, logical: Logical<K>) -> Result {
        self.key(logical).map(|key| self.set_pinned(key, true))
    }

    /// Undoes [`pin`](Self::pin).
    pub fn unpin<K: Kind>(&mut self, logical: Logical<K>) -> Result {
        self.key(logical).map(|key| self.set_pinned(key, false))
    }

    /// How far a resource is from being usable.
    pub fn state<K: Kind>(&self, logical: Logical<K>) -> Result<State> {
        let key = self.key(logical)?;
        Ok(match (self.state_of(key, &mut HashSet::default()), self.entries[key].class()) {
            (State::Resident, Class::Transient) if self.home.is_gone() => State::Evicted,
            (State::Resident, _) if self.home.is_gone() => State::Lost,
            (state, _) => state,
        })
    }

    /// What becomes of a resource without its copy.
    pub fn class<K: Kind>(&self, logical: Logical<K>) -> Result<Class> {
        self.key(logical).map(|key| self.entries[key].class())
    }

    fn key<K: Kind>(&self, logical: Logical<K>) -> Result<Key> {
        self.checked_key(logical.id)
    }

    fn checked_key(&self, logical::Id { key, tag }: logical::Id) -> Result<Key> {
        require!(tag == self.tag && self.entries.contains_key(key), LOGICAL_UNKNOWN.error());
        Ok(key)
    }

    /// `seen` keeps a need that is reached in many ways from being looked at in each.
    fn state_of(&self, key: Key, seen: &mut HashSet<Key>) -> State {
        let entry = &self.entries[key];
        let is_coming = |state: &State| {
            matches!(state, State::Requested | State::PendingUpload | State::Recreating)
        };
        let state_of = |&need| seen.insert(need).then(|| self.state_of(need, seen));
        let coming = match &entry.pending {
            None if entry.copy.is_some() => return State::Resident,
            None => entry.needs.iter().filter_map(state_of).find(is_coming),
            Some(pending) => Some(pending.state()),
        };
        match (coming, entry.was_lost) {
            (None, false) => State::Evicted,
            (None, true) => State::Lost,
            (Some(_), true) => State::Recreating,
            (Some(state), false) => state,
        }
    }

    /// `unready` keeps a derived need that is reached in many ways from being tried in each.
    fn want(
        &mut self,
        device: &mut Device<B>,
        key: Key,
        unready: &mut HashSet<Key>,
    ) -> Result<Option<AnyHandle>> {
        let entry = &self.entries[key];
        if entry.last_used == self.lru.frame() && entry.resident_copy().is_some() {
            return Ok(entry.copy);
        }
        self.touch(key);
        // Every need is asked for, so that they all stream in together.
        let mut handles = SmallVec::<AnyHandle, 8>::new();
        for index in 0..self.entries[key].needs.len() {
            let need = self.entries[key].needs[index];
            let copy =
                if unready.contains(&need) { None } else { self.want(device, need, unready)? };
            if copy.is_none() && self.entries[need].depth > 0 {
                unready.insert(need);
            }
            handles.extend(copy);
        }
        let entry = &self.entries[key];
        match entry.recipe {
            _ if entry.copy.is_some() => {}
            Recipe::Derived(_) if handles.len() == entry.needs.len() => {
                self.build(device, key, &handles)?
            }
            Recipe::Memory(_, Source::Zeros | Source::Transient) => {
                self.allocate_now(device, key)?
            }
            _ => self.request(key),
        }
        Ok(self.entries[key].resident_copy())
    }

    fn touch(&mut self, key: Key) {
        let frame = self.lru.frame();
        self.change(key, |entry| entry.last_used = frame);
    }

    fn set_pinned(&mut self, key: Key, is_pinned: bool) {
        if std::mem::replace(&mut self.entries[key].is_pinned, is_pinned) != is_pinned {
            self.count_pin(key, is_pinned);
        }
    }

    fn count_pin(&mut self, key: Key, is_added: bool) {
        let before = self.entries[key].pins;
        let after = if is_added { before + 1 } else { before - 1 };
        self.change(key, |entry| entry.pins = after);
        if is_added {
            self.request(key);
        }
        if before.min(after) == 0 {
            self.entries[key]
                .needs
                .clone()
                .into_iter()
                .for_each(|need| self.count_pin(need, is_added));
        }
    }

    /// Changes an entry, and its places in the `Lru` and the queue to match.
    fn change(&mut self, key: Key, change: impl FnOnce(&mut Entry<B>)) {
        let place = |entry: &Entry<B>| {
            let is_evictable = entry.copy.is_some() && entry.size_bytes > 0 && entry.pins == 0;
            is_evictable.then_some(entry.last_used)
        };
        let entry = &mut self.entries[key];
        let (place_before, turn_before) = (place(entry), Turn::of(entry));
        change(entry);
        self.lru.shift(key, entry.size_bytes, place_before, place(entry));
        let turn = Turn::of(entry);
        if turn != turn_before {
            turn_before.and_then(|turn| self.queue.remove(&turn));
            self.queue.extend(turn.map(|turn| (turn, key)));
        }
    }
}

impl<B: Backend> std::fmt::Debug for Residency<B> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Residency").field(&self.budget).field(&self.stats()).finish()
    }
}
