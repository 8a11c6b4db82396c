//! Which NumPy dtype holds which format. An array is in the native layout.

use std::ffi::c_int;

use everyfloat::{Format, Layout};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;

use crate::array::{Array, Order, View, arrays};
use crate::error::parse;

/// What the elements of an array are.
#[derive(Clone, Copy, PartialEq)]
pub struct Element {
    pub format: Format,
    pub is_complex: bool,
}

struct Entry {
    number: c_int,
    /// The scalar type, such as `numpy.float32`.
    class: Py<PyType>,
    dtype: Py<PyArrayDescr>,
    element: Element,
}

pub struct Table {
    floats: Vec<Entry>,
    /// For codes of 1, 2, 4, 8 and 16 bytes.
    codes: Vec<Py<PyArrayDescr>>,
}

/// The bytes that one value takes in an array.
pub fn value_bytes(format: Format) -> usize {
    Layout::Native.of(format).stride() as usize / 8
}

/// The format whose dtype holds `format`: `f32` for one that is stored as the top of an `f32`.
fn carrier(format: Format) -> Format {
    if Layout::Native.of_width(format.bits()) == Ok(Layout::Native.of(format)) { format } else { Format::F32 }
}

impl Table {
    pub fn get(py: Python<'_>) -> PyResult<&'static Self> {
        static TABLE: PyOnceLock<Table> = PyOnceLock::new();
        TABLE.get_or_try_init(py, || {
            let floats: Vec<(Bound<PyArrayDescr>, String, bool)> =
                arrays(py)?.call_method0("float_dtypes")?.extract()?;
            let entry = |(dtype, name, is_complex): (Bound<PyArrayDescr>, String, _)| {
                let (number, class, format) = (dtype.num(), dtype.typeobj().unbind(), parse(&name)?);
                Ok(Entry { number, class, dtype: dtype.unbind(), element: Element { format, is_complex } })
            };
            let codes = ["u1", "u2", "u4", "u8", "V16"].map(|name| PyArrayDescr::new(py, name).map(Bound::unbind));
            let mut floats = floats.into_iter().map(entry).collect::<PyResult<Vec<_>>>()?;
            // NumPy's own dtypes and then bfloat16, which are the commonest, end a search soonest.
            floats.sort_by_key(|entry| (entry.element.is_complex, entry.number));
            Ok(Self { floats, codes: codes.into_iter().collect::<PyResult<_>>()? })
        })
    }

    fn named(&self, dtype: &Bound<'_, PyArrayDescr>) -> Option<Element> {
        let number = dtype.num();
        self.floats.iter().find(|entry| entry.number == number).map(|entry| entry.element)
    }

    fn float(&self, format: Format, is_complex: bool) -> Option<&Py<PyArrayDescr>> {
        let element = Element { format: carrier(format), is_complex };
        self.floats.iter().find(|entry| entry.element == element).map(|entry| &entry.dtype)
    }

    /// The dtype of the codes of `format`.
    pub fn codes(&self, format: Format) -> &Py<PyArrayDescr> {
        &self.codes[value_bytes(format).ilog2() as usize]
    }

    /// The dtype of an array in `format`.
    pub fn storage(&self, format: Format) -> &Py<PyArrayDescr> {
        self.float(format, false).unwrap_or_else(|| self.codes(format))
    }

    /// The complex dtype with parts in `format`, if there is one.
    pub fn complex(&self, format: Format) -> Option<&Py<PyArrayDescr>> {
        self.float(format, true)
    }

    pub fn is_complex(&self, dtype: &Bound<'_, PyArrayDescr>) -> bool {
        self.named(dtype).is_some_and(|element| element.is_complex)
    }

    /// As `read`, for an array whose values are about to be read. A code must have no bits set above it.
    pub fn read_array(&self, array: &Array<'_>, format: Option<Format>, name: &str) -> PyResult<Element> {
        const RUN: usize = 1 << 20;
        let element @ Element { format, .. } = self.read(&array.dtype(), format, name)?;
        let packing = Layout::Native.of(format);
        if packing.width() < packing.stride() && holds_codes(&array.dtype()) {
            let order = if array.is_fortran_contiguous() { Order::Fortran } else { Order::C };
            let (view, mut buffer) = (View::new(array, value_bytes(format), order), Vec::new());
            for start in (0..view.len()).step_by(RUN) {
                array.py().check_signals()?;
                if packing.has_stray_bits(view.read(start..view.len().min(start + RUN), &mut buffer)) {
                    let bits = format.bits();
                    return Err(PyValueError::new_err(format!(
                        "{name} has bits set above the {bits} of a code of {format}: if it is packed, use unpack"
                    )));
                }
            }
        }
        Ok(element)
    }

    /// What an array of `dtype` holds, given the format that the caller says it has.
    pub fn read(&self, dtype: &Bound<'_, PyArrayDescr>, format: Option<Format>, array: &str) -> PyResult<Element> {
        let message = match (self.named(dtype), format) {
            (Some(element), None) => return Ok(element),
            (Some(element), Some(format)) if element.format == carrier(format) => {
                return Ok(Element { format, ..element });
            }
            (None, Some(format)) if holds_codes(dtype) && dtype.itemsize() == value_bytes(format) => {
                return Ok(Element { format, is_complex: false });
            }
            (_, Some(format)) => {
                let wanted = self.storage(format).bind(dtype.py());
                format!("{array} has dtype {dtype}, which does not hold {format}: use {wanted}")
            }
            _ if dtype.kind() == b'u' => format!(
                "{array} has dtype {dtype}, which may be codes or values: name the format of codes with source=, \
                 or round values with Context.from_unsigned"
            ),
            _ if holds_codes(dtype) => format!(
                "{array} has dtype {dtype}, which is not a float: if it holds codes, name their format with source="
            ),
            _ => format!("{array} has dtype {dtype}, which is not a float"),
        };
        Err(PyTypeError::new_err(message))
    }
}

/// Whether this is one of NumPy's own integers, or the plain bytes as which it loads a saved ml_dtypes array.
pub fn holds_codes(dtype: &Bound<'_, PyArrayDescr>) -> bool {
    use numpy::npyffi::NPY_TYPES::{NPY_BYTE, NPY_ULONGLONG, NPY_VOID};
    (NPY_BYTE as c_int..=NPY_ULONGLONG as c_int).contains(&dtype.num())
        || dtype.num() == NPY_VOID as c_int && !dtype.has_fields()
}

/// The format of a dtype of any library.
pub fn format_named_by(object: &Bound<'_, PyAny>) -> PyResult<Format> {
    let table = Table::get(object.py())?;
    let element = match table.floats.iter().find(|entry| entry.class.is(object) || entry.dtype.is(object)) {
        Some(entry) => Some(entry.element),
        None => table.named(&arrays(object.py())?.call_method1("to_dtype", (object,))?.cast_into()?),
    };
    match element {
        Some(Element { format, is_complex: false }) => Ok(format),
        _ => Err(PyTypeError::new_err(format!("{object} is not the dtype of a real float"))),
    }
}
