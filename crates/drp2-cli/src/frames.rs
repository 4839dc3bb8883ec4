//! An input's frames, each with the target that the options and the input give it.

use std::fmt::Display;

use drp2::{Code, Command, TextureFormat, command::DATOVIZ_TARGET_ID};
use drp2_wire::{Frame, Input, Target, TargetFormat, error::RECORDING_CUT};

use crate::{
    args::{Playback, Size},
    outcome::{Result, Stop},
    sizing::{Attachments, scissor_reach},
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
    pub(crate) current: Option<Surface>,
    attachments: Attachments,
    /// Whether the stream has created the target, which `--size` then cannot change.
    owns_target: bool,
    /// Says which frame first drew past the edge of the target, and what to do about it.
    pub(crate) clipping: Option<String>,
    /// Whether a recording that ends within a frame ends with the one before, and is not refused.
    pub(crate) may_be_cut: bool,
    /// Says where it did.
    pub(crate) cut: Option<String>,
    /// How many frames have submitted work.
    count: usize,
    command_count: usize,
}

impl<'a> Frames<'a> {
    pub(crate) fn new(input: Input, playback: &'a Playback) -> Self {
        Self {
            wanted: input.metadata.target,
            input,
            playback,
            declared: TargetFormat::default(),
            current: None,
            attachments: Attachments::default(),
            owns_target: false,
            clipping: None,
            may_be_cut: false,
            cut: None,
            count: 0,
            command_count: 0,
        }
    }

    /// The next frame, and the target to set before it if that has changed. A resize that the
    /// options ask for becomes the frame's `target`, as if it had been recorded.
    pub(crate) fn next(&mut self) -> Result<Option<(Frame, Option<Surface>)>> {
        if self.playback.frames == Some(self.count) {
            return Ok(None);
        }
        let mut frame = match self.input.next() {
            Some(Ok(frame)) => frame,
            Some(Err(error)) => return self.undecodable(error).map(|()| None),
            None => return Ok(None),
        };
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
        self.clipping = self.clipping.take().or_else(|| self.find_clipping(&frame));
        let change = self.current.filter(|_| created.is_none() && self.current != previous);
        Ok(Some((frame, change)))
    }

    /// Returns the target that the commands create, if they do.
    fn observe(&mut self, commands: &[Command]) -> Option<Target> {
        let mut created = None;
        for command in commands {
            self.attachments.observe(command);
            if let Command::CreateTexture(c) = command
                && c.id == DATOVIZ_TARGET_ID
            {
                created = Some(Target { width: c.width, height: c.height, format: Some(c.format) });
                self.owns_target = true;
            }
        }
        created
    }

    fn find_clipping(&self, frame: &Frame) -> Option<String> {
        let (size, reach) = (self.current?.size, scissor_reach(frame.commands()));
        (reach.width > size.width || reach.height > size.height).then(|| {
            format!(
                "frame {} draws as far as {reach} on a target of {size}, so it is cut off; \
                 if its window was larger, give that size with `{}`",
                self.count.saturating_sub(1),
                self.size_option("WxH")
            )
        })
    }

    /// The option that sets the target's size in the latest frame.
    fn size_option(&self, size: impl Display) -> String {
        match self.count.saturating_sub(1) {
            0 if !self.owns_target => format!("--size {size}"),
            frame => format!("--resize {frame}:{size}"),
        }
    }

    /// Succeeds if the input may end here.
    fn undecodable(&mut self, error: drp2_wire::Error) -> Result {
        let mut stop = Stop::from(error);
        if let Stop::Refused(refusal) = &mut stop
            && refusal.error.rule == RECORDING_CUT
            && self.count > 0
        {
            let (count, frames) = (self.count, counted(self.count, "whole frame"));
            if let (true, Some(place)) = (self.may_be_cut, &refusal.place) {
                let problem = refusal.error.rule.problem;
                self.cut = Some(format!("{place}: {problem}, so the run ends after {frames}"));
                return Ok(());
            }
            refusal.cure = Some(format!("take its {frames} with `--frames {count}`"));
        }
        Err(stop)
    }

    /// The option that would cure a pass of the latest frame that fails for the target's size.
    pub(crate) fn resize_cure(&self, command: &Command, code: Code) -> Option<String> {
        let (Command::BeginRenderPass(pass), Some(target)) = (command, self.current) else {
            return None;
        };
        let option = self.size_option(self.attachments.beside_target(pass, target.size)?);
        (code == Code::InvalidArgument)
            .then(|| format!("give the target that size with `{option}`"))
    }

    /// `2 frames, 78 commands`.
    pub(crate) fn summary(&self) -> String {
        format!("{}, {}", counted(self.count, "frame"), counted(self.command_count, "command"))
    }
}
