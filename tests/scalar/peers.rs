//! Conversion agrees with rustc_apfloat and half, apart from their known faults. Each exception
//! has a name, and a test that fails once the peer no longer needs it.

use std::collections::BTreeSet;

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exception {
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

/// A source, a target, and APFloat's conversion between them.
type Pair = (Format, Format, fn(u128, ApRound) -> Outcome);

/// For each of the listed formats, its pair with each.
macro_rules! pairs {
    ($all:tt) => { pairs!($all, $all) };
    ([$($source:ty = $from:ident),*], $all:tt) => { [$(pairs!($source, $from, $all)),*] };
    ($source:ty, $from:ident, [$($target:ty = $to:ident),*]) => {
        [$((Format::$from, Format::$to, apfloat::<$source, $target>)),*]
    };
}

pub const APFLOAT_PAIRS: [[Pair; 8]; 8] = pairs!([
    Float8E5M2 = F8E5M2,
    Float8E4M3FN = F8E4M3FN,
    BFloat = BF16,
    Half = F16,
    Single = F32,
    Double = F64,
    X87DoubleExtended = F80,
    Quad = F128
]);

/// Compares one conversion in each mode, and notes the exceptions that it needs.
pub fn compare_apfloat((from, to, peer): Pair, code: u128, used: &mut BTreeSet<Exception>) {
    let input = Model::of(from).decode(code);
    for (round, their_round) in SHARED_MODES {
        let ours = Context::new(to).with_rounding(round).convert(Float::from_bits(from, code)).into();
        let theirs = peer(code, their_round);
        if ours != theirs {
            let Some(exception) = exception(&input, from, to, round, ours, theirs) else {
                panic!("{code:X} of {from:?} into {to:?}, {round:?}: {ours:?}, but APFloat has {theirs:?}");
            };
            used.insert(exception);
        }
    }
}

#[test]
fn rustc_apfloat_agrees_on_every_pair_it_has() {
    let used = &mut BTreeSet::new();
    for &pair in APFLOAT_PAIRS.as_flattened() {
        inputs(pair.0, pair.1, 2000).into_iter().for_each(|code| compare_apfloat(pair, code, used));
    }
    assert_eq!(used.len(), 5, "only these exceptions are still needed: {used:?}");
}

fn ours(from: Format, to: Format, code: u128) -> u128 {
    Context::new(to).convert(Float::from_bits(from, code)).value.to_bits()
}

/// A source, a target, and half's conversion between them.
type HalfPair = (Format, Format, fn(u64) -> u64);

pub const HALF_PAIRS: [HalfPair; 8] = [
    (Format::F16, Format::F32, |code| f16::from_bits(code as u16).to_f32().to_bits().into()),
    (Format::F16, Format::F64, |code| f16::from_bits(code as u16).to_f64().to_bits()),
    (Format::BF16, Format::F32, |code| bf16::from_bits(code as u16).to_f32().to_bits().into()),
    (Format::BF16, Format::F64, |code| bf16::from_bits(code as u16).to_f64().to_bits()),
    (Format::F32, Format::F16, |code| f16::from_f32(f32::from_bits(code as u32)).to_bits().into()),
    (Format::F32, Format::BF16, |code| bf16::from_f32(f32::from_bits(code as u32)).to_bits().into()),
    (Format::F64, Format::F16, |code| f16::from_f64_const(f64::from_bits(code)).to_bits().into()),
    (Format::F64, Format::BF16, |code| bf16::from_f64(f64::from_bits(code)).to_bits().into()),
];

/// Compares one conversion, and says whether half rounded twice. It rounds or drops the low bits of an f64 first, so
/// it may differ where those are not zero.
pub fn compare_half((from, to, peer): HalfPair, code: u128) -> bool {
    let (ours, theirs) = (ours(from, to, code), u128::from(peer(code as u64)));
    let rounded_twice = from == Format::F64 && code & ones(32) != 0 && ours.abs_diff(theirs) == 1;
    assert!(ours == theirs || rounded_twice, "{code:X} of {from:?} into {to:?}: {ours:X}, but half has {theirs:X}");
    rounded_twice
}

#[test]
fn half_agrees_unless_it_rounds_twice() {
    for pair @ (from, to, _) in HALF_PAIRS {
        let codes = if from.bits() == 16 { (0..=ones(16)).collect() } else { inputs(from, to, 200_000) };
        let rounded_twice = codes.into_iter().filter(|&code| compare_half(pair, code)).count();
        assert_eq!(rounded_twice > 0, from == Format::F64, "half no longer rounds twice into {to:?}");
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
