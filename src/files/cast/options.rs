//! What a cast is asked to do, and what it did.

use crate::bulk::Losses;
use crate::files::select::Selection;
use crate::format::Format;
use crate::message::Message;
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
        }
    }

    /// The format of the output's elements.
    pub fn stored_format(&self) -> Format {
        self.store.unwrap_or(self.context.format())
    }
}

/// What became of a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It was cast from this format.
    Cast(Format),
    /// It was kept, since it holds integers or booleans.
    NotFloat,
    /// It was kept, since the globs left it out.
    NotSelected,
    /// It was kept, since the output has no complex type of the stored format.
    Complex,
}

/// What a cast did to one tensor or array.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TensorReport {
    /// Its name in a checkpoint.
    pub name: Option<String>,
    /// Whether it was cast, or why not.
    pub outcome: Outcome,
    /// How many values were cast. A complex element is two.
    pub values: u64,
    /// What the cast lost.
    pub losses: Losses,
    /// How many of a checkpoint's values were not zero before the cast.
    pub(in crate::files) nonzero: u64,
}

impl TensorReport {
    /// Whether most of its nonzero values became zero.
    pub(in crate::files) fn is_erased(&self) -> bool {
        self.name.is_some() && self.losses.flushed_to_zero() > self.nonzero / 2
    }
}

/// Names the tensor that suffered most, as in ` in 3 tensors, most in 'lm_head.weight'`.
pub(in crate::files) fn worst(tensors: &[TensorReport], measure: fn(Losses) -> u64) -> String {
    let harmed = || tensors.iter().filter(|tensor| measure(tensor.losses) > 0);
    match harmed().max_by_key(|tensor| measure(tensor.losses)).and_then(|t| t.name.as_ref()) {
        Some(name) if harmed().count() == 1 => format!(" in '{name}'"),
        Some(name) => format!(" in {} tensors, most in '{name}'", harmed().count()),
        None => String::new(),
    }
}

/// What a cast did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CastReport {
    /// Every tensor of a checkpoint, or the one array of any other input.
    pub tensors: Vec<TensorReport>,
    /// The length of the input, less the files that were only copied and any index.
    pub input_bytes: u64,
    /// The length of the output, counted in the same way.
    pub output_bytes: u64,
    /// How many files were copied unchanged.
    pub copied_files: usize,
    /// Signs that the result is not what the user meant. Losses are not among them.
    pub warnings: Vec<Message>,
    /// What the user needs to know to read the result.
    pub notes: Vec<Message>,
}

impl CastReport {
    /// What was lost in all.
    pub fn losses(&self) -> Losses {
        let mut total = Losses::default();
        self.tensors.iter().for_each(|tensor| total += tensor.losses);
        total
    }
}
