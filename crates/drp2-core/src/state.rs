//! The protocol's state machines: the handshake, an encoder's scope, and awaited replies.
//!
//! A transition that is refused leaves the machine as it was.

use std::collections::{HashSet, VecDeque};

use crate::{
    Id, ObjectKind, Result, Subject,
    command::{HandshakeStatus, QueueSubmitReply, ReadbackRequest, Version},
};

rules! {
    HANDSHAKE_ORDER: InvalidState, Semantic, "the command is out of place in the handshake",
        "begin with one HelloRenderer and one RendererHelloReply with status ok";
    PROTOCOL_VERSION: UnsupportedVersion, Semantic, "the protocol version is not supported",
        "use major version 2";
    PASS_STILL_OPEN: InvalidState, Semantic, "the command is not allowed while a pass is open",
        "end the pass first";
    PASS_NOT_OPEN: InvalidState, Semantic, "the pass is not open",
        "send the command between the pass's begin and end";
    PASS_KIND: PassMismatch, Semantic, "the command belongs in the other kind of pass",
        "draw in render passes and dispatch in compute passes";
    SUBMISSION_PENDING: InvalidState, Semantic, "the submission id still awaits its reply",
        "give each submission with readbacks a fresh id";
    REPLY_ORDER: InvalidState, Semantic, "the reply is not for the oldest submission that awaits one",
        "reply once to each submission with readbacks, in the order of submission";
    REPLY_READBACKS: InvalidArgument, Semantic, "the reply does not mirror the requested readbacks",
        "list the same buffer ids, offsets and sizes, in the same order";
}

/// How far a connection's handshake has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Handshake {
    /// Nothing has been sent.
    #[default]
    Unnegotiated,
    /// The client has said hello.
    Pending,
    /// The renderer has accepted, so any command may come.
    Ready,
    /// The renderer has refused, so only an `Error` may come.
    Failed,
}

impl Handshake {
    /// `HelloRenderer`.
    pub fn hello(&mut self, version: Version) -> Result {
        self.advance(Self::Unnegotiated, version, Self::Pending)
    }

    /// `RendererHelloReply`.
    pub fn reply(&mut self, version: Version, status: HandshakeStatus) -> Result {
        let next = if status == HandshakeStatus::Ok { Self::Ready } else { Self::Failed };
        self.advance(Self::Pending, version, next)
    }

    /// `Error`, which may come at any time after hello.
    pub fn diagnostic(self) -> Result {
        require!(self != Self::Unnegotiated, self.out_of_place());
        Ok(())
    }

    /// Any other command.
    #[inline]
    pub fn require_ready(self) -> Result {
        require!(self == Self::Ready, self.out_of_place());
        Ok(())
    }

    fn advance(&mut self, from: Self, version: Version, to: Self) -> Result {
        require!(*self == from, self.out_of_place());
        let major = Version::CURRENT.major;
        require!(version.major == major, PROTOCOL_VERSION.error().expected(major, version.major));
        *self = to;
        Ok(())
    }

    fn out_of_place(self) -> crate::Error {
        HANDSHAKE_ORDER.error().detail(match self {
            Self::Unnegotiated => "no HelloRenderer has been sent",
            Self::Pending => "HelloRenderer has no reply yet",
            Self::Ready => "the handshake is already complete",
            Self::Failed => "the handshake failed",
        })
    }
}

tokens! {
    /// Where an open encoder is. Finishing consumes it, so there is no finished state.
    #[derive(Default)]
    Scope {
        #[default] Encoder => "no pass",
        RenderPass => "a render pass",
        ComputePass => "a compute pass",
    }
}

impl Scope {
    /// Refuses a command that belongs in another scope.
    #[inline]
    pub fn require(self, wanted: Self) -> Result {
        require!(self == wanted, {
            let rule = match (self, wanted) {
                (_, Self::Encoder) => PASS_STILL_OPEN,
                (Self::Encoder, _) => PASS_NOT_OPEN,
                _ => PASS_KIND,
            };
            rule.error().expected(wanted, self)
        });
        Ok(())
    }
}

/// The submissions of a transcript whose `QueueSubmitReply` has not appeared yet.
#[derive(Debug, Default)]
pub struct AwaitedReplies {
    queue: VecDeque<(Id, Vec<ReadbackRequest>)>,
    ids: HashSet<Id>,
    /// How many older ones await a reply too, which is taken on trust.
    forgotten: usize,
}

impl AwaitedReplies {
    /// A transcript may leave readbacks unanswered for ever, so only this many are remembered.
    pub const CAPACITY: usize = 1 << 12;

    /// Refuses an id that is awaited already.
    pub fn require_fresh(&self, id: Id) -> Result {
        require!(!self.ids.contains(&id), SUBMISSION_PENDING.on(submission(id)));
        Ok(())
    }

    /// Notes a submission with readbacks.
    pub fn submitted(&mut self, id: Id, requests: &[ReadbackRequest]) {
        if self.queue.len() == Self::CAPACITY {
            self.forget_oldest();
            self.forgotten += 1;
        }
        self.ids.insert(id);
        self.queue.push_back((id, requests.to_vec()));
    }

    /// `QueueSubmitReply`. Its data is not looked at.
    pub fn replied(&mut self, reply: &QueueSubmitReply) -> Result {
        if self.forgotten > 0 {
            self.forgotten -= 1;
            return Ok(());
        }
        let id = reply.submission_id;
        let Some((oldest, requests)) = self.queue.front() else {
            return Err(REPLY_ORDER.on(submission(id)).detail("none awaits a reply"));
        };
        require!(*oldest == id, REPLY_ORDER.on(submission(id)).expected(oldest, id));
        let answered: Vec<_> = reply.readbacks.iter().map(|readback| readback.request()).collect();
        require!(*requests == answered, {
            let list = |all: &[ReadbackRequest]| {
                format!("[{}]", all.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
            };
            REPLY_READBACKS.on(submission(id)).expected(list(requests), list(&answered))
        });
        self.forget_oldest();
        Ok(())
    }

    fn forget_oldest(&mut self) {
        if let Some((id, _)) = self.queue.pop_front() {
            self.ids.remove(&id);
        }
    }
}

fn submission(id: Id) -> Subject {
    Subject::numbered(ObjectKind::Submission, id)
}
