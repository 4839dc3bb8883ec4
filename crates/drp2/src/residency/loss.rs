//! Following a device through its loss and recovery.

use drp2_core::{Backend, Code, Result, faults::DEVICE_LOST, require};

use super::{Class, Residency};
use crate::Device;

#[derive(Default)]
pub(super) struct Home {
    /// A device has a new one after each recovery.
    tag: Option<u32>,
    is_lost: bool,
}

impl<B: Backend> Residency<B> {
    /// [Recovers](Device::recover) the device, and uploads again all that is pinned or that the
    /// last frame used, so that the next frame can match it. The rest comes back when asked for.
    pub fn recover(&mut self, device: &mut Device<B>) -> Result {
        device.recover()?;
        self.load_requested(device)
    }

    /// Does something that needs a working device, and notices if it is lost.
    pub(super) fn on<T>(
        &mut self,
        device: &mut Device<B>,
        work: impl FnOnce(&mut Self, &mut Device<B>) -> Result<T>,
    ) -> Result<T> {
        self.follow(device);
        require!(!self.home.is_lost, DEVICE_LOST.error());
        work(self, device).inspect_err(|error| {
            if error.code() == Code::DeviceLost {
                self.lose_copies();
            }
        })
    }

    /// Starts again if the device has been recovered since the last call.
    #[inline]
    pub(super) fn follow(&mut self, device: &Device<B>) {
        let tag = device.objects().tag();
        if self.home.tag.replace(tag).is_some_and(|earlier| earlier != tag) {
            self.move_in();
        }
    }

    #[cold]
    fn move_in(&mut self) {
        self.lose_copies();
        self.home.is_lost = false;
        for key in self.entries.keys().collect::<Vec<_>>() {
            let entry = &self.entries[key];
            // The loss may have come before the present frame had asked for anything.
            let is_recent = entry.last_used > 0 && entry.last_used + 1 >= self.lru.frame();
            if entry.pins > 0 || is_recent && entry.was_lost {
                self.touch(key);
                self.request(key);
            }
        }
    }

    /// The copies are not released: they go with their device.
    fn lose_copies(&mut self) {
        for key in self.entries.keys().collect::<Vec<_>>() {
            self.change(key, |entry| {
                entry.was_lost |= entry.copy.take().is_some() && entry.class() != Class::Transient;
            });
            self.cancel(key);
        }
        self.transients.clear();
        self.memory = Default::default();
        self.home.is_lost = true;
    }
}
