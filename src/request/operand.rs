//! An operation's operands, from words or from a line of them.

use std::io::BufRead;

use dashu_int::ops::BitTest;
use dashu_int::{IBig, UBig};

use super::literal::{Literal, is_hex};
use super::operation::OperationOptions;
use super::rounding::Rounding;
use crate::conform::Checker;
use crate::error::{Error, ErrorKind, Result};
use crate::format::Format;
use crate::format::{NamedFormat, low_bits};
use crate::math::ComplexFloat;
use crate::message::{Mention, Message, counted, quoted};
use crate::ops::{Function, Scalar, ScalarKind, apply_to_codes};
use crate::scalar::{Context, Flags, Float, Rounded};
use crate::text::buffer::{push_hex, read_hex};
use crate::text::lines::{Lines, fields};

/// The most characters in an operand.
const LONGEST_OPERAND: usize = 1_000_000;

/// The most bytes in a line, beside those for the terms of a sum. It has room for four of the longest operands.
const LONGEST_LINE: usize = 5 * LONGEST_OPERAND;

/// The right answer for operands that a reader has read [for this checker](OperandReader::beyond_the_table).
pub fn expected(checker: &Checker, operands: &[Scalar]) -> Result<Rounded<Vec<Scalar>>> {
    let code = |(operand, bits): (&Scalar, u32)| match operand {
        Scalar::Float(value) => value.to_bits(),
        Scalar::Unsigned(words) => {
            words.iter().take(2).rev().fold(0, |high, &word| high << 64 | u128::from(word)) & low_bits(bits)
        }
        _ => unreachable!("the reader gives floats and words"),
    };
    let case = checker.expected(&Vec::from_iter(operands.iter().zip(checker.operand_bits()).map(code)))?;
    Ok(Rounded { value: case.result_values(), flags: case.flags().unwrap_or_default() })
}

/// Reads the operands of one case after another. It refuses one that it could misread, or that its format cannot hold.
#[derive(Debug)]
pub struct OperandReader<'a> {
    options: &'a OperationOptions,
    operands: Vec<Scalar>,
    /// The format of the float that is being read.
    format: &'a NamedFormat,
    /// The checker whose cases the operands are, if the table of operations does not have their kinds.
    checker: Option<Checker>,
    answers_in_hex: bool,
}

impl<'a> OperandReader<'a> {
    /// With `answers_in_hex`, a decimal that has the digits of a bit pattern is an error.
    pub fn new(options: &'a OperationOptions, answers_in_hex: bool) -> Self {
        Self { options, operands: Vec::new(), format: &options.source, checker: None, answers_in_hex }
    }

    /// The checker that knows the operands and the answers, if the options add random bits, a scheme, a second format or
    /// scales. The operands that are then read go to [`expected`].
    pub fn beyond_the_table(&mut self, rounding: Rounding) -> Result<Option<Checker>> {
        let OperationOptions { scheme, second, scale, random_bits, .. } = self.options;
        let is_beyond =
            rounding.random_bits(*random_bits)?.is_some() || scheme.is_some() || second.is_some() || scale.is_some();
        self.checker = is_beyond.then(|| self.options.checker(rounding)).transpose()?;
        Ok(self.checker)
    }

    /// The lines of `input`, with a limit on their length that suits the operation.
    pub fn lines<R: BufRead>(&self, input: R) -> Lines<R> {
        Lines::new(input, LONGEST_LINE.saturating_add(128 * self.options.terms.unwrap_or(0) as usize))
    }

    /// Answers the lines at the start of `text` that have a bit pattern in all its digits for each float, and one space between
    /// two. Each answer is a line in hex. Returns the bytes that it took, and the number of lines.
    pub fn answer_plain_lines(&self, context: Context, text: &[u8], answers: &mut Vec<u8>) -> (usize, u64) {
        let ([source, addend, target], operation) =
            (self.options.formats().map(|it| it.format()), self.options.operation);
        let is_plain = matches!(operation.function(), Function::Unary(_) | Function::Binary(_) | Function::Ternary(_));
        let (formats, mut rest, mut lines) = (&[source, source, addend][..operation.arity()], text, 0);
        let mut read = |floats: &mut [Float; 3]| {
            let mut line = rest;
            for (index, (float, &format)) in floats.iter_mut().zip(formats).enumerate() {
                let (word, after) = line.strip_prefix(b"0x")?.split_at_checked(format.bits().div_ceil(4) as usize)?;
                let code =
                    read_hex(word).map(u128::from).filter(|code| format.bits() <= 64 && code >> format.bits() == 0)?;
                (*float, line) = (
                    Float::from_code(format, code),
                    after.strip_prefix(if index + 1 < formats.len() { b" " } else { b"\n" })?,
                );
            }
            rest = line;
            Some(())
        };
        let mut floats = [source.largest(); 3];
        while is_plain && self.checker.is_none() && self.answers_in_hex && read(&mut floats).is_some() {
            let Rounded { value, flags } = apply_to_codes(operation, context, |index| floats[index], || 0, 0);
            push_hex(answers, value.0[0], target.bits().div_ceil(4) as usize, b' ');
            push_hex(answers, flags.bits().into(), 2, b'\n');
            lines += 1;
        }
        (text.len() - rest.len(), lines)
    }

    /// The operands on a line, unless it has none.
    pub fn read_line(&mut self, line: &str) -> Result<Option<&[Scalar]>> {
        let words = fields(line, self.word_count(0))?;
        // Splitting `1,5 2` at the comma would make three operands of two.
        let cells = || line.trim_end_matches([',', ' ']).split(',').count();
        if line.contains(',') && (line.contains(';') || words.len() > cells()) {
            let message = "it mixes commas with other separators; a decimal is written with a point, as in 1.5";
            return Err(Error::new(ErrorKind::Syntax, message));
        }
        if words.is_empty() { Ok(None) } else { self.read(&words).map(Some) }
    }

    /// The operands that these words spell. A float is rounded to nearest-even, and two make a complex number.
    pub fn read(&mut self, words: &[&str]) -> Result<&[Scalar]> {
        let (operation, bits, wanted) =
            (self.options.operation, self.options.integer_bits(), self.word_count(words.len()));
        if words.len() != wanted {
            let parts = match operation.operands_per_term() {
                Some(1) => " (the terms and the addend)",
                Some(_) => " (the first factors, as many second ones, and the addend)",
                None if self.checker.is_some() && wanted == operation.arity() + 1 && self.options.scheme.is_none() => {
                    " (the last is the random bits)"
                }
                None if self.checker.is_none() && wanted > operation.arity() => " (real and imaginary parts)",
                None => "",
            };
            let message =
                format!("{operation} takes {}{parts}, not {}", counted(wanted as u64, "argument"), words.len());
            return Err(Error::new(ErrorKind::Mismatch, message));
        }
        let mut words = words.iter();
        let mut next = || *words.next().expect("the words have been counted");
        self.operands.clear();
        let kinds = operation.operands();
        let count = if operation.operands_per_term().is_some() { wanted } else { kinds.len() };
        if let Some(checker) = self.checker {
            let OperationOptions { source, second, scale, addend, .. } = self.options;
            for (index, (format, bits)) in checker.operand_formats().zip(checker.operand_bits()).enumerate() {
                let mut named = [second, scale, addend].into_iter().flatten();
                self.format = named.find(|it| Some(it.format()) == format).unwrap_or(source);
                let is_signed = kinds.get(index).is_some_and(|&kind| kind != ScalarKind::Unsigned);
                let integer = |this: &Self, word| this.integer(word, bits, is_signed).map(Scalar::Unsigned);
                self.operands.push(if format.is_some() { self.float(next())?.into() } else { integer(self, next())? });
            }
            return Ok(&self.operands);
        }
        let addend_index = if operation.operands_per_term().is_some() { count - 1 } else { 2 };
        for (index, kind) in kinds.iter().cycle().take(count).enumerate() {
            self.format = self.options.formats()[usize::from(index == addend_index)];
            let operand = match kind {
                ScalarKind::Float => Scalar::Float(self.float(next())?),
                ScalarKind::Complex => {
                    Scalar::Complex(ComplexFloat { re: self.float(next())?, im: self.float(next())? })
                }
                ScalarKind::Boolean => Scalar::Boolean(self.integer(next(), 1, false)?[0] != 0),
                ScalarKind::I32 => Scalar::I32(self.integer(next(), 32, true)?[0] as i32),
                ScalarKind::I64 => Scalar::I64(self.integer(next(), 64, true)?[0] as i64),
                ScalarKind::Signed => Scalar::Signed(self.integer(next(), bits, true)?),
                ScalarKind::Unsigned => Scalar::Unsigned(self.integer(next(), bits, false)?),
            };
            self.operands.push(operand);
        }
        Ok(&self.operands)
    }

    /// Without the option `terms`, a sum has as many as the words that were `given` make.
    fn word_count(&self, given: usize) -> usize {
        if let Some(checker) = self.checker {
            return checker.operand_bits().len();
        } else if let Some(each) = self.options.operation.operands_per_term() {
            return self.options.terms.map_or((given + each).saturating_sub(2) / each, |it| it as usize) * each + 1;
        }
        self.options.operation.operands().iter().map(|&kind| 1 + usize::from(kind == ScalarKind::Complex)).sum()
    }

    fn float(&self, text: &str) -> Result<Float> {
        let format = self.format;
        let Rounded { value, flags } = Literal(text).read(Context::new(format.format()))?;
        self.check_unambiguous(text, value.format().bits(), |code| code == value.to_bits())?;
        if flags.intersects(Flags::OVERFLOW | Flags::INVALID) {
            let message = format!("the operand {} is outside {format}: give the operands a format that ", quoted(text));
            let remedy = Message::from(message) + "holds it, and the result's with " + Mention::Option("to");
            return Err(Error::new(ErrorKind::Mismatch, remedy));
        }
        Ok(value)
    }

    /// A decimal or a bit pattern that fits in `bits` bits, as little-endian words in two's complement.
    fn integer(&self, text: &str, bits: u32, signed: bool) -> Result<Vec<u64>> {
        let refuse = |kind, cause: &str| Error::new(kind, format!("{} {cause}", quoted(text)));
        if text.len() > LONGEST_OPERAND {
            return Err(refuse(ErrorKind::Limit, &format!("is longer than {LONGEST_OPERAND} characters")));
        }
        let count = IBig::ONE << bits as usize;
        let least = if signed { -(&count >> 1) } else { IBig::ZERO };
        let end = &least + &count;
        let value = match Literal(text).bit_pattern() {
            Some(digits) => IBig::from_str_radix(digits, 16)
                .map(|code| if code >= end && code < count { code - count } else { code }),
            None => text.parse(),
        };
        let value: IBig = value.map_err(|_| refuse(ErrorKind::Syntax, "is not an integer or a bit pattern"))?;
        if value < least || value >= end {
            let kind = if signed { "a signed" } else { "an unsigned" };
            return Err(refuse(ErrorKind::Mismatch, &format!("does not fit in {kind} integer of {bits} bits")));
        }
        self.check_unambiguous(text, bits, |code| value == code.into())?;
        let words = bits.div_ceil(64) as usize;
        let mut bytes = (value & IBig::from(UBig::ones(64 * words))).into_parts().1.to_le_bytes().into_vec();
        bytes.resize(8 * words, 0);
        Ok(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    }

    /// Test vectors have each code in full and without `0x`. One that has no letter but `E` is also a decimal.
    fn check_unambiguous(&self, text: &str, bits: u32, means_the_same: impl FnOnce(u128) -> bool) -> Result<()> {
        if !self.answers_in_hex || text.len() != bits.div_ceil(4) as usize || !is_hex(text) {
            return Ok(());
        }
        let code = UBig::from_str_radix(text, 16).expect("these are hex digits");
        if code.bit_len() > bits as usize || u128::try_from(code).is_ok_and(means_the_same) {
            return Ok(());
        }
        let message = format!("the operand {} may be a bit pattern or a decimal: ", quoted(text));
        Err(Error::new(ErrorKind::Syntax, message + "put 0x before a bit pattern, or + before a decimal"))
    }
}

/// A signed integer, given as little-endian words, as a float with exactly its value.
pub fn exact_float(words: &[u64]) -> Result<Float> {
    let rounded = [Format::F64, Format::F128].map(|format| Context::new(format).from_integer(words, true));
    rounded.into_iter().find(|rounded| rounded.flags.is_empty()).map(|rounded| rounded.value).ok_or_else(|| {
        Error::new(ErrorKind::Unsupported, "no format holds this integer exactly: round it with from_signed")
    })
}
