//! DRP2 command streams on a [`Device`]: the handshake, the client's ids, and the profiles.
//!
//! A session has no rules about the GPU of its own. It turns ids into handles and calls the device.

mod completion;
mod create;
mod dependents;
mod destroy;
mod draw;
mod gone;
mod guest;
mod id_map;
mod ids;
mod lent;
mod pipeline;
mod profile;
mod record;
mod recordings;
mod rects;
mod render_pass;
mod submit;
mod target;
#[cfg(feature = "wire")]
mod transcribe;
mod transfer;

use drp2_core::{Backend, Command, Result, Texture, TextureDesc, TextureFormat};
pub use guest::GuestSession;
pub use profile::Profile;
pub use submit::Reply;

use crate::{Device, Picture, backend::AnyBackend};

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
    PUSH_CONSTANT_RANGES: PipelineMismatch, Semantic,
        "the pipeline's push constant ranges do not cover what a shader reads",
        "give that stage a range from offset 0 to the end of its structure";
    RECORDING_STALE: InvalidState, Semantic,
        "something that the recording uses has been destroyed or replaced",
        "record the work again, into a new recording";
    SESSION_DEVICE: InvalidHandle, Semantic, "the session began on another device",
        "pass the device that it began on, and after a recovery begin a new session";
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
    /// Whether the stream holds both sides, which is the default, or the client's alone.
    pub peer: Peer,
}

/// One DRP2 connection, on a device of its own. [`GuestSession`] shares one.
///
/// A refused command changes nothing, and the session goes on. Its error carries the command's
/// index, counted over all the commands that the session has been given.
pub struct Session<B: Backend = AnyBackend> {
    guest: GuestSession,
    #[cfg(feature = "wire")]
    tape: Option<crate::capture::Tape>,
    device: Device<B>,
}

impl<B: Backend> Session<B> {
    /// A connection that has not begun its handshake.
    pub fn new(device: Device<B>, options: SessionOptions) -> Self {
        Self {
            guest: GuestSession::new(&device, options),
            #[cfg(feature = "wire")]
            tape: None,
            device,
        }
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device<B> {
        &self.device
    }

    /// The device, for work of the host's own, such as showing the [`output`](Self::output) in a
    /// window. Recovering it ends the connection.
    pub fn device_mut(&mut self) -> &mut Device<B> {
        &mut self.device
    }

    /// The profile in force.
    pub fn profile(&self) -> Profile {
        self.guest.profile()
    }

    /// How many commands it has been given, refused ones included.
    pub fn command_count(&self) -> usize {
        self.guest.command_count()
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
        #[cfg(feature = "wire")]
        if self.tape.is_some() {
            let outcome = self.run_and_record(&mut commands.into_iter());
            return outcome.and(self.guest.send(&mut self.device));
        }
        self.guest.execute_batch(&mut self.device, commands)
    }

    /// The next reply, if the GPU has finished the work that it reports. It never blocks.
    ///
    /// Replies come in order. Each keeps its memory until it is taken.
    pub fn poll_reply(&mut self) -> Result<Option<Reply>> {
        self.guest.poll_reply(&mut self.device)
    }

    /// Blocks until the next reply is ready. `None` if no reply is owed.
    ///
    /// If the device is lost, each `QueueSubmitReply` that is owed gives that error, once.
    pub fn wait_reply(&mut self) -> Result<Option<Reply>> {
        self.guest.wait_reply(&mut self.device)
    }

    /// Blocks until all submitted work has completed, so that any failure of it is known.
    pub fn wait_idle(&mut self) -> Result {
        self.device.wait_idle()
    }

    /// Gives the stream a new, blank presentation target. Call it again to resize.
    ///
    /// Encoders and command buffers keep the old one, views and bind groups follow to the new, and
    /// recordings become stale.
    pub fn set_target(&mut self, width: u32, height: u32, format: TextureFormat) -> Result {
        self.guest.set_target(&mut self.device, width, height, format)?;
        #[cfg(feature = "wire")]
        self.record_target();
        Ok(())
    }

    /// The presentation target, whether the host or a Datoviz recording created it.
    pub fn target(&self) -> Option<TextureDesc> {
        self.guest.target(&self.device)
    }

    /// What the stream drew: the target, or for a stream that never drew or copied there, the first
    /// colour attachment of its last render pass. The next command may destroy or replace it.
    ///
    /// `None` if it has drawn nothing, has destroyed what it drew, or left it multisampled.
    pub fn output(&self) -> Option<Texture> {
        self.guest.output(&self.device)
    }

    /// Blocks until submitted work is done, and reads the [`output`](Self::output).
    pub fn read_output(&mut self) -> Result<Option<Picture>> {
        self.output().map(|texture| self.device.read_texture(texture)).transpose()
    }

    /// Ends the connection, and releases all that it created. The device is ready for another
    /// session, once it has been [recovered](Device::recover) if it was lost.
    pub fn close(mut self) -> Device<B> {
        self.guest.close(&mut self.device);
        self.device
    }
}

impl<B: Backend> std::fmt::Debug for Session<B> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Session").field(&self.profile()).field(&self.device).finish()
    }
}
