//! `QueueSubmit`, and the replies that a session sends.

use std::time::Duration;

use drp2_core::{
    Backend, BufferSlice, Command, Id, ObjectKind, Readback, Result, Serial, Subject,
    command::{
        QueueSubmit, QueueSubmitReply, ReadbackRequest, ReadbackResult, RendererHelloReply,
        ReplyData,
    },
    kind, require,
};
use foldhash::HashSet;
use smallvec::SmallVec;

use super::{
    Peer, Profile, SUBMITTED_TWICE, Session, completion::Question, ids::Named, record::EncoderKey,
};
use crate::{CommandBuffer, Waited};

/// What a session sends to its client.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// A `QueueSubmitReply`, a `SubmissionStatus`, or a `RendererHelloReply` to a live peer.
    pub command: Command<'static>,
    /// For each readback, false if the backend skipped a shader that would have changed its bytes.
    pub is_exact: Vec<bool>,
}

pub(super) enum Outgoing {
    Hello(RendererHelloReply),
    Readbacks(Id, Serial, Vec<(ReadbackRequest, Readback)>),
    Status(Question),
}

impl Outgoing {
    pub(super) fn tickets(&self) -> impl Iterator<Item = Readback> {
        let tickets = if let Self::Readbacks(_, _, tickets) = self { &tickets[..] } else { &[] };
        tickets.iter().map(|&(_, ticket)| ticket)
    }
}

impl<B: Backend> Session<B> {
    pub(super) fn submit(&mut self, c: &QueueSubmit) -> Result {
        let keys = self.command_buffers(&c.command_buffer_ids)?;
        let slices = c.readbacks.iter().map(|request| self.readable(request));
        let slices = slices.collect::<Result<Vec<_>>>()?;
        let submission_id = c.submission_id.filter(|_| !slices.is_empty());
        // Neither a live client nor a recording sends replies, so no id is known to be answered.
        if self.options.peer == Peer::Transcript && self.profile != Profile::Datoviz {
            let fresh = submission_id.iter().try_for_each(|&id| self.awaited.require_fresh(id));
            fresh.map_err(|error| error.hint(Profile::Datoviz.hint()))?;
        }
        // Once the work is in the queue, it is too late to refuse.
        let read_bytes = c.readbacks.iter().fold(0, |sum, read| read.size.saturating_add(sum));
        self.device.objects().check_room(slices.len(), read_bytes)?;

        let orphans = self.orphans_in(&keys);
        let work = keys.into_iter().filter_map(|key| self.encoders.work.remove(key)).map(|work| {
            if self.profile == Profile::Strict {
                self.pinned.extend(work.recorder.pinned());
            }
            self.surfaces.submitted(work.drawn);
            CommandBuffer(work.recorder)
        });
        let enqueued = self.device.enqueue(work);
        c.command_buffer_ids.iter().for_each(|&id| self.ids.remove(id));
        self.release_orphans(orphans);
        self.has_unsent_work = true;
        enqueued?;

        if let Some(id) = c.submission_id {
            self.submissions.add(id, self.device.latest(), self.device.completed());
        }
        if let Some(id) = submission_id {
            let tickets = c.readbacks.iter().copied().zip(self.request_all(&slices)?);
            self.outgoing.push_back(Outgoing::Readbacks(
                id,
                self.device.latest(),
                tickets.collect(),
            ));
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
        self.next_reply(false)
    }

    /// Blocks until the next reply is ready. `None` if no reply is owed.
    ///
    /// If the device is lost, each `QueueSubmitReply` that is owed gives that error, once.
    pub fn wait_reply(&mut self) -> Result<Option<Reply>> {
        self.next_reply(true)
    }

    fn next_reply(&mut self, may_block: bool) -> Result<Option<Reply>> {
        let Some(outgoing) = self.outgoing.pop_front() else { return Ok(None) };
        let reply = match &outgoing {
            Outgoing::Hello(hello) => {
                let command = Command::RendererHelloReply(Box::new(hello.clone()));
                Some(Reply { command, is_exact: Vec::new() })
            }
            Outgoing::Status(question) => self.answer(*question, may_block)?,
            Outgoing::Readbacks(id, serial, tickets) => {
                let is_early = !may_block
                    && matches!(
                        self.device.send_and_wait(*serial, Duration::ZERO),
                        Ok(Waited::TimedOut)
                    );
                (!is_early).then(|| self.read_back(*id, tickets)).transpose()?
            }
        };
        if reply.is_none() {
            self.outgoing.push_front(outgoing);
        }
        Ok(reply)
    }

    fn read_back(
        &mut self,
        submission_id: Id,
        tickets: &[(ReadbackRequest, Readback)],
    ) -> Result<Reply> {
        // Every ticket is taken before any failure is looked at, so that none is left behind.
        let taken: Vec<_> = (tickets.iter())
            .map(|&(ReadbackRequest { buffer_id, offset, size }, ticket)| {
                let (bytes, is_exact) = self.device.take_readback(ticket)?;
                let data = ReplyData::Read(bytes.into());
                Ok((ReadbackResult { buffer_id, offset, size, data }, is_exact))
            })
            .collect();
        let (readbacks, is_exact) = taken.into_iter().collect::<Result<_>>()?;
        let command = Command::QueueSubmitReply(QueueSubmitReply { submission_id, readbacks });
        Ok(Reply { command, is_exact })
    }
}
