//! The layout that both kernels read.
//!
//! A *line* is a row of the left matrix or a column of the right one. A *panel* is a few lines, interleaved, so that
//! their factors for one index lie side by side. A *tile* of results comes from one panel of each matrix.

use alloc::vec::Vec;
use core::array;

use super::load::Loader;
use super::matrix::Matrix;
use crate::array::{Workers, zeroed};
use crate::error::Result;
use crate::vector::{VectorLevel, in_default_state};

/// Two vectors for each of six rows take 12 registers, which leaves AVX2 enough for the factors.
pub(super) const ROWS: usize = 6;
/// Two of the widest vectors.
pub(super) const COLUMNS: usize = 16;

pub(super) type Tile<T> = [[T; COLUMNS]; ROWS];

/// The rows of a matrix, as `f64` values.
pub(super) struct Lines {
    values: Vec<f64>,
    count: usize,
    strides: [usize; 2],
}

impl Lines {
    pub fn new(matrix: &Matrix, level: VectorLevel, flushes: bool) -> Result<Self> {
        let (count, len) = matrix.shape();
        let mut values = zeroed(count * len)?;
        in_default_state(|| Loader::<f64>::new(matrix, level, flushes).load(0, &mut values));
        Ok(Self { values, count, strides: matrix.strides() })
    }

    /// The factors with this index in a panel's lines. Lines past the last are zeros.
    #[inline]
    pub fn factors<const WIDTH: usize>(&self, panel: usize, index: usize) -> [f64; WIDTH] {
        array::from_fn(|lane| match panel * WIDTH + lane {
            line if line < self.count => self.values[line * self.strides[0] + index * self.strides[1]],
            _ => 0.0,
        })
    }

    /// What `make` gives for each panel of `width` lines.
    pub fn panels<T: Send>(
        &self,
        width: usize,
        workers: Workers,
        make: &(dyn Fn(&Self, usize) -> Result<T> + Sync),
    ) -> Result<Vec<T>> {
        map_indices(self.count.div_ceil(width), workers, &|panel| make(self, panel))
    }
}

/// What `work` gives for each index below `count`.
pub(super) fn map_indices<T: Send>(
    count: usize,
    workers: Workers,
    work: &(dyn Fn(usize) -> Result<T> + Sync),
) -> Result<Vec<T>> {
    let mut results = Vec::from_iter((0..count).map(|_| None));
    let fill = |(): &mut (), (index, slot): (usize, &mut Option<T>)| work(index).map(|result| *slot = Some(result));
    workers.run(results.iter_mut().enumerate(), fill, drop)?;
    Ok(results.into_iter().flatten().collect())
}

/// The bits of an `f64` that leave 2^floor(log2 |x|) of a normal x.
pub(super) const EXPONENT_FIELD: u64 = 0x7FF << 52;
