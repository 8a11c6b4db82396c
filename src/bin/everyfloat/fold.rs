//! `everyfloat fold`: an MLIR file or a SPIR-V module with its constants folded.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;

use everyfloat::unstable::files::{FileKind, Input, OutputFile};
use everyfloat::unstable::printable;
use everyfloat::{Candidate, Folder};
use serde_json::json;

use crate::failure::Result;
use crate::{operand, progress, snippet, terminal};

const EXAMPLES: &str = "\
Examples:
  everyfloat fold samples/kernel.mlir
  everyfloat fold samples/kernel.mlir --exact --explain -o folded.mlir
  everyfloat fold shader.spv -o folded.spv --prune
  mlir-opt --inline model.mlir | everyfloat fold - | mlir-opt --canonicalize

It folds the float operations of arith, math, complex, llvm and spirv, and of binary SPIR-V with GLSL.std.450 and
OpenCL.std. In stablehlo, chlo and tosa it folds integers too, and it follows calls. Everything else stays as it is.";

/// Replace the operations on constants in MLIR or SPIR-V with constants
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// MLIR text, in custom or generic syntax, or binary SPIR-V; `-` is standard input
    file: PathBuf,
    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,
    /// Fold only the operations that lose nothing: those that raise neither the inexact nor the invalid flag
    #[arg(long)]
    exact: bool,
    /// Remove the constants that only folded operations used
    #[arg(long)]
    prune: bool,
    /// The most elements of a constant that is made from fewer, as by a broadcast
    #[arg(long, value_name = "COUNT", default_value_t = 1 << 16)]
    max_elements: u64,
    /// Say on standard error what was folded, with its flags, why the rest was not, and where chains stopped
    #[arg(long)]
    explain: bool,
    /// Replace an existing output
    #[arg(long)]
    force: bool,
    /// Print what was folded and left as JSON, with the folded text in it unless that goes to a file
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result {
    let input = Input::open(&arguments.file)?;
    let (bytes, path) = (input.read_all()?, input.path().display().to_string());
    let folder =
        Folder::new().with_exact(arguments.exact).with_prune(arguments.prune).with_max_elements(arguments.max_elements);
    let to_standard_output = OutputFile::is_standard(&arguments.output);
    let is_named_binary = arguments.file.extension().is_some_and(|it| it.eq_ignore_ascii_case("spv"));
    match FileKind::of(&bytes) {
        Some(FileKind::SPIRV) => {}
        Some(FileKind::MLIR_BYTECODE) => {
            return Err(format!("{path}: this is MLIR bytecode; pipe it through mlir-opt to get text").into());
        }
        Some(kind) => return Err(format!("{path}: this is {kind}, not MLIR text or SPIR-V").into()),
        // The library says what is wrong with a module, and names assembly when it is given as text.
        None if is_named_binary && !bytes.starts_with(b";") && !bytes.trim_ascii_start().starts_with(b"Op") => {}
        None => return fold_text(arguments, folder, bytes, &path),
    }
    let folded = folder.fold_spirv(&bytes).map_err(|error| format!("{path}: {error}"))?;
    if to_standard_output && (arguments.json || io::stdout().is_terminal()) {
        return Err("the result is binary SPIR-V: name a file for it with -o".to_owned().into());
    }
    write(arguments, folded.bytes())?;
    let places = folded.candidates().iter().map(|candidate| (candidate, Place::Word(candidate.position() / 4)));
    report(arguments, &path, places, &[], None)
}

fn fold_text(arguments: &Arguments, folder: Folder, bytes: Vec<u8>, path: &str) -> Result {
    if bytes.contains(&0) {
        let message = "this is not MLIR text, as it holds NUL bytes; if it is UTF-16, save it as UTF-8";
        return Err(format!("{path}: {message}").into());
    }
    // MLIR allows any bytes in a comment or a string, and they must come back as they were. So a file that is not
    // UTF-8 is read with one character for each byte.
    let (source, is_utf8) = match String::from_utf8(bytes) {
        Ok(text) => (text, true),
        Err(error) => (error.as_bytes().iter().copied().map(char::from).collect(), false),
    };
    let folded = folder.fold_text(&source).map_err(|error| snippet::locate(&error, &source, Some(path)))?;
    let text_in_json = arguments.json && OutputFile::is_standard(&arguments.output);
    match is_utf8 {
        _ if text_in_json => {}
        true => write(arguments, folded.text().as_bytes())?,
        false => write(arguments, &folded.text().chars().map(|it| it as u8).collect::<Vec<_>>())?,
    }
    let stops = Vec::from_iter(placed(&source, folded.stops()).take_while(|_| arguments.explain || arguments.json));
    report(arguments, path, placed(&source, folded.candidates()), &stops, text_in_json.then(|| folded.text()))
}

fn write(arguments: &Arguments, bytes: &[u8]) -> Result {
    progress::clean_up_on_signals();
    let output = OutputFile::create(&arguments.output, &arguments.file, arguments.force)?;
    output.sink().write_at(0, bytes)?;
    Ok(output.finish()?)
}

#[derive(Clone, Copy)]
enum Place {
    /// A line and a column in characters, both from 1.
    Text(usize, usize),
    /// From 0.
    Word(usize),
}

impl Place {
    fn within(self, path: &str) -> String {
        match self {
            Self::Text(line, column) => format!("{path}:{line}:{column}: "),
            Self::Word(word) => format!("{path}: word {word}: "),
        }
    }

    fn to_json(self, operation: &str) -> serde_json::Value {
        match self {
            Self::Text(line, column) => json!({"line": line, "column": column, "operation": operation}),
            Self::Word(word) => json!({"word": word, "operation": operation}),
        }
    }
}

type Placed<'a> = (&'a Candidate<'a>, Place);

fn placed<'a>(source: &'a str, candidates: &'a [Candidate<'a>]) -> impl Iterator<Item = Placed<'a>> + Clone {
    let (mut position, mut line, mut column) = (0, 1, 1);
    candidates.iter().map(move |candidate| {
        for character in source[position..candidate.position()].chars() {
            (line, column) = if character == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        position = candidate.position();
        (candidate, Place::Text(line, column))
    })
}

fn report<'a>(
    arguments: &Arguments,
    path: &str,
    places: impl Iterator<Item = Placed<'a>> + Clone,
    stops: &[Placed<'a>],
    text: Option<&str>,
) -> Result {
    if arguments.explain {
        explain(&printable(path), places.clone(), stops)?;
    }
    if arguments.json {
        print_json(places, stops, text)?;
    }
    Ok(())
}

fn explain<'a>(path: &str, places: impl Iterator<Item = Placed<'a>>, stops: &[Placed]) -> io::Result<()> {
    let (mut out, mut folded, mut known) = (BufWriter::new(io::stderr().lock()), 0, 0_u64);
    for (candidate, place) in places {
        known += 1;
        let (operation, outcome) = (candidate.operation(), candidate.outcome());
        folded += u64::from(outcome.is_ok());
        write!(out, "{}", place.within(path))?;
        match outcome {
            Ok(flags) if flags.is_empty() => writeln!(out, "folded {operation}: exact")?,
            Ok(flags) => writeln!(out, "folded {operation}: {flags}")?,
            Err(reason) => writeln!(out, "left {operation}: {}", printable(reason))?,
        }
    }
    for (stop, place) in stops {
        let operation = printable(stop.operation());
        writeln!(
            out,
            "{}stopped at {operation}: its operands are constants, but the folder does not know it",
            place.within(path)
        )?;
    }
    let known = terminal::counted(known, "known operation");
    writeln!(out, "folded {} of {known}", indicatif::HumanCount(folded))?;
    out.flush()
}

/// Prints one entry at a time, since a tree of a million would dwarf the file.
fn print_json<'a>(places: impl Iterator<Item = Placed<'a>>, stops: &[Placed], text: Option<&str>) -> io::Result<()> {
    let (mut out, mut folded, mut left) = (BufWriter::new(io::stdout().lock()), 0, 0);
    write!(out, "{{\"operations\":[")?;
    for (index, (candidate, place)) in places.enumerate() {
        let outcome = candidate.outcome();
        *(if outcome.is_ok() { &mut folded } else { &mut left }) += 1;
        let mut entry = place.to_json(candidate.operation());
        let account = json!({
            "folded": outcome.is_ok(),
            "flags": outcome.as_ref().ok().map(|&flags| operand::flag_names(flags)),
            "reason": outcome.err().map(|reason| reason.to_string()),
        });
        account.as_object().into_iter().flatten().for_each(|(key, value)| entry[key] = value.clone());
        write!(out, "{}{entry}", if index > 0 { "," } else { "" })?;
    }
    let stops = json!(Vec::from_iter(stops.iter().map(|(stop, place)| place.to_json(stop.operation()))));
    writeln!(out, "],\"stops\":{stops},\"folded\":{folded},\"left\":{left},\"text\":{}}}", json!(text))?;
    out.flush()
}
