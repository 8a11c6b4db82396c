//! Rounding a literal once.

use alloc::format;
use alloc::string::String;

use dashu_int::UBig;

use super::decimal::power_of_five;
use super::fives::PowerOfFive;
use super::literal::{Body, Literal, Number};
use crate::error::{Error, ErrorKind};
use crate::format::NanEncoding;
use crate::scalar::{Context, Exact, Flags, Rounded};

/// The powers of five that fit a word.
const FIVES: [u64; 28] = {
    let mut powers = [1; 28];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = 5 * powers[index - 1];
        index += 1;
    }
    powers
};

/// So many decimal digits always fit a word.
const WORD_DIGITS: usize = 19;

/// So many hex digits hold more bits than any significand and its rounding bit.
const DECISIVE_HEX_DIGITS: usize = 34;

impl Context {
    /// Reads a literal, and rounds its exact value once into this context's format.
    ///
    /// A literal is an optional sign, then a decimal (`12`, `.5`, `1.5e-3`), a C hex float (`0x1.8p3`),
    /// `inf`, `infinity` or a NaN (`nan`, `nan(0x12)`, `snan`, `nan:0x400012`), in any case. An underscore may lie
    /// between two digits. It may have up to 1,000,000 characters and any exponent.
    ///
    /// ```
    /// use everyfloat::{Context, Flags, Format, Round};
    ///
    /// let down = Context::new(Format::BF16).with_rounding(Round::Down);
    /// let tenth = down.parse("0.1")?;
    /// assert_eq!((tenth.value.to_bits(), tenth.flags), (0x3DCC, Flags::INEXACT));
    /// assert_eq!(down.parse("1.5x").unwrap_err().position(), Some(3));
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    #[inline]
    pub fn parse(self, text: &str) -> Result<Rounded, Error> {
        let Some((negative, number)) = Literal::read_decimal(text) else { return self.parse_any(text) };
        Ok(match self.round_by_product(negative, number) {
            Some(rounded) => rounded,
            None => self.in_registers(self.round_decimal(negative, number)),
        })
    }

    #[inline(never)]
    fn parse_any(self, text: &str) -> Result<Rounded, Error> {
        let Literal { negative, body } = Literal::read(text)?;
        Ok(match body {
            Body::Decimal(number) => self.round_decimal(negative, number),
            Body::Hex(number) => self.round_hex(negative, &number),
            Body::Infinity => self.infinity(negative),
            // A literal is no operation, so it keeps its sign where an instruction set would give its default NaN.
            Body::Nan(false, 0) => self.with_profile(None).nan(negative, 0),
            Body::Nan(is_signalling, payload) => self.written_nan(negative, is_signalling, Some(payload))?,
            Body::NanFraction(fraction) => {
                let quiet = (1 << self.format().fraction_bits()) >> 1;
                let has_fraction = fraction != 0 && self.format().nan_encoding() == NanEncoding::Ieee;
                self.written_nan(negative, fraction & quiet == 0, has_fraction.then_some(fraction & !quiet))?
            }
        })
    }

    #[cold]
    fn written_nan(self, negative: bool, is_signalling: bool, payload: Option<u128>) -> Result<Rounded, Error> {
        let format = self.format();
        let nan = payload.and_then(|it| if is_signalling { format.signalling_nan(it) } else { format.quiet_nan(it) });
        let nan = nan.ok_or_else(|| Error::new(ErrorKind::Syntax, format!("{format} has no such NaN")).at(0))?;
        let code = nan.to_bits() | if negative { format.sign_mask() } else { 0 };
        Ok(Rounded { value: crate::scalar::Float::from_code(format, code), flags: Flags::NONE })
    }

    /// The quick way, where the digits fit a word: a product with the leading bits of the power of five, as in Eisel and
    /// Lemire's method.
    #[inline(always)]
    fn round_by_product(self, negative: bool, number: Number<'_>) -> Option<Rounded> {
        let (word, exponent) = number.short().filter(|&(word, _)| word != 0 && self.format().precision() < 62)?;
        let (five, zeros) = (PowerOfFive::new(exponent)?, word.leading_zeros());
        let (product, sticky) = five.times(word << zeros)?;
        // One of the top two bits is set. Saying which spares the rounder its count of leading zeros.
        let is_short = product >> 63 == 0;
        let exponent = exponent + five.binade + 1 - zeros as i32 - i32::from(is_short);
        Some(self.in_registers(self.round_word(negative, product << u32::from(is_short) | 1 << 63, exponent, sticky)))
    }

    /// An exact product or quotient, where the digits fit a word and so does the power of five.
    fn round_by_short_power(self, negative: bool, number: Number<'_>) -> Option<Rounded> {
        let (word, exponent) = number.short()?;
        if word == 0 {
            return Some(self.zero(negative));
        }
        let five = *FIVES.get(exponent.unsigned_abs() as usize)?;
        if exponent >= 0 {
            return Some(match word.checked_mul(five) {
                Some(product) => self.round_word(negative, product, exponent, false),
                None => self.round_exact(Exact::new(negative, u128::from(word) * u128::from(five), exponent, false)),
            });
        }
        // The dividend is 63 bits longer than the divisor, so the quotient has 63 or 64 bits.
        let shift = 63 + word.leading_zeros() - five.leading_zeros();
        let dividend = u128::from(word) << shift;
        let quotient = (dividend / u128::from(five)) as u64;
        let sticky = quotient.wrapping_mul(five) != dividend as u64;
        (self.format().precision() < 63 || !sticky)
            .then(|| self.round_word(negative, quotient, exponent - shift as i32, sticky))
    }

    #[inline(never)]
    fn round_decimal(self, negative: bool, number: Number<'_>) -> Rounded {
        self.round_by_short_power(negative, number).unwrap_or_else(|| self.round_by_big_integers(negative, &number))
    }

    #[inline(never)]
    fn round_by_big_integers(self, negative: bool, number: &Number<'_>) -> Rounded {
        let format = self.format();
        let Some(leading) = number.leading_place() else { return self.zero(negative) };
        // Rounding changes its mind only at multiples of 2^`lowest` that are below 2^`highest`.
        let lowest = format.min_exponent() - format.precision() as i32 - 1;
        let highest = format.max_exponent() + 1;
        // 217706 / 2^16 is log2(10), so the value's binade is within 5 of this, if it is anywhere near the range.
        let binade = ((leading + number.exponent) * 217_706) >> 16;
        if binade > i64::from(highest + 8) {
            return self.round_word(negative, 1, highest, false);
        }
        if binade < i64::from(lowest - 8) {
            return self.round_word(negative, 1, lowest - 1, false);
        }
        // None of those multiples has more digits than this.
        let decisive = (highest.max(0) - lowest.min(0)) as usize;
        let (digits, place) = number.shortened(10, leading, decisive);
        let exponent = place + number.exponent;
        let five = power_of_five(exponent);
        if exponent >= 0 {
            self.round_big(negative, &(digits * five), exponent, false)
        } else {
            self.round_ratio(negative, &digits, &five, exponent)
        }
    }

    #[inline(never)]
    fn round_hex(self, negative: bool, number: &Number<'_>) -> Rounded {
        let Some(leading) = number.leading_place() else { return self.zero(negative) };
        let (digits, place) = number.shortened(16, leading, DECISIVE_HEX_DIGITS);
        self.round_big(negative, &digits, 4 * place + number.exponent, false)
    }
}

/// A digit's *place* is the power of the radix that it counts: 0 just before the point, -1 just after.
impl Number<'_> {
    #[inline]
    fn digits(&self) -> impl Iterator<Item = u8> {
        self.text.iter().copied().filter(u8::is_ascii_hexdigit)
    }

    /// The decimal digits as an integer, and the power of ten that multiplies it, if both are small enough.
    #[inline(always)]
    fn short(self) -> Option<(u64, i32)> {
        let excess = (self.whole + self.fraction).saturating_sub(WORD_DIGITS);
        let fits = excess == 0 || self.digits().take(excess).all(|digit| digit == b'0');
        Some((self.word, i32::try_from(self.exponent - self.fraction as i64).ok().filter(|_| fits)?))
    }

    /// The place of the first digit that is not zero.
    fn leading_place(&self) -> Option<i64> {
        self.digits().position(|digit| digit != b'0').map(|zeros| self.whole as i64 - 1 - zeros as i64)
    }

    /// At most `count` digits from the place `leading` on, as an integer, and the place of the last.
    /// A further digit 1 stands for the rest, unless that is zero.
    fn shortened(&self, radix: u32, leading: i64, count: usize) -> (UBig, i64) {
        let mut digits = self.digits().skip_while(|digit| *digit == b'0');
        let mut kept: String = digits.by_ref().take(count).map(char::from).collect();
        if digits.any(|digit| digit != b'0') {
            kept.push('1');
        }
        let integer = UBig::from_str_radix(&kept, radix).expect("the reader took only digits");
        (integer, leading + 1 - kept.len() as i64)
    }
}
