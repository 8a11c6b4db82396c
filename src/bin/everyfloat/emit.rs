//! `everyfloat emit`: a cast as source code.

use std::io::Write;

use clap::Args;
use everyfloat::NamedFormat;
use everyfloat::emit::Language;

use crate::failure::Result;
use crate::options::{self, ScalarRounding, one_of};

const EXAMPLES: &str = "\
Examples:
  everyfloat emit f32 --to f8E4M3FNUZ --saturate --lang c --name narrow
  everyfloat emit f4E2M1FN --to bf16 --lang triton
  everyfloat emit f32 --to bf16 --round stochastic --random-bits 16 --lang systemverilog";

/// Write an exact cast as a function of integer operations, for C, CUDA, MLIR, Triton or SystemVerilog
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The format of the operand: a name, an alias or a TOML file
    #[arg(value_name = "F", value_parser = options::format)]
    format: NamedFormat,

    /// The format of the result
    #[arg(long, value_name = "F", value_parser = options::format)]
    to: NamedFormat,

    /// The language; c is also C++ and CUDA
    #[arg(long, value_name = "LANGUAGE", default_value_t = Language::C)]
    #[arg(value_parser = one_of(Language::ALL.iter().copied(), Language::name))]
    lang: Language,

    /// The name of the function or module
    #[arg(long, default_value = "cast")]
    name: String,

    #[command(flatten)]
    rounding: ScalarRounding,
}

pub fn run(arguments: &Arguments) -> Result {
    let (rounding, random_bits) = (arguments.rounding.without_unit()?, arguments.rounding.random_bits);
    let program = rounding.program(arguments.format.format(), rounding.context(arguments.to.format())?, random_bits)?;
    Ok(std::io::stdout().write_all(program.print(arguments.lang, &arguments.name)?.as_bytes())?)
}
