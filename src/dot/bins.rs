//! Exact sums of `f64` terms in vector lanes, on a fixed grid.
//!
//! ```text
//! while some term of the tile is not zero:
//!     bin     = the least with |term| <= 2^(50 (bin + 1)) for every term
//!     shifted = term + 1.5 × 2^(50 bin + 52)        // its low bits are the term, to the nearest 2^(50 bin)
//!     add those bits to the lane's integer for that bin, and leave the remainder as the term
//! ```
//!
//! Values of one tensor mostly take one bin or two, and a wider range takes more, so the time adapts to the data.

use alloc::vec;
use alloc::vec::Vec;

use fearless_simd::Level;

use super::total::Total;
use crate::vector::{power_of_two, vectorized};

const BIN_BITS: i32 = 50;

/// The exponent of a bin's unit, which is never below that of the least `f64`. One bin ends at 2^8, so it holds most
/// tensors of `f32`.
fn unit(bin: i32) -> i32 {
    (BIN_BITS * bin - 1092).max(-1074)
}

/// Terms below this leave room for the shift.
pub(super) const LARGEST: f64 = power_of_two(940);

/// So many terms of 51 bits fit in an `i64`.
const MOST_ROWS: usize = 1 << 12;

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

/// Finds the exponent of the largest magnitude. Halves of lanes have a maximum on every level.
#[derive(Default)]
pub(super) struct Largest([u32; 2 * GROUP]);

impl Largest {
    #[inline(always)]
    pub fn take(&mut self, terms: [f64; GROUP]) {
        let halves: [u32; 2 * GROUP] = bytemuck::cast(terms);
        for (index, (most, half)) in self.0.iter_mut().zip(halves).enumerate() {
            *most = (*most).max(half & u32::MAX >> (index % 2));
        }
    }

    /// Bits with the same leading one as those of the largest magnitude, and its exponent. A NaN's are above all others.
    #[inline(always)]
    pub fn bits(self) -> u64 {
        let most =
            |part: usize| u64::from(self.0.as_chunks::<2>().0.iter().fold(0, |most, halves| halves[part].max(most)));
        most(1) << 32 | most(0)
    }
}

#[inline(always)]
pub(super) fn largest(terms: &[f64]) -> u64 {
    let mut most = Largest::default();
    for &group in terms.as_chunks().0 {
        most.take(group);
    }
    most.bits()
}

impl Bins {
    /// Whether to `empty` before adding another tile of up to 2,048 rows.
    pub fn is_full(&self) -> bool {
        self.rows >= MOST_ROWS / 2
    }

    /// Adds rows of `width` terms, and leaves zeros. `most` is the bits of their largest magnitude, below `LARGEST`.
    pub fn add(&mut self, level: Level, terms: &mut [f64], width: usize, mut most: u64) {
        self.rows += terms.len() / width;
        let mut is_first = true;
        while most != 0 {
            // This is how many places the leading bit lies above that of the least `f64`.
            let places = if most >> 52 == 0 { most.ilog2() as i32 } else { (most >> 52) as i32 + 51 };
            let bin = (places + 18) / BIN_BITS;
            let place = self.bins.iter().position(|it| it.0 == bin).unwrap_or_else(|| {
                self.bins.push((bin, vec![[0; GROUP]; width / GROUP]));
                self.bins.len() - 1
            });
            let (sums, shift) = (&mut self.bins[place].1[..], 1.5 * power_of_two(unit(bin) + 52));
            let terms = &mut *terms;
            // What the first bin leaves mostly fills the next, so only later ones repay a look for the largest.
            let bound = (is_first && bin > 2).then(|| power_of_two(unit(bin) - 1).to_bits());
            most = vectorized!(level, FUSED => match peel(terms.as_chunks_mut().0, sums, shift) {
                false => 0,
                true => bound.unwrap_or_else(#[inline(always)] || largest(terms)),
            });
            is_first = false;
        }
    }

    /// Moves the sum of column `i` into `totals[i]`, or if there is one total, those of all columns.
    pub fn empty(&mut self, totals: &mut [Total]) {
        for (bin, sums) in &mut self.bins {
            let (sums, exponent) = (sums.as_flattened_mut(), unit(*bin));
            match totals {
                [only] => only.add(sums.iter().map(|&sum| i128::from(sum)).sum(), exponent),
                _ => totals.iter_mut().zip(&*sums).for_each(|(total, &sum)| total.add(sum.into(), exponent)),
            }
            sums.fill(0);
        }
        self.rows = 0;
    }
}

/// Says whether any remainder is not zero.
#[inline(always)]
fn peel(terms: &mut [[f64; GROUP]], sums: &mut [[i64; GROUP]], shift: f64) -> bool {
    let (mut left, columns) = ([0; GROUP], sums.len());
    // Every shifted term has the bits of the shift too.
    let surplus = shift.to_bits().wrapping_mul((terms.len() / columns) as u64) as i64;
    for (column, stored) in sums.iter_mut().enumerate() {
        let (mut sum, mut row) = (*stored, column);
        while let Some(group) = terms.get_mut(row) {
            for lane in 0..GROUP {
                let shifted = group[lane] + shift;
                sum[lane] = sum[lane].wrapping_add(shifted.to_bits() as i64);
                group[lane] -= shifted - shift;
                left[lane] |= group[lane].to_bits();
            }
            row += columns;
        }
        *stored = sum.map(|sum| sum.wrapping_sub(surplus));
    }
    left.into_iter().fold(0, |all, bits| all | bits) << 1 != 0
}
