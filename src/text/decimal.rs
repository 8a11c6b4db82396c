//! The decimal digits of a value: all of them, or the fewest that read back.

use alloc::string::ToString;
use core::ops::{Add, Div, Sub};

use dashu_int::UBig;
use dashu_int::ops::DivRem;

use super::buffer::Ascii;
use super::fives::PowerOfFive;
use crate::format::Parity;
use crate::scalar::Float;

/// A finite decimal number, worth *d.ddd* × 10^`exponent`.
pub(crate) struct Decimal {
    pub negative: bool,
    /// Neither the first nor the last is 0, so zero has none.
    pub digits: Ascii,
    /// The power of ten that the first digit counts, or 0 for zero.
    pub exponent: i32,
}

/// 5 to the magnitude of `exponent`.
pub(super) fn power_of_five(exponent: i64) -> UBig {
    UBig::from(5_u8).pow(exponent.unsigned_abs() as usize)
}

impl Decimal {
    /// The integer with these digits, times 10^`place`.
    #[inline]
    fn new(negative: bool, digits: &str, place: i32) -> Self {
        Self { negative, exponent: place + digits.len() as i32 - 1, digits: Ascii::of(digits) }.trimmed()
    }

    #[inline]
    fn trimmed(mut self) -> Self {
        self.digits.0.truncate(self.digits.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1));
        Self { exponent: if self.digits.is_empty() { 0 } else { self.exponent }, ..self }
    }

    /// Exactly `value`, if that is finite.
    pub fn exact(value: Float) -> Option<Self> {
        let (negative, significand, exponent) = value.decompose()?;
        Some(if exponent >= 0 {
            Self::new(negative, &(UBig::from(significand) << exponent as usize).to_string(), 0)
        } else {
            Self::new(negative, &(power_of_five(exponent.into()) * significand).to_string(), exponent)
        })
    }

    /// The shortest decimal that rounds to a finite `value` under nearest-even. Of several it is the
    /// nearest, and of two as near the one further from zero, as with Rust's own floats.
    ///
    /// The ends of the range count as if the exponent were unbounded, so the digits never read back
    /// merely by saturating.
    #[inline]
    pub fn shortest(value: Float) -> Option<Self> {
        let (negative, significand, exponent) = value.decompose()?;
        if significand == 0 {
            return Some(Self::new(negative, "", 0));
        }
        // Count in quarters of the last place, then in the largest power of ten that is no more than
        // a quarter, so that some whole number reads back. 1292913986 / 2^32 is log10(2).
        let (interval, quarter) = (Interval::around(value, significand, exponent), exponent - 2);
        let place = ((i64::from(quarter) * 1_292_913_986) >> 32) as i32;
        let in_words = || {
            let five = PowerOfFive::new(-place).filter(|_| significand >> 56 == 0)?;
            // A quarter is from 1 to 10 units, so this shift is from 1 to 4.
            let shift = (five.binade + 1 + quarter - place) as u32;
            let scale = |quarters: u64| {
                let divided = || {
                    Some((5_u64.checked_pow(place as u32).filter(|&it| quarters.is_multiple_of(it))?, quarter - place))
                };
                let whole = |(divisor, doublings): (u64, i32)| ((quarters / divisor) << doublings, false);
                five.times(quarters << shift).or_else(|| divided().map(whole))
            };
            let quarters = (significand as u64) << 2;
            let ends = [scale(quarters - u64::from(interval.quarters_below))?, scale(quarters + 2)?];
            Some(interval.simplest(ends, scale(quarters << 1)?.0))
        };
        Some(match in_words() {
            Some((digits, coarser)) => Self::new(negative, itoa::Buffer::new().format(digits), place + coarser),
            None => Self::shortest_by_big_integers(negative, significand, [quarter, place], interval),
        })
    }

    #[cold]
    fn shortest_by_big_integers(
        negative: bool,
        significand: u128,
        [quarter, place]: [i32; 2],
        interval: Interval,
    ) -> Self {
        let five = power_of_five(place.into());
        let (up, down) = if place < 0 { (five, UBig::ONE) } else { (UBig::ONE, five) };
        let (up, down) = (up << (quarter - place).max(0) as usize, down << (place - quarter).max(0) as usize);
        let scale = |quarters: UBig| {
            let (whole, rest) = (quarters * &up).div_rem(&down);
            (whole, !rest.is_zero())
        };
        let quarters = UBig::from(significand) << 2;
        let ends = [scale(&quarters - interval.quarters_below), scale(&quarters + 2_u8)];
        let (digits, coarser) = interval.simplest(ends, scale(quarters << 1).0);
        Self::new(negative, &digits.to_string(), place + coarser)
    }

    /// Rounds to a multiple of 10^`place`, with ties to even.
    pub(super) fn rounded_at(mut self, place: i64) -> Self {
        let Ok(kept) = usize::try_from(i64::from(self.exponent) + 1 - place) else {
            self.digits.0.clear();
            return self.trimmed();
        };
        self.rounded_to(kept, false)
    }

    /// Rounds to so many digits, with ties to even or else away from zero.
    pub fn rounded_to(mut self, kept: usize, ties_away: bool) -> Self {
        let Some((head, tail)) = self.digits.split_at_checked(kept) else { return self };
        let increments =
            tail > &b"5"[..] || tail == b"5" && (ties_away || head.last().is_some_and(|digit| digit & 1 != 0));
        let len = head.iter().rposition(|&digit| digit != b'9' || !increments).map_or(0, |last| last + 1);
        self.digits.0.truncate(len);
        if increments {
            let last = self.digits.0.pop();
            self.digits.0.push(last.map_or(b'1', |digit| digit + 1));
            self.exponent += i32::from(last.is_none());
        }
        self.trimmed()
    }
}

/// The numbers that round to a value under nearest-even. They reach half a last place above it.
#[derive(Clone, Copy)]
struct Interval {
    /// How far they reach below, in quarters of the last place.
    quarters_below: u8,
    has_low_end: bool,
    has_high_end: bool,
}

impl Interval {
    /// The integer with the fewest digits in it, and by how many places it is coarser than the arguments. Those are the whole
    /// part of each end and whether it has a fraction, and the whole part of twice the value.
    #[inline(always)]
    fn simplest<T>(self, [(low, low_is_cut), (high, high_is_cut)]: [(T, bool); 2], mut halves: T) -> (T, i32)
    where
        T: Clone + Ord + From<u8> + Add<Output = T> + Sub<Output = T> + Div<Output = T>,
    {
        let mut least = low + u8::from(low_is_cut | !self.has_low_end).into();
        let (mut most, mut places) = (high - u8::from(!high_is_cut & !self.has_high_end).into(), 0);
        // Stop at one digit: 10 is no shorter than 8.
        while halves >= 20.into() {
            let coarser = ((least.clone() + 9.into()) / 10.into(), most.clone() / 10.into());
            if coarser.0 > coarser.1 {
                break;
            }
            ((least, most), halves, places) = (coarser, halves / 10.into(), places + 1);
        }
        (((halves + 1.into()) / 2.into()).max(least).min(most), places)
    }

    #[inline(always)]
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
