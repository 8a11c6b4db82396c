//! MLIR's builtin types: the model, the parser, the printer and the sizes.

mod attribute;
mod build;
mod cursor;
mod model;
mod parse;
mod print;

#[allow(unused_imports)]
pub(crate) use cursor::Cursor;
pub use model::{Dimension, MemRefLayout, Signedness, Type, TypeKind};

/// The most levels of nesting in a type or a constant.
pub(crate) const MAX_DEPTH: usize = 256;
