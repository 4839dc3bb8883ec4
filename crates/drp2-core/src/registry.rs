//! Where objects of one kind live: Alive, then Retired, then Destroyed.
//!
//! - Retiring kills the handle at once. The slot stays taken until [`Registry::free`], so a
//!   backend never sees two objects in one slot.
//! - An object cannot be retired while anything has [`Held`] it.
//! - A slot whose generation is about to wrap is never used again.

use std::{
    marker::PhantomData,
    num::NonZeroU32,
    ops::Deref,
    sync::{
        Arc,
        atomic::{AtomicU32, AtomicU64, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;
use slotmap::{DefaultKey, Key, KeyData, SlotMap};

use crate::{Error, Handle, Kind, Placement, Result, Serial, Slot, Subject};
pub(crate) use rule::RULES;

mod rule {
    #![allow(unreachable_pub)]
    rules! {
        INVALID_HANDLE: InvalidHandle, Semantic, "the handle names no live object of this device",
            "use a handle that this device created and has not released";
    }
}

/// A number that no other owner of handles in this process has.
pub fn fresh_tag() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    NEXT.fetch_add(1, Relaxed)
}

/// An object's label and unchanging description. Dereferences to the description.
pub struct Object<K: Kind> {
    handle: Handle<K>,
    last_use: AtomicU64,
    info: K::Info,
    placement: Option<Box<Placement>>,
    label: Box<str>,
}

impl<K: Kind> Object<K> {
    /// The handle that names it.
    #[inline]
    pub fn handle(&self) -> Handle<K> {
        self.handle
    }

    /// Its place in a backend's tables.
    #[inline]
    pub fn slot(&self) -> Slot<K> {
        self.handle.slot()
    }

    /// The name given at creation, which may be empty.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Where a buffer or texture lies, if it is in a heap.
    #[inline]
    pub fn placement(&self) -> Option<&Placement> {
        self.placement.as_deref()
    }

    /// The last submission that uses it, not counting uses through dependents that still live.
    #[inline]
    pub fn last_use(&self) -> Serial {
        Serial(self.last_use.load(Relaxed))
    }

    /// Notes that a submission uses it. Only the device's owner calls this.
    #[inline]
    pub fn used_by(&self, serial: Serial) {
        self.last_use.store(serial.max(self.last_use()).0, Relaxed);
    }
}

impl<K: Kind> Deref for Object<K> {
    type Target = K::Info;

    #[inline]
    fn deref(&self) -> &K::Info {
        &self.info
    }
}

impl<K: Kind> From<&Object<K>> for Subject {
    fn from(object: &Object<K>) -> Self {
        Self { label: object.label().to_owned(), ..object.handle.into() }
    }
}

/// A dependent's or an encoder's claim on an object, which forbids its release.
pub struct Held<K: Kind>(Arc<Object<K>>);

impl<K: Kind> Deref for Held<K> {
    type Target = Object<K>;

    #[inline]
    fn deref(&self) -> &Object<K> {
        &self.0
    }
}

impl<K: Kind> From<&Held<K>> for Subject {
    fn from(held: &Held<K>) -> Self {
        Self::from(&**held)
    }
}

/// The live objects of a [`Registry`], readable from any thread. Each slot has its own lock, so
/// threads meet only on an object that they hold at the same instant.
pub struct Directory<K: Kind> {
    device: u32,
    slots: boxcar::Vec<Mutex<Option<Arc<Object<K>>>>>,
}

impl<K: Kind> Directory<K> {
    /// Claims a live object.
    #[inline]
    pub fn hold(&self, handle: Handle<K>) -> Result<Held<K>> {
        let object = self.slots.get(handle.slot().index()).and_then(|slot| {
            slot.lock().as_ref().filter(|object| object.handle == handle).map(Arc::clone)
        });
        object.map(Held).ok_or_else(|| self.invalid(handle))
    }

    #[cold]
    fn invalid(&self, handle: Handle<K>) -> Error {
        let cause = if handle.device == self.device {
            "it has been released"
        } else {
            "it belongs to another device, or to this one before it was recovered"
        };
        rule::INVALID_HANDLE.on(handle).detail(cause)
    }
}

/// The owner's table of one kind of object.
pub struct Registry<K: Kind> {
    /// `None` is a retired object, or a slot that has run out of generations.
    entries: SlotMap<DefaultKey, Option<Arc<Object<K>>>>,
    directory: Arc<Directory<K>>,
}

impl<K: Kind> Registry<K> {
    /// References to an object that are not claims: one here, one in the directory.
    const OWN_REFERENCES: usize = 2;

    /// The generation after which slotmap's would wrap. Unit tests cannot wait that long.
    const LAST_GENERATION: u32 = if cfg!(test) { 101 } else { u32::MAX };

    /// An empty registry whose handles carry the tag `device`.
    pub fn new(device: u32) -> Self {
        let directory = Directory { device, slots: boxcar::Vec::new() };
        Self { entries: SlotMap::new(), directory: Arc::new(directory) }
    }

    /// The view that encoders read.
    #[inline]
    pub fn directory(&self) -> &Arc<Directory<K>> {
        &self.directory
    }

    /// Adds an object, if `create` succeeds in making its native counterpart.
    pub fn insert(
        &mut self,
        label: &str,
        info: K::Info,
        placement: Option<Placement>,
        create: impl FnOnce(&Object<K>) -> Result,
    ) -> Result<Handle<K>> {
        let key = self.entries.insert(None);
        let handle = handle_of(key, self.directory.device);
        let (last_use, placement) = (AtomicU64::new(0), placement.map(Box::new));
        let object = Object { handle, last_use, info, placement, label: label.into() };
        if let Err(error) = create(&object) {
            self.free(handle);
            return Err(error);
        }
        let object = Arc::new(object);
        while self.directory.slots.count() <= handle.slot().index() {
            self.directory.slots.push(Mutex::new(None));
        }
        *self.directory.slots[handle.slot().index()].lock() = Some(Arc::clone(&object));
        self.entries[key] = Some(object);
        Ok(handle)
    }

    #[inline]
    fn shared(&self, handle: Handle<K>) -> Result<&Arc<Object<K>>> {
        match self.entries.get(key_of(handle)) {
            Some(Some(object)) if handle.device == self.directory.device => Ok(object),
            _ => Err(self.directory.invalid(handle)),
        }
    }

    /// A live object.
    #[inline]
    pub fn get(&self, handle: Handle<K>) -> Result<&Object<K>> {
        self.shared(handle).map(Arc::as_ref)
    }

    /// Claims a live object.
    #[inline]
    pub fn hold(&self, handle: Handle<K>) -> Result<Held<K>> {
        self.shared(handle).map(|object| Held(Arc::clone(object)))
    }

    /// How many claims there are on a live object.
    pub fn holders(&self, handle: Handle<K>) -> Result<usize> {
        self.shared(handle).map(|object| Arc::strong_count(object) - Self::OWN_REFERENCES)
    }

    /// Every live object.
    pub fn iter(&self) -> impl Iterator<Item = &Object<K>> {
        self.entries.values().flatten().map(Arc::as_ref)
    }

    /// Kills the handle and returns its object, or `None`, changing nothing, if it is held.
    pub fn retire(&mut self, handle: Handle<K>) -> Result<Option<Held<K>>> {
        let object = self.shared(handle)?;
        // Other threads make claims under this lock, so none can slip in after the count.
        let mut published = self.directory.slots[handle.slot().index()].lock();
        if Arc::strong_count(object) > Self::OWN_REFERENCES {
            return Ok(None);
        }
        *published = None;
        drop(published);
        Ok(self.entries[key_of(handle)].take().map(Held))
    }

    /// Makes a retired object's slot available again.
    pub fn free(&mut self, handle: Handle<K>) {
        if handle.generation.get() < Self::LAST_GENERATION {
            self.entries.remove(key_of(handle));
        }
    }
}

// slotmap packs a key as its version, which is always odd, above its index.
fn handle_of<K>(key: DefaultKey, device: u32) -> Handle<K> {
    let bits = key.data().as_ffi();
    let generation = NonZeroU32::MIN | (bits >> 32) as u32;
    Handle { index: bits as u32, generation, device, kind: PhantomData }
}

#[inline]
fn key_of<K>(handle: Handle<K>) -> DefaultKey {
    KeyData::from_ffi(u64::from(handle.generation.get()) << 32 | u64::from(handle.index)).into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Code, SamplerDesc, kind::Sampler};

    fn add(registry: &mut Registry<Sampler>) -> Handle<Sampler> {
        registry.insert("", SamplerDesc::default(), None, |_| Ok(())).unwrap()
    }

    #[test]
    fn a_slot_is_reused_only_after_it_is_freed_and_under_a_new_generation() {
        let mut registry = Registry::new(1);
        let first = add(&mut registry);
        assert!(registry.retire(first).unwrap().is_some());
        assert_eq!(add(&mut registry).index, first.index + 1);
        registry.free(first);
        let reused = add(&mut registry);
        assert_eq!(reused.index, first.index);
        assert!(reused.generation > first.generation);
        assert_eq!(registry.get(first).err().map(|error| error.code()), Some(Code::InvalidHandle));
        assert!(registry.directory().hold(first).is_err());
    }

    #[test]
    fn a_held_object_stays_alive() {
        let mut registry = Registry::new(1);
        let handle = add(&mut registry);
        let held = registry.directory().hold(handle).unwrap();
        assert!(registry.retire(handle).unwrap().is_none());
        drop(held);
        assert!(registry.retire(handle).unwrap().is_some());
    }

    #[test]
    fn a_slot_is_abandoned_before_its_generation_wraps() {
        let mut registry = Registry::<Sampler>::new(1);
        let last = loop {
            let handle = add(&mut registry);
            registry.retire(handle).unwrap();
            registry.free(handle);
            if handle.generation.get() == Registry::<Sampler>::LAST_GENERATION {
                break handle;
            }
        };
        assert_ne!(add(&mut registry).index, last.index);
    }
}
