//! The client's ids: one namespace for objects, encoders, passes and command buffers.

use drp2_core::{
    AnyHandle, Error, Handle, Id, Kind, ObjectKind, Result, Subject, command::TARGET_ID,
    state::PASS_NOT_OPEN,
};

use super::{
    ALREADY_SUBMITTED, DESTROYED, ENCODER_FINISHED, NO_TARGET, UNKNOWN_ID, WRONG_KIND, gone::Gone,
    id_map::IdMap, record::EncoderKey,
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
    #[inline(always)]
    pub(super) fn object(self) -> Option<AnyHandle> {
        if let Self::Object(handle) = self { Some(handle) } else { None }
    }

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
    live: IdMap<Named>,
    /// For each kind and slot, the id of the last object there that had one.
    by_slot: Vec<Vec<Id>>,
    gone: Gone,
    /// Whether the lowest of those are forgotten, so that scattered ids cannot grow without end.
    pub(super) forgets: bool,
}

impl Ids {
    /// How many blocks of ids that are gone are kept, besides one for the gap at each live id.
    const REMEMBERED: usize = 1 << 12;

    pub(super) fn handles(&self) -> impl Iterator<Item = AnyHandle> {
        self.live.iter().filter_map(|(_, named)| named.object())
    }

    #[inline]
    pub(super) fn get(&self, id: Id) -> Option<Named> {
        self.live.get(id).copied()
    }

    /// The handle of a live object of kind `K`, unless it is dormant.
    #[inline(always)]
    pub(super) fn find<K: Kind>(&self, id: Id) -> Option<Handle<K>> {
        self.live.get(id)?.object()?.downcast()
    }

    #[inline(always)]
    pub(super) fn handle<K: Kind>(&self, id: Id) -> Result<Handle<K>> {
        self.find(id).ok_or_else(|| self.not_a(K::KIND, id))
    }

    pub(super) fn id_of(&self, handle: AnyHandle) -> Option<Id> {
        let id = *self.by_slot.get(handle.kind() as usize)?.get(handle.index())?;
        (self.get(id) == Some(Named::Object(handle))).then_some(id)
    }

    #[inline]
    pub(super) fn is_gone(&self, id: Id) -> bool {
        self.gone.contains(id)
    }

    /// Gives an id a meaning, in place of any that it had.
    #[inline]
    pub(super) fn set(&mut self, id: Id, named: Named) {
        self.live.insert(id, named);
        if let Named::Object(handle) = named {
            *reach(reach(&mut self.by_slot, handle.kind() as usize), handle.index()) = id;
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, id: Id) {
        self.live.remove(id);
        let remembered = if self.forgets { self.live.len() + Self::REMEMBERED } else { usize::MAX };
        self.gone.insert(id, remembered);
    }

    /// Why `id` is not a live `wanted`.
    #[cold]
    #[inline(never)]
    pub(super) fn not_a(&self, wanted: ObjectKind, id: Id) -> Error {
        if let Some(actual) = self.get(id).map(Named::kind) {
            return WRONG_KIND.on(Subject::numbered(actual, id)).expected(wanted, actual);
        }
        let rule = match (wanted, self.is_gone(id)) {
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

/// The item at `index`, once the list is long enough to have it.
#[inline]
fn reach<T: Default>(items: &mut Vec<T>, index: usize) -> &mut T {
    if index >= items.len() {
        items.resize_with(index + 1, T::default);
    }
    &mut items[index]
}
