//! Transposing a square of codes in registers.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u16x8, u32x4, u64x2};

/// Takes 16 / `SIZE` rows of as many codes of `SIZE` bytes, and leaves the columns. Any further rows are ignored.
///
/// Interleaving the first half of the rows with the second rotates the bits of each code's place by one.
#[inline(always)]
pub(crate) fn transpose<const SIZE: usize, S: Simd>(rows: &mut [u8x16<S>; 16]) {
    let half = 8 / SIZE;
    for _ in 0..(2 * half).ilog2() {
        let before = *rows;
        for row in 0..half {
            macro_rules! zip {
                ($lanes:ident) => {{
                    let (a, b): ($lanes<S>, $lanes<S>) = (before[row].bitcast(), before[row + half].bitcast());
                    (a.zip_low(b).to_bytes(), a.zip_high(b).to_bytes())
                }};
            }
            (rows[2 * row], rows[2 * row + 1]) = match SIZE {
                1 => zip!(u8x16),
                2 => zip!(u16x8),
                4 => zip!(u32x4),
                _ => zip!(u64x2),
            };
        }
    }
}
