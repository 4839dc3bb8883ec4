//! Every benchmark at a tiny size. Nothing is timed: each contender must give the right output.

use drp2_benches::{BENCHMARKS, Contender, SWEEP, Setup};

#[test]
fn every_contender_gives_the_right_output() -> anyhow::Result<()> {
    let setup = Setup::tiny();
    for benchmark in BENCHMARKS {
        let figures = benchmark.run(&setup)?;
        let ours = [Contender::Ours, Contender::Session, Contender::OnWgpu].into_iter();
        assert!(ours.filter(|&it| figures.ms(it).is_some()).eq(benchmark.ours.iter().copied()));
        let [wgpu, on_wgpu] = [Contender::Wgpu, Contender::OnWgpu].map(|it| figures.ms(it));
        assert_eq!(wgpu.is_some(), on_wgpu.is_some(), "{figures:?}");
        if ["draws-10k", "compute-chain", "submits", "round-trip"].contains(&benchmark.name) {
            assert_eq!(figures.ms(Contender::Blade).is_some(), cfg!(feature = "blade"));
        }
    }
    Ok(())
}

#[test]
fn every_series_runs_at_its_smallest_sizes() -> anyhow::Result<()> {
    let setup = Setup::tiny();
    for series in SWEEP {
        for &size in &series.sizes[..2] {
            assert!(series.run(&setup, size)?.item_ns > 0.0);
        }
    }
    Ok(())
}

#[test]
fn a_picture_that_was_never_drawn_fails_its_check() -> anyhow::Result<()> {
    let draws = BENCHMARKS.iter().find(|benchmark| benchmark.name == "draws-10k").unwrap();
    let setup = Setup::tiny();
    let mut lineup = (draws.prepare)(&setup)?;
    let case = lineup.case(Contender::Ours).unwrap();
    assert!(case.check().unwrap_err().to_string().contains("of the output is 0x00000000"));
    case.warm_up()?;
    case.check()
}
