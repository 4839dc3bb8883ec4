//! Recordings. wgpu submits a command buffer only once, so the list is translated at each replay.
//! Its draws, which are most of that work, are kept in render bundles where those can hold them.

use std::sync::Arc;

use drp2_core::{
    Result,
    list::{CommandList, Op, RenderPass},
};

use super::{
    Recorder,
    draw::{Drawing, is_pass_state, set_pass_state},
    pass_label,
    render::writable_aspects,
    take_pass,
};
use crate::conv;

/// A bundle binds everything afresh, so one with fewer draws on average saves nothing.
const LEAST_DRAWS_PER_BUNDLE: usize = 4;

pub(crate) struct Recording {
    pub(super) list: Arc<CommandList>,
    /// By render pass. `None` where it is translated like any other.
    pub(super) passes: Vec<Option<Bundled>>,
}

/// The whole inside of a render pass.
pub(super) struct Bundled(Vec<Step>);

enum Step {
    Draws(wgpu::RenderBundle),
    /// Only the pass can set it, and bundles inherit it.
    State(Op),
}

impl Bundled {
    pub(super) fn run(&self, pass: &mut wgpu::RenderPass, list: &CommandList) {
        for step in &self.0 {
            match step {
                Step::Draws(bundle) => pass.execute_bundles([bundle]),
                Step::State(op) => set_pass_state(pass, list, op),
            }
        }
    }
}

impl Recorder<'_> {
    pub(crate) fn recording(&mut self, list: &Arc<CommandList>) -> Result<Recording> {
        let mut passes: Vec<_> = list.render_passes.iter().map(|_| None).collect();
        let mut rest = &list.ops[..];
        while let Some(op) = rest.split_off_first() {
            if let Op::BeginRenderPass(index) = *op {
                let desc = &list.render_passes[index as usize];
                let ops = take_pass(&mut rest, desc);
                if self.suits_bundles(ops) {
                    passes[index as usize] = Some(self.bundle(list, desc, ops)?);
                }
            }
        }
        Ok(Recording { list: Arc::clone(list), passes })
    }

    fn suits_bundles(&self, ops: &[Op]) -> bool {
        let fits = |op: &Op| match *op {
            // Sprites read memory that is filled for each submission. wgpu gives a stencil reference
            // only to a pipeline that the pass itself has set.
            Op::SetRenderPipeline(pipeline) => {
                let pipeline = &self.objects.render_pipelines[pipeline];
                let depth_stencil = pipeline.state.depth_stencil;
                !pipeline.has_sprites && !depth_stencil.is_some_and(|state| state.uses_stencil())
            }
            Op::DrawIndirect(_) => false,
            _ => true,
        };
        let bundles = ops.split(is_pass_state).filter(|ops| ops.iter().any(is_draw)).count();
        let draws = ops.iter().filter(|op| is_draw(op)).count();
        draws >= LEAST_DRAWS_PER_BUNDLE * bundles && ops.iter().all(fits)
    }

    fn bundle(&mut self, list: &CommandList, desc: &RenderPass, ops: &[Op]) -> Result<Bundled> {
        let (device, label) = (&self.gpu.device, pass_label(list, desc.label));
        let colors = desc.formats.colors().map(|format| Some(conv::texture_format(format)));
        let native = wgpu::RenderBundleEncoderDescriptor {
            label,
            color_formats: &colors.collect::<Vec<_>>(),
            depth_stencil: desc.depth_stencil.map(|depth| {
                let [depth_read_only, stencil_read_only] = writable_aspects(&depth).map(|it| !it);
                let format = conv::texture_format(depth.target.format);
                wgpu::RenderBundleDepthStencil { format, depth_read_only, stencil_read_only }
            }),
            sample_count: desc.formats.sample_count,
            multiview: None,
        };
        let begin = || device.create_render_bundle_encoder(&native);

        let (mut drawing, mut steps) = (Drawing::new(list, begin(), desc.formats), Vec::new());
        for stretch in ops.split_inclusive(is_pass_state) {
            stretch.iter().try_for_each(|op| drawing.encode(self, op))?;
            if stretch.iter().any(is_draw) {
                let full = drawing.continue_in(self, begin());
                steps.push(Step::Draws(full.finish(&wgpu::RenderBundleDescriptor { label })));
            }
            steps.extend(stretch.last().copied().filter(is_pass_state).map(Step::State));
        }
        Ok(Bundled(steps))
    }
}

fn is_draw(op: &Op) -> bool {
    matches!(op, Op::Draw { .. } | Op::DrawIndexed { .. })
}
