//! Checkpoints whose weights have scales: recognising them, reading their values, and the jobs
//! that put scales in and take them out.

mod config;
mod dialect;
mod reader;
mod weights;

pub use self::reader::{ReadBuffers, WeightReader};
pub use self::weights::{Weight, Weights};
