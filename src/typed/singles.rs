//! Between codes and the host's `f32`, without a branch, so that a caller's loop over typed floats becomes vector code.
//!
//! The format is a constant in every call. A NaN's bits are always set here, and never left to the host. The rest assumes
//! the default float state, as Rust's own floats do.

use crate::format::{Format, NanEncoding, Parity};

const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
const BIAS: i32 = f32::MAX_EXP - 1;
const SIGN: u32 = 1 << 31;
const INFINITY: u32 = f32::INFINITY.to_bits();
const QUIET: u32 = 1 << (FRACTION_BITS - 1);

/// Whether these functions take the format: it has a sign and a zero, and is the top of an `f32` or lies well inside one.
pub(super) const fn takes(format: Format) -> bool {
    let is_inside = format.min_exponent() > -64 && format.max_exponent() < 64 && matches!(format.precision(), 2..=21);
    let is_ordinary = format.is_signed() && format.has_zero() && !format.has_explicit_leading_bit();
    is_ordinary
        && matches!(format.parity(), Parity::Significand)
        && (is_inside || format.is_truncated_f32() && format.bits() < 30)
}

/// Whether an `f32` sum, product or quotient of two values rounds into the format as the exact one does. That needs twice
/// the precision and two bits more, and twice the precision among the subnormals of `f32`.
pub(super) const fn has_arithmetic(format: Format) -> bool {
    takes(format) && format.precision() <= if format.is_truncated_f32() { 8 } else { 11 }
}

#[inline(always)]
const fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((BIAS + exponent) as u32) << FRACTION_BITS)
}

/// The value of a code. A NaN gives some NaN.
#[inline(always)]
pub(super) const fn value(format: Format, code: u32) -> f32 {
    let shift = FRACTION_BITS - format.fraction_bits();
    if format.is_truncated_f32() {
        return f32::from_bits(code << shift);
    }
    let (magnitude, largest) = ((code & format.magnitude_mask() as u32) as i32, format.largest_magnitude() as i32);
    let normal = ((magnitude as u32) << shift).wrapping_add(((BIAS - format.bias()) as u32) << FRACTION_BITS);
    let subnormal = magnitude as f32 * power_of_two(format.min_exponent() - format.fraction_bits() as i32);
    let mut bits = if magnitude < 1 << format.fraction_bits() { subnormal.to_bits() } else { normal };
    let sign = code << (32 - format.bits()) & SIGN;
    if matches!(format.nan_encoding(), NanEncoding::Ieee) {
        bits |= if magnitude > largest { INFINITY } else { 0 };
    } else if format.has_infinity() {
        bits = if magnitude > largest + 1 {
            INFINITY | QUIET
        } else if magnitude > largest {
            INFINITY
        } else {
            bits
        };
    } else if format.has_nan() {
        bits = if magnitude > largest { INFINITY | QUIET } else { bits };
    }
    let is_lone_nan = matches!(format.nan_encoding(), NanEncoding::NegativeZero) && code == format.sign_mask() as u32;
    f32::from_bits(if is_lone_nan { INFINITY | QUIET } else { bits | sign })
}

/// As `value`, with a NaN as `Context::convert` gives it.
#[inline(always)]
pub(super) const fn to_f32(format: Format, code: u32) -> f32 {
    let value = value(format, code);
    f32::from_bits(value.to_bits() | if value.is_nan() { QUIET } else { 0 })
}

#[inline(always)]
pub(super) const fn to_f64(format: Format, code: u32) -> f64 {
    let (value, bits) = (value(format, code), value(format, code).to_bits() as u64);
    let nan = bits >> 31 << 63 | 0x7FF8 << 48 | (bits & (2 * QUIET as u64 - 1)) << 29;
    if value.is_nan() { f64::from_bits(nan) } else { value as f64 }
}

/// The nearest code, unless the value is NaN.
#[inline(always)]
pub(super) const fn rounded(format: Format, value: f32) -> u32 {
    let (shift, bits) = (FRACTION_BITS - format.fraction_bits(), value.to_bits());
    // This is half a last place, or one less if the kept bits are even.
    let nudge = (1 << (shift - 1)) - 1 + (bits >> shift & 1);
    if format.is_truncated_f32() {
        return bits.wrapping_add(nudge) >> shift;
    }
    // Every magnitude from this one on has the code that lies beyond the largest value.
    let beyond = (format.largest_magnitude() as u32 + (format.has_nan() || format.has_infinity()) as u32) << shift;
    let rebias = ((BIAS - format.bias()) as u32) << FRACTION_BITS;
    let (size, limit) = (value.abs(), f32::from_bits(beyond + rebias));
    let size = if size < limit { size } else { limit };
    let normal = size.to_bits().wrapping_sub(rebias).wrapping_add(nudge) >> shift;
    // In the sum with this, the last place is that of the subnormals.
    let anchor = power_of_two(format.min_exponent() + shift as i32);
    let subnormal = (size + anchor).to_bits().wrapping_sub(anchor.to_bits());
    let magnitude = if size < power_of_two(format.min_exponent()) { subnormal } else { normal };
    let sign = (bits & SIGN) >> (32 - format.bits());
    if format.has_negative_zero() || magnitude != 0 { magnitude | sign } else { 0 }
}

/// The code for the NaN with these bits of an `f32`.
#[inline(always)]
const fn nan(format: Format, bits: u32) -> u32 {
    let (default, sign) = (format.nan_code(false, 0) as u32, (bits & SIGN) >> (32 - format.bits()));
    match format.nan_encoding() {
        NanEncoding::Ieee if format.is_truncated_f32() => bits >> (32 - format.bits()) | default,
        NanEncoding::Ieee => default | sign | (bits & (2 * QUIET - 1)) >> (FRACTION_BITS - format.fraction_bits()),
        NanEncoding::AllOnes => default | sign,
        NanEncoding::NegativeZero | NanEncoding::None => default,
    }
}

#[inline(always)]
pub(super) const fn from_f32(format: Format, value: f32) -> u32 {
    if value.is_nan() { nan(format, value.to_bits()) } else { rounded(format, value) }
}

/// Rounds to odd into `f32` first, which changes no later rounding.
#[inline(always)]
pub(super) const fn from_f64(format: Format, value: f64) -> u32 {
    let (nearest, bits) = (value as f32, value.to_bits());
    let (near, size) = ((nearest as f64).abs(), value.abs());
    let odd = nearest.to_bits().wrapping_sub((near > size) as u32) | (near != size) as u32;
    let as_nan = (bits >> 32) as u32 & SIGN | (bits >> 29) as u32 & !SIGN;
    if value.is_nan() { nan(format, as_nan) } else { rounded(format, f32::from_bits(odd)) }
}
