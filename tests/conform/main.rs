//! Test vectors and the checker, against encoders that are written here or come from other crates.
#![cfg(all(feature = "math", feature = "parallel"))]

#[path = "../reference/mod.rs"]
mod reference;

mod accelerators;
mod benches;
mod coverage;
mod encoders;
mod generators;
mod hard;
mod lines;
mod operations;
mod planted;
mod slices;
mod sums;
mod truthful;
mod vectors;

use everyfloat::conform::{Cause, Report};

/// Checks that the first diagnosis has these causes, and says `phrase`.
#[track_caller]
fn assert_named(report: &Report, causes: &[Cause], phrase: &str) {
    let first = report.diagnoses().first().unwrap_or_else(|| panic!("expected {phrase:?}, but:\n{report}"));
    assert!(!report.passed() && first.causes() == causes && first.to_string().contains(phrase), "{phrase}:\n{report}");
}
