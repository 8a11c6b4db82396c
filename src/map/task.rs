//! An operation on checked arrays, and the scalar path that every other is held to.

use super::arrays::parts;
use crate::format::Format;
use crate::ops::{Operation, ResultCodes, ScalarKind, apply_to_codes};
use crate::packed::{PackedSlice, PackedSliceMut, Writer, read};
use crate::scalar::{Context, Flags, Float, Rounded};

/// The codes of one operand.
#[derive(Clone, Copy)]
pub(super) struct Column<'a> {
    /// It means nothing for integers.
    pub format: Format,
    pub codes: PackedSlice<'a>,
    /// Whether one element stands for all.
    pub repeats: bool,
}

impl Column<'_> {
    #[inline]
    pub fn code(&self, index: usize) -> u128 {
        self.part(index, 0)
    }

    #[inline]
    fn part(&self, first: usize, part: usize) -> u128 {
        read(self.codes.packing, self.codes.bytes, if self.repeats { part } else { first + part })
    }

    #[inline]
    pub fn float(&self, index: usize) -> Float {
        Float::from_code(self.format, self.code(index))
    }

    fn signed(&self, index: usize) -> i128 {
        let spare = 128 - self.codes.packing.width();
        (self.code(index) << spare) as i128 >> spare
    }
}

#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    pub operation: Operation,
    pub context: Context,
    /// Those past the operation's arity are unused.
    pub columns: [Column<'a>; 3],
    /// Which of the operation's results to give.
    pub result: usize,
}

impl<'a> Task<'a> {
    pub fn operands(&self) -> &[Column<'a>] {
        &self.columns[..self.operation.arity()]
    }

    /// The codes in one element of the result.
    pub fn parts(&self) -> usize {
        parts(self.operation.results()[self.result])
    }

    /// The elements from `start` up to `end`. Where codes share bytes, `start` is a multiple of 8.
    pub fn range(mut self, start: usize, end: usize) -> Self {
        for (column, &kind) in self.columns.iter_mut().zip(self.operation.operands()) {
            if !column.repeats {
                column.codes = column.codes.range(start * parts(kind), end * parts(kind));
            }
        }
        self
    }

    /// The one or two codes of the result at `index`. An integer has `width` bits, and any above those mean nothing.
    #[inline(never)]
    pub fn element(&self, index: usize, width: u32) -> Rounded<[u128; 2]> {
        let (kinds, last) = (self.operation.operands(), self.columns[self.operation.arity() - 1]);
        let float = |code: usize| match kinds[0] {
            ScalarKind::Complex => {
                Float::from_code(self.columns[code / 2].format, self.columns[code / 2].part(2 * index, code % 2))
            }
            _ => self.columns[code].float(index),
        };
        let integer = || if kinds[0] == ScalarKind::Unsigned { last.code(index) } else { last.signed(index) as u128 };
        match apply_to_codes(self.operation, self.context, float, integer, width) {
            Rounded { value: ResultCodes(_, 0), flags } => {
                Rounded { value: [if float(0).is_infinite() { i32::MAX } else { i32::MIN } as u128, 0], flags }
            }
            Rounded { value: ResultCodes(codes, _), flags } => Rounded { value: [codes[self.result], codes[1]], flags },
        }
    }

    pub fn one_by_one(&self, output: PackedSliceMut) -> Flags {
        let (parts, width, mut flags) = (self.parts(), output.packing.width(), Flags::NONE);
        let mut writer = Writer::new(output.packing, output.bytes);
        for index in 0..output.len / parts {
            let result = self.element(index, width);
            result.value[..parts].iter().for_each(|&code| writer.push(code));
            flags |= result.flags;
        }
        writer.finish();
        flags
    }
}
