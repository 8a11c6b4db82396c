//! Multiplying or dividing `f32` values by their scales, so that the next rounding is the only one that counts.
//!
//! A power of two scales exactly. Any other scale is applied in `f64`, where the product is exact and the
//! quotient's error is too small to cross a rounding boundary, and the result is rounded to odd. Scales
//! so large or small that a subnormal could matter go to the scalar operations, so no thread's mode shows.

use fearless_simd::{Level, dispatch};

use super::TensorScale;
use super::band::{Bands, Run};
use crate::format::Format;
use crate::scalar::{Context, Float, Round};

/// A whole scale is moderate if it lies within 2^±this.
const MODERATE: u32 = 60;

#[derive(Clone, Copy)]
pub(super) struct Rescale {
    /// A value is element × scale × `multiplier` / `divisor`. One of the two is 1.
    multiplier: f64,
    divisor: f64,
    /// Whether to go from values to elements.
    quantizes: bool,
    /// Whether the result will be rounded again, and so must be rounded to odd.
    rounds_again: bool,
    powers_of_two: bool,
    /// The moderate block scales, as a range of their bits.
    moderate: [u32; 2],
}

impl Rescale {
    pub fn new(scale: Format, tensor_scale: Option<TensorScale>, quantizes: bool, rounds_again: bool) -> Self {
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
        Self { multiplier, divisor, quantizes, rounds_again, powers_of_two, moderate }
    }

    /// Applies each block's scale to its values.
    pub fn band(&self, level: Level, bands: Bands, values: &mut [f32], scales: &mut [f32]) {
        dispatch!(level, _ => bands.runs(values, scales, &{ *self }));
    }

    /// Applies one scale to magnitudes whose results matter even where they are subnormal.
    pub fn all(&self, level: Level, magnitudes: &mut [f32], mut scale: f32) {
        let moderate = (1.0 / (1_u64 << MODERATE) as f32).to_bits()..((1_u64 << MODERATE) as f32).to_bits();
        let is_extreme = |magnitude: &f32| magnitude.to_bits() != 0 && !moderate.contains(&magnitude.to_bits());
        if magnitudes.iter().fold(false, |any, magnitude| any | is_extreme(magnitude)) {
            return self.one_by_one(magnitudes, scale);
        }
        dispatch!(level, _ => { *self }.run(magnitudes, &mut scale));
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
        let single = single.with_rounding(if self.rounds_again { Round::Odd } else { Round::NearestEven });
        // Blocks of zeros are common, and have extreme scales.
        let keeps_zero = above > 0.0 && above.is_finite() && below > 0.0;
        for value in values.iter_mut().filter(|value| !keeps_zero || value.to_bits() << 1 != 0) {
            *value = single.div(double.mul((*value).into(), above.into()).value, below.into()).value.to_f32();
        }
    }
}

impl Run<f32> for Rescale {
    #[inline(always)]
    fn run(&self, values: &mut [f32], &mut scale: &mut f32) {
        if !(self.moderate[0]..self.moderate[1]).contains(&scale.abs().to_bits()) {
            return self.one_by_one(values, scale);
        }
        if self.powers_of_two {
            let factor = if self.quantizes { 1.0 / scale } else { scale };
            for value in values {
                *value *= factor;
            }
            return;
        }
        let (above, below) = self.factors(scale.into());
        // The bits that `f32` drops are folded into its last one, or else left to round to nearest.
        let dropped: u64 = if self.rounds_again { (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1 } else { 0 };
        for value in values {
            let bits = (f64::from(*value) * above / below).to_bits();
            *value = f64::from_bits((bits | ((bits & dropped) + dropped)) & !dropped) as f32;
        }
    }
}
