//! Writing a `Float`: Rust's formatting traits, the exact decimal and the hex literal.

use alloc::format;
use alloc::string::{String, ToString};
use core::fmt;

use super::Decimal;
use super::buffer::Ascii;
use crate::format::{NanEncoding, low_bits};
use crate::scalar::{Class, Float};

/// The powers of ten that `Display` writes without an exponent, as `Debug` of `f64` does.
const POSITIONAL: core::ops::Range<i32> = -4..16;

impl Float {
    /// Every digit of the value, without an exponent; or `inf`, `-inf` or `NaN`.
    ///
    /// ```
    /// use everyfloat::{Context, Format};
    ///
    /// let tenth = Context::new(Format::BF16).parse("0.1")?.value;
    /// assert_eq!(tenth.to_exact_decimal(), "0.10009765625");
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn to_exact_decimal(self) -> String {
        match Decimal::exact(self) {
            Some(exact) => [self.minus(), exact.positional(0).as_str()].concat(),
            None => self.to_string(),
        }
    }

    /// The exact value as C's `%a` writes it. The first digit is 1 for all but zero, subnormals included.
    ///
    /// ```
    /// use everyfloat::Float;
    ///
    /// assert_eq!(Float::from(-12.5_f32).to_hex_literal(), "-0x1.9p+3");
    /// ```
    pub fn to_hex_literal(self) -> String {
        let minus = self.minus();
        match self.decompose() {
            None => [minus, if self.is_nan() { "nan" } else { "inf" }].concat(),
            Some((_, 0, _)) => [minus, "0x0p+0"].concat(),
            Some((_, significand, exponent)) => {
                let fraction = format!(".{:032x}", significand << significand.leading_zeros() << 1);
                let fraction = fraction.trim_end_matches(['0', '.']);
                format!("{minus}0x1{fraction}p{:+}", exponent + significand.ilog2() as i32)
            }
        }
    }

    /// As [`to_hex_literal`](Self::to_hex_literal), and it keeps every bit of a NaN, in the spelling of C and LLVM.
    ///
    /// ```
    /// use everyfloat::{Float, Format};
    ///
    /// let nan = Float::from_bits(Format::F32, 0xFF80_0012);
    /// assert_eq!([nan.to_c_literal(), nan.to_wasm_literal()], ["-snan(0x12)", "-nan:0x12"]);
    /// ```
    pub fn to_c_literal(self) -> String {
        let word = if self.class() == Class::SignallingNan { "snan" } else { "nan" };
        match self.nan_payload() {
            Some(payload @ 1..) => format!("{}{word}({payload:#x})", self.minus()),
            _ => self.to_hex_literal(),
        }
    }

    /// The same in the spelling of WebAssembly, which gives a NaN's whole fraction.
    pub fn to_wasm_literal(self) -> String {
        let format = self.format();
        match self.nan_payload().filter(|_| format.nan_encoding() == NanEncoding::Ieee) {
            Some(1..) => format!("{}nan:{:#x}", self.minus(), self.to_bits() & low_bits(format.fraction_bits())),
            _ => self.to_hex_literal(),
        }
    }

    fn minus(self) -> &'static str {
        if self.is_sign_negative() { "-" } else { "" }
    }

    /// Writes the value with this letter before its exponent or, given none, as `Display` does.
    fn write(self, formatter: &mut fmt::Formatter<'_>, letter: Option<char>) -> fmt::Result {
        let precision = formatter.precision();
        let Some(decimal) = (if precision.is_some() { Decimal::exact(self) } else { Decimal::shortest(self) }) else {
            return fmt::Display::fmt(&self.to_f32(), formatter);
        };
        let (negative, exponent) = (decimal.negative, decimal.exponent);
        let text = match (letter, precision) {
            (None, None) if POSITIONAL.contains(&exponent) => decimal.positional(0),
            (None, Some(places)) => decimal.rounded_at(-(places as i64)).positional(places),
            (_, None) => decimal.scientific(letter.unwrap_or('e'), 0),
            (Some(letter), Some(places)) => {
                decimal.rounded_at(i64::from(exponent) - places as i64).scientific(letter, places)
            }
        };
        formatter.pad_integral(!negative, "", text.as_str())
    }
}

impl Decimal {
    /// The magnitude without an exponent, with at least `places` digits after the point.
    #[inline]
    pub(crate) fn positional(&self, places: usize) -> Ascii {
        self.with_point(self.exponent.min(0).unsigned_abs() as usize, self.exponent.max(0) as usize + 1, places)
    }

    /// The digits, with one before the point and at least `places` after it.
    pub(crate) fn significand(&self, places: usize) -> Ascii {
        self.with_point(0, 1, places)
    }

    fn scientific(&self, letter: char, places: usize) -> Ascii {
        let mut text = self.significand(places);
        text.0.push(letter as u8);
        text.0.extend_from_slice(itoa::Buffer::new().format(self.exponent).as_bytes());
        text
    }

    /// So many zeros and then the digits, with a point after `whole` of all those if any follow, and `places` after it at least.
    #[inline]
    fn with_point(&self, zeros: usize, whole: usize, places: usize) -> Ascii {
        let count = (zeros + self.digits.len()).max(whole + places);
        let mut text = Ascii(smallvec::smallvec![b'0'; count + usize::from(count > whole)]);
        let bytes = &mut text.0[..];
        let (before, after) = self.digits.split_at(whole.saturating_sub(zeros).min(self.digits.len()));
        bytes[zeros..].iter_mut().zip(before).for_each(|(byte, &digit)| *byte = digit);
        if !after.is_empty() {
            bytes[zeros + before.len() + 1..][..after.len()].copy_from_slice(after);
        }
        bytes.get_mut(whole).into_iter().for_each(|point| *point = b'.');
        text
    }
}

/// Writes the shortest digits that read back, with an exponent below 1e-4 and from 1e16 on.
///
/// With a precision it rounds the exact value to that many places, ties to even, and writes no
/// exponent. Width, fill, sign and zero flags work as for `f64`.
///
/// ```
/// use everyfloat::Format;
///
/// let largest = Format::F16.largest();
/// assert_eq!(format!("{largest} {largest:.1} {largest:+.2e} {largest:#x}"), "65500 65504.0 +6.55e4 0x7bff");
/// ```
impl fmt::Display for Float {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(formatter, None)
    }
}

impl fmt::LowerExp for Float {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(formatter, Some('e'))
    }
}

impl fmt::UpperExp for Float {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(formatter, Some('E'))
    }
}

macro_rules! bits {
    ($($style:ident),+) => {$(
        /// Writes the bits.
        impl fmt::$style for Float {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::$style::fmt(&self.to_bits(), formatter)
            }
        }
    )+};
}
bits!(LowerHex, UpperHex, Octal, Binary);

/// The exact decimal if it is short, else the shortest that reads back. The shortest alone would call the largest
/// `f8E4M3FN` 450.
#[cfg(feature = "math")]
pub fn readable(value: Float) -> String {
    Some(value.to_exact_decimal()).filter(|exact| exact.len() <= 12).unwrap_or_else(|| value.to_string())
}
