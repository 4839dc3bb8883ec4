//! The device features that the backend needs, and those that it uses where they are offered.

use ash::{ext, vk};

use crate::adapter::lists;

/// What to enable on a device.
#[derive(Clone, Copy, Default)]
pub(crate) struct Features {
    pub core: vk::PhysicalDeviceFeatures,
    pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
    pub v13: vk::PhysicalDeviceVulkan13Features<'static>,
    pub robustness: vk::PhysicalDeviceRobustness2FeaturesEXT<'static>,
}

impl Features {
    /// The features to enable on a Vulkan 1.3 device, or the name of one that it lacks.
    pub(crate) fn of(
        instance: &ash::Instance,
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
                v12.scalar_block_layout,
                robustness.robust_buffer_access2
        }
        Ok(enabled)
    }

    fn offered(instance: &ash::Instance, device: vk::PhysicalDevice) -> Self {
        // SAFETY: `device` came from `instance`.
        let extensions = unsafe { instance.enumerate_device_extension_properties(device) };
        let mut offered = Self::default();
        let mut all = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut offered.v12)
            .push_next(&mut offered.v13);
        if lists(&extensions.unwrap_or_default(), ext::robustness2::NAME) {
            all = all.push_next(&mut offered.robustness);
        }
        // SAFETY: the device knows each structure in the chain.
        unsafe { instance.get_physical_device_features2(device, &mut all) };
        offered.core = all.features;
        offered
    }

    /// Whether the device itself keeps each buffer access within its binding.
    pub(crate) fn checks_buffer_bounds(&self) -> bool {
        self.robustness.robust_buffer_access2 == vk::TRUE
    }
}
