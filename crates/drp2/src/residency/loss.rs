//! Following a device through its loss and recovery.

use drp2_core::{Backend, Code, Result, faults::DEVICE_LOST, require};

use super::{Class, LOGICAL_SHAPE, Residency};
use crate::{Device, device::Bequest};

#[derive(Default)]
pub(super) struct Home {
    /// A device has a new one after each recovery.
    tag: Option<u32>,
    pub(super) bequest: Bequest,
    is_lost: bool,
}

impl Home {
    /// Whether there is no device yet, or it has since been recovered or dropped.
    pub(super) fn is_gone(&self) -> bool {
        !self.bequest.has_heir()
    }
}

impl<B: Backend> Residency<B> {
    /// [Recovers](Device::recover) the device, and uploads again all that is pinned or that the
    /// last frame used, so that the next frame can match it. The rest comes back when asked for.
    pub fn recover(&mut self, device: &mut Device<B>) -> Result {
        self.follow(device)?;
        device.recover()?;
        self.load_requested(device)
    }

    /// Does something that needs a working device, and notices if it is lost.
    pub(super) fn on<T>(
        &mut self,
        device: &mut Device<B>,
        work: impl FnOnce(&mut Self, &mut Device<B>) -> Result<T>,
    ) -> Result<T> {
        self.follow(device)?;
        require!(!self.home.is_lost, DEVICE_LOST.error());
        work(self, device).inspect_err(|error| {
            // The application's closures can return that code about something else.
            if error.code() == Code::DeviceLost && device.is_lost() {
                self.lose_copies();
            }
        })
    }

    /// Starts again if the device has been recovered or replaced since the last call.
    #[inline]
    pub(super) fn follow(&mut self, device: &Device<B>) -> Result {
        if self.home.tag == Some(device.objects().tag()) { Ok(()) } else { self.move_in(device) }
    }

    #[cold]
    fn move_in(&mut self, device: &Device<B>) -> Result {
        require!(self.home.is_gone(), {
            let error = LOGICAL_SHAPE.error().detail("its copies are on another device");
            error.hint("give each device a residency of its own")
        });
        if self.home.tag.is_some() {
            self.lose_copies();
            self.request_again();
        }
        self.home =
            Home { tag: Some(device.objects().tag()), bequest: device.bequest(), is_lost: false };
        Ok(())
    }

    /// They keep their age, so that they do not crowd out what the next frame asks for.
    fn request_again(&mut self) {
        for key in self.entries.keys().collect::<Vec<_>>() {
            let entry = &self.entries[key];
            // The loss may have come before the present frame had asked for anything.
            let is_recent = entry.last_used > 0 && entry.last_used + 1 >= self.lru.frame();
            if entry.pins > 0 || is_recent && entry.was_lost {
                self.request(key);
            }
        }
    }

    /// The copies are not released: they go with their device.
    fn lose_copies(&mut self) {
        for key in self.entries.keys().collect::<Vec<_>>() {
            self.change(key, |entry| {
                entry.was_lost |= entry.copy.take().is_some() && entry.class() != Class::Transient;
                entry.parts.clear();
            });
            self.cancel(key);
        }
        self.transients.clear();
        self.memory = Default::default();
        self.home.is_lost = true;
    }
}
