//! Products, and fused sums with them, whose last bit alone decides the rounding.

use dashu_int::UBig;
use dashu_int::ops::BitTest;

use super::builder::{HardCases, Number, solve};

impl HardCases {
    pub(super) fn products(&mut self) {
        for index in 0..4096 {
            let (precision, binade) = self.place();
            let (a, b) = self.near_breakpoint(index, precision);
            let factors = self.factors(a, b, binade);
            self.push(factors);
        }
    }

    pub(super) fn fused_products(&mut self) {
        let (precision, addend) = (self.target_bits, self.signature.addend);
        let least = addend.min_exponent() + 1 - addend.precision() as i32;
        for index in 0..2048 {
            // The product is a breakpoint, and an addend at any distance below says on which side the sum lies.
            let width = 1 + self.rng.below(self.source_bits);
            let rest = (precision + 1 + index % 2).saturating_sub(width).clamp(1, self.source_bits);
            let (a, b) = (self.integer(width) | 1, self.integer(rest) | 1);
            let distance = precision + self.rng.below(2 * precision + 80);
            self.push_fused(a, b, Number::new(1_u8, if index % 8 < 2 { least } else { -(distance as i32) }));

            // The addend takes a product that is a last bit from a breakpoint to it, or to a hair from it.
            let (a, b) = self.near_breakpoint(index, precision);
            let (last_bit, hair) =
                (1 - (UBig::from(a) * b).bit_len() as i32, self.rng.below(addend.precision().min(120)));
            let nearly_one = (1_u128 << hair) + u128::from(self.rng.below(3)) - 1;
            self.push_fused(a, b, Number::new(nearly_one, last_bit - hair as i32));

            // The product's last bit is far below those of a larger addend, with only zeros or only ones between.
            let (a, b, run) = self.near_multiple(index);
            let above_run = run as i32 + 1 - (UBig::from(a) * b).bit_len() as i32;
            let larger = self.integer(addend.precision().min(precision));
            // The run ends at the sum's round bit, or at its last place.
            let last_place = above_run + self.rng.below(2) as i32;
            let binade = last_place + precision as i32 - 1;
            self.push_fused(a, b, Number::in_binade(larger, binade));

            // The addend cancels the top of the product, and leaves its last bits.
            let (a, b) = (self.integer(self.source_bits), self.integer(self.source_bits));
            let product = Number::in_binade(UBig::from(a) * b, 0);
            self.push_fused(a, b, product);
        }
    }

    /// Adds the case with the product in [1, 2), and with the addend of each sign.
    fn push_fused(&mut self, a: u128, b: u128, addend: Number) {
        let [a, b] = self.factors(a, b, 0);
        for negative in [false, true] {
            self.push([a.clone(), b.clone(), addend.clone().with_sign(negative)]);
        }
    }

    /// Scales two integers to have a product in this binade.
    fn factors(&mut self, a: u128, b: u128, binade: i32) -> [Number; 2] {
        let exponent = Number::in_binade(UBig::from(a) * b, binade).exponent;
        let a = Number::in_binade(a, binade / 2).with_sign(self.coin());
        let b = Number::new(b, exponent - a.exponent).with_sign(self.coin());
        [a, b]
    }

    /// Two factors whose product, cut to `precision` bits, is at a breakpoint or one last bit from it.
    fn near_breakpoint(&mut self, index: u32, precision: u32) -> (u128, u128) {
        let width = self.source_bits.min(precision);
        // A product has twice as many bits as its factors, or one fewer. Below these lie the bits after the round bit.
        let zeros = (2 * width).saturating_sub(precision + 1 + self.rng.below(2));
        let (a, residue) = (self.odd(width, index / 4), self.rng.within(1).into());
        (a, self.integer(width) >> zeros << zeros | solve(a, residue, zeros))
    }

    /// Two factors, and an n for which their product is only just off a multiple of 2^n.
    fn near_multiple(&mut self, index: u32) -> (u128, u128, u32) {
        let (width, small) = (self.source_bits, u128::from(1 + index / 4 % 8));
        let third = (width - 1) / 2;
        match index % 4 {
            // (x + j)(2x - 2j) = 2x² - 2j², which is as near below a power of two as factors of this width come.
            0 if width > 5 => ((1 << (width - 1)) + small, (1 << width) - 2 * small, 2 * width - 1),
            // (x + 1)(x² - x + 1) = x³ + 1
            1 if width > 5 => ((1 << third) + 1, (1 << (2 * third)) - (1 << third) + 1, 3 * third),
            _ => {
                let (a, residue) = (self.odd(width, index / 4), if self.coin() { 1 } else { -1 });
                (a, solve(a, residue, width), width)
            }
        }
    }
}
