//! `BeginRenderPass`.

use drp2_core::{
    Backend, ColorAttachment, DepthStencilAttachment, Load, ObjectKind, RenderPassDesc, Result,
    StoreOp, Texture,
    command::{
        self, AttachmentAccess, BeginRenderPass, LoadOp, PassColorAttachment,
        PassDepthStencilAttachment, TARGET_ID,
    },
};
use drp2_validate::attachment::{ATTACHMENT_SET, RENDER_AREA};
use smallvec::SmallVec;

use super::{
    Profile, Session,
    record::{EncoderKey, about_pass},
    rects::Canvas,
};

impl<B: Backend> Session<B> {
    pub(super) fn begin_render_pass(&mut self, c: &BeginRenderPass) -> Result {
        let key = self.encoder(c.encoder_id)?;
        let colors = c.color_attachments.iter().map(|color| self.color_attachment(color));
        let colors = colors.collect::<Result<SmallVec<[_; 4]>>>()?;
        let first = match (c.color_attachments.first(), c.depth_stencil_attachment) {
            (Some(color), _) => self.texture(color.texture_id)?,
            (None, Some(depth)) if depth.texture_id != 0 => self.texture(depth.texture_id)?,
            (None, _) => return Err(about_pass(ATTACHMENT_SET.error(), c.id)),
        };
        let first = self.device.texture_desc(first)?;
        let canvas = Canvas::new(first.size, self.profile == Profile::Datoviz);
        match c.depth_stencil_attachment.map(|depth| depth.texture_id) {
            Some(0) => {
                let depth = self.runtime_depth(&first)?;
                let outcome = self.open_render_pass(key, c, canvas, &colors, Some(depth.1));
                self.settle_depth(depth, outcome.is_ok());
                outcome
            }
            id => {
                let depth = id.map(|id| self.texture(id)).transpose()?;
                self.open_render_pass(key, c, canvas, &colors, depth)
            }
        }
    }

    fn open_render_pass(
        &mut self,
        key: EncoderKey,
        c: &BeginRenderPass,
        canvas: Canvas,
        colors: &[ColorAttachment],
        depth: Option<Texture>,
    ) -> Result {
        self.require_fresh(ObjectKind::Pass, c.id)?;
        let depth_stencil_attachment = (c.depth_stencil_attachment.zip(depth))
            .map(|(depth, texture)| depth_attachment(&depth, texture));
        let (viewport, scissor) = (canvas.first_viewport(c), canvas.first_scissor(c));
        let render_area = Some(canvas.render_area(c));
        let desc =
            RenderPassDesc { color_attachments: colors, depth_stencil_attachment, render_area };
        let shown = (c.color_attachments.first()).map(|color| {
            self.texture_id(color.resolve_target_texture_id.unwrap_or(color.texture_id))
        });
        let work = &mut self.encoders.work[key];
        work.recorder.begin_render_pass_at(&c.label, &desc, viewport, scissor).map_err(
            |error| match error.rule == RENDER_AREA {
                true => error.hint(Profile::Datoviz.hint()),
                false => about_pass(error, c.id),
            },
        )?;
        work.canvas = canvas;
        work.drawn = work.drawn.filter(|&id| id == TARGET_ID).or(shown).or(work.drawn);
        self.name_pass(c.id, key);
        Ok(())
    }

    fn color_attachment(&self, color: &PassColorAttachment) -> Result<ColorAttachment> {
        Ok(ColorAttachment {
            target: self.texture(color.texture_id)?.into(),
            resolve_target: color
                .resolve_target_texture_id
                .map(|id| self.texture(id).map(Into::into))
                .transpose()?,
            load: load(Some(color.load_op), color.clear_value.unwrap_or_default()),
            store: store(Some(color.store_op)),
        })
    }
}

fn depth_attachment(
    depth: &PassDepthStencilAttachment,
    texture: Texture,
) -> DepthStencilAttachment {
    let read_only = depth.access == Some(AttachmentAccess::Read);
    // Keeping is as good an answer to "don't care" as any, and the only one that writes nothing.
    let meant = |op: Option<LoadOp>| op.filter(|&op| !(read_only && op == LoadOp::DontCare));
    DepthStencilAttachment {
        target: texture.into(),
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
