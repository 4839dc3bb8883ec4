//! Rewrites checked shaders into core WebGPU. The work is done in naga's IR, so it serves every
//! language going in and every API that wgpu runs on.

mod bindings;
mod link;
mod matrices;
mod sprite;
#[cfg(test)]
mod tests;

pub(crate) use bindings::{bindings, can_widen_storage};
pub(crate) use link::Link;
pub(crate) use matrices::without_matrix_built_ins;
pub(crate) use sprite::Sprites;
