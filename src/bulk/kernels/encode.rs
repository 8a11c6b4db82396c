//! From `f32` or `bf16` into a format of up to 8 bits, in any deterministic mode.
//!
//! For one finite value, and a target of precision `p`, it computes this:
//!
//! ```text
//! x         = the value rounded to odd as a bf16           // for p <= 6, x rounds as the value does
//! absolute  = min(x without its sign, ceiling)             // ceiling: what an overflow becomes, or the next up
//! height    = max(absolute - floor, 0)                     // 128 b + f: binade b above floor, fraction f
//! binade    = min(height >> 7, p + 1)                      // p + 1 is the target's lowest normal binade
//! product   = if binade == 0 { 0 } else { height << (binade - 1) }
//! truncated = (product >> 8) - excess[binade]
//! fraction  = product & 0xFF, or 1 for a nonzero value in binade 0
//! magnitude = min(truncated + (fraction > threshold(sign, truncated is odd)), limit)
//! code      = magnitude with the sign
//! ```
//!
//! `floor` starts the binade just below half the smallest positive value. So a value in binade b, from 1 to p + 1, is
//! (128 + f) × 2^(b - 1) in units of 1/256 of a code: the magnitude in the high byte, and the discarded fraction in the
//! low one. `height` has 128 b in place of the leading 128, which adds an excess of (b - 1) × 2^(b - 2) to the high
//! byte. Above binade p + 1 the shift stays at p, and each further 128 in `height` adds 1 to the exponent field.
//!
//! Up to `product` the lanes have 16 bits. They have no shift of their own, so a table gives a power of two to
//! multiply by. The rest is in bytes, 32 to a vector. Infinities and NaNs are put right afterwards, in the few blocks
//! that have any.
//!
//! AVX-512 runs these 32-byte loops too. A loop in its full width was only a tenth faster on Intel's processors, which
//! have two ports for such vectors and three for these.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i8x32, i16x16, mask8x32, mask16x16, u8x32, u16x16};

use super::Job;
use super::target::{Pattern, Target, by_sign};
use crate::bulk::Losses;
use crate::format::{Conventions, Format, Parity};
use crate::packed::{BLOCK, BlockWriter};
use crate::scalar::Context;
use crate::vector::{
    Stores, Unzip, load, load_halves_interleaved, narrow_16, narrow_masks, narrow_signed, opaque, prefetch_after,
    round_to_odd, table,
};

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
const POWERS_OF_TWO: u8 = 3;

#[derive(Clone, Copy)]
pub(crate) struct Encode {
    source: Format,
    target: Target,
    kind: u8,
    /// The start of the highest binade that lies wholly below half the smallest positive value.
    floor: u16,
}

impl Encode {
    #[inline(always)]
    pub fn new(source: Format, context: Context, conventions: Conventions) -> Option<Self> {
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
        let mut target = Target::new(context, conventions, false);
        let always_odd = format.precision() == 1 && format.parity() == Parity::Significand;
        let floor = format.min_exponent() - format.precision() as i32 - 1 + Format::F32.bias();
        let kind = match (format.has_zero(), format.is_signed()) {
            // Cutting an `f32` can leave a NaN with no bit of its payload.
            _ if target.least_payload != 0 => return None,
            (false, false) if format.precision() == 1 && format.bias() == Format::F32.bias() => POWERS_OF_TWO,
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
        Some(Self { source, target, kind, floor: (floor << FRACTION_BITS) as u16 })
    }

    /// The value of a normal magnitude, or of the one past the largest, as a `bf16`.
    fn as_bf16(&self, magnitude: u64) -> u16 {
        let format = self.target.format;
        let rebias = (Format::F32.bias() - format.bias()) << FRACTION_BITS;
        (((magnitude as i32) << (FRACTION_BITS - format.fraction_bits())) + rebias) as u16
    }

    pub(super) fn run(&self, level: Level, job: Job) -> Losses {
        if self.source == Format::F32 { self.run_from::<4>(level, job) } else { self.run_from::<2>(level, job) }
    }

    /// Picks a loop. The common cases have their own, with nothing in it that they do not need.
    fn run_from<const SIZE: usize>(&self, level: Level, job: Job) -> Losses {
        let Target { format, thresholds, limits, .. } = self.target;
        let past_largest = format.largest_magnitude() as u64 + 1;
        let nearest = thresholds.iter().all(|&it| it.abs_diff(1 << 63) <= 1) && limits[0] == limits[1];
        match (nearest && !job.counting, self.kind, job.output.packing.stride()) {
            (true, WITH_NEGATIVE_ZERO, 4) => self.run_loop::<SIZE, WITH_NEGATIVE_ZERO, 4>(level, job),
            (true, WITH_NEGATIVE_ZERO, 6) => self.run_loop::<SIZE, WITH_NEGATIVE_ZERO, 6>(level, job),
            (true, WITH_NEGATIVE_ZERO, 8) => self.run_loop::<SIZE, WITH_NEGATIVE_ZERO, 8>(level, job),
            (true, WITHOUT_NEGATIVE_ZERO, 8) => self.run_loop::<SIZE, WITHOUT_NEGATIVE_ZERO, 8>(level, job),
            (true, UNSIGNED, 8) => self.run_loop::<SIZE, UNSIGNED, 8>(level, job),
            (true, POWERS_OF_TWO, 8) => self.run_loop::<SIZE, POWERS_OF_TWO, 8>(level, job),
            _ => dispatch!(level, simd => Encoder::new(simd, self, self.kind, past_largest).any_loop::<SIZE>(job)),
        }
    }

    fn run_loop<const SIZE: usize, const KIND: u8, const STRIDE: usize>(&self, level: Level, job: Job) -> Losses {
        dispatch!(level, simd => Encoder::new(simd, self, KIND, self.target.limits[0]).nearest_loop::<SIZE, STRIDE>(job));
        Losses::default()
    }
}

/// The kernel's numbers as vectors. Pairs are the positive case, and its exclusive or with the negative one.
pub(crate) struct Encoder<S: Simd> {
    target: Target,
    kind: u8,
    /// Undoes the interleaving of `load_halves_interleaved`, after narrowing.
    in_order: u8x32<S>,
    bytes: Unzip<1, S>,
    sticky: u16x16<S>,
    floor: u16x16<S>,
    ceiling: u16x16<S>,
    /// The lowest normal binade, counted from `floor`.
    normal_binade: u16x16<S>,
    /// By binade above `floor`: 0, then the powers of two up to that of a normal value.
    multipliers: u8x32<S>,
    /// By binade above `floor`: what the binade's own number adds to the magnitude, when it is multiplied too.
    excesses: u8x32<S>,
    parity: u8x32<S>,
    /// 1 if a tie can leave an even magnitude as it is.
    ties_to_even: u8x32<S>,
    thresholds: [u8x32<S>; 2],
    limits: [u8x32<S>; 2],
    sign: u8x32<S>,
    lacking: u8x32<S>,
}

#[inline(always)]
fn splat<S: Simd>(simd: S, value: u64) -> u8x32<S> {
    opaque(u8x32::splat(simd, value as u8))
}

#[inline(always)]
fn pair<S: Simd>(simd: S, [positive, negative]: [u64; 2]) -> [u8x32<S>; 2] {
    [u8x32::splat(simd, positive as u8), u8x32::splat(simd, (positive ^ negative) as u8)]
}

#[inline(always)]
fn ones<S: Simd>(mask: mask8x32<S>) -> u8x32<S> {
    mask.to_vector().cast_unsigned()
}

impl<S: Simd> Encoder<S> {
    /// Larger values are taken down to the magnitude `ceiling` before rounding.
    #[inline(always)]
    fn new(simd: S, kernel: &Encode, kind: u8, ceiling: u64) -> Self {
        let target = kernel.target;
        debug_assert!(target.format.precision() + 1 < 8, "the tables end at binade 7");
        Self {
            target,
            kind,
            in_order: opaque(table(simd, [0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15])),
            bytes: Unzip::new(simd),
            sticky: opaque(u16x16::splat(simd, 1)),
            floor: u16x16::splat(simd, kernel.floor),
            ceiling: u16x16::splat(simd, kernel.as_bf16(ceiling)),
            normal_binade: u16x16::splat(simd, target.format.precision() as u16 + 1),
            multipliers: table(simd, [0, 1, 2, 4, 8, 16, 32, 64, 0, 0, 0, 0, 0, 0, 0, 0]),
            excesses: table(simd, [0, 0, 1, 4, 12, 32, 80, 192, 0, 0, 0, 0, 0, 0, 0, 0]),
            parity: splat(simd, target.heeds_parity.into()),
            ties_to_even: splat(simd, (target.thresholds[0] == 1 << 63).into()),
            thresholds: pair(simd, [target.thresholds[0] >> 56, target.thresholds[1] >> 56]),
            limits: pair(simd, target.limits),
            sign: splat(simd, target.format.sign_mask() as u64),
            lacking: splat(simd, target.lacking),
        }
    }

    /// For a kernel that rounds to nearest, into a format with a negative zero.
    #[inline(always)]
    pub fn nearest(simd: S, kernel: &Encode) -> Self {
        debug_assert_eq!(kernel.kind, WITH_NEGATIVE_ZERO);
        Self::new(simd, kernel, WITH_NEGATIVE_ZERO, kernel.target.limits[0])
    }

    /// The codes of a block of `bf16` values, which may have been rounded to odd, in the order of `narrow_signed`.
    #[inline(always)]
    pub fn to_nearest(&self, values: [u16x16<S>; 2]) -> u8x32<S> {
        self.encode(values, true, None)
    }

    /// As `to_nearest`, after scaling by the powers of two that add `steps` to the bits of a normal `bf16`. They must
    /// not lift a subnormal one into the target's range.
    #[inline(always)]
    pub fn shifted_to_nearest(&self, values: [u16x16<S>; 2], steps: [u16x16<S>; 2]) -> u8x32<S> {
        self.encode_from(values, [self.floor - steps[0], self.floor - steps[1]], true, None)
    }

    /// Whether any of them lies halfway between two codes. This shares most of its work with `to_nearest`.
    #[inline(always)]
    pub fn has_tie(&self, values: [u16x16<S>; 2]) -> bool {
        let first = self.product(values[0] & !SIGN, self.floor, true);
        let second = self.product(values[1] & !SIGN, self.floor, true);
        self.bytes.of::<_, u8x32<S>>(first.0, second.0).0.simd_eq(0x80).any_true()
    }

    #[inline(always)]
    fn nearest_loop<const SIZE: usize, const STRIDE: usize>(self, job: Job) {
        // From `bf16` the arithmetic is the bound, and streaming stores only add to it.
        let stores = if SIZE == 2 { Stores::CACHED } else { job.stores };
        let (writer, mut output) = (BlockWriter::<STRIDE, SIZE, S>::new(self.sign.simd, stores), job.output.bytes);
        let ties_go_up = self.kind == POWERS_OF_TWO && self.target.thresholds[0] != 1 << 63;
        let inputs = job.input.bytes.as_chunks::<BLOCK>().0.as_chunks::<SIZE>().0;
        let Some(first) = inputs.first() else { return };
        // The steps for one block all wait for each other, so a round loads the next block before it encodes this one.
        let mut next = self.load::<SIZE>(first.as_flattened());
        for index in 0..inputs.len() {
            let input = inputs[index].as_flattened();
            prefetch_after(input);
            let values = if SIZE == 2 { self.load::<SIZE>(input) } else { next };
            next = self.load::<SIZE>(inputs[(index + 1).min(inputs.len() - 1)].as_flattened());
            let codes = if ties_go_up && self.are_ordinary(values) {
                // The first bit of the fraction decides alone.
                narrow_16((values[0] + BINADE / 2) >> FRACTION_BITS, (values[1] + BINADE / 2) >> FRACTION_BITS)
            } else {
                self.encode(values, true, None)
            };
            writer.store(self.in_order::<SIZE>(codes), output);
            output = &mut output[4 * STRIDE..];
        }
    }

    #[inline(always)]
    fn any_loop<const SIZE: usize>(self, job: Job) -> Losses {
        let (simd, stride, mut output) = (self.sign.simd, job.output.packing.stride() as usize, job.output.bytes);
        let (four, six, eight) = (
            BlockWriter::<4, SIZE, S>::new(simd, job.stores),
            BlockWriter::<6, SIZE, S>::new(simd, job.stores),
            BlockWriter::<8, SIZE, S>::new(simd, job.stores),
        );
        let (mut losses, counting) = (Losses::default(), job.counting);
        for input in job.input.bytes.chunks_exact(SIZE * BLOCK) {
            prefetch_after(input);
            let codes = self.encode(self.load::<SIZE>(input), false, counting.then_some(&mut losses));
            let codes = self.in_order::<SIZE>(codes);
            match stride {
                4 => four.store(codes, output),
                6 => six.store(codes, output),
                _ => eight.store(codes, output),
            }
            output = &mut output[4 * stride..];
        }
        losses
    }

    /// A block of values of `SIZE` bytes each, rounded to odd as `bf16`.
    #[inline(always)]
    fn load<const SIZE: usize>(&self, bytes: &[u8]) -> [u16x16<S>; 2] {
        let simd = self.sign.simd;
        if SIZE == 2 {
            [load(simd, bytes), load(simd, &bytes[32..])]
        } else {
            [
                round_to_odd(load_halves_interleaved(simd, bytes), self.sticky),
                round_to_odd(load_halves_interleaved(simd, &bytes[64..]), self.sticky),
            ]
        }
    }

    /// Puts the codes of what `load` gave into the order that narrowing by `SIZE` leaves.
    #[inline(always)]
    fn in_order<const SIZE: usize>(&self, codes: u8x32<S>) -> u8x32<S> {
        if SIZE == 2 { codes } else { codes.swizzle_dyn_within_blocks(self.in_order) }
    }

    /// For `POWERS_OF_TWO`: whether all the values are positive, normal, and below that of the largest code.
    #[inline(always)]
    fn are_ordinary(&self, [first, second]: [u16x16<S>; 2]) -> bool {
        let span = (self.target.format.largest_magnitude() as u16).saturating_sub(1) << FRACTION_BITS;
        !(first - BINADE).max(second - BINADE).simd_ge(span).any_true()
    }

    /// The codes of a block. `nearest` promises a nearest mode, which treats both signs alike, and a ceiling
    /// that is what an overflow becomes.
    #[inline(always)]
    fn encode(&self, values: [u16x16<S>; 2], nearest: bool, losses: Option<&mut Losses>) -> u8x32<S> {
        self.encode_from(values, [self.floor; 2], nearest, losses)
    }

    /// As `encode`, with a floor for each vector.
    #[inline(always)]
    fn encode_from(
        &self,
        values: [u16x16<S>; 2],
        floors: [u16x16<S>; 2],
        nearest: bool,
        mut losses: Option<&mut Losses>,
    ) -> u8x32<S> {
        let (simd, target) = (self.sign.simd, &self.target);
        let absolutes = [values[0] & !SIGN, values[1] & !SIGN];
        let signs: i8x32<S> = narrow_signed(values[0], values[1]);
        let negative = signs.simd_lt(0);

        let (first, second) =
            (self.product(absolutes[0], floors[0], nearest), self.product(absolutes[1], floors[1], nearest));
        let (fraction, mut truncated): (u8x32<S>, u8x32<S>) = self.bytes.of(first.0, second.0);
        if self.kind != POWERS_OF_TWO {
            truncated -= self.excesses.swizzle_dyn_within_blocks(narrow_signed::<S, _, _, u8x32<S>>(first.1, second.1));
        }
        let increment = if nearest {
            // A fraction of a half or more has its top bit set. Taking 1 off undoes a tie.
            fraction.saturating_sub(self.ties_to_even & !truncated).cast_signed().simd_lt(0)
        } else {
            fraction.simd_gt(by_sign(ones(negative), self.thresholds) - (truncated & self.parity))
        };
        let rounded = truncated - ones(increment);
        let magnitude = if nearest { rounded } else { rounded.min(by_sign(ones(negative), self.limits)) };

        let mut lacking = mask8x32::splat(simd, false);
        let mut codes = match self.kind {
            WITH_NEGATIVE_ZERO => magnitude | (ones(negative) & self.sign),
            WITHOUT_NEGATIVE_ZERO => magnitude | (ones(negative & !magnitude.simd_eq(0)) & self.sign),
            _ => {
                if self.kind == POWERS_OF_TWO && target.lacks_zero {
                    lacking = signs.simd_lt(1);
                } else if target.lacks_negative {
                    lacking = negative & !is_zero(absolutes);
                }
                lacking.select(self.lacking, magnitude)
            }
        };

        let (mut non_finite, mut nan) = (0, 0);
        if at_least(absolutes[0].max(absolutes[1]), INFINITY).any_true() {
            let special = narrow_masks([at_least(absolutes[0], INFINITY), at_least(absolutes[1], INFINITY)]);
            let is_nan = narrow_masks([at_least(absolutes[0], INFINITY + 1), at_least(absolutes[1], INFINITY + 1)]);
            codes = special.select(self.non_finite(values, negative, is_nan), codes);
            if let Some(losses) = &mut losses {
                (non_finite, nan) = (special.to_bitmask(), is_nan.to_bitmask());
                losses.became_finite += target.became_finite(non_finite, nan, negative.to_bitmask());
            }
        }
        if let Some(losses) = losses {
            let overflowed = rounded.simd_gt(target.format.largest_magnitude() as u8) & !lacking;
            let flushed = matches(codes, target.is_zero) & !is_zero(absolutes);
            losses.overflowed += u64::from((overflowed.to_bitmask() & !non_finite).count_ones());
            losses.became_nan += u64::from((matches(codes, target.is_nan).to_bitmask() & !nan).count_ones());
            losses.flushed_to_zero += u64::from((flushed.to_bitmask() & !non_finite).count_ones());
        }
        codes
    }

    /// The truncated magnitude plus its excess in the high byte, and the discarded fraction in the low
    /// one; and the binade above `floor`, up to the lowest normal one.
    #[inline(always)]
    fn product(&self, absolute: u16x16<S>, floor: u16x16<S>, nearest: bool) -> (u16x16<S>, u16x16<S>) {
        if self.kind == POWERS_OF_TWO {
            let absolute = absolute.min(self.ceiling);
            // The lowest binade is subnormal in the source, where it spans half as many codes.
            return (
                absolute.saturating_sub(u16x16::splat(absolute.simd, BINADE).saturating_sub(absolute)) << 1,
                absolute,
            );
        }
        let height = absolute.saturating_sub(floor).min(self.ceiling.saturating_sub(self.floor));
        let binade = (height >> FRACTION_BITS).min(self.normal_binade);
        let product = height * self.multipliers.swizzle_dyn_within_blocks(binade.to_bytes()).bitcast::<u16x16<S>>();
        // Below half the smallest value the product is 0, and only the nearest modes need no sticky bit.
        (if nearest { product } else { product | absolute.min(self.sticky).saturating_sub(binade) }, binade)
    }

    /// The codes for infinities and NaNs.
    #[inline(always)]
    fn non_finite(&self, values: [u16x16<S>; 2], negative: mask8x32<S>, nan: mask8x32<S>) -> u8x32<S> {
        let (simd, target) = (self.sign.simd, &self.target);
        let (shift, mask) = (FRACTION_BITS - target.format.fraction_bits(), target.payload_mask as u16);
        let payload: u8x32<S> = narrow_signed(values[0] >> shift & mask, values[1] >> shift & mask);
        nan.select(
            by_sign(ones(negative), pair(simd, target.nans)) | payload,
            by_sign(ones(negative), pair(simd, target.infinities)),
        )
    }
}

#[inline(always)]
fn matches<S: Simd>(codes: u8x32<S>, pattern: Pattern) -> mask8x32<S> {
    (codes & pattern.mask as u8).simd_eq(pattern.value as u8)
}

#[inline(always)]
fn at_least<S: Simd>(absolutes: u16x16<S>, bound: u16) -> mask16x16<S> {
    absolutes.bitcast::<i16x16<S>>().simd_gt(bound as i16 - 1)
}

#[inline(always)]
fn is_zero<S: Simd>(absolutes: [u16x16<S>; 2]) -> mask8x32<S> {
    narrow_signed::<S, _, _, i8x32<S>>(absolutes[0], absolutes[1]).simd_eq(0)
}
