//! Recording a frame, and what it compiles to.

use std::fmt::Display;

use bumpalo::Bump;
use drp2::{
    AnyHandle, Backend, Buffer, BufferDesc, BufferUsage, Device, ResourceDesc, Serial, Texture,
    TextureDesc, backend::AnyBackend,
};

use crate::{
    Diagnostics, Execution, Fault, GraphBuffer, GraphTexture, Origin, Part, PassBuilder, PassKind,
    Report, Result, Scope,
    execute::{self, Callbacks},
    graph::State,
    handle::Id,
    memory::Layout,
    pass::kind,
};

/// What an import holds when the frame begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// Something that passes may read.
    Defined,
    /// Nothing: a pass must overwrite it first.
    Undefined,
}

/// Why the last contents of a resource are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Root {
    /// To be shown. Only for a surface texture.
    Present,
    /// It is what the frame is for.
    Output,
    /// To be read by the host. Only for an import.
    Readback,
    /// To be seen in a graphics debugger.
    DebugCapture,
    /// To be read by a later frame. Only for an import.
    PersistentState,
}

impl Root {
    pub(crate) fn token(self) -> &'static str {
        match self {
            Self::Present => "present",
            Self::Output => "output",
            Self::Readback => "readback",
            Self::DebugCapture => "debug-capture",
            Self::PersistentState => "persistent-state",
        }
    }
}

/// A frame that is being declared.
///
/// No declaration returns an error: [`compile`](Self::compile) gives the first. A label is anything
/// that can be displayed, so `format_args!("bloom {level}")` needs no allocation.
#[must_use = "nothing happens until it is compiled and executed"]
pub struct Frame<'f, B: Backend = AnyBackend> {
    pub(crate) state: &'f mut State,
    pub(crate) callbacks: Callbacks<'f, B>,
}

impl<'f, B: Backend> Frame<'f, B> {
    pub(crate) fn new(state: &'f mut State, arena: &'f Bump) -> Self {
        Self { state, callbacks: Callbacks::new(arena) }
    }

    /// A buffer that lasts for this execution only, with the usage that its passes need.
    pub fn create_buffer(&mut self, label: impl Display, size_bytes: u64) -> GraphBuffer<'f> {
        self.create_scoped_buffer(label, None, size_bytes)
    }

    /// A texture that lasts for this execution only. What its passes need is added to its usage.
    pub fn create_texture(&mut self, label: impl Display, desc: TextureDesc) -> GraphTexture<'f> {
        self.create_scoped_texture(label, None, desc)
    }

    /// As [`create_buffer`](Self::create_buffer), sharing memory only within `scope`.
    pub fn create_scoped_buffer(
        &mut self,
        label: impl Display,
        scope: impl Into<Option<Scope>>,
        size_bytes: u64,
    ) -> GraphBuffer<'f> {
        let desc = BufferDesc { size_bytes, usage: BufferUsage::empty() };
        GraphBuffer(self.add(label, desc.into(), Origin::Transient(scope.into()), None))
    }

    /// As [`create_texture`](Self::create_texture), sharing memory only within `scope`.
    pub fn create_scoped_texture(
        &mut self,
        label: impl Display,
        scope: impl Into<Option<Scope>>,
        desc: TextureDesc,
    ) -> GraphTexture<'f> {
        GraphTexture(self.add(label, desc.into(), Origin::Transient(scope.into()), None))
    }

    /// Borrows a buffer of the application's, once in a frame.
    pub fn import_buffer(
        &mut self,
        device: &Device<B>,
        buffer: Buffer,
        contents: Contents,
    ) -> GraphBuffer<'f> {
        let found =
            device.buffer_desc(buffer).and_then(|desc| Ok((device.label(buffer)?, desc.into())));
        GraphBuffer(self.import(found, Origin::Imported(contents), buffer.erase()))
    }

    /// Borrows a texture of the application's, once in a frame.
    pub fn import_texture(
        &mut self,
        device: &Device<B>,
        texture: Texture,
        contents: Contents,
    ) -> GraphTexture<'f> {
        self.import_texture_as(device, texture, Origin::Imported(contents))
    }

    /// Borrows the texture that `Device::acquire` gave for this frame. It starts undefined, and
    /// nothing of the graph's holds it once the frame has been executed.
    pub fn import_surface(&mut self, device: &Device<B>, texture: Texture) -> GraphTexture<'f> {
        self.import_texture_as(device, texture, Origin::Surface)
    }

    /// Takes the place of an imported buffer, to plan with no device.
    pub fn stand_in_buffer(
        &mut self,
        label: impl Display,
        desc: BufferDesc,
        contents: Contents,
    ) -> GraphBuffer<'f> {
        GraphBuffer(self.add(label, desc.into(), Origin::Imported(contents), None))
    }

    /// Takes the place of an imported texture, to plan with no device.
    pub fn stand_in_texture(
        &mut self,
        label: impl Display,
        desc: TextureDesc,
        contents: Contents,
    ) -> GraphTexture<'f> {
        GraphTexture(self.add(label, desc.into(), Origin::Imported(contents), None))
    }

    /// How a texture was declared.
    pub fn texture_desc(&self, texture: GraphTexture<'f>) -> Option<TextureDesc> {
        self.state.recording.texture_desc(texture.0).ok()
    }

    /// Adds a render pass, which the graph opens on the attachments that it declares.
    pub fn render_pass(&mut self, label: impl Display) -> PassBuilder<'_, 'f, kind::Render, B> {
        PassBuilder::open(self, label, PassKind::Render)
    }

    /// Adds a compute pass.
    pub fn compute_pass(&mut self, label: impl Display) -> PassBuilder<'_, 'f, kind::Compute, B> {
        PassBuilder::open(self, label, PassKind::Compute)
    }

    /// Adds copies and clears, which the graph records itself.
    pub fn copy_pass(&mut self, label: impl Display) -> PassBuilder<'_, 'f, kind::Copy, B> {
        PassBuilder::open(self, label, PassKind::Copy)
    }

    /// Adds any work on the graph's encoder.
    pub fn command_pass(&mut self, label: impl Display) -> PassBuilder<'_, 'f, kind::Command, B> {
        PassBuilder::open(self, label, PassKind::Command)
    }

    /// Adds work that is submitted by its own callback, after all the passes before it have been.
    pub fn external_pass(&mut self, label: impl Display) -> PassBuilder<'_, 'f, kind::External, B> {
        PassBuilder::open(self, label, PassKind::External)
    }

    /// Makes a root of what `part` holds when the frame ends. Only the passes that a root or a side
    /// effect depends on are executed.
    pub fn keep(&mut self, part: impl Into<Part<'f>>, reason: Root) {
        let recording = &mut self.state.recording;
        if let Err(error) = recording.add_root(part.into(), reason) {
            recording.refuse(error);
        }
    }

    /// Checks the frame, culls it and finds the lifetimes of its transients.
    pub fn compile(mut self) -> Result<CompiledFrame<'f, B>> {
        profiling::scope!("Frame::compile");
        let State { recording, plan, .. } = &mut *self.state;
        recording.close()?;
        plan.compile(recording)?;
        self.callbacks.keep_only(&plan.is_retained);
        Ok(CompiledFrame { state: self.state, callbacks: self.callbacks })
    }

    #[inline]
    fn add(
        &mut self,
        label: impl Display,
        desc: ResourceDesc,
        origin: Origin,
        import: Option<AnyHandle>,
    ) -> Id<'f> {
        let index = self.state.recording.add_resource(label, desc, origin, import);
        self.state.recording.id(index)
    }

    fn import_texture_as(
        &mut self,
        device: &Device<B>,
        texture: Texture,
        origin: Origin,
    ) -> GraphTexture<'f> {
        let found =
            device.texture_desc(texture).and_then(|desc| Ok((device.label(texture)?, desc.into())));
        GraphTexture(self.import(found, origin, texture.erase()))
    }

    fn import(
        &mut self,
        found: drp2::Result<(&str, ResourceDesc)>,
        origin: Origin,
        handle: AnyHandle,
    ) -> Id<'f> {
        match found {
            Ok((label, desc)) => self.add(label, desc, origin, Some(handle)),
            Err(error) => {
                let index =
                    self.state.recording.refuse(Fault::StaleImport.because(error.problem()));
                self.state.recording.id(index)
            }
        }
    }
}

/// A frame that has been checked and culled. It can be executed once.
#[must_use = "nothing happens until it is executed"]
pub struct CompiledFrame<'f, B: Backend = AnyBackend> {
    state: &'f mut State,
    callbacks: Callbacks<'f, B>,
}

impl<B: Backend> CompiledFrame<'_, B> {
    /// The labels of the passes that will run, in the order in which they were declared.
    pub fn retained(&self) -> impl ExactSizeIterator<Item = &str> {
        self.state.plan.order.iter().map(|&pass| self.state.recording.pass_label(pass))
    }

    /// What compiling found. With no device to ask, its memory is that of whole objects.
    pub fn report(&self) -> Report {
        let State { recording, plan, aliasing, .. } = &*self.state;
        let unknown = vec![None; plan.transients.len()];
        Report::new(recording, plan, &Layout::new(&plan.transients, &unknown, *aliasing, u64::MAX))
    }

    /// Runs the callbacks of the retained passes, and submits their work. It does not wait for it.
    ///
    /// If it fails, the work since the last external pass is dropped, and earlier work stands.
    pub fn execute(self, device: &mut Device<B>) -> Result<Serial> {
        self.execute_with(device, Diagnostics::empty()).map(|execution| execution.serial)
    }

    /// As [`execute`](Self::execute), and gathers what `wanted` names.
    pub fn execute_with(self, device: &mut Device<B>, wanted: Diagnostics) -> Result<Execution> {
        execute::run(self.state, self.callbacks, device, wanted)
    }
}
