//! The instance, and the choice of a physical device.

use std::{
    ffi::CStr,
    sync::{Mutex, OnceLock},
};

use ash::{ext, khr, vk};
use drp2_core::{AdapterInfo, AdapterKind, Capabilities, Result, faults};

use crate::{capabilities, conv::Formats, fault, features::Features};

/// The instance extensions that are enabled where they are offered. None is needed.
const EXTENSIONS: [&CStr; 8] = [
    ext::debug_utils::NAME,
    khr::surface::NAME,
    ext::metal_surface::NAME,
    khr::android_surface::NAME,
    khr::wayland_surface::NAME,
    khr::win32_surface::NAME,
    khr::xcb_surface::NAME,
    khr::xlib_surface::NAME,
];

#[derive(Clone)]
pub(crate) struct Instance {
    pub raw: ash::Instance,
    /// To be called only if the instance has surfaces.
    pub surfaces: khr::surface::Instance,
    extensions: Vec<&'static CStr>,
    /// Keeps the loader in memory.
    pub entry: ash::Entry,
}

/// A physical device that has all that the backend needs.
#[derive(Clone)]
pub(crate) struct Adapter {
    pub raw: vk::PhysicalDevice,
    pub info: AdapterInfo,
    pub capabilities: Capabilities,
    pub features: Features,
    pub formats: Formats,
    pub queue_family: u32,
    pub properties: Box<vk::PhysicalDeviceProperties>,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub max_allocation_bytes: u64,
}

pub(crate) fn lists(extensions: &[vk::ExtensionProperties], name: &CStr) -> bool {
    extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
}

/// With Wayland enabled and no way to find a compositor, Mesa's device-ordering layer prints errors.
fn is_of_use(extension: &CStr) -> bool {
    let ways = ["WAYLAND_DISPLAY", "WAYLAND_SOCKET", "XDG_RUNTIME_DIR"];
    extension != khr::wayland_surface::NAME
        || ways.iter().any(|way| std::env::var_os(way).is_some())
}

fn text<E>(name: Result<&CStr, E>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

impl Instance {
    /// The process's instance, which is never destroyed. The loader would unload its drivers
    /// with it, and loading them again takes longer than opening a device does.
    pub(crate) fn shared() -> Result<&'static Self> {
        static INSTANCE: OnceLock<Instance> = OnceLock::new();
        static CREATING: Mutex<()> = Mutex::new(());
        let _one_at_a_time = CREATING.lock();
        if let Some(instance) = INSTANCE.get() {
            return Ok(instance);
        }
        // SAFETY: only drivers and layers read the environment without Rust's lock, and none is
        // loaded yet. `scripts/setup.sh` sets this for wgpu's sake, and these tests do without.
        #[cfg(test)]
        unsafe {
            std::env::remove_var("VK_LAYER_MESSAGE_ID_FILTER");
        }
        Self::new().map(|instance| INSTANCE.get_or_init(|| instance))
    }

    pub(crate) fn new() -> Result<Self> {
        // SAFETY: this is the system's Vulkan loader, and `Self` keeps it loaded while it is used.
        let entry = unsafe { ash::Entry::load() }.map_err(|error| {
            faults::NO_ADAPTER.error().detail(format_args!("no Vulkan loader: {error}"))
        })?;
        // SAFETY: no layer is named.
        let offered = unsafe { entry.enumerate_instance_extension_properties(None) }
            .map_err(fault::from("vkEnumerateInstanceExtensionProperties"))?;
        let extensions: Vec<_> = EXTENSIONS
            .into_iter()
            .filter(|name| lists(&offered, name) && is_of_use(name))
            .collect();
        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let application =
            vk::ApplicationInfo::default().engine_name(c"drp2").api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_extension_names(&names);
        // SAFETY: the loader offered each extension.
        let raw = unsafe { entry.create_instance(&info, None) }
            .map_err(fault::from("vkCreateInstance"))?;
        Ok(Self::over(entry, raw, &extensions))
    }

    /// Uses an instance that has these extensions enabled, and never destroys it.
    pub(crate) fn over(entry: ash::Entry, raw: ash::Instance, enabled: &[&CStr]) -> Self {
        let extensions = EXTENSIONS.into_iter().filter(|name| enabled.contains(name)).collect();
        Self { surfaces: khr::surface::Instance::new(&entry, &raw), raw, extensions, entry }
    }

    /// Whether an instance extension is enabled.
    pub(crate) fn has(&self, extension: &CStr) -> bool {
        self.extensions.contains(&extension)
    }

    /// The usable adapters, best first, and for each other one its name and what it lacks.
    pub(crate) fn adapters(&self) -> Result<(Vec<Adapter>, Vec<String>)> {
        // SAFETY: the instance is alive.
        let devices = unsafe { self.raw.enumerate_physical_devices() }
            .map_err(fault::from("vkEnumeratePhysicalDevices"))?;
        let (mut usable, mut unusable) = (Vec::new(), Vec::new());
        for device in devices {
            match self.examine(device, None) {
                Ok(adapter) => usable.push(adapter),
                Err(what) => {
                    // SAFETY: the device came from this instance.
                    let basics = unsafe { self.raw.get_physical_device_properties(device) };
                    let name = text(basics.device_name_as_c_str());
                    unusable.push(format!("{name:?} (which lacks {what})"));
                }
            }
        }
        usable.sort_by_key(|adapter| adapter.info.kind);
        Ok((usable, unusable))
    }

    /// The best adapter whose name contains `wanted`, in any case.
    pub(crate) fn choose(&self, wanted: Option<&str>) -> Result<Adapter> {
        let (mut usable, unusable) = self.adapters()?;
        let infos: Vec<_> = usable.iter().map(|adapter| adapter.info.clone()).collect();
        AdapterInfo::choose(&infos, &unusable, wanted).map(|best| usable.swap_remove(best))
    }

    /// Describes a physical device, or names something that it lacks. `made` has the features and
    /// the queue family of a logical device that exists already.
    pub(crate) fn examine(
        &self,
        raw: vk::PhysicalDevice,
        made: Option<(Features, u32)>,
    ) -> Result<Adapter, &'static str> {
        // SAFETY: `raw` came from this instance.
        let (basics, families, memory) = unsafe {
            (
                self.raw.get_physical_device_properties(raw),
                self.raw.get_physical_device_queue_family_properties(raw),
                self.raw.get_physical_device_memory_properties(raw),
            )
        };
        let name = text(basics.device_name_as_c_str());
        if basics.api_version < vk::API_VERSION_1_3 {
            return Err("Vulkan 1.3");
        }
        let general = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let suits = |&index: &u32| {
            families[index as usize].queue_flags.contains(general)
                && made.is_none_or(|(_, family)| family == index)
        };
        let queue_family = (0..families.len() as u32).find(suits).ok_or("a graphics queue")?;
        let at_hand =
            made.map_or_else(|| Features::offered(&self.raw, raw), |(enabled, _)| enabled);
        let mut features = at_hand.usable()?;
        features.swapchain &= self.has(khr::surface::NAME);

        let mut v11 = vk::PhysicalDeviceVulkan11Properties::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Properties::default();
        let mut v13 = vk::PhysicalDeviceVulkan13Properties::default();
        let mut all = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut v11)
            .push_next(&mut v12)
            .push_next(&mut v13);
        // SAFETY: a Vulkan 1.3 device knows all three structures.
        unsafe { self.raw.get_physical_device_properties2(raw, &mut all) };

        let max_allocation_bytes = v11.max_memory_allocation_size.min(v13.max_buffer_size);
        let limits = capabilities::limits(&basics.limits, &memory, max_allocation_bytes, &features);
        let formats = capabilities::formats(&self.raw, raw);
        let integer_samples = v12.framebuffer_integer_color_sample_counts;
        let mut capabilities = Capabilities::new(limits, |format| {
            capabilities::support(&self.raw, raw, format, formats.raw(format), integer_samples)
        });
        capabilities.supports_fp64 = features.core.shader_float64 == vk::TRUE;
        capabilities.supports_depth_bias_clamp = features.core.depth_bias_clamp == vk::TRUE;
        // Without it, a first instance other than 0 in a buffer is undefined behaviour.
        capabilities.supports_indirect_draws =
            features.core.draw_indirect_first_instance == vk::TRUE;
        capabilities.supports_timestamp_queries =
            families[queue_family as usize].timestamp_valid_bits > 0;
        let kind = match basics.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => AdapterKind::Discrete,
            vk::PhysicalDeviceType::INTEGRATED_GPU => AdapterKind::Integrated,
            vk::PhysicalDeviceType::VIRTUAL_GPU => AdapterKind::Virtual,
            vk::PhysicalDeviceType::CPU => AdapterKind::Software,
            _ => AdapterKind::Other,
        };
        let driver = [v12.driver_name_as_c_str(), v12.driver_info_as_c_str()].map(text).join(" ");
        Ok(Adapter {
            raw,
            info: AdapterInfo { backend: "vulkan", name, kind, driver },
            capabilities,
            features,
            formats,
            queue_family,
            properties: Box::new(basics),
            memory,
            max_allocation_bytes,
        })
    }
}
