//! Passes that submit their own work.

use std::marker::PhantomData;

use drp2::{
    Backend, BufferSlice, Command, Device, GuestSession, Id, Profile, Subresources, Texture,
    backend::AnyBackend,
    command::{DATOVIZ_TARGET_ID, TARGET_ID},
};

use super::resolve::Resolver;
use crate::{
    Fault, Region, Result, Token,
    error::require,
    role::{Attachment, OfBuffer, OfTexture},
};

/// The device, for a renderer that has encoders of its own.
pub struct ExternalContext<'a, B: Backend = AnyBackend>(pub(super) Resolver<'a, B>);

/// A whole resource that a stream knows by an id.
#[derive(Clone, Copy, Debug)]
pub struct Lent<'f>(Id, Token<'f, ()>);

impl<'f> Lent<'f> {
    /// The stream must use it only as the token declares.
    pub fn new<R>(id: Id, token: Token<'f, R>) -> Self {
        Self(id, Token(token.0, PhantomData))
    }
}

impl<B: Backend> ExternalContext<'_, B> {
    /// The device that the frame is being executed on.
    pub fn device(&mut self) -> &mut Device<B> {
        self.0.device
    }

    /// The declared bytes. A transient's handle stands for something else after this callback: do
    /// not keep or release it, and release whatever you make of it.
    pub fn buffer<R: OfBuffer>(&self, token: Token<R>) -> Result<BufferSlice> {
        self.0.spend(token).map(|access| self.0.bytes(access))
    }

    /// The texture and its declared part, on the same terms as a [`buffer`](Self::buffer).
    pub fn texture<R: OfTexture>(&self, token: Token<R>) -> Result<(Texture, Subresources)> {
        self.0
            .spend(token)
            .map(|access| (self.0.object(access), self.0.access(access).subresources()))
    }

    /// Runs DRP2 commands with `target` as their target, and with `lent` under their ids. The session
    /// has none of those afterwards, and keeps its own objects for the next frame. Where a Datoviz
    /// recording creates its own target, that command is left out.
    pub fn run_stream<'c, 'd: 'c>(
        &mut self,
        session: &mut GuestSession,
        target: Token<Attachment>,
        lent: &[Lent],
        commands: impl IntoIterator<Item = &'c Command<'d>>,
    ) -> Result {
        let target = Lent::new(TARGET_ID, target);
        let mut attached = 0;
        let outcome = (lent.iter().chain([&target]))
            .try_for_each(|&lent| self.attach(session, lent).map(|()| attached += 1))
            .and_then(|()| {
                commands.into_iter().try_for_each(|command| self.enqueue(session, command))
            });
        let ids = lent.iter().map(|lent| lent.0).chain([TARGET_ID]).take(attached);
        ids.map(|id| Ok(session.detach(self.0.device, id)?)).fold(outcome, Result::and)
    }

    fn enqueue(&mut self, session: &mut GuestSession, command: &Command) -> Result {
        // A recording of Datoviz's begins by creating the target that it was made with.
        let creates_target =
            matches!(command, Command::CreateTexture(c) if c.id == DATOVIZ_TARGET_ID);
        if !(creates_target && session.profile() == Profile::Datoviz) {
            session.enqueue_batch(self.0.device, [command])?;
        }
        Ok(())
    }

    fn attach(&mut self, session: &mut GuestSession, Lent(id, token): Lent) -> Result {
        let index = self.0.spend(token)?;
        let (access, recording) = (self.0.access(index), self.0.recording);
        require!(access.is_whole, {
            recording.blame(
                Fault::Undeclared.because("a stream can reach all of what it is lent"),
                access,
            )
        });
        let attached = match access.region {
            Region::Bytes { .. } => session.attach_buffer(self.0.device, id, self.0.object(index)),
            Region::Texels(_) if id == TARGET_ID => {
                session.attach_target(self.0.device, self.0.object(index))
            }
            Region::Texels(_) => session.attach_texture(self.0.device, id, self.0.object(index)),
        };
        attached.map_err(|error| recording.blame(error.into(), access))
    }
}
