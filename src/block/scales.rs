//! From the values of a chunk to the scales of its blocks.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i16x16, i32x8};

use super::chunks::Chunks;
use super::format::{ScaleRule, ScaledFormat, TensorScale};
use super::rescale::Rescale;
use crate::bulk::Cast;
use crate::format::{Format, Overflow};
use crate::packed::{PackedSlice, PackedSliceMut};
use crate::scalar::Context;
use crate::vector::{VectorLevel, load, zip_high_32, zip_high_64, zip_low_32, zip_low_64};

const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
const FRACTION: u32 = (1 << FRACTION_BITS) - 1;
const INFINITY: u32 = f32::INFINITY.to_bits();

/// The magnitudes of signed codes of `SIZE` bytes, 2 or 4. As bits, NaN is above infinity.
#[derive(Clone, Copy)]
struct Magnitudes<const SIZE: usize, S: Simd>(i32x8<S>);

impl<const SIZE: usize, S: Simd> Magnitudes<SIZE, S> {
    /// The largest in each lane, over whole vectors.
    #[inline(always)]
    fn of(simd: S, codes: &[u8]) -> Self {
        let (mask, mut most) = (if SIZE == 2 { 0x7FFF_7FFF } else { i32::MAX }, Self(i32x8::splat(simd, 0)));
        for (index, vector) in codes.as_chunks::<32>().0.iter().enumerate() {
            let magnitudes = Self(load::<S, i32x8<S>>(simd, vector) & mask);
            most = if index == 0 { magnitudes } else { most.max(magnitudes) };
        }
        most
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        let halves: i16x16<S> = self.0.bitcast();
        Self(if SIZE == 2 { halves.max(other.0.bitcast::<i16x16<S>>()).bitcast() } else { self.0.max(other.0) })
    }

    /// The largest in each 32-bit lane, at the top of it.
    #[inline(always)]
    fn at_top(self) -> i32x8<S> {
        if SIZE == 2 { self.max(Self(self.0 >> 16)).0 << 16 } else { self.0 }
    }

    /// The largest of all `codes`, at the top of 32 bits.
    #[inline(always)]
    fn largest(simd: S, codes: &[u8]) -> u32 {
        let mut most = Self::of(simd, codes).at_top().reduce_max() as u32;
        for code in codes.as_chunks::<32>().1.as_chunks::<SIZE>().0 {
            let mut bytes = [0; 4];
            bytes[4 - SIZE..].copy_from_slice(code);
            most = most.max(u32::from_le_bytes(bytes) & i32::MAX as u32);
        }
        most
    }

    /// Halves the lanes of two runs of `WIDTH` codes. Each half of the result has a, b, a, b.
    #[inline(always)]
    fn of_two<const WIDTH: usize>(simd: S, codes: &[u8]) -> i32x8<S> {
        let (a, b) =
            (Self::of(simd, &codes[..SIZE * WIDTH]).0, Self::of(simd, &codes[SIZE * WIDTH..][..SIZE * WIDTH]).0);
        Self(zip_low_32(a, b)).max(Self(zip_high_32(a, b))).0
    }

    /// Likewise for four runs. Each half of the result has a, b, c, d.
    #[inline(always)]
    fn of_four<const WIDTH: usize>(simd: S, codes: &[u8]) -> i32x8<S> {
        let (ab, cd) = (Self::of_two::<WIDTH>(simd, codes), Self::of_two::<WIDTH>(simd, &codes[2 * SIZE * WIDTH..]));
        Self(zip_low_64(ab, cd)).max(Self(zip_high_64(ab, cd))).0
    }

    /// Takes short runs eight at a time, which shares the work across lanes. Returns how many it took.
    #[inline(always)]
    fn raise_short<const WIDTH: usize>(simd: S, row: &[u8], amaxes: &mut [i32]) -> usize {
        for (index, amaxes) in amaxes[..row.len() / (SIZE * WIDTH)].as_chunks_mut::<8>().0.iter_mut().enumerate() {
            let codes = &row[8 * SIZE * WIDTH * index..][..8 * SIZE * WIDTH];
            let first = Self::of_four::<WIDTH>(simd, codes).split();
            let second = Self::of_four::<WIDTH>(simd, &codes[4 * SIZE * WIDTH..]).split();
            let most = Self(first.0.combine(second.0)).max(Self(first.1.combine(second.1))).at_top();
            most.max(i32x8::from_slice(simd, amaxes)).store_slice(amaxes);
        }
        row.len() / (8 * SIZE * WIDTH) * 8
    }

    #[inline(always)]
    fn raise(simd: S, chunks: Chunks, codes: &[u8], amaxes: &mut [i32]) -> u32 {
        for (elements, blocks) in chunks.rows(codes.len() / SIZE) {
            let (row, amaxes) = (&codes[SIZE * elements.start..SIZE * elements.end], &mut amaxes[blocks]);
            let done = match chunks.block_columns {
                16 => Self::raise_short::<16>(simd, row, amaxes),
                32 => Self::raise_short::<32>(simd, row, amaxes),
                _ => 0,
            };
            for (run, amax) in row.chunks(chunks.block_columns.saturating_mul(SIZE)).zip(amaxes).skip(done) {
                *amax = (Self::largest(simd, run) as i32).max(*amax);
            }
        }
        Magnitudes::<4, S>::largest(simd, bytemuck::cast_slice(amaxes))
    }
}

/// The code of the largest magnitude among signed codes of `size` bytes, 2 or 4, in which NaN is the highest.
pub(super) fn amax_code(level: Level, size: usize, codes: &[u8]) -> u32 {
    if size == 2 {
        dispatch!(level, simd => Magnitudes::<2, _>::largest(simd, codes) >> 16)
    } else {
        dispatch!(level, simd => Magnitudes::<4, _>::largest(simd, codes))
    }
}

/// Raises each entry of `blocks` to the largest magnitude among its `values`, which are `f32` or `bf16`. Returns the
/// bits of the largest of all.
pub(super) fn find_amaxes(level: Level, chunks: Chunks, values: PackedSlice, blocks: &mut [f32]) -> u32 {
    let amaxes = bytemuck::cast_slice_mut(blocks);
    if values.packing.stride() == 16 {
        dispatch!(level, simd => Magnitudes::<2, _>::raise(simd, chunks, values.bytes, amaxes))
    } else {
        dispatch!(level, simd => Magnitudes::<4, _>::raise(simd, chunks, values.bytes, amaxes))
    }
}

/// Applies a scale rule. For `search`, it gives the scale to start from.
pub(super) struct Chooser {
    format: ScaledFormat,
    /// Divides by the largest element and the tensor's scale.
    divide: Rescale,
    encode: Cast,
}

impl Chooser {
    pub fn new(format: ScaledFormat, tensor_scale: Option<TensorScale>, level: VectorLevel) -> Self {
        let divide = Rescale::new(Format::F32, tensor_scale, true, format.scale());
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
            ScaleRule::Search if self.format.scale().is_f32_exponent() && !self.format.has_tensor_scale() => 0,
            ScaleRule::Ceil => FRACTION,
            ScaleRule::Rceil => FRACTION - (largest.to_bits() & FRACTION),
            ScaleRule::Even => 1 << (FRACTION_BITS - element.precision()),
            ScaleRule::Nearest | ScaleRule::Search => {
                let smallest = self.format.scale().smallest_positive().to_f32();
                self.divide.all(level, amaxes, largest);
                dispatch!(level, _ => keep_usable(amaxes, smallest));
                return self.encode.run(amaxes, &mut scales).expect("there is a scale for each block");
            }
        };
        dispatch!(level, _ => exponents(amaxes, addend, element.max_exponent() as u32, scales.bytes));
    }
}

/// These rules take only scales that are the exponent field of an `f32`, so a code is such a field less `emax`.
#[inline(always)]
fn exponents(amaxes: &[f32], addend: u32, emax: u32, codes: &mut [u8]) {
    for (amax, code) in amaxes.iter().zip(codes) {
        // The one subnormal binade that a scale can reach has its leading bit one place lower.
        let addend = if amax.to_bits() > FRACTION { addend } else { addend >> 1 };
        let exponent = (amax.to_bits().wrapping_add(addend) >> FRACTION_BITS).saturating_sub(emax).min(254);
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
