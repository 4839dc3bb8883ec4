//! The end of a device: loss and recovery, and shutdown.

use std::fmt;

use drp2_core::{AnyHandle, Backend, Code, Error, ObjectKind, Result, Subject};

use super::{Device, objects_for};

/// What a [shutdown](Device::shutdown) found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use = "it lists what the application forgot to release"]
#[non_exhaustive]
pub struct ShutdownReport {
    /// The objects, encoders and command buffers that the application left alive, dependents first.
    pub left_alive: Vec<Subject>,
    /// Why the last work did not complete, if it did not.
    pub failure: Option<Error>,
}

impl ShutdownReport {
    /// Whether all work completed and nothing was left alive.
    pub fn is_clean(&self) -> bool {
        *self == Self::default()
    }
}

impl fmt::Display for ShutdownReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_clean() {
            return f.write_str("nothing was left alive");
        }
        let left = self.left_alive.iter().map(|object| format!("left alive: {object}"));
        let failure = self.failure.iter().map(Error::to_string);
        f.write_str(&left.chain(failure).collect::<Vec<_>>().join("\n"))
    }
}

impl<B: Backend> Device<B> {
    /// Whether the device has been lost, so that only [`recover`](Self::recover) can help.
    pub fn is_lost(&mut self) -> bool {
        self.poll().is_err_and(|error| error.code() == Code::DeviceLost)
    }

    /// Starts again on a new native device, opened as the old one was. If none can be opened,
    /// nothing changes, and the call can be tried again. A device that was borrowed cannot open
    /// another, and needs [`recover_on`](Self::recover_on).
    ///
    /// Every handle, encoder and upload from before is stale. A wait for work that had not completed
    /// gives [`Code::DeviceLost`], and so does each readback, once. Serials go on counting up.
    pub fn recover(&mut self) -> Result {
        let backend = self.backend.reopen()?;
        self.recover_on(backend);
        Ok(())
    }

    /// As [`recover`](Self::recover), on a backend that the application opened, and has not used.
    pub fn recover_on(&mut self, backend: B) {
        profiling::scope!("Device::recover");
        let live = self.objects.subjects().into_iter().filter_map(|subject| subject.handle);
        self.lost_readbacks.extend(live.filter_map(AnyHandle::downcast));
        self.uploads.revoke_all();
        self.objects = objects_for(&backend, &self.restrictions);
        self.backend = backend;
        (self.graveyard, self.orphans, self.screens, self.ledger) = Default::default();
        self.queue.restart();
    }

    /// Sends what is queued and waits for it, releases what is left in the order of its
    /// dependencies, and closes the backend. Dropping a device is as safe, but reports nothing.
    pub fn shutdown(mut self) -> ShutdownReport {
        let failure = self.wait_idle().err();
        self.collect();
        let objects = self.objects.subjects();
        self.uploads.revoke_all();
        self.release_all(objects.iter().filter_map(|subject| subject.handle).collect());
        let work = self.objects.unsubmitted_labels(usize::MAX).into_iter();
        let work = work.map(|label| Subject::labelled(ObjectKind::Encoder, &label));
        ShutdownReport { left_alive: work.chain(objects).collect(), failure }
    }
}
