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
    /// Whether it is said to be signalling, and its payload, which is 0 if none is written.
    Nan(bool, u128),
    /// A NaN with this whole fraction.
    NanFraction(u128),
}

/// The digits of a significand, and the written exponent.
pub(super) struct Number<'a> {
    /// The ASCII digits, with any point and underscores.
    pub text: &'a [u8],
    /// How many digits lie before the point, and after it.
    pub whole: usize,
    pub fraction: usize,
    /// The digits as an integer, modulo 2^64.
    pub word: u64,
    pub exponent: i64,
}

impl<'a> Literal<'a> {
    #[inline(always)]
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
        } else {
            reader.word()?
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
    #[inline(always)]
    fn decimal(&mut self) -> Result<Number<'a>> {
        let number = self.significand::<10>("a digit")?;
        Ok(Number { exponent: if self.eat("e") { self.exponent()? } else { 0 }, ..number })
    }

    fn hex(&mut self) -> Result<Number<'a>> {
        let number = self.significand::<16>("a hex digit")?;
        // As in C the exponent is required, so a bit pattern such as 0x3C00 is never read as 15360.
        if !self.eat("p") {
            return Err(self.expected("`p` and an exponent, as in 0x1.8p3,"));
        }
        Ok(Number { exponent: self.exponent()?, ..number })
    }

    #[inline(never)]
    fn word(&mut self) -> Result<Body<'a>> {
        if self.eat("infinity") || self.eat("inf") {
            return Ok(Body::Infinity);
        } else if self.eat("nan:0x") {
            return self.payload::<16>().map(Body::NanFraction);
        }
        let is_signalling = self.eat("snan");
        if !(is_signalling || self.eat("nan") || self.eat("qnan")) {
            return Err(self.expected("a digit, `inf` or `nan`"));
        }
        // The payload is an integer of C, and LLVM also takes it without brackets.
        let has_brackets = self.eat("(");
        let payload = match self.rest() {
            [b'0', b'x' | b'X', ..] if self.eat("0x") => self.payload::<16>()?,
            [b'0', ..] => self.payload::<8>()?,
            [b'1'..=b'9', ..] => self.payload::<10>()?,
            _ => 0,
        };
        if has_brackets && !self.eat(")") { Err(self.expected("`)`")) } else { Ok(Body::Nan(is_signalling, payload)) }
    }

    /// One that is too large saturates, and so fits no format.
    fn payload<const RADIX: u32>(&mut self) -> Result<u128> {
        let mut sum = 0_u128;
        let count = self.run::<RADIX>(|digit| sum = sum.saturating_mul(RADIX.into()).saturating_add(digit.into()));
        if count == 0 { Err(self.expected("a digit of the payload")) } else { Ok(sum) }
    }

    #[inline(always)]
    fn significand<const RADIX: u32>(&mut self, digit: &str) -> Result<Number<'a>> {
        let (start, rest, mut word) = (self.position, self.rest(), 0_u64);
        let mut take = |digit: u32| word = word.wrapping_mul(RADIX.into()).wrapping_add(digit.into());
        let whole = self.run::<RADIX>(&mut take);
        let fraction = if self.eat(".") { self.run::<RADIX>(&mut take) } else { 0 };
        if whole + fraction == 0 {
            return Err(self.expected(digit));
        }
        Ok(Number { text: &rest[..self.position - start], whole, fraction, word, exponent: 0 })
    }

    #[inline(always)]
    fn exponent(&mut self) -> Result<i64> {
        let (negative, mut magnitude) = (self.sign(), 0);
        if self.run::<10>(|digit| magnitude = FAR_EXPONENT.min(magnitude * 10 + i64::from(digit))) == 0 {
            return Err(self.expected("a digit of the exponent"));
        }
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

    /// Gives `take` each digit of a run, in which an underscore may lie between two digits. Returns their count.
    #[inline(always)]
    fn run<const RADIX: u32>(&mut self, mut take: impl FnMut(u32)) -> usize {
        let (bytes, mut position, mut start) = (self.text.as_bytes(), self.position, self.position);
        let digit = |position: usize| char::from(*bytes.get(position)?).to_digit(RADIX);
        loop {
            while let Some(digit) = digit(position) {
                take(digit);
                position += 1;
            }
            if bytes.get(position) != Some(&b'_') || position == self.position || digit(position + 1).is_none() {
                self.position = position;
                return position - start;
            }
            (position, start) = (position + 1, start + 1);
        }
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
