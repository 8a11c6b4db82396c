//! What the constructions share: random integers, arithmetic modulo a power of two, and making operands.

use alloc::vec::Vec;

use dashu_int::UBig;
use dashu_int::ops::BitTest;

use crate::conform::signature::Signature;
use crate::conform::vectors::random::{Operands, Rng};
use crate::format::{Overflow, Round, low_bits};
use crate::scalar::Context;

/// Wider significands are cut to this, so that every modulus fits a `u128`.
const WIDEST: u32 = 120;

/// ±`significand` × 2^`exponent`
#[derive(Clone)]
pub(super) struct Number {
    pub negative: bool,
    pub significand: UBig,
    pub exponent: i32,
}

impl Number {
    pub fn new(significand: impl Into<UBig>, exponent: i32) -> Self {
        Self { negative: false, significand: significand.into(), exponent }
    }

    /// The one whose leading bit is worth 2^`binade`.
    pub fn in_binade(significand: impl Into<UBig>, binade: i32) -> Self {
        let significand = significand.into();
        Self { negative: false, exponent: binade + 1 - significand.bit_len() as i32, significand }
    }

    pub fn with_sign(self, negative: bool) -> Self {
        Self { negative, ..self }
    }
}

pub(super) struct HardCases {
    pub signature: Signature,
    /// The precisions of the operands and of the result.
    pub source_bits: u32,
    pub target_bits: u32,
    pub rng: Rng,
    pub cases: Vec<Operands>,
}

impl HardCases {
    pub fn new(signature: Signature, seed: u64) -> Self {
        let [source_bits, target_bits] = [signature.source, signature.target].map(|it| it.precision().min(WIDEST));
        Self { signature, source_bits, target_bits, rng: Rng::new(!seed), cases: Vec::new() }
    }

    /// Adds a case. An operand that its format lacks is cut short, which gives a case that is merely less hard.
    pub fn push<const N: usize>(&mut self, numbers: [Number; N]) {
        let mut operands = [0; 4];
        for (index, Number { negative, significand, exponent }) in numbers.into_iter().enumerate() {
            let format = self.signature.format(index);
            let context = Context::new(format).with_rounding(Round::TowardZero).with_overflow(Overflow::Saturate);
            if !significand.is_zero() {
                let negative = negative && format.is_signed();
                operands[index] = context.round_big(negative, &significand, exponent.into(), false).value.to_bits();
            }
        }
        self.cases.push(operands);
    }

    /// The integers of the operands' precision on both sides of `number`, or at it and beside it.
    pub fn neighbours(&self, number: &Number) -> [Number; 3] {
        let excess = number.significand.bit_len() as i32 - self.source_bits as i32;
        let kept = (&number.significand << (-excess).max(0) as usize) >> excess.max(0) as usize;
        [&kept - 1_u8, &kept + 1_u8, kept].map(|significand| Number::new(significand, number.exponent + excess))
    }

    pub fn coin(&mut self) -> bool {
        self.rng.below(2) == 1
    }

    /// A random integer of exactly `width` bits.
    pub fn integer(&mut self, width: u32) -> u128 {
        self.rng.bits() & low_bits(width) | 1 << (width - 1)
    }

    /// An odd integer of exactly `width` bits. The first of a series are the largest that there are.
    pub fn odd(&mut self, width: u32, index: u32) -> u128 {
        let largest =
            low_bits(width).checked_sub(2 * u128::from(index)).filter(|it| index < 256 && it >> (width - 1) == 1);
        largest.unwrap_or_else(|| self.integer(width) | 1)
    }

    /// The precision and the binade of a result: most often normal and near 1, and else subnormal.
    pub fn place(&mut self) -> (u32, i32) {
        let (target, lost) = (self.signature.target, self.rng.below(self.target_bits));
        match self.rng.below(8) {
            0 => (self.target_bits - lost, target.min_exponent() - lost as i32),
            _ => (
                self.target_bits,
                self.rng.within(2).clamp(target.min_exponent(), target.max_exponent().max(target.min_exponent())),
            ),
        }
    }
}

/// The x with `odd` × x = `wanted` modulo 2^`bits`.
pub(super) fn solve(odd: u128, wanted: i128, bits: u32) -> u128 {
    // An odd number is its own inverse modulo 8, and each step of Newton's method doubles the bits that are right.
    let inverse = (0..6).fold(odd, |it, _| it.wrapping_mul(2_u128.wrapping_sub(odd.wrapping_mul(it))));
    inverse.wrapping_mul(wanted as u128) & low_bits(bits)
}
