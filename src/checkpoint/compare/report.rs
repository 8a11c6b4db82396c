//! What a comparison found, as figures, as warnings and as JSON.

use std::fmt::Display;

use serde_json::{Value, json};

use super::difference::Difference;
use super::values::Storage;
use crate::checkpoint::words::texts;
use crate::message::{Message, counted, grouped};

/// One tensor of either checkpoint, or of both.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TensorComparison {
    /// Its name without scales.
    pub name: String,
    /// The subfolder or file that holds it, if several tensors have its name.
    pub place: Option<String>,
    /// How the reference stores it.
    pub a: Option<Storage>,
    /// How the other checkpoint stores it.
    pub b: Option<Storage>,
    /// Absent unless both have it, in one shape, and both real or both complex.
    pub difference: Option<Difference>,
}

/// What [`compare`](super::compare) found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The selected tensors by name, with numbers in order of their values.
    pub tensors: Vec<TensorComparison>,
    /// What the user should know before trusting the figures.
    pub warnings: Vec<Message>,
}

impl TensorComparison {
    /// A tensor's name, after its place if it needs one.
    pub fn label(&self) -> String {
        self.place.as_ref().map_or_else(|| self.name.clone(), |place| format!("{place}: {}", self.name))
    }

    /// `identical`, `different`, or why the tensor was not compared.
    pub fn status(&self) -> &'static str {
        match (&self.a, &self.b, self.difference) {
            (_, _, Some(difference)) if difference.is_identical() => "identical",
            (_, _, Some(_)) => "different",
            (Some(a), Some(b), None) if a.shape != b.shape => "shapes-differ",
            (Some(_), Some(_), None) => "real-and-complex",
            (Some(_), None, None) => "only-in-a",
            (None, _, None) => "only-in-b",
        }
    }

    /// Why a tensor was not compared, or else what its figures leave out.
    pub fn remark(&self) -> String {
        match (&self.a, &self.b, self.difference) {
            (_, _, Some(Difference { not_finite: 0, .. })) => String::new(),
            (_, _, Some(difference)) => format!("{} not finite", grouped(difference.not_finite)),
            (Some(a), Some(b), None) if a.shape != b.shape => format!("shape {:?} in A, {:?} in B", a.shape, b.shape),
            (Some(_), Some(_), None) => "only one is complex".into(),
            (Some(_), None, None) => "only in A".into(),
            (None, _, None) => "only in B".into(),
        }
    }

    /// Its bytes in A and in B.
    pub fn bytes(&self) -> [u64; 2] {
        bytes([self])
    }
}

impl Comparison {
    /// The sum over the tensors that are floats in the reference. Integers are positions and
    /// counts, whose squares would drown the weights'.
    pub fn overall(&self) -> Difference {
        self.floats().fold(Difference::NONE, Difference::and)
    }

    /// As [`overall`](Self::overall), without the identical tensors.
    pub fn changed(&self) -> Difference {
        self.floats().filter(|difference| !difference.is_identical()).fold(Difference::NONE, Difference::and)
    }

    fn floats(&self) -> impl Iterator<Item = Difference> {
        let floats = self.tensors.iter().filter(|tensor| tensor.a.as_ref().is_some_and(|a| !a.is_integer));
        floats.filter_map(|tensor| tensor.difference)
    }

    /// The bytes of A and of B.
    pub fn bytes(&self) -> [u64; 2] {
        bytes(&self.tensors)
    }

    /// The same, over the float tensors that differ.
    pub fn changed_bytes(&self) -> [u64; 2] {
        let is_float = |tensor: &&TensorComparison| tensor.a.as_ref().is_some_and(|a| !a.is_integer);
        bytes(self.tensors.iter().filter(is_float).filter(|tensor| tensor.status() == "different"))
    }

    /// Adds to `warnings` one for each kind of tensor that the figures leave out.
    pub(super) fn new(tensors: Vec<TensorComparison>, mut warnings: Vec<Message>) -> Self {
        let mut warn = |is_affected: fn(&TensorComparison) -> bool, what: &str| {
            let mut affected = tensors.iter().filter(|tensor| is_affected(tensor));
            if let Some(first) = affected.next() {
                let count = counted(1 + affected.count() as u64, "tensor");
                warnings.push(format!("{what} {count}, starting with '{}' ({})", first.label(), first.remark()).into());
            }
        };
        warn(|tensor| tensor.difference.is_none(), "could not compare");
        warn(
            |tensor| tensor.difference.is_some_and(|difference| difference.not_finite > 0),
            "infinities or NaNs differ in",
        );
        Self { tensors, warnings }
    }

    /// The object that `everyfloat compare --json` prints. It displays on one line, or indented under `{:#}`.
    pub fn to_json(&self) -> impl Display + use<> {
        let tensors = self.tensors.iter().map(|tensor| {
            let [a, b] = [&tensor.a, &tensor.b]
                .map(|side| side.as_ref().map(|storage| json!({ "format": storage.format, "shape": storage.shape })));
            let object =
                json!({ "name": tensor.name, "place": tensor.place, "status": tensor.status(), "a": a, "b": b });
            with_figures(object, tensor.difference, tensor.bytes())
        });
        json!({
            "overall": with_figures(json!({}), Some(self.overall()), self.bytes()),
            "changed": with_figures(json!({}), Some(self.changed()), self.changed_bytes()),
            "warnings": texts(&self.warnings),
            "tensors": Vec::from_iter(tensors),
        })
    }
}

/// The bytes of A's tensors and of B's.
fn bytes<'a>(tensors: impl IntoIterator<Item = &'a TensorComparison>) -> [u64; 2] {
    let of = |storage: &Option<Storage>| storage.as_ref().map_or(0, |storage| storage.bytes);
    tensors.into_iter().fold([0, 0], |[a, b], tensor| [a + of(&tensor.a), b + of(&tensor.b)])
}

impl Difference {
    /// The figures of a tensor that takes `bytes` in A and in B, as JSON.
    pub fn to_json(self, bytes: [u64; 2]) -> impl Display + use<> {
        let tensor = TensorComparison { name: String::new(), place: None, a: None, b: None, difference: Some(self) };
        with_figures(json!({ "status": tensor.status() }), Some(self), bytes)
    }
}

fn with_figures(mut object: Value, difference: Option<Difference>, [a, b]: [u64; 2]) -> Value {
    add_figures(&mut object, difference);
    (object["bytes_a"], object["bytes_b"]) = (a.into(), b.into());
    object
}

pub(in crate::checkpoint) fn add_figures(object: &mut Value, difference: Option<Difference>) {
    // JSON has no infinite number. Python's `float` and JavaScript's `Number` both read these words.
    let number = |value: f64| match value {
        f64::INFINITY => json!("Infinity"),
        f64::NEG_INFINITY => json!("-Infinity"),
        finite => json!(finite),
    };
    object["values"] = json!(difference.map(|found| found.values));
    object["snr_db"] = json!(difference.and_then(|found| found.snr_db()).map(number));
    object["largest_error"] = json!(difference.map(|found| number(found.largest_error)));
    object["flushed_to_zero"] = json!(difference.map(|found| found.flushed));
    object["saturated"] = json!(difference.map(|found| found.saturated));
    object["not_finite"] = json!(difference.map(|found| found.not_finite));
}
