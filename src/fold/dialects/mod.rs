//! One table for each dialect: its names for the operations, their syntax, and where they are undefined.

mod arith;
mod geometry;
mod integers;
mod llvm;
mod names;
mod row;
mod shader;
pub(super) mod spirv;
mod stablehlo;
mod tosa;

pub(super) use names::{Known, comparison, constant_named};
pub(super) use row::{Dialect, Field, OnVectors, Row, Rule, Spelling, Syntax, Widths};
