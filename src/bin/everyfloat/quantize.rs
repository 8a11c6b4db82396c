//! `everyfloat quantize`: puts a checkpoint's matrices into a scaled format, and says what it left out.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use everyfloat::checkpoint::{
    self, Activations, Dialect, Loader, QuantizeOptions, ScaledReport, WeightOutcome, WeightReport,
};
use everyfloat::unstable::request::scaled_format;
use everyfloat::{ScaleRule, ScaledFormat};
use indicatif::DecimalBytes;

use crate::failure::Result;
use crate::options::{FileArguments, Keys, Tensors};
use crate::progress::{Bar, conclude};
use crate::terminal::{self, counted};

const EXAMPLES: &str = "\
By default every stack of experts and every float matrix named *.weight is quantized, except
embeddings, the output head and expert routers. With --include, those that match are, whatever their
names, and what an earlier run quantized stays. The input may be quantized already.

Examples:
  everyfloat quantize model/ model-nvfp4/ --scheme nvfp4
  everyfloat quantize model/ model-mxfp4/ --scheme mxfp4 --scale-rule even --exclude '*self_attn*'
  everyfloat quantize model/ model-fp8/ --scheme fp8-block --dialect deepseek --loader vllm
  everyfloat quantize model.safetensors out.safetensors --scheme nvfp4 --dialect comfyui";

/// Quantize a checkpoint to MX, NVFP4 or scaled fp8
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A .safetensors file or a model's folder
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// Where to write, which appears only when it is whole
    #[arg(value_name = "OUT")]
    output: PathBuf,

    /// mxfp8, mxfp6-e2m3, mxfp4, nvfp4, fp8-tensor, fp8-channel or fp8-block
    #[arg(long, value_name = "S", value_parser = |name: &str| scaled_format(name, None))]
    scheme: ScaledFormat,

    /// How a scale is chosen: floor, ceil, rceil or even, which give powers of two; nearest; or search, for the
    /// least squared error [default: floor in MX, else nearest]
    #[arg(long, value_name = "RULE")]
    scale_rule: Option<ScaleRule>,

    /// How to store and declare it: compressed-tensors, deepseek, gpt-oss or comfyui
    #[arg(long, value_name = "D", default_value_t = Dialect::CompressedTensors)]
    dialect: Dialect,

    /// What must load the result: transformers, vllm or none; what it would misread is refused
    #[arg(long, value_name = "L", default_value_t)]
    loader: Loader,

    /// What the config declares of activations: none or dynamic [default: what the loader needs]
    #[arg(long, value_name = "KIND")]
    activations: Option<Activations>,

    #[command(flatten)]
    keys: Keys,

    #[command(flatten)]
    common: FileArguments,

    #[command(flatten)]
    tensors: Tensors,
}

pub fn run(arguments: &Arguments) -> Result {
    let mut options = QuantizeOptions::new(arguments.scheme);
    (options.rule, options.dialect, options.activations) =
        (arguments.scale_rule, arguments.dialect, arguments.activations);
    options.loader = arguments.loader;
    options.selection = arguments.tensors.selection()?;
    options.replace = arguments.common.force;
    options.ignore_key.clone_from(&arguments.keys.ignore_key);
    arguments.common.start()?;
    let report = checkpoint::quantize(&arguments.input, &arguments.output, &options, &Bar::new())?;
    let summary = Summary { verb: "quantized", ending: format!("to {}", options.scheme) };
    let json = arguments.common.json(|| report.to_json());
    conclude(false, json, |out| summary.print(out, &report), [&report.warnings, &report.notes])
}

/// The words in which the summaries of `quantize` and `dequantize` differ.
pub struct Summary {
    pub verb: &'static str,
    pub ending: String,
}

impl Summary {
    pub fn print(self, out: &mut dyn Write, report: &ScaledReport) -> io::Result<()> {
        let (values, seconds) = (report.values(), report.elapsed.as_secs_f64());
        let tensors = counted(report.converted().count() as u64, "tensor");
        let mut rows = vec![[self.verb.into(), format!("{} in {tensors} {}", counted(values, "value"), self.ending)]];
        let (mut kept, mut dropped) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for weight in &report.weights {
            match weight.outcome {
                WeightOutcome::Kept(skip) => kept.entry(("kept", skip)).or_default().push(weight),
                WeightOutcome::Widened(skip) => kept.entry(("widened", skip)).or_default().push(weight),
                WeightOutcome::Dropped => dropped.push(weight),
                _ => {}
            }
        }
        rows.extend(kept.iter().map(|(&(verb, skip), weights)| [verb.into(), line(weights, &skip.to_string())]));
        if !dropped.is_empty() {
            rows.push(["dropped".into(), line(&dropped, "scale of activations, or marker")]);
        }
        let (to, from) = (DecimalBytes(report.output_bytes), DecimalBytes(report.input_bytes));
        rows.push(["wrote".into(), format!("{to} from {from} in {seconds:.3} s")]);
        terminal::table(out, None, rows)
    }
}

/// As in `3 tensors (router): a.gate.weight and 2 more`.
fn line(weights: &[&WeightReport], why: &str) -> String {
    let more = if weights.len() > 1 { format!(" and {} more", weights.len() - 1) } else { String::new() };
    format!("{} ({why}): {}{more}", counted(weights.len() as u64, "tensor"), weights[0].name)
}
