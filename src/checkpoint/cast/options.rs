//! What a cast is asked to do.

use std::collections::HashMap;

use crate::checkpoint::select::Selection;
use crate::format::Format;
use crate::packed::Layout;
use crate::scalar::Context;

/// How to cast a file. An option that does not apply to the containers at hand is an error.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CastOptions {
    /// The target format, and how to round into it.
    pub context: Context,
    /// The seed of stochastic rounding, if that is wanted.
    pub stochastic: Option<u64>,
    /// The format in which to store the rounded values, if not the target.
    pub store: Option<Format>,
    /// The format of an input that does not name its own.
    pub from: Option<Format>,
    /// The layout of raw input; packed by default. Giving one says that the input is raw, whatever it looks like.
    pub from_layout: Option<Layout>,
    /// The layout of raw output; packed by default. Giving one says that the output is raw, whatever its name promises.
    pub layout: Option<Layout>,
    /// How many elements of raw input to read; all by default.
    pub count: Option<u64>,
    /// Which tensors of a checkpoint to cast.
    pub selection: Selection,
    /// Whether a checkpoint's values may become NaN or infinite, or stop being so, as the context has it. The command
    /// sets this if the user names an overflow policy or a profile. A context that has a profile, or that saturates,
    /// needs no such leave.
    pub allow_overflow: bool,
    /// Whether most of a checkpoint's nonzero values may become zero.
    pub allow_underflow: bool,
    /// Whether an existing output may be replaced.
    pub replace: bool,
    /// What the report calls formats that you defined. Any other has its usual name.
    pub names: HashMap<Format, String>,
}

impl CastOptions {
    /// Options that cast everything under `context`.
    pub fn new(context: Context) -> Self {
        Self {
            context,
            stochastic: None,
            store: None,
            from: None,
            from_layout: None,
            layout: None,
            count: None,
            selection: Selection::default(),
            allow_overflow: false,
            allow_underflow: false,
            replace: false,
            names: HashMap::new(),
        }
    }

    /// The format of the output's elements.
    pub fn stored_format(&self) -> Format {
        self.store.unwrap_or(self.context.format())
    }

    pub(super) fn name_of(&self, format: Format) -> String {
        self.names.get(&format).cloned().unwrap_or_else(|| format.to_string())
    }
}
