//! The class `Context`: the options of rounding, and the table of operations.

use everyfloat::unstable::request::{self, Like, Mode};
use everyfloat::{Context, Operation, Rounded, Unit};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyString};

use crate::dtype::arrays;
use crate::error::{Int, Raise, word};
use crate::format::{FormatLike, PyFloat, PyFormat};

/// The options that say how to round. `None` is one that was not given.
#[derive(Clone, Copy)]
pub struct Rounding<'a> {
    pub round: Option<&'a str>,
    pub overflow: Option<&'a str>,
    pub subnormals: Option<&'a str>,
    pub like: Option<&'a str>,
}

impl Rounding<'_> {
    /// All but `round`, whose choices differ between arrays and single values.
    pub fn policies(self) -> PyResult<request::Rounding> {
        let (overflow, subnormals) = (word(self.overflow)?, word(self.subnormals)?);
        let like = word(self.like)?.map(Like::profile).transpose().raise()?;
        Ok(request::Rounding { overflow, subnormals, like, ..Default::default() })
    }

    /// The context, and the seed if rounding is stochastic. If none was given, a new one is drawn for `x`.
    pub fn for_arrays(
        self,
        to: &Bound<'_, PyAny>,
        seed: Option<Int<u64>>,
        x: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<(Context, Option<u64>)> {
        let mut rounding =
            request::Rounding { round: word(self.round)?, seed: seed.map(|seed| seed.0), ..self.policies()? };
        let context = context(&mut rounding, to)?;
        match rounding.stochastic().raise()? {
            Some(_) if seed.is_none() => Ok((context, arrays(to.py())?.call_method1("new_seed", (x,))?.extract()?)),
            seed => Ok((context, seed)),
        }
    }
}

/// The context for results in `to`, which is a format, or a context that the options override.
/// Unless they name a mode, they take on a stochastic context's.
pub fn context(rounding: &mut request::Rounding, to: &Bound<'_, PyAny>) -> PyResult<Context> {
    match if to.is_instance_of::<PyString>() { None } else { to.cast::<PyContext>().ok() } {
        Some(given) => {
            rounding.round = rounding.round.or(given.get().2.then_some(Mode::Stochastic));
            rounding.adjust(given.get().without_unit()?).raise()
        }
        None => rounding.context(to.extract::<FormatLike>()?.0).raise(),
    }
}

/// The base of `everyfloat.Context`: the options, any matrix unit, and whether it rounds stochastically.
#[pyclass(name = "Context", module = "everyfloat._native", frozen, subclass, eq, hash)]
#[derive(PartialEq, Hash)]
pub struct PyContext(pub Context, pub Option<Unit>, pub bool);

impl PyContext {
    /// An error if it is stochastic, for a job that cannot be.
    pub fn fixed(&self, job: &str) -> PyResult<&Self> {
        if self.2 { Err(PyValueError::new_err(format!("{job} takes no stochastic context"))) } else { Ok(self) }
    }

    /// The seed for an operation on `x`, if rounding is stochastic. If none was given, a new one is drawn.
    pub fn seed(&self, seed: Option<Int<u64>>, x: Option<&Bound<'_, PyAny>>, py: Python<'_>) -> PyResult<Option<u64>> {
        if self.2 && seed.is_none() {
            return arrays(py)?.call_method1("new_seed", (x,))?.extract();
        }
        let (round, seed) = (self.2.then_some(Mode::Stochastic), seed.map(|it| it.0));
        request::Rounding { round, seed, ..Default::default() }.stochastic().raise()
    }

    /// The context, for anything but a dot product.
    pub fn without_unit(&self) -> PyResult<Context> {
        self.1.iter().try_for_each(|unit| Like::Unit(unit.clone()).profile().map(drop)).raise()?;
        Ok(self.0)
    }
}

#[pymethods]
impl PyContext {
    #[new]
    #[pyo3(signature = (format, *, round=None, overflow=None, subnormals=None, tininess=None, like=None))]
    fn new(
        format: &Bound<'_, PyAny>,
        round: Option<&str>,
        overflow: Option<&str>,
        subnormals: Option<&str>,
        tininess: Option<&str>,
        like: Option<&str>,
    ) -> PyResult<Self> {
        let (like, unit) = Like::split(word(like)?);
        let policies = Rounding { round, overflow, subnormals, like: None }.policies()?;
        let (round, tininess) = (word(round)?, word(tininess)?);
        let mut rounding = request::Rounding { round, tininess, like, ..policies };
        let (context, unit) = match (format.cast::<Self>().map(Bound::get), unit) {
            (Ok(_), Some(_)) => return Err(PyValueError::new_err("like= takes the place of a Context: give a format")),
            (Ok(Self(context, unit, is_stochastic)), None) => {
                rounding.round = round.or(is_stochastic.then_some(Mode::Stochastic));
                (rounding.adjust(*context).raise()?, unit.clone())
            }
            (Err(_), unit) => (context(&mut rounding, format)?, unit),
        };
        unit.iter().try_for_each(|unit| request::check_unit(unit, rounding)).raise()?;
        Ok(Self(context, unit, rounding.round == Some(Mode::Stochastic)))
    }

    /// The format of the results.
    #[getter]
    fn format(&self) -> PyFormat {
        self.0.format().into()
    }

    #[getter]
    fn _has_unit(&self) -> bool {
        self.1.is_some()
    }

    /// If it is stochastic, the context that computes what it then rounds.
    #[getter]
    fn _exact(&self) -> PyResult<Option<Self>> {
        self.2.then(|| self.0.stochastic().map(|it| Self(it.exact(), None, false))).transpose().raise()
    }

    fn _parse(&self, text: &str) -> PyResult<(PyFloat, u8)> {
        self.0.parse(text).map(|Rounded { value, flags }| (PyFloat(value), flags.bits())).raise()
    }
}

/// The description of each operation by its name, in the order of their numbers.
#[pyfunction]
pub fn operations(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    Operation::ALL.iter().map(|operation| (operation.name(), operation.description())).into_py_dict(py)
}

/// The number of operands of each operation, by its name.
#[pyfunction]
pub fn arities(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    Operation::ALL.iter().map(|operation| (operation.name(), operation.arity())).into_py_dict(py)
}
