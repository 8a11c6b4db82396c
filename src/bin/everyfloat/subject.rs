//! The operation that `vectors` and `check` are about.

use clap::Args;
use everyfloat::conform::Checker;
use everyfloat::{NamedFormat, Operation, ScalarKind};

use crate::failure::Result;
use crate::options::{self, ScalarRounding};

#[derive(Args)]
pub struct Subject {
    /// The operation; `everyfloat eval --help` lists them
    #[arg(value_name = "OP")]
    pub operation: Operation,

    /// The format of the operands: a name, an alias or a TOML file
    #[arg(value_name = "F", value_parser = options::format)]
    format: NamedFormat,

    /// The format of the addend of fma [default: F]
    #[arg(long, value_name = "F", value_parser = options::format)]
    addend: Option<NamedFormat>,

    /// The format of the result [default: that of the addend, else F]
    #[arg(long, value_name = "F", value_parser = options::format)]
    to: Option<NamedFormat>,

    /// The width of the integer, in a conversion to or from one [default: 64]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=128))]
    bits: Option<u32>,
}

impl Subject {
    pub fn integer_bits(&self) -> u32 {
        self.bits.unwrap_or(64)
    }

    /// The source, the addend and the target.
    pub fn formats(&self) -> [&NamedFormat; 3] {
        let addend = self.addend.as_ref().unwrap_or(&self.format);
        [&self.format, addend, self.to.as_ref().unwrap_or(addend)]
    }

    pub fn checker(&self, rounding: &ScalarRounding) -> Result<Checker> {
        options_apply(self.operation, self.to.is_some(), self.bits.is_some(), self.addend.is_some())?;
        let [source, addend, target] = self.formats().map(NamedFormat::format);
        let context = rounding.context_for(self.operation, source, target)?;
        let checker = Checker::new(self.operation, source, context).with_integer_bits(self.integer_bits())?;
        Ok(if self.addend.is_some() { checker.with_addend(addend)? } else { checker })
    }
}

/// Refuses `--to`, `--bits` and `--addend`, if they were given, where they would do nothing.
pub fn options_apply(operation: Operation, to: bool, bits: bool, addend: bool) -> Result {
    if addend && operation != Operation::Fma {
        return Err(format!("--addend does not apply to {operation}, only to fma").into());
    }
    let mut kinds = operation.operands().iter().chain(operation.results());
    if bits && !kinds.any(|kind| matches!(kind, ScalarKind::Signed | ScalarKind::Unsigned)) {
        return Err(format!("--bits does not apply to {operation}, which converts no integer").into());
    }
    if to && !matches!(operation.results()[0], ScalarKind::Float | ScalarKind::Complex) {
        return Err(format!("--to does not apply to {operation}, whose result is not a float").into());
    }
    Ok(())
}
