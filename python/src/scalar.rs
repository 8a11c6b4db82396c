//! Single values: the class `Float`, the options of rounding, and the table of operations.

use everyfloat::unstable::{check_source, readable};
use everyfloat::{ComplexFloat, Context, Float, Format, Operation, Rounded, Scalar, ScalarKind};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyBytes, PyInt, PyType};

use crate::error::{Int, Raise, parse, word};
use crate::format::{FormatLike, PyFormat};

/// A format and one of its codes.
///
/// `==` compares both, so a NaN equals itself and the two zeros differ. `Context.compare` compares values.
#[pyclass(name = "Float", module = "everyfloat", frozen, eq, hash)]
#[derive(PartialEq, Hash)]
pub struct PyFloat(pub Float);

#[pymethods]
impl PyFloat {
    /// The value with this code, which must fit the format.
    #[staticmethod]
    fn from_bits(format: FormatLike, bits: Int<u128>) -> PyResult<Self> {
        Float::try_from_bits(format.0, bits.0).map(Self).raise()
    }

    /// The format.
    #[getter]
    fn format(&self) -> PyFormat {
        self.0.format().into()
    }

    /// The code, right-aligned.
    fn to_bits(&self) -> u128 {
        self.0.to_bits()
    }

    /// Every digit of the value, without an exponent.
    fn to_exact_decimal(&self) -> String {
        self.0.to_exact_decimal()
    }

    /// The exact value as a numerator and a denominator, in lowest terms.
    fn as_integer_ratio<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
        let Some((negative, significand, exponent)) = self.0.decompose() else {
            let message = format!("{} is not a ratio of integers", self.0);
            return Err(if self.0.is_nan() {
                PyValueError::new_err(message)
            } else {
                PyOverflowError::new_err(message)
            });
        };
        let zeros = significand.trailing_zeros();
        let (odd, exponent) = significand.checked_shr(zeros).map_or((0, 0), |odd| (odd, exponent + zeros as i32));
        let numerator = odd.into_bound_py_any(py)?.lshift(exponent.max(0))?.mul(if negative { -1 } else { 1 })?;
        Ok((numerator, 1.into_bound_py_any(py)?.lshift((-exponent).max(0))?))
    }

    /// Whether this is a NaN.
    fn is_nan(&self) -> bool {
        self.0.is_nan()
    }

    /// Whether this is neither infinite nor a NaN.
    fn is_finite(&self) -> bool {
        self.0.is_finite()
    }

    fn __float__(&self) -> f64 {
        self.0.to_f64()
    }

    fn __bool__(&self) -> bool {
        !self.0.is_zero()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Float {:?} = {}>", self.0, readable(self.0))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (PyFormat, u128))> {
        Ok((PyType::new::<Self>(py).getattr("from_bits")?, (self.format(), self.to_bits())))
    }
}

/// The options that say how to round. `None` is one that was not given.
#[derive(Clone, Copy)]
pub struct Rounding<'a> {
    pub round: Option<&'a str>,
    pub overflow: Option<&'a str>,
    pub subnormals: Option<&'a str>,
    pub like: Option<&'a str>,
}

impl Rounding<'_> {
    /// The context for results in `to`, which is a format, or a context that the options override.
    fn context(self, to: &Bound<'_, PyAny>) -> PyResult<Context> {
        let given = if to.is_instance_of::<pyo3::types::PyString>() { None } else { to.cast::<PyContext>().ok() };
        let context = match (given, word(self.like)?) {
            (Some(_), Some(_)) => {
                return Err(PyValueError::new_err("like= takes the place of a Context: give a format"));
            }
            (Some(given), None) => given.get().0,
            (None, Some(profile)) => Context::like(profile, to.extract::<FormatLike>()?.0).raise()?,
            (None, None) => Context::new(to.extract::<FormatLike>()?.0),
        };
        let context = word(self.round)?.map_or(context, |round| context.with_rounding(round));
        let context = word(self.overflow)?.map_or(context, |overflow| context.with_overflow(overflow));
        Ok(word(self.subnormals)?.map_or(context, |subnormals| context.with_subnormals(subnormals)))
    }

    /// The context, and the seed if rounding is stochastic.
    pub fn for_arrays(self, to: &Bound<'_, PyAny>, seed: Option<Int<u64>>) -> PyResult<(Context, Option<u64>)> {
        if self.round.is_some_and(|round| round.eq_ignore_ascii_case("stochastic")) {
            return Ok((Self { round: None, ..self }.context(to)?, Some(seed.map_or(0, |seed| seed.0))));
        }
        if let Some(Err(error)) = self.round.map(str::parse::<everyfloat::Round>) {
            return Err(PyValueError::new_err(format!("{error}, stochastic")));
        }
        if seed.is_some() {
            return Err(PyValueError::new_err("seed= applies only to round=\"stochastic\""));
        }
        Ok((self.context(to)?, None))
    }
}

/// The base of `everyfloat.Context`.
#[pyclass(name = "Context", module = "everyfloat._native", frozen, subclass, eq, hash)]
#[derive(PartialEq, Hash)]
pub struct PyContext(pub Context);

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
        let context = Rounding { round, overflow, subnormals, like }.context(format)?;
        Ok(Self(word(tininess)?.map_or(context, |tininess| context.with_tininess(tininess))))
    }

    /// The format of the results.
    #[getter]
    fn format(&self) -> PyFormat {
        self.0.format().into()
    }

    fn _parse(&self, text: &str) -> PyResult<(PyFloat, u8)> {
        self.0.parse(text).map(|Rounded { value, flags }| (PyFloat(value), flags.bits())).raise()
    }

    /// The results and the flags of an operation. `bits` is the width of an integer result.
    fn _apply<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        operands: Vec<Bound<'py, PyAny>>,
        bits: Int<u32>,
    ) -> PyResult<(Vec<Bound<'py, PyAny>>, u8)> {
        const WIDEST_INTEGER: u32 = 1 << 20;
        let operation: Operation = parse(name)?;
        if operands.len() != operation.arity() {
            let message = format!("{operation} takes {} operands, not {}", operation.arity(), operands.len());
            return Err(PyTypeError::new_err(message));
        }
        if !(1..=WIDEST_INTEGER).contains(&bits.0) {
            return Err(PyValueError::new_err(format!("bits must be from 1 to {WIDEST_INTEGER}, not {}", bits.0)));
        }
        let operands: Vec<_> = operation.operands().iter().zip(&operands).map(operand).collect::<PyResult<_>>()?;
        match (self.0.profile(), operation, &operands[..]) {
            (None, ..) => {}
            (_, Operation::Convert, [Scalar::Float(value)]) => check_source(self.0, value.format()).raise()?,
            _ => {
                return Err(PyValueError::new_err(format!(
                    "like= does not apply to {operation}: a profile has casts alone"
                )));
            }
        }
        let Rounded { value, flags } = operation.apply_with_width(self.0, &operands, bits.0).raise()?;
        Ok((value.into_iter().map(|scalar| result(py, scalar)).collect::<PyResult<_>>()?, flags.bits()))
    }
}

fn operand((kind, object): (&ScalarKind, &Bound<'_, PyAny>)) -> PyResult<Scalar> {
    Ok(match kind {
        ScalarKind::Float => Scalar::Float(float(object)?),
        ScalarKind::Complex => {
            let (re, im): (Bound<PyAny>, Bound<PyAny>) =
                crate::arrays(object.py())?.call_method1("to_parts", (object,))?.extract()?;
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
        let words = [Scalar::Signed(words(object)?)];
        let exactly = |format| match Operation::FromSigned.apply(Context::new(format), &words) {
            Ok(Rounded { value, flags }) if flags.is_empty() => value.into_iter().next(),
            _ => None,
        };
        match exactly(Format::F64).or_else(|| exactly(Format::F128)) {
            Some(Scalar::Float(value)) => Ok(value),
            _ => Err(PyValueError::new_err("no format holds this integer exactly: round it with from_signed")),
        }
    } else {
        float(&crate::arrays(object.py())?.call_method1("to_scalar", (object,))?)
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

/// The name of each operation.
#[pyfunction]
pub fn operations() -> Vec<&'static str> {
    Operation::ALL.iter().map(|operation| operation.name()).collect()
}
