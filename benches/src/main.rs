//! Runs the benchmarks and prints their figures. It needs no file but a Vulkan driver.

use std::io::{self, Write};

use anyhow::Result;
use clap::{Parser, builder::PossibleValuesParser};
use drp2_benches::{BENCHMARKS, Figures, Setup};
use serde::Serialize;

/// Times drp2 beside wgpu and plain Vulkan. Each figure is the median time of a frame.
#[derive(Parser)]
struct Arguments {
    /// What to run; by default, everything
    #[arg(value_name = "WORKLOAD", value_parser = names())]
    workloads: Vec<String>,
    /// Print one JSON object a line instead of a table
    #[arg(long)]
    json: bool,
    /// Part of the name of the Vulkan adapter to use; by default, the best
    #[arg(long, value_name = "NAME")]
    adapter: Option<String>,
}

fn names() -> PossibleValuesParser {
    PossibleValuesParser::new(BENCHMARKS.iter().map(|benchmark| benchmark.name))
}

#[derive(Serialize)]
struct Row {
    workload: &'static str,
    #[serde(flatten)]
    figures: Figures,
}

const HEADINGS: [&str; 7] =
    ["workload", "ours ms", "session ms", "wgpu ms", "floor ms", "wgpu/ours", "ours/floor"];

impl Row {
    fn cells(&self) -> [String; 7] {
        let Figures { ours_ms, session_ms, wgpu_ms, floor_ms, .. } = self.figures;
        let time = |ms: Option<f64>| ms.map_or("-".to_owned(), |ms| format!("{ms:.4}"));
        let ratio = |ratio: Option<f64>| ratio.map_or("-".to_owned(), |it| format!("{it:.2}x"));
        [
            self.workload.to_owned(),
            time(Some(ours_ms)),
            time(session_ms),
            time(wgpu_ms),
            time(floor_ms),
            ratio(wgpu_ms.map(|wgpu_ms| wgpu_ms / ours_ms)),
            ratio(floor_ms.map(|floor_ms| ours_ms / floor_ms)),
        ]
    }
}

fn table_line([name, numbers @ ..]: [String; 7], adapter: &str) -> String {
    format!("{name:<16}{}  {adapter}", numbers.map(|cell| format!("{cell:>12}")).concat())
}

/// The contenders share one heap. If glibc gave back what one frees, whichever came next would pay
/// to fault it in again, which can take longer than its frame.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn keep_freed_memory() {
    // SAFETY: both values are within what glibc allows, and no other thread exists yet.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
    }
}

fn main() -> Result<()> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    keep_freed_memory();
    let Arguments { workloads, json, adapter } = Arguments::parse();
    let (setup, mut out) = (Setup { adapter, is_tiny: false }, io::stdout());
    if !json {
        writeln!(out, "{}", table_line(HEADINGS.map(str::to_owned), "adapter"))?;
    }
    let is_wanted = |name| workloads.is_empty() || workloads.iter().any(|wanted| wanted == name);
    for benchmark in BENCHMARKS.iter().filter(|benchmark| is_wanted(benchmark.name)) {
        let row = Row { workload: benchmark.name, figures: benchmark.run(&setup)? };
        match json {
            true => writeln!(out, "{}", serde_json::to_string(&row)?)?,
            false => writeln!(out, "{}", table_line(row.cells(), &row.figures.adapter))?,
        }
    }
    Ok(())
}
