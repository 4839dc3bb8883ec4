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
    /// A view or bind group that lost a resource, and is built again when it is next used. A
    /// recording that lost one stays so.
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
    /// Live objects, each at its id modulo the length, which is a power of two. Clients count
    /// upwards, so few collide, and those are still in `live`.
    shortcuts: Vec<Option<(Id, AnyHandle)>>,
    by_handle: HashMap<AnyHandle, Id>,
    /// The ids that are gone. As intervals, a client that counts upwards costs nothing.
    dead: RangeInclusiveSet<Id>,
    /// Whether the lowest of those are forgotten, so that scattered ids cannot grow without end.
    pub(super) forgets: bool,
}

impl Ids {
    /// How many intervals of dead ids are kept, besides one for the gap at each live id.
    const REMEMBERED: usize = 1 << 12;

    pub(super) fn handles(&self) -> impl Iterator<Item = AnyHandle> {
        self.by_handle.keys().copied()
    }

    #[inline]
    pub(super) fn get(&self, id: Id) -> Option<Named> {
        self.live.get(&id).copied()
    }

    /// The handle of a live object of kind `K`, unless it is dormant.
    #[inline(always)]
    pub(super) fn find<K: Kind>(&self, id: Id) -> Option<Handle<K>> {
        let handle = match self.shortcuts.get(self.place(id)) {
            Some(Some((known, handle))) if *known == id => handle,
            _ => self.search(id)?,
        };
        handle.downcast()
    }

    #[inline(never)]
    fn search(&self, id: Id) -> Option<&AnyHandle> {
        match self.live.get(&id) {
            Some(Named::Object(handle)) => Some(handle),
            _ => None,
        }
    }

    #[inline]
    fn place(&self, id: Id) -> usize {
        id as usize & self.shortcuts.len().wrapping_sub(1)
    }

    #[inline]
    pub(super) fn handle<K: Kind>(&self, id: Id) -> Result<Handle<K>> {
        self.find(id).ok_or_else(|| self.not_a(K::KIND, id))
    }

    pub(super) fn id_of(&self, handle: AnyHandle) -> Option<Id> {
        self.by_handle.get(&handle).copied()
    }

    pub(super) fn is_used(&self, id: Id) -> bool {
        self.live.contains_key(&id) || self.dead.contains(&id)
    }

    /// Gives an id a meaning, in place of any that it had.
    pub(super) fn set(&mut self, id: Id, named: Named) {
        if let Some(Named::Object(old)) = self.live.insert(id, named) {
            self.forget(id, old);
        }
        if let Named::Object(handle) = named {
            self.by_handle.insert(handle, id);
            if self.by_handle.len() > self.shortcuts.len() / 2 {
                self.grow_shortcuts();
            }
            let place = self.place(id);
            self.shortcuts[place] = Some((id, handle));
        }
    }

    #[cold]
    fn grow_shortcuts(&mut self) {
        self.shortcuts = vec![None; (2 * self.by_handle.len()).next_power_of_two()];
        for (&handle, &id) in &self.by_handle {
            let place = self.place(id);
            self.shortcuts[place] = Some((id, handle));
        }
    }

    fn forget(&mut self, id: Id, object: AnyHandle) {
        self.by_handle.remove(&object);
        let place = self.place(id);
        self.shortcuts[place].take_if(|(known, _)| *known == id);
    }

    pub(super) fn remove(&mut self, id: Id) {
        if let Some(Named::Object(old)) = self.live.remove(&id) {
            self.forget(id, old);
        }
        self.dead.insert(id..=id);
        if self.forgets
            && self.dead.len() > self.live.len() + Self::REMEMBERED
            && let Some(lowest) = self.dead.first().cloned()
        {
            self.dead.remove(lowest);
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
