//! The fused operations that change a sign first, under RISC-V's names, and the reciprocal.

use crate::scalar::{Context, Float, Rounded};

impl Context {
    /// `a` × `b` - `c`, rounded once.
    #[inline]
    pub fn fmsub(self, a: Float, b: Float, c: Float) -> Rounded {
        self.fma_negating([a, b, c], false, true)
    }

    /// -(`a` × `b`) + `c`, rounded once.
    #[inline]
    pub fn fnmsub(self, a: Float, b: Float, c: Float) -> Rounded {
        self.fma_negating([a, b, c], true, false)
    }

    /// -(`a` × `b`) - `c`, rounded once. An exact zero has the sign of that sum, which may not be the opposite of `fma`'s.
    #[inline]
    pub fn fnmadd(self, a: Float, b: Float, c: Float) -> Rounded {
        self.fma_negating([a, b, c], true, true)
    }

    /// 1 / `x`.
    #[inline]
    pub fn recip(self, x: Float) -> Rounded {
        self.div(Float::from(1.0_f32), x)
    }

    /// An operand's sign changes in its code where the format has the opposite of every value, and else after unpacking.
    #[inline]
    fn fma_negating(self, [a, b, c]: [Float; 3], negates_product: bool, negates_addend: bool) -> Rounded {
        let negated = |x: Float, is_negated: bool| {
            let format = x.format();
            if is_negated && format.has_negative_zero() && (!x.is_nan() || self.arithmetic().negates_nans) {
                (Float::from_code(format, x.to_bits() ^ format.sign_mask()), false)
            } else {
                (x, is_negated)
            }
        };
        match (negated(a, negates_product), negated(c, negates_addend)) {
            ((a, false), (c, false)) => self.fma(a, b, c),
            ((a, negates_product), (c, negates_addend)) => {
                self.fma_unpacked([a, b, c], negates_product, negates_addend)
            }
        }
    }
}
