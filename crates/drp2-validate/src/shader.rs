//! Shader modules against the device. The code itself is checked by `drp2-shader`.

use drp2_core::{
    Capabilities, Result, ShaderDesc, ShaderFormat, ShaderStage, require,
    shader::{ResourceNeed, Shader},
};
pub use drp2_shader::FORMATS;

use crate::capability::{
    FP64_REQUIRED, SHADER_FEATURE_SUPPORT, SHADER_FORMAT_SUPPORT, at_most, below, one_of, within,
};

/// The gates that come before any code is read.
pub fn check_support(
    capabilities: &Capabilities,
    format: ShaderFormat,
    needs_fp64: bool,
) -> Result {
    require!(FORMATS.contains(&format), {
        let error = SHADER_FORMAT_SUPPORT.error().expected(one_of(FORMATS), format);
        error.hint(format_args!("build drp2 with its Cargo feature `{format}`"))
    });
    let supported = &capabilities.supported_shader_formats;
    require!(
        supported.contains(&format),
        SHADER_FORMAT_SUPPORT.error().expected(one_of(supported), format)
    );
    require!(capabilities.supports_fp64 || !needs_fp64, FP64_REQUIRED.error());
    Ok(())
}

/// Checks and reflects a new shader module.
pub fn check_desc(capabilities: &Capabilities, desc: &ShaderDesc) -> Result<Shader> {
    let limits = &capabilities.limits;
    check_support(capabilities, desc.source.format(), false)?;
    within!(limits, max_shader_size, desc.source.bytes().len())?;
    let shader = drp2_shader::check_within(desc, limits.max_shader_complexity)?;
    let interface = &shader.interface;
    check_support(capabilities, shader.format, interface.uses_fp64)?;
    let lacks = |feature, instead| SHADER_FEATURE_SUPPORT.error().detail(feature).hint(instead);
    require!(capabilities.supports_sample_mask || !interface.uses_sample_mask, {
        lacks("the sample mask", "discard by sample index, or use alpha to coverage")
    });
    require!(capabilities.supports_storage_layer_count || !interface.counts_storage_layers, {
        lacks("the layer count of a storage texture", "pass the size in a uniform buffer")
    });

    within!(limits, max_push_constant_size, interface.push_constant_bytes)?;
    for binding in &interface.bindings {
        if let ResourceNeed::SampledTexture { array_length: Some(length), .. } = binding.need {
            within!(limits, max_binding_array_textures_per_stage, length.max(1))?;
        }
    }

    let between_stages = match shader.stage {
        ShaderStage::Vertex => &interface.outputs,
        _ => &interface.inputs,
    };
    for varying in between_stages {
        below("max_inter_stage_variables", limits.max_inter_stage_variables, varying.location)?;
    }
    if shader.stage == ShaderStage::Fragment {
        for output in &interface.outputs {
            below("max_color_attachments", limits.max_color_attachments, output.location)?;
        }
    }
    for (size, limit) in interface.workgroup_size.into_iter().zip(limits.max_compute_workgroup_size)
    {
        at_most("max_compute_workgroup_size", limit.into(), size.into())?;
    }
    let invocations = interface.workgroup_size.map(u64::from).into_iter().product::<u64>();
    within!(limits, max_compute_invocations_per_workgroup, invocations)?;
    within!(limits, max_compute_workgroup_storage_size, interface.workgroup_memory_bytes)?;
    Ok(shader)
}
