//! `drp2rs.recordings.v1`.

use crate::{Command, Id};

records! {
    /// Turns a command buffer into work that can be run any number of times.
    CreateRecording { id: Id, command_buffer_id: Id } optional { label: String };

    /// Runs a recording.
    ReplayRecording { encoder_id: Id, recording_id: Id };

    /// Destroys a recording.
    DestroyRecording { recording_id: Id };
}

pub(super) fn used_by(command: &Command) -> Option<&'static str> {
    use Command::{CreateRecording, DestroyRecording, ReplayRecording};
    matches!(command, CreateRecording(_) | ReplayRecording(_) | DestroyRecording(_))
        .then(|| command.name())
}
