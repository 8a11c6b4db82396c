//! The one reader of operands, which every function calls.
//!
//! An operand is first [`Given`]: an array's memory, or the exact values of a number or a list. What its integers mean
//! depends on `source` and on the other operands, which a [`Reader`] has seen:
//!
//! - Unsigned integers and plain bytes are codes of `source`, and are refused without one.
//! - `float32` holds a `source` that is the top of it, such as tf32. Other floats are in their own format.
//! - Signed integers are values, unless `source` can mean no other operand.

use everyfloat::{ComplexFloat, Context, Float, Format, Layout, Map, Operation, Packing, Strided};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyString;
use smallvec::smallvec;

use crate::array::Array;
use crate::dtype::{Dtype, Table, carrier, value_bytes};
use crate::error::Raise;
use crate::leaves::{Leaf, Leaves, as_signed, as_unsigned, is_sequence};
use crate::threads::Threads;

pub enum Given<'py> {
    /// It has at least one axis.
    Array(Array<'py>),
    Leaves(Leaves<'py>),
}

impl<'py> Given<'py> {
    /// Reads `object`, which errors call `name`. A tensor with a gradient is refused.
    #[inline]
    pub fn new(object: &Bound<'py, PyAny>, name: &str) -> PyResult<Self> {
        let given = Self::keeping_gradient(object, name)?;
        given.array().filter(|it| it.has_gradient).cloned().map(Array::without_gradient).transpose()?;
        Ok(given)
    }

    /// As `new`, for a function that passes the gradient on, or only measures.
    #[inline]
    pub fn keeping_gradient(object: &Bound<'py, PyAny>, name: &str) -> PyResult<Self> {
        let array = match Array::if_plain(object, name)? {
            Some(array) => array,
            None => match Leaf::of_number(object)? {
                Some(leaf) => return Ok(Self::Leaves(Leaves { items: smallvec![leaf], ..Leaves::default() })),
                None if is_sequence(object) || object.is_instance_of::<PyString>() => {
                    return Leaves::of_sequence(object, name).map(Self::Leaves);
                }
                None => Array::of(object, name)?,
            },
        };
        if array.shape().is_empty() { Leaves::of_single(array).map(Self::Leaves) } else { Ok(Self::Array(array)) }
    }

    /// The array or tensor that it came from, if any.
    pub fn array(&self) -> Option<&Array<'py>> {
        match self {
            Self::Array(array) => Some(array),
            Self::Leaves(leaves) => leaves.origin.as_deref(),
        }
    }

    /// Its value, if it has no axes.
    #[inline]
    pub fn single(&self) -> Option<&Leaf> {
        if let Self::Leaves(Leaves { shape, items, .. }) = self {
            items.first().filter(|_| shape.is_empty())
        } else {
            None
        }
    }

    /// Whether it holds codes, or is of the dtype that holds `source`.
    fn claims(&self, source: Format) -> bool {
        let claims = |dtype| match dtype {
            Dtype::Float(own) | Dtype::Complex(own) => own == carrier(source),
            _ => matches!(dtype, Dtype::Unsigned(_) | Dtype::Bytes(_)),
        };
        match (self, self.array()) {
            (_, Some(array)) => claims(array.dtype()),
            (Self::Leaves(leaves), _) => {
                leaves.items.iter().any(|leaf| matches!(leaf, Leaf::Typed(it, _) if claims(*it)))
            }
            _ => false,
        }
    }

    /// Its values as an array of signed or of unsigned integers.
    pub fn integers(&self, py: Python<'py>, is_signed: bool) -> PyResult<Array<'py>> {
        let (wanted, name) = if is_signed { (Dtype::Signed(8), "int64") } else { (Dtype::Unsigned(8), "uint64") };
        let check = |words: &[u64]| match (as_signed(words), as_unsigned(words)) {
            (Some(..0), _) if !is_signed => Err(PyValueError::new_err("an unsigned integer cannot be negative")),
            (Some(value), _) if is_signed && i64::try_from(value).is_ok() => Ok(value as u128),
            (_, Some(value)) if !is_signed && u64::try_from(value).is_ok() => Ok(value),
            _ => Err(PyValueError::new_err(format!("an integer is out of range: it must fit in {name}"))),
        };
        let refusal =
            || PyTypeError::new_err("this operand is an array of integers of up to 64 bits, not of floats or bytes");
        let code = |leaf: &Leaf| check(&leaf.integer().ok_or_else(refusal)?);
        let array = match self {
            Self::Leaves(leaves) => return filled(py, &leaves.shape, wanted, leaves.items.iter().map(code)),
            Self::Array(array) => array,
        };
        match (array.dtype(), is_signed) {
            (Dtype::Signed(_), true) | (Dtype::Unsigned(_) | Dtype::Bool, false) => Ok(array.clone()),
            (Dtype::Signed(_) | Dtype::Unsigned(_) | Dtype::Bool, _) => {
                // The other kind of integer must have the same value as this kind.
                let values = array.to_numpy()?;
                for end in ["min", "max"].into_iter().filter(|_| array.len() > 0) {
                    code(&Leaf::of_number(&values.call_method0(end)?.call_method0("item")?)?.ok_or_else(refusal)?)?;
                }
                Ok(Array::of(&values.call_method1("astype", (name,))?, "")?)
            }
            _ => Err(refusal()),
        }
    }
}

/// A new array of NumPy with these codes, two for each element if it is complex.
fn filled<'py>(
    py: Python<'py>,
    shape: &[usize],
    dtype: Dtype,
    codes: impl Iterator<Item = PyResult<u128>>,
) -> PyResult<Array<'py>> {
    let mut array = Array::empty(py, shape, dtype, None, None)?;
    for (bytes, code) in array.bytes_mut().chunks_mut(dtype.size()).zip(codes) {
        bytes.copy_from_slice(&code?.to_le_bytes()[..bytes.len()]);
    }
    Ok(array)
}

/// An array of floats. If they are complex, it has a last axis for their parts.
#[derive(Clone)]
pub struct Floats<'py> {
    pub array: Array<'py>,
    pub format: Format,
    pub is_complex: bool,
}

impl<'py> Floats<'py> {
    /// Reads the only operand of a function.
    pub fn read(object: &Bound<'py, PyAny>, source: Option<Format>, name: &str) -> PyResult<Self> {
        let given = Given::new(object, name)?;
        Reader::of_one(object.py(), source, &given).floats(&given, name)
    }

    pub fn packing(&self) -> Packing {
        Layout::Native.of(self.format)
    }

    #[inline]
    pub fn strided(&self) -> PyResult<Strided<'_>> {
        self.array.strided(self.packing())
    }

    /// The shape without the axis of the parts.
    pub fn shape(&self) -> &[usize] {
        &self.array.shape()[..self.array.shape().len() - usize::from(self.is_complex)]
    }

    /// The same, unless they are complex, which `taker` does not take.
    pub fn real(self, name: &str, taker: &str) -> PyResult<Self> {
        if self.is_complex {
            Err(PyTypeError::new_err(format!("{name} is complex, and {taker} takes real values")))
        } else {
            Ok(self)
        }
    }

    /// A new array of NumPy with these values, which are all in `format`.
    pub fn of_values(py: Python<'py>, shape: &[usize], format: Format, values: &[Float]) -> PyResult<Self> {
        let (dtype, is_complex) = (Table::numpy(py)?.storage(format), values.len() > shape.iter().product());
        let shift = if carrier(format) == format { 0 } else { 32 - format.bits() };
        let shape = [shape, &[2][..is_complex.into()]].concat();
        Ok(Self {
            array: filled(py, &shape, dtype, values.iter().map(|it| Ok(it.to_bits() << shift)))?,
            format,
            is_complex,
        })
    }

    /// New floats of `format`, as [`Array::empty`] makes them. A complex one's last axis is its own where the library has
    /// no such dtype.
    pub fn empty(
        py: Python<'py>,
        shape: &[usize],
        (format, is_complex): (Format, bool),
        library: Option<&Array<'py>>,
        layout: Option<&Array<'py>>,
    ) -> PyResult<Self> {
        let table = Array::table(py, library)?;
        let array = match is_complex.then(|| table.complex(format)) {
            None => Array::empty(py, shape, table.storage(format), library, layout)?,
            Some(Some(dtype)) => Array::empty(py, shape, dtype, library, None)?.with_parts(),
            Some(None) => Array::empty(py, &[shape, &[2]].concat(), table.storage(format), library, None)?,
        };
        Ok(Self { array, format, is_complex })
    }

    /// `out` as floats of `format`, which may be held as codes. Complex ones may lie along a last axis.
    pub fn of_output(out: Array<'py>, (format, is_complex): (Format, bool)) -> PyResult<Self> {
        match out.dtype() {
            Dtype::Complex(_) if !is_complex => Err(PyTypeError::new_err("out is complex, but the result is not")),
            dtype if !holds(dtype, format) => Err(does_not_hold(out.owner.py(), "out", dtype, format)),
            _ => Ok(Self { array: out.with_parts(), format, is_complex }),
        }
    }
}

fn holds(dtype: Dtype, format: Format) -> bool {
    match dtype {
        Dtype::Float(own) | Dtype::Complex(own) => own == carrier(format),
        _ => dtype != Dtype::Bool && dtype.size() == value_bytes(format),
    }
}

fn does_not_hold(py: Python<'_>, name: &str, dtype: Dtype, format: Format) -> PyErr {
    let wanted = Table::numpy(py).map_or(Dtype::codes(format), |table| table.storage(format)).name(py);
    PyTypeError::new_err(format!("{name} has dtype {}, which does not hold {format}: use {wanted}", dtype.name(py)))
}

/// Gives operands their meaning as floats.
#[derive(Clone, Copy)]
pub struct Reader<'py> {
    py: Python<'py>,
    source: Option<Format>,
    /// Whether signed integers are codes.
    pub means_signed: bool,
    /// Whether `source` must be the format of whatever is read.
    is_strict: bool,
    /// Whether a bit above a code in an array is an error.
    refuses_stray_bits: bool,
}

impl<'py> Reader<'py> {
    /// For the only operand of a function.
    #[inline]
    pub fn of_one(py: Python<'py>, source: Option<Format>, given: &Given) -> Self {
        Self { is_strict: true, ..Self::of_many(py, source, [given]) }
    }

    /// For the operands of an operation, of which `source` may mean only some. A bare number is never a code.
    #[inline]
    pub fn of_many<'a>(
        py: Python<'py>,
        source: Option<Format>,
        given: impl IntoIterator<Item = &'a Given<'a>>,
    ) -> Self {
        let means_signed = source.is_some_and(|source| !given.into_iter().any(|it| it.claims(source)));
        Self { py, source, means_signed, is_strict: false, refuses_stray_bits: true }
    }

    /// The format of an array's elements, unless they are integers that stand for their values.
    #[inline]
    fn format(&self, dtype: Dtype, name: &str) -> PyResult<Option<Format>> {
        let remedy = match (dtype, self.source) {
            (Dtype::Float(own) | Dtype::Complex(own), None) => return Ok(Some(own)),
            (Dtype::Signed(_), _) if !self.means_signed => return Ok(None),
            (_, Some(source)) if holds(dtype, source) => return Ok(Some(source)),
            (Dtype::Float(own) | Dtype::Complex(own), _) if !self.is_strict => return Ok(Some(own)),
            (_, Some(source)) => return Err(does_not_hold(self.py, name, dtype, source)),
            (Dtype::Unsigned(_), _) => {
                "may be codes or values: name the format of codes with source=, or round values with Context.from_unsigned"
            }
            (Dtype::Bytes(_), _) => "is not a float: if it holds codes, name their format with source=",
            _ => "is not a float",
        };
        Err(PyTypeError::new_err(format!("{name} has dtype {}, which {remedy}", dtype.name(self.py))))
    }

    /// The value of a leaf of `given`, and its imaginary part if it has one.
    #[inline]
    pub fn parts(&self, given: &Given, leaf: &Leaf, name: &str) -> PyResult<(Float, Option<Float>)> {
        let in_source = |value: Float| match self.source.filter(|_| self.is_strict || given.array().is_some()) {
            Some(source) if source != value.format() => {
                let format = self.format(Dtype::Float(value.format()), name)?.unwrap_or(source);
                Ok(Float::from_bits(format, value.to_bits() >> (value.format().bits() - format.bits())))
            }
            _ => Ok::<_, PyErr>(value),
        };
        let code = |format: Format, bits: Option<u128>| {
            let shift = if carrier(format) == format { 0 } else { 32 - format.bits() };
            let bits = bits.ok_or_else(|| {
                PyValueError::new_err(format!("a code does not fit in {}", Dtype::codes(format).name(self.py)))
            })?;
            Float::try_from_bits(format, bits >> shift).map_err(|_| stray_bits(name, format))
        };
        let is_bare = given.single().is_some() && !self.is_strict;
        Ok(match (leaf, self.source.filter(|_| self.means_signed && !is_bare)) {
            (&Leaf::Float(value), _) => (in_source(value)?, None),
            (&Leaf::Complex(ComplexFloat { re, im }), _) => (in_source(re)?, Some(in_source(im)?)),
            (Leaf::Integer(words), Some(source)) => (
                code(
                    source,
                    as_unsigned(words).filter(|it| it.leading_zeros() as usize >= 128 - 8 * value_bytes(source)),
                )?,
                None,
            ),
            (&Leaf::Typed(dtype, bits), _) if !matches!(dtype, Dtype::Signed(_)) || self.means_signed => {
                let format = self.format(dtype, name)?.expect("only signed integers are values");
                // C leaves anything in the padding of a long double.
                (
                    code(
                        format,
                        Some(if format.bits() > 64 { bits & u128::MAX >> (128 - format.bits()) } else { bits }),
                    )?,
                    None,
                )
            }
            _ => (leaf.integer_as_float().expect("the other leaves are integers")?, None),
        })
    }

    /// An operand as an array of floats with its exact values.
    #[inline]
    pub fn floats(&self, given: &Given<'py>, name: &str) -> PyResult<Floats<'py>> {
        let array = match given {
            Given::Array(array) => array,
            Given::Leaves(leaves) => return self.gather(given, leaves, name),
        };
        let Some(format) = self.format(array.dtype(), name)? else { return integers_as_floats(array) };
        let floats = Floats {
            array: array.clone().with_parts(),
            format,
            is_complex: matches!(array.dtype(), Dtype::Complex(_)),
        };
        if self.refuses_stray_bits
            && !matches!(array.dtype(), Dtype::Float(_) | Dtype::Complex(_))
            && format.bits() < floats.packing().stride()
        {
            let codes = floats.strided()?;
            if Threads::ONE.run(self.py, array.len(), |workers| codes.has_stray_bits(workers))? {
                return Err(stray_bits(name, format));
            }
        }
        Ok(floats)
    }

    /// The values of a list or of a number, in their own format if they have one, and else in one that holds them all.
    fn gather(&self, given: &Given, leaves: &Leaves, name: &str) -> PyResult<Floats<'py>> {
        let (mut values, is_complex) = (Vec::new(), leaves.items.iter().any(|it| matches!(it, Leaf::Complex(_))));
        values
            .try_reserve_exact(leaves.items.len() << u8::from(is_complex))
            .map_err(|it| pyo3::exceptions::PyMemoryError::new_err(it.to_string()))?;
        for leaf in &leaves.items {
            let (re, im) = self.parts(given, leaf, name)?;
            values.push(re);
            values.extend(is_complex.then(|| im.unwrap_or(0.0_f64.into())));
        }
        let first = values.first().map_or(self.source.unwrap_or(Format::F64), |it| it.format());
        let format = common_format(first, values.iter().map(|it| it.format()), name)?;
        for value in values.iter_mut().filter(|it| it.format() != format) {
            *value = Context::new(format).convert(*value).value;
        }
        Floats::of_values(self.py, &leaves.shape, format, &values)
    }
}

/// The first of `first`, `f64` and `f128` that holds all of `formats`.
pub fn common_format(first: Format, formats: impl Iterator<Item = Format> + Clone, name: &str) -> PyResult<Format> {
    let holds_all = |wide: &Format| formats.clone().all(|it| it == *wide || wide.holds(it));
    let found = [first, Format::F64, Format::F128].into_iter().find(holds_all);
    found.ok_or_else(|| PyTypeError::new_err(format!("no one format holds all the values of {name}")))
}

fn stray_bits(name: &str, format: Format) -> PyErr {
    let bits = format.bits();
    PyValueError::new_err(format!(
        "{name} has bits set above the {bits} of a code of {format}: if it is packed, use unpack"
    ))
}

/// An array of signed integers as floats of the same values.
fn integers_as_floats<'py>(array: &Array<'py>) -> PyResult<Floats<'py>> {
    let (py, size) = (array.owner.py(), array.dtype().size());
    let integers = [array.strided(Layout::Native.of_width(8 * size as u32).raise()?)?];
    for format in [Format::F32, Format::F64, Format::F128].into_iter().skip((size > 2).into()) {
        let floats = Floats::empty(py, array.shape(), (format, false), None, Some(array))?;
        let (map, output) =
            (Map::new(Operation::FromSigned, &[], format).raise()?, floats.array.strided_mut(floats.packing())?);
        if Threads::ONE.run(py, array.len(), |workers| map.run_strided(&integers, &mut [output], workers))?.is_empty() {
            return Ok(floats);
        }
    }
    unreachable!("f128 holds every integer of 64 bits")
}

/// An operand as an array of NumPy, with its format and whether it is complex, for the package's own modules.
/// Bits above a code stay, since the checker reports them.
#[pyfunction]
pub fn read<'py>(
    x: &Bound<'py, PyAny>,
    source: Option<crate::format::FormatLike>,
    name: &str,
) -> PyResult<(Bound<'py, PyAny>, crate::format::PyFormat, bool)> {
    let given = Given::new(x, name)?;
    let Floats { array, format, is_complex } =
        Reader { refuses_stray_bits: false, ..Reader::of_one(x.py(), source.map(|it| it.0), &given) }
            .floats(&given, name)?;
    Ok((array.to_numpy()?, format.into(), is_complex))
}
