//! Kernels that are plain loops over `f32` or `f64`, which the compiler turns into vector code.
//!
//! Such a loop has no branch that depends on its data, and calls nothing that is not inlined. For AVX2 the compiler makes
//! slow code of a condition that mixes lanes of two widths, or a lane with a truth value that is the same for the whole loop.
//! So a loop's options are masks and thresholds, and its summary is a union of bits.

use core::num::Wrapping;
use core::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use bytemuck::Pod;
use fearless_simd::{Simd, SimdFloat, SimdFloatElement, f32x16, f64x8};

/// Evaluates an expression in code for the widest vectors of a `fearless_simd::Level`. The named constant says whether
/// that level has a fused multiply-add.
///
/// On x86 the levels below AVX2 share one copy, in which plain loops differ too little to repay a second.
macro_rules! vectorized {
    ($level:expr, $fused:ident => $body:expr) => {{
        #[allow(unused_variables, reason = "most targets have one level")]
        let level: fearless_simd::Level = $level;
        match () {
            #[cfg(target_arch = "x86_64")]
            () if level.as_avx512().is_some() => $crate::vector::vectorized!(@on level.as_avx512(), $fused => $body),
            #[cfg(target_arch = "x86_64")]
            () if level.as_avx2().is_some() => $crate::vector::vectorized!(@on level.as_avx2(), $fused => $body),
            () => {
                #[allow(dead_code, reason = "not every loop multiplies")]
                const $fused: bool = cfg!(target_arch = "aarch64");
                $body
            }
        }
    }};
    (@on $token:expr, $fused:ident => $body:expr) => {{
        #[allow(dead_code, reason = "not every loop multiplies")]
        const $fused: bool = true;
        fearless_simd::Simd::vectorize($token.expect("it has this level"), #[inline(always)] move || $body)
    }};
}
pub(crate) use vectorized;

/// For an exponent in the normal range.
pub(crate) const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((f64::MAX_EXP - 1 + exponent) as u64) << (f64::MANTISSA_DIGITS - 1))
}

/// The host's `f32` or `f64`, as the lane of a plain loop. Every method is exact, or is correctly rounded.
pub(crate) trait Real:
    Pod
    + SimdFloatElement
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    type Word: Copy
        + Ord
        + Add<Output = Self::Word>
        + Sub<Output = Self::Word>
        + Not<Output = Self::Word>
        + BitAnd<Output = Self::Word>
        + BitOr<Output = Self::Word>
        + BitXor<Output = Self::Word>
        + Shl<usize, Output = Self::Word>
        + Shr<usize, Output = Self::Word>;
    /// Its bytes, which need no alignment.
    type Raw: Pod;
    /// 64 bytes of them, for a loop that the compiler would not turn into vector code.
    type Vector<S: Simd>: SimdFloat<S, Element = Self>;
    const PRECISION: u32;

    /// The nearest to a constant.
    fn of(value: f64) -> Self;
    fn bits(self) -> Self::Word;
    fn with_bits(bits: Self::Word) -> Self;
    fn magnitude(self) -> Self;
    fn signed_like(self, sign: Self) -> Self;
    fn root(self) -> Self;
    fn below(self) -> Self;
    fn above(self) -> Self;
    fn whole_part(self) -> Self;
    fn nearest_whole(self) -> Self;
    /// `self` × `factor` + `addend`, rounded once. It is slow on a level without the instruction.
    fn fused(self, factor: Self, addend: Self) -> Self;

    /// Knuth's sum to nearest, and its exact error unless the sum overflows.
    #[inline(always)]
    fn two_sum(self, other: Self) -> (Self, Self) {
        let sum = self + other;
        let from_other = sum - self;
        (sum, (self - (sum - from_other)) + (other - from_other))
    }

    /// `self` × `factor` - `near`, where `near` is close to the product. It is exact if the difference fits and nothing
    /// is near the ends of the range. Without a fused multiply-add, it takes Dekker's product of Veltkamp's halves.
    #[inline(always)]
    fn excess<const FUSED: bool>(self, factor: Self, near: Self) -> Self {
        if FUSED {
            return self.fused(factor, -near);
        }
        let halves = |value: Self| {
            let scaled = value * Self::of(((1_u64 << Self::PRECISION.div_ceil(2)) + 1) as f64);
            let high = scaled - (scaled - value);
            (high, value - high)
        };
        let ((a, b), (c, d), product) = (halves(self), halves(factor), self * factor);
        (product - near) + (a * c - product + a * d + b * c + b * d)
    }
}

/// Declares methods that the standard library has as instructions, and that a build without it takes from libm.
macro_rules! instructions {
    ($($name:ident($($operand:ident),*) = $standard:ident or $libm:ident;)+) => {$(
        #[inline(always)]
        fn $name(self, $($operand: Self),*) -> Self {
            #[cfg(feature = "std")]
            return self.$standard($($operand),*);
            #[cfg(not(feature = "std"))]
            return libm::Libm::<Self>::$libm(self, $($operand),*);
        }
    )+};
}

macro_rules! real {
    ($($float:ident $bits:ident $vector:ident),+) => {$(
        impl Real for $float {
            type Word = Wrapping<$bits>;
            type Raw = [u8; size_of::<$float>()];
            type Vector<S: Simd> = $vector<S>;
            const PRECISION: u32 = $float::MANTISSA_DIGITS;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn bits(self) -> Self::Word {
                Wrapping(self.to_bits())
            }

            #[inline(always)]
            fn with_bits(bits: Self::Word) -> Self {
                Self::from_bits(bits.0)
            }

            instructions! {
                magnitude() = abs or fabs;
                signed_like(sign) = copysign or copysign;
                root() = sqrt or sqrt;
                below() = floor or floor;
                above() = ceil or ceil;
                whole_part() = trunc or trunc;
                nearest_whole() = round_ties_even or rint;
                fused(factor, addend) = mul_add or fma;
            }
        }
    )+};
}
real!(f32 u32 f32x16, f64 u64 f64x8);
