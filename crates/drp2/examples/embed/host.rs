//! A small application in plain ash, which owns a device. It panics if Vulkan fails.
//!
//! Each object is destroyed when it is dropped, so drop it only when the GPU has done with it.

#![allow(dead_code, reason = "the tests share this host, and need more of it")]

use std::{
    ffi::CStr,
    sync::{Arc, Mutex},
};

use drp2::interop::{ash::vk, *};

pub(crate) const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
const ALL: vk::PipelineStageFlags2 = vk::PipelineStageFlags2::ALL_COMMANDS;

pub(crate) struct Host {
    pub(crate) instance: ash::Instance,
    pub(crate) adapter: vk::PhysicalDevice,
    pub(crate) device: ash::Device,
    pub(crate) features: Features,
    pub(crate) queue: vk::Queue,
    pub(crate) family: u32,
    pub(crate) queue_lock: Arc<Mutex<()>>,
    pool: vk::CommandPool,
    entry: ash::Entry,
    instance_extensions: &'static [&'static CStr],
}

fn describe_instance<T>(
    extensions: &[&CStr],
    with: impl FnOnce(&vk::InstanceCreateInfo) -> T,
) -> T {
    let extensions: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    with(&info.enabled_extension_names(&extensions))
}

fn describe_device<T>(
    mut features: Features,
    family: u32,
    with: impl FnOnce(&vk::DeviceCreateInfo) -> T,
) -> T {
    let extensions: Vec<_> = features.extensions().map(CStr::as_ptr).collect();
    let queue = vk::DeviceQueueCreateInfo::default().queue_family_index(family);
    let queues = [queue.queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    with(&features.add_to(info.enabled_extension_names(&extensions)))
}

impl Host {
    /// On the best adapter, with all that drp2 can use.
    pub(crate) fn new() -> Self {
        Self::with(&[], |wanted| wanted)
    }

    pub(crate) fn with(
        instance_extensions: &'static [&'static CStr],
        choose: impl FnOnce(Features) -> Features,
    ) -> Self {
        // SAFETY: each handle comes from the one before, and only offered features are enabled.
        unsafe {
            let entry = ash::Entry::load().expect("a Vulkan loader");
            let instance =
                describe_instance(instance_extensions, |info| entry.create_instance(info, None))
                    .unwrap();
            let usable = instance.enumerate_physical_devices().unwrap().into_iter().filter_map(
                |physical_device| {
                    let adapter = vouch(HostAdapter { instance: &instance, physical_device });
                    Some((physical_device, Features::wanted(adapter).ok()?))
                },
            );
            let is_software = |&(adapter, _): &(_, _)| {
                instance.get_physical_device_properties(adapter).device_type
                    == vk::PhysicalDeviceType::CPU
            };
            let (adapter, wanted) = usable.min_by_key(is_software).expect("a Vulkan 1.3 adapter");
            let families = instance.get_physical_device_queue_family_properties(adapter);
            let general = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
            let family = families.iter().position(|family| family.queue_flags.contains(general));
            let (family, features) = (family.unwrap() as u32, choose(wanted));
            let create = |info: &vk::DeviceCreateInfo| instance.create_device(adapter, info, None);
            let device = describe_device(features, family, create).unwrap();
            let pool = vk::CommandPoolCreateInfo::default()
                .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
                .queue_family_index(family);
            let pool = device.create_command_pool(&pool, None).unwrap();
            let (queue, queue_lock) = (device.get_device_queue(family, 0), Arc::default());
            Self {
                instance,
                adapter,
                device,
                features,
                queue,
                family,
                queue_lock,
                pool,
                entry,
                instance_extensions,
            }
        }
    }

    /// Shows `with` a true description of the device.
    pub(crate) fn describe<T>(&self, with: impl FnOnce(HostDevice) -> T) -> T {
        describe_instance(self.instance_extensions, |instance_info| {
            describe_device(self.features, self.family, |device_info| {
                with(HostDevice {
                    entry: &self.entry,
                    instance: &self.instance,
                    instance_info,
                    physical_device: self.adapter,
                    device: &self.device,
                    device_info,
                    queue: self.queue,
                    queue_family: self.family,
                    queue_lock: Some(self.queue_lock.clone()),
                    allocator: None,
                })
            })
        })
    }

    fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> vk::DeviceMemory {
        // SAFETY: the adapter is the instance's, and the type is one that the object allows.
        unsafe {
            let types = self.instance.get_physical_device_memory_properties(self.adapter);
            let suits = |&index: &u32| {
                needs.memory_type_bits & 1 << index != 0
                    && types.memory_types[index as usize].property_flags.contains(flags)
            };
            let index = (0..types.memory_type_count).find(suits).unwrap();
            let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
            self.device.allocate_memory(&info.memory_type_index(index), None).unwrap()
        }
    }

    /// A 2D image of [`FORMAT`].
    pub(crate) fn image(&self, width: u32, height: u32, usage: vk::ImageUsageFlags) -> Image<'_> {
        self.image_from(
            vk::ImageCreateInfo::default()
                .image_type(vk::ImageType::TYPE_2D)
                .format(FORMAT)
                .extent(vk::Extent3D { width, height, depth: 1 })
                .mip_levels(1)
                .array_layers(1)
                .samples(vk::SampleCountFlags::TYPE_1)
                .usage(usage),
        )
    }

    pub(crate) fn image_from(&self, info: vk::ImageCreateInfo<'static>) -> Image<'_> {
        // SAFETY: the memory is made for the image.
        unsafe {
            let raw = self.device.create_image(&info, None).unwrap();
            let needs = self.device.get_image_memory_requirements(raw);
            let memory = self.allocate(needs, vk::MemoryPropertyFlags::DEVICE_LOCAL);
            self.device.bind_image_memory(raw, memory, 0).unwrap();
            Image { host: self, raw, memory, info }
        }
    }

    /// A mapped buffer that holds `bytes`.
    pub(crate) fn buffer(&self, usage: vk::BufferUsageFlags, bytes: &[u8]) -> Buffer<'_> {
        use vk::MemoryPropertyFlags as Flags;
        let info = vk::BufferCreateInfo::default().size(bytes.len() as u64).usage(usage);
        // SAFETY: the memory is made for the buffer, and can be mapped.
        let buffer = unsafe {
            let raw = self.device.create_buffer(&info, None).unwrap();
            let needs = self.device.get_buffer_memory_requirements(raw);
            let memory = self.allocate(needs, Flags::HOST_VISIBLE | Flags::HOST_COHERENT);
            self.device.bind_buffer_memory(raw, memory, 0).unwrap();
            let start = self.device.map_memory(memory, 0, info.size, Default::default()).unwrap();
            Buffer { host: self, raw, memory, info, start: start.cast() }
        };
        buffer.write(bytes);
        buffer
    }

    pub(crate) fn semaphore(&self, kind: vk::SemaphoreType) -> Semaphore<'_> {
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: timeline semaphores are enabled.
        Semaphore { host: self, raw: unsafe { self.device.create_semaphore(&info, None) }.unwrap() }
    }

    /// A command buffer that is recording, and its fence.
    pub(crate) fn commands(&self) -> Commands<'_> {
        let info = vk::CommandBufferAllocateInfo::default().command_pool(self.pool);
        // SAFETY: one thread at a time uses a host's pool.
        let commands = unsafe {
            let raw = self.device.allocate_command_buffers(&info.command_buffer_count(1));
            let fence = self.device.create_fence(&Default::default(), None).unwrap();
            Commands { host: self, raw: raw.unwrap()[0], fence }
        };
        commands.restart();
        commands
    }

    /// Records, submits and waits.
    pub(crate) fn run(&self, record: impl FnOnce(&Commands)) {
        let commands = self.commands();
        record(&commands);
        commands.submit(&[], &[]);
        commands.wait();
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // SAFETY: all the host's objects borrow it, and so have gone.
        unsafe {
            self.device.device_wait_idle().unwrap();
            self.device.destroy_command_pool(self.pool, None);
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}

pub(crate) struct Image<'a> {
    pub(crate) host: &'a Host,
    pub(crate) raw: vk::Image,
    pub(crate) memory: vk::DeviceMemory,
    pub(crate) info: vk::ImageCreateInfo<'static>,
}

impl Image<'_> {
    /// A loan of it with its contents, to come back in the same layout.
    pub(crate) fn offer(&self, layout: vk::ImageLayout, grant: Grant) -> HostImage<'static> {
        let (image, info, state) = (self.raw, self.info, layout.into());
        HostImage { image, info, state, has_contents: true, hand_back: state, grant }
    }

    pub(crate) fn range(&self) -> vk::ImageSubresourceRange {
        let aspects = match self.info.format {
            vk::Format::D32_SFLOAT => vk::ImageAspectFlags::DEPTH,
            _ => vk::ImageAspectFlags::COLOR,
        };
        vk::ImageSubresourceRange::default()
            .aspect_mask(aspects)
            .level_count(self.info.mip_levels)
            .layer_count(self.info.array_layers)
    }

    /// All layers of its first level, tightly packed.
    pub(crate) fn region(&self) -> [vk::BufferImageCopy; 1] {
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(self.range().aspect_mask);
        let layers = layers.layer_count(self.info.array_layers);
        [vk::BufferImageCopy::default().image_subresource(layers).image_extent(self.info.extent)]
    }

    /// Waits for the texels of its first level, and leaves it in `layout`, where it finds it.
    pub(crate) fn read(&self, layout: vk::ImageLayout) -> Vec<u8> {
        const SOURCE: vk::ImageLayout = vk::ImageLayout::TRANSFER_SRC_OPTIMAL;
        let vk::Extent3D { width, height, .. } = self.info.extent;
        let zeros = vec![0; (4 * width * height * self.info.array_layers) as usize];
        let texels = self.host.buffer(vk::BufferUsageFlags::TRANSFER_DST, &zeros);
        self.host.run(|commands| {
            commands.transition(self, layout, SOURCE);
            let (device, region) = (&self.host.device, self.region());
            // SAFETY: the buffer has room for the region, and the layout has just been set.
            unsafe {
                device.cmd_copy_image_to_buffer(commands.raw, self.raw, SOURCE, texels.raw, &region)
            };
            commands.transition(self, SOURCE, layout);
        });
        texels.read()
    }
}

impl Drop for Image<'_> {
    fn drop(&mut self) {
        // SAFETY: see the module.
        unsafe {
            self.host.device.destroy_image(self.raw, None);
            self.host.device.free_memory(self.memory, None);
        }
    }
}

pub(crate) struct Buffer<'a> {
    host: &'a Host,
    pub(crate) raw: vk::Buffer,
    pub(crate) memory: vk::DeviceMemory,
    info: vk::BufferCreateInfo<'static>,
    start: *mut u8,
}

impl Buffer<'_> {
    /// A loan of it with its contents.
    pub(crate) fn offer(&self, grant: Grant) -> HostBuffer {
        let (buffer, size_bytes, usage) = (self.raw, self.info.size, self.info.usage);
        let (queue_family, hand_back) = (None, None);
        HostBuffer { buffer, size_bytes, usage, queue_family, has_contents: true, hand_back, grant }
    }

    pub(crate) fn write(&self, bytes: &[u8]) {
        assert!(bytes.len() as u64 <= self.info.size);
        // SAFETY: the bytes fit in the mapping.
        unsafe { self.start.copy_from(bytes.as_ptr(), bytes.len()) };
    }

    pub(crate) fn read(&self) -> Vec<u8> {
        // SAFETY: the mapping has this size, and all of it has been written.
        unsafe { std::slice::from_raw_parts(self.start, self.info.size as usize) }.to_vec()
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        // SAFETY: see the module.
        unsafe {
            self.host.device.destroy_buffer(self.raw, None);
            self.host.device.free_memory(self.memory, None);
        }
    }
}

pub(crate) struct Semaphore<'a> {
    host: &'a Host,
    pub(crate) raw: vk::Semaphore,
}

impl Drop for Semaphore<'_> {
    fn drop(&mut self) {
        // SAFETY: see the module.
        unsafe { self.host.device.destroy_semaphore(self.raw, None) };
    }
}

pub(crate) struct Commands<'a> {
    host: &'a Host,
    pub(crate) raw: vk::CommandBuffer,
    pub(crate) fence: vk::Fence,
}

impl Commands<'_> {
    /// Forgets what it holds, and begins again.
    pub(crate) fn restart(&self) {
        let device = &self.host.device;
        // SAFETY: it was never submitted, or has been waited for.
        unsafe {
            device.reset_fences(&[self.fence]).unwrap();
            device.reset_command_buffer(self.raw, Default::default()).unwrap();
            device.begin_command_buffer(self.raw, &Default::default()).unwrap();
        }
    }

    pub(crate) fn transition(&self, image: &Image, old: vk::ImageLayout, new: vk::ImageLayout) {
        self.barrier(image, [old, new], [vk::QUEUE_FAMILY_IGNORED; 2]);
    }

    /// Waits for everything, shows it to everything, and moves an image between layouts and families.
    pub(crate) fn barrier(&self, image: &Image, layouts: [vk::ImageLayout; 2], families: [u32; 2]) {
        use vk::AccessFlags2 as Access;
        let (written, used) = (Access::MEMORY_WRITE, Access::MEMORY_READ | Access::MEMORY_WRITE);
        let memory = [vk::MemoryBarrier2::default()
            .src_stage_mask(ALL)
            .src_access_mask(written)
            .dst_stage_mask(ALL | vk::PipelineStageFlags2::HOST)
            .dst_access_mask(used)];
        let images = [vk::ImageMemoryBarrier2::default()
            .src_stage_mask(ALL)
            .src_access_mask(written)
            .dst_stage_mask(ALL)
            .dst_access_mask(used)
            .old_layout(layouts[0])
            .new_layout(layouts[1])
            .src_queue_family_index(families[0])
            .dst_queue_family_index(families[1])
            .image(image.raw)
            .subresource_range(image.range())];
        let info = vk::DependencyInfo::default().memory_barriers(&memory);
        let info = info.image_memory_barriers(&images);
        // SAFETY: it is recording outside a pass.
        unsafe { self.host.device.cmd_pipeline_barrier2(self.raw, &info) };
    }

    /// Each semaphore comes with a value, which a binary one ignores.
    pub(crate) fn submit(&self, waits: &[(&Semaphore, u64)], signals: &[(&Semaphore, u64)]) {
        let describe = |&(semaphore, value): &(&Semaphore, u64)| {
            vk::SemaphoreSubmitInfo::default().semaphore(semaphore.raw).value(value).stage_mask(ALL)
        };
        let waits: Vec<_> = waits.iter().map(describe).collect();
        let signals: Vec<_> = signals.iter().map(describe).collect();
        let commands = [vk::CommandBufferSubmitInfo::default().command_buffer(self.raw)];
        let submit = vk::SubmitInfo2::default()
            .wait_semaphore_infos(&waits)
            .command_buffer_infos(&commands)
            .signal_semaphore_infos(&signals);
        let (device, _held) = (&self.host.device, self.host.queue_lock.lock());
        // SAFETY: it is recording, its fence is unsignalled, and the queue's lock is held.
        unsafe {
            device.end_command_buffer(self.raw).unwrap();
            device.queue_submit2(self.host.queue, &[submit], self.fence).unwrap();
        }
    }

    pub(crate) fn wait(&self) {
        // SAFETY: the fence is this device's.
        unsafe { self.host.device.wait_for_fences(&[self.fence], true, u64::MAX) }.unwrap();
    }
}

impl Drop for Commands<'_> {
    fn drop(&mut self) {
        // SAFETY: see the module.
        unsafe {
            self.host.device.free_command_buffers(self.host.pool, &[self.raw]);
            self.host.device.destroy_fence(self.fence, None);
        }
    }
}
