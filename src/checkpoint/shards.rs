//! A checkpoint: one safetensors file, or a folder of them with indexes and other files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::chunks::{self, Progress};
use super::failure::{FileError, Result};
use super::index::{self, Index, is_index};
use super::input::{Input, Stamp};
use super::listing::{self, is_shard};
use super::output::{self, OutputFile, Sink};
use super::output_folder::OutputFolder;
use super::safetensors::{Shard, ShardPlan};
use super::signature::FileKind;

/// A checkpoint whose headers and indexes have all been read and checked.
#[derive(Debug)]
pub struct Checkpoint {
    path: PathBuf,
    is_folder: bool,
    shards: Vec<Shard>,
    indexes: Vec<Index>,
    /// The other files, by their paths within the folder.
    others: Vec<(PathBuf, Stamp)>,
    /// Files that are to have this text, or to be left out, in place of a copy.
    replaced: Vec<(PathBuf, Option<String>)>,
}

impl Checkpoint {
    /// Reads a safetensors file, or a folder and its subfolders, following symbolic links. A model's folder in
    /// Hugging Face's cache stands for its snapshot. If `output`, where a result is to go, lies in the folder, it is no
    /// part of the checkpoint.
    pub fn read(path: &Path, output: Option<&Path>) -> Result<Self> {
        if is_index(path) {
            return Err(FileError::unsupported(path, "this is an index; name its folder instead"));
        }
        let path = &listing::model_path(path)?;
        let (shards, indexes, others, replaced) = Default::default();
        let mut this = Self { path: path.into(), is_folder: path.is_dir(), shards, indexes, others, replaced };
        if !this.is_folder {
            this.shards.push(Shard::read(path)?);
            return match output.filter(|output| !is_shard(output) && !output::is_stream(output)) {
                Some(output) => {
                    let message = "the input is one checkpoint file, so the output's name must end in .safetensors";
                    Err(FileError::unsupported(output, message))
                }
                None => Ok(this),
            };
        }
        let mut indexes = Vec::new();
        for (name, stamp) in listing::list(path, output)? {
            if is_shard(&name) {
                this.shards.push(Shard::read(&path.join(name))?);
            } else if is_index(&name) {
                indexes.push(name);
            } else {
                this.others.push((name, stamp));
            }
        }
        for name in indexes {
            this.indexes.push(Index::read(path, name, &this.shards)?);
        }
        if this.shards.is_empty() {
            let instead = this.other_container().unwrap_or_default();
            return Err(FileError::unsupported(path, format!("the folder holds no .safetensors file{instead}")));
        }
        let is_unlisted = |&(number, _): &(usize, _)| !this.indexes.iter().any(|index| index.lists(number));
        let unlisted = this.shards.iter().enumerate().filter(is_unlisted).map(|(_, shard)| shard.path());
        listing::check_whole(unlisted, this.other_files().map(|name| path.join(name)))?;
        Ok(this)
    }

    /// Names the largest of the other files whose kind is known, as the end of a sentence.
    fn other_container(&self) -> Option<String> {
        let known = self.others.iter().filter_map(|(name, stamp)| {
            let start = Input::reopen(&self.path.join(name), *stamp).ok()?.peek(stamp.len).ok()?;
            Some((stamp.len, name, FileKind::of_named(name, &start)?))
        });
        let (_, name, kind) = known.max_by_key(|&(len, ..)| len)?;
        Some(format!(", but '{}': {}", name.display(), kind.explained()))
    }

    /// The file or folder that was read.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Leaves some shards out of a folder, with the indexes that list them.
    pub(super) fn leave_out(&mut self, is_left_out: impl Fn(&Path) -> bool) -> Result<()> {
        let goes =
            |index: &Index| (self.shards.iter().zip(0..)).any(|(it, n)| is_left_out(it.path()) && index.lists(n));
        let names = Vec::from_iter(self.indexes.drain(..).filter(|index| !goes(index)).map(|index| index.name));
        self.shards.retain(|shard| !is_left_out(shard.path()));
        self.indexes =
            names.into_iter().map(|name| Index::read(&self.path, name, &self.shards)).collect::<Result<_>>()?;
        Ok(())
    }

    pub(super) fn shards_mut(&mut self) -> &mut [Shard] {
        &mut self.shards
    }

    /// A shard's path within the folder.
    fn name<'a>(&self, shard: &'a Shard) -> &'a Path {
        shard.path().strip_prefix(&self.path).expect("shards lie in the folder")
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
    /// `progress`. Indexes are rewritten to match and other files are copied. Before the result gets its name,
    /// `accept` may refuse it. That is given its temporary path, unless it went to a stream.
    pub fn write(
        &self,
        path: &Path,
        replace: bool,
        plans: &[ShardPlan],
        progress: &dyn Progress,
        mut fill: impl FnMut(usize, &Sink) -> Result<()>,
        accept: impl FnOnce(Option<&Path>) -> Result<()>,
    ) -> Result<()> {
        assert_eq!(plans.len(), self.shards.len(), "each shard needs a plan");
        let tensors = self.shards.iter().flat_map(Shard::tensors).map(|tensor| tensor.byte_len);
        let total = tensors.chain(self.others.iter().map(|(_, stamp)| stamp.len)).sum();
        let mut write_shard = |number: usize, sink: &Sink| {
            sink.reserve(plans[number].byte_len())?;
            sink.write_at(0, plans[number].header())?;
            fill(number, sink)
        };

        if !self.is_folder {
            let output = OutputFile::create(path, &self.path, replace)?;
            progress.start(Some(total));
            write_shard(0, output.sink())?;
            accept(output.staged_path())?;
            return output.finish();
        }

        let output = self.create_folder(path, replace)?;
        progress.start(Some(total));
        // The copies come first: an unreadable one is then found before the long work.
        for (name, stamp) in &self.others {
            let input = Input::reopen(&self.path.join(name), *stamp)?;
            chunks::copy((&input, 0), (&output.create_file(name)?, 0), stamp.len, progress)?;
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
            write_shard(number, &output.create_file(self.name(shard))?)?;
        }
        accept(Some(output.staged_path()))?;
        output.finish()
    }

    /// Starts the output folder. Of what is there, only the files that this run writes again may go, and the shards and
    /// indexes of the same models.
    fn create_folder(&self, path: &Path, replace: bool) -> Result<OutputFolder> {
        let indexes = self.indexes.iter().map(|index| index.name.as_path());
        let weights = Vec::from_iter(self.shards.iter().map(|shard| self.name(shard)).chain(indexes));
        let read = self.other_files().chain(self.replaced.iter().map(|(name, _)| name.as_path()));
        let inputs = read.chain(weights.iter().copied()).map(|name| self.path.join(name));
        let rewritten = self.replaced.iter().filter(|(_, text)| text.is_some()).map(|(name, _)| name.as_path());
        let written: HashSet<&Path> = self.other_files().chain(rewritten).collect();
        let models: HashSet<_> = weights.iter().copied().map(listing::unsharded).collect();
        let is_own = |name: &Path| (is_shard(name) || is_index(name)) && models.contains(&listing::unsharded(name));
        OutputFolder::create(path, (&self.path, inputs), replace, |old| {
            let indexes = old.iter().filter(|name| is_index(name) && is_own(name));
            let listed: HashSet<_> = indexes.flat_map(|name| index::listed_shards(path, name)).collect();
            old.iter()
                .position(|&name| !(written.contains(name) || is_own(name) || is_shard(name) && listed.contains(name)))
        })
    }
}
