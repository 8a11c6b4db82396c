//! The decimal digits of a value: all of them, or the fewest that read back.

use alloc::string::{String, ToString};

use dashu_int::UBig;
use dashu_int::ops::DivRem;

use crate::format::Parity;
use crate::scalar::Float;

/// A finite decimal number, worth *d.ddd* × 10^`exponent`.
pub(crate) struct Decimal {
    pub negative: bool,
    /// Neither the first nor the last is 0, so zero has none.
    pub digits: String,
    /// The power of ten that the first digit counts, or 0 for zero.
    pub exponent: i32,
}

/// 5 to the magnitude of `exponent`.
pub(super) fn power_of_five(exponent: i64) -> UBig {
    UBig::from(5_u8).pow(exponent.unsigned_abs() as usize)
}

impl Decimal {
    /// `integer` × 10^`place`.
    fn new(negative: bool, integer: &UBig, place: i32) -> Self {
        let digits = integer.to_string();
        Self { negative, exponent: place + digits.len() as i32 - 1, digits }.trimmed()
    }

    fn trimmed(mut self) -> Self {
        self.digits.truncate(self.digits.trim_end_matches('0').len());
        Self { exponent: if self.digits.is_empty() { 0 } else { self.exponent }, ..self }
    }

    /// Exactly `value`, if that is finite.
    pub fn exact(value: Float) -> Option<Self> {
        let (negative, significand, exponent) = value.decompose()?;
        Some(if exponent >= 0 {
            Self::new(negative, &(UBig::from(significand) << exponent as usize), 0)
        } else {
            Self::new(negative, &(power_of_five(exponent.into()) * significand), exponent)
        })
    }

    /// The shortest decimal that rounds to a finite `value` under nearest-even. Of several it is the
    /// nearest, and of two as near the one further from zero, as with Rust's own floats.
    ///
    /// The ends of the range count as if the exponent were unbounded, so the digits never read back
    /// merely by saturating.
    pub fn shortest(value: Float) -> Option<Self> {
        let (negative, significand, exponent) = value.decompose()?;
        if significand == 0 {
            return Some(Self::new(negative, &UBig::ZERO, 0));
        }
        // Count in quarters of the last place, then in the largest power of ten that is no more than
        // a quarter, so that some whole number reads back. 1292913986 / 2^32 is log10(2).
        let quarter = exponent - 2;
        let mut place = ((i64::from(quarter) * 1_292_913_986) >> 32) as i32;
        let five = power_of_five(place.into());
        let (up, down) = if place < 0 { (five, UBig::ONE) } else { (UBig::ONE, five) };
        let (up, down) = (up << (quarter - place).max(0) as usize, down << (place - quarter).max(0) as usize);
        let scale = |quarters: UBig| {
            let (whole, rest) = (quarters * &up).div_rem(&down);
            (whole, rest.is_zero())
        };

        let interval = Interval::around(value, significand, exponent);
        let quarters = UBig::from(significand) << 2;
        let (low, low_is_exact) = scale(&quarters - interval.quarters_below);
        let (high, high_is_exact) = scale(&quarters + 2_u8);
        let mut least = low + u8::from(!(low_is_exact && interval.has_low_end));
        let mut most = high - u8::from(high_is_exact && !interval.has_high_end);
        let (mut halves, _) = scale(quarters << 1);
        // Stop at one digit: 10 is no shorter than 8.
        while halves >= UBig::from(20_u8) {
            let coarser = ((&least + 9_u8) / 10_u8, &most / 10_u8);
            if coarser.0 > coarser.1 {
                break;
            }
            (least, most) = coarser;
            halves /= 10_u8;
            place += 1;
        }
        let nearest: UBig = (halves + 1_u8) >> 1;
        Some(Self::new(negative, &nearest.clamp(least, most), place))
    }

    /// Rounds to a multiple of 10^`place`, with ties to even.
    pub(super) fn rounded_at(mut self, place: i64) -> Self {
        let Ok(kept) = usize::try_from(i64::from(self.exponent) + 1 - place) else {
            self.digits.clear();
            return self.trimmed();
        };
        let Some((head, tail)) = self.digits.split_at_checked(kept) else { return self };
        let increments = tail > "5" || (tail == "5" && head.ends_with(['1', '3', '5', '7', '9']));
        self.digits.truncate(if increments { head.trim_end_matches('9').len() } else { kept });
        if increments {
            let last = self.digits.pop();
            self.digits.push(last.map_or('1', |digit| char::from(digit as u8 + 1)));
            self.exponent += i32::from(last.is_none());
        }
        self.trimmed()
    }
}

/// The numbers that round to a value under nearest-even. They reach half a last place above it.
struct Interval {
    /// How far they reach below, in quarters of the last place.
    quarters_below: u8,
    has_low_end: bool,
    has_high_end: bool,
}

impl Interval {
    fn around(value: Float, significand: u128, exponent: i32) -> Self {
        let format = value.format();
        let binade = exponent + format.fraction_bits() as i32;
        let spaced_as_subnormals = format.has_zero() && binade == format.min_exponent();
        let finer_below = significand == 1 << format.fraction_bits() && !spaced_as_subnormals;
        let even = match format.parity() {
            Parity::Code => value.to_bits() & 1 == 0,
            Parity::Significand => significand & 1 == 0,
        };
        // Seen from the binade below, a lone leading bit is the even significand 2.
        let even_from_below = even || (finer_below && format.parity() == Parity::Significand);
        Self { quarters_below: if finer_below { 1 } else { 2 }, has_low_end: even_from_below, has_high_end: even }
    }
}
