//! The wgpu backend: Metal, Direct3D 12 and Vulkan through one library.
//!
//! DRP2 is wider than WebGPU. Whatever the validator accepts and wgpu would refuse is emulated
//! here, and the rest is kept out by its [`Capabilities`](drp2_core::Capabilities).

#![warn(missing_docs)]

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
mod spare;
mod surface;
mod texture;
mod work;

pub use adapter::WgpuOptions;
pub use adopt::rules;
use drp2_core::{AdapterInfo, Slot, Table, kind};
pub use wgpu;

/// A wgpu device, as a [`Backend`](drp2_core::Backend).
pub struct Wgpu {
    adapter: AdapterInfo,
    gpu: gpu::Gpu,
    queue: queue::Queue,
    objects: objects::Objects,
    helpers: record::Helpers,
    surfaces: Table<kind::Surface, surface::Surface>,
    /// Those whose images the next submission shows.
    presents: Vec<Slot<kind::Surface>>,
    /// `None` for an adopted device.
    origin: Option<adapter::Origin>,
}

const _: fn() = || {
    fn is_send<T: Send>() {}
    is_send::<Wgpu>();
};
