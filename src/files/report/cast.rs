//! The account of a cast.

use std::time::Duration;

use serde_json::{Value, json};

use crate::files::cast::{CastReport, Outcome, TensorReport, worst};
use crate::files::words::{some_of, spelt};
use crate::format::Overflow;
use crate::message::{Mention, Message, Spelling, counted};
use crate::scalar::Context;

impl CastReport {
    /// How many tensors had an outcome that is `wanted`.
    pub fn count(&self, wanted: impl Fn(Outcome) -> bool) -> u64 {
        self.tensors.iter().filter(|tensor| wanted(tensor.outcome)).count() as u64
    }

    /// How many tensors were cast.
    pub fn tensors_cast(&self) -> u64 {
        self.count(|outcome| matches!(outcome, Outcome::Cast(_)))
    }

    /// How many values were cast.
    pub fn values(&self) -> u64 {
        self.tensors.iter().map(|tensor| tensor.values).sum()
    }

    /// Whether the input was a checkpoint, and not one array.
    pub fn is_checkpoint(&self) -> bool {
        self.tensors.iter().all(|tensor| tensor.name.is_some())
    }
}

/// A [`CastReport`], with what the user asked for.
#[derive(Clone, Copy, Debug)]
pub struct CastAccount<'a> {
    /// What happened.
    pub report: &'a CastReport,
    /// How the values were rounded.
    pub context: Context,
    /// The name of the target.
    pub to: &'a str,
    /// The name of the stored format.
    pub store: &'a str,
    /// The name of the input's format, if the user gave it.
    pub from: Option<&'a str>,
}

impl CastAccount<'_> {
    /// Everything that the user should act on, each with its remedy.
    pub fn warnings(&self) -> Vec<Message> {
        let Self { report, context, to, store, .. } = *self;
        let losses = report.losses();
        let saturates = context.overflow() != Overflow::Ieee;
        let saturate = || Mention::Switch("saturate");
        let mut otherwise = Message::from(" is what you want, or choose a wider format");
        if report.is_checkpoint() {
            otherwise = otherwise + ", or keep those tensors with " + Mention::Option("exclude");
        }
        let mut warnings = report.warnings.clone();
        let mut warn = |start: String, rest: Message| warnings.push(Message::from(start) + rest);
        // Under a saturating policy, clamping is what was asked for.
        if losses.overflowed() > 0 && !saturates {
            let (values, place) = (counted(losses.overflowed(), "value"), worst(&report.tensors, |l| l.overflowed()));
            let rest = saturate() + " if clamping to its largest value" + otherwise.clone();
            warn(format!("{values} overflowed {to}{place}; pass "), rest);
        }
        if losses.became_nan() > 0 {
            let (values, place) = (counted(losses.became_nan(), "value"), worst(&report.tensors, |l| l.became_nan()));
            warn(
                format!("{values} became NaN{place}; "),
                saturate() + format!(" gives the nearest value of {to} instead"),
            );
        }
        if losses.became_finite() > 0 && !saturates {
            let values = counted(losses.became_finite(), "infinite or NaN value");
            let place = worst(&report.tensors, |l| l.became_finite());
            warn(
                format!("{values} became finite{place}, as {to} has no such code; pass "),
                saturate() + " if that" + otherwise,
            );
        }
        let erased = report.tensors.iter().filter(|tensor| tensor.is_erased());
        if let Some(names) = some_of(erased.filter_map(|tensor| tensor.name.as_deref())) {
            let rest =
                Mention::Option("exclude") + " keeps a tensor, and " + Mention::Command("quantize") + " scales it";
            warn(format!("most values of {names} became zero, as they are too small for {to}; "), rest);
        }
        let complex = || report.tensors.iter().filter(|tensor| tensor.outcome == Outcome::Complex);
        if complex().next().is_some() {
            let which = some_of(complex().filter_map(|tensor| tensor.name.as_deref())).unwrap_or("the array".into());
            let rest = Mention::Value("store", "f32".into()) + " rounds each part and stays complex";
            warn(format!("kept {which} unchanged, as the output has no complex {store}; "), rest);
        }
        if report.is_checkpoint() && report.tensors_cast() == 0 {
            warnings.push("no tensor was cast".into());
        }
        warnings
    }

    /// The whole account.
    pub fn to_json(&self, elapsed: Duration, spelling: Spelling) -> Value {
        let report = self.report;
        let describe = |tensor: &TensorReport| {
            let (from, kept) = match tensor.outcome {
                Outcome::Cast(from) => (Some(self.from.map_or_else(|| from.to_string(), String::from)), None),
                Outcome::NotFloat => (None, Some("not-float")),
                Outcome::NotSelected => (None, Some("not-selected")),
                Outcome::Complex => (None, Some("complex")),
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
        let losses = report.losses();
        json!({
            "to": self.to,
            "store": self.store,
            "values": report.values(),
            "overflowed": losses.overflowed(),
            "became_nan": losses.became_nan(),
            "flushed_to_zero": losses.flushed_to_zero(),
            "became_finite": losses.became_finite(),
            "input_bytes": report.input_bytes,
            "output_bytes": report.output_bytes,
            "copied_files": report.copied_files,
            "seconds": elapsed.as_secs_f64(),
            "warnings": spelt(&self.warnings(), spelling),
            "notes": spelt(&report.notes, spelling),
            "tensors": report.tensors.iter().map(describe).collect::<Vec<_>>(),
        })
    }
}
