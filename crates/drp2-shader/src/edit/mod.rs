//! Tools for backends that rewrite a checked shader in naga's IR.

mod builder;
mod walk;
mod wrapper;

pub(crate) use builder::add_type;
pub use builder::{Builder, Shape, Value};
pub use walk::change_statements;
pub(crate) use walk::nested_blocks;
pub use wrapper::{Port, inputs};

/// How many of a fragment shader's colour outputs have an effect.
pub fn color_output_count(state: &drp2_core::RenderState) -> u32 {
    (state.color_targets.len() as u32).max(state.alpha_to_coverage.into())
}
