//! The random bits of stochastic rounding: a pure function of the seed and the element's index.
//!
//! Users store results, so this function never changes. `docs/rounding.md` specifies it.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8, u32x8, u64x8};

use crate::error::{Error, ErrorKind};
use crate::format::Format;
use crate::scalar::{Flags, Float, RANDOM_BITS};
use crate::vector::power_of_two;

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

/// Rounds doubles stochastically to the values of `target`, and writes them as `f32`, which an exact cast then takes on.
///
/// The target has a negative zero, `f32` holds it, and a double holds its precision and the random bits. A value past its
/// largest becomes that, with the overflow flag. It gives up if a value is not finite.
pub(crate) fn round_to_singles(
    level: Level,
    (seed, first): (u64, u64),
    target: Format,
    doubles: &[f64],
    words: &mut [u32],
) -> Option<Flags> {
    fill(level, seed, first, words);
    let (whole, rest, mut last) = (doubles.len() / 8 * 8, doubles.len() % 8, ([0.0; 8], [0; 8]));
    let flags = dispatch!(level, simd => round_groups(simd, target, doubles, words))?;
    if rest == 0 {
        return Some(flags);
    }
    last.0[..rest].copy_from_slice(&doubles[whole..]);
    last.1[..rest].copy_from_slice(&words[whole..]);
    let more = dispatch!(level, simd => round_groups(simd, target, &last.0, &mut last.1))?;
    words[whole..].copy_from_slice(&last.1[..rest]);
    Some(flags | more)
}

/// Replaces the random words of whole groups of eight.
#[inline(always)]
fn round_groups<S: Simd>(simd: S, target: Format, doubles: &[f64], words: &mut [u32]) -> Option<Flags> {
    const SHIFTER: f64 = power_of_two(52);
    const RANDOM_PLACE: f64 = power_of_two(-(RANDOM_BITS as i32));
    let [least, largest] = [target.smallest_normal(), target.largest()].map(Float::to_f64);
    let (cut, last_place) = (f64::MANTISSA_DIGITS - target.precision(), power_of_two(1 - target.precision() as i32));
    let reciprocals = u64x8::splat(simd, 1.0_f64.to_bits() + (1.0 / (last_place * RANDOM_PLACE)).to_bits());
    let (mut changes, mut tiny_changes, mut most) =
        (u64x8::splat(simd, 0), u64x8::splat(simd, 0), f64x8::splat(simd, 0.0));
    for (doubles, words) in doubles.as_chunks::<8>().0.iter().zip(words.as_chunks_mut::<8>().0) {
        let (double, (low, high)) = (f64x8::from_slice(simd, doubles), u32x8::from_slice(simd, words).widen());
        let (size, random) = (double.abs(), low.combine(high));
        let rounded = if (size.simd_ge(least) & size.simd_le(largest)).all_true() {
            // Among normal values, it is enough to add the random bits under the last place and to cut there.
            f64x8::from_bits((double.to_bits() + (random << (cut - RANDOM_BITS))) & (u64::MAX << cut))
        } else if size.simd_lt(f64::INFINITY).all_true() {
            let (kept, random) = (size.min(largest), f64x8::from_bits(random | SHIFTER.to_bits()) - SHIFTER);
            let binade = kept.max(least).to_bits() & f64::INFINITY.to_bits();
            // The unit is the last random bit, and every step is exact.
            let units = (kept * f64x8::from_bits(reciprocals - binade)).floor();
            let rounded = ((units + random) * RANDOM_PLACE).floor() * (f64x8::from_bits(binade) * last_place);
            (most, tiny_changes) = (
                most.max(size),
                tiny_changes | size.simd_lt(least).select(rounded - size, f64x8::splat(simd, 0.0)).to_bits(),
            );
            rounded.copysign(double)
        } else {
            return None;
        };
        changes |= rounded.to_bits() ^ double.to_bits();
        let (first, second) = rounded.split();
        first.narrow(second).to_bits().store_slice(words);
    }
    let flags =
        Flags::INEXACT.when(changes.simd_eq(0).any_false()) | Flags::OVERFLOW.when(most.simd_gt(largest).any_true());
    Some(flags | Flags::UNDERFLOW.when(tiny_changes.simd_eq(0).any_false()))
}
