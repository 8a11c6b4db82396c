//! Operands and results as hex, text and JSON.

use std::io::{self, Write};

use dashu_int::{IBig, UBig};
use everyfloat::unstable::readable;
use everyfloat::{Class, Context, Flags, Float, Format, Scalar};
use serde_json::{Value, json};

/// Puts a space before each negative number, so that clap does not take it for an option. Its own
/// setting for this knows neither `-inf` nor `-0x1p3`. The readers of operands trim the space.
pub fn shield_negative(argument: std::ffi::OsString) -> std::ffi::OsString {
    let is_number = |rest: &str| {
        let rest = rest.to_ascii_lowercase();
        rest.starts_with(|first: char| first.is_ascii_digit() || first == '.')
            || ["inf", "nan"].iter().any(|word| rest.starts_with(word))
    };
    match argument.to_str() {
        Some(text) if text.strip_prefix('-').is_some_and(is_number) => format!(" {text}").into(),
        _ => argument,
    }
}

/// One number. A complex one has two.
pub enum Number {
    Float(Float),
    Boolean(bool),
    Integer {
        value: IBig,
        bits: u32,
    },
    /// The `ilogb` of a value without an exponent.
    Missing,
}

/// The numbers in `scalars`, whose integers of any width have `bits` bits.
pub fn numbers(scalars: Vec<Scalar>, bits: u32) -> impl Iterator<Item = Number> {
    let integer = move |words: &[u64], signed| {
        let bytes = bytemuck::cast_slice(words);
        Number::Integer {
            value: if signed { IBig::from_le_bytes(bytes) } else { UBig::from_le_bytes(bytes).into() },
            bits,
        }
    };
    let missing = scalars.is_empty().then_some(Number::Missing);
    let numbers = scalars.into_iter().flat_map(move |scalar| match scalar {
        Scalar::Float(value) => [Some(Number::Float(value)), None],
        Scalar::Complex(value) => [Some(Number::Float(value.re)), Some(Number::Float(value.im))],
        Scalar::Boolean(value) => [Some(Number::Boolean(value)), None],
        Scalar::I32(value) => [Some(Number::Integer { value: value.into(), bits: 32 }), None],
        Scalar::I64(value) => [Some(Number::Integer { value: value.into(), bits: 64 }), None],
        Scalar::Signed(words) => [Some(integer(&words, true)), None],
        Scalar::Unsigned(words) => [Some(integer(&words, false)), None],
        _ => unreachable!("no operation has a {scalar:?}"),
    });
    numbers.flatten().chain(missing)
}

impl Number {
    pub fn write_hex(self, out: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Float(value) => write_hex(out, value.to_bits(), value.format().bits(), b' '),
            Self::Boolean(value) => write_hex(out, value.into(), 1, b' '),
            Self::Integer { value, bits } => write!(out, "{} ", integer_code(&value, bits)),
            Self::Missing => write!(out, "none "),
        }
    }

    pub fn into_text(self) -> String {
        match self {
            Self::Float(value) => with_code(value),
            Self::Boolean(value) => value.to_string(),
            Self::Integer { value, .. } => value.to_string(),
            Self::Missing => "none".into(),
        }
    }

    pub fn into_json(self) -> Value {
        match self {
            Self::Float(value) => value_to_json(value),
            Self::Boolean(value) => json!({ "value": value }),
            Self::Integer { value, bits } => json!({
                "code": format!("0x{}", integer_code(&value, bits)),
                "value": i64::try_from(&value).ok().filter(|number| number.unsigned_abs() <= 1 << 53),
                "decimal": value.to_string(),
            }),
            Self::Missing => json!({ "value": null }),
        }
    }
}

fn integer_code(value: &IBig, bits: u32) -> String {
    // A format string's width stops at 65,535.
    let digits = format!("{:X}", (value & IBig::from(UBig::ones(bits as usize))).into_parts().1);
    "0".repeat(bits.div_ceil(4) as usize - digits.len()) + &digits
}

/// Writes a code of `bits` bits and then `end`.
pub fn write_hex(out: &mut impl Write, code: u128, bits: u32, end: u8) -> io::Result<()> {
    write!(out, "{code:00$X}{1}", bits.div_ceil(4) as usize, char::from(end))
}

/// JSON's numbers are doubles, so `value` is null unless a finite double holds it exactly.
pub fn value_to_json(value: Float) -> Value {
    let hex = if value.is_nan() { "NaN".into() } else { value.to_hex_literal() };
    json!({ "code": code(value), "class": class(value), "value": exact_double(value), "hex": hex })
}

pub fn class(value: Float) -> &'static str {
    match value.class() {
        Class::Zero => "zero",
        Class::Subnormal => "subnormal",
        Class::Normal => "normal",
        Class::Infinite => "infinite",
        Class::SignallingNan => "signalling NaN",
        _ => "NaN",
    }
}

pub fn code(value: Float) -> String {
    format!("0x{:01$X}", value.to_bits(), value.format().bits().div_ceil(4) as usize)
}

pub fn exact_double(value: Float) -> Option<f64> {
    let double = Context::new(Format::F64).convert(value);
    Some(double.value.to_f64()).filter(|number| number.is_finite() && double.flags.is_empty())
}

/// As in `448 (0x7E)`.
pub fn with_code(value: Float) -> String {
    format!("{} ({})", readable(value), code(value))
}

/// The names of the flags that are raised, the gravest first.
pub fn flag_names(flags: Flags) -> Vec<String> {
    let each = (0..5).rev().filter_map(|place| Flags::from_bits(1 << place));
    each.filter(|&flag| flags.contains(flag)).map(|flag| flag.to_string()).collect()
}
