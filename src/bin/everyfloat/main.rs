//! The `everyfloat` command. Each subcommand has a file, which holds its arguments and display.

mod cast;
mod failure;
mod formats;
mod options;
mod progress;
mod terminal;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::failure::Failure;

const EXAMPLES: &str = "\
Examples:
  everyfloat formats
  everyfloat cast model.safetensors out.safetensors --to f8E4M3FN

The exit status is 0 for success and 2 for any error.";

/// Exact, fast conversion between the float formats of compilers and ML hardware
#[derive(Parser)]
#[command(name = "everyfloat", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Formats(Box<formats::Arguments>),
    Cast(Box<cast::Arguments>),
}

fn main() -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Formats(arguments) => formats::run(&arguments),
        Command::Cast(arguments) => cast::run(&arguments),
    };
    match result {
        Ok(()) | Err(Failure::ClosedPipe) => ExitCode::SUCCESS,
        Err(Failure::Message(message)) => {
            terminal::error(message);
            ExitCode::from(2)
        }
    }
}
