//! Applying scales in `f64`, so that the next rounding, in any mode or by random bits, is that of the exact result.
//!
//! ```text
//! near     = value × (numerator / denominator), rounded to 44 bits
//! residual = value × numerator - near × denominator       // its two parts are exact, so its sign is right
//! result   = near, or the next f64 on the side of the residual
//! ```
//!
//! `near` is less than one step of 44 bits from the exact result, so the result lies on the same side of every number
//! of 44 bits as the exact one does. That is enough for an element's 12 bits and 32 random ones.
//!
//! Nearly always the plain product already does, for the bits that the next rounding reads. It is tried first.

use alloc::vec::Vec;

use fearless_simd::Level;

use super::chunks::Chunks;
use super::format::TensorScale;
use super::quantizer::{Quantizer, Widening};
use crate::array::grow;
use crate::error::Result;
use crate::format::{Format, Round};
use crate::packed::{Layout, PackedSlice, PackedSliceMut, Writer, read};
use crate::scalar::{Context, Float};
use crate::vector::{Real, power_of_two, vectorized};

const KEPT_BITS: u32 = 44;

/// A value beyond 2^±this is beyond every element whatever its scales, and is brought here so that no step underflows.
const FAR: i32 = 480;

pub(super) struct Precise {
    source: Format,
    widen: Widening,
    /// A value is element × scale × `multiplier` / `divisor`. One of the two is 1.
    multiplier: f64,
    divisor: f64,
    quantizes: bool,
    /// A mask of the low bits of a double, which the next rounding only asks for being zero.
    unread: u64,
    /// Whether the results are final, and so are rounded to nearest.
    into_doubles: bool,
    /// Whether `f64` is too narrow for the plain values.
    pub is_scalar: bool,
}

impl Precise {
    /// For codes of `source`, which are the plain values if it `quantizes`, and otherwise the elements.
    pub fn new(quantizer: &Quantizer, source: Format, tensor_scale: Option<TensorScale>, quantizes: bool) -> Self {
        let ((multiplier, divisor), plain) = (TensorScale::parts(tensor_scale), quantizer.plain);
        let into_doubles = !quantizes && plain == Format::F64;
        let is_scalar = !Format::F64.holds(plain) || !quantizes && !into_doubles && plain.precision() >= KEPT_BITS;
        let widen = Widening((source != Format::F64).then(|| quantizer.cast(source, Format::F64)));
        let read = if quantizes { quantizer.format.element().precision() + 33 } else { plain.precision() + 1 };
        let unread = (1 << (f64::MANTISSA_DIGITS - read.min(KEPT_BITS))) - 1;
        Self { source, widen, multiplier, divisor, quantizes, unread, into_doubles, is_scalar }
    }

    /// The numerator and the denominator, both exact.
    #[inline(always)]
    fn factors(&self, scale: f32) -> (f64, f64) {
        let scale = f64::from(scale) * self.multiplier;
        if self.quantizes { (self.divisor, scale) } else { (scale, self.divisor) }
    }

    /// The codes of a chunk with each block's scale applied, in `buffer`.
    pub fn run<'a>(
        &self,
        level: Level,
        chunks: Chunks,
        codes: PackedSlice,
        scales: &[f32],
        buffer: &'a mut Vec<f64>,
    ) -> Result<&'a [f64]> {
        if self.is_scalar {
            let (bytes, packing) = (bytemuck::cast_slice_mut(grow(buffer, codes.len)?), Layout::Native.of(Format::F64));
            let odd = Context::new(Format::F64).with_rounding(Round::Odd);
            self.one_by_one(chunks, codes, scales, odd, PackedSliceMut { bytes, packing, len: codes.len });
            return Ok(buffer);
        }
        let values = self.widen.run(codes, buffer)?;
        vectorized!(level, FUSED => {
            for (elements, blocks) in chunks.rows(values.len()) {
                let (row, scales) = (&mut values[elements], &scales[blocks]);
                // Short blocks need a length that the compiler knows.
                if chunks.block_columns.is_multiple_of(16) && row.len().is_multiple_of(16) {
                    for (run, &scale) in row.as_chunks_mut::<16>().0.chunks_mut(chunks.block_columns / 16).zip(scales) {
                        let factors = self.factors(scale);
                        for group in run {
                            self.scale::<FUSED>(group, factors);
                        }
                    }
                } else {
                    for (run, &scale) in row.chunks_mut(chunks.block_columns).zip(scales) {
                        self.scale::<FUSED>(run, self.factors(scale));
                    }
                }
            }
        });
        Ok(buffer)
    }

    #[inline(always)]
    fn scale<const FUSED: bool>(&self, values: &mut [f64], (numerator, denominator): (f64, f64)) {
        const DROPPED: u64 = (1 << (f64::MANTISSA_DIGITS - KEPT_BITS)) - 1;
        let factor = numerator / denominator;
        if !factor.is_normal() {
            return self.unusual(values, (numerator, denominator));
        } else if self.into_doubles {
            // An element times its scales has at most 48 bits.
            return values.iter_mut().for_each(|value| *value = *value * numerator / denominator);
        }
        // Two roundings leave the product less than three units of its last place from the exact result.
        let doubt =
            |value: f64| (((value * factor).to_bits().wrapping_add(4) & self.unread).wrapping_sub(8), value != 0.0);
        let doubts = values
            .iter()
            .map(|&value| doubt(value))
            .fold(0, |all, (doubt, counts)| all | if counts { doubt } else { 0 });
        if doubts >> 63 == 0 {
            return values.iter_mut().for_each(|value| *value *= factor);
        }
        for value in values {
            let (size, is_ordinary) = (value.abs(), value.is_finite() & (*value != 0.0));
            let size = if size < power_of_two(-FAR) { power_of_two(-FAR) } else { size };
            let size = if size > power_of_two(FAR) { power_of_two(FAR) } else { size };
            let (numerator, denominator, estimate) = (numerator.abs(), denominator.abs(), *value * factor);
            let near = f64::from_bits(((size * factor.abs()).to_bits() + DROPPED / 2) & !DROPPED);
            let product = size * numerator;
            let residual = size.excess::<FUSED>(numerator, product) - near.excess::<FUSED>(denominator, product);
            let result = f64::from_bits(near.to_bits() + u64::from(residual > 0.0) - u64::from(residual < 0.0));
            *value = if is_ordinary { result.copysign(estimate) } else { estimate };
        }
    }

    /// Applies a scale that is zero, infinite or NaN. The scalar operations give the same NaNs on every host.
    #[cold]
    #[inline(never)]
    fn unusual(&self, values: &mut [f64], factors: (f64, f64)) {
        values.iter_mut().for_each(|it| *it = self.exactly((*it).into(), factors, Context::new(Format::F64)).to_f64());
    }

    fn exactly(&self, value: Float, (numerator, denominator): (f64, f64), context: Context) -> Float {
        if self.quantizes && denominator.is_nan() {
            return Float::from(0.0_f64);
        }
        // Rounded to odd, the product keeps every bit that the quotient's rounding reads.
        let product = Context::new(Format::F128).with_rounding(Round::Odd).mul(value, numerator.into()).value;
        context.div(product, denominator.into()).value
    }

    /// Rounds each result of a chunk by the scalar operations.
    pub fn one_by_one(
        &self,
        chunks: Chunks,
        codes: PackedSlice,
        scales: &[f32],
        target: impl Into<Context>,
        output: PackedSliceMut,
    ) {
        let (context, mut writer) = (target.into(), Writer::new(output.packing, output.bytes));
        for (elements, blocks) in chunks.rows(codes.len) {
            for (column, index) in elements.enumerate() {
                let value = Float::from_code(self.source, read(codes.packing, codes.bytes, index));
                let factors = self.factors(scales[blocks.start + column / chunks.block_columns]);
                writer.push(self.exactly(value, factors, context).to_bits());
            }
        }
        writer.finish();
    }
}
