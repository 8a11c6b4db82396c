//! Folding constants. Its base is the one table of operations.

mod operation;
mod operation_apply;
mod operation_table;

pub use operation::{Function, ScalarKind};
pub use operation_apply::Scalar;
pub use operation_table::Operation;
