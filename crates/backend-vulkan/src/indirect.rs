//! Indirect work. A kernel copies its arguments to scratch memory, with zeros for those that fail
//! their checks, and the GPU reads only the copy.

use std::{collections::VecDeque, ops::Range};

use ash::vk;
use drp2_core::{
    AdapterKind, BindingType, IndexFormat, LayoutEntry, Result, ShaderStage, ShaderStages, Slot,
    kind,
    list::{CommandList, DISPATCH_BYTES, IndirectDraw, Op, Run},
};
use drp2_shader::indirect::{Job, KERNEL};

use crate::{
    Vulkan,
    barrier::{Barriers, Domain, History, Step},
    binding::Descriptor,
    buffer::{Block, WORD_BYTES},
    builtin::Builtin,
    conv,
    gpu::Gpu,
    memory::Purpose,
    pipeline::Key,
    store::Store,
};

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
const PREPARED: &str = "the list has been prepared";

/// The most that a device may ask of a storage binding's offset.
const ALIGNMENT: u64 = 256;

/// Vulkan forbids a counter above the number of draws that the buffer holds.
const OUR_PART: &str = "
    var<immediate> job: Job;
    @compute @workgroup_size(1)
    fn clamp_counter() { destination[0] = min(counter[job.counter], job.count); }";

#[derive(Clone, Copy)]
enum Kernel {
    Check,
    ClampCounter,
}

/// What the kernels work in. The queue has one, and so has each recording.
#[derive(Default)]
pub(crate) struct Workspace {
    /// Each pass and dispatch uses it from the start.
    scratch: Option<Block>,
    history: History,
    /// Each with the step that uses it.
    sets: VecDeque<(Step, vk::DescriptorSet)>,
}

#[derive(Default)]
pub(crate) struct Indirect {
    builtin: Option<Builtin>,
    pub workspace: Workspace,
    /// Scratch memory that has been outgrown, each with the last step that uses it.
    outgrown: Vec<(Step, Block)>,
    /// For each of a list's indirect draws, up to the current pass.
    plans: Vec<Plan>,
}

#[derive(Clone, Copy, Default)]
struct Plan {
    /// Where the checked arguments lie.
    offset_bytes: u64,
    /// The index buffer, if the kernel is to add its offset to each first index.
    shifted: Option<(Slot<kind::Buffer>, u64, IndexFormat)>,
}

/// How far the counter lies from the arguments, if the device is to read one. A device that cannot
/// goes through every draw, and finds those past the counter empty.
fn counter_distance(gpu: &Gpu, draws: &IndirectDraw) -> Option<u64> {
    // lavapipe goes on applying a counter to later draws that have none.
    let can_count = gpu.adapter.features.v12.draw_indirect_count == vk::TRUE
        && gpu.adapter.info.kind != drp2_core::AdapterKind::Software;
    (draws.counter.is_some() && can_count).then(|| draws.size_bytes().next_multiple_of(ALIGNMENT))
}

fn footprint_bytes(gpu: &Gpu, draws: &IndirectDraw) -> u64 {
    let end = counter_distance(gpu, draws).map_or(draws.size_bytes(), |at| at + WORD_BYTES);
    end.next_multiple_of(ALIGNMENT)
}

impl Indirect {
    /// Declares that the current step reads the checked arguments.
    pub(crate) fn declare_read(&mut self, barriers: &mut Barriers) {
        barriers.access(&mut self.workspace.history, false);
    }

    pub(crate) fn scratch(&self) -> vk::Buffer {
        self.workspace.scratch.as_ref().expect(PREPARED).raw
    }

    #[cfg(test)]
    pub(crate) fn set_count(&self) -> usize {
        self.workspace.sets.len() + self.builtin.as_ref().map_or(0, |b| b.layout.spare_sets.len())
    }

    /// Takes back what only steps up to `completed` use.
    pub(crate) fn release(&mut self, gpu: &Gpu, store: &mut Store, completed: Step) {
        let Some(builtin) = &mut self.builtin else { return };
        let count = self.workspace.sets.partition_point(|&(step, _)| step <= completed);
        builtin.layout.spare_sets.extend(self.workspace.sets.drain(..count).map(|(_, set)| set));
        for (_, block) in self.outgrown.extract_if(.., |(step, _)| *step <= completed) {
            store.recycle_block(gpu, block);
        }
    }

    /// Gives up the queue's scratch memory, which comes back from the store if it is wanted again.
    pub(crate) fn shed_scratch(&mut self) {
        let Workspace { scratch, history, .. } = &mut self.workspace;
        self.outgrown.extend(scratch.take().map(|block| (history.used, block)));
    }

    /// Takes back a workspace whose work has completed.
    pub(crate) fn recycle(&mut self, gpu: &Gpu, store: &mut Store, workspace: Workspace) {
        if let Some(builtin) = &mut self.builtin {
            builtin.layout.spare_sets.extend(workspace.sets.into_iter().map(|(_, set)| set));
        }
        workspace.scratch.into_iter().for_each(|block| store.recycle_block(gpu, block));
    }

    pub(crate) fn destroy(&mut self, gpu: &Gpu, store: &mut Store) {
        self.shed_scratch();
        self.release(gpu, store, Step::MAX);
        self.builtin.take().inspect(|builtin| builtin.destroy(gpu));
    }
}

fn create_builtin(gpu: &Gpu) -> Result<Builtin> {
    let entry =
        |binding| LayoutEntry::new(binding, BindingType::StorageBuffer, ShaderStages::COMPUTE);
    let [check, clamp] = ["main", "clamp_counter"].map(|name| [(ShaderStage::Compute, name)]);
    let (label, code) = ("drp2 indirect checks", [KERNEL, OUR_PART].concat());
    Builtin::new(gpu, label, &code, &[0, 1, 2].map(entry), &[&check, &clamp])
}

impl Vulkan {
    /// Makes room for a list's indirect draws, and for this many indirect dispatches.
    pub(crate) fn prepare_indirect(&mut self, list: &CommandList, dispatches: usize) -> Result {
        let (gpu, indirect) = (&self.gpu, &mut self.indirect);
        let builtin = match &mut indirect.builtin {
            Some(builtin) => builtin,
            absent => absent.insert(create_builtin(gpu)?),
        };
        for pipeline in &mut builtin.pipelines {
            pipeline.prepare(gpu, &mut self.pipelines.cache, Key::default())?;
        }
        let draws = &list.indirect_draws;
        let counters = draws.iter().filter_map(|draws| counter_distance(gpu, draws)).count();
        builtin.layout.reserve(gpu, dispatches + draws.len() + counters)?;

        let pass_bytes =
            |run: Run| draws[run.range()].iter().map(|d| footprint_bytes(gpu, d)).sum();
        let passes = list.render_passes.iter().map(|pass| pass_bytes(pass.indirect_draws));
        let size_bytes = passes.fold(DISPATCH_BYTES, u64::max);
        if indirect.workspace.scratch.as_ref().is_none_or(|old| old.capacity_bytes < size_bytes) {
            let block = self.store.block(gpu, Purpose::Buffer, size_bytes)?;
            gpu.name(block.raw, "drp2 checked arguments");
            indirect.shed_scratch();
            (indirect.workspace.scratch, indirect.workspace.history) =
                (Some(block), History::default());
        }
        indirect.plans.clear();
        indirect.plans.resize(draws.len(), Plan::default());
        Ok(())
    }

    /// lavapipe (seen in Mesa 22.3) ignores the index buffer's offset in an indirect draw. This finds
    /// those that have one, in the pass that `ops` start with.
    pub(crate) fn plan_index_shifts(&mut self, list: &CommandList, ops: &[Op]) {
        if self.gpu.adapter.info.kind != AdapterKind::Software {
            return;
        }
        let mut shifted = None;
        for op in ops {
            match *op {
                Op::SetIndexBuffer { buffer, offset_bytes, format, .. } => {
                    shifted = (offset_bytes > 0).then_some((buffer, offset_bytes, format));
                }
                Op::DrawIndirect(index) if list.indirect_draws[index as usize].is_indexed => {
                    self.indirect.plans[index as usize].shifted = shifted;
                }
                Op::EndRenderPass => break,
                _ => {}
            }
        }
    }

    /// Checks the indirect draws of a pass, in one step. Changes all that is bound for compute.
    pub(crate) fn check_draws(
        &mut self,
        commands: vk::CommandBuffer,
        list: &CommandList,
        run: Run,
    ) {
        let all = &list.indirect_draws[run.range()];
        let counters = all.iter().filter_map(|draws| Some(draws.counter?.0));
        self.begin_checks(commands, all.iter().map(|draws| draws.buffer).chain(counters));

        self.bind_kernel(commands, Kernel::Check);
        let mut offset_bytes = 0;
        for (index, draws) in run.range().zip(all) {
            let plan = &mut self.indirect.plans[index];
            plan.offset_bytes = offset_bytes;
            let shift = plan.shifted.map_or(0, |(_, at, format)| at / format.size_bytes());
            let (job, inputs) = self.job_for(draws);
            let output = offset_bytes..offset_bytes + draws.size_bytes();
            self.run_kernel(
                commands,
                job.shifting_indices(shift as u32),
                job.workgroups(),
                inputs,
                output,
            );
            offset_bytes += footprint_bytes(&self.gpu, draws);
        }
        for (index, draws) in run.range().zip(all) {
            if let Some(distance) = counter_distance(&self.gpu, draws) {
                let start = self.indirect.plans[index].offset_bytes + distance;
                let (job, inputs) = self.job_for(draws);
                self.bind_kernel(commands, Kernel::ClampCounter);
                self.run_kernel(commands, job, 1, inputs, start..start + WORD_BYTES);
            }
        }
    }

    /// Checks a dispatch into the start of the scratch memory. Changes all that is bound for compute.
    pub(crate) fn check_dispatch(
        &mut self,
        commands: vk::CommandBuffer,
        buffer: Slot<kind::Buffer>,
        offset_bytes: u64,
    ) {
        self.begin_checks(commands, [buffer].into_iter());
        let (source, start) = self.input(buffer, offset_bytes, DISPATCH_BYTES);
        let limit = self.gpu.adapter.capabilities.limits.max_compute_workgroups_per_dimension;
        self.bind_kernel(commands, Kernel::Check);
        self.run_kernel(
            commands,
            Job::dispatch(limit, start, 0),
            1,
            [source; 2],
            0..DISPATCH_BYTES,
        );
    }

    /// Records one of a list's indirect draws, from its checked copy.
    pub(crate) fn draw_checked(
        &self,
        commands: vk::CommandBuffer,
        list: &CommandList,
        index: usize,
    ) {
        let (device, draws) = (&self.gpu.device, &list.indirect_draws[index]);
        let (raw, Plan { offset_bytes: at, shifted }) =
            (self.indirect.scratch(), self.indirect.plans[index]);
        let (count, stride) = (draws.count, draws.stride_bytes());
        // SAFETY: the pass has its state, and the kernels have made the arguments and counter valid.
        unsafe {
            let bind_indices = |buffer: Slot<kind::Buffer>, offset_bytes, format| {
                let raw = self.buffers[buffer].block.raw;
                device.cmd_bind_index_buffer(commands, raw, offset_bytes, conv::index_type(format));
            };
            shifted.inspect(|&(buffer, _, format)| bind_indices(buffer, 0, format));
            match (counter_distance(&self.gpu, draws), draws.is_indexed) {
                (None, false) => device.cmd_draw_indirect(commands, raw, at, count, stride),
                (None, true) => device.cmd_draw_indexed_indirect(commands, raw, at, count, stride),
                (Some(distance), false) => device.cmd_draw_indirect_count(
                    commands,
                    raw,
                    at,
                    raw,
                    at + distance,
                    count,
                    stride,
                ),
                (Some(distance), true) => device.cmd_draw_indexed_indirect_count(
                    commands,
                    raw,
                    at,
                    raw,
                    at + distance,
                    count,
                    stride,
                ),
            }
            shifted.inspect(|&(buffer, at, format)| bind_indices(buffer, at, format));
        }
    }

    fn begin_checks(
        &mut self,
        commands: vk::CommandBuffer,
        inputs: impl Iterator<Item = Slot<kind::Buffer>>,
    ) {
        self.barriers.begin(Domain::Compute);
        self.barriers.access(&mut self.indirect.workspace.history, true);
        inputs.for_each(|slot| self.barriers.access(&mut self.buffers[slot].history, false));
        self.barriers.record(&self.gpu.device, commands);
    }

    /// A binding that holds some bytes of a buffer, and where in it they start.
    fn input(
        &self,
        buffer: Slot<kind::Buffer>,
        offset_bytes: u64,
        size_bytes: u64,
    ) -> (Descriptor, u64) {
        let (raw, start) = (self.buffers[buffer].block.raw, offset_bytes % ALIGNMENT);
        (Descriptor::buffer(raw, offset_bytes - start, start + size_bytes), start)
    }

    fn job_for(&self, draws: &IndirectDraw) -> (Job, [Descriptor; 2]) {
        let source = self.input(draws.buffer, draws.offset_bytes, draws.size_bytes());
        let counter =
            draws.counter.map_or(source, |(buffer, at)| self.input(buffer, at, WORD_BYTES));
        (Job::draws(draws, source.1, counter.1, 0), [source.0, counter.0])
    }

    fn bind_kernel(&self, commands: vk::CommandBuffer, kernel: Kernel) {
        let pipeline = &self.indirect.builtin.as_ref().expect(PREPARED).pipelines[kernel as usize];
        // SAFETY: the command buffer is recording, and the pipeline lasts as long as the backend.
        unsafe {
            self.gpu.device.cmd_bind_pipeline(commands, COMPUTE, pipeline.variant(Key::default()))
        };
    }

    /// Each run binds only the scratch bytes that it writes, so runs need no barrier between them.
    fn run_kernel(
        &mut self,
        commands: vk::CommandBuffer,
        job: Job,
        workgroups: u32,
        [source, counter]: [Descriptor; 2],
        output: Range<u64>,
    ) {
        let output =
            Descriptor::buffer(self.indirect.scratch(), output.start, output.end - output.start);
        let (gpu, builtin) = (&self.gpu, self.indirect.builtin.as_mut().expect(PREPARED));
        let set = builtin.layout.write_set(gpu, &[source, counter, output]);
        self.indirect.workspace.sets.push_back((self.barriers.step(), set));
        builtin.bind_set(gpu, commands, COMPUTE, set);
        let (layout, stage) = (builtin.pipelines[0].layout, vk::ShaderStageFlags::COMPUTE);
        // SAFETY: a kernel is bound, and `max_indirect_draws` keeps the workgroups within the limit.
        unsafe {
            gpu.device.cmd_push_constants(commands, layout, stage, 0, bytemuck::bytes_of(&job));
            gpu.device.cmd_dispatch(commands, workgroups, 1, 1);
        }
    }
}
