//! How far one checkpoint's values lie from another's, tensor by tensor, with any scales applied.

mod arrays;
mod difference;
mod pairs;
mod values;

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

pub use self::arrays::{Numbers, compare_arrays};
pub use self::difference::Difference;
use self::difference::Run;
pub use self::values::Storage;
use self::values::{Scratch, Source};
use super::chunks::{Progress, advance};
use super::failure::{FileError, Result};
use super::scaled::{Weight, Weights};
use super::select::Selection;
use crate::error::ErrorKind;
use crate::message::Message;
use crate::vector::in_default_state;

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

/// What [`compare_files`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The selected tensors by name, with numbers in order of their values.
    pub tensors: Vec<TensorComparison>,
    /// Globs that matched nothing.
    pub warnings: Vec<Message>,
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
}

/// Compares the safetensors file or folder `b` with the reference `a`, on the threads of rayon's
/// current pool. No figure depends on their number.
pub fn compare_files(a: &Path, b: &Path, selection: &Selection, progress: &dyn Progress) -> Result<Comparison> {
    let (mut a, mut b) = (Weights::read(a)?.without_markers(), Weights::read(b)?.without_markers());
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
    Ok(Comparison { tensors: pairs.into_iter().map(compare).collect::<Result<_>>()?, warnings })
}

/// The runs depend on the tensors alone and are summed in order, whichever thread took each.
fn measure(
    models: &[Weights; 2],
    [a, b]: [&Weight; 2],
    spare: &Mutex<Vec<(Run, Scratch)>>,
    progress: &dyn Progress,
) -> Result<Difference> {
    let sources = [Source::open(&models[0], a)?, Source::open(&models[1], b)?];
    let spare = || spare.lock().unwrap_or_else(PoisonError::into_inner);
    let measure_run = |(start, count): (u64, usize)| {
        let (mut run, mut scratch) = spare().pop().unwrap_or_default();
        sources[0].read(start, count, &mut run.a, &mut scratch)?;
        sources[1].read(start, count, &mut run.b, &mut scratch)?;
        let difference = run.measure(sources[1].range(start, count, &mut scratch)?);
        spare().push((run, scratch));
        advance(progress, a.stored_in((start, count)) + b.stored_in((start, count)))?;
        Ok((start, difference))
    };
    let runs = if a.quick_strip() > b.quick_strip() { a.runs() } else { b.runs() };
    let mut parts = runs.par_bridge().map(|run| in_default_state(|| measure_run(run))).collect::<Result<Vec<_>>>()?;
    parts.sort_by_key(|&(start, _)| start);
    Ok(parts.into_iter().map(|(_, part)| part).fold(Difference::NONE, Difference::and))
}
