//! Correctly rounded elementary and complex functions.
