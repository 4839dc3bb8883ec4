//! Every benchmark at a tiny size. Nothing is timed: each contender must give the right output.

use drp2_benches::{BENCHMARKS, Setup};

#[test]
fn every_contender_gives_the_right_output() -> anyhow::Result<()> {
    let setup = Setup { adapter: None, is_tiny: true };
    BENCHMARKS.iter().try_for_each(|benchmark| benchmark.run(&setup).map(drop))
}
