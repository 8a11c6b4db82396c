//! Folding in MLIR source text, changing nothing but the operations that fold.
//!
//! `scan` walks the text and `scope` binds its names. `literal` reads constants, `resources` their blobs, and `syntax` the operations on them.
//! `evaluate` folds those in the order of their dependencies, `calls` follows calls, and `write` spells the results.

mod attributes;
mod calls;
mod evaluate;
mod file;
mod literal;
mod resources;
mod scan;
mod scope;
mod source;
mod syntax;
mod token;
mod write;

pub use attributes::{read_attributes, with_body};
pub use file::FoldedText;
