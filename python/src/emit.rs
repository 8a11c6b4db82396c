//! A cast as source code, or as steps.

use everyfloat::Context;
use everyfloat::emit::{Program, Value};
use everyfloat::unstable::request;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::context::{Rounding, context};
use crate::error::{Int, Raise, parse, word};
use crate::format::{FormatLike, PyFormat};

type Step = (&'static str, Vec<Py<PyAny>>, bool, u64);
type Data = (u32, Option<u32>, Vec<Step>, Py<PyAny>);

/// The options `round`, `overflow`, `subnormals` and `like`, and the context that they make of `to`.
fn resolve(to: &Bound<'_, PyAny>, words: &[Option<String>; 4]) -> PyResult<(request::Rounding, Context)> {
    let [round, overflow, subnormals, like] = words.each_ref().map(Option::as_deref);
    let mut rounding = Rounding { round, overflow, subnormals, like }.policies()?;
    rounding.round = word(round)?;
    context(&mut rounding, to).map(|context| (rounding, context))
}

/// The format that `round_to` passes through, and the overflow policy of its way back.
#[pyfunction]
pub fn storing(to: &Bound<'_, PyAny>, words: [Option<String>; 4]) -> PyResult<(PyFormat, &'static str)> {
    resolve(to, &words).map(|(_, context)| (context.format().into(), context.overflow().name()))
}

/// The key of a seed's random bits, for the 2^32 indices around `index`.
#[pyfunction]
pub fn random_key(seed: u64, index: u64) -> u64 {
    everyfloat::unstable::random_key(seed, index)
}

/// The program of a cast, behind `everyfloat.emit` and `emit_steps`.
#[pyclass(name = "Program", module = "everyfloat._native", frozen)]
pub struct PyProgram(Program);

#[pymethods]
impl PyProgram {
    #[new]
    fn new(
        source: FormatLike,
        to: &Bound<'_, PyAny>,
        words: [Option<String>; 4],
        random_bits: Option<Int<u32>>,
    ) -> PyResult<Self> {
        let (rounding, context) = resolve(to, &words)?;
        rounding.program(source.0, context, random_bits.map(|it| it.0)).map(Self).raise()
    }

    fn print(&self, language: &str, name: &str) -> PyResult<String> {
        self.0.print(parse(language)?, name).raise()
    }

    /// The width of a word, the number of random bits, the steps and the result.
    fn data(&self, py: Python<'_>) -> PyResult<Data> {
        let value = |value: &Value| match value {
            Value::Code => "code".into_py_any(py),
            Value::Random => "random".into_py_any(py),
            Value::Constant(word) => word.into_py_any(py),
            Value::Step(index) => format!("step{index}").into_py_any(py),
        };
        let steps = self.0.steps().iter().map(|it| {
            Ok((
                it.operator().name(),
                it.operands().iter().map(value).collect::<PyResult<_>>()?,
                it.is_truth(),
                it.largest(),
            ))
        });
        Ok((self.0.word_bits(), self.0.random_bits(), steps.collect::<PyResult<_>>()?, value(&self.0.result())?))
    }
}
