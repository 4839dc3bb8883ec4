//! `drp2rs.push_constants.v1`.

use crate::{Command, Id, ShaderStages, command::Bytes};

records! {
    /// A part of the push constants that some stages of a pipeline may read.
    #[derive(Copy, Eq)]
    PushConstantRange { stages: ShaderStages, offset: u32, size: u32 };

    /// Writes into the push constants of a pass.
    SetPushConstants<'a> { pass_id: Id, offset: u32, data: Bytes<'a> };
}

pub(super) fn used_by(command: &Command) -> Option<&'static str> {
    let ranges = match command {
        Command::SetPushConstants(_) => return Some(command.name()),
        Command::CreateRenderPipeline(c) => &c.push_constant_ranges,
        Command::CreateComputePipeline(c) => &c.push_constant_ranges,
        _ => return None,
    };
    (!ranges.is_empty()).then_some("`push_constant_ranges`")
}
