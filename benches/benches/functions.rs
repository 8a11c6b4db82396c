//! The elementary functions, with the format chosen at run time, beside std's `f64` ones on the same values.
//!
//! Operands are normally distributed, and made positive for `log` and `pow`. Ours take codes and give
//! a code and flags.

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use everyfloat::{Context, Float, Format, Rounded};
use everyfloat_benches::data::normal;

/// Enough cases that the branch predictor cannot learn them.
const CASES: usize = 1 << 15;
const FORMATS: [Format; 6] = [Format::F8E4M3FN, Format::BF16, Format::F16, Format::F32, Format::F64, Format::F128];

fn race(
    criterion: &mut Criterion,
    name: &str,
    prepare: fn(f32) -> f32,
    ours: impl Fn(Context, Float) -> Rounded,
    theirs: impl Fn(f64) -> f64,
) {
    for format in FORMATS {
        let count = if format.bits() <= 32 { CASES } else { CASES / 32 };
        // The product fills a wider significand.
        let operand = |value: f32| Context::new(format).mul(prepare(value).into(), 0.987_654_321_f64.into()).value;
        let operands: Vec<Float> = normal(count).into_iter().map(operand).collect();
        let codes: Vec<u128> = operands.iter().map(|x| x.to_bits()).collect();
        let doubles: Vec<f64> = operands.iter().map(|x| x.to_f64()).collect();
        let mut group = criterion.benchmark_group(format!("{name} {format}"));
        group.throughput(Throughput::Elements(count as u64));
        group.bench_function("everyfloat", |bencher| {
            bencher.iter(|| {
                for &code in &codes {
                    let format = black_box(format);
                    let Rounded { value, flags } = ours(Context::new(format), Float::from_bits(format, code));
                    black_box((value.to_bits(), flags));
                }
            });
        });
        group.bench_function("std", |bencher| {
            bencher.iter(|| {
                for &x in &doubles {
                    black_box(theirs(x));
                }
            });
        });
    }
}

fn functions(criterion: &mut Criterion) {
    race(criterion, "exp", |x| x, Context::exp, f64::exp);
    race(criterion, "log", f32::abs, Context::log, f64::ln);
    race(criterion, "sin", |x| x, Context::sin, f64::sin);
    race(criterion, "tanh", |x| x, Context::tanh, f64::tanh);
    race(criterion, "atan", |x| x, Context::atan, f64::atan);
    race(criterion, "pow", f32::abs, |context, x| context.pow(x, x), |x| x.powf(x));
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).nresamples(2000).warm_up_time(Duration::from_millis(30)).measurement_time(Duration::from_millis(200));
    targets = functions
}
criterion_main!(benches);
