//! A second look at a stretch in which a direct kernel found results outside the ordinary range.
//!
//! It works on the stored words, so it takes 16 codes of 16 bits at a time. The quick look accepts the results that a
//! zero or an infinity makes exact. The full one also accepts those whose flags are known already, and writes the NaNs.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::kernel::Range;

/// A magnitude that no word has.
pub(super) const NEVER: u64 = u64::MAX;

/// What a look accepts. Each field is the bits of a magnitude, unless it says otherwise.
#[derive(Clone, Copy)]
pub(super) struct Accepted {
    pub infinity: u64,
    pub ordinary: Range,
    /// A result below the first of these is exact, and so is one below the second if an operand is zero.
    pub exact_below: [u64; 2],
    /// The infinity, or `NEVER`: for a result of an infinite operand, for a pole, and for an overflow.
    pub infinities: [u64; 3],
    /// The NaN operands up to this are not accepted.
    pub last_refused_nan: u64,
    /// A NaN result of operands that are numbers is accepted up to this.
    pub last_invalid: u64,
    /// The code of that NaN, and a mask of the bits that a NaN operand passes on in place of its bits.
    pub default_nan: u64,
    pub kept_nan: u64,
    /// All ones if the result for any NaN operand is the second operand.
    pub takes_second: u64,
}

/// Says whether every result is right, and raises no flag but inexact and those that are known.
pub(super) type Look = fn(Level, &Accepted, [&[u8]; 3], &mut [u8]) -> bool;

/// The quick look and the full one, for words of so many bits. They are signed, since every level compares those.
pub(super) fn looks(bits: u32) -> [Look; 2] {
    macro_rules! of {
        ($words:ident) => {{
            #[inline(always)]
            fn on<S: Simd, const FULL: bool>(simd: S, accepted: &Accepted, operands: [&[u8]; 3], results: &mut [u8]) -> bool {
                look::<S, S::$words, FULL>(simd, #[inline(always)] |word| S::$words::splat(simd, word as _), accepted, operands, results)
            }
            [
                |level, accepted, operands, results| dispatch!(level, simd => on::<_, false>(simd, accepted, operands, results)),
                |level, accepted, operands, results| dispatch!(level, simd => on::<_, true>(simd, accepted, operands, results)),
            ]
        }};
    }
    match bits {
        16 => of!(i16s),
        32 => of!(i32s),
        _ => of!(i64s),
    }
}

#[inline(always)]
fn load<S: Simd, V: SimdInt<S>>(simd: S, bytes: &[u8]) -> V {
    V::from_bytes(SimdBase::from_slice(simd, bytes))
}

#[inline(always)]
fn look<S: Simd, V: SimdInt<S>, const FULL: bool>(
    simd: S,
    splat: impl Fn(u64) -> V,
    accepted: &Accepted,
    [first, second, third]: [&[u8]; 3],
    results: &mut [u8],
) -> bool {
    let Accepted { ordinary: Range([least, most]), exact_below: [exact, exact_by_zero], infinities, .. } = *accepted;
    let (infinity, below, above) = (splat(accepted.infinity), splat(least.wrapping_sub(1)), splat(most + 1));
    let (zero, magnitudes, size) = (splat(0), splat(u64::MAX >> (65 - V::Element::BITS)), V::ByteVector::LEN);
    let operands = first.chunks_exact(size).zip(second.chunks_exact(size)).zip(third.chunks_exact(size));
    let mut are_right = V::Mask::splat(simd, true);
    for (((x, y), z), codes) in operands.zip(results.chunks_exact_mut(size)) {
        let [x, y, z, result] = [load::<S, V>(simd, x), load(simd, y), load(simd, z), load(simd, codes)];
        let [a, b, c, size] = [x & magnitudes, y & magnitudes, z & magnitudes, result & magnitudes];
        let (has_zero, is_small) = (a.min(b).simd_eq(zero), size.simd_lt(splat(exact_by_zero)));
        let mut is_right = size.simd_gt(below) & size.simd_lt(above) | has_zero & is_small;
        if !FULL {
            are_right &= is_right | a.max(b).simd_eq(infinity) & size.simd_eq(splat(infinities[0]));
            continue;
        }
        let [a_is_nan, b_is_nan, c_is_nan, is_nan] =
            [a.simd_gt(infinity), b.simd_gt(infinity), c.simd_gt(infinity), size.simd_gt(infinity)];
        let (has_nan, has_infinity) = (a_is_nan | b_is_nan | c_is_nan, a.simd_eq(infinity) | b.simd_eq(infinity));
        let if_finite = has_zero.select(splat(infinities[1]), splat(infinities[2]));
        is_right |= size.simd_eq((has_infinity | c.simd_eq(infinity)).select(splat(infinities[0]), if_finite));
        is_right |= size.simd_lt(splat(exact)) | b.simd_eq(infinity) & is_small;
        is_right |= is_nan & (has_nan | !size.simd_gt(splat(accepted.last_invalid)));
        // An `fma` of zero, an infinity and a NaN has rules of its own.
        let least_nan =
            a_is_nan.select(a, magnitudes).min(b_is_nan.select(b, magnitudes)).min(c_is_nan.select(c, magnitudes));
        are_right &=
            is_right & (!has_nan | least_nan.simd_gt(splat(accepted.last_refused_nan)) & !(has_zero & has_infinity));
        let (default, passed) = (splat(accepted.default_nan), a_is_nan.select(x, b_is_nan.select(y, z)));
        let passed = default ^ (default ^ passed) & splat(accepted.kept_nan);
        let nan = has_nan.select(passed ^ (passed ^ y) & splat(accepted.takes_second), default);
        is_nan.select(nan, result).to_bytes().store_slice(codes);
    }
    are_right.all_true()
}
