//! Between any two formats that fit 32- or 64-bit lanes, with every option.
//!
//! It is the scalar rounder without branches: each lane is shifted right by its own count, and
//! what falls off is compared with a threshold that stands for the rounding mode.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i32x8, i64x4};

use super::Job;
use super::lanes::Lanes;
use super::target::{Pattern, Target};
use crate::bulk::Losses;
use crate::format::{Format, NanEncoding, Parity, low_bits};
use crate::scalar::{Context, Flags, Float, RANDOM_BITS, Subnormals, Tininess};
use crate::vector::{load, store};

#[derive(Clone, Copy)]
pub(in crate::bulk) struct General {
    pub(super) source: Format,
    pub(super) target: Target,
    pub(super) lane_bits: u32,
    pub(super) stochastic: bool,
    /// By sign, the lowest magnitude of the source that is not flushed to zero.
    flush_below: [u64; 2],
}

impl General {
    pub fn new(source: Format, context: Context, stochastic: bool) -> Option<Self> {
        let fits = |lane: Format| {
            [source, context.format()].iter().all(|format| {
                format.bits() - u32::from(format.is_signed()) < lane.bits() && format.precision() <= lane.precision()
            })
        };
        let lane_bits = [Format::F32, Format::F64].into_iter().find(|&lane| fits(lane))?.bits();
        let flush_below = [false, true].map(|negative| first_unflushed(source, context, stochastic, negative));
        Some(Self { source, target: Target::new(context, stochastic), lane_bits, stochastic, flush_below })
    }

    /// Whether the cast only drops precision and range from a source like IEEE 754's. Then a magnitude
    /// can be rounded whole, without taking its exponent out.
    fn only_narrows(&self) -> bool {
        let (source, target) = (self.source, self.target.format);
        let ordinary = |format: Format| format.has_zero() && !format.has_explicit_leading_bit();
        ordinary(source)
            && ordinary(target)
            && source.nan_encoding() != NanEncoding::NegativeZero
            && (2..=source.precision()).contains(&target.precision())
            && (source.min_exponent()..=source.max_exponent()).contains(&target.min_exponent())
    }

    pub(super) fn run(&self, level: Level, job: Job) -> Losses {
        let plain =
            !job.counting && !self.stochastic && self.flush_below == [0; 2] && self.target.format.has_negative_zero();
        match (self.lane_bits, self.only_narrows()) {
            (32, true) if plain => dispatch!(level, simd => self.run_loop::<_, i32x8<_>, true, true>(simd, job)),
            (32, true) => dispatch!(level, simd => self.run_loop::<_, i32x8<_>, true, false>(simd, job)),
            (32, false) => dispatch!(level, simd => self.run_loop::<_, i32x8<_>, false, false>(simd, job)),
            (_, true) => dispatch!(level, simd => self.run_loop::<_, i64x4<_>, true, false>(simd, job)),
            (_, false) => dispatch!(level, simd => self.run_loop::<_, i64x4<_>, false, false>(simd, job)),
        }
    }

    /// `NARROWS` promises `only_narrows`. `PLAIN` promises a target with -0, and no flushing, counting or chance.
    #[inline(always)]
    fn run_loop<S: Simd, V: Lanes<S>, const NARROWS: bool, const PLAIN: bool>(&self, simd: S, job: Job) -> Losses {
        let converter = Converter::<S, V, NARROWS, PLAIN> { simd, kernel: *self, zero: V::of(simd, 0) };
        let mut losses = Losses::default();
        for (index, (input, output)) in
            job.input.bytes.chunks_exact(32).zip(job.output.bytes.chunks_exact_mut(32)).enumerate()
        {
            let random =
                if !PLAIN && self.stochastic { Some(V::of_words(simd, &job.random[index * V::LEN..])) } else { None };
            store(
                converter.convert(load(simd, input), random, (!PLAIN && job.counting).then_some(&mut losses)),
                output,
            );
        }
        losses
    }
}

/// The lowest magnitude of `source` that survives flushing, as an input and as a result.
fn first_unflushed(source: Format, context: Context, stochastic: bool, negative: bool) -> u64 {
    let (target, subnormals) = (context.format(), context.subnormals());
    let mut low = if subnormals.flushes_inputs() && source.has_zero() { 1 << source.fraction_bits() } else { 0 };
    if !subnormals.flushes_results() || !target.has_zero() || (negative && !(target.is_signed() && source.is_signed()))
    {
        return low as u64;
    }
    let context = context.with_subnormals(Subnormals::FlushResults);
    let context = if stochastic { context.with_tininess(Tininess::BeforeRounding) } else { context };
    // Tiny values come first, so bisect for the first that is not.
    let mut high = source.largest_magnitude() + 1;
    while low < high {
        let middle = low.midpoint(high);
        let value = Float::from_code(source, source.encode(negative, middle));
        let flushed = value.is_zero() || context.convert(value).flags.contains(Flags::UNDERFLOW);
        (low, high) = if flushed { (middle + 1, high) } else { (low, middle) };
    }
    low as u64
}

struct Converter<S, V, const NARROWS: bool, const PLAIN: bool> {
    simd: S,
    kernel: General,
    zero: V,
}

/// A magnitude of the target before rounding: `base` + (`scaled` >> `shift`).
struct Unrounded<V> {
    base: V,
    scaled: V,
    shift: V,
}

impl<S: Simd, V: Lanes<S>, const NARROWS: bool, const PLAIN: bool> Converter<S, V, NARROWS, PLAIN> {
    #[inline(always)]
    fn of(&self, value: u64) -> V {
        V::of(self.simd, value)
    }

    #[inline(always)]
    fn number(&self, value: i32) -> V {
        self.of(value as u64)
    }

    #[inline(always)]
    fn by_sign(&self, negative: V::Mask, [positive, other]: [u64; 2]) -> V {
        self.of(positive) ^ (V::of_mask(negative) & self.of(positive ^ other))
    }

    #[inline(always)]
    fn matches(&self, codes: V, pattern: Pattern) -> V::Mask {
        (codes & self.of(pattern.mask)).simd_eq(self.of(pattern.value))
    }

    #[inline(always)]
    fn convert(&self, codes: V, random: Option<V>, losses: Option<&mut Losses>) -> V {
        let General { source, target, flush_below, .. } = &self.kernel;
        let format = target.format;
        let (mut negative, magnitude) = self.read(codes);
        let mut non_finite = magnitude.simd_gt(self.of(source.largest_magnitude() as u64));
        if !NARROWS && source.nan_encoding() == NanEncoding::NegativeZero {
            let nan = negative & magnitude.simd_eq(self.zero);
            (negative, non_finite) = (negative ^ nan, non_finite | nan);
        }
        let was_zero = magnitude.simd_eq(self.of(if source.has_zero() { 0 } else { u64::MAX }));
        let (mut is_zero, mut kept) = (was_zero, magnitude);
        if !PLAIN && *flush_below != [0; 2] {
            is_zero |= magnitude.simd_lt(self.by_sign(negative, *flush_below));
            kept = is_zero.select(self.zero, magnitude);
        }

        let rounded = if NARROWS {
            self.round(self.align_whole(kept), negative, random)
        } else {
            let (unrounded, below_range) = self.align_apart(kept);
            (is_zero | below_range).select(self.zero, self.round(unrounded, negative, random))
        };
        let limited = rounded.cast_unsigned().min(self.by_sign(negative, target.limits).cast_unsigned()).cast_signed();
        let (mut results, lacking) = self.write(limited, negative, is_zero);

        let mut nan = V::Mask::splat(self.simd, false);
        if non_finite.any_true() {
            let infinity = if source.has_infinity() { source.largest_magnitude() as u64 + 1 } else { u64::MAX };
            nan = non_finite & !magnitude.simd_eq(self.of(infinity));
            let nans = self.by_sign(negative, target.nans) | self.payload(magnitude);
            results = non_finite.select(nan.select(nans, self.by_sign(negative, target.infinities)), results);
        }
        if let Some(losses) = losses {
            let count = |mask: V::Mask| u64::from(mask.to_bitmask().count_ones());
            let in_range = (rounded - self.of(format.largest_magnitude() as u64 + 1)).simd_lt(self.zero);
            losses.overflowed += count(!(in_range | non_finite | lacking));
            losses.became_nan += count(self.matches(results, target.is_nan) & !nan);
            losses.flushed_to_zero += count(self.matches(results, target.is_zero) & !(non_finite | was_zero));
        }
        results
    }

    /// The signs and magnitudes of the source's codes. An invalid encoding gets a NaN's magnitude.
    #[inline(always)]
    fn read(&self, codes: V) -> (V::Mask, V) {
        let source = self.kernel.source;
        let sign = source.sign_mask() as u64;
        let negative = self.matches(codes, Pattern { mask: sign, value: sign.max(1) });
        let mask = self.of(source.magnitude_mask() as u64);
        if NARROWS || !source.has_explicit_leading_bit() {
            return (negative, codes & mask);
        }
        let leading_bit = self.of(1 << source.fraction_bits());
        let fraction_mask = leading_bit - self.of(1);
        let (field, leading) = (codes.down(1) & mask & !fraction_mask, codes & leading_bit);
        let quiet_nan = self.of((source.largest_magnitude() as u64 + 1) | 1 << source.fraction_bits() >> 1);
        let field = field.simd_eq(self.zero).select(leading, leading.simd_eq(self.zero).select(quiet_nan, field));
        (negative, field | (codes & fraction_mask))
    }

    /// Aligns a magnitude by rebasing it, in place, on the target's lowest normal binade or its own if lower.
    #[inline(always)]
    fn align_whole(&self, magnitude: V) -> Unrounded<V> {
        let (source, target) = (self.kernel.source, self.kernel.target.format);
        let (fraction_bits, lowest) = (source.fraction_bits(), target.min_exponent() - source.min_exponent());
        let binades = (magnitude.down(fraction_bits) - self.of(1)).max(self.zero).min(self.number(lowest));
        let shift = self.number(lowest + (fraction_bits - target.fraction_bits()) as i32) - binades;
        Unrounded { base: self.zero, scaled: magnitude - (binades << fraction_bits), shift }
    }

    /// Aligns a magnitude by taking it apart. Also says where it is below a target without zero.
    #[inline(always)]
    fn align_apart(&self, magnitude: V) -> (Unrounded<V>, V::Mask) {
        let (source, target) = (self.kernel.source, self.kernel.target.format);
        let leading_bit = self.of(1 << V::FRACTION_BITS);
        let fraction = magnitude & self.of(low_bits(source.fraction_bits()) as u64);
        let mut field = magnitude.down(source.fraction_bits());
        let mut aligned = fraction << (V::FRACTION_BITS - source.fraction_bits());
        if source.has_zero() {
            // Converting a subnormal's fraction to a float normalises it.
            let (subnormal, float) = (field.simd_eq(self.zero), fraction.float_code());
            let rebased = float.down(V::FRACTION_BITS) + self.number(1 - V::FLOAT_BIAS - source.fraction_bits() as i32);
            (field, aligned) =
                (subnormal.select(rebased, field), subnormal.select(float & (leading_bit - self.of(1)), aligned));
        }
        // Binades above the target's lowest normal one. One past its top is enough to overflow.
        let height = field - self.number(source.bias() + target.min_exponent());
        let capped = height.max(self.zero).min(self.number(target.max_exponent() - target.min_exponent() + 1));
        let unrounded = Unrounded {
            base: (capped + self.number(target.lowest_field() - 1)) << target.fraction_bits(),
            scaled: aligned | leading_bit,
            shift: self.of((V::FRACTION_BITS - target.fraction_bits()).into()) - height.min(self.zero),
        };
        (unrounded, height.simd_lt(self.number(if target.has_zero() { i32::MIN } else { 0 })))
    }

    #[inline(always)]
    fn round(&self, Unrounded { base, scaled, shift }: Unrounded<V>, negative: V::Mask, random: Option<V>) -> V {
        let target = &self.kernel.target;
        let (longest, below_sign) = (self.of((V::BITS - 1).into()), self.of(low_bits(V::BITS - 1) as u64));
        // A longer shift leaves only a sticky fraction below a half, and so does this one.
        let capped = shift.min(longest);
        let kept = scaled.down_each(capped);
        let truncated = base + kept;
        // The discarded fraction, left-aligned under the sign bit.
        let discarded = (scaled << (longest - capped)) & below_sign;
        let increment = if let Some(random) = random {
            let discarded = discarded.down_each((shift - capped).min(longest)).down(V::BITS - 1 - RANDOM_BITS);
            (discarded + random).simd_gt(self.of(low_bits(RANDOM_BITS) as u64))
        } else {
            let parity = if !NARROWS && target.format.parity() == Parity::Code { truncated } else { kept };
            let [positive, other] = target.thresholds;
            let threshold = self.by_sign(negative, [positive >> (65 - V::BITS), other >> (65 - V::BITS)]);
            discarded.simd_gt((threshold - (parity & self.of(target.heeds_parity.into()))) & below_sign)
        };
        truncated - V::of_mask(increment)
    }

    /// The codes with these signs and magnitudes, and where the target lacks the value.
    #[inline(always)]
    fn write(&self, mut magnitude: V, mut negative: V::Mask, is_zero: V::Mask) -> (V, V::Mask) {
        let (target, format) = (&self.kernel.target, self.kernel.target.format);
        let mut lacking = V::Mask::splat(self.simd, false);
        if !NARROWS && format.has_explicit_leading_bit() {
            let field = magnitude.down(format.fraction_bits());
            magnitude += (field + field.min(self.of(1))) << format.fraction_bits();
        }
        if !PLAIN && !format.has_negative_zero() {
            if !format.is_signed() {
                lacking = negative & !is_zero;
            }
            if NARROWS || format.has_zero() {
                negative &= !magnitude.simd_eq(self.zero);
            } else {
                lacking |= is_zero;
            }
            (magnitude, negative) = (lacking.select(self.of(target.lacking), magnitude), negative & !lacking);
        }
        (magnitude | (V::of_mask(negative) & self.of(format.sign_mask() as u64)), lacking)
    }

    /// As much of each NaN's payload as the target has room for.
    #[inline(always)]
    fn payload(&self, magnitude: V) -> V {
        let General { source, target, .. } = &self.kernel;
        let mask = if source.nan_encoding() == NanEncoding::Ieee { target.payload_mask } else { 0 };
        let aligned = magnitude << (V::FRACTION_BITS - source.fraction_bits());
        aligned.down(V::FRACTION_BITS - target.format.fraction_bits()) & self.of(mask)
    }
}
