//! From the values of a band to the scales of its blocks.

use fearless_simd::{Level, dispatch};

use super::band::{Bands, Run};
use super::rescale::Rescale;
use super::{ScaleRule, ScaledFormat, TensorScale};
use crate::bulk::Cast;
use crate::format::Format;
use crate::packed::PackedSliceMut;
use crate::scalar::{Context, Overflow};
use crate::vector::VectorLevel;

const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
const FRACTION: u32 = (1 << FRACTION_BITS) - 1;
const INFINITY: u32 = f32::INFINITY.to_bits();

/// The bits of the largest magnitude. As bits, NaN is above infinity, and no thread flushes a subnormal.
#[inline(always)]
pub(super) fn amax_bits(values: &[f32]) -> u32 {
    let mut most = 0;
    for value in values {
        most = value.abs().to_bits().max(most);
    }
    most
}

struct Amax;

impl Run<f32> for Amax {
    #[inline(always)]
    fn run(&self, values: &mut [f32], block: &mut f32) {
        *block = f32::from_bits(amax_bits(values).max(block.to_bits()));
    }
}

/// Raises each entry of `blocks` to its block's largest magnitude, and returns the bits of the largest of all.
pub(super) fn find_amaxes(level: Level, bands: Bands, values: &mut [f32], blocks: &mut [f32]) -> u32 {
    dispatch!(level, _ => {
        bands.runs(values, blocks, &Amax);
        amax_bits(blocks)
    })
}

/// Applies a scale rule.
pub(super) struct Chooser {
    format: ScaledFormat,
    /// Divides by the largest element and the tensor's scale.
    divide: Rescale,
    encode: Cast,
}

impl Chooser {
    pub fn new(format: ScaledFormat, tensor_scale: Option<TensorScale>, level: VectorLevel) -> Self {
        let divide = Rescale::new(Format::F32, tensor_scale, true, format.scale() != Format::F32);
        Self {
            format,
            divide,
            encode: Cast::new(Format::F32, Context::new(format.scale()).with_overflow(Overflow::Saturate))
                .with_level(level),
        }
    }

    /// Writes the scale for each of `amaxes`, and leaves anything in those.
    pub fn choose(&self, level: Level, amaxes: &mut [f32], mut scales: PackedSliceMut) {
        let (element, largest) = (self.format.element(), self.format.element().largest().to_f32());
        // Each rule for a power of two adds something to amax, and takes the exponent of the sum.
        let addend = match self.format.rule() {
            ScaleRule::Floor => 0,
            ScaleRule::Ceil => FRACTION,
            ScaleRule::Rceil => FRACTION - (largest.to_bits() & FRACTION),
            ScaleRule::Even => 1 << (FRACTION_BITS - element.precision()),
            ScaleRule::Nearest => {
                let smallest = self.format.scale().smallest_positive().to_f32();
                self.divide.all(level, amaxes, largest);
                dispatch!(level, _ => keep_usable(amaxes, smallest));
                return self.encode.run(amaxes, &mut scales).expect("there is a scale for each block");
            }
        };
        dispatch!(level, _ => exponents(amaxes, addend, element.max_exponent() as u32, scales.bytes));
    }
}

/// `f32` and `f8E8M0FNU` share their bias, so a scale's code is an exponent field less `emax`.
#[inline(always)]
fn exponents(amaxes: &[f32], addend: u32, emax: u32, codes: &mut [u8]) {
    for (amax, code) in amaxes.iter().zip(codes) {
        let exponent = (amax.to_bits().wrapping_add(addend) >> FRACTION_BITS).saturating_sub(emax);
        *code = if amax.to_bits() < INFINITY { exponent as u8 } else { u8::MAX };
    }
}

/// No scale may be zero or infinite.
#[inline(always)]
fn keep_usable(scales: &mut [f32], smallest: f32) {
    for scale in scales {
        *scale =
            if scale.to_bits() < INFINITY { f32::from_bits(scale.to_bits().max(smallest.to_bits())) } else { f32::NAN };
    }
}
