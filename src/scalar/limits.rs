//! A format's extreme values, and a value's neighbours.

use super::unpack::Kind;
use super::{Context, Float};
use crate::format::Format;

impl Format {
    const fn value(self, negative: bool, magnitude: u128) -> Float {
        Float::from_code(self, self.encode(negative, magnitude))
    }

    /// The largest finite value.
    pub const fn largest(self) -> Float {
        self.value(false, self.largest_magnitude())
    }

    /// The smallest value above zero.
    pub const fn smallest_positive(self) -> Float {
        self.value(false, self.has_zero() as u128)
    }

    /// The smallest positive value with full precision.
    pub const fn smallest_normal(self) -> Float {
        self.value(false, (self.lowest_field() as u128) << self.fraction_bits())
    }

    /// Positive infinity, if the format has it.
    pub const fn infinity(self) -> Option<Float> {
        if self.has_infinity() { Some(Float::from_code(self, self.beyond_code(false))) } else { None }
    }

    /// The default NaN, if the format has one.
    pub const fn nan(self) -> Option<Float> {
        if self.has_nan() { Some(Float::from_code(self, self.nan_code(false, 0))) } else { None }
    }

    /// Whether every value of `other` is a value of this format, counting -0, infinity and NaN, but
    /// not NaN payloads.
    ///
    /// ```
    /// use everyfloat::Format;
    ///
    /// assert!(Format::F16.holds(Format::F8E5M2) && !Format::F16.holds(Format::BF16));
    /// ```
    pub fn holds(self, other: Format) -> bool {
        let lacks = |has: fn(Format) -> bool| has(other) && !has(self);
        let properties = [Self::has_infinity, Self::has_nan, Self::is_signed, Self::has_zero, Self::has_negative_zero];
        // The finest values are the first two and the last two of a binade, so these decide: the
        // ends of the range, and the value just under the top binade.
        let first = other.has_zero() as u128;
        let largest = other.largest_magnitude();
        let under_top = ((other.top_field() as u128) << other.fraction_bits()).saturating_sub(1);
        let probes = [first, first + 1, under_top, largest.saturating_sub(1), largest];
        let exact = |magnitude: u128| {
            Context::new(self).convert(other.value(false, magnitude.clamp(first, largest))).flags.is_empty()
        };
        !properties.into_iter().any(lacks) && probes.into_iter().all(exact)
    }
}

impl Float {
    /// The least value of the format that is above this one, which may be infinity. There is none
    /// for the highest value or for NaN.
    ///
    /// ```
    /// use everyfloat::{Float, Format};
    ///
    /// let four = Float::from_bits(Format::F4E2M1FN, 0x6);
    /// assert_eq!(four.checked_next_up().map(Float::to_f64), Some(6.0));
    /// assert_eq!(Format::F4E2M1FN.largest().checked_next_up(), None);
    /// ```
    pub const fn checked_next_up(self) -> Option<Float> {
        self.neighbour(false)
    }

    /// The greatest value of the format that is below this one. There is none for the lowest value or for NaN.
    pub const fn checked_next_down(self) -> Option<Float> {
        self.neighbour(true)
    }

    const fn neighbour(self, downward: bool) -> Option<Float> {
        let (format, unpacked) = (self.format(), self.unpack());
        let magnitude = match unpacked.kind {
            Kind::Nan { .. } => return None,
            Kind::Zero => 0,
            Kind::Infinite => format.largest_magnitude() + 1,
            Kind::Finite { significand, exponent } => {
                let field_below = exponent + format.fraction_bits() as i32 + format.bias() - 1;
                ((field_below as u128) << format.fraction_bits()).wrapping_add(significand)
            }
        };
        if unpacked.negative == downward {
            let highest = format.largest_magnitude() + format.has_infinity() as u128;
            if magnitude < highest { Some(format.value(downward, magnitude + 1)) } else { None }
        } else if magnitude > 0 {
            Some(format.value(unpacked.negative, magnitude - 1))
        } else if format.is_signed() {
            Some(format.value(downward, format.has_zero() as u128))
        } else {
            None
        }
    }
}
