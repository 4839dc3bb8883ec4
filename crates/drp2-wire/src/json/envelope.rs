//! All that a document says besides its commands.

use std::collections::BTreeMap;

use drp2_core::{Command, Restrictions, require};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Fault, parse};
use crate::{Frame, Target, error::DOCUMENT_SHAPE, frame::Origins};

/// What an input says about how to run it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metadata {
    /// What the input calls itself, for people to read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The name of the session profile that it is written for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    /// The target that it draws to, if it does not create one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// The lesser device that it must be run on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capabilities: Option<Restrictions>,
}

/// The keys of a document that have no effect on how it runs, such as `description` and `expected`.
pub type Annotations = BTreeMap<String, Box<RawValue>>;

/// The keys that [`DocumentWriter`](super::DocumentWriter) writes from what was decoded.
const OWN_KEYS: [&str; 8] =
    ["version", "name", "profile", "target", "canvas", "capabilities", "commands", "frames"];

/// The keys of the document `text` that nothing else here keeps. An array of commands has none.
pub(super) fn annotations_in(text: &str) -> Annotations {
    let all: BTreeMap<String, &RawValue> = serde_json::from_str(text).unwrap_or_default();
    let others = all.into_iter().filter(|(key, _)| !OWN_KEYS.contains(&key.as_str()));
    others.map(|(key, value)| (key, value.to_owned())).collect()
}

/// Other keys, such as `description`, are for people, and are ignored.
#[derive(Default, Deserialize)]
#[serde(expecting = "an object or an array")]
pub(super) struct Envelope<'a> {
    #[serde(borrow)]
    pub(super) commands: Vec<&'a RawValue>,
    #[serde(default)]
    pub(super) expected: Option<&'a RawValue>,
    #[serde(default)]
    frames: Vec<FrameStart>,
    #[serde(default)]
    name: Option<String>,
    #[serde(default)]
    profile: Option<String>,
    #[serde(default, alias = "canvas")]
    target: Option<Target>,
    #[serde(default)]
    capabilities: Option<Restrictions>,
}

impl<'a> Envelope<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, Fault> {
        if text.trim_ascii_start().starts_with('[') {
            parse(text, DOCUMENT_SHAPE).map(|commands| Self { commands, ..Self::default() })
        } else {
            parse(text, DOCUMENT_SHAPE)
        }
    }

    /// The frames of a document of this many commands. The first starts at command 0.
    pub(super) fn take_frames(&mut self, count: usize) -> drp2_core::Result<Vec<FrameStart>> {
        let mut frames = std::mem::take(&mut self.frames);
        require!(frames.iter().map(|frame| frame.first_command).chain([count]).is_sorted(), {
            let detail = "each `first_command` in `frames` must be in order and within `commands`";
            DOCUMENT_SHAPE.error().detail(detail)
        });
        if frames.first().is_none_or(|first| first.first_command > 0) {
            frames.insert(0, FrameStart::default());
        }
        Ok(frames)
    }

    /// `requested` gives the profile that the handshake asks for.
    pub(super) fn into_metadata(self, requested: impl FnOnce() -> Option<String>) -> Metadata {
        let Self { name, profile, target, capabilities, .. } = self;
        Metadata { name, profile: profile.or_else(requested), target, capabilities }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct FrameStart {
    pub(super) first_command: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) t_present: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) target: Option<Target>,
}

impl FrameStart {
    /// Its frame, in a document that continues a stream of `earlier` commands.
    pub(super) fn frame(
        &self,
        earlier: usize,
        commands: Vec<Command<'static>>,
        origins: Origins,
    ) -> Frame {
        let mut frame = Frame::new(earlier + self.first_command, commands, origins);
        (frame.target, frame.time_seconds) = (self.target, self.t_present);
        frame
    }
}
