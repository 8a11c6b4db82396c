//! The traits of the crate rustc_apfloat, with its statuses, so that code which is generic over them runs unchanged.
//!
//! Those traits have `+` give a status too, so they are on a wrapper. The aliases have the names of `rustc_apfloat::ieee`.
//!
//! ```
//! use everyfloat::apfloat::{Half, Single};
//! use rustc_apfloat::{Float, FloatConvert, Status};
//!
//! let third = "1".parse::<Single>().unwrap() / Single::from_u128(3).value;
//! let mut loses_info = false;
//! let half: Half = third.value.convert(&mut loses_info).value;
//! assert_eq!((third.status, half.to_bits(), loses_info), (Status::INEXACT, 0x3555, true));
//! ```

use alloc::format;
use alloc::string::String;
use core::cmp::Ordering;
use core::marker::PhantomData;
use core::{fmt, ops};

use rustc_apfloat::{
    Category, ExpInt, Float as _, FloatConvert, IEK_INF, IEK_NAN, IEK_ZERO, ParseError, Status, StatusAnd,
};

use super::types::*;
use crate::format::{Format, NanEncoding, Round, low_bits};
use crate::scalar::{Class, Context, Flags, Float, Rounded};
use crate::text::{Body, Decimal, Literal};

/// A type whose format has both zeros and a NaN, as the traits assume.
pub trait Semantics: Copy + 'static {
    /// That format.
    const FORMAT: Format;
}

/// A value in the format of `T`, with the traits `Float` and `FloatConvert` of rustc_apfloat.
#[derive(Clone, Copy)]
pub struct Apfloat<T>(u128, PhantomData<T>);

macro_rules! aliases {
    ($($alias:ident = $type:ident $format:ident),+) => {$(
        impl Semantics for $type {
            const FORMAT: Format = Format::$format;
        }

        #[doc = concat!("A value of [`Format::", stringify!($format), "`].")]
        pub type $alias = Apfloat<$type>;
    )+};
}
aliases!(Float8E3M4 = F8E3M4 F8E3M4, Float8E4M3 = F8E4M3 F8E4M3, Float8E4M3FN = F8E4M3FN F8E4M3FN, Float8E5M2 = F8E5M2 F8E5M2);
aliases!(BFloat = BF16 BF16, Half = F16 F16, FloatTF32 = TF32 TF32, Single = f32 F32, Double = f64 F64);
aliases!(X87DoubleExtended = F80 F80, Quad = F128 F128);

const fn mode(round: rustc_apfloat::Round) -> Round {
    match round {
        rustc_apfloat::Round::NearestTiesToEven => Round::NearestEven,
        rustc_apfloat::Round::TowardPositive => Round::Up,
        rustc_apfloat::Round::TowardNegative => Round::Down,
        rustc_apfloat::Round::TowardZero => Round::TowardZero,
        rustc_apfloat::Round::NearestTiesToAway => Round::NearestAway,
    }
}

fn status(flags: Flags) -> Status {
    // The five bits are in the opposite order.
    Status::from_bits_truncate(flags.bits().reverse_bits() >> 3)
}

impl<T: Semantics> Apfloat<T> {
    const NEAREST: Context = Context::new(T::FORMAT);

    /// The same code as one of our own values.
    pub const fn to_float(self) -> Float {
        Float::from_code(T::FORMAT, self.0)
    }

    const fn wrap(value: Float) -> Self {
        Self(value.to_bits(), PhantomData)
    }

    fn context(round: rustc_apfloat::Round) -> Context {
        Self::NEAREST.with_rounding(mode(round))
    }

    /// APFloat raises overflow only for a result that is not finite, and underflow only for one that is not normal.
    /// Where the format lacks infinity, a pole is not invalid.
    #[inline]
    fn finish(Rounded { value, mut flags }: Rounded) -> StatusAnd<Self> {
        if flags.intersects(Flags::OVERFLOW | Flags::UNDERFLOW | Flags::DIVIDE_BY_ZERO) {
            flags = flags
                - Flags::OVERFLOW.when(value.is_finite())
                - Flags::UNDERFLOW.when(value.class() == Class::Normal)
                - Flags::INVALID.when(flags.contains(Flags::DIVIDE_BY_ZERO));
        }
        status(flags).and(Self::wrap(value))
    }

    /// APFloat drops the bits of a payload that do not fit.
    fn nan(payload: Option<u128>, build: fn(Format, u128) -> Option<Float>) -> Self {
        let payload = payload.unwrap_or(0) & low_bits(T::FORMAT.fraction_bits() - 1);
        build(T::FORMAT, payload).map_or(Self::NAN, Self::wrap)
    }
}

impl<T: Semantics> rustc_apfloat::Float for Apfloat<T> {
    const BITS: usize = T::FORMAT.bits() as usize;
    const PRECISION: usize = T::FORMAT.precision() as usize;
    const MAX_EXP: ExpInt = T::FORMAT.max_exponent();
    const MIN_EXP: ExpInt = T::FORMAT.min_exponent();
    const ZERO: Self = Self(0, PhantomData);
    const INFINITY: Self = Self(T::FORMAT.beyond_code(false), PhantomData);
    const NAN: Self = Self(T::FORMAT.nan_code(false, 0), PhantomData);
    const SMALLEST: Self = Self::wrap(T::FORMAT.smallest_positive());

    fn qnan(payload: Option<u128>) -> Self {
        Self::nan(payload, Format::quiet_nan)
    }

    fn snan(payload: Option<u128>) -> Self {
        Self::nan(payload, Format::signalling_nan)
    }

    fn largest() -> Self {
        Self::wrap(T::FORMAT.largest())
    }

    fn smallest_normalized() -> Self {
        Self::wrap(T::FORMAT.smallest_normal())
    }

    #[inline]
    fn add_r(self, other: Self, round: rustc_apfloat::Round) -> StatusAnd<Self> {
        Self::finish(Self::context(round).add(self.to_float(), other.to_float()))
    }

    #[inline]
    fn sub_r(self, other: Self, round: rustc_apfloat::Round) -> StatusAnd<Self> {
        Self::finish(Self::context(round).sub(self.to_float(), other.to_float()))
    }

    #[inline]
    fn mul_r(self, other: Self, round: rustc_apfloat::Round) -> StatusAnd<Self> {
        Self::finish(Self::context(round).mul(self.to_float(), other.to_float()))
    }

    #[inline]
    fn div_r(self, other: Self, round: rustc_apfloat::Round) -> StatusAnd<Self> {
        Self::finish(Self::context(round).div(self.to_float(), other.to_float()))
    }

    fn mul_add_r(self, factor: Self, addend: Self, round: rustc_apfloat::Round) -> StatusAnd<Self> {
        Self::finish(Self::context(round).fma(self.to_float(), factor.to_float(), addend.to_float()))
    }

    fn ieee_rem(self, other: Self) -> StatusAnd<Self> {
        Self::finish(Self::NEAREST.remainder(self.to_float(), other.to_float()))
    }

    fn c_fmod(self, other: Self) -> StatusAnd<Self> {
        Self::finish(Self::NEAREST.fmod(self.to_float(), other.to_float()))
    }

    fn round_to_integral(self, round: rustc_apfloat::Round) -> StatusAnd<Self> {
        Self::finish(Self::context(round).rint(self.to_float()))
    }

    fn next_up(self) -> StatusAnd<Self> {
        match self.to_float().checked_next_up() {
            Some(next) => Status::OK.and(Self::wrap(next)),
            // The payload of a signalling NaN is lost.
            None if self.is_signaling() => Status::INVALID_OP.and(Self::NAN.copy_sign(self)),
            None => Status::OK.and(if self.is_nan() { self } else { Self::INFINITY }),
        }
    }

    fn from_bits(bits: u128) -> Self {
        Self::wrap(Float::from_bits(T::FORMAT, bits))
    }

    fn from_u128_r(integer: u128, round: rustc_apfloat::Round) -> StatusAnd<Self> {
        Self::finish(Self::context(round).from_unsigned(integer))
    }

    fn from_str_r(text: &str, round: rustc_apfloat::Round) -> Result<StatusAnd<Self>, ParseError> {
        if let Ok(Literal { negative, body: Body::Nan(is_signalling, payload) }) = Literal::read(text) {
            let nan = if is_signalling { Self::snan(Some(payload)) } else { Self::qnan(Some(payload)) };
            return Ok(Status::OK.and(if negative { -nan } else { nan }));
        }
        // APFloat reads a decimal's exponent without digits, as in `1e` or `1e-`, as zero.
        let bare = text.strip_suffix(['+', '-']).unwrap_or(text).strip_suffix(['e', 'E']);
        let is_significand = |bare: &&str| bare.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'+' | b'-'));
        let text = bare.filter(is_significand).unwrap_or(text);
        let is_word = text.trim_start_matches(['+', '-']).starts_with(char::is_alphabetic);
        match Self::context(round).parse(text) {
            Ok(Rounded { value, .. }) if is_word => Ok(Status::OK.and(Self::wrap(value))),
            parsed => parsed.map(Self::finish).map_err(|_| ParseError("the text is not a number of this format")),
        }
    }

    fn to_bits(self) -> u128 {
        self.0
    }

    fn to_u128_r(self, width: usize, round: rustc_apfloat::Round, is_exact: &mut bool) -> StatusAnd<u128> {
        let Rounded { value, flags } = self.to_float().to_unsigned(width as u32, mode(round));
        *is_exact = flags.is_empty() && !self.is_neg_zero();
        status(flags).and(value)
    }

    fn cmp_abs_normal(self, other: Self) -> Ordering {
        self.abs().to_float().total_cmp(other.abs().to_float())
    }

    fn bitwise_eq(self, other: Self) -> bool {
        self.0 == other.0
    }

    fn is_negative(self) -> bool {
        self.0 & T::FORMAT.sign_mask() != 0
    }

    fn is_denormal(self) -> bool {
        self.to_float().class() == Class::Subnormal
    }

    fn is_signaling(self) -> bool {
        self.to_float().class() == Class::SignallingNan
    }

    fn category(self) -> Category {
        match self.to_float().class() {
            Class::Zero => Category::Zero,
            Class::Subnormal | Class::Normal => Category::Normal,
            Class::Infinite => Category::Infinity,
            Class::QuietNan | Class::SignallingNan => Category::NaN,
        }
    }

    fn get_exact_inverse(self) -> Option<Self> {
        let inverse = Self::NEAREST.div(1.0_f32.into(), self.to_float());
        let are_normal = [self.to_float(), inverse.value].iter().all(|it| it.class() == Class::Normal);
        (are_normal && inverse.flags.is_empty()).then_some(Self::wrap(inverse.value))
    }

    fn ilogb(self) -> ExpInt {
        let lacking = if self.is_nan() {
            IEK_NAN
        } else if self.is_zero() {
            IEK_ZERO
        } else {
            IEK_INF
        };
        Self::NEAREST.ilogb(self.to_float()).unwrap_or(lacking)
    }

    fn scalbn_r(self, exponent: ExpInt, round: rustc_apfloat::Round) -> Self {
        Self::wrap(Self::context(round).scalbn(self.to_float(), exponent).value)
    }

    fn frexp_r(self, exponent: &mut ExpInt, round: rustc_apfloat::Round) -> Self {
        let (fraction, found) = Self::context(round).frexp(self.to_float());
        *exponent = if self.is_finite() { found } else { self.ilogb() };
        Self::wrap(fraction.value)
    }
}

impl<S: Semantics, T: Semantics> FloatConvert<Apfloat<T>> for Apfloat<S> {
    fn convert_r(self, round: rustc_apfloat::Round, loses_info: &mut bool) -> StatusAnd<Apfloat<T>> {
        let mut result = Apfloat::<T>::finish(Apfloat::<T>::context(round).convert(self.to_float()));
        if self.is_infinite() && !T::FORMAT.has_infinity() {
            result.status = Status::INEXACT;
        }
        let dropped = low_bits(S::FORMAT.fraction_bits().saturating_sub(T::FORMAT.fraction_bits()));
        let has_payloads = [S::FORMAT, T::FORMAT].map(|it| it.nan_encoding() == NanEncoding::Ieee);
        let loses_payload = has_payloads[0] && (self.0 & dropped != 0 || !has_payloads[1]);
        *loses_info = if self.is_nan() { loses_payload } else { result.status != Status::OK };
        result
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident, $assign:ident::$assign_method:ident = $call:ident($($round:expr)?);)+) => {$(
        impl<T: Semantics> ops::$operator for Apfloat<T> {
            type Output = StatusAnd<Self>;

            #[inline]
            fn $method(self, other: Self) -> StatusAnd<Self> {
                self.$call(other $(, $round)?)
            }
        }

        impl<T: Semantics> ops::$assign for Apfloat<T> {
            #[inline]
            fn $assign_method(&mut self, other: Self) {
                *self = ops::$operator::$method(*self, other).value;
            }
        }
    )+};
}

const TO_EVEN: rustc_apfloat::Round = rustc_apfloat::Round::NearestTiesToEven;

operators! {
    Add::add, AddAssign::add_assign = add_r(TO_EVEN);
    Sub::sub, SubAssign::sub_assign = sub_r(TO_EVEN);
    Mul::mul, MulAssign::mul_assign = mul_r(TO_EVEN);
    Div::div, DivAssign::div_assign = div_r(TO_EVEN);
    Rem::rem, RemAssign::rem_assign = c_fmod();
}

impl<T: Semantics> ops::Neg for Apfloat<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0 ^ T::FORMAT.sign_mask(), PhantomData)
    }
}

impl<T: Semantics> Default for Apfloat<T> {
    fn default() -> Self {
        Self::ZERO
    }
}

impl<T: Semantics> core::str::FromStr for Apfloat<T> {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::from_str_r(text, TO_EVEN).map(|it| it.value)
    }
}

impl<T: Semantics> PartialEq for Apfloat<T> {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl<T: Semantics> PartialOrd for Apfloat<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.to_float().compare(other.to_float())
    }
}

impl<T: Semantics> fmt::Debug for Apfloat<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_float().fmt(formatter)
    }
}

/// Writes the value as APFloat does. The precision counts significant digits, by default enough to read back. The width is
/// the most zeros to write in place of an exponent, by default 3. With `#`, an exponent is written as C does.
impl<T: Semantics> fmt::Display for Apfloat<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (most_zeros, as_c) = (formatter.width().unwrap_or(3) as i32, formatter.alternate());
        let count = formatter.precision().filter(|&it| it > 0).unwrap_or(2 + Self::PRECISION * 59 / 196);
        let Some(exact) = Decimal::exact(self.to_float()) else {
            return formatter.write_str(if self.is_nan() {
                "NaN"
            } else if self.is_negative() {
                "-Inf"
            } else {
                "+Inf"
            });
        };
        let decimal = exact.rounded_to(count, true);
        let (len, exponent) = (decimal.digits.len() as i32, decimal.exponent);
        let is_short = -exponent <= most_zeros && exponent + 1 - len <= most_zeros && exponent < count as i32;
        let mut text = String::from(if decimal.negative { "-" } else { "" });
        if most_zeros > 0 && is_short {
            text += decimal.positional(0).as_str();
        } else if as_c {
            let places = if len == 0 { formatter.precision().unwrap_or(0) } else { count };
            text += &format!("{}e{exponent:+03}", decimal.significand(places.max(1)).as_str());
        } else {
            text += &format!("{}E{exponent:+}", decimal.significand(1).as_str());
        }
        formatter.write_str(&text)
    }
}
