//! Where each resource's memory comes from. Only coherent memory is ever mapped, so nothing needs
//! flushing or invalidating.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ash::vk::{self, MemoryPropertyFlags as Flags};
use drp2_core::{Result, Tally, faults};
use gpu_allocator::{
    AllocationSizes, MemoryLocation,
    vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc},
};

use crate::gpu::Gpu;

const MIB: u64 = 1 << 20;

/// What memory is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Device memory, mapped if that costs nothing scarce.
    Buffer,
    Texture,
    Upload,
    /// Cached host memory, for readbacks and for uploads that the application fills.
    Host,
}

/// A memory type has all the first flags and none of the second.
type Wish = (Flags, Flags);

const fn all(first: Flags, second: Flags) -> Flags {
    Flags::from_raw(first.as_raw() | second.as_raw())
}

const NONE: Flags = Flags::empty();
const MAPPED: Flags = all(Flags::HOST_VISIBLE, Flags::HOST_COHERENT);
const DIRECT: Wish = (all(MAPPED, Flags::DEVICE_LOCAL), NONE);
const PRIVATE: Wish = (Flags::DEVICE_LOCAL, Flags::HOST_VISIBLE);
const LOCAL: Wish = (Flags::DEVICE_LOCAL, NONE);

/// Whether a memory type is free of special properties, such as being protected or lazily allocated.
pub(crate) fn is_ordinary(flags: Flags) -> bool {
    (MAPPED | Flags::DEVICE_LOCAL | Flags::HOST_CACHED).contains(flags)
}

/// The memory types among `allowed` that suit `purpose`, best first.
pub(crate) fn candidates(
    properties: &vk::PhysicalDeviceMemoryProperties,
    purpose: Purpose,
    direct: bool,
    allowed: u32,
) -> impl Iterator<Item = u32> {
    let wishes: &[Wish] = match purpose {
        Purpose::Buffer if direct => &[DIRECT, PRIVATE, LOCAL],
        Purpose::Buffer | Purpose::Texture => &[PRIVATE, LOCAL],
        Purpose::Upload => &[(MAPPED, Flags::DEVICE_LOCAL), (MAPPED, NONE)],
        Purpose::Host => const { &[(all(MAPPED, Flags::HOST_CACHED), NONE), (MAPPED, NONE)] },
    };
    wishes.iter().filter_map(move |&(with, without)| {
        (0..properties.memory_type_count).find(|&index| {
            let flags = properties.memory_types[index as usize].property_flags;
            allowed & (1 << index) != 0
                && is_ordinary(flags)
                && flags.contains(with)
                && !flags.intersects(without)
        })
    })
}

/// How much of the device memory that the host can map goes to buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    pub total_bytes: u64,
    pub largest_buffer_bytes: u64,
}

impl Window {
    pub(crate) const CLOSED: Self = Self { total_bytes: 0, largest_buffer_bytes: 0 };
    const WHOLE: Self = Self { total_bytes: u64::MAX, largest_buffer_bytes: u64::MAX };

    fn of(properties: &vk::PhysicalDeviceMemoryProperties) -> Self {
        let best = |direct| {
            let index = candidates(properties, Purpose::Buffer, direct, u32::MAX).next()?;
            let memory = properties.memory_types[index as usize];
            Some((memory.property_flags, properties.memory_heaps[memory.heap_index as usize].size))
        };
        match (best(true), best(false)) {
            (Some((flags, _)), _) if !flags.contains(MAPPED) => Self::CLOSED,
            // Without a resizable BAR the heap is about 256 MiB, and the driver needs it too.
            (Some((_, mapped_bytes)), Some((_, device_bytes))) if mapped_bytes < device_bytes => {
                Self { total_bytes: mapped_bytes / 4, largest_buffer_bytes: MIB }
            }
            _ => Self::WHOLE,
        }
    }
}

pub(crate) struct Memory {
    allocator: Arc<Mutex<Allocator>>,
    is_hosts: bool,
    pub leased: Tally,
    /// `total_bytes` is what is left of it.
    pub window: Window,
    properties: vk::PhysicalDeviceMemoryProperties,
    pub max_allocation_bytes: u64,
}

/// Memory that is bound to one buffer or image.
pub(crate) struct Lease {
    pub allocation: Allocation,
    /// Whether it is device memory that the host may write.
    pub direct: bool,
    pub purpose: Purpose,
}

/// A place in memory that a buffer or an image is bound to.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub memory: vk::DeviceMemory,
    pub offset_bytes: u64,
}

fn create_allocator(gpu: &Gpu) -> Result<Arc<Mutex<Allocator>>> {
    let allocator = Allocator::new(&AllocatorCreateDesc {
        instance: gpu.instance.raw.clone(),
        device: gpu.device.clone(),
        physical_device: gpu.adapter.raw,
        debug_settings: Default::default(),
        buffer_device_address: false,
        allocation_sizes: AllocationSizes::new(32 * MIB, 16 * MIB)
            .with_max_device_memblock_size(256 * MIB)
            .with_max_host_memblock_size(64 * MIB),
    });
    Ok(Arc::new(Mutex::new(allocator.map_err(|error| faults::INTERNAL.error().detail(error))?)))
}

impl Memory {
    pub(crate) fn new(gpu: &Gpu) -> Result<Self> {
        let hosts = gpu.lender.as_ref().and_then(|lender| lender.allocator.clone());
        Ok(Self {
            is_hosts: hosts.is_some(),
            allocator: hosts.map_or_else(|| create_allocator(gpu), Ok)?,
            leased: Tally::default(),
            window: Window::of(&gpu.adapter.memory),
            properties: gpu.adapter.memory,
            max_allocation_bytes: gpu.adapter.max_allocation_bytes,
        })
    }

    fn allocator(&self) -> MutexGuard<'_, Allocator> {
        self.allocator.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What has been taken from the driver, or else from the host's allocator.
    pub(crate) fn allocated_bytes(&self) -> u64 {
        if self.is_hosts { self.leased.size_bytes } else { self.allocator().capacity() }
    }

    /// Refuses what no single allocation could hold.
    pub(crate) fn check_size(&self, size_bytes: u64) -> Result {
        if size_bytes > self.max_allocation_bytes {
            let error = faults::OUT_OF_MEMORY.error().detail("bytes in one allocation");
            return Err(error.at_most(self.max_allocation_bytes, size_bytes));
        }
        Ok(())
    }

    /// Allocates memory and has `bind` attach it.
    pub(crate) fn allocate(
        &mut self,
        purpose: Purpose,
        needs: vk::MemoryRequirements,
        bind: impl FnOnce(Address) -> Result,
    ) -> Result<Lease> {
        self.check_size(needs.size)?;
        let fits_window = purpose == Purpose::Buffer
            && needs.size <= self.window.total_bytes.min(self.window.largest_buffer_bytes);
        let allocation = candidates(&self.properties, purpose, fits_window, needs.memory_type_bits)
            .find_map(|index| {
                let desc = AllocationCreateDesc {
                    name: "",
                    requirements: needs.memory_type_bits(1 << index),
                    location: MemoryLocation::Unknown,
                    linear: purpose != Purpose::Texture,
                    allocation_scheme: AllocationScheme::GpuAllocatorManaged,
                };
                self.allocator().allocate(&desc).ok()
            })
            .ok_or_else(|| {
                faults::OUT_OF_MEMORY.error().detail(format_args!("asked for {} bytes", needs.size))
            })?;
        let direct = fits_window && allocation.memory_properties().contains(MAPPED);
        if direct {
            self.window.total_bytes -= allocation.size();
        }
        self.leased.objects += 1;
        self.leased.size_bytes += allocation.size();
        let lease = Lease { allocation, direct, purpose };
        // SAFETY: the handle is only bound to, at the offset that the allocator gave.
        let memory = unsafe { lease.allocation.memory() };
        match bind(Address { memory, offset_bytes: lease.allocation.offset() }) {
            Ok(()) => Ok(lease),
            Err(error) => {
                self.free(lease);
                Err(error)
            }
        }
    }

    pub(crate) fn free(&mut self, lease: Lease) {
        if lease.direct {
            self.window.total_bytes += lease.allocation.size();
        }
        self.leased.objects -= 1;
        self.leased.size_bytes -= lease.allocation.size();
        let freed = self.allocator().free(lease.allocation);
        debug_assert!(freed.is_ok(), "a lease is freed once, by its own allocator");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GIB: u64 = 1 << 30;

    /// The memory types of a discrete NVIDIA card, with the mappable device memory in `bar_heap`.
    fn discrete(bar_heap: u32) -> vk::PhysicalDeviceMemoryProperties {
        let types = [
            (NONE, 1),
            (Flags::DEVICE_LOCAL, 0),
            (Flags::HOST_VISIBLE | Flags::HOST_CACHED, 1),
            (MAPPED, 1),
            (MAPPED | Flags::HOST_CACHED, 1),
            (DIRECT.0, bar_heap),
        ];
        let types =
            types.map(|(property_flags, heap_index)| vk::MemoryType { property_flags, heap_index });
        let heaps = [80 * GIB, 96 * GIB, 256 * MIB].map(|n| vk::MemoryHeap::default().size(n));
        vk::PhysicalDeviceMemoryProperties::default().memory_types(&types).memory_heaps(&heaps)
    }

    #[test]
    fn each_purpose_gets_its_memory_type_and_never_an_incoherent_one() {
        let properties = discrete(2);
        let best = |purpose, direct| candidates(&properties, purpose, direct, u32::MAX).next();
        assert_eq!(best(Purpose::Buffer, true), Some(5));
        assert_eq!(best(Purpose::Buffer, false), Some(1));
        assert_eq!(best(Purpose::Texture, false), Some(1));
        assert_eq!(best(Purpose::Upload, false), Some(3));
        assert_eq!(best(Purpose::Host, false), Some(4));
        assert_eq!(candidates(&properties, Purpose::Buffer, true, 0b11).next(), Some(1));
    }

    #[test]
    fn a_small_bar_is_rationed() {
        let rationed = Window { total_bytes: 64 * MIB, largest_buffer_bytes: MIB };
        assert_eq!(Window::of(&discrete(2)), rationed);
        assert_eq!(Window::of(&discrete(0)), Window::WHOLE);
        let mut without_bar = discrete(0);
        without_bar.memory_type_count -= 1;
        assert_eq!(Window::of(&without_bar), Window::CLOSED);
    }
}
