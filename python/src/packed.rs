//! `pack` and `unpack`: arrays as bytes without gaps, and back.

use everyfloat::{Layout, Strided};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::array::Array;
use crate::dtype::Dtype;
use crate::error::{Raise, parse};
use crate::format::FormatLike;
use crate::operand::{Floats, Given, Reader};
use crate::threads::Threads;

#[pyfunction]
pub fn pack<'py>(x: &Bound<'py, PyAny>, source: Option<FormatLike>, layout: &str) -> PyResult<Bound<'py, PyAny>> {
    let (py, given) = (x.py(), Given::new(x, "x")?);
    let floats = Reader::of_one(py, source.map(|it| it.0), &given).floats(&given, "x")?;
    let (packing, len) = (parse::<Layout>(layout)?.of(floats.format), floats.array.len());
    let flat = floats.array.flattened(floats.array.shape(), Threads::ONE)?;
    let mut data = Array::empty(py, &[packing.byte_len(len).raise()?], Dtype::Unsigned(1), given.array(), None)?;
    let (from, to) = (Strided::from(flat.codes(floats.packing(), len)?), data.codes_mut(packing, len)?);
    Threads::ONE.run(py, len, |workers| from.copy_to(to.into(), workers))?;
    Ok(data.owner)
}

#[pyfunction]
pub fn unpack<'py>(
    data: &Bound<'py, PyAny>,
    source: FormatLike,
    shape: Option<Vec<usize>>,
    layout: &str,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, format, raw) = (data.py(), source.0, Array::of(data, "data")?.without_gradient()?);
    if raw.dtype().size() != 1 {
        return Err(PyTypeError::new_err(format!("packed data is bytes, not {}", raw.dtype().name(py))));
    }
    let (packing, found) = (parse::<Layout>(layout)?.of(format), raw.len());
    let shape = shape.unwrap_or_else(|| vec![8 * found / packing.stride() as usize]);
    let len = shape.iter().fold(1_usize, |len, &extent| len.saturating_mul(extent));
    let needed = packing.byte_len(len).raise()?;
    if needed != found {
        return Err(PyValueError::new_err(format!(
            "{len} values of {format} take {needed} bytes, but the data has {found}"
        )));
    }
    let (flat, mut values) =
        (raw.flattened(raw.shape(), Threads::ONE)?, Floats::empty(py, &shape, (format, false), Some(&raw), None)?);
    let (from, to) =
        (Strided::from(flat.codes(packing, len)?), values.array.codes_mut(Layout::Native.of(format), len)?);
    Threads::ONE.run(py, len, |workers| from.copy_to(to.into(), workers))?;
    Ok(values.array.owner)
}
