//! What an inspection found, as figures and as JSON.

use std::fmt::{self, Display};

use serde_json::{Value, json};

use super::magnitudes::Magnitudes;
use crate::block::ScaledFormat;
use crate::checkpoint::compare::report::add_figures;
use crate::checkpoint::compare::{Difference, Storage};
use crate::checkpoint::words::texts;
use crate::format::Format;
use crate::message::Message;

/// A way to convert a checkpoint, with the default options of its job. It displays as the name of its format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conversion {
    /// Every float tensor is rounded to nearest, as by [`cast`](crate::checkpoint::cast).
    Cast(Format),
    /// The matrices get scales, as by [`quantize`](crate::checkpoint::quantize).
    Quantize(ScaledFormat),
}

impl From<Format> for Conversion {
    fn from(format: Format) -> Self {
        Self::Cast(format)
    }
}

impl From<ScaledFormat> for Conversion {
    fn from(format: ScaledFormat) -> Self {
        Self::Quantize(format)
    }
}

impl Display for Conversion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cast(format) => format.fmt(formatter),
            Self::Quantize(format) => format.fmt(formatter),
        }
    }
}

/// One tensor, as it is now.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TensorInspection {
    /// Its name without scales.
    pub name: String,
    /// The subfolder or file that holds it, if several tensors have its name.
    pub place: Option<String>,
    /// Its format, shape and bytes.
    pub storage: Storage,
    /// Where its values lie.
    pub magnitudes: Magnitudes,
}

impl TensorInspection {
    /// Its name, after its place if it needs one.
    pub fn label(&self) -> String {
        self.place.as_ref().map_or_else(|| self.name.clone(), |place| format!("{place}: {}", self.name))
    }
}

/// One tensor, as a conversion would leave it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TensorForecast {
    /// What it would take, with its scales.
    pub bytes: u64,
    /// How its values would change. It is absent if the tensor would not be converted.
    pub difference: Option<Difference>,
}

/// What one conversion would do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Forecast {
    /// The conversion.
    pub scheme: Conversion,
    /// One for each of the inspection's tensors, in their order, or none if the conversion is refused.
    pub tensors: Vec<TensorForecast>,
    /// Why these tensors cannot be converted so, if they cannot.
    pub refusal: Option<Message>,
}

impl Forecast {
    /// The bytes of all tensors.
    pub fn bytes(&self) -> u64 {
        self.tensors.iter().map(|tensor| tensor.bytes).sum()
    }

    /// The error over the tensors whose values would change.
    pub fn changed(&self) -> Difference {
        let all = self.tensors.iter().filter_map(|tensor| tensor.difference);
        all.filter(|difference| !difference.is_identical()).fold(Difference::NONE, Difference::and)
    }
}

/// What [`inspect`](super::inspect) found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inspection {
    /// Every tensor by name, with numbers in order of their values.
    pub tensors: Vec<TensorInspection>,
    /// One for each scheme that was asked for.
    pub schemes: Vec<Forecast>,
    /// Globs that matched nothing.
    pub warnings: Vec<Message>,
}

impl Inspection {
    /// The bytes of all tensors.
    pub fn bytes(&self) -> u64 {
        self.tensors.iter().map(|tensor| tensor.storage.bytes).sum()
    }

    /// Where the values of the float tensors lie. Integers are positions and counts, and no weights.
    pub fn magnitudes(&self) -> Magnitudes {
        let mut all = Magnitudes::default();
        self.tensors.iter().filter(|it| !it.storage.is_integer).for_each(|tensor| all.merge(&tensor.magnitudes));
        all
    }

    /// The object that `everyfloat inspect --json` prints. It displays on one line, or indented under `{:#}`.
    pub fn to_json(&self) -> impl Display + use<> {
        let tensors = self.tensors.iter().map(|TensorInspection { name, place, storage, magnitudes }| {
            let Storage { format, shape, bytes, .. } = storage;
            let object = json!({ "name": name, "place": place, "format": format, "shape": shape, "bytes": bytes });
            with_range(object, magnitudes)
        });
        let schemes = self.schemes.iter().map(|forecast| {
            let (is_possible, scheme) = (forecast.refusal.is_none(), forecast.scheme.to_string());
            let (refused, bytes) =
                (forecast.refusal.as_ref().map(Message::to_string), is_possible.then(|| forecast.bytes()));
            let mut object = json!({ "scheme": scheme, "refused": refused, "bytes": bytes });
            add_figures(&mut object, is_possible.then(|| forecast.changed()));
            let tensors = self.tensors.iter().zip(&forecast.tensors).map(|(now, then)| {
                let mut object =
                    json!({ "name": now.name, "converted": then.difference.is_some(), "bytes": then.bytes });
                add_figures(&mut object, then.difference);
                object
            });
            object["tensors"] = tensors.collect();
            object
        });
        let mut object = with_range(json!({ "bytes": self.bytes() }), &self.magnitudes());
        object["warnings"] = texts(&self.warnings).into();
        (object["tensors"], object["schemes"]) = (tensors.collect(), schemes.collect());
        object
    }
}

fn with_range(mut object: Value, Magnitudes { values, not_finite, range, smallest, .. }: &Magnitudes) -> Value {
    (object["values"], object["not_finite"]) = (json!(values), json!(not_finite));
    (object["min"], object["max"]) = (json!(range.map(|it| it.0)), json!(range.map(|it| it.1)));
    object["smallest_magnitude"] = json!(smallest);
    object
}
