//! The numbers in which functions are estimated: one double for `f32` lanes, and a pair of them for `f64` lanes.
//!
//! An operation on a pair is within 2^-100 of the result, or for a sum of its larger term, as long as nothing is near the
//! ends of the range. Those on one double are within 2^-52. Either is small beside ε, the error of a series.

use core::ops::{Add, Div, Mul, Neg, Sub};

use crate::map::kernel::{EITHER_SIDE, INEXACT, INWARD, WRONG};
use crate::vector::{Real, power_of_two};

/// `high` + `low`, where `high` is the nearest double to the sum. Unless it is a `PAIR`, `low` is zero.
#[derive(Clone, Copy)]
pub(super) struct Number<const PAIR: bool, const FUSED: bool> {
    pub high: f64,
    pub low: f64,
}

// `build/series.rs` makes these methods. Each is within ε of its function:
//
// | series | of | for |
// | --- | --- | --- |
// | `exp2` | (2^f - 1)/f | f from -1/2 to 1/2 |
// | `atanh` | 2 atanh(z)/z | z² up to (3 - 2√2)² |
// | `sine` | sin(πf)/f | f² up to 1/4 |
// | `atan` | atan(z)/z | z² up to (√2 - 1)² |
// | `erf` | erf(x)/x | x² up to 1/4 |
// | `whole_erf`, in one double only | erf(x)/x | t = x²/8 - 1, for x up to 4 |
// | `erfc` | (x + 4) e^(x²) erfc(x) | t = 1 - 8/(x + 4), for x from 1/2 to 28 |
#[allow(clippy::approx_constant, clippy::excessive_precision, reason = "the coefficients are computed")]
mod series {
    use super::Number;
    include!(concat!(env!("OUT_DIR"), "/series.rs"));
}

impl<const PAIR: bool, const FUSED: bool> Number<PAIR, FUSED> {
    pub const EPSILON: f64 = power_of_two(if PAIR { -69 } else { -41 });

    #[inline(always)]
    pub fn of(value: f64) -> Self {
        Self { high: value, low: 0.0 }
    }

    #[inline(always)]
    pub fn constant([high, low]: [f64; 2]) -> Self {
        Self { high, low: if PAIR { low } else { 0.0 } }
    }

    /// `a` × `b` + `c`, rounded once or twice.
    #[inline(always)]
    pub fn mad(a: f64, b: f64, c: f64) -> f64 {
        if FUSED { a.fused(b, c) } else { a * b + c }
    }

    /// The sum, which in a pair is exact.
    #[inline(always)]
    pub fn sum(a: f64, b: f64) -> Self {
        Self::constant(a.two_sum(b).into())
    }

    /// The product, which in a pair is exact.
    #[inline(always)]
    pub fn product(a: f64, b: f64) -> Self {
        Self::constant([a * b, a.excess::<FUSED>(b, a * b)])
    }

    /// The same sum, if `high` is the larger part or is zero.
    #[inline(always)]
    pub fn normalised(self) -> Self {
        let high = self.high + self.low;
        if PAIR { Self { high, low: self.low - (high - self.high) } } else { self }
    }

    #[inline(always)]
    fn loose_product(self, other: Self) -> Self {
        let Self { high, low } = Self::product(self.high, other.high);
        Self::constant([high, Self::mad(self.low, other.high, Self::mad(self.high, other.low, low))])
    }

    /// `self` × `x` + `term`, not normalised. With `LEADS`, the term is larger than the product.
    #[inline(always)]
    pub fn horner<const LEADS: bool>(self, x: Self, term: [f64; 2]) -> Self {
        let product = Self::product(self.high, x.high);
        let sum =
            if LEADS { Self::constant([term[0], product.high]).normalised() } else { Self::sum(term[0], product.high) };
        // The low part comes in last, so that the next step need not wait long for it.
        Self {
            high: sum.high,
            low: Self::mad(self.low, x.high, sum.low + (Self::mad(self.high, x.low, product.low) + term[1])),
        }
    }

    /// The product with a power of two, or with its negative.
    #[inline(always)]
    pub fn scaled(self, power: f64) -> Self {
        Self::constant([self.high * power, self.low * power])
    }

    #[inline(always)]
    pub fn or_if(self, condition: bool, other: Self) -> Self {
        Self::constant([if condition { other.high } else { self.high }, if condition { other.low } else { self.low }])
    }

    /// The negative, if `sign` has its sign bit set.
    #[inline(always)]
    pub fn times_sign(self, sign: f64) -> Self {
        let flip = |x: f64| f64::from_bits(x.to_bits() ^ sign.to_bits() & 1 << 63);
        Self::constant([flip(self.high), flip(self.low)])
    }

    /// The square root. That of zero is zero.
    #[inline(always)]
    pub fn root(self) -> Self {
        let high = self.high.root();
        let low = (self.low - high.excess::<FUSED>(high, self.high)) / (high + high + f64::MIN_POSITIVE);
        Self::constant([high, low]).normalised()
    }

    /// An estimate that is within so many ε of its function.
    #[inline(always)]
    pub fn within(self, epsilons: f64) -> Estimate<PAIR, FUSED> {
        Estimate { value: self, error: self.high.abs() * (epsilons * Self::EPSILON) }
    }
}

impl<const PAIR: bool, const FUSED: bool> Neg for Number<PAIR, FUSED> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::constant([-self.high, -self.low])
    }
}

impl<const PAIR: bool, const FUSED: bool> Add for Number<PAIR, FUSED> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let Self { high, low } = Self::sum(self.high, other.high);
        Self::constant([high, low + (self.low + other.low)]).normalised()
    }
}

impl<const PAIR: bool, const FUSED: bool> Add<f64> for Number<PAIR, FUSED> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: f64) -> Self {
        let Self { high, low } = Self::sum(self.high, other);
        Self::constant([high, low + self.low]).normalised()
    }
}

impl<const PAIR: bool, const FUSED: bool> Sub for Number<PAIR, FUSED> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

/// The product is not normalised, but its low part is still a few last places of the high one at most.
impl<const PAIR: bool, const FUSED: bool> Mul for Number<PAIR, FUSED> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        self.loose_product(other)
    }
}

impl<const PAIR: bool, const FUSED: bool> Mul<f64> for Number<PAIR, FUSED> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: f64) -> Self {
        let Self { high, low } = Self::product(self.high, other);
        Self::constant([high, Self::mad(self.low, other, low)])
    }
}

/// As the product.
impl<const PAIR: bool, const FUSED: bool> Div for Number<PAIR, FUSED> {
    type Output = Self;

    #[inline(always)]
    fn div(self, other: Self) -> Self {
        if !PAIR {
            return Self::of(self.high / other.high);
        }
        let reciprocal = 1.0 / other.high;
        let high = self.high * reciprocal;
        Self {
            high,
            low: Self::mad(-high, other.low, self.low - high.excess::<FUSED>(other.high, self.high)) * reciprocal,
        }
    }
}

/// An `f32` from this on has a note in its low bits.
pub(super) const NOTED: f64 = power_of_two(23);

/// A value with a bound on its error. It is NaN only where the function is, or for a NaN operand.
#[derive(Clone, Copy)]
pub(super) struct Estimate<const PAIR: bool, const FUSED: bool> {
    pub value: Number<PAIR, FUSED>,
    /// If it is negative, the high part is the lane, and this is minus the sum of its note and `NOTED`.
    pub error: f64,
}

impl<const PAIR: bool, const FUSED: bool> Estimate<PAIR, FUSED> {
    /// Whether the rounding test is still to judge it.
    #[inline(always)]
    pub fn is_open(self) -> bool {
        !(self.error < 0.0)
    }

    /// Where `condition` holds, the lane is `value`, with this note.
    #[inline(always)]
    pub fn settled(self, condition: bool, value: f64, note: u32) -> Self {
        let high = if condition { value } else { self.value.high };
        Self {
            value: Number { high, ..self.value },
            error: if condition { -(NOTED + f64::from(note)) } else { self.error },
        }
    }

    /// Where `condition` holds, the scalar operation is needed.
    #[inline(always)]
    pub fn doubted(self, condition: bool) -> Self {
        self.settled(condition, 1.0, WRONG)
    }

    /// Where `condition` holds in a pair, the result lies far beyond the largest double if it is `huge`, and otherwise far
    /// below the smallest.
    #[inline(always)]
    pub fn beyond(self, condition: bool, huge: bool) -> Self {
        self.settled(PAIR & condition & huge, f64::INFINITY, INEXACT | INWARD).settled(
            PAIR & condition & !huge,
            0.0,
            INEXACT,
        )
    }

    /// For a function that is x + O(x²). In a pair, a tiny operand is its own nearest result, and its square would underflow.
    #[inline(always)]
    pub fn near_identity(self, x: f64) -> Self {
        self.settled(PAIR & (x.abs() < power_of_two(-60)), x, EITHER_SIDE)
    }

    #[inline(always)]
    pub fn times_sign(self, sign: f64) -> Self {
        Self { value: self.value.times_sign(sign), ..self }
    }

    #[inline(always)]
    pub fn plus_error(self, more: f64) -> Self {
        Self { error: self.error + more, ..self }
    }
}
