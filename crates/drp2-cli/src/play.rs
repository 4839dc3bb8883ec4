//! Runs one input on one device, from its first command to its last reply.

use std::{ops::ControlFlow, path::Path};

use drp2::{Command, Id, Peer, Reply, Session, command::ReadbackResult};
use drp2_wire::{Frame, Input};

use crate::{
    args::Playback,
    connect::Source,
    frames::{Frames, Surface},
    outcome::{Result, Stop},
    terminal::Progress,
    verdict::Refusal,
};

/// A long frame runs in batches of this many commands, between which progress shows and replies
/// leave memory.
const BATCH_COMMANDS: usize = 1 << 12;

/// Counts the bytes that submissions read back, as each holds its memory until its reply is taken.
#[derive(Default)]
pub(crate) struct Owed(u64);

impl Owed {
    const MOST_BYTES: u64 = 64 << 20;

    /// Whether it is time to wait for the replies after this command. The count then starts again.
    pub(crate) fn is_due_after(&mut self, command: &Command) -> bool {
        let Command::QueueSubmit(submit) = command else { return false };
        let bytes = submit.readbacks.iter().fold(self.0, |sum, read| sum.saturating_add(read.size));
        let is_due = bytes >= Self::MOST_BYTES;
        self.0 = if is_due { 0 } else { bytes };
        is_due
    }
}

const SEPARATE_STREAMS: &str =
    "a folder runs as one stream; if its files are separate streams, name each, as in `DIR/*.json`";

const ONE_SIDED: &str = "a file holds both sides of the conversation; \
    to run a client's side alone, pipe it to `drp2 serve`, one command to a line";

/// One readback of a reply.
pub(crate) struct Readback<'a> {
    pub(crate) submission_id: Id,
    pub(crate) result: &'a ReadbackResult,
    /// `None` if they would come from a shader that the backend did not run.
    pub(crate) bytes: Option<&'a [u8]>,
}

pub(crate) fn readbacks(replies: &[Reply]) -> impl Iterator<Item = Readback<'_>> {
    let submissions = replies.iter().filter_map(|reply| match &reply.command {
        Command::QueueSubmitReply(command) => Some((command, &reply.is_exact)),
        _ => None,
    });
    submissions.flat_map(|(command, is_exact)| {
        command.readbacks.iter().zip(is_exact).map(|(result, &is_exact)| Readback {
            submission_id: command.submission_id,
            result,
            bytes: result.data.bytes().filter(|_| is_exact),
        })
    })
}

pub(crate) struct Player<'a> {
    pub(crate) session: Session,
    pub(crate) frames: Frames<'a>,
}

impl<'a> Player<'a> {
    pub(crate) fn open(path: &Path, source: Source, playback: &'a Playback) -> Result<Self> {
        Self::new(Input::open(path, &playback.session.overrides())?, source, playback)
    }

    pub(crate) fn new(input: Input, source: Source, playback: &'a Playback) -> Result<Self> {
        let session = source.connect(&input.metadata, &playback.session, Peer::Transcript)?;
        Ok(Self { session, frames: Frames::new(input, playback) })
    }

    /// Runs up to the end or the first refusal. Either way, every reply that is owed is given.
    pub(crate) fn play(
        &mut self,
        progress: &Progress,
        receive: impl FnMut(Reply) -> Result,
    ) -> Result {
        self.play_watched(progress, receive, |_, _| Ok(ControlFlow::Continue(())))
    }

    /// Plays, and calls `watch` after each frame that submits work. A break ends the input there.
    pub(crate) fn play_watched(
        &mut self,
        progress: &Progress,
        mut receive: impl FnMut(Reply) -> Result,
        watch: impl FnMut(&mut Session, &Frame) -> Result<ControlFlow<()>>,
    ) -> Result {
        let verdict = self.play_frames(progress, &mut receive, watch);
        let mut finish = || {
            while let Some(reply) = self.session.wait_reply()? {
                receive(reply)?;
            }
            Ok(self.session.wait_idle()?)
        };
        verdict.and(finish())
    }

    /// Plays, and keeps the replies.
    pub(crate) fn play_into(&mut self, progress: &Progress, replies: &mut Vec<Reply>) -> Result {
        self.play(progress, |reply| {
            replies.push(reply);
            Ok(())
        })
    }

    fn play_frames(
        &mut self,
        progress: &Progress,
        receive: &mut impl FnMut(Reply) -> Result,
        mut watch: impl FnMut(&mut Session, &Frame) -> Result<ControlFlow<()>>,
    ) -> Result {
        let (mut done, mut owed) = (0.0, Owed::default());
        while let Some((frame, new_target)) = self.frames.next()? {
            if let Some(Surface { size, format }) = new_target {
                self.session.set_target(size.width, size.height, format)?;
            }
            let mut rest = frame.commands();
            let step = (self.frames.input.fraction_read() - done) / rest.len().max(1) as f64;
            while !rest.is_empty() {
                let most = rest.len().min(BATCH_COMMANDS);
                let due = rest[..most].iter().position(|command| owed.is_due_after(command));
                let (batch, later) = rest.split_at(due.map_or(most, |last| last + 1));
                self.session.execute_batch(batch).map_err(|error| self.explain(error, &frame))?;
                let next = if due.is_some() { Session::wait_reply } else { Session::poll_reply };
                while let Some(reply) = next(&mut self.session)? {
                    receive(reply)?;
                }
                done += step * batch.len() as f64;
                progress.set(done);
                rest = later;
            }
            if frame.submits() && watch(&mut self.session, &frame)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn explain(&self, error: drp2::Error, frame: &Frame) -> Stop {
        let index = error.command_index;
        let command = index.and_then(|index| frame.commands().get(index - frame.first_index));
        let cure = command.and_then(|command| self.frames.resize_cure(command, error.code()));
        let is_new_stream = matches!(command, Some(Command::HelloRenderer(_)))
            && index.is_some_and(|index| index > 0 && index == frame.first_index);
        let cure = cure.or(is_new_stream.then(|| SEPARATE_STREAMS.to_owned()));
        let is_unanswered =
            index == Some(1) && error.rule.id == "HANDSHAKE_ORDER" && !is_new_stream;
        let cure = cure.or(is_unanswered.then(|| ONE_SIDED.to_owned()));
        let mut refusal = Refusal::new(error, index.and_then(|index| frame.place(index)));
        refusal.cure = refusal.cure.or(cure);
        refusal.into()
    }
}

#[cfg(test)]
mod tests {
    use drp2_wire::json::{Dialect, read_command};

    use super::*;

    #[test]
    fn replies_fall_due_by_their_size() {
        let text = r#"{"cmd": "QueueSubmit", "command_buffer_ids": [1], "submission_id": 1,
            "readbacks": [{"buffer_id": 2, "offset": 0, "size": 30000000}]}"#;
        let submit = read_command(text, Dialect::Standard, None).unwrap();
        let mut owed = Owed::default();
        assert_eq!([(); 4].map(|()| owed.is_due_after(&submit)), [false, false, true, false]);
    }
}
