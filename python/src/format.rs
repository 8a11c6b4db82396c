//! The classes `Format` and `Float`, each of which returns the other, and reading a format from whatever names one.

use std::cell::RefCell;

use everyfloat::unstable::readable;
use everyfloat::{Context, Float, Format, NamedFormat};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyOverflowError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple, PyType};

use crate::dtype::{Table, format_named_by};
use crate::error::{Int, Raise, parse};

/// A name, a `Format`, or a dtype of NumPy, ml_dtypes, PyTorch or JAX.
#[derive(Clone, Copy)]
pub struct FormatLike(pub Format);

impl<'py> FromPyObject<'_, 'py> for FormatLike {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(name) = object.cast::<PyString>() {
            named(name.to_str()?).map(Self)
        } else if let Ok(format) = object.cast::<PyFormat>() {
            Ok(Self(format.get().format))
        } else {
            format_named_by(&object).map(Self)
        }
    }
}

/// The format with this name. Each thread remembers its last, since a search of the catalogue shows in a small cast.
fn named(name: &str) -> PyResult<Format> {
    thread_local!(static LAST: RefCell<Option<(String, Format)>> = const { RefCell::new(None) });
    LAST.with_borrow_mut(|last| match last {
        Some((known, format)) if known == name => Ok(*format),
        _ => Ok(last.insert((name.into(), parse(name)?)).1),
    })
}

/// A binary floating-point format of up to 128 bits.
///
/// `Format("e4m3fn")` finds one by its name, an alias or a dtype. Formats are equal when their fields are.
#[pyclass(name = "Format", module = "everyfloat", frozen)]
pub struct PyFormat {
    pub format: Format,
    /// The name of a format that the user defined.
    name: Option<String>,
}

impl From<Format> for PyFormat {
    fn from(format: Format) -> Self {
        Self { format, name: None }
    }
}

#[pymethods]
impl PyFormat {
    #[new]
    fn new(format: &Bound<'_, PyAny>) -> PyResult<Self> {
        let name = format.cast::<Self>().ok().and_then(|other| other.get().name.clone());
        Ok(Self { format: format.extract::<FormatLike>()?.0, name })
    }

    /// A format of your own, from the fields that a format file has. `bias` defaults to IEEE 754's.
    #[staticmethod]
    #[pyo3(signature = (
        *, exponent_bits, precision, name=None, bias=None, infinity=true, nan="ieee", signed=true, zero=true,
        explicit_leading_bit=false, parity="significand"
    ))]
    #[allow(clippy::too_many_arguments)]
    fn define(
        exponent_bits: Int<u32>,
        precision: Int<u32>,
        name: Option<String>,
        bias: Option<Int<i32>>,
        infinity: bool,
        nan: &str,
        signed: bool,
        zero: bool,
        explicit_leading_bit: bool,
        parity: &str,
    ) -> PyResult<Self> {
        let builder = Format::builder(exponent_bits.0, precision.0)
            .infinity(infinity)
            .nan(parse(nan)?)
            .signed(signed)
            .zero(zero)
            .explicit_leading_bit(explicit_leading_bit)
            .parity(parse(parity)?);
        Ok(Self { format: bias.map_or(builder, |bias| builder.bias(bias.0)).try_build().raise()?, name })
    }

    /// Reads the text of a format file.
    #[staticmethod]
    fn from_toml(text: &str) -> PyResult<Self> {
        let named = NamedFormat::from_toml(text).raise()?;
        Ok(Self { format: named.format(), name: Some(named.name().into()) })
    }

    /// The main name. A built-in format's is MLIR's.
    #[getter]
    pub fn name(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.format.to_string())
    }

    /// The other names that find this format.
    #[getter]
    fn aliases<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let named = self.format.to_string().parse::<NamedFormat>().ok();
        PyTuple::new(py, named.iter().flat_map(NamedFormat::aliases).collect::<Vec<_>>())
    }

    /// The width of a code.
    #[getter]
    fn bits(&self) -> u32 {
        self.format.bits()
    }

    /// The width of the exponent field.
    #[getter]
    fn exponent_bits(&self) -> u32 {
        self.format.exponent_bits()
    }

    /// The bits in a significand, counting the leading one.
    #[getter]
    fn precision(&self) -> u32 {
        self.format.precision()
    }

    /// What is subtracted from the exponent field to give the exponent.
    #[getter]
    fn bias(&self) -> i32 {
        self.format.bias()
    }

    /// The exponent of the smallest normal value.
    #[getter]
    fn min_exponent(&self) -> i32 {
        self.format.min_exponent()
    }

    /// The exponent of the largest value.
    #[getter]
    fn max_exponent(&self) -> i32 {
        self.format.max_exponent()
    }

    /// Whether the format has infinity.
    #[getter]
    fn has_infinity(&self) -> bool {
        self.format.has_infinity()
    }

    /// Whether any code is NaN.
    #[getter]
    fn has_nan(&self) -> bool {
        self.format.has_nan()
    }

    /// Whether the format has zero, and with it subnormals.
    #[getter]
    fn has_zero(&self) -> bool {
        self.format.has_zero()
    }

    /// Whether a code has a sign bit.
    #[getter]
    fn is_signed(&self) -> bool {
        self.format.is_signed()
    }

    /// The largest finite value.
    #[getter]
    fn largest(&self) -> PyFloat {
        PyFloat(self.format.largest())
    }

    /// The smallest positive value with full precision.
    #[getter]
    fn smallest_normal(&self) -> PyFloat {
        PyFloat(self.format.smallest_normal())
    }

    /// The smallest positive value.
    #[getter]
    fn smallest_positive(&self) -> PyFloat {
        PyFloat(self.format.smallest_positive())
    }

    /// The NumPy dtype of an array in this format.
    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Option<&Bound<'py, PyAny>>> {
        Table::numpy(py).map(|table| table.object(table.storage(self.format)).map(|dtype| dtype.bind(py)))
    }

    /// Whether every value of `other` is a value of this format.
    fn holds(&self, other: FormatLike) -> bool {
        self.format.holds(other.0)
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.format == other.format
    }

    fn __hash__(&self) -> u64 {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        BuildHasherDefault::<DefaultHasher>::new().hash_one(self.format)
    }

    fn __str__(&self) -> String {
        self.name()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("Format({})", PyString::new(py, &self.name()).repr()?))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
        let (format, fields) = (self.format, PyDict::new(py));
        fields.set_item("name", &self.name)?;
        fields.set_item("exponent_bits", format.exponent_bits())?;
        fields.set_item("precision", format.precision())?;
        fields.set_item("bias", format.bias())?;
        fields.set_item("infinity", format.has_infinity())?;
        fields.set_item("nan", format.nan_encoding().name())?;
        fields.set_item("signed", format.is_signed())?;
        fields.set_item("zero", format.has_zero())?;
        fields.set_item("explicit_leading_bit", format.has_explicit_leading_bit())?;
        fields.set_item("parity", format.parity().name())?;
        let define = PyType::new::<Self>(py).getattr("define")?;
        Ok((py.import("functools")?.call_method("partial", (define,), Some(&fields))?, PyTuple::empty(py)))
    }
}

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

    /// Formats the exact value as `float` would. Without a type or a precision, it has the digits of `str`.
    #[pyo3(signature = (specification, /))]
    fn __format__<'py>(&self, py: Python<'py>, specification: &str) -> PyResult<Bound<'py, PyAny>> {
        let has_digits = specification.ends_with(|last: char| last.is_ascii_alphabetic() || last == '%')
            || specification.rsplit_once('.').is_some_and(|(_, places)| places.parse::<u32>().is_ok());
        let decimal = |digits: String| py.import("decimal")?.call_method1("Decimal", (digits,));
        let number = match Context::new(Format::F64).convert(self.0) {
            _ if specification.is_empty() => self.__str__().into_bound_py_any(py)?,
            double if !self.0.is_finite() || has_digits && double.flags.is_empty() => {
                double.value.to_f64().into_bound_py_any(py)?
            }
            _ => decimal(if has_digits { self.0.to_exact_decimal() } else { self.__str__() })?,
        };
        number.call_method1("__format__", (specification,))
    }

    /// The exact value as C and LLVM write it in hex, with every bit of a NaN.
    fn to_c_literal(&self) -> String {
        self.0.to_c_literal()
    }

    fn __repr__(&self) -> String {
        format!("<Float {:?} = {}>", self.0, readable(self.0))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (PyFormat, u128))> {
        Ok((PyType::new::<Self>(py).getattr("from_bits")?, (self.format(), self.to_bits())))
    }
}

/// The built-in formats.
#[pyfunction]
pub fn formats() -> Vec<PyFormat> {
    Format::ALL.iter().map(|&format| format.into()).collect()
}
