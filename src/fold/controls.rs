//! SPIR-V's execution modes, which set the rounding and the flushing of each width for all that an entry point reaches.

use alloc::vec::Vec;

use super::dialects::{Field, Known, Rule};
use super::folder::Folded;
use super::{Attributes, Constant, Declined, DeclinedKind, Folder};
use crate::format::{Format, Overflow, Round};
use crate::scalar::{Flags, Rounded, Subnormals};
use crate::types::Type;

/// The modes concern the IEEE formats alone.
const FORMATS: [Format; 3] = [Format::F16, Format::F32, Format::F64];

/// The widths that have each mode. Widths are powers of two, so a set of them is their sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FloatControls {
    toward_zero: u8,
    flushing: u8,
    /// A vendor's mode, which the folder does not model.
    unknown: u8,
}

impl FloatControls {
    /// Adds an execution mode, by its name in the specification and its first operand. Most bear on no float.
    pub fn with_mode(mut self, name: &str, width: usize) -> Self {
        let widths = match name {
            "RoundingModeRTZ" => &mut self.toward_zero,
            "DenormFlushToZero" => &mut self.flushing,
            "RoundingModeRTPINTEL" | "RoundingModeRTNINTEL" | "FloatingPointModeALTINTEL" => &mut self.unknown,
            _ => return self,
        };
        *widths |= if matches!(width, 16 | 32 | 64) { width as u8 } else { 0 };
        self
    }

    /// The controls that an operation may run under, if these are those of all the entry points together and it is not
    /// known which reach it. Any mixture gives a result between theirs.
    pub(super) fn possible(self) -> Vec<Self> {
        let mut all = Vec::from([Self::default(), Self { flushing: 0, ..self }, Self { toward_zero: 0, ..self }, self]);
        all.dedup();
        all
    }

    /// An operation's attributes under these controls. A rounding mode of its own wins.
    fn apply(
        self,
        rule: Rule,
        attributes: Attributes,
        operands: &[Constant],
        result: &Type,
    ) -> Result<Attributes, Declined> {
        let width = |ty: &Type| {
            let format = ty.element_type().unwrap_or(ty).format().filter(|format| FORMATS.contains(format));
            format.map_or(0, |format| format.bits() as u8)
        };
        // The operand of `UnpackHalf2x16` has the type of an integer, but Vulkan flushes the two f16 that it holds.
        let packed = if matches!(rule, Rule::Unpack(_, Field::Half)) { 16 } else { 0 };
        let (input, output) = (operands.iter().fold(packed, |all, it| all | width(it.ty())), width(result));
        if self.unknown & (input | output) != 0 {
            return Err(Declined::new(DeclinedKind::Unsupported, "a vendor's execution mode bears on it".into()));
        }
        let subnormals = match (self.flushing & input != 0, self.flushing & output != 0) {
            (false, false) => attributes.subnormals,
            (true, false) => Subnormals::FlushInputs,
            (false, true) => Subnormals::FlushResults,
            (true, true) => Subnormals::Flush,
        };
        let rounding = attributes.rounding.or((self.toward_zero & output != 0).then_some(Round::TowardZero));
        Ok(rounding.map_or(attributes, |it| attributes.with_rounding(it)).with_subnormals(subnormals))
    }
}

impl Folder {
    /// Folds an operation that may run under any of `controls`, which must all give the same results.
    pub(super) fn fold_under(
        &self,
        controls: &[FloatControls],
        known: Known,
        attributes: Attributes,
        operands: &[Constant],
        results: &[Type],
    ) -> Folded<Vec<Constant>> {
        let ([first, others @ ..], [result, ..], true) = (controls, results, known.dialect.has_execution_modes) else {
            return self.fold_known(known, attributes, operands, results);
        };
        let fold = |it: &FloatControls| {
            self.fold_known(known, it.apply(known.row.rule, attributes, operands, result)?, operands, results)
        };
        let folded = fold(first)?;
        // An fp8 result that is out of range is NaN or infinite, but it is not said what is out of range in these modes.
        let is_directed =
            attributes.rounding.is_some_and(|it| it != Round::NearestEven) && attributes.overflow == Overflow::Ieee;
        if is_directed && folded.flags.contains(Flags::OVERFLOW) && folded.value[0].form().part.width() == 8 {
            return Err(Declined::no_value("SPIR-V does not say how fp8 overflows in this rounding mode".into()));
        }
        for other in others {
            if fold(other)?.value != folded.value {
                return Err(Declined::no_value("its result depends on the entry point's execution modes".into()));
            }
        }
        Ok(folded)
    }
}

/// As [`Folder::fold_results`], in a module whose entry points have these `controls` among them.
pub fn fold_under(
    folder: Folder,
    controls: FloatControls,
    operation: &str,
    attributes: Attributes,
    operands: &[Constant],
    results: &[Type],
) -> Result<Rounded<Vec<Constant>>, Declined> {
    match Known::find(operation) {
        Some(known) => folder.fold_under(&controls.possible(), known, attributes, operands, results),
        None => folder.fold_results(operation, attributes, operands, results),
    }
}
