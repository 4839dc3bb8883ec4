//! Compute passes.

use drp2_core::{
    Buffer, ComputePipeline, Result, ShaderStages,
    list::{Access, Op},
    state::Scope,
};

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
            this.check_dispatch()?;
            let [x, y, z] = workgroups;
            let limits = &this.shared.capabilities.limits;
            within!(limits, max_compute_workgroups_per_dimension, x.max(y).max(z))?;
            let uses = this.prepare_dispatch(None)?;
            if !workgroups.contains(&0) {
                this.list.ops.push(Op::Dispatch { workgroups, uses });
            }
            Ok(())
        })
    }

    #[inline(always)]
    pub(super) fn check_dispatch(&mut self) -> Result {
        let Self { pins, bindings, .. } = self;
        let layout = &pins.compute_pipelines[bindings.pipeline()?].object.layout;
        bindings.check(&mut pins.groups, layout)
    }

    /// Lists the state and the uses of a dispatch, and returns the position of the uses.
    /// `arguments` has been pinned.
    #[inline(always)]
    pub(super) fn prepare_dispatch(&mut self, arguments: Option<Buffer>) -> Result<u32> {
        let Self { list, pins, uses, bindings, shared, .. } = self;
        let layout = &pins.compute_pipelines[bindings.pipeline()?].object.layout;
        // With the same groups as the direct dispatch before, it has the same uses.
        if bindings.have_groups_changed() || layout.groups.is_empty() || arguments.is_some() {
            uses.begin(list);
            uses.step(list, |uses, list| {
                uses.add_groups(list, bindings.in_use(&pins.groups), ShaderStages::COMPUTE)?;
                arguments.iter().try_for_each(|&buffer| {
                    let buffer = pins.buffers.object(buffer);
                    uses.add_buffer(list, buffer, Access::INDIRECT, ShaderStages::empty())
                })
            })?;
            list.dispatch_uses.push(uses.gathered(list));
        }
        if bindings.has_changed() {
            bindings.flush(list, &pins.groups, layout, &shared.capabilities);
        }
        if arguments.is_some() {
            bindings.touch_groups(layout);
        }
        Ok(list.dispatch_uses.len() as u32 - 1)
    }
}
