//! Writing a `Float`: Rust's formatting traits, the exact decimal and the hex literal.

use alloc::format;
use alloc::string::{String, ToString};
use core::{fmt, iter};

use super::Decimal;
use crate::scalar::Float;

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
            Some(exact) => [self.minus(), &exact.positional(0)].concat(),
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
        formatter.pad_integral(!negative, "", &text)
    }
}

impl Decimal {
    /// The magnitude without an exponent, with at least `places` digits after the point.
    fn positional(&self, places: usize) -> String {
        let zeros = iter::repeat_n('0', self.exponent.min(0).unsigned_abs() as usize);
        with_point(zeros.chain(self.digits.chars()), self.exponent.max(0) as usize + 1, places)
    }

    /// The magnitude with one digit before the point, at least `places` after it, and an exponent.
    fn scientific(&self, letter: char, places: usize) -> String {
        format!("{}{letter}{}", with_point(self.digits.chars(), 1, places), self.exponent)
    }
}

/// Puts a point after `whole` digits, if any follow, and fills with zeros to `places` after it.
fn with_point(digits: impl Iterator<Item = char>, whole: usize, places: usize) -> String {
    let mut text: String = digits.collect();
    text.extend(iter::repeat_n('0', (whole + places).saturating_sub(text.len())));
    if text.len() > whole {
        text.insert(whole, '.');
    }
    text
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

/// Writes the bits.
impl fmt::LowerHex for Float {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::LowerHex::fmt(&self.to_bits(), formatter)
    }
}

/// Writes the bits.
impl fmt::UpperHex for Float {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::UpperHex::fmt(&self.to_bits(), formatter)
    }
}

/// Writes the bits.
impl fmt::Binary for Float {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Binary::fmt(&self.to_bits(), formatter)
    }
}

/// The exact decimal if it is short, else the shortest that reads back. The shortest alone would call the largest
/// `f8E4M3FN` 450.
#[cfg(feature = "math")]
pub fn readable(value: Float) -> String {
    Some(value.to_exact_decimal()).filter(|exact| exact.len() <= 12).unwrap_or_else(|| value.to_string())
}
