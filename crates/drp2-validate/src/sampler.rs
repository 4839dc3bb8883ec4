//! Samplers.

use drp2_core::{Capabilities, FilterMode, Result, SamplerDesc, require};

drp2_core::rules! {
    SAMPLER_LOD: InvalidArgument, Semantic, "the sampler's range of levels of detail is not valid",
        "give finite clamps with 0 <= lod_min_clamp <= lod_max_clamp";
    SAMPLER_ANISOTROPY: InvalidArgument, Semantic, "anisotropy needs linear filters",
        "set the three filters to linear, or max_anisotropy to 1";
}

/// Checks a new sampler, and returns it with its anisotropy clamped to the device's.
pub fn check_desc(capabilities: &Capabilities, desc: &SamplerDesc) -> Result<SamplerDesc> {
    let (min, max) = (desc.lod_min_clamp, desc.lod_max_clamp);
    require!(
        0.0 <= min && min <= max && max.is_finite(),
        SAMPLER_LOD.error().detail(format_args!("from {min} to {max}"))
    );
    require!(desc.max_anisotropy <= 1 || desc.filters() == [FilterMode::Linear; 3], {
        let filters = desc.filters().map(FilterMode::token).join(", ");
        SAMPLER_ANISOTROPY.error().expected("linear, linear, linear", filters)
    });
    let max_anisotropy = desc.max_anisotropy.min(capabilities.limits.max_sampler_anisotropy).max(1);
    Ok(SamplerDesc { max_anisotropy, ..*desc })
}
