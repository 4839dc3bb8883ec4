//! `BeginRenderPass`.

use drp2_core::{
    Attachment, Backend, ColorAttachment, DepthStencilAttachment, Id, Load, ObjectKind,
    RenderPassDesc, Result, StoreOp, Subject, Subresources, Texture,
    command::{
        self, AttachmentAccess, BeginRenderPass, Extension, LoadOp, PassColorAttachment,
        PassDepthStencilAttachment,
    },
};
use drp2_validate::attachment::{ATTACHMENT_SET, RENDER_AREA};
use smallvec::SmallVec;

use super::{
    GuestSession, Profile,
    ids::Named,
    record::{EncoderKey, about_pass},
    rects::Canvas,
    target::Drawn,
};
use crate::Device;

impl GuestSession {
    pub(super) fn begin_render_pass(
        &mut self,
        device: &mut Device<impl Backend>,
        c: &BeginRenderPass,
    ) -> Result {
        let key = self.encoder(c.encoder_id)?;
        let colors = c.color_attachments.iter().map(|color| self.color_attachment(device, color));
        let colors = colors.collect::<Result<SmallVec<_, 4>>>()?;
        let depth_id = c.depth_stencil_attachment.map(|depth| depth.texture_id);
        let own_depth = depth_id.filter(|&id| id != 0).map(|id| self.attachment(device, id));
        let own_depth = own_depth.transpose()?;
        let first = colors.first().map(|color| color.target).or(own_depth);
        let first = first.ok_or_else(|| about_pass(ATTACHMENT_SET.error(), c.id))?;
        let (texture, part) = attached_part(device, first)?;
        let desc = device.texture_desc(texture)?;
        let size = desc.mip_size(part.first_mip);
        let canvas = Canvas::new(size, self.profile == Profile::Datoviz);
        if depth_id == Some(0) {
            let depth = self.runtime_depth(device, size, desc.sample_count)?;
            let outcome = self.open_render_pass(key, c, canvas, &colors, Some(depth.1.into()));
            self.settle_depth(device, depth, outcome.is_ok());
            outcome?;
        } else {
            self.open_render_pass(key, c, canvas, &colors, own_depth)?;
        }
        let shown = colors.first().map(|color| color.resolve_target.unwrap_or(color.target));
        let shown = shown.and_then(|shown| attached_part(device, shown).ok());
        let shown = shown.filter(|&(_, part)| part == Subresources::FIRST);
        let drawn = Drawn(shown.and_then(|(texture, _)| self.ids.id_of(texture.erase())));
        self.encoders.work[key].drawn.follow_with(drawn);
        Ok(())
    }

    fn open_render_pass(
        &mut self,
        key: EncoderKey,
        c: &BeginRenderPass,
        canvas: Canvas,
        colors: &[ColorAttachment],
        depth: Option<Attachment>,
    ) -> Result {
        self.require_fresh(ObjectKind::Pass, c.id)?;
        let depth_stencil_attachment = (c.depth_stencil_attachment.zip(depth))
            .map(|(depth, target)| depth_attachment(&depth, target));
        let (viewport, scissor) = (canvas.first_viewport(c), canvas.first_scissor(c));
        let render_area = Some(canvas.render_area(c));
        let desc =
            RenderPassDesc { color_attachments: colors, depth_stencil_attachment, render_area };
        let work = &mut self.encoders.work[key];
        work.recorded.0.begin_render_pass_at(&c.label, &desc, viewport, scissor).map_err(
            |error| match error.rule == RENDER_AREA {
                true => error.hint(Profile::Datoviz.hint()),
                false => about_pass(error, c.id),
            },
        )?;
        work.canvas = canvas;
        self.name_pass(c.id, key);
        Ok(())
    }

    fn attachment(&mut self, device: &mut Device<impl Backend>, id: Id) -> Result<Attachment> {
        if self.ids.get(id).map(Named::kind) != Some(ObjectKind::TextureView) {
            return self.texture(id).map(Attachment::Texture);
        }
        (self.extensions.require(Extension::Passes, "a view as an attachment"))
            .map_err(|error| error.about(Subject::numbered(ObjectKind::TextureView, id)))?;
        self.object(device, id).map(Attachment::View)
    }

    fn color_attachment(
        &mut self,
        device: &mut Device<impl Backend>,
        color: &PassColorAttachment,
    ) -> Result<ColorAttachment> {
        let resolve_id = color.resolve_target_texture_id;
        Ok(ColorAttachment {
            target: self.attachment(device, color.texture_id)?,
            resolve_target: resolve_id.map(|id| self.attachment(device, id)).transpose()?,
            load: load(Some(color.load_op), color.clear_value.unwrap_or_default()),
            store: store(Some(color.store_op)),
        })
    }
}

/// The texture that an attachment is a part of, and which part.
fn attached_part(
    device: &Device<impl Backend>,
    attachment: Attachment,
) -> Result<(Texture, Subresources)> {
    match attachment {
        Attachment::Texture(texture) => Ok((texture, Subresources::FIRST)),
        Attachment::View(view) => {
            device.objects().get(view).map(|view| (view.texture.handle(), view.view.subresources))
        }
    }
}

fn depth_attachment(
    depth: &PassDepthStencilAttachment,
    target: Attachment,
) -> DepthStencilAttachment {
    let read_only = depth.access == Some(AttachmentAccess::Read);
    // Keeping is as good an answer to "don't care" as any, and the only one that writes nothing.
    let meant = |op: Option<LoadOp>| op.filter(|&op| !(read_only && op == LoadOp::DontCare));
    DepthStencilAttachment {
        target,
        read_only,
        depth_load: load(meant(depth.depth_load_op), depth.depth_clear_value.unwrap_or(1.0)),
        depth_store: store(depth.depth_store_op),
        stencil_load: load(meant(depth.stencil_load_op), depth.stencil_clear_value),
        stencil_store: store(depth.stencil_store_op),
    }
}

fn load<T: Default>(op: Option<LoadOp>, clear_value: T) -> Load<T> {
    match op {
        None | Some(LoadOp::Load) => Load::Keep,
        Some(LoadOp::Clear) => Load::Clear(clear_value),
        Some(LoadOp::DontCare) => Load::Clear(T::default()),
    }
}

fn store(op: Option<command::StoreOp>) -> StoreOp {
    match op {
        None | Some(command::StoreOp::Store) => StoreOp::Store,
        Some(_) => StoreOp::Discard,
    }
}
