//! From source to naga's IR. Each language is first screened for what naga would choke on, misread
//! or fail to name.

#[cfg(feature = "spirv-in")]
mod binary;
mod expansion;
#[cfg(feature = "glsl-in")]
mod glsl;
#[cfg(any(feature = "glsl-in", feature = "spirv-in"))]
mod misread;
mod tokens;

use drp2_core::{Result, ShaderDesc, ShaderFormat, ShaderSource};
use naga::{Module, Span, front};

use crate::{diagnostic, rules::SHADER_SYNTAX};

/// The languages that this build reads.
pub const FORMATS: &[ShaderFormat] = &[
    ShaderFormat::Wgsl,
    #[cfg(feature = "glsl-in")]
    ShaderFormat::Glsl,
    #[cfg(feature = "spirv-in")]
    ShaderFormat::Spirv,
];

pub(crate) fn parse(desc: &ShaderDesc) -> Result<Module> {
    match desc.source {
        ShaderSource::Wgsl(text) => wgsl(text),
        #[cfg(feature = "glsl-in")]
        ShaderSource::Glsl(text) => glsl::parse(text, desc.stage),
        #[cfg(feature = "spirv-in")]
        ShaderSource::Spirv(bytes) => binary::parse(bytes),
        #[cfg(not(all(feature = "glsl-in", feature = "spirv-in")))]
        other => {
            Err(SHADER_SYNTAX.error().detail(format!("this build reads no {}", other.format())))
        }
    }
}

/// The text without C's terminator, and with spaces for a byte order mark, so that spans still fit.
fn clean(text: &str) -> String {
    let text = text.trim_end_matches('\0');
    text.strip_prefix('\u{feff}').map_or_else(|| text.to_owned(), |rest| format!("   {rest}"))
}

fn wgsl(source: &str) -> Result<Module> {
    let text = clean(source);
    let tokens: Vec<_> = tokens::split(&text, tokens::Language::Wgsl).collect();
    tokens::check_shape(&tokens)?;
    front::wgsl::parse_str(&text).map_err(|error| {
        let span = error.labels().next().map_or(Span::UNDEFINED, |(span, _)| span);
        let words: Vec<_> = [error.message()].into_iter().chain(error.notes()).collect();
        let mut error = SHADER_SYNTAX.error().detail(words.join(": "));
        if span.to_range().and_then(|range| text.get(range)) == Some("push_constant") {
            error = error.hint("write `var<immediate>`, which is WGSL's name for push constants");
        }
        diagnostic::at(error, ShaderSource::Wgsl(source), span)
    })
}
