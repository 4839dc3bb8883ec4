//! Arrays of textures. No robustness feature covers an index past the last descriptor, and wgpu does
//! not check one, so each is clamped in the IR.

use std::{borrow::Cow, num::NonZeroU32, sync::Arc};

use drp2_core::{
    Result,
    info::PipelineLayout,
    shader::{BindingPoint, ResourceNeed, Shader, ShaderBinding, ShaderInterface},
};
use naga::{ArraySize, TypeInner};

use crate::{
    Ir, contain,
    edit::add_type,
    outline::{Operation, change_operations},
};

fn declared_length(binding: &ShaderBinding) -> Option<u32> {
    match binding.need {
        ResourceNeed::SampledTexture { array_length, .. } => array_length,
        _ => None,
    }
}

/// Clamps the indices into the arrays that have a length in the code.
pub(crate) fn clamp_sized(ir: Ir, interface: &ShaderInterface) -> Result<Ir> {
    let arrays = interface.bindings.iter().filter_map(|b| Some((b.point, declared_length(b)?)));
    let arrays: Vec<_> = arrays.collect();
    if arrays.is_empty() { Ok(ir) } else { clamp(&ir, &arrays) }
}

/// The shader as a pipeline must compile it: each array that has no length in the code takes that
/// of `layout`, and indices into it are clamped. A shader with no such array is given back as it is.
pub fn with_array_lengths<'a>(
    shader: &'a Shader,
    layout: &PipelineLayout,
) -> Result<Cow<'a, Shader>> {
    let in_layout = |point: BindingPoint| {
        let group = &layout.groups.get(point.group as usize)?.layout;
        Some((point, group.entries[group.position(point.binding)?].count?))
    };
    let open = shader.interface.bindings.iter().filter(|each| declared_length(each) == Some(0));
    let arrays: Vec<_> = open.filter_map(|binding| in_layout(binding.point)).collect();
    if arrays.is_empty() {
        return Ok(Cow::Borrowed(shader));
    }
    let ir = Ir::of(shader)?;
    let code = Arc::new(contain(|| clamp(ir, &arrays))?);
    Ok(Cow::Owned(Shader { code, ..shader.clone() }))
}

/// Gives each array its length, unless that is 0.
fn clamp(ir: &Ir, arrays: &[(BindingPoint, u32)]) -> Result<Ir> {
    change_operations(ir, &mut |module, operation| {
        let array = &module.global_variables[operation.texture];
        let point = crate::reflect::binding_point(array)?;
        let length = NonZeroU32::new(arrays.iter().find(|(at, _)| *at == point)?.1)?;
        let TypeInner::BindingArray { base, .. } = module.types[array.ty].inner else {
            return None;
        };
        let sized = TypeInner::BindingArray { base, size: ArraySize::Constant(length) };
        module.global_variables[operation.texture].ty = add_type(module, sized);
        Some(Operation { last_element: Some(length.get() - 1), ..operation })
    })
}
