//! Sampling a texture that cannot be filtered, through a sampler that may serve others too.
//!
//! Only the samples of that texture move, to a *twin* of the sampler whose filters are nearest.

use std::collections::HashMap;

use drp2_core::{Result, shader::BindingPoint};
use naga::{GlobalVariable, ResourceBinding, Span};

use crate::{
    Ir, contain,
    outline::{Operation, change_operations},
    reflect::binding_point,
};

/// The same code, but sampling `textures` through twins. `twin_binding` says where a sampler's twin
/// is, in the sampler's own group. Comparisons stay as they are.
pub fn sample_nearest(
    ir: &Ir,
    textures: &[BindingPoint],
    twin_binding: impl Fn(BindingPoint) -> u32 + Sync,
) -> Result<Ir> {
    contain(|| {
        let mut twins = HashMap::new();
        change_operations(ir, &mut |module, operation| {
            let globals = &mut module.global_variables;
            let sampler = operation.sampler.filter(|_| !operation.is_comparison)?;
            binding_point(&globals[operation.texture]).filter(|at| textures.contains(at))?;
            let point = binding_point(&globals[sampler])?;
            let twin = twins.entry(sampler).or_insert_with(|| {
                let binding = ResourceBinding { group: point.group, binding: twin_binding(point) };
                let twin = GlobalVariable { binding: Some(binding), ..globals[sampler].clone() };
                globals.append(twin, Span::UNDEFINED)
            });
            Some(Operation { sampler: Some(*twin), ..operation })
        })
    })
}
