//! What needs only a code's bits: classes, signs and order. None of it has a branch, but in a format whose leading bit is stored.

use core::cmp::Ordering;
use core::num::FpCategory;

use super::types::*;
use crate::format::NanEncoding;
use crate::scalar::Class;

macro_rules! by_codes {
    ($name:ident, $bits:ty) => {
        impl $name {
            const SIGN: $bits = Self::FORMAT.sign_mask() as $bits;
            const LARGEST: $bits = Self::FORMAT.largest_magnitude() as $bits;
            /// Whether a code is a sign and a magnitude, and nothing else.
            const IS_PLAIN: bool = !Self::FORMAT.has_explicit_leading_bit();
            /// Whether the code of -0 is the NaN.
            const HAS_LONE_NAN: bool = matches!(Self::FORMAT.nan_encoding(), NanEncoding::NegativeZero);

            #[inline(always)]
            const fn magnitude(self) -> $bits {
                self.to_bits() & !Self::SIGN
            }

            /// Whether this is a NaN.
            #[inline(always)]
            pub const fn is_nan(self) -> bool {
                match Self::IS_PLAIN {
                    true if Self::HAS_LONE_NAN => self.to_bits() == Self::SIGN,
                    true => self.magnitude() > Self::LARGEST + Self::FORMAT.has_infinity() as $bits,
                    false => self.to_float().is_nan(),
                }
            }

            /// Whether this is an infinity.
            #[inline(always)]
            pub const fn is_infinite(self) -> bool {
                Self::FORMAT.has_infinity() && self.magnitude() == const { Self::FORMAT.beyond_code(false) as $bits }
            }

            /// Whether this is neither an infinity nor a NaN.
            #[inline(always)]
            pub const fn is_finite(self) -> bool {
                !self.is_nan() & !self.is_infinite()
            }

            /// Whether this is finite, with full precision.
            #[inline(always)]
            pub const fn is_normal(self) -> bool {
                self.is_finite()
                    & (self.magnitude()
                        >= const { (Self::FORMAT.lowest_field() as $bits) << Self::FORMAT.fraction_bits() })
            }

            /// Whether this is nonzero, and below the smallest normal value.
            #[inline(always)]
            pub const fn is_subnormal(self) -> bool {
                self.is_finite() & !self.is_normal() & (self.magnitude() != 0)
            }

            /// What kind of value this is.
            #[inline]
            pub const fn classify(self) -> FpCategory {
                match () {
                    () if self.is_nan() => FpCategory::Nan,
                    () if self.is_infinite() => FpCategory::Infinite,
                    () if self.is_normal() => FpCategory::Normal,
                    () if self.is_subnormal() => FpCategory::Subnormal,
                    () => FpCategory::Zero,
                }
            }

            /// Whether this is a signalling NaN.
            #[inline]
            pub const fn is_signalling(self) -> bool {
                matches!(self.to_float().class(), Class::SignallingNan)
            }

            /// Whether the sign is negative, also for zeros and NaNs.
            #[inline(always)]
            #[allow(clippy::bad_bit_mask, reason = "an unsigned format has no sign bit")]
            pub const fn is_sign_negative(self) -> bool {
                (self.to_bits() & Self::SIGN != 0) & !(Self::HAS_LONE_NAN && self.is_nan())
            }

            /// Whether the sign is positive, also for zeros and NaNs.
            #[inline(always)]
            pub const fn is_sign_positive(self) -> bool {
                !self.is_sign_negative()
            }

            #[inline(always)]
            pub(super) const fn with_sign(self, negative: bool) -> Self {
                let signed = Self::from_bits(self.magnitude() | if negative { Self::SIGN } else { 0 });
                if Self::HAS_LONE_NAN && self.magnitude() == 0 { self } else { signed }
            }

            /// The magnitude.
            #[inline(always)]
            #[must_use]
            pub const fn abs(self) -> Self {
                self.with_sign(false)
            }

            /// This magnitude with the sign of `sign`.
            #[inline(always)]
            #[must_use]
            pub const fn copysign(self, sign: Self) -> Self {
                self.with_sign(sign.is_sign_negative())
            }

            /// 1 with this value's sign, or NaN for NaN.
            #[inline]
            #[must_use]
            pub const fn signum(self) -> Self {
                let one = const { Self::from_f64(1.0) };
                if self.is_nan() { Self::from_float(self.to_float()) } else { one.copysign(self) }
            }

            /// A number that is in the order of the values, and is the same for both zeros. It means nothing for NaN.
            #[inline(always)]
            #[allow(clippy::bad_bit_mask, reason = "an unsigned format has no sign bit")]
            const fn rank(self) -> $bits {
                if self.to_bits() & Self::SIGN != 0 {
                    Self::SIGN - self.magnitude()
                } else {
                    Self::SIGN | self.magnitude()
                }
            }

            /// IEEE 754's total order, as [`Float::total_cmp`](crate::Float::total_cmp) gives it.
            #[inline(always)]
            pub fn total_cmp(&self, other: &Self) -> Ordering {
                let key = |it: &Self| match Self::HAS_LONE_NAN {
                    true if it.is_nan() => <$bits>::MAX,
                    true => it.rank().wrapping_sub(1),
                    false => {
                        it.to_bits() ^ Self::SIGN ^ if it.is_sign_negative() { Self::SIGN.wrapping_sub(1) } else { 0 }
                    }
                };
                if Self::IS_PLAIN { key(self).cmp(&key(other)) } else { self.to_float().total_cmp(other.to_float()) }
            }

            /// Whether neither is NaN, and their order passes a test.
            #[inline(always)]
            fn stands(self, other: Self, test: fn(Ordering) -> bool) -> bool {
                match Self::IS_PLAIN {
                    true => !self.is_nan() & !other.is_nan() & test(self.rank().cmp(&other.rank())),
                    false => self.to_float().compare(other.to_float()).is_some_and(test),
                }
            }
        }

        impl PartialEq for $name {
            relations!(eq = is_eq);
        }

        impl PartialOrd for $name {
            #[inline(always)]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                match Self::IS_PLAIN {
                    true => (!self.is_nan() & !other.is_nan()).then_some(self.rank().cmp(&other.rank())),
                    false => self.to_float().compare(other.to_float()),
                }
            }

            relations!(lt = is_lt, le = is_le, gt = is_gt, ge = is_ge);
        }
    };
}

macro_rules! relations {
    ($($method:ident = $test:ident),+) => {$(
        #[inline(always)]
        fn $method(&self, other: &Self) -> bool {
            self.stands(*other, Ordering::$test)
        }
    )+};
}

for_each_type!(all, by_codes);
