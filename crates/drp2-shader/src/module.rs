//! One validated entry point in naga's IR.

use drp2_core::{Result, ShaderDesc, ShaderFormat, ShaderSource, ShaderStage, shader::Shader};
use naga::{
    AddressSpace, Module, Span, StorageAccess,
    back::pipeline_constants::process_overrides,
    compact::{KeepUnused, compact},
    valid::{Capabilities, GlobalUse, ModuleInfo, ValidationFlags, Validator},
};

use crate::{diagnostic, rules::*};

/// The name of a checked shader's only entry point.
pub const ENTRY_POINT: &str = "main";

/// What core WebGPU has, and what the device's capabilities gate: `f64` and storage formats.
const CAPABILITIES: Capabilities = Capabilities::CUBE_ARRAY_TEXTURES
    .union(Capabilities::MULTISAMPLED_SHADING)
    .union(Capabilities::LINEAR_INTERPOLATION)
    .union(Capabilities::STORAGE_TEXTURE_16BIT_NORM_FORMATS)
    .union(Capabilities::FLOAT64);

/// The code of a checked shader: one entry point and what it uses, with no overrides left.
#[derive(Debug)]
pub struct Ir {
    pub module: Module,
    pub info: ModuleInfo,
}

impl Ir {
    /// The code inside a shader that [`check`](crate::check) made.
    pub fn of(shader: &Shader) -> Result<&Self> {
        let foreign = || SHADER_INVALID.error().detail("it was not made by drp2_shader::check");
        shader.code.downcast_ref().ok_or_else(foreign)
    }

    pub(crate) fn of_entry_point(mut module: Module, desc: &ShaderDesc) -> Result<Self> {
        keep_entry_point(&mut module, desc)?;
        let mut info = validate(&module, desc.source)?;
        if !module.overrides.is_empty() {
            let (resolved, resolved_info) =
                process_overrides(&module, &info, None, &Default::default())
                    .map_err(|error| SHADER_CONSTANT.error().detail(diagnostic::causes(&error)))?;
            (module, info) = (resolved.into_owned(), resolved_info.into_owned());
        }
        if desc.source.format() != ShaderFormat::Wgsl {
            tighten_storage_access(&mut module, &info);
        }
        compact(&mut module, KeepUnused::No);
        let info = validate(&module, desc.source)?;
        Ok(Self { module, info })
    }
}

pub(crate) fn naga_stage(stage: ShaderStage) -> naga::ShaderStage {
    match stage {
        ShaderStage::Vertex => naga::ShaderStage::Vertex,
        ShaderStage::Fragment => naga::ShaderStage::Fragment,
        ShaderStage::Compute => naga::ShaderStage::Compute,
    }
}

fn keep_entry_point(module: &mut Module, desc: &ShaderDesc) -> Result {
    let entries = &mut module.entry_points;
    let stage = naga_stage(desc.stage);
    let Some(index) = entries.iter().position(|e| e.stage == stage && e.name == desc.entry_point)
    else {
        let found: Vec<_> = entries.iter().map(|e| format!("{:?} `{}`", e.stage, e.name)).collect();
        let found = if found.is_empty() { "none".to_owned() } else { found.join(", ") };
        let wanted = format!("{stage:?} `{}`", desc.entry_point);
        return Err(SHADER_ENTRY_POINT.error().expected(wanted, found));
    };
    entries.swap(0, index);
    entries.truncate(1);
    entries[0].name = ENTRY_POINT.to_owned();
    Ok(())
}

fn validate(module: &Module, source: ShaderSource) -> Result<ModuleInfo> {
    Validator::new(ValidationFlags::all(), CAPABILITIES).validate(module).map_err(|error| {
        let span = error.spans().last().map_or(Span::UNDEFINED, |(span, _)| *span);
        diagnostic::at(SHADER_INVALID, &diagnostic::causes(error.as_inner()), source, span)
    })
}

fn tighten_storage_access(module: &mut Module, info: &ModuleInfo) {
    let uses = info.get_entry_point(0);
    for (handle, variable) in module.global_variables.iter_mut() {
        if let AddressSpace::Storage { access } = &mut variable.space
            && !uses[handle].intersects(GlobalUse::WRITE | GlobalUse::ATOMIC)
        {
            *access = StorageAccess::LOAD;
        }
    }
}
