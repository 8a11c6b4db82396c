//! `everyfloat completions`: a script that completes the command in a shell.

use std::io::{self, Write};

use clap::builder::PossibleValuesParser;
use clap::{Arg, Args, Command};
use clap_complete::Shell;
use everyfloat::{Format, Operation, ScaledFormat};

use crate::failure::Result;

const EXAMPLES: &str = "\
Examples:
  source <(everyfloat completions bash)
  everyfloat completions zsh > ~/.zfunc/_everyfloat
  everyfloat completions fish > ~/.config/fish/completions/everyfloat.fish";

/// Print a script that completes this command in a shell
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    shell: Shell,
}

pub fn run(arguments: &Arguments, command: Command) -> Result {
    let mut command = command.mut_subcommands(|subcommand| subcommand.mut_args(with_names));
    // The generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "everyfloat", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

/// Offers the usual names for an argument that also takes others, such as aliases and paths.
fn with_names(argument: Arg) -> Arg {
    let names: Vec<_> = match argument.get_value_names().and_then(<[_]>::first).map(|name| name.as_str()) {
        Some("F" | "NAME") => Format::ALL.iter().filter_map(|format| format.name()).collect(),
        Some("OP") => Operation::ALL.iter().map(|operation| operation.name()).collect(),
        Some("S") => ScaledFormat::PRESETS.iter().map(|&(name, _)| name).collect(),
        _ => return argument,
    };
    argument.value_parser(PossibleValuesParser::new(names))
}
