//! `everyfloat cast`: converts a file or a folder, and reports what that lost.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use everyfloat::unstable::files::{CastOptions, CastReport, Outcome, TensorReport, cast_file, is_standard_output};
use everyfloat::{Context, Layout, Losses, NamedFormat, Overflow};
use indicatif::{DecimalBytes, HumanCount};
use serde_json::{Value, json};

use crate::failure::Result;
use crate::options::{self, ArrayRounding, Force, Json, Tensors, Threads};
use crate::progress::{Bar, clean_up_on_signals};
use crate::terminal::{self, counted};

const EXAMPLES: &str = "\
F is a name from `everyfloat formats` or the path of a TOML file.

Examples:
  everyfloat cast model.safetensors out.safetensors --to f8E4M3FN
  everyfloat cast model/ model-fp8/ --to f8E4M3FN --saturate --exclude '*norm*'
  everyfloat cast model.safetensors out.safetensors --to f8E3M4 --store f16
  everyfloat cast codes.npy values.npy --from bf16 --to f32
  everyfloat cast - - --from f32 --to f4E2M1FN < values.bin > packed.bin";

/// Convert a checkpoint, an array or raw data to another format
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A .safetensors file, a folder of them, a .npy file, or raw data; `-` is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// Where to write, which appears only when it is whole; `-` is standard output
    #[arg(value_name = "OUT")]
    output: PathBuf,

    /// The format to round into
    #[arg(long, value_name = "F", value_parser = options::format)]
    to: NamedFormat,

    /// Store the rounded values in this wider format, if OUT has no name for `--to`
    #[arg(long, value_name = "F", value_parser = options::format)]
    store: Option<NamedFormat>,

    #[command(flatten)]
    force: Force,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    json: Json,

    #[command(flatten)]
    rounding: ArrayRounding,

    #[command(flatten)]
    tensors: Tensors,

    #[command(flatten)]
    raw: Raw,
}

#[derive(Args)]
#[command(next_help_heading = "Raw data")]
struct Raw {
    /// The format of raw input, or of an npy file that does not name its own
    #[arg(long, value_name = "F", value_parser = options::format)]
    from: Option<NamedFormat>,

    /// The layout of raw input [default: packed]
    #[arg(long, value_name = "LAYOUT", value_parser = options::layout())]
    from_layout: Option<Layout>,

    /// The layout of raw output [default: packed]
    #[arg(long, value_name = "LAYOUT", value_parser = options::layout())]
    layout: Option<Layout>,

    /// Read only this many values of raw input
    #[arg(long, value_name = "N")]
    count: Option<u64>,
}

impl Arguments {
    fn options(&self) -> Result<CastOptions> {
        let (context, stochastic) = self.rounding.resolve(self.to.format())?;
        let mut options = CastOptions::new(context);
        options.stochastic = stochastic;
        options.store = self.store.as_ref().map(NamedFormat::format);
        options.from = self.raw.from.as_ref().map(NamedFormat::format);
        options.from_layout = self.raw.from_layout;
        options.layout = self.raw.layout;
        options.count = self.raw.count;
        options.selection = self.tensors.selection()?;
        options.replace = self.force.force;
        Ok(options)
    }

    fn stored(&self) -> &NamedFormat {
        self.store.as_ref().unwrap_or(&self.to)
    }
}

pub fn run(arguments: &Arguments) -> Result {
    let options = arguments.options()?;
    let piped = is_standard_output(&arguments.output);
    if piped && io::stdout().is_terminal() && !options.replace {
        let message = "the output is binary; redirect it, or pass --force to print it anyway";
        return Err(message.to_owned().into());
    }
    arguments.threads.start()?;
    clean_up_on_signals();

    let start = Instant::now();
    let report = cast_file(&arguments.input, &arguments.output, &options, &Bar::new())?;
    let elapsed = start.elapsed();

    let warnings = warnings(arguments, options.context, &report);
    let out: &mut dyn Write = if piped { &mut io::stderr() } else { &mut io::stdout() };
    let printed = if arguments.json.json {
        writeln!(out, "{}", to_json(arguments, &report, &warnings, elapsed))
    } else {
        print_summary(out, arguments, &report, elapsed)
    };
    // Where the JSON has taken standard error, it is all that goes there.
    if !(piped && arguments.json.json) {
        warnings.iter().for_each(terminal::warning);
        report.notes.iter().for_each(terminal::note);
    }
    Ok(printed?)
}

fn count(report: &CastReport, wanted: impl Fn(Outcome) -> bool) -> u64 {
    report.tensors.iter().filter(|tensor| wanted(tensor.outcome)).count() as u64
}

fn is_cast(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Cast(_))
}

fn values(report: &CastReport) -> u64 {
    report.tensors.iter().map(|tensor| tensor.values).sum()
}

fn is_checkpoint(report: &CastReport) -> bool {
    report.tensors.iter().all(|tensor| tensor.name.is_some())
}

fn print_summary(out: &mut dyn Write, arguments: &Arguments, report: &CastReport, elapsed: Duration) -> io::Result<()> {
    let mut cast = counted(values(report), "value");
    if is_checkpoint(report) {
        cast += &format!(" in {}", counted(count(report, is_cast), "tensor"));
    }
    cast += &format!(" to {}", arguments.to.name());
    if let Some(store) = &arguments.store {
        cast += &format!(", stored as {}", store.name());
    }

    let kept = [
        (Outcome::NotFloat, "non-float tensor"),
        (Outcome::NotSelected, "unselected tensor"),
        (Outcome::Complex, "complex tensor"),
    ];
    let kept = (kept.into_iter())
        .map(|(outcome, noun)| (count(report, |found| found == outcome), noun))
        .chain([(report.copied_files as u64, "other file")])
        .filter(|&(count, _)| count > 0)
        .map(|(count, noun)| counted(count, noun));

    let losses = report.losses();
    let mut lost = format!(
        "{} overflowed, {} became NaN, {} flushed to zero",
        HumanCount(losses.overflowed()),
        HumanCount(losses.became_nan()),
        HumanCount(losses.flushed_to_zero()),
    );
    if losses.became_finite() > 0 {
        lost += &format!(", {} became finite", HumanCount(losses.became_finite()));
    }
    let wrote = format!(
        "{} from {} in {:.3} s",
        DecimalBytes(report.output_bytes),
        DecimalBytes(report.input_bytes),
        elapsed.as_secs_f64(),
    );
    let rows = [("cast", cast), ("kept", kept.collect::<Vec<_>>().join(", ")), ("lost", lost), ("wrote", wrote)];
    let rows = rows.into_iter().filter(|(_, text)| !text.is_empty());
    terminal::table(out, None, rows.map(|(label, text)| [label.into(), text]))
}

/// Everything that the user should act on, each with its remedy.
fn warnings(arguments: &Arguments, context: Context, report: &CastReport) -> Vec<String> {
    let (to, losses) = (arguments.to.name(), report.losses());
    let saturates = context.overflow() != Overflow::Ieee;
    let otherwise = if is_checkpoint(report) {
        "choose a wider format, or keep those tensors with --exclude"
    } else {
        "choose a wider format"
    };
    let mut warnings = report.warnings.clone();
    // Under a saturating policy, clamping is what was asked for.
    if losses.overflowed() > 0 && !saturates {
        let (values, place) = (counted(losses.overflowed(), "value"), worst(report, |l| l.overflowed()));
        warnings.push(format!(
            "{values} overflowed {to}{place}; pass --saturate if clamping to its largest value \
             is what you want, or {otherwise}"
        ));
    }
    if losses.became_nan() > 0 {
        let (values, place) = (counted(losses.became_nan(), "value"), worst(report, |l| l.became_nan()));
        warnings.push(format!("{values} became NaN{place}; --saturate gives the nearest value of {to} instead"));
    }
    if losses.became_finite() > 0 && !saturates {
        let values = counted(losses.became_finite(), "infinite or NaN value");
        let place = worst(report, |l| l.became_finite());
        warnings.push(format!(
            "{values} became finite{place}, as {to} has no such code; pass --saturate if that \
             is what you want, or {otherwise}"
        ));
    }
    if let Some(tensor) = report.tensors.iter().find(|tensor| tensor.outcome == Outcome::Complex) {
        let which = match (&tensor.name, count(report, |outcome| outcome == Outcome::Complex)) {
            (None, _) => "the array".into(),
            (Some(name), 1) => format!("'{name}'"),
            (Some(name), all) => format!("'{name}' and {} more", all - 1),
        };
        warnings.push(format!(
            "kept {which} unchanged, as the output has no complex {}; \
             --store f32 rounds each part and stays complex",
            arguments.stored().name()
        ));
    }
    if is_checkpoint(report) && count(report, is_cast) == 0 {
        warnings.push("no tensor was cast".into());
    }
    warnings
}

/// Names the tensor that suffered most, as in ` in 3 tensors, most in 'lm_head.weight'`.
fn worst(report: &CastReport, measure: fn(Losses) -> u64) -> String {
    let harmed = || report.tensors.iter().filter(|tensor| measure(tensor.losses) > 0);
    match harmed().max_by_key(|tensor| measure(tensor.losses)).and_then(|t| t.name.as_ref()) {
        Some(name) if harmed().count() == 1 => format!(" in '{name}'"),
        Some(name) => format!(" in {} tensors, most in '{name}'", harmed().count()),
        None => String::new(),
    }
}

fn to_json(arguments: &Arguments, report: &CastReport, warnings: &[String], elapsed: Duration) -> Value {
    let describe = |tensor: &TensorReport| {
        let (from, kept) = match tensor.outcome {
            Outcome::Cast(from) => {
                let given = arguments.raw.from.as_ref();
                (Some(given.map_or_else(|| from.to_string(), |given| given.name().into())), None)
            }
            Outcome::NotFloat => (None, Some("not-float")),
            Outcome::NotSelected => (None, Some("not-selected")),
            Outcome::Complex => (None, Some("complex")),
        };
        json!({
            "name": tensor.name,
            "from": from,
            "kept": kept,
            "values": tensor.values,
            "overflowed": tensor.losses.overflowed(),
            "became_nan": tensor.losses.became_nan(),
            "flushed_to_zero": tensor.losses.flushed_to_zero(),
            "became_finite": tensor.losses.became_finite(),
        })
    };
    let losses = report.losses();
    json!({
        "to": arguments.to.name(),
        "store": arguments.stored().name(),
        "values": values(report),
        "overflowed": losses.overflowed(),
        "became_nan": losses.became_nan(),
        "flushed_to_zero": losses.flushed_to_zero(),
        "became_finite": losses.became_finite(),
        "input_bytes": report.input_bytes,
        "output_bytes": report.output_bytes,
        "copied_files": report.copied_files,
        "seconds": elapsed.as_secs_f64(),
        "warnings": warnings,
        "notes": report.notes,
        "tensors": report.tensors.iter().map(describe).collect::<Vec<_>>(),
    })
}
