//! Commands that record: encoders, passes, draws and dispatches.

use drp2_core::{
    Backend, BufferSlice, Command, Id, IndirectDraws, ObjectKind, Result, Subject, Viewport,
    command::*,
    kind,
    state::{PASS_KIND, Scope},
};
use drp2_validate::record::Recorder;
use slotmap::SlotMap;

use super::{
    GuestSession,
    ids::{Ids, Named},
    rects::Canvas,
    target::Drawn,
};
use crate::{CommandBuffer, Device};

slotmap::new_key_type! {
    pub(super) struct EncoderKey;
}

/// An encoder, or the command buffer that it became.
pub(super) struct Work {
    pub(super) recorded: CommandBuffer,
    /// What the client calls it now.
    name: (ObjectKind, Id),
    open_pass: Option<Id>,
    /// The attachments of the latest render pass.
    pub(super) canvas: Canvas,
    pub(super) drawn: Drawn,
    /// The command that last listed it for submission, counted from 1.
    pub(super) listed_by: usize,
}

#[derive(Default)]
pub(super) struct Encoders {
    pub(super) work: SlotMap<EncoderKey, Work>,
    pub(super) open_passes: usize,
    /// The command buffers of the latest `QueueSubmit`.
    pub(super) listed: Vec<EncoderKey>,
    /// The pass that the last command named, as the next almost always does.
    latest_pass: Option<(Id, EncoderKey)>,
}

impl Encoders {
    /// The first unsubmitted work that `matches`.
    pub(super) fn find(&self, matches: impl Fn(&Recorder) -> bool) -> Option<Subject> {
        let Work { recorded, name: (kind, id), .. } =
            self.work.values().find(|work| matches(&work.recorded.0))?;
        Some(Subject { id: Some(*id), ..Subject::labelled(*kind, &recorded.0.label()) })
    }

    /// Drops some work, and returns its id and that of the pass that it had open.
    pub(super) fn discard(&mut self, key: EncoderKey) -> impl Iterator<Item = Id> + use<> {
        let work = self.work.remove(key);
        let pass = work.as_ref().and_then(|work| work.open_pass);
        if pass.is_some() {
            (self.open_passes, self.latest_pass) = (self.open_passes - 1, None);
        }
        work.map(|work| work.name.1).into_iter().chain(pass)
    }

    pub(super) fn any_open_pass(&self) -> Option<Subject> {
        let id = self.work.values().find_map(|work| work.open_pass)?;
        Some(Subject::numbered(ObjectKind::Pass, id))
    }

    /// The open pass that the last command named, and its recorder.
    #[inline]
    pub(super) fn latest(&mut self) -> Option<(Id, &mut Recorder)> {
        self.latest_pass.map(|(id, key)| (id, self.recorder(key)))
    }

    #[inline]
    pub(super) fn recorder(&mut self, key: EncoderKey) -> &mut Recorder {
        &mut self.work[key].recorded.0
    }
}

impl GuestSession {
    /// Runs a command if it is one that records.
    pub(super) fn record(
        &mut self,
        device: &mut Device<impl Backend>,
        command: &Command,
    ) -> Option<Result> {
        Some(match command {
            Command::BeginCommandEncoder(c) => self.begin_encoder(device, c),
            Command::FinishCommandEncoder(c) => self.finish_encoder(c),
            Command::BeginRenderPass(c) => self.begin_render_pass(device, c),
            Command::BeginComputePass(c) => self.begin_compute_pass(c),
            Command::EndRenderPass(c) => self.end_pass(c.pass_id, Recorder::end_render_pass),
            Command::EndComputePass(c) => self.end_pass(c.pass_id, Recorder::end_compute_pass),
            Command::SetViewport(c) => self.set_viewport(c),
            Command::SetScissor(c) => self.in_pass(c.pass_id, |work| {
                work.recorded.0.set_scissor(work.canvas.whole_pixel_scissor(c))
            }),
            Command::SetBlendConstant(c) => {
                self.in_pass(c.pass_id, |work| work.recorded.0.set_blend_constant(c.color))
            }
            Command::SetStencilReference(c) => {
                self.in_pass(c.pass_id, |work| work.recorded.0.set_stencil_reference(c.reference))
            }
            Command::DispatchWorkgroups(c) => {
                self.in_pass(c.pass_id, |work| work.recorded.0.dispatch([c.x, c.y, c.z]))
            }
            Command::ResourceBarrier(c) => self.mark_barrier(c),
            Command::CopyBufferToBuffer(c) => self.copy_buffer_to_buffer(c),
            Command::CopyBufferToTexture(c) => self.copy_buffer_to_texture(c),
            Command::CopyTextureToBuffer(c) => self.copy_texture_to_buffer(c),
            Command::CopyTextureToTexture(c) => self.copy_texture_to_texture(c),
            Command::GenerateMips(c) => self.generate_mips(c),
            Command::ClearBuffer(c) => self.clear_buffer(c),
            Command::DrawIndirect(c) => self.draw_indirect(c, Recorder::draw_indirect),
            Command::DrawIndexedIndirect(c) => {
                self.draw_indirect(c, Recorder::draw_indexed_indirect)
            }
            Command::DispatchWorkgroupsIndirect(c) => {
                let buffer = self.ids.handle(c.buffer_id);
                self.in_pass(c.pass_id, |work| work.recorded.0.dispatch_indirect(buffer?, c.offset))
            }
            Command::BeginOcclusionQuery(c) => {
                let set = self.ids.handle(c.query_set_id);
                self.in_pass(c.pass_id, |work| {
                    work.recorded.0.begin_occlusion_query(set?, c.query_index)
                })
            }
            Command::EndOcclusionQuery(c) => {
                self.in_pass(c.pass_id, |work| work.recorded.0.end_occlusion_query())
            }
            Command::WriteTimestamp(c) => self.write_timestamp(c),
            Command::ResolveQuerySet(c) => self.resolve_queries(c),
            Command::ReplayRecording(c) => self.replay(device, c),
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

    fn begin_encoder(&mut self, device: &Device<impl Backend>, c: &BeginCommandEncoder) -> Result {
        self.require_fresh(ObjectKind::Encoder, c.id)?;
        let key = self.encoders.work.insert(Work {
            recorded: CommandBuffer(device.encoder(&c.label)?.0),
            name: (ObjectKind::Encoder, c.id),
            open_pass: None,
            canvas: Canvas::default(),
            drawn: Drawn::default(),
            listed_by: 0,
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
        self.in_pass(id, |work| end(&mut work.recorded.0).map(|()| work.open_pass = None))?;
        self.ids.remove(id);
        self.encoders.latest_pass = None;
        self.encoders.open_passes -= 1;
        Ok(())
    }

    pub(super) fn set_pipeline(&mut self, c: &SetPipeline) -> Result {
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
        self.in_pass(c.pass_id, |work| work.recorded.0.set_viewport(work.canvas.viewport(viewport)))
    }

    #[inline]
    pub(super) fn set_bind_group(
        &mut self,
        device: &mut Device<impl Backend>,
        c: &SetBindGroup,
    ) -> Result {
        let key = self.pass(c.pass_id)?;
        let group = self.object(device, c.bind_group_id)?;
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
        self.in_pass(c.pass_id, |work| draw(&mut work.recorded.0, c))
    }

    #[inline]
    pub(super) fn draw_indexed(&mut self, c: &DrawIndexed) -> Result {
        self.in_pass(c.pass_id, |work| draw_indexed(&mut work.recorded.0, c))
    }

    #[inline]
    pub(super) fn set_push_constants(&mut self, c: &SetPushConstants) -> Result {
        self.in_pass(c.pass_id, |work| work.recorded.0.set_push_constants(c.offset, &c.data))
    }

    fn draw_indirect(
        &mut self,
        c: &DrawIndirect,
        draw: fn(&mut Recorder, IndirectDraws) -> Result,
    ) -> Result {
        let buffer = self.ids.handle(c.buffer_id);
        let counter = c.count_buffer_id.map(|id| self.ids.handle(id)).transpose();
        self.in_pass(c.pass_id, |work| {
            let draws = IndirectDraws::new(buffer?, c.count.unwrap_or(1)).at(c.offset);
            let counter = counter?.map(|buffer| (buffer, c.count_offset));
            draw(&mut work.recorded.0, IndirectDraws { counter, ..draws })
        })
    }
}

/// Records a bind or a draw in the pass `pass_id`. `None` for any other command, and for one whose
/// id is no object of its kind, as a session has to build that again or explain it.
#[inline(always)]
pub(super) fn record_directly(
    recorder: &mut Recorder,
    pass_id: Id,
    ids: &Ids,
    command: &Command,
) -> Option<Result> {
    let slice = |id, offset_bytes, size_bytes| {
        Some(BufferSlice { buffer: ids.find(id)?, offset_bytes, size_bytes })
    };
    Some(match command {
        Command::SetBindGroup(c) if c.pass_id == pass_id => {
            recorder.set_bind_group(c.slot, ids.find(c.bind_group_id)?, &c.dynamic_offsets)
        }
        Command::SetVertexBuffer(c) if c.pass_id == pass_id => {
            recorder.set_vertex_buffer(c.slot, slice(c.buffer_id, c.offset, c.size)?)
        }
        Command::SetIndexBuffer(c) if c.pass_id == pass_id => {
            recorder.set_index_buffer(slice(c.buffer_id, c.offset, c.size)?, c.index_format)
        }
        Command::Draw(c) if c.pass_id == pass_id => draw(recorder, c),
        Command::DrawIndexed(c) if c.pass_id == pass_id => draw_indexed(recorder, c),
        _ => return None,
    })
}

#[inline(always)]
fn draw(recorder: &mut Recorder, c: &Draw) -> Result {
    recorder.draw(c.vertex_count, c.instance_count, c.first_vertex, c.first_instance)
}

#[inline(always)]
fn draw_indexed(recorder: &mut Recorder, c: &DrawIndexed) -> Result {
    let DrawIndexed { index_count, instance_count, first_index, base_vertex, .. } = *c;
    recorder.draw_indexed(index_count, instance_count, first_index, base_vertex, c.first_instance)
}

#[cold]
#[inline(never)]
pub(super) fn about_pass(error: drp2_core::Error, id: Id) -> drp2_core::Error {
    error.about(Subject::numbered(ObjectKind::Pass, id))
}
