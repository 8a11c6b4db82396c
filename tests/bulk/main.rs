//! Packed storage and bulk casts, on every vector level that this processor has.

#[path = "../reference/mod.rs"]
mod reference;

mod allocation;
mod harness;
mod levels;
mod packing;
mod slices;
mod stochastic;
mod storage;
mod threads;
