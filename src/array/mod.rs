//! The one driver of array work: shapes and strides, tiles, threads, stopping, and memory that may run out.
//!
//! A job says what to do with one tile of contiguous codes. [`for_each_tile`] brings it the tiles of arrays of any
//! layout, and [`Workers`] shares those, or any other tasks, among threads.

mod codes;
mod memory;
mod strided;
mod tiles;
mod walk;
mod workers;

pub(crate) use memory::grow;
#[cfg(feature = "math")]
pub(crate) use memory::{collected, zeroed};
pub use strided::{Strided, StridedMut, broadcast_shapes};
pub(crate) use tiles::{Tile, Tiling, for_each_group, for_each_tile};
pub use workers::Workers;
