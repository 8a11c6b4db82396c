//! `everyfloat fold`: an MLIR file with its constants folded.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use everyfloat::unstable::files::{Input, OutputFile, is_standard_output, printable};
use everyfloat::{Candidate, Folder};
use serde_json::json;

use crate::failure::Result;
use crate::{operand, progress, snippet, terminal};

const EXAMPLES: &str = "\
Examples:
  everyfloat fold samples/kernel.mlir
  everyfloat fold samples/kernel.mlir --exact --explain -o folded.mlir
  mlir-opt --inline model.mlir | everyfloat fold - | mlir-opt --canonicalize

It folds the float operations of arith, math, complex and spirv. All other text stays as it is.";

const BYTECODE_MAGIC: &[u8] = b"ML\xEFR";

/// Replace the operations on constants in an MLIR file with constants
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// MLIR text, in custom or generic syntax; `-` is standard input
    file: PathBuf,
    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,
    /// Fold only what loses nothing
    #[arg(long)]
    exact: bool,
    /// Say on standard error what was folded, with its flags, and why the rest was not
    #[arg(long)]
    explain: bool,
    /// Replace an existing output
    #[arg(long)]
    force: bool,
    /// Print the same account as JSON, with the folded text in it unless that goes to a file
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result {
    let input = Input::open(&arguments.file)?;
    let (source, encoding) = decode(input.read_all()?, input.path())?;
    let path = input.path().display().to_string();
    let folder = Folder::new().with_exact(arguments.exact);
    let folded = folder.fold_text(&source).map_err(|error| snippet::locate(&error, &source, Some(&path)))?;

    let text_in_json = arguments.json && is_standard_output(&arguments.output);
    if !text_in_json {
        progress::clean_up_on_signals();
        let output = OutputFile::create(&arguments.output, &arguments.file, arguments.force)?;
        match encoding {
            Encoding::Utf8 => output.sink().write_at(0, folded.text().as_bytes())?,
            Encoding::Bytes => {
                output.sink().write_at(0, &folded.text().chars().map(|c| c as u8).collect::<Vec<_>>())?
            }
        }
        output.finish()?;
    }
    if arguments.explain {
        explain(&printable(&path), &source, folded.candidates())?;
    }
    if arguments.json {
        print_json(&source, folded.candidates(), text_in_json.then(|| folded.text()))?;
    }
    Ok(())
}

enum Encoding {
    Utf8,
    /// One character for each byte. MLIR allows any bytes in a comment or a string, and they must come back as they were.
    Bytes,
}

fn decode(bytes: Vec<u8>, path: &Path) -> Result<(String, Encoding)> {
    let path = path.display();
    if bytes.starts_with(BYTECODE_MAGIC) {
        return Err(format!("{path}: this is MLIR bytecode; pipe it through mlir-opt to get text").into());
    }
    if bytes.contains(&0) {
        return Err(
            format!("{path}: this is not MLIR text, as it holds NUL bytes; if it is UTF-16, save it as UTF-8").into()
        );
    }
    Ok(match String::from_utf8(bytes) {
        Ok(text) => (text, Encoding::Utf8),
        Err(error) => (error.as_bytes().iter().copied().map(char::from).collect(), Encoding::Bytes),
    })
}

/// Each candidate with its line and its column in characters, both from 1.
fn placed<'a>(
    source: &'a str,
    candidates: &'a [Candidate<'a>],
) -> impl Iterator<Item = (&'a Candidate<'a>, usize, usize)> {
    let (mut position, mut line, mut column) = (0, 1, 1);
    candidates.iter().map(move |candidate| {
        for character in source[position..candidate.position()].chars() {
            (line, column) = if character == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        position = candidate.position();
        (candidate, line, column)
    })
}

fn explain(path: &str, source: &str, candidates: &[Candidate]) -> io::Result<()> {
    let (mut out, mut folded) = (BufWriter::new(io::stderr().lock()), 0);
    for (candidate, line, column) in placed(source, candidates) {
        let (operation, outcome) = (candidate.operation(), candidate.outcome());
        folded += u64::from(outcome.is_ok());
        write!(out, "{path}:{line}:{column}: ")?;
        match outcome {
            Ok(flags) if flags.is_empty() => writeln!(out, "folded {operation}: exact")?,
            Ok(flags) => writeln!(out, "folded {operation}: {flags}")?,
            Err(reason) => writeln!(out, "left {operation}: {}", printable(reason))?,
        }
    }
    let known = terminal::counted(candidates.len() as u64, "known operation");
    writeln!(out, "folded {} of {known}", indicatif::HumanCount(folded))?;
    out.flush()
}

/// Prints one entry at a time, since a tree of a million would dwarf the file.
fn print_json(source: &str, candidates: &[Candidate], text: Option<&str>) -> io::Result<()> {
    let (mut out, mut folded) = (BufWriter::new(io::stdout().lock()), 0);
    write!(out, "{{\"operations\":[")?;
    for (index, (candidate, line, column)) in placed(source, candidates).enumerate() {
        let outcome = candidate.outcome();
        folded += usize::from(outcome.is_ok());
        let entry = json!({
            "line": line,
            "column": column,
            "operation": candidate.operation(),
            "folded": outcome.is_ok(),
            "flags": outcome.as_ref().ok().map(|&flags| operand::flag_names(flags)),
            "reason": outcome.err().map(|reason| reason.to_string()),
        });
        write!(out, "{}{entry}", if index > 0 { "," } else { "" })?;
    }
    writeln!(out, "],\"folded\":{folded},\"left\":{},\"text\":{}}}", candidates.len() - folded, json!(text))?;
    out.flush()
}
