//! Draws, and the state that decides how each is made.

use std::sync::Arc;

use drp2_core::{
    IndexFormat, Limits, Result, Slot, StepMode, Viewport, kind,
    list::{AttachmentFormats, CommandList, IndirectDraw, Op},
};
use wgpu::util::RenderEncoder;

use super::{Recorder, bindings::Bindings, indirect::CheckedDraws};
use crate::{
    conv,
    pipeline::{Assembly, RenderKey, RenderPipeline, Variant},
    rewrite::Sprites,
};

/// Part of a vertex or index buffer.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub(super) buffer: Slot<kind::Buffer>,
    offset_bytes: u64,
    size_bytes: u64,
}

impl Range {
    pub(super) fn bytes(self) -> std::ops::Range<u64> {
        self.offset_bytes..self.offset_bytes + self.size_bytes
    }
}

#[derive(Default)]
pub(super) struct Draw {
    /// Vertices, or indices if there are any.
    pub(super) first: u32,
    pub(super) count: u32,
    pub(super) indices: Option<(Range, IndexFormat)>,
    pub(super) base_vertex: i32,
    first_instance: u32,
    instance_count: u32,
}

impl Draw {
    fn vertices(&self) -> std::ops::Range<u32> {
        self.first..self.first + self.count
    }

    fn instances(&self) -> std::ops::Range<u32> {
        self.first_instance..self.first_instance + self.instance_count
    }

    #[inline]
    pub(super) fn assembly(&self, pipeline: &RenderPipeline) -> Assembly {
        pipeline.assembly(self.indices.map(|(_, format)| format), self.count, self.instance_count)
    }
}

/// Where a pass's vertices come from and where they land.
#[derive(Default)]
pub(super) struct Geometry {
    pub(super) pipeline: Option<Slot<kind::RenderPipeline>>,
    pub(super) vertex_buffers: [Option<Range>; Limits::VERTEX_BUFFERS],
    indices: Option<(Range, IndexFormat)>,
    pub(super) viewport: Viewport,
}

impl Geometry {
    #[inline(always)]
    pub(super) fn update(&mut self, list: &CommandList, op: &Op) {
        match *op {
            Op::SetRenderPipeline(pipeline) => self.pipeline = Some(pipeline),
            Op::SetVertexBuffer { index, buffer, offset_bytes, size_bytes } => {
                self.vertex_buffers[usize::from(index)] =
                    Some(Range { buffer, offset_bytes, size_bytes });
            }
            Op::SetIndexBuffer { format, buffer, offset_bytes, size_bytes } => {
                self.indices = Some((Range { buffer, offset_bytes, size_bytes }, format));
            }
            Op::SetViewport(index) => self.viewport = list.viewports[index as usize],
            _ => {}
        }
    }

    #[inline(always)]
    pub(super) fn draw(&self, op: &Op) -> Option<Draw> {
        let (first, count, indices, base_vertex, first_instance, instance_count) = match *op {
            Op::Draw { vertex_count, instance_count, first_vertex, first_instance } => {
                (first_vertex, vertex_count, None, 0, first_instance, instance_count)
            }
            Op::DrawIndexed {
                index_count,
                instance_count,
                first_index,
                base_vertex,
                first_instance,
            } => (
                first_index,
                index_count,
                self.indices,
                base_vertex,
                first_instance,
                instance_count,
            ),
            _ => return None,
        };
        Some(Draw { first, count, indices, base_vertex, first_instance, instance_count })
    }
}

/// An open render pass, or the render bundles that stand for one.
pub(super) struct Drawing<'a, E> {
    list: &'a CommandList,
    pass: E,
    formats: AttachmentFormats,
    geometry: Geometry,
    bindings: Bindings,
    push_constants: &'a [u8],
    variant: Option<(Assembly, Arc<Variant<wgpu::RenderPipeline>>)>,
    /// A bit for each slot in which the native pass has the buffer that the list asked for.
    bound_vertex_buffers: u32,
}

/// Whether `op` is one that a pass can take and a bundle cannot, other than an indirect draw.
pub(super) fn is_pass_state(op: &Op) -> bool {
    use Op::*;
    matches!(op, SetViewport(_) | SetScissor(_) | SetBlendConstant(_) | SetStencilReference(_))
        || matches!(op, BeginOcclusionQuery(_) | EndOcclusionQuery)
}

pub(super) fn set_pass_state(pass: &mut wgpu::RenderPass, list: &CommandList, op: &Op) {
    match *op {
        Op::SetViewport(index) => {
            let Viewport { x, y, width, height, min_depth, max_depth } =
                list.viewports[index as usize];
            pass.set_viewport(x, y, width, height, min_depth, max_depth);
        }
        Op::SetScissor(to) => pass.set_scissor_rect(to.x, to.y, to.width, to.height),
        Op::SetBlendConstant(to) => pass.set_blend_constant(conv::color(to.map(f64::from))),
        Op::SetStencilReference(to) => pass.set_stencil_reference(to),
        Op::BeginOcclusionQuery(index) => pass.begin_occlusion_query(index),
        Op::EndOcclusionQuery => pass.end_occlusion_query(),
        _ => {}
    }
}

impl<'a> Drawing<'a, wgpu::RenderPass<'a>> {
    #[inline]
    pub(super) fn step(
        &mut self,
        recorder: &mut Recorder,
        op: &Op,
        checked: Option<&CheckedDraws>,
    ) -> Result {
        if is_pass_state(op) {
            set_pass_state(&mut self.pass, self.list, op);
        }
        match (*op, self.geometry.pipeline, checked) {
            (Op::DrawIndirect(index), Some(pipeline), Some(checked)) => {
                let draws = &self.list.indirect_draws[index as usize];
                let arguments = checked.arguments(&recorder.helpers.indirect, index);
                self.draw_indirect(recorder, pipeline, draws, arguments)
            }
            _ => self.encode(recorder, op),
        }
    }

    fn draw_indirect(
        &mut self,
        recorder: &mut Recorder,
        slot: Slot<kind::RenderPipeline>,
        draws: &IndirectDraw,
        (buffer, offset_bytes): (&wgpu::Buffer, u64),
    ) -> Result {
        // Only sprites depend on the counts, and they are never drawn this way.
        let indices = self.geometry.indices.filter(|_| draws.is_indexed);
        self.bind_pipeline(recorder, slot, &Draw { indices, ..Draw::default() })?;
        self.bind_vertex_buffers(recorder, slot, 0)?;
        match indices {
            None => self.pass.multi_draw_indirect(buffer, offset_bytes, draws.count),
            Some((Range { offset_bytes: 0, .. }, _)) => {
                self.pass.multi_draw_indexed_indirect(buffer, offset_bytes, draws.count);
            }
            // The checked arguments count indices from the start of the buffer.
            Some((range, format)) => {
                let from_start = recorder.objects.buffers[range.buffer].slice(..range.bytes().end);
                self.pass.set_index_buffer(from_start, conv::index_format(format));
                self.pass.multi_draw_indexed_indirect(buffer, offset_bytes, draws.count);
                self.bind_indices(recorder);
            }
        }
        Ok(())
    }
}

impl<'a, E: RenderEncoder<'a>> Drawing<'a, E> {
    pub(super) fn new(list: &'a CommandList, pass: E, formats: AttachmentFormats) -> Self {
        Self {
            list,
            pass,
            formats,
            geometry: Geometry::default(),
            bindings: Bindings::default(),
            push_constants: &[],
            variant: None,
            bound_vertex_buffers: 0,
        }
    }

    /// Moves on to an encoder that has no state, and returns the one before.
    pub(super) fn continue_in(&mut self, recorder: &Recorder, next: E) -> E {
        let last = std::mem::replace(&mut self.pass, next);
        (self.variant, self.bound_vertex_buffers) = (None, 0);
        self.bind_indices(recorder);
        if !self.push_constants.is_empty() {
            self.pass.set_immediates(0, self.push_constants);
        }
        last
    }

    /// Follows any step, and encodes those that a bundle can hold.
    #[inline(always)]
    pub(super) fn encode(&mut self, recorder: &mut Recorder, op: &Op) -> Result {
        self.geometry.update(self.list, op);
        if self.bindings.update(op) {
            self.variant = None;
        }
        match *op {
            Op::SetVertexBuffer { index, .. } => self.bound_vertex_buffers &= !(1 << index),
            Op::SetIndexBuffer { .. } => self.bind_indices(recorder),
            Op::SetPushConstants(run) => {
                self.push_constants = &self.list.push_constants[run.range()];
                self.pass.set_immediates(0, self.push_constants);
            }
            _ => {
                if let (Some(draw), Some(pipeline)) =
                    (self.geometry.draw(op), self.geometry.pipeline)
                {
                    self.draw(recorder, pipeline, &draw)?;
                }
            }
        }
        Ok(())
    }

    fn bind_indices(&mut self, recorder: &Recorder) {
        let Some((range, format)) = self.geometry.indices else { return };
        let (buffer, bytes) = (&recorder.objects.buffers[range.buffer], range.bytes());
        let format = conv::index_format(format);
        // wgpu zeroes what is bound and unwritten, and panics if that starts inside a word.
        let word = bytes.start - bytes.start % wgpu::COPY_BUFFER_ALIGNMENT;
        if word < bytes.start {
            self.pass.set_index_buffer(buffer.slice(word..bytes.end), format);
        }
        self.pass.set_index_buffer(buffer.slice(bytes), format);
    }

    #[inline(always)]
    fn draw(
        &mut self,
        recorder: &mut Recorder,
        slot: Slot<kind::RenderPipeline>,
        draw: &Draw,
    ) -> Result {
        if let Assembly::Sprites(sprites) = self.bind_pipeline(recorder, slot, draw)? {
            return self.draw_sprites(recorder, slot, draw, sprites);
        }
        self.bind_vertex_buffers(recorder, slot, 0)?;
        match draw.indices {
            Some(_) => self.pass.draw_indexed(draw.vertices(), draw.base_vertex, draw.instances()),
            None => self.pass.draw(draw.vertices(), draw.instances()),
        }
        Ok(())
    }

    #[inline(always)]
    fn bind_pipeline(
        &mut self,
        recorder: &mut Recorder,
        slot: Slot<kind::RenderPipeline>,
        draw: &Draw,
    ) -> Result<Assembly> {
        let pipeline = &mut recorder.objects.render_pipelines[slot];
        let assembly = draw.assembly(pipeline);
        let (_, variant) = match &mut self.variant {
            Some(known) if known.0 == assembly => known,
            unknown => {
                let key = RenderKey { formats: self.formats, assembly };
                let unfiltered = self.bindings.change_variant(self.list);
                let variant = pipeline.variant(recorder.gpu, &key, unfiltered)?;
                self.pass.set_pipeline(&variant.native);
                if pipeline.has_sprites {
                    // What was long enough for another pipeline may be short for this one.
                    self.bound_vertex_buffers = 0;
                }
                unknown.insert((assembly, variant))
            }
        };
        let groups = &mut recorder.objects.bind_groups;
        self.bindings.flush(
            recorder.gpu,
            groups,
            self.list,
            &variant.groups,
            |at, group, offsets| {
                self.pass.set_bind_group(at, Some(group), offsets);
            },
        )?;
        Ok(assembly)
    }

    /// Binds those that the pipeline reads and the pass lacks. The ones that step by instance start
    /// at `skipped_instances`.
    #[inline(always)]
    fn bind_vertex_buffers(
        &mut self,
        Recorder { gpu, objects, helpers }: &mut Recorder,
        slot: Slot<kind::RenderPipeline>,
        skipped_instances: u32,
    ) -> Result {
        let pipeline = &objects.render_pipelines[slot];
        let mut lacking = pipeline.read_buffers & !self.bound_vertex_buffers;
        while lacking != 0 {
            let index = lacking.trailing_zeros();
            lacking &= lacking - 1;
            let Some(range) = self.geometry.vertex_buffers[index as usize] else { continue };
            // Only an indexed draw gets here with less than one element, and then reads out of bounds.
            if range.size_bytes < pipeline.element_bytes[index as usize] {
                self.pass.set_vertex_buffer(index, Some(helpers.constants.zeros(gpu)?.slice(..)));
                continue;
            }
            let (mut bytes, layout) =
                (range.bytes(), &pipeline.state.vertex_buffers[index as usize]);
            if skipped_instances > 0 && layout.step_mode == StepMode::Instance {
                bytes.start += u64::from(skipped_instances) * layout.array_stride;
            } else {
                self.bound_vertex_buffers |= 1 << index;
            }
            self.pass.set_vertex_buffer(index, Some(objects.buffers[range.buffer].slice(bytes)));
        }
        Ok(())
    }

    fn draw_sprites(
        &mut self,
        recorder: &mut Recorder,
        slot: Slot<kind::RenderPipeline>,
        draw: &Draw,
        sprites: Sprites,
    ) -> Result {
        if sprites == Sprites::Unrolled {
            self.bind_vertex_buffers(recorder, slot, 0)?;
            let unrolled = recorder.helpers.unrolled.pop_front().unwrap_or_default();
            for (index, buffer) in (0..).zip(unrolled) {
                buffer.inspect(|buffer| self.replace_vertex_buffer(index, buffer.slice(..)));
            }
            let count = draw.count.saturating_mul(sprites.vertices_per_point());
            self.pass.draw(0..count, draw.instances());
            return Ok(());
        }
        // The quads have taken over instancing, so the draw's own instance is found by offset.
        let added = recorder.objects.render_pipelines[slot].state.vertex_buffers.len() as u32;
        for instance in draw.instances() {
            if instance > 0 {
                self.bound_vertex_buffers = 0;
            }
            self.bind_vertex_buffers(recorder, slot, instance)?;
            let record = Sprites::record(&self.geometry.viewport, instance);
            self.replace_vertex_buffer(
                added,
                recorder.helpers.constants.vertex(recorder.gpu, record)?,
            );
            self.pass.draw(0..sprites.vertices_per_point(), draw.vertices());
        }
        Ok(())
    }

    fn replace_vertex_buffer(&mut self, index: u32, with: wgpu::BufferSlice) {
        self.pass.set_vertex_buffer(index, Some(with));
        self.bound_vertex_buffers &= !(1 << index);
    }
}
