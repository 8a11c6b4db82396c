//! One operation on its operands, and building its result element by element.

use crate::fold::constant::{Builder, Code, Codes, Form};
use crate::fold::dialects::{Dialect, Row};
use crate::fold::steps::{Step, Steps};
use crate::fold::{Attributes, Constant, Declined};
use crate::format::Format;
use crate::scalar::{Context, Flags, Float, Rounded};
use crate::types::Type;

pub(in crate::fold) type Folded<T = Constant> = Result<Rounded<T>, Declined>;

type Element<'a> = &'a mut dyn FnMut(&mut Steps, usize) -> Step<(Code, Option<Code>)>;

#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub dialect: &'a Dialect,
    pub row: &'a Row,
    pub attributes: Attributes,
    pub operands: &'a [Constant],
    pub result: &'a Type,
    /// That of the result.
    pub form: Form,
    /// The limit on a result that is made from fewer elements.
    pub most_elements: u64,
}

impl Call<'_> {
    /// The elements to compute: one if every operand is a splat.
    pub fn len(&self) -> usize {
        self.operands.iter().map(Constant::stored).max().unwrap_or(1)
    }

    /// The format of an operand, which verification found to be a float.
    pub fn format(&self, operand: usize) -> Format {
        self.operands[operand].form().part.format().expect("the operand was verified")
    }

    /// The start of an element. It rounds into the result's format or, if that is no float, the first operand's.
    pub fn steps(&self) -> Steps<'_> {
        let format = self.form.part.format().or(self.operands.first().and_then(|it| it.form().part.format()));
        let context = Context::new(format.unwrap_or(Format::F64))
            .with_rounding(self.attributes.rounding.unwrap_or_default())
            .with_overflow(self.attributes.overflow)
            .with_subnormals(self.attributes.subnormals);
        Steps { context, attributes: &self.attributes, flags: Flags::NONE }
    }

    /// It is an error if the operation is undefined for these operands, or fastmath makes poison of them.
    #[inline]
    pub fn check_defined(&self, steps: &Steps, operands: &[Float]) -> Step<()> {
        match self.row.undefined {
            Some((applies, reason)) if applies(operands) => Err(Declined::no_value(reason.into())),
            _ => steps.check_fastmath(operands),
        }
    }

    pub fn finish(&self, codes: Codes, flags: Flags) -> Rounded<Constant> {
        Rounded { value: Constant::new(self.result.clone(), self.form, codes), flags }
    }

    /// Builds the result from `element`, which takes an index and gives the one or two parts there.
    pub fn map(&self, element: impl FnMut(&mut Steps, usize) -> Step<(Code, Option<Code>)>) -> Folded {
        self.map_over(self.len(), element)
    }

    /// As `map`, with `len` elements: all of the result's, or one for a splat.
    pub fn map_over(
        &self,
        len: usize,
        mut element: impl FnMut(&mut Steps, usize) -> Step<(Code, Option<Code>)>,
    ) -> Folded {
        self.map_with(len, &mut element)
    }

    fn map_with(&self, len: usize, element: Element) -> Folded {
        let mut steps = self.steps();
        if len == 1 {
            let (first, second) = element(&mut steps, 0)?;
            return Ok(self.finish(Codes::one(self.form, first, second), steps.flags));
        }
        let mut builder = Builder::new(self.form);
        for index in 0..len {
            let (first, second) = element(&mut steps, index)?;
            builder.push(first);
            second.into_iter().for_each(|code| builder.push(code));
        }
        Ok(self.finish(builder.finish(), steps.flags))
    }

    /// As `map`, for a result that is not complex.
    pub fn map_scalars<T: Into<Code>>(&self, mut element: impl FnMut(&mut Steps, usize) -> Step<T>) -> Folded {
        self.map(|steps, index| element(steps, index).map(|value| (value.into(), None)))
    }
}
