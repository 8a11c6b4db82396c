//! An output folder that appears under its name only when every file in it is whole.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::output::{Sink, is_stream};
use super::staging::{self, Staged};
use super::{FileError, Result};

/// A folder being written. Dropping it before [`finish`](Self::finish) leaves the destination as
/// it was.
pub struct OutputFolder {
    path: PathBuf,
    destination: PathBuf,
    staged: Staged,
    /// Whether a folder with something in it is in the way, and may go.
    replace: bool,
}

impl OutputFolder {
    /// Starts the folder `path`, made from the files `inputs`, none of which may lie in it.
    ///
    /// A folder that holds anything is an error unless `replace` is set. Even then it must be an
    /// earlier result: `expendable` is asked about each of its files, by relative path.
    pub fn create(
        path: &Path,
        inputs: impl IntoIterator<Item = PathBuf>,
        replace: bool,
        expendable: impl Fn(&Path) -> bool,
    ) -> Result<Self> {
        if is_stream(path) || path.is_file() {
            let message = "the input is a folder, so the output must be a folder too";
            return Err(FileError::unsupported(path, message));
        }
        let destination = staging::resolve(path)?;
        let inside = |input: PathBuf| input.canonicalize().is_ok_and(|p| p.starts_with(&destination));
        if inputs.into_iter().any(inside) {
            let message = "the output would replace the input; choose another name";
            return Err(FileError::unsupported(path, message));
        }
        if is_pinned(&destination) {
            let message = "the current folder or a mount point cannot be replaced whole; \
                           name a new folder inside it";
            return Err(FileError::unsupported(path, message));
        }
        let occupied = fs::read_dir(&destination).is_ok_and(|mut list| list.next().is_some());
        if occupied {
            if !replace {
                return Err(staging::already_exists(path));
            }
            check_expendable(path, expendable)?;
        }
        let (staged, ()) = Staged::beside(&destination, |path| fs::create_dir(path))?;
        staging::inherit_permissions(staged.path(), &destination);
        Ok(Self { path: path.into(), destination, staged, replace: occupied })
    }

    /// Starts the file at the relative path `name`, making the folders above it.
    pub fn create_file(&self, name: &Path) -> Result<Sink> {
        let (staged, shown) = (self.staged.path().join(name), self.path.join(name));
        let file = staging::uninterrupted(|| {
            staged.parent().map_or(Ok(()), fs::create_dir_all)?;
            File::create_new(&staged)
        });
        Ok(Sink::file(file.map_err(FileError::io("write", &shown))?, &shown))
    }

    /// Gives the finished folder its name. Every [`Sink`] in it must have been dropped.
    pub fn finish(self) -> Result<()> {
        let (new, destination) = (self.staged.path(), &self.destination);
        let failed = FileError::io("write", &self.path);
        if !self.replace {
            return staging::uninterrupted(|| fs::rename(new, destination)).map_err(failed);
        }
        // A rename cannot replace a folder that holds files, so the old one steps aside first.
        let (discarded, ()) = Staged::beside(destination, |path| fs::create_dir(path))?;
        let old = discarded.path().join("old");
        staging::uninterrupted(|| {
            fs::rename(destination, &old)?;
            fs::rename(new, destination).inspect_err(|_| drop(fs::rename(&old, destination)))
        })
        .map_err(failed)
    }
}

fn check_expendable(folder: &Path, expendable: impl Fn(&Path) -> bool) -> Result<()> {
    for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
        let entry = entry.map_err(|error| FileError::io("list", folder)(error.into()))?;
        let name = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        if !entry.file_type().is_dir() && !expendable(name) {
            let message = format!(
                "replacing this folder would lose {}, which is no part of the result; \
                 move it away or choose another folder",
                name.display()
            );
            return Err(FileError::unsupported(folder, message));
        }
    }
    Ok(())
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
