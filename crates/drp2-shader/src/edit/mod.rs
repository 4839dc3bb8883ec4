//! Tools for backends that rewrite a checked shader in naga's IR.

mod builder;
mod wrapper;

pub use builder::{Builder, Shape, Value};
pub use wrapper::{Port, inputs, outputs};

/// How many of a fragment shader's colour outputs have an effect.
pub fn color_output_count(state: &drp2_core::RenderState) -> u32 {
    (state.color_targets.len() as u32).max(state.alpha_to_coverage.into())
}
