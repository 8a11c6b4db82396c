//! Conversion to and from integers of up to 128 bits.

use super::round::Exact;
use super::unpack::Kind;
use super::{Context, Flags, Float, Round, Rounded};
use crate::format::low_bits;

impl Context {
    /// Rounds a signed integer into this context's format.
    ///
    /// ```
    /// use everyfloat::{Context, Format};
    ///
    /// assert_eq!(Context::new(Format::BF16).convert_signed(-257).value.to_f64(), -256.0);
    /// ```
    pub const fn convert_signed(self, value: i128) -> Rounded {
        self.convert_magnitude(value < 0, value.unsigned_abs())
    }

    /// Rounds an unsigned integer into this context's format.
    pub const fn convert_unsigned(self, value: u128) -> Rounded {
        self.convert_magnitude(false, value)
    }

    const fn convert_magnitude(self, negative: bool, magnitude: u128) -> Rounded {
        if magnitude == 0 { self.zero(false) } else { self.round_exact(Exact::new(negative, magnitude, 0, false)) }
    }
}

impl Float {
    /// Rounds to a signed integer of `bits` bits. A width above 128 counts as 128.
    ///
    /// A value out of range saturates and NaN gives 0; both raise invalid alone.
    ///
    /// ```
    /// use everyfloat::{Flags, Float, Round, Rounded};
    ///
    /// let convert = |value: f32| Float::from(value).to_signed(8, Round::TowardZero);
    /// assert_eq!(convert(-128.9), Rounded { value: -128, flags: Flags::INEXACT });
    /// assert_eq!(convert(128.0), Rounded { value: 127, flags: Flags::INVALID });
    /// ```
    pub const fn to_signed(self, bits: u32, rounding: Round) -> Rounded<i128> {
        let negative = self.is_sign_negative();
        let limit = (all_ones(bits) >> 1) + (negative && bits > 0) as u128;
        let Rounded { value, flags } = self.to_magnitude(limit, rounding);
        Rounded { value: if negative { value.wrapping_neg() } else { value } as i128, flags }
    }

    /// Rounds to an unsigned integer of `bits` bits, as [`to_signed`](Self::to_signed) does.
    pub const fn to_unsigned(self, bits: u32, rounding: Round) -> Rounded<u128> {
        self.to_magnitude(if self.is_sign_negative() { 0 } else { all_ones(bits) }, rounding)
    }

    /// The magnitude of the rounded integer, saturated at `limit`.
    const fn to_magnitude(self, limit: u128, rounding: Round) -> Rounded<u128> {
        let saturated = Rounded { value: limit, flags: Flags::INVALID };
        let unpacked = self.unpack();
        let exact = match unpacked.kind {
            Kind::Zero => return Rounded { value: 0, flags: Flags::NONE },
            Kind::Nan { .. } => return Rounded { value: 0, flags: Flags::INVALID },
            Kind::Infinite => return saturated,
            Kind::Finite { significand, exponent } => Exact::new(unpacked.negative, significand, exponent, false),
        };
        if exact.binade >= 128 {
            return saturated;
        }
        let (whole, discarded) = exact.split(exact.binade + 1);
        // A value with a fraction is below 2^127, so this cannot wrap.
        let value = whole + rounding.increments(exact.negative, whole & 1 != 0, discarded) as u128;
        if value > limit { saturated } else { Rounded { value, flags: Flags::INEXACT.when(discarded != 0) } }
    }
}

const fn all_ones(bits: u32) -> u128 {
    low_bits(if bits < 128 { bits } else { 128 })
}
