//! What a mismatch looks like, which decides its group, and how simple an example it makes.

use super::signature::{Field, rank, sign_extend};
use super::{Answer, Case, Checker};
use crate::scalar::{Class, Float};

/// What is wrong, and where. Both are phrases of the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Symptom {
    pub what: &'static str,
    pub place: &'static str,
}

impl Symptom {
    pub fn of(checker: &Checker, case: &Case, expected: &Answer) -> Self {
        let Case { signature, operands, answer: actual } = case;
        if actual.is_unknown {
            return Self { what: "unknown bits", place: "" };
        } else if actual.has_stray_bits {
            return Self { what: "stray bits outside the result's code", place: "" };
        }
        let difference = checker.first_difference(case, expected);
        let what = match difference {
            _ if expected.codes.len() != actual.codes.len() => "the wrong number of results",
            None => "the right result with the wrong flags",
            Some((Field::Float(format), expected, actual)) => {
                between(Float::from_code(format, expected), Float::from_code(format, actual))
            }
            Some((Field::Integer { bits: 1, signed: false }, ..)) => "the wrong truth value",
            Some(_) => "the wrong integer",
        };
        let result = match difference.or_else(|| Some((signature.results().next()?, *expected.codes.first()?, 0))) {
            Some((Field::Float(format), code, _)) => Some(Float::from_code(format, code)),
            _ => None,
        };
        let has = |wanted: fn(Float) -> bool| signature.floats(operands).any(wanted);
        let place = match result {
            _ if has(Float::is_nan) => ", for a NaN operand",
            _ if has(Float::is_infinite) => ", for an infinite operand",
            _ if has(|operand| operand.class() == Class::Subnormal) => ", for a subnormal operand",
            Some(result) if result.is_nan() => "",
            Some(result) if rank(result) >= signature.target.largest_magnitude() => ", at the top of the range",
            Some(result) if rank(result) <= rank(signature.target.smallest_normal()) => ", at the bottom of the range",
            _ => "",
        };
        Self { what, place }
    }
}

fn between(expected: Float, actual: Float) -> &'static str {
    let (wanted, got) = (rank(expected), rank(actual));
    let same_sign = expected.is_sign_negative() == actual.is_sign_negative();
    match (expected.is_nan(), actual.is_nan()) {
        (true, true) if expected.class() == Class::QuietNan && actual.class() == Class::SignallingNan => {
            "a signalling NaN in place of a quiet one"
        }
        (true, true) => "a NaN with other bits",
        (true, false) if actual.is_infinite() => "infinity in place of NaN",
        (true, false) => "a number in place of NaN",
        (false, true) if expected.is_infinite() => "NaN in place of infinity",
        (false, true) => "NaN in place of a number",
        _ if wanted == got && same_sign => "another code for the same value",
        _ if wanted == got && expected.is_zero() => "the wrong sign of zero",
        _ if wanted == got => "the wrong sign",
        _ if expected.is_infinite() => "a finite number in place of infinity",
        _ if actual.is_infinite() => "infinity in place of a finite number",
        _ if actual.is_zero() => "zero in place of a nonzero number",
        _ if same_sign && wanted.abs_diff(got) == 1 && got < wanted => "one step too near zero",
        _ if same_sign && wanted.abs_diff(got) == 1 => "one step too far from zero",
        _ => "a number more than one step away",
    }
}

/// Lower for operands with fewer significant bits, then exponents nearer 0, then fewer minus signs.
pub(super) fn complexity(case: &Case) -> [u32; 3] {
    let mut total = [0_u32; 3];
    for (field, &code) in case.signature.operands().zip(case.operands()) {
        let (negative, significand, exponent) = match field {
            Field::Float(format) => {
                let value = Float::from_code(format, code);
                value.decompose().unwrap_or((value.is_sign_negative(), 0, 0))
            }
            Field::Integer { bits, signed: true } => {
                (sign_extend(code, bits) < 0, sign_extend(code, bits).unsigned_abs(), 0)
            }
            Field::Integer { .. } => (false, code, 0),
        };
        if let Some(top) = significand.checked_ilog2() {
            total[0] = total[0].saturating_add(top + 1 - significand.trailing_zeros());
            total[1] = total[1].saturating_add((exponent + top as i32).unsigned_abs());
        }
        total[2] += u32::from(negative);
    }
    total
}
