//! Render pipelines, vertex and index buffers, and draws.

use drp2_core::{
    BufferSlice, BufferUsage, Error, IndexFormat, Limits, Object, RenderPipeline, Result,
    ShaderStages,
    info::VertexReach,
    kind,
    list::{Access, Op},
    require,
    state::Scope,
};

use super::{
    Recorder,
    pins::{Buffers, Pin},
};
use crate::{buffer, capability::below, pipeline};

drp2_core::rules! {
    VERTEX_BUFFER_MISSING: InvalidState, Semantic,
        "a vertex buffer that the pipeline takes has not been set",
        "set a buffer in each of the pipeline's slots";
    INDEX_BUFFER_MISSING: InvalidState, Semantic, "no index buffer has been set",
        "set one before an indexed draw";
    DRAW_RANGE: OutOfRange, Semantic, "the draw reaches past what is bound",
        "draw fewer vertices, indices or instances, or bind a larger range";
}

#[derive(Clone, Copy, PartialEq)]
struct BoundRange {
    pin: usize,
    offset_bytes: u64,
    size_bytes: u64,
}

#[derive(Default)]
pub(super) struct VertexInput {
    vertices: [Option<BoundRange>; Limits::VERTEX_BUFFERS],
    indices: Option<(BoundRange, IndexFormat)>,
}

/// Consecutive vertices, indices or instances.
#[derive(Clone, Copy)]
struct Elements {
    first: u32,
    count: u32,
}

impl Elements {
    #[inline]
    fn end(self) -> u64 {
        u64::from(self.first) + u64::from(self.count)
    }

    /// The end of the last element's data.
    #[inline]
    fn reach_bytes(self, stride_bytes: u64, element_bytes: u64) -> u64 {
        if self.count == 0 { 0 } else { (self.end() - 1) * stride_bytes + element_bytes }
    }
}

impl VertexInput {
    /// `elements` are indices if the draw is indexed, and then any vertex may be read.
    #[inline(always)]
    fn check(
        &self,
        pins: &Buffers,
        reaches: &[VertexReach],
        (elements, is_indexed): (Elements, bool),
        instances: Elements,
    ) -> Result {
        require!(!is_indexed || self.indices.is_some(), INDEX_BUFFER_MISSING.error());
        for (slot, (reach, bound)) in reaches.iter().zip(&self.vertices).enumerate() {
            let Some(bound) = bound else { return Err(missing(slot)) };
            if reach.per_instance || !is_indexed {
                let read = if reach.per_instance { instances } else { elements };
                let needed =
                    read.reach_bytes(reach.stride_bytes.into(), reach.element_bytes.into());
                if needed > bound.size_bytes {
                    return Err(too_short(pins, bound, Some(slot), needed));
                }
            }
        }
        if is_indexed && let Some((bound, format)) = &self.indices {
            let needed = elements.reach_bytes(format.size_bytes(), format.size_bytes());
            if needed > bound.size_bytes {
                return Err(too_short(pins, bound, None, needed));
            }
        }
        let end = elements.end().max(instances.end());
        if end > u32::MAX.into() { Err(overflowing(end)) } else { Ok(()) }
    }

    /// The highest ends of elements and of instances that [`check`](Self::check) accepts.
    pub(super) fn limits(&self, reaches: &[VertexReach], is_indexed: bool) -> Result<[u32; 2]> {
        let [mut elements, mut instances] = [u64::from(u32::MAX); 2];
        if is_indexed {
            let (bound, format) = self.indices.ok_or_else(|| INDEX_BUFFER_MISSING.error())?;
            elements = elements.min(bound.size_bytes / format.size_bytes());
        }
        for (slot, (reach, bound)) in reaches.iter().zip(&self.vertices).enumerate() {
            let size_bytes = bound.ok_or_else(|| missing(slot))?.size_bytes;
            let held = size_bytes.checked_sub(reach.element_bytes.into()).map_or(0, |spare| {
                spare.checked_div(reach.stride_bytes.into()).map_or(u64::MAX, |more| more + 1)
            });
            if reach.per_instance {
                instances = instances.min(held);
            } else if !is_indexed {
                elements = elements.min(held);
            }
        }
        Ok([elements as u32, instances as u32])
    }
}

// These take their numbers by value. A closure would have every draw store them first.

#[cold]
#[inline(never)]
fn missing(slot: usize) -> Error {
    VERTEX_BUFFER_MISSING.error().detail(format_args!("slot {slot}"))
}

/// `slot` is `None` for the index buffer.
#[cold]
#[inline(never)]
fn too_short(pins: &Buffers, bound: &BoundRange, slot: Option<usize>, needed: u64) -> Error {
    let what = slot.map_or("indices".to_owned(), |slot| format!("vertex buffer slot {slot}"));
    let error = DRAW_RANGE.on(&pins[bound.pin].object).detail(what);
    error.expected(format_args!("{needed} bytes"), bound.size_bytes)
}

#[cold]
#[inline(never)]
fn overflowing(end: u64) -> Error {
    DRAW_RANGE.error().detail("first + count").at_most(u32::MAX, end)
}

/// Checks the part of a buffer that is to be bound, and returns its size.
#[inline(never)]
fn check_input(
    buffer: &Object<kind::Buffer>,
    (offset_bytes, size_bytes): (u64, Option<u64>),
    usage: BufferUsage,
    alignment: u64,
) -> Result<u64> {
    let size_bytes = buffer::check_access(buffer, usage, offset_bytes, size_bytes)?;
    buffer::check_alignment("the offset", offset_bytes, alignment)
        .map_err(|error| Error::cold(|| error.about(buffer)))?;
    Ok(size_bytes)
}

impl Recorder {
    /// Chooses the pipeline. Buffers and bind groups stay set.
    pub fn set_render_pipeline(&mut self, pipeline: RenderPipeline) -> Result {
        self.command(Scope::RenderPass, |this| {
            let Self { list, pins, bindings, pass, shared, .. } = this;
            let (position, pin) =
                pins.render_pipelines.pin(&shared.render_pipelines, pipeline, this.budget)?;
            if pin.checked_in != bindings.pass {
                let (capabilities, read_only) = (&shared.capabilities, pass.is_depth_read_only);
                pipeline::check_pass(capabilities, &pin.object, &pass.formats, read_only)?;
                pin.checked_in = bindings.pass;
            }
            if bindings.set_pipeline(position, &pin.object.layout) {
                list.ops.push(Op::SetRenderPipeline(pipeline.slot()));
                pass.raster.changed();
            }
            Ok(())
        })
    }

    /// Sets the vertex buffer of a slot, whether or not the pipeline has that slot.
    #[inline]
    pub fn set_vertex_buffer(&mut self, index: u32, slice: BufferSlice) -> Result {
        self.command(
            Scope::RenderPass,
            #[inline(always)]
            |this| {
                let Self { list, pins, uses, bindings, pass, shared, .. } = this;
                let BufferSlice { buffer, offset_bytes, size_bytes } = slice;
                let (position, pin) = pins.buffers.pin(&shared.buffers, buffer, this.budget)?;
                let is_known = pin.checked_in == bindings.pass;
                let size_bytes = match (offset_bytes, size_bytes) {
                    // Its usage has been checked, and all of a buffer is always in range.
                    (0, None) if is_known => pin.notes.size_bytes,
                    range => check_input(&pin.object, range, BufferUsage::VERTEX, 4)?,
                };
                below("max_vertex_buffers", shared.capabilities.limits.max_vertex_buffers, index)?;
                if !is_known {
                    uses.add_buffer(list, &pin.object, Access::VERTEX, ShaderStages::empty())?;
                    pin.checked_in = bindings.pass;
                }
                let bound = Some(BoundRange { pin: position, offset_bytes, size_bytes });
                let known = &mut pass.input.vertices[index as usize];
                if *known != bound {
                    *known = bound;
                    let (index, buffer) = (index as u8, buffer.slot());
                    list.ops.push(Op::SetVertexBuffer { index, buffer, offset_bytes, size_bytes });
                }
                Ok(())
            },
        )
    }

    /// Sets the index buffer.
    #[inline]
    pub fn set_index_buffer(&mut self, slice: BufferSlice, format: IndexFormat) -> Result {
        self.command(
            Scope::RenderPass,
            #[inline(always)]
            |this| {
                let Self { list, pins, uses, pass, shared, .. } = this;
                let BufferSlice { buffer, offset_bytes, size_bytes } = slice;
                let (pin, Pin { object, .. }) =
                    pins.buffers.pin(&shared.buffers, buffer, this.budget)?;
                let (range, index_bytes) = ((offset_bytes, size_bytes), format.size_bytes());
                let size_bytes = check_input(object, range, BufferUsage::INDEX, index_bytes)?
                    & !(index_bytes - 1);
                uses.add_buffer(list, object, Access::INDEX, ShaderStages::empty())?;
                let bound = (BoundRange { pin, offset_bytes, size_bytes }, format);
                if pass.input.indices.replace(bound) != Some(bound) && size_bytes > 0 {
                    let buffer = buffer.slot();
                    list.ops.push(Op::SetIndexBuffer { format, buffer, offset_bytes, size_bytes });
                }
                Ok(())
            },
        )
    }

    /// Draws consecutive vertices.
    #[inline]
    pub fn draw(
        &mut self,
        vertex_count: u32,
        instance_count: u32,
        first_vertex: u32,
        first_instance: u32,
    ) -> Result {
        self.record_draw(
            (Elements { first: first_vertex, count: vertex_count }, false),
            Elements { first: first_instance, count: instance_count },
            Op::Draw { vertex_count, instance_count, first_vertex, first_instance },
        )
    }

    /// Draws the vertices that the index buffer names, each moved by `base_vertex`.
    #[inline]
    pub fn draw_indexed(
        &mut self,
        index_count: u32,
        instance_count: u32,
        first_index: u32,
        base_vertex: i32,
        first_instance: u32,
    ) -> Result {
        self.record_draw(
            (Elements { first: first_index, count: index_count }, true),
            Elements { first: first_instance, count: instance_count },
            Op::DrawIndexed {
                index_count,
                instance_count,
                first_index,
                base_vertex,
                first_instance,
            },
        )
    }

    #[inline(always)]
    fn record_draw(&mut self, elements: (Elements, bool), instances: Elements, op: Op) -> Result {
        self.command(
            Scope::RenderPass,
            #[inline(always)]
            |this| {
                let Self { list, pins, bindings, pass, shared, .. } = this;
                let pipeline = &*pins.render_pipelines[bindings.pipeline()?].object;
                let about_pipeline = |error: Error| Error::cold(move || error.about(pipeline));
                (pass.input.check(&pins.buffers, &pipeline.vertex_reach, elements, instances))
                    .map_err(about_pipeline)?;
                bindings.check(&mut pins.groups, &pipeline.layout).map_err(about_pipeline)?;
                if elements.0.count > 0 && instances.count > 0 && pass.raster.flush(list, pipeline)
                {
                    if bindings.has_changed() {
                        bindings.flush(list, &pins.groups, &pipeline.layout, &shared.capabilities);
                    }
                    list.ops.push(op);
                }
                Ok(())
            },
        )
    }
}
