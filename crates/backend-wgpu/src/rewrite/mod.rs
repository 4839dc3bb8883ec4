//! Rewrites checked shaders into core WebGPU. The work is done in naga's IR, so it serves every
//! language going in and every API that wgpu runs on.

mod bindings;
mod link;
mod sprite;
mod wrapper;

pub(crate) use bindings::{bindings, can_widen_storage};
pub(crate) use link::Link;
pub(crate) use sprite::{Sprites, shapes_points};
