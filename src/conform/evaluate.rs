//! The answer that an operation should give, as codes, and someone else's answer in the same form.

use alloc::vec::Vec;

use super::case::Answer;
use super::signature::{Field, Signature, sign_extend};
use crate::format::{Format, Round, low_bits};
use crate::ops::{Function, Operation, Scalar};
use crate::scalar::{Context, Rounded, Subnormals};

impl Signature {
    /// The result under `context`, whose format need not be the target.
    pub fn evaluate(self, context: Context, operands: &[u128]) -> Answer {
        let float = |index: usize| self.float(operands, index);
        // The common signatures need no allocation.
        match self.operation.function() {
            Function::Unary(f) => return f(context, float(0)).into(),
            Function::Binary(f) => return f(context, float(0), float(1)).into(),
            Function::Ternary(f) => return f(context, float(0), float(1), float(2)).into(),
            Function::Dot(_) | Function::Sum(_) => {
                return self.operation.reduce(context, &Vec::from_iter(self.floats(operands))).into();
            }
            _ => {}
        }
        let scalars = self.operand_values(operands);
        let result = self.operation.apply_with_width(context, &scalars, self.integer_bits);
        let result = result.expect("the operands are of the operation's own kinds");
        let code = |words: &[u64]| words.iter().rev().fold(0, |code, &word| code << 64 | u128::from(word));
        let answer = match result.value[..] {
            [] => Answer::default(),
            [Scalar::Float(value)] => value.into(),
            [Scalar::Float(value), Scalar::I32(exponent)] => [value.to_bits(), (exponent as u32).into()].into(),
            [Scalar::Complex(value)] => value.into(),
            [Scalar::Boolean(value)] => value.into(),
            [Scalar::I32(value)] => (value as u32).into(),
            [Scalar::Signed(ref words) | Scalar::Unsigned(ref words)] => {
                (code(words) & low_bits(self.integer_bits)).into()
            }
            _ => unreachable!("{} has results of a new kind", self.operation),
        };
        (answer, result.flags).into()
    }

    /// The one float result in another format and mode, from the operands as `context` reads them.
    pub fn rounded_into(self, context: Context, format: Format, mode: Round, operands: &[u128]) -> Rounded {
        let context = if self.operation == Operation::Convert { context.for_source(self.source).0 } else { context };
        let flush = Subnormals::flushing(context.subnormals().flushes_inputs(), false);
        let answer = self.evaluate(Context::new(format).with_rounding(mode).with_subnormals(flush), operands);
        Rounded { value: answer.float(format), flags: answer.flags.unwrap_or_default() }
    }

    /// A format with so many bits more than the target everywhere in its range, if the result is one float.
    ///
    /// Rounded to odd with three or more, a result that is not exact lies on no value of the target and on no tie.
    pub fn format_with_guard_bits(self, count: u32) -> Option<Format> {
        let last_place = |format: Format| format.min_exponent() - format.precision() as i32;
        let has_guard_bits = |wide: &Format| {
            wide.precision() >= self.target.precision() + count
                && last_place(*wide) + count as i32 <= last_place(self.target)
                && wide.max_exponent() >= self.target.max_exponent()
        };
        [Format::F64, Format::F128].into_iter().find(has_guard_bits).filter(|_| self.gives_one_float())
    }

    /// `answer` without bits past the width of each result, and marked if it had any.
    pub fn mask(self, mut answer: Answer) -> Answer {
        for (code, field) in answer.codes.iter_mut().zip(self.results()) {
            let (bits, kept) = (field.bits(), *code & low_bits(field.bits()));
            let may_extend = matches!(field, Field::Integer { .. }) || bits >= 8 && bits.is_power_of_two();
            answer.has_stray_bits |= *code != kept && !(may_extend && sign_extend(kept, bits) as u128 == *code);
            *code = kept;
        }
        answer
    }
}
