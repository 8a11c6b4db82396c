//! How a call ends: a status for the caller, and a message for its thread.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use everyfloat::unstable::printable;
use everyfloat::{Declined, DeclinedKind, Error, ErrorKind, Mention, Message};

/// How a call ended. After any status but `EF_OK`, `ef_message` says why. A later release may add more.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum ef_status {
    /// It succeeded.
    EF_OK = 0,
    /// A pointer is null, a string is not UTF-8, two buffers overlap, or a format or an operation is not ours.
    EF_BAD_ARGUMENT = 1,
    /// A buffer is too short.
    EF_SHORT_BUFFER = 2,
    /// A name or an option is unknown.
    EF_UNKNOWN_NAME = 3,
    /// A format's definition is malformed, or contradicts itself.
    EF_INVALID_FORMAT = 4,
    /// The arguments disagree in number, width or type.
    EF_MISMATCH = 5,
    /// Text or a module could not be parsed.
    EF_SYNTAX = 6,
    /// The request is well formed, but cannot be met.
    EF_UNSUPPORTED = 7,
    /// A size is past a documented limit, or memory has run out.
    EF_LIMIT = 8,
    /// The operation has no value for these operands: it is poison, undefined, or missing from the format.
    EF_NO_VALUE = 9,
    /// The fold would lose something, and has the option `exact`.
    EF_NOT_EXACT = 10,
    /// The checker has no more cases.
    EF_END = 11,
    /// The checker has counted the answer, and it is wrong.
    EF_WRONG_ANSWER = 12,
    /// A bug in everyfloat. Outputs may be partly written.
    EF_INTERNAL = 13,
}

use ef_status::*;

/// Boxed, so that a `Result` stays in registers.
pub(crate) struct Failure(Box<(ef_status, Message)>);

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

#[cold]
pub(crate) fn failure(status: ef_status, message: impl Into<Message>) -> Failure {
    Failure(Box::new((status, message.into())))
}

impl Failure {
    /// The same, after the name of what it concerns.
    pub(crate) fn within(self, subject: impl Into<Message>) -> Self {
        let (status, message) = *self.0;
        failure(status, subject.into() + ": " + message)
    }

    /// Leaves the message for `ef_message`.
    #[cold]
    fn report(self) -> ef_status {
        let (status, message) = *self.0;
        let text = CString::new(printable(message.spell(spelling))).expect("printable text has no NUL");
        // A thread that is running its destructors has nowhere to keep it.
        let _ = MESSAGE.try_with(|last| last.replace(text));
        status
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::UnknownName => EF_UNKNOWN_NAME,
            ErrorKind::InvalidFormat => EF_INVALID_FORMAT,
            ErrorKind::Mismatch => EF_MISMATCH,
            ErrorKind::Syntax | ErrorKind::InvalidFile => EF_SYNTAX,
            ErrorKind::Limit | ErrorKind::OutOfMemory => EF_LIMIT,
            _ => EF_UNSUPPORTED,
        };
        failure(status, error)
    }
}

impl From<Declined> for Failure {
    fn from(declined: Declined) -> Self {
        let status = match declined.kind() {
            DeclinedKind::UnknownOperation => EF_UNKNOWN_NAME,
            DeclinedKind::Mismatch => EF_MISMATCH,
            DeclinedKind::NoValue => EF_NO_VALUE,
            DeclinedKind::Inexact => EF_NOT_EXACT,
            DeclinedKind::Limit => EF_LIMIT,
            _ => EF_UNSUPPORTED,
        };
        failure(status, declined.to_string())
    }
}

/// An error in parsing `text`, with its line and column.
pub(crate) fn located(error: Error, text: &str) -> Failure {
    let Some(before) = error.position().and_then(|position| text.get(..position)) else { return error.into() };
    let (line, column) =
        (1 + before.matches('\n').count(), 1 + before.chars().rev().take_while(|&it| it != '\n').count());
    Failure::from(error).within(format!("line {line}, column {column}"))
}

/// An option as a word of an options string, or as the argument that stands for it.
pub(crate) fn spelling(mention: &Mention) -> String {
    match mention {
        Mention::Option("to") => "a target".into(),
        Mention::Option("addend") => "an addend".into(),
        Mention::Option(name) => format!("{name}="),
        Mention::Value(name, value) => format!("{name}={value}"),
        Mention::Switch("saturate") => "overflow=saturate".into(),
        Mention::Switch(name) => (*name).into(),
        _ => mention.to_string(),
    }
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function, so that no panic reaches C.
#[inline(always)]
pub(crate) fn guard(body: impl FnOnce() -> Result) -> ef_status {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => EF_OK,
        Ok(Err(failure)) => failure.report(),
        Err(panic) => {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            failure(EF_INTERNAL, format!("a bug in everyfloat: {}", cause.unwrap_or("it panicked"))).report()
        }
    }
}

/// One line on why this thread's last unsuccessful call ended as it did. It lasts until the next such call.
#[unsafe(no_mangle)]
pub extern "C" fn ef_message() -> *const c_char {
    MESSAGE.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
