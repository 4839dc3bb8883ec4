//! Every benchmark at a tiny size. Nothing is timed: each contender must give the right output.

use drp2_benches::{BENCHMARKS, Setup};

#[test]
fn every_contender_gives_the_right_output() -> anyhow::Result<()> {
    let setup = Setup { adapter: None, is_tiny: true };
    BENCHMARKS.iter().try_for_each(|benchmark| benchmark.run(&setup).map(drop))
}

#[test]
fn a_picture_that_was_never_drawn_fails_its_check() -> anyhow::Result<()> {
    let draws = BENCHMARKS.iter().find(|benchmark| benchmark.name == "draws-10k").unwrap();
    let mut case = (draws.prepare)(&Setup { adapter: None, is_tiny: true })?.ours;
    assert!(case.check().unwrap_err().to_string().contains("of the output is 0x00000000"));
    case.warm_up()?;
    case.check()
}
