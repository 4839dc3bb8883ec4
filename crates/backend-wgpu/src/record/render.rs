//! Render passes and their attachments.

use std::collections::VecDeque;

use drp2_core::{
    Color, Load, Result, StoreOp,
    list::{CommandList, Op, PassColor, PassDepthStencil, RenderPass},
};

use super::{Recorder, draw::Drawing, pass_label};
use crate::conv;

impl Recorder<'_> {
    pub(super) fn render_pass(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        list: &CommandList,
        desc: &RenderPass,
        ops: &[Op],
    ) -> Result {
        let pipelines = &self.objects.render_pipelines;
        let has_sprites = ops
            .iter()
            .any(|op| matches!(*op, Op::SetRenderPipeline(p) if pipelines[p].has_sprites));
        let unrolled =
            if has_sprites { self.unroll_points(encoder, list, ops)? } else { VecDeque::new() };

        let colors = &list.pass_colors[desc.colors.range()];
        let is_whole = desc.covers_attachments();
        let partial_resolves = colors.iter().filter_map(|color| color.resolve_target);
        let partial_resolves = partial_resolves.filter(|_| !is_whole);
        partial_resolves.clone().try_for_each(|target| self.prepare_partial_resolve(target))?;

        let attachments = colors.iter().map(|color| Some(self.color_attachment(color, is_whole)));
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: pass_label(list, desc.label),
            color_attachments: &attachments.collect::<Vec<_>>(),
            depth_stencil_attachment: (desc.depth_stencil.as_ref())
                .map(|depth| self.depth_attachment(depth, is_whole)),
            ..Default::default()
        });
        if !is_whole {
            self.clear_area(&mut pass, desc, colors)?;
        }
        let mut drawing = Drawing::new(list, pass, desc.formats, unrolled);
        ops.iter().try_for_each(|op| drawing.step(self, op))?;
        drop(drawing);

        for target in partial_resolves {
            self.finish_partial_resolve(encoder, target, desc.render_area)?;
        }
        self.zero_discarded(encoder, colors, desc.depth_stencil);
        Ok(())
    }

    /// wgpu settles what is uninitialised as it records, so its own discards go wrong in work that
    /// is recorded before earlier work has been sent. We store, and then clear.
    fn zero_discarded(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        colors: &[PassColor],
        depth: Option<PassDepthStencil>,
    ) {
        let load = Load::Clear(Color::TRANSPARENT);
        let colors: Vec<_> = (colors.iter().filter(|color| color.store == StoreOp::Discard))
            .map(|&color| PassColor { resolve_target: None, load, ..color })
            .map(|color| Some(self.color_attachment(&color, true)))
            .collect();
        let (depth_load, stencil_load) = (Load::Clear(0.0), Load::Clear(0));
        let depth = (depth.filter(|depth| depth.store == StoreOp::Discard))
            .map(|depth| PassDepthStencil { depth_load, stencil_load, ..depth })
            .map(|depth| self.depth_attachment(&depth, true));
        if !colors.is_empty() || depth.is_some() {
            encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                label: Some("a discard"),
                color_attachments: &colors,
                depth_stencil_attachment: depth,
                ..Default::default()
            });
        }
    }

    fn color_attachment(
        &self,
        color: &PassColor,
        is_whole: bool,
    ) -> wgpu::RenderPassColorAttachment<'_> {
        let textures = &self.objects.textures;
        let resolve_target = color.resolve_target.map(|target| &textures[target]);
        wgpu::RenderPassColorAttachment {
            view: textures[color.texture].attachment(),
            depth_slice: None,
            resolve_target: resolve_target.and_then(|target| {
                if is_whole { Some(target.attachment()) } else { target.resolve_scratch.as_ref() }
            }),
            ops: operations(color.load, is_whole, |to| conv::color(to.channels())),
        }
    }

    fn depth_attachment(
        &self,
        depth: &PassDepthStencil,
        is_whole: bool,
    ) -> wgpu::RenderPassDepthStencilAttachment<'_> {
        let texture = &self.objects.textures[depth.texture];
        wgpu::RenderPassDepthStencilAttachment {
            view: texture.attachment(),
            depth_ops: (!depth.read_only)
                .then(|| operations(depth.depth_load, is_whole, f32::from)),
            stencil_ops: (!depth.read_only && texture.format.has_stencil())
                .then(|| operations(depth.stencil_load, is_whole, u32::from)),
        }
    }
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
