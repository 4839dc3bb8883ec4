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
            if bindings.update(&op) {
                variant = None;
            }
            match (op, pipeline) {
                (Op::SetComputePipeline(slot), _) => pipeline = Some(slot),
                (Op::SetPushConstants(run), _) => {
                    pass.set_immediates(0, &list.push_constants[run.range()]);
                }
                (Op::Dispatch { workgroups: [x, y, z], .. }, Some(slot)) => {
                    let variant = match &mut variant {
                        Some(variant) => variant,
                        unknown => {
                            let pipeline = &mut self.objects.compute_pipelines[slot];
                            let variant =
                                pipeline.variant(self.gpu, bindings.change_variant(list))?;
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
