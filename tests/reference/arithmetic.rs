//! Arithmetic on exact values, by IEEE 754's definitions. Nothing here rounds into a format.

use std::cmp::Ordering;

use dashu_int::ops::{BitTest, SquareRootRem};
use dashu_int::{IBig, UBig};
use everyfloat::Round;

use super::Value::{Finite, Infinite, Nan, Zero};
use super::{DIVIDE_BY_ZERO, INVALID, Magnitude, Value, to_integer};

/// A result before rounding, and the flags raised so far.
pub type Exact = (Value, u8);

const NO_RESULT: Exact = (Value::DEFAULT_NAN, INVALID);

/// A square root is found to this many bits, which is more than any format's precision plus one.
const ROOT_BITS: i64 = 140;

impl Value {
    pub fn with_sign(&self, sign: bool) -> Self {
        let mut value = self.clone();
        let (Nan { negative, .. } | Infinite { negative } | Zero { negative } | Finite { negative, .. }) = &mut value;
        *negative = sign;
        value
    }

    pub fn negated(&self) -> Self {
        self.with_sign(!self.is_negative())
    }

    pub fn is_infinite(&self) -> bool {
        matches!(self, Infinite { .. })
    }

    pub fn is_finite(&self) -> bool {
        matches!(self, Zero { .. } | Finite { .. })
    }

    /// A finite dyadic value as a multiple of 2^`unit`.
    fn in_units(&self, unit: i64) -> IBig {
        let Finite { negative, magnitude } = self else { return IBig::ZERO };
        assert!(magnitude.denominator.is_one());
        let multiple = IBig::from(&magnitude.numerator << (magnitude.exponent - unit) as usize);
        if *negative { -multiple } else { multiple }
    }
}

/// Invalid if any operand is a signalling NaN.
pub fn signals(operands: &[&Value]) -> u8 {
    if operands.iter().any(|value| matches!(value, Nan { signalling: true, .. })) { INVALID } else { 0 }
}

/// The first NaN, if there is one.
fn propagate(operands: &[&Value]) -> Option<Exact> {
    operands.iter().find(|value| value.is_nan()).map(|&nan| (nan.clone(), signals(operands)))
}

/// The mode decides only the sign of a zero sum (clause 6.3).
pub fn add(a: &Value, b: &Value, round: Round) -> Exact {
    let opposed = a.is_negative() != b.is_negative();
    let cancelled = Zero { negative: round == Round::Down };
    propagate(&[a, b]).unwrap_or_else(|| match (a, b) {
        (Infinite { .. }, Infinite { .. }) if opposed => NO_RESULT,
        (Zero { .. }, Zero { .. }) if opposed => (cancelled, 0),
        (Finite { magnitude: x, .. }, Finite { magnitude: y, .. }) => {
            let unit = x.exponent.min(y.exponent);
            let sum = a.in_units(unit) + b.in_units(unit);
            (if sum.is_zero() { cancelled } else { Value::dyadic(sum, unit) }, 0)
        }
        (Infinite { .. }, _) | (_, Zero { .. }) => (a.clone(), 0),
        _ => (b.clone(), 0),
    })
}

pub fn sub(a: &Value, b: &Value, round: Round) -> Exact {
    propagate(&[a, b]).unwrap_or_else(|| add(a, &b.negated(), round))
}

pub fn mul(a: &Value, b: &Value) -> Exact {
    let negative = a.is_negative() != b.is_negative();
    propagate(&[a, b]).unwrap_or_else(|| match (a, b) {
        (Infinite { .. }, Zero { .. }) | (Zero { .. }, Infinite { .. }) => NO_RESULT,
        (Infinite { .. }, _) | (_, Infinite { .. }) => (Infinite { negative }, 0),
        (Finite { magnitude: x, .. }, Finite { magnitude: y, .. }) => {
            let (numerator, denominator) = (&x.numerator * &y.numerator, &x.denominator * &y.denominator);
            (Value::rational(numerator, denominator, x.exponent + y.exponent).with_sign(negative), 0)
        }
        _ => (Zero { negative }, 0),
    })
}

fn reciprocal(value: &Value) -> Value {
    match *value {
        Nan { .. } => value.clone(),
        Zero { negative } => Infinite { negative },
        Infinite { negative } => Zero { negative },
        Finite { negative, magnitude: Magnitude { ref numerator, ref denominator, exponent } } => {
            Value::rational(denominator.clone(), numerator.clone(), -exponent).with_sign(negative)
        }
    }
}

pub fn div(a: &Value, b: &Value) -> Exact {
    let (quotient, flags) = mul(a, &reciprocal(b));
    (quotient, if matches!((a, b), (Finite { .. }, Zero { .. })) { DIVIDE_BY_ZERO } else { flags })
}

pub fn fma(a: &Value, b: &Value, c: &Value, round: Round) -> Exact {
    let (product, product_flags) = mul(a, b);
    let (sum, flags) = propagate(&[a, b, c]).unwrap_or_else(|| add(&product, c, round));
    (sum, flags | product_flags)
}

/// An irrational root becomes a nearby value that every format rounds in the same way.
pub fn sqrt(value: &Value) -> Exact {
    match value {
        Nan { .. } | Zero { .. } | Infinite { negative: false } => (value.clone(), 0),
        Finite { negative: false, magnitude } => {
            let unit = magnitude.binade().div_euclid(2) - ROOT_BITS;
            let (square, cut) = magnitude.divide(2 * unit);
            let (root, remainder) = square.sqrt_rem();
            (Value::dyadic(root * 2_u8 + u8::from(cut || !remainder.is_zero()), unit - 1), 0)
        }
        _ => NO_RESULT,
    }
}

pub fn rsqrt(value: &Value) -> Exact {
    match *value {
        Zero { negative } => (Infinite { negative }, DIVIDE_BY_ZERO),
        Infinite { negative: true } => NO_RESULT,
        _ => sqrt(&reciprocal(value)),
    }
}

/// a - n b, where n is a / b rounded to the nearest even integer, or else toward zero.
pub fn remainder(a: &Value, b: &Value, nearest: bool) -> Exact {
    propagate(&[a, b]).unwrap_or_else(|| match (a, b) {
        (Infinite { .. }, _) | (_, Zero { .. }) => NO_RESULT,
        (Finite { magnitude: x, negative }, Finite { magnitude: y, .. }) => {
            let unit = x.exponent.min(y.exponent);
            let [x, y]: [UBig; 2] = [a, b].map(|value| value.in_units(unit).into_parts().1);
            let quotient = &x / &y;
            let rest = x - &quotient * &y;
            let next = nearest && (&rest * 2_u8).cmp(&y).then(quotient.bit(0).cmp(&false)).is_gt();
            let rest = Value::dyadic(if next { IBig::from(rest) - y } else { rest.into() }, unit);
            (if *negative { rest.negated() } else { rest }, 0)
        }
        _ => (a.clone(), 0),
    })
}

pub fn integral(value: &Value, round: Round) -> Exact {
    match value {
        // With a fraction, a value of any format is below 2^128.
        Finite { negative, magnitude } if magnitude.exponent < 0 => {
            (Value::dyadic(to_integer(value, true, 130, round).0, 0).with_sign(*negative), 0)
        }
        _ => (value.clone(), 0),
    }
}

pub fn scalbn(value: &Value, power: i64) -> Value {
    let mut scaled = value.clone();
    if let Finite { magnitude, .. } = &mut scaled {
        magnitude.exponent += power;
    }
    scaled
}

pub fn ilogb(value: &Value) -> Option<i64> {
    if let Finite { magnitude, .. } = value { Some(magnitude.binade()) } else { None }
}

/// The operand on the `wanted` side of the other. If `numbers_win`, a lone NaN is passed over.
pub fn extreme(a: &Value, b: &Value, wanted: Ordering, numbers_win: bool) -> Exact {
    let first = match (a.is_nan(), b.is_nan()) {
        (true, true) => true,
        (false, false) => total_order(a, b) == wanted,
        (first_is_nan, _) => first_is_nan != numbers_win,
    };
    (if first { a } else { b }.clone(), signals(&[a, b]))
}

/// IEEE 754's totalOrder (clause 5.10).
pub fn total_order(a: &Value, b: &Value) -> Ordering {
    let nan_rank = |value: &Value| match *value {
        Nan { signalling, fraction, .. } => Some((!signalling, fraction << 1)),
        _ => None,
    };
    b.is_negative().cmp(&a.is_negative()).then_with(|| {
        a.compare(b).unwrap_or_else(|| {
            let outward = nan_rank(a).cmp(&nan_rank(b));
            if a.is_negative() { outward.reverse() } else { outward }
        })
    })
}

/// Whether a predicate of MLIR's `cmpf` holds of operands in this order.
pub fn holds(predicate: &str, order: Option<Ordering>) -> bool {
    match (predicate, order) {
        ("true", _) | ("ord", Some(_)) => true,
        ("false", _) | ("uno", Some(_)) => false,
        (_, None) => predicate.starts_with('u'),
        (_, Some(order)) => match &predicate[1..] {
            "eq" => order.is_eq(),
            "ne" => order.is_ne(),
            "lt" => order.is_lt(),
            "le" => order.is_le(),
            "gt" => order.is_gt(),
            "ge" => order.is_ge(),
            _ => panic!("the reference does not know the predicate {predicate}"),
        },
    }
}
