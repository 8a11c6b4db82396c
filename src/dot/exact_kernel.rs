//! Exact matrix products on `f64` lanes, by Ozaki's splitting.
//!
//! ```text
//! width = floor((53 - ceil(log2 K)) / 2)
//! write each line as  2^e × (digits[0] + digits[1] × 2^-width + ...),  with integers |digit| <= 2^width
//! for each pair of places (i, j):
//!     sum = digits_a[i] . digits_b[j]       every partial sum is at most K × 2^(2 width) <= 2^53, so it is exact
//!     total += sum × 2^(ea + eb - (i + j) width)
//! ```
//!
//! Most values of a narrow format fit in the first digit. Later places are then mostly zeros, which are skipped.

use alloc::vec::Vec;
use core::array;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::panel::{COLUMNS, Lines, ROWS, Tile};
use super::total::Total;
use crate::array::{collected, zeroed};
use crate::error::Result;
use crate::vector::power_of_two;

/// With more, the pairs of places would take longer than the scalar sum.
const MOST_PLACES: usize = 16;

/// A value within 2^±this can be scaled by any other's power of two without overflow or underflow.
const MODERATE: i32 = 450;

/// The digits at one place of a panel's lines.
struct Place<const WIDTH: usize> {
    digits: Vec<[f64; WIDTH]>,
    /// The indices at which some digit is not zero.
    used: Vec<u32>,
}

pub(super) struct Digits<const WIDTH: usize> {
    places: Vec<Place<WIDTH>>,
    width: i32,
    /// That of each line's first digit. A line has none if the digits do not hold it, as for an infinity or a NaN.
    exponents: [Option<i32>; WIDTH],
    /// The indices of each line's infinities and NaNs.
    specials: [Vec<usize>; WIDTH],
}

impl<const WIDTH: usize> Digits<WIDTH> {
    /// Splits a panel whose lines have `len` factors, which is from 1 to 2^32.
    pub fn new(lines: &Lines, panel: usize, len: usize) -> Result<Self> {
        /// Adding and subtracting this rounds to an integer.
        const SHIFTER: f64 = 1.5 * power_of_two(52);
        let width = (53 - (len as u64).next_power_of_two().ilog2() as i32) / 2;
        let mut rest = collected(len, |index| lines.factors::<WIDTH>(panel, index))?;
        let (mut largest, mut is_held) = ([power_of_two(-MODERATE); WIDTH], [true; WIDTH]);
        let mut specials = [const { Vec::new() }; WIDTH];
        for (index, factors) in rest.iter_mut().enumerate() {
            for (lane, factor) in factors.iter_mut().enumerate() {
                let magnitude = factor.abs();
                if !(power_of_two(-MODERATE)..power_of_two(MODERATE)).contains(&magnitude) {
                    (is_held[lane], *factor) = (is_held[lane] && magnitude == 0.0, 0.0);
                    if !magnitude.is_finite() {
                        specials[lane].push(index);
                    }
                } else if magnitude > largest[lane] {
                    largest[lane] = magnitude;
                }
            }
        }
        let exponents = largest.map(|largest| (largest.to_bits() >> 52) as i32 - 1022 - width);
        let mut scales = exponents.map(|exponent| power_of_two(-exponent));
        let (mut places, mut left) = (Vec::new(), collected(len, |index| index as u32)?);
        while !left.is_empty() && places.len() < MOST_PLACES {
            let mut place = Place { digits: zeroed(len)?, used: Vec::new() };
            left.retain(|&index| {
                let (rest, digits) = (&mut rest[index as usize], &mut place.digits[index as usize]);
                let any = |lanes: &[f64; WIDTH]| lanes.iter().fold(0, |bits, lane| bits | lane.to_bits()) << 1 != 0;
                for lane in 0..WIDTH {
                    let scaled = rest[lane] * scales[lane];
                    digits[lane] = scaled + SHIFTER - SHIFTER;
                    rest[lane] = scaled - digits[lane];
                }
                place.used.extend(any(digits).then_some(index));
                any(rest)
            });
            places.push(place);
            scales = [power_of_two(width); WIDTH];
        }
        let is_whole = |lane: usize| is_held[lane] && left.iter().all(|&index| rest[index as usize][lane] == 0.0);
        Ok(Self {
            places,
            width,
            exponents: array::from_fn(|lane| is_whole(lane).then_some(exponents[lane])),
            specials,
        })
    }

    pub fn specials(&self, lane: usize) -> &[usize] {
        &self.specials[lane]
    }
}

/// A tile's sums of products of digits.
#[derive(Default)]
pub(super) struct Sums {
    /// By how many places they lie below the first.
    tiles: Vec<Tile<i64>>,
    width: i32,
    rows: [Option<i32>; ROWS],
    columns: [Option<i32>; COLUMNS],
}

impl Sums {
    pub fn compute(&mut self, level: Level, a: &Digits<ROWS>, b: &Digits<COLUMNS>) {
        (self.width, self.rows, self.columns) = (a.width, a.exponents, b.exponents);
        self.tiles.clear();
        self.tiles.resize(a.places.len() + b.places.len() - 1, [[0; COLUMNS]; ROWS]);
        for (i, x) in a.places.iter().enumerate() {
            for (j, y) in b.places.iter().enumerate() {
                // At most `MOST_PLACES` sums of 53 bits share a tile.
                dispatch!(level, simd => add_products(simd, x, y, &mut self.tiles[i + j]));
            }
        }
    }

    /// Adds the exact sum for a row and a column of the tile, if the digits hold both.
    #[inline(always)]
    pub fn add_to(&self, total: &mut Total, [row, column]: [usize; 2]) -> Option<()> {
        let (mut exponent, base) = (self.rows[row]? + self.columns[column]? + self.width, 1_i64 << self.width);
        // Three sums of 58 bits, each 26 or fewer below the last, fit in an `i128`.
        for tiles in self.tiles.chunks(3) {
            exponent -= tiles.len() as i32 * self.width;
            total.add(tiles.iter().fold(0, |sum, it| sum * i128::from(base) + i128::from(it[row][column])), exponent);
        }
        Some(())
    }
}

#[inline(always)]
fn add_products<S: Simd>(simd: S, a: &Place<ROWS>, b: &Place<COLUMNS>, totals: &mut Tile<i64>) {
    let (used, lanes) = (if a.used.len() < b.used.len() { &a.used } else { &b.used }, S::f64s::LEN);
    if used.is_empty() {
        return;
    }
    let (rows, columns) = (&a.digits[..], &b.digits[..a.digits.len()]);
    for first in (0..COLUMNS).step_by(2 * lanes) {
        let mut sums = [[S::f64s::splat(simd, 0.0); 2]; ROWS];
        for &index in used {
            let (x, (low, high)) =
                (&rows[index as usize], columns[index as usize][first..][..2 * lanes].split_at(lanes));
            let y = [S::f64s::from_slice(simd, low), S::f64s::from_slice(simd, high)];
            for row in 0..ROWS {
                let x = S::f64s::splat(simd, x[row]);
                sums[row] = [x.mul_add(y[0], sums[row][0]), x.mul_add(y[1], sums[row][1])];
            }
        }
        for row in 0..ROWS {
            for half in 0..2 {
                let totals = &mut totals[row][first + half * lanes..][..lanes];
                (S::i64s::from_slice(simd, totals) + sums[row][half].to_int::<S::i64s>()).store_slice(totals);
            }
        }
    }
}
