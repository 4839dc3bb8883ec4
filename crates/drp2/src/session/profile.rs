//! The three readings of DRP2 2.0.

use std::{fmt, str::FromStr};

use drp2_core::command::{
    DATOVIZ_FEATURE, DATOVIZ_TARGET_ID, Extension, Extensions, Features, HandshakeStatus,
    HelloRenderer, Id, RendererHelloReply, TARGET_ID, Version,
};

/// How much a [`Session`](super::Session) accepts. Every profile runs every safety check, and
/// accepts all that the one before it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Profile {
    /// DRP2 2.0 to the letter: submitted work pins its resources for the rest of the stream.
    #[default]
    Strict,
    /// Destroying after submit is legal, and takes effect when the GPU has finished.
    Tracked,
    /// What Datoviz really sends: ids created again, its dialect, and rectangles that are clipped
    /// to the attachments.
    Datoviz,
}

impl Profile {
    /// Every profile, strictest first.
    pub const ALL: &[Self] = &[Self::Strict, Self::Tracked, Self::Datoviz];

    /// Its name.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Strict => "strict",
            Self::Tracked => "tracked",
            Self::Datoviz => "datoviz",
        }
    }

    /// The name in `requested_features` that asks for it.
    pub const fn feature(self) -> Option<&'static str> {
        match self {
            Self::Strict => None,
            Self::Tracked => Some("drp2rs.tracked.v1"),
            Self::Datoviz => Some(DATOVIZ_FEATURE),
        }
    }

    fn all_requested(features: &Features) -> impl Iterator<Item = Self> {
        let is_requested = |profile: &Self| profile.feature().is_some_and(|f| features.contains(f));
        Self::ALL.iter().copied().filter(is_requested)
    }

    pub(super) fn requested_by(features: &Features) -> Self {
        Self::all_requested(features).max().unwrap_or_default()
    }

    /// Accepts a connection, with those of its features that this profile provides.
    pub(crate) fn answer(self, hello: &HelloRenderer) -> RendererHelloReply {
        let requested = &hello.requested_features;
        let profiles = Self::all_requested(requested).filter(|&profile| profile <= self);
        let extensions = Extensions::named_in(requested).iter().map(Extension::token);
        let granted = profiles.filter_map(Self::feature).chain(extensions);
        RendererHelloReply {
            version: Version::CURRENT,
            status: HandshakeStatus::Ok,
            renderer_name: format!("drp2 {}", env!("CARGO_PKG_VERSION")),
            enabled_features: Features::Names(granted.map(str::to_owned).collect()),
        }
    }

    /// The id that a texture is kept under. Datoviz has a second one for the target.
    #[inline]
    pub(super) fn texture_id(self, id: Id) -> Id {
        if id == DATOVIZ_TARGET_ID && self == Self::Datoviz { TARGET_ID } else { id }
    }

    /// Tells the reader of an error that this profile would accept the command.
    pub(super) fn hint(self) -> String {
        format!("use the {self} profile, which accepts this")
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Profile {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.iter().copied().find(|profile| profile.name() == name);
        found
            .ok_or_else(|| format!("no profile is called {name:?}; use strict, tracked or datoviz"))
    }
}
