//! drp2 beside its peers and plain Vulkan, on the same work. `docs/performance.md` has the method.
//!
//! A workload is written once, against the small `Gpu` trait, and compiled for each contender. To
//! add one, put a file in `workloads` and a line in [`BENCHMARKS`].

mod case;
mod catalogue;
mod figures;
mod gpu;
mod lineup;
mod report;
mod scaling;
mod scenes;
mod setup;
mod sweep;
mod workloads;

pub use case::Case;
pub use catalogue::{BENCHMARKS, Benchmark};
pub use figures::{Contender, Figures, rounded};
pub use lineup::Lineup;
pub use report::Report;
pub use scenes::{SceneFigures, Scenes};
pub use setup::{Options, Setup};
pub use sweep::{Point, SWEEP, Series};
