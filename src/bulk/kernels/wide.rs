//! Between `f64` and the two formats that no lane holds, `f80` and `f128`, in plain loops over their two words.
//!
//! Another format goes through `f64`, which on the way down is rounded to odd.

use fearless_simd::Level;

use crate::format::{Format, Overflow, Round};
use crate::packed::{Layout, Packing};
use crate::scalar::{Context, Subnormals, round_to_odd};
use crate::vector::vectorized;

/// The exponent fields of infinity, and the difference of the biases.
const DOUBLE_TOP: u64 = 0x7FF;
const WIDE_TOP: u64 = 0x7FFF;
const REBIAS: u64 = (Format::F128.bias() - Format::F64.bias()) as u64;

/// The highest bit of a word.
const HIGHEST: u64 = 1 << 63;

#[derive(Clone, Copy)]
pub(in crate::bulk) struct WideKernel {
    level: Level,
    pub widens: bool,
    wide: Format,
    /// Whether the other format is `f64` itself.
    is_whole: bool,
    mode: Round,
    /// Whether an infinity stays one.
    keeps_infinity: bool,
}

impl WideKernel {
    pub fn new(level: Level, source: Format, context: Context) -> Option<Self> {
        let (target, is_wide) = (context.format(), |format| [Format::F80, Format::F128].contains(&format));
        let (widens, is_plain) =
            (is_wide(target), context.profile().is_none() && context.subnormals() == Subnormals::Keep);
        let (wide, other) = if widens { (target, source) } else { (source, target) };
        let is_whole = other == Format::F64;
        let fits = is_wide(wide) && Format::F64.holds(other) && (widens || is_whole || other.precision() <= 51);
        let mode = if is_whole { context.rounding() } else { Round::Odd };
        let keeps_infinity = context.overflow() != Overflow::Saturate || !widens && !is_whole;
        (is_plain && fits).then_some(Self { level, widens, wide, is_whole, mode, keeps_infinity })
    }

    /// Whether it can read or write arrays of these packings.
    pub fn takes(&self, input: Packing, output: Packing) -> bool {
        let (wide, other) = if self.widens { (output, input) } else { (input, output) };
        wide == Layout::Native.of(self.wide) && (!self.is_whole || other.stride() == 64)
    }

    /// Returns false, and leaves anything in the output, if a value is finite and neither zero nor well inside the normal
    /// range of `f64`.
    pub fn run(self, input: &[u8], output: &mut [u8]) -> bool {
        let declined = match (self.widens, self.wide.has_explicit_leading_bit()) {
            (true, true) => vectorized!(self.level, FUSED => self.widen::<true>(input, output)),
            (true, false) => vectorized!(self.level, FUSED => self.widen::<false>(input, output)),
            (false, true) => vectorized!(self.level, FUSED => self.narrow::<true>(input, output)),
            (false, false) => vectorized!(self.level, FUSED => self.narrow::<false>(input, output)),
        };
        declined == 0
    }

    #[inline(always)]
    fn widen<const EXPLICIT: bool>(self, input: &[u8], output: &mut [u8]) -> u64 {
        let (lost_infinity, mut declined) = (u64::from(!self.keeps_infinity), 0);
        for (input, words) in input.as_chunks().0.iter().zip(output.as_chunks_mut::<8>().0.as_chunks_mut::<2>().0) {
            let code = u64::from_le_bytes(*input);
            let (field, fraction) = (code >> 52 & DOUBLE_TOP, code << 12);
            let (field, fraction, leading) = match field {
                0 => (0, fraction, 0),
                DOUBLE_TOP => (WIDE_TOP, fraction | if fraction == 0 { 0 } else { HIGHEST }, HIGHEST),
                _ => (field + REBIAS, fraction, HIGHEST),
            };
            declined |= if field == 0 { fraction } else { 0 } | if field == WIDE_TOP { lost_infinity } else { 0 };
            let top = code >> 63 << 15 | field;
            let [low, high] =
                if EXPLICIT { [leading | fraction >> 1, top] } else { [fraction << 48, top << 48 | fraction >> 16] };
            (words[0], words[1]) = (low.to_le_bytes(), high.to_le_bytes());
        }
        declined
    }

    #[inline(always)]
    fn narrow<const EXPLICIT: bool>(self, input: &[u8], output: &mut [u8]) -> u64 {
        let [positive, negative] = [false, true].map(|negative| self.mode.threshold(negative, false));
        let parity = u64::from(matches!(self.mode, Round::NearestEven | Round::Odd));
        let (lost_infinity, mut declined) = (u64::from(!self.keeps_infinity), 0);
        for (words, output) in input.as_chunks::<8>().0.as_chunks::<2>().0.iter().zip(output.as_chunks_mut().0) {
            let (low, high) = (u64::from_le_bytes(words[0]), u64::from_le_bytes(words[1]));
            // The fraction is left-aligned, and its lowest bit stands for any below it.
            let (top, fraction) =
                if EXPLICIT { (high, low << 1) } else { (high >> 48, round_to_odd(high << 16 | low >> 48, low << 16)) };
            let (sign, field) = (top >> 15 << 63, top & WIDE_TOP);
            let truncated = field.wrapping_sub(REBIAS) << 52 | fraction >> 12;
            let threshold = if sign == 0 { positive } else { negative }.wrapping_sub(truncated & parity);
            let rounded = truncated.wrapping_add(u64::from(fraction << 52 > threshold));
            let special = DOUBLE_TOP << 52 | if fraction == 0 { 0 } else { (HIGHEST | fraction) >> 12 };
            let is_inside = field.wrapping_sub(REBIAS + 1) < DOUBLE_TOP - 2;
            let (magnitude, doubt) = match field {
                WIDE_TOP => (special, lost_infinity),
                _ => (if is_inside { rounded } else { 0 }, if is_inside { 0 } else { field | fraction }),
            };
            // A leading bit that is stored must agree with the exponent.
            declined |= doubt | if EXPLICIT { low >> 63 ^ u64::from(field != 0) } else { 0 };
            *output = (sign | magnitude).to_le_bytes();
        }
        declined
    }
}
