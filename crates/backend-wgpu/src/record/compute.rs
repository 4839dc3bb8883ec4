//! Compute passes.

use drp2_core::{
    Result,
    list::{CommandList, Op, Run},
};

use super::{Recorder, bindings::Bindings, pass_label};

impl Recorder<'_> {
    pub(super) fn compute_pass(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        list: &CommandList,
        label: Run,
        ops: &[Op],
    ) -> Result {
        let label = pass_label(list, label);
        let mut pass = encoder
            .begin_compute_pass(&wgpu::ComputePassDescriptor { label, ..Default::default() });
        let (mut bindings, mut pipeline, mut variant) = (Bindings::default(), None, None);
        for &op in ops {
            match (op, pipeline) {
                (Op::SetComputePipeline(slot), _) => (pipeline, variant) = (Some(slot), None),
                (Op::SetBindGroup { index, group, first_offset, nearest_samplers, .. }, _) => {
                    let changed = bindings.set(index, group, first_offset, nearest_samplers);
                    variant.take_if(|_| changed);
                }
                (Op::Dispatch { workgroups: [x, y, z], .. }, Some(slot)) => {
                    let variant = match &mut variant {
                        Some(variant) => variant,
                        unknown => {
                            let pipeline = &mut self.objects.compute_pipelines[slot];
                            let nearest = bindings.change_variant(pipeline.program.group_count());
                            let variant = pipeline.variant(self.gpu, &nearest)?;
                            pass.set_pipeline(&variant.native);
                            unknown.insert(variant)
                        }
                    };
                    let groups = &mut self.objects.bind_groups;
                    bindings.flush(
                        self.gpu,
                        groups,
                        list,
                        &variant.groups,
                        |at, group, offsets| {
                            pass.set_bind_group(at, group, offsets);
                        },
                    )?;
                    pass.dispatch_workgroups(x, y, z);
                }
                _ => {}
            }
        }
        Ok(())
    }
}
