//! Finding the files of a model's folder, and noticing those that it lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::failure::{FileError, Result};
use super::input::Stamp;
use super::signature::has_extension;
use super::staging;

/// Records of where a folder came from. They describe the old weights, and Git's hold a copy.
const BOOKKEEPING: [&str; 2] = [".git", ".cache"];

/// What downloaders add to the name of a file until it is whole.
const UNFINISHED: [&str; 5] = ["crdownload", "part", "download", "incomplete", "aria2"];

pub(super) fn is_shard(path: &Path) -> bool {
    has_extension(path, "safetensors")
}

/// Whether `folder` is where Hugging Face's cache keeps the revisions of one model.
fn is_cache_entry(folder: &Path) -> bool {
    let is_named = folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"models--"));
    folder.join("snapshots").is_dir() && (is_named || folder.join("blobs").is_dir())
}

/// The model that `path` stands for: itself, or for an entry of the cache its main or only snapshot.
pub(super) fn model_path(path: &Path) -> Result<PathBuf> {
    if !is_cache_entry(path) {
        return Ok(path.into());
    }
    let folder = path.join("snapshots");
    let entries = fs::read_dir(&folder).map_err(FileError::io("read", &folder))?;
    let snapshots = BTreeSet::from_iter(entries.flatten().map(|entry| entry.path()).filter(|path| path.is_dir()));
    let main = fs::read_to_string(path.join("refs/main")).ok().map(|revision| folder.join(revision.trim()));
    let chosen = main.and_then(|main| snapshots.get(&main)).or(snapshots.first().filter(|_| snapshots.len() == 1));
    chosen.cloned().ok_or_else(|| {
        let example = snapshots.first().unwrap_or(&folder).display();
        FileError::unsupported(path, format!("this cache has no main revision; name a snapshot, as in {example}"))
    })
}

/// Every file under `folder` but outside `output`, by relative path.
pub(super) fn list(folder: &Path, output: Option<&Path>) -> Result<Vec<(PathBuf, Stamp)>> {
    let output = output.and_then(|path| staging::resolve(path).ok());
    let is_skipped = |entry: &DirEntry| {
        let is_output = || output.is_some() && entry.path().canonicalize().ok() == output;
        BOOKKEEPING.iter().any(|name| entry.file_name() == *name)
            // macOS keeps a file's attributes in `._NAME`, in archives and on foreign disks.
            || entry.file_name().as_encoded_bytes().starts_with(b"._")
            || staging::is_staged(entry.file_name())
            || entry.file_type().is_dir() && !entry.path_is_symlink() && is_output()
    };
    let failed = |error: walkdir::Error| {
        let path = error.path().unwrap_or(folder).to_owned();
        match error.into_io_error() {
            Some(error) => FileError::io("read", &path)(error),
            None => FileError::invalid(&path, "this link leads to a folder that contains it"),
        }
    };
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name();
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(|entry| !is_skipped(entry)) {
        let entry = entry.map_err(failed)?;
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(folder).expect("the walk starts at the folder");
            files.push((name.into(), Stamp::of(&entry.metadata().map_err(failed)?)));
        } else if is_cache_entry(entry.path()) {
            let message = format!("it holds a Hugging Face cache; name one model, as in {}", entry.path().display());
            return Err(FileError::unsupported(folder, message));
        }
    }
    Ok(files)
}

/// Checks that no series of `shards`, named as `model-00001-of-00003.safetensors` is, has a gap, and that no shard's
/// download is unfinished among the `others`.
pub(super) fn check_whole<'a>(
    shards: impl Iterator<Item = &'a Path>,
    mut others: impl Iterator<Item = PathBuf>,
) -> Result<()> {
    let mut series = BTreeMap::<_, (&Path, BTreeSet<u64>)>::new();
    for path in shards {
        if let Some((before, number, total, after)) = path.file_name().and_then(|name| numbered(name.to_str()?)) {
            series.entry((path.parent(), before, total, after)).or_insert((path, BTreeSet::new())).1.insert(number);
        }
    }
    for ((_, _, total, _), (path, held)) in series {
        // Some writers count from 0.
        let first = u64::from(!held.contains(&0));
        if let Some(missing) = (0..total).map(|place| first + place).find(|number| !held.contains(number)) {
            let why = format!("shard {missing} of {total} is missing beside it; download it, or name a single file");
            return Err(FileError::invalid(path, why));
        }
    }
    let is_unfinished = |path: &PathBuf| {
        UNFINISHED.iter().any(|extension| has_extension(path, extension)) && is_shard(&path.with_extension(""))
    };
    others.find(is_unfinished).map_or(Ok(()), |path| {
        Err(FileError::invalid(&path, "this is an unfinished download; finish it, or delete it if the model is whole"))
    })
}

/// The path that a shard would have if its model were one file: `model-00001-of-00003.safetensors` and
/// `model.safetensors.index.json` both belong to `model.safetensors`.
pub(super) fn unsharded(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(match (name.split_once(".safetensors.index."), numbered(&name)) {
        // The index of a variant such as `fp16` has that word after its own.
        (Some((model, rest)), _) => format!("{model}.{}safetensors", rest.trim_end_matches("json")),
        (_, Some((before, _, _, after))) => format!("{}{after}", before.trim_end_matches(['-', '_', '.'])),
        _ => return path.into(),
    })
}

/// Splits a name around its `-NUMBER-of-TOTAL`.
fn numbered(name: &str) -> Option<(&str, u64, u64, &str)> {
    let (start, end) = name.rsplit_once("-of-")?;
    let before = start.trim_end_matches(|c: char| c.is_ascii_digit());
    let after = end.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((before, start[before.len()..].parse().ok()?, end[..end.len() - after.len()].parse().ok()?, after))
}
