//! Counts of the values that a cast could not keep.

use core::ops::{Add, AddAssign};

use crate::scalar::{Flags, Float, Rounded};

/// How many values a [`Cast`](crate::Cast) lost outright, rather than just rounded.
///
/// One value can count twice: an overflow into `f8E4M3FN` also becomes NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Losses {
    pub(crate) overflowed: u64,
    pub(crate) became_nan: u64,
    pub(crate) flushed_to_zero: u64,
    pub(crate) became_finite: u64,
}

impl Losses {
    /// Finite values that rounded past the largest one, whatever they then became.
    pub fn overflowed(self) -> u64 {
        self.overflowed
    }

    /// Values that were not NaN, and now are.
    pub fn became_nan(self) -> u64 {
        self.became_nan
    }

    /// Finite values that were not zero, and now are.
    pub fn flushed_to_zero(self) -> u64 {
        self.flushed_to_zero
    }

    /// Infinities and NaNs that are now finite, as the target lacks them or the policy saturates.
    pub fn became_finite(self) -> u64 {
        self.became_finite
    }

    pub(crate) fn of(input: Float, result: Rounded) -> Self {
        Self {
            overflowed: result.flags.contains(Flags::OVERFLOW).into(),
            became_nan: (result.value.is_nan() && !input.is_nan()).into(),
            flushed_to_zero: (result.value.is_zero() && input.is_finite() && !input.is_zero()).into(),
            became_finite: (result.value.is_finite() && !input.is_finite()).into(),
        }
    }
}

impl Add for Losses {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            overflowed: self.overflowed + other.overflowed,
            became_nan: self.became_nan + other.became_nan,
            flushed_to_zero: self.flushed_to_zero + other.flushed_to_zero,
            became_finite: self.became_finite + other.became_finite,
        }
    }
}

impl AddAssign for Losses {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
