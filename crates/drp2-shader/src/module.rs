//! One validated entry point in naga's IR.

use drp2_core::{
    Result, Rule, ShaderDesc, ShaderFormat, ShaderSource, ShaderStage, shader::Shader,
};
use naga::{
    Function, Module, Span,
    back::pipeline_constants::process_overrides,
    compact::{KeepUnused, compact},
    valid::{Capabilities, FunctionInfo, ModuleInfo, ValidationFlags, Validator},
};

use crate::{diagnostic, limits, portable, rules::*, short_circuit};

/// The name of a checked shader's only entry point.
pub const ENTRY_POINT: &str = "main";

/// The code of a checked shader: one entry point and what it uses, with no overrides left.
#[derive(Debug)]
pub struct Ir {
    /// Its only entry point is [`ENTRY_POINT`].
    pub module: Module,
    /// What naga's validator found out about it.
    pub info: ModuleInfo,
}

impl Ir {
    /// The code inside a shader that [`check`](crate::check) made.
    pub fn of(shader: &Shader) -> Result<&Self> {
        let foreign = || SHADER_INVALID.error().detail("it was not made by drp2_shader::check");
        shader.code.downcast_ref().ok_or_else(foreign)
    }

    /// A checked module that this crate has changed.
    pub(crate) fn of_rewritten(module: Module) -> Result<Self> {
        let info = Validator::new(ValidationFlags::all(), portable::CAPABILITIES)
            .validate(&module)
            .map_err(|error| {
                SHADER_COMPILER.error().detail(diagnostic::causes(error.as_inner()))
            })?;
        Ok(Self { module, info })
    }

    pub(crate) fn of_entry_point(mut module: Module, desc: &ShaderDesc) -> Result<Self> {
        let source = desc.source;
        portable::drop_hints(&mut module);
        limits::check_types(&module)?;
        keep_entry_point(&mut module, desc)?;
        let info = validate(&module, Capabilities::all(), SHADER_INVALID, source)?;
        if source.format() != ShaderFormat::Wgsl {
            portable::tighten_storage_access(&mut module, &info);
        }
        if !module.overrides.is_empty() {
            let resolved = process_overrides(&module, &info, None, &Default::default())
                .map_err(|error| SHADER_CONSTANT.error().detail(diagnostic::causes(&error)))?;
            module = resolved.0.into_owned();
        }
        // Only what the entry point uses has to be portable.
        compact(&mut module, KeepUnused::No);
        let info = validate(&module, portable::CAPABILITIES, SHADER_UNSUPPORTED, source)
            .map_err(portable::name_construct)?;
        portable::check_expressions(&module, &info)?;
        limits::check_code(&module, &info)?;
        if source.format() == ShaderFormat::Glsl {
            short_circuit::check(&module, &info, source)?;
        }
        Ok(Self { module, info })
    }
}

/// Every function of a module with one entry point, callees first.
pub(crate) fn functions<'a>(
    module: &'a Module,
    info: &'a ModuleInfo,
) -> impl Iterator<Item = (&'a Function, &'a FunctionInfo)> {
    let helpers = module.functions.iter().map(|(handle, helper)| (helper, &info[handle]));
    helpers.chain([(&module.entry_points[0].function, info.get_entry_point(0))])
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

fn validate(
    module: &Module,
    capabilities: Capabilities,
    rule: &'static Rule,
    source: ShaderSource,
) -> Result<ModuleInfo> {
    Validator::new(ValidationFlags::all(), capabilities).validate(module).map_err(|error| {
        let span = error.spans().last().map_or(Span::UNDEFINED, |(span, _)| *span);
        diagnostic::at(rule.error().detail(diagnostic::causes(error.as_inner())), source, span)
    })
}
