//! Small buffers that nothing uses, kept for the next of the same shape. Making one takes wgpu far
//! longer than zeroing it.

use std::hash::BuildHasher;

use drp2_core::Tally;
use foldhash::{HashMap, fast::FixedState};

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

#[derive(Default)]
pub(crate) struct SpareBuffers {
    by_shape: HashMap<Shape, Vec<wgpu::Buffer>>,
    pub(crate) tally: Tally,
    idle_submissions: u32,
}

/// Past any of these limits they all go, which also ends the shapes that nobody asks for any more.
impl SpareBuffers {
    const MOST: Tally = Tally { objects: 1 << 14, size_bytes: 32 << 20 };
    const MOST_IDLE_SUBMISSIONS: u32 = 64;

    pub(crate) fn take(&mut self, shape: Shape) -> Option<wgpu::Buffer> {
        let buffer = self.by_shape.get_mut(&shape)?.pop()?;
        self.tally.objects -= 1;
        self.tally.size_bytes -= shape.0;
        self.idle_submissions = 0;
        Some(buffer)
    }

    pub(crate) fn keep(&mut self, shape: Shape, buffer: wgpu::Buffer) {
        if self.tally.objects.max(self.by_shape.len()) >= Self::MOST.objects
            || self.tally.size_bytes + shape.0 > Self::MOST.size_bytes
        {
            *self = Self::default();
        }
        self.tally.objects += 1;
        self.tally.size_bytes += shape.0;
        self.by_shape.entry(shape).or_default().push(buffer);
    }

    pub(crate) fn note_submission(&mut self) {
        self.idle_submissions += u32::from(self.tally.objects > 0);
        if self.idle_submissions > Self::MOST_IDLE_SUBMISSIONS {
            *self = Self::default();
        }
    }
}
