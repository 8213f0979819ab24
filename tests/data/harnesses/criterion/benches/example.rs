use criterion::{black_box, criterion_group, criterion_main, Criterion, Throughput};
use std::time::Duration;

fn sum(count: u64) -> u64 {
    (0..count).map(black_box).sum()
}

fn quick() -> Criterion {
    Criterion::default()
        .warm_up_time(Duration::from_millis(10))
        .measurement_time(Duration::from_millis(50))
        .sample_size(10)
        .nresamples(1001)
        .without_plots()
}

fn benches(c: &mut Criterion) {
    c.bench_function("sum 10", |b| b.iter(|| sum(10)));

    let mut group = c.benchmark_group("a_group_with_a_long_name");
    group.throughput(Throughput::Bytes(8000));
    group.bench_function("bytes", |b| b.iter(|| sum(1000)));
    group.throughput(Throughput::Elements(1000));
    group.bench_function("elements", |b| b.iter(|| sum(1000)));
    group.finish();

    assert!(std::env::var("BREAK").is_err(), "no database");
}

criterion_group! { name = all; config = quick(); targets = benches }
criterion_main!(all);
