//! Stands between the backend and the driver, in ash's table of functions, to make calls fail and
//! to hold work back. Its state is the thread's, so tests do not disturb each other.

use std::cell::{Cell, RefCell};

use ash::vk::{self, AllocationCallbacks as Callbacks};

use super::Device;

/// A run of calls that are out of memory.
#[derive(Clone, Copy)]
pub(super) struct Shortage {
    /// How many calls succeed first.
    pub after: usize,
    pub length: usize,
}

/// A call of `vkQueueSubmit2`, as the backend makes it.
type Submission =
    (vk::Queue, vk::CommandBufferSubmitInfo<'static>, vk::SemaphoreSubmitInfo<'static>);

thread_local! {
    /// Only its functions are used, which serve every device of one adapter.
    static REAL: RefCell<Option<ash::Device>> = const { RefCell::new(None) };
    pub(super) static SHORTAGE: Cell<Option<Shortage>> = const { Cell::new(None) };
    /// The functions that were made to fail, in order.
    pub(super) static FAILED: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) };
    /// How often the backend has waited for an idle queue.
    pub(super) static DRAINS: Cell<usize> = const { Cell::new(0) };
    static HELD: RefCell<Option<Vec<Submission>>> = const { RefCell::new(None) };
}

fn fails(function: &'static str) -> bool {
    let Some(Shortage { after, length }) = SHORTAGE.get() else { return false };
    let left = match after {
        0 => Shortage { after, length: length - 1 },
        _ => Shortage { after: after - 1, length },
    };
    SHORTAGE.set((left.length > 0).then_some(left));
    if after == 0 {
        FAILED.with_borrow_mut(|failed| failed.push(function));
    }
    after == 0
}

unsafe extern "system" fn queue_wait_idle(queue: vk::Queue) -> vk::Result {
    DRAINS.set(DRAINS.get() + 1);
    let real = REAL.with_borrow(|real| real.as_ref().unwrap().fp_v1_0().queue_wait_idle);
    // SAFETY: the argument is the backend's, unchanged.
    unsafe { real(queue) }
}

/// Whether a [`Stall`] took the submission.
///
/// # Safety
///
/// It must have one command buffer and one signal, and no extensions.
unsafe fn holds(queue: vk::Queue, submit: *const vk::SubmitInfo2) -> bool {
    // SAFETY: the caller's promise leaves the copies with no pointer that could dangle.
    let copy = || unsafe {
        let vk::SubmitInfo2 { p_command_buffer_infos, p_signal_semaphore_infos, .. } = *submit;
        (queue, *p_command_buffer_infos.cast(), *p_signal_semaphore_infos.cast())
    };
    HELD.with_borrow_mut(|held| held.as_mut().map(|held| held.push(copy()))).is_some()
}

/// Each function has its table, its parameters and, at will, a test that ends it with success.
macro_rules! intercepted {
    ($($table:ident.$name:ident($($parameter:ident: $ty:ty),*) $(unless $is_done:expr)?;)*) => {
        pub(super) const FUNCTIONS: &[&str] = &[$(stringify!($name)),*];

        $(unsafe extern "system" fn $name($($parameter: $ty),*) -> vk::Result {
            if fails(stringify!($name)) {
                return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
            }
            let real = REAL.with_borrow(|real| real.as_ref().unwrap().$table().$name);
            // SAFETY: the arguments are the backend's, unchanged.
            unsafe {
                $(if $is_done {
                    return vk::Result::SUCCESS;
                })?
                real($($parameter),*)
            }
        })*

        pub(crate) fn intercept(device: ash::Device) -> ash::Device {
            let mut tables = Tables {
                fp_v1_0: device.fp_v1_0().clone(),
                fp_v1_1: device.fp_v1_1().clone(),
                fp_v1_2: device.fp_v1_2().clone(),
                fp_v1_3: device.fp_v1_3().clone(),
            };
            $(tables.$table.$name = $name;)*
            tables.fp_v1_0.queue_wait_idle = queue_wait_idle;
            let (handle, Tables { fp_v1_0, fp_v1_1, fp_v1_2, fp_v1_3 }) = (device.handle(), tables);
            REAL.set(Some(device));
            ash::Device::from_parts_1_3(handle, fp_v1_0, fp_v1_1, fp_v1_2, fp_v1_3)
        }
    };
}

struct Tables {
    fp_v1_0: ash::DeviceFnV1_0,
    fp_v1_1: ash::DeviceFnV1_1,
    fp_v1_2: ash::DeviceFnV1_2,
    fp_v1_3: ash::DeviceFnV1_3,
}

/// Adds the functions that make one object from a description, and those that make pipelines.
macro_rules! with_constructors {
    (
        objects { $($table:ident.$name:ident: $info:ident => $object:ident;)* }
        pipelines { $($compile:ident: $pipeline:ident;)* }
        $($others:tt)*
    ) => {
        intercepted! {
            $($table.$name(
                device: vk::Device, info: *const vk::$info, host: *const Callbacks,
                made: *mut vk::$object
            );)*
            $(fp_v1_0.$compile(
                device: vk::Device, cache: vk::PipelineCache, count: u32,
                infos: *const vk::$pipeline, host: *const Callbacks, made: *mut vk::Pipeline
            );)*
            $($others)*
        }
    };
}

with_constructors! {
    objects {
        fp_v1_0.allocate_memory: MemoryAllocateInfo => DeviceMemory;
        fp_v1_0.create_buffer: BufferCreateInfo => Buffer;
        fp_v1_0.create_command_pool: CommandPoolCreateInfo => CommandPool;
        fp_v1_0.create_descriptor_pool: DescriptorPoolCreateInfo => DescriptorPool;
        fp_v1_0.create_descriptor_set_layout: DescriptorSetLayoutCreateInfo => DescriptorSetLayout;
        fp_v1_0.create_image: ImageCreateInfo => Image;
        fp_v1_0.create_image_view: ImageViewCreateInfo => ImageView;
        fp_v1_0.create_pipeline_cache: PipelineCacheCreateInfo => PipelineCache;
        fp_v1_0.create_pipeline_layout: PipelineLayoutCreateInfo => PipelineLayout;
        fp_v1_0.create_query_pool: QueryPoolCreateInfo => QueryPool;
        fp_v1_0.create_sampler: SamplerCreateInfo => Sampler;
        fp_v1_0.create_semaphore: SemaphoreCreateInfo => Semaphore;
        fp_v1_0.create_shader_module: ShaderModuleCreateInfo => ShaderModule;
        fp_v1_1.create_descriptor_update_template:
            DescriptorUpdateTemplateCreateInfo => DescriptorUpdateTemplate;
    }
    pipelines {
        create_compute_pipelines: ComputePipelineCreateInfo;
        create_graphics_pipelines: GraphicsPipelineCreateInfo;
    }
    fp_v1_0.allocate_command_buffers(
        device: vk::Device, info: *const vk::CommandBufferAllocateInfo, made: *mut vk::CommandBuffer
    );
    fp_v1_0.allocate_descriptor_sets(
        device: vk::Device, info: *const vk::DescriptorSetAllocateInfo, made: *mut vk::DescriptorSet
    );
    fp_v1_0.bind_buffer_memory(device: vk::Device, raw: vk::Buffer, to: vk::DeviceMemory, at: u64);
    fp_v1_0.bind_image_memory(device: vk::Device, raw: vk::Image, to: vk::DeviceMemory, at: u64);
    fp_v1_0.map_memory(
        device: vk::Device, memory: vk::DeviceMemory, offset: u64, size: u64,
        flags: vk::MemoryMapFlags, start: *mut *mut std::ffi::c_void
    );
    fp_v1_0.begin_command_buffer(raw: vk::CommandBuffer, info: *const vk::CommandBufferBeginInfo);
    fp_v1_0.end_command_buffer(raw: vk::CommandBuffer);
    fp_v1_0.reset_command_pool(
        device: vk::Device, pool: vk::CommandPool, flags: vk::CommandPoolResetFlags
    );
    fp_v1_3.queue_submit2(
        queue: vk::Queue, count: u32, submits: *const vk::SubmitInfo2, fence: vk::Fence
    ) unless holds(queue, submits);
}

/// Keeps all that is submitted while it lives from the driver, so none of it completes. Drop it
/// before its device.
///
/// It must not make the queue wait for a semaphore that this thread signals later. Any driver call
/// in between may wait for the GPU, or for a lock held by another thread that does.
pub(super) struct Stall(ash::Device);

impl Stall {
    pub(super) fn new(device: &Device) -> Self {
        HELD.set(Some(Vec::new()));
        Self(device.backend().gpu.device.clone())
    }
}

impl Drop for Stall {
    fn drop(&mut self) {
        for (queue, commands, signal) in HELD.take().into_iter().flatten() {
            let (commands, signal) = ([commands], [signal]);
            let submit = vk::SubmitInfo2::default()
                .command_buffer_infos(&commands)
                .signal_semaphore_infos(&signal);
            // SAFETY: these are the backend's own submissions, in order, and it takes them to be
            // unfinished.
            unsafe { self.0.queue_submit2(queue, &[submit], vk::Fence::null()) }.unwrap();
        }
        // SAFETY: this thread is the queue's only user.
        unsafe { self.0.device_wait_idle() }.unwrap();
    }
}
