//! Additions to DRP2 2.0, which a client asks for by name in the handshake.
//!
//! Each has a file that says which commands, fields and tokens are its own.

mod passes;

use super::{Command, Features};
use crate::Result;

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
    }
}

impl Extension {
    /// The first thing in `command` that belongs to this extension.
    fn used_by(self, command: &Command) -> Option<&'static str> {
        match self {
            // DRP2's own fixtures expect a schema error for these, so `check_complete` refuses them.
            Self::Relaxed => None,
            Self::Passes => passes::used_by(command),
        }
    }
}

/// A set of [`Extension`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extensions(u32);

impl Extensions {
    /// Those that a handshake names.
    pub fn named_in(features: &Features) -> Self {
        let named = Extension::ALL.iter().filter(|extension| features.contains(extension.token()));
        Self(named.fold(0, |bits, &extension| bits | 1 << extension as u32))
    }

    /// Whether `extension` is in the set.
    pub fn contains(self, extension: Extension) -> bool {
        self.0 & 1 << extension as u32 != 0
    }

    /// The members, in declaration order.
    pub fn iter(self) -> impl Iterator<Item = Extension> {
        Extension::ALL.iter().copied().filter(move |&extension| self.contains(extension))
    }
}

impl Command<'_> {
    /// Refuses whatever belongs to an extension that is not among `granted`.
    pub fn check_extensions(&self, granted: Extensions) -> Result {
        for &extension in Extension::ALL.iter().filter(|&&extension| !granted.contains(extension)) {
            if let Some(what) = extension.used_by(self) {
                return Err(NEEDS_EXTENSION
                    .error()
                    .detail(format_args!("{what} needs {extension}")));
            }
        }
        if granted.contains(Extension::Relaxed) { Ok(()) } else { self.check_complete() }
    }
}
