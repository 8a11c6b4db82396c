//! The instruction sets that the kernels are compiled for.

use alloc::format;

use fearless_simd::Level;

use crate::error::{Error, ErrorKind};
use crate::keyword::keyword_enum;

keyword_enum! {
    /// An instruction set to run on. Every level gives the same bits; only the speed differs.
    pub enum VectorLevel as "vector level" {
        /// No vector kernels: one element at a time.
        Scalar = "scalar",
        /// The x86-64 baseline.
        Sse2 = "sse2",
        /// x86-64-v2.
        Sse42 = "sse4.2",
        /// x86-64-v3, which includes F16C.
        Avx2 = "avx2",
        /// AVX-512, from Ice Lake and Zen 4 on.
        Avx512 = "avx512",
        /// The AArch64 baseline.
        Neon = "neon",
        /// WebAssembly's 128-bit vectors.
        Simd128 = "simd128",
    }
}

impl VectorLevel {
    /// The levels that this machine has, slowest first. Without the `std` feature nothing is
    /// detected, and they are those that the build enables.
    pub fn available() -> impl DoubleEndedIterator<Item = Self> {
        Self::ALL.iter().copied().filter(|level| *level == Self::Scalar || level.token().is_some())
    }

    /// The fastest level that this machine has.
    pub fn best() -> Self {
        Self::available().next_back().unwrap_or(Self::Scalar)
    }

    /// An error, unless this machine has the level.
    pub(crate) fn check(self) -> Result<(), Error> {
        if Self::available().any(|level| level == self) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Unsupported, format!("this machine does not have {self}")))
    }

    /// The proof that this machine has the level.
    #[allow(unused_variables, reason = "some targets have no vector level")]
    pub(crate) fn token(self) -> Option<Level> {
        let detected = Level::try_detect().unwrap_or(Level::baseline());
        match self {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Self::Sse2 => detected.as_sse2().map(Level::Sse2),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Self::Sse42 => detected.as_sse4_2().map(Level::Sse4_2),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Self::Avx2 => detected.as_avx2().map(Level::Avx2),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Self::Avx512 => detected.as_avx512().map(Level::Avx512),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => detected.as_neon().map(Level::Neon),
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            Self::Simd128 => detected.as_wasm_simd128().map(Level::WasmSimd128),
            _ => None,
        }
    }
}
