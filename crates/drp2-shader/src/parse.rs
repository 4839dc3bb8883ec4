//! From source to naga's IR.

use drp2_core::{Result, ShaderDesc, ShaderSource};
use naga::{Module, Span, front};

use crate::{diagnostic, module::naga_stage, rules::SHADER_SYNTAX};

pub(crate) fn parse(desc: &ShaderDesc) -> Result<Module> {
    let refuse = |detail: &str, span| diagnostic::at(SHADER_SYNTAX, detail, desc.source, span);
    match desc.source {
        ShaderSource::Wgsl(text) => front::wgsl::parse_str(text).map_err(|error| {
            let span = error.labels().next().map_or(Span::UNDEFINED, |(span, _)| span);
            refuse(error.message(), span)
        }),
        ShaderSource::Glsl(text) => front::glsl::Frontend::default()
            .parse(&naga_stage(desc.stage).into(), text.trim_end_matches('\0'))
            .map_err(|errors| match errors.errors.first() {
                Some(first) => refuse(&diagnostic::causes(first), first.meta),
                None => SHADER_SYNTAX.error(),
            }),
        ShaderSource::Spirv(bytes) => {
            let options =
                front::spv::Options { adjust_coordinate_space: false, ..Default::default() };
            front::spv::parse_u8_slice(bytes, &options)
                .map_err(|error| SHADER_SYNTAX.error().detail(diagnostic::causes(&error)))
        }
    }
}
