//! The crate's one error type.

use core::fmt;

use crate::message::Message;

pub(crate) type Result<T> = core::result::Result<T, Error>;

/// What went wrong. Its message names the cause and, where there is one, the remedy.
///
/// The message is one line, with any control characters of the input spelt out, so it is safe to print.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: Message,
    position: Option<usize>,
}

/// The broad class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A name is unknown or ambiguous.
    UnknownName,
    /// A format's definition is malformed or contradicts itself.
    InvalidFormat,
    /// Arguments disagree in length, width or type.
    Mismatch,
    /// Text could not be parsed.
    Syntax,
    /// The request is well formed, but cannot be met.
    Unsupported,
    /// A size or a depth is past a documented limit.
    Limit,
    /// A file is truncated or inconsistent.
    InvalidFile,
    /// The operating system could not read or write.
    Io,
    /// There is not enough memory.
    OutOfMemory,
    /// The caller [stopped](crate::Workers::until) the job.
    Stopped,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<Message>) -> Self {
        Self { kind, message: message.into().printable(), position: None }
    }

    #[cold]
    pub(crate) fn out_of_memory(bytes: usize) -> Self {
        Self::new(ErrorKind::OutOfMemory, alloc::format!("not enough memory for {bytes} bytes"))
    }

    /// The same error, at this byte offset in the text that was being parsed.
    pub(crate) fn at(self, position: usize) -> Self {
        Self { position: Some(position), ..self }
    }

    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Where parsing stopped, as a byte offset into the text, if this error comes from a parser.
    pub fn position(&self) -> Option<usize> {
        self.position
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message.fmt(formatter)
    }
}

impl From<Error> for Message {
    fn from(error: Error) -> Self {
        error.message
    }
}

impl core::error::Error for Error {}
