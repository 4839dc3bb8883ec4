//! The handshake, diagnostics, submission and replies.

use std::fmt;

use super::{Id, ReplyData};

tokens! {
    /// Whether the renderer accepts the connection.
    HandshakeStatus { Ok => "ok", Error => "error" }
}

tokens! {
    /// What has become of a submission.
    SubmissionState { Done => "done", TimedOut => "timed_out", Lost => "lost" }
}

/// Features in a handshake. A bit set grants nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(untagged, expecting = "features must be an array of names or a non-negative integer")
)]
pub enum Features {
    /// Profiles and extensions, such as `drp2rs.tracked.v1`.
    Names(Vec<String>),
    /// Accepted and ignored.
    Bits(u64),
}

impl Default for Features {
    fn default() -> Self {
        Self::Names(Vec::new())
    }
}

impl Features {
    /// Whether the feature is listed by name.
    pub fn contains(&self, feature: &str) -> bool {
        matches!(self, Self::Names(names) if names.iter().any(|name| name == feature))
    }
}

records! {
    /// A protocol version.
    #[derive(Copy, Eq)]
    Version { major: u32, minor: u32 } optional { patch: Option<u32> };

    /// Opens a connection.
    HelloRenderer { version: Version } optional { client_name: String, requested_features: Features };

    /// Accepts or refuses a connection.
    RendererHelloReply { version: Version, status: HandshakeStatus } optional {
        renderer_name: String,
        enabled_features: Features,
    };

    /// The `Error` command: a failure, as the renderer reports it.
    ErrorReport {
        /// The class of the error, such as `DRP2_ERR_USAGE`.
        code: String,
        message: String,
    } optional {
        failed_cmd: Option<String>,
        failed_id: Option<Id>,
    };

    /// Bytes that a submission sends back.
    #[derive(Copy, Eq)]
    ReadbackRequest { buffer_id: Id, offset: u64, size: u64 };

    /// Runs command buffers in order, then reads buffers back.
    QueueSubmit { command_buffer_ids: Vec<Id> } optional {
        /// Needed when there are readbacks. It is not in the namespace of object ids.
        submission_id: Option<Id>,
        readbacks: Vec<ReadbackRequest>,
    };

    /// One request and its bytes.
    ReadbackResult { buffer_id: Id, offset: u64, size: u64, data: ReplyData };

    /// The bytes that a submission asked for.
    QueueSubmitReply { submission_id: Id, readbacks: Vec<ReadbackResult> };

    /// Tracked profile: asks for a `SubmissionStatus`. Later commands do not wait for it.
    WaitForSubmission { submission_id: Id } optional {
        /// 0 polls. When absent, there is no limit.
        timeout_ms: Option<u64>,
    };

    /// Tracked profile: the answer to a `WaitForSubmission`.
    SubmissionStatus { submission_id: Id, state: SubmissionState };

    /// Tracked profile: drops an encoder, with its open pass, or an unsubmitted command buffer.
    DiscardWork { id: Id };
}

impl Version {
    /// The version that this runtime speaks.
    pub const CURRENT: Self = Self { major: 2, minor: 0, patch: None };
}

impl ReadbackResult {
    /// The request that it answers.
    pub fn request(&self) -> ReadbackRequest {
        ReadbackRequest { buffer_id: self.buffer_id, offset: self.offset, size: self.size }
    }
}

impl fmt::Display for ReadbackRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {} of buffer {}", self.size, self.offset, self.buffer_id)
    }
}

impl From<&crate::Error> for ErrorReport {
    fn from(error: &crate::Error) -> Self {
        Self {
            code: error.code().token().to_owned(),
            message: error.message(),
            failed_cmd: error.command.map(str::to_owned),
            failed_id: error.object.as_ref().and_then(|object| object.id),
        }
    }
}
