//! Arithmetic on integers of up to 64 bits, which several dialects share.
//!
//! Each function takes the operands' values and their width. It gives the exact result or one with the same low bits, or
//! `None` where the dialects leave it undefined.

use super::row::Rule;

const fn unary(function: fn([i128; 3], u32) -> Option<i128>) -> Rule {
    Rule::Integer(1, function)
}

const fn binary(function: fn([i128; 3], u32) -> Option<i128>) -> Rule {
    Rule::Integer(2, function)
}

/// A sum of truth values is their "or".
pub(super) const ADD: Rule = binary(|[a, b, _], width| Some(if width == 1 { a | b } else { a + b }));
pub(super) const SUBTRACT: Rule = binary(|[a, b, _], _| Some(a - b));
pub(super) const MULTIPLY: Rule = binary(|[a, b, _], _| Some(a.wrapping_mul(b)));
pub(super) const DIVIDE: Rule = binary(|[a, b, _], width| quotient(a, b, width));
pub(super) const REMAINDER: Rule = binary(|[a, b, _], width| quotient(a, b, width).map(|it| a - it * b));
pub(super) const POWER: Rule = binary(|[a, b, _], _| power(a, b));
pub(super) const MAXIMUM: Rule = binary(|[a, b, _], _| Some(a.max(b)));
pub(super) const MINIMUM: Rule = binary(|[a, b, _], _| Some(a.min(b)));
pub(super) const CLAMP: Rule = Rule::Integer(3, |[least, x, most], _| Some(x.max(least).min(most)));
pub(super) const NEGATE: Rule = unary(|[a, ..], _| Some(-a));
pub(super) const ABS: Rule = unary(|[a, ..], _| Some(a.abs()));
pub(super) const SIGN: Rule = unary(|[a, ..], _| Some(a.signum()));
pub(super) const AND: Rule = binary(|[a, b, _], _| Some(a & b));
pub(super) const OR: Rule = binary(|[a, b, _], _| Some(a | b));
pub(super) const XOR: Rule = binary(|[a, b, _], _| Some(a ^ b));
pub(super) const NOT: Rule = unary(|[a, ..], _| Some(!a));
pub(super) const COUNT_ONES: Rule = unary(|[a, ..], width| Some(unsigned(a, width).count_ones().into()));
pub(super) const LEADING_ZEROS: Rule =
    unary(|[a, ..], width| Some((unsigned(a, width).leading_zeros() + width - 128).into()));
pub(super) const SHIFT_LEFT: Rule = binary(|[a, b, _], width| Some(a << places(b, width)?));
pub(super) const SHIFT_RIGHT: Rule = binary(|[a, b, _], width| Some(unsigned(a, width) >> places(b, width)?));
pub(super) const SHIFT_RIGHT_SIGNED: Rule =
    binary(|[a, b, _], width| Some(a << (128 - width) >> (128 - width) >> places(b, width)?));

fn unsigned(value: i128, width: u32) -> i128 {
    value & ((1 << width) - 1)
}

fn places(count: i128, width: u32) -> Option<u32> {
    u32::try_from(count).ok().filter(|&count| count < width)
}

/// Toward zero. The least signed integer has no opposite.
fn quotient(a: i128, b: i128, width: u32) -> Option<i128> {
    a.checked_div(b).filter(|_| (a, b) != (-1 << (width - 1), -1))
}

fn power(base: i128, exponent: i128) -> Option<i128> {
    let exponent = u64::try_from(exponent).ok().or((base.abs() == 1).then_some(exponent as u64))?;
    let step =
        |power: i128, bit: u32| power.wrapping_mul(power).wrapping_mul(if exponent >> bit & 1 == 1 { base } else { 1 });
    Some((0..u64::BITS - exponent.leading_zeros()).rev().fold(1, step))
}
