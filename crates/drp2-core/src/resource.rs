//! Descriptors of buffers, textures, views, samplers and bind groups.

use crate::{
    Buffer, CompareFunction, Extent3d, Origin3d, Sampler, Subresources, TexelLayout, Texture,
    TextureFormat, TextureView,
};

token_flags! {
    /// What a buffer may be used for. The bits are those of DRP2's binary encodings.
    BufferUsage: u16, repeats_allowed: true {
        /// Copies may read it.
        COPY_SRC = 1 => "COPY_SRC",
        /// Writes, copies and clears may change it.
        COPY_DST = 2 => "COPY_DST",
        /// The host may read it back. It goes with any other usage.
        MAP_READ = 4 => "MAP_READ",
        /// The host may write to it, as with `COPY_DST`.
        MAP_WRITE = 8 => "MAP_WRITE",
        /// It may be bound as a vertex buffer.
        VERTEX = 16 => "VERTEX",
        /// It may be bound as the index buffer.
        INDEX = 32 => "INDEX",
        /// It may be in a uniform binding.
        UNIFORM = 64 => "UNIFORM",
        /// It may be in a storage binding.
        STORAGE = 128 => "STORAGE",
        /// It may hold the arguments of draws and dispatches.
        INDIRECT = 256 => "INDIRECT",
        /// The results of queries may be written to it.
        QUERY_RESOLVE = 512 => "QUERY_RESOLVE",
    }
}

token_flags! {
    /// What a texture may be used for. The bits are those of DRP2's binary encodings.
    TextureUsage: u8, repeats_allowed: true {
        /// Copies may read it. Reading it back needs no usage.
        COPY_SRC = 1 => "COPY_SRC",
        /// Writes and copies may change it.
        COPY_DST = 2 => "COPY_DST",
        /// Shaders may sample it.
        TEXTURE_BINDING = 4 => "TEXTURE_BINDING",
        /// It may be in a storage binding.
        STORAGE_BINDING = 8 => "STORAGE_BINDING",
        /// Passes may draw to it, or resolve into it.
        RENDER_ATTACHMENT = 16 => "RENDER_ATTACHMENT",
    }
}

token_flags! {
    /// The stages that can see a binding. The bits are those of DRP2's binary encodings.
    ShaderStages: u8, repeats_allowed: false {
        VERTEX = 1 => "VERTEX",
        FRAGMENT = 2 => "FRAGMENT",
        COMPUTE = 4 => "COMPUTE",
    } also {
        3 => "VERTEX_FRAGMENT",
        5 => "VERTEX_COMPUTE",
        6 => "FRAGMENT_COMPUTE",
        7 => "VERTEX_FRAGMENT_COMPUTE",
    }
}

tokens! {
    /// The shape of a texture. A 2D texture may have several layers.
    TextureDimension { D1 => "1d", D2 => "2d", D3 => "3d" }
}

tokens! {
    /// The shape that a shader sees.
    ViewDimension {
        D1 => "1d",
        D2 => "2d",
        D2Array => "2d-array",
        Cube => "cube",
        CubeArray => "cube-array",
        D3 => "3d",
    }
}

tokens! {
    /// Which part of a depth and stencil format a view shows.
    #[derive(Default)]
    TextureAspect { #[default] All => "all", DepthOnly => "depth-only", StencilOnly => "stencil-only" }
}

tokens! {
    /// How a sampler blends neighbouring texels.
    #[derive(Default)]
    FilterMode { #[default] Nearest => "nearest", Linear => "linear" }
}

tokens! {
    /// What a sampler reads outside a texture.
    #[derive(Default)]
    AddressMode {
        #[default] ClampToEdge => "clamp-to-edge",
        Repeat => "repeat",
        MirrorRepeat => "mirror-repeat",
    }
}

tokens! {
    /// The kind of resource in a binding.
    BindingType {
        /// `var<uniform>` in WGSL.
        UniformBuffer = 1 => "uniform_buffer",
        /// `var<storage>` in WGSL.
        StorageBuffer = 2 => "storage_buffer",
        /// `texture_2d` and the like in WGSL, depth and multisampled ones included.
        SampledTexture = 3 => "sampled_texture",
        /// `texture_storage_2d` and the like in WGSL.
        StorageTexture = 4 => "storage_texture",
        /// `sampler` or `sampler_comparison` in WGSL.
        Sampler = 5 => "sampler",
    }
}

tokens! {
    /// What shaders may do to a storage binding.
    #[derive(Default)]
    StorageAccess { Read = 0 => "read", #[default] ReadWrite = 1 => "read_write" }
}

records! {
    /// `count` consecutive mip levels or layers, from `base`.
    #[derive(Copy, Eq)]
    Span { base: u32, count: u32 };

    /// One binding of a bind group layout.
    #[derive(Copy, Eq, Hash)]
    LayoutEntry { binding: u32, binding_type: BindingType } optional {
        /// Whether binding the group takes an offset for this buffer.
        has_dynamic_offset: bool,
        /// `None` means DRP2's default for the type; see [`LayoutEntry::stages`].
        visibility: Option<ShaderStages>,
        /// Applies to storage bindings only.
        access: StorageAccess,
        /// Makes a binding of sampled textures an array of this many.
        count: Option<u32>,
    };
}

/// A buffer. It starts as zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferDesc {
    /// At most `max_buffer_size`. It needs no alignment.
    pub size_bytes: u64,
    /// All that it will be used for. Any other use is refused.
    pub usage: BufferUsage,
}

/// Part of a buffer. A [`Buffer`] converts to the whole of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferSlice {
    /// What it is a part of.
    pub buffer: Buffer,
    /// From the start of the buffer.
    pub offset_bytes: u64,
    /// `None` reaches to the end of the buffer.
    pub size_bytes: Option<u64>,
}

impl From<Buffer> for BufferSlice {
    #[inline]
    fn from(buffer: Buffer) -> Self {
        Self { buffer, offset_bytes: 0, size_bytes: None }
    }
}

impl Buffer {
    /// `size_bytes` of this buffer, from `offset_bytes`.
    #[inline]
    pub fn slice(self, offset_bytes: u64, size_bytes: u64) -> BufferSlice {
        BufferSlice { buffer: self, offset_bytes, size_bytes: Some(size_bytes) }
    }
}

/// A texture. It starts as zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureDesc {
    /// A cube is a 2D texture with six layers.
    pub dimension: TextureDimension,
    /// Of mip level 0. No side may be zero.
    pub size: Extent3d,
    /// One that [`Capabilities::format`](crate::Capabilities::format) allows for `usage`.
    pub format: TextureFormat,
    /// All that it will be used for. Any other use is refused.
    pub usage: TextureUsage,
    /// At least 1. [`mipmapped`](Self::mipmapped) gives the most.
    pub mip_level_count: u32,
    /// Samples in each pixel: 1, or a power of two that the format supports.
    pub sample_count: u32,
}

impl TextureDesc {
    /// A 2D texture with one layer, one mip level and one sample.
    pub const fn d2(width: u32, height: u32, format: TextureFormat, usage: TextureUsage) -> Self {
        let (dimension, size) = (TextureDimension::D2, Extent3d::d2(width, height));
        Self { dimension, size, format, usage, mip_level_count: 1, sample_count: 1 }
    }

    /// The same texture, with every mip level down to one texel.
    #[must_use]
    pub fn mipmapped(self) -> Self {
        let Extent3d { width, height, depth } = self.size;
        let longest = match self.dimension {
            TextureDimension::D1 => 1,
            TextureDimension::D2 => width.max(height),
            TextureDimension::D3 => width.max(height).max(depth),
        };
        Self { mip_level_count: longest.max(1).ilog2() + 1, ..self }
    }

    /// The same texture, with `sample_count` samples in each pixel.
    #[must_use]
    pub const fn multisampled(self, sample_count: u32) -> Self {
        Self { sample_count, ..self }
    }

    /// How many layers it has. A 3D texture has one.
    pub fn layer_count(&self) -> u32 {
        if self.dimension == TextureDimension::D3 { 1 } else { self.size.depth }
    }

    /// The size of a mip level. Layers do not shrink.
    pub fn mip_size(&self, level: u32) -> Extent3d {
        let shrink = |length: u32| length.checked_shr(level).unwrap_or(0).max(1);
        let Extent3d { width, height, depth } = self.size;
        let depth = if self.dimension == TextureDimension::D3 { shrink(depth) } else { depth };
        Extent3d { width: shrink(width), height: shrink(height), depth }
    }

    /// All its mip levels and layers.
    pub fn subresources(&self) -> Subresources {
        let (mip_count, layer_count) = (self.mip_level_count, self.layer_count());
        Subresources { first_mip: 0, mip_count, first_layer: 0, layer_count }
    }

    /// The memory that its texels need, before a driver's padding.
    pub fn size_bytes(&self) -> u64 {
        (0..self.mip_level_count)
            .map(|level| self.mip_size(level))
            .map(|size| TexelLayout::tight(self.format, size).footprint_bytes(self.format, size))
            .fold(0, u64::saturating_add)
            .saturating_mul(self.sample_count.into())
    }
}

/// A box of texels in one mip level. A [`Texture`] converts to the whole of its first level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureRegion {
    /// What the box is in.
    pub texture: Texture,
    /// Counted from 0, the largest.
    pub mip_level: u32,
    /// Its first texel.
    pub origin: Origin3d,
    /// `None` reaches to the far corner of the mip level.
    pub size: Option<Extent3d>,
}

impl From<Texture> for TextureRegion {
    fn from(texture: Texture) -> Self {
        Self { texture, mip_level: 0, origin: Origin3d::default(), size: None }
    }
}

/// A view of a texture. Each `None` follows the texture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TextureViewDesc {
    /// The texture's format or its sRGB twin.
    pub format: Option<TextureFormat>,
    /// The shape that a shader sees. A cube takes six layers.
    pub dimension: Option<ViewDimension>,
    /// By default, all that the format has.
    pub aspect: TextureAspect,
    /// The levels that it shows.
    pub mip_range: Option<Span>,
    /// The layers that it shows.
    pub layer_range: Option<Span>,
}

impl TextureViewDesc {
    /// One mip level of one layer or cube face, as a pass can draw to it.
    pub fn subresource(mip_level: u32, layer: u32) -> Self {
        let one = |base| Some(Span { base, count: 1 });
        let dimension = Some(ViewDimension::D2);
        Self { dimension, mip_range: one(mip_level), layer_range: one(layer), ..Self::default() }
    }
}

/// A sampler. The default takes the nearest texel and clamps to the edge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SamplerDesc {
    /// For a texel that is larger than a pixel.
    pub mag_filter: FilterMode,
    /// For a texel that is smaller than a pixel.
    pub min_filter: FilterMode,
    /// Between mip levels.
    pub mipmap_filter: FilterMode,
    /// For u, v and w.
    pub address_modes: [AddressMode; 3],
    /// The lowest mip level that is sampled. By default, 0.
    pub lod_min_clamp: f32,
    /// The highest mip level that is sampled. By default, 32.
    pub lod_max_clamp: f32,
    /// Makes it a comparison sampler, for depth textures.
    pub compare: Option<CompareFunction>,
    /// Above 1, all three filters must be linear. Clamped to what the device offers.
    pub max_anisotropy: u32,
}

impl Default for SamplerDesc {
    fn default() -> Self {
        Self {
            mag_filter: FilterMode::Nearest,
            min_filter: FilterMode::Nearest,
            mipmap_filter: FilterMode::Nearest,
            address_modes: [AddressMode::ClampToEdge; 3],
            lod_min_clamp: 0.0,
            lod_max_clamp: 32.0,
            compare: None,
            max_anisotropy: 1,
        }
    }
}

impl SamplerDesc {
    /// Linear filtering within and between mip levels.
    pub fn linear() -> Self {
        Self::default().filtered(FilterMode::Linear)
    }

    /// The same sampler with all three filters replaced, and no anisotropy.
    #[must_use]
    pub fn filtered(self, filter: FilterMode) -> Self {
        let (mag_filter, min_filter, mipmap_filter) = (filter, filter, filter);
        Self { mag_filter, min_filter, mipmap_filter, max_anisotropy: 1, ..self }
    }

    /// The magnification, minification and mipmap filters.
    pub fn filters(&self) -> [FilterMode; 3] {
        [self.mag_filter, self.min_filter, self.mipmap_filter]
    }
}

impl BindingType {
    /// Whether it takes a buffer.
    pub const fn is_buffer(self) -> bool {
        matches!(self, Self::UniformBuffer | Self::StorageBuffer)
    }

    /// Whether it is a storage buffer or a storage texture.
    pub const fn is_storage(self) -> bool {
        matches!(self, Self::StorageBuffer | Self::StorageTexture)
    }
}

impl LayoutEntry {
    /// A binding that `visibility` can see. Storage is writable until [`read_only`](Self::read_only).
    pub const fn new(binding: u32, binding_type: BindingType, visibility: ShaderStages) -> Self {
        let (visibility, access) = (Some(visibility), StorageAccess::ReadWrite);
        Self { binding, binding_type, has_dynamic_offset: false, visibility, access, count: None }
    }

    /// The same storage binding, which shaders may only read.
    #[must_use]
    pub const fn read_only(self) -> Self {
        Self { access: StorageAccess::Read, ..self }
    }

    /// The same buffer binding, taking an offset each time its group is bound.
    #[must_use]
    pub const fn dynamic(self) -> Self {
        Self { has_dynamic_offset: true, ..self }
    }

    /// The same binding, holding an array of `count` sampled textures.
    #[must_use]
    pub const fn array(self, count: u32) -> Self {
        Self { count: Some(count), ..self }
    }

    /// The stages that can see it. By default: all for uniform buffers, fragment and compute for
    /// storage, and fragment for sampled textures and samplers.
    pub fn stages(&self) -> ShaderStages {
        self.visibility.unwrap_or(match self.binding_type {
            BindingType::UniformBuffer => ShaderStages::all(),
            BindingType::SampledTexture | BindingType::Sampler => ShaderStages::FRAGMENT,
            _ => ShaderStages::FRAGMENT | ShaderStages::COMPUTE,
        })
    }

    /// Whether shaders may write to it.
    pub fn is_writable(&self) -> bool {
        self.binding_type.is_storage() && self.access == StorageAccess::ReadWrite
    }
}

/// What one binding of a bind group holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindingResource {
    /// For a uniform or storage binding. The offset is aligned as the device's limits ask.
    Buffer(BufferSlice),
    /// The whole texture.
    Texture(Texture),
    /// Some levels and layers of a texture, in the view's shape and format.
    TextureView(TextureView),
    /// For a sampler binding.
    Sampler(Sampler),
}

macro_rules! binding_resource_from {
    ($($source:ident => $variant:ident),*) => {$(
        impl From<$source> for BindingResource {
            fn from(resource: $source) -> Self {
                Self::$variant(resource.into())
            }
        }
    )*};
}

binding_resource_from!(
    Buffer => Buffer, BufferSlice => Buffer, Texture => Texture, TextureView => TextureView,
    Sampler => Sampler
);

/// One binding of a bind group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BindGroupEntry {
    /// The shader's `@binding`, which the layout must have.
    pub binding: u32,
    /// The place in an array binding, which takes an entry for each. Otherwise 0.
    pub element: u32,
    /// Of the type that the layout gives the binding.
    pub resource: BindingResource,
}

impl BindGroupEntry {
    /// Puts a buffer, buffer slice, texture, view or sampler at `binding`.
    pub fn new(binding: u32, resource: impl Into<BindingResource>) -> Self {
        Self::element(binding, 0, resource)
    }

    /// Puts a texture or view at one place of the array at `binding`.
    pub fn element(binding: u32, element: u32, resource: impl Into<BindingResource>) -> Self {
        Self { binding, element, resource: resource.into() }
    }
}
