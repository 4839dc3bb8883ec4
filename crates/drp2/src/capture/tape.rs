//! The file of a capture, which calls that cannot fail can write to.

use std::{
    io::{self, Write},
    panic::{AssertUnwindSafe, catch_unwind},
};

use drp2_core::{Command, Error, Result};
use drp2_wire::{Metadata, Recorder, Target};

use super::CAPTURE_WRITE;
use crate::Profile;

type Output = Recorder<Box<dyn Write + Send>>;

/// Stops at its first failure, and reports that at the end of the frame.
#[derive(Default)]
pub(crate) struct Tape {
    output: Option<Output>,
    failure: Option<Error>,
}

impl Tape {
    pub(crate) fn new(
        output: impl Write + Send + 'static,
        profile: Option<Profile>,
    ) -> Result<Self> {
        let profile = profile.map(|profile| profile.name().to_owned());
        let output = Output::new(Box::new(output), &Metadata { profile, ..Metadata::default() });
        Ok(Self { output: Some(output.map_err(failure)?), failure: None })
    }

    pub(crate) fn write(&mut self, command: &Command) {
        self.attempt(|output| output.record(command));
    }

    pub(crate) fn set_target(&mut self, target: Target) {
        self.attempt(|output| output.set_target(target));
    }

    pub(crate) fn end_frame(&mut self) -> Result {
        self.attempt(Output::end_frame);
        self.failure.take().map_or(Ok(()), Err)
    }

    fn attempt(&mut self, write: impl FnOnce(&mut Output) -> io::Result<()>) {
        // The backend has queued the work by now, and unwinding would keep the device from knowing.
        let written = catch_unwind(AssertUnwindSafe(|| self.output.as_mut().map_or(Ok(()), write)));
        if let Err(cause) = written.unwrap_or_else(|_| Err(io::Error::other("its writer panicked")))
        {
            self.failure = Some(failure(cause));
            let _ = catch_unwind(AssertUnwindSafe(|| drop(self.output.take())));
        }
    }
}

fn failure(cause: io::Error) -> Error {
    CAPTURE_WRITE.error().detail(cause)
}
