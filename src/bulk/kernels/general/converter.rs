//! The scalar rounder without branches: each lane is shifted right by its own count, and what falls
//! off is compared with a threshold that stands for the rounding mode. For one finite value:
//!
//! ```text
//! shift     = the fraction bits that the target lacks, plus the binades by which the value is subnormal in it
//! truncated = the target's exponent field and (significand >> shift), as one magnitude
//! discarded = the bits shifted out, left-aligned
//! magnitude = min(truncated + (discarded > threshold(sign, truncated is odd)), limit)
//! ```
//!
//! Conditions travel as lanes of all ones or all zeros, not as masks, which the compiler would
//! repack wherever two branches meet.

use super::General;
use super::lanes::Lanes;
use crate::bulk::Losses;
use crate::bulk::kernels::target::{Pattern, by_sign};
use crate::format::{NanEncoding, Parity, low_bits};

/// The options that a loop serves. A deterministic mode, without flushing or counting:
pub(super) const PLAIN: u8 = 0;
/// Stochastic rounding, without flushing or counting:
pub(super) const RANDOM: u8 = 1;
/// A deterministic mode with flushing, but no counting:
pub(super) const FLUSH: u8 = 2;
pub(super) const ANY: u8 = 3;

impl General {
    /// Converts one set of lanes, with whatever options the kernel has.
    pub fn convert<V: Lanes>(&self, maker: V::Maker, codes: V, random: V) -> V {
        let random = self.is_stochastic().then_some(random);
        if self.only_narrows() {
            Converter::<V, true, ANY>::new(maker, self).convert(codes, random, None)
        } else {
            Converter::<V, false, ANY>::new(maker, self).convert(codes, random, None)
        }
    }
}

/// The kernel's numbers as vectors. Pairs are the positive case, and its exclusive or with the negative one.
///
/// `NARROWS` promises `General::only_narrows`.
pub(super) struct Converter<V: Lanes, const NARROWS: bool, const OPTIONS: u8> {
    maker: V::Maker,
    kernel: General,
    zero: V,
    one: V,
    below_sign: V,
    /// A code is negative if it equals the second under the first.
    source_sign: [V; 2],
    source_mask: V,
    source_largest: V,
    source_zero: V,
    /// The target's lowest normal binade, as an exponent field of the source.
    lowest_binade: V,
    /// The shift for a value of that binade or above.
    normal_shift: V,
    flush_below: [V; 2],
    thresholds: [V; 2],
    parity: V,
    limits: [V; 2],
    sign: V,
}

/// A magnitude of the target before rounding: `base` + (`scaled` >> `shift`).
struct Unrounded<V> {
    base: V,
    scaled: V,
    shift: V,
}

#[inline(always)]
fn pair<V: Lanes>(maker: V::Maker, [positive, negative]: [u64; 2]) -> [V; 2] {
    [V::of(maker, positive), V::of(maker, positive ^ negative)]
}

impl<V: Lanes, const NARROWS: bool, const OPTIONS: u8> Converter<V, NARROWS, OPTIONS> {
    #[inline(always)]
    pub fn new(maker: V::Maker, kernel: &General) -> Self {
        let General { source, target, flush_below, .. } = *kernel;
        let (format, sign) = (target.format, source.sign_mask() as u64);
        let fraction_bits = if NARROWS { source.fraction_bits() } else { V::fraction_bits(kernel.fraction_bits()) };
        Self {
            maker,
            kernel: *kernel,
            zero: V::of(maker, 0),
            one: V::of(maker, 1),
            below_sign: V::hidden(maker, low_bits(V::BITS - 1) as u64),
            source_sign: [V::hidden(maker, sign), V::hidden(maker, sign.max(1))],
            source_mask: V::hidden(maker, source.magnitude_mask() as u64),
            source_largest: V::hidden(maker, source.largest_magnitude() as u64),
            source_zero: V::hidden(maker, if source.has_zero() { 0 } else { u64::MAX }),
            lowest_binade: V::hidden(maker, (format.min_exponent() + source.bias()) as u64),
            normal_shift: V::hidden(maker, (fraction_bits - format.fraction_bits()).into()),
            flush_below: pair(maker, flush_below),
            thresholds: pair(maker, [target.thresholds[0] >> (65 - V::BITS), target.thresholds[1] >> (65 - V::BITS)]),
            parity: V::hidden(maker, target.heeds_parity.into()),
            limits: pair(maker, target.limits),
            sign: V::hidden(maker, format.sign_mask() as u64),
        }
    }

    #[inline(always)]
    fn of(&self, value: u64) -> V {
        V::of(self.maker, value)
    }

    #[inline(always)]
    fn fraction_bits(&self) -> u32 {
        V::fraction_bits(self.kernel.fraction_bits())
    }

    #[inline(always)]
    fn number(&self, value: i32) -> V {
        self.of(value as u64)
    }

    #[inline(always)]
    pub fn convert(&self, codes: V, random: Option<V>, mut losses: Option<&mut Losses>) -> V {
        let General { source, target, flush_below, .. } = &self.kernel;
        let mut negative = (codes & self.source_sign[0]).equals(self.source_sign[1]).named("negative");
        let magnitude = self.magnitude(codes).named("magnitude");
        let mut non_finite = magnitude.exceeds(self.source_largest);
        let was_zero = magnitude.equals(self.source_zero).named("is_zero");
        if !NARROWS && source.nan_encoding() == NanEncoding::NegativeZero {
            (negative, non_finite) = (negative & !was_zero, non_finite | (negative & was_zero));
        }
        let (mut is_zero, mut kept) = (was_zero, magnitude);
        if OPTIONS == FLUSH || (OPTIONS == ANY && *flush_below != [0; 2]) {
            is_zero = (is_zero | by_sign(negative, self.flush_below).exceeds(magnitude)).named("is_flushed");
            kept = (kept & !is_zero).named("unflushed");
        }

        let rounded = if NARROWS {
            self.round(self.align_whole(kept), negative, random)
        } else {
            let (unrounded, below_range) = self.align_apart(kept);
            self.round(unrounded, negative, random) & !(is_zero | below_range)
        };
        let limited = rounded.named("rounded").least(by_sign(negative, self.limits)).named("limited");
        let is_signed = if OPTIONS == ANY && target.drops_sign_beyond {
            negative & !limited.exceeds(self.of(target.format.largest_magnitude() as u64))
        } else {
            negative
        };
        let (mut results, lacking) = self.write(limited, is_signed, is_zero);

        let mut nan = 0;
        if non_finite.signs() != 0 {
            let infinity = if source.has_infinity() { source.largest_magnitude() as u64 + 1 } else { u64::MAX };
            let is_infinite = magnitude.equals(self.of(infinity)).named("is_infinite");
            let nans = (by_sign(negative, pair(self.maker, target.nans)) | self.payload(magnitude)).named("nan");
            let special = is_infinite.choose(by_sign(negative, pair(self.maker, target.infinities)), nans);
            results = non_finite.named("is_special").choose(special.named("special"), results.named("finite"));
            if let Some(losses) = &mut losses {
                nan = (non_finite & !is_infinite).signs();
                losses.became_finite += target.became_finite(non_finite.signs(), nan, negative.signs());
            }
        }
        if let Some(losses) = losses {
            let overflowed =
                !((rounded - self.of(target.format.largest_magnitude() as u64 + 1)) | non_finite | lacking);
            let flushed = self.matches(results, target.is_zero) & !(non_finite | was_zero);
            losses.overflowed += u64::from(overflowed.signs().count_ones());
            losses.became_nan += u64::from((self.matches(results, target.is_nan).signs() & !nan).count_ones());
            losses.flushed_to_zero += u64::from(flushed.signs().count_ones());
        }
        results
    }

    #[inline(always)]
    fn matches(&self, codes: V, pattern: Pattern) -> V {
        (codes & self.of(pattern.mask)).equals(self.of(pattern.value))
    }

    /// The magnitudes of the source's codes. An invalid encoding gets a NaN's.
    #[inline(always)]
    fn magnitude(&self, codes: V) -> V {
        let source = self.kernel.source;
        if NARROWS || !source.has_explicit_leading_bit() {
            return codes & self.source_mask;
        }
        let leading_bit = self.of(1 << source.fraction_bits());
        let fraction_mask = leading_bit - self.one;
        let (field, leading) = (codes.down(1) & self.source_mask & !fraction_mask, codes & leading_bit);
        let quiet_nan = (self.source_largest + self.one) | leading_bit.down(1);
        field.equals(self.zero).choose(leading, leading.equals(self.zero).choose(quiet_nan, field))
            | (codes & fraction_mask)
    }

    /// Aligns a magnitude by rebasing it, in place, on the target's lowest normal binade or its own if lower.
    #[inline(always)]
    fn align_whole(&self, magnitude: V) -> Unrounded<V> {
        let fraction_bits = self.kernel.source.fraction_bits();
        let binade = magnitude.down(fraction_bits).at_least(self.one).at_most(self.lowest_binade).named("binade");
        let scaled = magnitude - (binade - self.one).up(fraction_bits);
        Unrounded { base: self.zero, scaled, shift: (self.normal_shift + self.lowest_binade) - binade }
    }

    /// Aligns a magnitude by taking it apart. Also says where it is below a target without zero.
    #[inline(always)]
    fn align_apart(&self, magnitude: V) -> (Unrounded<V>, V) {
        let (source, target) = (self.kernel.source, self.kernel.target.format);
        let (field, significand) = magnitude.normalise(source, self.fraction_bits());
        // Binades above the target's lowest normal one. One past its top is enough to overflow.
        let height = field - self.lowest_binade;
        let capped = height.at_least(self.zero).at_most(self.number(target.max_exponent() - target.min_exponent() + 1));
        let unrounded = Unrounded {
            base: (capped + self.number(target.lowest_field() - 1)).up(target.fraction_bits()).named("base"),
            scaled: significand,
            shift: self.normal_shift - height.at_most(self.zero),
        };
        (unrounded, self.number(if target.has_zero() { i32::MIN } else { 0 }).exceeds(height))
    }

    #[inline(always)]
    fn round(&self, Unrounded { base, scaled, shift }: Unrounded<V>, negative: V, random: Option<V>) -> V {
        // A longer shift leaves only a sticky fraction below a half, and so does the longest.
        let longest = self.of((V::BITS - 1).into());
        let (capped, scaled) = (shift.least(longest).named("shift"), scaled.named("scaled"));
        let kept = scaled.down_each(capped).named("kept");
        let truncated = base + kept;
        // The discarded fraction, left-aligned under the sign bit.
        let discarded = (scaled.up_each(capped ^ longest) & self.below_sign).named("discarded");
        if let Some(random) = random {
            let excess = shift - capped + self.of((V::BITS - 1 - self.kernel.random_bits).into());
            return truncated + (discarded.down_each(excess.least(longest)) + random).down(self.kernel.random_bits);
        }
        let parity = if !NARROWS && self.kernel.target.format.parity() == Parity::Code { truncated } else { kept };
        let threshold = (by_sign(negative, self.thresholds) - (parity & self.parity)) & self.below_sign;
        truncated - discarded.exceeds(threshold.named("threshold")).named("rounds_away")
    }

    /// The codes with these signs and magnitudes, and where the target lacks the value.
    #[inline(always)]
    fn write(&self, mut magnitude: V, negative: V, is_zero: V) -> (V, V) {
        let (target, format) = (&self.kernel.target, self.kernel.target.format);
        if !NARROWS && format.has_explicit_leading_bit() {
            let field = magnitude.down(format.fraction_bits());
            magnitude = magnitude + (field + field.at_most(self.one)).up(format.fraction_bits());
        }
        if self.kernel.negative_zero {
            return (magnitude | (negative & self.sign), self.zero);
        }
        if format.is_signed() && (NARROWS || format.has_zero()) {
            return (magnitude | (negative & self.sign & !magnitude.equals(self.zero)), self.zero);
        }
        // P3109 rounds a negative value before it looks at the sign.
        let vanishes = if self.kernel.projects { magnitude.equals(self.zero) } else { is_zero };
        let lacking = match (target.lacks_negative, !NARROWS && target.lacks_zero) {
            (true, false) => negative & !vanishes,
            (true, true) => negative | is_zero,
            (false, true) => is_zero,
            (false, false) => self.zero,
        };
        (lacking.choose(self.of(target.lacking), magnitude | (negative & self.sign)), lacking)
    }

    /// As much of each NaN's payload as the target has room for.
    #[inline(always)]
    fn payload(&self, magnitude: V) -> V {
        let General { source, target, .. } = &self.kernel;
        let mask = if source.nan_encoding() == NanEncoding::Ieee { target.payload_mask } else { 0 };
        let (from, to) = (source.fraction_bits(), target.format.fraction_bits());
        (magnitude.up(to.saturating_sub(from)).down(from.saturating_sub(to)) & self.of(mask))
            .at_least(self.of(target.least_payload))
    }
}
