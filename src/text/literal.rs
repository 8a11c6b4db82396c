//! The grammar of a literal: from text to sign, digits and exponent.

use alloc::format;

use crate::error::{Error, ErrorKind};

const MAX_LENGTH: usize = 1_000_000;

/// A written exponent saturates here, where no run of digits can bring the value back into range.
const FAR_EXPONENT: i64 = 1 << 40;

pub(crate) struct Literal<'a> {
    pub negative: bool,
    pub body: Body<'a>,
}

pub(crate) enum Body<'a> {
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
#[derive(Clone, Copy)]
pub(crate) struct Number<'a> {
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
    pub fn read(text: &'a str) -> Result<Self, Error> {
        if text.len() > MAX_LENGTH {
            let message = format!("a literal has at most {MAX_LENGTH} characters, but this one has {}", text.len());
            return Err(Error::new(ErrorKind::Limit, message).at(MAX_LENGTH));
        }
        let mut reader = Reader { text, position: 0 };
        let negative = reader.sign();
        let body = if reader.eat("0x") {
            reader.hex().map(Body::Hex)
        } else if matches!(reader.rest().first(), Some(b'0'..=b'9' | b'.')) {
            reader.decimal().map(Body::Decimal)
        } else {
            reader.word()
        };
        match body {
            Ok(body) if reader.rest().is_empty() => Ok(Self { negative, body }),
            Ok(_) => Err(reader.expected("the end of the number")),
            Err(what) => Err(reader.expected(what)),
        }
    }

    /// The sign and the number, if `read` would give a decimal. With no other case to serve, its state stays in registers.
    #[inline(always)]
    pub fn read_decimal(text: &'a str) -> Option<(bool, Number<'a>)> {
        let mut reader = Reader { text, position: 0 };
        let (negative, number) = (reader.sign(), reader.decimal().ok()?);
        (reader.position == text.len() && text.len() <= MAX_LENGTH).then_some((negative, number))
    }
}

/// What was read, or else the words for what should have been at the reader's position.
type Reading<T> = Result<T, &'static str>;

struct Reader<'a> {
    text: &'a str,
    /// All before it is ASCII.
    position: usize,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    fn decimal(&mut self) -> Reading<Number<'a>> {
        let number = self.significand::<10>("a digit")?;
        Ok(Number { exponent: if self.eat("e") { self.exponent()? } else { 0 }, ..number })
    }

    fn hex(&mut self) -> Reading<Number<'a>> {
        let number = self.significand::<16>("a hex digit")?;
        // As in C the exponent is required, so a bit pattern such as 0x3C00 is never read as 15360.
        if !self.eat("p") {
            return Err("`p` and an exponent, as in 0x1.8p3,");
        }
        Ok(Number { exponent: self.exponent()?, ..number })
    }

    fn word(&mut self) -> Reading<Body<'a>> {
        if self.eat("infinity") || self.eat("inf") {
            return Ok(Body::Infinity);
        } else if self.eat("nan:0x") {
            return self.payload::<16>().map(Body::NanFraction);
        }
        let is_signalling = self.eat("snan");
        if !(is_signalling || self.eat("nan") || self.eat("qnan")) {
            return Err("a digit, `inf` or `nan`");
        }
        // The payload is an integer of C, and LLVM also takes it without brackets.
        let has_brackets = self.eat("(");
        let payload = match self.rest() {
            [b'0', b'x' | b'X', ..] if self.eat("0x") => self.payload::<16>()?,
            [b'0', ..] => self.payload::<8>()?,
            [b'1'..=b'9', ..] => self.payload::<10>()?,
            _ => 0,
        };
        if has_brackets && !self.eat(")") { Err("`)`") } else { Ok(Body::Nan(is_signalling, payload)) }
    }

    /// One that is too large saturates, and so fits no format.
    fn payload<const RADIX: u32>(&mut self) -> Reading<u128> {
        let mut sum = 0_u128;
        let count = self.run::<RADIX>(|digit| sum = sum.saturating_mul(RADIX.into()).saturating_add(digit.into()));
        if count == 0 { Err("a digit of the payload") } else { Ok(sum) }
    }

    #[inline(always)]
    fn significand<const RADIX: u32>(&mut self, digit: &'static str) -> Reading<Number<'a>> {
        let (start, rest, mut word) = (self.position, self.rest(), 0_u64);
        let take = |word: u64, digit: u32| word.wrapping_mul(RADIX.into()).wrapping_add(digit.into());
        let (whole, mut fraction) = (self.run::<RADIX>(|digit| word = take(word, digit)), 0);
        if self.eat(".") {
            let first = self.position;
            if RADIX == 10 {
                self.eights(&mut word);
            }
            fraction = self.position - first;
            fraction += self.run_from::<RADIX>(first, |digit| word = take(word, digit));
        }
        if whole + fraction == 0 {
            return Err(digit);
        }
        Ok(Number { text: &rest[..self.position - start], whole, fraction, word, exponent: 0 })
    }

    #[inline(always)]
    fn exponent(&mut self) -> Reading<i64> {
        let (negative, mut magnitude) = (self.sign(), 0);
        if self.run::<10>(|digit| magnitude = FAR_EXPONENT.min(magnitude * 10 + i64::from(digit))) == 0 {
            return Err("a digit of the exponent");
        }
        Ok(if negative { -magnitude } else { magnitude })
    }

    /// Takes any sign, and says whether it is a minus.
    #[inline(always)]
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
    fn run<const RADIX: u32>(&mut self, take: impl FnMut(u32)) -> usize {
        self.run_from::<RADIX>(self.position, take)
    }

    /// Appends decimal digits to `word`, up to eight at a time and with no branch on their number. It takes none from a
    /// text of under eight bytes.
    #[inline(always)]
    fn eights(&mut self, word: &mut u64) {
        const TENS: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
        let bytes = self.text.as_bytes();
        while self.position < bytes.len() {
            // Near the end of the text, the load starts early, and the shift puts zeros after the last byte.
            let start = self.position.min(bytes.len().saturating_sub(8));
            let Some(&eight) = bytes[start..].first_chunk() else { return };
            let (value, count) = leading_digits(u64::from_le_bytes(eight) >> (8 * (self.position - start)));
            *word = word.wrapping_mul(TENS[count]).wrapping_add(value);
            self.position += count;
            if count < 8 {
                return;
            }
        }
    }

    /// As `run`, for the rest of a run that began at `first`.
    #[inline(always)]
    fn run_from<const RADIX: u32>(&mut self, first: usize, mut take: impl FnMut(u32)) -> usize {
        let (bytes, mut position, mut start) = (self.text.as_bytes(), self.position, self.position);
        let digit = |position: usize| char::from(*bytes.get(position)?).to_digit(RADIX);
        loop {
            while let Some(digit) = digit(position) {
                take(digit);
                position += 1;
            }
            if bytes.get(position) != Some(&b'_') || position == first || digit(position + 1).is_none() {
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

/// The value of the decimal digits with which eight bytes begin, from the lowest byte up, and how many those are.
#[inline(always)]
fn leading_digits(bytes: u64) -> (u64, usize) {
    const ONES: u64 = u64::MAX / 0xFF;
    // A digit becomes its value, and any other byte a number from 10 up. A carry spoils only the bytes after such a one.
    let values = bytes ^ (u64::from(b'0') * ONES);
    let count = ((values | values.wrapping_add((0x80 - 10) * ONES)) & (0x80 * ONES)).trailing_zeros() / 8;
    // With zeros in front there are eight digits. Each product then joins every other number with the next.
    let digits = values.unbounded_shl(64 - 8 * count);
    let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00FF_00FF_00FF_00FF;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_FFFF_0000_FFFF;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32, count as usize)
}
