//! What the fuzz targets share.

#[path = "../../tests/reference/mod.rs"]
pub mod reference;

use everyfloat::checkpoint::FileError;
use everyfloat::{Context, Error};

/// What a parser made of `text`, if anything. An error must have a message, and point between characters.
#[track_caller]
pub fn accepted<T>(text: &str, result: Result<T, Error>) -> Option<T> {
    let check = |error: &Error| {
        assert!(!error.to_string().is_empty(), "{error:?}");
        assert!(error.position().is_none_or(|position| text.is_char_boundary(position)), "{error:?}");
    };
    result.inspect_err(check).ok()
}

/// As [`accepted`], for a parser whose every error has a position.
#[track_caller]
pub fn located<T>(text: &str, result: Result<T, Error>) -> Option<T> {
    accepted(text, result.inspect_err(|error| assert!(error.position().is_some(), "{error:?}")))
}

/// What a job on sound storage gave, if anything. An error must blame the contents, and be safe to print.
#[track_caller]
pub fn finished<T>(result: Result<T, FileError>) -> Option<T> {
    let check = |error: &FileError| {
        assert!(matches!(error, FileError::Failed(error) if error.kind() != everyfloat::ErrorKind::Io), "{error:?}");
        assert!(!error.to_string().contains(char::is_control), "{error:?}");
    };
    result.inspect_err(check).ok()
}

/// Keeps rayon's work on the calling thread, so that an input always covers the same code.
pub fn use_one_thread() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
}

/// The reference's twin of `context`.
pub fn settings(context: Context) -> reference::Settings {
    reference::Settings {
        format: context.format(),
        round: context.rounding(),
        overflow: context.overflow(),
        tininess: context.tininess(),
        subnormals: context.subnormals(),
    }
}
