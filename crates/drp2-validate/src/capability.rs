//! What a device cannot do, although another could.

use std::fmt::Display;

use drp2_core::{Capabilities, FormatFeatures, Result, TextureFormat, require};

drp2_core::rules! {
    LIMIT: UnsupportedCapability, Capability, "a limit of the device is exceeded",
        "stay within the limit, or use another adapter";
    FORMAT_SUPPORT: UnsupportedCapability, Capability,
        "the device cannot use the format in this way", "choose another format";
    SAMPLE_COUNT_SUPPORT: UnsupportedCapability, Capability,
        "the device does not support the sample count", "choose a supported count";
    SHADER_FORMAT_SUPPORT: UnsupportedCapability, Capability,
        "the device does not take this shader language", "supply the shader in a supported one";
    SHADER_FEATURE_SUPPORT: UnsupportedCapability, Capability,
        "the device lacks a feature that the shader uses", "do without it, or use another backend";
    FEATURE_SUPPORT: UnsupportedCapability, Capability,
        "the device lacks a feature that the command uses", "do without it, or use another adapter";
    VERTEX_STORAGE_SUPPORT: UnsupportedCapability, Capability,
        "the device gives vertex shaders only read-only storage",
        "give the binding the access read in its layout";
    FP64_REQUIRED: FeatureRequired, Capability,
        "the shader needs 64-bit floats, which the device lacks",
        "use 32-bit floats, or another adapter";
}

/// Refuses a value above the field of [`Limits`](drp2_core::Limits) that is named.
macro_rules! within {
    ($limits:expr, $limit:ident, $actual:expr) => {
        $crate::capability::at_most(stringify!($limit), u64::from($limits.$limit), $actual as u64)
    };
}
pub(crate) use within;

/// Refuses a value above a limit.
#[inline]
pub(crate) fn at_most(name: &str, limit: u64, actual: u64) -> Result {
    require!(actual <= limit, LIMIT.error().detail(name).at_most(limit, actual));
    Ok(())
}

/// Refuses a slot, location or binding number that is not below a limit.
#[inline]
pub(crate) fn below(name: &str, limit: u32, actual: u32) -> Result {
    require!(actual < limit, {
        LIMIT.error().detail(name).expected(format_args!("a number below {limit}"), actual)
    });
    Ok(())
}

/// Requires the flag of [`Capabilities`] that is named.
macro_rules! offers {
    ($capabilities:expr, $flag:ident) => {
        $crate::capability::flag(stringify!($flag), $capabilities.$flag)
    };
}
pub(crate) use offers;

#[inline]
pub(crate) fn flag(name: &str, is_set: bool) -> Result {
    require!(is_set, FEATURE_SUPPORT.error().detail(name));
    Ok(())
}

/// Refuses a format that lacks `feature`, which `purpose` describes.
pub(crate) fn format(
    capabilities: &Capabilities,
    format: TextureFormat,
    feature: FormatFeatures,
    purpose: &str,
) -> Result {
    require!(
        capabilities.format(format).features.contains(feature),
        FORMAT_SUPPORT.error().detail(format_args!("{format} {purpose}"))
    );
    Ok(())
}

/// Refuses a sample count that none of `formats` has.
pub(crate) fn sample_count(
    capabilities: &Capabilities,
    formats: &[TextureFormat],
    count: u32,
) -> Result {
    let supports =
        |count| formats.iter().any(|&format| capabilities.format(format).has_sample_count(count));
    require!(supports(count), {
        let counts = (0..u32::BITS).map(|bit| 1 << bit).filter(|&count| supports(count));
        SAMPLE_COUNT_SUPPORT.error().expected(one_of(counts), count)
    });
    Ok(())
}

/// `a or b or c`, for a message.
pub(crate) fn one_of(choices: impl IntoIterator<Item: Display>) -> String {
    let choices: Vec<_> = choices.into_iter().map(|choice| choice.to_string()).collect();
    if choices.is_empty() { "none".to_owned() } else { choices.join(" or ") }
}
