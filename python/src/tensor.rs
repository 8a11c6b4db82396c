//! The memory of PyTorch's tensors, through their attributes, which is quicker than any conversion.

use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyTypeError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple};
use smallvec::SmallVec;

use crate::dtype::{Dtype, Table, arrays};
use crate::memory::{Memory, Shape, Strides};

#[derive(FromPyObject)]
struct Torch {
    /// `Tensor` and `Parameter`, whose methods no subclass has changed.
    classes: [Py<PyAny>; 2],
    /// The module that knows whether tensors may have tangents.
    forward_ad: Py<PyAny>,
    empty_like: Py<PyAny>,
    /// Functions that give something true while operations may be being recorded.
    watchers: [Py<PyAny>; 2],
}

static TORCH: PyOnceLock<Torch> = PyOnceLock::new();

fn torch(py: Python<'_>) -> PyResult<&'static Torch> {
    TORCH.get_or_try_init(py, || arrays(py)?.call_method0("torch_names")?.extract())
}

/// Whether `object` is known to be a tensor on the CPU with no gradient, whose memory holds its values.
pub fn is_plain(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    let py = object.py();
    let Some(torch) =
        TORCH.get(py).filter(|it| it.classes.iter().any(|class| class.as_ptr() == object.get_type_ptr().cast()))
    else {
        return Ok(false);
    };
    Ok(object.getattr(intern!(py, "is_cpu"))?.is_truthy()?
        && !object.getattr(intern!(py, "requires_grad"))?.is_truthy()?
        && !object.call_method0(intern!(py, "is_neg"))?.is_truthy()?
        && !torch.watchers[0].bind(py).call0()?.is_truthy()?
        && !torch.watchers[1].bind(py).call0()?.is_truthy()?
        && torch.forward_ad.bind(py).getattr(intern!(py, "_current_level"))?.extract::<i64>()? < 0)
}

fn address(tensor: &Bound<'_, PyAny>, shape: &[usize]) -> PyResult<*mut u8> {
    match tensor.call_method0(intern!(tensor.py(), "data_ptr"))?.extract::<usize>()? {
        0 if !shape.contains(&0) => Err(PyTypeError::new_err("the tensor has no memory, as under a tracer")),
        address => Ok(std::ptr::with_exposed_provenance_mut(address)),
    }
}

/// The memory of a dense tensor on the CPU.
pub fn memory(tensor: &Bound<'_, PyAny>, name: &str) -> PyResult<Memory> {
    let (py, _) = (tensor.py(), torch(tensor.py())?);
    let object = tensor.getattr(intern!(py, "dtype"))?;
    let Some(dtype) = Table::torch(py)?.find(&object) else {
        arrays(py)?.call_method1("to_dtype", (&object,))?;
        return Err(PyTypeError::new_err(format!("{name} has dtype {object}, which is not a float")));
    };
    if matches!(dtype, Dtype::Complex(_)) && tensor.call_method0(intern!(py, "is_conj"))?.is_truthy()? {
        return Err(PyTypeError::new_err(format!("{name} is a conjugated view")));
    }
    let shape = tensor.getattr(intern!(py, "shape"))?.cast_into::<PyTuple>()?;
    let shape: Shape = shape.iter_borrowed().map(|extent| extent.extract()).collect::<PyResult<_>>()?;
    let strides = tensor.call_method0(intern!(py, "stride"))?.cast_into::<PyTuple>()?;
    let in_bytes = |stride: Borrowed<PyAny>| stride.extract().map(|stride: isize| stride * dtype.size() as isize);
    let strides: Strides = strides.iter_borrowed().map(in_bytes).collect::<PyResult<_>>()?;
    Ok(Memory { data: address(tensor, &shape)?, shape, strides, dtype })
}

/// A new tensor beside `model`, for `memory`, whose address it sets. With `is_alike`, both have one shape and are flat.
pub fn empty<'py>(model: &Bound<'py, PyAny>, memory: &mut Memory, is_alike: bool) -> PyResult<Bound<'py, PyAny>> {
    let (py, options) = (model.py(), PyDict::new(model.py()));
    let Some(dtype) = Table::torch(py)?.object(memory.dtype) else {
        return Err(PyTypeError::new_err("PyTorch has no dtype as wide as this format: pass a NumPy array"));
    };
    options.set_item(intern!(py, "dtype"), dtype)?;
    let tensor = if is_alike {
        torch(py)?.empty_like.bind(py).call((model,), Some(&options))
    } else {
        let strides: SmallVec<[isize; 4]> = memory.strides.iter().map(|it| it / memory.dtype.size() as isize).collect();
        let arguments = (PyTuple::new(py, &memory.shape)?, PyTuple::new(py, strides)?);
        model.call_method(intern!(py, "new_empty_strided"), arguments, Some(&options))
    };
    // This is how PyTorch says that it has no memory.
    let tensor = tensor.map_err(|it| {
        if it.is_instance_of::<PyRuntimeError>(py) { PyMemoryError::new_err(it.to_string()) } else { it }
    })?;
    memory.data = address(&tensor, &memory.shape)?;
    Ok(tensor)
}
