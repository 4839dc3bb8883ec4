//! Recording the commands that a session runs.

use std::io::Write;

use drp2_core::{
    Backend, Command, Result,
    command::{QueueSubmitReply, ReadbackRequest, ReadbackResult, ReplyData},
    require,
};
use drp2_wire::Target;

use super::{Peer, Session};
use crate::capture::{CAPTURE_LATE, Tape};

impl<B: Backend> Session<B> {
    /// Writes each command that the session accepts to `output`, as a capture that `drp2 run`
    /// replays. Call it before the first command.
    ///
    /// Each batch that submits work ends a frame, which is flushed before the GPU sees it. If
    /// writing fails, that batch still runs, and then returns the failure; recording has ended.
    pub fn capture_to(&mut self, output: impl Write + Send + 'static) -> Result {
        require!(self.command_count() == 0, CAPTURE_LATE.error());
        self.tape = Some(Tape::new(output, self.guest.options.profile)?);
        self.record_target();
        Ok(())
    }

    /// Ends and flushes the recording, if there is one. Dropping the session does so too, but
    /// cannot report a failure.
    pub fn stop_capture(&mut self) -> Result {
        self.tape.take().map_or(Ok(()), |mut tape| tape.end_frame())
    }

    pub(super) fn record_target(&mut self) {
        if let (Some(desc), Some(tape)) = (self.target(), &mut self.tape) {
            let (size, format) = (desc.size, Some(desc.format));
            tape.set_target(Target { width: size.width, height: size.height, format });
        }
    }

    #[inline(never)]
    pub(super) fn run_and_record(
        &mut self,
        commands: &mut dyn Iterator<Item = &Command>,
    ) -> Result {
        let mut run_all = || {
            self.guest.require_home(&self.device)?;
            for command in &mut *commands {
                self.guest.step(&mut self.device, command)?;
                self.transcribe(command);
            }
            Ok(())
        };
        let outcome = run_all();
        match &mut self.tape {
            // A refusal goes first, and a failure to write keeps until it can be reported.
            Some(tape) if self.guest.has_unsent_work && outcome.is_ok() => tape.end_frame(),
            _ => outcome,
        }
    }

    /// A capture holds both sides of the conversation, and a live client sends only its own.
    fn transcribe(&mut self, command: &Command) {
        let Some(tape) = &mut self.tape else { return };
        let is_live = self.guest.options.peer == Peer::Live;
        let answer = match command {
            Command::RendererHelloReply(_) | Command::QueueSubmitReply(_) if is_live => return,
            Command::HelloRenderer(hello) if is_live => {
                Some(Command::RendererHelloReply(Box::new(self.guest.profile.answer(hello))))
            }
            Command::QueueSubmit(submit) if is_live && !submit.readbacks.is_empty() => {
                submit.submission_id.map(|submission_id| {
                    let readbacks = submit.readbacks.iter().map(without_data).collect();
                    Command::QueueSubmitReply(QueueSubmitReply { submission_id, readbacks })
                })
            }
            _ => None,
        };
        tape.write(command);
        answer.iter().for_each(|answer| tape.write(answer));
    }
}

/// A replay reads the bytes again, and never looks at those in a transcript.
fn without_data(&ReadbackRequest { buffer_id, offset, size }: &ReadbackRequest) -> ReadbackResult {
    ReadbackResult { buffer_id, offset, size, data: ReplyData::Scripted(String::new()) }
}
