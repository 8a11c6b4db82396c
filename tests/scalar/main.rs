//! Formats and scalar conversion, against the exact reference and other libraries.

#[path = "../reference/mod.rs"]
mod reference;

mod convert;
mod edges;
mod formats;
mod integers;
mod peers;
mod profiles;
mod values;
