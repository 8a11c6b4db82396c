//! Operations on whole constants: through a `Map` where that shows every element to have a value, or else one by one.

use alloc::vec;
use alloc::vec::Vec;
use core::array;

use super::call::{Call, Folded};
use crate::bulk::Cast;
use crate::fold::constant::Codes;
use crate::fold::steps::{Step, Steps};
use crate::fold::{Constant, Declined};
use crate::format::{Format, Overflow, Round};
use crate::map::{Map, Operand};
use crate::ops::{Operation, ScalarKind};
use crate::packed::{Layout, PackedSlice, PackedVec};
use crate::scalar::{Class, Flags, Float, Rounded, Subnormals};

/// Fewer elements than this do not repay choosing kernels.
const FEWEST: usize = 32;

type Element<'a> = &'a dyn Fn(&mut Steps, &[Float]) -> Step;

impl Call<'_> {
    /// The result of a real operation, unless there are few elements, or one may have no value or need a dialect's rule.
    pub(super) fn in_bulk(&self, operation: Operation) -> Option<Rounded<Constant>> {
        let (attributes, mut context) = (&self.attributes, self.steps().context);
        // The folder flushes the result of a change of sign too, which the operation does not.
        let flushes_signs = context.subnormals().flushes_results()
            && matches!(operation, Operation::Neg | Operation::Abs | Operation::Copysign);
        if self.len() < FEWEST || self.row.undefined.is_some() || self.row.keeps_first_zero || flushes_signs {
            return None;
        }
        let is_integer = matches!(operation.results(), [ScalarKind::Signed | ScalarKind::Unsigned]);
        if is_integer {
            let rounding = attributes.rounding.unwrap_or(Round::TowardZero);
            context = context.with_rounding(rounding).with_subnormals(Subnormals::Keep);
        }
        let inputs: Vec<_> = self.operands.iter().map(Constant::codes).collect::<Option<_>>()?;
        let formats = Vec::from_iter(self.operands.iter().filter_map(|operand| operand.form().part.format()));
        let mut output = PackedVec::zeroed(self.form.part.packing()?, self.len()).ok()?;
        let operands = Vec::from_iter(inputs.iter().copied().map(Operand::from));
        let flags = Map::new(operation, &formats, context).ok()?.run(&operands, &mut output).ok()?;

        let (target, is_fast) = (self.form.part.format(), attributes.no_nans || attributes.no_infinities);
        let invalid_may_decline = is_fast
            || matches!(operation, Operation::Minnum | Operation::Maxnum)
            || is_integer && attributes.overflow == Overflow::Ieee
            || target.is_some_and(|format| !(format.has_nan() && format.has_zero() && format.is_signed()));
        let mut floats = formats.into_iter().zip(inputs).chain(target.map(|format| (format, output.as_slice())));
        let is_sure = !(invalid_may_decline && flags.contains(Flags::INVALID)) && (!is_fast || floats.all(are_finite));
        is_sure.then(|| self.finish(Codes::packed(output, self.form), flags))
    }

    pub(super) fn arithmetic(&self, operation: Operation) -> Folded {
        if !matches!(operation, Operation::Minnum | Operation::Maxnum) {
            return self.floats(&|steps, operands| steps.apply(operation, operands));
        }
        self.floats(&|steps, operands| {
            if operands.iter().any(|it| it.class() == Class::SignallingNan) {
                return Err(Declined::no_value("targets disagree on a signalling NaN operand".into()));
            }
            let keeps_first = self.row.keeps_first_zero && operands.iter().all(|it| it.is_zero());
            steps.apply(operation, &[operands[0], operands[usize::from(!keeps_first)]])
        })
    }

    /// Applies `element` to each place in turn.
    pub(super) fn floats(&self, element: Element) -> Folded {
        let (arity, bits) = (self.operands.len(), self.format(0).bits());
        let formats: [Format; 3] = array::from_fn(|it| self.format(it.min(arity - 1)));
        // Where codes repeat, each is computed once.
        let mut known = vec![None; if arity == 1 && bits <= 16 && self.len() >> bits > 1 { 1 << bits } else { 0 }];
        self.map_scalars(|steps, index| {
            let mut operands = [self.operands[0].float(formats[0], index, 0); 3];
            (1..arity).for_each(|it| operands[it] = self.operands[it].float(formats[it], index, 0));
            let slot = known.get_mut(operands[0].to_bits() as usize);
            if let Some(&mut Some(value)) = slot {
                return Ok(value);
            }
            self.check_defined(steps, &operands[..arity])?;
            element(steps, &operands[..arity]).inspect(|&value| slot.into_iter().for_each(|slot| *slot = Some(value)))
        })
    }
}

/// A cast into a format of finite values alone counts the others.
fn are_finite((format, codes): (Format, PackedSlice)) -> bool {
    let finite = Format::F4E2M1FN;
    let losses = PackedVec::zeroed(Layout::Packed.of(finite), codes.len())
        .and_then(|mut output| Cast::new(format, finite).run_counting(&codes, &mut output));
    losses.is_ok_and(|losses| losses.became_finite() == 0)
}
