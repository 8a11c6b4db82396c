//! Single values: their bits, their class, their text, and a format's extreme ones.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use everyfloat::{Class, Flags, Float, Format};

use crate::format::{decode, ef_format, encode};
use crate::options::read_options;
use crate::pointer::{Growable, Region, give, required, write_growable};
use crate::status::ef_status::{self, EF_MISMATCH};
use crate::status::{Result, failure, guard};

/// A set of IEEE 754's exception flags, numbered as in Berkeley TestFloat and RISC-V.
pub type ef_flags = u32;

/// The result differs from the exact one.
pub const EF_FLAG_INEXACT: ef_flags = 1;
/// The result is tiny and inexact.
pub const EF_FLAG_UNDERFLOW: ef_flags = 2;
/// Rounded with an unbounded exponent, the result exceeds the largest value.
pub const EF_FLAG_OVERFLOW: ef_flags = 4;
/// Finite operands have an exactly infinite result.
pub const EF_FLAG_DIVIDE_BY_ZERO: ef_flags = 8;
/// There is no meaningful result, the format lacks it, or an operand is a signalling NaN.
pub const EF_FLAG_INVALID: ef_flags = 16;

// Flags cross the boundary as their bits.
const _: () = assert!(
    EF_FLAG_INEXACT == Flags::INEXACT.bits() as u32
        && EF_FLAG_UNDERFLOW == Flags::UNDERFLOW.bits() as u32
        && EF_FLAG_OVERFLOW == Flags::OVERFLOW.bits() as u32
        && EF_FLAG_DIVIDE_BY_ZERO == Flags::DIVIDE_BY_ZERO.bits() as u32
        && EF_FLAG_INVALID == Flags::INVALID.bits() as u32
);

/// Up to 128 bits, right-aligned.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ef_code {
    pub low: u64,
    pub high: u64,
}

/// A float: its format and its bits. With the format 0 it is an integer of 128 bits, in two's complement.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ef_value {
    pub format: ef_format,
    pub code: ef_code,
}

impl From<u128> for ef_code {
    #[inline]
    fn from(bits: u128) -> Self {
        Self { low: bits as u64, high: (bits >> 64) as u64 }
    }
}

impl From<ef_code> for u128 {
    #[inline]
    fn from(code: ef_code) -> Self {
        Self::from(code.high) << 64 | Self::from(code.low)
    }
}

impl From<Float> for ef_value {
    fn from(value: Float) -> Self {
        Self::new(encode(value.format()), value.to_bits())
    }
}

impl ef_value {
    #[inline]
    pub(crate) fn new(format: ef_format, bits: u128) -> Self {
        Self { format, code: bits.into() }
    }

    /// The float of `format` with this code, if the code fits.
    #[inline(always)]
    pub(crate) fn float_in(&self, format: Format) -> Option<Float> {
        let float = Float::from_bits(format, self.code.into());
        (float.to_bits() == self.code.into()).then_some(float)
    }

    pub(crate) fn float(self) -> Result<Float> {
        if self.format == 0 {
            return Err(failure(EF_MISMATCH, "a value that must be a float has the format 0, which is for integers"));
        }
        Ok(Float::try_from_bits(decode(self.format, "a value's format")?, self.code.into())?)
    }
}

/// A format's parameters and extreme values. A value that it lacks has the format 0.
#[repr(C)]
pub struct ef_format_info {
    /// Set it to `sizeof(ef_format_info)`.
    pub struct_size: usize,
    pub bits: u32,
    pub exponent_bits: u32,
    /// The bits in a significand, counting the leading one.
    pub precision: u32,
    pub bias: i32,
    /// The exponent of the smallest normal value.
    pub min_exponent: i32,
    /// The exponent of the largest value.
    pub max_exponent: i32,
    pub is_signed: bool,
    pub has_zero: bool,
    pub has_negative_zero: bool,
    pub has_explicit_leading_bit: bool,
    pub largest: ef_value,
    pub smallest_normal: ef_value,
    pub smallest_positive: ef_value,
    pub infinity: ef_value,
    /// The default NaN.
    pub nan: ef_value,
}

// SAFETY: it starts with its size, ends with a field of 8 bytes, and has only numbers and truth values.
unsafe impl Growable for ef_format_info {}

/// Describes a format.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_format_describe(format: ef_format, info: *mut ef_format_info) -> ef_status {
    guard(|| {
        let format = decode(format, "format")?;
        let described = ef_format_info {
            struct_size: 0,
            bits: format.bits(),
            exponent_bits: format.exponent_bits(),
            precision: format.precision(),
            bias: format.bias(),
            min_exponent: format.min_exponent(),
            max_exponent: format.max_exponent(),
            is_signed: format.is_signed(),
            has_zero: format.has_zero(),
            has_negative_zero: format.has_negative_zero(),
            has_explicit_leading_bit: format.has_explicit_leading_bit(),
            largest: format.largest().into(),
            smallest_normal: format.smallest_normal().into(),
            smallest_positive: format.smallest_positive().into(),
            infinity: format.infinity().map(ef_value::from).unwrap_or_default(),
            nan: format.nan().map(ef_value::from).unwrap_or_default(),
        };
        // SAFETY: the caller passes a struct of the size that it states, or null.
        unsafe { write_growable(info, &described, "info") }
    })
}

/// What kind of value a code stands for, apart from its sign.
#[repr(C)]
pub enum ef_class {
    EF_CLASS_ZERO = 0,
    EF_CLASS_SUBNORMAL = 1,
    EF_CLASS_NORMAL = 2,
    EF_CLASS_INFINITE = 3,
    EF_CLASS_QUIET_NAN = 4,
    EF_CLASS_SIGNALLING_NAN = 5,
}

/// Gives a float's class and, unless `negative` is null, its sign.
#[unsafe(no_mangle)]
pub extern "C" fn ef_classify(
    value: Option<&ef_value>,
    kind: Option<&mut MaybeUninit<ef_class>>,
    negative: Option<&mut MaybeUninit<bool>>,
) -> ef_status {
    guard(|| {
        let value = required(value, "value")?.float()?;
        required(kind, "kind")?.write(match value.class() {
            Class::Zero => ef_class::EF_CLASS_ZERO,
            Class::Subnormal => ef_class::EF_CLASS_SUBNORMAL,
            Class::Normal => ef_class::EF_CLASS_NORMAL,
            Class::Infinite => ef_class::EF_CLASS_INFINITE,
            Class::QuietNan => ef_class::EF_CLASS_QUIET_NAN,
            Class::SignallingNan => ef_class::EF_CLASS_SIGNALLING_NAN,
            class => unreachable!("the class {class:?} has no number"),
        });
        give(negative, value.is_sign_negative());
        Ok(())
    })
}

/// Writes a float as the shortest decimal that reads back, and a NUL. 64 bytes always hold that.
///
/// Options, of which one may be given: `exact` for every digit, `hex` as C's `%a` with a NaN's payload, and `places=N`
/// as `%.Nf`.
/// Unless `length` is null, it gets the length without the NUL, even if the status is `EF_SHORT_BUFFER`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_print(
    value: Option<&ef_value>,
    options: *const c_char,
    text: *mut c_char,
    text_size: usize,
    length: Option<&mut MaybeUninit<usize>>,
) -> ef_status {
    guard(|| {
        let value = required(value, "value")?.float()?;
        // SAFETY: the caller passes a string, or null.
        let style =
            unsafe { read_options(options, |it| Ok((it.switch("exact")?, it.switch("hex")?, it.number("places")?))) };
        let printed = match style? {
            (false, false, None::<u16>) => value.to_string(),
            (true, false, None) => value.to_exact_decimal(),
            (false, true, None) => value.to_c_literal(),
            (false, false, Some(places)) => format!("{value:.0$}", usize::from(places)),
            _ => return Err(failure(EF_MISMATCH, "give only one of exact, hex and places=")),
        } + "\0";
        let region = Region::new(text.cast(), text_size, printed.len(), "text");
        if region.is_ok() || text_size < printed.len() {
            give(length, printed.len() - 1);
        }
        // SAFETY: the caller passes `text_size` bytes, and nothing else of its memory is borrowed any more.
        unsafe { region?.write(&[]) }?.copy_from_slice(printed.as_bytes());
        Ok(())
    })
}
