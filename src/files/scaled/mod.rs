//! Checkpoints whose weights have scales: recognising them, reading their values, and the jobs
//! that put scales in and take them out.

mod config;
mod dequantize;
mod dialect;
mod job;
mod modules;
mod quantize;
mod reader;
mod scheme;
mod weights;

pub use self::dequantize::{DequantizeOptions, dequantize_file};
pub use self::job::{Fate, ScaledReport, WeightReport};
pub use self::modules::Skip;
pub use self::quantize::{QuantizeOptions, quantize_file};
pub use self::reader::{ReadBuffers, WeightReader};
pub(super) use self::weights::refuse_scaled;
pub use self::weights::{Weight, Weights};
