//! drp2's backend for Vulkan 1.3, on ash and gpu-allocator.
//!
//! Applications reach it through the `vulkan` feature of the `drp2` crate. `docs/vulkan.md` says
//! how it places barriers and memory.

mod adapter;
mod arena;
mod backend;
mod barrier;
mod binding;
mod buffer;
mod builtin;
mod cache;
mod capabilities;
mod commands;
mod conv;
mod fault;
mod features;
mod gpu;
mod heap;
mod indirect;
pub mod interop;
mod memory;
mod mips;
mod pass;
mod pipeline;
mod prepare;
mod present;
mod query;
mod queue;
mod record;
mod recording;
mod render_state;
mod repeat;
mod resource;
mod ring;
mod stand_in;
mod store;
mod surface;
mod swapchain;
#[cfg(test)]
mod tests;
mod texture;
mod tracking;
mod transfer;
mod upload;
mod writes;
mod zeroing;

use std::borrow::Cow;

use drp2_core::{AdapterInfo, AdapterKind, Capabilities, Result, Table, kind};

use crate::{
    adapter::Instance,
    barrier::{Barriers, Step},
    binding::Bindings,
    buffer::Buffer,
    gpu::Gpu,
    heap::Heaps,
    indirect::Indirect,
    interop::{Foreigners, Journal},
    mips::Mips,
    pipeline::Pipelines,
    present::Presentation,
    query::Queries,
    queue::Queue,
    recording::Recording,
    repeat::Repeats,
    ring::Ring,
    stand_in::StandIns,
    store::Store,
    surface::Surface,
    texture::Texture,
    transfer::Readback,
    writes::Writes,
};

/// How to open a [`Vulkan`] backend.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct VulkanOptions {
    /// Part of an adapter's name, in any case. `None` takes the best adapter.
    pub adapter: Option<String>,
}

/// A Vulkan device with one queue.
pub struct Vulkan {
    buffers: Table<kind::Buffer, Buffer>,
    textures: Table<kind::Texture, Texture>,
    readbacks: Table<kind::Readback, Readback>,
    recordings: Table<kind::Recording, Recording>,
    surfaces: Table<kind::Surface, Surface>,
    heaps: Heaps,
    queries: Queries,
    indirect: Indirect,
    mips: Option<Mips>,
    stand_ins: StandIns,
    bindings: Bindings,
    pipelines: Pipelines,
    barriers: Barriers,
    writes: Writes,
    ring: Ring,
    queue: Queue,
    presentations: Vec<Presentation>,
    /// The last step of the latest replay of any recording.
    last_replay: Step,
    /// Whether the command buffer that is recording fills a readback.
    host_will_read: bool,
    repeats: Repeats,
    foreigners: Foreigners,
    /// Present while a command buffer of the host's has the next place in the queue.
    journal: Option<Box<Journal>>,
    options: VulkanOptions,
    store: Store,
    /// Last, because the allocator in `store` frees its memory through the device.
    gpu: Gpu,
}

const _: () = {
    const fn is_send<T: Send>() {}
    is_send::<Vulkan>();
};

impl Vulkan {
    /// Opens a device. If no adapter fits, the error lists those that there are.
    pub fn new(options: &VulkanOptions) -> Result<Self> {
        let (instance, wanted) = (Instance::shared()?, options.adapter.as_deref());
        let adapter = instance.choose(wanted)?;
        if adapter.info.kind != AdapterKind::Software {
            return Self::on(Gpu::open(Cow::Borrowed(instance), adapter)?, options);
        }
        // In lavapipe (seen in Mesa 22.3), the devices of one instance read each other's scenes while
        // those are being written, and crash. The shared instance still keeps the driver loaded.
        let own = Instance::new()?;
        let gpu =
            own.choose(wanted).and_then(|adapter| Gpu::open(Cow::Owned(own.clone()), adapter));
        // SAFETY: nothing was made from it.
        Self::on(gpu.inspect_err(|_| unsafe { own.raw.destroy_instance(None) })?, options)
    }

    fn on(gpu: Gpu, options: &VulkanOptions) -> Result<Self> {
        let mut vulkan = Self {
            buffers: Table::default(),
            textures: Table::default(),
            readbacks: Table::default(),
            recordings: Table::default(),
            surfaces: Table::default(),
            heaps: Heaps::default(),
            queries: Queries::default(),
            indirect: Indirect::default(),
            mips: None,
            stand_ins: StandIns::default(),
            bindings: Bindings::default(),
            pipelines: Pipelines::default(),
            barriers: Barriers::default(),
            writes: Writes::default(),
            ring: Ring::default(),
            queue: Queue::default(),
            presentations: Vec::new(),
            last_replay: 0,
            host_will_read: false,
            repeats: Repeats::default(),
            foreigners: Foreigners::default(),
            journal: None,
            options: options.clone(),
            store: Store::new(&gpu)?,
            gpu,
        };
        vulkan.queue.connect(&vulkan.gpu)?;
        Ok(vulkan)
    }

    /// The adapters that can be opened, best first.
    pub fn adapters() -> Result<Vec<(AdapterInfo, Capabilities)>> {
        let (usable, _) = Instance::shared()?.adapters()?;
        Ok(usable.into_iter().map(|adapter| (adapter.info, adapter.capabilities)).collect())
    }

    /// Records the buffer writes and fills that are queued.
    #[inline]
    fn record_writes(&mut self) {
        if !self.writes.is_empty() {
            let commands = self.queue.recording().expect("a write is queued only while recording");
            self.writes.record(&self.gpu.device, commands, &mut self.barriers, &mut self.buffers);
        }
    }

    /// Records all that is held back until the end of a command buffer.
    fn finish_commands(&mut self) {
        self.record_writes();
        if let Some(commands) = self.queue.recording()
            && std::mem::take(&mut self.host_will_read)
        {
            barrier::show_to_host(&self.gpu.device, commands);
        }
    }

    /// Sends all queued work to the GPU, unless that is for the host to do.
    fn send(&mut self) -> Result {
        self.queue.check()?;
        if self.journal.is_some() {
            return Ok(());
        }
        self.finish_commands();
        self.ring.mark(self.barriers.step());
        self.queue.send(&self.gpu, self.barriers.step())
    }
}

impl std::fmt::Debug for Vulkan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Vulkan").field(&self.gpu.adapter.info.name).finish()
    }
}

impl Drop for Vulkan {
    fn drop(&mut self) {
        let _ = self.part_from_host();
        if self.queue.owes_a_wait() {
            // Only a wait shows that the window system is done with an image's semaphore.
            let _ = self.send();
        }
        let surfaces: Vec<_> = self.surfaces.drain().collect();
        if self.gpu.lender.is_none() || self.journal.is_some() || !surfaces.is_empty() {
            self.queue.drain(&self.gpu);
        }
        self.queue.shut_down(&self.gpu);
        std::mem::take(&mut self.recordings)
            .drain()
            .for_each(|recording| self.destroy_recording(recording));
        self.destroy_all_foreign();
        let gpu = &self.gpu;
        self.queries.sets.drain().for_each(|set| set.destroy(gpu, &mut self.store));
        self.repeats.destroy_all(gpu);
        self.indirect.destroy(gpu, &mut self.store);
        self.mips.take().into_iter().for_each(|mips| mips.destroy(gpu));
        self.pipelines.destroy_all(gpu);
        self.bindings.destroy_all(gpu);
        self.store.purge(gpu);
        let memory = &mut self.store.memory;
        self.textures
            .drain()
            .chain(self.stand_ins.drain())
            .for_each(|texture| texture.destroy(gpu, memory));
        self.ring.replace(None, Step::MAX);
        (self.buffers.drain().map(|buffer| buffer.block))
            .chain(self.readbacks.drain().map(|readback| readback.block))
            .chain(self.ring.release(Step::MAX))
            .chain(self.store.zeros.take())
            .for_each(|block| block.destroy(gpu, memory));
        self.heaps.destroy_all(gpu);
        surfaces.into_iter().for_each(|mut surface| surface.disconnect(gpu));
        debug_assert!(memory.leased.objects == 0, "memory leaked");
    }
}
