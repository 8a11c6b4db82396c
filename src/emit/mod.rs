//! A cast as a straight-line program of integer operations, which can be printed as code or read as data.
//!
//! The program is the rounder of [`Cast`](crate::Cast)'s general kernel, traced with the two formats filled in. It has no
//! branch, no shift by its width or more, and no float arithmetic, so it gives the same bits wherever it runs.
//!
//! ```
//! use everyfloat::Format;
//! use everyfloat::emit::{Language, Program};
//!
//! let program = Program::cast(Format::F32, Format::F8E4M3FN)?;
//! assert!(program.print(Language::C, "narrow")?.contains("uint8_t narrow(uint32_t x)"));
//! assert_eq!(program.run(448.0_f32.to_bits().into(), 0), 0x7E);
//! # Ok::<(), everyfloat::Error>(())
//! ```

mod builder;
mod languages;
mod print;
mod program;
mod step;
mod trace;

pub use languages::Language;
pub use program::Program;
pub use step::{Operator, Step, Value};
