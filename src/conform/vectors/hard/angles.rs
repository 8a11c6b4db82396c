//! Angles so near a multiple of π/2 that reducing them takes many more bits of π than they have.

use dashu_int::UBig;
use dashu_int::ops::DivRem;

use super::builder::{HardCases, Number};
use crate::math::scaled_pi;

/// In a format with more binades, evenly spaced ones are searched.
const MOST_BINADES: usize = 1024;

impl HardCases {
    pub(super) fn angles(&mut self) {
        let (width, top) = (self.source_bits as usize, self.signature.source.max_exponent().max(0) as usize);
        let bits = top + 3 * width + 64;
        let half_pi = scaled_pi(bits - 1);
        for multiple in 1..=64_u8 {
            for angle in self.neighbours(&Number::new(&half_pi * multiple, -(bits as i32))) {
                let negative = self.coin();
                self.push([angle.with_sign(negative)]);
            }
        }
        let quarter_turns = (UBig::ONE << (2 * bits)) / half_pi;
        for binade in (0..=top).step_by(top / MOST_BINADES + 1) {
            // The angle m × 2^exponent is m × x quarter turns, for an x of which only the fraction matters.
            let (exponent, kept) = (binade as i32 + 1 - width as i32, 2 * width + 32);
            let fraction = (&quarter_turns >> ((bits - kept) as i32 - exponent) as usize) % (UBig::ONE << kept);
            for significand in best_multipliers(fraction, UBig::ONE << kept, width) {
                let negative = self.coin();
                self.push([Number::new(significand, exponent).with_sign(negative)]);
            }
        }
    }
}

/// The two m of up to `width` bits that bring m × `numerator` / `denominator` nearest to an integer, one from each
/// side: the denominators of the last convergents of its continued fraction.
fn best_multipliers(mut numerator: UBig, mut denominator: UBig, width: usize) -> [UBig; 2] {
    let (mut before, mut last) = (UBig::ZERO, UBig::ONE);
    while !numerator.is_zero() {
        let (term, rest) = denominator.div_rem(&numerator);
        let next = term * &last + &before;
        if next >= UBig::ONE << width {
            break;
        }
        (before, last, denominator, numerator) = (last, next, numerator, rest);
    }
    [before, last]
}
