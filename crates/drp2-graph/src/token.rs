//! The uses that a pass can declare, and the tokens that prove it did.

use std::marker::PhantomData;

use drp2::{BufferUsage, TextureUsage};

use crate::handle::Id;

/// Proof that a pass declared a use of part of a resource. Only that pass's callback can spend it,
/// and only in the way that `R`, one of the types in [`role`], allows.
#[derive(Clone, Copy, Debug)]
pub struct Token<'f, R>(pub(crate) Id<'f>, pub(crate) PhantomData<R>);

/// What a write does to the contents that were there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    /// Replaces all of them, whichever path the shader takes. They may be undefined.
    Overwrite,
    /// Reads them or leaves some as they were: a partial, conditional, sparse or atomic write.
    Preserve,
}

/// How a pass uses a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Shaders sample it.
    Sampled,
    /// Shaders read or write it as storage.
    Storage,
    /// Shaders read it as uniforms.
    Uniform,
    /// Draws take vertices from it.
    Vertices,
    /// Draws take indices from it.
    Indices,
    /// It holds the arguments of indirect work, or their count.
    Indirect,
    /// Copies read it.
    CopySource,
    /// Copies or clears write it.
    CopyDestination,
    /// Render passes draw to it, resolve to it or test against it.
    Attachment,
}

impl Role {
    #[inline]
    pub(crate) fn buffer_usage(self) -> BufferUsage {
        match self {
            Self::Storage => BufferUsage::STORAGE,
            Self::Uniform => BufferUsage::UNIFORM,
            Self::Vertices => BufferUsage::VERTEX,
            Self::Indices => BufferUsage::INDEX,
            Self::Indirect => BufferUsage::INDIRECT,
            Self::CopySource => BufferUsage::COPY_SRC,
            Self::CopyDestination => BufferUsage::COPY_DST,
            Self::Sampled | Self::Attachment => BufferUsage::empty(),
        }
    }

    #[inline]
    pub(crate) fn texture_usage(self) -> TextureUsage {
        match self {
            Self::Sampled => TextureUsage::TEXTURE_BINDING,
            Self::Storage => TextureUsage::STORAGE_BINDING,
            Self::CopySource => TextureUsage::COPY_SRC,
            Self::CopyDestination => TextureUsage::COPY_DST,
            Self::Attachment => TextureUsage::RENDER_ATTACHMENT,
            Self::Uniform | Self::Vertices | Self::Indices | Self::Indirect => {
                TextureUsage::empty()
            }
        }
    }
}

/// The kinds of [`Token`].
pub mod role {
    use crate::{BufferPart, GraphBuffer, GraphTexture, Part, TexturePart};

    /// A kind of token that can go in a bind group.
    pub trait Bindable {}
    /// A kind of token that stands for bytes of a buffer.
    pub trait OfBuffer {}
    /// A kind of token that stands for part of a texture.
    pub trait OfTexture {}

    macro_rules! roles {
        ($($(#[$meta:meta])* $name:ident: $($class:ident),*;)*) => {$(
            $(#[$meta])*
            #[derive(Clone, Copy, Debug)]
            pub enum $name {}
            $(impl $class for $name {})*
        )*};
    }

    roles! {
        /// A texture that shaders sample.
        Sampled: OfTexture, Bindable;
        /// A storage texture.
        StorageTexture: OfTexture, Bindable;
        /// A storage buffer.
        StorageBuffer: OfBuffer, Bindable;
        /// A uniform buffer.
        Uniform: OfBuffer, Bindable;
        /// A vertex buffer.
        Vertices: OfBuffer;
        /// An index buffer.
        Indices: OfBuffer;
        /// The arguments of indirect work.
        Indirect: OfBuffer;
        /// Bytes to copy from.
        BufferSource: OfBuffer;
        /// Bytes to copy to.
        BufferDestination: OfBuffer;
        /// Texels to copy from.
        TextureSource: OfTexture;
        /// Texels to copy to.
        TextureDestination: OfTexture;
        /// An attachment of render passes that the callback opens.
        Attachment: OfTexture;
    }

    /// A buffer, a texture or a part of one, with the kinds of token that it gives.
    pub trait Resource<'f>: Into<Part<'f>> + sealed::Sealed {
        /// For shaders to read or write.
        type Storage;
        /// For copies to read.
        type Source;
        /// For copies to write.
        type Destination;
    }

    /// Resolving a token relies on its kind being that of its resource.
    mod sealed {
        pub trait Sealed {}
    }

    macro_rules! resources {
        ($($name:ident: $storage:ident, $source:ident, $destination:ident;)*) => {$(
            impl sealed::Sealed for $name<'_> {}
            impl<'f> Resource<'f> for $name<'f> {
                type Storage = $storage;
                type Source = $source;
                type Destination = $destination;
            }
        )*};
    }

    resources! {
        GraphBuffer: StorageBuffer, BufferSource, BufferDestination;
        BufferPart: StorageBuffer, BufferSource, BufferDestination;
        GraphTexture: StorageTexture, TextureSource, TextureDestination;
        TexturePart: StorageTexture, TextureSource, TextureDestination;
    }
}
