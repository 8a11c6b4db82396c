//! Operands taken apart, and the results that need no approximation.

use dashu_int::UBig;

use super::estimate::{Enclosure, Estimate};
use crate::format::Format;
use crate::scalar::{Context, Exact, Float, Kind, Rounded};

type Narrow = Estimate<u64>;
type Wide = Estimate<u128>;

/// An operand other than NaN.
#[derive(Clone, Copy)]
pub(super) enum Operand {
    Zero { negative: bool },
    Finite(Finite),
    Infinite { negative: bool },
}

impl Operand {
    pub fn is_negative(self) -> bool {
        let (Self::Zero { negative } | Self::Finite(Finite { negative, .. }) | Self::Infinite { negative }) = self;
        negative
    }

    pub fn finite(self) -> Option<Finite> {
        if let Self::Finite(x) = self { Some(x) } else { None }
    }

    /// The magnitude of the angle of the point (x, y), in units of π/4, where either is zero or infinite.
    fn octants(y: Self, x: Self) -> u8 {
        let octants = match (y, x) {
            (Self::Infinite { .. }, Self::Infinite { .. }) => 1,
            (Self::Zero { .. }, _) | (_, Self::Infinite { .. }) => 0,
            _ => 2,
        };
        if x.is_negative() { 4 - octants } else { octants }
    }
}

/// A nonzero number, worth `odd` × 2^`exponent`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Finite {
    pub negative: bool,
    pub odd: u128,
    pub exponent: i32,
}

impl Finite {
    pub const ONE: Self = Self::new(false, 1, 0);
    pub const HALF: Self = Self::new(false, 1, -1);

    /// The significand must not be zero.
    pub const fn new(negative: bool, significand: u128, exponent: i32) -> Self {
        let zeros = significand.trailing_zeros();
        Self { negative, odd: significand >> zeros, exponent: exponent + zeros as i32 }
    }

    pub fn with_sign(self, negative: bool) -> Self {
        Self { negative, ..self }
    }

    pub fn abs(self) -> Self {
        self.with_sign(false)
    }

    /// Multiplies by 2^`exponent`.
    pub fn scale(self, exponent: i32) -> Self {
        Self { exponent: self.exponent + exponent, ..self }
    }

    /// The count of significant bits.
    pub fn width(self) -> u32 {
        self.odd.ilog2() + 1
    }

    /// The exponent of the leading bit.
    pub fn binade(self) -> i32 {
        self.exponent + self.odd.ilog2() as i32
    }

    /// The whole part of the magnitude, saturated at 2^30, which is past every format's exponents.
    pub fn whole(self) -> i64 {
        match self.binade() {
            ..0 => 0,
            30.. => 1 << 30,
            _ if self.exponent < 0 => (self.odd >> -self.exponent) as i64,
            _ => (self.odd << self.exponent) as i64,
        }
    }
}

impl Context {
    /// Takes an operand apart, unless it is NaN.
    pub(super) fn number(self, x: Float) -> Option<Operand> {
        let x = self.operand(x);
        match x.kind {
            Kind::Zero => Some(Operand::Zero { negative: x.negative }),
            Kind::Finite { significand, exponent } => {
                Some(Operand::Finite(Finite::new(x.negative, significand, exponent)))
            }
            Kind::Infinite => Some(Operand::Infinite { negative: x.negative }),
            Kind::Nan { .. } => None,
        }
    }

    /// A function of one operand: the narrow estimate if that decides, else the wide one, else `careful`.
    #[inline(always)]
    pub(super) fn unary<N: Into<Enclosure<u64>>, W: Into<Enclosure<u128>>>(
        self,
        x: Float,
        (narrow, wide): (impl Fn(Narrow) -> Option<N>, impl Fn(Wide) -> Option<W>),
        careful: fn(Self, Operand) -> Rounded,
    ) -> Rounded {
        if let Some(x) = self.narrow_operand(x)
            && let Some(enclosure) = narrow(x).map(Into::into)
            && enclosure.decides(self)
        {
            return enclosure.round(self);
        }
        self.wide_unary(x, wide, careful)
    }

    #[inline]
    fn wide_unary<W: Into<Enclosure<u128>>>(
        self,
        x: Float,
        wide: impl Fn(Wide) -> Option<W>,
        careful: fn(Self, Operand) -> Rounded,
    ) -> Rounded {
        if let Some(x) = self.wide_operand(x)
            && let Some(enclosure) = wide(x).map(Into::into)
        {
            // Most wide estimates are for `f64`.
            match self.known_to_be(Format::F64) {
                Some(double) if enclosure.decides(double) => return enclosure.round(double),
                None if enclosure.decides(self) => return enclosure.round(self),
                _ => {}
            }
        }
        self.in_registers(self.careful_unary(x, careful))
    }

    #[inline(never)]
    fn careful_unary(self, x: Float, careful: fn(Self, Operand) -> Rounded) -> Rounded {
        self.number(x).map_or_else(|| self.pack(x.unpack()), |x| careful(self, x))
    }

    /// As [`unary`](Self::unary), for two operands.
    #[inline(always)]
    pub(super) fn binary<N: Into<Enclosure<u64>>, W: Into<Enclosure<u128>>>(
        self,
        [x, y]: [Float; 2],
        (narrow, wide): (impl Fn(Narrow, Narrow) -> Option<N>, impl Fn(Wide, Wide) -> Option<W>),
        careful: fn(Self, Operand, Operand) -> Rounded,
    ) -> Rounded {
        if let Some((x, y)) = self.narrow_operand(x).zip(self.narrow_operand(y))
            && let Some(enclosure) = narrow(x, y).map(Into::into)
            && enclosure.decides(self)
        {
            return enclosure.round(self);
        }
        if let Some((x, y)) = self.wide_operand(x).zip(self.wide_operand(y))
            && let Some(enclosure) = wide(x, y).map(Into::into)
            && enclosure.decides(self)
        {
            return enclosure.round(self);
        }
        match (self.number(x), self.number(y)) {
            (Some(x), Some(y)) => careful(self, x, y),
            _ => self.propagate_nan(&[x, y]).unwrap_or(self.invalid()),
        }
    }

    /// The sign and the magnitude of the angle of the point (x, y), as `Operand::octants` has it, if it has one.
    ///
    /// Among P3109's extended reals zero has no sign, and neither the origin nor a corner at infinity has an angle.
    pub(super) fn axial_angle(self, y: Operand, x: Operand) -> Option<(bool, u8)> {
        let octants = Operand::octants(y, x);
        match (y, x) {
            _ if !self.has_extended_reals() => Some((y.is_negative(), octants)),
            (Operand::Zero { .. }, Operand::Zero { .. }) | (Operand::Infinite { .. }, Operand::Infinite { .. }) => None,
            _ => Some((y.is_negative() && octants == 2, octants)),
        }
    }

    pub(super) fn round_finite(self, x: Finite) -> Rounded {
        self.round_exact(Exact::new(x.negative, x.odd, x.exponent, false))
    }

    /// Whether changing `x` or 1 by a relative 2|`x`|^`power` crosses no number where rounding changes.
    pub(super) fn is_negligible(self, x: Finite, power: i32) -> bool {
        power * (x.binade() + 1) + 2 <= -(x.width().max(self.format().precision() + 1) as i32)
    }

    /// Rounds a number that is a hair from `x`: further from zero if `outward`, else nearer.
    pub(super) fn round_beside(self, x: Finite, outward: bool) -> Rounded {
        let zeros = x.odd.leading_zeros();
        if self.format().precision() < 127 {
            let significand = (x.odd << zeros) - u128::from(!outward);
            return self.round_exact(Exact::new(x.negative, significand, x.exponent - zeros as i32, true));
        }
        let significand = (UBig::from(x.odd) << 192) - u8::from(!outward);
        self.round_big(x.negative, &significand, i64::from(x.exponent) - 192, true)
    }

    /// Everything above 2^reach overflows, and everything below 2^-reach rounds alike.
    pub(super) fn reach(self) -> i64 {
        let format = self.format();
        i64::from(format.max_exponent().abs().max(format.min_exponent().abs())) + i64::from(format.precision()) + 2
    }

    /// Rounds a number beyond the [`reach`](Self::reach), on the large side or the small.
    pub(super) fn round_far(self, negative: bool, large: bool) -> Rounded {
        let exponent = self.reach() as i32;
        self.round_finite(Finite::new(negative, 1, if large { exponent } else { -exponent }))
    }
}
