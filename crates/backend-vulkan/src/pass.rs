//! What comes before a render pass or a dispatch: zeroing, the barrier, and the attachments.

use ash::vk;
use drp2_core::{
    Limits, Load, StoreOp,
    list::{Access, Attached, CommandList, PassColor, PassDepthStencil, RenderPass, Uses},
};
use smallvec::SmallVec;

use crate::{Vulkan, barrier::Domain, buffer::Buffer, conv, resource::Resource};

type Attachment = vk::RenderingAttachmentInfo<'static>;

impl Vulkan {
    pub(crate) fn begin_dispatch(
        &mut self,
        commands: vk::CommandBuffer,
        list: &CommandList,
        uses: Uses,
    ) {
        self.zero_unwritten(commands, list, uses, Access::empty());
        self.declare(list, uses, Domain::Compute);
        self.barriers.record(&self.gpu.device, commands);
    }

    pub(crate) fn begin_rendering(
        &mut self,
        commands: vk::CommandBuffer,
        list: &CommandList,
        pass: &RenderPass,
        flags: vk::RenderingFlags,
    ) {
        let overwritten = match pass.covers_attachments() {
            true => Access::COLOR_ATTACHMENT | Access::DEPTH_WRITE,
            false => Access::empty(),
        };
        self.zero_unwritten(commands, list, pass.uses, overwritten);
        let is_indirect = !pass.indirect_draws.range().is_empty();
        if is_indirect {
            self.check_draws(commands, list, pass.indirect_draws);
        }

        // Load operations depend on what is unwritten, which declaring the accesses changes.
        let colors = &list.pass_colors[pass.colors.range()];
        let mut attachments = SmallVec::<Attachment, { Limits::COLOR_ATTACHMENTS }>::new();
        attachments.extend(colors.iter().map(|color| self.color_attachment(color)));
        let [depth, stencil] =
            pass.depth_stencil.map_or([None; 2], |both| self.depth_stencil_attachments(&both));
        self.declare(list, pass.uses, Domain::Graphics);
        if is_indirect {
            self.indirect.declare_read(&mut self.barriers);
        }
        for (color, attachment) in colors.iter().zip(&mut attachments) {
            if let Some(target) = &color.resolve_target
                && let Some(stand_in) = self.stand_ins.declare(&mut self.barriers, target)
            {
                attachment.resolve_image_view = stand_in;
                attachment.resolve_image_layout = vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL;
            }
        }
        self.barriers.record(&self.gpu.device, commands);

        let mut info = vk::RenderingInfo::default()
            .flags(flags)
            .render_area(conv::rect(pass.render_area))
            .layer_count(1)
            .color_attachments(&attachments);
        if let Some(depth) = &depth {
            info = info.depth_attachment(depth);
        }
        if let Some(stencil) = &stencil {
            info = info.stencil_attachment(stencil);
        }
        // SAFETY: the validator has checked the attachments, and the barrier has set their layouts.
        unsafe { self.gpu.device.cmd_begin_rendering(commands, &info) };

        let stores = colors.iter().map(|color| (color.target, color.store));
        for (target, store) in stores.chain(pass.depth_stencil.map(|d| (d.target, d.store))) {
            if store == StoreOp::Discard {
                let tracking = &mut self.textures[target.texture].tracking;
                tracking.assume(target.subresources(), vk::ImageLayout::UNDEFINED);
            }
        }
    }

    /// Zeroes all that `uses` could see unwritten, but for the kinds of access that replace it.
    #[inline]
    pub(crate) fn zero_unwritten(
        &mut self,
        commands: vk::CommandBuffer,
        list: &CommandList,
        uses: Uses,
        overwritten: Access,
    ) {
        for used in &list.buffer_uses[uses.buffers.range()] {
            self.activate(Resource::Buffer(used.buffer));
            self.writes.define(used.buffer, &mut self.buffers[used.buffer], Buffer::define_all);
        }
        self.record_writes();
        for used in &list.texture_uses[uses.textures.range()] {
            self.activate(Resource::Texture(used.texture));
            if !used.access.intersects(overwritten) {
                let texture = &mut self.textures[used.texture];
                texture.zero(&self.gpu.device, commands, &mut self.barriers, used.subresources);
            }
        }
    }

    /// Begins a step with the accesses of `uses`.
    #[inline]
    pub(crate) fn declare(&mut self, list: &CommandList, uses: Uses, domain: Domain) {
        self.barriers.begin(domain);
        for used in &list.buffer_uses[uses.buffers.range()] {
            let history = &mut self.buffers[used.buffer].history;
            self.barriers.access(history, used.access.intersects(Access::WRITES));
        }
        for used in &list.texture_uses[uses.textures.range()] {
            let texture = &mut self.textures[used.texture];
            let layout = texture.layout_for(used.access);
            let writes = used.access.intersects(Access::WRITES);
            texture.tracking.access(&mut self.barriers, used.subresources, layout, writes);
        }
    }

    fn load<T: Default>(&mut self, target: &Attached, load: Load<T>) -> (vk::AttachmentLoadOp, T) {
        let Load::Clear(value) = load else {
            // To keep what was never written is to clear to zero.
            let (mut op, tracking) =
                (vk::AttachmentLoadOp::LOAD, &mut self.textures[target.texture].tracking);
            tracking.keep(target.subresources(), |_| op = vk::AttachmentLoadOp::CLEAR);
            return (op, T::default());
        };
        (vk::AttachmentLoadOp::CLEAR, value)
    }

    fn color_attachment(&mut self, color: &PassColor) -> Attachment {
        let (load, value) = self.load(&color.target, color.load);
        let view = |target: &Attached| self.textures[target.texture].attachment_at(target);
        let layout =
            |target: &Attached| self.textures[target.texture].layout_for(Access::COLOR_ATTACHMENT);
        let attachment = Attachment::default()
            .image_view(view(&color.target))
            .image_layout(layout(&color.target))
            .load_op(load)
            .store_op(conv::store(color.store))
            .clear_value(conv::clear_color(value, color.target.format));
        let Some(target) = &color.resolve_target else { return attachment };
        attachment
            .resolve_mode(vk::ResolveModeFlags::AVERAGE)
            .resolve_image_view(view(target))
            .resolve_image_layout(layout(target))
    }

    /// Depth and stencil, each if the format has it.
    fn depth_stencil_attachments(&mut self, both: &PassDepthStencil) -> [Option<Attachment>; 2] {
        let (access, store) = match both.read_only {
            true => (Access::DEPTH_READ, vk::AttachmentStoreOp::NONE),
            false => (Access::DEPTH_WRITE, conv::store(both.store)),
        };
        let (target, format) = (&both.target, both.target.format);
        let depth = format.has_depth().then(|| self.load(target, both.depth_load));
        let stencil = format.has_stencil().then(|| self.load(target, both.stencil_load));
        let depth_stencil = vk::ClearDepthStencilValue {
            depth: depth.unwrap_or_default().1,
            stencil: stencil.unwrap_or_default().1.into(),
        };
        let texture = &self.textures[target.texture];
        let attachment = Attachment::default()
            .image_view(texture.attachment_at(target))
            .image_layout(texture.layout_for(access))
            .store_op(store)
            .clear_value(vk::ClearValue { depth_stencil });
        let loaded = |load| attachment.load_op(load);
        [depth.map(|(load, _)| loaded(load)), stencil.map(|(load, _)| loaded(load))]
    }
}
