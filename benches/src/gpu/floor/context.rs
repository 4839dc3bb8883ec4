//! A Vulkan device with one queue, one command pool and one timeline.

use anyhow::{Context as _, Result};
use ash::vk;

pub(super) struct Context {
    pub(super) instance: ash::Instance,
    pub(super) adapter: vk::PhysicalDevice,
    pub(super) device: ash::Device,
    pub(super) queue: vk::Queue,
    pub(super) pool: vk::CommandPool,
    /// Those of `pool`.
    pub(super) command_buffers: Vec<vk::CommandBuffer>,
    /// For command buffers that are never reset.
    pub(super) kept_pool: vk::CommandPool,
    pub(super) timeline: vk::Semaphore,
    /// The value that the latest submit gives the timeline.
    pub(super) submit_count: u64,
    /// Keeps the loader in memory.
    _entry: ash::Entry,
}

impl Context {
    pub(super) fn new(adapter_name: &str) -> Result<Self> {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true);
        let mut v13 = vk::PhysicalDeviceVulkan13Features::default()
            .dynamic_rendering(true)
            .synchronization2(true);
        let mut timeline =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        // SAFETY: the adapter is one that drp2 can open, so it has Vulkan 1.3 and these features.
        unsafe {
            let entry = ash::Entry::load()?;
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = entry.create_instance(&info, None)?;
            let is_wanted = |&adapter: &vk::PhysicalDevice| {
                let properties = instance.get_physical_device_properties(adapter);
                let name = properties.device_name_as_c_str().unwrap_or_default();
                name.to_string_lossy() == adapter_name
            };
            let adapter = (instance.enumerate_physical_devices()?.into_iter().find(is_wanted))
                .with_context(|| format!("Vulkan does not offer {adapter_name}"))?;
            let general = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
            let families = instance.get_physical_device_queue_family_properties(adapter);
            let family = (families.iter().position(|family| family.queue_flags.contains(general)))
                .context("the adapter has no graphics queue")? as u32;

            let queue = vk::DeviceQueueCreateInfo::default().queue_family_index(family);
            let queues = [queue.queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
            let info = info.push_next(&mut v12).push_next(&mut v13);
            let device = instance.create_device(adapter, &info, None)?;
            let pool = vk::CommandPoolCreateInfo::default()
                .flags(vk::CommandPoolCreateFlags::TRANSIENT)
                .queue_family_index(family);
            let timeline = vk::SemaphoreCreateInfo::default().push_next(&mut timeline);
            Ok(Self {
                queue: device.get_device_queue(family, 0),
                pool: device.create_command_pool(&pool, None)?,
                kept_pool: device.create_command_pool(&pool.flags(Default::default()), None)?,
                timeline: device.create_semaphore(&timeline, None)?,
                command_buffers: Vec::new(),
                submit_count: 0,
                device,
                adapter,
                instance,
                _entry: entry,
            })
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: `Objects` has waited for the device and destroyed everything else.
        unsafe {
            self.device.destroy_semaphore(self.timeline, None);
            self.device.destroy_command_pool(self.pool, None);
            self.device.destroy_command_pool(self.kept_pool, None);
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
