//! Small buffers that nothing uses, kept for the next of the same shape. Making one takes wgpu far
//! longer than zeroing it.

use std::hash::BuildHasher;

use drp2_core::{Pool, Serial, Tally};
use foldhash::fast::FixedState;

use crate::record::Backlog;

/// A buffer's size and usage, and a hash of its label, which cannot change either.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Shape(u64, wgpu::BufferUsages, u64);

impl Shape {
    /// `None` if it is too large to keep.
    pub(crate) fn of(size_bytes: u64, usage: wgpu::BufferUsages, label: &str) -> Option<Self> {
        (size_bytes <= Backlog::MOST_WRITTEN_BYTES as u64)
            .then(|| Self(size_bytes, usage, FixedState::default().hash_one(label)))
    }
}

pub(crate) struct SpareBuffers(Pool<Shape, wgpu::Buffer>);

impl Default for SpareBuffers {
    fn default() -> Self {
        Self(Pool::new(Self::MOST.size_bytes))
    }
}

impl SpareBuffers {
    const MOST: Tally = Tally { objects: 1 << 14, size_bytes: 32 << 20 };
    /// A buffer goes after lying unused for between one and two times this many submissions.
    const SUBMISSIONS_PER_SWEEP: u64 = 32;

    pub(crate) fn tally(&self) -> Tally {
        self.0.tally
    }

    pub(crate) fn take(&mut self, shape: Shape) -> Option<wgpu::Buffer> {
        self.0.take(&shape)
    }

    pub(crate) fn keep(&mut self, shape: Shape, buffer: wgpu::Buffer) {
        if self.0.tally.objects < Self::MOST.objects {
            drop(self.0.put(shape, shape.0, buffer));
        }
    }

    pub(crate) fn note_submission(&mut self, serial: Serial) {
        if serial.0.is_multiple_of(Self::SUBMISSIONS_PER_SWEEP) {
            self.0.sweep(drop);
        }
    }
}
