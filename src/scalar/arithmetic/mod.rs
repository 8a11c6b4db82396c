//! IEEE 754's basic operations. None of them allocates.
//!
//! Each has a quick path for normal operands that fit a machine word, and a general one that
//! settles the special cases and then computes in a word or, for wide formats, in a [`Wide`](wide::Wide).

mod add;
mod divide;
mod multiply;
mod remainder;
mod root;
mod term;
mod wide;
