//! A checkpoint as its model sees it: one weight for each tensor, or for a tensor and its scales.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::account::{self, is_narrow};
use super::declaration::{Declared, Hints, is_marker};
use super::reader::WeightReader;
use super::recognise::Folder;
use super::weight::{Part, Weight, is_narrow_float};
use crate::checkpoint::failure::{FileError, Result};
use crate::checkpoint::index;
use crate::checkpoint::safetensors::Shard;
use crate::checkpoint::select::Selection;
use crate::checkpoint::shards::Checkpoint;
use crate::error::ErrorKind;
use crate::message::{Mention, Message};

/// A checkpoint, scaled or not, in which everything is accounted for.
#[derive(Debug)]
pub struct Weights {
    pub(super) checkpoint: Checkpoint,
    pub(super) weights: Vec<Weight>,
}

impl Weights {
    /// Reads the headers of a safetensors file or a folder. A missing or misshapen scale is an error, and
    /// so is a scale, marker or config key of an unknown dialect.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_as(path, None, Hints::default())
    }

    /// As [`read`](Self::read), leaving out an `output` that lies within, and with the user's `hints`.
    pub(in crate::checkpoint) fn read_as(path: &Path, output: Option<&Path>, hints: Hints) -> Result<Self> {
        Self::of(Checkpoint::read(path, output)?, hints)
    }

    pub(super) fn of(checkpoint: Checkpoint, hints: Hints) -> Result<Self> {
        Ok(Self { weights: find_weights(&checkpoint, hints)?, checkpoint })
    }

    /// The files.
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// The weights, shard by shard. Names repeat only where shards hold different models.
    pub fn weights(&self) -> &[Weight] {
        &self.weights
    }

    /// Opens the files that hold one of these weights.
    pub fn open<'a>(&self, weight: &'a Weight) -> Result<WeightReader<'a>> {
        WeightReader::open(self.checkpoint.shards(), weight)
    }

    /// Leaves out the tensors that only say how a module is quantized.
    pub(in crate::checkpoint) fn without_markers(mut self) -> Self {
        self.weights.retain(|weight| !is_marker(weight.name()));
        self
    }

    pub(super) fn path(&self, weight: &Weight) -> &Path {
        self.checkpoint.shards()[weight.shard()].path()
    }

    pub(super) fn home(&self, weight: &Weight) -> &Path {
        home(&self.checkpoint.shards()[weight.shard()])
    }
}

/// Stops a job that knows nothing of scales, unless its `selection` leaves every scaled tensor alone.
pub(in crate::checkpoint) fn refuse_scaled(checkpoint: &Checkpoint, selection: &Selection) -> Result<()> {
    let weights = find_weights(checkpoint, Hints::default()).map_err(|error| match error {
        FileError::Failed(error) => {
            let message = Message::from(error) + ". A cast applies no scales, and " + Mention::Command("dequantize");
            FileError::new(ErrorKind::Unsupported, message + " refuses this too")
        }
        error => error,
    })?;
    let mut selected = weights.iter().filter(|weight| weight.parts().any(|part| selection.contains(&part.tensor.name)));
    match selected.find_map(|weight| Some((weight, weight.scaled_format()?))) {
        None => Ok(()),
        Some((weight, format)) => {
            let why = format!("tensor '{}' is quantized to {format}. A cast applies no scales, so run ", weight.name);
            let message = Message::from(why) + Mention::Command("dequantize") + " first";
            Err(FileError::unsupported(checkpoint.shards()[weight.shard()].path(), message))
        }
    }
}

/// The folder that holds a shard. Each folder is a model of its own.
fn home(shard: &Shard) -> &Path {
    shard.path().parent().unwrap_or(Path::new(""))
}

/// Whether loaders pair this file with the config beside it, as they do `model` and `model-00001-of-00002`.
fn has_model_name(shard: &Shard) -> bool {
    let stem = shard.path().file_stem().unwrap_or_default().to_string_lossy();
    let stem = stem.trim_start_matches("diffusion_pytorch_");
    stem == "model" || stem.starts_with("model-") && stem.contains("-of-") || is_mistrals(shard.path())
}

/// Whether this file is in Mistral's own layout, which goes with params.json.
pub(super) fn is_mistrals(path: &Path) -> bool {
    path.file_name().unwrap_or_default().to_string_lossy().starts_with("consolidated")
}

fn find_weights(checkpoint: &Checkpoint, hints: Hints) -> Result<Vec<Weight>> {
    let (shards, is_folder) = (checkpoint.shards(), checkpoint.path().is_dir());
    let mut homes = BTreeMap::<_, Vec<_>>::new();
    for (number, shard) in shards.iter().enumerate() {
        homes.entry(home(shard)).or_default().push(number);
    }
    let mut weights = Vec::new();
    for (home, members) in homes {
        let has_config = is_folder || has_model_name(&shards[members[0]]);
        weights.extend(read_folder(shards, &members, has_config.then_some(home), hints)?);
    }
    if !is_folder {
        check_alone(checkpoint.path(), &weights)?;
    }
    weights.sort_by_key(Weight::shard);
    Ok(weights)
}

/// The weights in the shards `members`, which are one model, with its configs in `home` if it has any.
fn read_folder(shards: &[Shard], members: &[usize], home: Option<&Path>, hints: Hints) -> Result<Vec<Weight>> {
    let tensors = members.iter().flat_map(|&shard| shards[shard].tensors().iter().map(move |tensor| (shard, tensor)));
    let parts = Vec::from_iter(tensors.map(|(shard, tensor)| Part { shard, tensor: tensor.clone() }));

    // Without a narrow tensor, a declaration is left over from other weights, and has nothing to apply to.
    let declared = if parts.iter().any(|part| is_narrow(&part.tensor)) {
        Declared::read((shards, members), &parts, home, hints)?
    } else {
        Declared::default()
    };

    let folder = Folder::new(shards, members, &declared);
    let mut found = parts.into_iter().map(|part| folder.recognise(part)).collect::<Result<Vec<_>>>()?;
    let key = |part: &Part| (part.shard, part.tensor.name.clone());
    let scales: HashSet<_> = found.iter().flat_map(|weight| weight.parts().skip(1)).map(key).collect();
    let fault = |weight: &Weight, why: &str| {
        Err(FileError::invalid(shards[weight.shard()].path(), format!("tensor '{}' {why}", weight.name)))
    };
    if let Some(weight) = found.iter().find(|it| it.scaling.is_some() && scales.contains(&key(&it.data))) {
        return fault(weight, "is a scale with a scale, as in no known dialect");
    }
    found.retain(|weight| !scales.contains(&key(&weight.data)));
    let mut names = HashSet::new();
    if let Some(weight) = found.iter().find(|weight| !names.insert((weight.shard(), weight.name()))) {
        return fault(weight, "is stored twice, in different forms");
    }
    if let Some((said, weight)) = declared.contradiction(&found, hints.ignored) {
        let format = weight.scaled_format().expect("only a scaled weight is described");
        return fault(weight, &format!("is {format} {:?}, but is declared with {said}", weight.shape));
    }
    account::check_plain(&folder, &found).map(|()| found)
}

/// Checks that an index beside the file `path` does not put a scale of its `weights` in another shard.
fn check_alone(path: &Path, weights: &[Weight]) -> Result<()> {
    let mut narrow = weights.iter().filter(|it| it.scaling.is_none() && is_narrow_float(&it.data.tensor)).peekable();
    let others = narrow.peek().map(|_| index::other_tensors(path)).unwrap_or_default();
    narrow.try_for_each(|Weight { name, data, .. }| {
        let mut namesakes = others.range(name.clone()..).take_while(|(other, _)| other.starts_with(name));
        let Some((scale, file)) = namesakes.find(|(other, _)| account::is_quantizers(&other[name.len()..])) else {
            return Ok(());
        };
        let dtype = data.tensor.dtype;
        let message = format!(
            "tensor '{name}' is {dtype}, but it has no scale in this file: '{scale}' is in {file}, so name their folder"
        );
        Err(FileError::invalid(path, message))
    })
}
