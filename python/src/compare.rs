//! Comparing two arrays, a run of values at a time.

use everyfloat::checkpoint::Difference;
use everyfloat::unstable::files::{Numbers, compare_arrays};
use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::array::{Array, Order, View};
use crate::error::Raise;
use crate::format::FormatLike;
use crate::threads::in_steps;

/// An array, with the format of its values unless they are integers.
type Side<'py> = (Array<'py>, Option<FormatLike>);

fn numbers<'a>((array, format): &'a Side) -> (Numbers, View<'a>) {
    let (kind, bits) = (array.dtype().kind(), 8 * array.dtype().itemsize() as u32);
    let integers = Numbers::Integers { bits: if kind == b'b' { 1 } else { bits }, signed: kind == b'i' };
    let numbers = format.as_ref().map_or(integers, |format| Numbers::Floats(format.0));
    (numbers, View::new(array, numbers.size(), Order::C))
}

/// The figures as JSON. If `b` was dequantized, `elements` are what it was from.
#[pyfunction]
pub fn compare(py: Python<'_>, a: Side, b: Side, elements: Option<Side>, sizes: [u64; 2]) -> PyResult<String> {
    /// Its doubles stay in cache.
    const RUN: usize = 1 << 13;
    let ((a, a_view), (b, b_view), elements) = (numbers(&a), numbers(&b), elements.as_ref().map(numbers));
    let (len, mut buffers, mut total) = (a_view.len(), [const { Vec::new() }; 3], Difference::NONE);
    if b_view.len() != len || elements.as_ref().is_some_and(|(_, view)| view.len() != len) {
        return Err(PyValueError::new_err("the arrays differ in length"));
    }
    in_steps(py, (0..len).step_by(RUN), |start| {
        let (run, [first, second, third]) = (start..len.min(start + RUN), &mut buffers);
        let elements = match &elements {
            Some((Numbers::Floats(format), view)) => Some((*format, view.read(run.clone(), third))),
            _ => None,
        };
        let (a, b) = ((a, a_view.read(run.clone(), first)), (b, b_view.read(run, second)));
        compare_arrays(a, b, elements).map(|difference| total = total.and(difference)).raise()
    })?;
    Ok(total.to_json(sizes).to_string())
}
