//! Declaring what a pass uses.

mod attach;
mod copy;

use std::{fmt::Display, marker::PhantomData};

pub use attach::Attach;
pub use copy::TexelBox;
pub(crate) use copy::{Texels, Transfer};
use drp2::{Backend, Color, backend::AnyBackend};

use crate::{
    BufferPart, CommandContext, ComputeContext, ExternalContext, Frame, Part, RenderContext,
    Result, Role, TexturePart, Token, Write,
    execute::Executor,
    recording::{Effect, Recording},
    role::{self, Resource},
};

/// The kinds of [`PassBuilder`].
pub mod kind {
    /// A kind of pass whose callback runs shaders.
    pub trait Shades {}
    /// A kind of pass whose callback can draw.
    pub trait Draws {}
    /// A kind of pass whose callback opens passes and makes copies itself.
    pub trait Encodes {}

    macro_rules! kinds {
        ($($name:ident, $method:literal: $($class:ident),*;)*) => {$(
            #[doc = concat!("From [`", $method, "`](crate::Frame::", $method, ").")]
            #[derive(Debug)]
            pub enum $name {}
            $(impl $class for $name {})*
        )*};
    }

    kinds! {
        Render, "render_pass": Shades, Draws;
        Compute, "compute_pass": Shades;
        Copy, "copy_pass":;
        Command, "command_pass": Shades, Draws, Encodes;
        External, "external_pass": Shades, Draws, Encodes;
    }
}

/// A kind of pass, as reports name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PassKind {
    /// From [`Frame::render_pass`].
    Render,
    /// From [`Frame::compute_pass`].
    Compute,
    /// From [`Frame::copy_pass`].
    Copy,
    /// From [`Frame::command_pass`].
    Command,
    /// From [`Frame::external_pass`].
    External,
}

/// Work that the graph records for a pass. It names the pass's accesses by their rows.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    Color(Attach<u32, Color>),
    Depth(Attach<u32, f32>),
    Transfer(Transfer),
}

impl Step {
    /// The access that it draws to.
    pub(crate) fn attachment(&self) -> Option<u32> {
        match self {
            Self::Color(attach) => Some(attach.target),
            Self::Depth(attach) => Some(attach.target),
            Self::Transfer(_) => None,
        }
    }
}

/// A pass that is being declared. Each use of a resource gives a [`Token`] for its callback.
#[must_use = "end the pass with `run` or `finish`"]
pub struct PassBuilder<'a, 'f, K, B: Backend = AnyBackend> {
    frame: &'a mut Frame<'f, B>,
    kind: PhantomData<K>,
}

impl<'a, 'f, K, B: Backend> PassBuilder<'a, 'f, K, B> {
    #[inline]
    pub(crate) fn open(frame: &'a mut Frame<'f, B>, label: impl Display, kind: PassKind) -> Self {
        frame.state.recording.open_pass(label, kind);
        Self { frame, kind: PhantomData }
    }

    /// Says that the pass does something that the graph cannot see, so that it is never culled.
    pub fn side_effect(&mut self) {
        self.recording().latest_pass().has_side_effect = true;
    }

    #[inline]
    fn recording(&mut self) -> &mut Recording {
        &mut self.frame.state.recording
    }

    #[inline]
    fn declare<R>(
        &mut self,
        part: impl Into<Part<'f>>,
        role: Role,
        effect: Effect,
    ) -> Token<'f, R> {
        let recording = self.recording();
        let added = recording.add_access(part.into(), role, effect);
        let index = added.unwrap_or_else(|error| recording.refuse(error));
        Token(recording.id(index), PhantomData)
    }

    fn add_step(&mut self, declare: impl FnOnce(&mut Recording) -> Result<Step>) {
        let recording = self.recording();
        match declare(recording) {
            Ok(step) => recording.steps.push(step),
            Err(error) => _ = recording.refuse(error),
        }
    }

    #[inline]
    fn close(mut self, work: impl FnOnce(&mut Executor<'_, B>) -> Result + 'f) {
        self.recording().close_pass();
        self.frame.callbacks.push(work);
    }
}

impl<'f, K: kind::Shades, B: Backend> PassBuilder<'_, 'f, K, B> {
    /// Shaders sample it.
    pub fn sample(&mut self, texture: impl Into<TexturePart<'f>>) -> Token<'f, role::Sampled> {
        self.declare(texture.into(), Role::Sampled, Effect::READ)
    }

    /// Shaders read it as uniforms.
    pub fn uniform(&mut self, buffer: impl Into<BufferPart<'f>>) -> Token<'f, role::Uniform> {
        self.declare(buffer.into(), Role::Uniform, Effect::READ)
    }

    /// Shaders read it as storage.
    #[inline]
    pub fn read<R: Resource<'f>>(&mut self, resource: R) -> Token<'f, R::Storage> {
        self.declare(resource, Role::Storage, Effect::READ)
    }

    /// Shaders write it as storage.
    #[inline]
    pub fn write<R: Resource<'f>>(&mut self, resource: R, write: Write) -> Token<'f, R::Storage> {
        self.declare(resource, Role::Storage, write.into())
    }

    /// It holds the arguments of indirect work, or their count.
    pub fn indirect(&mut self, buffer: impl Into<BufferPart<'f>>) -> Token<'f, role::Indirect> {
        self.declare(buffer.into(), Role::Indirect, Effect::READ)
    }
}

impl<'f, K: kind::Draws, B: Backend> PassBuilder<'_, 'f, K, B> {
    /// Draws take vertices from it.
    pub fn vertices(&mut self, buffer: impl Into<BufferPart<'f>>) -> Token<'f, role::Vertices> {
        self.declare(buffer.into(), Role::Vertices, Effect::READ)
    }

    /// Draws take indices from it.
    pub fn indices(&mut self, buffer: impl Into<BufferPart<'f>>) -> Token<'f, role::Indices> {
        self.declare(buffer.into(), Role::Indices, Effect::READ)
    }
}

impl<'f, K: kind::Encodes, B: Backend> PassBuilder<'_, 'f, K, B> {
    /// Copies read it.
    pub fn copy_from<R: Resource<'f>>(&mut self, resource: R) -> Token<'f, R::Source> {
        self.declare(resource, Role::CopySource, Effect::READ)
    }

    /// Copies write it.
    pub fn copy_to<R: Resource<'f>>(
        &mut self,
        resource: R,
        write: Write,
    ) -> Token<'f, R::Destination> {
        self.declare(resource, Role::CopyDestination, write.into())
    }

    /// Render passes draw to it, and the last of them stores it.
    pub fn attach(
        &mut self,
        texture: impl Into<TexturePart<'f>>,
        write: Write,
    ) -> Token<'f, role::Attachment> {
        self.declare(texture.into(), Role::Attachment, write.into())
    }
}

impl<'f, B: Backend> PassBuilder<'_, 'f, kind::Render, B> {
    /// Adds the next colour attachment.
    pub fn color(&mut self, attach: Attach<TexturePart<'f>, Color>) {
        self.add_step(|recording| attach.declare(recording).map(Step::Color));
    }

    /// Adds the depth and stencil attachment.
    pub fn depth(&mut self, attach: Attach<TexturePart<'f>, f32>) {
        self.add_step(|recording| attach.declare(recording).map(Step::Depth));
    }

    /// Ends the declaration. `draw` is called when the frame is executed, unless the pass is culled.
    pub fn run(mut self, draw: impl FnOnce(&mut RenderContext<'_, B>) -> Result + 'f) {
        if let Err(error) = attach::check_pass(self.recording()) {
            self.recording().refuse(error);
        }
        self.close(move |executor| executor.render(draw));
    }

    /// Ends a pass that draws nothing: it only clears, resolves or discards.
    pub fn finish(self) {
        self.run(|_| Ok(()));
    }
}

impl<'f, B: Backend> PassBuilder<'_, 'f, kind::Compute, B> {
    /// Ends the declaration. `dispatch` is called when the frame is executed, unless the pass is culled.
    #[inline]
    pub fn run(self, dispatch: impl FnOnce(&mut ComputeContext<'_, B>) -> Result + 'f) {
        self.close(move |executor| executor.compute(dispatch));
    }
}

impl<'f, B: Backend> PassBuilder<'_, 'f, kind::Command, B> {
    /// Ends the declaration. `encode` is called when the frame is executed, unless the pass is culled.
    pub fn run(self, encode: impl FnOnce(&mut CommandContext<'_, B>) -> Result + 'f) {
        self.close(move |executor| executor.commands(encode));
    }
}

impl<'f, B: Backend> PassBuilder<'_, 'f, kind::External, B> {
    /// Ends the declaration. `submit` is called when the frame is executed, unless the pass is culled.
    /// It must submit or enqueue all its work before it returns.
    pub fn run(self, submit: impl FnOnce(&mut ExternalContext<'_, B>) -> Result + 'f) {
        self.close(move |executor| executor.external(submit));
    }
}
