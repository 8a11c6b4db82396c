//! The formats whose codes a plain loop reads and writes for itself, since they are a lane or nearly one.

use core::marker::PhantomData;
use core::ops::IndexMut;

use bytemuck::Pod;
use fearless_simd::Level;

use super::Real;

/// No way of storing has more lanes in its `Raw`.
pub(crate) const MOST_LANES: usize = 16;

/// A way to store lanes. Reading is exact. Writing rounds to nearest even, and keeps a NaN that was read or is new.
pub(crate) trait Stored: Copy {
    type Lane: Real;
    /// The bytes of some codes, which need no alignment, and their lanes.
    type Raw: Pod;
    type Lanes: Pod + IndexMut<usize, Output = Self::Lane>;
    const LANES: usize = size_of::<Self::Lanes>() / size_of::<Self::Lane>();

    /// `None` if the level lacks the instructions.
    fn new(level: Level) -> Option<Self>;
    fn read(self, raw: Self::Raw) -> Self::Lanes;
    fn write(self, lanes: Self::Lanes) -> Self::Raw;
}

/// The lanes themselves.
#[derive(Clone, Copy)]
pub(crate) struct Whole<T>(PhantomData<T>);

impl<T: Real> Stored for Whole<T> {
    type Lane = T;
    type Raw = T::Raw;
    type Lanes = [T; 1];

    #[inline(always)]
    fn new(_: Level) -> Option<Self> {
        Some(Self(PhantomData))
    }

    #[inline(always)]
    fn read(self, raw: T::Raw) -> [T; 1] {
        [bytemuck::cast(raw)]
    }

    #[inline(always)]
    fn write(self, [lane]: [T; 1]) -> T::Raw {
        bytemuck::cast(lane)
    }
}

/// `bf16`. Two codes share a word, so that neither needs a shuffle to become a lane.
#[derive(Clone, Copy)]
pub(crate) struct TopHalves;

impl Stored for TopHalves {
    type Lane = f32;
    type Raw = [u8; 4];
    type Lanes = [f32; 2];

    #[inline(always)]
    fn new(_: Level) -> Option<Self> {
        Some(Self)
    }

    #[inline(always)]
    fn read(self, raw: [u8; 4]) -> [f32; 2] {
        let word = u32::from_le_bytes(raw);
        [f32::from_bits(word << 16), f32::from_bits(word & 0xFFFF_0000)]
    }

    #[inline(always)]
    fn write(self, [first, second]: [f32; 2]) -> [u8; 4] {
        let rounded = |bits: u32| bits.wrapping_add(0x7FFF + (bits >> 16 & 1));
        (rounded(first.to_bits()) >> 16 | rounded(second.to_bits()) & 0xFFFF_0000).to_le_bytes()
    }
}

/// `f16`, by x86's F16C instructions.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub(crate) struct Halves(fearless_simd::Avx2);

#[cfg(target_arch = "x86_64")]
impl Stored for Halves {
    type Lane = f32;
    type Raw = [[u8; 16]; 2];
    type Lanes = [f32; 16];

    #[inline(always)]
    fn new(level: Level) -> Option<Self> {
        level.as_avx2().map(Self)
    }

    #[inline(always)]
    fn read(self, raw: Self::Raw) -> [f32; 16] {
        use core::arch::x86_64::{__m128i, __m256, _mm256_cvtph_ps};
        fearless_simd::kernel!(
            #[inline(always)]
            fn widen(avx2: Avx2, halves: __m128i) -> __m256 {
                _mm256_cvtph_ps(halves)
            }
        );
        bytemuck::cast([widen(self.0, bytemuck::cast(raw[0])), widen(self.0, bytemuck::cast(raw[1]))])
    }

    #[inline(always)]
    fn write(self, lanes: [f32; 16]) -> Self::Raw {
        use core::arch::x86_64::{__m128i, __m256, _MM_FROUND_TO_NEAREST_INT, _mm256_cvtps_ph};
        fearless_simd::kernel!(
            #[inline(always)]
            fn narrow(avx2: Avx2, singles: __m256) -> __m128i {
                _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(singles)
            }
        );
        let [first, second]: [__m256; 2] = bytemuck::cast(lanes);
        bytemuck::cast([narrow(self.0, first), narrow(self.0, second)])
    }
}
