//! The traits of num-traits, for the types whose formats have what each needs.

use alloc::format;
use core::num::FpCategory;

use num_traits::float::FloatCore;
use num_traits::{
    AsPrimitive, Bounded, FromBytes, FromPrimitive, MulAdd, Num, NumCast, One, Signed, ToBytes, ToPrimitive, Zero,
};

use super::types::*;
use super::working;
use crate::error::{Error, ErrorKind};
use crate::format::{Format, Round};
use crate::scalar::{Context, Flags, Float, Rounded};
use crate::vector::in_default_state;

fn in_range<T>(integer: Rounded<T>) -> Option<T> {
    (!integer.flags.contains(Flags::INVALID)).then_some(integer.value)
}

fn signed<T: TryFrom<i128>>(x: Float) -> Option<T> {
    in_range(x.to_signed(128, Round::TowardZero))?.try_into().ok()
}

fn unsigned<T: TryFrom<u128>>(x: Float) -> Option<T> {
    in_range(x.to_unsigned(128, Round::TowardZero))?.try_into().ok()
}

/// Rounds any primitive number once: an integer that `f64` may not hold does not pass through it.
fn cast(context: Context, number: &impl ToPrimitive) -> Option<Float> {
    let is_large = |double: f64| double.abs() >= (1_u64 << f64::MANTISSA_DIGITS) as f64;
    let (double, large) = in_default_state(|| number.to_f64().map(|double| (double, is_large(double))))?;
    let integer = || {
        let signed = number.to_i128().map(|integer| context.from_signed(integer));
        signed.or_else(|| number.to_u128().map(|integer| context.from_unsigned(integer)))
    };
    Some(large.then(integer).flatten().unwrap_or_else(|| context.convert(double.into())).value)
}

fn parse(context: Context, text: &str, radix: u32) -> Result<Float, Error> {
    if radix != 10 {
        let message = format!("floats are read in radix 10, not {radix}; a hex float such as 0x1.8p3 needs no radix");
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    Ok(context.parse(text)?.value)
}

/// Significand, exponent and sign. A significand of over 64 bits loses its lowest ones. Infinity and NaN
/// give 2^(emax + 1), as infinity does in `f64`.
fn integer_decode(x: Float) -> (u64, i16, i8) {
    let format = x.format();
    let beyond = (false, 1 << format.fraction_bits(), format.max_exponent() + 1 - format.fraction_bits() as i32);
    let (_, significand, exponent) = x.decompose().unwrap_or(beyond);
    let excess = 64_u32.saturating_sub(significand.leading_zeros());
    ((significand >> excess) as u64, (exponent + excess as i32) as i16, if x.is_sign_negative() { -1 } else { 1 })
}

fn degrees_per_radian() -> Float {
    Context::new(Format::F128).div(180.0_f32.into(), F128::PI.into()).value
}

fn log(context: Context, x: Float, base: Float) -> Float {
    let wide = working(context.format());
    context.div(wide.log2(x).value, wide.log2(base).value).value
}

/// Defines the methods of a trait, each by one expression.
macro_rules! methods {
    ($(fn $method:ident($($parameters:tt)*) -> $output:ty = $body:expr;)+) => {$(
        #[inline]
        fn $method($($parameters)*) -> $output {
            $body
        }
    )+};
}

/// Defines the methods of a trait by the inherent methods of the same names.
macro_rules! forward {
    ($output:ty: $($method:ident($($operand:ident),*))+) => {$(
        #[inline]
        fn $method(self $(, $operand: Self)*) -> $output {
            Self::$method(self $(, $operand)*)
        }
    )+};
}

macro_rules! as_primitive {
    ($($from:ty => $to:ty = $convert:expr;)+) => {$(
        impl AsPrimitive<$to> for $from {
            methods! { fn as_(self) -> $to = $convert(self); }
        }
    )+};
}

/// As Rust's `as`: toward zero and saturating, and to nearest on the way back.
macro_rules! as_integers {
    ($name:ident: $($integer:ident)+ = $to:ident $from:ident) => {
        as_primitive! {$(
            $name => $integer = |x: $name| x.to_float().$to($integer::BITS, Round::TowardZero).value as $integer;
            $integer => $name = |n: $integer| $name::wrap($name::CONTEXT.$from(n as _).value);
        )+}
    };
}

as_primitive! {
    F16 => BF16 = |x: F16| BF16::from_f32(x.to_f32());
    BF16 => F16 = |x: BF16| F16::from_f32(x.to_f32());
}

macro_rules! conversions {
    ($name:ident, $bits:ty) => {
        impl ToPrimitive for $name {
            methods! {
                fn to_i64(&self) -> Option<i64> = signed(self.to_float());
                fn to_i128(&self) -> Option<i128> = signed(self.to_float());
                fn to_u64(&self) -> Option<u64> = unsigned(self.to_float());
                fn to_u128(&self) -> Option<u128> = unsigned(self.to_float());
                fn to_f32(&self) -> Option<f32> = Some(Self::to_f32(*self));
                fn to_f64(&self) -> Option<f64> = Some(Self::to_f64(*self));
            }
        }

        impl FromPrimitive for $name {
            methods! {
                fn from_i64(n: i64) -> Option<Self> = Self::from_i128(n.into());
                fn from_i128(n: i128) -> Option<Self> = Some(Self::wrap(Self::CONTEXT.from_signed(n).value));
                fn from_u64(n: u64) -> Option<Self> = Self::from_u128(n.into());
                fn from_u128(n: u128) -> Option<Self> = Some(Self::wrap(Self::CONTEXT.from_unsigned(n).value));
                fn from_f32(n: f32) -> Option<Self> = Some(Self::from_f32(n));
                fn from_f64(n: f64) -> Option<Self> = Some(Self::from_f64(n));
            }
        }

        impl NumCast for $name {
            fn from<T: ToPrimitive>(number: T) -> Option<Self> {
                cast(Self::CONTEXT, &number).map(Self::wrap)
            }
        }

        as_primitive! {
            $name => $name = core::convert::identity;
            $name => f32 = $name::to_f32;
            $name => f64 = $name::to_f64;
            f32 => $name = $name::from_f32;
            f64 => $name = $name::from_f64;
        }

        as_integers!($name: i8 i16 i32 i64 isize = to_signed from_signed);
        as_integers!($name: u8 u16 u32 u64 usize = to_unsigned from_unsigned);

        impl ToBytes for $name {
            type Bytes = [u8; size_of::<$bits>()];
            methods! {
                fn to_be_bytes(&self) -> Self::Bytes = Self::to_be_bytes(*self);
                fn to_le_bytes(&self) -> Self::Bytes = Self::to_le_bytes(*self);
            }
        }

        impl FromBytes for $name {
            type Bytes = [u8; size_of::<$bits>()];
            methods! {
                fn from_be_bytes(bytes: &Self::Bytes) -> Self = Self::from_be_bytes(*bytes);
                fn from_le_bytes(bytes: &Self::Bytes) -> Self = Self::from_le_bytes(*bytes);
            }
        }

        impl Bounded for $name {
            methods! {
                fn min_value() -> Self = Self::MIN;
                fn max_value() -> Self = Self::MAX;
            }
        }

        impl MulAdd for $name {
            type Output = Self;
            forward!(Self: mul_add(factor, addend));
        }
    };
}

macro_rules! one {
    ($name:ident, $bits:ty) => {
        impl One for $name {
            methods! { fn one() -> Self = Self::ONE; }
        }
    };
}

macro_rules! number {
    ($name:ident, $bits:ty) => {
        impl Zero for $name {
            methods! {
                fn zero() -> Self = Self::ZERO;
                fn is_zero(&self) -> bool = self.to_float().is_zero();
            }
        }

        impl Num for $name {
            type FromStrRadixErr = Error;
            methods! {
                fn from_str_radix(text: &str, radix: u32) -> Result<Self, Error> =
                    parse(Self::CONTEXT, text, radix).map(Self::wrap);
            }
        }
    };
}

macro_rules! signed_number {
    ($name:ident, $bits:ty) => {
        impl Signed for $name {
            methods! {
                fn abs(&self) -> Self = Self::abs(*self);
                fn abs_sub(&self, other: &Self) -> Self = if self <= other { Self::ZERO } else { self - other };
                fn signum(&self) -> Self = Self::signum(*self);
                fn is_positive(&self) -> bool = self.is_sign_positive();
                fn is_negative(&self) -> bool = self.is_sign_negative();
            }
        }
    };
}

/// The methods that `FloatCore` and `Float` share.
macro_rules! float_core {
    () => {
        methods! {
            fn nan() -> Self = Self::NAN;
            fn infinity() -> Self = Self::INFINITY;
            fn neg_infinity() -> Self = Self::NEG_INFINITY;
            fn neg_zero() -> Self = Self::NEG_ZERO;
            fn min_value() -> Self = Self::MIN;
            fn max_value() -> Self = Self::MAX;
            fn min_positive_value() -> Self = Self::MIN_POSITIVE;
            fn epsilon() -> Self = Self::EPSILON;
            fn powi(self, exponent: i32) -> Self = Self::powi(self, exponent);
            fn to_degrees(self) -> Self = Self::wrap(Self::CONTEXT.mul(self.into(), degrees_per_radian()).value);
            fn to_radians(self) -> Self = Self::wrap(Self::CONTEXT.div(self.into(), degrees_per_radian()).value);
            fn integer_decode(self) -> (u64, i16, i8) = integer_decode(self.into());
        }
        forward!(FpCategory: classify());
        forward!(bool: is_nan() is_infinite() is_finite() is_normal() is_sign_positive() is_sign_negative());
        forward!(Self: floor() ceil() round() trunc() fract() abs() signum() recip() min(other) max(other));
    };
}

macro_rules! float {
    ($name:ident, $bits:ty) => {
        impl FloatCore for $name {
            float_core!();
        }

        impl num_traits::Float for $name {
            float_core!();
            forward!(Self: copysign(sign) mul_add(factor, addend) sqrt() cbrt() hypot(other) powf(exponent));
            forward!(Self: exp() exp2() exp_m1() ln() ln_1p() log2() log10());
            forward!(Self: sin() cos() tan() asin() acos() atan() atan2(x) sinh() cosh() tanh() asinh() acosh() atanh());
            methods! {
                fn log(self, base: Self) -> Self = Self::wrap(log(Self::CONTEXT, self.into(), base.into()));
                fn abs_sub(self, other: Self) -> Self = Signed::abs_sub(&self, &other);
                fn sin_cos(self) -> (Self, Self) = (self.sin(), self.cos());
            }
        }
    };
}

for_each_type!(all, conversions);
for_each_type!(one, one);
for_each_type!(number, number);
for_each_type!(signed_number, signed_number);
for_each_type!(float, float);
