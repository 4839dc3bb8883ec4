//! Opens a device, and a session on it, as the options and the input ask.

use drp2::{
    Device, Peer, Profile, Restrictions, Session, SessionOptions,
    backend::{AnyBackend, Null},
};
use drp2_wire::{Metadata, error::DOCUMENT_SHAPE};

use crate::{
    args::{self, DeviceOptions},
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

    pub(crate) fn open(self) -> Result<AnyBackend> {
        let adapter = self.options.adapter.as_deref();
        if !self.needs_contents && !self.options.names_gpu() {
            return Ok(Null::without_contents().into());
        }
        let named = self.options.backend.map(|kind| kind.open(adapter));
        let backend = named.unwrap_or_else(|| AnyBackend::best(adapter));
        backend.map_err(|error| Stop::because(error.message()))
    }

    /// For a command that opens many devices. The system unloads a driver with its last device,
    /// and loading it again takes longer than most inputs do.
    pub(crate) fn keep_loaded(self) -> Result<impl Sized + use<>> {
        self.open()
    }

    pub(crate) fn connect(
        self,
        metadata: &Metadata,
        options: &args::SessionOptions,
        peer: Peer,
    ) -> Result<Session> {
        let profile = metadata.profile.as_deref().map(str::parse::<Profile>).transpose();
        let profile = profile.map_err(|why| DOCUMENT_SHAPE.error().detail(why))?;
        let asked = metadata.capabilities.clone().unwrap_or_default();
        let restrictions = Restrictions { budgets: options.limits.budgets(), ..asked };
        let device = Device::restricted(self.open()?, &restrictions);
        Ok(Session::new(device, SessionOptions { profile, peer }))
    }
}
