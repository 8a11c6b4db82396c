//! What the front ends need: the command, the Python package and C. Any release may change or remove any of it.

pub use crate::bulk::RoundAndWiden;
pub use crate::message::{counted, grouped, printable};

/// From a user's words to the engine's values.
#[cfg(all(feature = "std", feature = "math"))]
pub mod request {
    pub use crate::request::*;
}

/// Opening inputs and outputs as the jobs on checkpoints do, and the parts that the fuzzer checks.
#[cfg(feature = "files")]
pub mod files {
    pub use crate::checkpoint::compare::{Numbers, compare_arrays};
    pub use crate::checkpoint::{
        input::Input, output::OutputFile, safetensors::Shard, scaled::Weights, signature::FileKind,
    };
}

#[cfg(feature = "math")]
pub use crate::text::readable;

#[cfg(feature = "math")]
pub use crate::dot::{error_bounds_until, matmul_until};

/// Copies codes of one width from one packing to another. Unlike a cast, it leaves signalling NaNs as they are.
///
/// # Panics
///
/// If the widths or the lengths differ.
pub fn repack(input: crate::packed::PackedSlice<'_>, output: crate::packed::PackedSliceMut<'_>) {
    assert_eq!((input.packing.width(), input.len), (output.packing.width(), output.len));
    let level = crate::vector::VectorLevel::best().token();
    crate::packed::repack(level, input.packing, input.bytes, output.packing, output.bytes, input.len);
}

/// Folding for a pass that walks the module itself: its buffers, its attributes and SPIR-V's execution modes.
#[cfg(feature = "mlir")]
pub mod fold {
    pub use crate::fold::constant::foreign::{constant_over, into_whole_bytes};
    pub use crate::fold::controls::{FloatControls, fold_under};
    pub use crate::fold::text::read_attributes;
}
