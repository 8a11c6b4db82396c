//! Exact sums of `f64` terms in vector lanes, on a fixed grid.
//!
//! ```text
//! while some term of the tile is not zero:
//!     bin     = the least with |term| <= 2^(48 (bin + 1)) for every term
//!     shifted = term + 1.5 × 2^(48 bin + 52)        // its low bits are the term, to the nearest 2^(48 bin)
//!     add those bits to the lane's integer for that bin, and leave the remainder as the term
//! ```
//!
//! Values of one tensor mostly take two bins, and a wider range takes more, so the time adapts to the data.

use alloc::vec;
use alloc::vec::Vec;

use fearless_simd::Level;

use super::total::Total;
use crate::vector::{power_of_two, vectorized};

const BIN_BITS: i32 = 48;

/// The exponent of the lowest bin's unit, which is the least `f64`.
const LOWEST: i32 = -1074;

/// Terms below this leave room for the shift.
pub(super) const LARGEST: f64 = power_of_two(940);

/// So many terms of 49 bits fit in an `i64`.
const MOST_ROWS: usize = 1 << 13;

/// The lanes of a row are a multiple of this.
pub(super) const GROUP: usize = 16;

/// The sums of each column of some rows of terms.
#[derive(Default)]
pub(super) struct Bins {
    /// The number of each bin in use, and its integer for each column.
    bins: Vec<(i32, Vec<[i64; GROUP]>)>,
    /// How many rows those integers have taken.
    rows: usize,
}

/// The bits of the largest magnitude. A NaN's are above all others.
#[inline(always)]
pub(super) fn largest(terms: &[f64]) -> u64 {
    let mut most = 0;
    for term in terms {
        most = most.max(term.abs().to_bits() as i64);
    }
    most as u64
}

impl Bins {
    /// Whether to `empty` before adding another tile of up to 4,096 rows.
    pub fn is_full(&self) -> bool {
        self.rows >= MOST_ROWS / 2
    }

    /// Adds rows of `width` terms, and leaves zeros. `most` is the bits of their largest magnitude, below `LARGEST`.
    pub fn add(&mut self, level: Level, terms: &mut [f64], width: usize, mut most: u64) {
        self.rows += terms.len() / width;
        while most != 0 {
            // This is how many places the leading bit lies above that of the least `f64`.
            let places = if most >> 52 == 0 { most.ilog2() as i32 } else { (most >> 52) as i32 + 51 };
            let bin = places / BIN_BITS;
            let place = self.bins.iter().position(|it| it.0 == bin).unwrap_or_else(|| {
                self.bins.push((bin, vec![[0; GROUP]; width / GROUP]));
                self.bins.len() - 1
            });
            let (sums, shift) = (&mut self.bins[place].1[..], 1.5 * power_of_two(LOWEST + BIN_BITS * bin + 52));
            let terms = &mut *terms;
            most = vectorized!(level, FUSED => peel(terms.as_chunks_mut().0, sums, shift));
        }
    }

    /// Moves the sum of column `i` into `totals[i]`, or if there is one total, those of all columns.
    pub fn empty(&mut self, totals: &mut [Total]) {
        for (bin, sums) in &mut self.bins {
            let (sums, exponent) = (sums.as_flattened_mut(), LOWEST + BIN_BITS * *bin);
            match totals {
                [only] => only.add(sums.iter().map(|&sum| i128::from(sum)).sum(), exponent),
                _ => totals.iter_mut().zip(&*sums).for_each(|(total, &sum)| total.add(sum.into(), exponent)),
            }
            sums.fill(0);
        }
        self.rows = 0;
    }
}

/// Returns the bits of the largest remainder.
#[inline(always)]
fn peel(terms: &mut [[f64; GROUP]], sums: &mut [[i64; GROUP]], shift: f64) -> u64 {
    let (mut most, columns) = ([0_i64; GROUP], sums.len());
    for (column, stored) in sums.iter_mut().enumerate() {
        let (mut sum, mut row) = (*stored, column);
        while let Some(group) = terms.get_mut(row) {
            for lane in 0..GROUP {
                let shifted = group[lane] + shift;
                sum[lane] = sum[lane].wrapping_add(shifted.to_bits().wrapping_sub(shift.to_bits()) as i64);
                group[lane] -= shifted - shift;
                most[lane] = most[lane].max(group[lane].abs().to_bits() as i64);
            }
            row += columns;
        }
        *stored = sum;
    }
    most.into_iter().fold(0, i64::max) as u64
}
