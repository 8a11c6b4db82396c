//! What kind of value a code stands for.

use super::Float;
use super::unpack::Kind;

/// What kind of value a code stands for, apart from its sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Class {
    /// Zero.
    Zero,
    /// Nonzero, and below the smallest normal value.
    Subnormal,
    /// Finite, with full precision.
    Normal,
    /// Infinity.
    Infinite,
    /// A quiet NaN. Every NaN of a format without payloads is one.
    QuietNan,
    /// A signalling NaN, or a code whose explicit leading bit is wrongly clear.
    SignallingNan,
}

impl Float {
    /// What kind of value this is.
    #[inline]
    pub const fn class(self) -> Class {
        match self.unpack().kind {
            Kind::Zero => Class::Zero,
            Kind::Finite { significand, .. } if significand >> self.format().fraction_bits() == 0 => Class::Subnormal,
            Kind::Finite { .. } => Class::Normal,
            Kind::Infinite => Class::Infinite,
            Kind::Nan { signalling: false, .. } => Class::QuietNan,
            Kind::Nan { signalling: true, .. } => Class::SignallingNan,
        }
    }

    /// Whether this is a NaN of either kind.
    #[inline]
    pub const fn is_nan(self) -> bool {
        matches!(self.unpack().kind, Kind::Nan { .. })
    }

    /// Whether this is an infinity.
    #[inline]
    pub const fn is_infinite(self) -> bool {
        matches!(self.unpack().kind, Kind::Infinite)
    }

    /// Whether this is neither an infinity nor a NaN.
    #[inline]
    pub const fn is_finite(self) -> bool {
        let (format, code) = (self.format(), self.to_bits());
        // Only an explicit leading bit, or the code of a -0 that the format lacks, makes a NaN of a low magnitude.
        if format.has_explicit_leading_bit() || !format.has_negative_zero() && code == format.sign_mask() {
            return matches!(self.unpack().kind, Kind::Zero | Kind::Finite { .. });
        }
        code & format.magnitude_mask() <= format.largest_magnitude()
    }

    /// Whether this is a zero of either sign.
    #[inline]
    pub const fn is_zero(self) -> bool {
        matches!(self.unpack().kind, Kind::Zero)
    }

    /// Whether the sign is negative, also for zeros and NaNs. A NaN that takes the code of -0 is positive.
    #[inline]
    pub const fn is_sign_negative(self) -> bool {
        self.unpack().negative
    }

    /// A finite value as `(negative, significand, exponent)`, worth significand × 2^exponent.
    ///
    /// The exponent is that of the last place, so the significand is below 2^precision. Zero has 0 for both.
    pub const fn decompose(self) -> Option<(bool, u128, i32)> {
        let unpacked = self.unpack();
        match unpacked.kind {
            Kind::Zero => Some((unpacked.negative, 0, 0)),
            Kind::Finite { significand, exponent } => Some((unpacked.negative, significand, exponent)),
            Kind::Infinite | Kind::Nan { .. } => None,
        }
    }
}
