//! The account of a comparison.

use serde_json::{Value, json};

use crate::files::compare::{Comparison, Difference, Storage, TensorComparison};
use crate::files::words::spelt;
use crate::message::{Message, Spelling, counted, grouped};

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
    /// The bytes of A and of B.
    pub fn bytes(&self) -> [u64; 2] {
        bytes(&self.tensors)
    }

    /// The same, over the float tensors that differ.
    pub fn changed_bytes(&self) -> [u64; 2] {
        let is_float = |tensor: &&TensorComparison| tensor.a.as_ref().is_some_and(|a| !a.is_integer);
        bytes(self.tensors.iter().filter(is_float).filter(|tensor| tensor.status() == "different"))
    }

    /// Everything that the user should know before trusting the figures.
    pub fn all_warnings(&self) -> Vec<Message> {
        let mut warnings = self.warnings.clone();
        let mut warn = |is_affected: fn(&TensorComparison) -> bool, what: &str| {
            let mut affected = self.tensors.iter().filter(|tensor| is_affected(tensor));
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
        warnings
    }

    /// The whole account.
    pub fn to_json(&self, spelling: Spelling) -> Value {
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
            "warnings": spelt(&self.all_warnings(), spelling),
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
    /// The figures of a tensor that takes `bytes` in A and in B.
    pub fn to_json(self, bytes: [u64; 2]) -> Value {
        let tensor = TensorComparison { name: String::new(), place: None, a: None, b: None, difference: Some(self) };
        with_figures(json!({ "status": tensor.status() }), Some(self), bytes)
    }
}

fn with_figures(mut object: Value, difference: Option<Difference>, [a, b]: [u64; 2]) -> Value {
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
    (object["bytes_a"], object["bytes_b"]) = (a.into(), b.into());
    object
}
