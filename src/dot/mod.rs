//! Sums of products: exact ones that are rounded once, and those of matrix units, one at a time or as matrices.

mod adder;
mod bins;
mod bound;
mod estimate;
mod exact;
mod exact_kernel;
mod lines;
mod load;
mod matmul;

mod matrix;
mod panel;
mod rows;
mod total;
mod unit_kernel;

pub(crate) use adder::Adder;
pub use matmul::Matmul;
pub use matrix::Matrix;
