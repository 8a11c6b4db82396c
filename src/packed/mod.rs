//! Arrays of codes from 1 to 128 bits wide, in the three layouts.

mod layout;
mod narrow;
mod repack;
mod resize;
mod slice;
mod vec;
mod wide;
mod words;

pub use layout::{Layout, Packing};
pub(crate) use narrow::{BLOCK, BlockReader, BlockWriter};
pub(crate) use repack::repack;
pub use slice::{Code, PackedSlice, PackedSliceMut};
pub use vec::PackedVec;
pub(crate) use words::{Writer, read};
