//! Whether the types and attributes suit an operation, so that evaluating it need not ask.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::call::Call;
use crate::fold::constant::{Form, Part};
use crate::fold::dialects::{Rule, Spelling, Widths};
use crate::fold::{Constant, Declined, DeclinedKind};
use crate::ops::Function;
use crate::scalar::Predicate;
use crate::types::{Signedness, TypeKind};

/// The most elements of a vector or a matrix that is worked on as a whole.
const LONGEST_VECTOR: u64 = 256;

impl Call<'_> {
    pub(super) fn verify(&self, rule: Rule) -> Result<(), Declined> {
        let (arity, found) = (rule.operands(), self.operands.len());
        if !rule.takes(found) {
            return Err(
                self.mismatch(format!("takes {arity} operand{}, not {found}", if arity > 1 { "s" } else { "" }))
            );
        }
        match (matches!(rule, Rule::Compare), self.attributes.predicate) {
            (true, None) => return Err(self.mismatch("needs a predicate".into())),
            (false, Some(_)) => return Err(self.mismatch("takes no predicate".into())),
            _ => {}
        }
        let rounds_to_integer = self.dialect.has_execution_modes && self.row.spelling == Spelling::Cast;
        if self.attributes.rounding.is_some() && self.form.part.format().is_none() && !rounds_to_integer {
            return Err(self.mismatch("takes no rounding mode".into()));
        }
        let suits = self.shapes_suit(rule) && self.elements_suit(rule);
        if suits && !matches!(self.result.kind(), TypeKind::MemRef { .. }) { Ok(()) } else { Err(self.wrong_types()) }
    }

    pub(super) fn wrong_types(&self) -> Declined {
        let types: Vec<String> = self.operands.iter().map(|operand| operand.ty().brief()).collect();
        let dimensions = self.attributes.dimensions().map(|it| format!(" along {it:?}")).unwrap_or_default();
        self.mismatch(format!("does not take ({}) to {}{dimensions}", types.join(", "), self.result.brief()))
    }

    fn shapes_suit(&self, rule: Rule) -> bool {
        let forms = || self.operands.iter().map(Constant::form).chain([self.form]);
        let first = forms().next().unwrap_or(self.form);
        let is_fixed = forms().all(|form| !form.scalable && form.count < u64::MAX);
        let is_short = is_fixed && forms().all(|form| (1..=LONGEST_VECTOR).contains(&form.count));
        let bits = |form: Form| u128::from(form.count) * u128::from(form.part.width());
        let all_have = |has_shape: &dyn Fn(&Constant) -> bool| {
            let is_scalar = |index: usize, it: &Constant| {
                self.row.scalars >> index & 1 != 0
                    && it.ty().shape().is_none_or(|it| it.is_empty() && self.dialect.has_overloads)
            };
            self.operands.iter().enumerate().all(|(index, it)| is_scalar(index, it) || has_shape(it))
        };
        match rule {
            Rule::Iota | Rule::Broadcast | Rule::Transpose | Rule::Slice | Rule::DynamicSlice | Rule::Reverse => {
                is_fixed && self.walk(rule).is_some()
            }
            Rule::Concatenate | Rule::Pad => is_fixed && self.suits_assembly(rule) == Some(true),
            Rule::Reduce => is_fixed && self.suits_reduction() == Some(true),
            Rule::DotGeneral => is_fixed && self.factor_groups().is_some(),
            Rule::Reshape => is_fixed && first.count == self.form.count,
            Rule::Bitcast if self.row.widths == Widths::Different && first.part.width() != self.form.part.width() => {
                is_fixed && bits(first) == bits(self.form)
            }
            Rule::Vectors(..) => is_short && all_have(&|it| it.ty() == self.operands[0].ty()),
            Rule::Matrices(_) => is_short,
            Rule::Pack(count, _) => is_short && (first.count, self.form.count) == (count.into(), 1),
            Rule::Unpack(count, _) => is_short && (first.count, self.form.count) == (1, count.into()),
            _ => all_have(&|it| self.has_result_shape(it)),
        }
    }

    fn mismatch(&self, complaint: String) -> Declined {
        Declined::new(DeclinedKind::Mismatch, format!("{} {complaint}", self.row.name))
    }

    fn has_result_shape(&self, operand: &Constant) -> bool {
        match (operand.form().shaped, self.result.element_type().filter(|_| self.form.shaped)) {
            (true, Some(element)) => {
                operand.ty() == self.result
                    || operand.ty().with_element_type(element.clone()).is_ok_and(|ty| ty == *self.result)
            }
            (shaped, _) => shaped == self.form.shaped,
        }
    }

    fn elements_suit(&self, rule: Rule) -> bool {
        let Some(last) = self.operands.len().checked_sub(1) else { return true };
        let operand = |index: usize| self.operands[index].form().scalar();
        let (first, last, result) = (operand(0), operand(last), self.form.scalar());
        let alike = self.operands.iter().all(|operand| operand.form().scalar() == first);
        let same = alike && first == result;
        let tests = alike && result == Form::scalar_of(Part::BOOLEAN);

        let float = |form: Form| !form.complex && form.part.format().is_some();
        let complex = |form: Form| form.complex && form.part.format().is_some();
        let integer = |form: Form| {
            let suits = |signedness| signedness == Signedness::Signless || self.dialect.has_signed_integers;
            !form.complex && matches!(form.part, Part::Integer(_, signedness) if suits(signedness))
        };
        let (from, to) = (first.part.width(), result.part.width());
        let floats = [first, last, result].into_iter().all(float)
            && match self.row.widths {
                Widths::Same => same,
                Widths::Wider => from < to,
                Widths::Narrower => from > to,
                Widths::Different => first != result,
            };
        match rule {
            Rule::Pair(..) | Rule::Formula(..) | Rule::Vectors(..) | Rule::Matrices(_) => floats,
            Rule::Iota | Rule::Broadcast | Rule::Reshape | Rule::Transpose => same,
            Rule::Slice | Rule::Reverse | Rule::Concatenate | Rule::Pad | Rule::Reduce => same,
            Rule::DynamicSlice => first == result,
            Rule::Integer(..) => same && first.has_words(),
            Rule::Cast => [first, result].into_iter().all(|form| float(form) || form.has_words()),
            Rule::DotGeneral => {
                let are_words = |form: Form| form.has_words() && form.part != Part::BOOLEAN;
                [first, last, result].into_iter().all(float)
                    || [first, last, result].into_iter().all(are_words) && from <= to
            }
            Rule::Call => false,
            Rule::Pack(..) => float(first) && integer(result) && to == 32,
            Rule::Unpack(..) => integer(first) && from == 32 && float(result),
            Rule::ConvertAny => true,
            Rule::Compare if self.dialect.has_overloads => {
                let is_equality =
                    matches!(self.attributes.predicate, Some(Predicate::OrderedEqual | Predicate::UnorderedNotEqual));
                tests && (!first.complex || complex(first) && is_equality)
            }
            Rule::Table(operation) => match operation.function() {
                Function::Unary(_) | Function::Binary(_) | Function::Ternary(_) => floats,
                Function::Comparison(_) => tests && float(first),
                Function::Power(_) | Function::Scale(_) => first == result && float(first) && integer(last),
                Function::FromSigned(_) | Function::FromUnsigned(_) => integer(first) && float(result),
                Function::ToSigned(_) | Function::ToUnsigned(_) => float(first) && integer(result),
                Function::ComplexUnary(_) | Function::ComplexBinary(_) => same && complex(first),
                Function::ComplexToFloat(_) => complex(first) && float(result) && first.part == result.part,
                _ => false,
            },
            Rule::Compare | Rule::Classify(_) => tests && float(first),
            Rule::Bitcast => {
                let divides = [from, to].iter().all(|width| width.is_power_of_two() && (2..=128).contains(width));
                [first, result].into_iter().all(|form| float(form) || integer(form))
                    && (from == to || divides && self.row.widths == Widths::Different)
            }
            Rule::Select => first == Form::scalar_of(Part::BOOLEAN) && operand(1) == result && last == result,
            Rule::CreateComplex => alike && float(first) && complex(result) && first.part == result.part,
            Rule::ComplexPart(_) => complex(first) && float(result) && first.part == result.part,
            Rule::ComplexEqual(_) => tests && complex(first),
            Rule::IntegerAbs | Rule::IntegerChoice(..) => same && integer(first),
        }
    }
}
