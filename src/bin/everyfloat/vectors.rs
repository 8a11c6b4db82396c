//! `everyfloat vectors`: test cases, in Berkeley TestFloat's lines.

use std::io::{self, Write};

use clap::Args;

use crate::failure::Result;
use crate::options::{OperationArguments, ScalarRounding};

const HELP: &str = "\
Each line has the operands, the results and the flags in hex, as in Berkeley TestFloat.

Examples:
  everyfloat vectors add f16 --count 1000 --round down
  everyfloat vectors to_signed bf16 --bits 8
  everyfloat vectors dot f8E4M3FN --terms 32 --addend f32 --like ada-mma --count 100
  everyfloat vectors quantize bf16 --scheme mxfp4 --count 100
  everyfloat vectors convert f32 --to bf16 --round stochastic --random-bits 16";

/// Print test cases for an operation: boundaries, ties, special values and seeded random ones
#[derive(Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    #[command(flatten)]
    operation: OperationArguments,

    /// How many cases; if there are no more inputs than N, each comes once [default: every input of up to 18
    /// bits, else every boundary and 10,000 random cases]
    #[arg(long, value_name = "N")]
    count: Option<u64>,

    /// Seed of the random cases, and of the order of the others
    #[arg(long, value_name = "N", default_value_t)]
    seed: u64,

    /// Add cases built by number theory: results that are the hardest to round, and angles near multiples of pi/2
    #[arg(long)]
    hard: bool,

    /// Print the operands alone
    #[arg(long)]
    inputs_only: bool,

    #[command(flatten)]
    rounding: ScalarRounding,
}

pub fn run(arguments: &Arguments) -> Result {
    let checker = arguments
        .operation
        .options(&arguments.rounding)?
        .checker(arguments.rounding.rounding())?
        .with_seed(arguments.seed)
        .with_hard(arguments.hard);
    let (checker, mut out) = (arguments.count.map_or(checker, |count| checker.with_count(count)), io::stdout().lock());
    checker.write_lines(arguments.inputs_only, |text| out.write_all(text))?;
    Ok(out.flush()?)
}
