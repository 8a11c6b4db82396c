//! The native module `everyfloat._native`. `cast` and `round_to` are exported as they are, since a call through
//! Python would cost more than a small cast. The Python source wraps the rest.

mod array;
mod cast;
mod check;
mod dtype;
mod error;
mod files;
mod format;
mod packed;
mod scalar;
mod threads;
mod types;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        cast::{cast, round_to},
        check::check,
        dtype::{code_dtype, format_of},
        files::{cast_file, compare_files, dequantize_file, fold, quantize_file},
        format::{PyFormat, formats},
        packed::{Scheme, repack, stride},
        scalar::{PyContext, PyFloat, operations},
        types::TypeHandle,
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}

/// The Python module that deals with other libraries' arrays.
fn arrays(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static MODULE: pyo3::sync::PyOnceLock<Py<PyModule>> = pyo3::sync::PyOnceLock::new();
    Ok(MODULE.get_or_try_init(py, || py.import("everyfloat._arrays").map(Bound::unbind))?.bind(py))
}
