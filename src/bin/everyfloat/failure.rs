//! The ways in which a subcommand ends early.

use std::io;

use everyfloat::checkpoint::FileError;

pub enum Failure {
    /// An error to show, with exit status 2.
    Message(String),
    /// The same, already laid out for the terminal.
    Report(String),
    /// `check` has reported wrong or missing answers, for exit status 1.
    Mismatches,
    /// The reader of the output has seen enough, which is no error.
    ClosedPipe,
}

pub type Result<T = ()> = std::result::Result<T, Failure>;

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::Message(message)
    }
}

impl From<everyfloat::Error> for Failure {
    fn from(error: everyfloat::Error) -> Self {
        Self::Message(error.to_string())
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        match error {
            FileError::ClosedPipe => Self::ClosedPipe,
            error => Self::Message(error.to_string()),
        }
    }
}

/// For printing results. An error from any other file must name that file.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Message(format!("cannot print the result: {error}")),
        }
    }
}
