//! Lines just as `vectors` writes them, at a few nanoseconds each. `lines` reads every other spelling.

use alloc::vec::Vec;

use super::Checker;
use super::signature::Field;
use crate::text::buffer::push_hex;

impl Checker {
    /// Hands `write` the lines of the [cases](Self::cases), many at a time, or with `inputs_only` their operands alone.
    /// Its first error ends them.
    pub fn write_lines<E>(&self, inputs_only: bool, mut write: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        const CHUNK: usize = 1 << 16;
        let (operands, results) = (
            Vec::from_iter(self.signature.operands().map(Field::digits)),
            Vec::from_iter(self.signature.results().map(Field::digits)),
        );
        let mut text = Vec::with_capacity(2 * CHUNK);
        for codes in self.vectors(false).operands {
            codes.iter().zip(&operands).for_each(|(&code, &digits)| push_hex(&mut text, code, digits, b' '));
            if inputs_only {
                text.last_mut().into_iter().for_each(|end| *end = b'\n');
            } else {
                let answer = self.right_answer(&codes);
                answer.codes.iter().zip(&results).for_each(|(&code, &digits)| push_hex(&mut text, code, digits, b' '));
                if answer.codes.is_empty() {
                    text.extend([super::case::NO_RESULT, " "].concat().bytes());
                }
                match answer.flags {
                    Some(flags) => push_hex(&mut text, flags.bits().into(), 2, b'\n'),
                    None => text.last_mut().into_iter().for_each(|end| *end = b'\n'),
                }
            }
            if text.len() >= CHUNK {
                write(&text)?;
                text.clear();
            }
        }
        write(&text)
    }
}

#[cfg(feature = "std")]
impl super::Scoreboard {
    /// Counts the lines at the start of `text` that have each code in all its digits, and one space between two. Returns
    /// their bytes and their number.
    pub(super) fn add_plain_lines(&mut self, text: &[u8]) -> (usize, u64) {
        use crate::scalar::Flags;
        use crate::text::buffer::read_hex;

        let checker @ Checker { signature, context, .. } = self.checker;
        let (arity, count) = (signature.operands().len(), signature.operands().len() + signature.results().len());
        let fields = || signature.operands().chain(signature.results());
        if signature.is_sum()
            || signature.block.is_some()
            || checker.padding.is_some()
            || fields().any(|it| it.bits() > 64)
        {
            return (0, 0);
        }
        // Each code's digits, and the bits that it must not have.
        let mut columns = [(0, 0); 6];
        columns
            .iter_mut()
            .zip(fields())
            .for_each(|(column, it)| *column = (it.digits(), !(u64::MAX >> (64 - it.bits()))));
        let (columns, mut rest, mut lines) = (&columns[..count], text, 0);
        let mut read = |codes: &mut [u128; 6]| {
            let (mut line, mut end) = (rest, b' ');
            for (code, &(digits, excess)) in codes.iter_mut().zip(columns) {
                let (word, after) = line.split_at_checked(digits).filter(|_| end == b' ')?;
                (*code, end, line) =
                    (read_hex(word).filter(|it| it & excess == 0)?.into(), *after.first()?, &after[1..]);
            }
            let flags;
            (flags, rest) = match (end, line) {
                (b'\n', _) => (None, line),
                (b' ', [high, low, b'\n', after @ ..]) => {
                    (Some(Flags::from_bits(read_hex(&[*high, *low])? as u8)?), after)
                }
                _ => return None,
            };
            Some(flags)
        };
        let mut codes = [0; 6];
        while let Some(flags) = read(&mut codes) {
            let (operands, results) = codes[..count].split_at(arity);
            lines += 1;
            if self.needs_only_count() {
                let right = signature.evaluate_short(context, operands);
                let has_results =
                    right.value.1 == results.len() && results.iter().zip(right.value.0).all(|(&it, right)| it == right);
                if has_results && flags.is_none_or(|flags| flags == right.flags) {
                    self.count_right(flags.is_some());
                    continue;
                }
            }
            let answer = super::Answer { flags, ..results.into() };
            self.add_case(super::Case { signature, operands: operands.into(), answer });
        }
        (text.len() - rest.len(), lines)
    }
}
