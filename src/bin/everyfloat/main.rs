//! The `everyfloat` command. Each subcommand has a file, which holds its arguments and display.

mod cast;
mod check;
mod compare;
mod completions;
mod dequantize;
mod deviation;
mod digits;
mod emit;
mod error_plot;
mod eval;
mod failure;
mod fold;
mod formats;
mod inspect;
mod magnitude_plot;
mod operand;
mod options;
mod plot;
mod progress;
mod quantize;
mod range_plot;
mod show;
mod size;
mod snippet;
mod terminal;
mod vectors;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::failure::Failure;

const EXAMPLES: &str = "\
Examples:
  everyfloat formats
  everyfloat show 0.1
  everyfloat eval div f16 1 3
  everyfloat cast model.safetensors out.safetensors --to f8E4M3FN
  everyfloat quantize model/ model-nvfp4/ --scheme nvfp4

Each command has its own --help, with examples.
The exit status is 0 for success, 1 when `check` fails, and 2 for any error.";

/// Convert, round and compute in every float format that compilers and ML hardware use, from 4 bits to 128
#[derive(Parser)]
#[command(name = "everyfloat", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Formats(Box<formats::Arguments>),
    Show(Box<show::Arguments>),
    Inspect(Box<inspect::Arguments>),
    Cast(Box<cast::Arguments>),
    Quantize(Box<quantize::Arguments>),
    Dequantize(Box<dequantize::Arguments>),
    Compare(Box<compare::Arguments>),
    Eval(Box<eval::Arguments>),
    Size(Box<size::Arguments>),
    Fold(Box<fold::Arguments>),
    Emit(Box<emit::Arguments>),
    Vectors(Box<vectors::Arguments>),
    Check(Box<check::Arguments>),
    Completions(completions::Arguments),
}

fn main() -> ExitCode {
    let mut words: Vec<_> = std::env::args_os().collect();
    if words.get(1).is_some_and(|command| command == "eval" || command == "show") {
        words = words.into_iter().map(operand::shield_negative).collect();
    }
    let result = match terminal::parse_arguments::<Arguments>(&words).command {
        Command::Formats(arguments) => formats::run(&arguments),
        Command::Show(arguments) => show::run(&arguments),
        Command::Inspect(arguments) => inspect::run(&arguments),
        Command::Cast(arguments) => cast::run(&arguments),
        Command::Quantize(arguments) => quantize::run(&arguments),
        Command::Dequantize(arguments) => dequantize::run(&arguments),
        Command::Compare(arguments) => compare::run(&arguments),
        Command::Eval(arguments) => eval::run(&arguments),
        Command::Size(arguments) => size::run(&arguments),
        Command::Fold(arguments) => fold::run(&arguments),
        Command::Emit(arguments) => emit::run(&arguments),
        Command::Vectors(arguments) => vectors::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments, Arguments::command()),
    };
    match result {
        Ok(()) | Err(Failure::ClosedPipe) => ExitCode::SUCCESS,
        Err(Failure::Mismatches) => ExitCode::from(1),
        Err(Failure::Report(report)) => {
            terminal::report(&report);
            ExitCode::from(2)
        }
        Err(Failure::Message(message)) => {
            terminal::error(message);
            ExitCode::from(2)
        }
    }
}
