//! Stands between drp2 and the driver, in ash's table of functions, and notes what is done to each
//! handle. Its state is the thread's. The host's own calls do not pass through it.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap, HashSet},
    sync::{Arc, Mutex},
};

use drp2::interop::ash::{
    self,
    vk::{self, AllocationCallbacks as Callbacks, Handle, ImageLayout as Layout},
};

use crate::example::host::Host;

/// Of what shaders do, only the making of a view for them shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Deed {
    Read,
    Write,
    /// Of its layout.
    Transition,
    /// From one queue family to another.
    Transfer(u32, u32),
    Wait,
    Signal,
    Destroy,
}

struct Spy {
    real: ash::Device,
    queue_lock: Arc<Mutex<()>>,
    deeds: Vec<(u64, Deed)>,
    /// What drp2 has made or been given, and not destroyed.
    owned: HashSet<u64>,
    command_buffers: HashSet<vk::CommandBuffer>,
    images: HashMap<vk::ImageView, vk::Image>,
    submit_count: usize,
    /// What no grant allows.
    offences: Vec<String>,
}

thread_local! {
    static SPY: RefCell<Option<Spy>> = const { RefCell::new(None) };
}

fn with_spy<T>(with: impl FnOnce(&mut Spy) -> T) -> T {
    SPY.with_borrow_mut(|spy| with(spy.as_mut().expect("the thread has a spy")))
}

/// The functions of the host's device, with a new spy in between.
pub(crate) fn install(host: &Host) -> ash::Device {
    let (deeds, owned, command_buffers, images, submit_count, offences) = Default::default();
    let (real, queue_lock) = (host.device.clone(), host.queue_lock.clone());
    let spy =
        Spy { real, queue_lock, deeds, owned, command_buffers, images, submit_count, offences };
    SPY.set(Some(spy));
    intercept(&host.device)
}

/// Fails if there was any offence, or anything is left.
pub(crate) fn dismiss() {
    let Spy { offences, owned, .. } = SPY.take().unwrap();
    assert_eq!(offences, [""; 0]);
    assert_eq!(owned.len(), 0, "objects were left behind");
}

/// What has been done to an object since the last time of asking, in order.
pub(crate) fn deeds(object: impl Handle) -> Vec<Deed> {
    let object = object.as_raw();
    with_spy(|spy| {
        spy.deeds.extract_if(.., |(to, _)| *to == object).map(|(_, deed)| deed).collect()
    })
}

pub(crate) fn kinds_of_deed(object: impl Handle) -> BTreeSet<Deed> {
    deeds(object).into_iter().collect()
}

/// Lets drp2 destroy an object, and expects it to.
pub(crate) fn give(object: impl Handle) {
    with_spy(|spy| spy.owned.insert(object.as_raw()));
}

pub(crate) fn owned_count() -> usize {
    with_spy(|spy| spy.owned.len())
}

pub(crate) fn submit_count() -> usize {
    with_spy(|spy| spy.submit_count)
}

/// # Safety
///
/// There are that many, or the count is 0.
unsafe fn all<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: the caller's promise.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } }
}

impl Spy {
    fn note(&mut self, object: impl Handle, deed: Deed) {
        self.deeds.push((object.as_raw(), deed));
    }

    fn copy(&mut self, from: impl Handle, to: impl Handle) {
        self.note(from, Deed::Read);
        self.note(to, Deed::Write);
    }

    fn require(&mut self, is_allowed: bool, offence: &str) {
        self.offences.extend((!is_allowed).then(|| offence.to_owned()));
    }

    fn destroy(&mut self, object: impl Handle) {
        let object = object.as_raw();
        self.deeds.push((object, Deed::Destroy));
        let is_ours = object == 0 || self.owned.remove(&object);
        self.require(is_ours, "destroyed an object of the host's");
    }

    fn control(&mut self, commands: vk::CommandBuffer) {
        let is_ours = self.command_buffers.contains(&commands);
        self.require(is_ours, "began, ended or submitted a command buffer of the host's");
    }

    fn block(&mut self) {
        let is_free = self.queue_lock.try_lock().is_ok();
        self.require(is_free, "waited with the queue's lock held");
    }

    fn barrier(&mut self, object: impl Handle + Copy, layouts: [Layout; 2], families: [u32; 2]) {
        if layouts[0] != layouts[1] {
            self.note(object, Deed::Transition);
        }
        if families[0] != families[1] {
            self.note(object, Deed::Transfer(families[0], families[1]));
        }
    }

    fn attach(&mut self, attachment: &vk::RenderingAttachmentInfo) {
        let image = self.images[&attachment.image_view];
        if attachment.load_op == vk::AttachmentLoadOp::LOAD {
            self.note(image, Deed::Read);
        }
        if attachment.store_op != vk::AttachmentStoreOp::NONE {
            self.note(image, Deed::Write);
        }
        if let Some(&resolved) = self.images.get(&attachment.resolve_image_view) {
            self.note(resolved, Deed::Write);
        }
    }
}

/// Each function comes with what the spy does once the driver has had the call.
macro_rules! intercepted {
    ($(
        $table:ident.$name:ident($($parameter:ident: $ty:ty),*) $(-> $output:ty)?,
            |$spy:ident| $note:expr;
    )*) => {
        $(unsafe extern "system" fn $name($($parameter: $ty),*) $(-> $output)? {
            #[allow(unused_unsafe, clippy::let_unit_value)]
            // SAFETY: the arguments are drp2's, unchanged, and valid until the call returns.
            unsafe {
                let output = with_spy(|spy| spy.real.$table().$name)($($parameter),*);
                with_spy(|$spy| $note);
                output
            }
        })*

        fn intercept(device: &ash::Device) -> ash::Device {
            let mut tables = Tables {
                fp_v1_0: device.fp_v1_0().clone(),
                fp_v1_1: device.fp_v1_1().clone(),
                fp_v1_2: device.fp_v1_2().clone(),
                fp_v1_3: device.fp_v1_3().clone(),
            };
            $(tables.$table.$name = $name;)*
            let Tables { fp_v1_0, fp_v1_1, fp_v1_2, fp_v1_3 } = tables;
            ash::Device::from_parts_1_3(device.handle(), fp_v1_0, fp_v1_1, fp_v1_2, fp_v1_3)
        }
    };
}

struct Tables {
    fp_v1_0: ash::DeviceFnV1_0,
    fp_v1_1: ash::DeviceFnV1_1,
    fp_v1_2: ash::DeviceFnV1_2,
    fp_v1_3: ash::DeviceFnV1_3,
}

/// Adds the functions that make and destroy objects, and those that are never to be called.
macro_rules! with_families {
    (
        objects { $($table:ident: $make:ident($info:ident) $destroy:ident($object:ident);)* }
        pipelines { $($compile:ident($pipeline:ident);)* }
        forbidden { $($from:ident.$never:ident($($parameter:ident: $ty:ty),*) $(-> $output:ty)?;)* }
        $($others:tt)*
    ) => {
        intercepted! {
            $(
                $table.$make(
                    device: vk::Device, info: *const vk::$info, host: *const Callbacks,
                    made: *mut vk::$object
                ) -> vk::Result, |spy| spy.owned.insert((*made).as_raw());
                $table.$destroy(device: vk::Device, object: vk::$object, host: *const Callbacks),
                    |spy| spy.destroy(object);
            )*
            $(fp_v1_0.$compile(
                device: vk::Device, cache: vk::PipelineCache, count: u32,
                infos: *const vk::$pipeline, host: *const Callbacks, made: *mut vk::Pipeline
            ) -> vk::Result, |spy| spy.owned.extend(all(made, count).iter().map(|it| it.as_raw()));)*
            $($from.$never($($parameter: $ty),*) $(-> $output)?,
                |spy| spy.require(false, stringify!($never));)*
            $($others)*
        }
    };
}

with_families! {
    objects {
        fp_v1_0: allocate_memory(MemoryAllocateInfo) free_memory(DeviceMemory);
        fp_v1_0: create_buffer(BufferCreateInfo) destroy_buffer(Buffer);
        fp_v1_0: create_command_pool(CommandPoolCreateInfo) destroy_command_pool(CommandPool);
        fp_v1_0: create_descriptor_pool(DescriptorPoolCreateInfo)
            destroy_descriptor_pool(DescriptorPool);
        fp_v1_0: create_descriptor_set_layout(DescriptorSetLayoutCreateInfo)
            destroy_descriptor_set_layout(DescriptorSetLayout);
        fp_v1_0: create_fence(FenceCreateInfo) destroy_fence(Fence);
        fp_v1_0: create_image(ImageCreateInfo) destroy_image(Image);
        fp_v1_0: create_pipeline_cache(PipelineCacheCreateInfo)
            destroy_pipeline_cache(PipelineCache);
        fp_v1_0: create_pipeline_layout(PipelineLayoutCreateInfo)
            destroy_pipeline_layout(PipelineLayout);
        fp_v1_0: create_query_pool(QueryPoolCreateInfo) destroy_query_pool(QueryPool);
        fp_v1_0: create_sampler(SamplerCreateInfo) destroy_sampler(Sampler);
        fp_v1_0: create_semaphore(SemaphoreCreateInfo) destroy_semaphore(Semaphore);
        fp_v1_0: create_shader_module(ShaderModuleCreateInfo) destroy_shader_module(ShaderModule);
        fp_v1_1: create_descriptor_update_template(DescriptorUpdateTemplateCreateInfo)
            destroy_descriptor_update_template(DescriptorUpdateTemplate);
    }
    pipelines {
        create_compute_pipelines(ComputePipelineCreateInfo);
        create_graphics_pipelines(GraphicsPipelineCreateInfo);
    }
    forbidden {
        fp_v1_0.destroy_device(device: vk::Device, host: *const Callbacks);
        fp_v1_0.device_wait_idle(device: vk::Device) -> vk::Result;
        fp_v1_0.queue_wait_idle(queue: vk::Queue) -> vk::Result;
        fp_v1_0.queue_submit(
            queue: vk::Queue, count: u32, submits: *const vk::SubmitInfo, fence: vk::Fence
        ) -> vk::Result;
        fp_v1_0.reset_fences(device: vk::Device, count: u32, all: *const vk::Fence) -> vk::Result;
        fp_v1_0.reset_command_buffer(
            commands: vk::CommandBuffer, flags: vk::CommandBufferResetFlags
        ) -> vk::Result;
        fp_v1_0.free_command_buffers(
            device: vk::Device, pool: vk::CommandPool, count: u32, all: *const vk::CommandBuffer
        );
        fp_v1_2.signal_semaphore(
            device: vk::Device, info: *const vk::SemaphoreSignalInfo
        ) -> vk::Result;
    }

    fp_v1_0.destroy_pipeline(device: vk::Device, object: vk::Pipeline, host: *const Callbacks),
        |spy| spy.destroy(object);
    fp_v1_0.destroy_image_view(device: vk::Device, object: vk::ImageView, host: *const Callbacks),
        |spy| spy.destroy(object);
    fp_v1_0.create_image_view(
        device: vk::Device, info: *const vk::ImageViewCreateInfo, host: *const Callbacks,
        made: *mut vk::ImageView
    ) -> vk::Result, |spy| {
        let only = *(*info).p_next.cast::<vk::ImageViewUsageCreateInfo>();
        spy.owned.insert((*made).as_raw());
        spy.images.insert(*made, (*info).image);
        match only.usage {
            vk::ImageUsageFlags::SAMPLED => spy.note((*info).image, Deed::Read),
            vk::ImageUsageFlags::STORAGE => spy.note((*info).image, Deed::Write),
            _ => {}
        }
    };

    fp_v1_0.allocate_command_buffers(
        device: vk::Device, info: *const vk::CommandBufferAllocateInfo, made: *mut vk::CommandBuffer
    ) -> vk::Result, |spy| spy.command_buffers.extend(all(made, (*info).command_buffer_count));
    fp_v1_0.begin_command_buffer(
        commands: vk::CommandBuffer, info: *const vk::CommandBufferBeginInfo
    ) -> vk::Result, |spy| spy.control(commands);
    fp_v1_0.end_command_buffer(commands: vk::CommandBuffer) -> vk::Result,
        |spy| spy.control(commands);
    fp_v1_0.reset_command_pool(
        device: vk::Device, pool: vk::CommandPool, flags: vk::CommandPoolResetFlags
    ) -> vk::Result, |spy| spy.require(spy.owned.contains(&pool.as_raw()), "reset the host's pool");
    fp_v1_3.queue_submit2(
        queue: vk::Queue, count: u32, submits: *const vk::SubmitInfo2, fence: vk::Fence
    ) -> vk::Result, |spy| {
        let is_held = spy.queue_lock.try_lock().is_err();
        spy.require(is_held, "submitted without the queue's lock");
        spy.submit_count += 1;
        for it in all(submits, count) {
            for info in all(it.p_command_buffer_infos, it.command_buffer_info_count) {
                spy.control(info.command_buffer);
            }
            for info in all(it.p_wait_semaphore_infos, it.wait_semaphore_info_count) {
                spy.note(info.semaphore, Deed::Wait);
            }
            for info in all(it.p_signal_semaphore_infos, it.signal_semaphore_info_count) {
                spy.note(info.semaphore, Deed::Signal);
            }
        }
    };
    fp_v1_0.wait_for_fences(
        device: vk::Device, count: u32, fences: *const vk::Fence, every: vk::Bool32, timeout: u64
    ) -> vk::Result, |spy| spy.block();
    fp_v1_2.wait_semaphores(
        device: vk::Device, info: *const vk::SemaphoreWaitInfo, timeout: u64
    ) -> vk::Result, |spy| spy.block();

    fp_v1_3.cmd_pipeline_barrier2(commands: vk::CommandBuffer, info: *const vk::DependencyInfo), |spy| {
        for it in all((*info).p_image_memory_barriers, (*info).image_memory_barrier_count) {
            let families = [it.src_queue_family_index, it.dst_queue_family_index];
            spy.barrier(it.image, [it.old_layout, it.new_layout], families);
        }
        for it in all((*info).p_buffer_memory_barriers, (*info).buffer_memory_barrier_count) {
            let families = [it.src_queue_family_index, it.dst_queue_family_index];
            spy.barrier(it.buffer, Default::default(), families);
        }
    };
    fp_v1_3.cmd_begin_rendering(commands: vk::CommandBuffer, info: *const vk::RenderingInfo), |spy| {
        let colors = all((*info).p_color_attachments, (*info).color_attachment_count);
        colors.iter().chain((*info).p_depth_attachment.as_ref()).for_each(|it| spy.attach(it))
    };
    fp_v1_0.cmd_fill_buffer(commands: vk::CommandBuffer, to: vk::Buffer, at: u64, size: u64, word: u32),
        |spy| spy.note(to, Deed::Write);
    fp_v1_0.cmd_clear_color_image(
        commands: vk::CommandBuffer, to: vk::Image, layout: Layout,
        color: *const vk::ClearColorValue, count: u32, ranges: *const vk::ImageSubresourceRange
    ), |spy| spy.note(to, Deed::Write);
    fp_v1_0.cmd_copy_buffer(
        commands: vk::CommandBuffer, from: vk::Buffer, to: vk::Buffer, count: u32,
        regions: *const vk::BufferCopy
    ), |spy| spy.copy(from, to);
    fp_v1_0.cmd_copy_buffer_to_image(
        commands: vk::CommandBuffer, from: vk::Buffer, to: vk::Image, layout: Layout, count: u32,
        regions: *const vk::BufferImageCopy
    ), |spy| spy.copy(from, to);
    fp_v1_0.cmd_copy_image_to_buffer(
        commands: vk::CommandBuffer, from: vk::Image, layout: Layout, to: vk::Buffer, count: u32,
        regions: *const vk::BufferImageCopy
    ), |spy| spy.copy(from, to);
    fp_v1_0.cmd_copy_image(
        commands: vk::CommandBuffer, from: vk::Image, read: Layout, to: vk::Image, written: Layout,
        count: u32, regions: *const vk::ImageCopy
    ), |spy| spy.copy(from, to);
}
