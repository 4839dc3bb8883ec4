//! Passes and barriers.

use anyhow::Result;
use ash::vk::{self, AccessFlags2 as Access, PipelineStageFlags2 as Stage};

use super::{
    Floor,
    objects::{Buffer, Key, SIZE, Texture, WHOLE},
    pipelines::Pipeline,
};
use crate::gpu::{RenderPass, unorm};

fn barrier(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    (src_stage_mask, src_access_mask): (Stage, Access),
    (dst_stage_mask, dst_access_mask): (Stage, Access),
    images: &[vk::ImageMemoryBarrier2],
) {
    let memory = [vk::MemoryBarrier2 {
        src_stage_mask,
        src_access_mask,
        dst_stage_mask,
        dst_access_mask,
        ..Default::default()
    }];
    let info = vk::DependencyInfo::default().memory_barriers(&memory).image_memory_barriers(images);
    // SAFETY: the command buffer is recording, and in no pass.
    unsafe { device.cmd_pipeline_barrier2(commands, &info) };
}

/// Puts all earlier work before all later work, the host's reads included.
pub(super) fn order_everything(device: &ash::Device, commands: vk::CommandBuffer) {
    let later = (Stage::ALL_COMMANDS | Stage::HOST, Access::MEMORY_READ | Access::MEMORY_WRITE);
    barrier(device, commands, (Stage::ALL_COMMANDS, Access::MEMORY_WRITE), later, &[]);
}

pub(super) fn dispatch(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    pipeline: &Pipeline,
    set: vk::DescriptorSet,
) {
    const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
    let storage = (Stage::COMPUTE_SHADER, Access::SHADER_READ | Access::SHADER_WRITE);
    barrier(device, commands, storage, storage, &[]);
    // SAFETY: the workload is valid.
    unsafe {
        device.cmd_bind_pipeline(commands, COMPUTE, pipeline.raw);
        device.cmd_bind_descriptor_sets(commands, COMPUTE, pipeline.layout, 0, &[set], &[]);
        device.cmd_dispatch(commands, 1, 1, 1);
    }
}

pub(super) fn copy_texture(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    source: &Texture,
    destination: &Buffer,
) {
    let layer = vk::ImageSubresourceLayers::default().aspect_mask(WHOLE.aspect_mask).layer_count(1);
    let all = [vk::BufferImageCopy::default().image_subresource(layer).image_extent(SIZE.into())];
    let layout = vk::ImageLayout::GENERAL;
    order_everything(device, commands);
    // SAFETY: the workload is valid.
    unsafe {
        device.cmd_copy_image_to_buffer(commands, source.image, layout, destination.raw, &all)
    };
}

pub(crate) struct Pass<'a> {
    device: &'a ash::Device,
    commands: vk::CommandBuffer,
    layout: vk::PipelineLayout,
}

const GRAPHICS: vk::PipelineBindPoint = vk::PipelineBindPoint::GRAPHICS;

impl<'a> Pass<'a> {
    pub(super) fn begin(
        device: &'a ash::Device,
        commands: vk::CommandBuffer,
        target: &Texture,
        clear: u8,
    ) -> Self {
        let drawn = (Stage::COLOR_ATTACHMENT_OUTPUT, Access::COLOR_ATTACHMENT_WRITE);
        let sampled = (Stage::FRAGMENT_SHADER, Access::SHADER_SAMPLED_READ);
        let discard = vk::ImageMemoryBarrier2::default()
            .image(target.image)
            .subresource_range(WHOLE)
            .new_layout(vk::ImageLayout::GENERAL)
            .src_stage_mask(drawn.0 | sampled.0)
            .src_access_mask(drawn.1)
            .dst_stage_mask(drawn.0)
            .dst_access_mask(drawn.1 | Access::COLOR_ATTACHMENT_READ);
        barrier(device, commands, drawn, sampled, &[discard]);

        let color = vk::ClearColorValue { float32: [unorm(clear) as f32; 4] };
        let attachments = [vk::RenderingAttachmentInfo::default()
            .image_view(target.view)
            .image_layout(vk::ImageLayout::GENERAL)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .clear_value(vk::ClearValue { color })];
        let info = vk::RenderingInfo::default().render_area(SIZE.into()).layer_count(1);
        // SAFETY: the barrier has put the target in this layout.
        unsafe { device.cmd_begin_rendering(commands, &info.color_attachments(&attachments)) };
        Self { device, commands, layout: vk::PipelineLayout::null() }
    }
}

impl RenderPass<Floor> for Pass<'_> {
    #[inline]
    fn set_pipeline(&mut self, pipeline: &Pipeline) -> Result<()> {
        self.layout = pipeline.layout;
        // SAFETY: the workload is valid.
        unsafe { self.device.cmd_bind_pipeline(self.commands, GRAPHICS, pipeline.raw) };
        Ok(())
    }

    #[inline]
    fn set_group(&mut self, group: &(vk::DescriptorSet, Key), offset: Option<u32>) -> Result<()> {
        let (Self { device, commands, layout }, offsets) = (&*self, offset.as_slice());
        // SAFETY: the workload is valid.
        unsafe {
            device.cmd_bind_descriptor_sets(*commands, GRAPHICS, *layout, 0, &[group.0], offsets)
        };
        Ok(())
    }

    #[inline]
    fn set_vertices(&mut self, buffer: &Buffer) -> Result<()> {
        // SAFETY: the workload is valid.
        unsafe { self.device.cmd_bind_vertex_buffers(self.commands, 0, &[buffer.raw], &[0]) };
        Ok(())
    }

    #[inline]
    fn draw(&mut self, triangle: u32) -> Result<()> {
        // SAFETY: the workload is valid.
        unsafe { self.device.cmd_draw(self.commands, 3, 1, 3 * triangle, 0) };
        Ok(())
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        // SAFETY: only this value ends the pass that it began.
        unsafe { self.device.cmd_end_rendering(self.commands) };
    }
}
