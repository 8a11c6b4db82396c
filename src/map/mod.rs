//! `Map`: any operation of the table over whole arrays.
//!
//! `plan` picks the quickest of four ways, which all give the same bits and flags:
//!
//! | way | takes |
//! | --- | --- |
//! | `signs` | changes of sign within a format, on the codes |
//! | `memo` | functions whose operands have 16 bits between them |
//! | `pipeline` | whatever has a kernel, in formats that `f64` holds |
//! | `task` | everything, one element at a time |
//!
//! The pipeline loads a tile into `f32` or `f64` lanes. A kernel of `arithmetic`, `functions` or `decisions` computes,
//! `settle` turns its results into values that round as the exact ones do, and a cast stores those. For arithmetic on
//! ordinary values, `direct` does the middle steps in one pass, and for the common formats all four.

mod arithmetic;
mod arrays;
mod classes;
mod decisions;
mod direct;
mod functions;
mod kernel;
mod load;
mod memo;
mod mend;
mod pipeline;
mod plan;
mod rounding;
mod settle;
mod sided;
mod signs;
mod stochastic;
mod task;
mod tile;

pub use arrays::{Operand, Results};
pub use plan::Map;
