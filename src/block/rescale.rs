//! Multiplying or dividing `f32` values by their scales, so that the next rounding is the only one that counts.
//!
//! A power of two scales exactly. For any other scale, a product in `f32` is good enough unless it lands
//! beside a tie of the next rounding. Then the scale is applied in `f64`, where the product is
//! exact and the quotient's error is too small to cross a tie, and the result is rounded to odd.
//! Scales so large or small that a subnormal could matter go to the scalar operations, so no thread's mode shows.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8, i32x8};

use super::TensorScale;
use super::band::{Bands, Run};
use crate::format::Format;
use crate::scalar::{Context, Float, Round};

/// A whole scale is moderate if it lies within 2^±this.
const MODERATE: u32 = 60;

/// An `f32` product is trusted if it is this many last places from the next format's ties.
const MARGIN: i32 = 4;

#[derive(Clone, Copy)]
struct Next {
    /// Half of its last place, in last places of an `f32`.
    half: i32,
    smallest_normal: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Rescale {
    /// A value is element × scale × `multiplier` / `divisor`. One of the two is 1.
    multiplier: f64,
    divisor: f64,
    /// Whether to go from values to elements.
    quantizes: bool,
    /// The format that the results are rounded into next, to nearest, unless that is `f32`.
    next: Option<Next>,
    powers_of_two: bool,
    /// The moderate block scales, as a range of their bits.
    moderate: [u32; 2],
}

impl Rescale {
    pub fn new(scale: Format, tensor_scale: Option<TensorScale>, quantizes: bool, next: Format) -> Self {
        let (multiplier, divisor) = match tensor_scale {
            None => (1.0, 1.0),
            Some(TensorScale::Multiplier(multiplier)) => (Float::from(multiplier).to_f64(), 1.0),
            Some(TensorScale::Divisor(divisor)) => (1.0, Float::from(divisor).to_f64()),
        };
        let bound = |factor: f64| {
            let limit = Float::from((divisor / multiplier).abs() * factor).to_f32().to_bits();
            limit.clamp(f32::MIN_POSITIVE.to_bits(), f32::MAX.to_bits())
        };
        let moderate = [bound(1.0 / (1_u64 << MODERATE) as f64), bound((1_u64 << MODERATE) as f64)];
        let powers_of_two = scale.precision() == 1 && tensor_scale.is_none();
        let half = 1 << (f32::MANTISSA_DIGITS - 1).saturating_sub(next.precision());
        let next = (next != Format::F32).then(|| Next { half, smallest_normal: next.smallest_normal().to_f32() });
        Self { multiplier, divisor, quantizes, next, powers_of_two, moderate }
    }

    /// Applies each block's scale to its values.
    pub fn band(&self, level: Level, bands: Bands, values: &mut [f32], scales: &mut [f32]) {
        dispatch!(level, simd => bands.runs(simd, values, scales, &{ *self }));
    }

    /// Applies one scale to magnitudes whose results matter even where they are subnormal.
    pub fn all(&self, level: Level, magnitudes: &mut [f32], mut scale: f32) {
        let moderate = (1.0 / (1_u64 << MODERATE) as f32).to_bits()..((1_u64 << MODERATE) as f32).to_bits();
        let is_extreme = |magnitude: &f32| magnitude.to_bits() != 0 && !moderate.contains(&magnitude.to_bits());
        if magnitudes.iter().fold(false, |any, magnitude| any | is_extreme(magnitude)) {
            return self.one_by_one(magnitudes, scale);
        }
        dispatch!(level, simd => { *self }.run(simd, magnitudes, &mut scale));
    }

    /// The exact factors above and below the line.
    #[inline(always)]
    fn factors(&self, scale: f64) -> (f64, f64) {
        if self.quantizes { (self.divisor, scale * self.multiplier) } else { (scale * self.multiplier, self.divisor) }
    }

    #[cold]
    #[inline(never)]
    fn one_by_one(self, values: &mut [f32], scale: f32) {
        if self.quantizes && scale.is_nan() {
            return values.fill(0.0);
        }
        let (above, below) = self.factors(Float::from(scale).to_f64());
        let (double, single) = (Context::new(Format::F64), Context::new(Format::F32));
        let single = single.with_rounding(if self.next.is_some() { Round::Odd } else { Round::NearestEven });
        // Blocks of zeros are common, and have extreme scales.
        let keeps_zero = above > 0.0 && above.is_finite() && below > 0.0;
        for value in values.iter_mut().filter(|value| !keeps_zero || value.to_bits() << 1 != 0) {
            *value = single.div(double.mul((*value).into(), above.into()).value, below.into()).value.to_f32();
        }
    }
}

impl Run<f32> for Rescale {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, values: &mut [f32], &mut scale: &mut f32) {
        if !(self.moderate[0]..self.moderate[1]).contains(&scale.abs().to_bits()) {
            return self.one_by_one(values, scale);
        }
        let (vectors, rest) = values.as_chunks_mut::<8>();
        if self.powers_of_two {
            let factor = if self.quantizes { 1.0 / scale } else { scale };
            for vector in vectors {
                *vector = *(f32x8::simd_from(simd, *vector) * factor);
            }
            return rest.iter_mut().for_each(|value| *value *= factor);
        }
        let (above, below) = self.factors(scale.into());
        let factor = above / below;
        let Some(Next { half, smallest_normal }) = self.next else {
            // No exact result is a tie between two `f32` values, or within this product's error of one.
            for vector in vectors {
                let (low, high) = f32x8::simd_from(simd, *vector).widen();
                *vector = *(low * factor).narrow(high * factor);
            }
            return rest.iter_mut().for_each(|value| *value = (f64::from(*value) * factor) as f32);
        };
        for vector in vectors {
            // Two roundings put the product within two last places of the exact result. Lifting a subnormal
            // of the next format by one binade puts its ties where a normal value's are.
            let product = f32x8::simd_from(simd, *vector) * factor as f32;
            let (size, lift) = (product.abs(), f32x8::splat(simd, smallest_normal));
            let lifted = size + size.simd_lt(lift).select(lift, f32x8::splat(simd, 0.0));
            if ((lifted.bitcast::<i32x8<S>>() + (half + MARGIN)) & (2 * half - 1)).simd_lt(2 * MARGIN).any_true() {
                round_to_odd(vector, above, below);
            } else {
                *vector = *product;
            }
        }
        round_to_odd(rest, above, below);
    }
}

#[inline(always)]
fn round_to_odd(values: &mut [f32], above: f64, below: f64) {
    const DROPPED: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1;
    for value in values {
        let bits = (f64::from(*value) * above / below).to_bits();
        *value = f64::from_bits((bits | ((bits & DROPPED) + DROPPED)) & !DROPPED) as f32;
    }
}
