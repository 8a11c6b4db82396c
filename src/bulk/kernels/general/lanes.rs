//! What the rounder without branches is written over: the lanes of a vector, or the steps of a program being traced.

use core::ops::{Add, BitAnd, BitOr, BitXor, Not, Sub};

use crate::format::Format;

/// Integers of 32 or 64 bits, which wrap. A condition is all ones or all zeros.
pub(crate) trait Lanes:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
{
    /// What makes lanes.
    type Maker: Copy;

    const BITS: u32;

    /// The low bits of `value`, in every lane.
    fn of(maker: Self::Maker, value: u64) -> Self;

    /// The same, for a constant that the compiler must keep in a register and not look into.
    #[inline(always)]
    fn hidden(maker: Self::Maker, value: u64) -> Self {
        Self::of(maker, value)
    }

    /// Says what the value is, for a reader of emitted code.
    #[inline(always)]
    fn named(self, _name: &'static str) -> Self {
        self
    }

    /// How many bits lie under the leading one of a normalised significand, given the most that either format has.
    fn fraction_bits(needed: u32) -> u32;

    /// The exponent field that a magnitude of `format` would have with no lower limit, and its significand with the
    /// leading one above `fraction_bits` others. They are anything for zero.
    fn normalise(self, format: Format, fraction_bits: u32) -> (Self, Self);

    /// The sign bit of each lane, in the low bits of a word. Where that is not known, all are set.
    fn signs(self) -> u64;

    /// The lesser of each two lanes, as unsigned numbers.
    fn least(self, other: Self) -> Self;

    /// The lesser and the greater, as signed numbers.
    fn at_most(self, other: Self) -> Self;
    fn at_least(self, other: Self) -> Self;

    fn equals(self, other: Self) -> Self;

    /// Whether it is greater, as a signed number.
    fn exceeds(self, other: Self) -> Self;

    /// `chosen` where this condition holds, and `other` elsewhere.
    fn choose(self, chosen: Self, other: Self) -> Self;

    /// Shifts all lanes by one count, or each by its own, filling with zeros. A count is less than `BITS`.
    fn up(self, count: u32) -> Self;
    fn up_each(self, counts: Self) -> Self;
    fn down(self, count: u32) -> Self;
    fn down_each(self, counts: Self) -> Self;
}
