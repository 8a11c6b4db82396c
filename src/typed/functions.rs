//! The methods of Rust's floats, under their Rust names.

use super::types::*;
use crate::scalar::{Context, Float, Rounded};

fn recip(context: Context, x: Float) -> Float {
    context.div(Float::from(1.0_f32), x).value
}

fn fract(context: Context, x: Float) -> Float {
    context.sub(x, context.trunc(x).value).value
}

/// Defines methods that are operations of `Context`.
macro_rules! operations {
    ($name:ident: $($(#[$doc:meta])+ $method:ident($($operand:ident),*) = $operation:ident;)+) => {
        impl $name {$(
            $(#[$doc])+
            #[inline]
            #[must_use]
            pub fn $method(self $(, $operand: Self)*) -> Self {
                Self::wrap(Self::CONTEXT.$operation(self.to_float() $(, $operand.to_float())*).value)
            }
        )+}
    };
}

macro_rules! basic {
    ($name:ident, $bits:ty) => {
        operations! { $name:
            /// The integer at or below this value.
            floor() = floor;
            /// The integer at or above this value.
            ceil() = ceil;
            /// The integer part.
            trunc() = trunc;
            /// The nearest integer, and in a tie the one further from zero.
            round() = round;
            /// The nearest integer, and in a tie the even one.
            round_ties_even() = roundeven;
            /// The next value above, as [`Context::next_up`] gives it.
            next_up() = next_up;
            /// The next value below, as [`Context::next_down`] gives it.
            next_down() = next_down;
            /// The next value toward `other`, as [`Context::nextafter`] gives it.
            nextafter(other) = nextafter;
            /// `self - other` if that is positive, or else 0.
            fdim(other) = fdim;
            /// `self * factor + addend`, rounded once.
            mul_add(factor, addend) = fma;
            /// The square root.
            sqrt() = sqrt;
        }

        impl $name {
            /// `1 / self`.
            #[inline]
            #[must_use]
            pub fn recip(self) -> Self {
                Self::wrap(recip(Self::CONTEXT, self.to_float()))
            }

            /// `self - self.trunc()`.
            #[inline]
            #[must_use]
            pub fn fract(self) -> Self {
                Self::wrap(fract(Self::CONTEXT, self.to_float()))
            }

            /// The lesser value. A NaN loses, and -0 is below +0.
            #[inline]
            #[must_use]
            pub fn min(self, other: Self) -> Self {
                self.choose(other, self.total_cmp(&other).is_le(), Context::minnum)
            }

            /// The greater value. A NaN loses, and -0 is below +0.
            #[inline]
            #[must_use]
            pub fn max(self, other: Self) -> Self {
                self.choose(other, self.total_cmp(&other).is_ge(), Context::maxnum)
            }

            #[inline(always)]
            fn choose(self, other: Self, is_first: bool, general: fn(Context, Float, Float) -> Rounded) -> Self {
                if self.is_nan() | other.is_nan() | Self::FORMAT.has_explicit_leading_bit() {
                    return Self::wrap(general(Self::CONTEXT, self.to_float(), other.to_float()).value);
                }
                if is_first { self } else { other }
            }

            /// The nearest value from `min` to `max`, or NaN for NaN.
            ///
            /// # Panics
            ///
            /// Unless `min <= max`, as [`f32::clamp`] does.
            #[inline]
            #[must_use]
            pub fn clamp(self, min: Self, max: Self) -> Self {
                assert!(min <= max, "min > max, or either is NaN");
                if self < min {
                    min
                } else if self > max {
                    max
                } else {
                    self
                }
            }
        }
    };
}

for_each_type!(all, basic);

#[cfg(feature = "math")]
macro_rules! elementary {
    ($name:ident, $bits:ty) => {
        operations! { $name:
            /// e to this power.
            exp() = exp;
            /// 2 to this power.
            exp2() = exp2;
            /// 10 to this power.
            exp10() = exp10;
            /// The logistic function, `1 / (1 + exp(-self))`.
            logistic() = logistic;
            /// e to this power, minus 1.
            exp_m1() = expm1;
            /// The natural logarithm.
            ln() = log;
            /// The natural logarithm of `1 + self`.
            ln_1p() = log1p;
            /// The logarithm to base 2.
            log2() = log2;
            /// The logarithm to base 10.
            log10() = log10;
            /// This value to a power.
            powf(exponent) = pow;
            /// The cube root.
            cbrt() = cbrt;
            /// The square root of `self² + other²`.
            hypot(other) = hypot;
            /// The sine of this many radians.
            sin() = sin;
            /// The cosine of this many radians.
            cos() = cos;
            /// The tangent of this many radians.
            tan() = tan;
            /// The arcsine, in radians.
            asin() = asin;
            /// The arccosine, in radians.
            acos() = acos;
            /// The arctangent, in radians.
            atan() = atan;
            /// The angle of the point (`x`, `self`), in radians.
            atan2(x) = atan2;
            /// The sine of this many half turns.
            sinpi() = sinpi;
            /// The cosine of this many half turns.
            cospi() = cospi;
            /// The tangent of this many half turns.
            tanpi() = tanpi;
            /// The arcsine, in half turns.
            asinpi() = asinpi;
            /// The arccosine, in half turns.
            acospi() = acospi;
            /// The arctangent, in half turns.
            atanpi() = atanpi;
            /// The angle of the point (`x`, `self`), in half turns.
            atan2pi(x) = atan2pi;
            /// The hyperbolic sine.
            sinh() = sinh;
            /// The hyperbolic cosine.
            cosh() = cosh;
            /// The hyperbolic tangent.
            tanh() = tanh;
            /// The inverse hyperbolic sine.
            asinh() = asinh;
            /// The inverse hyperbolic cosine.
            acosh() = acosh;
            /// The inverse hyperbolic tangent.
            atanh() = atanh;
            /// The error function.
            erf() = erf;
            /// 1 minus the error function.
            erfc() = erfc;
        }

        impl $name {
            /// This value to an integer power.
            #[inline]
            #[must_use]
            pub fn powi(self, exponent: i32) -> Self {
                Self::wrap(Self::CONTEXT.powi(self.to_float(), exponent.into()).value)
            }
        }
    };
}

#[cfg(feature = "math")]
for_each_type!(all, elementary);
