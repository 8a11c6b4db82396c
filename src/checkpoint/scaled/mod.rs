//! Checkpoints whose weights have scales: recognising them, reading their values, and the jobs
//! that put scales in and take them out.

mod account;
mod choice;
mod declaration;
mod declare;
mod dequantize;
mod dialect;
mod encode;
mod experts;
mod families;
mod keys;
mod leftovers;
mod loaders;
mod modules;
mod quantize;
mod reader;
mod recognise;
mod report;
mod scheme;
mod weight;
mod weights;

pub(super) use self::choice::Choice;
pub use self::choice::QuantizeOptions;
pub(super) use self::declaration::Hints;
pub use self::dequantize::{DequantizeOptions, dequantize};
pub use self::dialect::Dialect;
pub(super) use self::encode::{Chunk, Encoder};
pub use self::loaders::Loader;
pub use self::modules::Skip;
pub use self::quantize::quantize;
pub use self::reader::{ReadBuffers, WeightReader};
pub use self::report::{ScaledReport, WeightOutcome, WeightReport};
pub use self::scheme::Activations;
pub use self::weight::Weight;
pub use self::weights::Weights;
pub(super) use self::weights::refuse_scaled;
