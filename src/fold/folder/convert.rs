//! Conversions among floats, integers, truth values and complex numbers.

use alloc::format;
use alloc::vec::Vec;

use dashu_int::IBig;

use super::call::{Call, Folded};
use super::moves::{extents, tensor_of};
use crate::fold::constant::{Code, Form, Part};
use crate::fold::dialects::Rule;
use crate::fold::steps::{Step, Steps};
use crate::fold::{Constant, Declined};
use crate::format::{Overflow, Round};
use crate::ops::Operation;
use crate::scalar::{Context, Flags, Float, Rounded};

/// A value's words in two's complement. Zero fills those of a positive one.
fn words(value: &IBig) -> Vec<u64> {
    let fill = if *value < IBig::ZERO { 0xFF } else { 0 };
    let word = |bytes: &[u8]| u64::from_le_bytes(core::array::from_fn(|it| bytes.get(it).copied().unwrap_or(fill)));
    value.to_le_bytes().chunks(8).map(word).collect()
}

pub(super) fn from_integer(context: Context, value: &IBig) -> Rounded {
    match i128::try_from(value) {
        Ok(value) => context.from_signed(value),
        Err(_) => context.from_integer(&words(value), *value < IBig::ZERO),
    }
}

impl Call<'_> {
    /// StableHLO's conversion. A signless integer is signed, a truth value is 0 or 1, and a real has no imaginary part.
    pub(super) fn convert_any(&self) -> Folded {
        let (operand, to) = (&self.operands[0], self.form.part);
        let from = operand.form();
        if from.scalar() == self.form.scalar() {
            return self.reinterpret(operand);
        }
        let operation = match (from.part.format(), to.format()) {
            _ if from.complex || self.form.complex || to == Part::BOOLEAN => None,
            (Some(_), Some(_)) => Some(Operation::Convert),
            (Some(_), None) => Some(if to.reads_signed() { Operation::ToSigned } else { Operation::ToUnsigned }),
            (None, Some(_)) if from.part.reads_signed() => Some(Operation::FromSigned),
            (None, Some(_)) => Some(Operation::FromUnsigned),
            (None, None) => None,
        };
        match operation.map(|operation| self.in_bulk(operation)) {
            Some(Some(folded)) => return Ok(folded),
            _ if operation == Some(Operation::Convert) => return self.arithmetic(Operation::Convert),
            _ => {}
        }
        let convert = |steps: &mut Steps, index: usize, part: usize| match from.part.format() {
            None => self.convert_integer(steps, operand.integer_at(index, from.part.reads_signed())),
            Some(format) => match operand.float(format, index, part) {
                x if to == Part::BOOLEAN => Ok((!x.is_zero()).into()),
                x if to.format().is_some() => steps.apply(Operation::Convert, &[x]).map(Code::from),
                x => self.integer_of(steps, x, to.reads_signed()),
            },
        };
        self.map(|steps, index| match from.complex && self.form.complex {
            true => Ok((convert(steps, index, 0)?, Some(convert(steps, index, 1)?))),
            false => self.with_zero_imaginary(steps, |steps| convert(steps, index, 0)),
        })
    }

    /// TOSA's conversion.
    pub(super) fn cast(&self) -> Folded {
        let (operand, to) = (&self.operands[0], self.form.part);
        match operand.form().part.format() {
            _ if to.format().is_some() || to == Part::BOOLEAN => self.convert_any(),
            None => self.on_words(|[value, ..], _| Some(value)),
            Some(format) => {
                let attributes = self.attributes.with_rounding(Round::NearestEven).with_overflow(Overflow::Saturate);
                let nearest = Self { attributes, ..*self };
                self.map_scalars(|steps, index| {
                    let x = operand.float(format, index, 0);
                    self.check_defined(steps, &[x]).and_then(|()| nearest.integer_of(steps, x, to.reads_signed()))
                })
            }
        }
    }

    /// The operands in the result's shape. The integer factors of a wider product are widened too.
    pub(super) fn adapted_operands(&self, rule: Rule) -> Step<Vec<Constant>> {
        let shape = extents(self.result);
        let attributes = self.attributes.with_dimensions(&Vec::from_iter(0..shape.len() as u64));
        let adapt = |operand: &Constant| {
            let (mut operand, from) = (operand.clone(), operand.form());
            let is_narrower = from.has_words() && self.form.has_words() && from.part.width() < self.form.part.width();
            if is_narrower && matches!(rule, Rule::Integer(..)) {
                let result = &tensor_of(self.result, &extents(operand.ty()))?;
                operand = Call { operands: &[operand], result, form: Form::of(result)?, ..*self }.cast()?.value;
            }
            if extents(operand.ty()) == shape {
                return Ok(operand);
            }
            // A larger operand may already hold as much as the result.
            let most_elements = self.most_elements.max(self.len() as u64);
            let (result, operands) = (&tensor_of(operand.ty(), &shape)?, &[operand]);
            let call = Call { attributes, operands, result, form: Form::of(result)?, most_elements, ..*self };
            call.walk(Rule::Broadcast).ok_or_else(|| self.wrong_types())?;
            Ok(call.gather(Rule::Broadcast)?.value)
        };
        self.operands.iter().map(adapt).collect()
    }

    /// An element with this real part.
    pub(super) fn with_zero_imaginary(
        &self,
        steps: &mut Steps,
        real: impl FnOnce(&mut Steps) -> Step<Code>,
    ) -> Step<(Code, Option<Code>)> {
        Ok((real(steps)?, self.form.complex.then(|| self.convert_integer(steps, IBig::ZERO)).transpose()?))
    }

    /// An integer as a part of the result.
    pub(super) fn convert_integer(&self, steps: &mut Steps, value: IBig) -> Step<Code> {
        match self.form.part {
            Part::Float(_) => steps.round(steps.context, |context| from_integer(context, &value)).map(Code::from),
            Part::BOOLEAN => Ok((!value.is_zero()).into()),
            part => part
                .checked(value.clone())
                .filter(|code| part.value(code.clone(), part.reads_signed()) == value)
                .ok_or_else(|| Declined::no_value(format!("{value} is out of range for the result's integers"))),
        }
    }

    /// Toward zero, unless the operation has a rounding mode. Out of range there is no value, unless it saturates.
    pub(super) fn integer_of(&self, steps: &mut Steps, x: Float, signed: bool) -> Step<Code> {
        let (bits, rounding) = (self.form.part.width(), self.attributes.rounding.unwrap_or(Round::TowardZero));
        let (value, flags) = if bits > 128 {
            // No finite float needs more bits than this.
            let enough = if x.is_finite() { x.format().max_exponent().max(0) as u32 + 3 } else { bits };
            let Rounded { value, flags } = x.to_integer(bits.min(enough), signed, rounding);
            let padded: Vec<u64> = value.into_iter().chain((!signed).then_some(0)).collect();
            (IBig::from_le_bytes(bytemuck::cast_slice(&padded)), flags)
        } else if signed {
            let Rounded { value, flags } = x.to_signed(bits, rounding);
            (value.into(), flags)
        } else {
            let Rounded { value, flags } = x.to_unsigned(bits, rounding);
            (value.into(), flags)
        };
        if flags.contains(Flags::INVALID) && self.attributes.overflow == Overflow::Ieee {
            let kind = if signed { "a signed" } else { "an unsigned" };
            return Err(Declined::no_value(format!("{x} is out of range for {kind} integer of {bits} bits")));
        }
        steps.flags |= flags;
        Ok(self.form.part.code(value))
    }
}
