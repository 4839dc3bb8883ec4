//! A command buffer with a pool of its own, which is the quickest kind to reset.

use ash::vk::{self, CommandBufferUsageFlags as Usage};
use drp2_core::{AdapterKind, Result, list::AttachmentFormats};

use crate::{arena::Arena, fault, gpu::Gpu, render_state::native_formats};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lifespan {
    /// A primary command buffer, submitted once.
    OneSubmit,
    /// A secondary one, which any number of unfinished submissions may run.
    Replayed,
}

pub(crate) struct Commands {
    pub raw: vk::CommandBuffer,
    pool: vk::CommandPool,
    lifespan: Lifespan,
    arena: Option<Arena>,
}

impl Commands {
    #[cold]
    pub(crate) fn new(gpu: &Gpu, lifespan: Lifespan) -> Result<Self> {
        let (flags, level) = match lifespan {
            Lifespan::OneSubmit => {
                (vk::CommandPoolCreateFlags::TRANSIENT, vk::CommandBufferLevel::PRIMARY)
            }
            Lifespan::Replayed => (Default::default(), vk::CommandBufferLevel::SECONDARY),
        };
        let info = vk::CommandPoolCreateInfo::default()
            .flags(flags)
            .queue_family_index(gpu.adapter.queue_family);
        let arena = (gpu.adapter.info.kind == AdapterKind::Software).then(Arena::new);
        let callbacks = arena.as_ref().map(Arena::callbacks);
        // SAFETY: the device has a queue of this family, and `Self` keeps the arena.
        let pool = unsafe { gpu.device.create_command_pool(&info, callbacks.as_ref()) }
            .map_err(fault::from("vkCreateCommandPool"))?;
        let mut commands = Self { raw: vk::CommandBuffer::null(), pool, lifespan, arena };
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool)
            .level(level)
            .command_buffer_count(1);
        // SAFETY: the pool is new.
        commands.raw = unsafe { gpu.device.allocate_command_buffers(&info) }
            .map_err(fault::from("vkAllocateCommandBuffers"))
            .inspect_err(|_| commands.destroy(gpu))?[0];
        Ok(commands)
    }

    /// It must be new, or [reset](Self::reset).
    pub(crate) fn begin(&self, gpu: &Gpu) -> Result {
        let (info, nothing) = (vk::CommandBufferBeginInfo::default(), Default::default());
        let info = match self.lifespan {
            Lifespan::OneSubmit => info.flags(Usage::ONE_TIME_SUBMIT),
            Lifespan::Replayed => info.flags(Usage::SIMULTANEOUS_USE).inheritance_info(&nothing),
        };
        self.begin_with(gpu, &info).map(|()| pad(gpu, self.raw))
    }

    /// Begins a new secondary one for the inside of a pass.
    pub(crate) fn begin_inside(&self, gpu: &Gpu, formats: AttachmentFormats) -> Result {
        let (colors, depth, stencil) = native_formats(gpu, formats);
        let mut rendering = vk::CommandBufferInheritanceRenderingInfo::default()
            .color_attachment_formats(&colors)
            .depth_attachment_format(depth)
            .stencil_attachment_format(stencil)
            .rasterization_samples(vk::SampleCountFlags::from_raw(formats.sample_count));
        let inherited = vk::CommandBufferInheritanceInfo::default().push_next(&mut rendering);
        let flags = Usage::SIMULTANEOUS_USE | Usage::RENDER_PASS_CONTINUE;
        self.begin_with(
            gpu,
            &vk::CommandBufferBeginInfo::default().flags(flags).inheritance_info(&inherited),
        )
    }

    fn begin_with(&self, gpu: &Gpu, info: &vk::CommandBufferBeginInfo) -> Result {
        // SAFETY: it is in its initial state.
        unsafe { gpu.device.begin_command_buffer(self.raw, info) }
            .map_err(fault::from("vkBeginCommandBuffer"))
    }

    pub(crate) fn end(&self, gpu: &Gpu) -> Result {
        // SAFETY: it is recording, and no pass is open.
        unsafe { gpu.device.end_command_buffer(self.raw) }
            .map_err(fault::from("vkEndCommandBuffer"))
    }

    /// Says whether it can be begun again.
    pub(crate) fn reset(&self, gpu: &Gpu) -> bool {
        // SAFETY: the pool's one command buffer has completed.
        unsafe { gpu.device.reset_command_pool(self.pool, Default::default()) }.is_ok()
    }

    pub(crate) fn destroy(&self, gpu: &Gpu) {
        let callbacks = self.arena.as_ref().map(Arena::callbacks);
        // SAFETY: it was never sent, or has completed.
        unsafe { gpu.device.destroy_command_pool(self.pool, callbacks.as_ref()) };
    }
}

/// lavapipe skips a barrier that is first or last in a command buffer, while its rasteriser may
/// still be writing. This keeps ours away from the ends.
pub(crate) fn pad(gpu: &Gpu, commands: vk::CommandBuffer) {
    if gpu.adapter.info.kind == AdapterKind::Software {
        // SAFETY: it is recording, and no draw follows before a pipeline is bound.
        unsafe { gpu.device.cmd_set_line_width(commands, 1.0) };
    }
}
