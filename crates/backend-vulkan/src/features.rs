//! The device features that the backend needs, and those that it uses where they are offered.

use std::ffi::CStr;

use ash::{ext, khr, vk};

use crate::adapter::{Instance, lists};

/// What to enable on a device.
#[derive(Clone, Copy, Default)]
pub(crate) struct Features {
    pub core: vk::PhysicalDeviceFeatures,
    pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
    pub v13: vk::PhysicalDeviceVulkan13Features<'static>,
    pub robustness: vk::PhysicalDeviceRobustness2FeaturesEXT<'static>,
    pub swapchain: bool,
}

impl Features {
    /// The features to enable on a Vulkan 1.3 device, or the name of one that it lacks.
    pub(crate) fn of(
        instance: &Instance,
        device: vk::PhysicalDevice,
    ) -> Result<Self, &'static str> {
        let (offered, mut enabled) = (Self::offered(instance, device), Self::default());
        macro_rules! enable {
            (needed: $($set:ident.$needed:ident),*; optional: $($from:ident.$optional:ident),*) => {
                $(
                    if offered.$set.$needed == vk::FALSE {
                        return Err(stringify!($needed));
                    }
                    enabled.$set.$needed = vk::TRUE;
                )*
                $(enabled.$from.$optional = offered.$from.$optional;)*
            };
        }
        enable! {
            needed:
                core.robust_buffer_access,
                core.full_draw_index_uint32,
                core.image_cube_array,
                core.independent_blend,
                core.sample_rate_shading,
                core.fragment_stores_and_atomics,
                core.shader_storage_image_extended_formats,
                v12.timeline_semaphore,
                v12.uniform_buffer_standard_layout,
                v13.dynamic_rendering,
                v13.synchronization2,
                v13.maintenance4,
                v13.robust_image_access,
                v13.shader_integer_dot_product;
            optional:
                core.large_points,
                core.sampler_anisotropy,
                core.shader_float64,
                core.depth_bias_clamp,
                core.multi_draw_indirect,
                core.draw_indirect_first_instance,
                core.texture_compression_bc,
                core.texture_compression_etc2,
                core.texture_compression_astc_ldr,
                core.shader_sampled_image_array_dynamic_indexing,
                v12.shader_sampled_image_array_non_uniform_indexing,
                v12.runtime_descriptor_array,
                v12.draw_indirect_count,
                v12.scalar_block_layout,
                robustness.robust_buffer_access2
        }
        Ok(Self { swapchain: offered.swapchain, ..enabled })
    }

    fn offered(instance: &Instance, device: vk::PhysicalDevice) -> Self {
        // SAFETY: `device` came from `instance`.
        let extensions = unsafe { instance.raw.enumerate_device_extension_properties(device) };
        let extensions = extensions.unwrap_or_default();
        let mut offered = Self::default();
        let mut all = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut offered.v12)
            .push_next(&mut offered.v13);
        if lists(&extensions, ext::robustness2::NAME) {
            all = all.push_next(&mut offered.robustness);
        }
        // SAFETY: the device knows each structure in the chain.
        unsafe { instance.raw.get_physical_device_features2(device, &mut all) };
        offered.core = all.features;
        offered.swapchain =
            instance.has(khr::surface::NAME) && lists(&extensions, khr::swapchain::NAME);
        offered
    }

    /// The device extensions that these features belong to.
    pub(crate) fn extensions(&self) -> impl Iterator<Item = &'static CStr> {
        let robustness = self.checks_buffer_bounds().then_some(ext::robustness2::NAME);
        robustness.into_iter().chain(self.swapchain.then_some(khr::swapchain::NAME))
    }

    /// Whether each invocation of a shader can pick its own texture from an array.
    pub(crate) fn indexes_textures(&self) -> bool {
        self.core.shader_sampled_image_array_dynamic_indexing == vk::TRUE
            && self.v12.shader_sampled_image_array_non_uniform_indexing == vk::TRUE
    }

    /// Whether the device itself keeps each buffer access within its binding.
    pub(crate) fn checks_buffer_bounds(&self) -> bool {
        self.robustness.robust_buffer_access2 == vk::TRUE
    }
}
