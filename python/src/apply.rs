//! Applying an operation of the table to whatever the caller gave: single values, or arrays.

use everyfloat::unstable::request;
use everyfloat::{ComplexFloat, Context, Flags, Float, Function, Operation, Rounded, Scalar, ScalarKind};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{IntoPyDict, PyBytes, PyInt, PyTuple, PyType};
use pyo3::{IntoPyObjectExt, ffi};
use smallvec::SmallVec;

use crate::array::one_or_tuple;
use crate::context::PyContext;
use crate::error::{Int, Raise, parse};
use crate::format::{FormatLike, PyFloat};
use crate::leaves::{Leaf, as_signed};
use crate::map::{Call, Operand};
use crate::operand::{Given, Reader};
use crate::threads::Threads;

const NAME: &str = "an operand";

/// An operand, and its imaginary part if it was given as a pair.
struct Argument<'py>(Given<'py>, Option<Box<Given<'py>>>);

impl<'py> Argument<'py> {
    #[inline]
    fn new(kind: ScalarKind, object: &Bound<'py, PyAny>) -> PyResult<Self> {
        match (kind == ScalarKind::Complex).then(|| object.extract::<(Bound<PyAny>, Bound<PyAny>)>().ok()).flatten() {
            Some((re, im)) => Ok(Self(Given::new(&re, NAME)?, Some(Given::new(&im, NAME)?.into()))),
            None => Ok(Self(Given::new(object, NAME)?, None)),
        }
    }

    fn parts(&self) -> impl Iterator<Item = &Given<'py>> {
        [&self.0].into_iter().chain(self.1.as_deref())
    }

    /// Its value, if it has no axes.
    #[inline]
    fn scalar(&self, kind: ScalarKind, reader: &Reader) -> PyResult<Option<Scalar>> {
        let Some(leaf) = self.0.single() else { return Ok(None) };
        if kind == ScalarKind::Float {
            return real(reader, &self.0, leaf).map(|it| Some(it.into()));
        } else if let Some(second) = &self.1 {
            let pair = |im| Ok(ComplexFloat { re: real(reader, &self.0, leaf)?, im: real(reader, second, im)? }.into());
            return second.single().map(pair).transpose();
        } else if kind == ScalarKind::Complex {
            let (re, im) = reader.parts(&self.0, leaf, NAME)?;
            return Ok(Some(ComplexFloat { re, im: im.unwrap_or(0.0_f64.into()) }.into()));
        }
        let words = leaf.integer().ok_or_else(|| PyTypeError::new_err("this operand is an integer, not a float"))?;
        let too_wide = |name| PyValueError::new_err(format!("an integer is out of range: it must fit in {name}"));
        Ok(Some(match kind {
            ScalarKind::I32 => {
                Scalar::I32(as_signed(&words).and_then(|it| it.try_into().ok()).ok_or_else(|| too_wide("i32"))?)
            }
            ScalarKind::I64 => {
                Scalar::I64(as_signed(&words).and_then(|it| it.try_into().ok()).ok_or_else(|| too_wide("i64"))?)
            }
            ScalarKind::Signed => Scalar::Signed(words.into_vec()),
            _ if (words[words.len() - 1] as i64) < 0 => {
                return Err(PyValueError::new_err("an unsigned integer cannot be negative"));
            }
            _ => Scalar::Unsigned(words.into_vec()),
        }))
    }

    /// Its array, which it must have.
    #[inline]
    fn operand(&self, py: Python<'py>, kind: ScalarKind, reader: &Reader<'py>, call: &Call) -> PyResult<Operand<'py>> {
        let real = |given| reader.floats(given, NAME)?.real(NAME, "this operation");
        match (kind, self.1.as_deref()) {
            (ScalarKind::Float, _) => real(&self.0).map(Operand::Floats),
            (ScalarKind::Complex, None) => match reader.floats(&self.0, NAME)? {
                floats if floats.is_complex => Ok(Operand::Floats(floats)),
                floats => Operand::from_parts(floats, None, call.context, call.threads),
            },
            (ScalarKind::Complex, Some(im)) => {
                let re = real(&self.0)?;
                let single = |leaf| Operand::single(py, &self::real(reader, im, leaf)?.into(), Some(re.format));
                let im = im.single().map_or_else(|| real(im).map(Operand::Floats), single)?;
                Operand::from_parts(re, Some(im), call.context, call.threads)
            }
            _ => self.0.integers(py, kind != ScalarKind::Unsigned).map(Operand::Integers),
        }
    }
}

#[inline]
fn real(reader: &Reader, given: &Given, leaf: &Leaf) -> PyResult<Float> {
    match reader.parts(given, leaf, NAME)? {
        (value, None) => Ok(value),
        _ => Err(PyTypeError::new_err("this operation takes a real operand, not a complex one")),
    }
}

/// A `Rounded`, made without calling its constructor, which would take longer than most operations.
#[allow(unsafe_code, reason = "there is no safe way to fill a new instance of a subclass of tuple")]
pub fn rounded<'py>(value: Bound<'py, PyAny>, flags: Flags) -> PyResult<Bound<'py, PyAny>> {
    static PARTS: PyOnceLock<(Py<PyType>, Vec<Py<PyAny>>)> = PyOnceLock::new();
    let py = value.py();
    let (class, all_flags) =
        PARTS.get_or_try_init(py, || py.import("everyfloat._results")?.getattr("PARTS")?.extract())?;
    let flags = all_flags[usize::from(flags.bits())].clone_ref(py);
    // SAFETY: the class is a named tuple, so this is how `tuple.__new__` makes one. Nothing else has seen the new tuple, and
    // each of its two places takes over a reference.
    unsafe {
        let tuple = Bound::from_owned_ptr_or_err(py, ffi::PyType_GenericAlloc(class.as_ptr().cast(), 2))?;
        ffi::PyTuple_SetItem(tuple.as_ptr(), 0, value.into_ptr());
        ffi::PyTuple_SetItem(tuple.as_ptr(), 1, flags.into_ptr());
        Ok(tuple)
    }
}

/// The usual call on single values: Python's floats and our own, to one more.
#[inline]
fn on_floats(operation: Operation, context: Context, operands: &Bound<'_, PyTuple>) -> Option<Rounded> {
    let float = |index: usize| {
        let object = operands.get_borrowed_item(index).ok()?;
        match object.cast_exact::<pyo3::types::PyFloat>() {
            Ok(number) => Some(Float::from(number.value())),
            Err(_) => object.cast_exact::<PyFloat>().ok().map(|it| it.get().0),
        }
    };
    Some(match (operation.function(), operands.len()) {
        (Function::Unary(f), 1) => f(context, float(0)?),
        (Function::Binary(f), 2) => f(context, float(0)?, float(1)?),
        (Function::Ternary(f), 3) => f(context, float(0)?, float(1)?, float(2)?),
        _ => return None,
    })
}

/// The `Rounded` result of the operation with this number or name. `bits` is the width of an integer result.
#[pyfunction]
#[pyo3(signature = (context, operation, operands, out=None, source=None, threads=None, seed=None, bits=Int(64), /))]
#[allow(clippy::too_many_arguments)]
pub fn apply<'py>(
    context: &Bound<'py, PyContext>,
    operation: &Bound<'py, PyAny>,
    operands: &Bound<'py, PyTuple>,
    out: Option<&Bound<'py, PyAny>>,
    source: Option<FormatLike>,
    threads: Option<Int<i64>>,
    seed: Option<Int<u64>>,
    bits: Int<u32>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, own @ PyContext(context, unit, is_stochastic)) = (operands.py(), context.get());
    let operation = match operation.is_exact_instance_of::<PyInt>() {
        true => Operation::ALL[operation.extract::<usize>()?],
        false => parse(operation.extract()?)?,
    };
    if unit.is_none()
        && !is_stochastic
        && seed.is_none()
        && out.is_none()
        && source.is_none()
        && threads.is_none()
        && context.profile().is_none()
        && let Some(Rounded { value, flags }) = on_floats(operation, *context, operands)
    {
        return rounded(PyFloat(value).into_bound_py_any(py)?, flags);
    }
    let has_terms = matches!(operation.function(), Function::Dot(_) | Function::Sum(_));
    if unit.is_some() && !has_terms {
        // Under a unit, any other operation is refused for what it is, whatever its operands.
        _ = request::apply_like(unit.as_ref(), operation, *context, &[], bits.0).raise()?;
    } else if operands.len() != operation.arity() && !has_terms {
        let message = format!("{operation} takes {} operands, not {}", operation.arity(), operands.len());
        return Err(PyTypeError::new_err(message));
    }
    if matches!(operation.function(), Function::Unary(_) | Function::Binary(_) | Function::Ternary(_))
        && !is_stochastic
        && (seed.is_none() && out.is_none() && source.is_none())
        && let call = (Call { operation, context: *context, bits: bits.0, seed: None, threads: Threads::new(threads)? })
        && let Some((value, flags)) = call.run_plain(operands)?
    {
        return rounded(value, flags);
    }
    let kind = |index: usize| if has_terms { ScalarKind::Float } else { operation.operands()[index] };
    let mut arguments = SmallVec::<[Argument; 3]>::new();
    for (index, object) in operands.iter_borrowed().enumerate() {
        arguments.push(Argument::new(kind(index), &object)?);
    }
    let has_format = |&(index, _): &(usize, _)| matches!(kind(index), ScalarKind::Float | ScalarKind::Complex);
    let floats = arguments.iter().enumerate().filter(has_format).flat_map(|(_, it)| it.parts());
    let reader = Reader::of_many(py, source.map(|it| it.0), floats);
    let library = arguments.iter().flat_map(Argument::parts).filter_map(Given::array).find(|it| it.is_tensor);
    let seed = own.seed(seed, library.map(|it| &it.owner), py)?;
    let call = Call { operation, context: *context, bits: bits.0, seed, threads: Threads::new(threads)? };

    if out.is_none() && arguments.iter().flat_map(Argument::parts).all(|it| it.single().is_some()) {
        let mut scalars = SmallVec::<[Scalar; 3]>::new();
        for (index, argument) in arguments.iter().enumerate() {
            scalars.extend(argument.scalar(kind(index), &reader)?);
        }
        let Rounded { value, flags } = match seed {
            Some(seed) => request::apply_stochastic(operation, *context, &scalars, bits.0, (seed, 0)),
            None => request::apply_like(unit.as_ref(), operation, *context, &scalars, bits.0),
        }
        .raise()?;
        let results = value.into_iter().map(|scalar| result(py, scalar)).collect::<PyResult<SmallVec<[_; 2]>>>()?;
        return rounded(one_or_tuple(py, results.into_iter())?, flags);
    } else if has_terms {
        return Err(PyValueError::new_err("dot and sum take vectors: for more axes, give an axis"));
    }

    // Single values come last, since they may take the format of the arrays.
    let (mut arrays, mut singles) = (SmallVec::<[Operand; 3]>::new(), SmallVec::<[_; 3]>::new());
    for (index, argument) in arguments.iter().enumerate() {
        match argument.scalar(kind(index), &reader)? {
            Some(scalar) => singles.push((index, scalar)),
            None => arrays.push(argument.operand(py, kind(index), &reader, &call)?),
        }
    }
    let usual = arrays.iter().find_map(|it| if let Operand::Floats(floats) = it { Some(floats.format) } else { None });
    for (index, scalar) in singles {
        arrays.insert(index, Operand::single(py, &scalar, usual)?);
    }
    call.run(py, &arrays, library, out).and_then(|(value, flags)| rounded(value, flags))
}

fn result(py: Python<'_>, scalar: Scalar) -> PyResult<Bound<'_, PyAny>> {
    let integer = |words: &[u64], signed: bool| {
        let bytes = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
        let signed = [("signed", signed)].into_py_dict(py)?;
        PyType::new::<PyInt>(py).call_method("from_bytes", (PyBytes::new(py, &bytes), "little"), Some(&signed))
    };
    match scalar {
        Scalar::Float(value) => PyFloat(value).into_bound_py_any(py),
        Scalar::Complex(value) => (PyFloat(value.re), PyFloat(value.im)).into_bound_py_any(py),
        Scalar::Boolean(value) => value.into_bound_py_any(py),
        Scalar::I32(value) => value.into_bound_py_any(py),
        Scalar::Signed(words) => integer(&words, true),
        Scalar::Unsigned(words) => integer(&words, false),
        _ => unreachable!("no operation gives {scalar:?}"),
    }
}
