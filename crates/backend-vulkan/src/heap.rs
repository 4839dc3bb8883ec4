//! Memory that buffers and textures take turns in.
//!
//! A placed resource is *dormant* until work uses it. It then becomes active and unwritten, and the
//! active ones that it overlaps become dormant. Active resources never overlap, so finding those is
//! one search of an ordered map, and each is put to sleep at most once for each time it was woken.

use std::ops::Range;

use ash::vk;
use drp2_core::{
    HeapDesc, MemoryClass, MemoryNeeds, Object, Placement, ResourceDesc, Result, Slot, Table,
    faults, kind,
};
use foldhash::HashMap;
use rangemap::RangeMap;

use crate::{
    Vulkan,
    barrier::Step,
    buffer::{self, Block, Buffer, GRAIN_BYTES},
    fault,
    gpu::Gpu,
    interop::Event,
    memory::{self, Address, Purpose},
    resource::Resource,
    texture::{self, Texture},
};

/// The most answers to remember, since a window that is resized asks about ever new shapes.
const MOST_KNOWN_NEEDS: usize = 4096;

/// Some bytes of a heap.
pub(crate) type Place = (Slot<kind::Heap>, Range<u64>);

pub(crate) struct Heap {
    raw: vk::DeviceMemory,
    size_bytes: u64,
    active: RangeMap<u64, Resource>,
    /// The last step that used a resource which has since become dormant.
    last_dormant_use: Step,
}

#[derive(Default)]
pub(crate) struct Heaps {
    heaps: Table<kind::Heap, Heap>,
    places: HashMap<Resource, Place>,
    known_needs: HashMap<ResourceDesc, Option<MemoryNeeds>>,
    count: u32,
    pub size_bytes: u64,
}

/// A placed buffer's own `VkBuffer` ends here, and robust access goes no further.
fn capacity_for(size_bytes: u64) -> u64 {
    size_bytes.max(1).next_multiple_of(GRAIN_BYTES)
}

/// A class is a memory type: the best that the resource can have, by the same rule for all.
fn ask_driver(gpu: &Gpu, resource: &ResourceDesc) -> Option<MemoryNeeds> {
    let mut dedicated = vk::MemoryDedicatedRequirements::default();
    let mut needs = vk::MemoryRequirements2::default().push_next(&mut dedicated);
    let page_bytes = match resource {
        ResourceDesc::Buffer(desc) => {
            let buffer = buffer::describe(Purpose::Buffer, capacity_for(desc.size_bytes));
            let info = vk::DeviceBufferMemoryRequirements::default().create_info(&buffer);
            // SAFETY: the validator has checked the size.
            unsafe { gpu.device.get_device_buffer_memory_requirements(&info, &mut needs) };
            1
        }
        ResourceDesc::Texture(desc) if desc.size_bytes() > gpu.adapter.max_allocation_bytes => {
            return None;
        }
        ResourceDesc::Texture(desc) => {
            texture::describe(gpu, desc, |image| {
                let info = vk::DeviceImageMemoryRequirements::default().create_info(image);
                // SAFETY: the validator has checked the description.
                unsafe { gpu.device.get_device_image_memory_requirements(&info, &mut needs) };
            });
            // An image that takes whole pages shares none with a buffer.
            gpu.adapter.properties.limits.buffer_image_granularity.next_power_of_two()
        }
    };
    let vk::MemoryRequirements { size, alignment, memory_type_bits } = needs.memory_requirements;
    let mut types =
        memory::candidates(&gpu.adapter.memory, Purpose::Texture, false, memory_type_bits);
    let class = types.next().filter(|_| dedicated.requires_dedicated_allocation == vk::FALSE)?;
    Some(MemoryNeeds {
        size_bytes: size.next_multiple_of(page_bytes),
        alignment: alignment.max(page_bytes),
        class: MemoryClass(class),
    })
}

impl Heaps {
    pub(crate) fn needs(&mut self, gpu: &Gpu, resource: &ResourceDesc) -> Option<MemoryNeeds> {
        if self.known_needs.len() >= MOST_KNOWN_NEEDS {
            self.known_needs.clear();
        }
        *self.known_needs.entry(*resource).or_insert_with(|| ask_driver(gpu, resource))
    }

    fn address(&self, placement: &Placement) -> Address {
        Address {
            memory: self.heaps[placement.heap.slot()].raw,
            offset_bytes: placement.bytes.start,
        }
    }

    fn place(&mut self, resource: Resource, placement: &Placement) {
        self.places.insert(resource, (placement.heap.slot(), placement.bytes.clone()));
    }

    /// Takes out a resource whose work has completed, if it was placed.
    pub(crate) fn remove(&mut self, resource: Resource) {
        if !self.places.is_empty()
            && let Some((heap, bytes)) = self.places.remove(&resource)
            && let active = &mut self.heaps[heap].active
            && active.get(&bytes.start) == Some(&resource)
        {
            active.remove(bytes);
        }
    }

    /// Does nothing to an object of another kind.
    pub(crate) fn destroy(&mut self, gpu: &Gpu, object: drp2_core::AnyHandle) {
        if let Some(heap) = self.heaps.remove_any(object) {
            (self.count, self.size_bytes) = (self.count - 1, self.size_bytes - heap.size_bytes);
            heap.free(gpu);
        }
    }

    pub(crate) fn destroy_all(&mut self, gpu: &Gpu) {
        self.heaps.drain().for_each(|heap| heap.free(gpu));
    }
}

impl Heap {
    fn free(self, gpu: &Gpu) {
        // SAFETY: its resources have gone before it.
        unsafe { gpu.device.free_memory(self.raw, None) };
    }
}

impl Vulkan {
    pub(crate) fn allocate_heap(&mut self, heap: &Object<kind::Heap>) -> Result {
        let (gpu, HeapDesc { size_bytes, class: MemoryClass(class) }) = (&self.gpu, **heap);
        let is_usable = |memory: &&vk::MemoryType| memory::is_ordinary(memory.property_flags);
        let types = gpu.adapter.memory.memory_types_as_slice();
        let Some(memory_type) = types.get(class as usize).filter(is_usable) else {
            return Err(faults::NOT_OFFERED.error().detail(format_args!("memory class {class}")));
        };
        self.store.memory.check_size(size_bytes)?;
        let all_bytes = gpu.adapter.memory.memory_heaps[memory_type.heap_index as usize].size;
        if size_bytes > all_bytes {
            let error = faults::OUT_OF_MEMORY.error().detail("bytes in this class of memory");
            return Err(error.at_most(all_bytes, size_bytes));
        }
        self.require_room_for_allocation()?;
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(size_bytes).memory_type_index(class);
        let raw = self.store.make(gpu, |_| {
            // SAFETY: the type, the size and the number of allocations have just been checked.
            unsafe { gpu.device.allocate_memory(&info, None) }
                .map_err(fault::from("vkAllocateMemory"))
        })?;
        gpu.name(raw, heap.label());
        let heaps = &mut self.heaps;
        (heaps.count, heaps.size_bytes) = (heaps.count + 1, heaps.size_bytes + size_bytes);
        let native = Heap { raw, size_bytes, active: RangeMap::new(), last_dormant_use: 0 };
        heaps.heaps.insert(heap.slot(), native);
        Ok(())
    }

    /// Heaps and shared objects are each an allocation of their own, of which a driver has few.
    pub(crate) fn require_room_for_allocation(&self) -> Result {
        // The other half is for the allocator.
        let most = self.gpu.adapter.properties.limits.max_memory_allocation_count / 2;
        let count = self.heaps.count + self.foreigners.owned_count;
        if count >= most {
            let error = faults::OUT_OF_MEMORY.error().detail("heaps and shared objects");
            return Err(error.at_most(most, count + 1));
        }
        Ok(())
    }

    pub(crate) fn place_buffer(
        &mut self,
        buffer: &Object<kind::Buffer>,
        at: &Placement,
    ) -> Result<Buffer> {
        let block =
            Block::placed(&self.gpu, capacity_for(buffer.size_bytes), self.heaps.address(at))?;
        self.heaps.place(Resource::Buffer(buffer.slot()), at);
        let mut native = Buffer::new(block, buffer.size_bytes);
        native.is_dormant = true;
        Ok(native)
    }

    pub(crate) fn place_texture(
        &mut self,
        texture: &Object<kind::Texture>,
        at: &Placement,
    ) -> Result<Texture> {
        let (zeroing, address) = (self.store.zeroing(&self.gpu, texture)?, self.heaps.address(at));
        let native = Texture::placed(&self.gpu, &mut self.store.memory, texture, zeroing, address)?;
        self.heaps.place(Resource::Texture(texture.slot()), at);
        Ok(native)
    }

    /// Comes before each use of a resource by queued work, and outside any step.
    #[inline]
    pub(crate) fn activate(&mut self, resource: Resource) {
        if *self.is_dormant(resource) {
            self.wake(resource);
        }
    }

    #[inline]
    fn is_dormant(&mut self, resource: Resource) -> &mut bool {
        match resource {
            Resource::Buffer(slot) => &mut self.buffers[slot].is_dormant,
            Resource::Texture(slot) => &mut self.textures[slot].is_dormant,
        }
    }

    #[cold]
    fn wake(&mut self, resource: Resource) {
        let (slot, bytes) = self.heaps.places[&resource].clone();
        loop {
            let active = &mut self.heaps.heaps[slot].active;
            let Some((taken, &rival)) = active.overlapping(&bytes).next() else { break };
            active.remove(taken.clone());
            *self.is_dormant(rival) = true;
            self.note(Event::Slept(rival, self.heaps.places[&rival].clone()));
            let last_use = self.settle(rival);
            let heap = &mut self.heaps.heaps[slot];
            heap.last_dormant_use = heap.last_dormant_use.max(last_use);
        }
        let heap = &mut self.heaps.heaps[slot];
        heap.active.insert(bytes, resource);
        // Its first use is then a hazard, like any other, with the work of those that lay here.
        match resource {
            Resource::Buffer(slot) => self.buffers[slot].forget(heap.last_dormant_use),
            Resource::Texture(slot) => self.textures[slot].tracking.forget(heap.last_dormant_use),
        }
        *self.is_dormant(resource) = false;
        self.note(Event::Woke(resource));
    }

    /// Takes back a change of occupant, once all later ones have been taken back.
    pub(crate) fn undo_occupancy(&mut self, event: &Event) {
        match *event {
            Event::Woke(resource) => {
                let (heap, bytes) = self.heaps.places[&resource].clone();
                self.heaps.heaps[heap].active.remove(bytes);
                *self.is_dormant(resource) = true;
            }
            // No work kept it alive, so it may have been destroyed since.
            Event::Slept(resource, ref place)
                if self.heaps.places.get(&resource) == Some(place) =>
            {
                self.heaps.heaps[place.0].active.insert(place.1.clone(), resource);
                *self.is_dormant(resource) = false;
            }
            _ => {}
        }
    }

    /// Records any write to a resource that is still queued, and returns its last step.
    fn settle(&mut self, resource: Resource) -> Step {
        match resource {
            Resource::Buffer(slot) => {
                if self.buffers[slot].queued {
                    self.record_writes();
                }
                self.buffers[slot].history.used
            }
            Resource::Texture(slot) => self.textures[slot].tracking.last_use(),
        }
    }
}
