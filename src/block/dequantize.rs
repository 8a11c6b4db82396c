//! From elements and scales to values, a chunk at a time.

use alloc::format;
use core::slice;

use super::chunks::Chunks;
use super::precise::Precise;
use super::quantizer::{Quantizer, Scratch, Widening};
use super::rescale::Rescale;
use crate::array::{Strided, StridedMut, Workers, for_each_group, grow};
use crate::bulk::{Cast, Decode};
use crate::error::{Error, ErrorKind};
use crate::format::Format;
use crate::packed::{Layout, PackedSlice, PackedSliceMut, PackedVec};
use crate::scalar::Context;

enum Route {
    Fused(Rescale, Decode),
    /// With a cast from the elements, and one to the values.
    Rescale(Rescale, Widening, Cast),
    Precise(Precise, Cast),
}

impl Quantizer {
    pub(super) fn dequantize_checked(
        &self,
        elements: &Strided,
        scales: PackedSlice,
        values: StridedMut,
        workers: Workers,
    ) -> Result<(), Error> {
        let (format, level) = (self.format, self.token()?);
        if format.has_tensor_scale() && self.tensor_scale.is_none() {
            return Err(Error::new(ErrorKind::Mismatch, format!("{format} needs its tensor scale to dequantize")));
        }
        if elements.is_empty() {
            return Ok(());
        }

        let chunks = Chunks::new(format, self.rows, self.columns);
        let (fuses, decode) =
            (self.fuses(self.plain, chunks, elements.packing().stride()), self.widening(format.scale()));
        let rescale = || Rescale::new(format.scale(), self.tensor_scale, false, self.plain);
        // Integers pass through `bf16`, which also holds the value of -128.
        let element = if format.has_integers() { Format::BF16 } else { format.element() };
        let route = match (fuses && !format.has_integers())
            .then(|| Decode::new(format.element(), Context::new(Format::BF16)))
            .flatten()
        {
            Some(decode) => Route::Fused(rescale(), decode),
            None if self.has_short_values() => {
                Route::Rescale(rescale(), self.widening(element), self.cast(Format::F32, self.plain))
            }
            None => Route::Precise(
                Precise::new(self, element, self.tensor_scale, false),
                self.cast(Format::F64, self.plain),
            ),
        };
        let repeated = self.repeat_scale(scales, chunks)?;
        let scales = repeated.as_ref().map_or(scales, PackedVec::as_slice);
        let chunk = |scratch: &mut Scratch, index: usize, elements: PackedSlice, mut output: PackedSliceMut| {
            let Scratch { singles, doubles, blocks, groups, halves, .. } = scratch;
            let mut elements = elements;
            if format.has_integers() {
                let halves = grow(halves, elements.len)?;
                let value = |code: u8| ((f32::from(code as i8) / 64.0).to_bits() >> 16) as u16;
                halves.iter_mut().zip(elements.bytes).for_each(|(half, &code)| *half = value(code));
                elements = PackedSlice {
                    bytes: bytemuck::cast_slice(halves),
                    packing: Layout::Native.of(element),
                    ..elements
                };
            }
            decode.run(scales.range(index * chunks.scales, scales.len.min((index + 1) * chunks.scales)), blocks)?;
            match &route {
                Route::Fused(rescale, decode) => {
                    groups.set(level, rescale, chunks, blocks, elements.len)?;
                    groups.dequantize((level, rescale, decode), elements, output);
                }
                Route::Rescale(rescale, widen, narrow) => {
                    rescale.apply(level, chunks, widen.run(elements, singles)?, blocks);
                    if self.plain == Format::F32 {
                        output.bytes.copy_from_slice(bytemuck::cast_slice(singles));
                    } else {
                        narrow.run(singles, &mut output)?;
                    }
                }
                Route::Precise(precise, _) if precise.is_scalar => {
                    precise.one_by_one(chunks, elements, blocks, self.plain, output)
                }
                Route::Precise(precise, narrow) => {
                    narrow.run(precise.run(level, chunks, elements, blocks, doubles)?, &mut output)?
                }
            }
            Ok(())
        };
        let arrays = (slice::from_ref(elements), &mut [values][..]);
        for_each_group(arrays, (chunks.elements, |_| core::iter::repeat(())), workers, |scratch, tile, ()| {
            let (elements, values) = (tile.inputs[0], tile.outputs[0].range(0, tile.inputs[0].len));
            values.chunks(chunks.elements).zip((0..).step_by(chunks.elements)).try_for_each(|(values, start)| {
                chunk(
                    scratch,
                    (tile.first + start) / chunks.elements,
                    elements.range(start, start + values.len),
                    values,
                )
            })
        })
    }
}
