//! Reading the values of a matrix as `f64`, a stretch at a time.

use super::matrix::Matrix;
use crate::bulk::{Cast, may_signal};
use crate::format::Format;
use crate::packed::{Layout, PackedSlice, PackedSliceMut, read};
use crate::scalar::{Context, Float, Subnormals};
use crate::vector::VectorLevel;

/// Gives the values that `Matrix::get` does, but with every NaN quiet. `f64` must hold the matrix's format.
pub(super) struct Loader<'a> {
    pub matrix: Matrix<'a>,
    widen: Cast,
    widen_scales: Option<Cast>,
    level: VectorLevel,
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
        Self { matrix: *matrix, widen: cast(matrix.format, flushes && !matrix.is_scaled()), widen_scales, level }
    }

    /// Fills `values` with those from `start` on, in the order of storage. It uses the host's floats.
    pub fn load(&self, start: usize, values: &mut [f64]) {
        let matrix = &self.matrix;
        widen(&self.widen, matrix.codes, start, values);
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
        let level = self.level.token().unwrap_or(fearless_simd::Level::baseline());
        self.matrix.is_scaled() || may_signal(level, format, codes.range(start / 8 * 8, start + len))
    }
}
