//! Sizing types, singly and in batch. The batch runs beside a plain loop with checked arithmetic.

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use everyfloat::{Measure, Sizer, Type};

/// Few enough that the counts and the sizes stay in cache.
const COUNTS: u64 = 4096;

fn singly(criterion: &mut Criterion) {
    for text in ["f32", "tensor<12xi79>", "tensor<8x128x64xcomplex<f32>>"] {
        let (parsed, mut group) = (text.parse::<Type>().unwrap(), criterion.benchmark_group(text));
        group.bench_function("size", |bencher| bencher.iter(|| black_box(&parsed).size_in_bits().unwrap()));
        group.bench_function("parse and size", |bencher| {
            bencher.iter(|| black_box(text).parse::<Type>().unwrap().size_in_bits().unwrap());
        });
    }
}

fn checked_loop(bits: u64, counts: &[u64], sizes: &mut [u64]) -> Option<()> {
    for (count, size) in counts.iter().zip(sizes) {
        *size = count.checked_mul(bits)?.div_ceil(8);
    }
    Some(())
}

fn in_batch(criterion: &mut Criterion) {
    let counts: Vec<u64> = (0..COUNTS).map(|index| index.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 24).collect();
    let mut sizes = vec![0; counts.len()];
    let (sizer, element) = (Sizer::new(), "i79".parse::<Type>().unwrap());
    let mut group = criterion.benchmark_group("batch");
    group.throughput(Throughput::Elements(COUNTS));
    group.bench_function("everyfloat", |bencher| {
        bencher.iter(|| {
            sizer.size_batch(black_box(&element), Measure::PackedBytes, &counts, black_box(&mut sizes)).unwrap();
        });
    });
    group.bench_function("checked loop", |bencher| {
        bencher.iter(|| checked_loop(black_box(79), &counts, black_box(&mut sizes)).unwrap());
    });
}

criterion_group! {
    name = benches;
    config = Criterion::default().warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_millis(800));
    targets = singly, in_batch
}
criterion_main!(benches);
