//! Taking a code apart into sign, significand and exponent.

use super::{Context, Float};
use crate::format::{NanEncoding, low_bits};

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

/// A normal value in one machine word, worth `significand` × 2^`exponent`.
#[derive(Clone, Copy)]
pub(crate) struct Normal {
    pub negative: bool,
    /// Has exactly as many bits as the format's precision.
    pub significand: u64,
    pub exponent: i32,
}

impl Float {
    /// The quick way apart, for the common case: a normal value, below the top binade, of a format
    /// of up to 64 bits. For other values it may give `None`, and `unpack` has the answer.
    #[inline(always)]
    pub(crate) const fn unpack_normal(self) -> Option<Normal> {
        let format = self.format();
        if format.bits() > 64 || format.has_explicit_leading_bit() {
            return None;
        }
        let code = self.to_bits() as u64;
        let upper = code >> format.fraction_bits();
        let field = upper & ((1 << format.exponent_bits()) - 1);
        if field == 0 || field >= format.top_field() as u64 {
            return None;
        }
        Some(Normal {
            negative: upper != field,
            significand: code - ((upper - 1) << format.fraction_bits()),
            exponent: field as i32 - format.bias() - format.fraction_bits() as i32,
        })
    }

    #[inline]
    pub(crate) const fn unpack(self) -> Unpacked {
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
