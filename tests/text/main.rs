//! Literals in and digits out, against the exact reference and other libraries.

#[path = "../reference/mod.rs"]
mod reference;

mod literals;
mod peers;
mod shortest;

use dashu_int::{IBig, UBig};
use reference::Value;

/// `digits` x 10^`exponent`.
fn decimal(digits: impl Into<IBig>, exponent: i64) -> Value {
    let five = UBig::from(5_u8).pow(exponent.unsigned_abs() as usize);
    if exponent < 0 { Value::rational(digits, five, exponent) } else { Value::dyadic(digits.into() * five, exponent) }
}

/// The digits of a decimal literal as an integer, and the power of ten that they count.
fn split(text: &str) -> (IBig, i64) {
    let (significand, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (whole, fraction) = significand.split_once('.').unwrap_or((significand, ""));
    ([whole, fraction].concat().parse().unwrap(), exponent.parse::<i64>().unwrap() - fraction.len() as i64)
}

/// The exact value of a decimal literal.
fn value_of(text: &str) -> Value {
    match split(text) {
        (digits, _) if digits.is_zero() => Value::Zero { negative: text.starts_with('-') },
        (digits, exponent) => decimal(digits, exponent),
    }
}
