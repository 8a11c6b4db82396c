//! Upper bounds on magnitudes: a short float whose operations all round up.

use core::ops::{Add, Mul};

const BITS: u32 = 31;
/// Exponents stop here. At the top that means no bound at all.
const LIMIT: i64 = 1 << 40;

/// A number that is at least some magnitude, worth `significand` × 2^`exponent`.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    /// From 2^(`BITS` - 1) to 2^`BITS`, inclusive.
    significand: u64,
    exponent: i64,
}

impl Bound {
    /// The least bound, which stands for zero.
    pub const LEAST: Self = Self { significand: 1 << BITS, exponent: -LIMIT };
    pub const INFINITE: Self = Self { significand: 1 << BITS, exponent: LIMIT };

    /// A bound on `significand` × 2^`exponent`. The significand must not be zero.
    #[inline]
    pub fn new(significand: u64, exponent: i64) -> Self {
        let zeros = significand.leading_zeros();
        let exponent = exponent + i64::from(64 - BITS) - i64::from(zeros);
        Self { significand: (significand << zeros >> (64 - BITS)) + 1, exponent: exponent.clamp(-LIMIT, LIMIT) }
    }

    #[inline]
    pub fn power_of_two(exponent: i64) -> Self {
        Self::new(1, exponent)
    }

    /// An exponent whose power of two is above this bound.
    #[inline]
    pub fn ceiling(self) -> i64 {
        self.exponent + i64::from(self.significand.ilog2()) + 1
    }

    /// Multiplies by 2^`exponent`.
    #[inline]
    pub fn scale(self, exponent: i64) -> Self {
        self * Self::power_of_two(exponent)
    }
}

impl Add for Bound {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        let (large, small) = if self.exponent >= other.exponent { (self, other) } else { (other, self) };
        let aligned = (small.significand >> (large.exponent - small.exponent).min(63)) + 1;
        Self::new(large.significand + aligned, large.exponent)
    }
}

impl Mul for Bound {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        if self.exponent.max(other.exponent) == LIMIT {
            return Self::INFINITE;
        }
        Self::new(self.significand * other.significand, self.exponent + other.exponent)
    }
}
