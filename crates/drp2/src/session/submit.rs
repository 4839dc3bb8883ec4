//! `QueueSubmit`, and the replies that a session sends.

use std::time::Duration;

use drp2_core::{
    Backend, BufferSlice, Command, Id, ObjectKind, Readback, Result, Serial, Subject,
    command::{
        QueueSubmit, QueueSubmitReply, ReadbackRequest, ReadbackResult, RendererHelloReply,
        ReplyData,
    },
    kind,
    loans::HOST_COMMANDS,
    require,
};

use super::{
    GuestSession, Peer, Profile, SUBMITTED_TWICE,
    completion::Question,
    ids::Named,
    record::{EncoderKey, Encoders},
};
use crate::{Device, Waited};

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

impl GuestSession {
    pub(super) fn submit(&mut self, device: &mut Device<impl Backend>, c: &QueueSubmit) -> Result {
        self.list_command_buffers(&c.command_buffer_ids)?;
        let slices = c.readbacks.iter().map(|request| self.readable(device, request));
        let slices = slices.collect::<Result<Vec<_>>>()?;
        let submission_id = c.submission_id.filter(|_| !slices.is_empty());
        // Neither a live client nor a recording sends replies, so no id is known to be answered.
        if self.options.peer == Peer::Transcript && self.profile != Profile::Datoviz {
            let fresh = submission_id.iter().try_for_each(|&id| self.awaited.require_fresh(id));
            fresh.map_err(|error| error.hint(Profile::Datoviz.hint()))?;
        }
        // Once the work is in the queue, it is too late to refuse.
        let read_bytes = c.readbacks.iter().fold(0, |sum, read| read.size.saturating_add(sum));
        device.objects().check_room(slices.len(), read_bytes)?;
        let Encoders { listed, work, .. } = &self.encoders;
        listed.iter().try_for_each(|&key| device.check_work(&work[key].recorded))?;

        let orphans = self.orphans_in(self.encoders.listed.iter().copied());
        for index in 0..self.encoders.listed.len() {
            let key = self.encoders.listed[index];
            if self.profile == Profile::Strict {
                self.pin(device, key);
            }
            self.surfaces.shown.follow_with(self.encoders.work[key].drawn);
        }
        let Encoders { listed, work, .. } = &mut self.encoders;
        let mut buffers = listed.iter().filter_map(|&key| Some(work.remove(key)?.recorded));
        let enqueued = device.enqueue(&mut buffers);
        buffers.for_each(drop);
        c.command_buffer_ids.iter().for_each(|&id| self.ids.remove(id));
        self.release_orphans(device, orphans);
        self.has_unsent_work = true;
        enqueued?;

        if let Some(id) = c.submission_id {
            self.submissions.add(id, device.latest(), device.completed());
        }
        if let Some(id) = submission_id {
            let tickets = c.readbacks.iter().copied().zip(self.request_all(device, &slices)?);
            self.outgoing.push_back(Outgoing::Readbacks(id, device.latest(), tickets.collect()));
            self.awaited.submitted(id, &c.readbacks);
        }
        Ok(())
    }

    fn list_command_buffers(&mut self, ids: &[Id]) -> Result {
        let this_command = self.command_count();
        self.encoders.listed.clear();
        for &id in ids {
            let key = self.command_buffer(id)?;
            let listed_by = std::mem::replace(&mut self.encoders.work[key].listed_by, this_command);
            require!(
                listed_by != this_command,
                SUBMITTED_TWICE.on(Subject::numbered(ObjectKind::CommandBuffer, id))
            );
            self.encoders.listed.push(key);
        }
        Ok(())
    }

    pub(super) fn command_buffer(&self, id: Id) -> Result<EncoderKey> {
        match self.ids.get(id) {
            Some(Named::CommandBuffer(key)) => Ok(key),
            _ => Err(self.ids.not_a(ObjectKind::CommandBuffer, id)),
        }
    }

    fn readable(
        &self,
        device: &Device<impl Backend>,
        request: &ReadbackRequest,
    ) -> Result<BufferSlice> {
        let buffer = self.ids.handle::<kind::Buffer>(request.buffer_id)?;
        let slice = buffer.slice(request.offset, request.size);
        device.check_buffer_read(slice).map(|_| slice)
    }

    /// Requests every slice, or none.
    fn request_all(
        &mut self,
        device: &mut Device<impl Backend>,
        slices: &[BufferSlice],
    ) -> Result<Vec<Readback>> {
        let mut tickets = Vec::with_capacity(slices.len());
        for &slice in slices {
            match device.request_buffer(slice) {
                Ok(ticket) => tickets.push(ticket),
                Err(error) => {
                    tickets.into_iter().for_each(|ticket| self.let_go(device, ticket.erase()));
                    return Err(error);
                }
            }
        }
        Ok(tickets)
    }

    /// As [`Session::poll_reply`](super::Session::poll_reply).
    pub fn poll_reply(&mut self, device: &mut Device<impl Backend>) -> Result<Option<Reply>> {
        self.next_reply(device, false)
    }

    /// As [`Session::wait_reply`](super::Session::wait_reply).
    pub fn wait_reply(&mut self, device: &mut Device<impl Backend>) -> Result<Option<Reply>> {
        self.next_reply(device, true)
    }

    fn next_reply(
        &mut self,
        device: &mut Device<impl Backend>,
        may_block: bool,
    ) -> Result<Option<Reply>> {
        self.require_home(device)?;
        let Some(outgoing) = self.outgoing.pop_front() else { return Ok(None) };
        let reply = match &outgoing {
            Outgoing::Hello(hello) => {
                let command = Command::RendererHelloReply(Box::new(hello.clone()));
                Ok(Some(Reply { command, is_exact: Vec::new() }))
            }
            Outgoing::Status(question) => self.answer(device, *question, may_block),
            Outgoing::Readbacks(id, serial, tickets) => {
                let timeout = if may_block { Duration::MAX } else { Duration::ZERO };
                match device.send_and_wait(*serial, timeout) {
                    Ok(Waited::TimedOut) if !may_block => Ok(None),
                    Err(error) if error.rule == HOST_COMMANDS => Err(error),
                    _ => self.read_back(device, *id, tickets).map(Some),
                }
            }
        };
        let is_early =
            reply.as_ref().map_or_else(|error| error.rule == HOST_COMMANDS, Option::is_none);
        if is_early {
            self.outgoing.push_front(outgoing);
        }
        reply
    }

    fn read_back(
        &mut self,
        device: &mut Device<impl Backend>,
        submission_id: Id,
        tickets: &[(ReadbackRequest, Readback)],
    ) -> Result<Reply> {
        // Every ticket is taken before any failure is looked at, so that none is left behind.
        let taken: Vec<_> = (tickets.iter())
            .map(|&(ReadbackRequest { buffer_id, offset, size }, ticket)| {
                let (bytes, is_exact) = device.take_readback(ticket)?;
                let data = ReplyData::Read(bytes.into());
                Ok((ReadbackResult { buffer_id, offset, size, data }, is_exact))
            })
            .collect();
        let (readbacks, is_exact) = taken.into_iter().collect::<Result<_>>()?;
        let command = Command::QueueSubmitReply(QueueSubmitReply { submission_id, readbacks });
        Ok(Reply { command, is_exact })
    }
}
