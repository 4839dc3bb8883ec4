//! WGSL, GLSL and SPIR-V in; a checked entry point and its reflected interface out.
//!
//! ```
//! use drp2_core::{ShaderDesc, ShaderStage};
//!
//! let code = "@compute @workgroup_size(64) fn step() {}";
//! let shader = drp2_shader::check(&ShaderDesc::wgsl(ShaderStage::Compute, code, "step"))?;
//! assert_eq!(shader.interface.workgroup_size, [64, 1, 1]);
//! # Ok::<(), drp2_core::Error>(())
//! ```

mod diagnostic;
mod module;
mod parse;
mod reflect;
pub mod rules;
#[cfg(feature = "spirv")]
mod spirv;

use std::sync::Arc;

use drp2_core::{Result, ShaderDesc, shader::Shader};
pub use module::{ENTRY_POINT, Ir};
pub use naga;
pub use rules::RULES;
#[cfg(feature = "spirv")]
pub use spirv::{SpirvOptions, spirv};

/// Parses and validates one entry point, and finds what it takes and gives.
///
/// The result holds that entry point alone, named [`ENTRY_POINT`], with every override and
/// specialization constant at its default.
pub fn check(desc: &ShaderDesc) -> Result<Shader> {
    let ir = Ir::of_entry_point(parse::parse(desc)?, desc)?;
    let interface = reflect::interface(&ir)?;
    Ok(Shader { stage: desc.stage, format: desc.source.format(), interface, code: Arc::new(ir) })
}
