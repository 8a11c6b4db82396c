//! An output folder that appears under its name only when every file in it is whole.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::failure::{FileError, Result};
use super::input::Stamp;
use super::output::{Sink, is_stream, replaces_input};
use super::signature::{foreign_extension, has_extension};
use super::staging::{self, Staged};

/// The files and links in a folder, by relative path.
type Contents = BTreeMap<PathBuf, Stamp>;

/// A folder being written. Dropping it before [`finish`](Self::finish) leaves the destination as
/// it was.
pub(super) struct OutputFolder {
    path: PathBuf,
    source: PathBuf,
    destination: PathBuf,
    staged: Staged,
    /// What was in the way at the start, if anything was. Only that may go.
    old: Option<Contents>,
}

impl OutputFolder {
    /// Starts the folder `path`, made from the files `inputs` of the folder `source`, none of which may lie in it.
    ///
    /// A folder that holds anything is an error unless `replace` is set. Even then it must lie outside the source, and
    /// be an earlier result: `find_foreign` is given the relative paths of its files, and finds one that may not go.
    pub(super) fn create(
        path: &Path,
        (source, inputs): (&Path, impl IntoIterator<Item = PathBuf>),
        replace: bool,
        find_foreign: impl FnOnce(&[&Path]) -> Option<usize>,
    ) -> Result<Self> {
        let names_file = has_extension(path, "safetensors") || has_extension(path, "npy");
        if is_stream(path) || path.is_file() || !path.is_dir() && (names_file || foreign_extension(path).is_some()) {
            let message = "the input is a folder, so the output must be a folder too, and not named as a file";
            return Err(FileError::unsupported(path, message));
        }
        let destination = staging::resolve(path)?;
        if inputs.into_iter().chain([source.into()]).any(|input| depends_on(input, &destination)) {
            return Err(replaces_input(path));
        }
        if is_pinned(&destination) {
            let message = "the current folder or a mount point cannot be replaced whole; \
                           name a new folder inside it";
            return Err(FileError::unsupported(path, message));
        }
        let is_occupied = fs::read_dir(&destination).is_ok_and(|mut list| list.next().is_some());
        if is_occupied && source.canonicalize().is_ok_and(|source| destination.starts_with(source)) {
            let message = "this folder lies inside the input, so what it holds may be a part of the model, and is \
                           never replaced; choose another folder, or delete this one yourself";
            return Err(FileError::unsupported(path, message));
        }
        if is_occupied && !replace {
            return Err(staging::already_exists(path));
        }
        let old = is_occupied.then(|| contents(&destination)).transpose()?;
        let names = Vec::from_iter(old.iter().flat_map(Contents::keys).map(PathBuf::as_path));
        if let Some(name) = find_foreign(&names).map(|position| names[position]) {
            let message = format!(
                "replacing this folder would lose {}, which is no part of an earlier result; \
                 move it away or choose another folder",
                name.display()
            );
            return Err(FileError::unsupported(path, message));
        }
        let (staged, ()) = Staged::beside(&destination, |path| fs::create_dir(path))?;
        staging::copy_permissions(if destination.exists() { &destination } else { source }, staged.path());
        Ok(Self { path: path.into(), source: source.into(), destination, staged, old })
    }

    /// Starts the file at the relative path `name`, making the folders above it. Each has the permissions of its
    /// namesake in the source.
    pub(super) fn create_file(&self, name: &Path) -> Result<Sink> {
        let (staged, shown) = (self.staged.path().join(name), self.path.join(name));
        let file = staging::uninterrupted(|| {
            staged.parent().map_or(Ok(()), fs::create_dir_all)?;
            File::create_new(&staged)
        });
        for made in name.ancestors().filter(|made| made.file_name().is_some()) {
            staging::copy_permissions(&self.source.join(made), &self.staged.path().join(made));
        }
        Ok(Sink::file(file.map_err(FileError::io("write", &shown))?, &shown))
    }

    /// Where the folder is until it is finished.
    pub(super) fn staged_path(&self) -> &Path {
        self.staged.path()
    }

    /// Gives the finished folder its name. Every [`Sink`] in it must have been dropped.
    pub(super) fn finish(self) -> Result<()> {
        let (new, destination) = (self.staged.path(), &self.destination);
        let failed = FileError::io("write", &self.path);
        let Some(old) = self.old.filter(|_| destination.exists()) else {
            // A rename never replaces a folder that holds something.
            return staging::uninterrupted(|| fs::rename(new, destination)).map_err(failed);
        };
        let (discarded, ()) = Staged::beside(destination, |path| fs::create_dir(path))?;
        let aside = discarded.path().join("old");
        staging::uninterrupted(|| {
            // The old folder is checked once it has stepped aside, where nothing more can be saved in it by name.
            fs::rename(destination, &aside).map_err(&failed)?;
            let replaced =
                contents(&aside).and_then(|now| match now.iter().find(|&(name, stamp)| old.get(name) != Some(stamp)) {
                    Some((name, _)) => Err(staging::appeared(&self.path.join(name))),
                    None => fs::rename(new, destination).map_err(&failed),
                });
            if replaced.is_err() && fs::rename(&aside, destination).is_err() {
                let kept = discarded.path().with_extension("old");
                fs::rename(&aside, &kept).map_err(&failed)?;
                let message = format!("another program made it anew; the old folder is now {}", kept.display());
                return Err(FileError::system(std::io::ErrorKind::AlreadyExists, &self.path, message));
            }
            replaced
        })
    }
}

fn contents(folder: &Path) -> Result<Contents> {
    let failed = |error: walkdir::Error| FileError::io("list", folder)(error.into());
    let mut contents = Contents::new();
    for entry in WalkDir::new(folder).min_depth(1) {
        let entry = entry.map_err(failed)?;
        if !entry.file_type().is_dir() {
            let name = entry.path().strip_prefix(folder).expect("the walk starts at the folder");
            contents.insert(name.into(), Stamp::of(&entry.metadata().map_err(failed)?));
        }
    }
    Ok(contents)
}

/// Whether `input`, or a link on the way to it, lies in `folder`. The input has been read, so its links end.
fn depends_on(input: PathBuf, folder: &Path) -> bool {
    let is_inside = |path: &Path| path.canonicalize().is_ok_and(|path| path.starts_with(folder));
    let mut hops = std::iter::successors(Some(input), |link| Some(link.with_file_name(link.read_link().ok()?)));
    hops.any(|hop| is_inside(&hop) || hop.is_symlink() && hop.parent().is_some_and(is_inside))
}

/// Whether renaming `folder` would fail, or would pull it from under the user's shell.
fn is_pinned(folder: &Path) -> bool {
    #[cfg(unix)]
    {
        let device = |path: &Path| path.metadata().ok().map(|m| std::os::unix::fs::MetadataExt::dev(&m));
        if folder.exists() && device(folder) != folder.parent().and_then(device) {
            return true;
        }
    }
    fs::canonicalize(".").is_ok_and(|current| current == folder)
}
