//! The options that move the limits on runaway input.

use bytesize::ByteSize;
use clap::{Args, value_parser};
use drp2::{Budgets, Error, Limits};

const LIMITS: &str = "Limits";

#[derive(Args)]
pub(crate) struct LimitOptions {
    /// One frame, one line for serve, or one file that is read whole [default: 2GiB]
    #[arg(long, help_heading = LIMITS, value_name = "SIZE", value_parser = size::<u64>)]
    pub(crate) max_input_size: Option<u64>,
    /// The memory of all live buffers, textures and readbacks [default: the adapter's]
    #[arg(long, help_heading = LIMITS, value_name = "SIZE", value_parser = size::<u64>)]
    max_memory_size: Option<u64>,
    /// Live objects [default: 4194304]
    #[arg(long, help_heading = LIMITS, value_name = "N")]
    max_objects: Option<u32>,
    /// Commands in one encoder, up to 33554432 [default: 16777216]
    #[arg(long, help_heading = LIMITS, value_name = "N")]
    max_recorded_commands: Option<u32>,
    /// Encoders and command buffers that are not submitted yet [default: 65536]
    #[arg(long, help_heading = LIMITS, value_name = "N")]
    max_unsubmitted_encoders: Option<u32>,
    /// The text or SPIR-V of one shader [default: 4MiB]
    #[arg(long, help_heading = LIMITS, value_name = "SIZE", value_parser = size::<u32>)]
    max_shader_size: Option<u32>,
    /// Multiplies the bounds on a shader's tokens, nesting and the like, by up to 8 [default: 1]
    #[arg(long, help_heading = LIMITS, value_name = "N")]
    #[arg(value_parser = value_parser!(u32).range(1..=i64::from(Limits::SHADER_COMPLEXITY)))]
    max_shader_complexity: Option<u32>,
}

impl LimitOptions {
    pub(crate) fn budgets(&self) -> Budgets {
        Budgets {
            max_memory_size: self.max_memory_size,
            max_objects: self.max_objects,
            max_recorded_commands: self.max_recorded_commands,
            max_unsubmitted_encoders: self.max_unsubmitted_encoders,
            max_shader_size: self.max_shader_size,
            max_shader_complexity: self.max_shader_complexity,
        }
    }
}

/// The option that moves the limit which `error` is about, if there is one.
pub(crate) fn option_for(error: &Error) -> Option<&'static str> {
    Some(match (error.rule.id, error.detail.as_deref().unwrap_or_default()) {
        ("INPUT_SIZE", _) => "--max-input-size SIZE",
        ("SHADER_COMPLEXITY", _) => "--max-shader-complexity N",
        (_, "max_memory_size") => "--max-memory-size SIZE",
        (_, "max_objects") => "--max-objects N",
        (_, "max_shader_size") => "--max-shader-size SIZE",
        (_, "max_unsubmitted_encoders") => "--max-unsubmitted-encoders N",
        ("ENCODER_BUDGET", _) => "--max-recorded-commands N",
        _ => return None,
    })
}

pub(crate) fn size<T: TryFrom<u64>>(text: &str) -> Result<T, &'static str> {
    let size: ByteSize = text.parse().map_err(|_| "give a size, such as 65536, 64KiB or 1.5GiB")?;
    size.as_u64().try_into().map_err(|_| "give a size below 4GiB")
}
