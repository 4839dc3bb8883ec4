//! Turns naga's errors into ours.

use std::iter;

use drp2_core::{Error, ShaderLocation, ShaderSource};
use naga::Span;

/// An error and all its causes, outermost first.
pub(crate) fn causes(error: &dyn std::error::Error) -> String {
    let chain = iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Points an error at `span`, if the source is text.
pub(crate) fn at(mut error: Error, source: ShaderSource, span: Span) -> Error {
    if let ShaderSource::Wgsl(text) | ShaderSource::Glsl(text) = source {
        error.shader_location = locate(text, span);
    }
    error
}

fn locate(text: &str, span: Span) -> Option<ShaderLocation> {
    let range = span.to_range()?;
    let (before, after) = text.split_at_checked(range.start)?;
    let head = before.rsplit('\n').next()?;
    let tail = after.lines().next().unwrap_or_default();
    let length = tail.char_indices().take_while(|&(at, _)| at < range.len()).count();
    Some(ShaderLocation {
        line: before.matches('\n').count() as u32 + 1,
        column: head.chars().count() as u32 + 1,
        length: length.max(1) as u32,
        text: format!("{head}{tail}"),
    })
}
