//! The types themselves: storage, conversion, classification and text.

use core::fmt;
use core::str::FromStr;

use super::singles;
use crate::error::Error;
use crate::format::{Format, low_bits};
use crate::scalar::{Context, Float};

/// The bits of padding below a code in the native layout.
const fn native_shift(format: Format) -> u32 {
    if format.bits() > 16 && format.is_truncated_f32() { 32 - format.bits() } else { 0 }
}

/// Writes a narrow value as an `f64`, since its own shortest digits can hide it: 448 in `f8E4M3FN` is `450`.
fn debug(value: Float, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    if Format::F64.holds(value.format()) {
        fmt::Debug::fmt(&value.to_f64(), formatter)
    } else {
        fmt::Display::fmt(&value, formatter)
    }
}

macro_rules! define {
    ($name:ident, $bits:ty) => {
        #[doc = concat!("A value of [`Format::", stringify!($name), "`], in a `", stringify!($bits), "`.")]
        ///
        /// It compares as Rust's floats do, and each operation rounds its exact result once, to
        /// nearest-even. For other modes and for flags, give [`to_float`](Self::to_float) to a [`Context`].
        /// In memory it has the [`Native`](crate::Layout::Native) layout. The default has all bits clear.
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $name($bits);

        impl $name {
            /// The format.
            pub const FORMAT: Format = Format::$name;
            pub(super) const CONTEXT: Context = Context::new(Self::FORMAT);
            const MASK: $bits = low_bits(Self::FORMAT.bits()) as $bits;
            const SHIFT: u32 = native_shift(Self::FORMAT);

            /// The value with this right-aligned code. Bits past the format's width are dropped.
            #[inline]
            pub const fn from_bits(bits: $bits) -> Self {
                Self((bits & Self::MASK) << Self::SHIFT)
            }

            /// The code, right-aligned.
            #[inline]
            pub const fn to_bits(self) -> $bits {
                self.0 >> Self::SHIFT & Self::MASK
            }

            /// The value with these bytes in the native layout. Padding is ignored.
            #[inline]
            pub const fn from_le_bytes(bytes: [u8; size_of::<$bits>()]) -> Self {
                Self::from_bits(<$bits>::from_le_bytes(bytes) >> Self::SHIFT)
            }

            /// The bytes in the native layout. Padding is zero.
            #[inline]
            pub const fn to_le_bytes(self) -> [u8; size_of::<$bits>()] {
                Self::from_bits(self.to_bits()).0.to_le_bytes()
            }

            /// As [`from_le_bytes`](Self::from_le_bytes), with the most significant byte first.
            #[inline]
            pub const fn from_be_bytes(bytes: [u8; size_of::<$bits>()]) -> Self {
                Self::from_le_bytes(<$bits>::from_be_bytes(bytes).to_le_bytes())
            }

            /// As [`to_le_bytes`](Self::to_le_bytes), with the most significant byte first.
            #[inline]
            pub const fn to_be_bytes(self) -> [u8; size_of::<$bits>()] {
                <$bits>::from_le_bytes(self.to_le_bytes()).to_be_bytes()
            }

            /// As [`from_le_bytes`](Self::from_le_bytes), since every supported target is little-endian.
            #[inline]
            pub const fn from_ne_bytes(bytes: [u8; size_of::<$bits>()]) -> Self {
                Self::from_le_bytes(bytes)
            }

            /// As [`to_le_bytes`](Self::to_le_bytes).
            #[inline]
            pub const fn to_ne_bytes(self) -> [u8; size_of::<$bits>()] {
                self.to_le_bytes()
            }

            /// Wraps a value that has this format already.
            #[inline]
            pub(super) const fn wrap(value: Float) -> Self {
                Self((value.to_bits() as $bits) << Self::SHIFT)
            }

            /// Rounds a value of any format, as [`Context::convert`] does.
            #[inline]
            pub const fn from_float(value: Float) -> Self {
                Self::wrap(Self::CONTEXT.convert(value).value)
            }

            /// The same code as a [`Float`].
            #[inline]
            pub const fn to_float(self) -> Float {
                Float::from_code(Self::FORMAT, self.to_bits() as u128)
            }

            /// Rounds an `f32`, as [`Context::convert`] does.
            #[inline(always)]
            pub const fn from_f32(value: f32) -> Self {
                match const { singles::takes(Self::FORMAT) } {
                    true => Self::from_bits(singles::from_f32(Self::FORMAT, value) as $bits),
                    false => Self::from_float(Float::from_code(Format::F32, value.to_bits() as u128)),
                }
            }

            /// Rounds an `f64` once, as [`Context::convert`] does.
            #[inline(always)]
            pub const fn from_f64(value: f64) -> Self {
                match const { singles::takes(Self::FORMAT) } {
                    true => Self::from_bits(singles::from_f64(Self::FORMAT, value) as $bits),
                    false => Self::from_float(Float::from_code(Format::F64, value.to_bits() as u128)),
                }
            }

            /// The nearest `f32`.
            #[inline(always)]
            pub const fn to_f32(self) -> f32 {
                match const { singles::takes(Self::FORMAT) } {
                    true => singles::to_f32(Self::FORMAT, self.to_bits() as u32),
                    false => f32::from_bits(Context::new(Format::F32).convert(self.to_float()).value.to_bits() as u32),
                }
            }

            /// The nearest `f64`.
            #[inline(always)]
            pub const fn to_f64(self) -> f64 {
                match const { singles::takes(Self::FORMAT) } {
                    true => singles::to_f64(Self::FORMAT, self.to_bits() as u32),
                    false => f64::from_bits(Context::new(Format::F64).convert(self.to_float()).value.to_bits() as u64),
                }
            }
        }

        // SAFETY: the type is a transparent integer, and every pattern of its bits is a value.
        #[allow(unsafe_code)]
        unsafe impl bytemuck::Zeroable for $name {}
        // SAFETY: as above.
        #[allow(unsafe_code)]
        unsafe impl bytemuck::Pod for $name {}

        impl From<$name> for Float {
            #[inline]
            fn from(value: $name) -> Self {
                value.to_float()
            }
        }

        /// Reads what [`Context::parse`] reads.
        impl FromStr for $name {
            type Err = Error;

            #[inline]
            fn from_str(text: &str) -> Result<Self, Error> {
                Ok(Self::wrap(Self::CONTEXT.parse(text)?.value))
            }
        }

        impl fmt::Debug for $name {
            #[inline]
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                debug(self.to_float(), formatter)
            }
        }

        formatting!($name: Display, LowerExp, UpperExp, LowerHex, UpperHex, Octal, Binary);
    };
}

macro_rules! formatting {
    ($name:ident: $($style:ident),+) => {$(
        impl fmt::$style for $name {
            #[inline]
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::$style::fmt(&self.to_float(), formatter)
            }
        }
    )+};
}

for_each_type!(all, define);

/// Implements a `From` that loses nothing.
macro_rules! lossless {
    ($from:ty => $to:ty, |$value:ident| $body:expr) => {
        impl From<$from> for $to {
            #[inline]
            fn from($value: $from) -> Self {
                $body
            }
        }
    };
}

macro_rules! into_f32 {
    ($name:ident, $bits:ty) => {
        lossless!($name => f32, |value| value.to_f32());
    };
}

macro_rules! into_f64 {
    ($name:ident, $bits:ty) => {
        lossless!($name => f64, |value| value.to_f64());
    };
}

for_each_type!(within_f32, into_f32);
for_each_type!(within_f64, into_f64);

/// What the types of the crate half have beside the names of Rust's floats.
macro_rules! as_in_half {
    ($name:ident: $($method:ident($operand:ident $(: $type:ty)?) -> $result:ty = $same:ident;)+) => {
        impl $name {$(
            #[doc = concat!("[`", stringify!($same), "`](Self::", stringify!($same), "), under the name of half's `const` form.")]
            #[inline(always)]
            pub const fn $method($operand $(: $type)?) -> $result {
                Self::$same($operand)
            }
        )+}
    };
    ($($name:ident),+) => {$(
        as_in_half! { $name:
            from_f32_const(value: f32) -> Self = from_f32;
            from_f64_const(value: f64) -> Self = from_f64;
            to_f32_const(self) -> f32 = to_f32;
            to_f64_const(self) -> f64 = to_f64;
        }
        lossless!(i8 => $name, |value| Self::from_f32(value.into()));
        lossless!(u8 => $name, |value| Self::from_f32(value.into()));
    )+};
}
as_in_half!(F16, BF16);

#[cfg(feature = "half")]
mod with_half {
    use super::{BF16, F16};

    lossless!(half::f16 => F16, |value| Self::from_bits(value.to_bits()));
    lossless!(F16 => half::f16, |value| Self::from_bits(value.to_bits()));
    lossless!(half::bf16 => BF16, |value| Self::from_bits(value.to_bits()));
    lossless!(BF16 => half::bf16, |value| Self::from_bits(value.to_bits()));
}
