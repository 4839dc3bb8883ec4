//! The client's ids: one namespace for objects, encoders, passes and command buffers.

use drp2_core::{
    AnyHandle, Error, Handle, Id, Kind, ObjectKind, Result, Subject, command::TARGET_ID,
    state::PASS_NOT_OPEN,
};
use foldhash::HashMap;
use rangemap::RangeInclusiveSet;

use super::{
    ALREADY_SUBMITTED, DESTROYED, ENCODER_FINISHED, NO_TARGET, UNKNOWN_ID, WRONG_KIND,
    record::EncoderKey,
};

/// What a live id stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Named {
    Object(AnyHandle),
    /// A view or bind group that lost a resource, and is built again when it is next used.
    Dormant(ObjectKind),
    Encoder(EncoderKey),
    Pass(EncoderKey),
    CommandBuffer(EncoderKey),
}

impl Named {
    pub(super) fn kind(self) -> ObjectKind {
        match self {
            Self::Object(handle) => handle.kind(),
            Self::Dormant(kind) => kind,
            Self::Encoder(_) => ObjectKind::Encoder,
            Self::Pass(_) => ObjectKind::Pass,
            Self::CommandBuffer(_) => ObjectKind::CommandBuffer,
        }
    }
}

#[derive(Default)]
pub(super) struct Ids {
    live: HashMap<Id, Named>,
    by_handle: HashMap<AnyHandle, Id>,
    /// Every id that has been live. As intervals, a client that counts upwards costs nothing.
    used: RangeInclusiveSet<Id>,
}

impl Ids {
    #[inline]
    pub(super) fn get(&self, id: Id) -> Option<Named> {
        self.live.get(&id).copied()
    }

    /// The handle of a live object of kind `K`, unless it is dormant.
    #[inline]
    pub(super) fn find<K: Kind>(&self, id: Id) -> Option<Handle<K>> {
        match self.live.get(&id) {
            Some(Named::Object(handle)) => handle.downcast(),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn handle<K: Kind>(&self, id: Id) -> Result<Handle<K>> {
        self.find(id).ok_or_else(|| self.not_a(K::KIND, id))
    }

    pub(super) fn id_of(&self, handle: AnyHandle) -> Option<Id> {
        self.by_handle.get(&handle).copied()
    }

    pub(super) fn is_used(&self, id: Id) -> bool {
        self.used.contains(&id)
    }

    pub(super) fn mark_used(&mut self, id: Id) {
        self.used.insert(id..=id);
    }

    /// Gives an id a meaning, in place of any that it had.
    pub(super) fn set(&mut self, id: Id, named: Named) {
        match self.live.insert(id, named) {
            Some(Named::Object(old)) => drop(self.by_handle.remove(&old)),
            Some(_) => {}
            None => self.mark_used(id),
        }
        if let Named::Object(handle) = named {
            self.by_handle.insert(handle, id);
        }
    }

    pub(super) fn remove(&mut self, id: Id) {
        if let Some(Named::Object(old)) = self.live.remove(&id) {
            self.by_handle.remove(&old);
        }
    }

    /// Why `id` is not a live `wanted`.
    #[cold]
    #[inline(never)]
    pub(super) fn not_a(&self, wanted: ObjectKind, id: Id) -> Error {
        if let Some(actual) = self.get(id).map(Named::kind) {
            return WRONG_KIND.on(Subject::numbered(actual, id)).expected(wanted, actual);
        }
        let rule = match (wanted, self.is_used(id)) {
            (ObjectKind::Pass, _) => PASS_NOT_OPEN,
            (ObjectKind::Texture, _) if id == TARGET_ID => NO_TARGET,
            (_, false) => UNKNOWN_ID,
            (ObjectKind::Encoder, true) => ENCODER_FINISHED,
            (ObjectKind::CommandBuffer, true) => ALREADY_SUBMITTED,
            (_, true) => DESTROYED,
        };
        rule.on(Subject::numbered(wanted, id))
    }
}
