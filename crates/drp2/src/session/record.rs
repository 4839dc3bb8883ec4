//! Encoders and their passes, and which commands record into them.

use drp2_core::{Backend, Command, Id, ObjectKind, Result, Subject, command::*, state::Scope};
use drp2_validate::record::Recorder;
use slotmap::SlotMap;

use super::{GuestSession, ids::Named, rects::Canvas, target::Drawn};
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
    pub(super) fn pass(&mut self, id: Id) -> Result<EncoderKey> {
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
    pub(super) fn in_pass(&mut self, id: Id, record: impl FnOnce(&mut Work) -> Result) -> Result {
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
}

#[cold]
#[inline(never)]
pub(super) fn about_pass(error: drp2_core::Error, id: Id) -> drp2_core::Error {
    error.about(Subject::numbered(ObjectKind::Pass, id))
}
