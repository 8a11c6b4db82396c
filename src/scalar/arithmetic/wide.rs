//! An unsigned integer of 384 bits: room for the product of two 128-bit significands, with guard bits.

#![allow(clippy::suspicious_arithmetic_impl, reason = "a shift across limbs is made of other operators")]

use core::ops::{Add, Shl, Shr, Sub};

/// The most significant limb comes first, so that the derived order is the numeric one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Wide(pub [u128; 3]);

impl Wide {
    #[inline]
    pub fn product(a: u128, b: u128) -> Self {
        let halves = |value: u128| (value >> 64, value & u128::from(u64::MAX));
        let ((a_high, a_low), (b_high, b_low)) = (halves(a), halves(b));
        let middle = |product: u128| Self([0, product >> 64, product << 64]);
        Self([0, a_high * b_high, a_low * b_low]) + middle(a_high * b_low) + middle(a_low * b_high)
    }

    /// The lowest 128 bits.
    #[inline]
    pub fn low(self) -> u128 {
        self.0[2]
    }

    #[inline]
    pub fn leading_zeros(self) -> u32 {
        match self.0 {
            [0, 0, low] => 256 + low.leading_zeros(),
            [0, middle, _] => 128 + middle.leading_zeros(),
            [high, ..] => high.leading_zeros(),
        }
    }
}

impl From<u128> for Wide {
    #[inline]
    fn from(value: u128) -> Self {
        Self([0, 0, value])
    }
}

impl Add for Wide {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        let (low, carry) = self.0[2].overflowing_add(other.0[2]);
        let (middle, first) = self.0[1].overflowing_add(other.0[1]);
        let (middle, second) = middle.overflowing_add(carry.into());
        Self([self.0[0] + other.0[0] + u128::from(first || second), middle, low])
    }
}

impl Sub for Wide {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        let (low, borrow) = self.0[2].overflowing_sub(other.0[2]);
        let (middle, first) = self.0[1].overflowing_sub(other.0[1]);
        let (middle, second) = middle.overflowing_sub(borrow.into());
        Self([self.0[0] - other.0[0] - u128::from(first || second), middle, low])
    }
}

impl Shl<u32> for Wide {
    type Output = Self;

    #[inline]
    fn shl(self, count: u32) -> Self {
        let [high, middle, low] = match (count / 128, self.0) {
            (0, limbs) => limbs,
            (1, [_, middle, low]) => [middle, low, 0],
            (_, [.., low]) => [low, 0, 0],
        };
        let join = |upper: u128, lower: u128| upper << (count % 128) | lower >> 1 >> (127 - count % 128);
        Self([join(high, middle), join(middle, low), join(low, 0)])
    }
}

impl Shr<u32> for Wide {
    type Output = Self;

    #[inline]
    fn shr(self, count: u32) -> Self {
        let [high, middle, low] = match (count / 128, self.0) {
            (0, limbs) => limbs,
            (1, [high, middle, _]) => [0, high, middle],
            (_, [high, ..]) => [0, 0, high],
        };
        let join = |upper: u128, lower: u128| lower >> (count % 128) | upper << 1 << (127 - count % 128);
        Self([join(0, high), join(high, middle), join(middle, low)])
    }
}
