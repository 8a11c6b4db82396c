//! Exact values, free of any format.

use std::cmp::Ordering;

use dashu_int::ops::{BitTest, DivRem, UnsignedAbs};
use dashu_int::{IBig, Sign, UBig};

/// What a code means, or the exact result of an operation.
#[derive(Clone, Debug)]
pub enum Value {
    /// `fraction` is the fraction field moved to the top of 128 bits, or zero without payloads.
    Nan {
        negative: bool,
        signalling: bool,
        fraction: u128,
    },
    Infinite {
        negative: bool,
    },
    Zero {
        negative: bool,
    },
    Finite {
        negative: bool,
        magnitude: Magnitude,
    },
}

impl Value {
    /// The result of an invalid operation.
    pub const DEFAULT_NAN: Self = Self::Nan { negative: false, signalling: false, fraction: 0 };

    /// `significand` x 2^`exponent`. Zero is positive.
    pub fn dyadic(significand: impl Into<IBig>, exponent: i64) -> Self {
        Self::rational(significand, UBig::ONE, exponent)
    }

    /// `numerator` / `denominator` x 2^`exponent`. Zero is positive.
    pub fn rational(numerator: impl Into<IBig>, denominator: impl Into<UBig>, exponent: i64) -> Self {
        let numerator = numerator.into();
        if numerator.is_zero() {
            return Self::Zero { negative: false };
        }
        Self::Finite {
            negative: numerator.sign() == Sign::Negative,
            magnitude: Magnitude { numerator: numerator.unsigned_abs(), denominator: denominator.into(), exponent },
        }
    }

    pub fn is_nan(&self) -> bool {
        matches!(self, Self::Nan { .. })
    }

    pub fn is_zero(&self) -> bool {
        matches!(self, Self::Zero { .. })
    }

    pub fn is_negative(&self) -> bool {
        let (Self::Nan { negative, .. }
        | Self::Infinite { negative }
        | Self::Zero { negative }
        | Self::Finite { negative, .. }) = self;
        *negative
    }

    /// The order of the real line, where the zeros are equal and a NaN has no place.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        let region = |value: &Self| {
            let distance = match value {
                Self::Nan { .. } => return None,
                Self::Zero { .. } => 0,
                Self::Finite { .. } => 1,
                Self::Infinite { .. } => 2,
            };
            Some(if value.is_negative() { -distance } else { distance })
        };
        let by_region = region(self)?.cmp(&region(other)?);
        Some(by_region.then_with(|| match (self, other) {
            (Self::Finite { negative: false, magnitude: a }, Self::Finite { magnitude: b, .. }) => a.compare(b),
            (Self::Finite { magnitude: a, .. }, Self::Finite { magnitude: b, .. }) => b.compare(a),
            _ => Ordering::Equal,
        }))
    }
}

/// The positive number `numerator` / `denominator` x 2^`exponent`.
#[derive(Clone, Debug)]
pub struct Magnitude {
    pub numerator: UBig,
    pub denominator: UBig,
    pub exponent: i64,
}

impl Magnitude {
    pub fn dyadic(significand: impl Into<UBig>, exponent: i64) -> Self {
        Self { numerator: significand.into(), denominator: UBig::ONE, exponent }
    }

    /// floor(log2(self)).
    pub fn binade(&self) -> i64 {
        let excess = self.numerator.bit_len() as i64 - self.denominator.bit_len() as i64;
        let (whole, _) = self.divide(self.exponent + excess);
        self.exponent + excess - i64::from(whole.is_zero())
    }

    /// floor(self / 2^`power`), and whether that left a remainder.
    pub fn divide(&self, power: i64) -> (UBig, bool) {
        let (whole, remainder) = self.numerator_over(power - self.exponent);
        if self.denominator.is_one() {
            return (whole, remainder);
        }
        let (whole, rest) = whole.div_rem(&self.denominator);
        (whole, remainder || !rest.is_zero())
    }

    fn numerator_over(&self, power: i64) -> (UBig, bool) {
        let shift = power.unsigned_abs() as usize;
        if power <= 0 {
            (&self.numerator << shift, false)
        } else {
            let zeros = self.numerator.trailing_zeros().expect("a magnitude is positive");
            (&self.numerator >> shift, zeros < shift)
        }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        self.binade().cmp(&other.binade()).then_with(|| {
            let unit = self.exponent.min(other.exponent);
            let cross = |a: &Self, b: &Self| (&a.numerator * &b.denominator) << (a.exponent - unit) as usize;
            cross(self, other).cmp(&cross(other, self))
        })
    }
}
