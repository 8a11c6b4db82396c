//! Addition and subtraction.

use core::cmp::Ordering;
use core::hint::select_unpredictable as select;

use super::term::{Term, Word};
use super::wide::Wide;
use crate::format::{DOUBLE_WORD_PRECISION, Format, Round};
use crate::scalar::unpack::{Normal, rarely};
use crate::scalar::{Context, Float, Kind, Rounded};

#[allow(clippy::should_implement_trait, reason = "the operands are the arguments, not the context")]
impl Context {
    /// `a + b`, rounded once.
    ///
    /// ```
    /// use everyfloat::{Context, Flags, Float, Format};
    ///
    /// let sum = Context::new(Format::BF16).add(Float::from(256.0_f32), Float::from(1.5_f64));
    /// assert_eq!((sum.value.to_f64(), sum.flags), (258.0, Flags::INEXACT));
    /// ```
    #[inline(always)]
    pub fn add(self, a: Float, b: Float) -> Rounded {
        self.add_signed(a, b, false)
    }

    /// `a - b`, rounded once.
    #[inline(always)]
    pub fn sub(self, a: Float, b: Float) -> Rounded {
        self.add_signed(a, b, true)
    }

    /// C's `fdim`, the positive difference: `a - b` rounded once if `a` is above `b`, and +0 if it is not.
    pub fn fdim(self, a: Float, b: Float) -> Rounded {
        let is_at_most = self.operand(a).order(self.operand(b)).is_some_and(Ordering::is_le);
        if is_at_most { self.zero(false) } else { self.sub(a, b) }
    }

    #[inline(always)]
    fn add_signed(self, a: Float, b: Float, subtract: bool) -> Rounded {
        if let Some(a) = self.own_normal(a)
            && let Some(b) = self.own_normal(b)
        {
            return self.add_words(a, b, subtract);
        }
        self.add_any(a, b, subtract)
    }

    #[inline(always)]
    fn add_words<W: Word>(self, a: Normal<W>, b: Normal<W>, subtract: bool) -> Rounded {
        self.add_terms(a.term(), Term { negative: b.negative != subtract, ..b.term() })
    }

    #[inline(never)]
    fn add_any(self, a: Float, b: Float, subtract: bool) -> Rounded {
        if let Some(quad) = self.known_to_be(Format::F128)
            && let Some((a, b)) = quad.wide_pair(a, b)
        {
            return quad.add_words(a, b, subtract);
        }
        // Operands in the context's own format are here because one is not normal.
        if (a.format() != self.format() || b.format() != self.format())
            && self.suits_words()
            && let Some(a) = a.unpack_normal()
            && let Some(b) = b.unpack_normal()
        {
            return self.add_words(a, b, subtract);
        }
        if self.suits_words()
            && let Some(a) = self.finite_word(a)
            && let Some(b) = self.finite_word(b)
        {
            return self.add_words(a, b, subtract);
        }
        if self.suits_double_words()
            && let Some((a, b)) = self.wide_pair(a, b)
        {
            return self.add_words(a, b, subtract);
        }
        self.add_unpacked(a, b, subtract)
    }

    /// Takes any operands. It is apart from `add_any`, whose quick paths would otherwise pay for its registers.
    #[inline(never)]
    fn add_unpacked(self, a: Float, b: Float, subtract: bool) -> Rounded {
        let (x, mut y) = (self.operand(a), self.operand(b));
        y.negative ^= subtract;
        match (x.kind, y.kind) {
            (Kind::Nan { .. }, _) | (_, Kind::Nan { .. }) => self.first_nan(&[a, b]),
            (Kind::Infinite, Kind::Infinite) if x.negative != y.negative => self.invalid(),
            (Kind::Zero, Kind::Zero) => self.zero_sum(x.negative, y.negative),
            (Kind::Infinite, _) | (_, Kind::Zero) => self.pack(x),
            (_, Kind::Infinite) | (Kind::Zero, _) => self.pack(y),
            (Kind::Finite { significand: m, exponent: e }, Kind::Finite { significand: n, exponent: f }) => {
                let (x, y) = (Term::new(x.negative, m, e), Term::new(y.negative, n, f));
                match (x.narrow(self), y.narrow(self)) {
                    (Some(x), Some(y)) => self.add_terms(x.term(), y.term()),
                    _ if (m | n) >> DOUBLE_WORD_PRECISION == 0 && self.suits_double_words() => {
                        self.add_terms(x.aligned(1), y.aligned(1))
                    }
                    _ => self.add_terms::<Wide>(x.widen().aligned(1), y.widen().aligned(1)),
                }
            }
        }
    }

    /// The exactly zero sum of terms with these signs (IEEE 754-2019, 6.3).
    pub(crate) fn zero_sum(self, a: bool, b: bool) -> Rounded {
        self.zero(self.sign_of_zero_sum(a, b))
    }

    pub(crate) fn sign_of_zero_sum(self, a: bool, b: bool) -> bool {
        if a == b { a } else { self.rounding() == Round::Down }
    }

    /// Adds exact terms, each with one zero above its leading bit and at least three below its last.
    #[inline(always)]
    pub(super) fn add_terms<W: Word>(self, a: Term<W>, b: Term<W>) -> Rounded {
        // Bits fall off only if the exponents differ by more than 3. Then at most one leading bit
        // cancels, and the sticky bit stays below the round bit.
        let swap = (a.exponent < b.exponent) | ((a.exponent == b.exponent) & (a.significand < b.significand));
        let (larger, smaller) =
            (select(swap, b.significand, a.significand), select(swap, a.significand, b.significand));
        let (negative, exponent) = (select(swap, b.negative, a.negative), a.exponent.max(b.exponent));
        let smaller = smaller.shift_sticky(a.exponent.abs_diff(b.exponent));
        let significand = larger.add_or_sub(smaller, a.negative != b.negative);
        if significand == W::ZERO {
            rarely();
            return self.zero_sum(a.negative, b.negative);
        }
        Term { negative, significand, exponent }.round(self)
    }
}
