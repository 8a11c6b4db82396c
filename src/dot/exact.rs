//! Exact sums and dot products, rounded once.

use alloc::format;

use super::total::Total;
use crate::error::{Error, ErrorKind, Result};
use crate::format::Round;
use crate::scalar::{Context, Float, Kind, Rounded, Unpacked};

/// Positive factors of all the products, each a significand and an exponent. They come from tensor scales.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Scales {
    pub multiplier: Option<(u128, i32)>,
    pub divisor: Option<(u128, i32)>,
}

impl Scales {
    /// Rounds `products` × the multiplier / the divisor + `addend`, unless that is zero. The addend is finite.
    #[inline(always)]
    pub fn round(self, context: Context, products: &mut Total, addend: Unpacked) -> Option<Rounded> {
        self.multiplier.into_iter().for_each(|multiplier| products.scale(multiplier));
        if let Kind::Finite { significand, exponent } = addend.kind {
            let (divisor, by) = self.divisor.unwrap_or((1, 0));
            products.add_product(addend.negative, significand, divisor, exponent + by);
        }
        products.round(context, self.divisor)
    }

    /// The result for products that a kernel has added up, unless the sign of a zero depends on theirs.
    #[inline(always)]
    pub fn finish(
        self,
        context: Context,
        products: &mut Total,
        mut specials: Specials,
        addend: Option<Float>,
    ) -> Option<Rounded> {
        let addend = addend.map_or(Unpacked { negative: false, kind: Kind::Zero }, |addend| context.operand(addend));
        specials.note(addend, ONE);
        let rounds_down = context.rounding() == Round::Down;
        let is_decided = addend.negative == rounds_down || !matches!(addend.kind, Kind::Zero);
        let sum = specials.sum(context).or_else(|| self.round(context, products, addend));
        sum.or_else(|| is_decided.then(|| context.zero(rounds_down)))
    }
}

/// The terms that were not finite. It keeps no NaN's payload, which would depend on their order.
#[derive(Default)]
pub(super) struct Specials {
    /// By sign.
    pub infinities: [bool; 2],
    pub nan: bool,
    pub invalid: bool,
}

impl Specials {
    /// Takes the product of `a` and `b`, if it is not finite.
    #[inline]
    pub fn note(&mut self, a: Unpacked, b: Unpacked) {
        let signals = |kind| matches!(kind, Kind::Nan { signalling: true, .. });
        match (a.kind, b.kind) {
            (Kind::Nan { .. }, _) | (_, Kind::Nan { .. }) => {
                (self.nan, self.invalid) = (true, self.invalid || signals(a.kind) || signals(b.kind));
            }
            (Kind::Infinite, Kind::Zero) | (Kind::Zero, Kind::Infinite) => self.invalid = true,
            (Kind::Infinite, _) | (_, Kind::Infinite) => self.note_infinity(a.negative != b.negative),
            _ => {}
        }
    }

    pub fn note_infinity(&mut self, negative: bool) {
        self.infinities[usize::from(negative)] = true;
    }

    /// The sum, if these terms decide it.
    #[inline]
    pub fn sum(&self, context: Context) -> Option<Rounded> {
        match self.infinities {
            [true, true] => Some(context.invalid()),
            _ if self.invalid => Some(context.invalid()),
            _ if self.nan => Some(context.nan(context.arithmetic().negative_default_nan, 0)),
            [false, false] => None,
            [_, negative] => Some(context.infinity(negative)),
        }
    }
}

pub(super) const ONE: Unpacked = Unpacked { negative: false, kind: Kind::Finite { significand: 1, exponent: 0 } };

pub(super) fn check_lengths(a: &[Float], b: &[Float]) -> Result<()> {
    if a.len() == b.len() {
        return Ok(());
    }
    let message = format!("a dot product needs factors of one length, not of {} and {}", a.len(), b.len());
    Err(Error::new(ErrorKind::Mismatch, message))
}

impl Context {
    /// `a[0] × b[0] + a[1] × b[1] + … + c`, computed exactly and rounded once. The order of the terms changes nothing.
    ///
    /// With no products it is `c`, converted. Otherwise a NaN result is the default NaN, and invalid is raised for
    /// a signalling NaN, for zero times infinity, and for infinities of both signs.
    ///
    /// # Errors
    ///
    /// If the lengths differ.
    ///
    /// ```
    /// use everyfloat::{Context, Float, Format};
    ///
    /// let (a, b) = ([1e30_f32, 3.0, -1e30].map(Float::from), [1e30_f32, 0.5, 1e30].map(Float::from));
    /// assert_eq!(Context::new(Format::BF16).dot(&a, &b, Float::from(1.0_f32))?.value.to_f32(), 2.5);
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn dot(self, a: &[Float], b: &[Float], c: Float) -> Result<Rounded> {
        check_lengths(a, b)?;
        let mut factors = a.iter().zip(b).map(|(&a, &b)| [self.operand(a), self.operand(b)]);
        Ok(self.sum_of_products(&mut factors, Scales::default(), c))
    }

    /// The sum of `terms` and `c`, as [`dot`](Self::dot) gives it.
    pub fn sum(self, terms: &[Float], c: Float) -> Rounded {
        self.sum_of_products(&mut terms.iter().map(|&term| [self.operand(term), ONE]), Scales::default(), c)
    }

    pub(super) fn sum_of_products(
        self,
        factors: &mut dyn Iterator<Item = [Unpacked; 2]>,
        scales: Scales,
        c: Float,
    ) -> Rounded {
        let (addend, mut factors) = (self.operand(c), factors.peekable());
        if factors.peek().is_none() {
            return self.pack(addend);
        }
        let (mut total, mut specials, mut signs_differ) = (Total::default(), Specials::default(), false);
        specials.note(addend, ONE);
        for [a, b] in factors {
            let negative = a.negative != b.negative;
            signs_differ |= negative != addend.negative;
            match (a.kind, b.kind) {
                (Kind::Finite { significand: m, exponent: e }, Kind::Finite { significand: n, exponent: f }) => {
                    total.add_product(negative, m, n, e + f);
                }
                _ => specials.note(a, b),
            }
        }
        let sum = specials.sum(self).or_else(|| scales.round(self, &mut total, addend));
        sum.unwrap_or_else(|| self.zero_sum(addend.negative, addend.negative != signs_differ))
    }
}
