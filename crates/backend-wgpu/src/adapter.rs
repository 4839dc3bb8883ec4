//! Finding an adapter and opening a device on it.

use drp2_core::{AdapterInfo, AdapterKind, Capabilities, Result, faults::NO_ADAPTER};
use pollster::block_on;

use crate::{Wgpu, capabilities, gpu::Gpu, queue::Queue};

/// How to open a [`Wgpu`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WgpuOptions {
    /// Part of an adapter's name, in any case. `None` takes the best adapter.
    pub adapter: Option<String>,
}

impl Wgpu {
    /// Opens a device of its own.
    pub fn new(options: &WgpuOptions) -> Result<Self> {
        let adapters = usable_adapters();
        let wanted = options.adapter.as_deref().unwrap_or_default();
        let matches = |name: &str| name.to_lowercase().contains(&wanted.to_lowercase());
        let Some(adapter) = adapters.iter().find(|adapter| matches(&adapter.get_info().name))
        else {
            let names: Vec<_> = adapters.iter().map(|adapter| adapter.get_info().name).collect();
            return Err(match names[..] {
                [] => NO_ADAPTER.error().detail("wgpu found none"),
                _ => {
                    NO_ADAPTER.error().expected(format!("one of {names:?}"), format!("{wanted:?}"))
                }
            });
        };
        let (device, queue) = block_on(adapter.request_device(&Self::device_descriptor(adapter)))
            .map_err(|error| NO_ADAPTER.error().detail(error))?;
        let mut backend = Self::on(adapter, device, queue);
        // With multisampling, lavapipe's PointCoord is half a pixel off. Exact quads would make every
        // such scene differ from the Vulkan backend's, on the driver that CI compares them on.
        backend.gpu.keeps_multisampled_points = adapter.get_info().driver == "llvmpipe";
        backend.queue.watch_for_loss(&backend.gpu);
        backend.options = Some(options.clone());
        Ok(backend)
    }

    /// Every adapter that [`new`](Self::new) can open, best first.
    pub fn adapters() -> Result<Vec<(AdapterInfo, Capabilities)>> {
        let describe = |adapter: &wgpu::Adapter| {
            let device = Self::device_descriptor(adapter);
            let offered =
                capabilities::of(adapter, device.required_features, &device.required_limits);
            (info(adapter), offered)
        };
        Ok(usable_adapters().iter().map(describe).collect())
    }

    /// The features and limits that get the most out of `adapter`.
    pub fn device_descriptor(adapter: &wgpu::Adapter) -> wgpu::DeviceDescriptor<'static> {
        wgpu::DeviceDescriptor {
            required_features: adapter.features() & capabilities::USEFUL_FEATURES,
            required_limits: adapter.limits(),
            ..Default::default()
        }
    }

    pub(crate) fn on(adapter: &wgpu::Adapter, device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self {
            adapter: info(adapter),
            gpu: Gpu::new(adapter, device),
            queue: Queue::new(queue),
            objects: Default::default(),
            helpers: Default::default(),
            options: None,
        }
    }
}

fn usable_adapters() -> Vec<wgpu::Adapter> {
    let backends = wgpu::Backends::PRIMARY.with_env();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends,
        flags: wgpu::InstanceFlags::empty().with_env(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let mut adapters = block_on(instance.enumerate_adapters(backends));
    adapters.retain(|adapter| capabilities::lacking(adapter).is_empty());
    adapters.sort_by_cached_key(|adapter| info(adapter).kind);
    adapters
}

fn info(adapter: &wgpu::Adapter) -> AdapterInfo {
    let info = adapter.get_info();
    AdapterInfo {
        backend: "wgpu",
        kind: match info.device_type {
            wgpu::DeviceType::DiscreteGpu => AdapterKind::Discrete,
            wgpu::DeviceType::IntegratedGpu => AdapterKind::Integrated,
            wgpu::DeviceType::VirtualGpu => AdapterKind::Virtual,
            wgpu::DeviceType::Cpu => AdapterKind::Software,
            wgpu::DeviceType::Other => AdapterKind::Other,
        },
        driver: format!("{} {} on {}", info.driver, info.driver_info, info.backend),
        name: info.name,
    }
}
