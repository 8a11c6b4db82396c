//! Exact complex products and quotients, with the infinities of C's Annex G.

use everyfloat::Round;

use super::Value;
use super::arithmetic::{add, div, mul, sub};

/// The real and imaginary parts.
pub type Complex = [Value; 2];

/// A complex value is infinite if either part is, even if the other is NaN.
pub fn is_infinite(z: &Complex) -> bool {
    z.iter().any(Value::is_infinite)
}

pub fn is_finite(z: &Complex) -> bool {
    z.iter().all(Value::is_finite)
}

pub fn is_zero(z: &Complex) -> bool {
    z.iter().all(Value::is_zero)
}

fn is_lost(z: &Complex) -> bool {
    z.iter().all(Value::is_nan)
}

/// The direction of an infinite value, with parts 0 and ±1; of any other, its parts with NaN as zero.
fn direction(z: &Complex) -> Complex {
    z.each_ref().map(|part| match is_infinite(z) || part.is_nan() {
        true => Value::dyadic(u8::from(part.is_infinite()), 0).with_sign(part.is_negative()),
        false => part.clone(),
    })
}

fn scaled(z: &Complex, factor: Value) -> Complex {
    z.each_ref().map(|part| mul(&factor, part).0)
}

fn plain_product([a, b]: &Complex, [c, d]: &Complex, round: Round) -> Complex {
    [sub(&mul(a, c).0, &mul(b, d).0, round).0, add(&mul(a, d).0, &mul(b, c).0, round).0]
}

pub fn product(z: &Complex, w: &Complex, round: Round) -> Complex {
    let plain = plain_product(z, w, round);
    if is_lost(&plain) && (is_infinite(z) || is_infinite(w)) {
        return scaled(&plain_product(&direction(z), &direction(w), round), Value::Infinite { negative: false });
    }
    plain
}

pub fn quotient(z: &Complex, w: &Complex, round: Round) -> Complex {
    let times_conjugate = |z: &Complex, [c, d]: &Complex| plain_product(z, &[c.clone(), d.negated()], round);
    let plain = times_conjugate(z, w).map(|part| div(&part, &norm(w)).0);
    if !is_lost(&plain) {
        plain
    } else if is_zero(w) {
        scaled(z, Value::Infinite { negative: w[0].is_negative() })
    } else if is_infinite(z) && is_finite(w) {
        scaled(&times_conjugate(&direction(z), w), Value::Infinite { negative: false })
    } else if is_finite(z) && is_infinite(w) {
        scaled(&times_conjugate(z, &direction(w)), Value::Zero { negative: false })
    } else {
        plain
    }
}

/// The square of the absolute value.
pub fn norm([a, b]: &Complex) -> Value {
    add(&mul(a, a).0, &mul(b, b).0, Round::NearestEven).0
}
