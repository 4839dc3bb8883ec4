//! Keeps the native commands of render passes that repeat unchanged.
//!
//! Many frames draw the same things with other contents in their buffers. When a large pass comes
//! a second time, its draws go into a secondary command buffer. From then on, comparing the ops takes
//! the place of the driver's calls. Barriers, zeroing and attachments are still derived each time.

use std::hash::{BuildHasher, Hash, Hasher};

use ash::vk;
use drp2_core::{
    AnyHandle, Result, kind,
    list::{AttachmentFormats, CommandList, Op, RenderPass, Run},
};
use foldhash::{HashMap, fast::FixedState};

use crate::{
    Vulkan,
    barrier::Step,
    commands::{Commands, Lifespan},
    gpu::Gpu,
};

/// A smaller pass is quicker to record than to look up and run apart.
const FEWEST_OPS: usize = 256;
/// Bounds the memory of all kept passes, ours and the driver's.
const MOST_OPS: usize = 1 << 22;
/// One for each bit of a mask.
const MOST_PASSES: usize = 64;
const MOST_SHAPES: usize = 1024;
/// Keeping a pass in vain costs about half a recording, so it is tried ever more rarely.
const LONGEST_PAUSE: u32 = 256;

/// Passes of one shape are probably the same. Only comparing them says so.
#[derive(Default)]
struct Shape {
    /// Its place among the kept passes.
    kept: Option<usize>,
    /// How many more times it must come before it is kept.
    countdown: u32,
    /// The latest countdown's length.
    pause: u32,
    /// Whether it has come since the last sweep.
    is_recent: bool,
}

struct Kept {
    shape: u64,
    formats: AttachmentFormats,
    /// The ops, with only the side tables that they use.
    copy: CommandList,
    commands: Commands,
    /// No later step runs it.
    last_step: Step,
    runs: u32,
}

#[derive(Default)]
pub(crate) struct Repeats {
    shapes: HashMap<u64, Shape>,
    kept: Vec<Option<Kept>>,
    op_count: usize,
    /// For each slot of a buffer, a group and a pipeline, a bit for each kept pass that may name it.
    named_by: [Vec<u64>; 3],
    retired: Vec<(Step, Commands)>,
}

impl Vulkan {
    /// A command buffer that holds the draws of `pass`, if it is worth having one.
    #[inline]
    pub(crate) fn kept_draws(
        &mut self,
        list: &CommandList,
        pass: &RenderPass,
        ops: &[Op],
    ) -> Option<usize> {
        // The others depend on queries and scratch memory, which change from one time to the next.
        let is_plain = pass.occlusion_queries.is_none() && pass.indirect_draws.range().is_empty();
        if is_plain && ops.len() >= FEWEST_OPS { self.find_or_keep(list, pass, ops) } else { None }
    }

    #[inline(never)]
    fn find_or_keep(&mut self, list: &CommandList, pass: &RenderPass, ops: &[Op]) -> Option<usize> {
        let (repeats, key) = (&mut self.repeats, shape_of(list, pass, ops));
        let Some(shape) = repeats.shapes.get_mut(&key) else {
            if repeats.shapes.len() >= MOST_SHAPES {
                repeats.shapes.retain(|_, shape| shape.kept.is_some());
            }
            repeats.shapes.insert(key, Shape { is_recent: true, ..Shape::default() });
            return None;
        };
        shape.is_recent = true;
        if let Some(place) = shape.kept {
            if repeats.kept[place].as_ref()?.holds(list, pass, ops) {
                return Some(place);
            }
            repeats.retire(place);
            return None;
        }
        if shape.countdown > 0 {
            shape.countdown -= 1;
            return None;
        }
        let place = repeats.kept.iter().position(Option::is_none).unwrap_or(repeats.kept.len());
        if place == MOST_PASSES || repeats.op_count + ops.len() > MOST_OPS {
            return None;
        }
        // With no memory for this, the pass is recorded as any other.
        let commands = self.record_secondary(list, pass, ops).ok()?;
        self.repeats.keep(place, key, commands, list, pass, ops);
        Some(place)
    }

    fn record_secondary(
        &self,
        list: &CommandList,
        pass: &RenderPass,
        ops: &[Op],
    ) -> Result<Commands> {
        let commands = Commands::new(&self.gpu, Lifespan::Replayed)?;
        let recorded = commands.begin_inside(&self.gpu, pass.formats).and_then(|()| {
            self.record_draws(commands.raw, list, pass, ops, &mut Default::default());
            commands.end(&self.gpu)
        });
        recorded.inspect_err(|_| commands.destroy(&self.gpu)).map(|()| commands)
    }
}

impl Repeats {
    fn keep(
        &mut self,
        place: usize,
        shape: u64,
        commands: Commands,
        list: &CommandList,
        pass: &RenderPass,
        ops: &[Op],
    ) {
        let mut copy = CommandList { ops: Vec::with_capacity(ops.len()), ..CommandList::default() };
        for op in ops {
            copy_op(list, *op, &mut copy);
            let (table, slot) = match *op {
                Op::SetVertexBuffer { buffer, .. } | Op::SetIndexBuffer { buffer, .. } => {
                    (0, buffer.index())
                }
                Op::SetBindGroup { group, .. } => (1, group.index()),
                Op::SetRenderPipeline(pipeline) => (2, pipeline.index()),
                _ => continue,
            };
            let masks = &mut self.named_by[table];
            masks.resize(masks.len().max(slot + 1), 0);
            masks[slot] |= 1 << place;
        }
        self.op_count += ops.len();
        self.shapes.entry(shape).or_default().kept = Some(place);
        self.kept.resize_with(self.kept.len().max(place + 1), || None);
        let formats = pass.formats;
        self.kept[place] = Some(Kept { shape, formats, copy, commands, last_step: 0, runs: 0 });
    }

    /// The command buffer of a kept pass, for `step` to run.
    pub(crate) fn run(&mut self, place: usize, step: Step) -> vk::CommandBuffer {
        let kept = self.kept[place].as_mut().expect("it has just been found");
        (kept.last_step, kept.runs) = (step, kept.runs.saturating_add(1));
        kept.commands.raw
    }

    /// Gives up the passes that name an object, since its slot may come to mean another.
    #[inline]
    pub(crate) fn forget(&mut self, object: AnyHandle) {
        let named = (object.downcast::<kind::Buffer>().map(|it| (0, it.slot().index())))
            .or_else(|| object.downcast::<kind::BindGroup>().map(|it| (1, it.slot().index())))
            .or_else(|| object.downcast::<kind::RenderPipeline>().map(|it| (2, it.slot().index())));
        let mask = named.and_then(|(table, slot)| self.named_by[table].get_mut(slot));
        let mut places = mask.map_or(0, std::mem::take);
        while places != 0 {
            self.retire(places.trailing_zeros() as usize);
            places &= places - 1;
        }
    }

    fn retire(&mut self, place: usize) {
        const RUNS_THAT_PAY: u32 = 3;
        let Some(kept) = self.kept[place].take() else { return };
        self.op_count -= kept.copy.ops.len();
        let shape = self.shapes.entry(kept.shape).or_default();
        let longer = (4 * shape.pause).clamp(4, LONGEST_PAUSE);
        shape.pause = if kept.runs >= RUNS_THAT_PAY { 0 } else { longer };
        (shape.kept, shape.countdown) = (None, shape.pause);
        self.retired.push((kept.last_step, kept.commands));
    }

    /// Gives up what has not come since the last sweep.
    pub(crate) fn sweep(&mut self) {
        for place in 0..self.kept.len() {
            if self.kept[place].as_ref().is_some_and(|kept| !self.shapes[&kept.shape].is_recent) {
                self.retire(place);
            }
        }
        self.shapes.retain(|_, shape| std::mem::take(&mut shape.is_recent));
    }

    /// Destroys what has been given up, once it has completed.
    #[inline]
    pub(crate) fn release(&mut self, gpu: &Gpu, completed: Step) {
        let done = self.retired.extract_if(.., |(step, _)| *step <= completed);
        done.for_each(|(_, commands)| commands.destroy(gpu));
    }

    pub(crate) fn destroy_all(&mut self, gpu: &Gpu) {
        (0..self.kept.len()).for_each(|place| self.retire(place));
        self.release(gpu, Step::MAX);
    }

    /// How many times the passes that are kept now have run.
    #[cfg(test)]
    pub(crate) fn runs(&self) -> u32 {
        self.kept.iter().flatten().map(|kept| kept.runs).sum()
    }
}

impl Kept {
    fn holds(&self, list: &CommandList, pass: &RenderPass, ops: &[Op]) -> bool {
        (self.formats, self.copy.ops.len()) == (pass.formats, ops.len())
            && self
                .copy
                .ops
                .iter()
                .zip(ops)
                .all(|(old, new)| is_same((&self.copy, old), (list, new)))
    }
}

/// A hash of a few of the ops.
fn shape_of(list: &CommandList, pass: &RenderPass, ops: &[Op]) -> u64 {
    const SAMPLES: usize = 8;
    // Several in a row, as a draw takes several.
    const RUN: usize = 4;
    let mut hasher = FixedState::default().build_hasher();
    (pass.formats, ops.len()).hash(&mut hasher);
    for op in ops.chunks(ops.len() / SAMPLES).flat_map(|part| part.iter().take(RUN)) {
        match *op {
            Op::SetRenderPipeline(slot) => slot.hash(&mut hasher),
            Op::SetBindGroup { group, offset_count, first_offset, .. } => {
                (group, offsets(list, first_offset, offset_count)).hash(&mut hasher);
            }
            Op::SetVertexBuffer { buffer, offset_bytes, .. } => {
                (buffer, offset_bytes).hash(&mut hasher)
            }
            Op::SetPushConstants(run) => list.push_constants[run.range()].hash(&mut hasher),
            Op::SetScissor(area) => (area.x, area.y).hash(&mut hasher),
            Op::Draw { first_vertex: first, first_instance, .. }
            | Op::DrawIndexed { first_index: first, first_instance, .. } => {
                (first, first_instance).hash(&mut hasher)
            }
            _ => {}
        }
    }
    hasher.finish()
}

#[inline]
fn offsets(list: &CommandList, first: u32, count: u8) -> &[u32] {
    &list.dynamic_offsets[first as usize..][..count.into()]
}

/// Whether two ops do the same, wherever their data lies in their lists.
#[inline(always)]
fn is_same((a, old): (&CommandList, &Op), (b, new): (&CommandList, &Op)) -> bool {
    match (*old, *new) {
        (
            Op::SetBindGroup { index, group, offset_count: count, first_offset: x },
            Op::SetBindGroup { index: i, group: g, offset_count: n, first_offset: y },
        ) => {
            (index, group, count) == (i, g, n)
                && (count == 0 || offsets(a, x, n).iter().eq(offsets(b, y, n)))
        }
        (Op::SetViewport(x), Op::SetViewport(y)) => {
            a.viewports[x as usize] == b.viewports[y as usize]
        }
        (Op::SetPushConstants(x), Op::SetPushConstants(y)) => {
            a.push_constants[x.range()] == b.push_constants[y.range()]
        }
        (Op::SetUnfiltered(x), Op::SetUnfiltered(y)) => {
            a.unfiltered[x.range()] == b.unfiltered[y.range()]
        }
        _ => old == new,
    }
}

/// Adds an op of `from` to `to`, with its data.
fn copy_op(from: &CommandList, mut op: Op, to: &mut CommandList) {
    fn append<T: Copy>(items: &[T], table: &mut Vec<T>) -> Run {
        table.extend_from_slice(items);
        Run::since(table.len() - items.len(), table)
    }
    match &mut op {
        Op::SetBindGroup { offset_count, first_offset: first, .. } => {
            *first = append(offsets(from, *first, *offset_count), &mut to.dynamic_offsets).start;
        }
        Op::SetViewport(at) => {
            *at = append(&[from.viewports[*at as usize]], &mut to.viewports).start
        }
        Op::SetPushConstants(run) => {
            *run = append(&from.push_constants[run.range()], &mut to.push_constants)
        }
        Op::SetUnfiltered(run) => *run = append(&from.unfiltered[run.range()], &mut to.unfiltered),
        _ => {}
    }
    to.ops.push(op);
}
