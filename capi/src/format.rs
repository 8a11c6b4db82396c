//! A format as one integer, and finding one.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use everyfloat::{Format, NamedFormat, NanEncoding, Parity};

use crate::buffer::ef_buffer;
use crate::pointer::{required, string};
use crate::status::ef_status::{self, EF_BAD_ARGUMENT};
use crate::status::{Result, failure, guard};

/// A float format. It is a plain value that needs no freeing, and equal formats are equal numbers. 0 is no format.
pub type ef_format = u64;

/// Keeps small numbers and other stray values from passing for a format.
const MARK: u8 = 0xEF;

/// In the order of their numbers in an `ef_format`.
const NAN_ENCODINGS: [NanEncoding; 4] =
    [NanEncoding::Ieee, NanEncoding::AllOnes, NanEncoding::NegativeZero, NanEncoding::None];

/// A format's parameters, a byte for each but four for the bias.
pub(crate) const fn encode(format: Format) -> ef_format {
    let mut nan = 0;
    while NAN_ENCODINGS[nan] as u8 != format.nan_encoding() as u8 {
        nan += 1;
    }
    let traits = format.has_infinity() as u8
        | (format.is_signed() as u8) << 1
        | (format.has_zero() as u8) << 2
        | (format.has_explicit_leading_bit() as u8) << 3
        | (matches!(format.parity(), Parity::Code) as u8) << 4
        | (nan as u8) << 5;
    let [a, b, c, d] = format.bias().to_le_bytes();
    u64::from_le_bytes([format.precision() as u8, format.exponent_bits() as u8, traits, MARK, a, b, c, d])
}

/// The built-in format with this number, from a table by a hash, since building one takes longer than an operation does.
/// Of two with one hash, it finds only the wider.
#[inline(always)]
pub(crate) fn built_in(number: ef_format) -> Option<Format> {
    const fn hash(number: ef_format) -> usize {
        (number.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as usize
    }
    static TABLE: [(ef_format, Format); 256] = {
        let (mut table, mut rest) = ([(encode(Format::F32), Format::F32); 256], Format::ALL);
        while let [format, wider @ ..] = rest {
            (table[hash(encode(*format))], rest) = ((encode(*format), *format), wider);
        }
        table
    };
    Some(TABLE[hash(number)]).filter(|entry| entry.0 == number).map(|entry| entry.1)
}

/// The builder checks the parameters, so no number can make a format that the engine does not expect.
pub(crate) fn decode(number: ef_format, name: &str) -> Result<Format> {
    let [precision, exponent_bits, traits, mark, bias @ ..] = number.to_le_bytes();
    let switch = |place: u32| traits >> place & 1 != 0;
    let built = NAN_ENCODINGS.get(usize::from(traits >> 5)).filter(|_| mark == MARK).and_then(|&nan| {
        let builder = Format::builder(exponent_bits.into(), precision.into()).bias(i32::from_le_bytes(bias)).nan(nan);
        let builder = builder.infinity(switch(0)).signed(switch(1)).zero(switch(2)).explicit_leading_bit(switch(3));
        builder.parity(if switch(4) { Parity::Code } else { Parity::Significand }).try_build().ok()
    });
    built.ok_or_else(|| failure(EF_BAD_ARGUMENT, format!("{name} is {number:#X}, which ef_format_find did not give")))
}

/// As `decode`, where 0 is a format that was not given.
pub(crate) fn decode_optional(number: ef_format, name: &str) -> Result<Option<Format>> {
    (number != 0).then(|| decode(number, name)).transpose()
}

/// Finds a built-in format by its name in MLIR, such as `f8E4M3FN`, or by an alias; or one of IEEE P3109.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_format_find(name: *const c_char, format: Option<&mut MaybeUninit<ef_format>>) -> ef_status {
    guard(|| {
        // SAFETY: the caller passes a string, or null.
        let name = unsafe { string(name, "name") }?;
        required(format, "format")?.write(encode(name.parse()?));
        Ok(())
    })
}

/// Makes a format of your own from its parameters, given as the text of a format file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_format_define(
    toml: *const c_char,
    format: Option<&mut MaybeUninit<ef_format>>,
) -> ef_status {
    guard(|| {
        // SAFETY: the caller passes a string, or null.
        let toml = unsafe { string(toml, "toml") }?;
        required(format, "format")?.write(encode(NamedFormat::from_toml(toml)?.format()));
        Ok(())
    })
}

/// Gives a format's name, or a description if it is one of your own.
#[unsafe(no_mangle)]
pub extern "C" fn ef_format_name(format: ef_format, name: Option<&mut MaybeUninit<Box<ef_buffer>>>) -> ef_status {
    guard(|| {
        required(name, "name")?.write(ef_buffer::of_text(decode(format, "format")?.to_string()));
        Ok(())
    })
}
