//! Turns a command list into Vulkan commands. This is the hot loop: a draw costs table look-ups by
//! index and the driver's own calls, and nothing else.

use ash::vk;
use drp2_core::{
    Limits, Rect, Viewport,
    list::{Access, CommandList, Op, RenderPass, Run, Transfer},
};

use crate::{
    Vulkan,
    barrier::Domain,
    conv,
    pipeline::{Key, Pipeline},
};

const KEPT: vk::RenderingFlags = vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS;
const PIPELINE_FIRST: &str = "a list sets a pipeline before all that depends on it";

/// What the command buffer has bound. Vulkan keeps it from pass to pass, though a list does not.
#[derive(Default)]
pub(crate) struct Bound {
    /// By bind point.
    pipelines: [vk::Pipeline; 2],
    viewport: Option<Viewport>,
    scissor: Option<Rect>,
}

/// Sets `known` to `value`, and says whether that changed it.
#[inline]
fn change<T: PartialEq + Copy>(known: &mut T, value: T) -> bool {
    std::mem::replace(known, value) != value
}

impl Vulkan {
    /// Records a list that has been [prepared](Self::prepare). With `may_keep`, a pass that repeats
    /// runs from the commands that were [kept](crate::repeat) for it.
    pub(crate) fn record(
        &mut self,
        commands: vk::CommandBuffer,
        list: &CommandList,
        may_keep: bool,
    ) {
        let label = |run: Run| &list.labels[run.range()];
        let mut bound = Bound::default();
        let mut ops = list.ops.iter();
        while let Some(op) = ops.next() {
            let mut span_is_open = false;
            match *op {
                Op::BeginRenderPass(index) => {
                    let pass = &list.render_passes[index as usize];
                    span_is_open = self.gpu.begin_span(commands, label(pass.label));
                    if let Some(set) = pass.occlusion_queries {
                        self.reset_occlusion_queries(commands, set, ops.as_slice());
                    }
                    if !pass.indirect_draws.range().is_empty() {
                        self.plan_index_shifts(list, ops.as_slice());
                        // The checks bind a compute pipeline.
                        bound = Bound::default();
                    }
                    let (draws, rest) = ops.as_slice().split_at(pass.op_count as usize);
                    ops = rest[1..].iter();
                    match may_keep.then(|| self.kept_draws(list, pass, draws)).flatten() {
                        Some(place) => {
                            self.begin_rendering(commands, list, pass, KEPT);
                            let kept = self.repeats.run(place, self.barriers.step());
                            // SAFETY: it holds these very draws, of live objects, for these formats.
                            unsafe { self.gpu.device.cmd_execute_commands(commands, &[kept]) };
                            bound = Bound::default();
                        }
                        None => {
                            self.begin_rendering(commands, list, pass, vk::RenderingFlags::empty());
                            self.record_draws(commands, list, pass, draws, &mut bound);
                        }
                    }
                    // SAFETY: the pass has begun.
                    unsafe { self.gpu.device.cmd_end_rendering(commands) };
                    let colors = &list.pass_colors[pass.colors.range()];
                    self.copy_from_stand_ins(commands, colors, pass.render_area);
                }
                Op::BeginComputePass { label: name } => {
                    span_is_open = self.gpu.begin_span(commands, label(name));
                    self.record_dispatches(commands, list, &mut ops, &mut bound);
                }
                Op::Transfer(index) => {
                    let transfer = &list.transfers[index as usize];
                    self.transfer(commands, transfer);
                    if matches!(transfer, Transfer::GenerateMips(_)) {
                        bound = Bound::default();
                    }
                }
                Op::WriteTimestamp { set, index } => self.write_timestamp(commands, set, index),
                Op::Replay(recording) => {
                    self.replay(commands, recording);
                    bound = Bound::default();
                }
                _ => unreachable!("{op:?} is recorded only inside a pass"),
            }
            if span_is_open {
                self.gpu.end_span(commands);
            }
        }
        self.collect_queries(commands);
    }

    /// Records the inside of a render pass.
    pub(crate) fn record_draws(
        &self,
        commands: vk::CommandBuffer,
        list: &CommandList,
        pass: &RenderPass,
        ops: &[Op],
        bound: &mut Bound,
    ) {
        const GRAPHICS: vk::PipelineBindPoint = vk::PipelineBindPoint::GRAPHICS;
        let (device, formats) = (&self.gpu.device, pass.formats);
        let (mut pipeline, mut layout) = (None, vk::PipelineLayout::null());
        let queries = pass.occlusion_queries.map(|set| self.queries.sets[set].pool);
        let (queries, mut query) = (queries.unwrap_or_default(), 0);
        for op in ops {
            // SAFETY: the list is valid as `drp2_core::list` describes, and its pass has begun.
            unsafe {
                match *op {
                    Op::SetBindGroup { .. } => self.bind(commands, list, GRAPHICS, layout, op),
                    Op::SetVertexBuffer { index, buffer, offset_bytes, size_bytes } => {
                        let buffer = &self.buffers[buffer];
                        let (first, raw) = (index.into(), [buffer.block.raw]);
                        if size_bytes > 0 && offset_bytes + size_bytes == buffer.size_bytes() {
                            device.cmd_bind_vertex_buffers(commands, first, &raw, &[offset_bytes]);
                        } else {
                            // Vulkan wants even an empty range to start inside the buffer.
                            let offset = [if size_bytes == 0 { 0 } else { offset_bytes }];
                            let size = Some(&[size_bytes][..]);
                            device.cmd_bind_vertex_buffers2(
                                commands, first, &raw, &offset, size, None,
                            );
                        }
                    }
                    Op::SetIndexBuffer { format, buffer, offset_bytes, .. } => {
                        let (raw, format) =
                            (self.buffers[buffer].block.raw, conv::index_type(format));
                        device.cmd_bind_index_buffer(commands, raw, offset_bytes, format);
                    }
                    Op::Draw { vertex_count, instance_count, first_vertex, first_instance } => {
                        device.cmd_draw(
                            commands,
                            vertex_count,
                            instance_count,
                            first_vertex,
                            first_instance,
                        )
                    }
                    Op::DrawIndexed {
                        index_count,
                        instance_count,
                        first_index,
                        base_vertex,
                        first_instance,
                    } => device.cmd_draw_indexed(
                        commands,
                        index_count,
                        instance_count,
                        first_index,
                        base_vertex,
                        first_instance,
                    ),
                    Op::SetRenderPipeline(slot) => {
                        let next = *pipeline.insert(&self.pipelines.render[slot]);
                        layout = next.layout;
                        let key = Key { formats, unfiltered: &[] };
                        self.bind_variant(commands, GRAPHICS, next, key, bound);
                    }
                    Op::SetUnfiltered(run) => {
                        let key = Key { formats, unfiltered: &list.unfiltered[run.range()] };
                        self.bind_variant(
                            commands,
                            GRAPHICS,
                            pipeline.expect(PIPELINE_FIRST),
                            key,
                            bound,
                        );
                    }
                    Op::SetViewport(index) => {
                        let viewport = list.viewports[index as usize];
                        if change(&mut bound.viewport, Some(viewport)) {
                            device.cmd_set_viewport(commands, 0, &[conv::viewport(viewport)]);
                        }
                    }
                    Op::SetScissor(scissor) => {
                        if change(&mut bound.scissor, Some(scissor)) {
                            device.cmd_set_scissor(commands, 0, &[conv::rect(scissor)]);
                        }
                    }
                    Op::SetBlendConstant(color) => device.cmd_set_blend_constants(commands, &color),
                    Op::SetStencilReference(reference) => {
                        let faces = vk::StencilFaceFlags::FRONT_AND_BACK;
                        device.cmd_set_stencil_reference(commands, faces, reference);
                    }
                    Op::SetPushConstants(run) => self.push(commands, list, GRAPHICS, layout, run),
                    Op::DrawIndirect(index) => self.draw_checked(commands, list, index as usize),
                    Op::BeginOcclusionQuery(index) => {
                        query = index;
                        device.cmd_begin_query(commands, queries, query, Default::default());
                    }
                    Op::EndOcclusionQuery => device.cmd_end_query(commands, queries, query),
                    _ => unreachable!("{op:?} is never recorded in a render pass"),
                }
            }
        }
    }

    /// Records up to the end of the compute pass.
    fn record_dispatches(
        &mut self,
        commands: vk::CommandBuffer,
        list: &CommandList,
        ops: &mut std::slice::Iter<Op>,
        bound: &mut Bound,
    ) {
        const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
        let (mut pipeline, mut layout) = (None, vk::PipelineLayout::null());
        // To be set again after the check of an indirect dispatch.
        let (mut groups, mut constants) = ([None; Limits::BIND_GROUPS], None);
        for op in ops {
            match *op {
                Op::SetBindGroup { index, .. } => {
                    groups[usize::from(index)] = Some(op);
                    self.bind(commands, list, COMPUTE, layout, op);
                }
                Op::SetPushConstants(run) => {
                    self.push(commands, list, COMPUTE, layout, *constants.insert(run));
                }
                Op::SetComputePipeline(slot) => {
                    let next = &self.pipelines.compute[slot];
                    (pipeline, layout) = (Some(slot), next.layout);
                    self.bind_variant(commands, COMPUTE, next, Key::default(), bound);
                }
                Op::SetUnfiltered(run) => {
                    let pipeline = &self.pipelines.compute[pipeline.expect(PIPELINE_FIRST)];
                    let key = Key { unfiltered: &list.unfiltered[run.range()], ..Key::default() };
                    self.bind_variant(commands, COMPUTE, pipeline, key, bound);
                }
                Op::Dispatch { workgroups: [x, y, z], uses } => {
                    self.begin_dispatch(commands, list, list.dispatch_uses[uses as usize]);
                    // SAFETY: the list has set the pipeline and its groups, and the counts are checked.
                    unsafe { self.gpu.device.cmd_dispatch(commands, x, y, z) };
                }
                Op::DispatchIndirect { buffer, offset_bytes, uses } => {
                    let uses = list.dispatch_uses[uses as usize];
                    self.zero_unwritten(commands, list, uses, Access::empty());
                    self.check_dispatch(commands, buffer, offset_bytes);
                    self.declare(list, uses, Domain::IndirectCompute);
                    self.indirect.declare_read(&mut self.barriers);
                    let device = &self.gpu.device;
                    self.barriers.record(device, commands);

                    let variant = bound.pipelines[COMPUTE.as_raw() as usize];
                    // SAFETY: it was bound before the check.
                    unsafe { device.cmd_bind_pipeline(commands, COMPUTE, variant) };
                    let count =
                        self.pipelines.compute[pipeline.expect(PIPELINE_FIRST)].group_count();
                    for group in groups[..count].iter().flatten() {
                        self.bind(commands, list, COMPUTE, layout, group);
                    }
                    constants.inspect(|&run| self.push(commands, list, COMPUTE, layout, run));
                    // SAFETY: the list's state is back, and the kernel has checked the counts.
                    unsafe { device.cmd_dispatch_indirect(commands, self.indirect.scratch(), 0) };
                }
                Op::EndComputePass => return,
                _ => unreachable!("{op:?} is never recorded in a compute pass"),
            }
        }
    }

    #[inline]
    fn bind_variant(
        &self,
        commands: vk::CommandBuffer,
        point: vk::PipelineBindPoint,
        pipeline: &Pipeline,
        key: Key,
        bound: &mut Bound,
    ) {
        let raw = pipeline.variant(key);
        if change(&mut bound.pipelines[point.as_raw() as usize], raw) {
            // SAFETY: the list holds the pipeline alive, and the variant suits the pass.
            unsafe { self.gpu.device.cmd_bind_pipeline(commands, point, raw) };
        }
    }

    #[inline]
    fn push(
        &self,
        commands: vk::CommandBuffer,
        list: &CommandList,
        point: vk::PipelineBindPoint,
        layout: vk::PipelineLayout,
        constants: Run,
    ) {
        let (stages, bytes) = (conv::stages_at(point), &list.push_constants[constants.range()]);
        // SAFETY: they are whole words, and every layout has room for all that a list may set.
        unsafe { self.gpu.device.cmd_push_constants(commands, layout, stages, 0, bytes) };
    }

    /// Records an [`Op::SetBindGroup`].
    #[inline(always)]
    fn bind(
        &self,
        commands: vk::CommandBuffer,
        list: &CommandList,
        point: vk::PipelineBindPoint,
        layout: vk::PipelineLayout,
        op: &Op,
    ) {
        let Op::SetBindGroup { index, group, offset_count, first_offset } = *op else {
            return;
        };
        let sets = [self.bindings.set(group)];
        let offsets = &list.dynamic_offsets[first_offset as usize..][..offset_count.into()];
        let device = &self.gpu.device;
        // SAFETY: the list sets a group only after a pipeline that has its layout in this slot.
        unsafe {
            device.cmd_bind_descriptor_sets(commands, point, layout, index.into(), &sets, offsets)
        };
    }
}
