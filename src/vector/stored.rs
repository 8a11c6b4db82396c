//! The formats whose codes a plain loop reads and writes for itself, since they are a lane or nearly one.

use core::marker::PhantomData;
use core::ops::IndexMut;

use bytemuck::Pod;
use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16, u8x32, u32x8};

use super::Real;

/// No way of storing has more lanes in its `Raw`.
pub(crate) const MOST_LANES: usize = 16;

/// Where a lane that lies between two codes goes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Toward {
    Nearest,
    Zero,
    Up,
    Down,
}

/// A way to store lanes. Reading is exact. Writing rounds, by default to nearest even, and keeps a NaN that was read or is new.
pub(crate) trait Stored: Copy {
    type Lane: Real;
    /// The bytes of some codes, which need no alignment, and their lanes.
    type Raw: Pod;
    type Lanes: Pod + IndexMut<usize, Output = Self::Lane>;
    /// Whether products and quotients of the codes stay far from the ends of the lanes' range.
    const IS_MODERATE: bool = false;
    const LANES: usize = size_of::<Self::Lanes>() / size_of::<Self::Lane>();

    /// `None` if the level lacks the instructions.
    fn new(level: Level) -> Option<Self>;
    fn read(self, raw: Self::Raw) -> Self::Lanes;
    fn write(self, lanes: Self::Lanes) -> Self::Raw;

    /// The same for the codes of one vector, whose lanes may be in another order.
    fn load<S: Simd>(self, simd: S, codes: &[u8]) -> <Self::Lane as Real>::Vector<S>;
    fn store<S: Simd>(self, lanes: <Self::Lane as Real>::Vector<S>, toward: Toward, codes: &mut [u8]);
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

    #[inline(always)]
    fn load<S: Simd>(self, simd: S, codes: &[u8]) -> T::Vector<S> {
        Bytes::from_bytes(SimdBase::from_slice(simd, codes))
    }

    #[inline(always)]
    fn store<S: Simd>(self, lanes: T::Vector<S>, _: Toward, codes: &mut [u8]) {
        lanes.to_bytes().store_slice(codes);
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

    #[inline(always)]
    fn load<S: Simd>(self, simd: S, codes: &[u8]) -> f32x16<S> {
        let words: u32x8<S> = u8x32::from_slice(simd, codes).bitcast();
        (words << 16).combine(words & 0xFFFF_0000).bitcast()
    }

    #[inline(always)]
    fn store<S: Simd>(self, lanes: f32x16<S>, toward: Toward, codes: &mut [u8]) {
        let bits = lanes.to_bits();
        let away_if_negative = (bits.cast_signed() >> 31).cast_unsigned() >> 16;
        let rounded = match toward {
            Toward::Nearest => bits + 0x7FFF + (bits >> 16 & 1),
            Toward::Zero => bits,
            Toward::Up => bits + (away_if_negative ^ 0xFFFF),
            Toward::Down => bits + away_if_negative,
        };
        let (first, second) = rounded.split();
        (first >> 16 | second & 0xFFFF_0000).to_bytes().store_slice(codes);
    }
}

/// `f16`, by x86's F16C instructions.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub(crate) struct Halves(fearless_simd::Avx2);

#[cfg(target_arch = "x86_64")]
impl Stored for Halves {
    type Lane = f32;
    type Raw = [u8; 32];
    type Lanes = [f32; 16];
    const IS_MODERATE: bool = true;

    #[inline(always)]
    fn new(level: Level) -> Option<Self> {
        level.as_avx2().map(Self)
    }

    #[inline(always)]
    fn read(self, raw: Self::Raw) -> [f32; 16] {
        self.widen(bytemuck::cast(raw))
    }

    #[inline(always)]
    fn write(self, lanes: [f32; 16]) -> Self::Raw {
        self.narrow(lanes, Toward::Nearest)
    }

    #[inline(always)]
    fn load<S: Simd>(self, simd: S, codes: &[u8]) -> f32x16<S> {
        let (first, second) = u8x32::from_slice(self.0, codes).split();
        self.widen([first.into(), second.into()]).simd_into(simd)
    }

    #[inline(always)]
    fn store<S: Simd>(self, lanes: f32x16<S>, toward: Toward, codes: &mut [u8]) {
        codes.copy_from_slice(&self.narrow(lanes.to_array(), toward));
    }
}

#[cfg(target_arch = "x86_64")]
impl Halves {
    #[inline(always)]
    fn widen(self, [first, second]: [core::arch::x86_64::__m128i; 2]) -> [f32; 16] {
        use core::arch::x86_64::{__m128i, __m256, _mm256_cvtph_ps};
        fearless_simd::kernel!(
            #[inline(always)]
            fn widen(avx2: Avx2, halves: __m128i) -> __m256 {
                _mm256_cvtph_ps(halves)
            }
        );
        bytemuck::cast([widen(self.0, first), widen(self.0, second)])
    }

    #[inline(always)]
    fn narrow(self, lanes: [f32; 16], toward: Toward) -> [u8; 32] {
        use core::arch::x86_64::*;
        fearless_simd::kernel!(
            #[inline(always)]
            fn narrow(avx2: Avx2, singles: __m256, toward: Toward) -> __m128i {
                match toward {
                    Toward::Nearest => _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(singles),
                    Toward::Zero => _mm256_cvtps_ph::<_MM_FROUND_TO_ZERO>(singles),
                    Toward::Up => _mm256_cvtps_ph::<_MM_FROUND_TO_POS_INF>(singles),
                    Toward::Down => _mm256_cvtps_ph::<_MM_FROUND_TO_NEG_INF>(singles),
                }
            }
        );
        let [first, second]: [__m256; 2] = bytemuck::cast(lanes);
        bytemuck::cast([narrow(self.0, first, toward), narrow(self.0, second, toward)])
    }
}
