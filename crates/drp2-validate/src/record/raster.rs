//! The viewport, scissor, blend constant and stencil reference. Each reaches the command list at
//! the first draw that needs it.

use drp2_core::{
    Color, Limits, Rect, Result, Viewport,
    info::RenderPipelineInfo,
    list::{CommandList, Op},
    require,
    state::Scope,
};

use super::Recorder;

drp2_core::rules! {
    VIEWPORT: OutOfRange, Semantic, "the viewport is out of bounds",
        "keep it near the attachments, with 0 <= min_depth <= max_depth <= 1";
    BLEND_CONSTANT: InvalidArgument, Semantic, "the blend constant is not finite",
        "give each channel a value that a 32-bit float holds";
}

#[derive(Default)]
struct Deferred<T> {
    wanted: T,
    listed: Option<T>,
}

impl<T: Copy + PartialEq> Deferred<T> {
    /// The value, if the list does not have it yet.
    fn take_change(&mut self) -> Option<T> {
        (self.listed.replace(self.wanted) != Some(self.wanted)).then_some(self.wanted)
    }
}

#[derive(Default)]
pub(super) struct RasterState {
    render_area: Rect,
    viewport: Deferred<Viewport>,
    scissor: Deferred<Rect>,
    blend_constant: Deferred<[f32; 4]>,
    stencil_reference: Deferred<u32>,
    /// Whether the list has all that the pipeline needs, and draws can touch a pixel.
    is_ready: bool,
}

impl RasterState {
    pub(super) fn new(
        render_area: Rect,
        viewport: Option<Viewport>,
        scissor: Option<Rect>,
    ) -> Self {
        let mut state = Self { render_area, ..Self::default() };
        state.viewport.wanted = viewport.unwrap_or(render_area.into());
        state.scissor.wanted = render_area.intersection(scissor.unwrap_or(render_area));
        state
    }

    /// Has the next draw look at the state again.
    pub(super) fn changed(&mut self) -> &mut Self {
        self.is_ready = false;
        self
    }

    /// Lists what has changed. Returns whether a draw can touch any pixel.
    #[inline]
    pub(super) fn flush(&mut self, list: &mut CommandList, pipeline: &RenderPipelineInfo) -> bool {
        self.is_ready || self.flush_changes(list, pipeline)
    }

    #[inline(never)]
    fn flush_changes(&mut self, list: &mut CommandList, pipeline: &RenderPipelineInfo) -> bool {
        let Viewport { width, height, .. } = self.viewport.wanted;
        if self.scissor.wanted.is_empty() || width == 0.0 || height == 0.0 {
            return false;
        }
        if let Some(viewport) = self.viewport.take_change() {
            list.ops.push(Op::SetViewport(list.viewports.len() as u32));
            list.viewports.push(viewport);
        }
        list.ops.extend(self.scissor.take_change().map(Op::SetScissor));
        if pipeline.uses_blend_constant {
            list.ops.extend(self.blend_constant.take_change().map(Op::SetBlendConstant));
        }
        if pipeline.state.depth_stencil.is_some_and(|depth| depth.uses_stencil()) {
            list.ops.extend(self.stencil_reference.take_change().map(Op::SetStencilReference));
        }
        self.is_ready = true;
        true
    }
}

/// Keeps a viewport within what WebGPU allows, which Vulkan allows too.
pub(super) fn check_viewport(limits: &Limits, viewport: &Viewport) -> Result {
    let Viewport { x, y, width, height, min_depth, max_depth } = *viewport;
    let most = limits.max_texture_dimension_2d as f32;
    let fits = |start: f32, length: f32| {
        (0.0..=most).contains(&length) && start >= -2.0 * most && start + length < 2.0 * most - 1.0
    };
    require!(fits(x, width) && fits(y, height), {
        let expected = format!("sides of 0 to {most}, within {} of the origin", 2.0 * most - 1.0);
        VIEWPORT.error().expected(expected, format_args!("{width}x{height} at ({x}, {y})"))
    });
    require!(0.0 <= min_depth && min_depth <= max_depth && max_depth <= 1.0, {
        VIEWPORT.error().detail(format_args!("depths from {min_depth} to {max_depth}"))
    });
    Ok(())
}

impl Recorder {
    /// Sets where clip space lands.
    pub fn set_viewport(&mut self, viewport: Viewport) -> Result {
        self.command(Scope::RenderPass, |this| {
            check_viewport(&this.shared.capabilities.limits, &viewport)?;
            this.pass.raster.changed().viewport.wanted = viewport;
            Ok(())
        })
    }

    /// Limits draws to the part of `scissor` that is in the render area.
    pub fn set_scissor(&mut self, scissor: Rect) -> Result {
        self.command(Scope::RenderPass, |this| {
            let raster = this.pass.raster.changed();
            raster.scissor.wanted = raster.render_area.intersection(scissor);
            Ok(())
        })
    }

    /// Sets the colour of the constant blend factors.
    pub fn set_blend_constant(&mut self, color: Color) -> Result {
        self.command(Scope::RenderPass, |this| {
            let channels = color.channels().map(|channel| channel as f32);
            require!(
                channels.iter().all(|channel| channel.is_finite()),
                BLEND_CONSTANT.error().detail(format_args!("{:?}", color.channels()))
            );
            this.pass.raster.changed().blend_constant.wanted = channels;
            Ok(())
        })
    }

    /// Sets the stencil reference, of which the low eight bits count.
    pub fn set_stencil_reference(&mut self, reference: u32) -> Result {
        self.command(Scope::RenderPass, |this| {
            this.pass.raster.changed().stencil_reference.wanted = reference & 0xff;
            Ok(())
        })
    }
}
