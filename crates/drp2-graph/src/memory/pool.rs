//! The buffers, textures and heaps that outlast a frame.
//!
//! An instance never leaves the pool: an execution takes one by stamping it with the clock. So all
//! are free again at the next tick, however that execution ended.

use drp2::{
    AnyHandle, Backend, Bequest, Device, Handle, HeapDesc, MemoryClass, QuerySet, QueryType,
    ResourceDesc,
};
use foldhash::{HashMap, HashSet};

use super::{Allocation, Cache, Layout, Scope, Storage, total};
use crate::{Error, Result, plan::Transient, recording::Recording};

/// What a pool holds, and has done since its graph was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolCounters {
    /// The executions that have aged it.
    pub executions: u64,
    /// The allocations that were served by what it held.
    pub reused: u64,
    /// Those that it had to create.
    pub created: u64,
    /// The buffers, textures and heaps that it holds.
    pub retained: usize,
    /// Their sizes. This is not what the driver keeps resident.
    pub retained_bytes: u64,
    /// The placed resources, views and bind groups that it holds.
    pub cached: usize,
}

/// One buffer, texture or heap of the pool, as [`evict`](crate::FrameGraph::evict) shows it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PoolEntry<'a> {
    /// How it is described.
    pub storage: &'a Storage,
    /// `None` is the default scope.
    pub scope: Option<Scope>,
    /// How many executions there have been since the last one that took it.
    pub age: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shelf {
    Objects(ResourceDesc),
    Heaps(MemoryClass),
}

struct Instance {
    object: AnyHandle,
    storage: Storage,
    last_used: u64,
}

#[derive(Default)]
pub(crate) struct Pool {
    /// Each execution takes from the front, so that the same frame gets the same objects.
    shelves: HashMap<(Option<Scope>, Shelf), Vec<Instance>>,
    pub(crate) cache: Cache,
    timestamps: Option<(QuerySet, u32)>,
    home: Bequest,
    reused: u64,
    created: u64,
    /// By allocation of the current layout.
    taken: Vec<AnyHandle>,
}

impl Pool {
    /// Ages the pool. Returns false if what it held was for another device, or one since recovered.
    pub(crate) fn begin_execution<B: Backend>(&mut self, device: &mut Device<B>) -> bool {
        let is_home = self.home.is_to(device);
        if !is_home {
            self.abandon();
            self.home = device.bequest();
        }
        self.cache.clock += 1;
        let idle = self.cache.take_idle();
        self.release(device, idle);
        is_home
    }

    /// Finds or creates the object of each transient, and puts it in `objects`, which is by resource.
    pub(crate) fn acquire<B: Backend>(
        &mut self,
        device: &mut Device<B>,
        recording: &Recording,
        transients: &[Transient],
        layout: &Layout,
        objects: &mut [Option<AnyHandle>],
    ) -> Result {
        self.taken.clear();
        for allocation in &layout.memory.allocations {
            let object = self.take(device, allocation).map_err(|error| {
                let user =
                    layout.places.iter().position(|place| place.allocation == self.taken.len());
                let label = user.map(|user| recording.resource_label(transients[user].resource));
                Error::from(error).about(label.unwrap_or_default())
            })?;
            self.taken.push(object);
        }
        for (transient, place) in transients.iter().zip(&layout.places) {
            let (mut object, label) =
                (self.taken[place.allocation], recording.resource_label(transient.resource));
            if let Some(heap) = object.downcast() {
                object =
                    (self.cache.placed(device, label, transient.desc, heap, place.offset_bytes))
                        .map_err(|error| Error::from(error).about(label))?;
            }
            objects[transient.resource as usize] = Some(object);
        }
        Ok(())
    }

    fn take<B: Backend>(
        &mut self,
        device: &mut Device<B>,
        wanted: &Allocation,
    ) -> drp2::Result<AnyHandle> {
        let shelf = match wanted.storage {
            Storage::Buffer(desc) => Shelf::Objects(desc.into()),
            Storage::Texture(desc) => Shelf::Objects(desc.into()),
            Storage::Heap(desc) => Shelf::Heaps(desc.class),
        };
        let (clock, instances) =
            (self.cache.clock, self.shelves.entry((wanted.scope, shelf)).or_default());
        let found = match wanted.storage {
            Storage::Heap(desc) => roomy_heap(instances, &desc, clock),
            _ => {
                let taken = instances.partition_point(|instance| instance.last_used == clock);
                instances.get_mut(taken)
            }
        };
        if let Some(instance) = found {
            instance.last_used = clock;
            self.reused += 1;
            return Ok(instance.object);
        }
        let object = match &wanted.storage {
            Storage::Buffer(desc) => {
                device.create_buffer("transient", desc.size_bytes, desc.usage)?.erase()
            }
            Storage::Texture(desc) => device.create_texture("transient", desc)?.erase(),
            Storage::Heap(desc) => device.create_heap("transients", desc)?.erase(),
        };
        instances.push(Instance { object, storage: wanted.storage, last_used: clock });
        self.created += 1;
        Ok(object)
    }

    /// A set of at least `count` timestamps.
    pub(crate) fn timestamps<B: Backend>(
        &mut self,
        device: &mut Device<B>,
        count: u32,
    ) -> drp2::Result<QuerySet> {
        if let Some((set, _)) = self.timestamps.filter(|&(_, room)| room >= count) {
            return Ok(set);
        }
        let set = device.create_query_set("pass times", QueryType::Timestamp, count)?;
        if let Some((small, _)) = self.timestamps.replace((set, count)) {
            self.release(device, vec![small.erase()]);
        }
        Ok(set)
    }

    pub(crate) fn executions(&self) -> u64 {
        self.cache.clock
    }

    pub(crate) fn counters(&self) -> PoolCounters {
        let Self { reused, created, .. } = *self;
        let history =
            PoolCounters { executions: self.cache.clock, reused, created, ..Default::default() };
        if !self.home.has_heir() {
            return history;
        }
        let instances = || self.shelves.values().flatten();
        let retained_bytes = total(instances().map(|instance| instance.storage.size_bytes()));
        PoolCounters {
            retained: instances().count(),
            retained_bytes,
            cached: self.cache.len(),
            ..history
        }
    }

    pub(crate) fn evict<B: Backend>(
        &mut self,
        device: &mut Device<B>,
        mut choose: impl FnMut(PoolEntry) -> bool,
    ) {
        if !self.home.has_heir() {
            self.abandon();
        }
        let mut chosen = HashSet::default();
        for (&(scope, _), instances) in &self.shelves {
            for Instance { object, storage, last_used } in instances {
                if choose(PoolEntry { storage, scope, age: self.cache.clock - last_used }) {
                    chosen.insert(*object);
                }
            }
        }
        self.shelves.retain(|_, instances| {
            instances.retain(|instance| !chosen.contains(&instance.object));
            !instances.is_empty()
        });
        self.forget(device, chosen.iter().copied());
        self.release(device, chosen.into_iter().collect());
    }

    pub(crate) fn clear<B: Backend>(&mut self, device: &mut Device<B>) {
        let all = self.take_all();
        self.release(device, all);
    }

    /// Releases what is cached and holds any of `objects`.
    pub(crate) fn forget<B: Backend>(
        &mut self,
        device: &mut Device<B>,
        objects: impl IntoIterator<Item = AnyHandle>,
    ) {
        let dependents = self.cache.take_dependents(objects);
        self.release(device, dependents);
    }

    /// Leaves everything for the device that it is on to release, if that is still there.
    pub(crate) fn abandon(&mut self) {
        let all = self.take_all();
        self.home.leave(all);
    }

    fn take_all(&mut self) -> Vec<AnyHandle> {
        let instances = self.shelves.drain().flat_map(|(_, instances)| instances);
        let timestamps = self.timestamps.take().map(|(set, _)| Handle::erase(set));
        instances
            .map(|instance| instance.object)
            .chain(self.cache.take_all())
            .chain(timestamps)
            .collect()
    }

    /// An external pass may have left something of its own that holds an object, which then goes later.
    fn release<B: Backend>(&self, device: &mut Device<B>, mut objects: Vec<AnyHandle>) {
        if !objects.is_empty() {
            if self.home.is_to(device) {
                objects = device.release_all(objects);
            }
            self.home.leave(objects);
        }
    }
}

/// The smallest free heap that is large enough. One that is far too large is left to grow old, so that
/// evicting by age gives memory back after a window has shrunk.
fn roomy_heap<'a>(
    heaps: &'a mut [Instance],
    wanted: &HeapDesc,
    clock: u64,
) -> Option<&'a mut Instance> {
    let sizes = wanted.size_bytes..=wanted.size_bytes.saturating_add(wanted.size_bytes / 16);
    let roomy = heaps
        .iter_mut()
        .filter(|heap| heap.last_used != clock)
        .filter(|heap| sizes.contains(&heap.storage.size_bytes()));
    roomy.min_by_key(|heap| heap.storage.size_bytes())
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.abandon();
    }
}
