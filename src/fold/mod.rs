//! Folding constants.
//!
//! `dialects` has a table of operations for each of MLIR's dialects, and `folder` evaluates a row on `constant`s.
//! `text` and `spirv` only read and write programs.

mod attributes;
pub(crate) mod constant;
pub(crate) mod controls;
mod declined;
mod dialects;
mod folder;
mod report;
mod spirv;
mod steps;
pub(crate) mod text;

#[cfg(feature = "std")]
use std::collections::HashMap as Map;

#[cfg(not(feature = "std"))]
use hashbrown::HashMap as Map;

pub use attributes::Attributes;
pub use constant::Constant;
pub use declined::{Declined, DeclinedKind};
pub use folder::Folder;
pub use report::Candidate;
pub use spirv::FoldedModule;
pub use text::FoldedText;
