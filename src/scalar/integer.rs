//! Conversion to and from integers of any width.

use alloc::vec;
use alloc::vec::Vec;

use dashu_int::ops::UnsignedAbs;
use dashu_int::{IBig, UBig};

use super::round::Exact;
use super::unpack::Kind;
use super::{Class, Context, Flags, Float, Rounded};
use crate::format::{InvalidInteger, Round, low_bits};

#[allow(clippy::wrong_self_convention, reason = "the integer is the argument, and the context makes the float")]
impl Context {
    /// Rounds a signed integer into this context's format.
    ///
    /// ```
    /// use everyfloat::{Context, Format};
    ///
    /// assert_eq!(Context::new(Format::BF16).from_signed(-257).value.to_f64(), -256.0);
    /// ```
    pub const fn from_signed(self, value: i128) -> Rounded {
        self.convert_magnitude(value < 0, value.unsigned_abs())
    }

    /// Rounds an unsigned integer into this context's format.
    pub const fn from_unsigned(self, value: u128) -> Rounded {
        self.convert_magnitude(false, value)
    }

    /// Rounds an integer of any width, given as words from the least significant up, as in LLVM's `APInt`.
    ///
    /// If `signed`, it is in two's complement, and its sign extends through the last word.
    pub fn from_integer(self, words: &[u64], signed: bool) -> Rounded {
        let bytes = bytemuck::cast_slice(words);
        let value = if signed { IBig::from_le_bytes(bytes) } else { UBig::from_le_bytes(bytes).into() };
        if value.is_zero() {
            self.zero(false)
        } else {
            self.round_big(value < IBig::ZERO, &value.unsigned_abs(), 0, false)
        }
    }

    /// As [`Float::to_integer`], in this context's rounding mode. It flushes `value` if the context does, and an
    /// instruction set's profile decides the integer for NaN and for a value out of range.
    #[cfg_attr(not(feature = "math"), allow(dead_code))]
    pub(crate) fn to_integer(self, value: Float, bits: u32, signed: bool) -> Rounded<Vec<u64>> {
        self.integer_by(value, signed, |it| it.to_integer(bits, signed, self.rounding()))
    }

    /// The same for up to 128 bits, to which a signed integer is extended.
    #[cfg_attr(not(feature = "math"), allow(dead_code))]
    pub(crate) fn to_short_integer(self, value: Float, bits: u32, signed: bool) -> Rounded<u128> {
        let extended = |Rounded { value, flags }: Rounded<i128>| Rounded { value: value as u128, flags };
        let mode = self.rounding();
        self.integer_by(value, signed, |it| {
            if signed { extended(it.to_signed(bits, mode)) } else { it.to_unsigned(bits, mode) }
        })
    }

    fn integer_by<T>(self, value: Float, signed: bool, convert: impl Fn(Float) -> Rounded<T>) -> Rounded<T> {
        let flushed = self.subnormals().flushes_inputs() && value.class() == Class::Subnormal;
        let integer = convert(if flushed { Float::from(0.0_f32) } else { value });
        match self.arithmetic().invalid_integer {
            _ if !integer.flags.contains(Flags::INVALID) => integer,
            InvalidInteger::Indefinite => convert(if signed { f32::NEG_INFINITY } else { f32::INFINITY }.into()),
            InvalidInteger::SaturateNanHigh if value.is_nan() => convert(f32::INFINITY.into()),
            _ => integer,
        }
    }

    const fn convert_magnitude(self, negative: bool, magnitude: u128) -> Rounded {
        if magnitude == 0 { self.zero(false) } else { self.round_exact(Exact::new(negative, magnitude, 0, false)) }
    }
}

impl Round {
    /// Rounds `significand` × 2^`exponent` to an integer `(whole, shift)`, worth whole × 2^shift, with its flags.
    pub(super) const fn to_integer(self, negative: bool, significand: u128, exponent: i32) -> ((u128, u32), Flags) {
        if exponent >= 0 {
            return ((significand, exponent as u32), Flags::NONE);
        }
        let exact = Exact::new(negative, significand, exponent, false);
        let (whole, discarded) = exact.split(exact.binade + 1);
        // The value is below 2^127, so this cannot wrap.
        let whole = whole + self.increments(negative, whole & 1 != 0, discarded) as u128;
        ((whole, 0), Flags::INEXACT.when(discarded != 0))
    }
}

impl Float {
    /// Rounds to a signed integer of `bits` bits. A width above 128 counts as 128.
    ///
    /// A value out of range saturates and NaN gives 0; both raise invalid alone.
    ///
    /// ```
    /// use everyfloat::{Flags, Float, Round, Rounded};
    ///
    /// let convert = |value: f32| Float::from(value).to_signed(8, Round::TowardZero);
    /// assert_eq!(convert(-128.9), Rounded { value: -128, flags: Flags::INEXACT });
    /// assert_eq!(convert(128.0), Rounded { value: 127, flags: Flags::INVALID });
    /// ```
    pub const fn to_signed(self, bits: u32, rounding: Round) -> Rounded<i128> {
        let negative = self.is_sign_negative();
        let limit = (all_ones(bits) >> 1) + (negative && bits > 0) as u128;
        let Rounded { value, flags } = self.to_magnitude(limit, rounding);
        Rounded { value: if negative { value.wrapping_neg() } else { value } as i128, flags }
    }

    /// Rounds to an unsigned integer of `bits` bits, as [`to_signed`](Self::to_signed) does.
    pub const fn to_unsigned(self, bits: u32, rounding: Round) -> Rounded<u128> {
        self.to_magnitude(if self.is_sign_negative() { 0 } else { all_ones(bits) }, rounding)
    }

    /// Rounds to an integer of any width, as [`to_signed`](Self::to_signed) does.
    ///
    /// The words run from the least significant up, and a signed result's sign extends through the last.
    ///
    /// ```
    /// use everyfloat::{Float, Round};
    ///
    /// let integer = Float::from(-3.0 * 2_f64.powi(64)).to_integer(130, true, Round::TowardZero);
    /// assert_eq!(integer.value, [0, -3_i64 as u64, u64::MAX]);
    /// ```
    pub fn to_integer(self, bits: u32, signed: bool, rounding: Round) -> Rounded<Vec<u64>> {
        let unpacked = self.unpack();
        let range = UBig::ONE << bits.saturating_sub(signed.into()) as usize;
        let limit = match (unpacked.negative, signed && bits > 0) {
            (false, _) => range - 1_u8,
            (true, true) => range,
            (true, false) => UBig::ZERO,
        };
        let (magnitude, flags) = match unpacked.kind {
            Kind::Zero => (UBig::ZERO, Flags::NONE),
            Kind::Nan { .. } => (UBig::ZERO, Flags::INVALID),
            Kind::Infinite => (limit, Flags::INVALID),
            Kind::Finite { significand, exponent } => {
                let ((whole, shift), flags) = rounding.to_integer(unpacked.negative, significand, exponent);
                let magnitude = UBig::from(whole) << shift as usize;
                if magnitude > limit { (limit, Flags::INVALID) } else { (magnitude, flags) }
            }
        };
        // A negative value's two's complement is the complement of one less than its magnitude.
        let negative = unpacked.negative && !magnitude.is_zero();
        let mut words = vec![u64::from(negative).wrapping_neg(); bits.div_ceil(64) as usize];
        let bytes = (magnitude - u8::from(negative)).to_le_bytes();
        bytemuck::cast_slice_mut::<_, u8>(&mut words).iter_mut().zip(bytes).for_each(|(byte, bits)| *byte ^= bits);
        Rounded { value: words, flags }
    }

    /// The magnitude of the rounded integer, saturated at `limit`.
    const fn to_magnitude(self, limit: u128, rounding: Round) -> Rounded<u128> {
        let (saturated, unpacked) = (Rounded { value: limit, flags: Flags::INVALID }, self.unpack());
        let ((whole, shift), flags) = match unpacked.kind {
            Kind::Zero => return Rounded { value: 0, flags: Flags::NONE },
            Kind::Nan { .. } => return Rounded { value: 0, flags: Flags::INVALID },
            Kind::Infinite => return saturated,
            Kind::Finite { significand, exponent } => rounding.to_integer(unpacked.negative, significand, exponent),
        };
        if shift > whole.leading_zeros() || whole << shift > limit {
            saturated
        } else {
            Rounded { value: whole << shift, flags }
        }
    }
}

const fn all_ones(bits: u32) -> u128 {
    low_bits(if bits < 128 { bits } else { 128 })
}
