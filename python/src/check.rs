//! Test vectors, and checking an encoder or a test bench that is written in Python, or called from it.

use bytemuck::Pod;
use everyfloat::Message;
use everyfloat::conform::{Answer, Case, Checker, Report, Scoreboard};
use everyfloat::unstable::request::{OperationOptions, Rounding, named};
use everyfloat::{Element, Error, Flags, Float, Format, Operation};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::context::PyContext;
use crate::dtype::value_bytes;
use crate::error::{Int, Raise, exception, parse, spelling};
use crate::format::{FormatLike, PyFloat};

/// Turns the bytes of some inputs into those of their results.
type Encoder<'a> = &'a (dyn Fn(&[u8], &mut [u8]) -> PyResult<()> + Sync);

struct Failure(PyErr);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(exception(error))
    }
}

fn run<I: Element + Pod, O: Element + Pod>(checker: Checker, encoder: Encoder) -> Result<Report, Failure> {
    checker.try_check_slices(|input: &[I], output: &mut [O]| {
        encoder(bytemuck::cast_slice(input), bytemuck::cast_slice_mut(output)).map_err(Failure)
    })
}

type Run = fn(Checker, Encoder) -> Result<Report, Failure>;

/// For results of 1, 2, 4, 8 and 16 bytes.
const fn runs_from<I: Element + Pod>() -> [Run; 5] {
    [run::<I, u8>, run::<I, u16>, run::<I, u32>, run::<I, u64>, run::<I, u128>]
}

const RUNS: [[Run; 5]; 5] =
    [runs_from::<u8>(), runs_from::<u16>(), runs_from::<u32>(), runs_from::<u64>(), runs_from::<u128>()];

/// What a code stands for: a float, or else an integer, which stays a code.
#[derive(IntoPyObject)]
pub enum Value {
    Float(PyFloat),
    Code(u128),
}

/// A group's description and count, its simplest operands, the right results and the actual ones.
type Group = (String, u64, Vec<Value>, Vec<Value>, Vec<Value>);

/// The largest error, its operands, and the histogram.
type Accuracy = (f64, Vec<Value>, Vec<(f64, u64)>);

/// A report's text, its number of cases, its groups, its diagnoses with their causes, its warnings, and its errors.
type Summary = (String, u64, Vec<Group>, Vec<(String, Vec<&'static str>)>, Vec<String>, Option<Accuracy>);

/// A case's line, the codes of its operands and results, and its flags.
type Line = (String, Vec<u128>, Vec<u128>, u8);

fn line(case: Case) -> Line {
    (case.to_string(), case.operands().into(), case.results().into(), case.flags().unwrap_or_default().bits())
}

fn values(formats: impl Iterator<Item = Option<Format>>, codes: &[u128]) -> Vec<Value> {
    let float = |format, code| Value::Float(PyFloat(Float::from_bits(format, code)));
    formats.zip(codes).map(|(format, &code)| format.map_or(Value::Code(code), |it| float(it, code))).collect()
}

fn summary(checker: Checker, report: &Report) -> Summary {
    let operands = |case: Case| values(checker.operand_formats(), case.operands());
    let results = |case: Case| values(checker.result_formats(), case.results());
    let groups = (report.groups().iter())
        .map(|it| (it.to_string(), it.count(), operands(it.actual()), results(it.expected()), results(it.actual())));
    let diagnoses = (report.diagnoses().iter())
        .map(|it| (Message::from(it).spell(spelling), it.causes().iter().map(|cause| cause.name()).collect()));
    let accuracy = report.accuracy().map(|it| (it.largest(), operands(it.worst()), it.histogram()));
    let text = Message::from(report).spell(spelling);
    (text, report.cases(), groups.collect(), diagnoses.collect(), report.warnings(), accuracy)
}

/// `nans` are the options `exact_nan` and `any_nan`.
fn with_options(checker: Checker, nans: (bool, bool), count: Option<Int<u64>>) -> Checker {
    count.map_or(checker, |count| checker.with_count(count.0)).with_any_nan(nans.1).with_exact_nan(nans.0)
}

/// An iterator over test vectors.
#[pyclass(module = "everyfloat._native")]
pub struct Cases(Box<dyn Iterator<Item = Case> + Send + Sync>);

#[pymethods]
impl Cases {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&mut self) -> Option<Line> {
        self.0.next().map(line)
    }
}

/// The bits of an integer, the terms of a sum, and the cases.
type Counts = (Option<Int<u32>>, Option<Int<u32>>, Option<Int<u64>>);

/// What `everyfloat.Checker` wraps.
#[pyclass(name = "Checker", module = "everyfloat._native")]
pub struct PyChecker {
    checker: Checker,
    scoreboard: Scoreboard,
}

#[pymethods]
impl PyChecker {
    /// `formats` are the source and the addend. `target` is the context, and whether its format was asked for.
    #[new]
    fn new(
        operation: &str,
        formats: (FormatLike, Option<FormatLike>),
        target: (PyRef<'_, PyContext>, bool),
        counts: Counts,
        nans: (bool, bool),
        ulps: Option<f64>,
    ) -> PyResult<Self> {
        let ((source, addend), (context, has_target), (bits, terms, count)) = (formats, target, counts);
        let options = OperationOptions {
            operation: parse(operation)?,
            source: named(source.0),
            addend: addend.map(|it| named(it.0)),
            to: has_target.then(|| named(context.0.format())),
            bits: bits.map(|it| it.0),
            terms: terms.map(|it| it.0),
            unit: context.1.clone(),
        };
        let rounding = if context.1.is_some() { Rounding::default() } else { Rounding::of(context.0) };
        let checker = with_options(options.checker(rounding).raise()?, nans, count);
        let checker = ulps.map_or(Ok(checker), |ulps| checker.with_ulps(ulps)).raise()?;
        Ok(Self { checker, scoreboard: Scoreboard::new(checker).raise()? })
    }

    fn cases(this: &Bound<'_, Self>, hard: bool, count: Option<Int<u64>>, seed: Int<u64>) -> Cases {
        this.borrow_mut().scoreboard.expect_vectors(seed.0, count.map(|it| it.0));
        let checker = this.borrow().checker.with_hard(hard).with_seed(seed.0);
        this.py().detach(|| Cases(Box::new(count.map_or(checker, |count| checker.with_count(count.0)).cases())))
    }

    fn expected(&self, operands: Vec<Int<u128>>) -> PyResult<Line> {
        self.checker.expected(&Vec::from_iter(operands.iter().map(|it| it.0))).map(line).raise()
    }

    /// Says what is wrong, if anything is. Without results, the answer has unknown bits.
    fn add(
        &mut self,
        operands: Vec<Int<u128>>,
        results: Option<Vec<u128>>,
        flags: Option<Int<u64>>,
    ) -> PyResult<Option<String>> {
        let read = |Int(bits): Int<u64>| {
            let flags = u8::try_from(bits).ok().and_then(Flags::from_bits);
            flags.ok_or_else(|| {
                PyValueError::new_err(format!("flags is {bits:#X}, which is not a set of the five flags"))
            })
        };
        let operands = Vec::from_iter(operands.iter().map(|it| it.0));
        let mut answer = results.map_or_else(Answer::unknown, |codes| codes[..].into());
        if let Some(flags) = flags {
            answer = (answer, read(flags)?).into();
        }
        let is_right = self.scoreboard.add(&operands, answer).raise()?;
        Ok(if is_right { None } else { self.scoreboard.last_mismatch() })
    }

    /// Other threads may go on adding during a diagnosis.
    fn report(this: &Bound<'_, Self>) -> PyResult<Summary> {
        let (checker, so_far) = (this.borrow().checker, this.borrow().scoreboard.clone());
        Ok(summary(checker, &this.py().detach(|| so_far.report()).raise()?))
    }
}

/// Checks a cast on slices.
#[pyfunction]
pub fn check(
    py: Python<'_>,
    function: Py<PyAny>,
    source: FormatLike,
    context: &PyContext,
    nans: (bool, bool),
    count: Option<Int<u64>>,
    seed: Int<u64>,
) -> PyResult<Summary> {
    let checker = Checker::new(Operation::Convert, source.0, context.without_unit()?);
    let checker = with_options(checker, nans, count).with_seed(seed.0);
    let encoder = |input: &[u8], output: &mut [u8]| {
        Python::attach(|py| {
            let data = PyBytes::new_with(py, input.len(), |bytes| {
                bytes.copy_from_slice(input);
                Ok(())
            })?;
            output.copy_from_slice(function.bind(py).call1((data,))?.cast::<PyBytes>()?.as_bytes());
            Ok(())
        })
    };
    let [from, to] = [source.0, context.0.format()].map(|format| value_bytes(format).ilog2() as usize);
    let report = py.detach(|| RUNS[from][to](checker, &encoder)).map_err(|failure| failure.0)?;
    Ok(summary(checker, &report))
}
