//! Moving codes between machine integers of different sizes.

use fearless_simd::prelude::*;
use fearless_simd::{u8x32, u32x8};

use super::{BLOCK, Packing};
use crate::vector::{after_narrowing, load, narrow_16, narrow_32, permute, store};

/// Copies all the codes, or all the whole blocks, and returns how many that was.
#[inline(always)]
pub(super) fn resize<S: Simd>(simd: S, from: Packing, input: &[u8], to: Packing, output: &mut [u8]) -> usize {
    match from.stride() {
        32 if to.stride() == 8 => return narrow::<1, S>(simd, from, input, output),
        32 if to.stride() == 16 => return narrow::<2, S>(simd, from, input, output),
        8 => resize_from::<1>(from, input, to, output),
        16 => resize_from::<2>(from, input, to, output),
        32 => resize_from::<4>(from, input, to, output),
        _ => resize_from::<8>(from, input, to, output),
    }
    input.len() / from.span(1)
}

/// From 32-bit lanes, which ends most casts, and where the compiler's own code is slow.
#[inline(always)]
fn narrow<const TO: usize, S: Simd>(simd: S, from: Packing, input: &[u8], output: &mut [u8]) -> usize {
    let mask = u32x8::splat(simd, from.mask() as u32);
    for (input, output) in input.chunks_exact(4 * BLOCK).zip(output.chunks_exact_mut(TO * BLOCK)) {
        let first: u8x32<S> =
            narrow_32(mask & load::<S, u32x8<S>>(simd, input), mask & load::<S, u32x8<S>>(simd, &input[32..]));
        let second: u8x32<S> =
            narrow_32(mask & load::<S, u32x8<S>>(simd, &input[64..]), mask & load::<S, u32x8<S>>(simd, &input[96..]));
        if TO == 1 {
            store(permute::<S, u8x32<S>>(narrow_16(first, second), after_narrowing(4)), output);
        } else {
            store(permute(first, after_narrowing(2)), output);
            store(permute(second, after_narrowing(2)), &mut output[32..]);
        }
    }
    input.len() / (4 * BLOCK) * BLOCK
}

#[inline(always)]
fn resize_from<const FROM: usize>(from: Packing, input: &[u8], to: Packing, output: &mut [u8]) {
    match to.stride() {
        8 => resize_lanes::<FROM, 1>(from, input, to, output),
        16 => resize_lanes::<FROM, 2>(from, input, to, output),
        32 => resize_lanes::<FROM, 4>(from, input, to, output),
        _ => resize_lanes::<FROM, 8>(from, input, to, output),
    }
}

/// Changes the size of lanes, in a loop that the compiler vectorizes.
#[inline(always)]
fn resize_lanes<const FROM: usize, const TO: usize>(from: Packing, input: &[u8], to: Packing, output: &mut [u8]) {
    let mask = from.mask() as u64;
    for (input, output) in input.as_chunks::<FROM>().0.iter().zip(output.as_chunks_mut::<TO>().0) {
        let mut word = [0; 8];
        word[..FROM].copy_from_slice(input);
        // Only 32-bit lanes are ever left-aligned.
        let code = u64::from_le_bytes(word);
        let code = if FROM == 4 { u64::from(code as u32 >> from.shift()) } else { code } & mask;
        let code = if TO == 4 { u64::from((code as u32) << to.shift()) } else { code };
        output.copy_from_slice(&code.to_le_bytes()[..TO]);
    }
}
