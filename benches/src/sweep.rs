//! Sizes far from those of the table. The cost of an item should not depend on how many there are.

use anyhow::{Context, Result};
use drp2::backend::Null;
use serde::Serialize;

use crate::{
    Contender, Lineup, Setup,
    case::Clock,
    gpu::Numbering,
    scaling::Scaling,
    workloads::{Churn, Draws},
};

/// One workload at several sizes.
pub struct Series {
    /// What varies.
    pub name: &'static str,
    /// What a cost is for.
    pub item: &'static str,
    /// In rising order.
    pub sizes: &'static [u32],
    /// The workload at a size, and how many items a frame then has.
    prepare: fn(&Setup, u32) -> Result<(Lineup, u32)>,
}

/// The cost at one size.
#[derive(Debug, Serialize)]
pub struct Point {
    /// The name of its [`Series`].
    pub series: &'static str,
    /// The name of the adapter.
    pub adapter: String,
    /// One of the series' sizes.
    pub size: u32,
    /// The median time of a frame.
    pub frame_ms: f64,
    /// That time, shared among the frame's items.
    pub item_ns: f64,
}

impl Series {
    /// Measures one size, and fails if the output is wrong.
    pub fn run(&self, setup: &Setup, size: u32) -> Result<Point> {
        let measure = || {
            let (lineup, items) = (self.prepare)(setup, size)?;
            let figures = lineup.measure()?;
            let frame_ms = figures.ms(Contender::Ours).context("only `ours` takes part")?;
            let item_ns = 1e6 * frame_ms / f64::from(items);
            anyhow::Ok(Point {
                series: self.name,
                adapter: figures.adapter,
                size,
                frame_ms,
                item_ns,
            })
        };
        measure().with_context(|| format!("{} at {size}", self.name))
    }

    const fn new(
        name: &'static str,
        item: &'static str,
        sizes: &'static [u32],
        prepare: fn(&Setup, u32) -> Result<(Lineup, u32)>,
    ) -> Self {
        Self { name, item, sizes, prepare }
    }
}

const DRAWS: &[u32] = &[1, 10, 100, 1_000, 10_000, 100_000, 1_000_000];
const OBJECTS: &[u32] = DRAWS.split_at(1).1;

/// Those that name an order of ids run through a session on the null backend.
pub const SWEEP: &[Series] = &[
    Series::new("draws", "draw", DRAWS, |s, draws| scaling(s, Scaling::of(draws))),
    Series::new("idle-objects", "draw", OBJECTS, |s, idle_objects| {
        scaling(s, Scaling { idle_objects, ..Scaling::of(100) })
    }),
    Series::new("churned-objects", "object", OBJECTS.split_last().unwrap().1, |s, objects| {
        let churn = Churn::of_about(objects);
        Ok((Lineup::typed(s, churn, Clock::Cpu.on(s.adapter()?))?, churn.objects()))
    }),
    Series::new("threads", "draw", &[1, 2, 4, 8, 16], |s, threads| {
        scaling(s, Scaling { threads: Some(threads), ..Scaling::of(s.size(160_000)) })
    }),
    Series::new("use-dense", "draw", OBJECTS, |s, n| using(s, n, Numbering::Dense)),
    Series::new("use-scattered", "draw", OBJECTS, |s, n| using(s, n, Numbering::Scattered)),
    Series::new("use-descending", "draw", OBJECTS, |s, n| using(s, n, Numbering::Descending)),
    Series::new("churn-dense", "object", OBJECTS, |s, n| churning(s, n, Numbering::Dense)),
    Series::new("churn-scattered", "object", OBJECTS, |s, n| churning(s, n, Numbering::Scattered)),
    Series::new("churn-descending", "object", OBJECTS, |s, n| {
        churning(s, n, Numbering::Descending)
    }),
];

fn scaling(setup: &Setup, workload: Scaling) -> Result<(Lineup<'_>, u32)> {
    Ok((Lineup::scaling(setup, workload)?, workload.draws))
}

/// Draws among this many objects, using each about ten times or more.
fn using(setup: &Setup, objects: u32, numbering: Numbering) -> Result<(Lineup<'_>, u32)> {
    let of_each_kind = objects / 3;
    let count = setup.size(10_000).max(10 * of_each_kind);
    let draws = Draws { count, objects: of_each_kind, pipelines: 2, is_shuffled: false };
    Ok((Lineup::without_gpu(setup, Null::without_contents(), numbering, draws)?, count))
}

fn churning(setup: &Setup, objects: u32, numbering: Numbering) -> Result<(Lineup<'_>, u32)> {
    let churn = Churn::of_about(objects);
    Ok((Lineup::without_gpu(setup, Null::without_contents(), numbering, churn)?, churn.objects()))
}
