//! The report of quantizing or dequantizing.

use serde_json::Value;

use super::modules::Skip;
use super::weight::Weight;
use super::weights::Weights;
use crate::block::ScaledFormat;
use crate::files::safetensors::{Shard, ShardPlan};
use crate::message::Message;

/// What became of a weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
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
    pub fate: Fate,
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
    /// The `quantization_config` of a quantized result, or of its first model if it has several.
    pub quantization_config: Option<Value>,
    /// Signs that the result is not what the user meant.
    pub warnings: Vec<Message>,
    /// What the user needs to know to use the result.
    pub notes: Vec<Message>,
}

impl ScaledReport {
    pub(super) fn new(model: &Weights, fates: &[Fate], plans: &[ShardPlan]) -> Self {
        let describe = |(weight, &fate): (&Weight, _)| WeightReport {
            name: weight.name().into(),
            shape: weight.shape().into(),
            values: weight.values(),
            fate,
        };
        Self {
            weights: model.weights.iter().zip(fates).map(describe).collect(),
            input_bytes: model.checkpoint.shards().iter().map(Shard::byte_len).sum(),
            output_bytes: plans.iter().map(ShardPlan::byte_len).sum(),
            ..Self::default()
        }
    }
}
