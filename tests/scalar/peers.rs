//! Conversion agrees with rustc_apfloat and half, apart from their known faults. Each exception
//! has a name, and a test that fails once the peer no longer needs it.

use everyfloat::{Context, Float, Format, NanEncoding, Round};
use half::{bf16, f16};
use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float as ApFloat, FloatConvert, Round as ApRound, Status};

use crate::reference::cases::{Random, boundary_codes, code_in_range};
use crate::reference::{INEXACT, INVALID, Model, OVERFLOW, Outcome, UNDERFLOW, Value, ones};

const SHARED_MODES: [(Round, ApRound); 5] = [
    (Round::NearestEven, ApRound::NearestTiesToEven),
    (Round::NearestAway, ApRound::NearestTiesToAway),
    (Round::TowardZero, ApRound::TowardZero),
    (Round::Up, ApRound::TowardPositive),
    (Round::Down, ApRound::TowardNegative),
];

fn inputs(from: Format, to: Format, random_count: usize) -> Vec<u128> {
    if from.bits() <= 8 {
        return (0..=ones(from.bits())).collect();
    }
    let mut random = Random::new(1);
    let mut codes = boundary_codes(from, to);
    codes.extend((0..random_count).map(|_| code_in_range(from, to, &mut random)));
    codes
}

fn apfloat<S: FloatConvert<T>, T: ApFloat>(code: u128, round: ApRound) -> Outcome {
    let converted = S::from_bits(code).convert_r(round, &mut false);
    let pairs = [
        (Status::INEXACT, INEXACT),
        (Status::UNDERFLOW, UNDERFLOW),
        (Status::OVERFLOW, OVERFLOW),
        (Status::INVALID_OP, INVALID),
    ];
    let raised = pairs.into_iter().filter(|&(status, _)| converted.status.contains(status));
    Outcome { code: converted.value.to_bits(), flags: raised.map(|(_, flag)| flag).sum() }
}

/// Why APFloat may differ from our result for a code.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Exception {
    /// It raises no overflow when the result is the largest value.
    NoOverflowAtLargest,
    /// It raises no underflow when a tiny result rounds up to the smallest normal.
    NoUnderflowAtSmallestNormal,
    /// It calls infinity into a format without one inexact, where we say invalid.
    LostInfinityIsInexact,
    /// It gives a payload to the NaN of a format that has none, so only the NaN is compared.
    PayloadOfPlainNan,
    /// It swaps up and down for a negative value that rounds onto the NaN code.
    SignIgnoredAtNanCode,
}

fn exception(
    input: &Value,
    from: Format,
    to: Format,
    round: Round,
    ours: Outcome,
    theirs: Outcome,
) -> Option<Exception> {
    let target = Model::of(to);
    let is_at = |rank| ours.code == target.code(input.is_negative(), rank);
    let differ_by = |flags| ours.code == theirs.code && ours.flags ^ theirs.flags == flags;
    if is_at(target.largest_rank()) && differ_by(OVERFLOW) && ours.flags & OVERFLOW != 0 {
        Some(Exception::NoOverflowAtLargest)
    } else if is_at(1 << target.fraction_bits) && differ_by(UNDERFLOW) && ours.flags & UNDERFLOW != 0 {
        Some(Exception::NoUnderflowAtSmallestNormal)
    } else if matches!(input, Value::Infinite { .. }) && !target.infinity && differ_by(INVALID | INEXACT) {
        Some(Exception::LostInfinityIsInexact)
    } else if input.is_nan()
        && from.nan_encoding() == NanEncoding::AllOnes
        && target.decode(theirs.code).is_nan()
        && target.decode(ours.code).is_nan()
    {
        Some(Exception::PayloadOfPlainNan)
    } else if matches!(round, Round::Up | Round::Down)
        && ours.flags & OVERFLOW != 0
        && ours.code.min(theirs.code) == target.largest_code(true)
        && Some(ours.code.max(theirs.code)) == target.nan_code(true, 0)
    {
        Some(Exception::SignIgnoredAtNanCode)
    } else {
        None
    }
}

fn compare_pair<S: FloatConvert<T>, T: ApFloat>(from: Format, to: Format, used: &mut Vec<Exception>) {
    for code in inputs(from, to, 2000) {
        let input = Model::of(from).decode(code);
        for (round, their_round) in SHARED_MODES {
            let ours = Context::new(to).with_rounding(round).convert(Float::from_bits(from, code)).into();
            let theirs = apfloat::<S, T>(code, their_round);
            if ours != theirs {
                let Some(exception) = exception(&input, from, to, round, ours, theirs) else {
                    panic!("{code:X} of {from:?} into {to:?}, {round:?}: {ours:?}, but APFloat has {theirs:?}");
                };
                if !used.contains(&exception) {
                    used.push(exception);
                }
            }
        }
    }
}

/// Compares all pairs of the listed formats.
macro_rules! compare_all {
    ($used:ident, $all:tt) => { compare_all!($used, $all, $all) };
    ($used:ident, [$($source:ty = $from:ident),*], $all:tt) => { $(compare_all!($used, $source, $from, $all);)* };
    ($used:ident, $source:ty, $from:ident, [$($target:ty = $to:ident),*]) => {
        $(compare_pair::<$source, $target>(Format::$from, Format::$to, &mut $used);)*
    };
}

#[test]
fn rustc_apfloat_agrees_on_every_pair_it_has() {
    let mut used = Vec::new();
    compare_all!(
        used,
        [
            Float8E5M2 = F8E5M2,
            Float8E4M3FN = F8E4M3FN,
            BFloat = BF16,
            Half = F16,
            Single = F32,
            Double = F64,
            X87DoubleExtended = F80,
            Quad = F128
        ]
    );
    assert_eq!(used.len(), 5, "only these exceptions are still needed: {used:?}");
}

fn ours(from: Format, to: Format, code: u128) -> u128 {
    Context::new(to).convert(Float::from_bits(from, code)).value.to_bits()
}

#[test]
fn half_agrees_on_widening_every_code() {
    for code in 0..=u16::MAX {
        let (half, brain) = (f16::from_bits(code), bf16::from_bits(code));
        assert_eq!(ours(Format::F16, Format::F32, code.into()), half.to_f32().to_bits().into(), "{code:X}");
        assert_eq!(ours(Format::F16, Format::F64, code.into()), half.to_f64().to_bits().into(), "{code:X}");
        assert_eq!(ours(Format::BF16, Format::F32, code.into()), brain.to_f32().to_bits().into(), "{code:X}");
        assert_eq!(ours(Format::BF16, Format::F64, code.into()), brain.to_f64().to_bits().into(), "{code:X}");
    }
}

#[test]
fn half_agrees_on_narrowing_f32() {
    for code in inputs(Format::F32, Format::F16, 200_000) {
        assert_eq!(
            ours(Format::F32, Format::F16, code),
            f16::from_f32(f32::from_bits(code as u32)).to_bits().into(),
            "{code:X}"
        );
    }
    for code in inputs(Format::F32, Format::BF16, 200_000) {
        assert_eq!(
            ours(Format::F32, Format::BF16, code),
            bf16::from_f32(f32::from_bits(code as u32)).to_bits().into(),
            "{code:X}"
        );
    }
}

/// half rounds or drops the low bits of an f64 first, so it is right only when they are zero.
#[test]
fn half_agrees_on_narrowing_f64_unless_it_rounds_twice() {
    type Narrow = fn(f64) -> u16;
    let narrowings: [(Format, Narrow); 2] =
        [(Format::F16, |x| f16::from_f64_const(x).to_bits()), (Format::BF16, |x| bf16::from_f64(x).to_bits())];
    for (to, narrow) in narrowings {
        let differs = |&code: &u128| ours(Format::F64, to, code) != narrow(f64::from_bits(code as u64)).into();
        let differing: Vec<_> = inputs(Format::F64, to, 100_000).into_iter().filter(differs).collect();
        assert_eq!(differing.iter().find(|&code| code & ones(32) == 0), None, "into {to:?}");
        assert!(!differing.is_empty(), "half no longer rounds twice into {to:?}");
    }
}

#[test]
fn the_processor_agrees_between_f32_and_f64() {
    // Rust leaves the payload of a converted NaN open.
    for code in inputs(Format::F64, Format::F32, 200_000) {
        let host = f64::from_bits(code as u64) as f32;
        if !host.is_nan() {
            assert_eq!(ours(Format::F64, Format::F32, code), host.to_bits().into(), "{code:X}");
            assert_eq!(ours(Format::F32, Format::F64, host.to_bits().into()), f64::from(host).to_bits().into());
        }
    }
}
