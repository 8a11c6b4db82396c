//! Folding constants. Its base is the one table of operations.

#[cfg(feature = "mlir")]
mod constant;
#[cfg(feature = "mlir")]
mod folder;
mod operation;
mod operation_apply;
mod operation_table;
#[cfg(feature = "mlir")]
mod text;

#[cfg(feature = "mlir")]
pub use constant::Constant;
#[cfg(feature = "mlir")]
pub use folder::{Attributes, Declined, DeclinedKind, Folder};
pub use operation::{Function, ScalarKind};
pub use operation_apply::Scalar;
pub use operation_table::Operation;
#[cfg(feature = "mlir")]
pub use text::{Candidate, FoldedText};
