//! Test vectors, and checking an encoder or a test bench that is written in Python, or called from it.

use everyfloat::Message;
use everyfloat::conform::{Answer, Case, Checker, Report, Scoreboard};
use everyfloat::unstable::request::{Mode, OperationOptions, Rounding, flags_named, named};
use everyfloat::{Error, Flags, Float, Format, Layout};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::array::Array;
use crate::context::PyContext;
use crate::dtype::Dtype;
use crate::error::{Int, Raise, exception, spelling};
use crate::format::{FormatLike, PyFloat};
use crate::scaled::scaled_format;

struct Failure(PyErr);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(exception(error))
    }
}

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
type Summary = (String, u64, Vec<Group>, Vec<Explanation>, Vec<String>, Option<Accuracy>);

/// A diagnosis, its causes, and how many mismatches it explains if it is a partial one.
type Explanation = (String, Vec<&'static str>, Option<u64>);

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
    let partial = report.partial_diagnoses().iter().map(|it| (it.diagnosis(), Some(it.count())));
    let diagnoses = report.diagnoses().iter().map(|it| (it, None)).chain(partial).map(|(it, count)| {
        (Message::from(it).spell(spelling), it.causes().iter().map(|cause| cause.name()).collect(), count)
    });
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

/// The other options of `everyfloat.Checker`, by their names.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct More {
    ulps: Option<f64>,
    relative: Option<f64>,
    ignore_flags: Option<String>,
    second: Option<FormatLike>,
    scale: Option<FormatLike>,
    block: Option<Int<u32>>,
    random_bits: Option<Int<u32>>,
    scheme: Option<String>,
    scale_rule: Option<String>,
    tensor_divisor: Option<f32>,
}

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
        more: More,
    ) -> PyResult<Self> {
        let ((source, addend), (context, has_target), (bits, terms, count)) = (formats, target, counts);
        let scheme = more.scheme.map(|name| scaled_format(&name, more.scale_rule.as_deref())).transpose()?;
        let scheme = scheme.map(|scheme| (scheme, more.tensor_divisor.unwrap_or(1.0)));
        let options = OperationOptions {
            addend: addend.map(|it| named(it.0)),
            to: has_target.then(|| named(context.0.format())),
            bits: bits.map(|it| it.0),
            terms: terms.map(|it| it.0),
            unit: context.1.clone(),
            second: more.second.map(|it| named(it.0)),
            scale: more.scale.map(|it| named(it.0)),
            block: more.block.map(|it| it.0),
            random_bits: more.random_bits.map(|it| it.0),
            ..OperationOptions::new(operation, named(source.0), scheme).raise()?
        };
        let rounding = if context.1.is_some() { Rounding::default() } else { Rounding::of(context.0) };
        let rounding = Rounding { round: context.2.then_some(Mode::Stochastic).or(rounding.round), ..rounding };
        let checker = with_options(options.checker(rounding).raise()?, nans, count);
        let checker = more.ulps.map_or(Ok(checker), |ulps| checker.with_ulps(ulps)).raise()?;
        let checker = more.relative.map_or(Ok(checker), |bound| checker.with_relative(bound)).raise()?;
        let checker = checker.with_ignored_flags(flags_named(&more.ignore_flags.unwrap_or_default()).raise()?);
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

    /// Tests a function from an array of bytes to a flat array of the results.
    fn run(this: &Bound<'_, Self>, function: &Bound<'_, PyAny>, seed: Int<u64>) -> PyResult<Summary> {
        let checker = this.borrow().checker.with_seed(seed.0);
        let call = |input: &[u8], output: &mut [u8]| {
            let mut bytes = Array::empty(this.py(), &[input.len()], Dtype::Unsigned(1), None, None)?;
            bytes.bytes_mut().copy_from_slice(input);
            let results = Array::of(&function.call1((bytes.owner,))?, "the function's result")?;
            output.copy_from_slice(results.codes(Layout::Native.of_width(8).raise()?, output.len())?.as_bytes());
            this.py().check_signals()
        };
        let report = checker.check_bytes(|input, output| call(input, output).map_err(Failure));
        Ok(summary(checker, &report.map_err(|failure| failure.0)?))
    }

    /// Other threads may go on adding during a diagnosis.
    fn report(this: &Bound<'_, Self>) -> PyResult<Summary> {
        let (checker, so_far) = (this.borrow().checker, this.borrow().scoreboard.clone());
        Ok(summary(checker, &this.py().detach(|| so_far.report()).raise()?))
    }
}
