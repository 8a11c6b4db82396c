//! Operations that read bits anew, or that work on whole vectors.

use alloc::format;
use alloc::vec::Vec;

use super::call::{Call, Folded};
use crate::fold::constant::{Code, as_mlir_holds};
use crate::fold::dialects::{Field, OnVectors};
use crate::fold::steps::{Step, Steps};
use crate::fold::{Constant, Declined};
use crate::format::low_bits;
use crate::scalar::{Class, Flags, Float, Rounded};

impl Call<'_> {
    /// Builds every element of the result, from `known` elements' worth of data.
    fn expand(&self, known: u64, element: impl FnMut(&mut Steps, usize) -> Step<(Code, Option<Code>)>) -> Folded {
        if self.form.count > known {
            self.check_growth(self.form.count)?;
        }
        self.map_over(self.form.count as usize, element)
    }

    /// The same codes in the same order.
    pub(super) fn reinterpret(&self, operand: &Constant) -> Folded {
        Ok(Rounded { value: operand.reinterpreted(self.result.clone(), self.form), flags: Flags::NONE })
    }

    /// Where the widths differ, the first of the narrow elements is the lowest part of a wide one.
    pub(super) fn bitcast(&self) -> Folded {
        let operand = &self.operands[0];
        let (from, to) = (operand.form().part.width() as usize, self.form.part.width() as usize);
        let flushes = self.row.flushes_operand && self.attributes.subnormals.flushes_inputs();
        let bits = |index| match operand.form().part.format().map(|format| operand.float(format, index, 0)) {
            Some(value) if flushes && value.class() == Class::Subnormal => {
                value.format().encode(value.is_sign_negative(), 0)
            }
            _ => operand.code(index, 0).low_bits(),
        };
        let element = |_: &mut Steps, index: usize| {
            let code = match from > to {
                true => bits(index / (from / to)) >> (index % (from / to) * to) & low_bits(to as u32),
                false => (0..to / from).map(|piece| bits(index * (to / from) + piece) << (piece * from)).sum(),
            };
            Ok((Code::Narrow(code), None))
        };
        let folded = match operand.is_splat() {
            _ if from == to => self.reinterpret(operand)?,
            true if from < to => self.map_over(1, element)?,
            true => self.expand(0, element)?,
            false => self.expand(self.form.count, element)?,
        };
        if let Some(format) = self.form.part.format().filter(|format| format.has_explicit_leading_bit()) {
            let mut values = (0..folded.value.stored()).map(|index| folded.value.float(format, index, 0));
            if let Some(value) = values.find(|&value| as_mlir_holds(value) != value) {
                return Err(Declined::no_value(format!("MLIR has no {format} constant with the bits {value:#X}")));
            }
        }
        Ok(folded)
    }

    /// Each operand's elements, unless the operation has no value for them.
    fn vectors(&self, steps: &Steps) -> Step<Vec<Vec<Float>>> {
        let elements = |(operand, it): (usize, &Constant)| {
            (0..it.form().count as usize).map(|index| it.float(self.format(operand), index, 0)).collect()
        };
        let vectors: Vec<Vec<Float>> = self.operands.iter().enumerate().map(elements).collect();
        self.check_defined(steps, &vectors.concat()).map(|()| vectors)
    }

    pub(super) fn on_vectors(&self, formula: OnVectors) -> Folded {
        let (mut steps, len) = (self.steps(), self.form.count as usize);
        let operands = self.vectors(&steps)?;
        let values = formula(&mut steps, &operands, len)?;
        if values.len() != len {
            return Err(self.wrong_types());
        }
        Ok(Rounded { flags: steps.flags, ..self.map_over(len, |_, index| Ok((values[index].into(), None)))? })
    }

    pub(super) fn pack(&self, count: u32, field: Field) -> Folded {
        self.map_over(1, |steps, _| {
            let (vector, bits) = (self.vectors(steps)?.concat(), 32 / count);
            let word =
                vector.into_iter().rev().try_fold(0, |word, x| Step::Ok(word << bits | field.pack(steps, x, bits)?))?;
            Ok((Code::Narrow(word), None))
        })
    }

    pub(super) fn unpack(&self, count: u32, field: Field) -> Folded {
        let (word, bits) = (self.operands[0].code(0, 0).low_bits(), 32 / count);
        self.map_over(count as usize, |steps, index| {
            Ok((field.unpack(steps, word >> (index as u32 * bits) & low_bits(bits), bits)?.into(), None))
        })
    }
}
