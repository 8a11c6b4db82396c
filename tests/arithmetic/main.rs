//! Arithmetic and the table of operations, against the exact reference and rustc_apfloat.
//!
//! `cargo test --test arithmetic -- --ignored` adds the longer exhaustive sweeps.
#![cfg(feature = "math")]

#[path = "../reference/mod.rs"]
mod reference;

mod allocation;
mod apfloat;
mod compare;
mod complex;
mod exhaustive;
mod integers;
mod operands;
mod sampled;
mod table;
