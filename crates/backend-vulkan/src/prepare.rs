//! Makes whatever a list needs that can fail, so that it is recorded whole or not at all.

use drp2_core::{
    Result,
    list::{AttachmentFormats, CommandList, Op, Transfer},
};

use crate::{
    Vulkan,
    buffer::WORD_BYTES,
    pipeline::{Key, Pipelines},
};

impl Vulkan {
    pub(crate) fn prepare(&mut self, list: &CommandList) -> Result {
        let indirect_dispatches = self.prepare_variants(list)?;
        if indirect_dispatches > 0 || !list.indirect_draws.is_empty() {
            self.prepare_indirect(list, indirect_dispatches)?;
        }
        let colors =
            list.pass_colors.iter().flat_map(|color| [Some(color.target), color.resolve_target]);
        let depths = list.render_passes.iter().map(|pass| Some(pass.depth_stencil?.target));
        for target in colors.chain(depths).flatten() {
            self.textures[target.texture].prepare_attachment(&self.gpu, &target)?;
        }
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

    /// Counts the indirect dispatches too, to save a walk over the ops.
    fn prepare_variants(&mut self, list: &CommandList) -> Result<usize> {
        let Pipelines { cache, render, compute } = &mut self.pipelines;
        let (mut formats, mut pipeline) = (AttachmentFormats::default(), None);
        let mut indirect_dispatches = 0;
        for op in &list.ops {
            let mut unfiltered = &[][..];
            match *op {
                Op::BeginRenderPass(index) => {
                    formats = list.render_passes[index as usize].formats;
                    continue;
                }
                Op::DispatchIndirect { .. } => {
                    indirect_dispatches += 1;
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
        Ok(indirect_dispatches)
    }
}
