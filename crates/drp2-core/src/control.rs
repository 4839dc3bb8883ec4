//! Completion and faults, under a test's control.

use std::{sync::Arc, time::Duration};

use parking_lot::{Condvar, Mutex};

use crate::{Code, Result, Rule, Serial, faults::DEVICE_LOST};

/// When submitted work completes, besides when [`Control::complete`] says so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Completion {
    /// As soon as it can.
    #[default]
    OnSubmit,
    /// When something waits for it, as on a slow GPU.
    OnWait,
    /// Never. A wait blocks until its timeout, or until another thread completes the work.
    Manual,
}

#[derive(Default)]
struct State {
    completion: Completion,
    submitted: Serial,
    completed: Serial,
    objects: usize,
    /// How many calls succeed first, and what the next one fails with.
    fault: Option<(usize, &'static Rule)>,
    is_lost: bool,
}

impl State {
    fn progress(&self) -> Result<Serial> {
        if self.is_lost { Err(DEVICE_LOST.error()) } else { Ok(self.completed) }
    }

    fn count_call(&mut self) -> Result {
        let Some((calls, fault)) = self.fault.take() else { return Ok(()) };
        if calls > 0 {
            self.fault = Some((calls - 1, fault));
            return Ok(());
        }
        self.is_lost |= fault.code == Code::DeviceLost;
        Err(fault.error())
    }
}

/// Steers a null or faulty backend from outside, and from any thread.
#[derive(Clone, Default)]
pub struct Control(Arc<(Mutex<State>, Condvar)>);

impl Control {
    fn state(&self) -> parking_lot::MutexGuard<'_, State> {
        self.0.0.lock()
    }

    /// Chooses when work completes from now on.
    pub fn set_completion(&self, completion: Completion) {
        self.state().completion = completion;
        self.0.1.notify_all();
    }

    /// Completes all that has been submitted, up to `serial`.
    pub fn complete(&self, serial: Serial) {
        let mut state = self.state();
        state.completed = serial.min(state.submitted).max(state.completed);
        self.0.1.notify_all();
    }

    /// The latest submission that the backend has been given.
    pub fn submitted(&self) -> Serial {
        self.state().submitted
    }

    /// How many native objects have been created and not destroyed.
    pub fn object_count(&self) -> usize {
        self.state().objects
    }

    /// Lets `calls` more creations, writes, reads, runs and submits succeed, and fails the next with
    /// one of [`faults`](crate::faults). A lost device stays lost. To a faulty backend, opening a
    /// new device is a creation too.
    pub fn fail_after(&self, calls: usize, fault: &'static Rule) {
        self.state().fault = Some((calls, fault));
    }

    /// Calls off the fault that [`fail_after`](Self::fail_after) set. Returns whether it was still to come.
    pub fn cancel_fault(&self) -> bool {
        self.state().fault.take().is_some()
    }

    /// Loses the device now, and wakes whatever waits for it.
    pub fn lose_device(&self) {
        self.state().is_lost = true;
        self.0.1.notify_all();
    }
}

/// The backend's side.
#[doc(hidden)]
impl Control {
    /// The same control, for the backend that takes the place of its own.
    pub fn restart(&self) -> Self {
        let mut state = self.state();
        (state.is_lost, state.objects, state.completed) = (false, 0, state.submitted);
        self.clone()
    }

    pub fn take_fault(&self) -> Result {
        let mut state = self.state();
        state.progress()?;
        state.count_call()
    }

    /// For the one call that works on a lost device.
    pub fn take_reopening_fault(&self) -> Result {
        self.state().count_call()
    }

    pub fn count_objects(&self, change: isize) {
        let objects = &mut self.state().objects;
        *objects = objects.wrapping_add_signed(change);
    }

    pub fn submit(&self, serial: Serial) {
        let mut state = self.state();
        state.submitted = serial;
        if state.completion == Completion::OnSubmit {
            state.completed = serial;
        }
    }

    pub fn progress(&self) -> Result<Serial> {
        self.state().progress()
    }

    pub fn wait(&self, serial: Serial, timeout: Duration) -> Result<Serial> {
        let mut state = self.state();
        let is_pending = |state: &mut State| {
            if state.completion != Completion::Manual && !state.is_lost {
                state.completed = state.completed.max(serial);
            }
            state.completed < serial && !state.is_lost
        };
        self.0.1.wait_while_for(&mut state, is_pending, timeout);
        state.progress()
    }
}
