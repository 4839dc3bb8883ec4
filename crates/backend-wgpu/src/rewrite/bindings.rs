//! Fits a shader's resources to a native layout.

use drp2_core::shader::BindingPoint;
use drp2_shader::naga::{AddressSpace, ImageClass, Module, Span, StorageAccess, Type, TypeInner};
use wgpu::{BindingType, BufferBindingType, StorageTextureAccess};

/// Gives each resource the place and the access of its native binding.
pub(crate) fn bindings(
    module: &mut Module,
    find: impl Fn(BindingPoint) -> Option<(BindingPoint, BindingType)>,
) {
    for (_, variable) in module.global_variables.iter_mut() {
        let Some(at) = &mut variable.binding else { continue };
        let Some((native, ty)) = find(BindingPoint { group: at.group, binding: at.binding }) else {
            continue;
        };
        (at.group, at.binding) = (native.group, native.binding);
        match ty {
            BindingType::Buffer { ty: BufferBindingType::Storage { read_only }, .. } => {
                let mut access = StorageAccess::LOAD;
                access.set(StorageAccess::STORE, !read_only);
                variable.space = AddressSpace::Storage { access };
            }
            // wgpu itself lets a write-only texture have such a binding.
            BindingType::StorageTexture { access: StorageTextureAccess::ReadWrite, .. } => {
                if let Some(inner) = widened(&module.types[variable.ty]) {
                    variable.ty = module.types.insert(Type { name: None, inner }, Span::UNDEFINED);
                }
            }
            _ => {}
        }
    }
}

/// Whether read-only storage textures can become writable. Access is part of their type, so not if
/// a function takes one.
pub(crate) fn can_widen_storage(module: &Module) -> bool {
    let mut parameters = module.functions.iter().flat_map(|(_, function)| &function.arguments);
    parameters.all(|parameter| widened(&module.types[parameter.ty]).is_none())
}

/// The read-write twin of a read-only storage texture.
fn widened(ty: &Type) -> Option<TypeInner> {
    match ty.inner {
        TypeInner::Image { dim, arrayed, class: ImageClass::Storage { format, access } }
            if access == StorageAccess::LOAD =>
        {
            let class = ImageClass::Storage { format, access: access | StorageAccess::STORE };
            Some(TypeInner::Image { dim, arrayed, class })
        }
        _ => None,
    }
}
