//! Looking at a checkpoint: what its tensors hold, and what converting them would cost.

mod forecast;
mod magnitudes;
mod report;

use std::collections::HashMap;
use std::path::Path;

pub use self::magnitudes::Magnitudes;
pub use self::report::{Conversion, Forecast, Inspection, TensorForecast, TensorInspection};
use super::chunks::Progress;
use super::compare::{pairs, values};
use super::failure::{FileError, Result};
use super::scaled::{Hints, Weight, Weights};
use super::select::Selection;

/// How to inspect a checkpoint. The default describes its tensors, and tries no conversion.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InspectOptions {
    /// The conversions whose size and error to foretell.
    pub schemes: Vec<Conversion>,
    /// Which tensors those convert, as in [`quantize`](super::quantize) and [`cast`](super::cast).
    pub selection: Selection,
    /// Whether to count each tensor's values by their binade, which takes longer.
    pub histogram: bool,
    /// Keys of the config that are unknown here, and that you know to change no value.
    pub ignore_key: Vec<String>,
}

/// Describes each tensor of the safetensors file or model's folder `input`, with any scales applied, and writes nothing.
///
/// For each scheme it gives the bytes and the error that [`compare`](super::compare) would find after the conversion.
///
/// ```
/// use everyfloat::checkpoint::{self, InspectOptions, Silent};
/// use everyfloat::{Format, ScaledFormat};
///
/// let mut options = InspectOptions::default();
/// options.schemes = vec![ScaledFormat::FP8_CHANNEL.into(), Format::F8E5M2.into()];
/// let inspection = checkpoint::inspect("samples/tiny.safetensors", &options, &Silent)?;
/// let [scaled, plain] = [0, 1].map(|scheme| inspection.schemes[scheme].changed().snr_db());
/// assert!(scaled > plain);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn inspect(input: impl AsRef<Path>, options: &InspectOptions, progress: &dyn Progress) -> Result<Inspection> {
    run(input.as_ref(), options, progress)
}

fn run(input: &Path, options: &InspectOptions, progress: &dyn Progress) -> Result<Inspection> {
    let mut model = Weights::read_as(input, None, Hints { dialect: None, ignored: &options.ignore_key })?;
    let warnings = options.selection.check(&Vec::from_iter(model.weights().iter().map(Weight::name)))?;
    let bytes: u64 = model.weights().iter().map(Weight::stored_bytes).sum();
    progress.start(Some(bytes.saturating_mul(1 + options.schemes.len() as u64)));

    // The report has the tensors in the order that people count in, and `order` has their numbers in the model.
    let numbers: HashMap<_, _> = model.weights().iter().map(|it| (it.shard(), it.name())).zip(0..).collect();
    let (mut order, mut tensors) = (Vec::<usize>::new(), Vec::new());
    for pair in pairs::pair(std::slice::from_ref(&model)) {
        let weight = pair.weights[0].expect("there is one side");
        order.push(numbers[&(weight.shard(), weight.name())]);
        let magnitudes = Magnitudes::of(&model, weight, options.histogram, progress)?;
        let (name, storage) = (pair.name.into(), values::storage(weight));
        tensors.push(TensorInspection { name, place: pair.place, storage, magnitudes });
    }

    let foretell = |&scheme: &Conversion| match forecast::of(&mut model, scheme, &options.selection, progress) {
        Ok(all) => Ok(Forecast { scheme, tensors: order.iter().map(|&number| all[number]).collect(), refusal: None }),
        Err(FileError::Failed(why)) => Ok(Forecast { scheme, tensors: Vec::new(), refusal: Some(why.into()) }),
        Err(error) => Err(error),
    };
    Ok(Inspection { tensors, schemes: options.schemes.iter().map(foretell).collect::<Result<_>>()?, warnings })
}
