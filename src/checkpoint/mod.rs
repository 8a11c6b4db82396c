//! Inspecting, casting, quantizing and comparing the files of a model: safetensors files, folders of them, npy files and raw data.
//!
//! | job | options | report |
//! | --- | --- | --- |
//! | [`inspect`] describes the tensors, and foretells the size and error of conversions | [`InspectOptions`] | [`Inspection`] |
//! | [`cast`] rounds every float tensor into another format, with no scales | [`CastOptions`] | [`CastReport`] |
//! | [`quantize`] gives the matrices a scaled format, and declares it in the model's config | [`QuantizeOptions`] | [`ScaledReport`] |
//! | [`dequantize`] applies the scales, and writes plain values | [`DequantizeOptions`] | [`ScaledReport`] |
//! | [`compare`] measures how far one checkpoint lies from another | [`CompareOptions`] | [`Comparison`] |
//!
//! Each job streams its input on the threads of rayon's current pool, so memory does not grow with the size of a
//! tensor, and no result depends on the number of threads. An output appears only when it is whole. A [`Progress`] hears
//! how far a job has come, and can cancel it.
//!
//! ```
//! use everyfloat::ScaledFormat;
//! use everyfloat::checkpoint::{self, CompareOptions, QuantizeOptions, Silent};
//!
//! # let folder = tempfile::tempdir()?;
//! # let (model, output) = ("samples/tiny.safetensors", &folder.path().join("fp8.safetensors"));
//! let report = checkpoint::quantize(model, output, &QuantizeOptions::new(ScaledFormat::FP8_CHANNEL), &Silent)?;
//! assert!(report.output_bytes < report.input_bytes);
//!
//! let comparison = checkpoint::compare(model, output, &CompareOptions::default(), &Silent)?;
//! assert!(comparison.changed().snr_db().is_some_and(|decibels| decibels > 30.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An error or a warning names an option as the command spells it. The field has the same name, apart from
//! `--force`, which is `replace`, and `--include` and `--exclude`, which make a [`Selection`].

// The containers, the whole-or-nothing outputs and the loop over chunks know nothing of the jobs that are built on them.
mod cast;
mod chunks;
mod compare;
mod config;
mod failure;
mod index;
pub(crate) mod input;
mod inspect;
mod listing;
mod npy;
pub(crate) mod output;
mod output_folder;
pub(crate) mod safetensors;
pub(crate) mod scaled;
mod select;
mod shards;
pub(crate) mod signature;
mod staging;
mod words;

pub use self::cast::{CastOptions, CastOutcome, CastReport, TensorReport, cast};
pub use self::chunks::{Progress, Silent};
pub use self::compare::{CompareOptions, Comparison, Difference, Numbers, Storage, TensorComparison, compare};
pub use self::failure::FileError;
pub use self::inspect::{
    Conversion, Forecast, InspectOptions, Inspection, Magnitudes, TensorForecast, TensorInspection, inspect,
};
pub use self::scaled::{
    Activations, DequantizeOptions, Dialect, Loader, QuantizeOptions, ScaledReport, Skip, WeightOutcome, WeightReport,
    dequantize, quantize,
};
pub use self::select::Selection;
