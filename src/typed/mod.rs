//! A `Copy` type for each built-in format that Rust lacks: thin wrappers over `Float` and `Context`, whose
//! commonest operations work on the codes or on the host's `f32`.
//!
//! The build script writes `for_each_type!(group, callback)`, which expands to `callback!(F16, u16);` and so
//! on for each type in a group. Its function `groups` says what each group's formats have.

include!(concat!(env!("OUT_DIR"), "/types.rs"));

#[cfg(feature = "rustc_apfloat")]
pub mod apfloat;
mod codes;
mod constants;
mod functions;
#[cfg(feature = "num-traits")]
mod numeric;
mod operators;
#[cfg(feature = "serde")]
mod serial;
mod singles;
pub(crate) mod types;

use crate::format::Format;
use crate::scalar::Context;

/// Where the steps of a compound operation on values of `format` are rounded.
const fn working(format: Format) -> Context {
    Context::new(if format.bits() <= 32 && format.exponent_bits() <= 8 { Format::F64 } else { Format::F128 })
}
