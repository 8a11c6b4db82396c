//! What the front ends need: the command, the Python package and C. Any release may change or remove any of it.

pub use crate::bulk::random_key;
pub use crate::message::{counted, grouped, printable};

/// From a user's words to the engine's values.
#[cfg(all(feature = "std", feature = "math"))]
pub mod request {
    pub use crate::request::like::{Like, definition_file, is_path};
    pub use crate::request::literal::Literal;
    pub use crate::request::operand::{OperandReader, exact_float, expected};
    pub use crate::request::operation::{
        OperationOptions, WIDEST_INTEGER, apply_like, apply_stochastic, check_profile, check_unit, flags_named,
        integer_bits, map, named,
    };
    pub use crate::request::rounding::{Mode, Rounding};
    #[cfg(feature = "files")]
    pub use crate::request::scaled::conversion;
    pub use crate::request::scaled::scaled_format;
}

/// Opening inputs and outputs as the jobs on checkpoints do, and the parts that the fuzzer checks.
#[cfg(feature = "files")]
pub mod files {
    pub use crate::checkpoint::{
        input::Input, output::OutputFile, safetensors::Shard, scaled::Weights, signature::FileKind,
    };
}

#[cfg(feature = "math")]
pub use crate::{ops::apply_to_codes, text::readable};

/// Folding for a pass that walks the module itself: its buffers, its attributes and SPIR-V's execution modes.
#[cfg(feature = "mlir")]
pub mod fold {
    pub use crate::fold::constant::foreign::{constant_over, into_whole_bytes};
    pub use crate::fold::controls::{FloatControls, fold_under};
    pub use crate::fold::text::{read_attributes, with_body};
}
