//! From values to elements and scales, a chunk at a time.

use alloc::vec;
use alloc::vec::Vec;
use core::slice;
use core::sync::atomic::{AtomicU32, Ordering};

use super::chunks::Chunks;
use super::format::{BlockShape, ScaleRule};
use super::precise::Precise;
use super::quantizer::{Quantized, Quantizer, Scratch};
use super::rescale::Rescale;
use super::scales::{Chooser, amax_code, find_amaxes};
use super::search::Search;
use crate::array::{Strided, StridedMut, Tile, Tiling, Workers, for_each_group, for_each_tile, grow};
use crate::bulk::{Encode, check_width, round_to_singles};
use crate::error::Error;
use crate::format::{Conventions, Format, Overflow, Round};
use crate::packed::{Layout, PackedSlice, PackedSliceMut, PackedVec};
use crate::scalar::{Context, Float};

fn as_codes<T: bytemuck::Pod>(values: &[T], format: Format) -> PackedSlice<'_> {
    PackedSlice { bytes: bytemuck::cast_slice(values), packing: Layout::Native.of(format), len: values.len() }
}

impl Quantizer {
    /// As [`amax`](Self::amax), for an array of any layout.
    pub fn amax_strided(&self, values: &Strided, workers: Workers) -> Result<f32, Error> {
        check_width(values.packing(), self.plain)?;
        let (level, mut most) = (self.token()?, 0);
        let widen = (!self.has_short_values()).then(|| self.widening(self.plain));
        let look = |(most, singles): &mut (u32, Vec<f32>), Tile { inputs, .. }: Tile| {
            let codes = match &widen {
                Some(widen) => as_codes(widen.run(inputs[0], singles)?, Format::F32),
                None => inputs[0],
            };
            *most = amax_code(level, codes.packing.span(1), codes.bytes).max(*most);
            Ok(())
        };
        let tiling = Tiling::new(if widen.is_some() { 1 << 13 } else { 1 << 16 });
        for_each_tile((slice::from_ref(values), &mut []), tiling, workers, look, |(own, _)| most = own.max(most))?;
        Ok(if widen.is_some() { f32::from_bits(most) } else { Float::from_bits(self.plain, most.into()).to_f32() })
    }

    pub(super) fn quantize_checked(
        &self,
        values: &Strided,
        elements: StridedMut,
        mut scales: PackedSliceMut,
        workers: Workers,
    ) -> Result<Quantized, Error> {
        let (format, level) = (self.format, self.token()?);
        let one_block = format.block() == BlockShape::Tensor;
        let needs_amax = one_block || (format.has_tensor_scale() && self.tensor_scale.is_none());
        let tensor_amax = match self.amax {
            None if needs_amax => self.amax_strided(values, workers)?,
            given => given.unwrap_or(0.0),
        };
        let tensor_scale = self.tensor_scale.or(format.tensor_scale_for(tensor_amax));
        let chooser = Chooser::new(format, tensor_scale, self.level);
        if one_block || values.is_empty() {
            let amaxes = &mut vec![if one_block { tensor_amax } else { 0.0 }; scales.len];
            chooser.choose(level, amaxes, scales.range(0, scales.len));
        }
        if values.is_empty() {
            return Ok(Quantized { amax: 0.0, tensor_scale });
        }

        let chunks = Chunks::new(format, self.rows, self.columns);
        let context = Context::new(format.element()).with_overflow(Overflow::Saturate).with_rounding(self.rounding);
        let rescale = Rescale::new(format.scale(), tensor_scale, true, format.element());
        let is_to_nearest = self.rounding == Round::NearestEven && self.seed.is_none();
        // Other 16-bit values are widened first.
        let working = if self.plain == Format::BF16 { Format::BF16 } else { Format::F32 };
        // A product that underflows in `f32` lies far below what random bits can reach, but a directed mode sees it.
        let is_short = Format::F32.holds(self.plain) && (is_to_nearest || self.seed.is_some() && rescale.is_exact());
        let fuses =
            self.fuses(working, chunks, elements.as_view().packing().stride()) && format.element().has_negative_zero();
        // Rounded to odd in `f32`, a wider value still rounds rightly after an exact scaling, unless it overflowed. The
        // element must have no bits down where the least scale takes the subnormals of `f32`.
        let survives_f32 = rescale.is_exact()
            && format.scale().is_f32_exponent()
            && format.element().min_exponent() - format.element().precision() as i32 > -21;
        let fused = ((is_short || survives_f32) && is_to_nearest && fuses)
            .then(|| Encode::new(working, context, Conventions::STANDARD))
            .flatten();
        let encode = (fused.is_none() || !is_short).then(|| {
            let cast = self.cast(if is_short { Format::F32 } else { Format::F64 }, context);
            self.seed.into_iter().fold(cast, |cast, seed| cast.with_stochastic(seed))
        });
        let exact = (!is_short && format.element().has_negative_zero())
            .then_some(self.seed)
            .flatten()
            .map(|seed| (seed, self.cast(Format::F32, format.element())));
        let precise = (!is_short).then(|| Precise::new(self, self.plain, tensor_scale, true));
        let search = (format.rule() == ScaleRule::Search)
            .then(|| Search::new(format, tensor_scale, chunks.block_columns.min(self.columns)));
        let widen = (self.plain != working || fused.is_none()).then(|| self.widening(self.plain));
        let (decode, most) = (self.widening(format.scale()), AtomicU32::new(0));
        let chunk = |scratch: &mut Scratch,
                     first: usize,
                     given: PackedSlice,
                     elements: PackedSliceMut,
                     mut scales: PackedSliceMut| {
            let Scratch { singles, doubles, blocks, groups, lanes, .. } = scratch;
            let values = match &widen {
                Some(widen) => as_codes(widen.run(given, singles)?, Format::F32),
                None => given,
            };
            grow(blocks, scales.len)?.fill(0.0);
            let amax = find_amaxes(level, chunks, values, blocks);
            most.fetch_max(amax, Ordering::Relaxed);
            if !one_block {
                chooser.choose(level, blocks, scales.range(0, scales.len));
            }
            if let Some(search) = &search {
                search.improve(level, chunks, values, scales.bytes, lanes)?;
            }
            decode.run(scales.as_slice(), blocks)?;
            let index = self.offset.wrapping_add(first as u64);
            let scaled = match (&fused, &precise) {
                (Some(encode), _) if is_short || amax < f32::MAX.to_bits() => {
                    groups.set(level, &rescale, chunks, blocks, values.len)?;
                    groups.quantize((level, &rescale, encode), values, elements);
                    return Ok(());
                }
                (_, Some(precise)) => {
                    let (doubles, words) =
                        (precise.run(level, chunks, given, blocks, doubles)?, grow(singles, given.len)?);
                    if let Some((seed, exact)) = &exact
                        && round_to_singles(
                            level,
                            (*seed, index),
                            format.element(),
                            doubles,
                            bytemuck::cast_slice_mut(words),
                        )
                        .is_some()
                    {
                        exact.convert_from(0, as_codes(words, Format::F32), elements, false);
                        return Ok(());
                    }
                    as_codes(doubles, Format::F64)
                }
                (_, None) => {
                    rescale.apply(level, chunks, singles, blocks);
                    as_codes(singles, Format::F32)
                }
            };
            let encode = encode.as_ref().expect("only the fused route has no cast");
            encode.convert_from(index, scaled, elements, false);
            Ok(())
        };
        let mut repeated = self.repeat_scale(scales.as_slice(), chunks)?;
        let scales = repeated.as_mut().map_or(scales, PackedVec::as_mut_slice);
        let arrays = (slice::from_ref(values), &mut [elements][..]);
        let extras = |count: usize| scales.chunks(count * chunks.scales);
        for_each_group(arrays, (chunks.elements, extras), workers, |scratch, tile, scales| {
            let (values, elements) = (tile.inputs[0], tile.outputs[0].range(0, tile.inputs[0].len));
            let pieces = elements.chunks(chunks.elements).zip(scales.chunks(chunks.scales));
            pieces.zip((0..).step_by(chunks.elements)).try_for_each(|((mut elements, scales), start)| {
                let len = elements.len;
                chunk(scratch, tile.first + start, values.range(start, start + len), elements.range(0, len), scales)?;
                if format.has_integers() {
                    elements
                        .bytes
                        .iter_mut()
                        .for_each(|code| *code = if *code > 0x7F { 0x80_u8.wrapping_sub(*code) } else { *code });
                }
                Ok(())
            })
        })?;
        Ok(Quantized { amax: f32::from_bits(most.into_inner()), tensor_scale })
    }
}
