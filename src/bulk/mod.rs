//! Whole arrays at a time: `Cast` picks its kernels once, then runs them over slices and threads.

mod buffers;
mod cast;
mod halves;
mod kernels;
#[cfg(target_arch = "x86_64")]
mod look_up;
mod losses;
mod nans;
mod plan;
mod random;
mod run;

pub(crate) use buffers::check_width;
pub use buffers::{Element, Input, Output};
pub use cast::Cast;
pub use halves::{HalfBitsSliceExt, HalfBitsVecExt, HalfFloatSliceExt, HalfFloatVecExt};
pub(crate) use kernels::{Decode, Decoder, Encode, Encoder, General, Lanes};
pub use losses::Losses;
#[cfg(feature = "math")]
pub(crate) use nans::may_signal;
pub(crate) use random::check_random_bits;
pub use random::key as random_key;
#[cfg(feature = "math")]
pub(crate) use random::mix;
pub(crate) use random::round_to_singles;
