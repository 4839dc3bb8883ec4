//! A checked shader as SPIR-V that is safe to hand to a Vulkan 1.3 driver.

use drp2_core::{Result, ShaderFormat, shader::Shader};
use naga::{
    back::spv::{self, WriterFlags, ZeroInitializeWorkgroupMemoryMode},
    proc::{BoundsCheckPolicies, BoundsCheckPolicy},
};

use crate::{Ir, contain, diagnostic, edit::Builder, mend::mend, rules::SHADER_UNSUPPORTED};

/// What [`spirv()`] needs to know about the device and the pipeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SpirvOptions<'a> {
    /// Write a point size of 1 where the vertex shader writes none, as point lists require.
    pub force_point_size: bool,
    /// The device has `robustBufferAccess2`, so buffer bounds checks are left to it.
    pub robust_buffers: bool,
    /// The locations of outputs that nothing reads, which are left out.
    pub unread_outputs: &'a [u32],
}

/// Writes SPIR-V whose indexing stays in bounds, whose loops end and whose workgroup memory starts
/// as zero. Its clip space is Vulkan's: Y is flipped for WGSL only.
///
/// The device needs `imageCubeArray`, `sampleRateShading` and `shaderStorageImageExtendedFormats`,
/// and for texture arrays, dynamic and non-uniform indexing of sampled images. A shader with those
/// must come from [`with_array_lengths`](crate::with_array_lengths).
pub fn spirv(shader: &Shader, options: &SpirvOptions) -> Result<Vec<u32>> {
    let ir = Ir::of(shader)?;
    let mut flags = WriterFlags::CLAMP_FRAG_DEPTH;
    flags.set(WriterFlags::ADJUST_COORDINATE_SPACE, shader.format == ShaderFormat::Wgsl);
    flags.set(WriterFlags::FORCE_POINT_SIZE, options.force_point_size);
    let restrict = BoundsCheckPolicy::Restrict;
    let native = spv::Options {
        // The first with `OpCopyLogical`, and the last that allows naga's layouts on local variables.
        lang_version: (1, 4),
        flags,
        bounds_check_policies: BoundsCheckPolicies {
            index: restrict,
            buffer: if options.robust_buffers { BoundsCheckPolicy::Unchecked } else { restrict },
            // naga's clamp is invalid SPIR-V for unsigned coordinates.
            image_load: BoundsCheckPolicy::ReadZeroSkipWrite,
            // These are clamped in the IR.
            binding_array: BoundsCheckPolicy::Unchecked,
        },
        zero_initialize_workgroup_memory: ZeroInitializeWorkgroupMemoryMode::Polyfill,
        force_loop_bounding: true,
        ..Default::default()
    };
    contain(|| {
        let ir = match options.unread_outputs {
            [] => ir,
            unread => &without_outputs(ir, unread)?,
        };
        let words = spv::write_vec(&ir.module, &ir.info, &native, None)
            .map_err(|error| SHADER_UNSUPPORTED.error().detail(diagnostic::causes(&error)))?;
        mend(words)
    })
}

fn without_outputs(ir: &Ir, locations: &[u32]) -> Result<Ir> {
    let mut module = ir.module.clone();
    let mut code = Builder::new(&mut module);
    let mut outputs = code.call(Builder::input);
    outputs.retain(|(port, _)| port.location().is_none_or(|at| !locations.contains(&at)));
    code.finish_entry_point(outputs);
    Ir::of_rewritten(module)
}
