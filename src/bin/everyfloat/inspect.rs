//! `everyfloat inspect`: what a checkpoint holds, and what converting it would cost.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use everyfloat::ScaleRule;
use everyfloat::checkpoint::{self, Forecast, InspectOptions, Inspection, TensorInspection};
use everyfloat::unstable::grouped;
use everyfloat::unstable::request::conversion;
use indicatif::DecimalBytes;

use crate::failure::Result;
use crate::magnitude_plot;
use crate::options::{FileArguments, Keys, Tensors};
use crate::plot::{self, decibels, magnitude, position, shortened};
use crate::progress::{Bar, conclude};
use crate::terminal::{self, counted};

const EXAMPLES: &str = "\
For each --scheme it gives what `quantize` or `cast` and then `compare` would, without writing
anything. The bytes are those of all tensors, and the error is that of the tensors that change.
The text has the worst tensors, and --json has them all.

Examples:
  everyfloat inspect model/
  everyfloat inspect model/ --scheme nvfp4 --scheme f8E4M3FN --plot ranges.svg";

/// The rows of the table of the worst tensors, and the width of a name in it, with which the text fits 24 x 80.
const WORST: usize = 8;
const NAME: usize = 42;

/// Describe a checkpoint's tensors, and foretell the size and error of converting them
#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("force", |arg| arg.help("Replace an existing plot")))]
pub struct Arguments {
    /// A .safetensors file or a model's folder
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// A scheme, such as nvfp4, or a plain format, such as f8E4M3FN; may be repeated
    #[arg(long, value_name = "S")]
    scheme: Vec<String>,

    /// How the schemes' scales are chosen, as in `quantize`
    #[arg(long, value_name = "RULE", requires = "scheme")]
    scale_rule: Option<ScaleRule>,

    /// Draw where each tensor's magnitudes lie, over the ranges of the schemes
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,

    #[command(flatten)]
    keys: Keys,

    #[command(flatten)]
    common: FileArguments,

    #[command(flatten)]
    tensors: Tensors,
}

pub fn run(arguments: &Arguments) -> Result {
    let Arguments { input, common, .. } = arguments;
    let mut options = InspectOptions::default();
    for name in &arguments.scheme {
        options.schemes.push(conversion(name, arguments.scale_rule)?);
    }
    (options.selection, options.histogram) = (arguments.tensors.selection()?, arguments.plot.is_some());
    options.ignore_key.clone_from(&arguments.keys.ignore_key);
    common.start()?;
    let picture = arguments.plot.as_deref().map(|path| plot::create(path, Some(input), common.force)).transpose()?;

    let inspection = checkpoint::inspect(input, &options, &Bar::new())?;
    if let Some(picture) = picture {
        picture.sink().write_at(0, magnitude_plot::draw(&input.display().to_string(), &inspection).as_bytes())?;
        picture.finish()?;
    }
    let refusals = Vec::from_iter(inspection.schemes.iter().filter_map(|it| it.refusal.clone()));
    let json = common.json(|| format!("{:#}", inspection.to_json()));
    conclude(false, json, |out| print(out, &inspection), [&inspection.warnings, &refusals])
}

fn print(out: &mut dyn Write, inspection: &Inspection) -> io::Result<()> {
    let (all, mut formats) = (inspection.magnitudes(), BTreeMap::<_, u64>::new());
    inspection.tensors.iter().for_each(|tensor| *formats.entry(&tensor.storage.format).or_default() += 1);
    let formats = Vec::from_iter(formats.iter().map(|(format, count)| format!("{} in {format}", grouped(*count))));
    let (count, bytes) = (counted(inspection.tensors.len() as u64, "tensor"), DecimalBytes(inspection.bytes()));
    let range = all.range.map(|(least, greatest)| format!("{} to {}", magnitude(least), magnitude(greatest)));
    let smallest = all.smallest.map(|it| format!("; the smallest magnitude is {}", magnitude(it)));
    let rows = [
        ["holds".into(), format!("{bytes} in {count}, with {}", counted(all.values, "float"))],
        ["formats".into(), shortened(&formats.join(", "), 68)],
        ["range".into(), range.unwrap_or("-".into()) + &smallest.unwrap_or_default()],
        ["not finite".into(), grouped(all.not_finite).to_string()],
    ];
    terminal::table(out, None, rows)?;
    writeln!(out)?;
    if !inspection.schemes.is_empty() {
        let heading = ["scheme", "bytes", "tensors", "SNR dB", "flushed", "saturated", "not finite"];
        terminal::table(out, Some(heading), inspection.schemes.iter().map(totals))?;
        writeln!(out)?;
    }
    let worst = worst_errors(inspection);
    if worst.is_empty() || all.not_finite > 0 {
        print_largest(out, inspection)
    } else {
        terminal::table(out, Some(["lowest SNR", "scheme", "SNR dB", "largest"]), worst)
    }
}

fn totals(forecast: &Forecast) -> [String; 7] {
    let (scheme, changed) = (shortened(&forecast.scheme.to_string(), 14), forecast.changed());
    if forecast.refusal.is_some() {
        return [&scheme, "refused", "", "", "", "", ""].map(String::from);
    }
    let converted = forecast.tensors.iter().filter(|tensor| tensor.difference.is_some()).count() as u64;
    let share = |count: u64| match 100.0 * count as f64 / changed.values as f64 {
        share if share >= 0.01 => format!("{share:.2}%"),
        _ => grouped(count).to_string(),
    };
    let [flushed, saturated, not_finite] = [changed.flushed, changed.saturated, changed.not_finite].map(share);
    let snr = if changed.values == 0 { "exact".into() } else { decibels(&changed) };
    [
        scheme,
        DecimalBytes(forecast.bytes()).to_string(),
        grouped(converted).to_string(),
        snr,
        flushed,
        saturated,
        not_finite,
    ]
}

fn largest(tensor: &TensorInspection) -> String {
    tensor.magnitudes.largest().map_or("-".into(), magnitude)
}

/// For each scheme, the tensors that it would change the most.
fn worst_errors(inspection: &Inspection) -> Vec<[String; 4]> {
    let rows = |forecast: &Forecast| {
        let all =
            inspection.tensors.iter().zip(&forecast.tensors).filter_map(|(now, then)| Some((now, then.difference?)));
        let mut changed = Vec::from_iter(all.filter(|(_, error)| !error.is_identical()));
        changed.sort_by(|a, b| position(&a.1).total_cmp(&position(&b.1)));
        changed.truncate((WORST / inspection.schemes.len()).max(1));
        let scheme = shortened(&forecast.scheme.to_string(), 14);
        let row = |(now, error): (&TensorInspection, _)| {
            [shortened(&now.label(), NAME), scheme.clone(), decibels(&error), largest(now)]
        };
        Vec::from_iter(changed.into_iter().map(row))
    };
    inspection.schemes.iter().flat_map(rows).collect()
}

/// The float tensors with the most values that are not finite, and then those with the largest magnitudes.
fn print_largest(out: &mut dyn Write, inspection: &Inspection) -> io::Result<()> {
    let mut floats = Vec::from_iter(inspection.tensors.iter().filter(|tensor| !tensor.storage.is_integer));
    floats.sort_by_key(|it| std::cmp::Reverse((it.magnitudes.not_finite, it.magnitudes.largest().map(f64::to_bits))));
    let row = |tensor: &&TensorInspection| {
        let not_finite = grouped(tensor.magnitudes.not_finite).to_string();
        [shortened(&tensor.label(), NAME), shortened(&tensor.storage.format, 12), largest(tensor), not_finite]
    };
    terminal::table(
        out,
        Some(["largest values", "format", "largest", "not finite"]),
        floats.iter().take(WORST).map(row),
    )
}
