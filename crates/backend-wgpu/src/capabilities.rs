//! What a wgpu device offers, less what the emulations keep for themselves.

use drp2_core::{Capabilities, FormatFeatures, FormatSupport, Limits, ScalarKind, TextureFormat};
use wgpu::{DownlevelFlags, Features, TextureFormatFeatureFlags as Flags, TextureUsages};

use crate::{conv, texture::CUBE_FACES};

const TIMESTAMPS: Features =
    Features::TIMESTAMP_QUERY.union(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
const TEXTURE_ARRAYS: Features = Features::TEXTURE_BINDING_ARRAY
    .union(Features::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING);

pub(crate) const USEFUL_FEATURES: Features = Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES
    .union(Features::TEXTURE_FORMAT_16BIT_NORM)
    .union(Features::BGRA8UNORM_STORAGE)
    .union(Features::FLOAT32_FILTERABLE)
    .union(Features::FLOAT32_BLENDABLE)
    .union(Features::RG11B10UFLOAT_RENDERABLE)
    .union(Features::DEPTH32FLOAT_STENCIL8)
    .union(Features::TEXTURE_COMPRESSION_BC)
    .union(Features::TEXTURE_COMPRESSION_ETC2)
    .union(Features::TEXTURE_COMPRESSION_ASTC)
    .union(Features::IMMEDIATES)
    .union(Features::INDIRECT_FIRST_INSTANCE)
    .union(TIMESTAMPS)
    .union(TEXTURE_ARRAYS)
    .union(Features::PIPELINE_CACHE)
    .union(Features::SHADER_F64)
    .union(Features::VERTEX_WRITABLE_STORAGE)
    .union(Features::UNRESTRICTED_BYTES_PER_ROW);

/// A point sprite's coordinate, and the three built-in inputs that wgpu counts as varyings.
const RESERVED_VARYINGS: u32 = 4;
/// What the widest format costs against `max_color_attachment_bytes_per_sample`.
const WIDEST_TEXEL_BYTES: u32 = 16;

/// What DRP2 takes for granted and `adapter` cannot do.
pub(crate) fn lacking(adapter: &wgpu::Adapter) -> DownlevelFlags {
    let needed = DownlevelFlags::COMPUTE_SHADERS
        | DownlevelFlags::FRAGMENT_WRITABLE_STORAGE
        | DownlevelFlags::VERTEX_STORAGE
        | DownlevelFlags::BASE_VERTEX
        | DownlevelFlags::INDIRECT_EXECUTION
        | DownlevelFlags::READ_ONLY_DEPTH_STENCIL
        | DownlevelFlags::CUBE_ARRAY_TEXTURES
        | DownlevelFlags::COMPARISON_SAMPLERS
        | DownlevelFlags::INDEPENDENT_BLEND
        | DownlevelFlags::MULTISAMPLED_SHADING
        | DownlevelFlags::LINEAR_INTERPOLATION
        | DownlevelFlags::DEPTH_TEXTURE_AND_BUFFER_COPIES
        | DownlevelFlags::BUFFER_BINDINGS_NOT_16_BYTE_ALIGNED
        | DownlevelFlags::UNRESTRICTED_INDEX_BUFFER
        | DownlevelFlags::VIEW_FORMATS
        | DownlevelFlags::ARBITRARY_BINDING_VIEW_DIMENSIONS;
    needed - adapter.get_downlevel_capabilities().flags
}

pub(crate) fn of(
    adapter: &wgpu::Adapter,
    features: Features,
    native: &wgpu::Limits,
) -> Capabilities {
    let mut capabilities = Capabilities::new(limits(features, native), |format| {
        format_support(adapter, features, format)
    });
    capabilities.supports_fp64 = features.contains(Features::SHADER_F64);
    capabilities.supports_writable_vertex_storage =
        features.contains(Features::VERTEX_WRITABLE_STORAGE);
    capabilities.supports_timestamp_queries = features.contains(TIMESTAMPS);
    capabilities.supports_depth_bias_clamp =
        adapter.get_downlevel_capabilities().flags.contains(DownlevelFlags::DEPTH_BIAS_CLAMP);
    capabilities.supports_indirect_draws = features.contains(Features::INDIRECT_FIRST_INSTANCE);
    // Such arrays move to a native group of their own.
    capabilities.splits_array_groups = true;
    // How points become quads depends on counts that only the GPU would know.
    capabilities.supports_indirect_sprites = false;
    // naga writes invalid SPIR-V for these, and wgpu hands it straight to the driver.
    let takes_spirv = adapter.get_info().backend == wgpu::Backend::Vulkan;
    capabilities.supports_sample_mask = !takes_spirv;
    capabilities.supports_storage_layer_count = !takes_spirv;
    capabilities
}

fn limits(features: Features, native: &wgpu::Limits) -> Limits {
    // Metal has one table for a stage's vertex, uniform and storage buffers.
    let buffer_share = native.max_buffers_and_acceleration_structures_per_shader_stage / 3;
    let bind_groups = native.max_bind_groups.min(Limits::BIND_GROUPS as u32);
    let beside_groups = native.max_bind_groups_plus_vertex_buffers.saturating_sub(bind_groups);
    let has_arrays = features.contains(TEXTURE_ARRAYS);
    let vertex_buffers = native.max_vertex_buffers.min(beside_groups).min(buffer_share);

    let mut limits = Limits::default();
    macro_rules! at_most {
        ($($field:ident $([$index:literal])?: $value:expr,)*) => {$(
            limits.$field$([$index])? = limits.$field$([$index])?.min($value);
        )*};
    }
    at_most! {
        max_buffer_size: native.max_buffer_size & !(wgpu::COPY_BUFFER_ALIGNMENT - 1),
        max_texture_dimension_1d: native.max_texture_dimension_1d,
        max_texture_dimension_2d: native.max_texture_dimension_2d,
        max_texture_dimension_3d: native.max_texture_dimension_3d,
        max_texture_array_layers: native.max_texture_array_layers / CUBE_FACES * CUBE_FACES,
        max_bind_groups: bind_groups,
        max_dynamic_uniform_buffers_per_pipeline:
            native.max_dynamic_uniform_buffers_per_pipeline_layout,
        max_dynamic_storage_buffers_per_pipeline:
            native.max_dynamic_storage_buffers_per_pipeline_layout,
        max_uniform_buffers_per_stage:
            native.max_uniform_buffers_per_shader_stage.min(buffer_share),
        max_storage_buffers_per_stage: (native.max_storage_buffers_per_shader_stage)
            .min(native.max_storage_buffers_in_vertex_stage)
            .min(native.max_storage_buffers_in_fragment_stage)
            .min(buffer_share),
        max_sampled_textures_per_stage: native.max_sampled_textures_per_shader_stage,
        max_storage_textures_per_stage: (native.max_storage_textures_per_shader_stage)
            .min(native.max_storage_textures_in_vertex_stage)
            .min(native.max_storage_textures_in_fragment_stage),
        // Each may need its nearest twin beside it.
        max_samplers_per_stage: native.max_samplers_per_shader_stage / 2,
        max_uniform_buffer_binding_size: native.max_uniform_buffer_binding_size,
        max_storage_buffer_binding_size: native.max_storage_buffer_binding_size,
        // Point sprites take one more buffer, with one attribute.
        max_vertex_buffers: vertex_buffers.saturating_sub(1),
        max_vertex_attributes: native.max_vertex_attributes.saturating_sub(1),
        max_vertex_buffer_array_stride: native.max_vertex_buffer_array_stride,
        max_inter_stage_variables:
            native.max_inter_stage_shader_variables.saturating_sub(RESERVED_VARYINGS),
        max_color_attachments: (native.max_color_attachments)
            .min(native.max_color_attachment_bytes_per_sample / WIDEST_TEXEL_BYTES),
        max_compute_workgroup_size[0]: native.max_compute_workgroup_size_x,
        max_compute_workgroup_size[1]: native.max_compute_workgroup_size_y,
        max_compute_workgroup_size[2]: native.max_compute_workgroup_size_z,
        max_compute_invocations_per_workgroup: native.max_compute_invocations_per_workgroup,
        max_compute_workgroup_storage_size: native.max_compute_workgroup_storage_size,
        max_compute_workgroups_per_dimension: native.max_compute_workgroups_per_dimension,
        max_push_constant_size:
            if features.contains(Features::IMMEDIATES) { native.max_immediate_size } else { 0 },
        max_binding_array_textures_per_stage:
            if has_arrays { native.max_binding_array_elements_per_shader_stage } else { 0 },
        max_queries_per_set: wgpu::QUERY_SET_MAX_QUERIES,
    }
    limits
}

fn format_support(
    adapter: &wgpu::Adapter,
    features: Features,
    format: TextureFormat,
) -> FormatSupport {
    let native = conv::texture_format(format);
    if !features.contains(native.required_features()) {
        return FormatSupport::default();
    }
    // The same choice as the device makes.
    let downlevel = adapter.get_downlevel_capabilities().flags;
    let wgpu::TextureFormatFeatures { allowed_usages: usages, flags } = if features
        .contains(Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
        || !downlevel.contains(DownlevelFlags::WEBGPU_TEXTURE_FORMAT_SUPPORT)
    {
        adapter.get_texture_format_features(native)
    } else {
        native.guaranteed_format_features(features)
    };
    if !usages.contains(TextureUsages::TEXTURE_BINDING | conv::copy_usages(format)) {
        return FormatSupport::default();
    }

    // wgpu binds depth as a float texture only if it is not filtered.
    let filterable = Some(wgpu::TextureSampleType::Float { filterable: true });
    let filters =
        flags.contains(Flags::FILTERABLE) && native.sample_type(None, Some(features)) == filterable;
    // Some drivers draw to formats that wgpu cannot count against its limit on attachments.
    let attaches = usages.contains(TextureUsages::RENDER_ATTACHMENT)
        && (!format.is_color() || native.target_pixel_byte_cost().is_some());
    let stores = usages.contains(TextureUsages::STORAGE_BINDING)
        && flags.contains(Flags::STORAGE_READ_ONLY | Flags::STORAGE_WRITE_ONLY)
        && (!format.is_bgra() || features.contains(Features::BGRA8UNORM_STORAGE));
    let mut offered = FormatFeatures::TEXTURE;
    offered.set(FormatFeatures::FILTER, filters);
    offered.set(FormatFeatures::ATTACHMENT, attaches);
    offered.set(FormatFeatures::BLEND, attaches && flags.contains(Flags::BLENDABLE));
    offered.set(FormatFeatures::STORAGE, stores);
    offered.set(
        FormatFeatures::STORAGE_READ_WRITE,
        stores && flags.contains(Flags::STORAGE_READ_WRITE),
    );

    // DRP2 can resolve every multisampled float colour.
    let needs_resolve = format.scalar_kind() == ScalarKind::Float && format.is_color();
    let multisamples = attaches && (!needs_resolve || flags.contains(Flags::MULTISAMPLE_RESOLVE));
    let counts = flags.supported_sample_counts().into_iter().filter(|_| multisamples);
    FormatSupport { features: offered, sample_counts: counts.fold(1, |all, count| all | count) }
}
