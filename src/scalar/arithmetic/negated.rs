//! The fused operations that change a sign first, under RISC-V's names, and the reciprocal.

use crate::format::Format;
use crate::scalar::{Context, Float, Rounded};

impl Context {
    /// `a` × `b` - `c`, rounded once.
    #[inline]
    pub fn fmsub(self, a: Float, b: Float, c: Float) -> Rounded {
        self.negated(c).map_or_else(|| self.invalid(), |c| self.fma(a, b, c))
    }

    /// -(`a` × `b`) + `c`, rounded once.
    #[inline]
    pub fn fnmsub(self, a: Float, b: Float, c: Float) -> Rounded {
        self.negated(a).map_or_else(|| self.invalid(), |a| self.fma(a, b, c))
    }

    /// -(`a` × `b`) - `c`, rounded once. An exact zero has the sign of that sum, which may not be the opposite of `fma`'s.
    #[inline]
    pub fn fnmadd(self, a: Float, b: Float, c: Float) -> Rounded {
        self.negated(c).map_or_else(|| self.invalid(), |c| self.fnmsub(a, b, c))
    }

    /// 1 / `x`.
    #[inline]
    pub fn recip(self, x: Float) -> Rounded {
        self.div(Float::from(1.0_f32), x)
    }

    /// The exact opposite of an operand, in a format that has it. Only an unsigned format of 128 bits has no such twin.
    #[inline]
    fn negated(self, x: Float) -> Option<Float> {
        let format = x.format();
        if x.is_nan() && !(self.arithmetic().negates_nans && format.has_negative_zero()) {
            Some(x)
        } else if x.is_zero() && !format.has_negative_zero() {
            Some(Float::from(-0.0_f32))
        } else if format.is_signed() {
            Some(Float::from_code(format, x.to_bits() ^ format.sign_mask()))
        } else {
            let twin = Format::builder(format.exponent_bits(), format.precision()).bias(format.bias());
            let twin = twin.infinity(format.has_infinity()).nan(format.nan_encoding()).zero(format.has_zero());
            let twin = twin.explicit_leading_bit(format.has_explicit_leading_bit()).try_build().ok()?;
            Some(Float::from_code(twin, x.to_bits() | twin.sign_mask()))
        }
    }
}
