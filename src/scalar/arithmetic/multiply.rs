//! Multiplication, and fused multiply-add.

use core::hint::select_unpredictable as select;

use super::term::{Term, Word};
use super::wide::Wide;
use crate::scalar::unpack::Normal;
use crate::scalar::{Context, Exact, Float, Kind, Rounded, Unpacked};

/// The exact product, with one zero above its leading bit.
#[inline(always)]
fn word_product(a: Normal, b: Normal) -> Term<u128> {
    let (negative, exponent) = (a.negative != b.negative, a.exponent + b.exponent + 1);
    let product = u128::from(a.significand) * u128::from(b.significand >> 1);
    let short = product >> 126 == 0;
    Term::new(negative, select(short, product << 1, product), exponent - i32::from(short))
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
    #[inline(always)]
    pub fn mul(self, a: Float, b: Float) -> Rounded {
        if let Some(a) = self.own_normal(a)
            && let Some(b) = self.own_normal(b)
        {
            return self.mul_words(a, b);
        }
        self.mul_any(a, b)
    }

    /// `a × b + c`, rounded once. Zero times infinity raises invalid even if `c` is a quiet NaN.
    ///
    /// ```
    /// use everyfloat::{Context, Float, Format};
    ///
    /// let [a, b, c] = [0.1_f64, 10.0, -1.0].map(Float::from);
    /// assert_eq!(Context::new(Format::F64).fma(a, b, c).value.to_f64(), 2_f64.powi(-54));
    /// ```
    #[inline(always)]
    pub fn fma(self, a: Float, b: Float, c: Float) -> Rounded {
        if let Some(a) = self.own_normal(a)
            && let Some(b) = self.own_normal(b)
            && let Some(c) = self.own_normal(c)
        {
            return self.fma_words(a, b, c);
        }
        self.fma_any(a, b, c)
    }

    #[inline(always)]
    fn mul_words(self, a: Normal, b: Normal) -> Rounded {
        let product = u128::from(a.significand) * u128::from(b.significand);
        let (high, short) = ((product >> 64) as u64, product >> 127 == 0);
        // The bit that a short product's shift leaves out is far enough down to be sticky.
        let (significand, exponent) = (select(short, high << 1, high), a.exponent + b.exponent + 64 - i32::from(short));
        self.round_normal(Normal { negative: a.negative != b.negative, significand, exponent }, product as u64 != 0)
    }

    /// As `mul_words`, for significands of two words with their top bits set.
    #[inline(always)]
    fn mul_wide(self, a: Term<u128>, b: Term<u128>) -> Rounded {
        let Wide([high, low]) = Wide::product(a.significand, b.significand);
        let short = high >> 127 == 0;
        let (high, low) = (select(short, high << 1 | low >> 127, high), select(short, low << 1, low));
        let (binade, low) =
            (a.exponent + b.exponent + 255 - i32::from(short), ((low >> 64) as u64).jam(low as u64 != 0));
        self.round_inline(Exact { negative: a.negative != b.negative, binade, high, low })
    }

    #[inline(always)]
    fn fma_words(self, a: Normal, b: Normal, c: Normal) -> Rounded {
        let (product, c) = (word_product(a, b), c.term());
        if product.significand.trailing_zeros() >= 64 + 3 {
            let significand = (product.significand >> 64) as u64;
            self.add_terms(Term { negative: product.negative, significand, exponent: product.exponent + 64 }, c)
        } else {
            self.add_terms(product, Term::new(c.negative, u128::from(c.significand) << 64, c.exponent - 64))
        }
    }

    /// As `fma_words`. The significands end in four zeros or more, so the product has its guard bits.
    #[inline(always)]
    fn fma_wide(self, a: Normal<u128>, b: Normal<u128>, c: Normal<u128>) -> Rounded {
        let product = Wide::<2>::product(a.significand, b.significand >> 1);
        let short = u32::from(product.0[0] >> 126 == 0);
        let exponent = a.exponent + b.exponent + 1 - short as i32;
        let product = Term { negative: a.negative != b.negative, significand: product << short, exponent };
        self.add_terms(
            product,
            Term { negative: c.negative, significand: Wide([c.significand >> 1, 0]), exponent: c.exponent - 127 },
        )
    }

    #[inline(always)]
    fn product(self, a: Float, b: Float, is_negated: bool) -> Product {
        let (mut x, y) = (self.operand(a), self.operand(b));
        x.negative ^= is_negated;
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
        if self.suits_words()
            && let Some(a) = a.unpack_normal()
            && let Some(b) = b.unpack_normal()
        {
            return self.mul_words(a, b);
        }
        if let Some((a, b)) = self.wide_pair(a, b) {
            return self.mul_wide(
                Term::new(a.negative, a.significand, a.exponent),
                Term::new(b.negative, b.significand, b.exponent),
            );
        }
        match self.product(a, b, false) {
            Product::Nan => self.first_nan(&[a, b]),
            Product::Invalid => self.invalid(),
            Product::Special(product) => self.pack(product),
            Product::Factors(x, y) => self.mul_terms(x, y),
        }
    }

    #[inline(always)]
    fn mul_terms(self, x: Term<u128>, y: Term<u128>) -> Rounded {
        match (x.narrow(self), y.narrow(self)) {
            (Some(x), Some(y)) => self.mul_words(x, y),
            _ => self.mul_wide(x.aligned(0), y.aligned(0)),
        }
    }

    #[inline(never)]
    fn fma_any(self, a: Float, b: Float, c: Float) -> Rounded {
        if self.suits_words()
            && let Some(a) = a.unpack_normal()
            && let Some(b) = b.unpack_normal()
            && let Some(c) = c.unpack_normal()
        {
            return self.fma_words(a, b, c);
        }
        if let Some((a, b)) = self.wide_pair(a, b)
            && let Some(c) = c.unpack_wide()
        {
            return self.fma_wide(a, b, c);
        }
        self.fma_unpacked([a, b, c], false, false)
    }

    /// `a` × `b` + `c` for any operands, where the product and the addend may each change sign first. A NaN keeps its own.
    pub(super) fn fma_unpacked(self, [a, b, c]: [Float; 3], negates_product: bool, negates_addend: bool) -> Rounded {
        let mut addend = self.operand(c);
        addend.negative ^= negates_addend;
        match (self.product(a, b, negates_product), addend.kind) {
            (Product::Invalid, Kind::Nan { .. }) => self.invalid_product_plus(c),
            (Product::Nan, _) | (_, Kind::Nan { .. }) => self.fma_nan(a, b, c),
            (Product::Invalid, _) => self.invalid(),
            (Product::Special(product), _) => match (product.kind, addend.kind) {
                (Kind::Infinite, Kind::Infinite) if product.negative != addend.negative => self.invalid(),
                (Kind::Infinite, _) => self.pack(product),
                (_, Kind::Zero) => self.zero_sum(product.negative, addend.negative),
                _ => self.pack(addend),
            },
            (Product::Factors(..), Kind::Infinite) => self.pack(addend),
            (Product::Factors(x, y), Kind::Zero) => self.mul_terms(x, y),
            (Product::Factors(x, y), Kind::Finite { significand, exponent }) => {
                let z = Term::new(addend.negative, significand, exponent);
                match (x.narrow(self), y.narrow(self), z.narrow(self)) {
                    (Some(x), Some(y), Some(z)) => self.fma_words(x, y, z),
                    _ => self.add_terms(wide_product(x, y).aligned(1), z.widen().aligned(1)),
                }
            }
        }
    }
}
