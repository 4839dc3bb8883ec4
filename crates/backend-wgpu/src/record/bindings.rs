//! The bind groups of a pass. Which native group stands for one depends on the pipeline's variant,
//! so they are bound just before each draw or dispatch.

use std::slice;

use drp2_core::{
    Limits, Result, Slot, Table, kind,
    list::{CommandList, Op, Run},
};
use smallvec::SmallVec;

use crate::{
    gpu::Gpu,
    layout::{GroupLayouts, NativeGroup, Unfiltered},
    objects::BindGroup,
};

#[derive(Default)]
pub(super) struct Bindings {
    /// Each group, and where its dynamic offsets start.
    groups: [Option<(Slot<kind::BindGroup>, u32)>; Limits::BIND_GROUPS],
    unfiltered: Run,
    /// A bit for each slot that the native pass does not have yet.
    stale: u32,
}

impl Bindings {
    /// Returns whether `op` calls for another pipeline or variant.
    #[inline(always)]
    pub(super) fn update(&mut self, op: &Op) -> bool {
        match *op {
            Op::SetBindGroup { index, group, first_offset, .. } => {
                self.groups[usize::from(index)] = Some((group, first_offset));
                self.stale |= 1 << index;
                return false;
            }
            Op::SetRenderPipeline(_) | Op::SetComputePipeline(_) => {
                self.unfiltered = Run::default()
            }
            Op::SetUnfiltered(run) => self.unfiltered = run,
            _ => return false,
        }
        true
    }

    /// The part of a variant's key that the groups decide. Every group will be bound again.
    pub(super) fn change_variant<'a>(&mut self, list: &'a CommandList) -> &'a Unfiltered {
        self.stale = !0;
        &list.unfiltered[self.unfiltered.range()]
    }

    #[inline(always)]
    pub(super) fn flush(
        &mut self,
        gpu: &Gpu,
        groups: &mut Table<kind::BindGroup, BindGroup>,
        list: &CommandList,
        layouts: &GroupLayouts,
        mut bind: impl FnMut(u32, &wgpu::BindGroup, &[u32]),
    ) -> Result {
        for (slot, native) in (0..).zip(layouts) {
            if let Some(NativeGroup { source, layout }) = native
                && self.stale >> source & 1 != 0
                && let Some((group, first_offset)) = self.groups[*source as usize]
            {
                let given = &list.dynamic_offsets[first_offset as usize..];
                let offsets = match layout.dynamic_offsets[..] {
                    [] => &[],
                    [nth] => slice::from_ref(&given[nth]),
                    ref used => {
                        &used.iter().map(|&nth| given[nth]).collect::<SmallVec<_, 16>>()[..]
                    }
                };
                bind(slot, groups[group].native(gpu, layout)?, offsets);
            }
        }
        self.stale = 0;
        Ok(())
    }
}
