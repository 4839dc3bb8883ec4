//! A small frame of draws that also creates, fills, copies from and destroys one buffer.

use anyhow::Result;

use super::{Draws, Workload, buffer_of, draws::Scene, expect_buffer};
use crate::{
    case::Clock,
    gpu::{Gpu, Usage},
};

#[derive(Clone, Copy)]
pub(crate) struct LongRun(pub(crate) Draws);

impl Workload for LongRun {
    const CLOCK: Clock = Clock::Cpu;
    type State<G: Gpu> = (Scene<G>, G::Buffer);

    fn prepare<G: Gpu>(self, gpu: &mut G) -> Result<Self::State<G>> {
        Ok((self.0.prepare(gpu)?, gpu.buffer(Usage::Storage, 4)?))
    }

    fn frame<G: Gpu>(self, gpu: &mut G, state: &mut Self::State<G>, number: u32) -> Result<()> {
        let (scene, kept) = state;
        let passing = buffer_of(gpu, Usage::Storage, &[number])?;
        let mut encoder = gpu.encoder()?;
        gpu.copy(&mut encoder, (&passing, 0), (kept, 0), 4)?;
        gpu.submit([encoder])?;
        gpu.release_buffer(passing)?;
        self.0.frame(gpu, scene, number)
    }

    fn check<G: Gpu>(self, gpu: &mut G, state: &mut Self::State<G>, number: u32) -> Result<()> {
        self.0.check(gpu, &mut state.0, number)?;
        expect_buffer(gpu, &state.1, &[number])
    }
}
