//! Scalar arithmetic beside rustc_apfloat. Our formats are chosen at run time; its are compiled in.
//!
//! Both take codes and give a code and flags. Operands are normally distributed, so in the 8-bit format
//! some operands and results are subnormal or zero, and some quotients overflow.

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use everyfloat::{Context, Float, Format, Rounded};
use everyfloat_benches::data::normal;
use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Quad, Single};
use rustc_apfloat::{Float as _, FloatConvert, StatusAnd};

/// Enough cases that the branch predictor cannot learn them.
const CASES: usize = 1 << 15;

fn cases(format: Format) -> Vec<[u128; 3]> {
    // The product of two f32 values fills a wider significand.
    let values = normal(3 * CASES);
    let code = |value: f32| Context::new(format).mul(value.into(), 0.987_654_321_f64.into()).value.to_bits();
    values.as_chunks::<3>().0.iter().map(|case| case.map(code)).collect()
}

/// Uses every bit of a result, in one word.
#[inline(always)]
fn consume(code: u128, flags: u8) {
    black_box(code as u64 ^ (code >> 64) as u64 ^ u64::from(flags));
}

fn race<P: rustc_apfloat::Float>(
    criterion: &mut Criterion,
    name: &str,
    (source, target): (Format, Format),
    ours: impl Fn(Context, Float, Float, Float) -> Rounded,
    theirs: impl Fn([u128; 3]) -> StatusAnd<P>,
) {
    let cases = cases(source);
    let mut group = criterion.benchmark_group(format!("{name} {target}"));
    group.throughput(Throughput::Elements(CASES as u64));
    group.bench_function("everyfloat", |bencher| {
        bencher.iter(|| {
            for &[a, b, c] in &cases {
                let (context, source) = (Context::new(black_box(target)), black_box(source));
                let operand = |code| Float::from_bits(source, code);
                let Rounded { value, flags } = ours(context, operand(a), operand(b), operand(c));
                consume(value.to_bits(), flags.bits());
            }
        });
    });
    group.bench_function("rustc_apfloat", |bencher| {
        bencher.iter(|| {
            for &case in &cases {
                let StatusAnd { value, status } = theirs(case);
                consume(value.to_bits(), status.bits());
            }
        });
    });
}

/// Every operation in the format `P`, and conversion into it from `S`.
fn operations<P: rustc_apfloat::Float, S: FloatConvert<P>>(criterion: &mut Criterion, format: Format, source: Format) {
    let (same, of) = ((format, format), P::from_bits);
    race(criterion, "add", same, |it, a, b, _| it.add(a, b), |[a, b, _]| of(a) + of(b));
    race(criterion, "mul", same, |it, a, b, _| it.mul(a, b), |[a, b, _]| of(a) * of(b));
    race(criterion, "div", same, |it, a, b, _| it.div(a, b), |[a, b, _]| of(a) / of(b));
    race(criterion, "fma", same, |it, a, b, c| it.fma(a, b, c), |[a, b, c]| of(a).mul_add(of(b), of(c)));
    race(
        criterion,
        "convert",
        (source, format),
        |it, a, _, _| it.convert(a),
        |[a, ..]| S::from_bits(a).convert(&mut false),
    );
}

fn arithmetic(criterion: &mut Criterion) {
    operations::<Single, Double>(criterion, Format::F32, Format::F64);
    operations::<Double, Single>(criterion, Format::F64, Format::F32);
    let narrow = |[a, ..]: [u128; 3]| -> StatusAnd<Double> { Quad::from_bits(a).convert(&mut false) };
    race(criterion, "narrow", (Format::F128, Format::F64), |it, a, _, _| it.convert(a), narrow);
    operations::<BFloat, Single>(criterion, Format::BF16, Format::F32);
    operations::<Float8E4M3FN, Single>(criterion, Format::F8E4M3FN, Format::F32);
    operations::<Quad, Double>(criterion, Format::F128, Format::F64);
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).nresamples(2000).warm_up_time(Duration::from_millis(30)).measurement_time(Duration::from_millis(200));
    targets = arithmetic
}
criterion_main!(benches);
