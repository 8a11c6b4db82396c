//! The one table of operations, which the command, the folder, the checker and the other front ends read.

mod apply;
mod codes;
mod function;
mod operation;
mod table;

pub use apply::Scalar;
#[cfg(feature = "std")]
pub(crate) use apply::floats;
pub use codes::{ResultCodes, apply_to_codes};
pub use function::{Function, ScalarKind};
pub use table::Operation;
