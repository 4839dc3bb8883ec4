//! `drp2rs.formats.v1`.

use crate::{Command, TextureFormat};

/// `with_datoviz` leaves out those that Datoviz can send, which are all that are not compressed.
pub(super) fn used_by(command: &Command, with_datoviz: bool) -> Option<&'static str> {
    let added = |format: TextureFormat| {
        let is_added = if with_datoviz { format.is_compressed() } else { !format.is_standard() };
        is_added.then(|| format.token())
    };
    match command {
        Command::CreateTexture(c) => added(c.format),
        Command::CreateTextureView(c) => added(c.format),
        Command::CreateRenderPipeline(c) => {
            let colors = c.color_targets.iter().flatten().filter_map(|target| target.format);
            let attributes = c.vertex_buffers.iter().flatten().flat_map(|b| &b.attributes);
            let mut vertex_formats = attributes.map(|attribute| attribute.format);
            colors.chain(c.depth_stencil.map(|depth| depth.format)).find_map(added).or_else(|| {
                vertex_formats.find(|f| !with_datoviz && !f.is_standard()).map(|f| f.token())
            })
        }
        _ => None,
    }
}
