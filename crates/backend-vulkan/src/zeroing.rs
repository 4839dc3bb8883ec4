//! Writes zeros to the parts of a texture that are unwritten.

use ash::vk::{self, ImageLayout as Layout};
use drp2_core::{Extent3d, Origin3d, Rect, Subresources, TextureDimension};

use crate::{
    barrier::{Barriers, Domain},
    conv,
    texture::Texture,
    transfer::DESTINATION,
    upload::split,
};

/// Several rows of blocks of the widest texture.
pub(crate) const ZEROS_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Zeroing {
    Clear,
    /// From this buffer of zeros, since a compressed image cannot be cleared.
    Copy(vk::Buffer),
    /// With an empty pass, for a colour image of one subresource that may be only an attachment.
    Pass,
}

impl Texture {
    /// Zeroes the unwritten parts of `range`, if there are any, in a step of their own.
    #[inline]
    pub(crate) fn zero(
        &mut self,
        device: &ash::Device,
        commands: vk::CommandBuffer,
        barriers: &mut Barriers,
        range: Subresources,
    ) {
        let mut unwritten = Vec::new();
        self.tracking.keep(range, |part| unwritten.push(part));
        if !unwritten.is_empty() {
            self.zero_parts(device, commands, barriers, &unwritten);
        }
    }

    fn zero_parts(
        &mut self,
        device: &ash::Device,
        commands: vk::CommandBuffer,
        barriers: &mut Barriers,
        parts: &[Subresources],
    ) {
        let (domain, layout) = match self.zeroing {
            Zeroing::Clear | Zeroing::Copy(_) => (Domain::Transfer, DESTINATION),
            Zeroing::Pass => (Domain::Graphics, Layout::COLOR_ATTACHMENT_OPTIMAL),
        };
        barriers.begin(domain);
        parts.iter().for_each(|&part| self.tracking.access(barriers, part, layout, true));
        barriers.record(device, commands);
        // The barrier has joined neighbouring layers.
        for part in barriers.transitioned() {
            // SAFETY: the barrier has just put this part in the layout, outside any pass.
            unsafe {
                match self.zeroing {
                    Zeroing::Clear if self.desc.format.is_color() => {
                        let zero = vk::ClearColorValue::default();
                        device.cmd_clear_color_image(commands, self.raw, layout, &zero, &[part]);
                    }
                    Zeroing::Clear => {
                        let (zero, part) = (vk::ClearDepthStencilValue::default(), [part]);
                        device.cmd_clear_depth_stencil_image(
                            commands, self.raw, layout, &zero, &part,
                        );
                    }
                    Zeroing::Copy(zeros) => {
                        let regions: Vec<_> = self.regions_of_zeros(part).collect();
                        device
                            .cmd_copy_buffer_to_image(commands, zeros, self.raw, layout, &regions);
                    }
                    Zeroing::Pass => {
                        let area = conv::rect(Rect::covering(self.desc.size));
                        begin_fresh_pass(device, commands, self.attachment, area);
                        device.cmd_end_rendering(commands);
                    }
                }
            }
        }
    }

    fn regions_of_zeros(
        &self,
        part: vk::ImageSubresourceRange,
    ) -> impl Iterator<Item = vk::BufferImageCopy> {
        (part.base_mip_level..part.base_mip_level + part.level_count).flat_map(move |level| {
            let size = match (self.desc.dimension, self.desc.mip_size(level)) {
                (TextureDimension::D3, size) => size,
                (_, size) => Extent3d { depth: part.layer_count, ..size },
            };
            split(size, self.desc.format, ZEROS_BYTES).map(move |(start, size)| {
                let origin = Origin3d { z: part.base_array_layer + start.z, ..start };
                self.locate(level, origin, size)
            })
        })
    }
}

/// Begins a pass on one colour attachment, which starts as zeros.
///
/// # Safety
///
/// No pass is open, and the view is in the layout of an attachment and covers `area`.
pub(crate) unsafe fn begin_fresh_pass(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    view: vk::ImageView,
    area: vk::Rect2D,
) {
    let colors = [vk::RenderingAttachmentInfo::default()
        .image_view(view)
        .image_layout(Layout::COLOR_ATTACHMENT_OPTIMAL)
        .load_op(vk::AttachmentLoadOp::CLEAR)
        .store_op(vk::AttachmentStoreOp::STORE)];
    let info = vk::RenderingInfo::default().render_area(area).layer_count(1);
    // SAFETY: the caller's promise.
    unsafe { device.cmd_begin_rendering(commands, &info.color_attachments(&colors)) };
}
