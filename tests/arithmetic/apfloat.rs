//! Arithmetic agrees with rustc_apfloat, apart from its known faults. Each exception has a name, and
//! the test fails once the peer no longer needs it.

use std::collections::BTreeSet;

use everyfloat::{Float, Format, Operation, Round};
use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float as ApFloat, Round as ApRound, Status};

use crate::compare::library;
use crate::operands::{Operands, exactly};
use crate::reference::{DIVIDE_BY_ZERO, INEXACT, INVALID, Model, OVERFLOW, Outcome, Settings, UNDERFLOW};

const SHARED_MODES: [(Round, ApRound); 5] = [
    (Round::NearestEven, ApRound::NearestTiesToEven),
    (Round::NearestAway, ApRound::NearestTiesToAway),
    (Round::TowardZero, ApRound::TowardZero),
    (Round::Up, ApRound::TowardPositive),
    (Round::Down, ApRound::TowardNegative),
];

pub const SHARED_OPERATIONS: [Operation; 12] = {
    use Operation::*;
    [Add, Sub, Mul, Div, Fma, Remainder, Fmod, Floor, Ceil, Trunc, Round, Roundeven]
};

type Peer = fn(Operation, [Float; 3], ApRound) -> Outcome;

/// The formats that APFloat has.
pub const PEERS: [(Format, Peer); 8] = [
    (Format::F8E5M2, apfloat::<Float8E5M2>),
    (Format::F8E4M3FN, apfloat::<Float8E4M3FN>),
    (Format::BF16, apfloat::<BFloat>),
    (Format::F16, apfloat::<Half>),
    (Format::F32, apfloat::<Single>),
    (Format::F64, apfloat::<Double>),
    (Format::F80, apfloat::<X87DoubleExtended>),
    (Format::F128, apfloat::<Quad>),
];

fn apfloat<T: ApFloat>(operation: Operation, operands: [Float; 3], round: ApRound) -> Outcome {
    let [a, b, c] = operands.map(|operand| T::from_bits(operand.to_bits()));
    // APFloat's is IEEE 754's roundToIntegralExact, which alone raises inexact.
    let integral = |round| {
        let result = a.round_to_integral(round);
        (result.status - Status::INEXACT).and(result.value)
    };
    let result = match operation {
        Operation::Add => a.add_r(b, round),
        Operation::Sub => a.sub_r(b, round),
        Operation::Mul => a.mul_r(b, round),
        Operation::Div => a.div_r(b, round),
        Operation::Fma => a.mul_add_r(b, c, round),
        Operation::Remainder => a.ieee_rem(b),
        Operation::Fmod => a.c_fmod(b),
        Operation::Floor => integral(ApRound::TowardNegative),
        Operation::Ceil => integral(ApRound::TowardPositive),
        Operation::Trunc => integral(ApRound::TowardZero),
        Operation::Round => integral(ApRound::NearestTiesToAway),
        Operation::Roundeven => integral(ApRound::NearestTiesToEven),
        _ => panic!("{operation} is not shared"),
    };
    let pairs = [
        (Status::INEXACT, INEXACT),
        (Status::UNDERFLOW, UNDERFLOW),
        (Status::OVERFLOW, OVERFLOW),
        (Status::DIV_BY_ZERO, DIVIDE_BY_ZERO),
        (Status::INVALID_OP, INVALID),
    ];
    let raised = pairs.into_iter().filter(|&(status, _)| result.status.contains(status));
    Outcome { code: result.value.to_bits(), flags: raised.map(|(_, flag)| flag).sum() }
}

/// Why APFloat may differ from our result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exception {
    /// It raises no overflow when the result is the largest value.
    NoOverflowAtLargest,
    /// It raises no underflow when a tiny result rounds up to the smallest normal.
    NoUnderflowAtSmallestNormal,
    /// It swaps up and down for a negative value that rounds onto the NaN code.
    SignIgnoredAtNanCode,
    /// Dividing by zero in a format without infinity raises divide by zero alone, where we add invalid.
    LostInfinityIsNotInvalid,
    /// For fma(0, infinity, NaN) it gives the default NaN, where we keep the operand. IEEE 754 allows both.
    InvalidProductHidesNan,
}

fn exception(settings: &Settings, operands: &[Float], ours: Outcome, theirs: Outcome) -> Option<Exception> {
    let target = Model::of(settings.format);
    let is_at = |rank| [false, true].iter().any(|&negative| ours.code == target.code(negative, rank));
    let lacks = |flag| ours.code == theirs.code && ours.flags == theirs.flags | flag;
    let both_nan = [ours, theirs].iter().all(|outcome| target.decode(outcome.code).is_nan());
    if is_at(target.largest_rank()) && lacks(OVERFLOW) {
        Some(Exception::NoOverflowAtLargest)
    } else if is_at(1 << target.fraction_bits) && lacks(UNDERFLOW) {
        Some(Exception::NoUnderflowAtSmallestNormal)
    } else if matches!(settings.round, Round::Up | Round::Down)
        && ours.flags & OVERFLOW != 0
        && ours.code.min(theirs.code) == target.largest_code(true)
        && Some(ours.code.max(theirs.code)) == target.nan_code(true, 0)
    {
        Some(Exception::SignIgnoredAtNanCode)
    } else if both_nan && !target.infinity && (ours.flags, theirs.flags) == (DIVIDE_BY_ZERO | INVALID, DIVIDE_BY_ZERO) {
        Some(Exception::LostInfinityIsNotInvalid)
    } else if let [a, b, addend] = operands
        && [(a, b), (b, a)].iter().any(|(zero, infinite)| zero.is_zero() && infinite.is_infinite())
        && addend.is_nan()
        && ours == (Outcome { flags: INVALID, ..settings.round(&exactly(*addend)) })
        && (Some(theirs.code), theirs.flags) == (target.nan_code(false, 0), INVALID)
    {
        Some(Exception::InvalidProductHidesNan)
    } else {
        None
    }
}

/// APFloat reads f80's invalid encodings in its own way.
pub fn is_canonical(x: &Float) -> bool {
    !x.format().has_explicit_leading_bit() || x.to_bits() >> 63 & 1 == 1 || !exactly(*x).is_nan()
}

/// Whether a shared operation takes a mode.
fn rounds(operation: Operation) -> bool {
    SHARED_OPERATIONS[..5].contains(&operation)
}

/// Compares one case in each mode, and notes the exceptions that it needs.
pub fn compare(peer: Peer, operation: Operation, triple: [Float; 3], used: &mut BTreeSet<Exception>) {
    for &(round, their_round) in &SHARED_MODES[..if rounds(operation) { 5 } else { 1 }] {
        let (operands, settings) =
            (&triple[..operation.arity()], Settings { round, ..Settings::new(triple[0].format()) });
        let (ours, theirs) = (library(operation, operands, &settings), peer(operation, triple, their_round));
        if ours != theirs {
            let Some(exception) = exception(&settings, operands, ours, theirs) else {
                panic!("{operation} of {operands:?}, {round}: {ours:?}, but APFloat has {theirs:?}");
            };
            used.insert(exception);
        }
    }
}

#[test]
fn rustc_apfloat_agrees_in_every_format_it_has() {
    let used = &mut BTreeSet::new();
    for (format, peer) in PEERS {
        let (mut source, model) = (Operands::new(3, format), Model::of(format));
        let invalid_product = [model.zero_code(false), model.infinity_code(false), model.nan_code(true, u128::MAX)];
        let triple = invalid_product.map(|code| Float::from_bits(format, code.unwrap_or(0)));
        compare(peer, Operation::Fma, triple, used);
        for _ in 0..3000 {
            let triple = source.triple([format; 3]);
            for operation in SHARED_OPERATIONS.into_iter().filter(|_| triple.iter().all(is_canonical)) {
                // APFloat's remainders take a step for each binade.
                if rounds(operation) || format.exponent_bits() <= 8 || source.random.below(8) == 0 {
                    compare(peer, operation, triple, used);
                }
            }
        }
    }
    assert_eq!(used.len(), 5, "only these exceptions are still needed: {used:?}");
}
