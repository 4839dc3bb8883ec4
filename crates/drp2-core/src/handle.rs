//! Handles, which users hold, and slots, which backends index their tables with.

use std::{fmt, marker::PhantomData, num::NonZeroU32};

/// A kind of object, at the level of types. The implementors are in [`kind`].
pub trait Kind: Copy + Eq + std::hash::Hash + fmt::Debug + Send + Sync + 'static {
    /// The same kind, as a value.
    const KIND: ObjectKind;
    /// What is known about each such object. It never changes.
    type Info: Send + Sync;
}

macro_rules! kinds {
    ($($(#[$meta:meta])* $name:ident($info:ty) => $noun:literal,)*) => {
        /// A kind of object, as errors name it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ObjectKind {
            $($(#[$meta])* $name,)*
            /// Work that is being recorded.
            Encoder,
            /// An open render or compute pass.
            Pass,
            /// Work that is recorded, and not yet submitted.
            CommandBuffer,
            /// A `QueueSubmit`, by its `submission_id`.
            Submission,
        }

        impl fmt::Display for ObjectKind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$name => $noun,)*
                    Self::Encoder => "encoder",
                    Self::Pass => "pass",
                    Self::CommandBuffer => "command buffer",
                    Self::Submission => "submission",
                })
            }
        }

        /// Marker types that tell one kind of [`Handle`] or [`Slot`] from another.
        pub mod kind {
            $(
                $(#[$meta])*
                #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
                pub enum $name {}

                impl super::Kind for $name {
                    const KIND: super::ObjectKind = super::ObjectKind::$name;
                    type Info = $info;
                }
            )*
        }

        $($(#[$meta])* pub type $name = Handle<kind::$name>;)*
    };
}

kinds! {
    /// Bytes on the GPU.
    Buffer(crate::BufferDesc) => "buffer",
    /// Texels on the GPU.
    Texture(crate::TextureDesc) => "texture",
    /// Part of a texture, seen in a given format and shape.
    TextureView(crate::info::TextureViewInfo) => "texture view",
    /// How a shader samples textures.
    Sampler(crate::SamplerDesc) => "sampler",
    /// One checked entry point of a shader.
    ShaderModule(crate::shader::Shader) => "shader module",
    /// The bindings that a bind group supplies.
    BindGroupLayout(crate::info::LayoutInfo) => "bind group layout",
    /// Resources that are bound together.
    BindGroup(crate::info::BindGroupInfo) => "bind group",
    /// Shaders and fixed state for drawing.
    RenderPipeline(crate::info::RenderPipelineInfo) => "render pipeline",
    /// A shader for dispatching.
    ComputePipeline(crate::info::ComputePipelineInfo) => "compute pipeline",
    /// Bytes on their way from the GPU to the host.
    Readback(crate::info::ReadbackInfo) => "readback",
    /// Timestamps, or the results of occlusion tests.
    QuerySet(crate::QuerySetDesc) => "query set",
    /// Work that has been checked once, and can be run any number of times.
    Recording(crate::info::RecordingInfo) => "recording",
    /// A window that frames are presented to.
    Surface(crate::info::SurfaceInfo) => "surface",
    /// Memory that buffers and textures take turns in.
    Heap(crate::HeapDesc) => "heap",
}

/// Names one object of one device. Once the object is released, every copy is stale for good.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Handle<K> {
    pub(crate) index: u32,
    pub(crate) generation: NonZeroU32,
    pub(crate) device: u32,
    pub(crate) kind: PhantomData<K>,
}

impl<K: Kind> Handle<K> {
    /// The object's place in a backend's tables.
    #[inline]
    pub fn slot(self) -> Slot<K> {
        Slot(self.index, PhantomData)
    }

    /// The same handle, with its kind as a value.
    pub fn erase(self) -> AnyHandle {
        let Self { index, generation, device, .. } = self;
        AnyHandle { kind: K::KIND, index, generation, device }
    }
}

impl<K: Kind> fmt::Debug for Handle<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({})", K::KIND, self.erase())
    }
}

impl<K: Kind> From<Handle<K>> for crate::Subject {
    fn from(handle: Handle<K>) -> Self {
        Self { kind: K::KIND, id: None, label: String::new(), handle: Some(handle.erase()) }
    }
}

/// A handle of any kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AnyHandle {
    kind: ObjectKind,
    index: u32,
    generation: NonZeroU32,
    device: u32,
}

impl AnyHandle {
    /// The kind of object that it names.
    #[inline]
    pub fn kind(self) -> ObjectKind {
        self.kind
    }

    /// Its [slot](Handle::slot), among those of its kind.
    #[inline]
    pub fn index(self) -> usize {
        self.index as usize
    }

    /// The typed handle, if it is of kind `K`.
    #[inline]
    pub fn downcast<K: Kind>(self) -> Option<Handle<K>> {
        let Self { kind, index, generation, device } = self;
        (kind == K::KIND).then_some(Handle { index, generation, device, kind: PhantomData })
    }
}

impl fmt::Display for AnyHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}v{}", self.index, self.generation)
    }
}

/// A small, dense index that belongs to one object from its creation until the backend has
/// destroyed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot<K>(u32, PhantomData<K>);

impl<K> Slot<K> {
    /// The position in a table.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
