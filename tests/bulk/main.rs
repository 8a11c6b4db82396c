//! Packed storage and bulk casts, on every vector level that this processor has.

#[path = "../reference/mod.rs"]
mod reference;

mod allocation;
mod doubles;
mod emitted;
#[cfg_attr(target_family = "wasm", allow(dead_code, reason = "the tests of threads are left out"))]
mod harness;
mod large;
mod levels;
mod packing;
mod profiles;
mod slices;
mod stochastic;
mod storage;
#[cfg(not(target_family = "wasm"))]
mod threads;
#[cfg(target_family = "wasm")]
mod wasm;
