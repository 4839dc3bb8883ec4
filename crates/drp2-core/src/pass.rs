//! Descriptors of render passes.

use crate::{Color, Rect, Texture};

tokens! {
    /// The width of an index.
    IndexFormat { Uint16 => "uint16", Uint32 => "uint32" }
}

impl IndexFormat {
    /// The size of one index.
    pub const fn size_bytes(self) -> u64 {
        match self {
            Self::Uint16 => 2,
            Self::Uint32 => 4,
        }
    }
}

/// What an attachment's render area holds when the pass begins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Load<T> {
    /// What it held before.
    Keep,
    /// This value.
    Clear(T),
}

/// What an attachment's render area holds after the pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreOp {
    /// What the pass drew.
    Store,
    /// Zeros.
    Discard,
}

/// A colour attachment: mip level 0 of layer 0 of a texture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ColorAttachment {
    pub texture: Texture,
    /// Receives the averaged samples of the render area.
    pub resolve_target: Option<Texture>,
    pub load: Load<Color>,
    pub store: StoreOp,
}

impl ColorAttachment {
    /// Draws over what the texture holds.
    pub const fn keep(texture: Texture) -> Self {
        Self { texture, resolve_target: None, load: Load::Keep, store: StoreOp::Store }
    }

    /// Starts from `color`.
    pub const fn clear(texture: Texture, color: Color) -> Self {
        Self { load: Load::Clear(color), ..Self::keep(texture) }
    }
}

/// A depth and stencil attachment: mip level 0 of layer 0 of a texture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DepthStencilAttachment {
    pub texture: Texture,
    /// The pass only tests against it. It keeps its contents whatever the store operations say,
    /// and may be sampled in the same pass.
    pub read_only: bool,
    pub depth_load: Load<f32>,
    pub depth_store: StoreOp,
    /// Ignored when the format has no stencil, as is `stencil_store`.
    pub stencil_load: Load<u32>,
    pub stencil_store: StoreOp,
}

impl DepthStencilAttachment {
    /// Tests against, and updates, what the texture holds.
    pub const fn keep(texture: Texture) -> Self {
        Self {
            texture,
            read_only: false,
            depth_load: Load::Keep,
            depth_store: StoreOp::Store,
            stencil_load: Load::Keep,
            stencil_store: StoreOp::Store,
        }
    }

    /// Starts from `depth`, and from a stencil value of 0.
    pub const fn clear(texture: Texture, depth: f32) -> Self {
        Self { depth_load: Load::Clear(depth), stencil_load: Load::Clear(0), ..Self::keep(texture) }
    }

    /// Tests against what the texture holds, and leaves it as it is.
    pub const fn read_only(texture: Texture) -> Self {
        Self { read_only: true, ..Self::keep(texture) }
    }
}

/// A render pass.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RenderPassDesc<'a> {
    pub color_attachments: &'a [ColorAttachment],
    pub depth_stencil_attachment: Option<DepthStencilAttachment>,
    /// The only pixels that the pass changes, and its first viewport and scissor. `None` is the
    /// whole of the attachments.
    pub render_area: Option<Rect>,
}

impl<'a> RenderPassDesc<'a> {
    /// A pass over the whole of these attachments, with no depth.
    pub const fn colors(color_attachments: &'a [ColorAttachment]) -> Self {
        Self { color_attachments, depth_stencil_attachment: None, render_area: None }
    }
}
