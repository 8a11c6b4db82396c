//! Arrays on disk: safetensors files, model folders, npy and raw data, streamed in and out.
//!
//! The containers, the whole-or-nothing outputs and the chunk loop know nothing of casting;
//! [`cast_file`] is one job built from them. Memory does not grow with the size of a tensor.

mod cast;
mod checkpoint;
mod chunks;
mod compare;
mod failure;
mod index;
mod input;
mod listing;
mod npy;
mod output;
mod output_folder;
mod report;
mod safetensors;
mod scaled;
mod select;
mod signature;
mod staging;
mod words;

pub use self::cast::{CastOptions, CastReport, Container, Outcome, TensorReport, cast_file};
pub use self::checkpoint::Checkpoint;
pub use self::chunks::{Progress, Silent};
pub use self::compare::{Comparison, Difference, Numbers, Storage, TensorComparison, compare_arrays, compare_files};
pub use self::failure::FileError;
pub use self::input::Input;
pub use self::output::{OutputFile, Sink, is_standard_output};
pub use self::report::CastAccount;
pub use self::safetensors::{Dtype, Shard, ShardPlan, Tensor};
pub use self::scaled::{
    Activations, DequantizeOptions, Dialect, Fate, Loader, QuantizeOptions, ReadBuffers, ScaledReport, Skip, Weight,
    WeightReader, WeightReport, Weights, dequantize_file, quantize_file,
};
pub use self::select::Selection;
pub use self::signature::FileKind;
pub use self::staging::{abandon_outputs, watch_outputs};
