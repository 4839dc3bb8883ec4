//! One large read into a host slice.

use anyhow::Result;
use bytemuck::cast_slice_mut;

use super::{MIB, Workload, buffer_of, expect_words};
use crate::{
    case::Clock,
    gpu::{Gpu, Usage},
};

/// The size in MiB.
#[derive(Clone, Copy)]
pub(crate) struct Readback(pub(crate) u32);

impl Workload for Readback {
    const CLOCK: Clock = Clock::Wall;
    const SUITS_SESSION: bool = false;
    const SUITS_TUNED_WGPU: bool = true;
    type State<G: Gpu> = (G::Buffer, Vec<u32>);

    fn prepare<G: Gpu>(self, gpu: &mut G) -> Result<Self::State<G>> {
        let words: Vec<_> = (0..self.0 * MIB).collect();
        Ok((buffer_of(gpu, Usage::Transfer, &words)?, words))
    }

    fn frame<G: Gpu>(
        self,
        gpu: &mut G,
        (buffer, words): &mut Self::State<G>,
        _: u32,
    ) -> Result<()> {
        words.iter_mut().step_by(MIB as usize).for_each(|word| *word = u32::MAX);
        gpu.read(buffer, cast_slice_mut(words))
    }

    fn check<G: Gpu>(self, _: &mut G, (_, words): &mut Self::State<G>, _: u32) -> Result<()> {
        expect_words(words, 0..)?;
        words.fill(u32::MAX);
        Ok(())
    }
}
