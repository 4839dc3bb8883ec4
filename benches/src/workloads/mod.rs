//! The workloads. Each makes a frame's output depend on its number, so stale output cannot pass.

mod churn;
mod compute_chain;
mod draws;
mod dynamic_offsets;
mod long_run;
mod picture;
mod readback;
mod render_chain;
mod small_writes;
mod static_replay;
mod submits;
mod upload;

use anyhow::{Result, bail};
use bytemuck::{cast_slice, cast_slice_mut};

pub(crate) use self::{
    churn::Churn, compute_chain::ComputeChain, draws::Draws, dynamic_offsets::DynamicOffsets,
    long_run::LongRun, readback::Readback, render_chain::RenderChain, small_writes::SmallWrites,
    static_replay::StaticReplay, submits::Submits, upload::Upload,
};
use crate::{
    case::Clock,
    gpu::{Gpu, Usage},
};

/// A kind of frame, with its size.
pub(crate) trait Workload: Copy + 'static {
    const CLOCK: Clock;
    /// Whether a session takes part.
    const SUITS_SESSION: bool = true;
    /// Whether wgpu has a faster way to do it than the ordinary one.
    const SUITS_TUNED_WGPU: bool = false;

    /// What is kept from frame to frame.
    type State<G: Gpu>;

    /// Whether blade takes part.
    #[cfg_attr(not(feature = "blade"), expect(dead_code))]
    fn suits_blade(self) -> bool {
        false
    }

    fn prepare<G: Gpu>(self, gpu: &mut G) -> Result<Self::State<G>>;

    /// What the application decides before frame `number`, off the clock.
    fn plan<G: Gpu>(self, _: &mut Self::State<G>, _number: u32) {}

    /// Records and submits frame `number`, counting from 1. The frame before it has completed.
    fn frame<G: Gpu>(self, gpu: &mut G, state: &mut Self::State<G>, number: u32) -> Result<()>;

    /// Fails unless frame `number`, the latest, has left what it should.
    fn check<G: Gpu>(self, gpu: &mut G, state: &mut Self::State<G>, number: u32) -> Result<()>;
}

/// The 32-bit words in a MiB.
const MIB: u32 = 1 << 18;

/// Gives `order` a new order for frame `number`, the same for every contender.
fn shuffle<T>(order: &mut [T], number: u32) {
    fastrand::Rng::with_seed(number.into()).shuffle(order);
}

fn buffer_of<G: Gpu>(gpu: &mut G, usage: Usage, words: &[u32]) -> Result<G::Buffer> {
    gpu.buffer_with(usage, cast_slice(words))
}

fn expect_buffer<G: Gpu>(gpu: &mut G, buffer: &G::Buffer, expected: &[u32]) -> Result<()> {
    let mut actual = vec![0_u32; expected.len()];
    gpu.read(buffer, cast_slice_mut(&mut actual))?;
    expect_words(&actual, expected.iter().copied())
}

fn expect_words(actual: &[u32], expected: impl Iterator<Item = u32>) -> Result<()> {
    match actual
        .iter()
        .zip(expected)
        .enumerate()
        .find(|(_, (actual, expected))| *actual != expected)
    {
        Some((index, (actual, expected))) => {
            bail!("word {index} of the output is {actual:#010x}, not {expected:#010x}")
        }
        None => Ok(()),
    }
}
