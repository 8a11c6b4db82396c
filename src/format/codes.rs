//! The codes of a format's limits and special values.
//!
//! A *magnitude* is a code without its sign and without any explicit leading bit. Magnitudes count
//! up through the finite values, so the next one is the next value.

use super::{Format, NanEncoding};

/// A mask of the lowest `count` bits, for a count from 0 to 128.
#[inline]
pub(crate) const fn low_bits(count: u32) -> u128 {
    // Two loads are much cheaper than a shift across two words, and any byte is an index without a check.
    const MASKS: &[u128; 256] = &{
        let (mut masks, mut count) = ([u128::MAX; 256], 0);
        while count < 128 {
            masks[count] = (1 << count) - 1;
            count += 1;
        }
        masks
    };
    MASKS[count as u8 as usize]
}

/// As `low_bits`, for a count of up to 64. The smaller table is cheaper to index.
#[inline(always)]
pub(crate) const fn low_word_bits(count: u32) -> u64 {
    const MASKS: &[u64; 256] = &{
        let (mut masks, mut count) = ([0; 256], 0);
        while count < masks.len() {
            masks[count] = low_bits(count as u32) as u64;
            count += 1;
        }
        masks
    };
    MASKS[count as u8 as usize]
}

impl Format {
    #[inline]
    pub(crate) const fn magnitude_mask(self) -> u128 {
        low_bits(self.exponent_bits() + self.fraction_bits())
    }

    /// The sign's bit in a code, or 0 if there is none.
    #[inline]
    pub(crate) const fn sign_mask(self) -> u128 {
        if self.is_signed() { low_bits(self.bits()) ^ low_bits(self.bits() - 1) } else { 0 }
    }

    /// How many of the highest magnitudes are infinity or NaN.
    #[inline]
    pub(super) const fn non_finite_magnitudes(self) -> u128 {
        match self.nan_encoding() {
            NanEncoding::Ieee => low_bits(self.fraction_bits()) + 1,
            NanEncoding::AllOnes => 1 + self.has_infinity() as u128,
            NanEncoding::NegativeZero | NanEncoding::None => self.has_infinity() as u128,
        }
    }

    #[inline]
    pub(crate) const fn largest_magnitude(self) -> u128 {
        self.magnitude_mask() - self.non_finite_magnitudes()
    }

    /// The code with this sign and magnitude. A sign that the format cannot hold is dropped.
    #[inline]
    pub(crate) const fn encode(self, negative: bool, magnitude: u128) -> u128 {
        let negative = negative && (magnitude != 0 || !matches!(self.nan_encoding(), NanEncoding::NegativeZero));
        let sign = if negative { self.sign_mask() } else { 0 };
        if !self.has_explicit_leading_bit() {
            return sign | magnitude;
        }
        let fraction_bits = self.fraction_bits();
        let field = magnitude >> fraction_bits;
        sign | (field << 1 | (field != 0) as u128) << fraction_bits | magnitude & low_bits(fraction_bits)
    }

    /// The quiet NaN with this sign and as much of a left-aligned fraction as fits. Without a NaN,
    /// the largest value.
    #[inline]
    pub(crate) const fn nan_code(self, negative: bool, payload: u128) -> u128 {
        match self.nan_encoding() {
            NanEncoding::Ieee => {
                let fraction = (payload | 1 << 127) >> (128 - self.fraction_bits());
                self.encode(negative, (self.largest_magnitude() + 1) | fraction)
            }
            NanEncoding::AllOnes => self.encode(negative, self.magnitude_mask()),
            NanEncoding::NegativeZero => self.sign_mask(),
            NanEncoding::None => self.largest_magnitude(),
        }
    }

    /// What lies past the largest value: infinity, else NaN, else the largest value itself.
    #[inline]
    pub(crate) const fn beyond_code(self, negative: bool) -> u128 {
        if self.has_infinity() {
            self.encode(negative, self.largest_magnitude() + 1)
        } else if self.has_nan() {
            self.nan_code(negative, 0)
        } else {
            self.encode(negative, self.largest_magnitude())
        }
    }
}
