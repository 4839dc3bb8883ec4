//! Every benchmark: a name, a workload with its size, and who takes part.

use anyhow::{Context, Result};
use drp2::backend::Null;

use crate::{
    Contender::{self, OnWgpu, Ours, Session},
    Figures, Lineup, Setup,
    case::Clock,
    gpu::Numbering,
    scaling::Scaling,
    workloads::*,
};

/// One row of the results.
pub struct Benchmark {
    /// As the command line and the table give it.
    pub name: &'static str,
    /// Which of drp2's own contenders take part.
    pub ours: &'static [Contender],
    /// Takes the devices and creates what the workload keeps.
    pub prepare: fn(&Setup) -> Result<Lineup>,
}

impl Benchmark {
    /// Measures each contender, and fails if any gives the wrong output.
    pub fn run(&self, setup: &Setup) -> Result<Figures> {
        let mut figures = (self.prepare)(setup).and_then(Lineup::measure).context(self.name)?;
        self.name.clone_into(&mut figures.workload);
        Ok(figures)
    }
}

const fn row(
    name: &'static str,
    ours: &'static [Contender],
    prepare: fn(&Setup) -> Result<Lineup>,
) -> Benchmark {
    Benchmark { name, ours, prepare }
}

const ALL: &[Contender] = &[Ours, Session, OnWgpu];
const BACKENDS: &[Contender] = &[Ours, OnWgpu];
const ONE: &[Contender] = &[Ours];

/// In the order of the table.
pub const BENCHMARKS: &[Benchmark] = &[
    row("draws-10k", ALL, |s| Lineup::on_gpu(s, draws(s, 10_000, 1_000, 10))),
    row("draws-10k-shuffled", ALL, |s| {
        Lineup::on_gpu(s, Draws { is_shuffled: true, ..draws(s, 10_000, 1_000, 10) })
    }),
    row("draws-100k", ALL, |s| Lineup::on_gpu(s, draws(s, 100_000, 1_000, 10))),
    row("dynamic-offsets", ALL, |s| dynamic_offsets(s, false)),
    row("dynamic-offsets-shuffled", ALL, |s| dynamic_offsets(s, true)),
    row("static-replay", ALL, |s| Lineup::on_gpu(s, StaticReplay(draws(s, 10_000, 1_000, 10)))),
    row("compute-chain", ALL, |s| Lineup::on_gpu(s, ComputeChain(s.size(1_000)))),
    row("compute-chain-wall", ALL, |s| by_wall(s, ComputeChain(s.size(1_000)))),
    row("render-chain", ALL, |s| Lineup::on_gpu(s, RenderChain(s.size(1_000)))),
    row("render-chain-wall", ALL, |s| by_wall(s, RenderChain(s.size(1_000)))),
    row("churn", ALL, |s| Lineup::on_gpu(s, Churn(s.size(1_000)))),
    row("small-writes", ALL, |s| Lineup::on_gpu(s, SmallWrites(s.size(10_000)))),
    row("upload", BACKENDS, |s| Lineup::on_gpu(s, Upload(s.size(256)))),
    row("readback", BACKENDS, |s| Lineup::on_gpu(s, Readback(s.size(256)))),
    row("submits", BACKENDS, |s| Lineup::in_batches(s, submits(s, 1_000, false))),
    row("submits-separate", ALL, |s| Lineup::on_gpu(s, submits(s, 1_000, false))),
    row("submits-batched", ALL, |s| Lineup::on_gpu(s, submits(s, 1_000, true))),
    row("round-trip", ALL, |s| Ok(Lineup::on_gpu(s, submits(s, 1, false))?.with_lead_in(4))),
    row("validate-10", ONE, |s| Lineup::validating(s, draws(s, 10_000, 10, 10))),
    row("validate-1000", ONE, |s| Lineup::validating(s, draws(s, 10_000, 1_000, 1_000))),
    row("frame-100", ONE, |s| long_run(s, 100)),
    row("frame-5000", ONE, |s| long_run(s, 5_000)),
    row("entries-1", ONE, |s| with_entries(s, false)),
    row("entries-most", ONE, |s| with_entries(s, true)),
];

fn draws(setup: &Setup, count: u32, objects: u32, pipelines: u32) -> Draws {
    // A tiny frame still changes pipeline and object.
    let [objects, pipelines] = [objects, pipelines].map(|full| setup.size(full).max(2));
    Draws { count: setup.size(count), objects, pipelines, is_shuffled: false }
}

fn dynamic_offsets(setup: &Setup, is_shuffled: bool) -> Result<Lineup<'_>> {
    Lineup::on_gpu(setup, DynamicOffsets { count: setup.size(10_000), is_shuffled })
}

fn by_wall(setup: &Setup, workload: impl Workload) -> Result<Lineup<'_>> {
    Lineup::on_gpu_by(setup, workload, Clock::Wall)
}

fn submits(setup: &Setup, count: u32, in_one_call: bool) -> Submits {
    Submits { count: setup.size(count), in_one_call }
}

fn with_entries(setup: &Setup, has_full_groups: bool) -> Result<Lineup<'_>> {
    Lineup::scaling(setup, Scaling { has_full_groups, ..Scaling::of(setup.size(2_000)) })
}

fn long_run(setup: &Setup, frame: u32) -> Result<Lineup<'_>> {
    let workload = LongRun(draws(setup, 100, 10, 1));
    let lineup = Lineup::without_gpu(setup, Null::new(), Numbering::Dense, workload)?;
    Ok(lineup.at_frame(setup.size(frame)))
}
