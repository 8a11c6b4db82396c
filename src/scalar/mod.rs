//! One value at a time: taking it apart, rounding it once, and reporting what was lost.

mod big;
mod context;
mod convert;
mod flags;
mod float;
mod integer;
mod limits;
mod round;
mod special;
mod unpack;

pub use context::{Context, Overflow, Round, Subnormals, Tininess};
pub use flags::{Flags, Rounded};
pub use float::{Class, Float};
pub(crate) use round::{Exact, RANDOM_BITS};
pub(crate) use unpack::{Kind, Unpacked};
