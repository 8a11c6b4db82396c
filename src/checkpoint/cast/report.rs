//! What a cast did, as figures, as warnings and as JSON.

use std::fmt::Display;
use std::time::Duration;

use serde_json::json;

use super::options::CastOptions;
use crate::bulk::Losses;
use crate::checkpoint::words::{some_of, texts};
use crate::format::{Format, Overflow};
use crate::message::{Mention, Message, counted};

/// What became of a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CastOutcome {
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
    pub outcome: CastOutcome,
    /// How many values were cast. A complex element is two.
    pub values: u64,
    /// What the cast lost.
    pub losses: Losses,
    /// How many of a checkpoint's values were not zero before the cast.
    pub(super) nonzero: u64,
}

impl TensorReport {
    /// Whether most of its nonzero values became zero.
    pub(super) fn is_erased(&self) -> bool {
        self.name.is_some() && self.losses.flushed_to_zero() > self.nonzero / 2
    }
}

/// Names the tensor that suffered most, as in ` in 3 tensors, most in 'lm_head.weight'`.
pub(super) fn worst(tensors: &[TensorReport], measure: fn(Losses) -> u64) -> String {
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
    /// How long the job took.
    pub elapsed: Duration,
    /// The losses, and any other signs that the result is not what the user meant, each with its remedy.
    pub warnings: Vec<Message>,
    /// What the user needs to know to read the result.
    pub notes: Vec<Message>,
    /// The names of the target, of the stored format, and of the input's format if the options gave it.
    pub(super) names: (String, String, Option<String>),
}

impl CastReport {
    /// What was lost in all.
    pub fn losses(&self) -> Losses {
        let mut total = Losses::default();
        self.tensors.iter().for_each(|tensor| total += tensor.losses);
        total
    }

    /// How many tensors had an outcome that is `wanted`.
    pub fn count(&self, wanted: impl Fn(CastOutcome) -> bool) -> u64 {
        self.tensors.iter().filter(|tensor| wanted(tensor.outcome)).count() as u64
    }

    /// How many tensors were cast.
    pub fn tensors_cast(&self) -> u64 {
        self.count(|outcome| matches!(outcome, CastOutcome::Cast(_)))
    }

    /// How many values were cast.
    pub fn values(&self) -> u64 {
        self.tensors.iter().map(|tensor| tensor.values).sum()
    }

    /// Whether the input was a checkpoint, and not one array.
    pub fn is_checkpoint(&self) -> bool {
        self.tensors.iter().all(|tensor| tensor.name.is_some())
    }

    /// Adds the names that the options give, and a warning for each loss that they did not ask for.
    pub(super) fn complete(mut self, options: &CastOptions, elapsed: Duration) -> Self {
        let [to, store] = [options.context.format(), options.stored_format()].map(|format| options.name_of(format));
        self.warnings.extend(self.loss_warnings(&to, &store, options.context.overflow() != Overflow::Ieee));
        Self { elapsed, names: (to, store, options.from.map(|from| options.name_of(from))), ..self }
    }

    fn loss_warnings(&self, to: &str, store: &str, saturates: bool) -> Vec<Message> {
        let losses = self.losses();
        let saturate = || Mention::Switch("saturate");
        let mut otherwise = Message::from(" is what you want, or choose a wider format");
        if self.is_checkpoint() {
            otherwise = otherwise + ", or keep those tensors with " + Mention::Option("exclude");
        }
        let mut warnings = Vec::new();
        let mut warn = |start: String, rest: Message| warnings.push(Message::from(start) + rest);
        // Under a saturating policy, clamping is what was asked for.
        if losses.overflowed() > 0 && !saturates {
            let (values, place) = (counted(losses.overflowed(), "value"), worst(&self.tensors, |l| l.overflowed()));
            let rest = saturate() + " if clamping to its largest value" + otherwise.clone();
            warn(format!("{values} overflowed {to}{place}; pass "), rest);
        }
        if losses.became_nan() > 0 {
            let (values, place) = (counted(losses.became_nan(), "value"), worst(&self.tensors, |l| l.became_nan()));
            warn(
                format!("{values} became NaN{place}; "),
                saturate() + format!(" gives the nearest value of {to} instead"),
            );
        }
        if losses.became_finite() > 0 && !saturates {
            let values = counted(losses.became_finite(), "infinite or NaN value");
            let place = worst(&self.tensors, |l| l.became_finite());
            warn(
                format!("{values} became finite{place}, as {to} has no such code; pass "),
                saturate() + " if that" + otherwise,
            );
        }
        let erased = self.tensors.iter().filter(|tensor| tensor.is_erased());
        if let Some(names) = some_of(erased.filter_map(|tensor| tensor.name.as_deref())) {
            let rest =
                Mention::Option("exclude") + " keeps a tensor, and " + Mention::Command("quantize") + " scales it";
            warn(format!("most values of {names} became zero, as they are too small for {to}; "), rest);
        }
        let complex = || self.tensors.iter().filter(|tensor| tensor.outcome == CastOutcome::Complex);
        if complex().next().is_some() {
            let which = some_of(complex().filter_map(|tensor| tensor.name.as_deref())).unwrap_or("the array".into());
            let rest = Mention::Value("store", "f32".into()) + " rounds each part and stays complex";
            warn(format!("kept {which} unchanged, as the output has no complex {store}; "), rest);
        }
        if self.is_checkpoint() && self.tensors_cast() == 0 {
            warnings.push("no tensor was cast".into());
        }
        warnings
    }

    /// The object that `everyfloat cast --json` prints. It displays on one line, or indented under `{:#}`.
    pub fn to_json(&self) -> impl Display + use<> {
        let (to, store, given) = &self.names;
        let describe = |tensor: &TensorReport| {
            let (from, kept) = match tensor.outcome {
                CastOutcome::Cast(from) => (Some(given.clone().unwrap_or_else(|| from.to_string())), None),
                CastOutcome::NotFloat => (None, Some("not-float")),
                CastOutcome::NotSelected => (None, Some("not-selected")),
                CastOutcome::Complex => (None, Some("complex")),
            };
            json!({
                "name": tensor.name,
                "from": from,
                "kept": kept,
                "values": tensor.values,
                "overflowed": tensor.losses.overflowed(),
                "became_nan": tensor.losses.became_nan(),
                "flushed_to_zero": tensor.losses.flushed_to_zero(),
                "became_finite": tensor.losses.became_finite(),
            })
        };
        let losses = self.losses();
        json!({
            "to": to,
            "store": store,
            "values": self.values(),
            "overflowed": losses.overflowed(),
            "became_nan": losses.became_nan(),
            "flushed_to_zero": losses.flushed_to_zero(),
            "became_finite": losses.became_finite(),
            "input_bytes": self.input_bytes,
            "output_bytes": self.output_bytes,
            "copied_files": self.copied_files,
            "seconds": self.elapsed.as_secs_f64(),
            "warnings": texts(&self.warnings),
            "notes": texts(&self.notes),
            "tensors": self.tensors.iter().map(describe).collect::<Vec<_>>(),
        })
    }
}
