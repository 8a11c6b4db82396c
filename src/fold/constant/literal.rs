//! One number in MLIR's syntax, read and written as MLIR does: decimals pass through a double.

use alloc::format;
use alloc::string::String;
use core::fmt::{self, Write};

use dashu_int::{IBig, UBig};

use super::{Code, Part};
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Format, low_bits};
use crate::scalar::{Context, Flags, Float, Rounded};
use crate::text::Decimal;
use crate::types::Cursor;

const MAX_CHARACTERS: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Notation {
    Boolean,
    Integer,
    Hex,
    Float,
}

/// A number whose type is not yet known.
#[derive(Clone, Copy)]
pub(super) struct Literal<'a> {
    position: usize,
    negative: bool,
    pub notation: Notation,
    /// All but the sign.
    text: &'a str,
}

pub(super) fn syntax(message: impl Into<String>, position: usize) -> Error {
    Error::new(ErrorKind::Syntax, message).at(position)
}

impl<'a> Literal<'a> {
    pub fn read(cursor: &mut Cursor<'a>) -> Result<Self> {
        let (position, negative) = (cursor.skip_trivia(), cursor.eat("-"));
        let (notation, text) = match cursor.number() {
            Some(text) if text.starts_with("0x") => (Notation::Hex, text),
            Some(text) if text.contains('.') => (Notation::Float, text),
            Some(_) if cursor.rest().starts_with(['e', 'E']) => {
                return Err(syntax("a float literal needs a dot, as in 1.0e3", position));
            }
            Some(text) => (Notation::Integer, text),
            None if !negative && cursor.eat_keyword("true") => (Notation::Boolean, "true"),
            None if !negative && cursor.eat_keyword("false") => (Notation::Boolean, "false"),
            None => return Err(cursor.expected("a number")),
        };
        Ok(Self { position, negative, notation, text })
    }

    fn error(self, message: impl Into<String>) -> Error {
        syntax(message, self.position)
    }

    pub fn code(self, part: Part) -> Result<Code> {
        if self.text.len() > MAX_CHARACTERS {
            let message = format!("a literal has at most {MAX_CHARACTERS} characters");
            return Err(Error::new(ErrorKind::Limit, message).at(self.position));
        }
        match (self.notation, part) {
            (Notation::Boolean, Part::Integer(1, _)) => Ok((self.text == "true").into()),
            (Notation::Boolean, _) => Err(self.error("true and false are values of i1 alone")),
            (Notation::Float, Part::Float(format)) => self.decimal(format).map(Code::from),
            (Notation::Hex, Part::Float(format)) => self.bits(format).map(Code::from),
            (Notation::Integer, Part::Float(_)) => Err(self.error("a float literal needs a dot, as in 1.0")),
            (Notation::Float, _) => Err(self.error("expected an integer, as the type holds integers")),
            _ => self.integer(part),
        }
    }

    fn integer(self, part: Part) -> Result<Code> {
        let (digits, radix) = if self.notation == Notation::Hex { (&self.text[2..], 16) } else { (self.text, 10) };
        let magnitude = IBig::from(UBig::from_str_radix(digits, radix).expect("the scan took only digits"));
        if self.negative && magnitude.is_zero() {
            return Err(self.error("an integer zero takes no sign"));
        }
        let code = part.checked(if self.negative { -magnitude } else { magnitude });
        code.ok_or_else(|| self.error(format!("this integer is out of range for its type of {} bits", part.width())))
    }

    fn bits(self, format: Format) -> Result<Float> {
        if self.negative {
            return Err(self.error("a hex float literal is a bit pattern, and takes no sign"));
        }
        let bits = u128::from_str_radix(&self.text[2..], 16).ok().filter(|&bits| bits <= low_bits(format.bits()));
        let bits = bits.ok_or_else(|| self.error(format!("this bit pattern is wider than {format}")))?;
        Ok(as_mlir_holds(Float::from_bits(format, bits)))
    }

    fn decimal(self, format: Format) -> Result<Float> {
        let double = Context::new(Format::F64);
        let magnitude = double.parse(self.text).map_err(|error| error.at(self.position))?.value;
        let value = if self.negative { double.neg(magnitude).value } else { magnitude };
        // MLIR takes such a literal, and makes up a value for it.
        let lacking = || Error::new(ErrorKind::Unsupported, format!("{format} has no such value")).at(self.position);
        from_double(value, format).ok_or_else(lacking)
    }
}

/// What a literal with this value as a double means, unless the format has nothing for it.
fn from_double(double: Float, format: Format) -> Option<Float> {
    if double.to_bits() == 0 && !format.has_zero() {
        return Some(format.smallest_positive());
    }
    let Rounded { value, flags } = Context::new(format).convert(double);
    let becomes_nan = double.is_infinite() && format.has_nan() && (format.is_signed() || !double.is_sign_negative());
    (!flags.contains(Flags::INVALID) || becomes_nan).then_some(value)
}

/// The code that MLIR keeps for this one. They differ where an explicit leading bit contradicts the
/// exponent: an unnormal takes the top exponent, and a pseudo-denormal the lowest normal one.
pub(in crate::fold) fn as_mlir_holds(value: Float) -> Float {
    let (format, bits) = (value.format(), value.to_bits());
    if !format.has_explicit_leading_bit() {
        return value;
    }
    let exponents = low_bits(format.exponent_bits()) << format.precision();
    let raised = match (bits & exponents != 0, bits >> format.fraction_bits() & 1 != 0) {
        (true, false) => exponents,
        (false, true) if format.has_zero() => 1 << format.precision(),
        _ => 0,
    };
    Float::from_bits(format, bits | raised)
}

/// Writes a decimal that MLIR reads back as `value`, or else its bits.
pub(super) fn write_float(out: &mut impl Write, value: Float) -> fmt::Result {
    match decimal(value) {
        Some(text) => out.write_str(&text),
        None => write!(out, "0x{:01$X}", value.to_bits(), value.format().bits().div_ceil(4) as usize),
    }
}

/// The value itself if six digits hold it, so that 448 is not written as 450; else the fewest digits that read back.
fn decimal(value: Float) -> Option<String> {
    let (format, double) = (value.format(), Context::new(Format::F64));
    let wide = double.convert(value).value;
    if !value.is_finite() || from_double(wide, format) != Some(value) {
        return None;
    }
    let full = Decimal::shortest(wide)?;
    if full.digits.len() > 6 && format.precision() < Format::F64.precision() {
        let short = spelt(&Decimal::shortest(value)?);
        if from_double(double.parse(&short).ok()?.value, format) == Some(value) {
            return Some(short);
        }
    }
    Some(spelt(&full))
}

/// Always with a dot, and with an exponent below 1e-4 and from 1e7 on.
fn spelt(&Decimal { negative, ref digits, exponent }: &Decimal) -> String {
    let digits = digits.as_str();
    let sign = if negative { "-" } else { "" };
    if (-4..0).contains(&exponent) {
        return format!("{sign}0.{}{digits}", &"000"[..(-1 - exponent) as usize]);
    }
    let positional = (0..7).contains(&exponent);
    let places = if positional { exponent as usize + 1 } else { 1 };
    let (whole, fraction) = digits.split_at(places.min(digits.len()));
    let text = format!("{sign}{whole:0<places$}.{fraction:0<1}");
    if positional { text } else { format!("{text}e{exponent}") }
}
