//! `everyfloat cast`: converts a file or a folder, and reports what that lost.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use everyfloat::checkpoint::{self, CastOptions, CastOutcome, CastReport};
use everyfloat::unstable::grouped;
use everyfloat::{Layout, NamedFormat};
use indicatif::DecimalBytes;

use crate::failure::Result;
use crate::options::{self, ArrayRounding, FileArguments, Tensors};
use crate::progress::{Bar, conclude, is_piped};
use crate::terminal::{self, counted};

const EXAMPLES: &str = "\
F is a name from `everyfloat formats` or the path of a TOML file. Raw data is values with no header:
`packed` leaves no gaps, `bytes` gives each value whole bytes, and `native` a power of two of them, as in C.

Examples:
  everyfloat cast model.safetensors out.safetensors --to bf16
  everyfloat cast model/ model-fp8/ --to f8E4M3FN --saturate --exclude '*norm*'
  everyfloat cast model.safetensors out.safetensors --to f8E3M4 --store f16 --saturate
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

    /// Store the rounded values in this wider format, for when the kind of file cannot hold `--to` itself
    #[arg(long, value_name = "F", value_parser = options::format)]
    store: Option<NamedFormat>,

    #[command(flatten)]
    common: FileArguments,

    #[command(flatten)]
    rounding: ArrayRounding,

    #[command(flatten)]
    tensors: Tensors,

    /// Cast a checkpoint even if most of its nonzero values become zero
    #[arg(long, help_heading = "Checkpoints")]
    allow_underflow: bool,

    #[command(flatten)]
    raw: Raw,
}

#[derive(Args)]
#[command(next_help_heading = "Raw data")]
struct Raw {
    /// The format of raw input, or of an npy file that does not name its own
    #[arg(long, value_name = "F", value_parser = options::format)]
    from: Option<NamedFormat>,

    /// How raw input lies in its bytes; this makes IN raw data, whatever it looks like [default: packed]
    #[arg(long, value_name = "LAYOUT", value_parser = options::layout())]
    from_layout: Option<Layout>,

    /// How raw output lies in its bytes; this makes OUT raw data, whatever its name [default: packed]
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
        options.allow_overflow = self.rounding.names_overflow();
        options.allow_underflow = self.allow_underflow;
        options.replace = self.common.force;
        let named = [self.raw.from.as_ref(), self.store.as_ref(), Some(&self.to)];
        options.names.extend(named.into_iter().flatten().map(|named| (named.format(), named.name().into())));
        Ok(options)
    }
}

pub fn run(arguments: &Arguments) -> Result {
    let options = arguments.options()?;
    let piped = is_piped(&arguments.output, options.replace)?;
    arguments.common.start()?;
    let report = checkpoint::cast(&arguments.input, &arguments.output, &options, &Bar::new())?;
    let json = arguments.common.json(|| report.to_json());
    conclude(piped, json, |out| print_summary(out, arguments, &report), [&report.warnings, &report.notes])
}

fn print_summary(out: &mut dyn Write, arguments: &Arguments, report: &CastReport) -> io::Result<()> {
    let mut cast = counted(report.values(), "value");
    if report.is_checkpoint() {
        cast += &format!(" in {}", counted(report.tensors_cast(), "tensor"));
    }
    cast += &format!(" to {}", arguments.to.name());
    if let Some(store) = &arguments.store {
        cast += &format!(", stored as {}", store.name());
    }

    let kept = [
        (CastOutcome::NotFloat, "non-float tensor"),
        (CastOutcome::NotSelected, "unselected tensor"),
        (CastOutcome::Complex, "complex tensor"),
    ];
    let kept = (kept.into_iter())
        .map(|(outcome, noun)| (report.count(|found| found == outcome), noun))
        .chain([(report.copied_files as u64, "other file")])
        .filter(|&(count, _)| count > 0)
        .map(|(count, noun)| counted(count, noun));

    let losses = report.losses();
    let mut lost = format!(
        "{} overflowed, {} became NaN, {} flushed to zero",
        grouped(losses.overflowed()),
        grouped(losses.became_nan()),
        grouped(losses.flushed_to_zero()),
    );
    if losses.became_finite() > 0 {
        lost += &format!(", {} became finite", grouped(losses.became_finite()));
    }
    let wrote = format!(
        "{} from {} in {:.3} s",
        DecimalBytes(report.output_bytes),
        DecimalBytes(report.input_bytes),
        report.elapsed.as_secs_f64(),
    );
    let rows = [("cast", cast), ("kept", kept.collect::<Vec<_>>().join(", ")), ("lost", lost), ("wrote", wrote)];
    let rows = rows.into_iter().filter(|(_, text)| !text.is_empty());
    terminal::table(out, None, rows.map(|(label, text)| [label.into(), text]))
}
