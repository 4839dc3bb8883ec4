//! `drp2rs.passes.v1`. It also lets an attachment's id name a view, which only a session can see.

use crate::{Command, DepthStencilState, Id};

records! {
    /// Fills each mip level after the first from the one before it.
    GenerateMips { encoder_id: Id, texture_id: Id };

    /// Writes zeros into a buffer.
    ClearBuffer { encoder_id: Id, buffer_id: Id } optional { offset: u64, size: Option<u64> };
}

pub(super) fn used_by(command: &Command) -> Option<&'static str> {
    match command {
        Command::GenerateMips(_) | Command::ClearBuffer(_) => Some(command.name()),
        Command::BeginRenderPass(c) => {
            let is_depth_only =
                c.color_attachments.is_empty() && c.depth_stencil_attachment.is_some();
            is_depth_only.then_some("a pass without colour")
        }
        Command::CreateRenderPipeline(c) if c.fragment_shader_module_id.is_none() => {
            Some("a pipeline without `fragment_shader_module_id`")
        }
        Command::CreateRenderPipeline(c) => {
            let depth = c.depth_stencil.as_ref()?;
            let has_no_color = c.color_targets.as_ref().is_some_and(Vec::is_empty);
            has_no_color.then_some("a pipeline without colour").or_else(|| depth_field(depth))
        }
        _ => None,
    }
}

fn depth_field(state: &DepthStencilState) -> Option<&'static str> {
    let fields = [
        (state.stencil_read_mask.is_some(), "`stencil_read_mask`"),
        (state.stencil_write_mask.is_some(), "`stencil_write_mask`"),
        (state.depth_bias != 0, "`depth_bias`"),
        (state.depth_bias_slope_scale != 0.0, "`depth_bias_slope_scale`"),
        (state.depth_bias_clamp != 0.0, "`depth_bias_clamp`"),
    ];
    fields.into_iter().find_map(|(is_given, name)| is_given.then_some(name))
}
