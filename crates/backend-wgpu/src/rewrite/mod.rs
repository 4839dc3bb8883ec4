//! Rewrites checked shaders into core WebGPU. The work is done in naga's IR, so it serves every
//! language going in and every API that wgpu runs on.

mod link;
mod sprite;
mod wrapper;

use drp2_core::shader::BindingPoint;
use drp2_shader::naga::{AddressSpace, Module, StorageAccess};
pub(crate) use link::Link;
pub(crate) use sprite::{Sprites, shapes_points};
use wgpu::{BindingType, BufferBindingType};

/// Gives each resource the number and the access of its native binding.
pub(crate) fn bindings(
    module: &mut Module,
    find: impl Fn(BindingPoint) -> Option<(u32, BindingType)>,
) {
    for (_, variable) in module.global_variables.iter_mut() {
        let Some(at) = &mut variable.binding else { continue };
        let Some((number, ty)) = find(BindingPoint { group: at.group, binding: at.binding }) else {
            continue;
        };
        at.binding = number;
        if let BindingType::Buffer { ty: BufferBindingType::Storage { read_only }, .. } = ty {
            let mut access = StorageAccess::LOAD;
            access.set(StorageAccess::STORE, !read_only);
            variable.space = AddressSpace::Storage { access };
        }
    }
}
