//! Recordings and packets run under the datoviz profile, which moves every rectangle onto whole
//! pixels of the attachments. A stream of another profile may mean one that would be moved.

use drp2::{
    Command, Id,
    command::{BeginRenderPass, FloatRect},
};
use drp2_wire::is_target;
use foldhash::HashMap;

use crate::{args::Size, sizing::Attachments};

#[derive(Default)]
pub(super) struct Rects {
    attachments: Attachments,
    /// The size of each open pass.
    passes: HashMap<Id, Size>,
}

impl Rects {
    /// Looks at the stream's next command, and names the rectangle in it that would be moved.
    pub(super) fn moved(
        &mut self,
        command: &Command,
        target: Option<Size>,
    ) -> Option<&'static str> {
        self.attachments.observe(command);
        match command {
            Command::BeginRenderPass(pass) => {
                let id = pass.color_attachments.first()?.texture_id;
                let size = self.attachments.size(id).or(target.filter(|_| is_target(id)))?;
                self.passes.insert(pass.id, size);
                moved_in_pass(pass, size)
            }
            Command::SetViewport(c) => {
                let rect = FloatRect { x: c.x, y: c.y, width: c.width, height: c.height };
                (!stays(rect, *self.passes.get(&c.pass_id)?)).then_some(VIEWPORT)
            }
            Command::EndRenderPass(c) => self.passes.remove(&c.pass_id).and(None),
            _ => None,
        }
    }
}

const VIEWPORT: &str = "a viewport that is not whole pixels within the attachments";

fn moved_in_pass(pass: &BeginRenderPass, size: Size) -> Option<&'static str> {
    let viewport =
        pass.viewport.map(|v| FloatRect { x: v.x, y: v.y, width: v.width, height: v.height });
    if viewport.is_some_and(|rect| !stays(rect, size)) {
        Some(VIEWPORT)
    } else if pass.scissor.is_some_and(|rect| !stays(rect, size)) {
        Some("a pass's `scissor` that is not whole pixels within the attachments")
    } else {
        pass.render_area.filter(|area| area.is_empty()).map(|_| "an empty `render_area`")
    }
}

fn stays(FloatRect { x, y, width, height }: FloatRect, size: Size) -> bool {
    let fits = |start: f32, length: f32, limit: u32| {
        let is_whole = start.fract() == 0.0 && length.fract() == 0.0;
        is_whole && start >= 0.0 && length > 0.0 && start + length <= limit as f32
    };
    fits(x, width, size.width) && fits(y, height, size.height)
}
