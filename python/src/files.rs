//! The jobs on files, each of which returns the JSON that the command prints, and folding MLIR text.

use std::path::PathBuf;
use std::time::Duration;

use everyfloat::checkpoint::{
    self, CastOptions, CompareOptions, DequantizeOptions, FileError, InspectOptions, QuantizeOptions, Selection,
};
use everyfloat::unstable::request::conversion;
use everyfloat::{Folder, Message};
use pyo3::prelude::*;

use crate::context::Rounding;
use crate::error::{Int, Raise, located, spelling, word};
use crate::format::PyFormat;
use crate::scaled::scaled_format;
use crate::threads::{Interrupted, Threads, in_background};

/// The globs to include and to exclude.
type Globs = (Vec<String>, Vec<String>);

fn selection((include, exclude): Globs) -> PyResult<Selection> {
    Selection::default().include(include).and_then(|selection| selection.exclude(exclude)).raise()
}

/// Puts the options that warnings and notes name into this package's words.
fn respell<'a>(lists: impl IntoIterator<Item = &'a mut Vec<Message>>) {
    lists.into_iter().flatten().for_each(|message| *message = message.spell(spelling).into());
}

fn run(
    py: Python<'_>,
    threads: Option<Int<i64>>,
    job: impl FnOnce(&Interrupted) -> Result<String, FileError> + Send + 'static,
) -> PyResult<String> {
    /// A job stops within a chunk, unless it is waiting on a pipe.
    const GRACE: Duration = Duration::from_secs(5);
    let pool = Threads::new(threads)?.new_pool()?;
    in_background(py, GRACE, move |interrupted| pool.install(|| job(interrupted)))?.raise()
}

#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub fn cast_file(
    paths: (PathBuf, PathBuf),
    to: &Bound<'_, PyAny>,
    rounding: [Option<String>; 4],
    seed: Option<Int<u64>>,
    formats: [Option<Bound<'_, PyFormat>>; 2],
    layouts: [Option<String>; 2],
    count: Option<Int<u64>>,
    globs: Globs,
    switches: [bool; 2],
    threads: Option<Int<i64>>,
) -> PyResult<String> {
    let [round, overflow, subnormals, like] = rounding.each_ref().map(Option::as_deref);
    let (context, stochastic) = Rounding { round, overflow, subnormals, like }.for_arrays(to, seed, None)?;
    let mut options = CastOptions::new(context);
    options.stochastic = stochastic;
    [options.from, options.store] = formats.each_ref().map(|format| Some(format.as_ref()?.get().format));
    options.from_layout = word(layouts[0].as_deref())?;
    options.layout = word(layouts[1].as_deref())?;
    options.count = count.map(|count| count.0);
    options.selection = selection(globs)?;
    [options.allow_underflow, options.replace] = switches;
    options.allow_overflow = overflow.is_some();
    let named = formats.iter().flatten().chain(to.cast::<PyFormat>().ok());
    options.names.extend(named.map(|named| (named.get().format, named.get().name())));
    run(to.py(), threads, move |interrupted| {
        let mut report = checkpoint::cast(paths.0, paths.1, &options, interrupted)?;
        respell([&mut report.warnings, &mut report.notes]);
        Ok(report.to_json().to_string())
    })
}

#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub fn quantize_file(
    py: Python<'_>,
    paths: (PathBuf, PathBuf),
    scheme: &str,
    words: [Option<String>; 4],
    globs: Globs,
    ignore_key: Vec<String>,
    force: bool,
    threads: Option<Int<i64>>,
) -> PyResult<String> {
    let [rule, dialect, activations, loader] = words.each_ref().map(Option::as_deref);
    let mut options = QuantizeOptions::new(scaled_format(scheme, None)?);
    options.rule = word(rule)?;
    options.dialect = word(dialect)?.unwrap_or(options.dialect);
    options.activations = word(activations)?;
    options.loader = word(loader)?.unwrap_or_default();
    options.selection = selection(globs)?;
    (options.ignore_key, options.replace) = (ignore_key, force);
    run(py, threads, move |interrupted| {
        let mut report = checkpoint::quantize(paths.0, paths.1, &options, interrupted)?;
        respell([&mut report.warnings, &mut report.notes]);
        Ok(report.to_json().to_string())
    })
}

#[pyfunction]
pub fn dequantize_file(
    paths: (PathBuf, PathBuf),
    to: &Bound<'_, PyFormat>,
    dialect: Option<&str>,
    ignore_key: Vec<String>,
    force: bool,
    threads: Option<Int<i64>>,
) -> PyResult<String> {
    let mut options = DequantizeOptions::new(to.get().format);
    (options.dialect, options.ignore_key, options.replace) = (word(dialect)?, ignore_key, force);
    run(to.py(), threads, move |interrupted| {
        let mut report = checkpoint::dequantize(paths.0, paths.1, &options, interrupted)?;
        respell([&mut report.warnings, &mut report.notes]);
        Ok(report.to_json().to_string())
    })
}

#[pyfunction]
pub fn compare_files(
    py: Python<'_>,
    paths: (PathBuf, PathBuf),
    globs: Globs,
    ignore_key: Vec<String>,
    threads: Option<Int<i64>>,
) -> PyResult<String> {
    let mut options = CompareOptions::default();
    (options.selection, options.ignore_key) = (selection(globs)?, ignore_key);
    run(py, threads, move |interrupted| {
        let mut comparison = checkpoint::compare(paths.0, paths.1, &options, interrupted)?;
        respell([&mut comparison.warnings]);
        Ok(comparison.to_json().to_string())
    })
}

#[pyfunction]
pub fn inspect_file(
    py: Python<'_>,
    path: PathBuf,
    schemes: Vec<Bound<'_, PyAny>>,
    rule: Option<&str>,
    globs: Globs,
    ignore_key: Vec<String>,
    threads: Option<Int<i64>>,
) -> PyResult<String> {
    let mut options = InspectOptions::default();
    for scheme in schemes {
        options.schemes.push(match scheme.cast::<PyFormat>() {
            Ok(format) => format.get().format.into(),
            Err(_) => conversion(scheme.extract()?, word(rule)?).raise()?,
        });
    }
    (options.selection, options.ignore_key) = (selection(globs)?, ignore_key);
    run(py, threads, move |interrupted| {
        let mut inspection = checkpoint::inspect(path, &options, interrupted)?;
        respell([&mut inspection.warnings]);
        let refusals = inspection.schemes.iter_mut().filter_map(|forecast| forecast.refusal.as_mut());
        refusals.for_each(|message| *message = message.spell(spelling).into());
        Ok(inspection.to_json().to_string())
    })
}

#[derive(FromPyObject, IntoPyObject)]
pub enum Program {
    Text(String),
    Spirv(Vec<u8>),
}

/// Replaces the operations on constants in MLIR text, or in the bytes of a SPIR-V module, with constants, and leaves all
/// else as it is.
///
/// With `exact`, it folds only what loses nothing. With `prune`, the constants that only folded operations used go.
/// `max_elements` is the limit on a constant that is made from fewer, as by a broadcast.
#[pyfunction]
#[pyo3(signature = (text, *, exact=false, prune=false, max_elements=65536))]
pub fn fold(py: Python<'_>, text: Program, exact: bool, prune: bool, max_elements: u64) -> PyResult<Program> {
    let folder = Folder::new().with_exact(exact).with_prune(prune).with_max_elements(max_elements);
    in_background(py, Duration::ZERO, move |_| match text {
        Program::Text(name) if [".mlir", ".spv"].iter().any(|it| name.ends_with(it)) && !name.contains(['\n', '%']) => {
            Err(pyo3::exceptions::PyValueError::new_err(
                "fold takes MLIR text or SPIR-V's bytes, not the name of a file",
            ))
        }
        Program::Text(text) => {
            folder.fold_text(&text).map(|it| Program::Text(it.into_text())).map_err(|error| located(&error, &text))
        }
        Program::Spirv(bytes) => folder.fold_spirv(&bytes).map(|it| Program::Spirv(it.into_bytes())).raise(),
    })?
}
