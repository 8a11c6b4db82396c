//! What the command and the Python package need. Any release may change or remove any of it.

/// Safetensors files, model folders, npy and raw data.
#[cfg(feature = "files")]
pub mod files {
    pub use crate::files::*;
}
