//! An operation on a user's formats: which options suit it, and what they default to.

use super::rounding::Rounding;
use crate::bulk::Cast;
use crate::conform::checker::{Checker, MOST_TERMS};
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Format, NamedFormat, Unit};
use crate::map::Map;
use crate::math::ComplexFloat;
use crate::message::{Mention, Message};
use crate::ops::{Operation, Scalar, ScalarKind, floats};
use crate::scalar::{Context, Flags, Rounded, Subnormals};

/// The bits of the widest integer. Its decimal digits are printed within a second.
pub const WIDEST_INTEGER: u32 = 1 << 20;

/// The bits of an integer whose width was not given.
const USUAL_INTEGER: u32 = 64;

/// An operation, and the formats that a user gave for it.
#[derive(Clone, Debug)]
pub struct OperationOptions {
    /// What to compute.
    pub operation: Operation,
    /// The format of the operands.
    pub source: NamedFormat,
    /// The format of the addend of `fma`, `dot` or `sum`, if not the source.
    pub addend: Option<NamedFormat>,
    /// The format of the result, if not that of the addend.
    pub to: Option<NamedFormat>,
    /// The width of the integer in a conversion to or from one, if not 64.
    pub bits: Option<u32>,
    /// How many terms `dot` or `sum` has, beside the addend.
    pub terms: Option<u32>,
    /// The matrix unit that computes `dot`, if it is not exact.
    pub unit: Option<Unit>,
}

impl OperationOptions {
    /// The width of the integer in a conversion to or from one.
    pub fn integer_bits(&self) -> u32 {
        self.bits.unwrap_or(USUAL_INTEGER)
    }

    /// The source, the addend and the target.
    pub fn formats(&self) -> [&NamedFormat; 3] {
        let addend = self.addend.as_ref().unwrap_or(&self.source);
        [&self.source, addend, self.to.as_ref().unwrap_or(addend)]
    }

    /// The context of the results. An option that would do nothing is an error.
    pub fn context(&self, rounding: Rounding) -> Result<Context> {
        let operation = self.operation;
        let mut kinds = operation.operands().iter().chain(operation.results());
        let has_terms = operation.operands_per_term().is_some();
        if self.addend.is_some() && operation != Operation::Fma && !has_terms {
            return Err(does_not_apply("addend", operation, ", only to fma, dot and sum"));
        }
        if self.terms.is_some() && !has_terms {
            return Err(does_not_apply("terms", operation, ", only to dot and sum"));
        }
        if let Some(terms) = self.terms.filter(|&terms| terms as usize > MOST_TERMS) {
            return Err(Error::new(ErrorKind::Limit, format!("a case has at most {MOST_TERMS} terms, not {terms}")));
        }
        if let Some(unit) = &self.unit {
            let [source, addend, target] = self.formats().map(NamedFormat::format);
            check_operation(operation, unit)?;
            check_unit(unit, rounding)?;
            let hint = |error: Error| match self.addend {
                None if unit.check_accumulator(source).is_err() || addend != target => Error::new(
                    error.kind(),
                    Message::from(error) + "; name the accumulator with " + Mention::Option("addend"),
                ),
                _ => error,
            };
            unit.check_addend(addend, target).and_then(|()| unit.rule([source; 2], target)).map_err(hint)?;
        }
        if self.bits.is_some() && !kinds.any(|kind| matches!(kind, ScalarKind::Signed | ScalarKind::Unsigned)) {
            return Err(does_not_apply("bits", operation, ", which converts no integer"));
        }
        if self.to.is_some() && !matches!(operation.results()[0], ScalarKind::Float | ScalarKind::Complex) {
            return Err(does_not_apply("to", operation, ", whose result is not a float"));
        }
        check_width(self.integer_bits())?;
        let context = rounding.context(self.formats()[2].format())?;
        check_profile(operation, context, Some(self.source.format())).map(|()| context)
    }

    /// The checker of answers that were meant to be rounded so.
    pub fn checker(&self, rounding: Rounding) -> Result<Checker> {
        let checker = Checker::new(self.operation, self.source.format(), self.context(rounding)?);
        let checker = checker.with_integer_bits(self.integer_bits())?;
        let checker = self.addend.as_ref().map_or(Ok(checker), |addend| checker.with_addend(addend.format()))?;
        let checker = self.unit.as_ref().map_or(Ok(checker), |unit| checker.with_unit(unit))?;
        match (self.operation.operands_per_term(), self.terms) {
            (None, _) => Ok(checker),
            (_, Some(terms @ 1..)) => checker.with_terms(terms as usize),
            _ => {
                let message =
                    Message::from(format!("the cases of {} need ", self.operation)) + Mention::Option("terms");
                Err(Error::new(ErrorKind::Mismatch, message + ", their number of terms, which is 1 or more"))
            }
        }
    }
}

/// As [`Operation::apply_with_width`], under the limit on `bits` and the rule for profiles.
fn apply(operation: Operation, context: Context, operands: &[Scalar], bits: u32) -> Result<Rounded<Vec<Scalar>>> {
    check_width(bits)?;
    check_profile(operation, context, if let [Scalar::Float(value)] = operands { Some(value.format()) } else { None })?;
    operation.apply_with_width(context, operands, bits)
}

/// As [`Operation::apply_with_width`], or as `unit` computes it if there is one.
pub fn apply_like(
    unit: Option<&Unit>,
    operation: Operation,
    context: Context,
    operands: &[Scalar],
    bits: u32,
) -> Result<Rounded<Vec<Scalar>>> {
    let Some(unit) = unit else { return apply(operation, context, operands, bits) };
    check_operation(operation, unit)?;
    let Some((terms, floats)) = operation.terms_in(operands.len()).zip(floats(operands)) else {
        return Err(Error::new(ErrorKind::Mismatch, "dot takes some floats, as many again, and the addend"));
    };
    unit.check_addend(floats[2 * terms].format(), context.format())?;
    let value = unit.dot(&floats[..terms], &floats[terms..2 * terms], floats[2 * terms])?;
    Ok(Rounded { value: vec![value.into()], flags: Flags::NONE })
}

/// Applies an operation and rounds stochastically, with the bits that `seed` gives the element `index`.
pub fn apply_stochastic(
    operation: Operation,
    context: Context,
    operands: &[Scalar],
    bits: u32,
    (seed, index): (u64, u64),
) -> Result<Rounded<Vec<Scalar>>> {
    let formats = operands.iter().filter_map(|operand| match operand {
        Scalar::Float(value) | Scalar::Complex(ComplexFloat { re: value, .. }) => Some(value.format()),
        _ => None,
    });
    if !operation.rounds(&Vec::from_iter(formats), context.format()) {
        return apply(operation, context, operands, bits);
    }
    let stochastic = context.stochastic()?;
    let Rounded { value, mut flags } = apply(operation, stochastic.exact(), operands, bits)?;
    let mut round = |value, index| {
        let rounded = stochastic.round(Rounded { value, flags }, Cast::draw(seed, index), Cast::RANDOM_BITS);
        flags = rounded.flags;
        rounded.value
    };
    let result = match value[0] {
        Scalar::Float(value) => round(value, index).into(),
        Scalar::Complex(ComplexFloat { re, im }) => {
            ComplexFloat { re: round(re, index.wrapping_mul(2)), im: round(im, index.wrapping_mul(2) + 1) }.into()
        }
        _ => unreachable!("{operation} rounds a number"),
    };
    Ok(Rounded { value: vec![result], flags })
}

fn check_operation(operation: Operation, unit: &Unit) -> Result<()> {
    match operation {
        Operation::Dot => Ok(()),
        _ => Err(does_not_apply("like", operation, &format!(", as {}", unit.has_only_dot()))),
    }
}

/// An error if an option of rounding was given beside a unit, which has its own way.
pub fn check_unit(unit: &Unit, rounding: Rounding) -> Result<()> {
    let given = [
        ("round", rounding.round.is_some()),
        ("overflow", rounding.overflow.is_some()),
        ("subnormals", rounding.subnormals.is_some_and(|it| it != Subnormals::Keep)),
        ("tininess", rounding.tininess.is_some()),
    ];
    given.into_iter().find(|&(_, is_given)| is_given).map_or(Ok(()), |(option, _)| {
        let reason = format!(" does not apply to {unit}, which rounds as its file says");
        Err(Error::new(ErrorKind::Unsupported, Mention::Option(option) + reason))
    })
}

/// The width of an integer, from the option `bits` if that was given.
pub fn integer_bits(bits: Option<u32>) -> Result<u32> {
    let bits = bits.unwrap_or(USUAL_INTEGER);
    check_width(bits).map(|()| bits)
}

/// A format that was not given by name, under the name that it prints as.
pub fn named(format: Format) -> NamedFormat {
    NamedFormat::described(format)
}

/// As [`Map::new`], under the rule for profiles.
pub fn map(operation: Operation, formats: &[Format], context: Context) -> Result<Map> {
    check_profile(operation, context, None)?;
    Map::new(operation, formats, context)
}

fn check_width(bits: u32) -> Result<()> {
    match bits {
        1..=WIDEST_INTEGER => Ok(()),
        _ => Err(Error::new(ErrorKind::Limit, format!("bits must be from 1 to {WIDEST_INTEGER}, not {bits}"))),
    }
}

/// An error unless the context's profile, if it has one, has the operation on `source`.
pub fn check_profile(operation: Operation, context: Context, source: Option<Format>) -> Result<()> {
    operation
        .check_profile(context, source)
        .map_err(|error| does_not_apply("like", operation, &format!(", as {error}")))
}

fn does_not_apply(option: &'static str, operation: Operation, reason: &str) -> Error {
    Error::new(ErrorKind::Unsupported, Mention::Option(option) + format!(" does not apply to {operation}{reason}"))
}
