//! The logical device, and the names that debugging tools show.

use std::{
    borrow::Cow,
    ffi::CStr,
    sync::{Arc, Mutex},
};

use ash::{ext, khr, prelude::VkResult, vk};
use drp2_core::Result;
use gpu_allocator::vulkan::Allocator;
use smallvec::SmallVec;

use crate::{
    adapter::{Adapter, Instance},
    fault,
    interop::QueueLock,
};

/// What comes with a host's device.
pub(crate) struct Lender {
    pub queue: vk::Queue,
    pub queue_lock: Option<Arc<dyn QueueLock>>,
    pub allocator: Option<Arc<Mutex<Allocator>>>,
}

pub(crate) struct Gpu {
    pub device: ash::Device,
    owns_device: bool,
    pub lender: Option<Lender>,
    pub adapter: Adapter,
    /// To be called only if the adapter has swapchains.
    pub swapchains: khr::swapchain::Device,
    /// Present only while a tool is attached, so that labels cost nothing otherwise.
    debug: Option<ext::debug_utils::Device>,
    pub instance: Cow<'static, Instance>,
}

impl Gpu {
    /// An owned instance goes with the device.
    pub(crate) fn open(instance: Cow<'static, Instance>, adapter: Adapter) -> Result<Self> {
        let mut features = adapter.features;
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(adapter.queue_family)
            .queue_priorities(&[1.0])];
        let extensions: Vec<_> = features.extensions().map(CStr::as_ptr).collect();
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let info = features.add_to(info.enabled_extension_names(&extensions));
        // SAFETY: the adapter came from this instance, and offered each feature and extension.
        let device = unsafe { instance.raw.create_device(adapter.raw, &info, None) }
            .map_err(fault::from("vkCreateDevice"))?;
        #[cfg(test)]
        let device = crate::tests::driver::intercept(device);
        let mut gpu = Self::borrow(instance, adapter, device, None);
        gpu.owns_device = true;
        Ok(gpu)
    }

    /// Uses a device that has the adapter's features enabled, and never destroys it.
    pub(crate) fn borrow(
        instance: Cow<'static, Instance>,
        adapter: Adapter,
        device: ash::Device,
        lender: Option<Lender>,
    ) -> Self {
        // SAFETY: the call is part of Vulkan 1.3, which the adapter has.
        let tools = unsafe { instance.raw.get_physical_device_tool_properties_len(adapter.raw) };
        let debug = (instance.has(ext::debug_utils::NAME) && tools.is_ok_and(|count| count > 0))
            .then(|| ext::debug_utils::Device::new(&instance.raw, &device));
        let loader = &instance.raw;
        #[cfg(test)]
        let loader = &crate::tests::presenter::intercept(loader, &device);
        let swapchains = khr::swapchain::Device::new(loader, &device);
        Self { device, owns_device: false, lender, adapter, swapchains, debug, instance }
    }

    /// Makes a call on the queue, under the host's lock if there is one.
    pub(crate) fn on_queue<T>(&self, call: impl Fn() -> VkResult<T>) -> VkResult<T> {
        let Some(Lender { queue_lock: Some(lock), .. }) = &self.lender else { return call() };
        let mut result = None;
        lock.hold(&mut || _ = result.get_or_insert_with(&call));
        result.unwrap_or(Err(vk::Result::ERROR_UNKNOWN))
    }

    /// An empty label takes away the name that a recycled object had.
    #[inline]
    pub(crate) fn name(&self, object: impl vk::Handle, label: &str) {
        let Some(debug) = &self.debug else { return };
        with_c_string(label, |name| {
            let info =
                vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object).object_name(name);
            // SAFETY: the object is of this device. A name that could not be set is no loss.
            let _ = unsafe { debug.set_debug_utils_object_name(&info) };
        });
    }

    /// Opens a named span of commands, and says whether there is one to close.
    #[inline]
    pub(crate) fn begin_span(&self, commands: vk::CommandBuffer, label: &str) -> bool {
        let Some(debug) = self.debug.as_ref().filter(|_| !label.is_empty()) else { return false };
        with_c_string(label, |name| {
            let label = vk::DebugUtilsLabelEXT::default().label_name(name);
            // SAFETY: the command buffer is recording.
            unsafe { debug.cmd_begin_debug_utils_label(commands, &label) };
        });
        true
    }

    pub(crate) fn end_span(&self, commands: vk::CommandBuffer) {
        if let Some(debug) = &self.debug {
            // SAFETY: the command buffer is recording, and `begin_span` opened a span in it.
            unsafe { debug.cmd_end_debug_utils_label(commands) };
        }
    }
}

/// On the stack, if it is no longer than a pass's label can be.
fn with_c_string(label: &str, work: impl FnOnce(&CStr)) {
    let spaced = label.bytes().map(|byte| if byte == 0 { b' ' } else { byte });
    let bytes: SmallVec<u8, 128> = spaced.chain([0]).collect();
    work(CStr::from_bytes_with_nul(&bytes).unwrap_or_default());
}

impl Drop for Gpu {
    fn drop(&mut self) {
        if self.owns_device {
            // SAFETY: `Vulkan` has waited for its queue and destroyed its objects.
            unsafe { self.device.destroy_device(None) };
            if let Cow::Owned(instance) = &self.instance {
                // SAFETY: it was made for this device alone, whose surfaces have gone too.
                unsafe { instance.raw.destroy_instance(None) };
            }
        }
    }
}
