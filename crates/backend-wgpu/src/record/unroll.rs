//! Prepares sized points that are indexed or have many instances; see [`Sprites::Unrolled`].
//!
//! No pass writes to a buffer that it draws from, so the copies can all be made before it begins.

use drp2_core::{
    Result, StepMode,
    list::{CommandList, Op},
};
use smallvec::SmallVec;

use super::{
    Recorder,
    draw::{Draw, Geometry, Range},
    kernel::{BATCH_BYTES, BINDING_ALIGNMENT, Kernel, Window},
};
use crate::{pipeline::Assembly, rewrite::Sprites};

const COPIES: u64 = Sprites::Unrolled.vertices_per_point() as u64;

/// By slot, the buffers that replace a draw's own, and after them the records.
pub(super) type Unrolled = SmallVec<Option<wgpu::Buffer>, 8>;

impl Recorder<'_> {
    /// Leaves the helpers one for each draw of the pass that needs it, in order.
    pub(super) fn unroll_points(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        list: &CommandList,
        ops: &[Op],
    ) -> Result {
        self.helpers.unrolled.clear();
        let pipelines = &self.objects.render_pipelines;
        if !ops.iter().any(|op| matches!(*op, Op::SetRenderPipeline(p) if pipelines[p].has_sprites))
        {
            return Ok(());
        }
        let mut geometry = Geometry::default();
        for op in ops {
            geometry.update(list, op);
            let (Some(draw), Some(pipeline)) = (geometry.draw(op), geometry.pipeline) else {
                continue;
            };
            let pipeline = &self.objects.render_pipelines[pipeline];
            if draw.assembly(pipeline) != Assembly::Sprites(Sprites::Unrolled) {
                continue;
            }
            let layouts = pipeline.state.vertex_buffers.iter().zip(geometry.vertex_buffers);
            let sources = layouts.map(|(layout, range)| {
                let advances = layout.step_mode == StepMode::Vertex && layout.array_stride != 0;
                let range = range.filter(|_| advances && !layout.attributes.is_empty())?;
                Some((Some(range), layout.array_stride))
            });
            let sources: SmallVec<_, 8> =
                sources.chain([Some((None, Sprites::RECORD_BYTES))]).collect();
            let record = Sprites::record(&geometry.viewport, 0);
            let mut unroll = |(range, stride)| self.unroll(encoder, &draw, record, range, stride);
            let buffers = sources.into_iter().map(|source| source.map(&mut unroll).transpose());
            let buffers = buffers.collect::<Result<_>>()?;
            self.helpers.unrolled.push_back(buffers);
        }
        Ok(())
    }

    /// Copies out the elements of `source`, or records if there is none. An index beyond the source
    /// leaves zeros.
    fn unroll(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        draw: &Draw,
        record: [u32; 4],
        source: Option<Range>,
        stride_bytes: u64,
    ) -> Result<wgpu::Buffer> {
        let (points, point_bytes) = (u64::from(draw.count), COPIES * stride_bytes);
        let usage = wgpu::BufferUsages::VERTEX | wgpu::BufferUsages::STORAGE;
        let unrolled = self.gpu.buffer(Some("points as quads"), points * point_bytes, usage)?;
        let zeros = self.helpers.constants.zeros(self.gpu)?;
        let native = |range: Option<Range>| match range {
            Some(range) => (self.objects.buffers[range.buffer].clone(), range.bytes()),
            None => (zeros.clone(), 0..4),
        };
        let (elements, element_range) = native(source);
        let (indices, index_range) = native(draw.indices.map(|(range, _)| range));
        let index_bytes = draw.indices.map_or(0, |(_, format)| format.size_bytes());

        // Either side may be larger than a binding. Each batch starts on a binding's alignment.
        let batch = BATCH_BYTES / point_bytes / BINDING_ALIGNMENT * BINDING_ALIGNMENT;
        let binding_bytes = self.gpu.limits.max_storage_buffer_binding_size.min(1 << 30);
        let part_bytes = (binding_bytes - BINDING_ALIGNMENT) / stride_bytes * stride_bytes;
        for first in (0..points).step_by(batch as usize) {
            let end = points.min(first + batch);
            let destination = Window::around(&unrolled, first * point_bytes..end * point_bytes);
            let index_at =
                |point| index_range.start + (u64::from(draw.first) + point) * index_bytes;
            let indices = Window::around(&indices, index_at(first)..index_at(end).max(4));
            let base_vertex = match draw.indices {
                Some(_) => draw.base_vertex as u32,
                None => draw.first + first as u32,
            };
            for start in element_range.clone().step_by(part_bytes as usize) {
                let end = element_range.end.min(start + part_bytes);
                let elements = Window::around(&elements, start..end);
                let [pixel_x, pixel_y, index, unused] = record;
                let job = [
                    pixel_x,
                    pixel_y,
                    index,
                    unused,
                    base_vertex,
                    index_bytes as u32,
                    indices.start_bytes,
                    (stride_bytes / 4) as u32,
                    ((start - element_range.start) / stride_bytes) as u32,
                    source.map_or(0, |_| (end - start).div_ceil(stride_bytes) as u32),
                    elements.start_bytes / 4,
                    0,
                ];
                let windows = [&destination, &indices, &elements];
                self.run_kernel(encoder, Kernel::Unroll, &windows, &job)?;
            }
        }
        Ok(unrolled)
    }
}
