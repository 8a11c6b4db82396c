//! Lines just as `vectors` writes them, at a few nanoseconds each. `lines` reads every other spelling.

use alloc::vec::Vec;

use fearless_simd::Level;

use super::Checker;
use super::signature::{Codes, Field};
use super::vectors::BATCH;
use crate::ops::Operation;
use crate::text::buffer::{hex_digits, push_hex};
use crate::vector::vectorized;

/// Text is handed on in chunks of about so many bytes.
const CHUNK: usize = 1 << 16;

/// The codes of a line: up to four operands, two results and the flags.
type Row = [u128; 7];

/// A row as words of 32 bits.
type Words = [u32; 28];

const FLAGS: Field = Field::Integer { bits: 5, signed: false };

impl Checker {
    /// Hands `write` the lines of the [cases](Self::cases), many at a time, or with `inputs_only` their operands alone.
    /// Its first error ends them.
    pub fn write_lines<E>(&self, inputs_only: bool, mut write: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        // The lines of `ilogb` differ in width, since some have no result.
        let mut plain = PlainLines::new(self).filter(|_| self.signature.operation != Operation::Ilogb);
        let (mut vectors, mut text) = (self.vectors(false).operands, Vec::with_capacity(2 * CHUNK));
        loop {
            let len = text.len();
            match &mut plain {
                Some(plain) => plain.write(&mut *vectors, inputs_only, &mut text),
                None => vectors.next().iter().for_each(|codes| self.write_line(codes, inputs_only, &mut text)),
            }
            if text.len() == len {
                return write(&text);
            } else if text.len() >= CHUNK {
                write(&text)?;
                text.clear();
            }
        }
    }

    /// Appends the line of a case of any kind.
    fn write_line(&self, operands: &[u128], inputs_only: bool, text: &mut Vec<u8>) {
        self.signature.operands().zip(operands).for_each(|(field, &code)| push_hex(text, code, field.digits(), b' '));
        if !inputs_only {
            let super::Answer { codes, flags, .. } = self.right_answer(operands);
            self.signature.results().zip(&codes).for_each(|(field, &code)| push_hex(text, code, field.digits(), b' '));
            if codes.is_empty() {
                text.extend([super::case::NO_RESULT, " "].concat().bytes());
            }
            flags.iter().for_each(|flags| push_hex(text, flags.bits().into(), FLAGS.digits(), b' '));
        }
        text.last_mut().into_iter().for_each(|end| *end = b'\n');
    }
}

/// Up to eight digits of a line, which spell one word of a code.
#[derive(Clone, Copy)]
struct Piece {
    /// Where it starts in the line.
    start: usize,
    digits: usize,
    /// Its index among a row's `Words`.
    word: usize,
    /// How many bits of that word the code has.
    #[cfg_attr(not(feature = "std"), expect(dead_code, reason = "only reading needs it"))]
    bits: u32,
}

/// A writer and reader of lines that have each of a few codes in all its digits, and one space between two.
pub(super) struct PlainLines {
    checker: Checker,
    pieces: Vec<Piece>,
    /// For each code, where the space or the end of the line after it is.
    ends: Vec<usize>,
    rows: Vec<Row>,
    /// For each piece, its digits in each row. Vector instructions spell them for a whole batch.
    spelled: Vec<[[u8; 8]; BATCH]>,
    level: Level,
}

impl PlainLines {
    /// There is none for sums and blocks.
    pub fn new(&checker: &Checker) -> Option<Self> {
        let signature = Some(checker.signature).filter(|it| !it.is_sum() && it.block.is_none())?;
        let (mut pieces, mut ends, mut start) = (Vec::new(), Vec::new(), 0);
        for (column, field) in signature.operands().chain(signature.results()).chain([FLAGS]).enumerate() {
            for place in (0..field.bits().div_ceil(32)).rev() {
                let bits = (field.bits() - 32 * place).min(32);
                let word = 4 * column + if cfg!(target_endian = "little") { place } else { 3 - place } as usize;
                pieces.push(Piece { start, digits: bits.div_ceil(4) as usize, word, bits });
                start += bits.div_ceil(4) as usize;
            }
            ends.push(start);
            start += 1;
        }
        let (rows, spelled) = (alloc::vec![[0; 7]; BATCH], alloc::vec![[[0; 8]; BATCH]; pieces.len()]);
        Some(Self { checker, pieces, ends, rows, spelled, level: Level::try_detect().unwrap_or(Level::baseline()) })
    }

    /// Appends the lines of the next batch of `vectors`.
    fn write(&mut self, vectors: &mut dyn Iterator<Item = Codes>, inputs_only: bool, text: &mut Vec<u8>) {
        let Checker { signature, context, .. } = self.checker;
        let (arity, last, mut len) = (signature.operands().len(), self.ends.len() - 1, 0);
        while len < BATCH
            && let Some(codes) = &vectors.next()
        {
            self.rows[len][..4].iter_mut().zip(codes).for_each(|(slot, &code)| *slot = code);
            len += 1;
        }
        if !inputs_only {
            signature.evaluate_rows(context, &mut self.rows[..len], |row, right| {
                [row[arity], row[arity + 1]] = right.value.0;
                row[last] = right.flags.bits().into();
            });
        }
        let ends = &self.ends[..if inputs_only { arity } else { last + 1 }];
        let (width, first) = (ends[ends.len() - 1] + 1, text.len());
        // Each piece is stored as eight bytes, so what follows it must be stored later.
        text.resize(first + len * width + 8, 0);
        let pieces = &self.pieces[..self.pieces.partition_point(|piece| piece.start < width)];
        let (rows, spelled) = (bytemuck::cast_slice::<Row, Words>(&self.rows[..len]), &mut self.spelled[..]);
        vectorized!(self.level, FUSED => for (piece, column) in pieces.iter().zip(spelled) {
            let words: [u32; BATCH] = core::array::from_fn(|line| rows.get(line).map_or(0, |row| row[piece.word]));
            column.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = hex_digits(word << (32 - 4 * piece.digits)));
        });
        for index in 0..len {
            let line = &mut text[first + index * width..];
            for (&Piece { start, digits, .. }, column) in pieces.iter().zip(&self.spelled) {
                let bytes = &mut line[start..start + 9];
                bytes[..8].copy_from_slice(&column[index]);
                bytes[digits] = b' ';
            }
            line[width - 1] = b'\n';
        }
        text.truncate(first + len * width);
    }
}

#[cfg(feature = "std")]
impl PlainLines {
    /// Adds such lines from the start of `text` to `board`. Returns their bytes and their number.
    pub fn add(&mut self, text: &[u8], board: &mut super::Scoreboard) -> (usize, u64) {
        let Checker { signature, context, .. } = self.checker;
        let (arity, count) = (signature.operands().len(), self.ends.len() - 1);
        let (level, mut taken, mut lines) = (self.level, 0, 0);
        loop {
            let has_flags = text.get(taken + self.ends[count - 1]) == Some(&b' ');
            let columns = count + usize::from(has_flags);
            let (this, rest) = (&mut *self, &text[taken..]);
            let len = vectorized!(level, FUSED => this.read(rest, columns));
            if len == 0 {
                return (taken, lines);
            }
            let flags = |row: &Row| crate::scalar::Flags::from_bits(row[count] as u8).filter(|_| has_flags);
            let mut are_right = [false; BATCH];
            if board.takes_right_answers() {
                let mut verdicts = are_right.iter_mut();
                signature.evaluate_rows(context, &mut self.rows[..len], |row, right| {
                    let crate::ops::ResultCodes([first, second], results) = right.value;
                    let has_results =
                        results == count - arity && row[arity] == first && (results == 1 || row[arity + 1] == second);
                    let is_right = has_results && flags(row).is_none_or(|flags| flags == right.flags);
                    verdicts.next().into_iter().for_each(|verdict| *verdict = is_right);
                });
            }
            for (row, is_right) in self.rows[..len].iter().zip(are_right) {
                let ((operands, results), flags) = (row[..count].split_at(arity), flags(row));
                if is_right {
                    board.add_right(operands, has_flags);
                } else {
                    let answer = super::Answer { flags, ..results.into() };
                    board.add_case(super::Case { signature, operands: operands.into(), answer });
                }
            }
            (taken, lines) = (taken + len * (self.ends[columns - 1] + 1), lines + len as u64);
        }
    }

    /// Fills rows from the lines of so many `columns` with which `text` starts, and returns their number.
    ///
    /// It takes one piece at a time from all the lines, in a loop that the compiler turns into vector instructions. It always
    /// loads eight bytes, so it leaves a line that lies too near the end of the text.
    #[inline(always)]
    fn read(&mut self, text: &[u8], columns: usize) -> usize {
        let width = self.ends[columns - 1] + 1;
        let mut len = BATCH.min(text.len().saturating_sub(8) / width);
        for &end in self.ends[..columns].iter().rev() {
            let separator = if end + 1 == width { b'\n' } else { b' ' };
            len = (0..len).position(|line| text[line * width + end] != separator).unwrap_or(len);
        }
        for &Piece { start, digits, word, bits } in self.pieces.iter().take_while(|piece| piece.start < width) {
            if len == 0 {
                break;
            }
            let values = &mut [0; BATCH][..len];
            for (line, value) in values.iter_mut().enumerate() {
                *value = text[line * width + start..].first_chunk().map_or(0, |&bytes| u64::from_be_bytes(bytes));
            }
            values.iter_mut().for_each(|value| *value = crate::text::buffer::hex_value(*value, digits));
            let mut pairs = bytemuck::cast_slice_mut::<Row, Words>(&mut self.rows).iter_mut().zip(values);
            let is_wrong = |(words, value): (&mut Words, &mut u64)| {
                words[word] = *value as u32;
                *value >> bits != 0
            };
            len = pairs.position(is_wrong).unwrap_or(len);
        }
        len
    }
}
