//! From a user's words to the engine's values, for every front end: the command, the Python package and C.
//!
//! A front end gathers the options that were given and shows the answers. Their defaults, the rules for combining
//! them and the limits are here.

pub(crate) mod like;
pub(crate) mod literal;
pub(crate) mod operand;
pub(crate) mod operation;
pub(crate) mod rounding;
pub(crate) mod scaled;
