//! MLIR's builtin types. Expected text is what `mlir-opt-22` prints; sizes are worked out from their rules.
#![cfg(feature = "mlir")]

mod batch;
mod limits;
mod model;
mod sizes;
mod syntax;

#[track_caller]
fn parse(text: &str) -> everyfloat::Type {
    text.parse().unwrap_or_else(|error| panic!("{text}: {error}"))
}
