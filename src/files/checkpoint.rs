//! A checkpoint: one safetensors file, or a folder of them with indexes and other files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::index::{Index, is_index};
use super::{FileError, Input, OutputFile, OutputFolder, Progress, Result, Shard, ShardPlan, Sink};
use super::{chunks, staging};

/// Records of where a folder came from. They describe the old weights, and Git's hold a copy.
const BOOKKEEPING: [&str; 2] = [".git", ".cache"];

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

fn is_shard(path: &Path) -> bool {
    has_extension(path, "safetensors")
}

/// A checkpoint whose headers and indexes have all been read and checked.
#[derive(Debug)]
pub struct Checkpoint {
    path: PathBuf,
    is_folder: bool,
    shards: Vec<Shard>,
    indexes: Vec<Index>,
    /// The other files, by their paths within the folder, with their lengths.
    others: Vec<(PathBuf, u64)>,
    /// Files that are to have this text, or to be left out, in place of a copy.
    replaced: Vec<(PathBuf, Option<String>)>,
}

impl Checkpoint {
    /// Reads a safetensors file, or a folder and its subfolders, following symbolic links. If
    /// `output`, where a result is to go, lies in the folder, it is no part of the checkpoint.
    pub fn read(path: &Path, output: Option<&Path>) -> Result<Self> {
        let (shards, indexes, others, replaced) = Default::default();
        let mut this = Self { path: path.into(), is_folder: path.is_dir(), shards, indexes, others, replaced };
        if !this.is_folder {
            this.shards.push(Shard::read(path)?);
            return Ok(this);
        }
        let mut indexes = Vec::new();
        for (name, len) in list(path, output)? {
            if is_shard(&name) {
                this.shards.push(Shard::read(&path.join(name))?);
            } else if is_index(&name) {
                indexes.push(name);
            } else {
                this.others.push((name, len));
            }
        }
        for name in indexes {
            this.indexes.push(Index::read(path, name, &this.shards)?);
        }
        if this.shards.is_empty() {
            return Err(FileError::unsupported(path, "the folder holds no .safetensors file"));
        }
        Ok(this)
    }

    /// The safetensors files, in order of their paths.
    pub fn shards(&self) -> &[Shard] {
        &self.shards
    }

    /// The files that are neither shards nor indexes, by their paths within the folder.
    pub fn other_files(&self) -> impl ExactSizeIterator<Item = &Path> {
        self.others.iter().map(|(name, _)| name.as_path())
    }

    /// Has [`write`](Self::write) give a folder's file `name` this text, or leave the file out.
    pub(super) fn replace_file(&mut self, name: PathBuf, text: Option<String>) {
        self.others.retain(|(other, _)| *other != name);
        self.replaced.push((name, text));
    }

    /// Writes a checkpoint of the same structure at `path`, whole or not at all.
    ///
    /// `plans` has one plan for each shard. `fill` gets each shard's number and its new file,
    /// whose header is written. It writes the tensors and reports the bytes of the old ones to
    /// `progress`. Indexes are rewritten to match and other files are copied.
    pub fn write(
        &self,
        path: &Path,
        replace: bool,
        plans: &[ShardPlan],
        progress: &dyn Progress,
        mut fill: impl FnMut(usize, &Sink) -> Result<()>,
    ) -> Result<()> {
        assert_eq!(plans.len(), self.shards.len(), "each shard needs a plan");
        let tensors = self.shards.iter().flat_map(Shard::tensors).map(|tensor| tensor.byte_len);
        let total = tensors.chain(self.others.iter().map(|&(_, len)| len)).sum();
        let mut write_shard = |number: usize, sink: &Sink| {
            sink.reserve(plans[number].byte_len())?;
            sink.write_at(0, plans[number].header())?;
            fill(number, sink)
        };

        if !self.is_folder {
            let output = OutputFile::create(path, &self.path, replace)?;
            progress.start(Some(total));
            write_shard(0, output.sink())?;
            return output.finish();
        }

        let output = self.create_folder(path, replace)?;
        progress.start(Some(total));
        // The copies come first: an unreadable one is then found before the long work.
        for (name, len) in &self.others {
            let input = Input::open(&self.path.join(name))?;
            chunks::copy(&input, &output.create_file(name)?, *len, progress)?;
        }
        for (name, text) in &self.replaced {
            if let Some(text) = text {
                output.create_file(name)?.write_at(0, text.as_bytes())?;
            }
        }
        for index in &self.indexes {
            output.create_file(&index.name)?.write_at(0, index.rewrite(plans).as_bytes())?;
        }
        for (number, shard) in self.shards.iter().enumerate() {
            let name = shard.path().strip_prefix(&self.path).expect("shards lie in the folder");
            write_shard(number, &output.create_file(name)?)?;
        }
        output.finish()
    }

    fn create_folder(&self, path: &Path, replace: bool) -> Result<OutputFolder> {
        let others: HashSet<&Path> = self.other_files().chain(self.replaced.iter().map(|(name, _)| &**name)).collect();
        let inputs = (others.iter().map(|name| self.path.join(name)))
            .chain(self.indexes.iter().map(|index| self.path.join(&index.name)))
            .chain(self.shards.iter().map(|shard| shard.path().into()))
            .chain([self.path.clone()]);
        // Beside what this run writes again, only the shards and indexes next to its own may go.
        let homes: HashSet<_> =
            (self.shards.iter()).filter_map(|shard| shard.path().strip_prefix(&self.path).ok()?.parent()).collect();
        OutputFolder::create(path, inputs, replace, |name| {
            let at_home = name.parent().is_some_and(|parent| homes.contains(parent));
            others.contains(name) || at_home && (is_shard(name) || is_index(name))
        })
    }
}

/// Every file under `folder` but outside `output`, by relative path, with its length.
fn list(folder: &Path, output: Option<&Path>) -> Result<Vec<(PathBuf, u64)>> {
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
            files.push((name.into(), entry.metadata().map_err(failed)?.len()));
        }
    }
    Ok(files)
}
