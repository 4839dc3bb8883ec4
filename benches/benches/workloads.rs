//! Every benchmark and contender under criterion, which compares a change with a saved baseline.

use std::{cell::LazyCell, time::Duration};

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use drp2_benches::{BENCHMARKS, Contender, Options, Setup};

fn workloads(criterion: &mut Criterion) {
    for benchmark in BENCHMARKS {
        let mut group = criterion.benchmark_group(benchmark.name);
        group.sampling_mode(SamplingMode::Flat).sample_size(20);
        group.warm_up_time(Duration::from_millis(500)).measurement_time(Duration::from_secs(2));
        // The peers do not change from one commit to the next, and `drp2-bench` has them.
        for &contender in benchmark.ours {
            let setup = Setup::new(Options { only: vec![contender], ..Options::BRIEF });
            // Lazy, so that a row that is filtered out opens no device.
            let mut lineup = LazyCell::new(|| {
                let mut lineup = (benchmark.prepare)(&setup).expect("it can be prepared");
                lineup.warm_up().expect("its output is right");
                lineup
            });
            group.bench_function(Contender::heading(contender), |bencher| {
                let case = lineup.case(contender).expect("the catalogue lists it");
                bencher.iter_custom(|frames| {
                    (0..frames).map(|_| case.sample().expect("the frame is accepted")).sum()
                });
                case.check().expect("its output is right");
            });
        }
    }
}

criterion_group!(benches, workloads);
criterion_main!(benches);
