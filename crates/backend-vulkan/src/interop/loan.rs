//! Images and buffers that come from outside: their arrival, their departure and their end.

use ash::vk::{self, AccessFlags2 as Access, ImageLayout as Layout, PipelineStageFlags2 as Stage};
use drp2_core::{AnyHandle, Grant, Object, Result, TextureAspect, TextureUsage, kind};
use foldhash::{HashMap, HashSet};

use super::{
    HostBuffer, HostImage, HostMemory, ImageState, Vouched,
    describe::{image_terms, ways_to_zero},
    hosted::Event,
};
use crate::{
    Vulkan,
    barrier::Domain,
    buffer::{Block, Buffer},
    conv,
    resource::Resource,
    texture::Texture,
    zeroing::Zeroing,
};

pub(super) const RESOURCE: &str = "only buffers and textures are lent";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Native {
    Buffer(vk::Buffer),
    Image(vk::Image),
}

#[derive(Clone, Copy)]
pub(super) enum Tenure {
    /// With the state to hand it back in. A buffer's layout means nothing.
    Loan(ImageState),
    /// Not to be touched again.
    Returned,
    /// We destroy it, and this memory.
    Owned(vk::DeviceMemory),
}

/// The resources that the store did not make, and must never be given.
#[derive(Default)]
pub(crate) struct Foreigners {
    all: HashMap<Resource, (Native, Tenure)>,
    /// Those that a handle stands for.
    present: HashSet<Native>,
    /// How many have memory that is ours to free.
    pub(crate) owned_count: u32,
    pub(super) semaphores: Vec<vk::Semaphore>,
    /// Whether the host may count on queued work, so that it is sent even if the backend is dropped.
    pub(super) has_met_host: bool,
}

impl Foreigners {
    pub(super) fn is_on_loan(&self, native: Native) -> bool {
        self.present.contains(&native)
    }

    pub(super) fn insert(&mut self, resource: Resource, native: Native, tenure: Tenure) {
        self.present.insert(native);
        self.owned_count += u32::from(matches!(tenure, Tenure::Owned(_)));
        self.all.insert(resource, (native, tenure));
    }

    /// Ends a loan, and gives its state to hand back. Anything else stays as it is.
    pub(super) fn close(&mut self, resource: Resource) -> Option<ImageState> {
        let (native, tenure) = self.all.get_mut(&resource)?;
        let Tenure::Loan(hand_back) = *tenure else { return None };
        *tenure = Tenure::Returned;
        self.present.remove(native);
        Some(hand_back)
    }
}

#[doc(hidden)]
#[allow(clippy::missing_safety_doc, reason = "the module states the contract")]
impl Vulkan {
    pub unsafe fn borrow_image(
        &mut self,
        texture: &Object<kind::Texture>,
        host: &Vouched<HostImage>,
    ) -> Result {
        let commands = self.meet_host()?;
        // One that cannot be zeroed has contents, and cannot be drawn to, so it never loses them.
        let ways = ways_to_zero(texture, &image_terms(host, texture.format));
        let zeroing = match ways == TextureUsage::RENDER_ATTACHMENT {
            true => Zeroing::Pass,
            false => self.store.zeroing(&self.gpu, texture)?,
        };
        let memory = &mut self.store.memory;
        let mut native = Texture::borrowed(&self.gpu, memory, host.image, texture, zeroing)?;
        if zeroing == Zeroing::Pass
            && let Err(error) = native.prepare_zeroing(&self.gpu)
        {
            native.destroy(&self.gpu, memory);
            return Err(error);
        }
        if !host.grant.contains(Grant::TRANSITION) {
            native.fix_layout(host.state.layout);
        }
        self.textures.insert(texture.slot(), native);
        let (resource, native) = (Resource::Texture(texture.slot()), Native::Image(host.image));
        self.foreigners.insert(resource, native, Tenure::Loan(host.hand_back));
        self.note(Event::Borrowed(texture.handle().erase()));
        self.arrive(commands, resource, host.state, host.has_contents);
        Ok(())
    }

    pub unsafe fn borrow_buffer(
        &mut self,
        buffer: &Object<kind::Buffer>,
        host: &Vouched<HostBuffer>,
    ) -> Result {
        let commands = self.meet_host()?;
        let block = Block::foreign(host.buffer, host.size_bytes);
        self.buffers.insert(buffer.slot(), Buffer::new(block, host.size_bytes));
        let state = |queue_family| ImageState { layout: Layout::GENERAL, queue_family };
        let (resource, native) = (Resource::Buffer(buffer.slot()), Native::Buffer(host.buffer));
        self.foreigners.insert(resource, native, Tenure::Loan(state(host.hand_back)));
        self.note(Event::Borrowed(buffer.handle().erase()));
        self.arrive(commands, resource, state(host.queue_family), host.has_contents);
        Ok(())
    }

    pub unsafe fn hand_back(&mut self, object: AnyHandle) -> Result {
        let commands = self.queue.commands(&self.gpu)?;
        let resource = Resource::named(object).expect(RESOURCE);
        if let Some(state) = self.foreigners.close(resource) {
            self.remember(resource);
            self.note(Event::HandedBack(resource, state));
            self.depart(commands, resource, state);
        }
        Ok(())
    }

    pub unsafe fn keep_borrowed(&mut self, object: AnyHandle, memory: Vouched<HostMemory>) {
        let resource = Resource::named(object).expect(RESOURCE);
        let (native, _) = self.foreigners.all[&resource];
        self.foreigners.insert(resource, native, Tenure::Owned(memory.0.0));
    }
}

impl Vulkan {
    /// The family, unless it is our own.
    pub(super) fn other_family(&self, family: Option<u32>) -> Option<u32> {
        let ours = [self.gpu.adapter.queue_family, vk::QUEUE_FAMILY_IGNORED];
        family.filter(|family| !ours.contains(family))
    }

    /// Takes a resource to be in `state`, after the step that [`meet_host`](Self::meet_host) counted.
    pub(super) fn arrive(
        &mut self,
        commands: vk::CommandBuffer,
        resource: Resource,
        state: ImageState,
        has_contents: bool,
    ) {
        let step = self.barriers.step();
        match resource {
            Resource::Buffer(slot) => self.buffers[slot].arrive(step, has_contents),
            Resource::Texture(slot) => {
                let texture = &mut self.textures[slot];
                texture.tracking.forget(step);
                if has_contents {
                    texture.tracking.assume(texture.desc.subresources(), state.layout);
                }
            }
        }
        let has_layout = ![Layout::UNDEFINED, Layout::PREINITIALIZED].contains(&state.layout);
        if let Some(from) = self.other_family(state.queue_family).filter(|_| has_layout) {
            self.transfer_family(
                commands,
                resource,
                state.layout,
                [from, self.gpu.adapter.queue_family],
            );
        }
    }

    /// Leaves a resource wholly written and in `state`, ready for any use with no barrier.
    pub(super) fn depart(
        &mut self,
        commands: vk::CommandBuffer,
        resource: Resource,
        state: ImageState,
    ) {
        self.settle_in(commands, resource, state.layout);
        self.open_to_all(commands);
        if let Some(to) = self.other_family(state.queue_family) {
            self.transfer_family(
                commands,
                resource,
                state.layout,
                [self.gpu.adapter.queue_family, to],
            );
        }
    }

    /// Zeroes what is unwritten of a resource, and puts all of an image in `layout`.
    pub(super) fn settle_in(
        &mut self,
        commands: vk::CommandBuffer,
        resource: Resource,
        layout: Layout,
    ) {
        match resource {
            Resource::Buffer(slot) => {
                self.writes.define(slot, &mut self.buffers[slot], Buffer::define_all);
                self.record_writes();
            }
            Resource::Texture(slot) => {
                let (device, barriers) = (&self.gpu.device, &mut self.barriers);
                let texture = &mut self.textures[slot];
                let all = texture.desc.subresources();
                texture.zero(device, commands, barriers, all);
                barriers.begin(Domain::Transfer);
                texture.tracking.access(barriers, all, layout, false);
                barriers.record(device, commands);
            }
        }
    }

    /// Shows all our work so far to whatever comes next, on the GPU or through mapped memory.
    pub(super) fn open_to_all(&mut self, commands: vk::CommandBuffer) {
        self.record_writes();
        crate::barrier::show_to_all(&self.gpu.device, commands);
        self.barriers.follow_outside_work();
    }

    /// Records our half of a transfer between queue families.
    fn transfer_family(
        &self,
        commands: vk::CommandBuffer,
        resource: Resource,
        layout: Layout,
        [from, to]: [u32; 2],
    ) {
        macro_rules! transfer {
            ($barrier:ident) => {
                vk::$barrier::default()
                    .src_stage_mask(Stage::ALL_COMMANDS)
                    .src_access_mask(Access::MEMORY_WRITE)
                    .dst_stage_mask(Stage::ALL_COMMANDS)
                    .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)
                    .src_queue_family_index(from)
                    .dst_queue_family_index(to)
            };
        }
        // SAFETY: no pass is open, and the host records the other half.
        let record = |info| unsafe { self.gpu.device.cmd_pipeline_barrier2(commands, &info) };
        let (info, buffers, images) = (vk::DependencyInfo::default(), &mut None, &mut None);
        record(match resource {
            Resource::Buffer(slot) => {
                let barrier = transfer!(BufferMemoryBarrier2).buffer(self.buffers[slot].block.raw);
                info.buffer_memory_barriers(buffers.insert([barrier.size(vk::WHOLE_SIZE)]))
            }
            Resource::Texture(slot) => {
                let Texture { raw, desc, .. } = self.textures[slot];
                let aspects = conv::aspects(desc.format, TextureAspect::All);
                let barrier = transfer!(ImageMemoryBarrier2)
                    .image(raw)
                    .old_layout(layout)
                    .new_layout(layout)
                    .subresource_range(conv::subresource_range(desc.subresources(), aspects));
                info.image_memory_barriers(images.insert([barrier]))
            }
        });
    }

    /// Ends every loan and sends all that is queued, for a backend that is being dropped. With the
    /// fate of a host's command buffer unknown, so are the layouts, and nothing can be done.
    pub(crate) fn part_from_host(&mut self) -> Result {
        if !self.foreigners.has_met_host || self.journal.is_some() {
            return Ok(());
        }
        // Only a submission of ours shows when the host's work on our objects has completed.
        self.hand_all_back().inspect_err(|_| self.queue.drain(&self.gpu))
    }

    fn hand_all_back(&mut self) -> Result {
        for resource in self.foreigners.all.keys().copied().collect::<Vec<_>>() {
            if let Some(state) = self.foreigners.close(resource) {
                let commands = self.queue.commands(&self.gpu)?;
                self.depart(commands, resource, state);
            }
        }
        self.send()
    }

    /// Destroys our part of a resource whose work has completed. False if the store made it.
    pub(crate) fn destroy_foreign(&mut self, resource: Resource) -> bool {
        if self.foreigners.all.is_empty() {
            return false;
        }
        let Some((native, tenure)) = self.foreigners.all.remove(&resource) else { return false };
        match resource {
            Resource::Buffer(slot) => drop(self.buffers.remove(slot)),
            Resource::Texture(slot) => (self.textures.remove(slot).into_iter())
                .for_each(|texture| texture.destroy(&self.gpu, &mut self.store.memory)),
        }
        if let Tenure::Owned(memory) = tenure {
            self.foreigners.present.remove(&native);
            self.foreigners.owned_count -= 1;
            native.destroy(&self.gpu.device, memory);
        }
        true
    }

    pub(crate) fn destroy_all_foreign(&mut self) {
        for resource in self.foreigners.all.keys().copied().collect::<Vec<_>>() {
            self.destroy_foreign(resource);
        }
        for semaphore in self.foreigners.semaphores.drain(..) {
            crate::queue::destroy_semaphore(&self.gpu, semaphore);
        }
    }
}

impl Native {
    pub(super) fn destroy(self, device: &ash::Device, memory: vk::DeviceMemory) {
        // SAFETY: both are ours, and no unfinished work uses them. Null memory is passed over.
        unsafe {
            match self {
                Self::Buffer(raw) => device.destroy_buffer(raw, None),
                Self::Image(raw) => device.destroy_image(raw, None),
            }
            device.free_memory(memory, None);
        }
    }
}
