//! Makes whatever a list needs that can fail, so that it is recorded whole or not at all.

use drp2_core::{
    Result,
    list::{Access, Attached, AttachmentFormats, CommandList, Op, Transfer},
};

use crate::{
    Vulkan,
    buffer::WORD_BYTES,
    pipeline::{Key, Pipelines},
};

impl Vulkan {
    pub(crate) fn prepare(&mut self, list: &CommandList) -> Result {
        if self.pipelines.have_open_formats() || !list.unfiltered.is_empty() {
            self.prepare_variants(list)?;
        }
        let indirect_dispatches = count_indirect_dispatches(list);
        if indirect_dispatches > 0 || !list.indirect_draws.is_empty() {
            self.prepare_indirect(list, indirect_dispatches)?;
        }
        for color in &list.pass_colors {
            self.prepare_attachment(color.target)?;
            if let Some(target) = color.resolve_target {
                self.prepare_attachment(target)?;
                self.prepare_stand_in(target)?;
            }
        }
        let mut depths = list.render_passes.iter().filter_map(|pass| pass.depth_stencil.as_ref());
        depths.try_for_each(|depth| self.prepare_attachment(depth.target))?;
        list.transfers.iter().try_for_each(|transfer| match *transfer {
            Transfer::GenerateMips(texture) => self.prepare_mips(texture),
            Transfer::ClearBuffer { offset_bytes, size_bytes, .. }
                if !(offset_bytes | size_bytes).is_multiple_of(WORD_BYTES) =>
            {
                self.store.zeros(&self.gpu).map(drop)
            }
            _ => Ok(()),
        })
    }

    #[inline]
    fn prepare_attachment(&mut self, target: Attached) -> Result {
        self.textures[target.texture].prepare_attachment(&self.gpu, &target)
    }

    fn prepare_variants(&mut self, list: &CommandList) -> Result {
        let Pipelines { cache, render, compute, .. } = &mut self.pipelines;
        let (mut formats, mut pipeline) = (AttachmentFormats::default(), None);
        for op in &list.ops {
            let mut unfiltered = &[][..];
            match *op {
                Op::BeginRenderPass(index) => {
                    formats = list.render_passes[index as usize].formats;
                    continue;
                }
                Op::SetRenderPipeline(slot) => pipeline = Some(&mut render[slot]),
                Op::SetComputePipeline(slot) => {
                    (formats, pipeline) = (Default::default(), Some(&mut compute[slot]));
                }
                Op::SetUnfiltered(run) => unfiltered = &list.unfiltered[run.range()],
                _ => continue,
            }
            if let Some(pipeline) = &mut pipeline {
                pipeline.prepare(&self.gpu, cache, Key { formats, unfiltered })?;
            }
        }
        Ok(())
    }
}

fn count_indirect_dispatches(list: &CommandList) -> usize {
    // The uses are far fewer than the ops.
    let mut uses =
        list.dispatch_uses.iter().flat_map(|uses| &list.buffer_uses[uses.buffers.range()]);
    match uses.any(|used| used.access.contains(Access::INDIRECT)) {
        true => list.ops.iter().filter(|op| matches!(op, Op::DispatchIndirect { .. })).count(),
        false => 0,
    }
}
