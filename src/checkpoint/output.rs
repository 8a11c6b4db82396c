//! An output file that appears under its name only when it is whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use same_file::Handle;
use walkdir::WalkDir;

use super::failure::{FileError, Result};
use super::input::Stamp;
use super::listing::is_shard;
use super::signature::has_extension;
use super::staging::{self, Staged};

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

    pub(super) fn stream(stream: impl Write + Send + 'static, path: &Path) -> Self {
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

/// Whether `path` is standard output, a pipe or a device: something written in place.
pub(super) fn is_stream(path: &Path) -> bool {
    OutputFile::is_standard(path) || fs::metadata(path).is_ok_and(|m| !m.is_file() && !m.is_dir())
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
    /// The file that was in the way at the start, if any was. Only that may go.
    old: Option<Stamp>,
}

impl OutputFile {
    /// Starts the file `path`, made from the file or model `input`, which it may not replace. An existing file is an
    /// error unless `replace` is set. `-`, pipes and devices are written in place.
    pub fn create(path: &Path, input: &Path, replace: bool) -> Result<Self> {
        if is_input(path, input) {
            return Err(replaces_input(path));
        }
        if OutputFile::is_standard(path) {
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
        let destination = staging::resolve(path)?;
        let old = stamp(&destination);
        if !replace && old.is_some() {
            return Err(staging::already_exists(path));
        }
        let (staged, file) = Staged::beside(&destination, |path| File::create_new(path))?;
        staging::copy_permissions(&destination, staged.path());
        let pending = Some(Pending { staged, destination, old });
        Ok(Self { sink: Sink::file(file, path), pending })
    }

    /// Whether `path` is `-` or another name of standard output, such as `/dev/stdout`.
    pub fn is_standard(path: &Path) -> bool {
        ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path == Path::new(name))
    }

    /// Keeps a list of the outputs that start from now on. The function that it returns removes the unfinished ones,
    /// and holds up for ever any thread that would start or publish one. Its caller then ends the process.
    pub fn watch_all() -> fn() {
        staging::watch_outputs();
        staging::abandon_outputs
    }

    /// Where the contents go.
    pub fn sink(&self) -> &Sink {
        &self.sink
    }

    /// Where the file is until it is finished, unless it is a stream.
    pub(super) fn staged_path(&self) -> Option<&Path> {
        self.pending.as_ref().map(|pending| pending.staged.path())
    }

    /// Gives the finished file its name.
    pub fn finish(self) -> Result<()> {
        let Sink { path, target } = self.sink;
        drop(target);
        let Some(Pending { staged, destination, old }) = self.pending else { return Ok(()) };
        if stamp(&destination).is_some_and(|now| Some(now) != old) {
            return Err(staging::appeared(&path));
        }
        staging::uninterrupted(|| fs::rename(staged.path(), &destination)).map_err(FileError::io("write", &path))
    }
}

fn stamp(path: &Path) -> Option<Stamp> {
    path.symlink_metadata().ok().as_ref().map(Stamp::of)
}

pub(super) fn replaces_input(path: &Path) -> FileError {
    FileError::unsupported(path, "the output would replace the input; choose another name")
}

/// Whether `output` is the file `input` under any name, or a shard, index or config of the folder `input`.
fn is_input(output: &Path, input: &Path) -> bool {
    // Only a regular file is opened by name: opening a pipe would wait for its other end.
    let open = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let output = if OutputFile::is_standard(output) { Handle::stdout().ok() } else { open(output) };
    let Some(output) = output.filter(|output| output.as_file().metadata().is_ok_and(|it| it.is_file())) else {
        return false;
    };
    let is_output = |input: Option<Handle>| input.is_some_and(|input| input == output);
    if input == Path::new("-") {
        return is_output(Handle::stdin().ok());
    }
    let files = WalkDir::new(input).follow_links(true).into_iter().flatten();
    let mut read = files.filter(|it| it.depth() == 0 || is_shard(it.path()) || has_extension(it.path(), "json"));
    read.any(|file| is_output(open(file.path())))
}
