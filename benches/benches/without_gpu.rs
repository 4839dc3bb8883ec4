//! The benchmarks that need no GPU, under criterion, which compares a change with a saved baseline.

use criterion::{Criterion, criterion_group, criterion_main};
use drp2_benches::{BENCHMARKS, Setup};

fn validating(criterion: &mut Criterion) {
    for benchmark in BENCHMARKS.iter().filter(|each| each.name.starts_with("validate")) {
        let mut case = (benchmark.prepare)(&Setup::default()).expect("it can be prepared").ours;
        criterion.bench_function(benchmark.name, |bencher| {
            bencher.iter_custom(|frames| {
                (0..frames).map(|_| case.sample().expect("the frame is accepted")).sum()
            });
        });
    }
}

criterion_group!(benches, validating);
criterion_main!(benches);
