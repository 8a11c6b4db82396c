//! Reading the values of a matrix as `f64`, a stretch at a time.

use super::matrix::Matrix;
use crate::bulk::{Cast, may_signal};
use crate::format::Format;
use crate::packed::{Layout, PackedSlice, PackedSliceMut, read};
use crate::scalar::{Context, Float, Subnormals};
use crate::vector::{VectorLevel, vectorized};

/// Gives the values that `Matrix::get` does, but with every NaN quiet. `f64` must hold the matrix's format.
pub(super) struct Loader<'a> {
    pub matrix: Matrix<'a>,
    widen: Cast,
    widen_scales: Option<Cast>,
    token: Option<fearless_simd::Level>,
}

/// Converts the codes from `start` on, which may lie inside a byte.
fn widen(cast: &Cast, codes: PackedSlice, start: usize, values: &mut [f64]) {
    let ahead = if codes.packing.stride().is_multiple_of(8) { 0 } else { (start.wrapping_neg() % 8).min(values.len()) };
    let (head, rest) = values.split_at_mut(ahead);
    for (value, index) in head.iter_mut().zip(start..) {
        *value = cast
            .context()
            .convert(Float::from_code(cast.source(), read(codes.packing, codes.bytes, index)))
            .value
            .to_f64();
    }
    let (first, len) = (start + ahead, rest.len());
    let (input, bytes) = (|| codes.range(first, first + len), bytemuck::cast_slice_mut(rest));
    if cast.source() == Format::F64 && cast.context().subnormals() == Subnormals::Keep {
        bytes.copy_from_slice(input().bytes);
    } else if len > 0 {
        cast.convert_from(0, input(), PackedSliceMut { bytes, packing: Layout::Native.of(Format::F64), len }, false);
    }
}

impl<'a> Loader<'a> {
    pub fn new(matrix: &Matrix<'a>, level: VectorLevel, flushes: bool) -> Self {
        let cast = |format, flushes| {
            Cast::on_level(
                format,
                Context::new(Format::F64).with_subnormals(Subnormals::flushing(flushes, false)),
                level,
            )
        };
        let widen_scales = matrix.scales.map(|(format, _)| cast(format.scale(), false));
        Self {
            matrix: *matrix,
            widen: cast(matrix.format, flushes && !matrix.is_scaled()),
            widen_scales,
            token: level.token(),
        }
    }

    /// Widens the common formats in one pass, since a cast takes too long to start for a short line. Says whether it did.
    fn widen_directly(&self, start: usize, values: &mut [f64]) -> bool {
        let Matrix { format, codes, .. } = self.matrix;
        let is_plain =
            codes.packing == Layout::Native.of(format) && self.widen.context().subnormals() == Subnormals::Keep;
        let Some(level) = self.token.filter(|_| is_plain && matches!(format, Format::F32 | Format::BF16 | Format::F16))
        else {
            return false;
        };
        let bytes = &codes.bytes[codes.packing.span(start)..codes.packing.span(start + values.len())];
        match format {
            Format::F32 => {
                vectorized!(level, FUSED => for (value, code) in values.iter_mut().zip(bytes.as_chunks().0) {
                    *value = f32::from_le_bytes(*code).into();
                })
            }
            Format::BF16 => {
                vectorized!(level, FUSED => for (value, code) in values.iter_mut().zip(bytes.as_chunks().0) {
                    *value = f32::from_bits(u32::from(u16::from_le_bytes(*code)) << 16).into();
                })
            }
            #[cfg(target_arch = "x86_64")]
            _ if values.len() >= 16 => {
                use crate::vector::{Halves, Stored};
                let Some(halves) = Halves::new(level) else { return false };
                vectorized!(level, FUSED => for first in (0..values.len().div_ceil(16)).map(|it| (16 * it).min(bytes.len() / 2 - 16)) {
                    let singles = halves.read(bytemuck::pod_read_unaligned(&bytes[2 * first..][..32]));
                    let doubles = values[first..].first_chunk_mut::<16>().expect("it ends within the values");
                    for lane in 0..16 {
                        doubles[lane] = singles[lane].into();
                    }
                });
            }
            _ => return false,
        }
        true
    }

    /// Fills `values` with those from `start` on, in the order of storage. It uses the host's floats.
    pub fn load(&self, start: usize, values: &mut [f64]) {
        let matrix = &self.matrix;
        if !self.widen_directly(start, values) {
            widen(&self.widen, matrix.codes, start, values);
        }
        if let Some(((format, scales), cast)) = matrix.scales.zip(self.widen_scales.as_ref()) {
            let ([height, width], columns) = (matrix.block(format), matrix.stored[1]);
            let (mut rest, mut index, mut factors) = (&mut *values, start, [0.0; 64]);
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
        if let Some(least) = matrix.least_magnitude.map(Float::to_f64) {
            values.iter_mut().for_each(|it| *it = if *it != 0.0 && it.abs() < least { least } else { it.abs() });
        }
    }

    /// False only if no NaN among the `len` values from `start` on was a signalling one.
    pub fn may_signal(&self, start: usize, len: usize) -> bool {
        let Matrix { format, codes, .. } = self.matrix;
        let level = self.token.unwrap_or(fearless_simd::Level::baseline());
        self.matrix.is_scaled() || may_signal(level, format, codes.range(start / 8 * 8, start + len))
    }
}
