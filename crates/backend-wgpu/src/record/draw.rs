//! Draws, and the state that decides how each is made.

use std::sync::Arc;

use drp2_core::{
    IndexFormat, Limits, Result, Slot, StepMode, VertexAttribute, VertexBufferLayout, Viewport,
    kind,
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
        let assembly = self.bind_pipeline(recorder, slot, &Draw { indices, ..Draw::default() })?;
        self.bind_vertex_buffers(recorder, slot, assembly, 0)?;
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

    fn draw(
        &mut self,
        recorder: &mut Recorder,
        slot: Slot<kind::RenderPipeline>,
        draw: &Draw,
    ) -> Result {
        let assembly = self.bind_pipeline(recorder, slot, draw)?;
        self.bind_vertex_buffers(recorder, slot, assembly, draw.first_instance)?;
        let vertices = draw.first..draw.first + draw.count;
        let instances = draw.first_instance..draw.first_instance + draw.instance_count;
        match assembly {
            Assembly::Sprites(sprites @ Sprites::Instanced) => {
                for instance in instances {
                    if instance != draw.first_instance {
                        self.bind_vertex_buffers(recorder, slot, assembly, instance)?;
                    }
                    self.pass.draw(0..sprites.vertices_per_point(), vertices.clone());
                }
            }
            Assembly::Sprites(sprites @ Sprites::Unrolled) => {
                self.pass
                    .draw(0..draw.count.saturating_mul(sprites.vertices_per_point()), instances);
            }
            _ if draw.indices.is_some() => {
                self.pass.draw_indexed(vertices, draw.base_vertex, instances)
            }
            _ => self.pass.draw(vertices, instances),
        }
        Ok(())
    }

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

    fn bind_vertex_buffers(
        &mut self,
        recorder: &mut Recorder,
        slot: Slot<kind::RenderPipeline>,
        assembly: Assembly,
        instance: u32,
    ) -> Result {
        let Recorder { gpu, objects, helpers } = recorder;
        let layouts = &objects.render_pipelines[slot].state.vertex_buffers;
        let is_instanced = assembly == Assembly::Sprites(Sprites::Instanced);
        for (index, (layout, range)) in (0..).zip(layouts.iter().zip(&self.geometry.vertex_buffers))
        {
            // The quads have taken over instancing, so the draw's own instance is found by offset.
            let skipped_bytes = match layout.step_mode {
                StepMode::Instance if is_instanced => u64::from(instance) * layout.array_stride,
                _ => 0,
            };
            let is_bound = self.bound_vertex_buffers >> index & 1 != 0 && skipped_bytes == 0;
            let Some(range) = range.filter(|_| !is_bound && !layout.attributes.is_empty()) else {
                continue;
            };
            // Only an indexed draw gets here with less than one element, and then reads out of bounds.
            let is_short = range.size_bytes < element_bytes(layout);
            if is_short {
                self.pass.set_vertex_buffer(index, Some(helpers.constants.zeros(gpu)?.slice(..)));
            } else {
                let bytes = range.offset_bytes + skipped_bytes..range.bytes().end;
                self.pass
                    .set_vertex_buffer(index, Some(objects.buffers[range.buffer].slice(bytes)));
            }
            self.bound_vertex_buffers &= !(1 << index);
            self.bound_vertex_buffers |= u32::from(skipped_bytes == 0 && !is_short) << index;
        }

        let mut replace = |index: u32, slice: wgpu::BufferSlice| {
            self.pass.set_vertex_buffer(index, Some(slice));
            self.bound_vertex_buffers &= !(1 << index);
        };
        match assembly {
            Assembly::Sprites(Sprites::Instanced) => {
                let record = Sprites::record(&self.geometry.viewport, instance);
                replace(layouts.len() as u32, helpers.constants.vertex(gpu, record)?);
            }
            Assembly::Sprites(Sprites::Unrolled) => {
                for (index, buffer) in (0..).zip(helpers.unrolled.pop_front().unwrap_or_default()) {
                    buffer.inspect(|buffer| replace(index, buffer.slice(..)));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// The end of an element's last attribute.
fn element_bytes(layout: &VertexBufferLayout) -> u64 {
    let end = |fed: &VertexAttribute| fed.offset + u64::from(fed.format.size_bytes());
    layout.attributes.iter().map(end).max().unwrap_or(0)
}
