//! From `f32` or `bf16` into a format of up to 8 bits, in any deterministic mode.
//!
//! 1. An `f32` is cut to a `bf16` whose last bit is sticky. Up to a precision of 6, that rounds the same.
//! 2. In 16-bit lanes, one multiplication turns the value into a fixed-point magnitude: the code in
//!    the high byte, and the discarded fraction in the low one. The multiplier is a power of two
//!    that a table picks by exponent, which stands in for the per-lane shift that subnormals need.
//! 3. In bytes, 32 to a vector, the fraction rounds the code, and the sign joins it.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i8x32, i16x16, mask8x32, mask16x16, u8x32, u16x16};

use super::Job;
use super::target::{Pattern, Target};
use crate::bulk::Losses;
use crate::format::{Format, Parity};
use crate::packed::{BLOCK, store_block};
use crate::scalar::Context;
use crate::vector::{load, narrow_masks, narrow_signed, table, unzip};

/// The fraction bits of a `bf16`.
const FRACTION_BITS: u32 = 7;
const BINADE: u16 = 1 << FRACTION_BITS;
const INFINITY: u16 = 0xFF << FRACTION_BITS;
const SIGN: u16 = 1 << 15;

/// The kinds of target, each with a loop of its own.
const WITH_NEGATIVE_ZERO: u8 = 0;
const WITHOUT_NEGATIVE_ZERO: u8 = 1;
const UNSIGNED: u8 = 2;
/// Unsigned, without zero, and with one code for each binade of `f32`, from 2^-127 up.
const BINADES: u8 = 3;

#[derive(Clone, Copy)]
pub(in crate::bulk) struct Encode {
    pub(super) source: Format,
    pub(super) target: Target,
    kind: u8,
    /// The start of the highest binade that lies wholly below half the smallest positive value.
    floor: u16,
    /// One step past the largest value.
    ceiling: u16,
}

impl Encode {
    pub fn new(source: Format, context: Context) -> Option<Self> {
        let format = context.format();
        let fits = (source == Format::F32 || source == Format::BF16)
            && format.bits() <= 8
            && format.precision() + 2 <= FRACTION_BITS + 1
            && format.largest_magnitude() < 0xFF
            && format.max_exponent() <= Format::F32.max_exponent()
            && !format.has_explicit_leading_bit();
        if !fits {
            return None;
        }
        let mut target = Target::new(context, false);
        let always_odd = format.precision() == 1 && format.parity() == Parity::Significand;
        let floor = format.min_exponent() - format.precision() as i32 - 1 + Format::F32.bias();
        let kind = match (format.has_zero(), format.is_signed()) {
            (false, false) if format.precision() == 1 && format.bias() == Format::F32.bias() => BINADES,
            (false, _) => return None,
            _ if always_odd || floor < 0 => return None,
            (true, false) => UNSIGNED,
            _ if format.has_negative_zero() => WITH_NEGATIVE_ZERO,
            _ => WITHOUT_NEGATIVE_ZERO,
        };
        if always_odd {
            target.thresholds = target.thresholds.map(|threshold| threshold.wrapping_sub(target.heeds_parity.into()));
            target.heeds_parity = false;
        }
        let past_largest = (format.largest_magnitude() as i32 + 1) << (FRACTION_BITS - format.fraction_bits());
        let ceiling = past_largest + ((Format::F32.bias() - format.bias()) << FRACTION_BITS);
        Some(Self { source, target, kind, floor: (floor << FRACTION_BITS) as u16, ceiling: ceiling as u16 })
    }

    pub(super) fn run(&self, level: Level, job: Job) -> Losses {
        if self.source == Format::F32 { self.run_from::<4>(level, job) } else { self.run_from::<2>(level, job) }
    }

    /// Picks a loop. The common cases have their own, with nothing in it that they do not need.
    fn run_from<const SIZE: usize>(&self, level: Level, job: Job) -> Losses {
        let Target { thresholds, limits, .. } = self.target;
        let nearest = thresholds.iter().all(|&it| it.abs_diff(1 << 63) <= 1) && limits[0] == limits[1];
        match (nearest && !job.counting, self.kind, job.output.packing.stride()) {
            (true, WITH_NEGATIVE_ZERO, 4) => self.run_loop::<SIZE, WITH_NEGATIVE_ZERO, 4>(level, job),
            (true, WITH_NEGATIVE_ZERO, 6) => self.run_loop::<SIZE, WITH_NEGATIVE_ZERO, 6>(level, job),
            (true, WITH_NEGATIVE_ZERO, 8) => self.run_loop::<SIZE, WITH_NEGATIVE_ZERO, 8>(level, job),
            (true, WITHOUT_NEGATIVE_ZERO, 8) => self.run_loop::<SIZE, WITHOUT_NEGATIVE_ZERO, 8>(level, job),
            (true, UNSIGNED, 8) => self.run_loop::<SIZE, UNSIGNED, 8>(level, job),
            (true, BINADES, 8) => self.run_loop::<SIZE, BINADES, 8>(level, job),
            _ => dispatch!(level, simd => self.any_loop::<SIZE, _>(simd, job)),
        }
    }

    fn run_loop<const SIZE: usize, const KIND: u8, const STRIDE: usize>(&self, level: Level, job: Job) -> Losses {
        let (input, output) = (job.input.bytes, job.output.bytes);
        dispatch!(level, simd => {
            let encoder = Encoder::new(simd, self, KIND);
            for (input, output) in input.chunks_exact(SIZE * BLOCK).zip(output.chunks_exact_mut(4 * STRIDE)) {
                let codes = encoder.encode(load_values::<SIZE, _>(simd, input), true, None);
                store_block::<STRIDE, SIZE, _>(codes, output);
            }
        });
        Losses::default()
    }

    #[inline(always)]
    fn any_loop<const SIZE: usize, S: Simd>(&self, simd: S, job: Job) -> Losses {
        let (encoder, stride) = (Encoder::new(simd, self, self.kind), job.output.packing.stride() as usize);
        let mut losses = Losses::default();
        for (input, output) in
            job.input.bytes.chunks_exact(SIZE * BLOCK).zip(job.output.bytes.chunks_exact_mut(4 * stride))
        {
            let codes = encoder.encode(load_values::<SIZE, S>(simd, input), false, job.counting.then_some(&mut losses));
            match stride {
                4 => store_block::<4, SIZE, S>(codes, output),
                6 => store_block::<6, SIZE, S>(codes, output),
                _ => store_block::<8, SIZE, S>(codes, output),
            }
        }
        losses
    }
}

/// A block of values of `SIZE` bytes each, as `bf16` with a sticky last bit.
#[inline(always)]
fn load_values<const SIZE: usize, S: Simd>(simd: S, bytes: &[u8]) -> [u16x16<S>; 2] {
    if SIZE == 2 {
        return [load(simd, bytes), load(simd, &bytes[32..])];
    }
    [cut(load(simd, bytes), load(simd, &bytes[32..])), cut(load(simd, &bytes[64..]), load(simd, &bytes[96..]))]
}

#[inline(always)]
fn cut<S: Simd>(a: u8x32<S>, b: u8x32<S>) -> u16x16<S> {
    let (low, high): (u16x16<S>, u16x16<S>) = unzip::<2, S, _, _>(a, b);
    high | low.min(1)
}

/// The kernel's numbers, where the compiler can keep them in registers.
struct Encoder<S: Simd> {
    simd: S,
    kernel: Encode,
    kind: u8,
    /// By binade above `floor`: 0, then the powers of two up to that of a normal value.
    multipliers: u8x32<S>,
}

impl<S: Simd> Encoder<S> {
    #[inline(always)]
    fn new(simd: S, kernel: &Encode, kind: u8) -> Self {
        Self {
            simd,
            kernel: *kernel,
            kind,
            multipliers: table(simd, [0, 1, 2, 4, 8, 16, 32, 64, 0, 0, 0, 0, 0, 0, 0, 0]),
        }
    }

    #[inline(always)]
    fn bytes(&self, value: u64) -> u8x32<S> {
        u8x32::splat(self.simd, value as u8)
    }

    #[inline(always)]
    fn words(&self, value: u64) -> u16x16<S> {
        u16x16::splat(self.simd, value as u16)
    }

    /// The codes of a block. `nearest` promises a nearest mode, which treats both signs alike.
    #[inline(always)]
    fn encode(&self, values: [u16x16<S>; 2], nearest: bool, losses: Option<&mut Losses>) -> u8x32<S> {
        let target = &self.kernel.target;
        let sizes = [values[0] & !SIGN, values[1] & !SIGN];
        let signs: i8x32<S> = narrow_signed(values[0], values[1]);
        let negative = signs.simd_lt(0);

        let (fraction, truncated): (u8x32<S>, u8x32<S>) =
            unzip::<1, S, _, _>(self.fixed_point(sizes[0], nearest), self.fixed_point(sizes[1], nearest));
        let [mut threshold, mut limit] = [self.bytes(target.thresholds[0] >> 56), self.bytes(target.limits[0])];
        if !nearest {
            threshold = negative.select(self.bytes(target.thresholds[1] >> 56), threshold);
            limit = negative.select(self.bytes(target.limits[1]), limit);
        }
        let increment = fraction.simd_gt(threshold - (truncated & u8::from(target.heeds_parity)));
        let rounded = truncated - increment.to_vector().cast_unsigned();
        let magnitude = rounded.min(limit);

        let sign = negative.to_vector().cast_unsigned() & target.format.sign_mask() as u8;
        let mut lacking = mask8x32::splat(self.simd, false);
        let mut codes = match self.kind {
            WITH_NEGATIVE_ZERO => magnitude | sign,
            WITHOUT_NEGATIVE_ZERO => magnitude | (sign & !magnitude.simd_eq(0).to_vector().cast_unsigned()),
            _ => {
                lacking = if self.kind == BINADES { signs.simd_lt(1) } else { negative & !is_zero(sizes) };
                lacking.select(self.bytes(target.lacking), magnitude)
            }
        };

        let (mut finite, mut nan) = (mask8x32::splat(self.simd, true), mask8x32::splat(self.simd, false));
        if at_least(sizes[0].max(sizes[1]), INFINITY).any_true() {
            finite = !narrow_masks([at_least(sizes[0], INFINITY), at_least(sizes[1], INFINITY)]);
            nan = narrow_masks([at_least(sizes[0], INFINITY + 1), at_least(sizes[1], INFINITY + 1)]);
            codes = finite.select(codes, self.non_finite(values, negative, nan));
        }
        if let Some(losses) = losses {
            let count = |mask: mask8x32<S>| u64::from(mask.to_bitmask().count_ones());
            let overflowed = rounded.simd_gt(self.bytes(target.format.largest_magnitude() as u64));
            losses.overflowed += count(overflowed & finite & !lacking);
            losses.became_nan += count(self.matches(codes, target.is_nan) & !nan);
            losses.flushed_to_zero += count(self.matches(codes, target.is_zero) & finite & !is_zero(sizes));
        }
        codes
    }

    /// The truncated magnitude in the high byte, and the discarded fraction in the low one.
    #[inline(always)]
    fn fixed_point(&self, size: u16x16<S>, nearest: bool) -> u16x16<S> {
        let Encode { floor, ceiling, target, .. } = self.kernel;
        let size = size.min(ceiling);
        if self.kind == BINADES {
            // The lowest binade is subnormal in the source, where it spans half as many codes.
            return size.saturating_sub(self.words(BINADE.into()).saturating_sub(size)) << 1;
        }
        let above_floor = size.saturating_sub(floor);
        let binade = (above_floor >> FRACTION_BITS).min(target.format.precision() as u16 + 1);
        // The significand, with the binades above the lowest normal one added to its leading bit.
        let linear = above_floor - (binade << FRACTION_BITS) + BINADE;
        let product = linear * self.multipliers.swizzle_dyn_within_blocks(binade.to_bytes()).bitcast::<u16x16<S>>();
        // Below half the smallest value the product is 0, and only the nearest modes need no sticky bit.
        if nearest { product } else { product.max(size.min(1)) }
    }

    /// The codes for infinities and NaNs.
    #[inline(always)]
    fn non_finite(&self, values: [u16x16<S>; 2], negative: mask8x32<S>, nan: mask8x32<S>) -> u8x32<S> {
        let target = &self.kernel.target;
        let shift = FRACTION_BITS - target.format.fraction_bits();
        let mask = self.words(target.payload_mask);
        let payload: u8x32<S> = narrow_signed(values[0] >> shift & mask, values[1] >> shift & mask);
        let by_sign = |[positive, other]: [u64; 2]| (self.bytes(other), self.bytes(positive));
        let (nans, infinities) = (by_sign(target.nans), by_sign(target.infinities));
        nan.select(negative.select(nans.0, nans.1) | payload, negative.select(infinities.0, infinities.1))
    }

    #[inline(always)]
    fn matches(&self, codes: u8x32<S>, pattern: Pattern) -> mask8x32<S> {
        (codes & pattern.mask as u8).simd_eq(pattern.value as u8)
    }
}

#[inline(always)]
fn at_least<S: Simd>(sizes: u16x16<S>, bound: u16) -> mask16x16<S> {
    sizes.bitcast::<i16x16<S>>().simd_gt(bound as i16 - 1)
}

#[inline(always)]
fn is_zero<S: Simd>(sizes: [u16x16<S>; 2]) -> mask8x32<S> {
    narrow_signed::<S, _, _, i8x32<S>>(sizes[0], sizes[1]).simd_eq(0)
}
