//! Vector instruction sets: choosing one at run time, and the operations that the kernels share.

mod blocks;
mod level;
mod memory;
mod span;

pub(crate) use blocks::*;
pub use level::VectorLevel;
pub(crate) use memory::{Stores, prefetch_after};
pub(crate) use span::all_zero_or_within;
