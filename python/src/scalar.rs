//! The class `Context`: the options of rounding, and the table of operations.

use std::collections::BTreeMap;

use everyfloat::unstable::request::{self, Like, Mode};
use everyfloat::{ComplexFloat, Context, Float, Format, Function, Operation, Rounded, Scalar, ScalarKind, Unit};
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyBytes, PyInt, PyString, PyTuple, PyType};

use crate::array::{Array, arrays};
use crate::error::{Int, Raise, parse, word};
use crate::format::{FormatLike, PyFloat, PyFormat};
use crate::map::{Call, Given, outputs};
use crate::threads::Threads;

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
    fn policies(self) -> PyResult<request::Rounding> {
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
        let rounding =
            request::Rounding { round: word(self.round)?, seed: seed.map(|seed| seed.0), ..self.policies()? };
        let context = context(rounding, to)?;
        match rounding.stochastic().raise()? {
            Some(_) if seed.is_none() => Ok((context, arrays(to.py())?.call_method1("new_seed", (x,))?.extract()?)),
            seed => Ok((context, seed)),
        }
    }
}

/// The context for results in `to`, which is a format, or a context that the options override.
fn context(rounding: request::Rounding, to: &Bound<'_, PyAny>) -> PyResult<Context> {
    match if to.is_instance_of::<PyString>() { None } else { to.cast::<PyContext>().ok() } {
        Some(given) => rounding.adjust(given.get().without_unit()?).raise(),
        None => rounding.context(to.extract::<FormatLike>()?.0).raise(),
    }
}

/// The base of `everyfloat.Context`.
#[pyclass(name = "Context", module = "everyfloat._native", frozen, subclass, eq, hash)]
#[derive(PartialEq, Hash)]
pub struct PyContext(pub Context, pub Option<Unit>);

impl PyContext {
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
        let (round, tininess) = (word(round)?.map(Mode::Fixed), word(tininess)?);
        let rounding = request::Rounding { round, tininess, like, ..policies };
        let (context, unit) = match (format.cast::<Self>().map(Bound::get), unit) {
            (Ok(_), Some(_)) => return Err(PyValueError::new_err("like= takes the place of a Context: give a format")),
            (Ok(Self(context, unit)), None) => (rounding.adjust(*context).raise()?, unit.clone()),
            (Err(_), unit) => (context(rounding, format)?, unit),
        };
        unit.iter().try_for_each(|unit| request::check_unit(unit, rounding)).raise()?;
        Ok(Self(context, unit))
    }

    /// The format of the results.
    #[getter]
    fn format(&self) -> PyFormat {
        self.0.format().into()
    }

    fn _parse(&self, text: &str) -> PyResult<(PyFloat, u8)> {
        self.0.parse(text).map(|Rounded { value, flags }| (PyFloat(value), flags.bits())).raise()
    }

    /// The result and the flags of an operation. `bits` is the width of an integer result.
    fn _apply<'py>(
        &self,
        name: &str,
        operands: &Bound<'py, PyTuple>,
        bits: Int<u32>,
        out: Option<&Bound<'py, PyAny>>,
        source: Option<FormatLike>,
        threads: Option<Int<i64>>,
    ) -> PyResult<(Bound<'py, PyAny>, u8)> {
        let (py, context, threads) = (operands.py(), self.0, Threads::new(threads)?);
        let operation = Operation::ALL.iter().copied().find(|it| it.name() == name).map_or_else(|| parse(name), Ok)?;
        if self.1.is_some() || matches!(operation.function(), Function::Dot(_) | Function::Sum(_)) {
            // Under a unit, any other operation is refused for what it is, whatever its operands.
            let has_terms = matches!(operation.function(), Function::Dot(_) | Function::Sum(_));
            let floats = operands.iter().filter(|_| has_terms).map(|object| float(&object).map(Scalar::Float));
            let floats = floats.collect::<PyResult<Vec<_>>>()?;
            let mut sum = request::apply_like(self.1.as_ref(), operation, context, &floats, bits.0).raise()?;
            return Ok((result(py, sum.value.remove(0))?, sum.flags.bits()));
        }
        if operands.len() != operation.arity() {
            let message = format!("{operation} takes {} operands, not {}", operation.arity(), operands.len());
            return Err(PyTypeError::new_err(message));
        }
        let source = source.map(|source| source.0);
        let given = operation.operands().iter().zip(operands).map(|(kind, object)| given(*kind, &object, source));
        let given: Vec<_> = given.collect::<PyResult<_>>()?;
        let single = |it: &Given| if let Given::Single(scalar) = it { Some(scalar.clone()) } else { None };
        if let Some(singles) = given.iter().map(single).collect::<Option<Vec<_>>>().filter(|_| out.is_none()) {
            let Rounded { value, flags } = request::apply(operation, context, &singles, bits.0).raise()?;
            let results = value.into_iter().map(|scalar| result(py, scalar));
            return Ok((one_or_tuple(py, results.collect::<PyResult<_>>()?)?, flags.bits()));
        }
        let outs = out.map(|out| outputs(out, operation.results().len())).transpose()?.unwrap_or_default();
        let (results, flags) = Call { operation, context, bits: bits.0, source, threads }.run(py, given, &outs)?;
        if let Some(out) = out {
            return Ok((out.clone(), flags.bits()));
        }
        let is_plain = operands.iter().all(|it| it.is_exact_instance_of::<PyUntypedArray>() || is_number(&it));
        let own_kind = |array: Array<'py>| match is_plain {
            true => Ok(array.into_any()),
            false => arrays(py)?.call_method1("like_any", (array, operands)),
        };
        Ok((one_or_tuple(py, results.into_iter().map(own_kind).collect::<PyResult<_>>()?)?, flags.bits()))
    }
}

fn one_or_tuple<'py>(py: Python<'py>, mut results: Vec<Bound<'py, PyAny>>) -> PyResult<Bound<'py, PyAny>> {
    match results.len() {
        0 => Ok(py.None().into_bound(py)),
        1 => Ok(results.remove(0)),
        _ => PyTuple::new(py, results).map(Bound::into_any),
    }
}

fn is_number(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<pyo3::types::PyFloat>()
        || object.is_instance_of::<PyInt>()
        || object.is_instance_of::<PyFloat>()
}

/// An operand as an array if it has an axis, or holds codes of `source`, and else as a single value.
fn given<'py>(kind: ScalarKind, object: &Bound<'py, PyAny>, source: Option<Format>) -> PyResult<Given<'py>> {
    let array = match (kind, object.cast_exact::<PyUntypedArray>()) {
        (ScalarKind::Float, Ok(array)) if array.ndim() > 0 => Some(array.clone()),
        _ if is_number(object) => None,
        _ => {
            let arrays = arrays(object.py())?;
            let array = match kind {
                ScalarKind::Float => arrays.call_method1("real_array", (object, source.map(PyFormat::from)))?,
                ScalarKind::Complex => arrays.call_method1("complex_array", (object, source.map(PyFormat::from)))?,
                _ => arrays.call_method1("integer_array", (object, kind != ScalarKind::Unsigned))?,
            };
            (!array.is_none()).then(|| array.cast_into()).transpose()?
        }
    };
    array.map_or_else(|| operand(kind, object).map(Given::Single), |array| Ok(Given::Array(array)))
}

fn operand(kind: ScalarKind, object: &Bound<'_, PyAny>) -> PyResult<Scalar> {
    Ok(match kind {
        ScalarKind::Float => Scalar::Float(float(object)?),
        ScalarKind::Complex => {
            let (re, im): (Bound<PyAny>, Bound<PyAny>) =
                arrays(object.py())?.call_method1("to_parts", (object,))?.extract()?;
            Scalar::Complex(ComplexFloat { re: float(&re)?, im: float(&im)? })
        }
        ScalarKind::I32 => Scalar::I32(object.extract::<Int<_>>()?.0),
        ScalarKind::I64 => Scalar::I64(object.extract::<Int<_>>()?.0),
        ScalarKind::Signed => Scalar::Signed(words(object)?),
        ScalarKind::Unsigned if object.lt(0)? => {
            return Err(PyValueError::new_err("an unsigned integer cannot be negative"));
        }
        ScalarKind::Unsigned => Scalar::Unsigned(words(object)?),
        _ => unreachable!("no operation takes a {kind:?}"),
    })
}

/// An operand with its exact value.
fn float(object: &Bound<'_, PyAny>) -> PyResult<Float> {
    if let Ok(value) = object.cast::<PyFloat>() {
        Ok(value.get().0)
    } else if let Ok(value) = object.cast::<pyo3::types::PyFloat>() {
        Ok(value.value().into())
    } else if object.is_instance_of::<PyInt>() {
        request::exact_float(&words(object)?).raise()
    } else {
        float(&arrays(object.py())?.call_method1("to_scalar", (object,))?)
    }
}

/// An integer as little-endian words, in two's complement.
fn words(object: &Bound<'_, PyAny>) -> PyResult<Vec<u64>> {
    let integer = object.py().import("operator")?.call_method1("index", (object,))?;
    let count = integer.call_method0("bit_length")?.extract::<usize>()? / 64 + 1;
    let signed = [("signed", true)].into_py_dict(object.py())?;
    let bytes = integer.call_method("to_bytes", (8 * count, "little"), Some(&signed))?.cast_into::<PyBytes>()?;
    Ok(bytes.as_bytes().as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
}

fn result(py: Python<'_>, scalar: Scalar) -> PyResult<Bound<'_, PyAny>> {
    let integer = |words: &[u64], signed: bool| {
        let bytes = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
        let signed = [("signed", signed)].into_py_dict(py)?;
        PyType::new::<PyInt>(py).call_method("from_bytes", (PyBytes::new(py, &bytes), "little"), Some(&signed))
    };
    match scalar {
        Scalar::Float(value) => PyFloat(value).into_bound_py_any(py),
        Scalar::Complex(value) => (PyFloat(value.re), PyFloat(value.im)).into_bound_py_any(py),
        Scalar::Boolean(value) => value.into_bound_py_any(py),
        Scalar::I32(value) => value.into_bound_py_any(py),
        Scalar::Signed(words) => integer(&words, true),
        Scalar::Unsigned(words) => integer(&words, false),
        _ => unreachable!("no operation gives {scalar:?}"),
    }
}

/// The description of each operation, by its name.
#[pyfunction]
pub fn operations() -> BTreeMap<&'static str, &'static str> {
    Operation::ALL.iter().map(|operation| (operation.name(), operation.description())).collect()
}
