//! `everyfloat compare`: how far one checkpoint's values lie from another's.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use everyfloat::checkpoint::{self, CompareOptions, Comparison, Difference, Storage};
use everyfloat::unstable::files::OutputFile;
use everyfloat::unstable::grouped;
use indicatif::DecimalBytes;

use crate::failure::Result;
use crate::options::{FileArguments, Keys, Tensors};
use crate::plot::{self, census, decibels, magnitude};
use crate::progress::{Bar, conclude};
use crate::terminal;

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
    keys: Keys,

    #[command(flatten)]
    common: FileArguments,

    #[command(flatten)]
    tensors: Tensors,
}

pub fn run(arguments: &Arguments) -> Result {
    let Arguments { a, b, .. } = arguments;
    let mut options = CompareOptions::default();
    options.selection = arguments.tensors.selection()?;
    options.ignore_key.clone_from(&arguments.keys.ignore_key);
    arguments.common.start()?;
    let picture = arguments.plot.as_deref().map(|path| create_plot(path, arguments)).transpose()?;

    let comparison = checkpoint::compare(a, b, &options, &Bar::new())?;
    if let Some(picture) = picture {
        let title = format!("{} against {}", b.display(), a.display());
        picture.sink().write_at(0, plot::draw(&title, &comparison).as_bytes())?;
        picture.finish()?;
    }
    let piped = arguments.plot.as_deref().is_some_and(OutputFile::is_standard);
    let json = arguments.common.json(|| format!("{:#}", comparison.to_json()));
    conclude(piped, json, |out| print(out, &comparison), [&comparison.warnings, &[]])
}

fn create_plot(path: &Path, arguments: &Arguments) -> Result<OutputFile> {
    if path.extension().is_some_and(|extension| !extension.eq_ignore_ascii_case("svg")) {
        return Err(format!("{}: the plot is SVG, so its name must end in .svg", path.display()).into());
    }
    // Each attempt checks that the plot would not replace one input.
    if path.is_file() {
        OutputFile::create(path, &arguments.a, arguments.common.force)?;
    }
    Ok(OutputFile::create(path, &arguments.b, arguments.common.force)?)
}

fn print(out: &mut dyn Write, comparison: &Comparison) -> io::Result<()> {
    let row = |[name, a, b, remark]: [String; 4], difference: Option<Difference>, bytes: [u64; 2]| {
        let [snr, error, flushed, saturated] = difference.map_or_else(Default::default, |found| {
            let count = |count| grouped(count).to_string();
            [decibels(&found), magnitude(found.largest_error), count(found.flushed), count(found.saturated)]
        });
        let [bytes_a, bytes_b] = bytes.map(|bytes| DecimalBytes(bytes).to_string());
        [name, a, b, snr, error, flushed, saturated, bytes_a, bytes_b, remark]
    };
    let format = |storage: &Option<Storage>| storage.as_ref().map_or("-".into(), |storage| storage.format.clone());
    let mut rows = Vec::from_iter(comparison.tensors.iter().map(|tensor| {
        row([tensor.label(), format(&tensor.a), format(&tensor.b), tensor.remark()], tensor.difference, tensor.bytes())
    }));
    let total = |name: &str, difference, bytes| row([name, "", "", ""].map(String::from), Some(difference), bytes);
    rows.push(Default::default());
    let (overall, changed) = (comparison.overall(), comparison.changed());
    if (1..overall.values).contains(&changed.values) {
        rows.push(total("changed tensors", changed, comparison.changed_bytes()));
    }
    rows.push(total("overall", overall, comparison.bytes()));
    let heading = ["tensor", "A", "B", "SNR dB", "largest error", "flushed", "saturated", "bytes A", "bytes B", ""];
    terminal::table(out, Some(heading), rows)?;
    writeln!(out, "{}", census(comparison))
}
