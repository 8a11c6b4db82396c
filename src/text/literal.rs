//! The grammar of a literal: from text to sign, digits and exponent.

use alloc::format;

use crate::error::{Error, ErrorKind, Result};

const MAX_LENGTH: usize = 1_000_000;

/// A written exponent saturates here, where no run of digits can bring the value back into range.
const FAR_EXPONENT: i64 = 1 << 40;

pub(super) struct Literal<'a> {
    pub negative: bool,
    pub body: Body<'a>,
}

pub(super) enum Body<'a> {
    /// The exponent is of ten.
    Decimal(Number<'a>),
    /// The exponent is of two.
    Hex(Number<'a>),
    Infinity,
    Nan,
}

/// The ASCII digits before and after the point, and the written exponent.
pub(super) struct Number<'a> {
    pub whole: &'a [u8],
    pub fraction: &'a [u8],
    pub exponent: i64,
}

impl<'a> Literal<'a> {
    #[inline]
    pub fn read(text: &'a str) -> Result<Self> {
        if text.len() > MAX_LENGTH {
            let message = format!("a literal has at most {MAX_LENGTH} characters, but this one has {}", text.len());
            return Err(Error::new(ErrorKind::Limit, message).at(MAX_LENGTH));
        }
        let mut reader = Reader { text, position: 0 };
        let negative = reader.sign();
        let body = if reader.eat("0x") {
            Body::Hex(reader.hex()?)
        } else if matches!(reader.rest().first(), Some(b'0'..=b'9' | b'.')) {
            Body::Decimal(reader.decimal()?)
        } else if reader.eat("infinity") || reader.eat("inf") {
            Body::Infinity
        } else if reader.eat("nan") {
            Body::Nan
        } else {
            return Err(reader.expected("a digit, `inf` or `nan`"));
        };
        if !reader.rest().is_empty() {
            return Err(reader.expected("the end of the number"));
        }
        Ok(Self { negative, body })
    }
}

struct Reader<'a> {
    text: &'a str,
    /// All before it is ASCII.
    position: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    fn decimal(&mut self) -> Result<Number<'a>> {
        let (whole, fraction) = self.significand(u8::is_ascii_digit, "a digit")?;
        let exponent = if self.eat("e") { self.exponent()? } else { 0 };
        Ok(Number { whole, fraction, exponent })
    }

    fn hex(&mut self) -> Result<Number<'a>> {
        let (whole, fraction) = self.significand(u8::is_ascii_hexdigit, "a hex digit")?;
        // As in C the exponent is required, so a bit pattern such as 0x3C00 is never read as 15360.
        if !self.eat("p") {
            return Err(self.expected("`p` and an exponent, as in 0x1.8p3,"));
        }
        Ok(Number { whole, fraction, exponent: self.exponent()? })
    }

    #[inline]
    fn significand(&mut self, is_digit: impl Fn(&u8) -> bool, digit: &str) -> Result<(&'a [u8], &'a [u8])> {
        let whole = self.run(&is_digit);
        let fraction = if self.eat(".") { self.run(&is_digit) } else { &[] };
        if whole.is_empty() && fraction.is_empty() { Err(self.expected(digit)) } else { Ok((whole, fraction)) }
    }

    #[inline]
    fn exponent(&mut self) -> Result<i64> {
        let negative = self.sign();
        let digits = self.run(u8::is_ascii_digit);
        if digits.is_empty() {
            return Err(self.expected("a digit of the exponent"));
        }
        let magnitude = digits.iter().fold(0, |sum, digit| FAR_EXPONENT.min(sum * 10 + i64::from(digit - b'0')));
        Ok(if negative { -magnitude } else { magnitude })
    }

    /// Takes any sign, and says whether it is a minus.
    #[inline]
    fn sign(&mut self) -> bool {
        let first = self.rest().first();
        self.position += usize::from(matches!(first, Some(b'+' | b'-')));
        first == Some(&b'-')
    }

    /// Takes `word`, in any case, if it comes next.
    #[inline(always)]
    fn eat(&mut self, word: &str) -> bool {
        let found = self.rest().get(..word.len()).is_some_and(|next| next.eq_ignore_ascii_case(word.as_bytes()));
        self.position += if found { word.len() } else { 0 };
        found
    }

    #[inline]
    fn run(&mut self, belongs: impl Fn(&u8) -> bool) -> &'a [u8] {
        let rest = self.rest();
        let length = rest.iter().take_while(|byte| belongs(byte)).count();
        self.position += length;
        &rest[..length]
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.position..]
    }

    #[cold]
    fn expected(&self, what: &str) -> Error {
        let position = self.position;
        let message = match self.text[position..].chars().next() {
            Some(found) => format!("invalid number: expected {what} at offset {position}, but found {found:?}"),
            None => format!("invalid number: expected {what} at offset {position}, but the text ends"),
        };
        Error::new(ErrorKind::Syntax, message).at(position)
    }
}
