//! Inputs and buffers.

use std::ops::{Deref, DerefMut};

use everyfloat::{Cast, Format, Layout, PackedSliceMut};

/// Bytes that start on a cache line, as a tensor library's do, with every page already mapped.
pub struct Buffer {
    bytes: Vec<u8>,
    len: usize,
}

impl Buffer {
    pub fn new(format: Format, layout: Layout, len: usize) -> Self {
        let len = layout.of(format).byte_len(len).unwrap();
        Self { bytes: vec![1; len + 63], len }
    }

    /// `values`, repeated to fill `len` elements of `format`.
    pub fn of(values: &[f32], format: Format, layout: Layout, len: usize) -> Self {
        let (mut buffer, packing) = (Self::new(format, layout, len), layout.of(format));
        let values = &values[..values.len().min(len)];
        for bytes in buffer.chunks_exact_mut(packing.byte_len(values.len()).unwrap()) {
            let mut view = PackedSliceMut::new(bytes, packing, values.len()).unwrap();
            Cast::new(Format::F32, format).run(values, &mut view).unwrap();
        }
        buffer
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[self.bytes.as_ptr().align_offset(64)..][..self.len]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        let start = self.bytes.as_ptr().align_offset(64);
        &mut self.bytes[start..][..self.len]
    }
}

/// Seeded random words, from a linear congruential generator's high bits.
pub fn words() -> impl FnMut() -> u32 {
    let mut state = 1_u64;
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 32) as u32
    }
}

/// Standard normal values, by Box and Muller's method.
pub fn normal(len: usize) -> Vec<f32> {
    let mut word = words();
    let mut uniform = || (f64::from(word()) + 0.5) / 2_f64.powi(32);
    (0..len).map(|_| ((-2.0 * uniform().ln()).sqrt() * (std::f64::consts::TAU * uniform()).cos()) as f32).collect()
}
