//! Recording work, on any thread.

use std::{fmt, ops::Range};

use drp2_core::{
    BindGroup, Buffer, BufferSlice, Color, ComputePipeline, IndexFormat, IndirectDraws, QuerySet,
    Recording, Rect, RenderPassDesc, RenderPipeline, Result, TexelLayout, Texture, TextureRegion,
    Viewport, state::Scope,
};
use drp2_validate::record::{Lease, Recorder};

/// Records passes and copies. It is `Send`, and does not borrow its device.
///
/// Each command is checked as it is recorded. One that is refused changes nothing, and recording
/// can go on. The objects that it names cannot be released until it is submitted or dropped.
pub struct Encoder(pub(crate) Lease);

/// Recorded work, to be given to [`Device::submit`](crate::Device::submit) or dropped.
///
/// ```compile_fail,E0382
/// # fn twice(device: &mut drp2::Device, work: drp2::CommandBuffer) {
/// device.submit([work]);
/// device.submit([work]);
/// # }
/// ```
#[must_use = "nothing happens until it is submitted"]
pub struct CommandBuffer(pub(crate) Lease);

/// An open render pass. Dropping it ends the pass, and nothing can be drawn after that.
///
/// ```compile_fail,E0382
/// # fn late(mut pass: drp2::RenderPass) {
/// pass.end();
/// pass.draw(0..3, 0..1);
/// # }
/// ```
pub struct RenderPass<'a>(&'a mut Recorder);

/// An open compute pass. Dropping it ends the pass. As with a render pass, its encoder can do
/// nothing else until then.
///
/// ```compile_fail,E0499
/// # fn nested(encoder: &mut drp2::Encoder, from: drp2::Buffer, to: drp2::Buffer) {
/// let pass = encoder.compute_pass("open");
/// encoder.copy_buffer_to_buffer(from, to, 0);
/// # }
/// ```
pub struct ComputePass<'a>(&'a mut Recorder);

impl Encoder {
    /// Opens a render pass.
    pub fn render_pass(&mut self, label: &str, desc: &RenderPassDesc) -> Result<RenderPass<'_>> {
        self.0.begin_render_pass(label, desc)?;
        Ok(RenderPass(&mut self.0))
    }

    /// Opens a compute pass.
    pub fn compute_pass(&mut self, label: &str) -> Result<ComputePass<'_>> {
        self.0.begin_compute_pass(label)?;
        Ok(ComputePass(&mut self.0))
    }

    /// Copies all of `source` to an offset in `destination`. Nothing need be aligned.
    pub fn copy_buffer_to_buffer(
        &mut self,
        source: impl Into<BufferSlice>,
        destination: Buffer,
        destination_offset_bytes: u64,
    ) -> Result {
        self.0.copy_buffer_to_buffer(source.into(), destination, destination_offset_bytes)
    }

    /// Fills `destination` with texels that lie in `source` as `layout` says.
    pub fn copy_buffer_to_texture(
        &mut self,
        source: Buffer,
        layout: TexelLayout,
        destination: impl Into<TextureRegion>,
    ) -> Result {
        self.0.copy_buffer_to_texture(source, layout, destination.into())
    }

    /// Lays the texels of `source` out in `destination`, and leaves the padding between rows alone.
    pub fn copy_texture_to_buffer(
        &mut self,
        source: impl Into<TextureRegion>,
        destination: Buffer,
        layout: TexelLayout,
    ) -> Result {
        self.0.copy_texture_to_buffer(source.into(), destination, layout)
    }

    /// Copies all of `source` to the origin of `destination`.
    pub fn copy_texture_to_texture(
        &mut self,
        source: impl Into<TextureRegion>,
        destination: impl Into<TextureRegion>,
    ) -> Result {
        self.0.copy_texture_to_texture(source.into(), destination.into())
    }

    /// Writes zeros to all of `slice`. Nothing need be aligned.
    pub fn clear_buffer(&mut self, slice: impl Into<BufferSlice>) -> Result {
        self.0.clear_buffer(slice.into())
    }

    /// Fills each mip level after the first, in every layer, by filtering the one before it. The
    /// texture needs the usages `TEXTURE_BINDING` and `RENDER_ATTACHMENT`.
    pub fn generate_mips(&mut self, texture: Texture) -> Result {
        self.0.generate_mips(texture)
    }

    /// Notes the time at which all earlier work has finished.
    pub fn write_timestamp(&mut self, set: QuerySet, index: u32) -> Result {
        self.0.write_timestamp(set, index)
    }

    /// Writes a `u64` for each of `queries` to `destination`, from a multiple of 8: its latest
    /// result, or 0 if it has none.
    pub fn resolve_queries(
        &mut self,
        set: QuerySet,
        queries: Range<u32>,
        destination: Buffer,
        offset_bytes: u64,
    ) -> Result {
        self.0.resolve_queries(set, queries, destination, offset_bytes)
    }

    /// Runs a recording here, without checking its commands again.
    pub fn replay(&mut self, recording: Recording) -> Result {
        self.0.replay(recording)
    }

    /// Ends recording.
    ///
    /// ```compile_fail,E0382
    /// # fn late(mut encoder: drp2::Encoder) {
    /// let work = encoder.finish();
    /// encoder.compute_pass("late");
    /// # }
    /// ```
    pub fn finish(self) -> Result<CommandBuffer> {
        self.0.scope().require(Scope::Encoder)?;
        Ok(CommandBuffer(self.0))
    }
}

impl RenderPass<'_> {
    /// Chooses the pipeline. Buffers and bind groups stay set.
    #[inline]
    pub fn set_pipeline(&mut self, pipeline: RenderPipeline) -> Result {
        self.0.set_render_pipeline(pipeline)
    }

    /// Sets a group in a slot of the pipeline. Dynamic offsets are in bytes, in the order in which
    /// the layout listed its dynamic bindings.
    #[inline]
    pub fn set_bind_group(
        &mut self,
        slot: u32,
        group: BindGroup,
        dynamic_offsets: &[u64],
    ) -> Result {
        self.0.set_bind_group(slot, group, dynamic_offsets)
    }

    /// Overwrites part of the push constants, at a multiple of 4 bytes in offset and size. They
    /// start as zeros in each pass, and stay when the pipeline changes.
    #[inline]
    pub fn set_push_constants(&mut self, offset_bytes: u32, data: &[u8]) -> Result {
        self.0.set_push_constants(offset_bytes, data)
    }

    /// Sets the vertex buffer of a slot.
    #[inline]
    pub fn set_vertex_buffer(&mut self, slot: u32, buffer: impl Into<BufferSlice>) -> Result {
        self.0.set_vertex_buffer(slot, buffer.into())
    }

    /// Sets the index buffer.
    #[inline]
    pub fn set_index_buffer(
        &mut self,
        buffer: impl Into<BufferSlice>,
        format: IndexFormat,
    ) -> Result {
        self.0.set_index_buffer(buffer.into(), format)
    }

    /// Sets where clip space lands. It starts as the render area.
    pub fn set_viewport(&mut self, viewport: impl Into<Viewport>) -> Result {
        self.0.set_viewport(viewport.into())
    }

    /// Limits draws to the part of `scissor` that is in the render area.
    pub fn set_scissor(&mut self, scissor: Rect) -> Result {
        self.0.set_scissor(scissor)
    }

    /// Sets the colour of the constant blend factors. It starts as zeros.
    pub fn set_blend_constant(&mut self, color: Color) -> Result {
        self.0.set_blend_constant(color)
    }

    /// Sets the value that the stencil test compares and writes. It starts as 0.
    pub fn set_stencil_reference(&mut self, reference: u32) -> Result {
        self.0.set_stencil_reference(reference)
    }

    /// Draws consecutive vertices.
    #[inline]
    pub fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) -> Result {
        self.0.draw(count(&vertices), count(&instances), vertices.start, instances.start)
    }

    /// Draws the vertices that part of the index buffer names, each moved by `base_vertex`.
    #[inline]
    pub fn draw_indexed(
        &mut self,
        indices: Range<u32>,
        base_vertex: i32,
        instances: Range<u32>,
    ) -> Result {
        let (index_count, instance_count) = (count(&indices), count(&instances));
        self.0.draw_indexed(
            index_count,
            instance_count,
            indices.start,
            base_vertex,
            instances.start,
        )
    }

    /// Makes the draws whose [`DrawArguments`](crate::DrawArguments) are in a buffer. One that
    /// would reach past what is bound is skipped.
    pub fn draw_indirect(&mut self, draws: impl Into<IndirectDraws>) -> Result {
        self.0.draw_indirect(draws.into())
    }

    /// The same, for [`DrawIndexedArguments`](crate::DrawIndexedArguments).
    pub fn draw_indexed_indirect(&mut self, draws: impl Into<IndirectDraws>) -> Result {
        self.0.draw_indexed_indirect(draws.into())
    }

    /// Starts watching whether any sample passes the depth and stencil tests. A pass takes all its
    /// queries from one set, and uses each once.
    pub fn begin_occlusion_query(&mut self, set: QuerySet, index: u32) -> Result {
        self.0.begin_occlusion_query(set, index)
    }

    /// Ends the occlusion query, as ending the pass does.
    pub fn end_occlusion_query(&mut self) -> Result {
        self.0.end_occlusion_query()
    }

    /// Ends the pass, as dropping it does.
    pub fn end(self) {}
}

#[inline]
fn count(range: &Range<u32>) -> u32 {
    range.end.saturating_sub(range.start)
}

impl ComputePass<'_> {
    /// Chooses the pipeline. Bind groups stay set.
    #[inline]
    pub fn set_pipeline(&mut self, pipeline: ComputePipeline) -> Result {
        self.0.set_compute_pipeline(pipeline)
    }

    /// As [`RenderPass::set_bind_group`].
    #[inline]
    pub fn set_bind_group(
        &mut self,
        slot: u32,
        group: BindGroup,
        dynamic_offsets: &[u64],
    ) -> Result {
        self.0.set_bind_group(slot, group, dynamic_offsets)
    }

    /// As [`RenderPass::set_push_constants`].
    #[inline]
    pub fn set_push_constants(&mut self, offset_bytes: u32, data: &[u8]) -> Result {
        self.0.set_push_constants(offset_bytes, data)
    }

    /// Runs a grid of workgroups, which sees all that earlier dispatches wrote.
    #[inline]
    pub fn dispatch(&mut self, x: u32, y: u32, z: u32) -> Result {
        self.0.dispatch([x, y, z])
    }

    /// Runs the grid whose three sides are `u32`s in a buffer. One above the device's limit is skipped.
    pub fn dispatch_indirect(&mut self, buffer: Buffer, offset_bytes: u64) -> Result {
        self.0.dispatch_indirect(buffer, offset_bytes)
    }

    /// Ends the pass, as dropping it does.
    pub fn end(self) {}
}

impl Drop for RenderPass<'_> {
    fn drop(&mut self) {
        let ended = self.0.end_render_pass();
        debug_assert!(ended.is_ok(), "only this value can end its pass");
    }
}

impl Drop for ComputePass<'_> {
    fn drop(&mut self) {
        let ended = self.0.end_compute_pass();
        debug_assert!(ended.is_ok(), "only this value can end its pass");
    }
}

macro_rules! debug_by_label {
    ($($name:ident $(<$life:lifetime>)?),*) => {$(
        impl fmt::Debug for $name $(<$life>)? {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.0.label()).finish()
            }
        }
    )*};
}

debug_by_label!(Encoder, CommandBuffer, RenderPass<'_>, ComputePass<'_>);
