//! What the tracked profile adds: asking about submissions, and discarding work.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use drp2_core::{
    Backend, Code, Command, Id, ObjectKind, Result, Serial, Subject,
    command::{DiscardWork, SubmissionState, SubmissionStatus, WaitForSubmission},
    require,
};

use super::{GuestSession, NEEDS_TRACKING, Profile, Reply, ids::Named, submit::Outgoing};
use crate::{Device, Waited, device::SERIAL_UNKNOWN};

/// The submissions that have an id.
#[derive(Default)]
pub(super) struct Submissions {
    /// Those that are not known to be complete.
    unfinished: VecDeque<(Serial, Id)>,
    highest: Option<Id>,
}

impl Submissions {
    pub(super) fn add(&mut self, id: Id, serial: Serial, completed: Serial) {
        let finished = self.unfinished.partition_point(|&(serial, _)| serial <= completed);
        self.unfinished.drain(..finished);
        self.unfinished.push_back((serial, id));
        self.highest = self.highest.max(Some(id));
    }
}

/// A `WaitForSubmission` that has not been answered.
#[derive(Clone, Copy)]
pub(super) struct Question {
    submission_id: Id,
    serial: Serial,
    deadline: Option<Instant>,
}

impl Question {
    fn time_left(&self) -> Duration {
        self.deadline.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()))
    }
}

impl GuestSession {
    /// Runs a command if it is one that the tracked profile adds.
    pub(super) fn track(
        &mut self,
        device: &mut Device<impl Backend>,
        command: &Command,
    ) -> Option<Result> {
        let is_granted = || {
            require!(self.profile >= Profile::Tracked, NEEDS_TRACKING.error());
            Ok(())
        };
        Some(match command {
            Command::WaitForSubmission(c) => is_granted().and_then(|()| self.ask(c)),
            Command::DiscardWork(c) => is_granted().and_then(|()| self.discard(device, c)),
            // A transcript's answer was that of another GPU at another time.
            Command::SubmissionStatus(_) => is_granted(),
            _ => return None,
        })
    }

    fn ask(
        &mut self,
        &WaitForSubmission { submission_id, timeout_ms }: &WaitForSubmission,
    ) -> Result {
        // Finished ones are forgotten, so a verdict can rest on nothing finer than this.
        let Submissions { unfinished, highest } = &self.submissions;
        require!(Some(submission_id) <= *highest, {
            let error = SERIAL_UNKNOWN.on(Subject::numbered(ObjectKind::Submission, submission_id));
            error.hint("give that `submission_id` to a QueueSubmit first")
        });
        let latest = unfinished.iter().rfind(|&&(_, id)| id == submission_id);
        let serial = latest.map_or(Serial::ZERO, |&(serial, _)| serial);
        let deadline =
            timeout_ms.and_then(|ms| Instant::now().checked_add(Duration::from_millis(ms)));
        self.outgoing.push_back(Outgoing::Status(Question { submission_id, serial, deadline }));
        Ok(())
    }

    /// The answer, or `None` if it is too early for one and the caller may not block.
    pub(super) fn answer(
        &mut self,
        device: &mut Device<impl Backend>,
        question: Question,
        may_block: bool,
    ) -> Result<Option<Reply>> {
        let Question { submission_id, serial, .. } = question;
        let time_left = question.time_left();
        let timeout = if may_block { time_left } else { Duration::ZERO };
        let state = match device.send_and_wait(serial, timeout) {
            Ok(Waited::Done) => SubmissionState::Done,
            Ok(Waited::TimedOut) if timeout < time_left => return Ok(None),
            Ok(Waited::TimedOut) => SubmissionState::TimedOut,
            Err(_) if serial <= device.completed() => SubmissionState::Done,
            Err(error) if error.code() == Code::DeviceLost => SubmissionState::Lost,
            Err(error) => return Err(error),
        };
        let command = Command::SubmissionStatus(SubmissionStatus { submission_id, state });
        Ok(Some(Reply { command, is_exact: Vec::new() }))
    }

    fn discard(
        &mut self,
        device: &mut Device<impl Backend>,
        &DiscardWork { id }: &DiscardWork,
    ) -> Result {
        let (Some(Named::Encoder(key)) | Some(Named::CommandBuffer(key))) = self.ids.get(id) else {
            return Err(self.ids.not_a(ObjectKind::CommandBuffer, id));
        };
        self.drop_work(device, key);
        Ok(())
    }
}
