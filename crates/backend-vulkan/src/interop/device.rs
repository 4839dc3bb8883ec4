//! A device that the host made, and its semaphores.

use std::{
    borrow::Cow,
    ffi::{CStr, c_char},
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Mutex},
};

use ash::vk;
use drp2_core::{Error, Result, loans::HOST_DEVICE, require};
use gpu_allocator::vulkan::Allocator;

use super::{Signal, Vouched, Wait};
use crate::{
    Vulkan,
    adapter::Instance,
    features::Features,
    gpu::{Gpu, Lender},
};

/// Keeps other threads from a queue. Any [`Mutex`] is one.
pub trait QueueLock: Send + Sync {
    /// Runs `call` once, with the lock held. A panic in here goes no further, and the device counts
    /// as lost if `call` has not run.
    fn hold(&self, call: &mut dyn FnMut());
}

impl<T: Send> QueueLock for Mutex<T> {
    fn hold(&self, call: &mut dyn FnMut()) {
        let _held = self.lock();
        call();
    }
}

/// A lock whose panics stay inside. Unwinding past a submit would leave it counted as not made.
struct Contained(Arc<dyn QueueLock>);

impl QueueLock for Contained {
    fn hold(&self, call: &mut dyn FnMut()) {
        let _ = panic::catch_unwind(AssertUnwindSafe(|| self.0.hold(call)));
    }
}

/// A physical device, and the instance that it came from.
#[derive(Clone, Copy)]
pub struct HostAdapter<'a> {
    /// Created for Vulkan 1.3.
    pub instance: &'a ash::Instance,
    /// One of the instance's.
    pub physical_device: vk::PhysicalDevice,
}

/// A device and one of its queues, which last until the borrower has been dropped: for ever, if it is
/// leaked. Every call goes through these tables of functions.
#[derive(Clone)]
pub struct HostDevice<'a> {
    /// The loader that the instance came from.
    pub entry: &'a ash::Entry,
    /// Created for Vulkan 1.3.
    pub instance: &'a ash::Instance,
    /// As the instance was created. Its API version and extensions are read.
    pub instance_info: &'a vk::InstanceCreateInfo<'a>,
    /// The one that the device was created on.
    pub physical_device: vk::PhysicalDevice,
    /// With all that [`Features::needed`] lists.
    pub device: &'a ash::Device,
    /// As the device was created. Its features and extensions are read, from the chain too.
    pub device_info: &'a vk::DeviceCreateInfo<'a>,
    /// For graphics and compute.
    pub queue: vk::Queue,
    /// The queue's.
    pub queue_family: u32,
    /// Held for each call on the queue, and never while waiting, so the host must not hold it while
    /// calling the borrower. Without one, nothing else uses the queue during such a call.
    pub queue_lock: Option<Arc<dyn QueueLock>>,
    /// Of this device. It then supplies all memory but that of heaps and shared objects.
    pub allocator: Option<Arc<Mutex<Allocator>>>,
}

/// The Vulkan objects that a device runs on. Use the queue only between calls on that device, or
/// under the lock that it was given.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct NativeDevice<'a> {
    /// The host's, or the one that drp2 keeps for the process.
    pub instance: &'a ash::Instance,
    /// The one that the device was created on.
    pub physical_device: vk::PhysicalDevice,
    /// What all its objects belong to.
    pub device: &'a ash::Device,
    /// The only one that it submits to.
    pub queue: vk::Queue,
    /// The queue's.
    pub queue_family: u32,
}

fn lacks(what: &str) -> Error {
    HOST_DEVICE.error().detail(what)
}

/// # Safety
///
/// There are that many C strings, which last for `'a`.
unsafe fn names<'a>(first: *const *const c_char, count: u32) -> Vec<&'a CStr> {
    // SAFETY: the caller's promise.
    (0..count as usize).map(|index| unsafe { CStr::from_ptr(*first.add(index)) }).collect()
}

/// # Safety
///
/// `link` is a link of a valid chain, which lasts for `'a`.
unsafe fn downcast<'a, T: vk::TaggedStructure>(link: *const vk::BaseInStructure) -> Option<&'a T> {
    // SAFETY: the caller's promise.
    unsafe { ((*link).s_type == T::STRUCTURE_TYPE).then(|| &*link.cast()) }
}

impl Features {
    /// All that drp2 can use of an adapter, or an error that names something needed that it lacks.
    /// Surfaces need `VK_KHR_swapchain` as well.
    pub fn wanted(adapter: Vouched<HostAdapter>) -> Result<Self> {
        let HostAdapter { instance, physical_device } = *adapter;
        // SAFETY: the host vouches that the device came from the instance.
        let properties = unsafe { instance.get_physical_device_properties(physical_device) };
        require!(properties.api_version >= vk::API_VERSION_1_3, lacks("Vulkan 1.3"));
        let wanted = Self::offered(instance, physical_device).usable().map_err(lacks)?;
        Ok(Self { swapchain: false, ..wanted })
    }

    /// What a device was made with, whichever structures it was asked for in.
    ///
    /// # Safety
    ///
    /// The description is valid, and so is its chain.
    unsafe fn enabled_by(info: &vk::DeviceCreateInfo) -> Self {
        // SAFETY: the caller's promise.
        let (extensions, core) = unsafe {
            let names = names(info.pp_enabled_extension_names, info.enabled_extension_count);
            (names, info.p_enabled_features.as_ref())
        };
        let mut enabled = Self::with_extensions(|name| extensions.contains(&name));
        enabled.core = core.copied().unwrap_or_default();
        let mut next = info.p_next.cast::<vk::BaseInStructure>();
        macro_rules! read {
            ($($structure:ident => $($set:ident$(.$feature:ident)?),+;)*) => {$(
                // SAFETY: each link of a valid chain is what its type says.
                if let Some(found) = unsafe { downcast::<vk::$structure>(next) } {
                    $(read!(found, $set$(.$feature)?);)+
                }
            )*};
            ($found:ident, core) => { enabled.core = $found.features };
            ($found:ident, $set:ident) => { enabled.$set = *$found };
            ($found:ident, $set:ident.$feature:ident) => { enabled.$set.$feature = $found.$feature };
        }
        while !next.is_null() {
            read! {
                PhysicalDeviceFeatures2 => core;
                PhysicalDeviceVulkan12Features => v12;
                PhysicalDeviceVulkan13Features => v13;
                PhysicalDeviceRobustness2FeaturesEXT => robustness;
                PhysicalDeviceTimelineSemaphoreFeatures => v12.timeline_semaphore;
                PhysicalDeviceUniformBufferStandardLayoutFeatures =>
                    v12.uniform_buffer_standard_layout;
                PhysicalDeviceScalarBlockLayoutFeatures => v12.scalar_block_layout;
                PhysicalDeviceDescriptorIndexingFeatures => v12.runtime_descriptor_array,
                    v12.shader_sampled_image_array_non_uniform_indexing;
                PhysicalDeviceDynamicRenderingFeatures => v13.dynamic_rendering;
                PhysicalDeviceSynchronization2Features => v13.synchronization2;
                PhysicalDeviceMaintenance4Features => v13.maintenance4;
                PhysicalDeviceImageRobustnessFeatures => v13.robust_image_access;
                PhysicalDeviceShaderIntegerDotProductFeatures => v13.shader_integer_dot_product;
            }
            // SAFETY: as above.
            next = unsafe { (*next).p_next };
        }
        enabled
    }
}

impl TryFrom<Vouched<HostDevice<'_>>> for Vulkan {
    type Error = Error;

    fn try_from(Vouched(host): Vouched<HostDevice>) -> Result<Self> {
        let (instance_info, device_info) = (host.instance_info, host.device_info);
        // SAFETY: the host vouches that these are valid descriptions.
        let (application, instance_extensions, features) = unsafe {
            (
                instance_info.p_application_info.as_ref(),
                names(
                    instance_info.pp_enabled_extension_names,
                    instance_info.enabled_extension_count,
                ),
                Features::enabled_by(device_info),
            )
        };
        let version = application.map_or(0, |application| application.api_version);
        require!(version >= vk::API_VERSION_1_3, lacks("an instance for Vulkan 1.3"));
        let instance =
            Instance::over(host.entry.clone(), host.instance.clone(), &instance_extensions);
        let adapter = instance.examine(host.physical_device, Some((features, host.queue_family)));
        let queue_lock = host.queue_lock.map(|lock| Arc::new(Contained(lock)) as _);
        let lender = Lender { queue: host.queue, queue_lock, allocator: host.allocator };
        let (instance, device) = (Cow::Owned(instance), host.device.clone());
        let gpu = Gpu::borrow(instance, adapter.map_err(lacks)?, device, Some(lender));
        Self::on(gpu, &Default::default())
    }
}

#[doc(hidden)]
impl Vulkan {
    pub fn native(&self) -> NativeDevice<'_> {
        let Gpu { instance, adapter, device, .. } = &self.gpu;
        NativeDevice {
            instance: &instance.raw,
            physical_device: adapter.raw,
            device,
            queue: self.queue.raw,
            queue_family: adapter.queue_family,
        }
    }

    pub fn wait_for_host(&mut self, wait: Vouched<Wait>) -> Result {
        self.meet_host()?;
        let (semaphore, value) = wait.0.0.parts();
        self.queue.wait_for(semaphore, value);
        Ok(())
    }

    pub fn signal_host(&mut self, signal: Vouched<Signal>) -> Result {
        self.meet_host()?;
        let (semaphore, value) = signal.0.0.parts();
        self.queue.signal(semaphore, value);
        Ok(())
    }

    /// Counts a step for whatever the host has done, in a command buffer that is sure to be sent.
    pub(super) fn meet_host(&mut self) -> Result<vk::CommandBuffer> {
        let commands = self.queue.commands(&self.gpu)?;
        self.record_writes();
        self.barriers.follow_outside_work();
        self.foreigners.has_met_host = true;
        Ok(commands)
    }
}
