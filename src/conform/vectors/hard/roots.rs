//! Square roots at a breakpoint, and as near to one as they can be.

use dashu_int::{IBig, UBig};

use super::builder::{HardCases, Number};
use crate::format::low_bits;

impl HardCases {
    pub(super) fn roots(&mut self) {
        let precision = self.target_bits;
        // An odd square is 1 modulo 8, and every such residue has roots modulo each power of two.
        for residue in (-512..512).map(|step| 8 * step + 1) {
            let root = root_modulo_word(residue);
            // A value that ends in zeros is an odd one of fewer bits.
            (precision.saturating_sub(2).max(1)..=precision + 1).for_each(|width| self.near_root(root, residue, width));
        }
        for index in 0..1024 {
            let width = if index % 2 == 0 { precision + 1 } else { 1 + self.rng.below(precision) };
            let root = Number::in_binade(self.integer(width), self.rng.within(2));
            let square = Number::new(root.significand.sqr(), 2 * root.exponent);
            self.neighbours(&square).into_iter().for_each(|operand| self.push([operand]));
        }
    }

    /// The root of m² - `residue` misses the breakpoint m by about `residue` / 2m. That is an operand if it ends in
    /// enough zeros: k of them if m is ±`root` modulo 2^(k - 1).
    fn near_root(&mut self, root: u128, residue: i128, width: u32) {
        // A square has twice as many bits as m, or one fewer.
        for zeros in [2 * width - 1, 2 * width].map(|length| length.saturating_sub(self.source_bits).clamp(1, 127)) {
            for low in [root, root.wrapping_neg()].map(|it| it & low_bits(zeros - 1)) {
                let top = self.integer(width) & !low_bits(zeros - 1);
                let Ok(square) = UBig::try_from(IBig::from(top | low).sqr() - IBig::from(residue)) else { continue };
                let is_operand = square
                    .trailing_zeros()
                    .is_some_and(|zeros| (&square >> zeros) < UBig::ONE << self.source_bits as usize);
                if is_operand && (top | low) >> (width - 1) == 1 {
                    self.push([Number::new(square, 2 - 2 * width as i32)]);
                }
            }
        }
    }
}

/// A square root of `residue` modulo 2^128, by Hensel's lifting: adding 2^(i - 1) to an odd number flips bit i of its
/// square and none below.
fn root_modulo_word(residue: i128) -> u128 {
    (3..128).fold(1_u128, |root, bit| {
        root + ((root.wrapping_mul(root).wrapping_sub(residue as u128) >> bit & 1) << (bit - 1))
    })
}
