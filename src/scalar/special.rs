//! Zero, infinity and NaN as results, also in formats that lack them.

use super::unpack::Kind;
use super::{Context, Flags, Float, Rounded};
use crate::format::{InvalidProduct, Overflow, Propagation, Round};

impl Context {
    #[inline]
    pub(super) const fn with_code(self, code: u128) -> Rounded {
        Rounded { value: Float::from_code(self.format(), code), flags: Flags::NONE }
    }

    #[inline]
    pub(super) const fn with_magnitude(self, negative: bool, magnitude: u128) -> Rounded {
        self.with_code(self.format().encode(negative, magnitude))
    }

    /// Whether P3109's rules hold.
    #[inline(always)]
    pub(crate) const fn has_extended_reals(self) -> bool {
        self.has_profile() && self.profile_has_extended_reals()
    }

    #[cold]
    #[inline(never)]
    const fn profile_has_extended_reals(self) -> bool {
        self.arithmetic().extended_reals
    }

    /// The result for an exact zero.
    #[inline]
    pub(crate) const fn zero(self, negative: bool) -> Rounded {
        let negative = negative && !self.has_extended_reals();
        if self.format().has_zero() { self.with_magnitude(negative, 0) } else { self.lacking() }
    }

    /// The result for an exact infinity.
    pub(crate) const fn infinity(self, negative: bool) -> Rounded {
        let format = self.format();
        if negative && !format.is_signed() {
            self.lacking()
        } else if matches!(self.overflow(), Overflow::Saturate) || !format.has_infinity() && self.has_extended_reals() {
            self.with_magnitude(negative, format.largest_magnitude()).raise(Flags::INVALID)
        } else {
            self.with_code(format.beyond_code(negative)).raise(Flags::INVALID.when(!format.has_infinity()))
        }
    }

    /// The result for a quiet NaN with this left-aligned fraction.
    pub(crate) const fn nan(self, negative: bool, payload: u128) -> Rounded {
        let format = self.format();
        let code = match self.arithmetic().propagation {
            Propagation::DefaultNan => format.nan_code(self.arithmetic().negative_default_nan, 0),
            _ => format.nan_code(negative, payload),
        };
        self.with_code(code).raise(Flags::INVALID.when(!format.has_nan()))
    }

    /// The result of an operation that has none, such as 0/0.
    pub(crate) const fn invalid(self) -> Rounded {
        self.nan(self.arithmetic().negative_default_nan, 0).raise(Flags::INVALID)
    }

    /// As `pole`, where the function changes its sign. With a single zero there is no telling the side, and no result.
    pub(crate) const fn odd_pole(self, negative: bool) -> Rounded {
        if self.has_extended_reals() { self.invalid() } else { self.pole(negative) }
    }

    /// The result of finite operands that is exactly infinite, such as 1/0.
    pub(crate) const fn pole(self, negative: bool) -> Rounded {
        self.infinity(negative).raise(Flags::DIVIDE_BY_ZERO)
    }

    /// The NaN among `operands` that wins, quieted, if there is one. Any signalling one raises invalid.
    #[cfg(feature = "math")]
    pub(crate) fn propagate_nan(self, operands: &[Float]) -> Option<Rounded> {
        operands.iter().any(|operand| operand.is_nan()).then(|| self.first_nan(operands))
    }

    /// As `propagate_nan`, where there is known to be one.
    #[cold]
    pub(super) fn first_nan(self, operands: &[Float]) -> Rounded {
        let signalling = operands.iter().find(|it| matches!(it.unpack().kind, Kind::Nan { signalling: true, .. }));
        let preferred = signalling.filter(|_| matches!(self.arithmetic().propagation, Propagation::SignallingFirst));
        let first = preferred.or_else(|| operands.iter().find(|operand| operand.is_nan()));
        first
            .map_or_else(|| self.invalid(), |&nan| self.pack(nan.unpack()))
            .raise(Flags::INVALID.when(signalling.is_some()))
    }

    /// The result of `a × b + c` where an operand is NaN.
    #[cold]
    pub(super) fn fma_nan(self, a: Float, b: Float, c: Float) -> Rounded {
        self.first_nan(&if self.arithmetic().addend_first { [c, a, b] } else { [a, b, c] })
    }

    /// The result of 0 × infinity + `nan`.
    #[cold]
    pub(super) fn invalid_product_plus(self, nan: Float) -> Rounded {
        let passed_on = self.pack(nan.unpack());
        match self.arithmetic().invalid_product {
            InvalidProduct::Addend => passed_on,
            InvalidProduct::DefaultNanAndInvalid if passed_on.flags.is_empty() => self.invalid(),
            _ => passed_on.raise(Flags::INVALID),
        }
    }

    /// The result for a tiny value, when those are flushed.
    #[inline(never)]
    pub(super) const fn flushed(self, negative: bool) -> Rounded {
        self.zero(negative).raise(Flags::UNDERFLOW.union(Flags::INEXACT.when(self.arithmetic().flush_is_inexact)))
    }

    /// Whether an overflow under the policy `ieee` goes beyond the largest value, by P3109's rules, given whether it
    /// does by IEEE 754's.
    #[cold]
    pub(super) const fn projects_beyond(self, by_ieee: bool) -> bool {
        self.format().has_infinity() && (by_ieee || matches!(self.rounding(), Round::Odd) && self.format().is_signed())
    }

    /// The result for a negative value in an unsigned format, or for zero in a format without it.
    pub(crate) const fn lacking(self) -> Rounded {
        let becomes_nan = self.format().has_nan() && matches!(self.overflow(), Overflow::Ieee);
        if becomes_nan { self.nan(false, 0) } else { self.with_code(0) }.raise(Flags::INVALID)
    }
}
