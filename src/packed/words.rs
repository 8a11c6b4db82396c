//! Reading and writing one code at a time, in machine words. This serves every packing.

use super::Packing;
use crate::format::low_bits;

/// The first byte of element `index`, and its first bit within that byte.
#[inline]
fn position(packing: Packing, index: usize) -> (usize, u32) {
    let stride = packing.stride() as usize;
    (index / 8 * stride + index % 8 * stride / 8, (index % 8 * stride % 8) as u32)
}

/// The first 16 bytes, padded with zeros if there are fewer.
#[inline]
fn window(bytes: &[u8]) -> u128 {
    match bytes.first_chunk() {
        Some(whole) => u128::from_le_bytes(*whole),
        None => bytes.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte)),
    }
}

/// The code at `index`, which must be in range.
#[inline]
pub(crate) fn read(packing: Packing, bytes: &[u8], index: usize) -> u128 {
    let (start, bit) = position(packing, index);
    let mut element = window(&bytes[start..]) >> bit;
    if bit + packing.stride() > 128 {
        element |= u128::from(bytes[start + 16]) << (128 - bit);
    }
    element >> packing.shift() & packing.mask()
}

/// Replaces the code at `index`, which must be in range, and leaves its neighbours alone.
pub(super) fn write(packing: Packing, bytes: &mut [u8], index: usize, code: u128) {
    let (start, bit) = position(packing, index);
    let (element, mask) = ((code & packing.mask()) << packing.shift(), low_bits(packing.stride()));
    let bytes = &mut bytes[start..][..(bit + packing.stride()).div_ceil(8) as usize];
    let merged = window(bytes) & !(mask << bit) | element << bit;
    bytes.iter_mut().zip(merged.to_le_bytes()).for_each(|(byte, new)| *byte = new);
    if let Some(last) = bytes.get_mut(16) {
        *last = *last & !((mask >> (128 - bit)) as u8) | (element >> (128 - bit)) as u8;
    }
}

/// Fills a buffer with codes in order, eight bytes at a time.
pub(crate) struct Writer<'a> {
    packing: Packing,
    rest: &'a mut [u8],
    /// Holds `pending_bits`, fewer than 64, that are not yet written.
    pending: u64,
    pending_bits: u32,
}

impl<'a> Writer<'a> {
    /// Writes exactly as many codes as `bytes` has room for, if `finish` follows the last.
    pub fn new(packing: Packing, bytes: &'a mut [u8]) -> Self {
        Self { packing, rest: bytes, pending: 0, pending_bits: 0 }
    }

    #[inline]
    pub fn push(&mut self, code: u128) {
        let (element, stride) = ((code & self.packing.mask()) << self.packing.shift(), self.packing.stride());
        self.push_bits(element as u64, stride.min(64));
        if stride > 64 {
            self.push_bits((element >> 64) as u64, stride - 64);
        }
    }

    #[inline]
    fn push_bits(&mut self, bits: u64, count: u32) {
        let joined = u128::from(self.pending) | u128::from(bits) << self.pending_bits;
        self.pending = joined as u64;
        self.pending_bits += count;
        if self.pending_bits >= 64 {
            let (word, rest) = core::mem::take(&mut self.rest).split_at_mut(8);
            word.copy_from_slice(&self.pending.to_le_bytes());
            (self.rest, self.pending, self.pending_bits) = (rest, (joined >> 64) as u64, self.pending_bits - 64);
        }
    }

    pub fn finish(self) {
        self.rest.iter_mut().zip(self.pending.to_le_bytes()).for_each(|(byte, new)| *byte = new);
    }
}
