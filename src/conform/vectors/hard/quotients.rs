//! Quotients at a breakpoint, and as near to one as they can be.

use dashu_int::UBig;

use super::builder::{HardCases, Number, solve};

impl HardCases {
    pub(super) fn quotients(&mut self) {
        for index in 0..1024 {
            let divisor = self.odd(self.source_bits, index);
            for residue in [1, -1, 3, -3] {
                let (precision, binade) = self.place();
                [precision, precision + 1]
                    .into_iter()
                    .for_each(|width| self.near_quotient(divisor, residue, width, binade));
            }
            // A short divisor leaves room in the dividend for an exact quotient.
            let ((precision, binade), short) = (self.place(), 1 + self.rng.below(self.source_bits));
            let (divisor, breakpoint) = (self.integer(short), self.integer(precision + index % 2));
            let (breakpoint, divisor) = (Number::in_binade(breakpoint, binade), Number::in_binade(divisor, 0));
            let product =
                Number::new(breakpoint.significand * &divisor.significand, breakpoint.exponent + divisor.exponent);
            self.neighbours(&product).into_iter().for_each(|dividend| self.push([dividend, divisor.clone()]));
        }
        self.subnormal_ties();
    }

    /// For a breakpoint m of `width` bits, a × 2^k - m × b is an integer, so unless a / b is m / 2^k it is at least
    /// 1 / (b × 2^k) away. It is that near if m × b + `residue` is a multiple of 2^k, which fixes the low k bits of m.
    fn near_quotient(&mut self, divisor: u128, residue: i128, width: u32, binade: i32) {
        for shift in [width - 1, width] {
            let breakpoint = solve(divisor, -residue, shift) | 1 << (width - 1);
            let product = UBig::from(breakpoint) * divisor;
            // The product is within `residue` of a multiple, so this rounds to that.
            let dividend = (product + residue.max(0) as u8) >> shift as usize;
            if dividend < UBig::ONE << self.source_bits as usize {
                // A small quotient takes a large divisor, so that the dividend keeps its bits.
                let divisor = Number::in_binade(divisor, -binade / 2).with_sign(self.coin());
                let exponent = divisor.exponent + binade + 1 + shift as i32 - width as i32;
                let dividend = Number::new(dividend, exponent).with_sign(self.coin());
                self.push([dividend, divisor]);
            }
        }
    }

    /// Between normal values no quotient is a tie, but between subnormal ones many are. A unit that multiplies by a
    /// rounded reciprocal misses those where the divisor's odd part has a reciprocal that rounds badly.
    fn subnormal_ties(&mut self) {
        let target = self.signature.target;
        let last_place = target.min_exponent() + 1 - target.precision() as i32;
        for odd in (3..512_u32).step_by(2) {
            let width = 1 + self.rng.below(self.source_bits.saturating_sub(9).max(1));
            for halves in [1, 3, 5, 7, self.integer(width) | 1] {
                let negative = halves > 3 && self.coin();
                let dividend = Number::new(UBig::from(halves) * odd, last_place).with_sign(negative);
                self.push([dividend, Number::new(odd, 1)]);
            }
        }
    }
}
