//! `everyfloat compare`: how far one checkpoint's values lie from another's.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use everyfloat::unstable::files::{
    Comparison, Difference, OutputFile, Storage, TensorComparison, compare_files, is_standard_output,
};
use indicatif::{DecimalBytes, HumanCount};
use serde_json::{Value, json};

use crate::failure::Result;
use crate::options::{Force, Json, Tensors, Threads};
use crate::plot;
use crate::progress::{Bar, clean_up_on_signals};
use crate::terminal::{self, counted};

const EXAMPLES: &str = "\
Tensors are matched by name, and their scales are applied. A value is flushed if it is zero in B
but not in A, and saturated if A's lies beyond what B's format and scales can hold.

Examples:
  everyfloat compare model/ model-nvfp4/ --plot error.svg
  everyfloat compare model.safetensors fp8.safetensors --include '*mlp*' --json";

/// Measure how far one checkpoint's values lie from another's
#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("include", |arg| arg.help("Compare only tensors whose whole name matches; may be repeated")))]
#[command(mut_arg("exclude", |arg| arg.help("Leave out tensors whose whole name matches; may be repeated")))]
pub struct Arguments {
    /// The reference: a .safetensors file or a model's folder
    a: PathBuf,

    /// The file or folder to measure against it
    b: PathBuf,

    /// Draw the error by tensor; `-` is standard output
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,

    #[command(flatten)]
    force: Force,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    json: Json,

    #[command(flatten)]
    tensors: Tensors,
}

pub fn run(arguments: &Arguments) -> Result {
    let Arguments { a, b, .. } = arguments;
    let selection = arguments.tensors.selection()?;
    arguments.threads.start()?;
    clean_up_on_signals();
    let picture = arguments.plot.as_deref().map(|path| create_plot(path, arguments)).transpose()?;

    let comparison = compare_files(a, b, &selection, &Bar::new())?;
    if let Some(picture) = picture {
        let title = format!("{} against {}", b.display(), a.display());
        picture.sink().write_at(0, plot::draw(&title, &comparison).as_bytes())?;
        picture.finish()?;
    }
    let piped = arguments.plot.as_deref().is_some_and(is_standard_output);
    let out: &mut dyn Write = if piped { &mut anstream::stderr() } else { &mut anstream::stdout() };
    let warnings = warnings(&comparison);
    if arguments.json.json {
        writeln!(out, "{:#}", to_json(&comparison, &warnings))?;
    } else {
        print(out, &comparison)?;
    }
    // Where the JSON has taken standard error, it is all that goes there.
    if !(piped && arguments.json.json) {
        warnings.iter().for_each(terminal::warning);
    }
    Ok(())
}

fn create_plot(path: &Path, arguments: &Arguments) -> Result<OutputFile> {
    if path.extension().is_some_and(|extension| !extension.eq_ignore_ascii_case("svg")) {
        return Err(format!("{}: the plot is SVG, so its name must end in .svg", path.display()).into());
    }
    // Each attempt checks that the plot would not replace one input.
    if path.is_file() {
        OutputFile::create(path, &arguments.a, arguments.force.force)?;
    }
    Ok(OutputFile::create(path, &arguments.b, arguments.force.force)?)
}

/// A tensor's name, after its place if it needs one.
pub fn label(tensor: &TensorComparison) -> String {
    tensor.place.as_ref().map_or_else(|| tensor.name.clone(), |place| format!("{place}: {}", tensor.name))
}

pub fn decibels(difference: &Difference) -> String {
    difference.snr_db().map_or("-".into(), |snr| format!("{snr:.2}"))
}

pub fn magnitude(error: f64) -> String {
    if error == 0.0 { "0".into() } else { format!("{error:.2e}") }
}

/// `identical`, `different`, or why the tensor was not compared.
fn status(tensor: &TensorComparison) -> &'static str {
    match (&tensor.a, &tensor.b, tensor.difference) {
        (_, _, Some(difference)) if difference.is_identical() => "identical",
        (_, _, Some(_)) => "different",
        (Some(a), Some(b), None) if a.shape != b.shape => "shapes-differ",
        (Some(_), Some(_), None) => "real-and-complex",
        (Some(_), None, None) => "only-in-a",
        (None, _, None) => "only-in-b",
    }
}

/// Why a tensor was not compared, or else what its figures leave out.
fn remark(tensor: &TensorComparison) -> String {
    match (&tensor.a, &tensor.b, tensor.difference) {
        (_, _, Some(Difference { not_finite: 0, .. })) => String::new(),
        (_, _, Some(difference)) => format!("{} not finite", HumanCount(difference.not_finite)),
        (Some(a), Some(b), None) if a.shape != b.shape => format!("shape {:?} in A, {:?} in B", a.shape, b.shape),
        (Some(_), Some(_), None) => "only one is complex".into(),
        (Some(_), None, None) => "only in A".into(),
        (None, _, None) => "only in B".into(),
    }
}

/// The bytes of A's tensors and of B's.
fn bytes<'a>(tensors: impl IntoIterator<Item = &'a TensorComparison>) -> [u64; 2] {
    let of = |storage: &Option<Storage>| storage.as_ref().map_or(0, |storage| storage.bytes);
    tensors.into_iter().fold([0, 0], |[a, b], tensor| [a + of(&tensor.a), b + of(&tensor.b)])
}

fn changed_bytes(comparison: &Comparison) -> [u64; 2] {
    let is_float = |tensor: &&TensorComparison| tensor.a.as_ref().is_some_and(|a| !a.is_integer);
    bytes(comparison.tensors.iter().filter(is_float).filter(|tensor| status(tensor) == "different"))
}

/// Counts the tensors, as in `104 tensors: 36 different, 68 identical`.
pub fn census(comparison: &Comparison) -> String {
    let all = comparison.tensors.len() as u64;
    let count = |wanted| comparison.tensors.iter().filter(|tensor| status(tensor) == wanted).count() as u64;
    let (different, identical) = (count("different"), count("identical"));
    let rest = match all - different - identical {
        0 => String::new(),
        rest => format!(", {} not compared", HumanCount(rest)),
    };
    format!(
        "{}: {} different, {} identical{rest}",
        counted(all, "tensor"),
        HumanCount(different),
        HumanCount(identical)
    )
}

fn warnings(comparison: &Comparison) -> Vec<String> {
    let mut warnings = comparison.warnings.clone();
    let mut warn = |is_affected: fn(&TensorComparison) -> bool, what: &str| {
        let mut affected = comparison.tensors.iter().filter(|tensor| is_affected(tensor));
        if let Some(first) = affected.next() {
            let count = counted(1 + affected.count() as u64, "tensor");
            warnings.push(format!("{what} {count}, starting with '{}' ({})", label(first), remark(first)));
        }
    };
    warn(|tensor| tensor.difference.is_none(), "could not compare");
    warn(
        |tensor| tensor.difference.is_some_and(|difference| difference.not_finite > 0),
        "the signal-to-noise and largest error leave out infinities or NaNs that differ in",
    );
    warnings
}

fn print(out: &mut dyn Write, comparison: &Comparison) -> io::Result<()> {
    let row = |[name, a, b, remark]: [String; 4], difference: Option<Difference>, bytes: [u64; 2]| {
        let [snr, error, flushed, saturated] = difference.map_or_else(Default::default, |found| {
            let count = |count| HumanCount(count).to_string();
            [decibels(&found), magnitude(found.largest_error), count(found.flushed), count(found.saturated)]
        });
        let [bytes_a, bytes_b] = bytes.map(|bytes| DecimalBytes(bytes).to_string());
        [name, a, b, snr, error, flushed, saturated, bytes_a, bytes_b, remark]
    };
    let format = |storage: &Option<Storage>| storage.as_ref().map_or("-".into(), |storage| storage.format.clone());
    let mut rows = Vec::from_iter(comparison.tensors.iter().map(|tensor| {
        row([label(tensor), format(&tensor.a), format(&tensor.b), remark(tensor)], tensor.difference, bytes([tensor]))
    }));
    let total = |name: &str, difference, bytes| row([name, "", "", ""].map(String::from), Some(difference), bytes);
    rows.push(Default::default());
    let (overall, changed) = (comparison.overall(), comparison.changed());
    if (1..overall.values).contains(&changed.values) {
        rows.push(total("changed tensors", changed, changed_bytes(comparison)));
    }
    rows.push(total("overall", overall, bytes(&comparison.tensors)));
    let heading = ["tensor", "A", "B", "SNR dB", "largest error", "flushed", "saturated", "bytes A", "bytes B", ""];
    terminal::table(out, Some(heading), rows)?;
    writeln!(out, "{}", census(comparison))
}

fn to_json(comparison: &Comparison, warnings: &[String]) -> Value {
    // JSON has no infinite number. Python's `float` and JavaScript's `Number` both read these words.
    let number = |value: f64| match value {
        f64::INFINITY => json!("Infinity"),
        f64::NEG_INFINITY => json!("-Infinity"),
        finite => json!(finite),
    };
    let with_figures = |mut object: Value, difference: Option<Difference>, [a, b]: [u64; 2]| {
        object["values"] = json!(difference.map(|found| found.values));
        object["snr_db"] = json!(difference.and_then(|found| found.snr_db()).map(number));
        object["largest_error"] = json!(difference.map(|found| number(found.largest_error)));
        object["flushed"] = json!(difference.map(|found| found.flushed));
        object["saturated"] = json!(difference.map(|found| found.saturated));
        object["not_finite"] = json!(difference.map(|found| found.not_finite));
        (object["bytes_a"], object["bytes_b"]) = (a.into(), b.into());
        object
    };
    let tensors = comparison.tensors.iter().map(|tensor| {
        let [a, b] = [&tensor.a, &tensor.b]
            .map(|side| side.as_ref().map(|storage| json!({ "format": storage.format, "shape": storage.shape })));
        let object = json!({ "name": tensor.name, "place": tensor.place, "status": status(tensor), "a": a, "b": b });
        with_figures(object, tensor.difference, bytes([tensor]))
    });
    json!({
        "overall": with_figures(json!({}), Some(comparison.overall()), bytes(&comparison.tensors)),
        "changed": with_figures(json!({}), Some(comparison.changed()), changed_bytes(comparison)),
        "warnings": warnings,
        "tensors": Vec::from_iter(tensors),
    })
}
