//! Render passes and their attachments.

use drp2_core::{
    Color, Limits, Load, Result, StoreOp,
    list::{Attached, CommandList, Op, PassColor, PassDepthStencil, RenderPass},
};
use smallvec::SmallVec;

use super::{Recorder, draw::Drawing, pass_label, recording::Bundled};
use crate::{conv, gpu::Gpu, texture::Role};

impl Recorder<'_> {
    pub(super) fn render_pass(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        list: &CommandList,
        desc: &RenderPass,
        ops: &[Op],
        bundled: Option<&Bundled>,
    ) -> Result {
        if bundled.is_none() {
            self.unroll_points(encoder, list, ops)?;
        }
        let checked = self.check_draws(encoder, list, desc.indirect_draws, ops)?;

        let colors = &list.pass_colors[desc.colors.range()];
        let is_whole = desc.covers_attachments();
        let queries = desc.occlusion_queries.map(|set| self.objects.query_sets[set].clone());
        let native = wgpu::RenderPassDescriptor {
            label: pass_label(list, desc.label),
            occlusion_query_set: queries.as_ref(),
            ..Default::default()
        };
        let mut pass = self.begin_pass(encoder, native, colors, desc.depth_stencil, is_whole)?;
        if !is_whole {
            self.clear_area(&mut pass, desc, colors)?;
        }
        if let Some(bundled) = bundled {
            bundled.run(&mut pass, list);
            drop(pass);
        } else {
            let mut drawing = Drawing::new(list, pass, desc.formats);
            ops.iter().try_for_each(|op| drawing.step(self, op, checked.as_ref()))?;
        }

        for target in colors.iter().filter_map(|color| color.resolve_target) {
            if resolve_role(self.gpu, target, is_whole) == Role::ResolveScratch {
                self.finish_resolve(encoder, target, desc.render_area)?;
            }
        }
        self.zero_discarded(encoder, colors, desc.depth_stencil)
    }

    /// wgpu settles what is uninitialised as it records, so its own discards go wrong in work that
    /// is recorded before earlier work has been sent. We store, and then clear.
    fn zero_discarded(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        colors: &[PassColor],
        depth: Option<PassDepthStencil>,
    ) -> Result {
        let load = Load::Clear(Color::TRANSPARENT);
        let colors: SmallVec<_, { Limits::COLOR_ATTACHMENTS }> =
            (colors.iter().filter(|color| color.store == StoreOp::Discard))
                .map(|&color| PassColor { resolve_target: None, load, ..color })
                .collect();
        let (depth_load, stencil_load) = (Load::Clear(0.0), Load::Clear(0));
        let depth = (depth.filter(|depth| depth.store == StoreOp::Discard))
            .map(|depth| PassDepthStencil { depth_load, stencil_load, ..depth });
        if !colors.is_empty() || depth.is_some() {
            let desc =
                wgpu::RenderPassDescriptor { label: Some("a discard"), ..Default::default() };
            self.begin_pass(encoder, desc, &colors, depth, true)?;
        }
        Ok(())
    }

    /// Adds attachments to `desc`. Unless `is_whole`, it clears nothing.
    pub(super) fn begin_pass<'a>(
        &mut self,
        encoder: &'a mut wgpu::CommandEncoder,
        desc: wgpu::RenderPassDescriptor,
        colors: &[PassColor],
        depth: Option<PassDepthStencil>,
        is_whole: bool,
    ) -> Result<wgpu::RenderPass<'a>> {
        let mut view = |at, role| self.objects.view(self.gpu, at, role);
        let mut color_views = SmallVec::<_, { Limits::COLOR_ATTACHMENTS }>::new();
        for color in colors {
            let resolved =
                color.resolve_target.map(|at| view(at, resolve_role(self.gpu, at, is_whole)));
            color_views.push((view(color.target, Role::Attachment)?, resolved.transpose()?));
        }
        let depth_view = depth.map(|depth| view(depth.target, Role::Attachment)).transpose()?;

        let colors = colors.iter().zip(&color_views).map(|(color, (view, resolved))| {
            Some(wgpu::RenderPassColorAttachment {
                view,
                depth_slice: None,
                resolve_target: resolved.as_ref(),
                ops: operations(color.load, is_whole, |to| conv::color(to.channels())),
            })
        });
        let depth = depth.zip(depth_view.as_ref()).map(|(depth, view)| {
            let [writes_depth, writes_stencil] = writable_aspects(&depth);
            wgpu::RenderPassDepthStencilAttachment {
                view,
                depth_ops: writes_depth.then(|| operations(depth.depth_load, is_whole, f32::from)),
                stencil_ops: writes_stencil
                    .then(|| operations(depth.stencil_load, is_whole, u32::from)),
            }
        });
        Ok(encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &colors.collect::<SmallVec<_, { Limits::COLOR_ATTACHMENTS }>>(),
            depth_stencil_attachment: depth,
            ..desc
        }))
    }
}

/// wgpu resolves only whole attachments. lavapipe (seen in Mesa 22.3) resolves into layer 0, whichever
/// layer the view names.
fn resolve_role(gpu: &Gpu, target: Attached, is_whole: bool) -> Role {
    let is_direct = is_whole && (target.layer == 0 || !gpu.is_lavapipe);
    if is_direct { Role::Attachment } else { Role::ResolveScratch }
}

/// Whether a pass may write depth, and stencil.
pub(super) fn writable_aspects(depth: &PassDepthStencil) -> [bool; 2] {
    let format = depth.target.format;
    [format.has_depth(), format.has_stencil()].map(|has| has && !depth.read_only)
}

/// wgpu clears only whole attachments.
fn operations<T, V>(
    load: Load<T>,
    is_whole: bool,
    convert: impl FnOnce(T) -> V,
) -> wgpu::Operations<V> {
    let load = match load {
        Load::Clear(value) if is_whole => wgpu::LoadOp::Clear(convert(value)),
        _ => wgpu::LoadOp::Load,
    };
    wgpu::Operations { load, store: wgpu::StoreOp::Store }
}
