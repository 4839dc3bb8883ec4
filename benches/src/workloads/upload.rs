//! One large write from a host slice.

use anyhow::Result;
use bytemuck::cast_slice;

use super::{MIB, Workload, expect_buffer};
use crate::{
    case::Clock,
    gpu::{Gpu, Usage},
};

/// The size in MiB.
#[derive(Clone, Copy)]
pub(crate) struct Upload(pub(crate) u32);

impl Workload for Upload {
    const CLOCK: Clock = Clock::Wall;
    const SUITS_SESSION: bool = false;
    const SUITS_TUNED_WGPU: bool = true;
    type State<G: Gpu> = (G::Buffer, Vec<u32>);

    fn prepare<G: Gpu>(self, gpu: &mut G) -> Result<Self::State<G>> {
        Ok((gpu.buffer(Usage::Transfer, u64::from(self.0) << 20)?, (0..self.0 * MIB).collect()))
    }

    fn frame<G: Gpu>(self, gpu: &mut G, state: &mut Self::State<G>, number: u32) -> Result<()> {
        let (buffer, words) = state;
        words.iter_mut().step_by(MIB as usize).for_each(|word| *word = number);
        gpu.write((buffer, 0), cast_slice(words))?;
        gpu.submit([])
    }

    fn check<G: Gpu>(
        self,
        gpu: &mut G,
        (buffer, words): &mut Self::State<G>,
        _: u32,
    ) -> Result<()> {
        expect_buffer(gpu, buffer, words)
    }
}
