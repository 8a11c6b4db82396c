//! A slow, exact model of formats and rounding, on big integers, and the cases that tests feed it.
//!
//! It shares no code with the library, from which it takes only the fields of a `Format` and the
//! names of the options. Include it with `#[path = "../reference/mod.rs"] mod reference;`.

// Each test program uses a different part.
#![allow(dead_code, unused_imports)]

pub mod arithmetic;
pub mod cases;
mod codes;
pub mod complex;
mod flush;
mod operations;
mod round;
mod value;

pub use codes::{Model, ones};
pub use flush::while_flushing_subnormals;
pub use round::{Outcome, Settings, to_integer};
pub use value::{Magnitude, Value};

// The flags, as the bits of TestFloat's byte.
pub const INEXACT: u8 = 0x01;
pub const UNDERFLOW: u8 = 0x02;
pub const OVERFLOW: u8 = 0x04;
pub const DIVIDE_BY_ZERO: u8 = 0x08;
pub const INVALID: u8 = 0x10;
