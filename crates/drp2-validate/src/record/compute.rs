//! Compute passes.

use drp2_core::{ComputePipeline, Result, ShaderStages, list::Op, state::Scope};

use super::Recorder;
use crate::capability::within;

impl Recorder {
    /// Opens a compute pass.
    pub fn begin_compute_pass(&mut self, label: &str) -> Result {
        self.command(Scope::Encoder, |this| {
            let label = this.add_label(label);
            this.list.ops.push(Op::BeginComputePass { label });
            this.bindings.begin_pass();
            this.scope = Scope::ComputePass;
            Ok(())
        })
    }

    /// Ends the compute pass.
    pub fn end_compute_pass(&mut self) -> Result {
        self.scope.require(Scope::ComputePass)?;
        self.list.ops.push(Op::EndComputePass);
        self.scope = Scope::Encoder;
        Ok(())
    }

    /// Chooses the pipeline. Bind groups stay set.
    pub fn set_compute_pipeline(&mut self, pipeline: ComputePipeline) -> Result {
        self.command(Scope::ComputePass, |this| {
            let pins = &mut this.pins.compute_pipelines;
            let (position, pin) =
                pins.pin(&this.shared.compute_pipelines, pipeline, this.budget)?;
            if this.bindings.set_pipeline(position, &pin.object.layout) {
                this.list.ops.push(Op::SetComputePipeline(pipeline.slot()));
            }
            Ok(())
        })
    }

    /// Runs a grid of workgroups.
    pub fn dispatch(&mut self, workgroups: [u32; 3]) -> Result {
        self.command(Scope::ComputePass, |this| {
            let Self { list, pins, uses, bindings, shared, .. } = this;
            let layout = &pins.compute_pipelines[bindings.pipeline()?].object.layout;
            bindings.check(&mut pins.groups, layout)?;
            let [x, y, z] = workgroups;
            let limits = &shared.capabilities.limits;
            within!(limits, max_compute_workgroups_per_dimension, x.max(y).max(z))?;
            // With the same groups as the dispatch before, it has the same uses.
            let has_new_uses = bindings.has_changed() || layout.groups.is_empty();
            if has_new_uses {
                uses.begin(list);
                uses.add_groups(list, bindings.in_use(&pins.groups), ShaderStages::COMPUTE)?;
                list.dispatch_uses.push(uses.gathered(list));
                bindings.flush(list, &pins.groups, layout, &shared.capabilities);
            }
            if !workgroups.contains(&0) {
                list.ops
                    .push(Op::Dispatch { workgroups, uses: list.dispatch_uses.len() as u32 - 1 });
            }
            Ok(())
        })
    }
}
