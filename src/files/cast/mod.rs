//! Casting a file or a folder: which container a path names, and which options apply to it.

mod array;
mod checkpoint;
mod converter;
mod guard;
mod options;

use std::path::Path;

pub(super) use self::options::worst;
pub use self::options::{CastOptions, CastReport, Outcome, TensorReport};
use super::chunks::Progress;
use super::failure::{FileError, Result};
use super::index::is_index;
use super::signature::has_extension;
use crate::error::ErrorKind;
use crate::message::Mention;

/// What kind of file a path names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Container {
    /// A safetensors file, or a folder of them.
    Checkpoint,
    /// A NumPy array.
    Npy,
    /// Elements and nothing else.
    Raw,
}

impl Container {
    /// The container of the input `path`, by its name.
    pub fn of(path: &Path) -> Self {
        if has_extension(path, "safetensors") || is_index(path) || path.is_dir() && path != Path::new("-") {
            Self::Checkpoint
        } else if has_extension(path, "npy") {
            Self::Npy
        } else {
            Self::Raw
        }
    }
}

/// Casts the file or folder `input` to `output`, on the threads of rayon's current pool.
///
/// Whatever can be checked is checked before the work starts, and the output appears only when it
/// is whole. `-` is standard input or output.
pub fn cast_file(input: &Path, output: &Path, options: &CastOptions, progress: &dyn Progress) -> Result<CastReport> {
    let (to, stored) = (options.context.format(), options.stored_format());
    if !stored.holds(to) {
        let why = format!(" cannot hold every value of {to}, so it would round a second time");
        let message = Mention::Value("store", stored.to_string()) + why + checkpoint::suggest_store(to);
        return Err(FileError::new(ErrorKind::Mismatch, message));
    }
    if input != Path::new("-") {
        input.metadata().map_err(FileError::io("read", input))?;
    }
    let (source, target) = (Container::of(input), Container::of(output));
    let is_checkpoint = source == Container::Checkpoint;
    check_options(options, source, if is_checkpoint { source } else { target })?;

    if is_checkpoint {
        checkpoint::cast(input, output, options, progress)
    } else {
        array::cast(input, output, options, progress)
    }
}

fn check_options(options: &CastOptions, source: Container, target: Container) -> Result<()> {
    let (checkpoint, raw) = (source == Container::Checkpoint, source == Container::Raw);
    let option = |name| Mention::Option(name) + " applies";
    let globs = Mention::Option("include") + " and " + Mention::Option("exclude") + " apply";
    let rules = [
        (options.from.is_some() && checkpoint, option("from"), "npy and raw input"),
        (options.from_layout.is_some() && !raw, option("from-layout"), "raw input"),
        (options.count.is_some() && !raw, option("count"), "raw input"),
        (options.layout.is_some() && target != Container::Raw, option("layout"), "raw output"),
        (!options.selection.is_everything() && !checkpoint, globs, "safetensors files and folders"),
    ];
    rules.into_iter().find(|(broken, ..)| *broken).map_or(Ok(()), |(_, subject, scope)| {
        Err(FileError::new(ErrorKind::Mismatch, subject + format!(" only to {scope}; leave it out")))
    })
}
