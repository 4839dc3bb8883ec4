//! The command list: recorded work that is already valid, with the resources that it uses.
//!
//! A backend may rely on all of this:
//!
//! - Every slot names a live object, every range fits, and no copy, draw or dispatch is empty.
//! - Passes are closed and never nest. No state carries from one pass to the next.
//! - Before each draw or dispatch, the pass has set its pipeline and each of that pipeline's bind
//!   groups. A pipeline whose layouts first differ from the previous one's at some slot is followed
//!   by that slot and all later ones again, as Vulkan needs.
//! - Before each draw, the pass has set the viewport, the scissor, the vertex and index buffers
//!   that it reads, and the blend constant and stencil reference if the pipeline uses them.
//! - Before each draw or dispatch whose pipeline reads push constants, they have been set since
//!   that pipeline was.
//! - State that is set again to the value it has is left out.
//! - Within one [`Uses`], whatever is written has no other kind of access.
//! - No two resources of one [`Uses`], or of one copy, overlap in a heap.
//! - [`StoreOp::Discard`] appears only where it covers a whole subresource, all aspects included.
//!   Any other discard is recorded as a store followed by a pass that clears to zero.

use std::ops::Range;

use crate::{
    Color, Extent3d, IndexFormat, Limits, Load, Origin3d, Rect, RenderState, ShaderStages, Slot,
    StoreOp, Subresources, TexelLayout, TextureFormat, Viewport, kind, shader::BindingPoint,
};

/// A run of items in one of a list's side tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Run {
    /// The position of the first item.
    pub start: u32,
    /// The position after the last.
    pub end: u32,
}

impl Run {
    /// The items of `table` from `start` to its present end.
    #[inline]
    pub fn since<T>(start: usize, table: &[T]) -> Self {
        Self { start: start as u32, end: table.len() as u32 }
    }

    /// The positions in the table.
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// One recorded step. A bare `u32` is a position in the side table that the variant names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    /// In [`CommandList::render_passes`].
    BeginRenderPass(u32),
    /// Stores, discards and resolves the attachments.
    EndRenderPass,
    /// `label` is in [`CommandList::labels`].
    BeginComputePass {
        /// The pass's name.
        label: Run,
    },
    /// Ends the open compute pass.
    EndComputePass,
    /// It suits the pass's attachments.
    SetRenderPipeline(Slot<kind::RenderPipeline>),
    /// Chooses the shader for later dispatches.
    SetComputePipeline(Slot<kind::ComputePipeline>),
    /// In [`CommandList::unfiltered`]: the textures that the pipeline must sample with nearest
    /// filters, whatever the sampler, since they cannot be filtered. Setting a pipeline empties it.
    SetUnfiltered(Run),
    /// Binds a group that suits the pipeline's layout.
    SetBindGroup {
        /// The slot in the pipeline's layout.
        index: u8,
        /// What is bound there.
        group: Slot<kind::BindGroup>,
        /// How many dynamic offsets there are, in binding number order.
        offset_count: u8,
        /// Where they start in [`CommandList::dynamic_offsets`].
        first_offset: u32,
    },
    /// The size may be zero, and the offset then the end of the buffer.
    SetVertexBuffer {
        /// The slot in the pipeline's vertex buffers.
        index: u8,
        /// It has the usage `VERTEX`.
        buffer: Slot<kind::Buffer>,
        /// A multiple of 4.
        offset_bytes: u64,
        /// How much draws may read.
        size_bytes: u64,
    },
    /// The size is not zero.
    SetIndexBuffer {
        /// The width of each index.
        format: IndexFormat,
        /// It has the usage `INDEX`.
        buffer: Slot<kind::Buffer>,
        /// A multiple of the size of an index.
        offset_bytes: u64,
        /// How much draws may read.
        size_bytes: u64,
    },
    /// In [`CommandList::viewports`].
    SetViewport(u32),
    /// Not empty, and inside the render area.
    SetScissor(Rect),
    /// Red, green, blue and alpha.
    SetBlendConstant([f32; 4]),
    /// For both faces.
    SetStencilReference(u32),
    /// In [`CommandList::push_constants`]: all that the pipeline reads, from offset 0.
    SetPushConstants(Run),
    /// A query of the pass's `occlusion_queries`, which the pass uses once. It ends before the next
    /// begins, and before the pass ends.
    BeginOcclusionQuery(u32),
    /// Ends the open query.
    EndOcclusionQuery,
    /// Draws consecutive vertices, which the bound buffers hold.
    Draw {
        /// Not zero.
        vertex_count: u32,
        /// Not zero.
        instance_count: u32,
        /// Counted from each vertex buffer's bound offset.
        first_vertex: u32,
        /// The index of the first instance.
        first_instance: u32,
    },
    /// The index buffer holds the indices, but their values are unchecked.
    DrawIndexed {
        /// Not zero.
        index_count: u32,
        /// Not zero.
        instance_count: u32,
        /// Counted from the index buffer's bound offset.
        first_index: u32,
        /// Added to each index, and unchecked.
        base_vertex: i32,
        /// The index of the first instance.
        first_instance: u32,
    },
    /// In [`CommandList::indirect_draws`].
    DrawIndirect(u32),
    /// `uses` is in [`CommandList::dispatch_uses`]. A dispatch sees all that earlier ones wrote.
    Dispatch {
        /// Along x, y and z. None is zero, or above the device's limit.
        workgroups: [u32; 3],
        /// The resources that it reaches.
        uses: u32,
    },
    /// The buffer holds three unchecked `u32`s at a multiple of 4. The backend skips the dispatch if
    /// one is above `max_compute_workgroups_per_dimension`.
    DispatchIndirect {
        /// It has the usage `INDIRECT`.
        buffer: Slot<kind::Buffer>,
        /// Where the three are.
        offset_bytes: u64,
        /// In [`CommandList::dispatch_uses`].
        uses: u32,
    },
    /// In [`CommandList::transfers`].
    Transfer(u32),
    /// Outside a pass: the time at which all earlier work has finished.
    WriteTimestamp {
        /// A set of timestamps.
        set: Slot<kind::QuerySet>,
        /// Inside the set.
        index: u32,
    },
    /// Outside a pass: runs a recording's list.
    Replay(Slot<kind::Recording>),
}

const _: () = assert!(size_of::<Op>() == 24);

bitflags::bitflags! {
    /// How a pass or dispatch touches a resource.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Access: u16 {
        /// Read as vertices.
        const VERTEX = 1;
        /// Read as indices.
        const INDEX = 1 << 1;
        /// Read through a uniform binding.
        const UNIFORM = 1 << 2;
        /// Read through a binding of a sampled texture.
        const SAMPLED = 1 << 3;
        /// Read through a storage binding.
        const STORAGE_READ = 1 << 4;
        /// May read as well.
        const STORAGE_WRITE = 1 << 5;
        /// Drawn to or resolved into.
        const COLOR_ATTACHMENT = 1 << 6;
        /// Attached as read-only depth and stencil.
        const DEPTH_READ = 1 << 7;
        /// May read as well.
        const DEPTH_WRITE = 1 << 8;
        /// Holds the arguments, or the counter, of indirect work.
        const INDIRECT = 1 << 9;
    }
}

impl Access {
    /// The accesses that change a resource.
    pub const WRITES: Self =
        Self::STORAGE_WRITE.union(Self::COLOR_ATTACHMENT).union(Self::DEPTH_WRITE);

    /// Whether it mixes a write with another kind of access.
    #[inline]
    pub fn is_conflict(self) -> bool {
        self.intersects(Self::WRITES) && !self.bits().is_power_of_two()
    }
}

/// All that a pass or dispatch does to one buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferUse {
    /// The whole of it counts as used.
    pub buffer: Slot<kind::Buffer>,
    /// Each way in which it is touched.
    pub access: Access,
    /// The shader stages that can reach it.
    pub stages: ShaderStages,
}

/// What a pass or dispatch does to part of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureUse {
    /// What is touched.
    pub texture: Slot<kind::Texture>,
    /// Which levels and layers of it.
    pub subresources: Subresources,
    /// Each way in which they are touched.
    pub access: Access,
    /// The shader stages that can reach it.
    pub stages: ShaderStages,
}

/// The resources of one render pass or one dispatch, between which there can be no barrier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Uses {
    /// In [`CommandList::buffer_uses`]. Each buffer appears once.
    pub buffers: Run,
    /// In [`CommandList::texture_uses`], attachments included. A texture may appear several times,
    /// with ranges that overlap.
    pub textures: Run,
}

/// What a pipeline must match to draw in a pass, and so the key of a pipeline variant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttachmentFormats {
    /// The attachments come first, and `None` fills the rest.
    pub colors: [Option<TextureFormat>; Limits::COLOR_ATTACHMENTS],
    /// `None` if there is no such attachment.
    pub depth_stencil: Option<TextureFormat>,
    /// That of every attachment.
    pub sample_count: u32,
}

impl AttachmentFormats {
    /// The attachments that a pipeline describes, if it gives every format.
    pub fn declared_by(state: &RenderState) -> Option<Self> {
        let depth_stencil = state.depth_stencil.map(|depth| depth.format);
        let mut formats =
            Self { depth_stencil, sample_count: state.sample_count, ..Self::default() };
        for (format, target) in formats.colors.iter_mut().zip(&state.color_targets) {
            *format = Some(target.format?);
        }
        Some(formats)
    }

    /// The formats of the colour attachments.
    pub fn colors(&self) -> impl Iterator<Item = TextureFormat> + Clone {
        self.colors.into_iter().flatten()
    }
}

/// One mip level of one layer of a 2D texture, as a pass draws to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attached {
    /// It has the usage `RENDER_ATTACHMENT`.
    pub texture: Slot<kind::Texture>,
    /// The level that is drawn to.
    pub mip_level: u32,
    /// The layer or cube face that is drawn to.
    pub layer: u32,
    /// The texture's format, or its sRGB twin.
    pub format: TextureFormat,
}

impl Attached {
    /// The one subresource.
    pub const fn subresources(self) -> Subresources {
        let (first_mip, first_layer) = (self.mip_level, self.layer);
        Subresources { first_mip, first_layer, ..Subresources::FIRST }
    }
}

/// A colour attachment of a recorded pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PassColor {
    /// What is drawn to.
    pub target: Attached,
    /// It has one sample, and `target` has several.
    pub resolve_target: Option<Attached>,
    /// A clear value is within the range of the format.
    pub load: Load<Color>,
    /// What `target` holds afterwards.
    pub store: StoreOp,
}

/// The depth and stencil attachment of a recorded pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PassDepthStencil {
    /// What is tested against.
    pub target: Attached,
    /// If so, both aspects are kept and stored.
    pub read_only: bool,
    /// `Keep` when the format has no depth.
    pub depth_load: Load<f32>,
    /// `Keep` when the format has no stencil.
    pub stencil_load: Load<u8>,
    /// For both aspects.
    pub store: StoreOp,
}

/// A recorded render pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RenderPass {
    /// In [`CommandList::labels`].
    pub label: Run,
    /// In [`CommandList::pass_colors`]. Empty only when there is a depth attachment.
    pub colors: Run,
    /// It has the size and sample count of the colour attachments.
    pub depth_stencil: Option<PassDepthStencil>,
    /// The key of the pipeline variants that can draw in it.
    pub formats: AttachmentFormats,
    /// The size of the attachments.
    pub size: Extent3d,
    /// Not empty. Clears and resolves touch nothing outside it.
    pub render_area: Rect,
    /// All that it touches, attachments included.
    pub uses: Uses,
    /// In [`CommandList::indirect_draws`]. Nothing in the pass writes to their buffers.
    pub indirect_draws: Run,
    /// The set that all its occlusion queries belong to.
    pub occlusion_queries: Option<Slot<kind::QuerySet>>,
    /// How many ops lie between its beginning and its end.
    pub op_count: u32,
}

impl RenderPass {
    /// Whether the render area is the whole of the attachments.
    pub fn covers_attachments(&self) -> bool {
        self.render_area == Rect::covering(self.size)
    }
}

/// Draws whose arguments lie end to end in a buffer, unchecked. The backend skips each one whose
/// first and count add up to more than a limit here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndirectDraw {
    /// It has the usage `INDIRECT`, and holds all `count` draws.
    pub buffer: Slot<kind::Buffer>,
    /// A multiple of 4.
    pub offset_bytes: u64,
    /// Not zero.
    pub count: u32,
    /// Where a `u32` lies, at a multiple of 4. Only that many of the draws are made.
    pub counter: Option<(Slot<kind::Buffer>, u64)>,
    /// Whether they are `DrawIndexedArguments`, rather than `DrawArguments`.
    pub is_indexed: bool,
    /// How many vertices the bound buffers hold, or how many indices.
    pub element_limit: u32,
    /// How many instances the bound buffers hold.
    pub instance_limit: u32,
}

/// The size of an indirect dispatch's arguments: three counts of workgroups.
pub const DISPATCH_BYTES: u64 = 12;

impl IndirectDraw {
    /// The size of one draw's arguments.
    pub const fn stride_bytes(&self) -> u32 {
        if self.is_indexed { 20 } else { 16 }
    }

    /// The size of all its draws' arguments.
    pub const fn size_bytes(&self) -> u64 {
        self.count as u64 * self.stride_bytes() as u64
    }
}

/// A box of texels that lies inside one mip level of a single-sampled texture. In a compressed
/// format it starts on a block, and ends on one or at the edge of the level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureBox {
    /// What the box is in.
    pub texture: Slot<kind::Texture>,
    /// Counted from 0, the largest.
    pub mip_level: u32,
    /// Its first texel.
    pub origin: Origin3d,
    /// Not empty.
    pub size: Extent3d,
}

/// A copy. In a [`TexelLayout`] here, the offset and row stride are multiples of the block size,
/// and `rows_per_image` is at least the box's rows of blocks. Padding in a destination must stay as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    /// Offsets and size have any alignment. The buffers may be one, with ranges that do not overlap.
    BufferToBuffer {
        /// What is read.
        source: Slot<kind::Buffer>,
        /// Where reading starts.
        source_offset_bytes: u64,
        /// What is written.
        destination: Slot<kind::Buffer>,
        /// Where writing starts.
        destination_offset_bytes: u64,
        /// Not zero.
        size_bytes: u64,
    },
    /// Fills a box with texels from a buffer.
    BufferToTexture {
        /// What is read.
        source: Slot<kind::Buffer>,
        /// How the texels lie in `source`.
        layout: TexelLayout,
        /// What is written.
        destination: TextureBox,
    },
    /// Lays the texels of a box out in a buffer.
    TextureToBuffer {
        /// What is read.
        source: TextureBox,
        /// What is written.
        destination: Slot<kind::Buffer>,
        /// How the texels are to lie in `destination`.
        layout: TexelLayout,
    },
    /// The boxes have one size and share no texel, though they may lie in one subresource. The
    /// formats are equal or sRGB twins. One texture may be 2D and the other 3D.
    TextureToTexture {
        /// What is read.
        source: TextureBox,
        /// What is written.
        destination: TextureBox,
    },
    /// Writes zeros, at any alignment.
    ClearBuffer {
        /// What is written.
        buffer: Slot<kind::Buffer>,
        /// Where the zeros start.
        offset_bytes: u64,
        /// Not zero.
        size_bytes: u64,
    },
    /// Fills each mip level after the first, in every layer, by sampling the level before it with a
    /// linear filter at the centre of each texel. The texture is 2D, has several levels and a colour
    /// format that can be filtered, and has the usages `TEXTURE_BINDING` and `RENDER_ATTACHMENT`.
    GenerateMips(Slot<kind::Texture>),
    /// Writes a `u64` for each query, at a multiple of 8: its latest result, or 0 if it has none.
    ResolveQueries {
        /// What is read.
        set: Slot<kind::QuerySet>,
        /// Positions in the set, and not in a side table.
        queries: Run,
        /// What is written.
        destination: Slot<kind::Buffer>,
        /// Where the first result goes.
        offset_bytes: u64,
    },
}

/// The work of one command buffer.
#[derive(Clone, Debug, Default)]
pub struct CommandList {
    /// The steps, in order. Every other field is a side table that they point into.
    pub ops: Vec<Op>,
    /// For [`Op::BeginRenderPass`].
    pub render_passes: Vec<RenderPass>,
    /// For [`RenderPass::colors`].
    pub pass_colors: Vec<PassColor>,
    /// For [`Op::Dispatch`] and [`Op::DispatchIndirect`].
    pub dispatch_uses: Vec<Uses>,
    /// For [`Uses::buffers`].
    pub buffer_uses: Vec<BufferUse>,
    /// For [`Uses::textures`].
    pub texture_uses: Vec<TextureUse>,
    /// For [`Op::Transfer`].
    pub transfers: Vec<Transfer>,
    /// For [`Op::DrawIndirect`].
    pub indirect_draws: Vec<IndirectDraw>,
    /// For [`Op::SetPushConstants`].
    pub push_constants: Vec<u8>,
    /// For [`Op::SetViewport`].
    pub viewports: Vec<Viewport>,
    /// In bytes.
    pub dynamic_offsets: Vec<u32>,
    /// For [`Op::SetUnfiltered`].
    pub unfiltered: Vec<BindingPoint>,
    /// The labels of the passes, end to end.
    pub labels: String,
}

impl CommandList {
    /// Empties the list and keeps its memory.
    pub fn clear(&mut self) {
        self.ops.clear();
        self.render_passes.clear();
        self.pass_colors.clear();
        self.dispatch_uses.clear();
        self.buffer_uses.clear();
        self.texture_uses.clear();
        self.transfers.clear();
        self.indirect_draws.clear();
        self.push_constants.clear();
        self.viewports.clear();
        self.dynamic_offsets.clear();
        self.unfiltered.clear();
        self.labels.clear();
    }
}
