//! Vector instruction sets: choosing one at run time, the operations that kernels share, and the float unit's state.

mod blocks;
mod host;
mod level;
mod memory;
#[cfg_attr(not(feature = "math"), allow(dead_code))]
mod plain;
mod span;
#[cfg(feature = "math")]
mod stored;
mod transpose;

pub(crate) use blocks::*;
pub use host::in_default_state;
pub use level::VectorLevel;
#[cfg(target_arch = "x86_64")]
pub(crate) use memory::in_register;
pub(crate) use memory::{Stores, prefetch_after, prefetch_ahead};
pub(crate) use plain::{Real, power_of_two, vectorized};
pub(crate) use span::all_zero_or_within;
#[cfg(feature = "math")]
pub(crate) use stored::*;
pub(crate) use transpose::transpose;
