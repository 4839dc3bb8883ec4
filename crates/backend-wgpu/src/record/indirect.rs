//! Indirect work. Its arguments are hostile, so the GPU takes them only from a checked copy, in which
//! work that must be skipped is zeros. A counter is applied by the same check.
//!
//! lavapipe (seen in Mesa 22.3) ignores the index buffer's offset in an indirect draw. So the buffer
//! is bound from its start, and the check adds that offset to each first index.

use drp2_core::{
    Result, Slot, kind,
    list::{CommandList, DISPATCH_BYTES, IndirectDraw, Op, Run},
};
use drp2_shader::indirect::Job;

use super::{
    Recorder,
    kernel::{Kernel, Window},
};

/// The arguments of a pass's indirect draws, end to end.
pub(super) struct CheckedDraws {
    buffer: wgpu::Buffer,
    /// The place of the first among the list's indirect draws.
    first: u32,
}

/// Of the pass that is being recorded. The next one takes over its memory.
#[derive(Default)]
pub(super) struct Plan {
    /// Where each draw's checked arguments start.
    offsets_bytes: Vec<u64>,
    batches: Vec<Batch>,
}

impl CheckedDraws {
    pub(super) fn arguments(&self, plan: &Plan, index: u32) -> (&wgpu::Buffer, u64) {
        (&self.buffer, plan.offsets_bytes[(index - self.first) as usize])
    }
}

/// What one dispatch checks.
#[derive(Clone, Copy)]
struct Batch {
    draws: IndirectDraw,
    index_shift: u32,
    /// Where the checked arguments go, in bytes.
    at: u64,
}

impl Batch {
    /// Whether the two can be one, as in a loop over the draws in a buffer.
    fn leads_to(&self, next: &Self, most_draws: u32) -> bool {
        let offset_bytes = self.draws.offset_bytes + self.draws.size_bytes();
        self.draws.counter.is_none()
            && self.draws.count + next.draws.count <= most_draws
            && self.index_shift == next.index_shift
            && next.draws == IndirectDraw { offset_bytes, count: next.draws.count, ..self.draws }
    }
}

impl Recorder<'_> {
    /// No pass writes to the arguments of its draws, so they are all checked before it begins.
    pub(super) fn check_draws(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        list: &CommandList,
        run: Run,
        ops: &[Op],
    ) -> Result<Option<CheckedDraws>> {
        if run.range().is_empty() {
            return Ok(None);
        }
        let most_draws = self.gpu.capabilities.limits.max_indirect_draws;
        let Plan { offsets_bytes, batches } = &mut self.helpers.indirect;
        offsets_bytes.clear();
        batches.clear();
        let (mut end, mut index_shift) = (0, 0);
        for op in ops {
            if let Op::SetIndexBuffer { format, offset_bytes, .. } = *op {
                index_shift = (offset_bytes / format.size_bytes()) as u32;
            }
            let Op::DrawIndirect(index) = *op else { continue };
            let draws = list.indirect_draws[index as usize];
            let index_shift = if draws.is_indexed { index_shift } else { 0 };
            let next = Batch { draws, index_shift, at: end };
            match batches.last_mut() {
                Some(last) if last.leads_to(&next, most_draws) => last.draws.count += draws.count,
                _ => batches.push(next),
            }
            offsets_bytes.push(end);
            end += draws.size_bytes();
        }

        let buffer = self.helpers.scratch.at_least(self.gpu, end)?;
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for nth in 0..batches.len() {
            let Batch { draws, index_shift, at } = self.helpers.indirect.batches[nth];
            let (counter, counter_at) = draws.counter.unwrap_or((draws.buffer, draws.offset_bytes));
            let [source, counter] =
                [draws.buffer, counter].map(|buffer| self.objects.buffers[buffer].clone());
            let (from, size) = (draws.offset_bytes, draws.size_bytes());
            let windows = [
                &Window::around(&source, from..from + size),
                &Window::around(&counter, counter_at..counter_at + 4),
                &Window::around(&buffer, at..at + size),
            ];
            let [source, counter, destination] = windows.map(|window| window.start_bytes.into());
            let job = Job::draws(&draws, source, counter, destination);
            self.check(&mut pass, job.shifting_indices(index_shift), &windows)?;
        }
        Ok(Some(CheckedDraws { buffer, first: run.start }))
    }

    /// Returns a buffer that starts with the checked arguments. It changes the pass's pipeline and
    /// first group, and runs inside the pass because an earlier dispatch there may write them.
    pub(super) fn check_dispatch(
        &mut self,
        pass: &mut wgpu::ComputePass,
        buffer: Slot<kind::Buffer>,
        offset_bytes: u64,
    ) -> Result<wgpu::Buffer> {
        let checked = self.helpers.scratch.at_least(self.gpu, DISPATCH_BYTES)?;
        let buffer = self.objects.buffers[buffer].clone();
        let source = Window::around(&buffer, offset_bytes..offset_bytes + DISPATCH_BYTES);
        let limit = self.gpu.capabilities.limits.max_compute_workgroups_per_dimension;
        let job = Job::dispatch(limit, source.start_bytes.into(), 0);
        self.check(pass, job, &[&source, &source, &Window::around(&checked, 0..DISPATCH_BYTES)])?;
        Ok(checked)
    }

    fn check(&mut self, pass: &mut wgpu::ComputePass, job: Job, windows: &[&Window; 3]) -> Result {
        let words: [u32; 8] = bytemuck::cast(job);
        self.dispatch_kernel(pass, Kernel::CheckIndirect, windows, &words, job.workgroups())
    }
}
