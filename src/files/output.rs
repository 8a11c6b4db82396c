//! An output file that appears under its name only when it is whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::staging::{self, Staged};
use super::{FileError, Result};

/// Somewhere to write: a file, which many threads fill at once, or a stream, written in order.
pub struct Sink {
    path: PathBuf,
    target: Target,
}

enum Target {
    File(File),
    Stream(Mutex<Box<dyn Write + Send>>),
}

impl Sink {
    /// Wraps a new regular file, which messages will call `path`.
    pub(super) fn file(file: File, path: &Path) -> Self {
        Self { path: path.into(), target: Target::File(file) }
    }

    fn stream(stream: impl Write + Send + 'static, path: &Path) -> Self {
        Self { path: path.into(), target: Target::Stream(Mutex::new(Box::new(stream))) }
    }

    /// Whether this is a pipe or a device, which must be written in order.
    pub fn is_stream(&self) -> bool {
        matches!(self.target, Target::Stream(_))
    }

    /// Claims room for `len` bytes where the system can. A full disk is then found before the
    /// work, and each write has less to do.
    pub fn reserve(&self, len: u64) -> Result<()> {
        #[cfg(target_os = "linux")]
        if let Target::File(file) = &self.target {
            use rustix::{fs::FallocateFlags, io::Errno};
            if let Err(error @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) =
                rustix::fs::fallocate(file, FallocateFlags::empty(), 0, len)
            {
                return Err(FileError::io("write", &self.path)(error.into()));
            }
        }
        let _ = len;
        Ok(())
    }

    /// Writes all of `bytes` at `offset`.
    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        let written = match &self.target {
            Target::File(file) => write_all_at(file, bytes, offset),
            Target::Stream(stream) => {
                let mut stream = stream.lock().unwrap_or_else(PoisonError::into_inner);
                stream.write_all(bytes).and_then(|()| stream.flush())
            }
        };
        written.map_err(FileError::io("write", &self.path))
    }
}

#[cfg(unix)]
fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(windows)]
fn write_all_at(file: &File, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        match std::os::windows::fs::FileExt::seek_write(file, bytes, offset)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            count => (bytes, offset) = (&bytes[count..], offset + count as u64),
        }
    }
    Ok(())
}

/// Whether `path` is `-` or another name of standard output, such as `/dev/stdout`.
pub fn is_standard_output(path: &Path) -> bool {
    ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path == Path::new(name))
}

/// Whether `path` is standard output, a pipe or a device: something written in place.
pub(super) fn is_stream(path: &Path) -> bool {
    is_standard_output(path) || fs::metadata(path).is_ok_and(|m| !m.is_file() && !m.is_dir())
}

/// A file being written. Dropping it before [`finish`](Self::finish) leaves the destination as it
/// was.
pub struct OutputFile {
    sink: Sink,
    pending: Option<Pending>,
}

struct Pending {
    staged: Staged,
    destination: PathBuf,
    replace: bool,
}

impl OutputFile {
    /// Starts the file `path`, made from `input`, which it may not be. An existing file is an
    /// error unless `replace` is set. `-`, pipes and devices are written in place.
    pub fn create(path: &Path, input: &Path, replace: bool) -> Result<Self> {
        if is_standard_output(path) {
            let sink = Sink::stream(io::stdout(), Path::new("standard output"));
            return Ok(Self { sink, pending: None });
        }
        if is_stream(path) {
            let device = File::options().write(true).open(path);
            let sink = Sink::stream(device.map_err(FileError::io("write", path))?, path);
            return Ok(Self { sink, pending: None });
        }
        if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
            let message = "the input is one file, so name a file for the output, not a folder";
            return Err(FileError::unsupported(path, message));
        }
        if is_same_file(input, path) {
            let message = "the output would replace the input; choose another name";
            return Err(FileError::unsupported(path, message));
        }
        let destination = staging::resolve(path)?;
        if !replace && destination.symlink_metadata().is_ok() {
            return Err(staging::already_exists(path));
        }
        let (staged, file) = Staged::beside(&destination, |path| File::create_new(path))?;
        staging::inherit_permissions(staged.path(), &destination);
        let pending = Some(Pending { staged, destination, replace });
        Ok(Self { sink: Sink::file(file, path), pending })
    }

    /// Where the contents go.
    pub fn sink(&self) -> &Sink {
        &self.sink
    }

    /// Gives the finished file its name.
    pub fn finish(self) -> Result<()> {
        let Sink { path, target } = self.sink;
        drop(target);
        let Some(Pending { staged, destination, replace }) = self.pending else { return Ok(()) };
        if !replace && destination.symlink_metadata().is_ok() {
            return Err(staging::already_exists(&path));
        }
        staging::uninterrupted(|| fs::rename(staged.path(), &destination)).map_err(FileError::io("write", &path))
    }
}

fn is_same_file(input: &Path, output: &Path) -> bool {
    use same_file::Handle;
    // Only a regular file is opened: opening a pipe would wait for its other end.
    let input = match input {
        _ if input == Path::new("-") => Handle::stdin().ok(),
        _ if input.is_file() => Handle::from_path(input).ok(),
        _ => None,
    };
    input.is_some() && input == Handle::from_path(output).ok()
}
