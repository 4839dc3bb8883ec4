//! The structs of render passes and their rectangles.

use drp2_core::{Color, Rect, Result, command::*, require};

use super::{
    Body, Payload,
    field::{fits, slots, unknown, used},
};

pub(super) const COLOR_ATTACHMENTS: usize = 4;

/// `VK_RESOLVE_MODE_AVERAGE_BIT`. Zero means the same.
const RESOLVE_AVERAGE: u32 = 2;

/// The whole of the attachments, as fractions.
const WHOLE: [f32; 4] = [0.0, 0.0, 1.0, 1.0];

structs! {
    Viewport, align 8 { pass_id: Id, rect: FloatRect = "" };
    Scissor, align 8 { pass_id: Id, rect: FloatRect = "" };
    /// A rectangle that older recordings leave out.
    #[derive(Default)]
    PassRect, align 4 { x: Option<f32>, y: Option<f32>, width: Option<f32>, height: Option<f32> };
    #[derive(Default)]
    PassArea, align 4 { x: Option<u32>, y: Option<u32>, width: Option<u32>, height: Option<u32> };
    #[derive(Default)]
    AttachmentSlot, align 8 {
        texture_id: Id,
        resolve_texture_id: Option<Id>,
        resolve_mode: Option<u32>,
        clear: bool,
        load_op: Option<u32>,
        store_op: Option<u32>,
        access: Option<u32>,
        clear_color: [f32; 4] = "clear_color#",
    };
    /// `texture_id`, `clear_color` and `clear` describe the one attachment of a pass that lists none.
    RenderPass, align 8 {
        id: Id,
        encoder_id: Id,
        texture_id: Id,
        color_attachment_count: u32,
        color_attachments: [AttachmentSlot; COLOR_ATTACHMENTS] = "ca#_",
        has_depth_attachment: bool,
        depth_texture_id: Option<Id>,
        depth_load_op: Option<u32>,
        depth_store_op: Option<u32>,
        depth_access: Option<u32>,
        depth_ops_explicit: Option<bool>,
        clear_depth: f32,
        clear_color: [f32; 4] = "clear_color#",
        fraction: [f32; 4] = "viewport#",
        has_explicit_rects: Option<bool>,
        render_area: PassArea = "render_area_",
        viewport: PassRect = "viewport_px_",
        scissor: PassRect = "scissor_px_",
        clear: bool,
    };
}

/// Rounds a scissor as Datoviz does: each edge to the nearest pixel, and never to nothing.
pub(crate) fn scissor_pixels(rect: FloatRect) -> Rect {
    let span = |start: f32, length: f32| {
        let from = start.max(0.0);
        let [from, to] = [from, (start + length).max(from)].map(|edge| (edge + 0.5) as i32 as u32);
        (from, (to - from).max(1))
    };
    let ((x, width), (y, height)) = (span(rect.x, rect.width), span(rect.y, rect.height));
    Rect { x, y, width, height }
}

impl Body<'_, SetViewport> for Viewport {
    fn into_command(self, _: Payload) -> Result<SetViewport> {
        let Self { pass_id, rect: FloatRect { x, y, width, height } } = self;
        // Datoviz widens an empty viewport to one pixel. A session does so for a thin one.
        let [width, height] = [width, height].map(|n| if n <= 0.0 { f32::MIN_POSITIVE } else { n });
        Ok(SetViewport { pass_id, x, y, width, height, min_depth: 0.0, max_depth: 1.0 })
    }

    fn from_command(viewport: &SetViewport) -> Result<Self> {
        let &SetViewport { pass_id, x, y, width, height, min_depth, max_depth } = viewport;
        fits((min_depth, max_depth) == (0.0, 1.0), "min_depth, max_depth")?;
        Ok(Self { pass_id, rect: FloatRect { x, y, width, height } })
    }
}

impl Body<'_, SetScissor> for Scissor {
    fn into_command(self, _: Payload) -> Result<SetScissor> {
        let edges = [self.rect.x, self.rect.y, self.rect.width, self.rect.height];
        require!(edges.iter().all(|edge| edge.is_finite()), unknown("scissor", "infinite or NaN"));
        let Rect { x, y, width, height } = scissor_pixels(self.rect);
        Ok(SetScissor { pass_id: self.pass_id, x: x as i32, y: y as i32, width, height })
    }

    fn from_command(scissor: &SetScissor) -> Result<Self> {
        let &SetScissor { pass_id, x, y, width, height } = scissor;
        // Read back, a scissor that ends before the first pixel would cover that pixel.
        let is_visible = |start: i32, length: u32| i64::from(start) + i64::from(length) > 0;
        fits(is_visible(x, width) && is_visible(y, height), "x, y")?;
        let rect =
            FloatRect { x: x as f32, y: y as f32, width: width as f32, height: height as f32 };
        Ok(Self { pass_id, rect })
    }
}

fn load_op(number: Option<u32>, clear: bool) -> Result<LoadOp> {
    numbered!(LoadOp, "load_op", number.unwrap_or(u32::from(!clear)))
}

fn store_op(number: Option<u32>) -> Result<StoreOp> {
    numbered!(StoreOp, "store_op", number.unwrap_or(0))
}

/// Datoviz's `dont_care` is DRP2's `discard`.
fn store_number(op: StoreOp) -> Option<u32> {
    Some(u32::from(op != StoreOp::Store))
}

fn access(number: Option<u32>, default: AttachmentAccess) -> Result<Option<AttachmentAccess>> {
    let access = numbered!(AttachmentAccess, "access", number.unwrap_or(default as u32))?;
    Ok((access != default).then_some(access))
}

impl AttachmentSlot {
    fn attachment(&self) -> Result<PassColorAttachment> {
        let mode = self.resolve_mode.unwrap_or(0);
        require!(mode == 0 || mode == RESOLVE_AVERAGE, unknown("resolve_mode", mode));
        let load_op = load_op(self.load_op, self.clear)?;
        let [r, g, b, a] = self.clear_color.map(f64::from);
        Ok(PassColorAttachment {
            texture_id: self.texture_id,
            load_op,
            store_op: store_op(self.store_op)?,
            resolve_target_texture_id: self.resolve_texture_id.filter(|&id| id != 0),
            access: access(self.access, AttachmentAccess::Write)?,
            clear_value: (load_op == LoadOp::Clear).then_some(Color { r, g, b, a }),
        })
    }

    fn new(color: &PassColorAttachment) -> Result<Self> {
        let resolve = color.resolve_target_texture_id;
        fits(resolve != Some(0), "resolve_target_texture_id")?;
        // A fraction may lose its last digits, but an integer texture would get another integer.
        let channels = color.clear_value.unwrap_or_default().channels();
        fits(
            channels.iter().all(|&c| c.fract() != 0.0 || f64::from(c as f32) == c),
            "clear_value",
        )?;
        Ok(Self {
            texture_id: color.texture_id,
            resolve_texture_id: Some(resolve.unwrap_or(0)),
            resolve_mode: Some(resolve.map_or(0, |_| RESOLVE_AVERAGE)),
            clear: color.load_op == LoadOp::Clear,
            load_op: Some(color.load_op as u32),
            store_op: store_number(color.store_op),
            access: Some(color.access.unwrap_or(AttachmentAccess::Write) as u32),
            clear_color: channels.map(|c| c as f32),
        })
    }
}

impl PassRect {
    /// An empty rectangle stands for the render area.
    fn rect(&self) -> Option<FloatRect> {
        let [x, y, width, height] =
            [self.x, self.y, self.width, self.height].map(Option::unwrap_or_default);
        (width > 0.0 && height > 0.0).then_some(FloatRect { x, y, width, height })
    }

    fn new(rect: Option<FloatRect>, name: &str) -> Result<Self> {
        let [x, y, width, height] =
            rect.map_or([0.0; 4], |r| [r.x, r.y, r.width, r.height]).map(Some);
        let slot = Self { x, y, width, height };
        fits(slot.rect() == rect, name).map(|()| slot)
    }
}

impl PassArea {
    /// An empty area stands for the whole of the attachments.
    fn rect(&self) -> Option<Rect> {
        let [x, y, width, height] =
            [self.x, self.y, self.width, self.height].map(Option::unwrap_or_default);
        Some(Rect { x, y, width, height }).filter(|rect| !rect.is_empty())
    }

    fn new(area: Option<Rect>) -> Result<Self> {
        let Rect { x, y, width, height } = area.unwrap_or_default();
        let slot = Self { x: Some(x), y: Some(y), width: Some(width), height: Some(height) };
        fits(slot.rect() == area, "render_area").map(|()| slot)
    }
}

impl RenderPass {
    fn colors(&self) -> Result<Vec<PassColorAttachment>> {
        let &Self { texture_id, clear, clear_color, .. } = self;
        let only = [AttachmentSlot { texture_id, clear, clear_color, ..AttachmentSlot::default() }];
        let listed =
            used(&self.color_attachments, self.color_attachment_count, "color_attachment_count")?;
        let slots = if listed.is_empty() { &only } else { listed };
        slots.iter().map(AttachmentSlot::attachment).collect()
    }

    fn depth(&self) -> Result<PassDepthStencilAttachment> {
        Ok(PassDepthStencilAttachment {
            texture_id: self.depth_texture_id.unwrap_or(0),
            depth_load_op: Some(load_op(self.depth_load_op, self.clear)?),
            depth_store_op: Some(store_op(self.depth_store_op)?),
            access: access(self.depth_access, AttachmentAccess::ReadWrite)?,
            depth_clear_value: Some(self.clear_depth),
            ..PassDepthStencilAttachment::default()
        })
    }
}

impl Body<'_, BeginRenderPass> for RenderPass {
    fn into_command(self, _: Payload) -> Result<BeginRenderPass> {
        let mut pass = BeginRenderPass {
            id: self.id,
            encoder_id: self.encoder_id,
            color_attachments: self.colors()?,
            depth_stencil_attachment: self
                .has_depth_attachment
                .then(|| self.depth())
                .transpose()?,
            ..BeginRenderPass::default()
        };
        if self.has_explicit_rects == Some(true) {
            pass.render_area = self.render_area.rect();
            pass.scissor = self.scissor.rect();
            pass.viewport = self.viewport.rect().map(|FloatRect { x, y, width, height }| {
                PassViewport { x, y, width, height, min_depth: None, max_depth: None }
            });
        } else if self.fraction != WHOLE {
            let [x, y, width, height] = self.fraction;
            pass.render_area_fraction = Some(FloatRect { x, y, width, height });
        }
        Ok(pass)
    }

    fn from_command(pass: &BeginRenderPass) -> Result<Self> {
        let &BeginRenderPass {
            render_area, render_area_fraction: fraction, viewport, scissor, ..
        } = pass;
        let depth = pass.depth_stencil_attachment.unwrap_or_default();
        let is_explicit = render_area.is_some() || viewport.is_some() || scissor.is_some();
        let depth_range =
            viewport.map(|v| (v.min_depth.unwrap_or(0.0), v.max_depth.unwrap_or(1.0)));
        let stencil = (depth.stencil_load_op, depth.stencil_store_op, depth.stencil_clear_value);
        fits(pass.label.is_empty(), "label")?;
        fits(!is_explicit || fraction.is_none(), "render_area_fraction")?;
        fits(depth_range.is_none_or(|range| range == (0.0, 1.0)), "viewport.*_depth")?;
        fits(stencil == (None, None, 0), "stencil_*")?;
        let (color_attachment_count, color_attachments): (_, [AttachmentSlot; COLOR_ATTACHMENTS]) =
            slots(pass.color_attachments.iter().map(AttachmentSlot::new), "color_attachments")?;
        let AttachmentSlot { texture_id, clear, clear_color, .. } = color_attachments[0];
        let viewport = viewport.map(|PassViewport { x, y, width, height, .. }| FloatRect {
            x,
            y,
            width,
            height,
        });
        Ok(Self {
            id: pass.id,
            encoder_id: pass.encoder_id,
            texture_id,
            color_attachment_count,
            color_attachments,
            has_depth_attachment: pass.depth_stencil_attachment.is_some(),
            depth_texture_id: Some(depth.texture_id),
            depth_load_op: Some(depth.depth_load_op.unwrap_or(LoadOp::Load) as u32),
            depth_store_op: store_number(depth.depth_store_op.unwrap_or(StoreOp::Store)),
            depth_access: Some(depth.access.unwrap_or(AttachmentAccess::ReadWrite) as u32),
            depth_ops_explicit: Some(pass.depth_stencil_attachment.is_some()),
            clear_depth: depth.depth_clear_value.unwrap_or(1.0),
            clear_color,
            fraction: fraction.map_or(WHOLE, |r| [r.x, r.y, r.width, r.height]),
            has_explicit_rects: Some(is_explicit),
            render_area: PassArea::new(render_area)?,
            viewport: PassRect::new(viewport, "viewport")?,
            scissor: PassRect::new(scissor, "scissor")?,
            clear,
        })
    }
}
