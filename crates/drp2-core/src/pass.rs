//! Descriptors of render passes.

use crate::{Color, Rect, Texture, TextureView};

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

/// What a pass draws to: one mip level of one layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attachment {
    /// Mip level 0 of layer 0.
    Texture(Texture),
    /// A view of one mip level and one layer, with all its aspects.
    View(TextureView),
}

impl From<Texture> for Attachment {
    fn from(texture: Texture) -> Self {
        Self::Texture(texture)
    }
}

impl From<TextureView> for Attachment {
    fn from(view: TextureView) -> Self {
        Self::View(view)
    }
}

/// A colour attachment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ColorAttachment {
    /// It needs the usage `RENDER_ATTACHMENT`.
    pub target: Attachment,
    /// Receives the averaged samples of the render area.
    pub resolve_target: Option<Attachment>,
    /// A clear colour is brought to the nearest that the format holds.
    pub load: Load<Color>,
    /// Whether `target` keeps what was drawn. A resolve happens either way.
    pub store: StoreOp,
}

impl ColorAttachment {
    /// Draws over what the texture holds.
    pub fn keep(target: impl Into<Attachment>) -> Self {
        Self {
            target: target.into(),
            resolve_target: None,
            load: Load::Keep,
            store: StoreOp::Store,
        }
    }

    /// Starts from `color`.
    pub fn clear(target: impl Into<Attachment>, color: Color) -> Self {
        Self { load: Load::Clear(color), ..Self::keep(target) }
    }

    /// Averages the samples into `target`, and keeps only that.
    #[must_use]
    pub fn resolved_to(self, target: impl Into<Attachment>) -> Self {
        Self { resolve_target: Some(target.into()), store: StoreOp::Discard, ..self }
    }
}

/// A depth and stencil attachment. The operations on an aspect that its format lacks are ignored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DepthStencilAttachment {
    /// It needs a depth or stencil format, and the usage `RENDER_ATTACHMENT`.
    pub target: Attachment,
    /// The pass only tests against it. It keeps its contents whatever the store operations say,
    /// and may be sampled in the same pass.
    pub read_only: bool,
    /// A clear value is from 0 to 1.
    pub depth_load: Load<f32>,
    /// Whether depth is kept after the pass.
    pub depth_store: StoreOp,
    /// The lowest 8 bits of a clear value count.
    pub stencil_load: Load<u32>,
    /// Whether stencil values are kept after the pass.
    pub stencil_store: StoreOp,
}

impl DepthStencilAttachment {
    /// Tests against, and updates, what the texture holds.
    pub fn keep(target: impl Into<Attachment>) -> Self {
        Self {
            target: target.into(),
            read_only: false,
            depth_load: Load::Keep,
            depth_store: StoreOp::Store,
            stencil_load: Load::Keep,
            stencil_store: StoreOp::Store,
        }
    }

    /// Starts from `depth`, and from a stencil value of 0.
    pub fn clear(target: impl Into<Attachment>, depth: f32) -> Self {
        Self { depth_load: Load::Clear(depth), stencil_load: Load::Clear(0), ..Self::keep(target) }
    }

    /// Tests against what the texture holds, and leaves it as it is.
    pub fn read_only(target: impl Into<Attachment>) -> Self {
        Self { read_only: true, ..Self::keep(target) }
    }
}

/// A render pass.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RenderPassDesc<'a> {
    /// By the fragment shader's `@location`. All attachments have one size and sample count.
    pub color_attachments: &'a [ColorAttachment],
    /// Needed by pipelines that test depth or stencil.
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

    /// A pass over the whole of a depth attachment, with no colour.
    pub const fn depth_only(depth: DepthStencilAttachment) -> Self {
        Self::colors(&[]).with_depth(depth)
    }

    /// The same pass, with a depth attachment.
    #[must_use]
    pub const fn with_depth(self, depth: DepthStencilAttachment) -> Self {
        Self { depth_stencil_attachment: Some(depth), ..self }
    }
}
