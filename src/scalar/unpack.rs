//! Taking a code apart into sign, significand and exponent.

use super::{Context, Float};
use crate::format::{NanEncoding, low_bits, low_word_bits};

#[derive(Clone, Copy)]
pub(crate) struct Unpacked {
    pub negative: bool,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Zero,
    /// Worth `significand` × 2^`exponent`, where `exponent` is that of the last place.
    Finite {
        significand: u128,
        exponent: i32,
    },
    Infinite,
    /// `payload` is the fraction, left-aligned.
    Nan {
        signalling: bool,
        payload: u128,
    },
}

/// A normal value in one machine word or two, worth `significand` × 2^`exponent`.
#[derive(Clone, Copy)]
pub(crate) struct Normal<W = u64> {
    pub negative: bool,
    /// Has its top bit set.
    pub significand: W,
    pub exponent: i32,
}

/// Marks a branch as seldom taken, so that the compiler tests for it alone and lays it out of the way.
#[cold]
#[inline(always)]
pub(super) const fn rarely() {}

impl Float {
    /// The quick way apart, for the values of `Format::is_plain_field`. For the rest, `unpack` has the answer.
    #[inline(always)]
    pub(crate) const fn unpack_normal(self) -> Option<Normal> {
        let (format, code) = (self.format(), self.to_bits() as u64);
        let upper = code.wrapping_shr(format.fraction_bits());
        let field = upper & low_word_bits(format.exponent_bits());
        if !format.is_plain_field(field as i32) {
            rarely();
            return None;
        }
        // The leading bit takes the place of the field's lowest.
        let significand = code.wrapping_shl(format.precision().wrapping_neg()) | 1 << 63;
        Some(Normal { negative: upper != field, significand, exponent: field as i32 - format.bias() - 63 })
    }

    /// As `unpack_normal`, for the values of `Format::is_wide_field`.
    #[inline(always)]
    pub(super) const fn unpack_wide(self) -> Option<Normal<u128>> {
        let (format, code) = (self.format(), self.to_bits());
        let upper = ((code >> 64) as u64).wrapping_shr(format.fraction_bits());
        let field = upper & low_word_bits(format.exponent_bits());
        if !format.is_wide_field(field as i32) {
            return None;
        }
        let significand = code << (format.precision().wrapping_neg() % 64) | 1 << 127;
        Some(Normal { negative: upper != field, significand, exponent: field as i32 - format.bias() - 127 })
    }

    #[inline]
    pub(crate) const fn unpack(self) -> Unpacked {
        let (format, code) = (self.format(), self.to_bits());
        let upper = (code >> format.fraction_bits()) as i32;
        let field = upper & low_bits(format.exponent_bits()) as i32;
        if field == 0 || field >= format.top_field() || format.has_explicit_leading_bit() {
            return self.unpack_extreme();
        }
        let fraction_mask = low_bits(format.fraction_bits());
        let (significand, exponent) =
            (code & fraction_mask | (fraction_mask + 1), field - format.bias() - format.fraction_bits() as i32);
        Unpacked { negative: upper != field, kind: Kind::Finite { significand, exponent } }
    }

    /// Takes any code apart. Only the lowest and highest binades, and explicit leading bits, need this.
    const fn unpack_extreme(self) -> Unpacked {
        let (format, code) = (self.format(), self.to_bits());
        let fraction_bits = format.fraction_bits();
        let negative = code & format.sign_mask() != 0;
        let fraction = code & low_bits(fraction_bits);
        let mut field = (code & !format.sign_mask()) >> fraction_bits;
        if format.has_explicit_leading_bit() {
            let leading = field & 1;
            field >>= 1;
            if leading == 0 && field != 0 {
                // An unnormal, a pseudo-infinity or a pseudo-NaN.
                let payload = fraction << (128 - fraction_bits);
                return Unpacked { negative, kind: Kind::Nan { signalling: true, payload } };
            }
            if field == 0 {
                // A pseudo-denormal has the value of the lowest normal binade.
                field = leading;
            }
        }
        let magnitude = field << fraction_bits | fraction;
        let last_place = format.min_exponent() - fraction_bits as i32;
        let kind = if magnitude > format.largest_magnitude() {
            if format.has_infinity() && magnitude == format.largest_magnitude() + 1 {
                Kind::Infinite
            } else if matches!(format.nan_encoding(), NanEncoding::Ieee) {
                let payload = fraction << (128 - fraction_bits);
                Kind::Nan { signalling: payload >> 127 == 0, payload }
            } else {
                Kind::Nan { signalling: false, payload: 0 }
            }
        } else if field as i32 >= format.lowest_field() {
            let exponent = last_place + field as i32 - format.lowest_field();
            Kind::Finite { significand: fraction | 1 << fraction_bits, exponent }
        } else if fraction != 0 {
            Kind::Finite { significand: fraction, exponent: last_place }
        } else if negative && !format.has_negative_zero() {
            return Unpacked { negative: false, kind: Kind::Nan { signalling: false, payload: 0 } };
        } else {
            Kind::Zero
        };
        Unpacked { negative, kind }
    }
}

impl Context {
    /// As `unpack_normal`, for an operand in the context's own format. That is the usual case, and in it the
    /// operands and the result share the work of reading the format.
    #[inline(always)]
    pub(super) const fn own_normal(self, value: Float) -> Option<Normal> {
        if !value.format().equals(self.format()) {
            rarely();
            return None;
        }
        Float::from_code(self.format(), value.to_bits()).unpack_normal()
    }

    /// As `unpack_normal`, but also for subnormals and the top binade, with no branch that tells them from other values.
    #[inline(always)]
    pub(super) const fn finite_word(self, value: Float) -> Option<Normal> {
        let (format, code) = (value.format(), value.to_bits() as u64);
        let magnitude = code & format.magnitude_mask() as u64;
        let has_subnormals = format.has_zero() && !self.subnormals().flushes_inputs();
        let least = if has_subnormals { 1 } else { 1_u64.wrapping_shl(format.fraction_bits()) };
        if !format.is_plain() || magnitude < least || magnitude > format.largest_magnitude() as u64 {
            return None;
        }
        // Subnormals are spaced as the values of field 1. Taking off the field less 1 leaves a normal value's leading bit.
        let steps = magnitude.wrapping_shr(format.fraction_bits()).saturating_sub(1);
        let significand = magnitude - steps.wrapping_shl(format.fraction_bits());
        let zeros = significand.leading_zeros();
        let exponent = steps as i32 + 1 - format.bias() - format.fraction_bits() as i32 - zeros as i32;
        Some(Normal { negative: code != magnitude, significand: significand << zeros, exponent })
    }

    /// `unpack_wide` of both. Operands in the context's own format share the work of reading it.
    #[inline(always)]
    pub(super) fn wide_pair(self, a: Float, b: Float) -> Option<(Normal<u128>, Normal<u128>)> {
        let own = |value: Float| Float::from_code(self.format(), value.to_bits());
        if a.format() == self.format() && b.format() == self.format() {
            return Some((own(a).unpack_wide()?, own(b).unpack_wide()?));
        }
        rarely();
        Some((a.unpack_wide()?, b.unpack_wide()?))
    }

    /// Takes an operand apart, flushing a subnormal if this context says so.
    #[inline]
    pub(crate) const fn operand(self, value: Float) -> Unpacked {
        let unpacked = value.unpack();
        match unpacked.kind {
            Kind::Finite { significand, .. }
                if self.subnormals().flushes_inputs() && significand >> value.format().fraction_bits() == 0 =>
            {
                Unpacked { negative: unpacked.negative, kind: Kind::Zero }
            }
            _ => unpacked,
        }
    }
}
