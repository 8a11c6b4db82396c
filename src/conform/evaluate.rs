//! The answer that an operation should give, as codes, and someone else's answer in the same form.

use alloc::vec::Vec;

use smallvec::SmallVec;

use super::case::Answer;
use super::signature::{Field, Signature, sign_extend};
use crate::format::{Format, Round, low_bits};
use crate::ops::{Function, Operation, ResultCodes, apply_to_codes};
use crate::scalar::{Context, Flags, Float, Rounded, Subnormals};

impl Signature {
    /// The result under `context`, whose format need not be the target.
    pub fn evaluate(self, context: Context, operands: &[u128]) -> Answer {
        if let Some(block) = self.block {
            return block.quantize(self.source, context.rounding(), operands);
        } else if self.terms > 1 || self.scales.is_some() {
            let Rounded { value: terms, flags } = self.terms_of(context, operands);
            return self.operation.reduce(context, &terms).raise(flags).into();
        }
        let Rounded { value: ResultCodes(codes, count), flags } = self.evaluate_short(context, operands);
        Answer { codes: SmallVec::from_buf_and_len(codes, count), flags: Some(flags), ..Answer::default() }
    }

    /// The operands of a sum, with each factor times its scale, which is exact.
    pub fn terms_of(self, context: Context, operands: &[u128]) -> Rounded<Vec<Float>> {
        let (mut floats, mut flags) = (Vec::from_iter(self.floats(operands)), Flags::NONE);
        if let Some((_, len)) = self.scales {
            let scales = Vec::from_iter(floats.drain(2 * self.terms..floats.len() - 1));
            let exact = Context::new(Format::F128)
                .with_subnormals(Subnormals::flushing(context.subnormals().flushes_inputs(), false));
            for (factors, scales) in floats.chunks_mut(self.terms).zip(scales.chunks(self.scale_count())) {
                for (index, factor) in factors.iter_mut().enumerate() {
                    let product = exact.mul(*factor, scales[index / len]);
                    (*factor, flags) = (product.value, flags | product.flags);
                }
            }
        }
        Rounded { value: floats, flags }
    }

    /// The result for these random bits, in place of those among the operands.
    pub fn evaluate_drawn(self, context: Context, operands: &[u128], random: u32, bits: u32) -> Rounded {
        if self.operation == Operation::Convert {
            return context.convert_stochastic(self.float(operands, 0), random, bits);
        }
        let stochastic = context.stochastic().expect("the target has been checked");
        let exact = self.rounded_into(context, stochastic.exact().format(), Round::Odd, operands);
        stochastic.round(exact, random, bits)
    }

    /// As `evaluate`, unless it is a block or a sum of several terms.
    #[inline(always)]
    pub fn evaluate_short(self, context: Context, operands: &[u128]) -> Rounded<ResultCodes> {
        if self.random_bits > 0 {
            let Rounded { value, flags } =
                self.evaluate_drawn(context, operands, operands[operands.len() - 1] as u32, self.random_bits);
            return Rounded { value: ResultCodes([value.to_bits(), 0], 1), flags };
        }
        let integer = || match (self.operands().last(), operands[self.operands().len() - 1]) {
            (Some(Field::Integer { bits, signed: true }), code) => sign_extend(code, bits) as u128,
            (_, code) => code,
        };
        let mut result =
            apply_to_codes(self.operation, context, |index| self.float(operands, index), integer, self.integer_bits);
        if !self.gives_one_float() {
            result.value.0.iter_mut().zip(self.results()).for_each(|(code, field)| *code &= low_bits(field.bits()));
        }
        result
    }

    /// As `evaluate_short` for each row, whose first codes are the operands. It chooses the commonest functions only once.
    #[inline(always)]
    pub fn evaluate_rows<const N: usize>(
        &self,
        context: Context,
        rows: &mut [[u128; N]],
        mut take: impl FnMut(&mut [u128; N], Rounded<ResultCodes>),
    ) {
        let (arity, formats) = (self.operands().len(), [0, 1].map(|index| self.format(index)));
        let float = |row: &[u128; N], index: usize| Float::from_code(formats[index], row[index]);
        let real =
            |result: Rounded| Rounded { value: ResultCodes([result.value.to_bits(), 0], 1), flags: result.flags };
        let function = Some(self.operation.function()).filter(|_| self.random_bits == 0);
        for row in rows {
            let result = match function {
                Some(Function::Unary(f)) => real(f(context, float(row, 0))),
                Some(Function::Binary(f)) => real(f(context, float(row, 0), float(row, 1))),
                _ => self.evaluate_short(context, &row[..arity]),
            };
            take(row, result);
        }
    }

    /// The one float result in another format and mode, from the operands as `context` reads them.
    pub fn rounded_into(self, context: Context, format: Format, mode: Round, operands: &[u128]) -> Rounded {
        let context = if self.operation == Operation::Convert { context.for_source(self.source).0 } else { context };
        let flush = Subnormals::flushing(context.subnormals().flushes_inputs(), false);
        let answer = self
            .without_random_bits()
            .evaluate(Context::new(format).with_rounding(mode).with_subnormals(flush), operands);
        Rounded { value: answer.float(format), flags: answer.flags.unwrap_or_default() }
    }

    /// A format with so many bits more than the target everywhere in its range, if the result is one float.
    ///
    /// Rounded to odd with three or more, a result that is not exact lies on no value of the target and on no tie.
    pub fn format_with_guard_bits(self, count: u32) -> Option<Format> {
        self.target.with_guard_bits(count).next().filter(|_| self.gives_one_float())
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
