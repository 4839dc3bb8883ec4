//! DRP2 command streams on a [`Device`]: the handshake, the client's ids, and the profiles.
//!
//! A session has no rules about the GPU of its own. It turns ids into handles and calls the device.

mod completion;
mod create;
mod dependents;
mod destroy;
mod ids;
mod profile;
mod record;
#[cfg(feature = "wire")]
mod recording;
mod rects;
mod render_pass;
mod submit;
mod target;

use std::collections::VecDeque;

use drp2_core::{
    AnyHandle, Backend, Command, Error, Result,
    command::{Extension, Extensions, HelloRenderer},
    require,
    state::{AwaitedReplies, Handshake, PASS_STILL_OPEN},
};
use foldhash::HashSet;
pub use profile::Profile;
pub use submit::Reply;

use self::{
    completion::Submissions, dependents::Dependents, ids::Ids, record::Encoders, submit::Outgoing,
    target::Surfaces,
};
use crate::{Device, backend::AnyBackend};

drp2_core::rules! {
    UNKNOWN_ID: InvalidId, Semantic, "no object has this id", "create the object first";
    NO_TARGET: InvalidId, Semantic, "the stream uses the presentation target, but there is none",
        "give the session a target, or draw to a texture that the stream creates";
    RESERVED_ID: InvalidArgument, Semantic, "the id is kept for the presentation target",
        "number objects from 1";
    DUPLICATE_ID: DuplicateId, Semantic, "the id has been used before",
        "give every object, encoder, pass and command buffer an id of its own";
    WRONG_KIND: WrongObjectType, Semantic, "the id names another kind of object",
        "use the id of an object of the right kind";
    DESTROYED: DestroyedObject, Semantic, "the object has been destroyed",
        "destroy it only after its last use";
    ENCODER_FINISHED: InvalidState, Semantic, "the encoder has been finished or discarded",
        "begin a new encoder";
    ALREADY_SUBMITTED: InvalidState, Semantic, "the command buffer has been submitted or discarded",
        "record the work again, into a new command buffer";
    SUBMITTED_TWICE: InvalidArgument, Semantic, "the submission lists a command buffer twice",
        "list each once";
    PINNED_BY_SUBMISSION: Usage, Semantic,
        "submitted work uses the object, and strict DRP2 2.0 never learns that work has ended",
        "keep the object until the stream ends";
    NEEDS_TRACKING: FeatureRequired, Capability, "the command belongs to the tracked profile",
        "put drp2rs.tracked.v1 in the handshake's requested_features, or choose that profile";
    FIELDS_DISAGREE: InvalidArgument, Semantic, "two fields of the command disagree",
        "make them agree";
}

/// Who is at the other end of a session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Peer {
    /// A stream that holds both sides of a conversation, as files do. Its `RendererHelloReply` is
    /// required and obeyed.
    #[default]
    Transcript,
    /// A client that sends only its own side. The session answers its `HelloRenderer`.
    Live,
}

/// How a [`Session`] behaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SessionOptions {
    /// `None` is [`Profile::Strict`], unless the handshake asks for another.
    pub profile: Option<Profile>,
    pub peer: Peer,
}

/// One DRP2 connection.
///
/// A refused command changes nothing, and the session goes on. Its error carries the command's
/// index, counted over all the commands that the session has been given.
pub struct Session<B: Backend = AnyBackend> {
    options: SessionOptions,
    profile: Profile,
    extensions: Extensions,
    handshake: Handshake,
    command_count: usize,
    ids: Ids,
    encoders: Encoders,
    dependents: Dependents,
    /// Objects with no id, which unsubmitted work still holds.
    orphans: HashSet<AnyHandle>,
    /// What submitted work has named, in the strict profile.
    pinned: HashSet<AnyHandle>,
    surfaces: Surfaces,
    awaited: AwaitedReplies,
    submissions: Submissions,
    outgoing: VecDeque<Outgoing>,
    /// Whether a `QueueSubmit` of this batch has yet to be sent to the GPU.
    has_unsent_work: bool,
    #[cfg(feature = "wire")]
    tape: Option<crate::capture::Tape>,
    device: Device<B>,
}

impl<B: Backend> Session<B> {
    /// A connection that has not begun its handshake.
    pub fn new(device: Device<B>, options: SessionOptions) -> Self {
        Self {
            options,
            profile: options.profile.unwrap_or_default(),
            extensions: Extensions::default(),
            handshake: Handshake::default(),
            command_count: 0,
            ids: Ids::default(),
            encoders: Encoders::default(),
            dependents: Dependents::default(),
            orphans: HashSet::default(),
            pinned: HashSet::default(),
            surfaces: Surfaces::default(),
            awaited: AwaitedReplies::default(),
            submissions: Submissions::default(),
            outgoing: VecDeque::new(),
            has_unsent_work: false,
            #[cfg(feature = "wire")]
            tape: None,
            device,
        }
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device<B> {
        &self.device
    }

    /// The profile in force.
    pub fn profile(&self) -> Profile {
        self.profile
    }

    /// How many commands it has been given, refused ones included.
    pub fn command_count(&self) -> usize {
        self.command_count
    }

    /// Runs one command.
    pub fn execute(&mut self, command: &Command) -> Result {
        self.execute_batch([command])
    }

    /// Runs commands up to the first that is refused. Their submissions reach the GPU together,
    /// before this returns, which costs far less than one at a time.
    pub fn execute_batch<'a, 'b: 'a>(
        &mut self,
        commands: impl IntoIterator<Item = &'a Command<'b>>,
    ) -> Result {
        profiling::scope!("Session::execute_batch");
        #[cfg(feature = "wire")]
        if self.tape.is_some() {
            let outcome = self.run_and_record(&mut commands.into_iter());
            return outcome.and(self.send());
        }
        let outcome = commands.into_iter().try_for_each(|command| self.step(command));
        outcome.and(self.send())
    }

    #[inline]
    fn send(&mut self) -> Result {
        if std::mem::take(&mut self.has_unsent_work) {
            self.device.flush()?;
        }
        Ok(())
    }

    /// Blocks until all submitted work has completed, so that any failure of it is known.
    pub fn wait_idle(&mut self) -> Result {
        self.device.wait_idle()
    }

    #[inline]
    fn step(&mut self, command: &Command) -> Result {
        self.command_count += 1;
        // Most of any stream is these. Their schemas ask nothing that their types do not, and an
        // open pass proves the handshake.
        let outcome = match command {
            Command::SetBindGroup(c) => self.set_bind_group(c),
            Command::SetVertexBuffer(c) => self.set_vertex_buffer(c),
            Command::SetIndexBuffer(c) => self.set_index_buffer(c),
            Command::Draw(c) => self.draw(c),
            Command::DrawIndexed(c) => self.draw_indexed(c),
            _ => self.step_rare(command),
        };
        outcome.map_err(|error| self.locate(error, command))
    }

    #[inline(never)]
    fn step_rare(&mut self, command: &Command) -> Result {
        command.check_schema()?;
        command.check_extensions(self.extensions)?;
        if self.profile != Profile::Datoviz && !self.extensions.contains(Extension::Relaxed) {
            command.check_standard()?;
        }
        match command {
            Command::HelloRenderer(hello) => self.hello(hello),
            Command::RendererHelloReply(c) => self.handshake.reply(c.version, c.status),
            Command::Error(_) => self.handshake.diagnostic(),
            _ => self.work(command).map(|()| self.handshake = Handshake::Ready),
        }
    }

    /// Runs a command that is no part of the handshake.
    fn work(&mut self, command: &Command) -> Result {
        self.require_ready()?;
        if let Some(outcome) = self.record(command).or_else(|| self.track(command)) {
            return outcome;
        }
        match command {
            Command::QueueSubmit(submit) => self.submit(submit),
            Command::QueueSubmitReply(reply) => self.awaited.replied(reply),
            _ => {
                require!(self.encoders.open_passes == 0, self.pass_still_open());
                self.destroy(command).unwrap_or_else(|| self.create(command))
            }
        }
    }

    fn hello(&mut self, hello: &HelloRenderer) -> Result {
        self.handshake.hello(hello.version)?;
        let requested = Profile::requested_by(&hello.requested_features);
        self.profile = self.options.profile.unwrap_or(requested);
        self.ids.forgets = self.profile != Profile::Strict;
        self.extensions = Extensions::named_in(&hello.requested_features);
        if self.options.peer == Peer::Live {
            self.outgoing.push_back(Outgoing::Hello(self.profile.answer(hello)));
        }
        Ok(())
    }

    /// A live client need not send a `RendererHelloReply`, but a transcript piped in its place may.
    fn require_ready(&self) -> Result {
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

impl<B: Backend> std::fmt::Debug for Session<B> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Session").field(&self.profile).field(&self.device).finish()
    }
}
