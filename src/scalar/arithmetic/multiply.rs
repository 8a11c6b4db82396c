//! Multiplication, and fused multiply-add.

use super::term::Term;
use super::wide::Wide;
use crate::scalar::{Context, Flags, Float, Kind, Rounded, Unpacked};

#[inline(always)]
fn word_product(a: Term<u64>, b: Term<u64>) -> Term<u128> {
    Term::new(a.negative != b.negative, u128::from(a.significand) * u128::from(b.significand), a.exponent + b.exponent)
}

fn wide_product(a: Term<u128>, b: Term<u128>) -> Term<Wide> {
    let significand = Wide::product(a.significand, b.significand);
    Term { negative: a.negative != b.negative, significand, exponent: a.exponent + b.exponent }
}

/// What two operands multiply to.
enum Product {
    Nan,
    /// Zero times infinity.
    Invalid,
    /// Zero or infinity.
    Special(Unpacked),
    Factors(Term<u128>, Term<u128>),
}

#[allow(clippy::should_implement_trait, reason = "the operands are the arguments, not the context")]
impl Context {
    /// `a × b`, rounded once.
    #[inline]
    pub fn mul(self, a: Float, b: Float) -> Rounded {
        match (self.word(a), self.word(b)) {
            (Some(a), Some(b)) => word_product(a, b).round(self),
            _ => self.mul_any(a, b),
        }
    }

    /// `a × b + c`, rounded once. Zero times infinity raises invalid even if `c` is a quiet NaN.
    ///
    /// ```
    /// use everyfloat::{Context, Float, Format};
    ///
    /// let [a, b, c] = [0.1_f64, 10.0, -1.0].map(Float::from);
    /// assert_eq!(Context::new(Format::F64).fma(a, b, c).value.to_f64(), 2_f64.powi(-54));
    /// ```
    #[inline]
    pub fn fma(self, a: Float, b: Float, c: Float) -> Rounded {
        match (self.word(a), self.word(b), self.word(c)) {
            (Some(a), Some(b), Some(c)) => self.fma_words(a, b, c),
            _ => self.fma_any(a, b, c),
        }
    }

    #[inline(always)]
    fn fma_words(self, a: Term<u64>, b: Term<u64>, c: Term<u64>) -> Rounded {
        let product = word_product(a, b);
        match product.narrow(self) {
            Some(product) => self.sum(product, c),
            None => self.sum(product, c.widen()),
        }
    }

    #[inline(always)]
    fn product(self, a: Float, b: Float) -> Product {
        let (x, y) = (self.operand(a), self.operand(b));
        let negative = x.negative != y.negative;
        match (x.kind, y.kind) {
            (Kind::Nan { .. }, _) | (_, Kind::Nan { .. }) => Product::Nan,
            (Kind::Zero, Kind::Infinite) | (Kind::Infinite, Kind::Zero) => Product::Invalid,
            (Kind::Finite { significand: m, exponent: e }, Kind::Finite { significand: n, exponent: f }) => {
                Product::Factors(Term::new(x.negative, m, e), Term::new(y.negative, n, f))
            }
            (Kind::Finite { .. }, kind) | (kind, _) => Product::Special(Unpacked { negative, kind }),
        }
    }

    #[inline(never)]
    fn mul_any(self, a: Float, b: Float) -> Rounded {
        match self.product(a, b) {
            Product::Nan => self.first_nan(&[a, b]),
            Product::Invalid => self.invalid(),
            Product::Special(product) => self.pack(product),
            Product::Factors(x, y) => match (x.narrow(self), y.narrow(self)) {
                (Some(x), Some(y)) => word_product(x, y).round(self),
                _ => wide_product(x, y).round(self),
            },
        }
    }

    #[inline(never)]
    fn fma_any(self, a: Float, b: Float, c: Float) -> Rounded {
        let addend = self.operand(c);
        match (self.product(a, b), addend.kind) {
            (Product::Invalid, Kind::Nan { .. }) => self.pack(addend).raise(Flags::INVALID),
            (Product::Nan, _) | (_, Kind::Nan { .. }) => self.first_nan(&[a, b, c]),
            (Product::Invalid, _) => self.invalid(),
            (Product::Special(product), _) => match (product.kind, addend.kind) {
                (Kind::Infinite, Kind::Infinite) if product.negative != addend.negative => self.invalid(),
                (Kind::Infinite, _) => self.pack(product),
                (_, Kind::Zero) => self.zero_sum(product.negative, addend.negative),
                _ => self.pack(addend),
            },
            (Product::Factors(..), Kind::Infinite) => self.pack(addend),
            (Product::Factors(..), Kind::Zero) => self.mul_any(a, b),
            (Product::Factors(x, y), Kind::Finite { significand, exponent }) => {
                let z = Term::new(addend.negative, significand, exponent);
                match (x.narrow(self), y.narrow(self), z.narrow(self)) {
                    (Some(x), Some(y), Some(z)) => self.fma_words(x, y, z),
                    _ => self.sum(wide_product(x, y), z.widen()),
                }
            }
        }
    }
}
