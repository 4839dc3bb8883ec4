//! Every benchmark: a name, a workload with its size, and who takes part.

use anyhow::{Context, Result};
use drp2::backend::Null;

use crate::{Figures, Lineup, Setup, scaling::Scaling, workloads::*};

/// One row of the results.
pub struct Benchmark {
    pub name: &'static str,
    /// Opens the devices and creates what the workload keeps.
    pub prepare: fn(&Setup) -> Result<Lineup>,
}

impl Benchmark {
    /// Measures each contender, and fails if any gives the wrong output.
    pub fn run(&self, setup: &Setup) -> Result<Figures> {
        (self.prepare)(setup).and_then(|lineup| lineup.measure(setup)).context(self.name)
    }

    const fn new(name: &'static str, prepare: fn(&Setup) -> Result<Lineup>) -> Self {
        Self { name, prepare }
    }
}

/// In the order of the table.
pub const BENCHMARKS: &[Benchmark] = &[
    Benchmark::new("draws-10k", |s| Lineup::on_gpu(s, draws(s, 10_000, 1_000, 10))),
    Benchmark::new("draws-100k", |s| Lineup::on_gpu(s, draws(s, 100_000, 1_000, 10))),
    Benchmark::new("dynamic-offsets", |s| Lineup::on_gpu(s, DynamicOffsets(s.size(10_000)))),
    Benchmark::new("static-replay", |s| {
        Lineup::on_gpu(s, StaticReplay(draws(s, 10_000, 1_000, 10)))
    }),
    Benchmark::new("compute-chain", |s| Lineup::on_gpu(s, ComputeChain(s.size(1_000)))),
    Benchmark::new("render-chain", |s| Lineup::on_gpu(s, RenderChain(s.size(1_000)))),
    Benchmark::new("churn", |s| Lineup::on_gpu(s, Churn(s.size(1_000)))),
    Benchmark::new("small-writes", |s| Lineup::on_gpu(s, SmallWrites(s.size(10_000)))),
    Benchmark::new("upload", |s| Lineup::on_gpu(s, Upload(s.size(256)))),
    Benchmark::new("readback", |s| Lineup::on_gpu(s, Readback(s.size(256)))),
    Benchmark::new("submits", |s| Ok(Lineup::on_gpu(s, submits(s, 1_000, false))?.by_session())),
    Benchmark::new("submits-separate", |s| Lineup::on_gpu(s, submits(s, 1_000, false))),
    Benchmark::new("submits-batched", |s| Lineup::on_gpu(s, submits(s, 1_000, true))),
    Benchmark::new("round-trip", |s| Lineup::on_gpu(s, submits(s, 1, false))),
    Benchmark::new("validate-10", |s| Lineup::validating(s, draws(s, 10_000, 10, 10))),
    Benchmark::new("validate-1000", |s| Lineup::validating(s, draws(s, 10_000, 1_000, 1_000))),
    Benchmark::new("frame-100", |s| long_run(s, 100)),
    Benchmark::new("frame-5000", |s| long_run(s, 5_000)),
    Benchmark::new("idle-4", |s| beside_idle(s, 4)),
    Benchmark::new("idle-100k", |s| beside_idle(s, 100_000)),
    Benchmark::new("entries-1", |s| with_entries(s, false)),
    Benchmark::new("entries-most", |s| with_entries(s, true)),
    Benchmark::new("threads-1", |s| on_threads(s, 1)),
    Benchmark::new("threads-2", |s| on_threads(s, 2)),
    Benchmark::new("threads-4", |s| on_threads(s, 4)),
    Benchmark::new("threads-8", |s| on_threads(s, 8)),
];

fn draws(setup: &Setup, count: u32, objects: u32, pipelines: u32) -> Draws {
    // A tiny frame still changes pipeline and object.
    let [objects, pipelines] = [objects, pipelines].map(|full| setup.size(full).max(2));
    Draws { count: setup.size(count), objects, pipelines }
}

fn submits(setup: &Setup, count: u32, in_one_call: bool) -> Submits {
    Submits { count: setup.size(count), in_one_call }
}

fn beside_idle(setup: &Setup, objects: u32) -> Result<Lineup> {
    Lineup::scaling(setup, Scaling { idle_objects: setup.size(objects), ..Scaling::of(2) })
}

fn with_entries(setup: &Setup, has_full_groups: bool) -> Result<Lineup> {
    Lineup::scaling(setup, Scaling { has_full_groups, ..Scaling::of(setup.size(2_000)) })
}

fn on_threads(setup: &Setup, threads: u32) -> Result<Lineup> {
    Lineup::scaling(setup, Scaling { threads: Some(threads), ..Scaling::of(setup.size(160_000)) })
}

fn long_run(setup: &Setup, frame: u32) -> Result<Lineup> {
    let workload = LongRun(draws(setup, 100, 10, 1));
    Ok(Lineup::without_gpu(setup, Null::new(), workload)?.at_frame(setup.size(frame)))
}
