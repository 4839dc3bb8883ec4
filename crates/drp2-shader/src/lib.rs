//! WGSL, GLSL and SPIR-V in; a checked entry point and its reflected interface out.
//!
//! WGSL is always read. The features `glsl-in` and `spirv-in` add the other two, and `spirv-out` writes
//! SPIR-V for Vulkan.
//!
//! ```
//! use drp2_core::{ShaderDesc, ShaderStage};
//!
//! let code = "@compute @workgroup_size(64) fn step() {}";
//! let shader = drp2_shader::check(&ShaderDesc::wgsl(ShaderStage::Compute, code, "step"))?;
//! assert_eq!(shader.interface.workgroup_size, [64, 1, 1]);
//! # Ok::<(), drp2_core::Error>(())
//! ```

mod arrays;
mod contain;
mod diagnostic;
pub mod edit;
mod first_output;
mod front;
pub mod indirect;
#[cfg(any(feature = "spirv-in", feature = "spirv-out"))]
mod instruction;
pub mod limits;
#[cfg(feature = "spirv-out")]
mod mend;
mod module;
mod nearest;
mod outline;
mod portable;
mod recent;
mod reflect;
pub mod rules;
mod short_circuit;
#[cfg(feature = "spirv-out")]
mod write_spirv;

use std::sync::Arc;

pub use arrays::with_array_lengths;
pub use contain::{contain, panic_message};
use drp2_core::{Limits, Result, ShaderDesc, shader::Shader};
pub use first_output::with_first_output;
pub use front::FORMATS;
pub use module::{ENTRY_POINT, Ir};
pub use naga;
pub use nearest::sample_nearest;
pub use rules::RULES;
#[cfg(feature = "spirv-out")]
pub use write_spirv::{SpirvOptions, spirv};

/// Parses and validates one entry point, and finds what it takes and gives.
///
/// The result holds that entry point alone, named [`ENTRY_POINT`], with every override and
/// specialization constant at its default.
pub fn check(desc: &ShaderDesc) -> Result<Shader> {
    check_within(desc, 1)
}

/// As [`check`], with each of the [`limits`] multiplied by `complexity`.
pub fn check_within(desc: &ShaderDesc, complexity: u32) -> Result<Shader> {
    let complexity = complexity.clamp(1, Limits::SHADER_COMPLEXITY);
    contain::make_room_for(complexity);
    recent::find_or(desc, complexity, || {
        contain(|| {
            limits::COMPLEXITY.set(complexity);
            let ir = Ir::of_entry_point(front::parse(desc)?, desc)?;
            let interface = reflect::interface(&ir)?;
            let ir = arrays::clamp_sized(ir, &interface)?;
            let (stage, format) = (desc.stage, desc.source.format());
            let source = Arc::new((desc.source.to_code(), desc.entry_point.to_owned()));
            Ok(Shader { stage, format, source, interface, code: Arc::new(ir) })
        })
    })
}
