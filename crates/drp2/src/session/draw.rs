//! Commands that bind and draw in an open pass, which are most of any stream.

use drp2_core::{
    Backend, BufferSlice, Command, Id, IndirectDraws, ObjectKind, Result, Viewport,
    command::*,
    kind,
    state::{PASS_KIND, Scope},
};
use drp2_validate::record::Recorder;

use super::{GuestSession, ids::Ids, record::about_pass};
use crate::Device;

impl GuestSession {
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

    pub(super) fn set_viewport(&mut self, c: &SetViewport) -> Result {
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

    pub(super) fn draw_indirect(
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
