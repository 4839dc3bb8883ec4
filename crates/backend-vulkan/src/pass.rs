//! What comes before a render pass or a dispatch: zeroing, the barrier, and the attachments.

use ash::vk;
use drp2_core::{
    Limits, StoreOp, Subresources,
    list::{Access, CommandList, PassColor, PassDepthStencil, RenderPass, Uses},
};
use smallvec::SmallVec;

use crate::{Vulkan, barrier::Domain, conv};

type Attachment = vk::RenderingAttachmentInfo<'static>;

impl Vulkan {
    pub(crate) fn begin_dispatch(
        &mut self,
        commands: vk::CommandBuffer,
        list: &CommandList,
        uses: Uses,
    ) {
        self.zero_unwritten(commands, list, uses, Access::empty());
        self.synchronize(commands, list, uses, Domain::Compute);
    }

    pub(crate) fn begin_rendering(
        &mut self,
        commands: vk::CommandBuffer,
        list: &CommandList,
        pass: &RenderPass,
    ) {
        let overwritten = match pass.covers_attachments() {
            true => Access::COLOR_ATTACHMENT | Access::DEPTH_WRITE,
            false => Access::empty(),
        };
        self.zero_unwritten(commands, list, pass.uses, overwritten);

        // Load operations depend on what is unwritten, which declaring the accesses changes.
        let colors = &list.pass_colors[pass.colors.range()];
        let mut attachments = SmallVec::<[Attachment; Limits::COLOR_ATTACHMENTS]>::new();
        attachments.extend(colors.iter().map(|color| self.color_attachment(color)));
        let depth_stencil = pass.depth_stencil.map(|both| self.depth_stencil_attachments(&both));
        self.synchronize(commands, list, pass.uses, Domain::Graphics);

        let mut info = vk::RenderingInfo::default()
            .render_area(conv::rect(pass.render_area))
            .layer_count(1)
            .color_attachments(&attachments);
        if let Some((depth, stencil)) = &depth_stencil {
            info = info.depth_attachment(depth);
            if let Some(stencil) = stencil {
                info = info.stencil_attachment(stencil);
            }
        }
        // SAFETY: the validator has checked the attachments, and the barrier has set their layouts.
        unsafe { self.gpu.device.cmd_begin_rendering(commands, &info) };

        let stores = colors.iter().map(|color| (color.target.texture, color.store));
        for (texture, store) in
            stores.chain(pass.depth_stencil.map(|d| (d.target.texture, d.store)))
        {
            if store == StoreOp::Discard {
                self.textures[texture].discard(Subresources::FIRST);
            }
        }
    }

    /// Zeroes all that `uses` could see unwritten, but for the kinds of access that replace it.
    #[inline]
    fn zero_unwritten(
        &mut self,
        commands: vk::CommandBuffer,
        list: &CommandList,
        uses: Uses,
        overwritten: Access,
    ) {
        for used in &list.buffer_uses[uses.buffers.range()] {
            // To the capacity, since robust access may reach past the size.
            self.writes.define(used.buffer, &mut self.buffers[used.buffer], |buffer| {
                buffer.define_to(buffer.block.capacity_bytes)
            });
        }
        self.record_writes();
        for used in &list.texture_uses[uses.textures.range()] {
            if !used.access.intersects(overwritten) {
                let texture = &mut self.textures[used.texture];
                texture.zero(&self.gpu.device, commands, &mut self.barriers, used.subresources);
            }
        }
    }

    #[inline]
    fn synchronize(
        &mut self,
        commands: vk::CommandBuffer,
        list: &CommandList,
        uses: Uses,
        domain: Domain,
    ) {
        self.barriers.begin(domain);
        for used in &list.buffer_uses[uses.buffers.range()] {
            let history = &mut self.buffers[used.buffer].history;
            self.barriers.access(history, used.access.intersects(Access::WRITES));
        }
        for used in &list.texture_uses[uses.textures.range()] {
            let texture = &mut self.textures[used.texture];
            let layout = texture.layout_for(used.access);
            let writes = used.access.intersects(Access::WRITES);
            texture.access(&mut self.barriers, used.subresources, layout, writes);
        }
        self.barriers.record(&self.gpu.device, commands);
    }

    fn color_attachment(&self, color: &PassColor) -> Attachment {
        let texture = &self.textures[color.target.texture];
        let layout = texture.layout_for(Access::COLOR_ATTACHMENT);
        let (load, value) = conv::load(color.load, texture.is_attachment_written());
        let attachment = Attachment::default()
            .image_view(texture.attachment)
            .image_layout(layout)
            .load_op(load)
            .store_op(conv::store(color.store))
            .clear_value(conv::clear_color(value, texture.desc.format));
        let Some(target) = color.resolve_target else { return attachment };
        attachment
            .resolve_mode(vk::ResolveModeFlags::AVERAGE)
            .resolve_image_view(self.textures[target.texture].attachment)
            .resolve_image_layout(layout)
    }

    fn depth_stencil_attachments(
        &self,
        both: &PassDepthStencil,
    ) -> (Attachment, Option<Attachment>) {
        let texture = &self.textures[both.target.texture];
        let (access, store) = match both.read_only {
            true => (Access::DEPTH_READ, vk::AttachmentStoreOp::NONE),
            false => (Access::DEPTH_WRITE, conv::store(both.store)),
        };
        let written = texture.is_attachment_written();
        let (depth_load, depth) = conv::load(both.depth_load, written);
        let (stencil_load, stencil) = conv::load(both.stencil_load, written);
        let depth_stencil = vk::ClearDepthStencilValue { depth, stencil: stencil.into() };
        let attachment = Attachment::default()
            .image_view(texture.attachment)
            .image_layout(texture.layout_for(access))
            .store_op(store)
            .clear_value(vk::ClearValue { depth_stencil });
        let stencil = texture.desc.format.has_stencil().then(|| attachment.load_op(stencil_load));
        (attachment.load_op(depth_load), stencil)
    }
}
