//! `drp2rs.passes.v1`.

use crate::Command;

pub(super) fn used_by(command: &Command) -> Option<&'static str> {
    match command {
        Command::BeginRenderPass(c) => {
            let is_depth_only =
                c.color_attachments.is_empty() && c.depth_stencil_attachment.is_some();
            is_depth_only.then_some("a pass without colour")
        }
        Command::CreateRenderPipeline(c) => {
            let has_no_color = c.color_targets.as_ref().is_some_and(Vec::is_empty);
            (has_no_color && c.depth_stencil.is_some()).then_some("a pipeline without colour")
        }
        _ => None,
    }
}
