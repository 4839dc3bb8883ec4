//! Separate 256-byte writes into one buffer, with gaps so that no two can merge.

use anyhow::Result;
use bytemuck::cast_slice;

use super::{Workload, buffer_of, expect_buffer};
use crate::{
    case::Clock,
    gpu::{Gpu, Usage},
};

const WORDS: usize = 64;

/// The number of writes.
#[derive(Clone, Copy)]
pub(crate) struct SmallWrites(pub(crate) u32);

impl Workload for SmallWrites {
    const CLOCK: Clock = Clock::Wall;
    const SUITS_TUNED_WGPU: bool = true;
    type State<G: Gpu> = G::Buffer;

    fn prepare<G: Gpu>(self, gpu: &mut G) -> Result<G::Buffer> {
        buffer_of(gpu, Usage::Storage, &vec![0; 2 * WORDS * self.0 as usize])
    }

    fn frame<G: Gpu>(self, gpu: &mut G, buffer: &mut G::Buffer, number: u32) -> Result<()> {
        for write in 0..self.0 {
            let offset_bytes = u64::from(write) * 8 * WORDS as u64;
            gpu.write((buffer, offset_bytes), cast_slice(&[number + write; WORDS]))?;
        }
        gpu.submit([])
    }

    fn check<G: Gpu>(self, gpu: &mut G, buffer: &mut G::Buffer, number: u32) -> Result<()> {
        let blocks = (0..self.0).flat_map(|write| [[number + write; WORDS], [0; WORDS]]);
        expect_buffer(gpu, buffer, &blocks.flatten().collect::<Vec<_>>())
    }
}
