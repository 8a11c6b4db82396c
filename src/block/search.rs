//! The scale rule `search`: trying the scales around a block's first one, and keeping that with the least error.
//!
//! ```text
//! y = |value| / the first scale, for each value of the block
//! for each candidate, the first scale first and then the others upward:
//!     t     = y × first scale / candidate
//!     error = sqrt(sum of (t - t rounded to an element)²) × candidate / first scale
//!     keep the candidate if its error is less than the best so far by more than the margin
//! ```
//!
//! Each lane has a block of its own, so the sums run in the same order on every vector level.
//!
//! The errors are estimates in `f32`. A `t` has three roundings of 2^-24, and the distance to the nearest element moves
//! no more than `t` does, so those move an error by under 3 × 2^-24 of the block's norm. The n squares and sums, the
//! root and the last quotient move it by under (n / 2 + 4) × 2^-24 of itself. The margin is twice these, for the two
//! errors that are compared, and a little more. So a candidate that is kept is truly better, and a tie changes nothing.

use alloc::vec::Vec;
use core::ops::RangeInclusive;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, u32x16};

use super::chunks::Chunks;
use super::format::{ScaledFormat, TensorScale};
use crate::array::grow;
use crate::error::Result;
use crate::packed::PackedSlice;
use crate::scalar::Float;

const LANES: usize = 16;
const ROUNDING_ERROR: f32 = f32::EPSILON / 2.0;
/// More than the norm of what 1,024 squares can lose by being subnormal.
const UNDERFLOW_ERROR: f32 = 1.0 / (1_u128 << 67) as f32;

/// The value at one place in each of some blocks.
pub(super) type Lanes = [f32; LANES];

pub(super) struct Search {
    /// Of an element.
    largest: f32,
    smallest_normal: f32,
    fraction_bits: u32,
    /// The value of each code of a scale.
    scales: [f32; 256],
    /// The codes of the positive, finite scales.
    usable: RangeInclusive<i32>,
    /// How many codes the candidates lie above the first scale: from 1/4 of a binade below to 3/4 above.
    steps: RangeInclusive<i32>,
    /// What the tensor's scale multiplies a value by.
    tensor_factor: f64,
    /// The values of the widest block.
    width: usize,
}

impl Search {
    /// For scales of 8 bits, and blocks `width` values long that lie within a row.
    pub fn new(format: ScaledFormat, tensor_scale: Option<TensorScale>, width: usize) -> Self {
        let (element, scale, binade) = (format.element(), format.scale(), 1 << format.scale().fraction_bits());
        let (multiplier, divisor) = TensorScale::parts(tensor_scale);
        Self {
            largest: element.largest().to_f32(),
            smallest_normal: element.smallest_normal().to_f32(),
            fraction_bits: element.fraction_bits(),
            scales: core::array::from_fn(|code| Float::from_bits(scale, code as u128).to_f32()),
            usable: scale.smallest_positive().to_bits() as i32..=scale.largest().to_bits() as i32,
            steps: -(binade / 4).max(1)..=(3 * binade / 4).max(1),
            tensor_factor: divisor / multiplier,
            width,
        }
    }

    /// Replaces each of `codes` by the best scale near it. `values` are `f32` or `bf16`.
    pub fn improve(
        &self,
        level: Level,
        chunks: Chunks,
        values: PackedSlice,
        codes: &mut [u8],
        lanes: &mut Vec<Lanes>,
    ) -> Result<()> {
        grow(lanes, codes.len().div_ceil(LANES) * self.width)?.fill([0.0; LANES]);
        if values.packing.stride() == 16 {
            self.transpose::<2>(chunks, values.bytes, lanes);
        } else {
            self.transpose::<4>(chunks, values.bytes, lanes);
        }
        dispatch!(level, simd => {
            for (blocks, codes) in lanes.chunks_mut(self.width).zip(codes.chunks_mut(LANES)) {
                self.improve_lanes(simd, blocks, codes);
            }
        });
        Ok(())
    }

    /// Gives each block a lane. The zeros after a partial block add no error.
    fn transpose<const SIZE: usize>(&self, chunks: Chunks, bytes: &[u8], lanes: &mut [Lanes]) {
        let values = bytes.as_chunks::<SIZE>().0;
        for (elements, blocks) in chunks.rows(values.len()) {
            for (run, block) in values[elements].chunks(self.width).zip(blocks) {
                for (value, place) in run.iter().zip(&mut lanes[block / LANES * self.width..]) {
                    let mut single = [0; 4];
                    single[4 - SIZE..].copy_from_slice(value);
                    place[block % LANES] = f32::from_le_bytes(single);
                }
            }
        }
    }

    #[inline(always)]
    fn improve_lanes<S: Simd>(&self, simd: S, blocks: &mut [Lanes], codes: &mut [u8]) {
        let mut first_codes = [0; LANES];
        first_codes[..codes.len()].copy_from_slice(codes);
        let first = self.look_up(simd, first_codes);
        // In f64, since a factor may be beyond f32 though no result is.
        let factors = first.to_array().map(|scale| self.tensor_factor / f64::from(scale));
        let mut squares = f32x16::splat(simd, 0.0);
        for place in &mut *blocks {
            for lane in 0..LANES {
                place[lane] = (f64::from(place[lane].abs()) * factors[lane]) as f32;
            }
            let values = f32x16::simd_from(simd, *place);
            squares += values * values;
        }
        let margin = squares.sqrt() * (8.0 * ROUNDING_ERROR) + UNDERFLOW_ERROR;
        let shrink = 1.0 - (self.width + 12) as f32 * ROUNDING_ERROR;

        // The errors of a block whose scale is NaN are NaN, and never less.
        let mut least = self.error(blocks, f32x16::splat(simd, 1.0));
        let mut best = u32x16::simd_from(simd, first_codes.map(u32::from));
        let (lowest, highest) = (*self.usable.start(), *self.usable.end());
        for step in self.steps.clone().filter(|&step| step != 0) {
            let candidates = first_codes.map(|code| (i32::from(code) + step).max(lowest).min(highest) as u8);
            let error = self.error(blocks, first / self.look_up(simd, candidates));
            let better = error.simd_lt(least * shrink - margin);
            least = better.select(error, least);
            best = better.select(u32x16::simd_from(simd, candidates.map(u32::from)), best);
        }
        codes.iter_mut().zip(best.to_array()).for_each(|(code, best)| *code = best as u8);
    }

    #[inline(always)]
    fn look_up<S: Simd>(&self, simd: S, codes: [u8; LANES]) -> f32x16<S> {
        codes.map(|code| self.scales[usize::from(code)]).simd_into(simd)
    }

    /// The norm of each block's error, if its magnitudes are multiplied by `ratios` before they are rounded.
    #[inline(always)]
    fn error<S: Simd>(&self, blocks: &[Lanes], ratios: f32x16<S>) -> f32x16<S> {
        const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
        let (simd, largest, smallest_normal) = (ratios.simd, self.largest.to_bits(), self.smallest_normal.to_bits());
        let lift = (FRACTION_BITS - self.fraction_bits) << FRACTION_BITS;
        let mut sum = f32x16::splat(simd, 0.0);
        for place in blocks {
            let scaled = f32x16::simd_from(simd, *place) * ratios;
            let saturated = scaled.bitcast::<u32x16<S>>().min(largest);
            // A power of two whose last place is the element's, so that adding it rounds.
            let anchor: f32x16<S> = ((saturated & f32::INFINITY.to_bits()).max(smallest_normal) + lift).bitcast();
            let difference = scaled - (saturated.bitcast::<f32x16<S>>() + anchor - anchor);
            sum += difference * difference;
        }
        sum.sqrt() / ratios
    }
}
