//! Programs over a few variables, each of which holds a buffer, a texture or an encoder.

use drp2::{Extent3d, Load, Origin3d, Rect, StoreOp, TexelLayout, TextureDesc};

/// How many variables there are of each kind.
pub(super) const VARIABLES: usize = 6;

#[derive(Clone, Copy, Debug)]
pub(super) struct Bytes {
    pub(super) buffer: usize,
    pub(super) offset: u64,
    pub(super) size: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Texels {
    pub(super) texture: usize,
    pub(super) mip_level: u32,
    pub(super) origin: Origin3d,
    pub(super) size: Extent3d,
}

#[derive(Clone, Debug)]
pub(super) enum Step {
    CreateBuffer(usize, u64),
    CreateTexture(usize, TextureDesc),
    ReleaseBuffer(usize),
    ReleaseTexture(usize),
    WriteBuffer(Bytes, Vec<u8>),
    WriteTexture(Texels, TexelLayout, Vec<u8>),
    ReadBuffer(Bytes),
    ReadTexture(Texels),
    /// Adds to an encoder, which begins if it has not.
    Record(usize, Work),
    Submit {
        encoders: Vec<usize>,
        flushes: bool,
    },
    Discard(usize),
    WaitIdle,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Work {
    BufferToBuffer(Bytes, Bytes),
    BufferToTexture(usize, TexelLayout, Texels),
    TextureToBuffer(Texels, usize, TexelLayout),
    TextureToTexture(Texels, Texels),
    /// Word `i` of the destination becomes three times itself, plus `i`, plus the source's last.
    Dispatch {
        source: Bytes,
        destination: Bytes,
    },
    Draw(Draw),
}

/// A pass over an `r32uint` texture, with one draw that covers the scissor.
///
/// The draw's value is a word of a vertex buffer plus the first texel of a sampled subresource.
/// Each pixel becomes the value plus `x + 16 * y`, if a sixteenth of the value's low four bits is
/// less than its depth.
#[derive(Clone, Copy, Debug)]
pub(super) struct Draw {
    pub(super) target: usize,
    pub(super) load: Load<u32>,
    pub(super) store: StoreOp,
    /// With what it loads, in sixteenths.
    pub(super) depth: Option<(usize, Load<u32>, StoreOp)>,
    pub(super) area: Rect,
    pub(super) scissor: Rect,
    pub(super) vertices: Bytes,
    pub(super) sampled: Texels,
}
