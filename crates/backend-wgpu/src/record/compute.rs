//! Compute passes.

use std::sync::Arc;

use drp2_core::{
    Result, Slot, kind,
    list::{CommandList, Op, Run},
};

use super::{Recorder, bindings::Bindings, pass_label};
use crate::pipeline::Variant;

/// An open compute pass.
struct Computing<'a> {
    list: &'a CommandList,
    pass: wgpu::ComputePass<'a>,
    pipeline: Option<Slot<kind::ComputePipeline>>,
    bindings: Bindings,
    variant: Option<Arc<Variant<wgpu::ComputePipeline>>>,
}

impl Recorder<'_> {
    /// Takes the pass that has begun, and all that follow it directly. They share a native pass,
    /// since wgpu spends two command buffers on each, and puts barriers between dispatches anyway.
    pub(super) fn compute_passes(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        list: &CommandList,
        mut label: Run,
        rest: &mut &[Op],
    ) -> Result {
        let pass = encoder.begin_compute_pass(&Default::default());
        let (pipeline, bindings, variant) = Default::default();
        let mut computing = Computing { list, pass, pipeline, bindings, variant };
        loop {
            let group = pass_label(list, label).map(|name| computing.pass.push_debug_group(name));
            while let Some(op) =
                rest.split_off_first().filter(|op| !matches!(op, Op::EndComputePass))
            {
                computing.step(self, op)?;
            }
            if group.is_some() {
                computing.pass.pop_debug_group();
            }
            let [Op::BeginComputePass { label: next }, after @ ..] = *rest else {
                return Ok(());
            };
            (label, *rest) = (*next, after);
        }
    }
}

impl Computing<'_> {
    fn step(&mut self, recorder: &mut Recorder, op: &Op) -> Result {
        if self.bindings.update(op) {
            self.variant = None;
        }
        match *op {
            Op::SetComputePipeline(slot) => self.pipeline = Some(slot),
            Op::SetPushConstants(run) => {
                self.pass.set_immediates(0, &self.list.push_constants[run.range()]);
            }
            Op::Dispatch { workgroups: [x, y, z], .. } => {
                self.bind(recorder)?;
                self.pass.dispatch_workgroups(x, y, z);
            }
            Op::DispatchIndirect { buffer, offset_bytes, .. } => {
                let checked = recorder.check_dispatch(&mut self.pass, buffer, offset_bytes)?;
                self.variant = None;
                self.bind(recorder)?;
                self.pass.dispatch_workgroups_indirect(&checked, 0);
            }
            _ => {}
        }
        Ok(())
    }

    fn bind(&mut self, Recorder { gpu, objects, .. }: &mut Recorder) -> Result {
        let Some(slot) = self.pipeline else { return Ok(()) };
        let variant = match &mut self.variant {
            Some(variant) => variant,
            unknown => {
                let unfiltered = self.bindings.change_variant(self.list);
                let variant = objects.compute_pipelines[slot].variant(gpu, unfiltered)?;
                self.pass.set_pipeline(&variant.native);
                unknown.insert(variant)
            }
        };
        let bind = |at, group: &_, offsets: &_| self.pass.set_bind_group(at, group, offsets);
        self.bindings.flush(gpu, &mut objects.bind_groups, self.list, &variant.groups, bind)
    }
}
