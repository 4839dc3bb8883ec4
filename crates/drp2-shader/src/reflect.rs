//! What a checked entry point takes and gives.

use drp2_core::{
    BindingType, Result, ScalarKind, TextureFormat, ViewDimension,
    shader::{
        BindingPoint, Interpolation, ResourceNeed, SamplingPair, ShaderBinding, ShaderInterface,
        Varying,
    },
};
use naga::{
    AddressSpace, ArraySize, Binding, BuiltIn, Expression, GlobalVariable, Handle, ImageClass,
    ImageDimension, ImageQuery, Module, Scalar, StorageAccess, StorageFormat, Type, TypeInner,
    proc::TypeResolution,
};

use crate::{Ir, module::functions, portable, rules::SHADER_UNSUPPORTED};

pub(crate) fn interface(ir: &Ir) -> Result<ShaderInterface> {
    let module = &ir.module;
    let entry = &module.entry_points[0];
    let uses = ir.info.get_entry_point(0);
    let used = || {
        let variables = module.global_variables.iter();
        variables.filter(|&(handle, _)| !uses[handle].is_empty()).map(|(_, variable)| variable)
    };
    let inputs = entry.function.arguments.iter().map(|input| (input.ty, &input.binding));
    let outputs = entry.function.result.iter().map(|output| (output.ty, &output.binding));
    let (inputs, outputs) = (flatten(module, inputs), flatten(module, outputs));
    let has = |values: &[(_, &Binding)], built_in| {
        values.iter().any(|(_, binding)| **binding == Binding::BuiltIn(built_in))
    };
    Ok(ShaderInterface {
        inputs: varyings(module, &inputs)?,
        outputs: varyings(module, &outputs)?,
        bindings: bindings(module, used())?,
        sampling_pairs: sampling_pairs(ir),
        workgroup_size: entry.workgroup_size,
        workgroup_memory_bytes: used()
            .filter(|variable| variable.space == AddressSpace::WorkGroup)
            .map(|variable| size_bytes(module, variable).next_multiple_of(16))
            .sum(),
        push_constant_bytes: used()
            .find(|variable| variable.space == AddressSpace::Immediate)
            .map_or(0, |variable| size_bytes(module, variable).next_multiple_of(4) as u32),
        uses_point_sprites: has(&outputs, BuiltIn::PointSize) || has(&inputs, BuiltIn::PointCoord),
        writes_depth: has(&outputs, BuiltIn::FragDepth),
        uses_fp64: uses_fp64(ir),
        uses_sample_mask: has(&inputs, BuiltIn::SampleMask) || has(&outputs, BuiltIn::SampleMask),
        counts_storage_layers: counts_storage_layers(ir),
    })
}

/// Arguments or a result, with each struct replaced by its members.
fn flatten<'a>(
    module: &'a Module,
    values: impl Iterator<Item = (Handle<Type>, &'a Option<Binding>)>,
) -> Vec<(Handle<Type>, &'a Binding)> {
    let mut flat = Vec::new();
    for (ty, binding) in values {
        if let Some(binding) = binding {
            flat.push((ty, binding));
        } else if let TypeInner::Struct { members, .. } = &module.types[ty].inner {
            flat.extend(members.iter().filter_map(|m| Some((m.ty, m.binding.as_ref()?))));
        }
    }
    flat
}

fn varyings(module: &Module, values: &[(Handle<Type>, &Binding)]) -> Result<Vec<Varying>> {
    let mut varyings = Vec::new();
    for &(ty, binding) in values {
        let (location, interpolation) = match *binding {
            Binding::Location { location, interpolation, .. } => (location, interpolation),
            Binding::BuiltIn(built_in) => {
                portable::check_built_in(built_in)?;
                continue;
            }
        };
        let (components, scalar) = match module.types[ty].inner {
            TypeInner::Scalar(scalar) if scalar.width == 4 => (1, scalar),
            TypeInner::Vector { size, scalar } if scalar.width == 4 => (size as u8, scalar),
            _ => {
                let detail = format!("location {location} is not a 32-bit scalar or vector");
                return Err(SHADER_UNSUPPORTED.error().detail(detail));
            }
        };
        let interpolation = match interpolation {
            Some(naga::Interpolation::Flat) => Interpolation::Flat,
            Some(naga::Interpolation::Linear) => Interpolation::Linear,
            _ if scalar.kind != naga::ScalarKind::Float => Interpolation::Flat,
            _ => Interpolation::Perspective,
        };
        let scalar = scalar_kind(scalar.kind);
        varyings.push(Varying { location, scalar, components, interpolation });
    }
    varyings.sort_by_key(|varying| varying.location);
    Ok(varyings)
}

fn bindings<'a>(
    module: &Module,
    used: impl Iterator<Item = &'a GlobalVariable>,
) -> Result<Vec<ShaderBinding>> {
    let mut bindings = Vec::new();
    for variable in used {
        let Some(point) = binding_point(variable) else { continue };
        let need = need(module, variable)
            .map_err(|what| SHADER_UNSUPPORTED.error().detail(format!("{what} at {point}")))?;
        // A GLSL block may have only a type name.
        let names = [&variable.name, &module.types[variable.ty].name];
        let name =
            names.into_iter().flatten().find(|name| !name.is_empty()).cloned().unwrap_or_default();
        bindings.push(ShaderBinding { point, name, need });
    }
    bindings.sort_by_key(|binding| binding.point);
    Ok(bindings)
}

pub(crate) fn binding_point(variable: &GlobalVariable) -> Option<BindingPoint> {
    variable.binding.map(|at| BindingPoint { group: at.group, binding: at.binding })
}

fn size_bytes(module: &Module, variable: &GlobalVariable) -> u64 {
    module.types[variable.ty].inner.size(module.to_ctx()).into()
}

/// The error names what no layout can provide.
fn need(module: &Module, variable: &GlobalVariable) -> Result<ResourceNeed, String> {
    let (ty, array_length) = match module.types[variable.ty].inner {
        TypeInner::BindingArray { base, size: ArraySize::Constant(n) } => (base, Some(n.get())),
        TypeInner::BindingArray { base, .. } => (base, Some(0)),
        _ => (variable.ty, None),
    };
    let need = match (variable.space, &module.types[ty].inner) {
        (AddressSpace::Uniform, _) => {
            ResourceNeed::UniformBuffer { min_size_bytes: size_bytes(module, variable) }
        }
        (AddressSpace::Storage { access }, _) => ResourceNeed::StorageBuffer {
            min_size_bytes: size_bytes(module, variable),
            writable: access.contains(StorageAccess::STORE),
        },
        (_, &TypeInner::Sampler { comparison }) => ResourceNeed::Sampler { comparison },
        (_, &TypeInner::Image { dim, arrayed, class }) => {
            texture_need(view_dimension(dim, arrayed)?, class, array_length)?
        }
        _ => return Err("a resource that is no buffer, texture or sampler".to_owned()),
    };
    match (array_length, need.binding_type()) {
        (None, _) | (_, BindingType::SampledTexture) => Ok(need),
        (_, other) => Err(format!("an array of bindings of the type {other}")),
    }
}

fn texture_need(
    dimension: ViewDimension,
    class: ImageClass,
    array_length: Option<u32>,
) -> Result<ResourceNeed, String> {
    let sampled = |scalar, depth, multisampled| {
        Ok(ResourceNeed::SampledTexture { dimension, scalar, depth, multisampled, array_length })
    };
    match class {
        ImageClass::Sampled { kind, multi } => sampled(scalar_kind(kind), false, multi),
        ImageClass::Depth { multi } => sampled(ScalarKind::Float, true, multi),
        ImageClass::Storage { format, access } => Ok(ResourceNeed::StorageTexture {
            dimension,
            format: texture_format(format).ok_or(format!("storage format {format:?}"))?,
            readable: access.contains(StorageAccess::LOAD),
            writable: access.contains(StorageAccess::STORE),
        }),
        ImageClass::External => Err("an external texture".to_owned()),
    }
}

fn view_dimension(dimension: ImageDimension, arrayed: bool) -> Result<ViewDimension, String> {
    match (dimension, arrayed) {
        (ImageDimension::D1, false) => Ok(ViewDimension::D1),
        (ImageDimension::D2, false) => Ok(ViewDimension::D2),
        (ImageDimension::D2, true) => Ok(ViewDimension::D2Array),
        (ImageDimension::D3, false) => Ok(ViewDimension::D3),
        (ImageDimension::Cube, false) => Ok(ViewDimension::Cube),
        (ImageDimension::Cube, true) => Ok(ViewDimension::CubeArray),
        (_, true) => Err("an array of 1D or 3D textures".to_owned()),
    }
}

fn scalar_kind(kind: naga::ScalarKind) -> ScalarKind {
    match kind {
        naga::ScalarKind::Sint => ScalarKind::Sint,
        naga::ScalarKind::Uint => ScalarKind::Uint,
        _ => ScalarKind::Float,
    }
}

fn texture_format(format: StorageFormat) -> Option<TextureFormat> {
    macro_rules! same_names {
        ($($name:ident)*) => {
            match format {
                $(StorageFormat::$name => Some(TextureFormat::$name),)*
                _ => None,
            }
        };
    }
    same_names!(
        R8Unorm R8Snorm R8Uint R8Sint Rg8Unorm Rg8Snorm Rg8Uint Rg8Sint
        Rgba8Unorm Rgba8Snorm Rgba8Uint Rgba8Sint Bgra8Unorm Rgb10a2Unorm Rgb10a2Uint Rg11b10Ufloat
        R16Unorm R16Snorm R16Uint R16Sint R16Float Rg16Unorm Rg16Snorm Rg16Uint Rg16Sint Rg16Float
        Rgba16Unorm Rgba16Snorm Rgba16Uint Rgba16Sint Rgba16Float
        R32Uint R32Sint R32Float Rg32Uint Rg32Sint Rg32Float Rgba32Uint Rgba32Sint Rgba32Float
    )
}

fn sampling_pairs(ir: &Ir) -> Vec<SamplingPair> {
    let point = |handle| binding_point(&ir.module.global_variables[handle]);
    let keys = ir.info.get_entry_point(0).sampling_set.iter();
    let mut pairs: Vec<_> = keys
        .filter_map(|key| {
            Some(SamplingPair { texture: point(key.image)?, sampler: point(key.sampler)? })
        })
        .collect();
    pairs.sort();
    pairs
}

/// An `f64` can be a temporary, whose type is in no arena.
fn uses_fp64(ir: &Ir) -> bool {
    let is_fp64 = |ty: &TypeInner| ty.scalar() == Some(Scalar::F64);
    ir.module.types.iter().any(|(_, ty)| is_fp64(&ty.inner))
        || functions(&ir.module, &ir.info).any(|(function, info)| {
            let mut types = function.expressions.iter().map(|(handle, _)| &info[handle].ty);
            types.any(|ty| matches!(ty, TypeResolution::Value(inner) if is_fp64(inner)))
        })
}

fn counts_storage_layers(ir: &Ir) -> bool {
    functions(&ir.module, &ir.info).any(|(function, info)| {
        function.expressions.iter().any(|(_, expression)| {
            let Expression::ImageQuery { image, query: ImageQuery::NumLayers } = *expression else {
                return false;
            };
            let ty = info[image].ty.inner_with(&ir.module.types);
            matches!(ty, TypeInner::Image { class: ImageClass::Storage { .. }, .. })
        })
    })
}
