//! Evaluating each rule, and the operations that involve truth values, complex numbers or integer operands.

use alloc::format;
use core::array;

use dashu_int::IBig;
use dashu_int::ops::Abs;

use super::call::{Call, Folded};
use super::convert::from_integer;
use crate::fold::constant::Code;
use crate::fold::dialects::{Rule, comparison};
use crate::fold::steps::{Step, Steps};
use crate::fold::{Declined, DeclinedKind};
use crate::format::{Format, low_bits};
use crate::math::ComplexFloat;
use crate::ops::{Function, Operation, ScalarKind};
use crate::scalar::{Context, Flags, Float, Predicate, Rounded};

/// Takes in the flags of a result that needs no check.
fn raising<T>(steps: &mut Steps, result: Rounded<T>) -> T {
    steps.flags |= result.flags;
    result.value
}

fn complex_parts(steps: &mut Steps, compute: impl Fn(Context) -> Rounded<ComplexFloat>) -> Step<(Code, Option<Code>)> {
    let (context, result) = (steps.context, compute(steps.context));
    let mut part = |pick: fn(ComplexFloat) -> Float| {
        steps.round(context, |other| {
            let Rounded { value, flags } = if other == context { result } else { compute(other) };
            Rounded { value: pick(value), flags }
        })
    };
    Ok((part(|z| z.re)?.into(), Some(part(|z| z.im)?.into())))
}

impl Call<'_> {
    /// The result of a verified operation that has elements.
    pub(super) fn evaluate(&self, rule: Rule) -> Folded {
        let Some(first) = self.operands.first() else { return self.gather(rule) };
        match rule {
            Rule::Table(operation) => self.by_table(operation),
            Rule::Pair(..) | Rule::Reduce | Rule::Call => unreachable!("it is made of other operations"),
            Rule::Formula(_, formula) => self.floats(&formula),
            Rule::Compare => self.compare(),
            Rule::Vectors(_, formula) | Rule::Matrices(formula) => self.on_vectors(formula),
            Rule::Pack(count, field) => self.pack(count, field),
            Rule::Unpack(count, field) => self.unpack(count, field),
            Rule::ConvertAny => self.convert_any(),
            Rule::Cast => self.cast(),
            Rule::Integer(_, function) => self.on_words(function),
            Rule::Iota | Rule::Broadcast | Rule::Transpose | Rule::Slice | Rule::DynamicSlice | Rule::Reverse => {
                self.gather(rule)
            }
            Rule::Concatenate | Rule::Pad => self.assemble(rule),
            Rule::DotGeneral => self.dot_general(),
            Rule::Reshape => self.reinterpret(first),
            Rule::Classify(test) => self.map_scalars(|steps, index| self.parts(steps, index).map(|[x]| test(x))),
            Rule::Bitcast => self.bitcast(),
            Rule::Select => self.select(),
            Rule::CreateComplex => {
                self.map(|_, index| Ok((first.code(index, 0), Some(self.operands[1].code(index, 0)))))
            }
            Rule::ComplexPart(part) => self.map_scalars(|_, index| Ok(first.code(index, part))),
            Rule::ComplexEqual(wanted) => self.map_scalars(|steps, index| {
                let [a, b, c, d] = self.parts(steps, index)?;
                let mut equal = |x, y| raising(steps, steps.context.compare(Predicate::OrderedEqual, x, y));
                Ok((equal(a, c) & equal(b, d)) == wanted)
            }),
            // The result is unsigned, so the least integer has a magnitude too.
            Rule::IntegerAbs => {
                self.map_scalars(|_, index| Ok(self.form.part.code(first.integer_at(index, true).abs())))
            }
            Rule::IntegerChoice(signed, wanted) => self.map_scalars(|_, index| {
                let second = &self.operands[1];
                let order = second.integer_at(index, signed).cmp(&first.integer_at(index, signed));
                Ok(if order == wanted { second } else { first }.code(index, 0))
            }),
        }
    }

    pub(super) fn on_words(&self, function: fn([i128; 3], u32) -> Option<i128>) -> Folded {
        let (width, mut words) = (self.form.part.width(), [0; 3]);
        let least = if self.form.part.reads_signed() { -1 << (width - 1) } else { 0 };
        self.map_scalars(|_, index| {
            words.iter_mut().zip(self.operands).for_each(|(word, operand)| *word = operand.word_at(index));
            let fits = |value: &i128| self.row.wraps || (least..least + (1 << width)).contains(value);
            let value = function(words, width).filter(fits).ok_or_else(|| {
                Declined::no_value(format!("it is undefined for {:?}", &words[..self.operands.len()]))
            })?;
            Ok(Code::Narrow(value as u128 & low_bits(width)))
        })
    }

    fn by_table(&self, operation: Operation) -> Folded {
        let is_real = operation.operands().iter().all(|&kind| kind != ScalarKind::Complex);
        if is_real && let Some(folded) = self.in_bulk(operation) {
            return Ok(folded);
        }
        let complex = |re, im| ComplexFloat { re, im };
        match operation.function() {
            Function::Comparison(compare) => self.map_scalars(|steps, index| {
                let [x, y] = self.parts(steps, index)?;
                Ok(raising(steps, compare(steps.context, x, y)))
            }),
            Function::Power(power) => self.with_integer(|steps, x, n, as_float| match i64::try_from(n) {
                Ok(n) => steps.round(steps.context, |context| power(context, x, n)),
                Err(_) if as_float.flags.is_empty() => steps.apply(Operation::Pow, &[x, as_float.value]),
                Err(_) => Err(Declined::new(DeclinedKind::Limit, "the power has over 113 significant bits".into())),
            }),
            // Every exponent beyond those of an `i32` overflows or underflows alike.
            Function::Scale(scale) => self.with_integer(|steps, x, n, _| {
                let n = i32::try_from(n).unwrap_or(if *n < IBig::ZERO { i32::MIN } else { i32::MAX });
                steps.round(steps.context, |context| scale(context, x, n))
            }),
            Function::FromSigned(_) | Function::FromUnsigned(_) => self.map_scalars(|steps, index| {
                self.convert_integer(steps, self.operands[0].integer_at(index, operation == Operation::FromSigned))
            }),
            Function::ToSigned(_) | Function::ToUnsigned(_) => self.map_scalars(|steps, index| {
                let [x] = self.parts(steps, index)?;
                self.integer_of(steps, x, operation == Operation::ToSigned)
            }),
            Function::ComplexUnary(f) => self.map(|steps, index| {
                let [a, b] = self.parts(steps, index)?;
                complex_parts(steps, |context| f(context, complex(a, b)))
            }),
            Function::ComplexBinary(f) => self.map(|steps, index| {
                let [a, b, c, d] = self.parts(steps, index)?;
                complex_parts(steps, |context| f(context, complex(a, b), complex(c, d)))
            }),
            Function::ComplexToFloat(f) => self.map_scalars(|steps, index| {
                let [a, b] = self.parts(steps, index)?;
                steps.round(steps.context, |context| f(context, complex(a, b)))
            }),
            _ => self.arithmetic(operation),
        }
    }

    /// The first floats of the operands' elements at `index`, part by part, unless the operation has no value for them.
    #[inline]
    fn parts<const N: usize>(&self, steps: &Steps, index: usize) -> Step<[Float; N]> {
        let (each, format) = (self.operands[0].form().parts(), self.format(0));
        let parts = array::from_fn(|it| self.operands[it / each].float(format, index, it % each));
        self.check_defined(steps, &parts).map(|()| parts)
    }

    fn select(&self) -> Folded {
        let condition = &self.operands[0];
        let chosen = |index| &self.operands[if condition.code(index, 0).low_bits() != 0 { 1 } else { 2 }];
        if condition.is_splat() {
            return Ok(Rounded { value: chosen(0).clone(), flags: Flags::NONE });
        }
        self.map(|_, index| {
            let chosen = chosen(index);
            Ok((chosen.code(index, 0), self.form.complex.then(|| chosen.code(index, 1))))
        })
    }

    /// By an attribute's predicate. StableHLO also compares integers, and complex numbers for equality.
    fn compare(&self) -> Folded {
        let (predicate, [a, b]) =
            (self.attributes.predicate.expect("it was verified"), [0, 1].map(|it| &self.operands[it]));
        let (part, by_total_order) = (a.form().part, self.attributes.total_order);
        match part.format() {
            Some(_) if a.form().complex => self.evaluate(Rule::ComplexEqual(predicate == Predicate::OrderedEqual)),
            Some(_) if !by_total_order => self.evaluate(comparison(predicate)),
            format => self.map_scalars(|_, index| {
                Ok(predicate.holds(Some(match format {
                    Some(format) => a.float(format, index, 0).total_cmp(b.float(format, index, 0)),
                    None if a.form().has_words() => a.word_at(index).cmp(&b.word_at(index)),
                    None => a.integer_at(index, part.reads_signed()).cmp(&b.integer_at(index, part.reads_signed())),
                })))
            }),
        }
    }

    /// An operation on a float and a signed integer of any width, which `compute` also gets as an exact `f128` if it can.
    fn with_integer(&self, compute: impl Fn(&mut Steps, Float, &IBig, Rounded) -> Step) -> Folded {
        self.map_scalars(|steps, index| {
            let (x, n) = (self.operands[0].float(self.format(0), index, 0), self.operands[1].integer_at(index, true));
            let as_float = from_integer(Context::new(Format::F128), &n);
            self.check_defined(steps, &[x, as_float.value])?;
            compute(steps, x, &n, as_float)
        })
    }
}
