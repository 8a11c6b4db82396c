//! Short ASCII text that needs no allocation, and codes in hex.

use core::ops::Deref;

use smallvec::SmallVec;

#[derive(Clone, Default)]
pub(crate) struct Ascii(pub(super) SmallVec<[u8; 32]>);

impl Ascii {
    #[inline]
    pub(super) fn of(text: &str) -> Self {
        Self(SmallVec::from_slice(text.as_bytes()))
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("it is ASCII")
    }
}

impl Deref for Ascii {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// The eight digits of a word, in upper case.
#[inline(always)]
#[cfg(feature = "math")]
pub(crate) fn hex_digits(word: u32) -> [u8; 8] {
    const ONES: u64 = u64::MAX / 0xFF;
    let spread = (u64::from(word) << 16 | u64::from(word)) & 0x0000_FFFF_0000_FFFF;
    let spread = (spread << 8 | spread) & 0x00FF_00FF_00FF_00FF;
    let nibbles = (spread << 4 | spread) & (0x0F * ONES);
    // Adding 6 carries out of the nibbles that need a letter.
    (nibbles + u64::from(b'0') * ONES + 7 * ((nibbles + 6 * ONES) >> 4 & ONES)).to_be_bytes()
}

/// Appends the last `count` hex digits of `code`, from 1 to 32, and then `end`.
#[inline(always)]
#[cfg(feature = "math")]
pub(crate) fn push_hex(text: &mut alloc::vec::Vec<u8>, code: u128, count: usize, end: u8) {
    let len = text.len() + count;
    if count <= 8 {
        text.extend_from_slice(&hex_digits((code as u32) << (32 - 4 * count)));
    } else {
        let aligned = code << (128 - 4 * count);
        (0..count.div_ceil(8))
            .for_each(|word| text.extend_from_slice(&hex_digits((aligned >> (96 - 32 * word)) as u32)));
    }
    text.truncate(len);
    text.push(end);
}

/// The number that the highest `count` bytes of a word spell, from 1 to 8. It is 2^32 or more if one of them is no hex digit
/// in either case.
#[inline(always)]
#[cfg(all(feature = "std", feature = "math"))]
pub(crate) fn hex_value(bytes: u64, count: usize) -> u64 {
    const ONES: u64 = u64::MAX / 0xFF;
    let bytes = bytes >> (64 - 8 * count);
    // A letter has bit 6 set. The digits are right if they are what the nibbles would be written as.
    let letters = bytes >> 6 & ONES;
    let nibbles = ((bytes & (0x0F * ONES)) + (letters << 3 | letters)) & (0x0F * ONES);
    let carries = (nibbles + 6 * ONES) >> 4 & ONES;
    let written = nibbles + ((u64::from(b'0') * ONES) >> (64 - 8 * count)) + (carries << 3) - carries;
    let faults = bytes & !(letters << 5) ^ written;
    let packed = (nibbles >> 4 | nibbles) & 0x00FF_00FF_00FF_00FF;
    let packed = (packed >> 8 | packed) & 0x0000_FFFF_0000_FFFF;
    (packed >> 16 | packed) & 0xFFFF_FFFF | (faults << 32 | faults) & !0xFFFF_FFFF
}

/// The code that up to 16 hex digits spell, in either case, unless some byte is no digit.
#[inline(always)]
#[cfg(all(feature = "std", feature = "math"))]
pub(crate) fn read_hex(digits: &[u8]) -> Option<u64> {
    let (mut code, mut faults, (words, rest)) = (0, 0, digits.as_chunks::<8>());
    let mut take = |bytes: u64, count: usize| {
        let value = hex_value(bytes, 8);
        (code, faults) = (code << (4 * count) | value, faults | value >> 32);
    };
    words.iter().for_each(|&word| take(u64::from_be_bytes(word), 8));
    if !rest.is_empty() {
        take(rest.iter().fold(u64::from_be_bytes([b'0'; 8]), |bytes, &byte| bytes << 8 | u64::from(byte)), rest.len());
    }
    (faults == 0).then_some(code)
}
