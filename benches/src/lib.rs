//! drp2 beside wgpu and plain Vulkan, on the same work. `docs/speed.md` has the method.
//!
//! A workload is written once, against the small `Gpu` trait, and compiled for each contender. To
//! add one, put a file in `workloads` and a line in [`BENCHMARKS`].

mod case;
mod catalogue;
mod gpu;
mod lineup;
mod scaling;
mod workloads;

pub use case::Case;
pub use catalogue::{BENCHMARKS, Benchmark};
pub use lineup::{Figures, Lineup, Setup};
