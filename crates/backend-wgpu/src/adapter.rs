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

/// How a device of our own was opened.
pub(crate) struct Origin {
    pub(crate) options: WgpuOptions,
    pub(crate) adapter: Adapter,
}

/// An adapter, and the instance that alone can make surfaces for it.
#[derive(Clone)]
pub(crate) struct Adapter {
    pub(crate) instance: wgpu::Instance,
    pub(crate) native: wgpu::Adapter,
}

impl Wgpu {
    /// Opens a device of its own.
    pub fn new(options: &WgpuOptions) -> Result<Self> {
        let adapters = usable_adapters();
        let infos: Vec<_> = adapters.iter().map(|adapter| info(&adapter.native)).collect();
        let found = &adapters[AdapterInfo::choose(&infos, &[], options.adapter.as_deref())?];
        let adapter = &found.native;
        let (device, queue) = block_on(adapter.request_device(&Self::device_descriptor(adapter)))
            .map_err(|error| NO_ADAPTER.error().detail(error))?;
        let mut backend = Self::on(adapter, device, queue);
        // With multisampling, lavapipe's PointCoord is half a pixel off. Exact quads would make every
        // such scene differ from the Vulkan backend's, on the driver that CI compares them on.
        backend.gpu.keeps_multisampled_points = backend.gpu.is_lavapipe;
        backend.gpu.watch_for_loss();
        backend.origin = Some(Origin { options: options.clone(), adapter: found.clone() });
        Ok(backend)
    }

    /// Every adapter that [`new`](Self::new) can open, best first.
    pub fn adapters() -> Result<Vec<(AdapterInfo, Capabilities)>> {
        let describe = |Adapter { native: adapter, .. }: &Adapter| {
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
            surfaces: Default::default(),
            presents: Vec::new(),
            origin: None,
        }
    }
}

fn usable_adapters() -> Vec<Adapter> {
    use wgpu::{Backends, InstanceFlags};
    // We check indirect arguments ourselves, but on Direct3D it is wgpu's check that gives shaders
    // their first vertex, first instance and number of workgroups.
    let apis = [
        (!Backends::DX12, InstanceFlags::empty()),
        (Backends::DX12, InstanceFlags::VALIDATION_INDIRECT_CALL),
    ];
    let wanted = Backends::PRIMARY.with_env() & wgpu::Instance::enabled_backend_features();
    let mut adapters = Vec::new();
    for (backends, flags) in apis.into_iter().filter(|(backends, _)| backends.intersects(wanted)) {
        let backends = backends & wanted;
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends,
            flags: flags.with_env(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let found = block_on(instance.enumerate_adapters(backends)).into_iter();
        adapters.extend(found.map(|native| Adapter { instance: instance.clone(), native }));
    }
    adapters.retain(|adapter| capabilities::lacking(&adapter.native).is_empty());
    adapters.sort_by_cached_key(|adapter| info(&adapter.native).kind);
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
