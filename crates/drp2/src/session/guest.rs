//! All that a connection knows, and the way from a command to the code that runs it.

use std::collections::VecDeque;

use drp2_core::{
    AnyHandle, Backend, Command, Error, Result,
    command::{Extension, Extensions, HelloRenderer},
    require,
    state::{AwaitedReplies, Handshake, PASS_STILL_OPEN},
};
use foldhash::{HashMap, HashSet};

use super::{
    Peer, Profile, SESSION_DEVICE, SessionOptions,
    completion::Submissions,
    create,
    dependents::Dependents,
    destroy::Going,
    draw::record_directly,
    ids::Ids,
    record::{Encoders, about_pass},
    submit::Outgoing,
    target::Surfaces,
};
use crate::{Device, Id, device::Bequest};

/// A DRP2 connection on a device that the host owns, and lends to each call.
///
/// It behaves as a [`Session`](super::Session) does, and its submissions are in order with the
/// host's. The host can also [attach](Self::attach_target) textures and buffers of its own.
/// Dropping it leaves what it created to the device to release.
pub struct GuestSession {
    pub(super) options: SessionOptions,
    pub(super) profile: Profile,
    pub(super) extensions: Extensions,
    handshake: Handshake,
    command_count: usize,
    pub(super) ids: Ids,
    pub(super) encoders: Encoders,
    pub(super) dependents: Dependents,
    pub(super) going: Going,
    /// Objects with no id, which something still holds.
    pub(super) orphans: HashSet<AnyHandle>,
    /// What submitted work has named, in the strict profile.
    pub(super) pinned: HashSet<AnyHandle>,
    /// The host's objects, which the session never releases.
    pub(super) lent: HashMap<Id, AnyHandle>,
    pub(super) surfaces: Surfaces,
    pub(super) awaited: AwaitedReplies,
    pub(super) submissions: Submissions,
    pub(super) outgoing: VecDeque<Outgoing>,
    /// Whether a `QueueSubmit` may have yet to be sent to the GPU.
    pub(super) has_unsent_work: bool,
    device_tag: u32,
    pub(super) bequest: Bequest,
}

impl GuestSession {
    /// A connection that has not begun its handshake. Every later call takes the same device.
    pub fn new(device: &Device<impl Backend>, options: SessionOptions) -> Self {
        Self {
            options,
            profile: options.profile.unwrap_or_default(),
            extensions: Extensions::default(),
            handshake: Handshake::default(),
            command_count: 0,
            ids: Ids::default(),
            encoders: Encoders::default(),
            dependents: Dependents::default(),
            going: Going::default(),
            orphans: HashSet::default(),
            pinned: HashSet::default(),
            lent: HashMap::default(),
            surfaces: Surfaces::default(),
            awaited: AwaitedReplies::default(),
            submissions: Submissions::default(),
            outgoing: VecDeque::new(),
            has_unsent_work: false,
            device_tag: device.objects().tag(),
            bequest: device.bequest(),
        }
    }

    /// The profile in force.
    pub fn profile(&self) -> Profile {
        self.profile
    }

    /// How many commands it has been given, refused ones included.
    pub fn command_count(&self) -> usize {
        self.command_count
    }

    /// As [`Session::execute_batch`](super::Session::execute_batch).
    pub fn execute_batch<'a, 'b: 'a>(
        &mut self,
        device: &mut Device<impl Backend>,
        commands: impl IntoIterator<Item = &'a Command<'b>>,
    ) -> Result {
        let outcome = self.enqueue_batch(device, commands);
        outcome.and(self.send(device))
    }

    /// Runs commands up to the first that is refused. Their submissions take their place in the
    /// queue as with [`Device::enqueue`], and reach the GPU with the host's next.
    pub fn enqueue_batch<'a, 'b: 'a>(
        &mut self,
        device: &mut Device<impl Backend>,
        commands: impl IntoIterator<Item = &'a Command<'b>>,
    ) -> Result {
        profiling::scope!("Session::execute_batch");
        self.require_home(device)?;
        let mut commands = commands.into_iter();
        let mut next = commands.next();
        while let Some(command) = next {
            self.step(device, command)?;
            next = self.continue_pass(&mut commands)?;
        }
        Ok(())
    }

    /// Runs the binds and draws that follow in the latest pass, with its recorder at hand. Returns
    /// the first command that needs more than that.
    #[inline(always)]
    fn continue_pass<'a, 'b: 'a>(
        &mut self,
        commands: &mut impl Iterator<Item = &'a Command<'b>>,
    ) -> Result<Option<&'a Command<'b>>> {
        let Some((pass_id, recorder)) = self.encoders.latest() else { return Ok(commands.next()) };
        for command in commands {
            let Some(outcome) = record_directly(recorder, pass_id, &self.ids, command) else {
                return Ok(Some(command));
            };
            self.command_count += 1;
            if let Err(error) = outcome {
                return Err(self.locate(about_pass(error, pass_id), command));
            }
        }
        Ok(None)
    }

    #[inline]
    pub(super) fn send(&mut self, device: &mut Device<impl Backend>) -> Result {
        if self.has_unsent_work && self.is_home(device) {
            self.has_unsent_work = false;
            device.flush()?;
        }
        Ok(())
    }

    /// Ends the connection, and releases all that it created.
    pub fn close(mut self, device: &mut Device<impl Backend>) {
        if self.is_home(device) {
            let held_by_host = device.release_all(self.take_objects());
            self.orphans.extend(held_by_host);
        }
    }

    /// Forgets all its work and objects, and returns those that are its own.
    fn take_objects(&mut self) -> Vec<AnyHandle> {
        self.encoders.work.clear();
        self.lent.drain().for_each(|(id, _)| self.ids.remove(id));
        let (ids, surfaces) = (std::mem::take(&mut self.ids), std::mem::take(&mut self.surfaces));
        let outgoing = std::mem::take(&mut self.outgoing);
        let tickets = outgoing.iter().flat_map(Outgoing::tickets).map(|ticket| ticket.erase());
        let depths = surfaces.depths().map(|depth| depth.erase());
        ids.handles().chain(tickets).chain(depths).chain(self.orphans.drain()).collect()
    }

    #[inline]
    fn is_home(&self, device: &Device<impl Backend>) -> bool {
        device.objects().tag() == self.device_tag
    }

    /// Refuses any device but the one that the session's objects are on.
    #[inline]
    pub(super) fn require_home(&self, device: &Device<impl Backend>) -> Result {
        require!(self.is_home(device), SESSION_DEVICE.error());
        Ok(())
    }

    #[inline(always)]
    pub(super) fn step(&mut self, device: &mut Device<impl Backend>, command: &Command) -> Result {
        self.command_count += 1;
        let outcome = match command {
            Command::WriteBuffer(c) if self.is_between_passes() => self.write_buffer(device, c),
            _ => self.step_frequent(device, command),
        };
        outcome.map_err(|error| self.locate(error, command))
    }

    /// Runs the binds and draws that `continue_pass` left, and hands on all else.
    #[inline(never)]
    fn step_frequent(&mut self, device: &mut Device<impl Backend>, command: &Command) -> Result {
        // The schemas of these ask nothing that their types do not, and an open pass proves the
        // handshake.
        match command {
            Command::SetBindGroup(c) => self.set_bind_group(device, c),
            Command::SetVertexBuffer(c) => self.set_vertex_buffer(c),
            Command::SetIndexBuffer(c) => self.set_index_buffer(c),
            Command::Draw(c) => self.draw(c),
            Command::DrawIndexed(c) => self.draw_indexed(c),
            Command::SetPipeline(c) => self.set_pipeline(c),
            Command::SetPushConstants(c) if self.extensions.contains(Extension::PushConstants) => {
                self.set_push_constants(c)
            }
            _ => self.step_rare(device, command),
        }
    }

    #[inline]
    fn is_between_passes(&self) -> bool {
        self.handshake == Handshake::Ready && self.encoders.open_passes == 0
    }

    #[inline(never)]
    fn step_rare(&mut self, device: &mut Device<impl Backend>, command: &Command) -> Result {
        command.check_schema()?;
        command.check_extensions(self.extensions)?;
        if self.profile != Profile::Datoviz {
            command.check_standard(self.extensions)?;
        }
        match command {
            Command::HelloRenderer(hello) => self.hello(hello),
            Command::RendererHelloReply(c) => self.handshake.reply(c.version, c.status),
            Command::Error(_) => self.handshake.diagnostic(),
            _ => self.work(device, command).map(|()| self.handshake = Handshake::Ready),
        }
    }

    /// Runs a command that is no part of the handshake.
    fn work(&mut self, device: &mut Device<impl Backend>, command: &Command) -> Result {
        self.require_ready()?;
        if let Some(outcome) = self.record(device, command).or_else(|| self.track(device, command))
        {
            return outcome;
        }
        match command {
            Command::QueueSubmit(submit) => self.submit(device, submit),
            Command::QueueSubmitReply(reply) => self.awaited.replied(reply),
            _ => {
                require!(self.encoders.open_passes == 0, self.pass_still_open());
                self.destroy(device, command).unwrap_or_else(|| self.create(device, command))
            }
        }
    }

    fn hello(&mut self, hello: &HelloRenderer) -> Result {
        self.handshake.hello(hello.version)?;
        let requested = Profile::requested_by(&hello.requested_features);
        self.profile = self.options.profile.unwrap_or(requested);
        self.ids.forgets = self.profile != Profile::Strict;
        self.extensions = Extensions::named_in(&hello.requested_features);
        if self.profile == Profile::Datoviz {
            self.extensions = self.extensions.with_datoviz_formats();
        }
        if self.options.peer == Peer::Live {
            self.outgoing.push_back(Outgoing::Hello(self.profile.answer(hello)));
        }
        Ok(())
    }

    /// A live client need not send a `RendererHelloReply`, but a transcript piped in its place may.
    pub(super) fn require_ready(&self) -> Result {
        match (self.options.peer, self.handshake) {
            (Peer::Live, Handshake::Pending) => Ok(()),
            (_, handshake) => handshake.require_ready(),
        }
    }

    fn pass_still_open(&self) -> Error {
        let open = self.encoders.any_open_pass();
        open.into_iter().fold(PASS_STILL_OPEN.error(), Error::about)
    }

    /// Gives an error its place in the stream, and its objects the client's ids.
    #[cold]
    #[inline(never)]
    fn locate(&self, mut error: Error, command: &Command) -> Error {
        let details = &mut *error;
        let related = details.related.iter_mut().map(|(_, subject)| subject);
        for subject in details.object.iter_mut().chain(related) {
            subject.id = subject.id.or_else(|| match subject.handle {
                Some(handle) => self.ids.id_of(handle),
                None => create::new_object(command).map(|(_, id)| id),
            });
        }
        error.at_command(self.command_count - 1, Some(command.name()))
    }
}

impl Drop for GuestSession {
    fn drop(&mut self) {
        let objects = self.take_objects();
        self.bequest.leave(objects);
    }
}

impl std::fmt::Debug for GuestSession {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("GuestSession").field(&self.profile).finish()
    }
}
