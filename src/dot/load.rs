//! Reading the values of a matrix as `f32` or `f64`, a stretch at a time.

use alloc::vec::Vec;
use core::marker::PhantomData;
use core::ops::Range;

use super::matrix::Matrix;
use crate::array::grow;
use crate::bulk::{Cast, may_signal};
use crate::error::Result;
use crate::format::Format;
use crate::packed::{Layout, PackedSlice, PackedSliceMut, read};
use crate::scalar::{Context, Float, Subnormals};
use crate::vector::{Real, VectorLevel, vectorized};

/// Gives the values that `Matrix::get` does, but with every NaN quiet. `T` must hold them.
pub(super) struct Loader<'a, T> {
    pub matrix: Matrix<'a>,
    widen: Cast,
    widen_scales: Option<Cast>,
    token: Option<fearless_simd::Level>,
    /// Whether the values are the codes of a whole number of bytes, as they are.
    is_plain: bool,
    lanes: PhantomData<T>,
}

/// Converts the codes from `start` on, which may lie inside a byte.
fn widen<T: Real>(cast: &Cast, codes: PackedSlice, start: usize, values: &mut [T]) {
    let ahead = if codes.packing.stride().is_multiple_of(8) { 0 } else { (start.wrapping_neg() % 8).min(values.len()) };
    let (head, rest) = values.split_at_mut(ahead);
    for (value, index) in head.iter_mut().zip(start..) {
        let code = Float::from_code(cast.source(), read(codes.packing, codes.bytes, index));
        *value = T::of(cast.context().convert(code).value.to_f64());
    }
    let (first, len) = (start + ahead, rest.len());
    let (input, bytes) = (|| codes.range(first, first + len), bytemuck::cast_slice_mut(rest));
    if cast.source() == cast.stored()
        && codes.packing == Layout::Native.of(cast.stored())
        && cast.context().subnormals() == Subnormals::Keep
    {
        bytes.copy_from_slice(input().bytes);
    } else if len > 0 {
        cast.convert_from(0, input(), PackedSliceMut { bytes, packing: Layout::Native.of(cast.stored()), len }, false);
    }
}

impl<'a, T: Real> Loader<'a, T> {
    const FORMAT: Format = if size_of::<T>() == 4 { Format::F32 } else { Format::F64 };

    pub fn new(matrix: &Matrix<'a>, level: VectorLevel, flushes: bool) -> Self {
        let cast = |format, flushes| {
            Cast::on_level(
                format,
                Context::new(Self::FORMAT).with_subnormals(Subnormals::flushing(flushes, false)),
                level,
            )
        };
        let widen_scales = matrix.scales.map(|(format, _)| cast(format.scale(), false));
        Self {
            matrix: *matrix,
            widen: cast(matrix.format, flushes && !matrix.is_scaled()),
            widen_scales,
            token: level.token(),
            is_plain: !flushes && matrix.codes.packing == Layout::Native.of(matrix.format),
            lanes: PhantomData,
        }
    }

    /// Widens the common formats in one pass, since a cast takes too long to start for a short line. Says whether it did.
    fn widen_directly(&self, start: usize, values: &mut [T]) -> bool {
        let Matrix { format, codes, .. } = self.matrix;
        let Some(level) =
            self.token.filter(|_| self.is_plain && matches!(format, Format::F32 | Format::BF16 | Format::F16))
        else {
            return false;
        };
        let bytes = &codes.bytes[codes.packing.span(start)..codes.packing.span(start + values.len())];
        match format {
            Format::F32 => {
                vectorized!(level, FUSED => for (value, code) in values.iter_mut().zip(bytes.as_chunks().0) {
                    *value = T::of(f32::from_le_bytes(*code).into());
                })
            }
            Format::BF16 => {
                vectorized!(level, FUSED => for (value, code) in values.iter_mut().zip(bytes.as_chunks().0) {
                    *value = T::of(f32::from_bits(u32::from(u16::from_le_bytes(*code)) << 16).into());
                })
            }
            #[cfg(target_arch = "x86_64")]
            _ => {
                use crate::vector::{Halves, Stored};
                let Some(halves) = Halves::new(level) else { return false };
                let Some(last) = values.len().checked_sub(16) else {
                    let mut codes = [0; 32];
                    codes[..bytes.len()].copy_from_slice(bytes);
                    values.iter_mut().zip(halves.read(codes)).for_each(|(value, it)| *value = T::of(it.into()));
                    return true;
                };
                vectorized!(level, FUSED => {
                    // The last group overlaps the one before.
                    for first in (0..values.len()).step_by(16).map(|first| first.min(last)) {
                        let singles = halves.read(*bytes[2 * first..].first_chunk().expect("a group is left"));
                        for (value, single) in values[first..first + 16].iter_mut().zip(singles) {
                            *value = T::of(single.into());
                        }
                    }
                });
            }
            #[cfg(not(target_arch = "x86_64"))]
            _ => return false,
        }
        true
    }

    /// Fills `values` with those from `start` on, in the order of storage. It uses the host's floats.
    pub fn load(&self, start: usize, values: &mut [T]) {
        let matrix = &self.matrix;
        if !self.widen_directly(start, values) {
            widen(&self.widen, matrix.codes, start, values);
        }
        if let Some(((format, scales), cast)) = matrix.scales.zip(self.widen_scales.as_ref()) {
            let ([height, width], columns) = (matrix.block(format), matrix.stored[1]);
            let (mut rest, mut index, mut factors) = (&mut *values, start, [T::of(0.0); 64]);
            while !rest.is_empty() {
                // This is the rest of a row, or as much of it as has its scales in `factors`.
                let (row, column) = (index / columns, index % columns);
                let len = rest.len().min(columns - column).min(width.saturating_mul(factors.len()) - column % width);
                let (run, factors) = (
                    rest.split_off_mut(..len).expect("it is that long"),
                    &mut factors[..(column % width + len).div_ceil(width)],
                );
                widen(cast, scales, row / height * columns.div_ceil(width) + column / width, factors);
                let (first, others) = run.split_at_mut(len.min(width - column % width));
                for (block, factor) in [first].into_iter().chain(others.chunks_mut(width)).zip(factors) {
                    block.iter_mut().for_each(|value| *value *= *factor);
                }
                index += len;
            }
        }
        if let Some(least) = matrix.least_magnitude.map(|it| T::of(it.to_f64())) {
            let raised = |size: T| if size != T::of(0.0) && size < least { least } else { size };
            values.iter_mut().for_each(|it| *it = raised(it.magnitude()));
        }
    }

    /// False only if no NaN among the `len` values from `start` on was a signalling one.
    pub fn may_signal(&self, start: usize, len: usize) -> bool {
        let Matrix { format, codes, .. } = self.matrix;
        let level = self.token.unwrap_or(fearless_simd::Level::baseline());
        self.matrix.is_scaled() || may_signal(level, format, codes.range(start / 8 * 8, start + len))
    }
}

/// One side's factors in some sums of products.
pub(super) struct Side<'a, T> {
    pub loader: Loader<'a, T>,
    /// The steps in storage from one line to the next, which is 0 if all share one line, and along a line.
    pub steps: [usize; 2],
    /// Where the line that all share starts, or else 0.
    first: usize,
}

impl<'a, T: Real> Side<'a, T> {
    /// The rows of `matrix`, or only the one that is `shared`.
    pub fn new((matrix, shared): (Matrix<'a>, Option<usize>), level: VectorLevel, context: Context) -> Self {
        let [across, along] = matrix.strides();
        let (steps, first) = shared.map_or(([across, along], 0), |line| ([0, along], line * across));
        Self { loader: Loader::new(&matrix, level, context.subnormals().flushes_inputs()), steps, first }
    }

    /// Where the factor of a line at an index is stored.
    pub fn place(&self, line: usize, index: usize) -> usize {
        self.first + line * self.steps[0] + index * self.steps[1]
    }

    /// The `len` values that are stored from that factor on. They are the codes themselves, or else are in the buffer,
    /// which remembers where its values came from.
    #[inline]
    pub fn view<'b>(
        &'b self,
        [line, index]: [usize; 2],
        len: usize,
        (buffer, loaded): &'b mut (Vec<f64>, Range<usize>),
    ) -> Result<&'b [T::Raw]> {
        /// Short stretches come several at a time, as loading takes a while to start.
        const FEWEST: usize = 2048;
        let (Loader { matrix, is_plain, .. }, start) = (&self.loader, self.place(line, index));
        if *is_plain && matrix.format == Loader::<T>::FORMAT && !matrix.is_scaled() && matrix.least_magnitude.is_none()
        {
            return Ok(&bytemuck::cast_slice(matrix.codes.bytes)[start..][..len]);
        }
        if start < loaded.start || start + len > loaded.end {
            let is_dense = self.steps[0].max(self.steps[1]) <= 2 * len || self.steps == [0, 1];
            *loaded = start..matrix.codes.len.min(start + if is_dense { len * (FEWEST / len).max(1) } else { len });
            self.loader.load(start, &mut bytemuck::cast_slice_mut(grow(buffer, loaded.len())?)[..loaded.len()]);
        }
        Ok(&bytemuck::cast_slice(buffer)[start - loaded.start..][..len])
    }
}
