//! IEEE 754's basic operations. None of them allocates.
//!
//! Each has a quick path, inlined, for normal operands in the target's own format that fit a machine word. The rest
//! is a call, which tries mixed formats and two words, then settles the special cases, and then computes in a word
//! or in a [`Wide`](wide::Wide).

mod add;
pub(super) mod digits;
mod divide;
mod multiply;
mod negated;
mod remainder;
mod root;
mod term;
mod wide;
