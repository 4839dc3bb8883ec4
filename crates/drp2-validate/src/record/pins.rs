//! The objects that a recording has claimed, each once.

use std::{
    num::NonZeroU32,
    ops::{Index, IndexMut},
};

use drp2_core::{AnyHandle, Directory, Handle, Held, Kind, Object, Result, Serial, Slot, kind};

use super::sparse::Guesses;

/// What the hot commands need to know of an object. Objects lie all over the heap and pins side by
/// side, so a copy in the pin saves a cache miss.
pub(super) trait Notes<K: Kind> {
    fn of(object: &Object<K>) -> Self;
}

impl<K: Kind> Notes<K> for () {
    fn of(_: &Object<K>) {}
}

pub(super) struct BufferNotes {
    pub(super) size_bytes: u64,
}

impl Notes<kind::Buffer> for BufferNotes {
    fn of(buffer: &Object<kind::Buffer>) -> Self {
        Self { size_bytes: buffer.size_bytes }
    }
}

/// The dynamic offsets that a binding can take.
#[derive(Clone, Copy)]
pub(super) struct OffsetRange {
    pub(super) most: u32,
    pub(super) alignment: NonZeroU32,
}

impl OffsetRange {
    #[inline]
    pub(super) fn contains(self, offset: u64) -> bool {
        offset <= self.most.into() && offset as u32 & (self.alignment.get() - 1) == 0
    }
}

pub(super) struct GroupNotes {
    pub(super) layout: Slot<kind::BindGroupLayout>,
    pub(super) takes_offsets: bool,
    /// Known once a group with a single dynamic buffer has been set.
    pub(super) lone_offset: Option<OffsetRange>,
    pub(super) has_unfilterable: bool,
    /// The id of the last needs that it was found to meet, or 0.
    pub(super) meets: u64,
}

impl Notes<kind::BindGroup> for GroupNotes {
    fn of(group: &Object<kind::BindGroup>) -> Self {
        Self {
            layout: group.layout.slot(),
            takes_offsets: !group.layout.dynamic_buffers.is_empty(),
            lone_offset: None,
            has_unfilterable: group.has_unfilterable,
            meets: 0,
        }
    }
}

pub(super) type Buffers = PinTable<kind::Buffer, BufferNotes>;
pub(super) type Groups = PinTable<kind::BindGroup, GroupNotes>;

pub(super) struct Pin<K: Kind, N> {
    pub(super) object: Held<K>,
    pub(super) notes: N,
    handle: Handle<K>,
    /// Tells the command that made the claim from all others.
    command: u32,
    /// The last pass in which the object went through its once-a-pass checks, or 0.
    pub(super) checked_in: u32,
}

pub(super) struct PinTable<K: Kind, N> {
    pins: Vec<Pin<K, N>>,
    positions: Guesses,
}

impl<K: Kind, N> Default for PinTable<K, N> {
    fn default() -> Self {
        Self { pins: Vec::new(), positions: Guesses::default() }
    }
}

impl<K: Kind, N: Notes<K>> PinTable<K, N> {
    /// Claims the object unless that has been done, and returns its position and its pin.
    #[inline(always)]
    pub(super) fn pin(
        &mut self,
        directory: &Directory<K>,
        handle: Handle<K>,
        command: u32,
    ) -> Result<(usize, &mut Pin<K, N>)> {
        match self.position(handle) {
            Some(position) => Ok((position, &mut self.pins[position])),
            None => self.add(directory, handle, command),
        }
    }

    #[inline]
    fn position(&self, handle: Handle<K>) -> Option<usize> {
        let guess = self.positions.get(handle.slot().index());
        (self.pins.get(guess)?.handle == handle).then_some(guess)
    }

    #[inline(never)]
    fn add(
        &mut self,
        directory: &Directory<K>,
        handle: Handle<K>,
        command: u32,
    ) -> Result<(usize, &mut Pin<K, N>)> {
        let (object, position) = (directory.hold(handle)?, self.pins.len());
        self.positions.set(handle.slot().index(), position);
        self.pins.push(Pin { notes: N::of(&object), object, handle, command, checked_in: 0 });
        Ok((position, &mut self.pins[position]))
    }

    pub(super) fn handles(&self) -> impl ExactSizeIterator<Item = Handle<K>> {
        self.pins.iter().map(|pin| pin.handle)
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &Object<K>> {
        self.pins.iter().map(|pin| &*pin.object)
    }

    /// An object that has been pinned.
    #[inline]
    pub(super) fn object(&self, handle: Handle<K>) -> &Object<K> {
        &self.pins[self.positions.get(handle.slot().index())].object
    }
}

impl<K: Kind, N> Index<usize> for PinTable<K, N> {
    type Output = Pin<K, N>;

    #[inline]
    fn index(&self, position: usize) -> &Pin<K, N> {
        &self.pins[position]
    }
}

impl<K: Kind, N> IndexMut<usize> for PinTable<K, N> {
    #[inline]
    fn index_mut(&mut self, position: usize) -> &mut Pin<K, N> {
        &mut self.pins[position]
    }
}

macro_rules! pins {
    ($($field:ident: $table:ty),*) => {
        #[derive(Default)]
        pub(super) struct Pins {
            $(pub(super) $field: $table,)*
        }

        impl Pins {
            pub(super) fn handles(&self) -> impl Iterator<Item = AnyHandle> {
                std::iter::empty()$(.chain(self.$field.handles().map(Handle::erase)))*
            }

            pub(super) fn contains(&self, object: AnyHandle) -> bool {
                $(object.downcast().and_then(|handle| self.$field.position(handle)).is_some())||*
            }

            pub(super) fn used_by(&self, serial: Serial) {
                $(self.$field.pins.iter().for_each(|pin| pin.object.used_by(serial));)*
            }

            /// Gives up the claims of the latest command.
            #[cold]
            pub(super) fn release_from(&mut self, command: u32) {
                $(while self.$field.pins.pop_if(|pin| pin.command == command).is_some() {})*
            }

            pub(super) fn clear(&mut self) {
                $(self.$field.pins.clear();)*
            }
        }
    };
}

pins!(
    buffers: Buffers,
    textures: PinTable<kind::Texture, ()>,
    views: PinTable<kind::TextureView, ()>,
    groups: Groups,
    render_pipelines: PinTable<kind::RenderPipeline, ()>,
    compute_pipelines: PinTable<kind::ComputePipeline, ()>,
    query_sets: PinTable<kind::QuerySet, ()>,
    recordings: PinTable<kind::Recording, ()>
);
