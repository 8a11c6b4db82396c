//! The integers that balls are made of: two machine words at first, and then any size.

use core::ops::{AddAssign, Div, Shl, Shr, SubAssign};

use dashu_int::UBig;
use dashu_int::ops::BitTest;

pub(super) trait Natural:
    Clone
    + Ord
    + From<u128>
    + Into<UBig>
    + for<'a> AddAssign<&'a Self>
    + for<'a> SubAssign<&'a Self>
    + Div<u128, Output = Self>
    + Shl<usize, Output = Self>
    + Shr<usize, Output = Self>
{
    /// The value must fit.
    fn from_big(value: UBig) -> Self;

    fn length(&self) -> usize;

    /// The 32 bits from bit `start` up. There must be none above them.
    fn top(&self, start: usize) -> u64;

    /// The product over 2^`shift`, rounded down. It must fit.
    fn mul_shift(&self, other: &Self, shift: usize) -> Self;
}

impl Natural for u128 {
    fn from_big(value: UBig) -> Self {
        value.try_into().unwrap_or(Self::MAX)
    }

    #[inline]
    fn length(&self) -> usize {
        (Self::BITS - self.leading_zeros()) as usize
    }

    #[inline]
    fn top(&self, start: usize) -> u64 {
        (self >> start) as u64
    }

    /// The factors must be below 2^127, and the shift from 1 to 127.
    #[inline]
    fn mul_shift(&self, other: &Self, shift: usize) -> Self {
        let halves = |value: &Self| (value >> 64, *value as u64 as Self);
        let ((a, b), (c, d)) = (halves(self), halves(other));
        let middle = a * d + b * c + ((b * d) >> 64);
        (a * c + (middle >> 64)) << (128 - shift) | self.wrapping_mul(*other) >> shift
    }
}

impl Natural for UBig {
    fn from_big(value: UBig) -> Self {
        value
    }

    fn length(&self) -> usize {
        self.bit_len()
    }

    fn top(&self, start: usize) -> u64 {
        (self >> start).try_into().unwrap_or(u64::MAX)
    }

    fn mul_shift(&self, other: &Self, shift: usize) -> Self {
        (self * other) >> shift
    }
}
