//! An operation on a user's formats: which options suit it, and what they default to.

use super::rounding::Rounding;
use crate::block::ScaledFormat;
use crate::bulk::Cast;
use crate::conform::checker::{Checker, MOST_TERMS};
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Format, NamedFormat, Round, Unit};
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
    /// The format of the second factors of `dot`, if not the source.
    pub second: Option<NamedFormat>,
    /// The format of the scales of `dot`'s factors, and how many factors share one.
    pub scale: Option<NamedFormat>,
    /// See `scale`.
    pub block: Option<u32>,
    /// How many random bits stochastic rounding takes, if not 24.
    pub random_bits: Option<u32>,
    /// For `quantize`, the scheme and its tensor's divisor.
    pub scheme: Option<(ScaledFormat, f32)>,
}

impl OperationOptions {
    /// The operation with this name, and no options. `quantize` is the one that has a scheme.
    pub fn new(name: &str, source: NamedFormat, scheme: Option<(ScaledFormat, f32)>) -> Result<Self> {
        let operation = match (name.eq_ignore_ascii_case("quantize"), scheme) {
            (true, Some(_)) => Operation::Convert,
            (true, None) => {
                return Err(Error::new(
                    ErrorKind::Mismatch,
                    Message::from("quantize needs ") + Mention::Option("scheme"),
                ));
            }
            (false, Some(_)) => return Err(does_not_apply("scheme", name.parse()?, ", only to quantize")),
            (false, None) => name.parse()?,
        };
        let (addend, to, bits, terms, unit, second, scale, block, random_bits) = Default::default();
        Ok(Self { operation, source, addend, to, bits, terms, unit, second, scale, block, random_bits, scheme })
    }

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
        if self.addend.is_some() && !operation.is_fused() && !has_terms {
            return Err(does_not_apply("addend", operation, ", only to fma, dot and sum"));
        }
        if self.terms.is_some() && !has_terms {
            return Err(does_not_apply("terms", operation, ", only to dot and sum"));
        }
        if let Some(option) =
            [("second", self.second.is_some()), ("scale", self.scale.is_some())].iter().find(|it| it.1)
            && operation != Operation::Dot
        {
            return Err(does_not_apply(option.0, operation, ", only to dot"));
        }
        if self.scale.is_some() != self.block.is_some() {
            let message = Mention::Option("scale") + " and " + Mention::Option("block") + " need each other";
            return Err(Error::new(ErrorKind::Mismatch, message));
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
            unit.check_addend(addend, target)
                .and_then(|()| unit.rule([source, self.second.as_ref().map_or(source, NamedFormat::format)], target))
                .map_err(hint)?;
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
        let (context, random_bits) = (self.context(rounding)?, rounding.random_bits(self.random_bits)?);
        if let Some((scheme, divisor)) = self.scheme {
            if self.to.is_some()
                || random_bits.is_some()
                || context.with_rounding(Round::NearestEven) != context.format().into()
            {
                let message =
                    Message::from("quantize takes its formats from the scheme, and of rounding only a fixed mode in ");
                return Err(Error::new(ErrorKind::Mismatch, message + Mention::Option("round")));
            }
            return Checker::of_quantizer(self.source.format(), scheme, context.rounding(), divisor);
        }
        let checker = Checker::new(self.operation, self.source.format(), context);
        let checker = self.second.as_ref().map_or(Ok(checker), |second| checker.with_second(second.format()))?;
        let scales = self.scale.as_ref().zip(self.block);
        let checker =
            scales.map_or(Ok(checker), |(scale, block)| checker.with_scales(scale.format(), block as usize))?;
        let checker = random_bits.map_or(Ok(checker), |bits| checker.with_random_bits(bits))?;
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

/// The flags whose names are in a list with commas.
pub fn flags_named(names: &str) -> Result<Flags> {
    let all = [("inexact", Flags::INEXACT), ("underflow", Flags::UNDERFLOW), ("overflow", Flags::OVERFLOW)];
    let all = [&all[..], &[("divide-by-zero", Flags::DIVIDE_BY_ZERO), ("invalid", Flags::INVALID)]].concat();
    let one = |name: &str| crate::keyword::find("flag", &name.trim().replace(['_', ' '], "-"), &all, |it| it.0);
    names.split_terminator(',').try_fold(Flags::NONE, |flags, name| Ok(flags | one(name)?.1))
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
