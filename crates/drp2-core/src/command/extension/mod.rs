//! Additions to DRP2 2.0, which a client asks for by name in the handshake.
//!
//! Each has a file that says which commands, fields and tokens are its own.

mod formats;
mod indirect;
mod passes;
mod push_constants;
mod queries;
mod recordings;
mod texture_arrays;

/// The commands that extensions add.
pub(super) mod commands {
    pub use super::{indirect::*, passes::*, push_constants::*, queries::*, recordings::*};
}

use super::{Command, Features};
use crate::{Error, Result};

rules! {
    NEEDS_EXTENSION: FeatureRequired, Capability, "the command uses an extension that was not requested",
        "put the extension's name in the handshake's requested_features";
}

tokens! {
    /// An addition to DRP2 2.0. Its token is its name in `requested_features`. Every profile grants it.
    #[non_exhaustive]
    Extension {
        /// Empty lists and absent formats, where the typed API allows them.
        Relaxed => "drp2rs.relaxed.v1",
        /// What shadow maps and cube maps need of passes and pipelines.
        Passes => "drp2rs.passes.v1",
        /// Small values that a pass gives its shaders with no buffer.
        PushConstants => "drp2rs.push_constants.v1",
        /// The rest of WebGPU's texture and vertex formats.
        Formats => "drp2rs.formats.v1",
        /// Draws and dispatches whose arguments are in a buffer.
        Indirect => "drp2rs.indirect.v1",
        /// Arrays of textures in one binding.
        TextureArrays => "drp2rs.texture_arrays.v1",
        /// Occlusion queries and timestamps.
        Queries => "drp2rs.queries.v1",
        /// Work that is checked once and run many times.
        Recordings => "drp2rs.recordings.v1",
    }
}

impl Extension {
    /// The first thing in `command` that belongs to this extension.
    #[inline(always)]
    fn used_by(self, command: &Command, granted: Extensions) -> Option<&'static str> {
        match self {
            // DRP2's own fixtures expect a schema error for these, so `check_complete` refuses them.
            Self::Relaxed => None,
            Self::Passes => passes::used_by(command),
            Self::PushConstants => push_constants::used_by(command),
            Self::Formats => formats::used_by(command, granted.has_datoviz_formats),
            Self::Indirect => indirect::used_by(command),
            Self::TextureArrays => texture_arrays::used_by(command),
            Self::Queries => queries::used_by(command),
            Self::Recordings => recordings::used_by(command),
        }
    }

    #[cold]
    fn needed_by(self, what: &str) -> Error {
        NEEDS_EXTENSION.error().detail(format_args!("{what} needs {self}"))
    }
}

/// A set of [`Extension`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extensions {
    bits: u32,
    has_datoviz_formats: bool,
}

impl Extensions {
    /// Those that a handshake names.
    pub fn named_in(features: &Features) -> Self {
        let named = Extension::ALL.iter().filter(|extension| features.contains(extension.token()));
        let bits = named.fold(0, |bits, &extension| bits | 1 << extension as u32);
        Self { bits, has_datoviz_formats: false }
    }

    /// The same set, and the part of [`Extension::Formats`] that Datoviz sends without asking.
    #[must_use]
    #[doc(hidden)]
    pub fn with_datoviz_formats(self) -> Self {
        Self { has_datoviz_formats: true, ..self }
    }

    /// Refuses `what` unless `extension`, which it belongs to, is in the set.
    pub fn require(self, extension: Extension, what: &str) -> Result {
        if self.contains(extension) { Ok(()) } else { Err(extension.needed_by(what)) }
    }

    /// Whether `extension` is in the set.
    #[inline]
    pub fn contains(self, extension: Extension) -> bool {
        self.bits & 1 << extension as u32 != 0
    }

    /// The members, in declaration order.
    pub fn iter(self) -> impl Iterator<Item = Extension> {
        Extension::ALL.iter().copied().filter(move |&extension| self.contains(extension))
    }
}

impl Command<'_> {
    /// Refuses whatever belongs to an extension that is not among `granted`.
    #[inline]
    pub fn check_extensions(&self, granted: Extensions) -> Result {
        if self.has_nothing_to_extend() { Ok(()) } else { self.search_for_extensions(granted) }
    }

    /// Frequent commands of DRP2 2.0 that no extension adds a field or a token to.
    #[inline]
    fn has_nothing_to_extend(&self) -> bool {
        matches!(
            self,
            Self::DestroyBuffer(_)
                | Self::DestroyTexture(_)
                | Self::DestroyBindGroup(_)
                | Self::BeginCommandEncoder(_)
                | Self::FinishCommandEncoder(_)
                | Self::EndRenderPass(_)
                | Self::BeginComputePass(_)
                | Self::EndComputePass(_)
                | Self::SetViewport(_)
                | Self::SetScissor(_)
                | Self::DispatchWorkgroups(_)
                | Self::CopyBufferToBuffer(_)
                | Self::QueueSubmit(_)
        )
    }

    fn search_for_extensions(&self, granted: Extensions) -> Result {
        for &extension in Extension::ALL.iter().filter(|&&extension| !granted.contains(extension)) {
            if let Some(what) = extension.used_by(self, granted) {
                return Err(extension.needed_by(what));
            }
        }
        if granted.contains(Extension::Relaxed) { Ok(()) } else { self.check_complete() }
    }
}
