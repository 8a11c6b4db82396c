//! The temporary file or folder in which an output grows until it is whole.
//!
//! It lies beside its destination, so that a rename publishes it. The command has the unfinished ones listed
//! here, because a process that is told to end runs no destructors. A library leaves the list alone: its host may fork
//! while a thread holds the lock.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::failure::{FileError, Result};
use crate::message::{Mention, Message};

const PREFIX: &str = "everyfloat-";
const SUFFIX: &str = ".partial";

static UNFINISHED: OnceLock<Mutex<Vec<PathBuf>>> = OnceLock::new();

fn unfinished() -> Option<MutexGuard<'static, Vec<PathBuf>>> {
    Some(UNFINISHED.get()?.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Lists the outputs that start from now on, for [`abandon_outputs`].
pub(super) fn watch_outputs() {
    UNFINISHED.get_or_init(Mutex::default);
}

/// Removes every unfinished output, and holds up for ever any thread that would start or publish
/// one. The caller then ends the process.
pub(super) fn abandon_outputs() {
    let paths = unfinished();
    paths.iter().flat_map(|paths| paths.iter()).for_each(|path| remove(path));
    std::mem::forget(paths);
}

/// Runs `step` either wholly before [`abandon_outputs`] or not at all.
pub(super) fn uninterrupted<T>(step: impl FnOnce() -> T) -> T {
    let _held = unfinished();
    step()
}

fn remove(path: &Path) {
    // Nothing is there after a rename, and nothing more can be done after a failure.
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

/// Whether `name` is that of a temporary, perhaps one that a killed run left behind.
pub(super) fn is_staged(name: &OsStr) -> bool {
    name.to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))
}

/// A temporary path. Whatever is still there is removed when this is dropped.
pub(super) struct Staged(PathBuf);

impl Staged {
    /// Has `create` make a file or folder under a fresh name beside `destination`.
    pub(super) fn beside<T>(destination: &Path, create: impl FnMut(&Path) -> io::Result<T>) -> Result<(Self, T)> {
        let mut paths = unfinished();
        let folder = destination.parent().unwrap_or(destination);
        let (created, path) = tempfile::Builder::new()
            .prefix(PREFIX)
            .suffix(SUFFIX)
            .disable_cleanup(true)
            .make_in(folder, create)
            .map_err(FileError::io("write in", folder))?
            .into_parts();
        paths.iter_mut().for_each(|paths| paths.push(path.to_path_buf()));
        Ok((Self(path.to_path_buf()), created))
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        let mut paths = unfinished();
        remove(&self.0);
        paths.iter_mut().for_each(|paths| paths.retain(|path| *path != self.0));
    }
}

/// Where an output named `path` will lie: an absolute path with every symbolic link followed.
pub(super) fn resolve(path: &Path) -> Result<PathBuf> {
    let failed = FileError::io("write", path);
    match (fs::canonicalize(path), path.parent(), path.file_name()) {
        (Err(error), Some(parent), Some(name)) if error.kind() == io::ErrorKind::NotFound => {
            let folder = fs::canonicalize(Path::new(".").join(parent)).map_err(|_| {
                let message = format!("there is no folder {} to write it in", parent.display());
                FileError::system(io::ErrorKind::NotFound, path, message)
            })?;
            Ok(folder.join(name))
        }
        (resolved, ..) => resolved.map_err(failed),
    }
}

pub(super) fn already_exists(path: &Path) -> FileError {
    let message = Message::from("it already exists; pass ") + Mention::Switch("force") + " to replace it";
    FileError::system(io::ErrorKind::AlreadyExists, path, message)
}

pub(super) fn appeared(path: &Path) -> FileError {
    let message = "another program saved this during the run, so it is kept, and the result is not";
    FileError::system(io::ErrorKind::AlreadyExists, path, message)
}

/// Gives `new` the permissions of `old`, if that exists. A folder stays open to its owner, who has yet to fill it, and
/// a file does not become one that runs as its new owner.
pub(super) fn copy_permissions(old: &Path, new: &Path) {
    let Ok(old) = fs::metadata(old) else { return };
    let permissions = old.permissions();
    #[cfg(unix)]
    let permissions = {
        use std::os::unix::fs::PermissionsExt;
        fs::Permissions::from_mode(if old.is_dir() { permissions.mode() | 0o700 } else { permissions.mode() & 0o777 })
    };
    // Some file systems have no permissions to set.
    let _ = fs::set_permissions(new, permissions);
}
