//! Commands that record: encoders, passes, draws, dispatches and copies.

use drp2_core::{
    Backend, BufferSlice, BufferUsage, Command, Extent3d, Id, ObjectKind, Origin3d, Result,
    Subject, TexelLayout, TextureRegion, Viewport,
    command::*,
    kind,
    state::{PASS_KIND, Scope},
};
use drp2_validate::record::Recorder;
use slotmap::SlotMap;

use super::{Session, ids::Named, rects::Canvas};

slotmap::new_key_type! {
    pub(super) struct EncoderKey;
}

/// An encoder, or the command buffer that it became.
pub(super) struct Work {
    pub(super) recorder: Box<Recorder>,
    /// What the client calls it now.
    name: (ObjectKind, Id),
    open_pass: Option<Id>,
    /// The attachments of the latest render pass.
    pub(super) canvas: Canvas,
    /// The texture that it would be shown by.
    pub(super) drawn: Option<Id>,
}

#[derive(Default)]
pub(super) struct Encoders {
    pub(super) work: SlotMap<EncoderKey, Work>,
    pub(super) open_passes: usize,
    /// The pass that the last command named, as the next almost always does.
    latest_pass: Option<(Id, EncoderKey)>,
}

impl Encoders {
    /// The first unsubmitted work that `matches`.
    pub(super) fn find(&self, matches: impl Fn(&Recorder) -> bool) -> Option<Subject> {
        let Work { recorder, name: (kind, id), .. } =
            self.work.values().find(|work| matches(&work.recorder))?;
        Some(Subject { id: Some(*id), ..Subject::labelled(*kind, &recorder.label()) })
    }

    /// Drops some work, and returns the id of the pass that it had open.
    pub(super) fn discard(&mut self, key: EncoderKey) -> Option<Id> {
        let pass = self.work.remove(key)?.open_pass?;
        (self.open_passes, self.latest_pass) = (self.open_passes - 1, None);
        Some(pass)
    }

    pub(super) fn any_open_pass(&self) -> Option<Subject> {
        let id = self.work.values().find_map(|work| work.open_pass)?;
        Some(Subject::numbered(ObjectKind::Pass, id))
    }

    #[inline]
    pub(super) fn recorder(&mut self, key: EncoderKey) -> &mut Recorder {
        &mut self.work[key].recorder
    }
}

impl<B: Backend> Session<B> {
    /// Runs a command if it is one that records.
    pub(super) fn record(&mut self, command: &Command) -> Option<Result> {
        Some(match command {
            Command::BeginCommandEncoder(c) => self.begin_encoder(c),
            Command::FinishCommandEncoder(c) => self.finish_encoder(c),
            Command::BeginRenderPass(c) => self.begin_render_pass(c),
            Command::BeginComputePass(c) => self.begin_compute_pass(c),
            Command::EndRenderPass(c) => self.end_pass(c.pass_id, Recorder::end_render_pass),
            Command::EndComputePass(c) => self.end_pass(c.pass_id, Recorder::end_compute_pass),
            Command::SetPipeline(c) => self.set_pipeline(c),
            Command::SetViewport(c) => self.set_viewport(c),
            Command::SetScissor(c) => self.in_pass(c.pass_id, |work| {
                work.recorder.set_scissor(work.canvas.whole_pixel_scissor(c))
            }),
            Command::SetBlendConstant(c) => {
                self.in_pass(c.pass_id, |work| work.recorder.set_blend_constant(c.color))
            }
            Command::SetStencilReference(c) => {
                self.in_pass(c.pass_id, |work| work.recorder.set_stencil_reference(c.reference))
            }
            Command::DispatchWorkgroups(c) => {
                self.in_pass(c.pass_id, |work| work.recorder.dispatch([c.x, c.y, c.z]))
            }
            Command::ResourceBarrier(c) => self.mark_barrier(c),
            Command::CopyBufferToBuffer(c) => self.copy_buffer_to_buffer(c),
            Command::CopyBufferToTexture(c) => self.copy_buffer_to_texture(c),
            Command::CopyTextureToBuffer(c) => self.copy_texture_to_buffer(c),
            Command::CopyTextureToTexture(c) => self.copy_texture_to_texture(c),
            _ => return None,
        })
    }

    /// An open encoder that is in no pass.
    pub(super) fn encoder(&mut self, id: Id) -> Result<EncoderKey> {
        let Some(Named::Encoder(key)) = self.ids.get(id) else {
            return Err(self.ids.not_a(ObjectKind::Encoder, id));
        };
        (self.encoders.recorder(key).scope().require(Scope::Encoder))
            .map_err(|error| error.about(Subject::numbered(ObjectKind::Encoder, id)))?;
        Ok(key)
    }

    /// The encoder of an open pass.
    #[inline]
    fn pass(&mut self, id: Id) -> Result<EncoderKey> {
        match self.encoders.latest_pass {
            Some((latest, key)) if latest == id => Ok(key),
            _ => self.another_pass(id),
        }
    }

    #[inline(never)]
    fn another_pass(&mut self, id: Id) -> Result<EncoderKey> {
        self.require_ready()?;
        let Some(Named::Pass(key)) = self.ids.get(id) else {
            return Err(self.ids.not_a(ObjectKind::Pass, id));
        };
        self.encoders.latest_pass = Some((id, key));
        Ok(key)
    }

    #[inline]
    fn in_pass(&mut self, id: Id, record: impl FnOnce(&mut Work) -> Result) -> Result {
        let key = self.pass(id)?;
        record(&mut self.encoders.work[key]).map_err(|error| about_pass(error, id))
    }

    fn begin_encoder(&mut self, c: &BeginCommandEncoder) -> Result {
        self.require_fresh(ObjectKind::Encoder, c.id)?;
        let key = self.encoders.work.insert(Work {
            recorder: self.device.encoder(&c.label)?.0,
            name: (ObjectKind::Encoder, c.id),
            open_pass: None,
            canvas: Canvas::default(),
            drawn: None,
        });
        self.ids.set(c.id, Named::Encoder(key));
        Ok(())
    }

    fn finish_encoder(&mut self, c: &FinishCommandEncoder) -> Result {
        let key = self.encoder(c.encoder_id)?;
        self.require_fresh(ObjectKind::CommandBuffer, c.command_buffer_id)?;
        self.ids.remove(c.encoder_id);
        self.ids.set(c.command_buffer_id, Named::CommandBuffer(key));
        self.encoders.work[key].name = (ObjectKind::CommandBuffer, c.command_buffer_id);
        Ok(())
    }

    fn begin_compute_pass(&mut self, c: &BeginComputePass) -> Result {
        let key = self.encoder(c.encoder_id)?;
        self.require_fresh(ObjectKind::Pass, c.id)?;
        self.encoders.recorder(key).begin_compute_pass(&c.label)?;
        self.name_pass(c.id, key);
        Ok(())
    }

    pub(super) fn name_pass(&mut self, id: Id, key: EncoderKey) {
        self.ids.set(id, Named::Pass(key));
        self.encoders.work[key].open_pass = Some(id);
        self.encoders.latest_pass = Some((id, key));
        self.encoders.open_passes += 1;
    }

    fn end_pass(&mut self, id: Id, end: fn(&mut Recorder) -> Result) -> Result {
        self.in_pass(id, |work| end(&mut work.recorder).map(|()| work.open_pass = None))?;
        self.ids.remove(id);
        self.encoders.latest_pass = None;
        self.encoders.open_passes -= 1;
        Ok(())
    }

    fn set_pipeline(&mut self, c: &SetPipeline) -> Result {
        let key = self.pass(c.pass_id)?;
        let recorder = self.encoders.recorder(key);
        let outcome = if let Some(pipeline) = self.ids.find::<kind::ComputePipeline>(c.pipeline_id)
        {
            recorder.set_compute_pipeline(pipeline)
        } else if let Some(pipeline) = self.ids.find(c.pipeline_id) {
            recorder.set_render_pipeline(pipeline)
        } else if recorder.scope() == Scope::ComputePass {
            Err(self.ids.not_a(ObjectKind::ComputePipeline, c.pipeline_id))
        } else {
            Err(self.ids.not_a(ObjectKind::RenderPipeline, c.pipeline_id))
        };
        outcome.map_err(|error| about_pass(error, c.pass_id))
    }

    fn set_viewport(&mut self, c: &SetViewport) -> Result {
        let SetViewport { x, y, width, height, min_depth, max_depth, .. } = *c;
        let viewport = Viewport { x, y, width, height, min_depth, max_depth };
        self.in_pass(c.pass_id, |work| work.recorder.set_viewport(work.canvas.viewport(viewport)))
    }

    #[inline]
    pub(super) fn set_bind_group(&mut self, c: &SetBindGroup) -> Result {
        let key = self.pass(c.pass_id)?;
        let group = self.object(c.bind_group_id)?;
        (self.encoders.recorder(key).set_bind_group(c.slot, group, &c.dynamic_offsets))
            .map_err(|error| about_pass(error, c.pass_id))
    }

    /// Runs a command that binds part of a buffer in a render pass.
    #[inline]
    fn set_input(
        &mut self,
        pass_id: Id,
        (buffer_id, offset_bytes, size_bytes): (Id, u64, Option<u64>),
        set: impl FnOnce(&mut Recorder, BufferSlice) -> Result,
    ) -> Result {
        let key = self.pass(pass_id)?;
        let recorder = self.encoders.recorder(key);
        let outcome = match self.ids.handle(buffer_id) {
            Ok(buffer) => set(recorder, BufferSlice { buffer, offset_bytes, size_bytes }),
            Err(_) if recorder.scope() != Scope::RenderPass => Err(PASS_KIND.error()),
            Err(error) => Err(error),
        };
        outcome.map_err(|error| about_pass(error, pass_id))
    }

    #[inline]
    pub(super) fn set_vertex_buffer(&mut self, c: &SetVertexBuffer) -> Result {
        self.set_input(c.pass_id, (c.buffer_id, c.offset, c.size), |recorder, slice| {
            recorder.set_vertex_buffer(c.slot, slice)
        })
    }

    #[inline]
    pub(super) fn set_index_buffer(&mut self, c: &SetIndexBuffer) -> Result {
        self.set_input(c.pass_id, (c.buffer_id, c.offset, c.size), |recorder, slice| {
            recorder.set_index_buffer(slice, c.index_format)
        })
    }

    #[inline]
    pub(super) fn draw(&mut self, c: &Draw) -> Result {
        self.in_pass(c.pass_id, |work| {
            work.recorder.draw(c.vertex_count, c.instance_count, c.first_vertex, c.first_instance)
        })
    }

    #[inline]
    pub(super) fn draw_indexed(&mut self, c: &DrawIndexed) -> Result {
        let DrawIndexed { index_count, instance_count, first_index, base_vertex, .. } = *c;
        self.in_pass(c.pass_id, |Work { recorder, .. }| {
            recorder.draw_indexed(
                index_count,
                instance_count,
                first_index,
                base_vertex,
                c.first_instance,
            )
        })
    }

    fn mark_barrier(&mut self, c: &ResourceBarrier) -> Result {
        let key = self.encoder(c.encoder_id)?;
        let (buffer, size_bytes) = (self.ids.handle(c.buffer_id)?, (c.size > 0).then_some(c.size));
        let consumer = match c.dst_stage {
            ConsumerStage::VertexInput => BufferUsage::VERTEX,
            ConsumerStage::Copy => BufferUsage::COPY_SRC,
        };
        let slice = BufferSlice { buffer, offset_bytes: c.offset, size_bytes };
        self.encoders.recorder(key).mark_barrier(slice, consumer)
    }

    fn copy_buffer_to_buffer(&mut self, c: &CopyBufferToBuffer) -> Result {
        let key = self.encoder(c.encoder_id)?;
        let source = self.ids.handle::<kind::Buffer>(c.src_buffer_id)?.slice(c.src_offset, c.size);
        let destination = self.ids.handle(c.dst_buffer_id)?;
        self.encoders.recorder(key).copy_buffer_to_buffer(source, destination, c.dst_offset)
    }

    fn region(
        &self,
        id: Id,
        mip_level: u32,
        origin: Origin3d,
        size: Extent3d,
    ) -> Result<TextureRegion> {
        Ok(TextureRegion { texture: self.texture(id)?, mip_level, origin, size: Some(size) })
    }

    fn copy_buffer_to_texture(&mut self, c: &CopyBufferToTexture) -> Result {
        let key = self.encoder(c.encoder_id)?;
        let CopyBufferToTexture { src_offset: offset_bytes, bytes_per_row, rows_per_image, .. } =
            *c;
        let source = self.ids.handle(c.src_buffer_id)?;
        let destination = self.region(c.dst_texture_id, c.dst_mip_level, c.dst_origin, c.size)?;
        let layout = TexelLayout { offset_bytes, bytes_per_row, rows_per_image };
        self.encoders.recorder(key).copy_buffer_to_texture(source, layout, destination)
    }

    fn copy_texture_to_buffer(&mut self, c: &CopyTextureToBuffer) -> Result {
        let key = self.encoder(c.encoder_id)?;
        let CopyTextureToBuffer { dst_offset: offset_bytes, bytes_per_row, rows_per_image, .. } =
            *c;
        let source = self.region(c.src_texture_id, c.src_mip_level, c.src_origin, c.size)?;
        let destination = self.ids.handle(c.dst_buffer_id)?;
        let layout = TexelLayout { offset_bytes, bytes_per_row, rows_per_image };
        self.encoders.recorder(key).copy_texture_to_buffer(source, destination, layout)
    }

    fn copy_texture_to_texture(&mut self, c: &CopyTextureToTexture) -> Result {
        let key = self.encoder(c.encoder_id)?;
        let source = self.region(c.src_texture_id, c.src_mip_level, c.src_origin, c.size)?;
        let destination = self.region(c.dst_texture_id, c.dst_mip_level, c.dst_origin, c.size)?;
        self.encoders.recorder(key).copy_texture_to_texture(source, destination)
    }
}

#[cold]
#[inline(never)]
pub(super) fn about_pass(error: drp2_core::Error, id: Id) -> drp2_core::Error {
    error.about(Subject::numbered(ObjectKind::Pass, id))
}
