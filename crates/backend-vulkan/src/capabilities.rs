//! A physical device's limits and formats in drp2's terms.

use ash::vk::{self, FormatFeatureFlags as Has};
use drp2_core::{
    Channel, FormatFeatures, FormatSupport, Limits, ScalarKind, TextureFormat, TextureUsage,
};

use crate::{
    conv::{self, Formats},
    features::Features,
};

/// What every texture needs, whatever its usage.
const TEXTURE: Has = Has::from_raw(
    Has::SAMPLED_IMAGE.as_raw() | Has::TRANSFER_SRC.as_raw() | Has::TRANSFER_DST.as_raw(),
);

/// The default limits, lowered to the device's, so that a verdict rarely depends on the adapter.
/// Only memory can be higher.
pub(crate) fn limits(
    device: &vk::PhysicalDeviceLimits,
    memory: &vk::PhysicalDeviceMemoryProperties,
    max_allocation_bytes: u64,
    features: &Features,
) -> Limits {
    let mut limits = Limits::default();
    macro_rules! lower {
        ($($limit:ident $([$axis:literal])? <= $($bound:expr),+;)*) => {$(
            let limit = &mut limits.$limit$([$axis])?;
            $(*limit = (*limit).min($bound.into());)+
        )*};
    }
    const STAGES: u32 = 3;
    /// Each sampler may come with a twin whose filters are nearest.
    const WITH_TWIN: u32 = 2;
    /// For making mip levels.
    const OUR_SAMPLERS: u32 = 1;
    const BUILT_IN_VARYINGS: u32 = 4;
    let anisotropy = match features.core.sampler_anisotropy {
        vk::FALSE => 1,
        _ => device.max_sampler_anisotropy as u32,
    };
    let indirect_draws = match features.core.multi_draw_indirect {
        vk::FALSE => 1,
        _ => device.max_draw_indirect_count,
    };
    lower! {
        max_buffer_size <= max_allocation_bytes & !(crate::buffer::GRAIN_BYTES - 1);
        max_texture_dimension_1d <= device.max_image_dimension1_d;
        max_texture_dimension_2d <= device.max_image_dimension2_d, device.max_image_dimension_cube,
            device.max_framebuffer_width, device.max_framebuffer_height;
        max_texture_dimension_3d <= device.max_image_dimension3_d;
        max_texture_array_layers <= device.max_image_array_layers;
        max_bind_groups <= device.max_bound_descriptor_sets;
        max_dynamic_uniform_buffers_per_pipeline <= device.max_descriptor_set_uniform_buffers_dynamic;
        max_dynamic_storage_buffers_per_pipeline <= device.max_descriptor_set_storage_buffers_dynamic;
        max_uniform_buffers_per_stage <= device.max_per_stage_descriptor_uniform_buffers,
            device.max_descriptor_set_uniform_buffers / STAGES;
        max_storage_buffers_per_stage <= device.max_per_stage_descriptor_storage_buffers,
            device.max_descriptor_set_storage_buffers / STAGES;
        max_storage_textures_per_stage <= device.max_per_stage_descriptor_storage_images,
            device.max_descriptor_set_storage_images / STAGES;
        max_samplers_per_stage <= device.max_per_stage_descriptor_samplers / WITH_TWIN,
            device.max_descriptor_set_samplers / WITH_TWIN / STAGES;
        max_uniform_buffer_binding_size <= device.max_uniform_buffer_range;
        max_storage_buffer_binding_size <= device.max_storage_buffer_range;
        max_vertex_buffers <= device.max_vertex_input_bindings;
        max_vertex_attributes <= device.max_vertex_input_attributes;
        max_vertex_buffer_array_stride <= device.max_vertex_input_binding_stride;
        max_inter_stage_variables <= device.max_vertex_output_components / 4 - BUILT_IN_VARYINGS,
            device.max_fragment_input_components / 4 - BUILT_IN_VARYINGS;
        max_color_attachments <= device.max_color_attachments;
        max_compute_workgroup_size[0] <= device.max_compute_work_group_size[0];
        max_compute_workgroup_size[1] <= device.max_compute_work_group_size[1];
        max_compute_workgroup_size[2] <= device.max_compute_work_group_size[2];
        max_compute_invocations_per_workgroup <= device.max_compute_work_group_invocations;
        max_compute_workgroup_storage_size <= device.max_compute_shared_memory_size;
        max_sampler_anisotropy <= anisotropy;
        max_samplers <= (device.max_sampler_allocation_count - OUR_SAMPLERS) / WITH_TWIN;
        max_indirect_draws <= indirect_draws;
    }
    let other_resources = limits.max_uniform_buffers_per_stage
        + limits.max_storage_buffers_per_stage
        + limits.max_storage_textures_per_stage
        + limits.max_color_attachments;
    // Vulkan counts single textures and arrays together.
    let textures = (device.max_per_stage_resources.saturating_sub(other_resources))
        .min(device.max_per_stage_descriptor_sampled_images)
        .min(device.max_descriptor_set_sampled_images / STAGES);
    let left_for_arrays = match features.indexes_textures() {
        true => textures.saturating_sub(limits.max_sampled_textures_per_stage),
        false => 0,
    };
    lower! {
        max_sampled_textures_per_stage <= textures;
        max_binding_array_textures_per_stage <= left_for_arrays;
    }
    limits.max_memory_size = memory.memory_heaps_as_slice().iter().map(|heap| heap.size).sum();
    limits
}

fn features(instance: &ash::Instance, device: vk::PhysicalDevice, format: vk::Format) -> Has {
    // SAFETY: `device` came from `instance`, and the format is one of Vulkan 1.0.
    unsafe { instance.get_physical_device_format_properties(device, format) }
        .optimal_tiling_features
}

/// Takes 24-bit depth where the device has it, and 32-bit depth otherwise.
pub(crate) fn formats(instance: &ash::Instance, device: vk::PhysicalDevice) -> Formats {
    let choose = |narrow, wide| {
        let needed = TEXTURE | Has::DEPTH_STENCIL_ATTACHMENT;
        if features(instance, device, narrow).contains(needed) { narrow } else { wide }
    };
    Formats {
        depth24: choose(vk::Format::X8_D24_UNORM_PACK32, vk::Format::D32_SFLOAT),
        depth24_stencil8: choose(vk::Format::D24_UNORM_S8_UINT, vk::Format::D32_SFLOAT_S8_UINT),
    }
}

pub(crate) fn support(
    instance: &ash::Instance,
    device: vk::PhysicalDevice,
    format: TextureFormat,
    raw: vk::Format,
    integer_sample_counts: vk::SampleCountFlags,
) -> FormatSupport {
    let has = features(instance, device, raw);
    if !has.contains(TEXTURE) {
        return FormatSupport::default();
    }
    let attachment = has.intersects(Has::COLOR_ATTACHMENT | Has::DEPTH_STENCIL_ATTACHMENT);
    // SPIR-V has no name for a storage format with blue first, a curve, a shared exponent or depth.
    let is_named = format.is_color()
        && !format.is_compressed()
        && !format.is_bgra()
        && format.channel() != Channel::Srgb
        && format != TextureFormat::Rgb9e5Ufloat;
    let storage = has.contains(Has::STORAGE_IMAGE) && is_named;
    // Only some devices filter depth and wgpu never does, so doing it would give two pictures.
    let filters = has.contains(Has::SAMPLED_IMAGE_FILTER_LINEAR) && format.is_color();
    let mut features = FormatFeatures::TEXTURE;
    features.set(FormatFeatures::FILTER, filters);
    features.set(FormatFeatures::ATTACHMENT, attachment);
    features.set(FormatFeatures::BLEND, has.contains(Has::COLOR_ATTACHMENT_BLEND));
    features.set(FormatFeatures::STORAGE | FormatFeatures::STORAGE_READ_WRITE, storage);
    if !attachment {
        return FormatSupport { features, sample_counts: 1 };
    }

    let usage = TextureUsage::RENDER_ATTACHMENT | TextureUsage::TEXTURE_BINDING;
    // SAFETY: `device` came from `instance`, and the usage is not empty.
    let image = unsafe {
        instance.get_physical_device_image_format_properties(
            device,
            raw,
            vk::ImageType::TYPE_2D,
            vk::ImageTiling::OPTIMAL,
            conv::image_usage(usage, format),
            vk::ImageCreateFlags::empty(),
        )
    };
    let mut sample_counts = image.unwrap_or_default().sample_counts;
    if format.is_color() && format.scalar_kind() != ScalarKind::Float {
        sample_counts &= integer_sample_counts;
    }
    FormatSupport { features, sample_counts: sample_counts.as_raw() | 1 }
}
