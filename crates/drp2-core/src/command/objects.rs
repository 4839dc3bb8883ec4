//! Commands that create, fill and destroy persistent objects.

use super::{Bytes, Id, PushConstantRange, ShaderCode};
use crate::{
    AddressMode, BindingType, BufferUsage, ColorTarget, CompareFunction, CullMode,
    DepthStencilState, Extent3d, FilterMode, FrontFace, LayoutEntry, Origin3d, ShaderFormat,
    ShaderStage, Span, TextureAspect, TextureDimension, TextureFormat, TextureUsage, Topology,
    VertexBufferLayout, ViewDimension,
};

tokens! {
    /// What a texture's values mean. It is metadata, and changes nothing.
    ColorRole { SrgbColor = 1 => "srgb_color", LinearColor = 2 => "linear_color", Data = 3 => "data" }
}

tokens! {
    /// The kind of object that a bind group entry names.
    ResourceKind {
        Buffer = 1 => "buffer",
        Texture = 2 => "texture",
        TextureView = 3 => "texture_view",
        Sampler = 4 => "sampler",
    }
}

tokens! {
    /// Something that a shader needs of the device.
    RequiredFeature { Fp64 => "fp64" }
}

records! {
    /// Creates a buffer of zeros.
    CreateBuffer { id: Id, size: u64, usage: BufferUsage } optional { label: String };

    /// Destroys a buffer.
    DestroyBuffer { buffer_id: Id };

    /// Writes `data`, which is `size` bytes long, into a buffer.
    WriteBuffer<'a> { buffer_id: Id, offset: u64, size: u64, data: Bytes<'a> };

    /// Creates a texture of zeros.
    CreateTexture {
        id: Id,
        dimension: TextureDimension,
        width: u32,
        height: u32,
        depth: u32,
        format: TextureFormat,
        usage: TextureUsage,
        mip_level_count: u32,
        sample_count: u32,
    } optional { color_role: Option<ColorRole>, label: String };

    /// Destroys a texture.
    DestroyTexture { texture_id: Id };

    /// Writes texels into a box of one mip level.
    WriteTexture<'a> {
        texture_id: Id,
        mip_level: u32,
        origin: Origin3d,
        size: Extent3d,
        bytes_per_row: u64,
        rows_per_image: u32,
        data: Bytes<'a>,
    };

    /// Creates a sampler.
    #[derive(Default)]
    CreateSampler { id: Id } optional {
        mag_filter: FilterMode,
        min_filter: FilterMode,
        mipmap_filter: FilterMode,
        address_mode_u: AddressMode,
        address_mode_v: AddressMode,
        address_mode_w: AddressMode,
        lod_min_clamp: f32,
        lod_max_clamp: Option<f32>,
        compare: Option<CompareFunction>,
        max_anisotropy: Option<u32>,
        label: String,
    };

    /// Destroys a sampler.
    DestroySampler { id: Id };

    /// Creates a view of a texture.
    CreateTextureView {
        id: Id,
        texture_id: Id,
        format: TextureFormat,
        dimension: ViewDimension,
        aspect: TextureAspect,
    } optional { mip_range: Option<Span>, layer_range: Option<Span>, label: String };

    /// Destroys a texture view.
    DestroyTextureView { id: Id };

    /// Creates a bind group layout.
    CreateBindGroupLayout { id: Id, entries: Vec<LayoutEntry> } optional { label: String };

    /// Destroys a bind group layout.
    DestroyBindGroupLayout { bind_group_layout_id: Id };

    /// One binding of a bind group. Only buffers use `offset` and `size`.
    #[derive(Copy, Eq)]
    GroupEntry {
        binding: u32,
        binding_type: BindingType,
        resource_kind: ResourceKind,
        resource_id: Id,
    } optional {
        offset: Option<u64>,
        size: Option<u64>,
        /// The place in an array of textures.
        element: u32,
    };

    /// Creates a bind group.
    CreateBindGroup { id: Id, bind_group_layout_id: Id, entries: Vec<GroupEntry> } optional {
        label: String,
    };

    /// Destroys a bind group.
    DestroyBindGroup { bind_group_id: Id };

    /// Creates a shader module. The `builtin_*` fields are metadata, and come together.
    CreateShaderModule<'a> {
        id: Id,
        stage: ShaderStage,
        format: ShaderFormat,
        entry_point: String,
        code: ShaderCode<'a>,
    } optional {
        required_features: Vec<RequiredFeature>,
        builtin_family: Option<String>,
        builtin_variant: Option<String>,
        builtin_version: Option<u32>,
        label: String,
    };

    /// Destroys a shader module.
    DestroyShaderModule { shader_module_id: Id };

    /// A pipeline's multisampling.
    #[derive(Copy, Eq)]
    Multisample { sample_count: u32, alpha_to_coverage_enabled: bool };

    /// Creates a render pipeline. The `builtin_*` fields are metadata, and come together.
    #[derive(Default)]
    CreateRenderPipeline {
        id: Id,
        vertex_shader_module_id: Id,
        vertex_buffer_slots: u32,
    } optional {
        /// DRP2 2.0 requires it.
        fragment_shader_module_id: Option<Id>,
        bind_group_layout_ids: Vec<Id>,
        push_constant_ranges: Vec<PushConstantRange>,
        /// One for each slot. When absent, the slots must still be bound.
        vertex_buffers: Option<Vec<VertexBufferLayout>>,
        topology: Topology,
        cull_mode: CullMode,
        front_face: FrontFace,
        /// Must agree with `multisample`, if both are given.
        sample_count: Option<u32>,
        multisample: Option<Multisample>,
        depth_stencil: Option<DepthStencilState>,
        /// When absent, one target of any format, or none if there is no fragment shader.
        color_targets: Option<Vec<ColorTarget>>,
        builtin_pipeline: Option<String>,
        builtin_version: Option<u32>,
        label: String,
    };

    /// Destroys a render pipeline.
    DestroyRenderPipeline { render_pipeline_id: Id };

    /// Creates a compute pipeline.
    CreateComputePipeline { id: Id, compute_shader_module_id: Id } optional {
        bind_group_layout_ids: Vec<Id>,
        push_constant_ranges: Vec<PushConstantRange>,
        label: String,
    };

    /// Destroys a compute pipeline.
    DestroyComputePipeline { compute_pipeline_id: Id };
}
