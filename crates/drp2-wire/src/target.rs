//! The presentation target, which most inputs draw to and few create.

use drp2_core::{
    Command, Id, TextureFormat,
    command::{DATOVIZ_TARGET_ID, TARGET_ID},
};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// The target that an input asks its host for. Sizes are in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// When absent, the format that the input's pipelines draw to it with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<TextureFormat>,
}

/// Whether a colour attachment with this id is the presentation target.
pub const fn is_target(id: Id) -> bool {
    id == TARGET_ID || id == DATOVIZ_TARGET_ID
}

/// Finds the format that a stream expects of its target: the one that the first pipeline to draw
/// there declares.
#[derive(Debug, Default)]
pub struct TargetFormat {
    pipelines: HashMap<Id, Vec<Option<TextureFormat>>>,
    /// The latest pass, and which of its colour attachments is the target.
    pass: Option<(Id, usize)>,
    found: Option<TextureFormat>,
}

impl TargetFormat {
    /// Looks at the stream's next commands, and returns the format once it is known.
    pub fn observe<'a, 'b: 'a>(
        &mut self,
        commands: impl IntoIterator<Item = &'a Command<'b>>,
    ) -> Option<TextureFormat> {
        let mut commands = commands.into_iter();
        while self.found.is_none() {
            self.step(commands.next()?);
        }
        self.found
    }

    fn step(&mut self, command: &Command) {
        match command {
            Command::CreateRenderPipeline(pipeline) => {
                let targets = pipeline.color_targets.iter().flatten();
                self.pipelines.insert(pipeline.id, targets.map(|target| target.format).collect());
            }
            Command::BeginRenderPass(pass) => {
                let slot = pass.color_attachments.iter().position(|color| {
                    is_target(color.resolve_target_texture_id.unwrap_or(color.texture_id))
                });
                self.pass = slot.map(|slot| (pass.id, slot));
            }
            Command::SetPipeline(set) => {
                let slot = self.pass.filter(|&(pass, _)| pass == set.pass_id);
                let formats = self.pipelines.get(&set.pipeline_id);
                self.found = slot.zip(formats).and_then(|((_, slot), all)| *all.get(slot)?);
            }
            _ => {}
        }
    }
}
