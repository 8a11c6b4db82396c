//! Whole arrays at a time: `Cast` picks its kernels once, then runs them over slices and threads.

mod buffers;
mod cast;
mod kernels;
mod losses;
mod plan;
mod random;
mod run;

pub use buffers::{Element, Input, Output};
pub use cast::Cast;
pub use losses::Losses;
