//! `QueueSubmit`, and the replies that a session sends.

use drp2_core::{
    Backend, BufferSlice, Command, Id, ObjectKind, Readback, Result, Subject,
    command::{
        QueueSubmit, QueueSubmitReply, ReadbackRequest, ReadbackResult, RendererHelloReply,
        ReplyData,
    },
    kind, require,
};
use foldhash::HashSet;
use smallvec::SmallVec;

use super::{Peer, Profile, SUBMITTED_TWICE, Session, ids::Named, record::EncoderKey};
use crate::CommandBuffer;

/// What a session sends to its client.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// A `QueueSubmitReply`, or a `RendererHelloReply` to a live peer.
    pub command: Command<'static>,
    /// For each readback, false if the backend skipped a shader that would have changed its bytes.
    pub is_exact: Vec<bool>,
}

pub(super) enum Outgoing {
    Hello(RendererHelloReply),
    Readbacks(Id, Vec<(ReadbackRequest, Readback)>),
}

impl<B: Backend> Session<B> {
    pub(super) fn submit(&mut self, c: &QueueSubmit) -> Result {
        let keys = self.command_buffers(&c.command_buffer_ids)?;
        let slices = c.readbacks.iter().map(|request| self.readable(request));
        let slices = slices.collect::<Result<Vec<_>>>()?;
        let submission_id = c.submission_id.filter(|_| !slices.is_empty());
        // Neither a live client nor a recording sends replies, so no id is known to be answered.
        if self.options.peer == Peer::Transcript && self.profile != Profile::Datoviz {
            submission_id.iter().try_for_each(|&id| self.awaited.require_fresh(id))?;
        }

        let work = keys.into_iter().filter_map(|key| self.encoders.work.remove(key)).map(|work| {
            if self.profile == Profile::Strict {
                self.dependents.pinned.extend(work.recorder.pinned());
            }
            self.surfaces.submitted(work.drawn);
            CommandBuffer(work.recorder)
        });
        let enqueued = self.device.enqueue(work);
        c.command_buffer_ids.iter().for_each(|&id| self.ids.remove(id));
        self.release_orphans();
        self.has_unsent_work = true;
        enqueued?;

        if self.profile == Profile::Datoviz {
            // Datoviz draws these from its counter of ids, and would leave a gap in every frame.
            c.submission_id.into_iter().for_each(|id| self.ids.mark_used(id));
        }
        if let Some(id) = submission_id {
            let tickets = c.readbacks.iter().copied().zip(self.request_all(&slices)?);
            self.outgoing.push_back(Outgoing::Readbacks(id, tickets.collect()));
            self.awaited.submitted(id, &c.readbacks);
        }
        Ok(())
    }

    fn command_buffers(&self, ids: &[Id]) -> Result<SmallVec<[EncoderKey; 4]>> {
        let mut seen = HashSet::default();
        let key = |&id: &Id| {
            let is_first = ids.len() == 1 || seen.insert(id);
            require!(
                is_first,
                SUBMITTED_TWICE.on(Subject::numbered(ObjectKind::CommandBuffer, id))
            );
            match self.ids.get(id) {
                Some(Named::CommandBuffer(key)) => Ok(key),
                _ => Err(self.ids.not_a(ObjectKind::CommandBuffer, id)),
            }
        };
        ids.iter().map(key).collect()
    }

    fn readable(&self, request: &ReadbackRequest) -> Result<BufferSlice> {
        let buffer = self.ids.handle::<kind::Buffer>(request.buffer_id)?;
        let slice = buffer.slice(request.offset, request.size);
        self.device.check_buffer_read(slice).map(|_| slice)
    }

    /// Requests every slice, or none.
    fn request_all(&mut self, slices: &[BufferSlice]) -> Result<Vec<Readback>> {
        let mut tickets = Vec::with_capacity(slices.len());
        for &slice in slices {
            match self.device.request_buffer(slice) {
                Ok(ticket) => tickets.push(ticket),
                Err(error) => {
                    tickets.into_iter().for_each(|ticket| self.let_go(ticket.erase()));
                    return Err(error);
                }
            }
        }
        Ok(tickets)
    }

    /// The next reply, if the GPU has finished the work that it reports. It never blocks.
    ///
    /// Replies come in order. Each keeps its memory until it is taken.
    pub fn poll_reply(&mut self) -> Result<Option<Reply>> {
        if let Some(Outgoing::Readbacks(_, tickets)) = self.outgoing.front()
            && let Some(&(_, last)) = tickets.last()
            && self.device.poll_readback(last).is_ok_and(|bytes| bytes.is_none())
        {
            return Ok(None);
        }
        self.wait_reply()
    }

    /// Blocks until the next reply is ready. `None` if no reply is owed.
    pub fn wait_reply(&mut self) -> Result<Option<Reply>> {
        let (submission_id, tickets) = match self.outgoing.pop_front() {
            None => return Ok(None),
            Some(Outgoing::Readbacks(id, tickets)) => (id, tickets),
            Some(Outgoing::Hello(hello)) => {
                let command = Command::RendererHelloReply(Box::new(hello));
                return Ok(Some(Reply { command, is_exact: Vec::new() }));
            }
        };
        // Every ticket is taken before any failure is looked at, so that none is left behind.
        let taken: Vec<_> = (tickets.into_iter())
            .map(|(ReadbackRequest { buffer_id, offset, size }, ticket)| {
                let (bytes, is_exact) = self.device.take_readback(ticket)?;
                let data = ReplyData::Read(bytes.into());
                Ok((ReadbackResult { buffer_id, offset, size, data }, is_exact))
            })
            .collect();
        let (readbacks, is_exact) = taken.into_iter().collect::<Result<_>>()?;
        let command = Command::QueueSubmitReply(QueueSubmitReply { submission_id, readbacks });
        Ok(Some(Reply { command, is_exact }))
    }
}
