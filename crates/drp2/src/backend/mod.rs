//! The backends that this build has, and a choice among them at run time.

mod faulty;

use std::{fmt, str::FromStr, time::Duration};

#[cfg(feature = "null")]
pub use drp2_backend_null::Null;
#[cfg(feature = "vulkan")]
pub use drp2_backend_vulkan::{Vulkan, VulkanOptions};
#[cfg(feature = "wgpu")]
pub use drp2_backend_wgpu::{Wgpu, WgpuOptions, wgpu};
use drp2_core::{
    AdapterInfo, AnyHandle, Capabilities, Error, Extent3d, Mapping, MemoryNeeds, Object, Reserves,
    ResourceDesc, Result, Serial, Slot, SurfaceConfig, SurfaceSupport, TexelLayout,
    faults::NO_ADAPTER,
    kind,
    list::{CommandList, TextureBox},
};
pub use drp2_core::{Backend, Completion, Control, faults};
pub use faulty::Faulty;

#[cfg(feature = "wire")]
pub use crate::capture::Capture;

/// What a [`Backend`] of your own is written with.
///
/// These follow the commands that the runtime has, so any release may change them and that trait.
pub mod custom {
    pub use drp2_core::{Held, Mapping, Object, Placement, Slot, Table, info, list, shader};
}

/// A backend by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BackendKind {
    /// Raw Vulkan 1.3, which takes the least CPU time.
    #[cfg(feature = "vulkan")]
    Vulkan,
    /// wgpu, on Vulkan, Metal or Direct3D 12.
    #[cfg(feature = "wgpu")]
    Wgpu,
    /// No GPU: it moves bytes and runs no shader.
    #[cfg(feature = "null")]
    Null,
}

impl BackendKind {
    /// Those in this build, best first.
    pub const ALL: &[Self] = &[
        #[cfg(feature = "vulkan")]
        Self::Vulkan,
        #[cfg(feature = "wgpu")]
        Self::Wgpu,
        #[cfg(feature = "null")]
        Self::Null,
    ];

    /// Its name, which is also its Cargo feature.
    pub const fn name(self) -> &'static str {
        match self {
            #[cfg(feature = "vulkan")]
            Self::Vulkan => "vulkan",
            #[cfg(feature = "wgpu")]
            Self::Wgpu => "wgpu",
            #[cfg(feature = "null")]
            Self::Null => "null",
        }
    }

    /// Whether it runs shaders.
    pub fn can_draw(self) -> bool {
        self.name() != "null"
    }

    /// Its adapters, best first.
    pub fn adapters(self) -> Result<Vec<(AdapterInfo, Capabilities)>> {
        match self {
            #[cfg(feature = "vulkan")]
            Self::Vulkan => Vulkan::adapters(),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => Wgpu::adapters(),
            #[cfg(feature = "null")]
            Self::Null => {
                let null = Null::new();
                Ok(vec![(null.adapter().clone(), null.capabilities().clone())])
            }
        }
    }

    /// Opens it on the best adapter whose name contains `adapter`.
    #[allow(unused_variables, reason = "the null backend has no adapters to choose from")]
    pub fn open(self, adapter: Option<&str>) -> Result<AnyBackend> {
        let adapter = adapter.map(str::to_owned);
        match self {
            #[cfg(feature = "vulkan")]
            Self::Vulkan => Vulkan::new(&VulkanOptions { adapter }).map(AnyBackend::from),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => Wgpu::new(&WgpuOptions { adapter }).map(AnyBackend::from),
            #[cfg(feature = "null")]
            Self::Null => Ok(Null::new().into()),
        }
    }
}

impl fmt::Display for BackendKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for BackendKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|kind| kind.name()).collect();
            NO_ADAPTER
                .error()
                .detail("this build has no such backend")
                .expected(names.join(" or "), name)
        })
    }
}

/// Any backend of this build.
#[non_exhaustive]
pub enum AnyBackend {
    /// Raw Vulkan.
    #[cfg(feature = "vulkan")]
    Vulkan(Box<Vulkan>),
    /// Through wgpu.
    #[cfg(feature = "wgpu")]
    Wgpu(Box<Wgpu>),
    /// With no GPU.
    #[cfg(feature = "null")]
    Null(Box<Null>),
    /// Another backend, whose work is also written to a file.
    #[cfg(feature = "wire")]
    Capture(Box<Capture>),
    /// Another backend, which fails when told to.
    Faulty(Box<Faulty>),
}

impl AnyBackend {
    /// The best backend that can draw, on the best adapter whose name contains `adapter`.
    pub fn best(adapter: Option<&str>) -> Result<Self> {
        let mut first_error = None;
        for kind in BackendKind::ALL.iter().filter(|kind| kind.can_draw()) {
            match kind.open(adapter) {
                Ok(backend) => return Ok(backend),
                Err(error) => first_error.get_or_insert(error),
            };
        }
        let unbuilt = || NO_ADAPTER.error().hint("build with the feature `vulkan` or `wgpu`");
        Err(first_error.unwrap_or_else(unbuilt))
    }
}

macro_rules! from_backend {
    ($($name:ident $(if $feature:literal)?),*) => {$(
        $(#[cfg(feature = $feature)])?
        impl From<$name> for AnyBackend {
            fn from(backend: $name) -> Self {
                Self::$name(Box::new(backend))
            }
        }
    )*};
}

from_backend!(Vulkan if "vulkan", Wgpu if "wgpu", Null if "null", Capture if "wire", Faulty);

macro_rules! each {
    ($self:ident, [$($binding:tt)+] => $call:expr) => {
        match *$self {
            #[cfg(feature = "vulkan")]
            Self::Vulkan($($binding)+) => $call,
            #[cfg(feature = "wgpu")]
            Self::Wgpu($($binding)+) => $call,
            #[cfg(feature = "null")]
            Self::Null($($binding)+) => $call,
            #[cfg(feature = "wire")]
            Self::Capture($($binding)+) => $call,
            Self::Faulty($($binding)+) => $call,
        }
    };
}

macro_rules! delegate {
    ($($name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        unsafe fn $name(&mut self, $($argument: $type),*) -> $output {
            // SAFETY: the caller's guarantees are about the one backend that is inside.
            each!(self, [ref mut backend] => unsafe { backend.$name($($argument),*) })
        }
    )*};
}

impl Backend for AnyBackend {
    fn adapter(&self) -> &AdapterInfo {
        each!(self, [ref backend] => backend.adapter())
    }

    fn capabilities(&self) -> &Capabilities {
        each!(self, [ref backend] => backend.capabilities())
    }

    fn reserves(&self) -> Reserves {
        each!(self, [ref backend] => backend.reserves())
    }

    fn reopen(&mut self) -> Result<Self> {
        each!(self, [ref mut backend] => backend.reopen().map(Self::from))
    }

    fn timestamp_period_ns(&self) -> f32 {
        each!(self, [ref backend] => backend.timestamp_period_ns())
    }

    fn save_pipelines(&mut self) -> Result<Vec<u8>> {
        each!(self, [ref mut backend] => backend.save_pipelines())
    }

    fn poll(&mut self) -> Result<Serial> {
        each!(self, [ref mut backend] => backend.poll())
    }

    unsafe fn is_exact(&self, readback: Slot<kind::Readback>) -> bool {
        // SAFETY: the caller's guarantees are about the one backend that is inside.
        each!(self, [ref backend] => unsafe { backend.is_exact(readback) })
    }

    delegate! {
        create_buffer(buffer: &Object<kind::Buffer>) -> Result;
        create_upload(buffer: &Object<kind::Buffer>) -> Result<Option<Mapping>>;
        create_texture(texture: &Object<kind::Texture>) -> Result;
        create_sampler(sampler: &Object<kind::Sampler>) -> Result;
        create_shader_module(shader: &Object<kind::ShaderModule>) -> Result;
        create_bind_group_layout(layout: &Object<kind::BindGroupLayout>) -> Result;
        create_bind_group(group: &Object<kind::BindGroup>) -> Result;
        create_render_pipeline(pipeline: &Object<kind::RenderPipeline>) -> Result;
        create_compute_pipeline(pipeline: &Object<kind::ComputePipeline>) -> Result;
        create_query_set(set: &Object<kind::QuerySet>) -> Result;
        create_recording(recording: &Object<kind::Recording>) -> Result;
        create_heap(heap: &Object<kind::Heap>) -> Result;
        create_surface(surface: &Object<kind::Surface>) -> Result<SurfaceSupport>;
        create_surface_texture(of: Slot<kind::Surface>, texture: &Object<kind::Texture>) -> Result;
        memory_needs(resource: &ResourceDesc) -> Result<Option<MemoryNeeds>>;
        load_pipelines(data: &[u8]) -> Result<bool>;
        acquire(surface: Slot<kind::Surface>, config: &SurfaceConfig) -> Result<Option<Extent3d>>;
        present(surface: Slot<kind::Surface>, texture: Slot<kind::Texture>) -> Result;
        destroy(object: AnyHandle) -> ();
        write_buffer(buffer: Slot<kind::Buffer>, offset_bytes: u64, data: &[u8]) -> Result;
        write_texture(region: TextureBox, layout: TexelLayout, data: &[u8]) -> Result;
        run(list: &CommandList) -> Result;
        read_buffer(
            readback: &Object<kind::Readback>, buffer: Slot<kind::Buffer>, offset_bytes: u64
        ) -> Result;
        read_texture(readback: &Object<kind::Readback>, region: TextureBox) -> Result;
        readback_bytes(readback: Slot<kind::Readback>) -> Result<&[u8]>;
        submit(serial: Serial) -> Result;
        wait(serial: Serial, timeout: Duration) -> Result<Serial>;
    }
}
