//! Command buffers that each copy four bytes.

use anyhow::Result;

use super::{Workload, buffer_of, expect_buffer};
use crate::{
    case::Clock,
    gpu::{Gpu, Usage},
};

/// The source holds the numbers below this.
const NUMBERS: u32 = 1 << 12;

#[derive(Clone, Copy)]
pub(crate) struct Submits {
    pub(crate) count: u32,
    /// Whether one submit takes them all, instead of one each.
    pub(crate) in_one_call: bool,
}

impl Workload for Submits {
    const CLOCK: Clock = Clock::Wall;
    const SUITS_TUNED_WGPU: bool = true;
    type State<G: Gpu> = [G::Buffer; 2];

    fn suits_blade(self) -> bool {
        !self.in_one_call
    }

    fn prepare<G: Gpu>(self, gpu: &mut G) -> Result<Self::State<G>> {
        let source = buffer_of(gpu, Usage::Transfer, &(0..NUMBERS).collect::<Vec<_>>())?;
        Ok([source, gpu.buffer(Usage::Transfer, 4 * u64::from(self.count))?])
    }

    fn frame<G: Gpu>(self, gpu: &mut G, state: &mut Self::State<G>, number: u32) -> Result<()> {
        let ([source, destination], mut batch) = (state, Vec::new());
        for word in 0..self.count {
            let [from, to] = [(number + word) % NUMBERS, word].map(|word| 4 * u64::from(word));
            let mut encoder = gpu.encoder()?;
            gpu.copy(&mut encoder, (source, from), (destination, to), 4)?;
            match self.in_one_call {
                true => batch.push(encoder),
                false => gpu.submit([encoder])?,
            }
        }
        if self.in_one_call { gpu.submit(batch) } else { Ok(()) }
    }

    fn check<G: Gpu>(self, gpu: &mut G, state: &mut Self::State<G>, number: u32) -> Result<()> {
        let expected: Vec<_> = (0..self.count).map(|word| (number + word) % NUMBERS).collect();
        expect_buffer(gpu, &state[1], &expected)
    }
}
