//! The index of a sharded checkpoint: which file holds each tensor, and their total size.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use serde_json::{Map, Value};

use super::failure::{FileError, Result};
use super::safetensors::{Shard, ShardPlan};

/// Whether a file is an index, as `model.safetensors.index.json` and
/// `diffusion_pytorch_model.safetensors.index.fp16.json` are.
pub(super) fn is_index(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.contains(".safetensors.index.") && name.ends_with(".json")
}

#[derive(Debug)]
pub(super) struct Index {
    /// The path within the folder.
    pub(super) name: PathBuf,
    /// Everything but `weight_map`.
    rest: Map<String, Value>,
    weight_map: BTreeMap<String, String>,
    /// Each file as the index spells it, with its number among the checkpoint's shards.
    files: Vec<(String, usize)>,
}

impl Index {
    /// Reads the index `name` in `folder`, and checks that `shards` hold all that it lists.
    pub(super) fn read(folder: &Path, name: PathBuf, shards: &[Shard]) -> Result<Self> {
        let path = folder.join(&name);
        let invalid = |why: String| FileError::invalid(&path, why);
        let (rest, weight_map) = parse(&path)?;
        let numbers: HashMap<PathBuf, usize> = shards.iter().map(|shard| without_dots(shard.path())).zip(0..).collect();
        let mut files = Vec::new();
        let mut held = HashSet::new();
        for file in weight_map.values().collect::<BTreeSet<_>>() {
            let Some(&number) = numbers.get(&without_dots(&path.with_file_name(file))) else {
                return Err(invalid(format!(
                    "it lists '{file}', but the folder has no such safetensors file; \
                     download the missing shard"
                )));
            };
            held.extend(shards[number].tensors().iter().map(|tensor| (&tensor.name, file)));
            files.push((file.clone(), number));
        }
        if let Some((tensor, file)) = weight_map.iter().find(|entry| !held.contains(entry)) {
            return Err(invalid(format!("it lists tensor '{tensor}' in '{file}', which lacks it")));
        }
        Ok(Self { name, rest, weight_map, files })
    }

    pub(super) fn lists(&self, shard: usize) -> bool {
        self.files.iter().any(|&(_, number)| number == shard)
    }

    /// The text of the index for the shards that `plans` describe.
    pub(super) fn rewrite(&self, plans: &[ShardPlan]) -> String {
        let mut weight_map = BTreeMap::new();
        let mut total_size = 0;
        for (file, number) in &self.files {
            for tensor in plans[*number].tensors() {
                // Of two copies of a tensor, the one that was listed stays listed.
                if self.weight_map.get(&tensor.name).is_none_or(|listed| listed == file) {
                    weight_map.insert(&tensor.name, file);
                    total_size += tensor.byte_len;
                }
            }
        }
        let mut index = Value::Object(self.rest.clone());
        if !index["metadata"].is_object() {
            index["metadata"] = Map::new().into();
        }
        index["metadata"]["total_size"] = total_size.into();
        index["weight_map"] = serde_json::json!(weight_map);
        format!("{index:#}\n")
    }
}

/// An index's `weight_map`, after the rest of it.
fn parse(path: &Path) -> Result<(Map<String, Value>, BTreeMap<String, String>)> {
    let invalid = |why: String| FileError::invalid(path, why);
    let text = fs::read_to_string(path).map_err(FileError::io("read", path))?;
    let mut rest: Map<String, Value> = serde_json::from_str(text.trim_start_matches('\u{FEFF}'))
        .map_err(|error| invalid(format!("bad JSON: {error}")))?;
    let weight_map = rest.shift_remove("weight_map").ok_or_else(|| invalid("no weight_map".into()))?;
    Ok((rest, serde_json::from_value(weight_map).map_err(|error| invalid(format!("bad weight_map: {error}")))?))
}

/// The tensors that lie in other files than `shard`, with those files, by a sound index beside it that lists it.
pub(super) fn other_tensors(shard: &Path) -> BTreeMap<String, String> {
    let is_own = |file: &String| shard.file_name() == Path::new(file).file_name();
    let beside = fs::read_dir(shard.with_file_name(".")).into_iter().flatten().flatten().map(|entry| entry.path());
    let maps = beside.filter(|path| is_index(path) && path.is_file()).filter_map(|path| Some(parse(&path).ok()?.1));
    maps.filter(|map| map.values().any(is_own)).flatten().filter(|(_, file)| !is_own(file)).collect()
}

/// The shards that the index `name` in `folder` lists, by their paths within the folder. An unsound index lists none.
pub(super) fn listed_shards(folder: &Path, name: &Path) -> Vec<PathBuf> {
    let files = parse(&folder.join(name)).unwrap_or_default().1.into_values();
    files.map(|file| without_dots(&name.with_file_name(file))).collect()
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}
