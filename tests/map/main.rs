//! `Map` gives the bits and flags of the scalar operations, which the other suites hold to their references.

#![cfg(feature = "math")]

#[path = "../reference/mod.rs"]
mod reference;

mod exhaustive;
mod harness;
mod interface;
mod sampled;
