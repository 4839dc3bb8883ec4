//! Recordings omit the resizes of their window. These are the signs that one is missing.

use drp2::{
    Command, Id, TextureUsage,
    command::{BeginRenderPass, FloatRect},
};
use drp2_wire::is_target;
use foldhash::HashMap;

use crate::args::Size;

fn color_ids(pass: &BeginRenderPass) -> impl Iterator<Item = Id> {
    let colors = pass.color_attachments.iter();
    colors.flat_map(|color| color.resolve_target_texture_id.into_iter().chain([color.texture_id]))
}

/// The sizes of the textures that a pass may attach.
#[derive(Default)]
pub(crate) struct Attachments(HashMap<Id, Size>);

impl Attachments {
    pub(crate) fn observe(&mut self, command: &Command) {
        match command {
            Command::CreateTexture(c) if c.usage.contains(TextureUsage::RENDER_ATTACHMENT) => {
                self.0.insert(c.id, Size { width: c.width, height: c.height });
            }
            Command::DestroyTexture(c) => {
                self.0.remove(&c.texture_id);
            }
            _ => {}
        }
    }

    pub(crate) fn size(&self, id: Id) -> Option<Size> {
        self.0.get(&id).copied()
    }

    /// The size of what a pass attaches beside the target, where that is not the target's.
    pub(crate) fn beside_target(&self, pass: &BeginRenderPass, target: Size) -> Option<Size> {
        color_ids(pass).find(|&id| is_target(id))?;
        let ids = color_ids(pass).chain(pass.depth_stencil_attachment.map(|d| d.texture_id));
        let mut sizes = ids.filter(|&id| !is_target(id)).filter_map(|id| self.size(id));
        sizes.find(|&size| size != target)
    }
}

/// The least size that holds every scissor that these commands set on the target.
pub(crate) fn scissor_reach(commands: &[Command]) -> Size {
    let (mut reach, mut on_target) = (Size { width: 0, height: 0 }, None);
    for command in commands {
        let rect = match command {
            Command::BeginRenderPass(pass) => {
                on_target = color_ids(pass).any(is_target).then_some(pass.id);
                on_target.and(pass.scissor)
            }
            Command::SetScissor(c) if on_target == Some(c.pass_id) => {
                let (width, height) = (c.width as f32, c.height as f32);
                Some(FloatRect { x: c.x as f32, y: c.y as f32, width, height })
            }
            _ => None,
        };
        if let Some(FloatRect { x, y, width, height }) = rect {
            reach.width = reach.width.max((x + width).round() as u32);
            reach.height = reach.height.max((y + height).round() as u32);
        }
    }
    reach
}
