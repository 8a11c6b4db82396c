//! The numbers in an operation's operands or results, as hex, text and JSON.

use std::io::{self, Write};

use dashu_int::IBig;
use everyfloat::{Float, Scalar};
use serde_json::{Value, json};

use crate::formats::{code, value_to_json};
use crate::operand;

/// One number. A complex one has two.
pub enum Part {
    Float(Float),
    Boolean(bool),
    Integer {
        value: IBig,
        bits: u32,
    },
    /// The `ilogb` of a value without an exponent.
    Missing,
}

/// The parts of `scalars`, whose integers of any width have `bits` bits.
pub fn parts(scalars: Vec<Scalar>, bits: u32) -> impl Iterator<Item = Part> {
    let integer = move |words: &[u64], signed| Part::Integer { value: operand::from_words(words, signed), bits };
    let missing = scalars.is_empty().then_some(Part::Missing);
    let parts = scalars.into_iter().flat_map(move |scalar| match scalar {
        Scalar::Float(value) => [Some(Part::Float(value)), None],
        Scalar::Complex(value) => [Some(Part::Float(value.re)), Some(Part::Float(value.im))],
        Scalar::Boolean(value) => [Some(Part::Boolean(value)), None],
        Scalar::I32(value) => [Some(Part::Integer { value: value.into(), bits: 32 }), None],
        Scalar::I64(value) => [Some(Part::Integer { value: value.into(), bits: 64 }), None],
        Scalar::Signed(words) => [Some(integer(&words, true)), None],
        Scalar::Unsigned(words) => [Some(integer(&words, false)), None],
        _ => unreachable!("no operation has a {scalar:?}"),
    });
    parts.flatten().chain(missing)
}

impl Part {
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
            Self::Float(value) => format!("{} ({})", operand::readable(value), code(value)),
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
    let digits = format!("{:X}", operand::low_bits(value, bits));
    "0".repeat(bits.div_ceil(4) as usize - digits.len()) + &digits
}

/// Writes a code of `bits` bits and then `end`. Going through `fmt` would take longer than most operations.
pub fn write_hex(out: &mut impl Write, mut code: u128, bits: u32, end: u8) -> io::Result<()> {
    let count = bits.div_ceil(4) as usize;
    let mut text = [end; 33];
    for digit in text[..count].iter_mut().rev() {
        *digit = b"0123456789ABCDEF"[code as usize & 15];
        code >>= 4;
    }
    out.write_all(&text[..=count])
}
