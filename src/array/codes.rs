//! Jobs on codes that need no format.

use alloc::format;
use core::slice;

use super::strided::{Strided, StridedMut, mismatch};
use super::tiles::{Tile, Tiling, for_each_tile};
use super::workers::Workers;
use crate::error::Error;
use crate::packed::repack;
use crate::vector::VectorLevel;

const TILING: Tiling = Tiling::new(1 << 18);

impl Strided<'_> {
    /// Copies the codes to an array of any layout and packing. Unlike a cast, it leaves signalling NaNs as they are.
    ///
    /// It is an error if the widths differ, or this does not broadcast to the shape of `output`.
    pub fn copy_to(&self, output: StridedMut, workers: Workers) -> Result<(), Error> {
        let (from, to, level) = (self.packing, output.0.packing, VectorLevel::best().token());
        if from.width() != to.width() {
            return Err(mismatch(format!(
                "codes of {} bits cannot be copied to codes of {}",
                from.width(),
                to.width()
            )));
        }
        let copy = |(): &mut (), Tile { inputs, outputs, .. }: Tile| {
            match from == to && from.width() == from.stride() && from.is_lanes() {
                true => outputs[0].bytes.copy_from_slice(inputs[0].bytes),
                false => repack(level, from, inputs[0].bytes, to, outputs[0].bytes, inputs[0].len),
            }
            Ok(())
        };
        for_each_tile((slice::from_ref(self), &mut [output]), TILING, workers, copy, drop)
    }

    /// As [`Packing::has_stray_bits`](crate::Packing::has_stray_bits), for this array.
    pub fn has_stray_bits(&self, workers: Workers) -> Result<bool, Error> {
        let mut any = false;
        let look = |found: &mut bool, tile: Tile| {
            *found |= self.packing.has_stray_bits(tile.inputs[0].bytes);
            Ok(())
        };
        for_each_tile((slice::from_ref(self), &mut []), TILING, workers, look, |found| any |= found).map(|()| any)
    }
}
