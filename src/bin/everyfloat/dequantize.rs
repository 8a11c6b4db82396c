//! `everyfloat dequantize`: applies a checkpoint's scales, and writes plain values.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::Args;
use everyfloat::NamedFormat;
use everyfloat::checkpoint::{self, DequantizeOptions, Dialect, WeightOutcome};

use crate::failure::Result;
use crate::options::{self, FileArguments, Keys};
use crate::progress::{Bar, conclude, is_piped};
use crate::quantize::Summary;

const EXAMPLES: &str = "\
It reads the fp8, MX and NVFP4 checkpoints of compressed-tensors, DeepSeek, gpt-oss, ComfyUI,
ModelOpt, Quark, fbgemm, Mistral, MLX, torchao and LightX2V. Tensors without scales are copied.

Examples:
  everyfloat dequantize DeepSeek-V3/ DeepSeek-V3-bf16/ --to bf16
  everyfloat dequantize model.safetensors out.safetensors --to f32";

/// Turn a checkpoint with scales back into plain values
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A .safetensors file or a model's folder
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// Where to write, which appears only when it is whole; `-` is standard output
    #[arg(value_name = "OUT")]
    output: PathBuf,

    /// The format of the values: bf16, f16 or f32
    #[arg(long, value_name = "F", value_parser = options::format, default_value = "bf16")]
    to: NamedFormat,

    /// The input's dialect, where its files cannot tell: comfyui, modelopt, modelopt-tiled, fbgemm, ...
    #[arg(long, value_name = "D")]
    dialect: Option<Dialect>,

    #[command(flatten)]
    keys: Keys,

    #[command(flatten)]
    common: FileArguments,
}

pub fn run(arguments: &Arguments) -> Result {
    let mut options = DequantizeOptions::new(arguments.to.format());
    (options.dialect, options.replace) = (arguments.dialect, arguments.common.force);
    let piped = is_piped(&arguments.output, options.replace)?;
    options.ignore_key.clone_from(&arguments.keys.ignore_key);
    arguments.common.start()?;
    let report = checkpoint::dequantize(&arguments.input, &arguments.output, &options, &Bar::new())?;
    let schemes = report.weights.iter().filter_map(|weight| match weight.outcome {
        WeightOutcome::Converted(format) => Some(format.to_string()),
        _ => None,
    });
    let (from, to) = (Vec::from_iter(schemes.collect::<BTreeSet<_>>()).join(", "), arguments.to.name());
    let summary = Summary { verb: "dequantized", ending: format!("from {from} to {to}") };
    let json = arguments.common.json(|| report.to_json());
    conclude(piped, json, |out| summary.print(out, &report), [&report.warnings, &report.notes])
}
