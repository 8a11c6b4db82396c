//! The report of quantizing or dequantizing.

use std::fmt::Display;
use std::time::Duration;

use serde_json::{Value, json};

use super::modules::Skip;
use super::weight::Weight;
use super::weights::Weights;
use crate::block::ScaledFormat;
use crate::checkpoint::safetensors::{Shard, ShardPlan};
use crate::checkpoint::words::texts;
use crate::message::Message;

/// What became of a weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WeightOutcome {
    /// It was quantized to this format, or dequantized from it.
    Converted(ScaledFormat),
    /// It was copied, for this reason.
    Kept(Skip),
    /// It had scales and was not quantized again, for this reason, so it became `f32`.
    Widened(Skip),
    /// It marked a quantized module or scaled its activations, and so has no more use.
    Dropped,
}

/// What a job did to one weight.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WeightReport {
    /// Its name without scales.
    pub name: String,
    /// Its extents, in values.
    pub shape: Vec<usize>,
    /// The product of those.
    pub values: u64,
    /// Whether it was converted, or why not.
    pub outcome: WeightOutcome,
}

/// What quantizing or dequantizing did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ScaledReport {
    /// Every weight of the input.
    pub weights: Vec<WeightReport>,
    /// The length of the input's safetensors files.
    pub input_bytes: u64,
    /// The length of the output's.
    pub output_bytes: u64,
    /// How long the job took.
    pub elapsed: Duration,
    /// Signs that the result is not what the user meant.
    pub warnings: Vec<Message>,
    /// What the user needs to know to use the result.
    pub notes: Vec<Message>,
    /// The keys of the JSON that depend on the job: what it was asked for, and the config that it wrote.
    pub(super) heading: Value,
}

impl ScaledReport {
    /// Adds the weights of the input, and the sizes.
    pub(super) fn complete(self, model: &Weights, outcomes: &[WeightOutcome], plans: &[ShardPlan]) -> Self {
        let describe = |(weight, &outcome): (&Weight, _)| WeightReport {
            name: weight.name().into(),
            shape: weight.shape().into(),
            values: weight.values(),
            outcome,
        };
        Self {
            weights: model.weights.iter().zip(outcomes).map(describe).collect(),
            input_bytes: model.checkpoint.shards().iter().map(Shard::byte_len).sum(),
            output_bytes: plans.iter().map(ShardPlan::byte_len).sum(),
            ..self
        }
    }

    /// The weights that were quantized or dequantized.
    pub fn converted(&self) -> impl Iterator<Item = &WeightReport> {
        self.weights.iter().filter(|weight| matches!(weight.outcome, WeightOutcome::Converted(_)))
    }

    /// How many values those hold.
    pub fn values(&self) -> u64 {
        self.converted().map(|weight| weight.values).sum()
    }

    /// The `quantization_config` of a quantized result as JSON, or that of its first model if it has several.
    pub fn quantization_config(&self) -> Option<String> {
        self.heading.get("quantization_config").filter(|config| !config.is_null()).map(Value::to_string)
    }

    /// The object that the command prints under `--json`. It displays on one line, or indented under `{:#}`.
    pub fn to_json(&self) -> impl Display + use<> {
        let mut object = self.heading.clone();
        object["values"] = self.values().into();
        object["input_bytes"] = self.input_bytes.into();
        object["output_bytes"] = self.output_bytes.into();
        object["seconds"] = self.elapsed.as_secs_f64().into();
        object["warnings"] = texts(&self.warnings).into();
        object["notes"] = texts(&self.notes).into();
        object["tensors"] = self.weights.iter().map(describe).collect();
        object
    }
}

fn describe(weight: &WeightReport) -> Value {
    let (scheme, kept) = match weight.outcome {
        WeightOutcome::Converted(format) => (Some(format.to_string()), None),
        WeightOutcome::Kept(skip) | WeightOutcome::Widened(skip) => (None, Some(skip.words().0)),
        WeightOutcome::Dropped => (None, None),
    };
    let (dropped, widened) =
        (weight.outcome == WeightOutcome::Dropped, matches!(weight.outcome, WeightOutcome::Widened(_)));
    json!({ "name": weight.name, "shape": weight.shape, "scheme": scheme, "kept": kept, "dropped": dropped, "widened": widened })
}
