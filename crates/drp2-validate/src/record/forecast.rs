//! Warms the cache for the objects that a recording will probably name.
//!
//! A frame names much the same objects as the one before, but they may have left the cache since.
//! Met one command at a time, each is a miss that nothing overlaps. In a tight loop, misses overlap.

use std::hint::black_box;

use drp2_core::{BindGroup, Buffer, Handle, Object, info::Bound};

use super::pins::Pins;
use crate::{Objects, Stored};

/// What the last recording in some storage named. It claims nothing, so any handle may be stale.
#[derive(Default)]
pub(super) struct Forecast {
    buffers: Vec<Buffer>,
    groups: Vec<BindGroup>,
}

impl Forecast {
    /// Fewer objects than this are not worth a loop.
    const FEWEST: usize = 32;

    pub(super) fn remember(&mut self, pins: &Pins) {
        if pins.buffers.handles().len() + pins.groups.handles().len() >= Self::FEWEST {
            self.buffers.extend(pins.buffers.handles());
            self.groups.extend(pins.groups.handles());
        }
    }

    /// Reads what the first use of each object will read, and forgets them all. It gives up at a
    /// released object, which shows that the frames differ.
    pub(super) fn fetch(&mut self, objects: &Objects) {
        self.buffers.drain(..).map_while(|buffer| touch(objects, buffer)).for_each(drop);
        for group in self.groups.drain(..).map_while(|group| touch(objects, group)) {
            for bound in &group.resources {
                if let Bound::Buffer { buffer, .. } = bound {
                    black_box((buffer.slot(), buffer.placement().is_some()));
                }
            }
        }
    }
}

#[inline]
fn touch<K: Stored>(objects: &Objects, handle: Handle<K>) -> Option<&Object<K>> {
    let object = objects.get(handle).ok()?;
    black_box((object.slot(), object.placement().is_some(), objects.claims(handle).ok()));
    Some(object)
}
