//! The wgpu backend: Metal, Direct3D 12 and Vulkan through one library.
//!
//! DRP2 is wider than WebGPU. Whatever the validator accepts and wgpu would refuse is emulated
//! here, and the rest is kept out by its [`Capabilities`](drp2_core::Capabilities).

mod adapter;
mod adopt;
mod backend;
mod capabilities;
mod conv;
mod gpu;
mod layout;
mod objects;
mod pipeline;
mod queue;
mod readback;
mod record;
mod rewrite;
mod texture;

pub use adapter::WgpuOptions;
pub use adopt::rules;
use drp2_core::AdapterInfo;
pub use wgpu;

/// A wgpu device, as a [`Backend`](drp2_core::Backend).
pub struct Wgpu {
    adapter: AdapterInfo,
    gpu: gpu::Gpu,
    queue: queue::Queue,
    objects: objects::Objects,
    helpers: record::Helpers,
    /// `None` for an adopted device.
    options: Option<WgpuOptions>,
}

const _: fn() = || {
    fn is_send<T: Send>() {}
    is_send::<Wgpu>();
};
