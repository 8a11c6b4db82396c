//! Bytes to read: a file, which many threads read at once, or a stream, which is read in order.
//!
//! Files are read and not mapped: a map faults when another program shortens the file, and its
//! pages count as this program's memory.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use super::failure::{FileError, Result};

/// What tells one version of a file from another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Stamp {
    pub(super) len: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    pub(super) fn of(metadata: &Metadata) -> Self {
        Self { len: metadata.len(), modified: metadata.modified().ok() }
    }
}

/// An open file, pipe or device. Reading a file that has changed since it was opened is an error.
pub struct Input {
    path: PathBuf,
    channel: Channel,
}

/// A regular file can be read at any offset, and a stream only in order.
enum Channel {
    File { file: File, stamp: Stamp },
    Stream(Mutex<Box<dyn Read + Send>>),
}

impl Input {
    /// Opens `path`; `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            let channel = redirected_file().unwrap_or_else(|| Channel::Stream(Mutex::new(Box::new(io::stdin()))));
            return Ok(Self { path: "standard input".into(), channel });
        }
        let file = File::open(path).map_err(FileError::io("read", path))?;
        let metadata = file.metadata().map_err(FileError::io("read", path))?;
        let channel = if metadata.is_file() {
            Channel::File { file, stamp: Stamp::of(&metadata) }
        } else {
            Channel::Stream(Mutex::new(Box::new(file)))
        };
        Ok(Self { path: path.into(), channel })
    }

    /// Opens a file that must still be the version that `stamp` describes.
    pub(super) fn reopen(path: &Path, stamp: Stamp) -> Result<Self> {
        let file = File::open(path).map_err(FileError::io("read", path))?;
        let this = Self { path: path.into(), channel: Channel::File { file, stamp } };
        this.check_unchanged().map(|()| this)
    }

    /// What messages call this input.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The length in bytes, which only a regular file has.
    pub fn byte_len(&self) -> Option<u64> {
        self.stamp().map(|stamp| stamp.len)
    }

    pub(super) fn stamp(&self) -> Option<Stamp> {
        match self.channel {
            Channel::File { stamp, .. } => Some(stamp),
            Channel::Stream(_) => None,
        }
    }

    /// A write marks the file before it changes the data, so a check after a read vouches for that read.
    fn check_unchanged(&self) -> Result<()> {
        let Channel::File { file, stamp } = &self.channel else { return Ok(()) };
        let now = Stamp::of(&file.metadata().map_err(FileError::io("read", &self.path))?);
        let how = match now.len {
            _ if now == *stamp => return Ok(()),
            len if len < stamp.len => format!(": it was truncated, and ends after {len} bytes"),
            _ => String::new(),
        };
        Err(FileError::invalid(&self.path, format!("the file changed while it was being read{how}")))
    }

    /// The first bytes, which are left to be read. This waits for no more of a stream than `wanted`.
    pub(super) fn peek(&self, wanted: u64) -> Result<Vec<u8>> {
        let (mut head, mut filled) = (vec![0; 256], 0);
        let Channel::Stream(stream) = &self.channel else {
            let filled = self.read_at(0, &mut head)?;
            return Ok(head[..filled].into());
        };
        let mut stream = stream.lock().unwrap_or_else(PoisonError::into_inner);
        while (filled as u64) < wanted.min(head.len() as u64) {
            match stream.read(&mut head[filled..]) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(FileError::io("read", &self.path)(error)),
            }
        }
        head.truncate(filled);
        let rest = std::mem::replace(&mut *stream, Box::new(io::empty()));
        *stream = Box::new(io::Cursor::new(head.clone()).chain(rest));
        Ok(head)
    }

    /// Fills `buffer` from `offset`, or as much of it as there is input for, and says how much.
    /// A stream must be read in order.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            let rest = &mut buffer[filled..];
            let read = match &self.channel {
                Channel::File { file, .. } => read_some(file, rest, offset + filled as u64),
                Channel::Stream(stream) => stream.lock().unwrap_or_else(PoisonError::into_inner).read(rest),
            };
            match read {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(FileError::io("read", &self.path)(error)),
            }
        }
        self.check_unchanged().map(|()| filled)
    }

    /// As [`read_at`](Self::read_at), but input that ends too soon is an error.
    pub fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let filled = self.read_at(offset, buffer)?;
        if filled < buffer.len() {
            return Err(self.truncated(offset + filled as u64, offset + buffer.len() as u64));
        }
        Ok(())
    }

    /// Everything that there is to read.
    pub fn read_all(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = match &self.channel {
            Channel::File { file, .. } => Read::read_to_end(&mut &*file, &mut bytes),
            Channel::Stream(stream) => stream.lock().unwrap_or_else(PoisonError::into_inner).read_to_end(&mut bytes),
        };
        read.map_err(FileError::io("read", &self.path))?;
        self.check_unchanged().map(|()| bytes)
    }

    /// Checks that a regular file has the length that its header implies.
    pub(super) fn expect_len(&self, expected: u64) -> Result<()> {
        match self.byte_len() {
            Some(len) if len < expected => Err(self.truncated(len, expected)),
            Some(len) if len > expected => Err(FileError::invalid(
                &self.path,
                format!("the file has {len} bytes, but its header describes only {expected}"),
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn truncated(&self, len: u64, needed: u64) -> FileError {
        let message = format!(
            "truncated: it ends after {len} bytes, but needs at least {needed}; \
             copy or download it again"
        );
        FileError::invalid(&self.path, message)
    }
}

/// Standard input, if it is the whole of a regular file. Its stamp then shows whether it changes.
#[cfg(unix)]
fn redirected_file() -> Option<Channel> {
    let mut file = File::from(std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned().ok()?);
    let stamp = Stamp::of(&file.metadata().ok().filter(|metadata| metadata.is_file())?);
    (stamp.len > 0 && io::Seek::stream_position(&mut file).ok()? == 0).then_some(Channel::File { file, stamp })
}

#[cfg(not(unix))]
fn redirected_file() -> Option<Channel> {
    None
}

#[cfg(unix)]
fn read_some(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    std::os::unix::fs::FileExt::read_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_some(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    std::os::windows::fs::FileExt::seek_read(file, buffer, offset)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_shrinks_is_not_read_as_whole() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(10).unwrap();
        let input = Input::open(file.path()).unwrap();
        file.as_file().set_len(4).unwrap();
        assert!(input.read_all().unwrap_err().to_string().contains("ends after 4 bytes"));
    }
}
