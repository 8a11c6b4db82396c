//! What the elements of an array are, and which dtype of NumPy or PyTorch says so. An array is in the native layout.

use std::ffi::c_int;

use everyfloat::{Format, Layout};
use numpy::npyffi::NPY_TYPES::{NPY_BYTE, NPY_ULONGLONG, NPY_VOID};
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;

use crate::error::parse;

/// The Python module that knows other libraries' ways.
pub fn arrays(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(MODULE.get_or_try_init(py, || py.import("everyfloat._arrays").map(Bound::unbind))?.bind(py))
}

/// A number is the bytes in an element.
#[derive(Clone, Copy, PartialEq)]
pub enum Dtype {
    Float(Format),
    Complex(Format),
    Signed(u8),
    Unsigned(u8),
    /// Plain bytes, as which NumPy loads a saved array of ml_dtypes. They hold the widest codes too.
    Bytes(u8),
    Bool,
}

/// The bytes that one value takes in an array.
pub fn value_bytes(format: Format) -> usize {
    Layout::Native.of(format).stride() as usize / 8
}

/// The format whose dtype holds `format`: `f32` for one that is stored as the top of an `f32`.
pub fn carrier(format: Format) -> Format {
    if Layout::Native.of_width(format.bits()) == Ok(Layout::Native.of(format)) { format } else { Format::F32 }
}

impl Dtype {
    /// That of the codes of `format`.
    pub fn codes(format: Format) -> Self {
        match value_bytes(format) as u8 {
            16 => Self::Bytes(16),
            size => Self::Unsigned(size),
        }
    }

    pub fn size(self) -> usize {
        match self {
            Self::Float(format) => value_bytes(format),
            Self::Complex(format) => 2 * value_bytes(format),
            Self::Signed(size) | Self::Unsigned(size) | Self::Bytes(size) => size.into(),
            Self::Bool => 1,
        }
    }

    /// Its name in NumPy, for a message.
    pub fn name(self, py: Python<'_>) -> String {
        let known = Table::numpy(py).ok().and_then(|table| table.object(self));
        known.map_or_else(|| format!("V{}", self.size()), |object| object.to_string())
    }
}

struct Entry {
    dtype: Dtype,
    object: Py<PyAny>,
    /// In NumPy, the dtype's number, and the class of its scalars.
    numpy: Option<(c_int, Py<PyType>)>,
}

/// The dtypes of one library.
pub struct Table(Vec<Entry>);

impl Table {
    pub fn numpy(py: Python<'_>) -> PyResult<&'static Self> {
        static TABLE: PyOnceLock<Table> = PyOnceLock::new();
        TABLE.get_or_try_init(py, || {
            let floats: Vec<(Bound<PyArrayDescr>, String, bool)> =
                arrays(py)?.call_method0("float_dtypes")?.extract()?;
            let mut dtypes = Vec::new();
            for (object, name, is_complex) in floats {
                dtypes.push((if is_complex { Dtype::Complex } else { Dtype::Float }(parse(&name)?), object));
            }
            // NumPy's own dtypes and then bfloat16, which are the commonest, end a search soonest.
            dtypes.sort_by_key(|(dtype, object)| (matches!(dtype, Dtype::Complex(_)), object.num()));
            for name in ["?", "u1", "u2", "u4", "u8", "V16", "i1", "i2", "i4", "i8"] {
                let object = PyArrayDescr::new(py, name)?;
                dtypes.extend(plain(&object).map(|dtype| (dtype, object)));
            }
            let entry = |(dtype, object): (Dtype, Bound<PyArrayDescr>)| Entry {
                dtype,
                numpy: Some((object.num(), object.typeobj().unbind())),
                object: object.into_any().unbind(),
            };
            Ok(Self(dtypes.into_iter().map(entry).collect()))
        })
    }

    /// PyTorch must have been imported.
    pub fn torch(py: Python<'_>) -> PyResult<&'static Self> {
        static TABLE: PyOnceLock<Table> = PyOnceLock::new();
        TABLE.get_or_try_init(py, || {
            let entry = |Entry { dtype, object, .. }: &Entry| {
                let object = arrays(py)?.call_method1("torch_dtype", (object,))?;
                Ok((!object.is_none()).then(|| Entry { dtype: *dtype, object: object.unbind(), numpy: None }))
            };
            Self::numpy(py)?.0.iter().map(entry).filter_map(Result::transpose).collect::<PyResult<_>>().map(Self)
        })
    }

    pub fn object(&self, dtype: Dtype) -> Option<&Py<PyAny>> {
        self.0.iter().find(|entry| entry.dtype == dtype).map(|entry| &entry.object)
    }

    /// What one of the library's dtypes, or a class of NumPy's scalars, stands for.
    pub fn find(&self, object: &Bound<'_, PyAny>) -> Option<Dtype> {
        let is_it = |entry: &&Entry| entry.object.is(object) || entry.numpy.as_ref().is_some_and(|it| it.1.is(object));
        self.0.iter().find(is_it).map(|entry| entry.dtype)
    }

    /// What any of NumPy's dtypes stands for, in either byte order.
    pub fn read(&self, descr: &Bound<'_, PyArrayDescr>) -> Option<Dtype> {
        let number = descr.num();
        let float = self.0.iter().find(|entry| entry.numpy.as_ref().is_some_and(|it| it.0 == number));
        float
            .map(|entry| entry.dtype)
            .filter(|it| matches!(it, Dtype::Float(_) | Dtype::Complex(_)))
            .or_else(|| plain(descr))
    }

    /// The dtype of an array in `format`, which is that of its codes if the library has none.
    pub fn storage(&self, format: Format) -> Dtype {
        Some(Dtype::Float(carrier(format))).filter(|&it| self.object(it).is_some()).unwrap_or(Dtype::codes(format))
    }

    /// The complex dtype with parts in `format`, if the library has one.
    pub fn complex(&self, format: Format) -> Option<Dtype> {
        Some(Dtype::Complex(carrier(format))).filter(|&it| self.object(it).is_some())
    }
}

fn plain(descr: &Bound<'_, PyArrayDescr>) -> Option<Dtype> {
    let (size, is_integer) =
        (descr.itemsize().try_into().ok()?, (NPY_BYTE as c_int..=NPY_ULONGLONG as c_int).contains(&descr.num()));
    match descr.kind() {
        b'b' => Some(Dtype::Bool),
        b'i' if is_integer => Some(Dtype::Signed(size)),
        b'u' if is_integer => Some(Dtype::Unsigned(size)),
        _ => (descr.num() == NPY_VOID as c_int && !descr.has_fields() && matches!(size, 1 | 2 | 4 | 8 | 16))
            .then_some(Dtype::Bytes(size)),
    }
}

/// The format of a dtype of any library.
pub fn format_named_by(object: &Bound<'_, PyAny>) -> PyResult<Format> {
    let table = Table::numpy(object.py())?;
    let dtype = match table.find(object) {
        None => table.read(&arrays(object.py())?.call_method1("to_dtype", (object,))?.cast_into()?),
        dtype => dtype,
    };
    match dtype {
        Some(Dtype::Float(format)) => Ok(format),
        _ => Err(PyTypeError::new_err(format!("{object} is not the dtype of a real float"))),
    }
}
