//! What a backend can do. These are the only facts about a backend that a verdict depends on.

use crate::{ShaderFormat, TextureFormat};

bitflags::bitflags! {
    /// What a device can do with a texture format.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FormatFeatures: u8 {
        /// Textures of it can be created, copied and sampled.
        const TEXTURE = 1;
        /// Linear filters apply. Without this, they sample the nearest texel.
        const FILTER = 2;
        /// A pass can draw to it.
        const ATTACHMENT = 4;
        /// A pipeline can blend into it.
        const BLEND = 8;
        /// A shader can read it or write it as a storage texture.
        const STORAGE = 16;
        /// One storage binding can both read and write it.
        const STORAGE_READ_WRITE = 32;
    }
}

/// A device's support for one texture format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FormatSupport {
    /// Empty if the device lacks the format.
    pub features: FormatFeatures,
    /// The supported sample counts, which are powers of two, or-ed together.
    pub sample_counts: u32,
}

impl FormatSupport {
    /// Whether textures can have this many samples.
    pub const fn has_sample_count(self, count: u32) -> bool {
        count.is_power_of_two() && self.sample_counts & count != 0
    }
}

/// Numeric limits. Sizes are in bytes. The default is that of an ordinary desktop GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Limits {
    /// One buffer.
    pub max_buffer_size: u64,
    /// The width of a 1D texture, in texels.
    pub max_texture_dimension_1d: u32,
    /// Each side of a 2D texture, in texels.
    pub max_texture_dimension_2d: u32,
    /// Each side of a 3D texture, in texels.
    pub max_texture_dimension_3d: u32,
    /// The layers of a 2D texture. A cube takes six.
    pub max_texture_array_layers: u32,
    /// At most [`Limits::BIND_GROUPS`].
    pub max_bind_groups: u32,
    /// Binding numbers are below this.
    pub max_bindings_per_bind_group: u32,
    /// Uniform bindings with a dynamic offset, in all of a pipeline's layouts.
    pub max_dynamic_uniform_buffers_per_pipeline: u32,
    /// Storage bindings with a dynamic offset, in all of a pipeline's layouts.
    pub max_dynamic_storage_buffers_per_pipeline: u32,
    /// Those that a pipeline's layouts make visible to one stage.
    pub max_uniform_buffers_per_stage: u32,
    /// Those that a pipeline's layouts make visible to one stage.
    pub max_storage_buffers_per_stage: u32,
    /// Those that a pipeline's layouts make visible to one stage, outside arrays.
    pub max_sampled_textures_per_stage: u32,
    /// Those that a pipeline's layouts make visible to one stage.
    pub max_storage_textures_per_stage: u32,
    /// At most [`Limits::SAMPLERS_PER_STAGE`].
    pub max_samplers_per_stage: u32,
    /// The range of a buffer in one uniform binding.
    pub max_uniform_buffer_binding_size: u64,
    /// The range of a buffer in one storage binding.
    pub max_storage_buffer_binding_size: u64,
    /// A power of two.
    pub min_uniform_buffer_offset_alignment: u32,
    /// A power of two.
    pub min_storage_buffer_offset_alignment: u32,
    /// At most [`Limits::VERTEX_BUFFERS`].
    pub max_vertex_buffers: u32,
    /// Attribute locations are below this.
    pub max_vertex_attributes: u32,
    /// From one element of a vertex buffer to the next.
    pub max_vertex_buffer_array_stride: u32,
    /// Locations between the vertex and fragment stages are below this.
    pub max_inter_stage_variables: u32,
    /// At most [`Limits::COLOR_ATTACHMENTS`].
    pub max_color_attachments: u32,
    /// Invocations along x, y and z of a workgroup.
    pub max_compute_workgroup_size: [u32; 3],
    /// The product of a workgroup's three sides.
    pub max_compute_invocations_per_workgroup: u32,
    /// The workgroup memory of one shader.
    pub max_compute_workgroup_storage_size: u32,
    /// Each side of a dispatch.
    pub max_compute_workgroups_per_dimension: u32,
    /// A sampler that asks for more gets this. It is 1 without anisotropic filtering.
    pub max_sampler_anisotropy: u32,
    /// At most [`Limits::PUSH_CONSTANT_BYTES`].
    pub max_push_constant_size: u32,
    /// The textures in all the array bindings that a stage sees, which count towards no other limit.
    /// 0 if the device has no such bindings.
    pub max_binding_array_textures_per_stage: u32,
    /// The draws of one indirect command. A pass may have eight times as many.
    pub max_indirect_draws: u32,
    /// The `count` of one query set.
    pub max_queries_per_set: u32,
    /// Live samplers.
    pub max_samplers: u32,
    /// The sum of all live buffers, textures and readbacks.
    pub max_memory_size: u64,
    /// Live objects of all kinds.
    pub max_objects: u32,
    /// Commands in one encoder, and uses of resources by its passes and dispatches.
    pub max_recorded_commands: u32,
    /// Encoders and command buffers that have been neither submitted nor dropped.
    pub max_unsubmitted_encoders: u32,
    /// The text or binary of one shader.
    pub max_shader_size: u32,
    /// What the bounds on one shader's tokens, nesting and the like are multiplied by.
    pub max_shader_complexity: u32,
}

impl Limits {
    /// The most bind groups on any backend.
    pub const BIND_GROUPS: usize = 8;
    /// The most vertex buffers on any backend.
    pub const VERTEX_BUFFERS: usize = 16;
    /// The most colour attachments on any backend.
    pub const COLOR_ATTACHMENTS: usize = 8;
    /// The most samplers per stage on any backend.
    pub const SAMPLERS_PER_STAGE: usize = 16;
    /// The most commands in an encoder for which 32 bits can index a list's tables.
    pub const RECORDED_COMMANDS: u32 = 1 << 25;
    /// The most that a shader's bounds can be multiplied by. The compiler's stack grows with them.
    pub const SHADER_COMPLEXITY: u32 = 8;
    /// The most push constants on any backend, and what every Vulkan device has.
    pub const PUSH_CONSTANT_BYTES: usize = 128;
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_buffer_size: 1 << 32,
            max_texture_dimension_1d: 16384,
            max_texture_dimension_2d: 16384,
            max_texture_dimension_3d: 2048,
            max_texture_array_layers: 2048,
            max_bind_groups: Self::BIND_GROUPS as u32,
            max_bindings_per_bind_group: 1000,
            max_dynamic_uniform_buffers_per_pipeline: 8,
            max_dynamic_storage_buffers_per_pipeline: 8,
            max_uniform_buffers_per_stage: 15,
            max_storage_buffers_per_stage: 16,
            max_sampled_textures_per_stage: 128,
            max_storage_textures_per_stage: 16,
            max_samplers_per_stage: Self::SAMPLERS_PER_STAGE as u32,
            max_uniform_buffer_binding_size: 1 << 16,
            max_storage_buffer_binding_size: 1 << 31,
            min_uniform_buffer_offset_alignment: 256,
            min_storage_buffer_offset_alignment: 256,
            max_vertex_buffers: Self::VERTEX_BUFFERS as u32,
            max_vertex_attributes: 32,
            max_vertex_buffer_array_stride: 2048,
            max_inter_stage_variables: 28,
            max_color_attachments: Self::COLOR_ATTACHMENTS as u32,
            max_compute_workgroup_size: [1024, 1024, 64],
            max_compute_invocations_per_workgroup: 1024,
            max_compute_workgroup_storage_size: 32768,
            max_compute_workgroups_per_dimension: 65535,
            max_sampler_anisotropy: 16,
            max_push_constant_size: Self::PUSH_CONSTANT_BYTES as u32,
            max_binding_array_textures_per_stage: 4096,
            max_indirect_draws: 1 << 20,
            max_queries_per_set: 4096,
            max_samplers: 1 << 20,
            max_memory_size: 8 << 30,
            max_objects: 1 << 22,
            max_recorded_commands: 1 << 24,
            max_unsubmitted_encoders: 1 << 16,
            max_shader_size: 4 << 20,
            max_shader_complexity: 1,
        }
    }
}

/// Everything that a device offers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// How large and how many things may be.
    pub limits: Limits,
    /// The languages that shaders may be written in.
    pub supported_shader_formats: Vec<ShaderFormat>,
    /// Whether shaders may use 64-bit floats.
    pub supports_fp64: bool,
    /// Whether a vertex shader can read a storage binding that its layout lets other stages write.
    pub supports_writable_vertex_storage: bool,
    /// Whether a fragment shader can read and write its sample mask.
    pub supports_sample_mask: bool,
    /// Whether a shader can ask how many layers a storage texture has.
    pub supports_storage_layer_count: bool,
    /// Whether a query set may hold timestamps.
    pub supports_timestamp_queries: bool,
    /// Whether `depth_bias_clamp` may be other than 0.
    pub supports_depth_bias_clamp: bool,
    /// Whether an indirect draw can make points with `PointSize` or `PointCoord`.
    pub supports_indirect_sprites: bool,
    /// Whether a draw can take its arguments from a buffer.
    pub supports_indirect_draws: bool,
    /// Whether a layout with an array beside a uniform buffer or a dynamic offset takes two of a
    /// pipeline's bind groups.
    pub splits_array_groups: bool,
    formats: [FormatSupport; TextureFormat::ALL.len()],
}

impl Capabilities {
    /// A device with these limits and formats, and every feature but 64-bit floats.
    pub fn new(limits: Limits, mut support: impl FnMut(TextureFormat) -> FormatSupport) -> Self {
        Self {
            limits,
            supported_shader_formats: ShaderFormat::ALL.to_vec(),
            supports_fp64: false,
            supports_writable_vertex_storage: true,
            supports_sample_mask: true,
            supports_storage_layer_count: true,
            supports_timestamp_queries: true,
            supports_depth_bias_clamp: true,
            supports_indirect_sprites: true,
            supports_indirect_draws: true,
            splits_array_groups: false,
            formats: std::array::from_fn(|index| support(TextureFormat::ALL[index])),
        }
    }

    /// What the device can do with `format`.
    #[inline]
    pub fn format(&self, format: TextureFormat) -> FormatSupport {
        self.formats[format as usize]
    }

    /// The formats that have all of `features`.
    pub fn formats_with(&self, features: FormatFeatures) -> impl Iterator<Item = TextureFormat> {
        let all = TextureFormat::ALL.iter().copied();
        all.filter(move |&format| self.format(format).features.contains(features))
    }

    /// Takes away whatever `restrictions` does not allow, and sets its budgets.
    pub fn restrict(&mut self, restrictions: &Restrictions) {
        fn lower<T: Ord + Copy>(limit: &mut T, to: Option<T>) {
            *limit = to.map_or(*limit, |to| to.min(*limit));
        }
        fn allows(list: &Option<Vec<String>>, token: &str) -> bool {
            list.as_ref().is_none_or(|list| list.iter().any(|listed| listed == token))
        }
        let limits = &mut self.limits;
        restrictions.budgets.apply(limits);
        lower(&mut limits.max_buffer_size, restrictions.max_buffer_size);
        lower(&mut limits.max_texture_dimension_1d, restrictions.max_texture_dimension_1d);
        lower(&mut limits.max_texture_dimension_2d, restrictions.max_texture_dimension_2d);
        lower(&mut limits.max_texture_dimension_3d, restrictions.max_texture_dimension_3d);
        lower(
            &mut limits.max_binding_array_textures_per_stage,
            restrictions.max_binding_array_textures_per_stage,
        );
        lower(&mut self.supports_fp64, restrictions.supports_fp64);
        lower(&mut self.supports_timestamp_queries, restrictions.supports_timestamp_queries);
        lower(&mut self.supports_depth_bias_clamp, restrictions.supports_depth_bias_clamp);
        lower(&mut self.supports_indirect_sprites, restrictions.supports_indirect_sprites);
        lower(&mut self.supports_indirect_draws, restrictions.supports_indirect_draws);
        self.supported_shader_formats
            .retain(|format| allows(&restrictions.supported_shader_formats, format.token()));
        let sample_counts =
            restrictions.supported_sample_counts.as_ref().map_or(u32::MAX, |list| {
                list.iter()
                    .filter(|count| count.is_power_of_two())
                    .fold(0, |all, count| all | count)
            });
        for (support, format) in self.formats.iter_mut().zip(TextureFormat::ALL) {
            support.sample_counts &= sample_counts;
            if !allows(&restrictions.supported_texture_formats, format.token()) {
                *support = FormatSupport::default();
            }
        }
    }
}

records! {
    /// Makes a device pose as a lesser one: the `capabilities` of a DRP2 fixture.
    #[derive(Eq, Default)]
    Restrictions {} optional {
        /// In bytes. Like each limit here, it counts only if it is below the device's.
        max_buffer_size: Option<u64>,
        /// The width of a 1D texture, in texels.
        max_texture_dimension_1d: Option<u32>,
        /// Each side of a 2D texture, in texels.
        max_texture_dimension_2d: Option<u32>,
        /// Each side of a 3D texture, in texels.
        max_texture_dimension_3d: Option<u32>,
        /// The tokens of the only formats to keep, such as `rgba8unorm`.
        supported_texture_formats: Option<Vec<String>>,
        /// The only sample counts to keep.
        supported_sample_counts: Option<Vec<u32>>,
        /// The tokens of the only languages to keep, such as `wgsl`.
        supported_shader_formats: Option<Vec<String>>,
        /// With 0, there are no arrays of textures.
        max_binding_array_textures_per_stage: Option<u32>,
        /// `false` takes away 64-bit floats. Here and below, `true` adds nothing.
        supports_fp64: Option<bool>,
        /// `false` takes away timestamps.
        supports_timestamp_queries: Option<bool>,
        /// `false` takes away the clamp on depth bias.
        supports_depth_bias_clamp: Option<bool>,
        /// `false` takes away sized points in indirect draws.
        supports_indirect_sprites: Option<bool>,
        /// `false` takes away indirect draws.
        supports_indirect_draws: Option<bool>,
        /// The host's choice alone: no file can give or raise them.
        #[cfg_attr(feature = "serde", serde(skip))]
        budgets: Budgets,
    };
}

/// Replaces, with more or less, the [`Limits`] that guard against runaway input. `None` keeps one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Budgets {
    /// The bytes of all live buffers, textures and readbacks.
    pub max_memory_size: Option<u64>,
    /// Live objects of all kinds.
    pub max_objects: Option<u32>,
    /// Above [`Limits::RECORDED_COMMANDS`] it is that.
    pub max_recorded_commands: Option<u32>,
    /// Encoders and command buffers that have been neither submitted nor dropped.
    pub max_unsubmitted_encoders: Option<u32>,
    /// The bytes of one shader's text or binary.
    pub max_shader_size: Option<u32>,
    /// Multiplies the bounds on one shader's tokens, nesting and the like, by 1 to
    /// [`Limits::SHADER_COMPLEXITY`].
    pub max_shader_complexity: Option<u32>,
}

impl Budgets {
    fn apply(self, limits: &mut Limits) {
        fn set<T: Copy>(limit: &mut T, to: Option<T>) {
            *limit = to.unwrap_or(*limit);
        }
        let commands = self.max_recorded_commands.map(|most| most.min(Limits::RECORDED_COMMANDS));
        set(&mut limits.max_memory_size, self.max_memory_size);
        set(&mut limits.max_objects, self.max_objects);
        set(&mut limits.max_recorded_commands, commands);
        set(&mut limits.max_unsubmitted_encoders, self.max_unsubmitted_encoders);
        set(&mut limits.max_shader_size, self.max_shader_size);
        let complexity =
            self.max_shader_complexity.map(|it| it.clamp(1, Limits::SHADER_COMPLEXITY));
        set(&mut limits.max_shader_complexity, complexity);
    }
}
