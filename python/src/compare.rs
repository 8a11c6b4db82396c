//! Comparing two arrays.

use everyfloat::checkpoint::{Difference, Numbers};
use everyfloat::{Format, Layout, Packing};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::array::Array;
use crate::dtype::Dtype;
use crate::error::Raise;
use crate::format::FormatLike;
use crate::memory::spell;
use crate::operand::{Floats, Given, Reader};
use crate::scaled::Scaled;
use crate::threads::Threads;

struct Side<'py> {
    /// If the values are complex, it has a last axis for their parts.
    array: Array<'py>,
    numbers: Numbers<'static>,
    packing: Packing,
    is_complex: bool,
    name: String,
    bytes: usize,
    /// What it was dequantized from.
    elements: Option<Floats<'py>>,
}

impl<'py> Side<'py> {
    fn of_floats(Floats { array, format, is_complex }: Floats<'py>) -> Self {
        let (name, bytes) = (format.to_string(), (array.len() * format.bits() as usize).div_ceil(8));
        let name = if is_complex { format!("complex<{name}>") } else { name };
        Self {
            array,
            numbers: Numbers::Floats(format),
            packing: Layout::Native.of(format),
            is_complex,
            name,
            bytes,
            elements: None,
        }
    }

    fn of_scaled(scaled: Scaled<'py>) -> PyResult<Self> {
        let values = Self::of_floats(scaled.values(Format::F32, None, Threads::ONE)?);
        Ok(Self { name: scaled.format.to_string(), bytes: scaled.bytes(), elements: Some(scaled.elements), ..values })
    }

    /// Integers and truth values that stand for their values are compared as they are.
    fn of_given(given: &Given<'py>, reader: &Reader<'py>, name: &str) -> PyResult<Self> {
        let (array, numbers, bits, name) = match (given, given.array().map(Array::dtype)) {
            (Given::Array(array), Some(Dtype::Bool)) => (array, Numbers::Unsigned, 1, "bool".into()),
            (Given::Array(array), Some(Dtype::Signed(size))) if !reader.means_signed => {
                (array, Numbers::Signed, 8 * size, format!("i{}", 8 * size))
            }
            _ => return reader.floats(given, name).map(Self::of_floats),
        };
        let (packing, bytes) = (Layout::Native.of_width(bits.into()).raise()?, array.len() * array.dtype().size());
        Ok(Self { array: array.clone(), numbers, packing, is_complex: false, name, bytes, elements: None })
    }

    fn shape(&self) -> &[usize] {
        &self.array.shape()[..self.array.shape().len() - usize::from(self.is_complex)]
    }
}

/// The figures as JSON, the shape, and the names of the two formats.
#[pyfunction]
pub fn compare<'py>(
    a: &Bound<'py, PyAny>,
    b: &Bound<'py, PyAny>,
    source: Option<FormatLike>,
) -> PyResult<(String, Vec<usize>, [String; 2])> {
    let read = |x, name| {
        Ok::<_, PyErr>(match Scaled::read(x)? {
            Some(scaled) => Err(scaled),
            None => Ok(Given::keeping_gradient(x, name)?),
        })
    };
    let (py, operands) = (a.py(), [read(a, "a")?, read(b, "b")?]);
    let reader = Reader::of_many(py, source.map(|it| it.0), operands.iter().flatten());
    let side = |operand: Result<Given<'py>, _>, name| {
        operand.map_or_else(Side::of_scaled, |it| Side::of_given(&it, &reader, name))
    };
    let [a, b] = operands;
    let (a, b) = (side(a, "a")?, side(b, "b")?);
    let [shape, other] = [a.shape(), b.shape()].map(spell);
    if shape != other {
        return Err(PyValueError::new_err(format!("a has shape {shape}, but b has shape {other}")));
    } else if a.array.len() == 0 {
        return Err(PyValueError::new_err(format!("there is nothing to compare: the arrays have the shape {shape}")));
    } else if a.is_complex != b.is_complex {
        return Err(PyTypeError::new_err("only one of the arrays is complex"));
    }
    let elements = b.elements.as_ref().map(|it| it.strided().map(|codes| (codes, it.format))).transpose()?;
    let numbers =
        elements.as_ref().map_or(b.numbers, |(codes, format)| Numbers::Dequantized(Format::F32, codes, *format));
    let sides = ((a.numbers, &a.array.strided(a.packing)?), (numbers, &b.array.strided(b.packing)?));
    let difference =
        Threads::new(None)?.run(py, a.array.len(), |workers| Difference::between_strided(sides.0, sides.1, workers))?;
    Ok((
        difference.to_json([a.bytes as u64, b.bytes as u64]).to_string(),
        a.shape().into(),
        [a.name.clone(), b.name.clone()],
    ))
}
