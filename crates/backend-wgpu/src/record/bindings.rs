//! The bind groups of a pass. Which native group stands for one depends on the pipeline's variant,
//! so they are bound just before each draw or dispatch.

use drp2_core::{Limits, Result, Slot, Table, kind, list::CommandList};
use smallvec::SmallVec;

use crate::{
    gpu::Gpu,
    layout::{GroupLayouts, NearestSamplers},
    objects::BindGroup,
};

#[derive(Default)]
pub(super) struct Bindings {
    /// Each group, and where its dynamic offsets start.
    groups: [Option<(Slot<kind::BindGroup>, u32)>; Limits::BIND_GROUPS],
    nearest: NearestSamplers,
    /// A bit for each slot that the native pass does not have yet.
    stale: u32,
}

impl Bindings {
    /// Returns whether the pipeline may now need another variant.
    pub(super) fn set(
        &mut self,
        index: u8,
        group: Slot<kind::BindGroup>,
        first_offset: u32,
        nearest_samplers: u64,
    ) -> bool {
        self.groups[usize::from(index)] = Some((group, first_offset));
        self.stale |= 1 << index;
        std::mem::replace(&mut self.nearest[usize::from(index)], nearest_samplers)
            != nearest_samplers
    }

    /// The part of a variant's key that the groups decide. Every group will be bound again.
    pub(super) fn change_variant(&mut self, group_count: usize) -> NearestSamplers {
        self.stale = !0;
        std::array::from_fn(|slot| if slot < group_count { self.nearest[slot] } else { 0 })
    }

    pub(super) fn flush(
        &mut self,
        gpu: &Gpu,
        groups: &mut Table<kind::BindGroup, BindGroup>,
        list: &CommandList,
        layouts: &GroupLayouts,
        mut bind: impl FnMut(u32, &wgpu::BindGroup, &[u32]),
    ) -> Result {
        for (slot, (layout, bound)) in (0..).zip(layouts.iter().zip(self.groups)) {
            if let (Some(layout), Some((group, first_offset))) = (layout, bound)
                && self.stale >> slot & 1 != 0
            {
                let given = &list.dynamic_offsets[first_offset as usize..];
                let used = layout.entries.iter().filter_map(|entry| entry.dynamic_offset);
                let offsets: SmallVec<[u32; 8]> = used.map(|nth| given[nth]).collect();
                bind(slot, groups[group].native(gpu, layout)?, &offsets);
            }
        }
        self.stale = 0;
        Ok(())
    }
}
