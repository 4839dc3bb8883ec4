//! Writes zeros to the parts of a texture that are unwritten.

use ash::vk;
use drp2_core::{
    Extent3d, Origin3d, Rect, Subresources, TextureAspect, TextureDimension, list::Access,
};

use crate::{
    barrier::{Barriers, Domain},
    conv,
    texture::{Texture, each_of},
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
    /// With empty passes, for somebody else's image that may be only an attachment.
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
            Zeroing::Clear | Zeroing::Copy(_) => {
                (Domain::Transfer, self.tracking.layout(DESTINATION))
            }
            Zeroing::Pass => (Domain::Graphics, self.drawn_layout()),
        };
        barriers.begin(domain);
        parts.iter().for_each(|&part| self.tracking.access(barriers, part, layout, true));
        barriers.record(device, commands);
        // The barrier has joined neighbouring layers, if it has changed their layout.
        let aspects = conv::aspects(self.desc.format, TextureAspect::All);
        let unjoined = parts.iter().filter(|_| self.tracking.fixed.is_some());
        let unjoined = unjoined.map(|&part| conv::subresource_range(part, aspects));
        for part in barriers.transitioned().chain(unjoined) {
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
                        let range = Subresources {
                            first_mip: part.base_mip_level,
                            mip_count: part.level_count,
                            first_layer: part.base_array_layer,
                            layer_count: part.layer_count,
                        };
                        for single in each_of(range) {
                            self.begin_fresh_pass(device, commands, single);
                            device.cmd_end_rendering(commands);
                        }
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

    fn drawn_layout(&self) -> vk::ImageLayout {
        let is_color = self.desc.format.is_color();
        self.layout_for(if is_color { Access::COLOR_ATTACHMENT } else { Access::DEPTH_WRITE })
    }

    /// Begins a pass on one subresource, which starts as zeros.
    ///
    /// # Safety
    ///
    /// No pass is open, and the subresource is in the layout of an attachment.
    pub(crate) unsafe fn begin_fresh_pass(
        &self,
        device: &ash::Device,
        commands: vk::CommandBuffer,
        part: Subresources,
    ) {
        let attachment = vk::RenderingAttachmentInfo::default()
            .image_view(self.attachment_of(part))
            .image_layout(self.drawn_layout())
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .store_op(vk::AttachmentStoreOp::STORE);
        let area = conv::rect(Rect::covering(self.desc.mip_size(part.first_mip)));
        let mut info = vk::RenderingInfo::default().render_area(area).layer_count(1);
        if self.desc.format.is_color() {
            info = info.color_attachments(std::slice::from_ref(&attachment));
        }
        if self.desc.format.has_depth() {
            info = info.depth_attachment(&attachment);
        }
        if self.desc.format.has_stencil() {
            info = info.stencil_attachment(&attachment);
        }
        // SAFETY: the caller's promise.
        unsafe { device.cmd_begin_rendering(commands, &info) };
    }
}
