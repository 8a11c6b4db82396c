//! Vector packing for strides from 7 to 31 bits: eight codes at a time, to or from 32-bit lanes.
//!
//! Eight codes fill `stride` bytes. Each half of the vector serves four of them, through a window
//! of 16 bytes that starts at the first one's byte. A code is shifted within its lane to its bit
//! position, and the bytes move by table. The few bits that this pushes out of the lane, at the
//! widest strides, travel in a second vector.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x32, u32x8};

use super::Packing;
use crate::vector::{load, lookup, permute, store};

pub(super) const STRIDES: core::ops::RangeInclusive<u32> = 7..=31;

const NOTHING: [u8; 32] = [0x80; 32];

#[derive(Clone, Copy)]
struct Tables {
    /// Each code's first bit within its first byte.
    offsets: [u32; 8],
    /// For each byte of the lanes, its byte in the window; then the same for each lane's fifth byte.
    from_window: [[u8; 32]; 2],
    /// For each byte of the window, its byte in the even lanes, in the odd lanes, and among the fifth bytes.
    to_window: [[u8; 32]; 3],
}

static TABLES: [Tables; 32] = {
    let mut all = [Tables { offsets: [0; 8], from_window: [NOTHING; 2], to_window: [NOTHING; 3] }; 32];
    let mut stride = 7;
    while stride < 32 {
        let tables = &mut all[stride];
        let mut lane = 0;
        while lane < 8 {
            let half = lane / 4 * 16;
            let bit = lane * stride - lane / 4 * (stride / 2 * 8);
            tables.offsets[lane] = (bit % 8) as u32;
            let mut byte = 0;
            while 8 * byte < bit % 8 + stride {
                let (in_window, in_lanes) = (bit / 8 + byte, lane % 4 * 4 + byte % 4);
                tables.from_window[byte / 4][half + in_lanes] = in_window as u8;
                tables.to_window[if byte == 4 { 2 } else { lane % 2 }][half + in_window] = in_lanes as u8;
                byte += 1;
            }
            lane += 1;
        }
        stride += 1;
    }
    all
};

/// How many groups of eight can go through their windows without passing the end of `len` bytes.
fn whole_groups(stride: usize, len: usize, lane_bytes: usize) -> usize {
    len.checked_sub(stride / 2 + 16).map_or(0, |slack| slack / stride + 1).min(lane_bytes / 32)
}

/// Packs 32-bit lanes, all but the last few. Returns how many it packed, a multiple of 8.
#[inline(always)]
pub(super) fn pack<S: Simd>(simd: S, from: Packing, lanes: &[u8], to: Packing, bytes: &mut [u8]) -> usize {
    let stride = to.stride() as usize;
    let tables = &TABLES[stride];
    let offsets = u32x8::simd_from(simd, tables.offsets);
    let [even, odd, fifth] = tables.to_window.map(|order| u8x32::simd_from(simd, order));
    // At an odd stride the second window starts with the last four bits of the fourth code.
    let shared = u32x8::simd_from(simd, [0, 0, 0, 0, if stride % 2 == 1 { 0xF } else { 0 }, 0, 0, 0]);
    let groups = whole_groups(stride, bytes.len(), lanes.len());
    for (group, lanes) in lanes.chunks_exact(32).take(groups).enumerate() {
        let codes = load::<S, u32x8<S>>(simd, lanes) >> from.shift() & from.mask() as u32;
        let placed = codes << offsets;
        let mut windows: u32x8<S> = permute(codes >> (stride as u32 - 4), [3; 8]) & shared;
        windows |= lookup::<S, _, _, u32x8<S>>(placed, even) | lookup::<S, _, _, u32x8<S>>(placed, odd);
        if stride > 25 {
            windows |= lookup::<S, _, _, u32x8<S>>(codes >> 1 >> (offsets ^ 31), fifth);
        }
        let (first, second) = windows.to_bytes().split();
        let bytes = &mut bytes[group * stride..][..stride / 2 + 16];
        first.store_slice(&mut bytes[..16]);
        second.store_slice(&mut bytes[stride / 2..]);
    }
    8 * groups
}

/// Unpacks to 32-bit lanes, all but the last few. Returns how many it unpacked, a multiple of 8.
#[inline(always)]
pub(super) fn unpack<S: Simd>(simd: S, from: Packing, bytes: &[u8], to: Packing, lanes: &mut [u8]) -> usize {
    let stride = from.stride() as usize;
    let tables = &TABLES[stride];
    let offsets = u32x8::simd_from(simd, tables.offsets);
    let [four, fifth] = tables.from_window.map(|order| u8x32::simd_from(simd, order));
    let groups = whole_groups(stride, bytes.len(), lanes.len());
    for (group, lanes) in lanes.chunks_exact_mut(32).take(groups).enumerate() {
        let bytes = &bytes[group * stride..][..stride / 2 + 16];
        let windows = u8x16::from_slice(simd, &bytes[..16]).combine(u8x16::from_slice(simd, &bytes[stride / 2..]));
        let mut codes = lookup::<S, _, _, u32x8<S>>(windows, four) >> offsets;
        if stride > 25 {
            codes |= lookup::<S, _, _, u32x8<S>>(windows, fifth) << 1 << (offsets ^ 31);
        }
        store((codes & from.mask() as u32) << to.shift(), lanes);
    }
    8 * groups
}
