//! Why work on a file stopped, in words that name the file.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

use crate::error::{Error, ErrorKind};
use crate::message::{Message, printable};

pub(super) type Result<T> = core::result::Result<T, FileError>;

/// Why a job on files ended early. It has left no output behind, except in a stream.
#[derive(Debug)]
#[non_exhaustive]
pub enum FileError {
    /// Bad input.
    Failed(Error),
    /// A failure of the operating system, or a path that is missing or taken.
    System(io::ErrorKind, Message),
    /// Whoever was reading the output went away.
    ClosedPipe,
    /// The job's [`Progress`](super::Progress) asked it to stop.
    Cancelled,
}

impl FileError {
    /// What it says, for a program that spells options in its own way.
    pub fn message(&self) -> Message {
        match self {
            Self::Failed(error) => error.clone().into(),
            Self::System(_, message) => message.clone(),
            Self::ClosedPipe => "the output pipe was closed".into(),
            Self::Cancelled => "cancelled".into(),
        }
    }

    pub(super) fn new(kind: ErrorKind, message: impl Into<Message>) -> Self {
        Self::Failed(Error::new(kind, message.into().printable()))
    }

    pub(super) fn at(kind: ErrorKind, path: &Path, message: impl Into<Message>) -> Self {
        Self::new(kind, located(path, message))
    }

    pub(super) fn system(kind: io::ErrorKind, path: &Path, message: impl Into<Message>) -> Self {
        Self::System(kind, located(path, message).printable())
    }

    /// The file contradicts itself or its specification.
    pub(super) fn invalid(path: &Path, message: impl Into<Message>) -> Self {
        Self::at(ErrorKind::InvalidFile, path, message)
    }

    /// The file is sound, but what was asked of it cannot be done.
    pub(super) fn unsupported(path: &Path, message: impl Into<Message>) -> Self {
        Self::at(ErrorKind::Unsupported, path, message)
    }

    /// Makes the argument of `map_err` for a system call that was to `verb` the file.
    pub(super) fn io(verb: &str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            kind => Self::System(kind, printable(format!("cannot {verb} {}: {error}", path.display())).into()),
        }
    }
}

impl From<Error> for FileError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

fn located(path: &Path, message: impl Into<Message>) -> Message {
    Message::from(format!("{}: ", path.display())) + message
}

impl Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message().fmt(f)
    }
}

impl std::error::Error for FileError {}
