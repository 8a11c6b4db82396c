//! Casting a file or a folder: which container a path names, and which options apply to it.

mod array;
mod converter;
mod guard;
mod options;
mod report;
mod tensors;

use std::path::Path;
use std::time::Instant;

pub use self::options::CastOptions;
pub use self::report::{CastOutcome, CastReport, TensorReport};
use super::chunks::Progress;
use super::failure::{FileError, Result};
use super::index::is_index;
use super::signature::has_extension;
use crate::error::ErrorKind;
use crate::message::Mention;

/// What kind of file a path names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Container {
    /// A safetensors file, or a folder of them.
    Checkpoint,
    /// A NumPy array.
    Npy,
    /// Elements and nothing else.
    Raw,
}

impl Container {
    /// The container of the input `path`, by its name.
    fn of(path: &Path) -> Self {
        if has_extension(path, "safetensors") || is_index(path) || path.is_dir() && path != Path::new("-") {
            Self::Checkpoint
        } else if has_extension(path, "npy") {
            Self::Npy
        } else {
            Self::Raw
        }
    }
}

/// Casts the file or folder `input` to `output`. Their names say what they are: safetensors, npy, or else raw data.
/// `-` is standard input or output.
///
/// A checkpoint is refused if values would become NaN or infinite, or most would become zero, unless the options accept
/// that.
///
/// ```
/// use everyfloat::checkpoint::{self, CastOptions, Selection, Silent};
/// use everyfloat::{Context, Format, Overflow};
///
/// # let folder = tempfile::tempdir()?;
/// # let (model, output) = ("samples/tiny.safetensors", folder.path().join("fp8.safetensors"));
/// let mut options = CastOptions::new(Context::new(Format::F8E4M3FN).with_overflow(Overflow::Saturate));
/// options.selection = Selection::default().exclude(["*norm*"])?;
/// let report = checkpoint::cast(model, output, &options, &Silent)?;
/// assert_eq!(report.losses().became_nan(), 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn cast(
    input: impl AsRef<Path>,
    output: impl AsRef<Path>,
    options: &CastOptions,
    progress: &dyn Progress,
) -> Result<CastReport> {
    let (input, output, start) = (input.as_ref(), output.as_ref(), Instant::now());
    let (to, stored) = (options.context.format(), options.stored_format());
    if !stored.holds(to) {
        let why = format!(" cannot hold every value of {to}, so it would round a second time");
        let message = Mention::Value("store", stored.to_string()) + why + tensors::suggest_store(to);
        return Err(FileError::new(ErrorKind::Mismatch, message));
    }
    if input != Path::new("-") {
        input.metadata().map_err(FileError::io("read", input))?;
    }
    let (source, target) = (Container::of(input), Container::of(output));
    let is_checkpoint = source == Container::Checkpoint;
    check_options(options, source, if is_checkpoint { source } else { target })?;

    let cast = if is_checkpoint { tensors::cast } else { array::cast };
    Ok(cast(input, output, options, progress)?.complete(options, start.elapsed()))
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
