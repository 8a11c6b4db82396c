//! From operands to estimates, and from an estimate to the result, if it decides that.

use super::number::Estimate;
use super::word::Word;
use crate::format::{Format, WORD_PRECISION};
use crate::scalar::{Context, Float, Kind, Rounded};

/// Up to this precision a narrow estimate comes first. In `decides`, it has a margin of 2^23 on each side of points that
/// are 2^(63 - precision) apart, so it fails to decide once in 2^(39 - precision) times.
const NARROW_PRECISION: u32 = 30;

/// A function of `Estimate`, for the narrow word and for the wide.
macro_rules! estimates {
    ($function:ident) => {
        ($crate::math::estimate::Estimate::<u64>::$function, $crate::math::estimate::Estimate::<u128>::$function)
    };
}
pub(in crate::math) use estimates;

/// An estimate with a bound on its relative error, which is 4ε × 2^`lost_bits`.
pub(in crate::math) struct Enclosure<W> {
    pub(super) estimate: Estimate<W>,
    pub(super) lost_bits: u32,
}

impl<W> From<Estimate<W>> for Enclosure<W> {
    #[inline(always)]
    fn from(estimate: Estimate<W>) -> Self {
        Self { estimate, lost_bits: 0 }
    }
}

impl<W: Word> Enclosure<W> {
    /// 4ε is 2^-`RIGHT_BITS`, so that many leading bits of a significand are right, give or take one in the last.
    const RIGHT_BITS: u32 = W::ACCURACY - 2;

    /// The test in `decides` looks at one word of the significand, which must reach below the error. A wide estimate has
    /// over 64 right bits, so its word starts after so many leading ones, and ends two bits below the error.
    const SKIPPED_BITS: u32 = if W::IS_WIDE { Self::RIGHT_BITS + 2 - 64 } else { 0 };

    /// Takes a step that keeps the relative error.
    #[inline(always)]
    pub(super) fn map(self, step: impl FnOnce(Estimate<W>) -> Estimate<W>) -> Self {
        Self { estimate: step(self.estimate), ..self }
    }

    /// Whether every value within the bound is inexact and rounds alike.
    ///
    /// With a precision of p, that holds unless a number of p + 1 bits lies within the bound. All below is counted in the
    /// last place of `window`:
    ///
    /// 1. The significand is under 2^(64 + `SKIPPED_BITS`), so its error is under `margin`. The window cuts off less than 1
    ///    more. So the true value is strictly between `window` - `margin` and `window` + 1 + `margin`.
    /// 2. A number of p + 1 bits has only zeros in the places of `tail`.
    /// 3. So the window's tail must be at least `margin` from zero, and more than that from wrapping around. Adding `margin`
    ///    moves both bad ends to below 2 × `margin`, where one comparison finds them.
    #[inline(always)]
    pub fn decides(&self, context: Context) -> bool {
        let window = (self.estimate.significand << Self::SKIPPED_BITS).top();
        let margin = 1 << (64 + Self::SKIPPED_BITS - Self::RIGHT_BITS + self.lost_bits);
        let tail = u64::MAX >> (context.format().precision() + 1).saturating_sub(Self::SKIPPED_BITS);
        window.wrapping_add(margin) & tail >= 2 * margin
    }

    /// The result, if the estimate `decides` it. The true value is then inexact, so the sticky bit is set.
    #[inline(always)]
    pub fn round(&self, context: Context) -> Rounded {
        let Estimate { negative, significand, binade } = self.estimate;
        // The top bit is set already. Saying so lets the compiler drop the rounder's count of leading zeros.
        context.in_registers(context.round_word(negative, significand.top() | 1 << 63, binade - 63, true))
    }
}

impl<W: Word> Estimate<W> {
    #[inline(always)]
    fn from_word(negative: bool, significand: u64, exponent: i32) -> Self {
        Self { negative, significand: W::leading(u128::from(significand) << 64), binade: exponent + 63 }
    }
}

impl Context {
    /// The operand, if a narrow estimate is worth trying.
    #[inline(always)]
    pub(in crate::math) fn narrow_operand(self, x: Float) -> Option<Estimate<u64>> {
        if self.format().precision() > NARROW_PRECISION {
            return None;
        }
        x.unpack_normal().map(|x| Estimate::from_word(x.negative, x.significand, x.exponent))
    }

    /// The operand, if a wide estimate is worth trying: it is finite and not zero, and both formats suit a word.
    #[inline(always)]
    pub(in crate::math) fn wide_operand(self, x: Float) -> Option<Estimate<u128>> {
        if self.format().precision() > WORD_PRECISION {
            return None;
        }
        // With a constant format, the usual operand comes apart by constant shifts.
        let is_double = x.format() == Format::F64;
        let normal =
            if is_double { Float::from_code(Format::F64, x.to_bits()).unpack_normal() } else { x.unpack_normal() };
        let (negative, significand, exponent) = match normal {
            Some(x) => (x.negative, x.significand, x.exponent),
            None => self.unusual_operand(x)?,
        };
        Some(Estimate::from_word(negative, significand, exponent))
    }

    /// The sign, significand and exponent of an operand that the quick path cannot unpack, such as a subnormal one.
    #[inline(never)]
    fn unusual_operand(self, x: Float) -> Option<(bool, u64, i32)> {
        let (operand, suits) = (self.operand(x), x.format().precision() <= WORD_PRECISION);
        let Kind::Finite { significand, exponent } = operand.kind else { return None };
        let zeros = (significand as u64).leading_zeros();
        suits.then(|| (operand.negative, (significand as u64) << zeros, exponent - zeros as i32))
    }
}
