//! The objects that a recording has claimed, each once.

use std::ops::{Index, IndexMut};

use drp2_core::{AnyHandle, Directory, Handle, Held, Kind, Result, Serial, kind};

use super::sparse::Guesses;

pub(super) struct Pin<K: Kind> {
    pub(super) object: Held<K>,
    handle: Handle<K>,
    /// Tells the command that made the claim from all others.
    command: u32,
    /// The last pass in which the object went through its once-a-pass checks, or 0.
    pub(super) checked_in: u32,
}

pub(super) struct PinTable<K: Kind> {
    pins: Vec<Pin<K>>,
    positions: Guesses,
}

impl<K: Kind> Default for PinTable<K> {
    fn default() -> Self {
        Self { pins: Vec::new(), positions: Guesses::default() }
    }
}

impl<K: Kind> PinTable<K> {
    /// Claims the object unless that has been done, and returns its position.
    #[inline]
    pub(super) fn pin(
        &mut self,
        directory: &Directory<K>,
        handle: Handle<K>,
        command: u32,
    ) -> Result<usize> {
        self.position(handle).map_or_else(|| self.add(directory, handle, command), Ok)
    }

    #[inline]
    fn position(&self, handle: Handle<K>) -> Option<usize> {
        let guess = self.positions.get(handle.slot().index());
        (self.pins.get(guess)?.handle == handle).then_some(guess)
    }

    #[inline(never)]
    fn add(&mut self, directory: &Directory<K>, handle: Handle<K>, command: u32) -> Result<usize> {
        let (object, position) = (directory.hold(handle)?, self.pins.len());
        self.positions.set(handle.slot().index(), position);
        self.pins.push(Pin { object, handle, command, checked_in: 0 });
        Ok(position)
    }

    /// An object that has been pinned.
    #[inline]
    pub(super) fn object(&self, handle: Handle<K>) -> &drp2_core::Object<K> {
        &self.pins[self.positions.get(handle.slot().index())].object
    }
}

impl<K: Kind> Index<usize> for PinTable<K> {
    type Output = Pin<K>;

    #[inline]
    fn index(&self, position: usize) -> &Pin<K> {
        &self.pins[position]
    }
}

impl<K: Kind> IndexMut<usize> for PinTable<K> {
    #[inline]
    fn index_mut(&mut self, position: usize) -> &mut Pin<K> {
        &mut self.pins[position]
    }
}

macro_rules! pins {
    ($($field:ident: $kind:ident),*) => {
        #[derive(Default)]
        pub(super) struct Pins {
            $(pub(super) $field: PinTable<kind::$kind>,)*
        }

        impl Pins {
            pub(super) fn handles(&self) -> impl Iterator<Item = AnyHandle> {
                std::iter::empty()$(.chain(self.$field.pins.iter().map(|pin| pin.handle.erase())))*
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
    buffers: Buffer, textures: Texture, groups: BindGroup, render_pipelines: RenderPipeline,
    compute_pipelines: ComputePipeline
);
