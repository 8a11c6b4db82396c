//! The layouts written plainly and read with bitvec, and buffers at a chosen alignment.

use bitvec::prelude::*;
use everyfloat::{Format, Layout};

use crate::reference::Model;
use crate::reference::cases::Random;

pub const LAYOUTS: [Layout; 3] = [Layout::Packed, Layout::Bytes, Layout::Native];

/// Element `i` has `width` bits, starting at bit `i * stride + shift`.
#[derive(Clone, Copy, Debug)]
pub struct Storage {
    width: usize,
    stride: usize,
    shift: usize,
}

impl Storage {
    pub fn of_width(layout: Layout, width: u32) -> Self {
        let width = width as usize;
        let stride = match layout {
            Layout::Packed => width,
            Layout::Bytes => width.next_multiple_of(8),
            _ => width.next_power_of_two().max(8),
        };
        Self { width, stride, shift: 0 }
    }

    pub fn of(layout: Layout, format: Format) -> Self {
        let plain = Self::of_width(layout, format.bits());
        let shift = if layout == Layout::Native { Model::of(format).native_shift() } else { 0 };
        Self { shift: shift as usize, ..plain }
    }

    pub fn byte_len(self, len: usize) -> usize {
        (len * self.stride).div_ceil(8)
    }

    pub fn get(self, bytes: &[u8], index: usize) -> u128 {
        bytes.view_bits::<Lsb0>()[index * self.stride + self.shift..][..self.width].load_le()
    }

    /// The codes with zeros for padding.
    pub fn clean(self, codes: &[u128]) -> Vec<u8> {
        self.fill(vec![0; self.byte_len(codes.len())], codes)
    }

    /// The codes with noise for padding.
    pub fn dirty(self, codes: &[u128], random: &mut Random) -> Vec<u8> {
        self.fill(random.bytes(self.byte_len(codes.len())), codes)
    }

    /// The first `len` elements of clean bytes, still clean.
    pub fn truncated(self, bytes: &[u8], len: usize) -> Vec<u8> {
        let mut bytes = bytes[..self.byte_len(len)].to_vec();
        if let Some(last) = bytes.get_mut(len * self.stride / 8) {
            *last &= (1 << (len * self.stride % 8)) - 1;
        }
        bytes
    }

    /// Writes a byte at a time, since bitvec would take most of the tests' time.
    fn fill(self, mut bytes: Vec<u8>, codes: &[u128]) -> Vec<u8> {
        for (index, &code) in codes.iter().enumerate() {
            let (start, mut done) = (index * self.stride + self.shift, 0);
            while done < self.width {
                let (byte, bit) = ((start + done) / 8, (start + done) % 8);
                let count = (8 - bit).min(self.width - done);
                let mask = u8::MAX >> (8 - count) << bit;
                bytes[byte] = bytes[byte] & !mask | ((code >> done) as u8) << bit & mask;
                done += count;
            }
        }
        bytes
    }
}

/// The widest vector, in bytes.
pub const ALIGNMENTS: usize = 64;

/// Bytes that start a chosen distance past a vector boundary, with guard bytes on both sides.
pub struct Placed {
    buffer: Vec<u8>,
    start: usize,
    len: usize,
}

impl Placed {
    const GUARD: u8 = 0xA5;

    pub fn new(bytes: &[u8], misalignment: usize) -> Self {
        let mut buffer = vec![Self::GUARD; bytes.len() + 4 * ALIGNMENTS];
        let start = 2 * ALIGNMENTS - buffer.as_ptr() as usize % ALIGNMENTS + misalignment % ALIGNMENTS;
        buffer[start..][..bytes.len()].copy_from_slice(bytes);
        Self { buffer, start, len: bytes.len() }
    }

    /// An output buffer in which every bit differs from what should be written.
    pub fn opposite_of(expected: &[u8], misalignment: usize) -> Self {
        let mut placed = Self::new(expected, misalignment);
        // By words, since this build does not vectorise loops.
        let (words, rest) = placed.bytes_mut().as_chunks_mut();
        words.iter_mut().for_each(|word| *word = (!u128::from_ne_bytes(*word)).to_ne_bytes());
        rest.iter_mut().for_each(|byte| *byte = !*byte);
        placed
    }

    pub fn bytes(&self) -> &[u8] {
        for guard in [&self.buffer[..self.start], &self.buffer[self.start + self.len..]] {
            assert_eq!(guard, &[Self::GUARD; 3 * ALIGNMENTS][..guard.len()], "a byte outside the buffer was written");
        }
        &self.buffer[self.start..][..self.len]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.buffer[self.start..][..self.len]
    }
}
