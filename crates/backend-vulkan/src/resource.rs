//! Buffers and textures, where either will do.

use drp2_core::{
    AnyHandle, Slot, kind,
    list::{CommandList, Transfer},
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Resource {
    Buffer(Slot<kind::Buffer>),
    Texture(Slot<kind::Texture>),
}

impl Resource {
    pub(crate) fn named(object: AnyHandle) -> Option<Self> {
        let buffer = object.downcast().map(|buffer| Self::Buffer(buffer.slot()));
        buffer.or_else(|| object.downcast().map(|texture| Self::Texture(texture.slot())))
    }

    /// Those that a transfer touches.
    #[inline]
    pub(crate) fn of(transfer: &Transfer) -> impl Iterator<Item = Self> + use<> {
        use Resource::{Buffer, Texture};
        let (source, destination) = match *transfer {
            Transfer::BufferToBuffer { source, destination, .. } => {
                (Some(Buffer(source)), Buffer(destination))
            }
            Transfer::BufferToTexture { source, destination, .. } => {
                (Some(Buffer(source)), Texture(destination.texture))
            }
            Transfer::TextureToBuffer { source, destination, .. } => {
                (Some(Texture(source.texture)), Buffer(destination))
            }
            Transfer::TextureToTexture { source, destination } => {
                (Some(Texture(source.texture)), Texture(destination.texture))
            }
            Transfer::ClearBuffer { buffer, .. }
            | Transfer::ResolveQueries { destination: buffer, .. } => (None, Buffer(buffer)),
            Transfer::GenerateMips(texture) => (None, Texture(texture)),
        };
        source.into_iter().chain([destination])
    }

    /// Those that a list touches, some of them several times.
    pub(crate) fn all_in(list: &CommandList) -> impl Iterator<Item = Self> {
        (list.buffer_uses.iter().map(|used| Self::Buffer(used.buffer)))
            .chain(list.texture_uses.iter().map(|used| Self::Texture(used.texture)))
            .chain(list.transfers.iter().flat_map(Self::of))
    }
}
