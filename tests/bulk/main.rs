//! Packed storage and bulk casts, on every vector level that this processor has.

#[path = "../reference/mod.rs"]
mod reference;

mod allocation;
mod doubles;
mod harness;
mod large;
mod levels;
mod packing;
mod profiles;
mod slices;
mod stochastic;
mod storage;
mod threads;
