//! `everyfloat check`: someone else's answers, their mismatches, and what explains those.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use clap::Args;
use everyfloat::conform::{Accuracy, Case, Diagnosis, Group, Padding, Partial, Report};
use everyfloat::unstable::files::OutputFile;
use everyfloat::unstable::request::{OperationOptions, flags_named};
use everyfloat::{Flags, NamedFormat};
use serde_json::{Value, json};

use crate::failure::{Failure, Result};
use crate::operand::{Number, flag_names, numbers, value_to_json};
use crate::options::{Json, OperationArguments, ScalarRounding, one_of};
use crate::progress::clean_up_on_signals;
use crate::{error_plot, terminal};

const HELP: &str = "\
Each line has the operands, the results and optionally the flags in hex, as `everyfloat vectors` prints them.
The rounding options say what was intended. The exit status is 1 if any answer is wrong, if the answers
are only the start of the vectors and --count does not say so, or if they repeat a few inputs over and over.

A program after -- gets the operands of each vector as a line, and must print a line with the answer.

Examples:
  everyfloat check sqrt f32 --hard --like my-core.toml --ignore-flags inexact -- ./unit
  everyfloat check quantize bf16 --scheme mxfp4 -- ./quantizer
  everyfloat check convert f32 --to f8E4M3FN --saturate answers.txt
  everyfloat vectors mul bf16 --subnormals flush | everyfloat check mul bf16
  everyfloat check tanh f32 answers.txt --ulps 1.5 --plot error.svg
  vvp bench | everyfloat check div f32 --like riscv --skip-other --words nan-boxed
  testfloat_gen f32_add | everyfloat check add f32 --json";

/// Check someone's answers for an operation, and name the fault behind any wrong ones
#[derive(Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    #[command(flatten)]
    operation: OperationArguments,

    /// The lines to check [default: standard input]
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,

    /// A program to run on the vectors, with its arguments; no shell reads them
    #[arg(value_name = "PROGRAM", last = true, conflicts_with = "file")]
    program: Vec<OsString>,

    /// How many seconds the program may go without printing
    #[arg(long, value_name = "SECONDS", default_value_t = 60, requires = "program", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,

    /// Give the program the hard cases too, as in `vectors`
    #[arg(long)]
    hard: bool,

    /// How many cases there must be [default: any number, unless they are only the start of the vectors]
    #[arg(long, value_name = "N")]
    count: Option<u64>,

    /// The seed of the vectors, for a program or to tell whether the answers stop early
    #[arg(long, value_name = "N", default_value_t)]
    seed: u64,

    /// Compare the sign and payload of NaNs; otherwise any quiet NaN matches any NaN, or those that `--like` allows
    #[arg(long)]
    exact_nan: bool,

    /// Let every NaN match every other, even a signalling one in place of a quiet one
    #[arg(long, conflicts_with = "exact_nan")]
    any_nan: bool,

    /// Accept a result within X units in the last place of the exact value, and report the errors
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    ulps: Option<f64>,

    /// Accept a result whose error is at most X times the exact value, and report the errors
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    relative: Option<f64>,

    /// Leave these flags out of the comparison: inexact, underflow, overflow, divide-by-zero or invalid, with commas
    #[arg(long, value_name = "FLAGS", value_parser = flags_named)]
    ignore_flags: Vec<Flags>,

    /// Draw the error against the first operand
    #[arg(long, value_name = "FILE.svg", requires = "ulps")]
    plot: Option<PathBuf>,

    /// Replace an existing plot
    #[arg(long, requires = "plot")]
    force: bool,

    /// Skip lines that are not test cases, such as a simulator's messages
    #[arg(long)]
    skip_other: bool,

    /// Read each value from a wider word, such as a register, whose other bits are filled in this way
    #[arg(long, value_name = "KIND", value_parser = one_of(Padding::ALL.iter().copied(), Padding::name))]
    words: Option<Padding>,

    #[command(flatten)]
    json: Json,

    #[command(flatten)]
    rounding: ScalarRounding,
}

pub fn run(arguments: &Arguments) -> Result {
    let options = arguments.operation.options(&arguments.rounding)?;
    let checker = options.checker(arguments.rounding.rounding())?.with_seed(arguments.seed);
    let checker = checker.with_exact_nan(arguments.exact_nan).with_any_nan(arguments.any_nan);
    let checker = arguments.count.map_or(checker, |count| checker.with_count(count));
    let checker =
        arguments.words.map_or(checker, |words| checker.with_words(words)).with_skip_other(arguments.skip_other);
    let checker = arguments.ulps.map_or(Ok(checker), |ulps| checker.with_ulps(ulps))?;
    let checker = arguments.relative.map_or(Ok(checker), |bound| checker.with_relative(bound))?;
    let checker = checker.with_ignored_flags(arguments.ignore_flags.iter().fold(Flags::NONE, |all, &it| all | it));
    let checker = if arguments.hard { checker.with_hard(true) } else { checker };
    let path = arguments.file.as_deref().filter(|path| path.as_os_str() != "-");
    let name = path.map_or("standard input".into(), |path| path.display().to_string());
    let hint = path.and_then(hint).unwrap_or_default();
    let input: Box<dyn Read> = match path.map(File::open) {
        Some(file) => Box::new(file.map_err(|error| format!("cannot open {name}: {error}{hint}"))?),
        None => Box::new(io::stdin().lock()),
    };
    let picture = arguments.plot.as_deref().map(|plot| create_plot(plot, path, arguments.force)).transpose()?;
    let report = match &arguments.program[..] {
        [] => checker
            .check_lines(BufReader::with_capacity(1 << 16, input))
            .map_err(|error| format!("{name}: {error}{hint}"))?,
        [program, words @ ..] => {
            checker.check_program(Command::new(program).args(words), Duration::from_secs(arguments.timeout.into()))?
        }
    };
    let report = report.with_format_names(options.formats().map(NamedFormat::name));
    if let Some(count) = arguments.count.filter(|&count| count != report.cases() && arguments.program.is_empty()) {
        return Err(format!("{name} has {}, but --count is {count}", terminal::counted(report.cases(), "case")).into());
    }
    let mut text = report.to_string();
    if let Some((picture, bound)) = picture.zip(arguments.ulps) {
        let svg = error_plot::draw(text.lines().next().unwrap_or_default(), report.accuracy(), bound);
        picture.sink().write_at(0, svg.as_bytes())?;
        picture.finish()?;
    }
    if arguments.json.json {
        text = to_json(&report, &options).to_string();
    }
    match writeln!(io::stdout(), "{text}").map_err(Failure::from) {
        // A reader that stops early must not turn a failed check into a pass.
        Ok(()) | Err(Failure::ClosedPipe) if !report.passed() => Err(Failure::Mismatches),
        printed => printed,
    }
}

fn create_plot(path: &Path, input: Option<&Path>, force: bool) -> Result<OutputFile> {
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg")) {
        return Err(format!("{}: the plot is SVG, so its name must end in .svg", path.display()).into());
    }
    clean_up_on_signals();
    Ok(OutputFile::create(path, input.unwrap_or(Path::new("-")), force)?)
}

/// The remedy for a format in the place of the file.
fn hint(path: &Path) -> Option<String> {
    let is_format = path.extension().is_some_and(|it| it == "toml") || path.to_str()?.parse::<NamedFormat>().is_ok();
    is_format.then(|| format!("; to name the format of the result, write --to {}", path.display()))
}

fn to_json(report: &Report, options: &OperationOptions) -> Value {
    let values = |scalars| numbers(scalars, options.integer_bits()).map(Number::into_json).collect::<Value>();
    let answer = |case: Case| json!({ "line": case.to_string(), "results": values(case.result_values()), "flags": case.flags().map(flag_names) });
    let group = |group: &Group| {
        json!({
            "description": group.to_string(),
            "count": group.count(),
            "magnitudes": group.magnitudes().map(|(least, greatest)| [least, greatest].map(value_to_json)),
            "operands": values(group.expected().operand_values()),
            "expected": answer(group.expected()),
            "actual": answer(group.actual()),
        })
    };
    let diagnosis = |diagnosis: &Diagnosis| {
        let causes: Value = diagnosis.causes().iter().map(|cause| cause.name()).collect();
        json!({ "description": diagnosis.to_string(), "causes": causes })
    };
    let partial = |partial: &Partial| {
        let mut entry = diagnosis(partial.diagnosis());
        entry["count"] = partial.count().into();
        entry
    };
    let accuracy = |accuracy: &Accuracy| {
        let bin = |(bound, count): (f64, u64)| json!({ "up_to": bound, "count": count });
        json!({
            "largest_ulps": accuracy.largest().min(f64::MAX),
            "operands": values(accuracy.worst().operand_values()),
            "actual": answer(accuracy.worst()),
            "histogram": accuracy.histogram().into_iter().map(bin).collect::<Value>(),
        })
    };
    json!({
        "operation": options.scheme.map_or(options.operation.name(), |_| "quantize"),
        "passed": report.passed(),
        "cases": report.cases(),
        "cases_with_flags": report.cases_with_flags(),
        "mismatches": report.mismatches(),
        "groups": report.groups().iter().map(group).collect::<Value>(),
        "diagnosed_cases": report.diagnosed_cases(),
        "diagnoses": report.diagnoses().iter().map(diagnosis).collect::<Value>(),
        "partial_diagnoses": report.partial_diagnoses().iter().map(partial).collect::<Value>(),
        "unexplained": report.unexplained().map(|(count, case)| json!({ "count": count, "actual": answer(case) })),
        "warnings": report.warnings(),
        "accuracy": report.accuracy().map(accuracy),
        "skipped_lines": report.skipped_lines(),
    })
}
