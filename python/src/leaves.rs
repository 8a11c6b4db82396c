//! Single values and nested lists of them, each with its exact value.

use everyfloat::unstable::request::exact_float;
use everyfloat::{ComplexFloat, Float, Layout};
use pyo3::exceptions::{PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{self, IntoPyDict, PyBytes, PyComplex, PyInt, PyList, PyRange, PyString, PyTuple};
use smallvec::SmallVec;

use crate::array::Array;
use crate::dtype::Dtype;
use crate::error::Raise;
use crate::format::PyFloat;
use crate::memory::Shape;

/// NumPy's limit.
const MOST_AXES: usize = 64;

#[derive(Clone)]
pub enum Leaf {
    Float(Float),
    Complex(ComplexFloat),
    /// One of Python's integers, as little-endian words in two's complement.
    Integer(SmallVec<[u64; 3]>),
    /// The bits of an element of an array of integers, truth values or bytes.
    Typed(Dtype, u128),
}

impl Leaf {
    /// `object`, if it is one of Python's numbers or a `Float`.
    #[inline]
    pub fn of_number(object: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        Ok(Some(if let Ok(value) = object.cast::<types::PyFloat>() {
            Self::Float(value.value().into())
        } else if let Ok(value) = object.cast::<PyFloat>() {
            Self::Float(value.get().0)
        } else if object.is_instance_of::<PyInt>() {
            Self::Integer(words(object)?)
        } else if let Ok(value) = object.cast::<PyComplex>() {
            Self::Complex(ComplexFloat { re: value.real().into(), im: value.imag().into() })
        } else {
            return Ok(None);
        }))
    }

    /// Its words in two's complement, if it is an integer.
    pub fn integer(&self) -> Option<SmallVec<[u64; 3]>> {
        match *self {
            Self::Integer(ref words) => Some(words.clone()),
            Self::Typed(Dtype::Signed(size), bits) => {
                Some([((bits as i64) << (64 - 8 * size) >> (64 - 8 * size)) as u64][..].into())
            }
            Self::Typed(Dtype::Unsigned(_) | Dtype::Bool, bits) => Some([bits as u64, 0][..].into()),
            _ => None,
        }
    }

    /// The exact value of an integer.
    pub fn integer_as_float(&self) -> Option<PyResult<Float>> {
        self.integer().map(|words| exact_float(&words).raise())
    }
}

/// An integer, if it lies from 0 to 2^128 - 1.
pub fn as_unsigned(words: &[u64]) -> Option<u128> {
    let fits = (words[words.len() - 1] as i64) >= 0 && words.iter().skip(2).all(|&word| word == 0);
    fits.then(|| words.iter().take(2).rev().fold(0, |high, &word| high << 64 | u128::from(word)))
}

/// An integer, if it fits.
pub fn as_signed(words: &[u64]) -> Option<i128> {
    let sign = (words[words.len() - 1] as i64 >> 63) as u64;
    let value = (u128::from(words.get(1).copied().unwrap_or(sign)) << 64 | u128::from(words[0])) as i128;
    (words.iter().skip(2).all(|&word| word == sign) && (value < 0) == (sign != 0)).then_some(value)
}

fn words(integer: &Bound<'_, PyAny>) -> PyResult<SmallVec<[u64; 3]>> {
    if let Ok(small) = integer.extract::<i64>() {
        return Ok([small as u64][..].into());
    }
    let count = integer.call_method0("bit_length")?.extract::<usize>()? / 64 + 1;
    let signed = [("signed", true)].into_py_dict(integer.py())?;
    let bytes = integer.call_method("to_bytes", (8 * count, "little"), Some(&signed))?.cast_into::<PyBytes>()?;
    Ok(bytes.as_bytes().as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
}

pub fn is_sequence(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() || object.is_instance_of::<PyRange>()
}

/// The values of a list in C order, or one value and no axes.
#[derive(Default)]
pub struct Leaves<'py> {
    pub shape: Shape,
    pub items: SmallVec<[Leaf; 1]>,
    /// The array or tensor that a single value came from.
    pub origin: Option<Box<Array<'py>>>,
}

impl<'py> Leaves<'py> {
    pub fn of_sequence(sequence: &Bound<'py, PyAny>, name: &str) -> PyResult<Self> {
        let mut leaves = Self::default();
        leaves.add(sequence, 0, &mut None, name).map(|()| leaves)
    }

    /// The one element of an array that has no axes.
    pub fn of_single(array: Array<'py>) -> PyResult<Self> {
        let mut leaves = Self::default();
        leaves.add_array(&array)?;
        Ok(Self { origin: Some(array.into()), ..leaves })
    }

    /// Adds what lies at `depth`. `rank` is the depth of the values, once one has been met.
    fn add(&mut self, object: &Bound<'py, PyAny>, depth: usize, rank: &mut Option<usize>, name: &str) -> PyResult<()> {
        if let Some(leaf) = Leaf::of_number(object)? {
            return self
                .expect(&[], depth, Some(rank), name)
                .and_then(|()| self.reserve(1))
                .map(|()| self.items.push(leaf));
        } else if object.is_instance_of::<PyString>() {
            return Err(PyTypeError::new_err(format!(
                "{name} is text, which is not a float: read it with Context.parse"
            )));
        } else if !is_sequence(object) {
            let array = Array::of(object, name)?.without_gradient()?;
            return self.expect(array.shape(), depth, Some(rank), name).and_then(|()| self.add_array(&array));
        }
        let len = object.len()?;
        self.expect(&[len], depth, (len == 0).then_some(&mut *rank), name).and_then(|()| self.reserve(len))?;
        object.try_iter()?.enumerate().try_for_each(|(index, item)| {
            if index % 4096 == 4095 {
                object.py().check_signals()?;
            }
            self.add(&item?, depth + 1, rank, name)
        })
    }

    /// Records or checks the extents from `depth` on. With a `rank`, they are the last.
    fn expect(
        &mut self,
        extents: &[usize],
        depth: usize,
        rank: Option<&mut Option<usize>>,
        name: &str,
    ) -> PyResult<()> {
        let end = depth + extents.len();
        if self.items.is_empty() && self.shape.len() == depth {
            self.shape.extend_from_slice(extents);
        }
        if end > MOST_AXES
            || self.shape.get(depth..end) != Some(extents)
            || rank.is_some_and(|it| *it.get_or_insert(end) != end)
        {
            return Err(PyValueError::new_err(format!(
                "{name} has lists of unequal lengths, or over {MOST_AXES} axes"
            )));
        }
        Ok(())
    }

    fn reserve(&mut self, more: usize) -> PyResult<()> {
        self.items.try_reserve(more).map_err(|_| PyMemoryError::new_err("not enough memory for the values of a list"))
    }

    fn add_array(&mut self, array: &Array) -> PyResult<()> {
        self.reserve(array.len())?;
        let (dtype, mut real) = (array.dtype(), None);
        let float = |format, bits: u128| {
            Float::from_bits(format, bits & (u128::MAX >> (128 - Layout::Native.of(format).width())))
        };
        array.clone().with_parts().each_code(|bits| {
            match (dtype, real.take()) {
                (Dtype::Float(format), _) => self.items.push(Leaf::Float(float(format, bits))),
                (Dtype::Complex(format), None) => real = Some(float(format, bits)),
                (Dtype::Complex(format), Some(re)) => {
                    self.items.push(Leaf::Complex(ComplexFloat { re, im: float(format, bits) }))
                }
                _ => self.items.push(Leaf::Typed(dtype, bits)),
            }
            Ok(())
        })
    }
}
