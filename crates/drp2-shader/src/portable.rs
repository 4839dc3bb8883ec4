//! The part of each language that every backend can run.

use drp2_core::{Error, Result};
use naga::{
    AddressSpace, BuiltIn, EarlyDepthTest, Expression, ImageClass, MathFunction, Module,
    StorageAccess, Type, TypeInner,
    valid::{Capabilities, GlobalUse, ModuleInfo},
};

use crate::{module::functions, rules::SHADER_UNSUPPORTED};

/// What core WebGPU has, and what a device's capabilities decide: `f64`, storage formats, push
/// constants and texture arrays.
pub(crate) const CAPABILITIES: Capabilities = Capabilities::CUBE_ARRAY_TEXTURES
    .union(Capabilities::MULTISAMPLED_SHADING)
    .union(Capabilities::LINEAR_INTERPOLATION)
    .union(Capabilities::STORAGE_TEXTURE_16BIT_NORM_FORMATS)
    .union(Capabilities::IMMEDIATES)
    .union(Capabilities::TEXTURE_AND_SAMPLER_BINDING_ARRAY)
    .union(Capabilities::TEXTURE_AND_SAMPLER_BINDING_ARRAY_NON_UNIFORM_INDEXING)
    .union(Capabilities::FLOAT64);

/// Words from naga's messages, the usual name of what they mean, and what to use instead.
const CONSTRUCTS: &[(&str, &str, &str)] = &[
    ("BINDING_ARRAY", "an array of buffers or storage textures", "use separate bindings"),
    ("FLOAT16", "16-bit floats", "use 32-bit floats, packing them to save space"),
    ("SHADER_INT", "16-bit or 64-bit integers", "use 32-bit integers"),
    ("TEXTURE_EXTERNAL", "an external texture", "use an ordinary 2D texture"),
    ("CLIP_DISTANCE", "clip distances", "discard in the fragment shader"),
    ("EARLY_DEPTH_TEST", "forced early fragment tests", "leave the choice to the driver"),
    ("SUBGROUP", "subgroup operations", "use workgroup memory"),
];

/// A refusal that names a construct and what to use instead.
pub(crate) fn unsupported(construct: impl std::fmt::Display, instead: &str) -> Error {
    SHADER_UNSUPPORTED.error().detail(construct).hint(instead)
}

/// Puts the usual name of a construct before naga's words about a missing capability.
pub(crate) fn name_construct(error: Error) -> Error {
    let detail = error.detail.clone().unwrap_or_default();
    match CONSTRUCTS.iter().find(|(words, ..)| detail.contains(words)) {
        Some((_, name, instead)) => error.detail(format!("{name}: {detail}")).hint(instead),
        None => error,
    }
}

/// Refuses the built-in values that naga accepts but only some of its targets provide.
pub(crate) fn check_built_in(built_in: BuiltIn) -> Result {
    let instead = match built_in {
        BuiltIn::BaseVertex | BuiltIn::BaseInstance => "pass the value in a uniform buffer",
        BuiltIn::WorkGroupSize => "use a constant",
        _ => return Ok(()),
    };
    Err(unsupported(format!("the built-in {built_in:?}"), instead))
}

/// Refuses the expressions for which naga writes invalid SPIR-V.
pub(crate) fn check_expressions(module: &Module, info: &ModuleInfo) -> Result {
    for (function, types) in functions(module, info) {
        let type_of = |handle: naga::Handle<Expression>| types[handle].ty.inner_with(&module.types);
        for (handle, expression) in function.expressions.iter() {
            if let Expression::Math { fun: MathFunction::Outer, .. } = expression
                && matches!(type_of(handle), TypeInner::Matrix { columns, rows, .. } if columns != rows)
            {
                return Err(unsupported(
                    "an outer product that is not square",
                    "scale each column",
                ));
            }
        }
    }
    Ok(())
}

/// Drops promises that only help a driver optimise, and that not every backend can pass on.
pub(crate) fn drop_hints(module: &mut Module) {
    for entry in &mut module.entry_points {
        entry.early_depth_test.take_if(|test| matches!(test, EarlyDepthTest::Allow { .. }));
    }
    for (_, variable) in module.global_variables.iter_mut() {
        if let AddressSpace::Storage { access } = &mut variable.space {
            *access |= StorageAccess::LOAD;
        }
    }
}

/// Narrows each storage binding to what the code does with it. GLSL and SPIR-V default to full
/// access, which would demand writable layouts and read-write formats for no reason.
pub(crate) fn tighten_storage_access(module: &mut Module, info: &ModuleInfo) {
    let uses = info.get_entry_point(0);
    let parameters = module.functions.iter().flat_map(|(_, function)| &function.arguments);
    let parameter_types: Vec<_> = parameters.map(|parameter| parameter.ty).collect();
    for (handle, variable) in module.global_variables.iter_mut() {
        let (reads, writes) = (GlobalUse::READ, GlobalUse::WRITE | GlobalUse::ATOMIC);
        let needed = match (uses[handle].intersects(reads), uses[handle].intersects(writes)) {
            (true, true) => continue,
            (false, true) => StorageAccess::STORE,
            (_, false) => StorageAccess::LOAD,
        };
        if let AddressSpace::Storage { access } = &mut variable.space {
            *access = needed | StorageAccess::LOAD;
        }
        // A texture's access is part of its type, which a function that takes it has to match.
        let mut inner = module.types[variable.ty].inner.clone();
        if let TypeInner::Image { class: ImageClass::Storage { access, .. }, .. } = &mut inner
            && access.contains(needed)
            && !parameter_types.contains(&variable.ty)
        {
            *access = needed;
            variable.ty = module.types.insert(Type { name: None, inner }, naga::Span::UNDEFINED);
        }
    }
}
