//! The library's errors as Python's exceptions.

use std::io;
use std::str::FromStr;

use everyfloat::checkpoint::FileError;
use everyfloat::{Error, ErrorKind, Mention, Message};
use pyo3::exceptions::{PyMemoryError, PyOSError, PyOverflowError, PyValueError};
use pyo3::prelude::*;

/// An option as this package's argument, and a subcommand as its function.
pub fn spelling(mention: &Mention) -> String {
    let argument = |name: &str| name.replace("from", "source").replace('-', "_");
    match mention {
        Mention::Option(name) => format!("{}=", argument(name)),
        Mention::Value(name, value) if value.parse::<u64>().is_ok() => format!("{}={value}", argument(name)),
        Mention::Value(name, value) => format!("{}={value:?}", argument(name)),
        Mention::Switch("saturate") => r#"overflow="saturate""#.into(),
        Mention::Switch("json") => "the report".into(),
        Mention::Switch(name) => format!("{}=True", argument(name)),
        Mention::Command("compare") => "`compare_files`".into(),
        Mention::Command(name) => format!("`{name}_file`"),
        _ => mention.to_string(),
    }
}

pub fn exception(error: Error) -> PyErr {
    let raise = match error.kind() {
        ErrorKind::Io => PyOSError::new_err,
        ErrorKind::OutOfMemory => PyMemoryError::new_err,
        _ => PyValueError::new_err,
    };
    raise(Message::from(error).spell(spelling))
}

pub trait Raise<T> {
    fn raise(self) -> PyResult<T>;
}

impl<T> Raise<T> for Result<T, Error> {
    fn raise(self) -> PyResult<T> {
        self.map_err(exception)
    }
}

impl<T> Raise<T> for Result<T, FileError> {
    fn raise(self) -> PyResult<T> {
        self.map_err(|error| match (error.message().spell(spelling), error) {
            (message, FileError::System(kind, _)) => io::Error::new(kind, message).into(),
            (message, FileError::ClosedPipe) => io::Error::new(io::ErrorKind::BrokenPipe, message).into(),
            (_, FileError::Failed(error)) if error.kind() == ErrorKind::OutOfMemory => exception(error),
            (message, _) => PyValueError::new_err(message),
        })
    }
}

pub fn parse<T: FromStr<Err = Error>>(text: &str) -> PyResult<T> {
    text.parse::<T>().raise()
}

/// Reads an option that is a word, if it was given.
pub fn word<T: FromStr<Err = Error>>(text: Option<&str>) -> PyResult<Option<T>> {
    text.map(parse).transpose()
}

/// An error in parsing `source`, with its line and column.
pub fn located(error: &Error, source: &str) -> PyErr {
    let Some(before) = error.position().and_then(|position| source.get(..position)) else {
        return PyValueError::new_err(error.to_string());
    };
    let line = 1 + before.matches('\n').count();
    let column = 1 + before.chars().rev().take_while(|&character| character != '\n').count();
    PyValueError::new_err(format!("line {line}, column {column}: {error}"))
}

/// An integer argument, for which a value out of range is a `ValueError`.
#[derive(Clone, Copy)]
pub struct Int<T>(pub T);

impl<'a, 'py, T: FromPyObject<'a, 'py, Error = PyErr>> FromPyObject<'a, 'py> for Int<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        T::extract(object).map(Self).map_err(|error| {
            if !error.is_instance_of::<PyOverflowError>(object.py()) {
                return error;
            }
            PyValueError::new_err(format!("an integer is out of range: it must fit in {}", std::any::type_name::<T>()))
        })
    }
}
