//! Scaling, rounding and packing in one pass through registers, and the reverse.
//!
//! This takes `f32` and `bf16`, in matrices whose blocks are made of whole *groups* of 16 elements. For one value:
//!
//! ```text
//! estimate = value × factor              // one f32 product, by the factor of the value's group
//! result   = estimate, rounded to nearest
//! if the estimate is a tie, or is less than MARGIN last places above one: do the value again, exactly
//! ```
//!
//! The factor is raised by a relative 4 × 2^-24. An estimate has three roundings of 2^-24 at most, so it is above the
//! exact result, by less than 8 last places. Any other estimate is therefore on the same side of every tie as the exact
//! result. Where the products are exact, as with a power of two, nothing is raised or tested.
//!
//! Short values do often come that near a tie. So the loop only lists the places to do again, without a branch.

use alloc::vec::Vec;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8, u8x32, u16x16};

use super::chunks::{Chunks, GROUP};
use super::rescale::{MARGIN, Rescale};
use crate::array::grow;
use crate::bulk::{Decode, Decoder, Encode, Encoder};
use crate::error::Result;
use crate::format::Format;
use crate::packed::{BLOCK, BlockReader, BlockWriter, PackedSlice, PackedSliceMut};
use crate::vector::{Stores, Unzip, load, opaque, prefetch_ahead, round_to_odd, store, widen_to_top};

/// Whether the loops take a matrix of `plain` values that is cut into `chunks`, and its elements at this stride.
pub(super) fn takes(plain: Format, len: usize, chunks: Chunks, stride: u32) -> bool {
    [Format::F32, Format::BF16].contains(&plain)
        && chunks.has_whole_groups()
        && (len | chunks.elements).is_multiple_of(BLOCK)
        && matches!(stride, 4 | 6 | 8)
}

/// The scales of a chunk's groups, and what follows from them.
#[derive(Default)]
pub(super) struct Groups {
    scales: Vec<f32>,
    factors: Vec<f32>,
    /// The pairs of groups that must be done again.
    again: Vec<usize>,
}

impl Groups {
    /// Takes the scales of the blocks of a chunk of `len` elements.
    pub fn set(&mut self, level: Level, rescale: &Rescale, chunks: Chunks, scales: &[f32], len: usize) -> Result<()> {
        grow(&mut self.scales, len / GROUP)?;
        grow(&mut self.factors, len / GROUP)?;
        self.again.clear();
        let moderate = dispatch!(level, _ => {
            chunks.spread(scales, &mut self.scales);
            rescale.raised_factors(&self.scales, &mut self.factors)
        });
        if !moderate {
            let groups = self.scales.iter().enumerate();
            self.again.extend(groups.filter(|(_, scale)| !rescale.is_moderate(**scale)).map(|(group, _)| group / 2));
            self.again.dedup();
        }
        Ok(())
    }

    /// The factors of each pair of groups, room to list every pair, and how many places are listed already.
    ///
    /// A power of two scales a normal `bf16` by adding *steps* to its bits. Both halves of its factor then hold those.
    #[inline(always)]
    fn start<const SIZE: usize, const EXACT: bool>(&mut self) -> (&[[f32; 2]], &mut [usize], usize) {
        let listed = self.again.len();
        if !EXACT {
            self.again.resize(listed + self.factors.len() / 2, 0);
        } else if SIZE == 2 {
            for factor in &mut self.factors {
                let steps = factor.to_bits().wrapping_sub(1.0_f32.to_bits()) >> 16;
                *factor = f32::from_bits(steps << 16 | steps);
            }
        }
        (self.factors.as_chunks().0, &mut self.again, listed)
    }

    /// Scales the pair of groups at `index`, so that the next rounding is the only one that counts.
    #[inline(always)]
    fn exactly<S: Simd>(&self, rescale: &Rescale, index: usize, pair: [Group<S>; 2]) -> [Group<S>; 2] {
        let scales = &self.scales[2 * index..][..2];
        [rescale.exactly(pair[0], scales[0]), rescale.exactly(pair[1], scales[1])]
    }

    /// Writes the elements of `values`.
    pub fn quantize(
        &mut self,
        (level, rescale, encode): (Level, &Rescale, &Encode),
        values: PackedSlice,
        elements: PackedSliceMut,
    ) {
        let job = (rescale, encode, values.bytes, elements);
        match (values.packing.stride(), rescale.is_exact()) {
            (16, true) => dispatch!(level, simd => self.quantize_loop::<2, true, _>(simd, job)),
            (16, false) => dispatch!(level, simd => self.quantize_loop::<2, false, _>(simd, job)),
            (_, true) => dispatch!(level, simd => self.quantize_loop::<4, true, _>(simd, job)),
            (_, false) => dispatch!(level, simd => self.quantize_loop::<4, false, _>(simd, job)),
        }
    }

    /// For values of `SIZE` bytes.
    #[inline(always)]
    fn quantize_loop<const SIZE: usize, const EXACT: bool, S: Simd>(
        &mut self,
        simd: S,
        (rescale, encode, values, elements): (&Rescale, &Encode, &[u8], PackedSliceMut),
    ) {
        let (encoder, writer) = (Encoder::nearest(simd, encode), Writer::<SIZE, S>::new(simd, &elements));
        let (halves, one) = (Halves::new(simd), opaque(u16x16::splat(simd, 1)));
        let ((factors, again, mut listed), mut output) = (self.start::<SIZE, EXACT>(), &mut *elements.bytes);
        let inputs = &values.as_chunks::<BLOCK>().0.as_chunks::<SIZE>().0[..factors.len()];
        // The steps for one pair all wait for each other, so a round starts on the next pair before it ends this one.
        let mut next = halves.begin::<SIZE, EXACT>(&encoder, inputs[0].as_flattened(), factors[0], one);
        for index in 0..factors.len() {
            // The search for the largest magnitudes has brought in this chunk, and would have to wait for the next.
            prefetch_ahead(inputs[index].as_flattened(), values.len());
            let (begun, after) = (next, (index + 1).min(factors.len() - 1));
            next = halves.begin::<SIZE, EXACT>(&encoder, inputs[after].as_flattened(), factors[after], one);
            if !EXACT {
                again[listed] = index;
                listed += usize::from(encoder.has_tie(begun));
            }
            writer.store(if EXACT && SIZE == 2 { begun[0].to_bytes() } else { encoder.to_nearest(begun) }, output);
            output = &mut output[writer.bytes..];
        }
        for &index in &self.again[..listed] {
            let pair = self.exactly(rescale, index, load_pair::<SIZE, S>(simd, &values[index * SIZE * BLOCK..]));
            let rounded = [round_to_odd(halves.of(pair[0]), one), round_to_odd(halves.of(pair[1]), one)];
            writer.store(encoder.to_nearest(rounded), &mut elements.bytes[index * writer.bytes..][..writer.bytes]);
        }
    }

    /// Writes the values of `elements`, which `decode` takes to `bf16`.
    pub fn dequantize(
        &mut self,
        (level, rescale, decode): (Level, &Rescale, &Decode),
        elements: PackedSlice,
        values: PackedSliceMut,
    ) {
        let job = (rescale, decode, elements, values.bytes);
        match (values.packing.stride(), rescale.is_exact()) {
            (16, true) => dispatch!(level, simd => self.dequantize_loop::<2, true, _>(simd, job)),
            (16, false) => dispatch!(level, simd => self.dequantize_loop::<2, false, _>(simd, job)),
            (_, true) => dispatch!(level, simd => self.dequantize_loop::<4, true, _>(simd, job)),
            (_, false) => dispatch!(level, simd => self.dequantize_loop::<4, false, _>(simd, job)),
        }
    }

    /// For values of `SIZE` bytes.
    #[inline(always)]
    fn dequantize_loop<const SIZE: usize, const EXACT: bool, S: Simd>(
        &mut self,
        simd: S,
        (rescale, decode, elements, values): (&Rescale, &Decode, PackedSlice, &mut [u8]),
    ) {
        let (reader, halves) = (Reader::<SIZE, S>::new(simd, decode, &elements), Halves::new(simd));
        let scales = core::mem::take(&mut self.scales);
        let (factors, again, mut listed) = self.start::<SIZE, EXACT>();
        let factors = if SIZE == 4 && !EXACT { scales.as_chunks().0 } else { factors };
        let outputs = &mut values.as_chunks_mut::<BLOCK>().0.as_chunks_mut::<SIZE>().0[..factors.len()];
        // Each round decodes the next pair while it scales this one.
        let (mut input, mut next) = (elements.bytes, reader.load(elements.bytes));
        for index in 0..factors.len() {
            let (pair, output, [first, second]) = (next, outputs[index].as_flattened_mut(), factors[index]);
            if index + 1 < factors.len() {
                input = &input[reader.bytes..];
                next = reader.load(input);
            }
            if SIZE == 4 && EXACT {
                store_group(times(widen(pair[0]), first), output);
                store_group(times(widen(pair[1]), second), &mut output[64..]);
            } else if SIZE == 4 {
                store_group(rescale.by_double(widen(pair[0]), first), output);
                store_group(rescale.by_double(widen(pair[1]), second), &mut output[64..]);
            } else if EXACT {
                store(shifted(pair[0], first), output);
                store(shifted(pair[1], second), &mut output[32..]);
            } else {
                let (first, second) =
                    (halves.of(times(widen(pair[0]), first)), halves.of(times(widen(pair[1]), second)));
                store(first.1 + (first.0 >> 15), output);
                store(second.1 + (second.0 >> 15), &mut output[32..]);
                // The low half of a tie is the least signed number.
                let least = first.0.cast_signed().min(second.0.cast_signed());
                again[listed] = index;
                listed += usize::from(least.simd_lt(i16::MIN + MARGIN as i16).any_true());
            }
        }
        self.scales = scales;
        for &index in &self.again[..listed] {
            let pair = reader.load(&elements.bytes[index * reader.bytes..]);
            let pair = self.exactly(rescale, index, [widen(pair[0]), widen(pair[1])]);
            for part in [0, 1] {
                let (group, output) = (pair[part], &mut outputs[index].as_flattened_mut()[part * SIZE * GROUP..]);
                if SIZE == 4 {
                    store_group(group, output);
                } else {
                    let (low, high) = halves.of(group);
                    let rounded = high + (low.saturating_sub(!high & 1) >> 15);
                    // Only a NaN, which is quiet by now, has all of its exponent's bits and something to round.
                    store((high & INFINITY).simd_eq(INFINITY).select(high, rounded), output);
                }
            }
        }
    }
}

type Group<S> = [f32x8<S>; 2];

/// As a `bf16`.
const INFINITY: u16 = 0x7F80;

#[inline(always)]
fn steps<S: Simd>(simd: S, factor: f32) -> u16x16<S> {
    f32x8::splat(simd, factor).bitcast()
}

/// Elements as `bf16`, times a moderate power of two.
#[inline(always)]
fn shifted<S: Simd>(values: u16x16<S>, factor: f32) -> u16x16<S> {
    // One more binade takes what is not finite to the negative numbers.
    let is_normal = ((values & INFINITY) + 0x80).cast_signed().simd_gt(0x80);
    values + (is_normal.to_vector().cast_unsigned() & steps(values.simd, factor))
}

#[inline(always)]
fn times<S: Simd>(group: Group<S>, factor: f32) -> Group<S> {
    [group[0] * factor, group[1] * factor]
}

#[inline(always)]
fn widen<S: Simd>(values: u16x16<S>) -> Group<S> {
    let [first, second] = widen_to_top(values);
    [first.bitcast(), second.bitcast()]
}

#[inline(always)]
fn load_pair<const SIZE: usize, S: Simd>(simd: S, bytes: &[u8]) -> [Group<S>; 2] {
    if SIZE == 2 {
        [widen(load(simd, bytes)), widen(load(simd, &bytes[32..]))]
    } else {
        [[load(simd, bytes), load(simd, &bytes[32..])], [load(simd, &bytes[64..]), load(simd, &bytes[96..])]]
    }
}

#[inline(always)]
fn store_group<S: Simd>(group: Group<S>, bytes: &mut [u8]) {
    store(group[0], bytes);
    store(group[1], &mut bytes[32..]);
}

/// Splits the values of a group into their low and high halves, which undoes the order that `widen` leaves.
#[derive(Clone, Copy)]
struct Halves<S: Simd>(Unzip<2, S>);

impl<S: Simd> Halves<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self(Unzip::new(simd))
    }

    #[inline(always)]
    fn of(self, group: Group<S>) -> (u16x16<S>, u16x16<S>) {
        self.0.of(group[0], group[1])
    }

    /// The estimates for a pair of groups of values of `SIZE` bytes, rounded to odd as `bf16`. Where steps do the
    /// scaling, it is their codes already.
    #[inline(always)]
    fn begin<const SIZE: usize, const EXACT: bool>(
        self,
        encoder: &Encoder<S>,
        bytes: &[u8],
        factors: [f32; 2],
        one: u16x16<S>,
    ) -> [u16x16<S>; 2] {
        let simd = one.simd;
        if EXACT && SIZE == 2 {
            let steps = [steps(simd, factors[0]), steps(simd, factors[1])];
            return [encoder.shifted_to_nearest([load(simd, bytes), load(simd, &bytes[32..])], steps).bitcast(); 2];
        }
        let pair = load_pair::<SIZE, S>(simd, bytes);
        let (mut first, mut second) = (self.of(times(pair[0], factors[0])), self.of(times(pair[1], factors[1])));
        if !EXACT {
            // Without its sticky bit, an estimate that is just above a tie becomes that tie.
            (first.0, second.0) =
                (first.0.saturating_sub(MARGIN as u16 - 1), second.0.saturating_sub(MARGIN as u16 - 1));
        }
        [round_to_odd(first, one), round_to_odd(second, one)]
    }
}

/// Stores the codes of values of `SIZE` bytes, at any of the strides.
struct Writer<const SIZE: usize, S: Simd> {
    /// What a pair of groups takes.
    bytes: usize,
    writers: (BlockWriter<4, SIZE, S>, BlockWriter<6, SIZE, S>, BlockWriter<8, SIZE, S>),
}

impl<const SIZE: usize, S: Simd> Writer<SIZE, S> {
    #[inline(always)]
    fn new(simd: S, elements: &PackedSliceMut) -> Self {
        let stores = Stores::CACHED;
        let writers = (BlockWriter::new(simd, stores), BlockWriter::new(simd, stores), BlockWriter::new(simd, stores));
        Self { bytes: elements.packing.span(BLOCK), writers }
    }

    #[inline(always)]
    fn store(&self, codes: u8x32<S>, bytes: &mut [u8]) {
        match self.bytes {
            16 => self.writers.0.store(codes, bytes),
            24 => self.writers.1.store(codes, bytes),
            _ => self.writers.2.store(codes, bytes),
        }
    }
}

/// Loads and decodes elements at any of the strides, for values of `SIZE` bytes.
struct Reader<const SIZE: usize, S: Simd> {
    /// What a pair of groups takes.
    bytes: usize,
    readers: (BlockReader<4, SIZE, S>, BlockReader<6, SIZE, S>, BlockReader<8, SIZE, S>),
    decoder: Decoder<S>,
}

impl<const SIZE: usize, S: Simd> Reader<SIZE, S> {
    #[inline(always)]
    fn new(simd: S, decode: &Decode, elements: &PackedSlice) -> Self {
        let readers = (BlockReader::new(simd), BlockReader::new(simd), BlockReader::new(simd));
        Self { bytes: elements.packing.span(BLOCK), readers, decoder: Decoder::new(simd, decode) }
    }

    #[inline(always)]
    fn load(&self, bytes: &[u8]) -> [u16x16<S>; 2] {
        self.decoder.of_any_kind(match self.bytes {
            16 => self.readers.0.load(bytes),
            24 => self.readers.1.load(bytes),
            _ => self.readers.2.load(bytes),
        })
    }
}
