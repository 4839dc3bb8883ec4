//! An input's frames, each with the target that the options and the input give it.

use drp2::{Code, Command, Id, TextureFormat, TextureUsage, command::DATOVIZ_TARGET_ID};
use drp2_wire::{Frame, Input, Target, TargetFormat, error::RECORDING_CUT, is_target};
use foldhash::HashMap;

use crate::{
    args::{Playback, Size},
    outcome::{Result, Stop},
    terminal::counted,
};

/// A target whose format is settled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Surface {
    pub(crate) size: Size,
    pub(crate) format: TextureFormat,
}

/// The format of a target that nothing gives one. Datoviz's windows are sRGB.
pub(crate) fn default_format(profile: Option<&str>) -> TextureFormat {
    match profile {
        Some("datoviz") => TextureFormat::Rgba8UnormSrgb,
        _ => TextureFormat::Rgba8Unorm,
    }
}

pub(crate) struct Frames<'a> {
    pub(crate) input: Input,
    playback: &'a Playback,
    /// The size, and the format if one was named.
    wanted: Option<Target>,
    declared: TargetFormat,
    current: Option<Surface>,
    attachment_sizes: HashMap<Id, Size>,
    /// How many frames have submitted work.
    count: usize,
    command_count: usize,
}

impl<'a> Frames<'a> {
    pub(crate) fn new(input: Input, playback: &'a Playback) -> Self {
        let (declared, current, attachment_sizes, count, command_count) = Default::default();
        let wanted = input.metadata.target;
        Self { input, playback, wanted, declared, current, attachment_sizes, count, command_count }
    }

    /// The next frame, and the target to set before it if that has changed. A resize that the
    /// options ask for becomes the frame's `target`, as if it had been recorded.
    pub(crate) fn next(&mut self) -> Result<Option<(Frame, Option<Surface>)>> {
        if self.playback.frames == Some(self.count) {
            return Ok(None);
        }
        let frame = self.input.next().transpose().map_err(|error| self.undecodable(error))?;
        let Some(mut frame) = frame else { return Ok(None) };
        if frame.submits() {
            let resize = self.playback.resizes.iter().rfind(|(first, _)| *first == self.count);
            if let Some(&(_, Size { width, height })) = resize {
                let format = frame.target.or(self.wanted).and_then(|target| target.format);
                frame.target = Some(Target { width, height, format });
            }
            self.count += 1;
        }
        self.command_count += frame.commands().len();
        let (previous, declared) = (self.current, self.declared.observe(frame.commands()));
        let created = self.observe(frame.commands());
        self.wanted = created.or(frame.target).or(self.wanted);
        self.current = self.wanted.map(|Target { width, height, format }| {
            let format = format.or(self.playback.session.target_format).or(declared);
            let format = format.unwrap_or(default_format(self.input.metadata.profile.as_deref()));
            Surface { size: Size { width, height }, format }
        });
        let change = self.current.filter(|_| created.is_none() && self.current != previous);
        Ok(Some((frame, change)))
    }

    /// Returns the target that the commands create, if they do.
    fn observe(&mut self, commands: &[Command]) -> Option<Target> {
        let mut created = None;
        for command in commands {
            match command {
                Command::CreateTexture(c) if c.id == DATOVIZ_TARGET_ID => {
                    created =
                        Some(Target { width: c.width, height: c.height, format: Some(c.format) });
                }
                Command::CreateTexture(c) if c.usage.contains(TextureUsage::RENDER_ATTACHMENT) => {
                    self.attachment_sizes.insert(c.id, Size { width: c.width, height: c.height });
                }
                Command::DestroyTexture(c) => {
                    self.attachment_sizes.remove(&c.texture_id);
                }
                _ => {}
            }
        }
        created
    }

    fn undecodable(&self, error: drp2_wire::Error) -> Stop {
        let mut stop = Stop::from(error);
        if let Stop::Refused(refusal) = &mut stop
            && refusal.error.rule == RECORDING_CUT
            && self.count > 0
        {
            let (count, frames) = (self.count, counted(self.count, "whole frame"));
            refusal.cure = Some(format!("play its {frames} with `--frames {count}`"));
        }
        stop
    }

    /// The option that would cure a pass of the latest frame that fails for the target's size.
    pub(crate) fn resize_cure(&self, command: &Command, code: Code) -> Option<String> {
        let (Command::BeginRenderPass(pass), Some(target)) = (command, self.current) else {
            return None;
        };
        let colors = pass.color_attachments.iter();
        let colors =
            colors.flat_map(|c| c.resolve_target_texture_id.into_iter().chain([c.texture_id]));
        colors.clone().find(|&id| is_target(id))?;
        let others = colors.chain(pass.depth_stencil_attachment.map(|depth| depth.texture_id));
        let mut sizes = others.filter_map(|id| self.attachment_sizes.get(&id));
        let size = sizes.find(|&&size| size != target.size)?;
        let frame = self.count.saturating_sub(1);
        let option = if frame == 0 && self.input.metadata.target.is_some() {
            format!("--size {size}")
        } else {
            format!("--resize {frame}:{size}")
        };
        (code == Code::InvalidArgument)
            .then(|| format!("give the target that size with `{option}`"))
    }

    /// `2 frames, 78 commands`.
    pub(crate) fn summary(&self) -> String {
        format!("{}, {}", counted(self.count, "frame"), counted(self.command_count, "command"))
    }
}
