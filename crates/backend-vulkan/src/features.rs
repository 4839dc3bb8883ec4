//! The device features that the backend needs, and those that it uses where they are offered.

use std::ffi::CStr;

use ash::{ext, khr, vk};

use crate::adapter::lists;

/// What to enable on a device.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Features {
    /// Those of Vulkan 1.0.
    pub core: vk::PhysicalDeviceFeatures,
    /// Those of Vulkan 1.2.
    pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
    /// Those of Vulkan 1.3.
    pub v13: vk::PhysicalDeviceVulkan13Features<'static>,
    /// Those of `VK_EXT_robustness2`.
    pub robustness: vk::PhysicalDeviceRobustness2FeaturesEXT<'static>,
    /// `VK_KHR_swapchain`, for surfaces. It needs `VK_KHR_surface` on the instance.
    pub swapchain: bool,
    /// `VK_KHR_external_memory_fd`.
    pub memory_fd: bool,
    /// `VK_KHR_external_semaphore_fd`.
    pub semaphore_fd: bool,
}

macro_rules! features {
    (needed: $($set:ident.$needed:ident),*; optional: $($from:ident.$optional:ident),*) => {
        /// The least that drp2 can run with.
        pub fn needed() -> Self {
            let mut needed = Self::default();
            $(needed.$set.$needed = vk::TRUE;)*
            needed
        }

        /// Those of these that the backend has a use for, or the name of a needed one that is absent.
        pub(crate) fn usable(&self) -> Result<Self, &'static str> {
            $(if self.$set.$needed == vk::FALSE {
                return Err(stringify!($needed));
            })*
            let Self { swapchain, memory_fd, semaphore_fd, .. } = *self;
            let mut usable = Self { swapchain, memory_fd, semaphore_fd, ..Self::needed() };
            $(usable.$from.$optional = self.$from.$optional;)*
            Ok(usable)
        }
    };
}

impl Features {
    features! {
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

    /// No features, and those of our extensions that `has` finds.
    pub(crate) fn with_extensions(has: impl Fn(&CStr) -> bool) -> Self {
        Self {
            swapchain: has(khr::swapchain::NAME),
            memory_fd: cfg!(unix) && has(khr::external_memory_fd::NAME),
            semaphore_fd: cfg!(unix) && has(khr::external_semaphore_fd::NAME),
            ..Self::default()
        }
    }

    /// What a Vulkan 1.3 device could enable.
    pub(crate) fn offered(instance: &ash::Instance, device: vk::PhysicalDevice) -> Self {
        // SAFETY: `device` came from `instance`.
        let extensions = unsafe { instance.enumerate_device_extension_properties(device) };
        let extensions = extensions.unwrap_or_default();
        let mut offered = Self::with_extensions(|name| lists(&extensions, name));
        let mut all = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut offered.v12)
            .push_next(&mut offered.v13);
        if lists(&extensions, ext::robustness2::NAME) {
            all = all.push_next(&mut offered.robustness);
        }
        // SAFETY: the device knows each structure in the chain.
        unsafe { instance.get_physical_device_features2(device, &mut all) };
        offered.core = all.features;
        offered
    }

    /// The device extensions that these features belong to.
    pub fn extensions(&self) -> impl Iterator<Item = &'static CStr> + use<> {
        let all = [
            (ext::robustness2::NAME, self.checks_buffer_bounds()),
            (khr::swapchain::NAME, self.swapchain),
            (khr::external_memory_fd::NAME, self.memory_fd),
            (khr::external_semaphore_fd::NAME, self.semaphore_fd),
        ];
        all.into_iter().filter_map(|(name, is_enabled)| is_enabled.then_some(name))
    }

    /// Puts these features into the description of a device that has none yet. Its
    /// [`extensions`](Self::extensions) are left to the caller.
    pub fn add_to<'a>(&'a mut self, info: vk::DeviceCreateInfo<'a>) -> vk::DeviceCreateInfo<'a> {
        // An earlier call has left them linked.
        [self.v12.p_next, self.v13.p_next, self.robustness.p_next] = [std::ptr::null_mut(); 3];
        let info = match self.checks_buffer_bounds() {
            true => info.push_next(&mut self.robustness),
            false => info,
        };
        info.enabled_features(&self.core).push_next(&mut self.v12).push_next(&mut self.v13)
    }

    /// Whether each invocation of a shader can pick its own texture from an array.
    pub(crate) fn indexes_textures(&self) -> bool {
        self.core.shader_sampled_image_array_dynamic_indexing == vk::TRUE
            && self.v12.shader_sampled_image_array_non_uniform_indexing == vk::TRUE
            && self.v12.runtime_descriptor_array == vk::TRUE
    }

    /// Whether the device itself keeps each buffer access within its binding.
    pub(crate) fn checks_buffer_bounds(&self) -> bool {
        self.robustness.robust_buffer_access2 == vk::TRUE
    }
}
