//! A float format as data: its fields, its limits, its names, and other libraries' conventions for it.

mod arithmetic;
mod builder;
mod catalogue;
mod codes;
mod conventions;
#[cfg(feature = "toml")]
pub(crate) mod file;
mod modes;
mod names;
mod p3109;
mod profile;
#[cfg(all(feature = "toml", feature = "std"))]
mod profile_file;
#[cfg(feature = "math")]
mod unit;
#[cfg(all(feature = "math", feature = "toml"))]
mod unit_file;

#[cfg(feature = "math")]
pub(crate) use arithmetic::AllowedNans;
pub(crate) use arithmetic::{Arithmetic, InvalidInteger, InvalidProduct, Propagation};
pub use builder::FormatBuilder;
pub(crate) use codes::{low_bits, low_word_bits};
pub(crate) use conventions::{Conventions, NanFraction, Unsigned};
pub use modes::{Overflow, Round, Tininess};
pub use names::NamedFormat;
pub use profile::Profile;
#[cfg(feature = "math")]
pub use unit::Unit;
#[cfg(feature = "math")]
pub(crate) use unit::{Method, Rule};

use crate::keyword::keyword_enum;

keyword_enum! {
    /// Which codes of a format are NaN.
    pub enum NanEncoding as "NaN encoding" {
        /// The highest exponent with a nonzero fraction, whose top bit marks a quiet NaN.
        Ieee = "ieee",
        /// The code whose exponent and fraction are all ones, with either sign.
        AllOnes = "all-ones",
        /// The code that would be -0.
        NegativeZero = "negative-zero",
        /// No code.
        None = "none",
    }
}

keyword_enum! {
    /// Which of two neighbours is the even one. The two rules differ only at a precision of 1.
    pub enum Parity as "parity" {
        /// The neighbours are 1 × 2^e and 2 × 2^e, so the larger is even.
        Significand = "significand",
        /// The neighbour with the even code is even.
        Code = "code",
    }
}

/// A binary floating-point format of up to 128 bits.
///
/// From the top, a code holds an optional sign, an exponent field, an optional leading bit and a
/// fraction. Formats are equal when their fields are; names live in [`NamedFormat`].
///
/// ```
/// use everyfloat::Format;
///
/// let format: Format = "float8_e4m3fn".parse()?;
/// assert_eq!(format, Format::F8E4M3FN);
/// assert_eq!((format.bits(), format.precision()), (8, 4));
/// assert_eq!(format.largest().to_f64(), 448.0);
/// # Ok::<(), everyfloat::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Format(
    /// `Fields` in one integer, which the compiler keeps in a register and copies whole.
    u64,
);

#[derive(Clone, Copy)]
struct Fields {
    precision: u8,
    exponent_bits: u8,
    bits: u8,
    /// A set of the constants below, with the NaN encoding in the two lowest bits.
    properties: u8,
    bias: i16,
    /// The exponent field of the largest value, plus `NOT_PLAIN`. Derived, but every operation needs it.
    top_field: u16,
}

impl Fields {
    const fn pack(self) -> Format {
        let bytes = u32::from_le_bytes([self.precision, self.exponent_bits, self.bits, self.properties]);
        Format(bytes as u64 | (self.bias as u16 as u64) << 32 | (self.top_field as u64) << 48)
    }
}

const NOT_PLAIN: u16 = 1 << 15;

/// Up to this precision a significand fits a machine word, with a carry, a guard, a round and a sticky bit.
pub(crate) const WORD_PRECISION: u32 = 60;

/// The same for two words.
pub(crate) const DOUBLE_WORD_PRECISION: u32 = WORD_PRECISION + 64;

const NAN_ENCODING: u8 = 3;
const INFINITY: u8 = 1 << 2;
const SIGNED: u8 = 1 << 3;
const ZERO: u8 = 1 << 4;
const EXPLICIT_LEADING_BIT: u8 = 1 << 5;
const CODE_PARITY: u8 = 1 << 6;

impl Format {
    #[inline(always)]
    const fn fields(self) -> Fields {
        let Self(word) = self;
        let [precision, exponent_bits, bits, properties] =
            [word as u8, (word >> 8) as u8, (word >> 16) as u8, (word >> 24) as u8];
        Fields { precision, exponent_bits, bits, properties, bias: (word >> 32) as i16, top_field: (word >> 48) as u16 }
    }

    /// `==`, for const functions.
    #[inline]
    pub(crate) const fn equals(self, other: Self) -> bool {
        self.0 == other.0
    }

    /// The width of a code.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.fields().bits as u32
    }

    /// The width of the exponent field.
    #[inline]
    pub const fn exponent_bits(self) -> u32 {
        self.fields().exponent_bits as u32
    }

    /// The bits in a significand, counting the leading one.
    #[inline]
    pub const fn precision(self) -> u32 {
        self.fields().precision as u32
    }

    /// What is subtracted from the exponent field to give the exponent.
    #[inline]
    pub const fn bias(self) -> i32 {
        self.fields().bias as i32
    }

    /// Whether the format has infinity. It is the highest magnitude that is not NaN.
    #[inline]
    pub const fn has_infinity(self) -> bool {
        self.fields().properties & INFINITY != 0
    }

    /// Which codes are NaN.
    #[inline]
    pub const fn nan_encoding(self) -> NanEncoding {
        match self.fields().properties & NAN_ENCODING {
            0 => NanEncoding::Ieee,
            1 => NanEncoding::AllOnes,
            2 => NanEncoding::NegativeZero,
            _ => NanEncoding::None,
        }
    }

    /// Whether any code is NaN.
    #[inline]
    pub const fn has_nan(self) -> bool {
        !matches!(self.nan_encoding(), NanEncoding::None)
    }

    /// Whether a code has a sign bit.
    #[inline]
    pub const fn is_signed(self) -> bool {
        self.fields().properties & SIGNED != 0
    }

    /// Whether the lowest exponent field holds zero and the subnormals, and not a normal binade.
    #[inline]
    pub const fn has_zero(self) -> bool {
        self.fields().properties & ZERO != 0
    }

    /// Whether the format has -0.
    #[inline]
    pub const fn has_negative_zero(self) -> bool {
        self.is_signed() && self.has_zero() && !matches!(self.nan_encoding(), NanEncoding::NegativeZero)
    }

    /// Whether the significand's leading bit is stored, as in `f80`.
    #[inline]
    pub const fn has_explicit_leading_bit(self) -> bool {
        self.fields().properties & EXPLICIT_LEADING_BIT != 0
    }

    /// Which neighbour counts as even.
    #[inline]
    pub const fn parity(self) -> Parity {
        if self.fields().properties & CODE_PARITY != 0 { Parity::Code } else { Parity::Significand }
    }

    /// The exponent of the smallest normal value: IEEE 754's *emin*.
    #[inline]
    pub const fn min_exponent(self) -> i32 {
        self.lowest_field() - self.bias()
    }

    /// The exponent of the largest value: IEEE 754's *emax*.
    #[inline]
    pub const fn max_exponent(self) -> i32 {
        self.top_field() - self.bias()
    }

    #[inline]
    pub(crate) const fn fraction_bits(self) -> u32 {
        self.precision() - 1
    }

    /// The exponent field of the smallest normal value.
    #[inline]
    pub(crate) const fn lowest_field(self) -> i32 {
        self.has_zero() as i32
    }

    /// The exponent field of the largest value.
    #[inline]
    pub(crate) const fn top_field(self) -> i32 {
        (self.fields().top_field & !NOT_PLAIN) as i32
    }

    /// Whether the quick paths take the values with this exponent field. They do if it is that of a
    /// normal value below the top binade, in a *plain* format: a signed one of up to 64 bits, with an
    /// implicit leading bit and a precision from 2 to `WORD_PRECISION`.
    #[inline(always)]
    pub(crate) const fn is_plain_field(self, field: i32) -> bool {
        let top = self.fields().top_field as i16 as i32;
        top > 0 && ((field - 1) as u32) < (top - 1) as u32
    }

    /// Whether the format is plain, as `is_plain_field` defines that.
    #[inline(always)]
    pub(crate) const fn is_plain(self) -> bool {
        self.fields().top_field & NOT_PLAIN == 0
    }

    /// As `is_plain_field`, for the quick paths of two words. They take a precision from 65 to
    /// `DOUBLE_WORD_PRECISION`, so that the sign and the exponent are in the upper word.
    #[inline(always)]
    pub(crate) const fn is_wide_field(self, field: i32) -> bool {
        matches!(self.precision(), 65..=DOUBLE_WORD_PRECISION)
            && self.fields().properties & (SIGNED | EXPLICIT_LEADING_BIT) == SIGNED
            && field > 0
            && field < self.top_field()
    }

    /// Whether the sign and exponent are laid out as in `f32`, so that a code is the top of an `f32`.
    #[inline]
    pub(crate) const fn is_truncated_f32(self) -> bool {
        let single = Self::F32;
        self.fields().properties == single.fields().properties
            && self.fields().exponent_bits == single.fields().exponent_bits
            && self.fields().bias == single.fields().bias
            && self.fields().bits <= single.fields().bits
    }

    /// Whether a code is the exponent field of an `f32` alone: a power of two from 2^-127 to 2^127, or NaN.
    #[inline]
    pub(crate) const fn is_f32_exponent(self) -> bool {
        let single = Self::F32;
        self.bits() == single.exponent_bits()
            && self.exponent_bits() == single.exponent_bits()
            && (self.bias() == single.bias() && self.max_exponent() == single.max_exponent())
            && (self.has_nan() && !self.has_zero())
    }
}
