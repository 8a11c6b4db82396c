//! `everyfloat eval`: one operation, on arguments or on each line of standard input.

use std::io::{self, BufReader, BufWriter, Write};

use clap::Args;
use everyfloat::unstable::request::{self, OperandReader, WIDEST_INTEGER};
use everyfloat::{Error, Operation, Predicate, Rounded, Scalar};
use serde_json::{Value, json};

use crate::failure::Result;
use crate::operand::{Number, flag_names, numbers, write_hex};
use crate::options::{Json, OperationArguments, ScalarRounding};

const NOTES: &str = "\
The flags say what was lost. In hex they are the sum of 01 inexact, 02 underflow, 04 overflow,
08 divide by zero and 10 invalid.

Examples:
  everyfloat eval div f16 1 3
  everyfloat eval convert f32 --to f8E4M3FN --hex 465
  everyfloat eval fma bf16 --to f32 --round down 0.1 -0x1.8p3 0x3F80
  everyfloat eval to_signed f64 --bits 8 --round toward-zero -99.9
  everyfloat eval dot f16 --addend f32 --like hopper-mma 1 2 3 4 0.5
  everyfloat eval exp f128 --hex < cases.txt";

/// Compute one correctly rounded operation, with its flags
#[derive(Args)]
#[command(after_help = help())]
pub struct Arguments {
    #[command(flatten)]
    operation: OperationArguments<WIDEST_INTEGER>,

    /// A decimal, a hex float, inf, nan or a bit pattern; two make a complex operand. With none, each
    /// line of standard input is a case
    #[arg(value_name = "ARG")]
    operands: Vec<String>,

    /// Print the result's bits and then the flags, in hex
    #[arg(long, conflicts_with = "json")]
    hex: bool,

    #[command(flatten)]
    json: Json,

    #[command(flatten)]
    rounding: ScalarRounding,
}

/// The table's operations, with each family of comparisons as one name, and then the examples.
fn help() -> String {
    let mut names = Vec::from_iter(Operation::ALL.iter().map(|operation| operation.name()));
    names.retain(|name| !name.starts_with("compare_"));
    names.sort_unstable();
    let lines = Vec::from_iter(names.chunks(8).map(|names| names.join(" "))).join("\n  ");
    let predicates = Vec::from_iter(Predicate::ALL.iter().map(|predicate| predicate.name())).join(" ");
    format!("Operations:\n  {lines}\n  compare_P compare_signalling_P\n    where P is {predicates}\n\n{NOTES}")
}

pub fn run(arguments: &Arguments) -> Result {
    let out = &mut BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let result = evaluate(arguments, out);
    out.flush()?;
    result
}

fn evaluate(arguments: &Arguments, out: &mut impl Write) -> Result {
    let options = arguments.operation.options(&arguments.rounding)?;
    let (context, bits) = (options.context(arguments.rounding.rounding())?, options.integer_bits());
    let mut reader = OperandReader::new(&options, arguments.hex);
    let checker = reader.beyond_the_table(arguments.rounding.rounding())?;
    let apply = |operands: &[Scalar]| match &checker {
        Some(checker) => request::expected(checker, operands),
        None => request::apply_like(options.unit.as_ref(), options.operation, context, operands, bits),
    };
    if !arguments.operands.is_empty() {
        let words = Vec::from_iter(arguments.operands.iter().map(|text| text.trim()));
        return Ok(print(out, arguments, apply(reader.read(&words)?)?, bits)?);
    }
    let mut lines = reader.lines(BufReader::with_capacity(1 << 16, io::stdin().lock()));
    let (mut number, mut answers) = (0, Vec::new());
    loop {
        if lines.is_ready() {
            lines.take_lines(|text| {
                let (bytes, count) = reader.answer_plain_lines(context, text, &mut answers);
                number += count;
                bytes
            });
            out.write_all(&answers)?;
            answers.clear();
        }
        number += 1;
        // Whoever feeds the lines may be waiting for the answers so far.
        if !lines.is_ready() {
            out.flush()?;
        }
        let at_line = |error: Error| format!("line {number} of standard input: {error}");
        let Some(line) = lines.read().map_err(at_line)? else { break };
        if let Some(operands) = reader.read_line(line).map_err(at_line)? {
            print(out, arguments, apply(operands).map_err(at_line)?, bits)?;
        }
    }
    Ok(())
}

fn print(out: &mut impl Write, arguments: &Arguments, result: Rounded<Vec<Scalar>>, bits: u32) -> io::Result<()> {
    let (mut numbers, flags) = (numbers(result.value, bits), result.flags);
    if arguments.hex {
        numbers.try_for_each(|number| number.write_hex(out))?;
        write_hex(out, flags.bits().into(), 8, b'\n')
    } else if arguments.json.json {
        let results: Value = numbers.map(Number::into_json).collect();
        writeln!(out, "{}", json!({ "results": results, "flags": flag_names(flags) }))
    } else {
        let results = numbers.map(Number::into_text).collect::<Vec<_>>().join("  ");
        if flags.is_empty() { writeln!(out, "{results}") } else { writeln!(out, "{results}  {flags}") }
    }
}
