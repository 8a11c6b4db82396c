//! Hints that let a kernel keep up with memory. They change no result, and do nothing off x86-64.

#![allow(unsafe_code, reason = "these instructions have no safe wrapper, and the 256 MB benchmarks need them")]

use fearless_simd::prelude::*;
use fearless_simd::u8x16;

use super::{Vector, store};

/// Asks for the input that a loop will want a little after `current`. Without this, a loop with much
/// arithmetic keeps too few reads in flight.
#[inline(always)]
pub(crate) fn prefetch_after(current: &[u8]) {
    prefetch_ahead(current, 4096);
}

/// Asks for as many bytes as `current` has, `distance` bytes further on.
#[inline(always)]
#[allow(unused_unsafe, unused_variables, reason = "they depend on the target and the Rust version")]
pub(crate) fn prefetch_ahead(current: &[u8], distance: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..current.len().div_ceil(64) {
        use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a prefetch reads nothing that the program can see, and cannot fault at any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(current.as_ptr().wrapping_add(distance + 64 * line).cast()) };
    }
}

/// Keeps the compiler from merging the instruction that made `vector` with a store. On AMD's Zen 5, the conversion
/// to f16 runs at half its speed when it writes to memory itself.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn in_register(mut vector: core::arch::x86_64::__m128i) -> core::arch::x86_64::__m128i {
    // SAFETY: there is no instruction.
    unsafe { core::arch::asm!("/* {} */", inout(xmm_reg) vector, options(pure, nomem, nostack, preserves_flags)) };
    vector
}

/// How a loop writes its output: through the cache, or streaming past it, which saves reading each line first.
#[derive(Clone, Copy)]
pub(crate) struct Stores {
    streaming: bool,
}

impl Stores {
    pub const CACHED: Self = Self { streaming: false };

    /// Runs `work`, which writes part of an output of `total` bytes, and must touch no byte twice.
    #[inline(always)]
    pub fn scope<T>(total: usize, work: impl FnOnce(Self) -> T) -> T {
        /// An output of this size would not stay in the last-level cache anyway.
        const LARGE: usize = 16 << 20;
        let streaming = cfg!(target_arch = "x86_64") && total >= LARGE;
        let result = work(Self { streaming });
        #[cfg(target_arch = "x86_64")]
        #[allow(unused_unsafe, reason = "it depends on the Rust version")]
        if streaming {
            // SAFETY: every x86-64 processor has SSE.
            unsafe { core::arch::x86_64::_mm_sfence() };
        }
        result
    }

    /// Asks for the output that a loop will write a little after `current`, for a loop that only waits for the cache.
    #[inline(always)]
    pub fn prepare_after(self, current: &[u8]) {
        if !self.streaming {
            prefetch_ahead(current, 1024);
        }
    }

    #[inline(always)]
    pub fn store<S: Simd>(self, vector: impl Vector<S>, bytes: &mut [u8]) {
        if self.streaming {
            let (first, second) = vector.to_bytes().split();
            self.store_half(first, &mut bytes[..32]);
            self.store_half(second, &mut bytes[16..]);
        } else {
            store(vector, bytes);
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn store_line(self, vector: fearless_simd::u8x64<fearless_simd::Avx512>, bytes: &mut [u8]) {
        let bytes = &mut bytes[..64];
        if self.streaming && bytes.as_ptr().addr().is_multiple_of(64) {
            // SAFETY: as in `store_half`. The vector's type proves that the processor has AVX-512.
            return unsafe { core::arch::x86_64::_mm512_stream_si512(bytes.as_mut_ptr().cast(), vector.into()) };
        }
        vector.store_slice(bytes);
    }

    #[inline(always)]
    pub fn store_half<S: Simd>(self, vector: u8x16<S>, bytes: &mut [u8]) {
        let bytes = &mut bytes[..16];
        #[cfg(target_arch = "x86_64")]
        if self.streaming && bytes.as_ptr().addr().is_multiple_of(16) {
            // SAFETY: the 16 bytes are ours and aligned. Only `scope` makes a streaming `Stores`, and it
            // fences before anything else can touch them.
            return unsafe { core::arch::x86_64::_mm_stream_si128(bytes.as_mut_ptr().cast(), vector.into()) };
        }
        vector.store_slice(bytes);
    }
}
