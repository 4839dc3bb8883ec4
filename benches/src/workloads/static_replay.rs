//! A pass of draws that is recorded once. Each frame changes one tint, and runs it again.

use anyhow::Result;

use super::{Draws, Workload, draws::Scene, picture::*};
use crate::{case::Clock, gpu::Gpu};

#[derive(Clone, Copy)]
pub(crate) struct StaticReplay(pub(crate) Draws);

impl Workload for StaticReplay {
    const CLOCK: Clock = Clock::Cpu;
    type State<G: Gpu> = (Scene<G>, G::Recording);

    fn prepare<G: Gpu>(self, gpu: &mut G) -> Result<Self::State<G>> {
        let scene = self.0.prepare(gpu)?;
        let recording = gpu.keep(&scene.target, &scene)?;
        Ok((scene, recording))
    }

    fn frame<G: Gpu>(
        self,
        gpu: &mut G,
        (scene, recording): &mut Self::State<G>,
        number: u32,
    ) -> Result<()> {
        gpu.write((&scene.tints[0], 0), &uniform(tint(number)))?;
        gpu.replay(recording)
    }

    fn check<G: Gpu>(
        self,
        gpu: &mut G,
        (scene, _): &mut Self::State<G>,
        number: u32,
    ) -> Result<()> {
        scene.expect(gpu, 0, |group| tint(if group == 0 { number } else { group }))
    }
}
