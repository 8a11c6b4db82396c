//! The random bits of stochastic rounding: a pure function of the seed and the element's index.
//!
//! Users store results, so this function never changes. `docs/rounding.md` specifies it.

use fearless_simd::{Level, dispatch};

use crate::error::{Error, ErrorKind};
use crate::scalar::RANDOM_BITS;

/// An error unless a user's random numbers may have this width.
pub(crate) fn check_random_bits(bits: u32) -> Result<u32, Error> {
    let refusal =
        || Error::new(ErrorKind::Limit, alloc::format!("stochastic rounding takes 1 to 32 random bits, not {bits}"));
    (1..=32).contains(&bits).then_some(bits).ok_or_else(refusal)
}

/// One step of SplitMix64.
#[inline]
pub(crate) const fn mix(state: u64) -> u64 {
    let state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let state = (state ^ state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let state = (state ^ state >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    state ^ state >> 31
}

/// The key for the 2^32 indices that share their upper half with `index`.
pub const fn key(seed: u64, index: u64) -> u64 {
    mix(mix(seed) ^ index >> 32)
}

/// A keyed permutation of 32 bits, in operations that every vector unit has.
#[inline(always)]
const fn draw(key: u64, counter: u32) -> u32 {
    let state = counter.wrapping_add(key as u32);
    let state = (state ^ state >> 16).wrapping_mul(0x7FEB_352D);
    let state = (state ^ state >> 15 ^ (key >> 32) as u32).wrapping_mul(0x846C_A68B);
    (state ^ state >> 16) >> (32 - RANDOM_BITS)
}

/// The random bits for one element.
pub(super) const fn bits(seed: u64, index: u64) -> u32 {
    draw(key(seed, index), index as u32)
}

/// The random bits for consecutive elements, from `index` on.
pub(crate) fn fill(level: Level, seed: u64, index: u64, output: &mut [u32]) {
    let until_new_key = (1 << 32) - (index & 0xFFFF_FFFF);
    let (before, after) = output.split_at_mut(until_new_key.min(output.len() as u64) as usize);
    for (index, output) in [(index, before), (index.wrapping_add(until_new_key), after)] {
        dispatch!(level, _ => fill_with_key(key(seed, index), index as u32, output));
    }
}

#[inline(always)]
fn fill_with_key(key: u64, mut counter: u32, output: &mut [u32]) {
    for bits in output {
        *bits = draw(key, counter);
        counter = counter.wrapping_add(1);
    }
}
