//! Opens a device, and a session on it, as the options and the input ask.

use drp2::{Device, Peer, Profile, Session, SessionOptions, backend::AnyBackend};
use drp2_wire::{Metadata, error::DOCUMENT_SHAPE};

use crate::{
    args::DeviceOptions,
    outcome::{Result, Stop},
};

/// Where sessions get their devices.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    options: &'a DeviceOptions,
    /// Whether anything but a verdict is wanted.
    needs_contents: bool,
}

impl<'a> Source<'a> {
    pub(crate) fn for_running(options: &'a DeviceOptions) -> Self {
        Self { options, needs_contents: true }
    }

    pub(crate) fn for_checking(options: &'a DeviceOptions) -> Self {
        Self { options, needs_contents: false }
    }

    fn open(self) -> drp2::Result<AnyBackend> {
        let adapter = self.options.adapter.as_deref();
        let wants_gpu = self.options.backend.map_or(adapter.is_some(), |kind| kind.can_draw());
        if !self.needs_contents && !wants_gpu {
            #[cfg(feature = "null")]
            return Ok(drp2::backend::Null::without_contents().into());
        }
        self.options.backend.map_or_else(|| AnyBackend::best(adapter), |kind| kind.open(adapter))
    }

    pub(crate) fn connect(self, metadata: &Metadata, peer: Peer) -> Result<Session> {
        let profile = metadata.profile.as_deref().map(str::parse::<Profile>).transpose();
        let profile = profile.map_err(|why| DOCUMENT_SHAPE.error().detail(why))?;
        let backend = self.open().map_err(|error| Stop::because(error.message()))?;
        let device =
            Device::restricted(backend, &metadata.capabilities.clone().unwrap_or_default());
        Ok(Session::new(device, SessionOptions { profile, peer }))
    }
}
