//! Compute passes that each read what the one before wrote, back and forth between two buffers.

use anyhow::Result;

use super::{Workload, buffer_of, expect_buffer};
use crate::{
    case::Clock,
    gpu::{Binding, Gpu, Resource, Usage},
};

const WORDS: usize = 64;
const SHADER: &str = "
    @group(0) @binding(0) var<storage> input: array<u32>;
    @group(0) @binding(1) var<storage, read_write> output: array<u32>;
    @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) index: u32) {
        output[index] = input[index] + 1;
    }";

/// The number of passes, which is even.
#[derive(Clone, Copy)]
pub(crate) struct ComputeChain(pub(crate) u32);

pub(crate) struct Chain<G: Gpu> {
    pipeline: G::ComputePipeline,
    groups: [G::Group; 2],
    result: G::Buffer,
}

impl Workload for ComputeChain {
    const CLOCK: Clock = Clock::Cpu;
    const SUITS_TUNED_WGPU: bool = true;
    type State<G: Gpu> = Chain<G>;

    fn suits_blade(self) -> bool {
        true
    }

    fn prepare<G: Gpu>(self, gpu: &mut G) -> Result<Chain<G>> {
        let layout = gpu.layout(&[Binding::Input, Binding::Output])?;
        let result = buffer_of(gpu, Usage::Storage, &[0; WORDS])?;
        let other = buffer_of(gpu, Usage::Storage, &[0; WORDS])?;
        let whole = |buffer| Resource::Buffer(buffer, 4 * WORDS as u64);
        let there = gpu.group(&layout, &[whole(&result), whole(&other)])?;
        let back = gpu.group(&layout, &[whole(&other), whole(&result)])?;
        Ok(Chain {
            pipeline: gpu.compute_pipeline(SHADER, &layout)?,
            groups: [there, back],
            result,
        })
    }

    fn frame<G: Gpu>(self, gpu: &mut G, chain: &mut Chain<G>, _: u32) -> Result<()> {
        let mut encoder = gpu.encoder()?;
        for group in chain.groups.iter().cycle().take(self.0 as usize) {
            gpu.compute_pass(&mut encoder, &chain.pipeline, group)?;
        }
        gpu.submit([encoder])
    }

    fn check<G: Gpu>(self, gpu: &mut G, chain: &mut Chain<G>, number: u32) -> Result<()> {
        expect_buffer(gpu, &chain.result, &[number * self.0; WORDS])
    }
}
