//! How far one checkpoint's values lie from another's, tensor by tensor, with any scales applied.

mod arrays;
pub(super) mod difference;
pub(super) mod pairs;
pub(super) mod report;
pub(super) mod values;

use std::path::Path;
use std::sync::{Mutex, PoisonError};

pub use self::arrays::Numbers;
pub use self::difference::Difference;
use self::difference::Run;
pub use self::report::{Comparison, TensorComparison};
pub use self::values::Storage;
use self::values::{DoubleReader, Scratch};
use super::chunks::{Progress, advance};
use super::failure::{FileError, Result};
use super::scaled::{Hints, Weight, Weights};
use super::select::Selection;
use crate::array::Workers;
use crate::error::ErrorKind;

/// How to compare two checkpoints. The default compares every tensor.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompareOptions {
    /// Which tensors to compare.
    pub selection: Selection,
    /// Keys of either config that are unknown here, and that you know to change no value.
    pub ignore_key: Vec<String>,
}

/// Compares the safetensors file or model's folder `b` with the reference `a`.
///
/// Tensors are matched by name, and their scales are applied. It is an error if none can be compared. The
/// [module's example](crate::checkpoint) shows a call.
pub fn compare(
    a: impl AsRef<Path>,
    b: impl AsRef<Path>,
    options: &CompareOptions,
    progress: &dyn Progress,
) -> Result<Comparison> {
    run(a.as_ref(), b.as_ref(), options, progress)
}

fn run(
    a: &Path,
    b: &Path,
    CompareOptions { selection, ignore_key }: &CompareOptions,
    progress: &dyn Progress,
) -> Result<Comparison> {
    let read =
        |path| Weights::read_as(path, None, Hints { dialect: None, ignored: ignore_key }).map(Weights::without_markers);
    let (mut a, mut b) = (read(a)?, read(b)?);
    a.split_like(&b);
    b.split_like(&a);
    let models = [a, b];
    let mut pairs = pairs::pair(&models);
    let warnings = selection.check(&Vec::from_iter(pairs.iter().map(|pair| pair.name)))?;
    pairs.retain(|pair| selection.contains(pair.name));
    if !pairs.iter().filter_map(pairs::Pair::comparable).any(|[a, _]| a.values() > 0) {
        let first = |side: usize| pairs.iter().find_map(|pair| pair.weights[side]);
        let [a, b] =
            [0, 1].map(|side| first(side).map_or("none".into(), |it| format!("'{}' {:?}", it.name(), it.shape())));
        let why = "there is nothing to compare: no selected tensor with values has one name and shape in both";
        return Err(FileError::new(ErrorKind::Mismatch, format!("{why}. The first in A is {a}, and in B {b}")));
    }

    progress.start(Some(pairs.iter().filter_map(pairs::Pair::comparable).flatten().map(Weight::stored_bytes).sum()));
    let spare = Mutex::default();
    let compare = |pair: pairs::Pair| {
        let difference = pair.comparable().map(|weights| measure(&models, weights, &spare, progress)).transpose()?;
        let [a, b] = pair.weights.map(|weight| weight.map(values::storage));
        Ok(TensorComparison { name: pair.name.into(), place: pair.place, a, b, difference })
    };
    Ok(Comparison::new(pairs.into_iter().map(compare).collect::<Result<_>>()?, warnings))
}

/// The runs depend on the tensors alone and are summed in order, whichever thread took each.
fn measure(
    models: &[Weights; 2],
    [a, b]: [&Weight; 2],
    spare: &Mutex<Vec<(Run, Scratch)>>,
    progress: &dyn Progress,
) -> Result<Difference> {
    let readers = [DoubleReader::open(&models[0], a)?, DoubleReader::open(&models[1], b)?];
    let spare = || spare.lock().unwrap_or_else(PoisonError::into_inner);
    let measure_run = |parts: &mut Vec<(u64, Difference)>, (start, count): (u64, usize)| {
        let (mut run, mut scratch) = spare().pop().unwrap_or_default();
        readers[0].read(start, count, &mut run.a, &mut scratch)?;
        readers[1].read(start, count, &mut run.b, &mut scratch)?;
        parts.push((start, run.measure(readers[1].range(start, count, &mut scratch)?)));
        spare().push((run, scratch));
        advance(progress, a.stored_in((start, count)) + b.stored_in((start, count)))
    };
    let (runs, mut parts) = (if a.quick_strip() > b.quick_strip() { a.runs() } else { b.runs() }, Vec::new());
    Workers::PARALLEL.run(runs, measure_run, |own| parts.extend(own))?;
    parts.sort_by_key(|&(start, _)| start);
    Ok(parts.into_iter().map(|(_, part)| part).fold(Difference::NONE, Difference::and))
}
