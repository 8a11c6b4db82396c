//! Reading someone's answers as lines of hex.

use std::io::BufRead;

use super::case::NO_RESULT;
use super::plain::PlainLines;
use super::signature::Field;
use super::vectors::Vectors;
use super::{Answer, Case, Checker, Padding, Report, Scoreboard, words};
use crate::error::{Error, ErrorKind};
use crate::message::quoted;
use crate::ops::Operation;
use crate::scalar::Flags;
use crate::text::lines::{Lines, fields};

/// Room for any comment.
const LONGEST_LINE: usize = 1 << 20;

/// Room for a code of 128 bits, with its prefix, quotes, underscores and separator.
const LONGEST_CODE: usize = 64;

impl Checker {
    /// Sets whether [`check_lines`](Self::check_lines) skips and counts lines that are no cases, such as a simulator's
    /// messages. A case that is cut short is still an error.
    pub fn with_skip_other(self, skip_other: bool) -> Self {
        Self { skip_other, ..self }
    }

    /// Has [`check_lines`](Self::check_lines) read each code from a word as wide as its digits, filled in this way.
    pub fn with_words(self, padding: Padding) -> Self {
        Self { padding: Some(padding), ..self }
    }

    /// Checks lines that hold operands, results and optionally flags, as [`Case`] writes them.
    ///
    /// Codes are hex in either letter case, with or without `0x`, `_` and quotes, between spaces, tabs, commas or
    /// semicolons. The text is UTF-8, and lines end with LF, CRLF or CR. Blank lines, a spreadsheet's empty rows,
    /// comments from `#` or `//` on, and a first line of column names are skipped. Memory does not grow with the input.
    ///
    /// A result or flags with a simulator's `x` or `z` for a digit are a mismatch. As on a [`Scoreboard`], lines that are
    /// only the start of the vectors do not pass.
    ///
    /// # Errors
    ///
    /// If a line cannot be read, which the message names, or if there are no cases.
    ///
    /// ```
    /// use everyfloat::conform::Checker;
    /// use everyfloat::{Format, Operation};
    ///
    /// let lines = "3C00 0001 3C00 01\n0x3c00, 0x3c00, 0x4000  # without flags\n";
    /// assert!(Checker::new(Operation::Add, Format::F16, Format::F16).check_lines(lines.as_bytes())?.passed());
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn check_lines(&self, input: impl BufRead) -> Result<Report, Error> {
        let mut board = Scoreboard::new(*self)?;
        let skipped_lines = self.read_lines(input, &mut board, None)?;
        Ok(Report { skipped_lines, ..board.report()? })
    }

    /// Adds each line to `board`, and counts those that are no cases. With `asked`, the lines must answer those operands in
    /// their order, and either all repeat them or none does.
    pub(super) fn read_lines(
        &self,
        input: impl BufRead,
        board: &mut Scoreboard,
        mut asked: Option<Vectors>,
    ) -> Result<u64, Error> {
        let (arity, results) = (self.signature.operands().len(), self.signature.results().len());
        let columns = arity + results;
        let mut lines = Lines::new(input, LONGEST_LINE.max(LONGEST_CODE * columns)).with_comments();
        let (mut is_first, mut skipped_lines, mut number, mut repeats_operands) = (true, 0, 0, None);
        let mut plain = PlainLines::new(self).filter(|_| asked.is_none() && self.padding.is_none());
        loop {
            if let Some(plain) = &mut plain {
                lines.take_lines(|text| {
                    let (bytes, count) = plain.add(text, board);
                    (number, is_first) = (number + count, is_first && count == 0);
                    bytes
                });
            }
            number += 1;
            let at_line = |error: Error| Error::new(error.kind(), format!("line {number}: {error}"));
            let Some(line) = lines.read().map_err(at_line)? else { break };
            if self.skip_other && !line.is_empty() && !self.looks_like_case(line) {
                skipped_lines += 1;
                continue;
            }
            let words = fields(line, columns).map_err(at_line)?;
            if words.is_empty() || std::mem::take(&mut is_first) && is_header(&words) {
                continue;
            }
            let case = match asked.as_mut().map(|asked| asked.operands.next()) {
                None => self.read_case(&words),
                Some(None) => Err("there are more answers than cases".into()),
                Some(Some(operands)) => {
                    let whole = self.read_case(&words).and_then(|case| match case.operands == operands {
                        true => Ok(case),
                        false => Err(format!(
                            "its operands are not those that were sent, {}",
                            self.right_case(operands.clone()).inputs_only()
                        )),
                    });
                    let may_be_answer = (results..=results + 1).contains(&words.len());
                    match *repeats_operands
                        .get_or_insert(whole.is_ok() && !self.ends_with_flags(&words) || !may_be_answer)
                    {
                        true => whole,
                        false if may_be_answer => {
                            self.read_answer(&words).map(|answer| Case { signature: self.signature, operands, answer })
                        }
                        false => Err(format!(
                            "an answer has {results} fields and then optional flags, but this line has {}",
                            words.len()
                        )),
                    }
                }
            };
            board.add_case(case.map_err(|cause| at_line(Error::new(ErrorKind::Syntax, cause)))?);
        }
        Ok(skipped_lines)
    }

    /// Whether the last word has the two digits of flags, and not those of a result.
    fn ends_with_flags(&self, words: &[&str]) -> bool {
        words.last().is_some_and(|word| word.len() == 2) && self.signature.results().all(|field| field.digits() > 2)
    }

    /// Whether a line starts with known operands, and either has nothing but codes or has those in all their digits.
    /// So a case that is cut short or garbled is an error, and `0 errors` is no case.
    fn looks_like_case(&self, line: &str) -> bool {
        let all = || line.split([' ', '\t', ',', ';', '"']).filter(|word| !word.is_empty());
        let operands = || all().zip(self.signature.operands());
        let is_code = |word: &str| words::digits(word).is_some() || word.eq_ignore_ascii_case(NO_RESULT);
        let is_in_full = |(word, field): (&str, Field)| words::width(word) >= field.bits().max(8);
        operands().next().is_some()
            && operands().all(|(word, _)| words::digits(word).is_some() && !words::is_unknown(word))
            && (operands().all(is_in_full) || all().all(is_code) && all().count() > operands().count())
    }

    fn read_case(&self, words: &[&str]) -> Result<Case, String> {
        let (signature, operation) = (self.signature, self.signature.name());
        let (arity, results) = (signature.operands().len(), signature.results().len());
        if words.len() != arity + results && words.len() != arity + results + 1 {
            let (wanted, found) = (arity + results, words.len());
            return Err(format!(
                "a case of {operation} has {wanted} fields ({arity} in, {results} out) and then optional flags, \
                 but this line has {found}"
            ));
        }
        let operands = signature.operands().zip(words).map(|(field, word)| self.read_operand(field, word));
        Ok(Case {
            signature,
            operands: operands.collect::<Result<_, _>>()?,
            answer: self.read_answer(&words[arity..])?,
        })
    }

    fn read_operand(&self, field: Field, word: &str) -> Result<u128, String> {
        match (words::read(word, field, self.padding, "operand")?, self.padding, field) {
            ((code, true), ..) | ((code, _), None, _) => Ok(code),
            // RISC-V reads a float that is not boxed as the default NaN, and ignores the bits above an integer.
            (_, Some(Padding::NanBoxed), Field::Float(format)) => Ok(format.nan_code(false, 0)),
            ((code, _), Some(Padding::NanBoxed), _) => Ok(code),
            (_, Some(padding), _) => Err(format!("the operand {} is not {padding}", quoted(word))),
        }
    }

    fn read_answer(&self, words: &[&str]) -> Result<Answer, String> {
        if words.iter().any(|word| words::is_unknown(word)) {
            return Ok(Answer::unknown());
        }
        let mut answer = Answer::default();
        if !(self.signature.operation == Operation::Ilogb && words[0].eq_ignore_ascii_case(NO_RESULT)) {
            for (field, word) in self.signature.results().zip(words) {
                let (code, is_padded) = words::read(word, field, self.padding, "result")?;
                answer.codes.push(code);
                answer.has_stray_bits |= !is_padded;
            }
        }
        if let Some(word) = words.get(self.signature.results().len()) {
            let (bits, _) = words::read(word, Field::Integer { bits: 5, signed: false }, None, "flags field")?;
            answer.flags = Flags::from_bits(bits as u8);
        }
        Ok(answer)
    }
}

/// Whether a line is plainly the names of columns: words, and perhaps single letters. A code is no word, even with
/// a simulator's `x` and `z` for digits, and nor is the name of a value.
fn is_header(words: &[&str]) -> bool {
    let is_word = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
            && name.chars().any(|it| matches!(it.to_ascii_lowercase(), 'g'..='w' | 'y'))
            && !["nan", "inf", "infinity", NO_RESULT].iter().any(|value| name.eq_ignore_ascii_case(value))
    };
    let is_letter = |name: &str| matches!(name.as_bytes(), [letter] if letter.is_ascii_alphabetic());
    let names = || words.iter().map(|name| name.trim_matches('"'));
    words.len() > 1 && names().any(is_word) && names().all(|name| is_word(name) || is_letter(name))
}
