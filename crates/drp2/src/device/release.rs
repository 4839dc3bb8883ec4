//! Releasing objects: Alive, then Retired, then Destroyed.

use std::sync::Arc;

use drp2_core::{
    AnyHandle, Backend, Handle, Held, Kind, ObjectKind, Result, RetirementQueue, Serial, Tally,
    faults::OUT_OF_MEMORY, kind, require,
};
use drp2_validate::{
    Stored,
    lifetime::{Census, Retired, Visitor, release_order, visit_claims},
};
use foldhash::HashSet;
use parking_lot::Mutex;

use super::{Device, queue::Turn};

/// Calls `$call` with `$object` as a handle of its own kind. `None` if that fails.
macro_rules! typed {
    ($object:ident => $call:expr) => {
        typed!(
            $object => $call; Buffer Texture TextureView Sampler ShaderModule BindGroupLayout
            BindGroup RenderPipeline ComputePipeline Readback QuerySet Recording Surface Heap
        )
    };
    ($object:ident => $call:expr; $($kind:ident)*) => {
        None$(.or_else(|| $object.downcast::<kind::$kind>().and_then(|$object| $call.ok())))*
    };
}

/// Retired objects that submitted or queued work still uses.
#[derive(Default)]
pub(super) struct Graveyard {
    waiting: RetirementQueue<Retired>,
    pub(super) census: Census,
}

impl Graveyard {
    /// Past either of these, queued work is sent, so that a program which never submits stays flat.
    const MOST_BYTES: u64 = 256 << 20;
    const MOST_OBJECTS: usize = 1 << 14;

    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }
}

/// Lets an owner of objects leave them to their device to release, from any thread. It is for
/// the `Drop` of a type that has no device at hand.
#[derive(Clone, Debug, Default)]
pub struct Bequest(Arc<Mutex<Option<Vec<AnyHandle>>>>);

impl Bequest {
    /// Has the device release these at a later submit, poll or wait, once nothing else holds them,
    /// or when they stand in the way of a release.
    pub fn leave(&self, objects: impl IntoIterator<Item = AnyHandle>) {
        if let Some(orphans) = &mut *self.0.lock() {
            orphans.extend(objects);
        }
    }

    /// False once the device has been dropped or recovered.
    pub fn has_heir(&self) -> bool {
        self.0.lock().is_some()
    }

    /// Whether it came from `device`, since that was last recovered.
    pub fn is_to(&self, device: &Device<impl Backend>) -> bool {
        Arc::ptr_eq(&self.0, &device.orphans.0.0)
    }
}

/// The device's end of a [`Bequest`]: objects whose owner was dropped with no device at hand.
pub(super) struct Orphans(Bequest);

impl Orphans {
    fn take(&self) -> Vec<AnyHandle> {
        self.0.0.lock().as_mut().map(std::mem::take).unwrap_or_default()
    }
}

impl Default for Orphans {
    fn default() -> Self {
        Self(Bequest(Arc::new(Mutex::new(Some(Vec::new())))))
    }
}

impl Drop for Orphans {
    fn drop(&mut self) {
        *self.0.0.lock() = None;
    }
}

impl<B: Backend> Device<B> {
    /// Kills a handle at once. The object goes when the GPU has finished with it, with no waiting.
    ///
    /// It is refused while a view, bind group, pipeline, recording, placed resource or unsubmitted
    /// work needs the object. A surface takes an image that has not been presented with it.
    pub fn release<K: Stored>(&mut self, handle: Handle<K>) -> Result {
        match self.try_release(handle) {
            Ok(Some(_)) => Ok(()),
            // What holds it may be an orphan.
            Ok(None) if self.release_all(vec![handle.erase()]).is_empty() => Ok(()),
            Ok(None) => Err(self.objects.held(handle)),
            Err(_) if handle.erase().downcast().is_some_and(|t| self.lost_readbacks.remove(&t)) => {
                Ok(())
            }
            Err(error) => Err(error),
        }
    }

    /// Returns the last submission that uses the object, or `None`, changing nothing, if it is held.
    fn try_release<K: Stored>(&mut self, handle: Handle<K>) -> Result<Option<Serial>> {
        if let Some(texture) = handle.erase().downcast() {
            self.require_own(texture, "released").map_err(|error| error.hint("present it"))?;
        }
        if let Some(surface) = handle.erase().downcast() {
            self.close_screen(surface)?;
        }
        self.ledger.require_own(handle.erase(), "released")?;
        let Some(retired) = self.objects.retire(handle)? else { return Ok(None) };
        self.ledger.remove(retired.handle);
        if let Some(readback) = retired.handle.downcast() {
            self.queue.dropped_reads.remove(&readback);
        }
        self.bury(retired);
        Ok(Some(retired.last_use))
    }

    /// Destroys a retired object as soon as its last use has completed.
    pub(super) fn bury(&mut self, retired: Retired) {
        if retired.last_use <= self.queue.completed {
            self.destroy(&retired);
        } else {
            self.graveyard.census.add(retired.handle.kind(), retired.size_bytes);
            self.graveyard.waiting.push(retired.last_use, retired);
        }
    }

    /// As [`try_release`](Self::try_release), for a live object of any kind.
    pub(crate) fn try_release_any(&mut self, object: AnyHandle) -> Option<Serial> {
        typed!(object => self.try_release(object)).unwrap_or(Some(Serial::ZERO))
    }

    /// Whether nothing holds any of `objects` but others of them.
    pub(crate) fn can_release_all(&self, objects: &HashSet<AnyHandle>) -> bool {
        struct Within<'a>(&'a HashSet<AnyHandle>, usize);
        impl Visitor for Within<'_> {
            fn visit<K: Kind>(&mut self, held: &Held<K>) {
                self.1 += usize::from(self.0.contains(&held.handle().erase()));
            }
        }
        let mut within = Within(objects, 0);
        let claims = |&object: &AnyHandle| typed!(object => self.claims(object, &mut within));
        objects.iter().filter_map(claims).sum::<usize>() == within.1
    }

    /// Shows `visitor` the claims that an object makes, and returns how many there are on it.
    fn claims<K: Stored>(&self, handle: Handle<K>, visitor: &mut impl Visitor) -> Result<usize> {
        visit_claims(self.objects.get(handle)?, visitor);
        self.objects.claims(handle)
    }

    /// Releases those of `objects` that nothing else holds, dependents first, and returns the
    /// others. Stale handles are passed over.
    pub fn release_all(&mut self, objects: Vec<AnyHandle>) -> Vec<AnyHandle> {
        let held = self.release_in_order(objects);
        if !held.is_empty() && self.release_orphans() { self.release_in_order(held) } else { held }
    }

    fn release_in_order(&mut self, mut objects: Vec<AnyHandle>) -> Vec<AnyHandle> {
        objects.sort_by_key(|object| release_order(object.kind()));
        objects.retain(|&object| self.try_release_any(object).is_none());
        objects
    }

    /// A way to release objects later without the device.
    pub fn bequest(&self) -> Bequest {
        self.orphans.0.clone()
    }

    /// Says whether there were any.
    fn release_orphans(&mut self) -> bool {
        let orphans = self.orphans.take();
        if orphans.is_empty() {
            return false;
        }
        orphans.iter().for_each(|&orphan| self.uploads.forget(orphan));
        let held = self.release_in_order(orphans);
        self.orphans.0.leave(held);
        true
    }

    /// Releases orphans, and destroys what has waited for work that is now known to be complete.
    pub(super) fn collect(&mut self) {
        self.release_orphans();
        while let Some(retired) = self.graveyard.waiting.pop(self.queue.completed) {
            self.graveyard.census.remove(retired.handle.kind(), retired.size_bytes);
            self.destroy(&retired);
        }
    }

    fn destroy(&mut self, retired: &Retired) {
        let is_native = match retired.handle.kind() {
            ObjectKind::TextureView => false,
            ObjectKind::Readback => retired.size_bytes > 0,
            _ => true,
        };
        if is_native {
            // SAFETY: its stamp has completed. Its dependents were retired before it, passed their
            // stamps on to it, and so have left the queue before it.
            unsafe { self.backend.destroy(retired.handle) };
        }
        self.objects.free(retired.handle);
    }

    /// A driver's limit on samplers counts the retired ones too. The error makes creation wait for
    /// them, and try again.
    pub(super) fn require_room_for_sampler(&self) -> Result {
        let samplers = |census: &Census| census.of(ObjectKind::Sampler).objects;
        let count = samplers(self.objects.census()) + samplers(&self.graveyard.census);
        let most = self.capabilities().limits.max_samplers;
        require!(count < most as usize, {
            OUT_OF_MEMORY.error().detail("samplers, with those in flight").at_most(most, count + 1)
        });
        Ok(())
    }

    /// Keeps retired objects from crowding out a new one of `size_bytes`.
    pub(super) fn make_room(&mut self, size_bytes: u64) -> Result {
        let Tally { objects, size_bytes: retired_bytes } = self.graveyard.census.total;
        let is_full = retired_bytes > Graveyard::MOST_BYTES || objects > Graveyard::MOST_OBJECTS;
        let total_bytes =
            (self.objects.census().total.size_bytes + retired_bytes).saturating_add(size_bytes);
        if total_bytes > self.capabilities().limits.max_memory_size {
            self.catch_up()
        } else if is_full && self.queue.turn == Turn::Ours {
            self.flush().map(drop)
        } else {
            Ok(())
        }
    }
}
