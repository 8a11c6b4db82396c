//! Multiplying or dividing `f32` values by their scales, so that the next rounding is the only one that counts.
//!
//! Each result is value × `numerator` / `denominator`, and must round into the next format, of precision p, as the
//! exact one would. So it must lie on the same side of every tie of that format, a number of p + 1 bits. There are
//! three methods.
//!
//! - `EXACTLY`: a power of two scales without error. A lone scale also takes an element into `f32` with one rounding.
//! - `BY_ESTIMATE`: one `f32` product. The tensor's factor, the block's factor and the product are each rounded, by a
//!   relative 2^-24 at most, which is under one last place. The test for ties adds half a place, so the error is under
//!   4 places, and a product that is further than `MARGIN` from any tie is trusted.
//!
//!   The others are done again in `f64`. There n = value × `numerator` has at most 48 bits, and is exact. A tie t times
//!   the `denominator` d has at most 49 bits: 13 + 36 with a tensor's multiplier, or else 17 + 24. So n / d is t, or is
//!   a relative 2^-49 or more from it, and the division's error of 2^-53 cannot reach t. Rounding to odd keeps that so.
//! - `INTO_F32`: one `f64` product, with a factor that is rounded twice, for an error under 2^-51. If d is 1 nothing is
//!   rounded, as n has at most 48 bits. Otherwise n has at most 24, while t × d has from 25 to 49, so n / d is again at
//!   least 2^-49 from any tie.
//!
//! These bounds need normal numbers. Elements lie within 2^±40, so a *moderate* factor, within 2^±60, keeps every
//! product that matters normal. Other factors go to the scalar operations.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8, f64x4, i32x8, mask32x8, u64x4};

use super::chunks::{Chunks, GROUP, Run};
use super::format::TensorScale;
use crate::format::{Format, Round};
use crate::scalar::Context;
use crate::vector::all_zero_or_within;

/// Scales and magnitudes are moderate from 1 / this to this.
const MODERATE: f64 = (1_u64 << 60) as f64;

/// In last places of an `f32`: twice the error of an estimate.
pub(super) const MARGIN: i32 = 8;

/// The methods, each with a loop of its own.
const EXACTLY: u8 = 0;
const BY_ESTIMATE: u8 = 1;
/// The result is final, and so is rounded to nearest.
const INTO_F32: u8 = 2;

#[derive(Clone, Copy)]
pub(super) struct Rescale {
    method: u8,
    /// A value is element × scale × `multiplier` / `divisor`. One of the two is 1.
    multiplier: f64,
    divisor: f64,
    /// Whether to go from values to elements.
    quantizes: bool,
    /// What the tensor's scale multiplies by, in that direction.
    tensor_factor: f64,
    /// The block scales that are moderate together with the tensor's, as a range of their bits.
    moderate: [u32; 2],
    /// Half of the next format's last place, in last places of an `f32`.
    half: i32,
    smallest_normal: f32,
}

impl Rescale {
    /// For scales of the format `scale`, and results that go on into `next`.
    pub fn new(scale: Format, tensor_scale: Option<TensorScale>, quantizes: bool, next: Format) -> Self {
        let (multiplier, divisor) = TensorScale::parts(tensor_scale);
        debug_assert!(next == Format::F32 || next.precision() <= 16, "a tie has at most 17 bits");
        let ratio: f64 = divisor / multiplier;
        let bound = |factor: f64| ((ratio * factor) as f32).clamp(f32::MIN_POSITIVE, f32::MAX).to_bits();
        Self {
            method: match next {
                _ if scale.precision() == 1 && tensor_scale.is_none() => EXACTLY,
                Format::F32 if !quantizes && tensor_scale.is_none() => EXACTLY,
                Format::F32 => INTO_F32,
                _ => BY_ESTIMATE,
            },
            multiplier,
            divisor,
            quantizes,
            tensor_factor: if quantizes { ratio } else { multiplier / divisor },
            moderate: if (1.0 / MODERATE..MODERATE).contains(&ratio) {
                [bound(1.0 / MODERATE), bound(MODERATE)]
            } else {
                [0, 0]
            },
            half: if next == Format::F32 { 0 } else { 1 << (f32::MANTISSA_DIGITS - 1 - next.precision()) },
            smallest_normal: next.smallest_normal().to_f32(),
        }
    }

    /// Applies each block's scale to its values.
    pub fn apply(&self, level: Level, chunks: Chunks, values: &mut [f32], scales: &mut [f32]) {
        match self.method {
            EXACTLY => {
                dispatch!(level, simd => chunks.for_each_run(simd, values, scales, &Method::<EXACTLY>(*self, self)))
            }
            BY_ESTIMATE => {
                dispatch!(level, simd => chunks.for_each_run(simd, values, scales, &Method::<BY_ESTIMATE>(*self, self)))
            }
            _ => dispatch!(level, simd => chunks.for_each_run(simd, values, scales, &Method::<INTO_F32>(*self, self))),
        }
    }

    /// Applies one scale to magnitudes whose results matter even where they are subnormal.
    pub fn all(&self, level: Level, magnitudes: &mut [f32], scale: f32) {
        let moderate = ((1.0 / MODERATE) as f32).to_bits() + 1..=(MODERATE as f32).to_bits() - 1;
        if all_zero_or_within(level, bytemuck::cast_slice(magnitudes), moderate) {
            self.apply(level, Chunks::single(magnitudes.len()), magnitudes, &mut [scale]);
        } else {
            self.one_by_one(magnitudes, scale);
        }
    }

    /// Whether one `f32` product is all that a value needs.
    pub fn is_exact(&self) -> bool {
        self.method == EXACTLY
    }

    #[inline(always)]
    pub fn is_moderate(&self, scale: f32) -> bool {
        scale.abs().to_bits().wrapping_sub(self.moderate[0]) < self.moderate[1] - self.moderate[0]
    }

    /// Writes what to multiply by for each scale, and says whether all are moderate. Unless the products are exact, a
    /// factor is raised so that none falls short.
    #[inline(always)]
    pub fn raised_factors(&self, scales: &[f32], factors: &mut [f32]) -> bool {
        let raise = if self.is_exact() { 1.0 } else { 1.0 + 2.0 * f64::from(f32::EPSILON) };
        let (this, tensor_factor, mut moderate) = (*self, (self.tensor_factor * raise) as f32, true);
        for (&scale, factor) in scales.iter().zip(factors) {
            *factor = if this.quantizes { tensor_factor / scale } else { tensor_factor * scale };
            moderate &= this.is_moderate(scale);
        }
        moderate
    }

    /// The method `INTO_F32`, for a moderate scale.
    #[inline(always)]
    pub fn by_double<S: Simd>(self, group: [f32x8<S>; 2], scale: f32) -> [f32x8<S>; 2] {
        let (factor, first, second) = (self.double_factor(scale), group[0].widen(), group[1].widen());
        [(first.0 * factor).narrow(first.1 * factor), (second.0 * factor).narrow(second.1 * factor)]
    }

    #[inline(always)]
    fn double_factor(&self, scale: f32) -> f64 {
        if self.quantizes { self.tensor_factor / f64::from(scale) } else { self.tensor_factor * f64::from(scale) }
    }

    /// Applies any scale without an estimate. Results for `f32` come here only if the scale is not moderate, or its
    /// neighbour's is not.
    #[inline(always)]
    pub fn exactly<S: Simd>(&self, group: [f32x8<S>; 2], scale: f32) -> [f32x8<S>; 2] {
        if self.half != 0 && self.is_moderate(scale) {
            let factors = self.factors(scale);
            return [in_doubles(group[0], factors), in_doubles(group[1], factors)];
        }
        let mut values = [group[0].to_array(), group[1].to_array()];
        self.one_by_one(values.as_flattened_mut(), scale);
        [values[0].simd_into(group[0].simd), values[1].simd_into(group[0].simd)]
    }

    /// The numerator and the denominator, both exact.
    #[inline(always)]
    fn factors(&self, scale: f32) -> (f64, f64) {
        let scale = f64::from(scale) * self.multiplier;
        debug_assert!(significant_bits(scale) <= 36, "with a tensor scale, a block's has at most 12 bits");
        if self.quantizes { (self.divisor, scale) } else { (scale, self.divisor) }
    }

    #[cold]
    #[inline(never)]
    fn one_by_one(&self, values: &mut [f32], scale: f32) {
        if self.quantizes && scale.is_nan() {
            return values.fill(0.0);
        }
        let (numerator, denominator) = self.factors(scale);
        let (double, single) = (Context::new(Format::F64), Context::new(Format::F32));
        let single = single.with_rounding(if self.half == 0 { Round::NearestEven } else { Round::Odd });
        // Blocks of zeros are common, and have extreme scales.
        let keeps_zero = numerator > 0.0 && numerator.is_finite() && denominator > 0.0;
        for value in values.iter_mut().filter(|value| !keeps_zero || value.to_bits() << 1 != 0) {
            *value = single.div(double.mul((*value).into(), numerator.into()).value, denominator.into()).value.to_f32();
        }
    }

    /// Where products are too near a tie of the next format to be trusted.
    #[inline(always)]
    fn near_tie<S: Simd>(&self, products: f32x8<S>) -> mask32x8<S> {
        // Lifting a subnormal of that format by one binade puts its ties where a normal value's are.
        let (absolute, lift) = (products.abs(), f32x8::splat(products.simd, self.smallest_normal));
        let lifted = absolute + absolute.simd_lt(lift).select(lift, f32x8::splat(products.simd, 0.0));
        // A tie has `half` in its low bits. This sum takes those within the margin of it to the lowest residues.
        ((lifted.bitcast::<i32x8<S>>() + (self.half + MARGIN)) & (2 * self.half - 1)).simd_lt(2 * MARGIN)
    }
}

/// Values × `numerator` / `denominator`, rounded to odd.
#[inline(always)]
fn in_doubles<S: Simd>(values: f32x8<S>, (numerator, denominator): (f64, f64)) -> f32x8<S> {
    debug_assert!(values.to_array().iter().all(|&it| significant_bits(it.into()) + significant_bits(numerator) <= 48));
    let (low, high) = values.widen();
    let (mut low, mut high) = (low * numerator, high * numerator);
    if denominator != 1.0 {
        (low, high) = (low / denominator, high / denominator);
    }
    to_odd(low).narrow(to_odd(high))
}

/// Rounds to odd, at the precision of `f32`.
#[inline(always)]
fn to_odd<S: Simd>(values: f64x4<S>) -> f64x4<S> {
    const DROPPED: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1;
    let bits: u64x4<S> = values.bitcast();
    // The sum carries into the last place if any dropped bit is set.
    ((bits | ((bits & DROPPED) + DROPPED)) & !DROPPED).bitcast()
}

/// From the leading bit to the last one that is set.
fn significant_bits(value: f64) -> u32 {
    f64::MANTISSA_DIGITS - value.to_bits().trailing_zeros().min(f64::MANTISSA_DIGITS - 1)
}

/// A copy that can stay in registers, and the original for the rare calls.
struct Method<'a, const METHOD: u8>(Rescale, &'a Rescale);

impl<const METHOD: u8> Run<f32> for Method<'_, METHOD> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, values: &mut [f32], &mut scale: &mut f32) {
        let Self(rescale, rare) = self;
        if !rescale.is_moderate(scale) {
            return rare.one_by_one(values, scale);
        }
        let (tensor_factor, quantizes) = (rescale.tensor_factor, rescale.quantizes);
        let single = if quantizes { tensor_factor as f32 / scale } else { tensor_factor as f32 * scale };
        let (groups, rest) = values.as_chunks_mut::<GROUP>();
        for values in groups {
            let group = [f32x8::from_slice(simd, &values[..8]), f32x8::from_slice(simd, &values[8..])];
            let mut results = if METHOD == INTO_F32 {
                rescale.by_double(group, scale)
            } else {
                [group[0] * single, group[1] * single]
            };
            if METHOD == BY_ESTIMATE && (rescale.near_tie(results[0]) | rescale.near_tie(results[1])).any_true() {
                results = [in_doubles(group[0], rescale.factors(scale)), in_doubles(group[1], rescale.factors(scale))];
            }
            results[0].store_slice(&mut values[..8]);
            results[1].store_slice(&mut values[8..]);
        }
        for value in rest {
            *value = match METHOD {
                BY_ESTIMATE => in_doubles(f32x8::splat(simd, *value), rescale.factors(scale))[0],
                _ => (f64::from(*value) * rescale.double_factor(scale)) as f32,
            };
        }
    }
}
