//! Operations on the exponent.

use super::round::FAR;
use super::{Context, Exact, Float, Kind, Rounded};

impl Context {
    /// `x` × 2^`n`, rounded once.
    pub fn scalbn(self, x: Float, n: i32) -> Rounded {
        let operand = self.operand(x);
        let Kind::Finite { significand, exponent } = operand.kind else { return self.pack(operand) };
        self.round_exact(Exact::new(operand.negative, significand, exponent + n.clamp(-FAR, FAR), false))
    }

    /// The exponent of the leading bit, which is floor(log2 |x|). Zero, infinity and NaN have none.
    #[inline(always)]
    pub fn ilogb(self, x: Float) -> Option<i32> {
        if let Some(x) = self.finite_word(x) {
            return Some(x.exponent + 63);
        }
        match self.operand(x).kind {
            Kind::Finite { significand, exponent } => Some(exponent + significand.ilog2() as i32),
            _ => None,
        }
    }

    /// Splits `x` into a fraction with a magnitude in [0.5, 1), which is then rounded, and a power of two.
    /// Zero, infinity and NaN come back converted, with the exponent 0.
    ///
    /// ```
    /// use everyfloat::{Context, Float, Format};
    ///
    /// let (fraction, exponent) = Context::new(Format::F16).frexp(Float::from(-48.0_f32));
    /// assert_eq!((fraction.value.to_f32(), exponent), (-0.75, 6));
    /// ```
    pub fn frexp(self, x: Float) -> (Rounded, i32) {
        let exponent = self.ilogb(x).map_or(0, |binade| binade + 1);
        (self.scalbn(x, -exponent), exponent)
    }
}
