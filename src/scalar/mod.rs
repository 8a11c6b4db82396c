//! One value at a time: taking it apart, rounding it once, and reporting what was lost.

mod arithmetic;
mod big;
mod class;
mod compare;
mod context;
mod convert;
mod exponent;
mod flags;
mod float;
mod integer;
mod integral;
mod like;
mod limits;
mod next;
mod payload;
mod round;
mod sign;
mod special;
mod stochastic;
mod unpack;

#[cfg(feature = "math")]
pub(crate) use arithmetic::digits::{near_double_word_root, word_root};
pub use class::Class;
pub use compare::Predicate;
pub use context::{Context, Subnormals};
pub use flags::{Flags, Rounded};
pub use float::Float;
pub(crate) use round::round_to_odd;
pub(crate) use round::{Exact, RANDOM_BITS};
#[cfg(feature = "math")]
pub use stochastic::Stochastic;
pub(crate) use unpack::{Kind, Unpacked};
