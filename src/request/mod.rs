//! From a user's words to the engine's values, for every front end: the command, the Python package and C.
//!
//! A front end gathers the options that were given and shows the answers. Their defaults, the rules for combining
//! them and the limits are here.

mod like;
mod literal;
mod operand;
mod operation;
mod repeated;
mod rounding;
mod scaled;
mod scaler;

pub use like::{Like, definition_file, is_path};
pub use literal::Literal;
pub use operand::{OperandReader, exact_float};
pub use operation::{OperationOptions, WIDEST_INTEGER, apply, apply_like, check_unit, integer_bits, map, named};
pub use repeated::Repeated;
pub use rounding::{Mode, Rounding};
pub use scaled::{ScaledShape, reshaped, scaled_format};
pub use scaler::Scaler;
