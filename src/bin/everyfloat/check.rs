//! `everyfloat check`: someone else's answers, their mismatches, and what explains those.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::PathBuf;

use clap::Args;
use everyfloat::conform::{Case, Diagnosis, Group, Report};
use serde_json::{Value, json};

use crate::failure::{Failure, Result};
use crate::formats::value_to_json;
use crate::operand::flag_names;
use crate::options::{Json, ScalarRounding};
use crate::part::{Part, parts};
use crate::subject::Subject;

const HELP: &str = "\
Each line has the operands, the results and optionally the flags in hex, as `everyfloat vectors` prints them.
The rounding options say what was intended. The exit status is 1 if any answer is wrong.

Examples:
  everyfloat check convert f32 --to f8E4M3FN --saturate answers.txt
  everyfloat vectors mul bf16 --subnormals flush | everyfloat check mul bf16
  testfloat_gen f32_add | everyfloat check add f32 --json";

/// Check someone's answers for an operation, and name the fault behind any wrong ones
#[derive(Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    #[command(flatten)]
    subject: Subject,

    /// The lines to check [default: standard input]
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,

    /// Compare the sign and payload of NaNs; otherwise any NaN matches any NaN
    #[arg(long)]
    exact_nan: bool,

    #[command(flatten)]
    json: Json,

    #[command(flatten)]
    rounding: ScalarRounding,
}

pub fn run(arguments: &Arguments) -> Result {
    let checker = arguments.subject.checker(&arguments.rounding)?.with_exact_nan(arguments.exact_nan);
    let report = match arguments.file.as_ref().filter(|path| path.as_os_str() != "-") {
        Some(path) => {
            let file = File::open(path).map_err(|error| format!("cannot open {}: {error}", path.display()))?;
            checker.check_lines(BufReader::new(file)).map_err(|error| format!("{}: {error}", path.display()))?
        }
        None => checker.check_lines(io::stdin().lock()).map_err(|error| format!("standard input: {error}"))?,
    };
    let text = if arguments.json.json { to_json(&report, &arguments.subject).to_string() } else { report.to_string() };
    match writeln!(io::stdout(), "{text}").map_err(Failure::from) {
        // A reader that stops early must not turn a failed check into a pass.
        Ok(()) | Err(Failure::ClosedPipe) if !report.passed() => Err(Failure::Mismatches),
        printed => printed,
    }
}

fn to_json(report: &Report, subject: &Subject) -> Value {
    let values = |scalars| parts(scalars, subject.integer_bits()).map(Part::into_json).collect::<Value>();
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
    json!({
        "operation": subject.operation.name(),
        "passed": report.passed(),
        "cases": report.cases(),
        "cases_with_flags": report.cases_with_flags(),
        "mismatches": report.mismatches(),
        "groups": report.groups().iter().map(group).collect::<Value>(),
        "diagnosed_cases": report.diagnosed_cases(),
        "diagnoses": report.diagnoses().iter().map(diagnosis).collect::<Value>(),
    })
}
