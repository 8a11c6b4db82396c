//! Making the program of a cast, and running it.

use alloc::format;
use alloc::vec::Vec;
use core::cell::RefCell;

use super::builder::Builder;
use super::step::{Step, Value};
use super::trace::Traced;
use crate::bulk::{General, Lanes};
use crate::error::{Error, ErrorKind};
use crate::format::{Format, low_bits};
use crate::scalar::Context;

/// A cast as steps on unsigned words of 32 or 64 bits. It takes and gives right-aligned codes, and ignores any bits above
/// the code and above the random bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    source: Format,
    context: Context,
    random_bits: Option<u32>,
    word_bits: u32,
    steps: Vec<Step>,
    result: Value,
}

/// The width of the least integer type that holds a code.
pub(super) fn container(format: Format) -> u32 {
    format.bits().next_power_of_two().max(8)
}

impl Program {
    /// The program with the bits of [`Context::convert`], from `source` into a [`Context`] or a [`Format`].
    ///
    /// # Errors
    ///
    /// If a format has more than 63 bits beside its sign or more than 62 of precision, or the profile lacks the cast.
    pub fn cast(source: Format, target: impl Into<Context>) -> Result<Self, Error> {
        Self::new(source, target.into(), None)
    }

    /// The program with the bits of [`Context::convert_stochastic`]. It takes 1 to 32 random bits as a second operand.
    pub fn stochastic_cast(source: Format, target: impl Into<Context>, random_bits: u32) -> Result<Self, Error> {
        Self::new(source, target.into(), Some(crate::bulk::check_random_bits(random_bits)?))
    }

    fn new(source: Format, context: Context, random_bits: Option<u32>) -> Result<Self, Error> {
        context.check_source(source)?;
        let (options, drawn) = (context.for_source(source), random_bits.unwrap_or(0));
        // Two bits above a significand keep it under a half, where it is shifted out whole.
        let kernel = General::new(source, options, drawn, [30, 62]).ok_or_else(|| {
            let widest = if context.format().bits() > source.bits() { context.format() } else { source };
            let limit =
                "emitted code takes formats of up to 64 bits, with at most 63 beside the sign and 62 of precision";
            Error::new(ErrorKind::Limit, format!("{widest} is too wide: {limit}"))
        })?;
        let inputs = [container(source), 32].map(|bits| low_bits(bits) as u64);
        let builder = RefCell::new(Builder::new(kernel.lane_bits, inputs));
        let trace = if kernel.lane_bits == 32 { trace::<32> } else { trace::<64> };
        let result = trace(&kernel, &builder, drawn);
        let (steps, result) = builder.borrow().finish(result);
        Ok(Self { source, context, random_bits, word_bits: kernel.lane_bits, steps, result })
    }

    /// The format of the operand.
    pub fn source(&self) -> Format {
        self.source
    }

    /// The format of the result, and how it is rounded.
    pub fn context(&self) -> Context {
        self.context
    }

    /// How many random bits it takes, if it is stochastic.
    pub fn random_bits(&self) -> Option<u32> {
        self.random_bits
    }

    /// The width of every word: 32 or 64.
    pub fn word_bits(&self) -> u32 {
        self.word_bits
    }

    /// The steps, in the order of their execution.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The word that holds the result.
    pub fn result(&self) -> Value {
        self.result
    }

    /// Interprets the steps, for one code.
    pub fn run(&self, code: u64, random: u32) -> u64 {
        let read = |results: &[u64], value| match value {
            Value::Code => code & low_bits(container(self.source)) as u64,
            Value::Random => random.into(),
            Value::Constant(word) => word,
            Value::Step(index) => results[index],
        };
        let mut results = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            results.push(step.operator.apply(self.word_bits, step.operands.map(|value| read(&results, value))));
        }
        read(&results, self.result)
    }
}

fn trace<const BITS: u32>(kernel: &General, builder: &RefCell<Builder>, random_bits: u32) -> Value {
    let [code, random] = [Value::Code, Value::Random].map(|value| Traced::<BITS>::word(builder, value));
    kernel.convert(builder, code, random & Traced::of(builder, low_bits(random_bits) as u64)).as_word().value
}
