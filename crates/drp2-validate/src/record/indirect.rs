//! Draws and dispatches whose arguments are in a buffer. The host checks where they lie, and gives
//! the backend the limits that the GPU checks their values against.

use drp2_core::{
    Buffer, BufferUsage, Capabilities, Error, IndirectDraws, Object, Result, ShaderStages,
    Topology,
    info::RenderPipelineInfo,
    kind,
    list::{Access, IndirectDraw, Op},
    state::Scope,
};

use super::Recorder;
use crate::{
    buffer,
    capability::{at_most, offers, within},
};

/// A pass holds as many indirect draws as this many of the largest commands.
const COMMANDS_AT_THE_LIMIT: u64 = 8;

fn check_arguments(buffer: &Object<kind::Buffer>, offset_bytes: u64, size_bytes: u64) -> Result {
    buffer::check_access(buffer, BufferUsage::INDIRECT, offset_bytes, Some(size_bytes))?;
    buffer::check_alignment("the offset", offset_bytes, 4).map_err(|error| error.about(buffer))
}

fn check_support(capabilities: &Capabilities, pipeline: &RenderPipelineInfo) -> Result {
    offers!(capabilities, supports_indirect_draws)?;
    let makes_sprites = pipeline.state.topology == Topology::PointList
        && pipeline.shaders().any(|shader| shader.interface.uses_point_sprites);
    if makes_sprites { offers!(capabilities, supports_indirect_sprites) } else { Ok(()) }
}

impl Recorder {
    /// Makes the draws whose [`DrawArguments`](drp2_core::DrawArguments) are in a buffer.
    pub fn draw_indirect(&mut self, draws: IndirectDraws) -> Result {
        self.record_indirect(draws, false)
    }

    /// Makes the draws whose [`DrawIndexedArguments`](drp2_core::DrawIndexedArguments) are in a buffer.
    pub fn draw_indexed_indirect(&mut self, draws: IndirectDraws) -> Result {
        self.record_indirect(draws, true)
    }

    fn record_indirect(&mut self, draws: IndirectDraws, is_indexed: bool) -> Result {
        self.command(Scope::RenderPass, |this| {
            let Self { list, pins, uses, bindings, pass, shared, .. } = this;
            let IndirectDraws { buffer, offset_bytes, count, counter } = draws;
            let sources = || std::iter::once(buffer).chain(counter.map(|(buffer, _)| buffer));
            for source in sources() {
                pins.buffers.pin(&shared.buffers, source, this.budget)?;
            }
            let pipeline = &*pins.render_pipelines[bindings.pipeline()?].object;
            let about_pipeline = |error: Error| error.about(pipeline);
            let [element_limit, instance_limit] =
                pass.input.limits(&pipeline.vertex_reach, is_indexed).map_err(about_pipeline)?;
            bindings.check(&mut pins.groups, &pipeline.layout).map_err(about_pipeline)?;
            let listed = IndirectDraw {
                buffer: buffer.slot(),
                offset_bytes,
                count,
                counter: counter.map(|(buffer, offset_bytes)| (buffer.slot(), offset_bytes)),
                is_indexed,
                element_limit,
                instance_limit,
            };
            let size_bytes = u64::from(count) * u64::from(listed.stride_bytes());
            check_arguments(pins.buffers.object(buffer), offset_bytes, size_bytes)?;
            if let Some((buffer, offset_bytes)) = counter {
                check_arguments(pins.buffers.object(buffer), offset_bytes, 4)?;
            }
            check_support(&shared.capabilities, pipeline).map_err(about_pipeline)?;
            within!(shared.capabilities.limits, max_indirect_draws, count)?;
            // Backends copy a pass's arguments to check them.
            let total = pass.indirect_count + u64::from(count);
            let most =
                COMMANDS_AT_THE_LIMIT * u64::from(shared.capabilities.limits.max_indirect_draws);
            at_most("the indirect draws of one pass", most, total)
                .map_err(|error| error.hint("lower the counts, or split the pass"))?;
            uses.step(list, |uses, list| {
                sources().map(|source| pins.buffers.object(source)).try_for_each(|source| {
                    uses.add_buffer(list, source, Access::INDIRECT, ShaderStages::empty())
                })
            })?;

            pass.indirect_count = total;
            let can_draw = ![count, element_limit, instance_limit].contains(&0);
            if can_draw && pass.raster.flush(list, pipeline) {
                bindings.flush(list, &pins.groups, &pipeline.layout, &shared.capabilities);
                list.ops.push(Op::DrawIndirect(list.indirect_draws.len() as u32));
                list.indirect_draws.push(listed);
            }
            Ok(())
        })
    }

    /// Runs the grid of workgroups whose three sides are `u32`s in a buffer.
    pub fn dispatch_indirect(&mut self, buffer: Buffer, offset_bytes: u64) -> Result {
        self.command(Scope::ComputePass, |this| {
            this.pins.buffers.pin(&this.shared.buffers, buffer, this.budget)?;
            this.check_dispatch()?;
            let size_bytes = size_of::<[u32; 3]>() as u64;
            check_arguments(this.pins.buffers.object(buffer), offset_bytes, size_bytes)?;
            let uses = this.prepare_dispatch(Some(buffer))?;
            this.list.ops.push(Op::DispatchIndirect { buffer: buffer.slot(), offset_bytes, uses });
            Ok(())
        })
    }
}
