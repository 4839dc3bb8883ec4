//! Render areas, viewports and scissors, as the specification and as Datoviz read them.

use drp2_core::{
    Extent3d, Rect, Viewport,
    command::{BeginRenderPass, FloatRect, PassViewport, SetScissor},
};

/// The attachments that a pass's rectangles lie on.
#[derive(Clone, Copy, Default)]
pub(super) struct Canvas {
    whole: Rect,
    /// Datoviz moves every rectangle onto the attachments, in whole pixels, and at least one.
    snaps: bool,
}

impl Canvas {
    pub(super) fn new(size: Extent3d, snaps: bool) -> Self {
        Self { whole: Rect::covering(size), snaps }
    }

    pub(super) fn render_area(self, pass: &BeginRenderPass) -> Rect {
        match (pass.render_area_fraction, pass.render_area) {
            (Some(fraction), _) => self.each_axis(fraction, |start, length, limit| {
                let (start, length) = (start.clamp(0.0, 1.0), length.clamp(0.0, 1.0));
                let edge = |fraction: f32| (fraction.min(1.0) * limit as f32) as u32;
                at_least_a_pixel(edge(start), edge(start + length), limit)
            }),
            (None, Some(area)) if !self.snaps => area,
            (None, Some(area)) if !area.is_empty() => self.whole.intersection(area),
            (None, _) => self.whole,
        }
    }

    /// A pass's first viewport, or `None` to leave it as the render area.
    pub(super) fn first_viewport(self, pass: &BeginRenderPass) -> Option<Viewport> {
        let PassViewport { x, y, width, height, min_depth, max_depth } = pass.viewport?;
        let (min_depth, max_depth) = (min_depth.unwrap_or(0.0), max_depth.unwrap_or(1.0));
        let viewport = Viewport { x, y, width, height, min_depth, max_depth };
        self.is_given(width, height).then(|| self.viewport(viewport))
    }

    /// A pass's first scissor, or `None` to leave it as the render area.
    pub(super) fn first_scissor(self, pass: &BeginRenderPass) -> Option<Rect> {
        let rect = pass.scissor.filter(|rect| self.is_given(rect.width, rect.height))?;
        // A pixel is inside when its centre is.
        let span = |start: f32, length: f32| {
            let edge = |position: f32| (position - 0.5).ceil() as i64;
            edge(start)..edge(start + length)
        };
        let clipped = || self.whole.clip(span(rect.x, rect.width), span(rect.y, rect.height));
        Some(if self.snaps { self.snap(rect) } else { clipped() })
    }

    pub(super) fn viewport(self, viewport: Viewport) -> Viewport {
        let Viewport { x, y, width, height, min_depth, max_depth } = viewport;
        if !self.snaps {
            return viewport;
        }
        Viewport { min_depth, max_depth, ..self.snap(FloatRect { x, y, width, height }).into() }
    }

    pub(super) fn whole_pixel_scissor(self, scissor: &SetScissor) -> Rect {
        let span = |start: i32, length: u32| i64::from(start)..i64::from(start) + i64::from(length);
        self.whole.clip(span(scissor.x, scissor.width), span(scissor.y, scissor.height))
    }

    /// Datoviz sends an empty rectangle for an absent one.
    fn is_given(self, width: f32, height: f32) -> bool {
        !self.snaps || width > 0.0 && height > 0.0
    }

    fn snap(self, rect: FloatRect) -> Rect {
        self.each_axis(rect, |start, length, limit| {
            let edge = |position: f32| (position.clamp(0.0, limit as f32) + 0.5) as u32;
            at_least_a_pixel(edge(start), edge(start + length), limit)
        })
    }

    fn each_axis(self, rect: FloatRect, place: impl Fn(f32, f32, u32) -> (u32, u32)) -> Rect {
        let (x, width) = place(rect.x, rect.width, self.whole.width);
        let (y, height) = place(rect.y, rect.height, self.whole.height);
        Rect { x, y, width, height }
    }
}

/// The start and length of a span that lies within `limit`.
fn at_least_a_pixel(start: u32, end: u32, limit: u32) -> (u32, u32) {
    let start = start.min(limit.saturating_sub(1));
    (start, end.saturating_sub(start).max(1))
}
