//! The way into the rounder for exact results of any size.

use dashu_int::UBig;
use dashu_int::ops::{BitTest, DivRem};

use super::round::{Exact, FAR};
use super::{Context, Rounded};

impl Context {
    /// Rounds `significand` × 2^`exponent`, plus a little if `sticky`.
    ///
    /// The significand must not be zero. If `sticky`, it must be wider than the target's precision.
    pub(crate) fn round_big(self, negative: bool, significand: &UBig, exponent: i64, sticky: bool) -> Rounded {
        const KEPT: usize = 128 + 64;
        let length = significand.bit_len();
        let top = if length > KEPT { significand >> (length - KEPT) } else { significand << (KEPT - length) };
        let sticky = sticky || significand.trailing_zeros().is_some_and(|zeros| zeros + KEPT < length);
        let (low, high) = top.split_bits(64);
        let (high, low) = (u128::try_from(high).unwrap_or(u128::MAX), u64::try_from(low).unwrap_or(u64::MAX));
        let binade = exponent.saturating_add(length as i64 - 1).clamp((-FAR).into(), FAR.into()) as i32;
        self.round_exact(Exact { negative, binade, high, low: low | u64::from(sticky) })
    }

    /// Rounds `numerator` / `denominator` × 2^`exponent`. Neither may be zero.
    pub(crate) fn round_ratio(self, negative: bool, numerator: &UBig, denominator: &UBig, exponent: i64) -> Rounded {
        let wanted = self.format().precision() as usize + 2;
        let shift = (wanted + denominator.bit_len()).saturating_sub(numerator.bit_len());
        let (quotient, remainder) = (numerator << shift).div_rem(denominator);
        self.round_big(negative, &quotient, exponent.saturating_sub(shift as i64), !remainder.is_zero())
    }
}
