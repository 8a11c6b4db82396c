//! Scaled formats, in which a block of narrow elements shares one scale: MX, NVFP4 and scaled fp8.

mod chunks;
mod dequantize;
#[cfg(feature = "toml")]
mod file;
mod format;
mod fused;
mod precise;
mod quantize;
mod quantizer;
mod rescale;
mod scales;
mod search;

pub use format::{BlockShape, ScaleRule, ScaledFormat, TensorScale};
pub use quantizer::{Quantized, Quantizer};
