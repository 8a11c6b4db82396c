//! Decimal and hex literals in, and digits out; and lines of fields.

pub(crate) mod buffer;
mod decimal;
mod fives;
#[cfg(all(feature = "std", feature = "math"))]
pub(crate) mod lines;
mod literal;
mod parse;
mod print;

pub(crate) use decimal::Decimal;
#[cfg(feature = "rustc_apfloat")]
pub(crate) use literal::{Body, Literal};
#[cfg(feature = "math")]
pub use print::readable;
