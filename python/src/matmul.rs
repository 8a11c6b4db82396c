//! Matrix products, dot products and sums: from vectors, batches, scaled arrays and any strides to single matrices.

use everyfloat::{Context, Flags, Float, Format, Matmul, Matrix, PackedSlice, broadcast_shapes};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::apply::rounded;
use crate::array::Array;
use crate::context::PyContext;
use crate::dtype::Dtype;
use crate::error::{Int, Raise};
use crate::format::{FormatLike, PyFloat};
use crate::leaves::Leaf;
use crate::memory::{Shape, spell};
use crate::operand::{Floats, Given, Reader};
use crate::scaled::Scaled;
use crate::threads::Threads;

const TAKER: &str = "a matrix product";

/// One format for both factors, or one for each.
#[derive(FromPyObject)]
pub enum Sources {
    Each(Option<FormatLike>, Option<FormatLike>),
    Both(Option<FormatLike>),
}

/// Matrices along the last two axes of some floats.
struct Stack<'py> {
    floats: Floats<'py>,
    scaled: Option<Scaled<'py>>,
    /// The tensor that it came from, if it did.
    tensor: Option<Array<'py>>,
}

impl<'py> Stack<'py> {
    fn plain(floats: Floats<'py>, given: &Given<'py>) -> Self {
        Self { floats, scaled: None, tensor: given.array().filter(|it| it.is_tensor).cloned() }
    }

    fn factors(objects: &[&Bound<'py, PyAny>], sources: &Sources) -> PyResult<Vec<Self>> {
        let (py, names) = (objects[0].py(), ["a", "b"]);
        let read = |(object, name): (&&Bound<'py, PyAny>, _)| {
            Scaled::read(object)?.map_or_else(|| Given::new(object, name).map(Ok), |it| Ok(Err(it)))
        };
        let operands = objects.iter().zip(names).map(read).collect::<PyResult<Vec<_>>>()?;
        let shared = if let Sources::Both(source) = sources { source.map(|it| it.0) } else { None };
        let shared = Reader::of_many(py, shared, operands.iter().flatten());
        let stack = |((operand, name), index): ((Result<Given<'py>, Scaled<'py>>, &str), usize)| match operand {
            Ok(given) => {
                let reader = if let Sources::Each(a, b) = sources {
                    Reader::of_one(py, [a, b][index].map(|it| it.0), &given)
                } else {
                    shared
                };
                Ok(Self::plain(reader.floats(&given, name)?.real(name, TAKER)?, &given))
            }
            Err(scaled) if scaled.is_transposed().is_none() => Err(PyValueError::new_err(format!(
                "{name} is scaled, so it must have 2 axes, with blocks along one of them"
            ))),
            Err(scaled) => {
                let (floats, tensor) =
                    (scaled.elements.clone(), Some(scaled.elements.array.clone()).filter(|it| it.is_tensor));
                Ok(Self { floats, scaled: Some(scaled), tensor })
            }
        };
        operands.into_iter().zip(names).zip(0..).map(stack).collect()
    }

    /// Codes are those of the results' format. A unit takes no other, so there a value without a dtype is put in it, if it has that.
    fn addend(c: &Bound<'py, PyAny>, PyContext(context, unit, _): &PyContext) -> PyResult<Self> {
        if Scaled::read(c)?.is_some() {
            return Err(PyTypeError::new_err("c cannot be scaled: dequantize it"));
        }
        let (py, format, mut given) = (c.py(), context.format(), Given::new(c, "c")?);
        let has_codes = given.array().is_some_and(|it| matches!(it.dtype(), Dtype::Unsigned(_) | Dtype::Bytes(_)));
        let reader = Reader::of_one(py, has_codes.then_some(format), &given);
        if let Given::Leaves(leaves) = &mut given
            && unit.is_some()
            && leaves.origin.is_none()
        {
            for leaf in &mut leaves.items {
                let value =
                    if let Leaf::Float(value) = leaf { Some(*value) } else { leaf.integer_as_float().transpose()? };
                let own = value.map(|it| Context::new(format).convert(it)).filter(|it| it.flags.is_empty());
                own.into_iter().for_each(|own| *leaf = Leaf::Float(own.value));
            }
        }
        Ok(Self::plain(reader.floats(&given, "c")?.real("c", TAKER)?, &given))
    }

    fn shape(&self) -> &[usize] {
        self.floats.shape()
    }

    /// The same, with a new axis of extent 1 before the last `after` of its own.
    fn with_axis(mut self, after: usize) -> Self {
        let (rank, place) = (self.shape().len(), self.shape().len() - after);
        self.floats.array =
            self.floats.array.with_axes((0..place).map(Some).chain([None]).chain((place..rank).map(Some)));
        self
    }

    /// The matrix at an index of `batch` as a flat array, and whether that is its transpose. It is a copy only if it lies
    /// neither by rows nor by columns.
    fn stored(&self, index: usize, batch: &[usize], threads: Threads) -> PyResult<(Array<'py>, bool)> {
        let (matrix, is_transposed) = match &self.scaled {
            Some(scaled) => (scaled.moved(), scaled.is_transposed() == Some(true)),
            None => match self.floats.array.part(index, batch, 2) {
                matrix if matrix.is_flat() => return Ok((matrix, false)),
                matrix => Some(matrix.with_axes([Some(1), Some(0)]))
                    .filter(Array::is_flat)
                    .map_or((matrix, false), |it| (it, true)),
            },
        };
        Ok((matrix.flattened(matrix.shape(), threads)?, is_transposed))
    }

    fn codes<'a>(&'a self, array: &'a Array) -> PyResult<[PackedSlice<'a>; 2]> {
        let elements = array.codes(self.floats.packing(), array.len())?;
        let scales =
            self.scaled.as_ref().map(|Scaled { scales, .. }| scales.array.codes(scales.packing(), scales.array.len()));
        Ok([elements, scales.transpose()?.unwrap_or(elements)])
    }

    fn matrix<'a>(
        &self,
        (array, is_transposed): &(Array, bool),
        [elements, scales]: &'a [PackedSlice; 2],
    ) -> PyResult<Matrix<'a>> {
        let (rows, columns) = (array.shape()[0], array.shape()[1]);
        let matrix = match &self.scaled {
            Some(scaled) => Matrix::scaled(scaled.format, elements, scales, scaled.tensor_scale, rows, columns),
            None => Matrix::new(self.floats.format, elements, rows, columns),
        };
        matrix.map(|matrix| if *is_transposed { matrix.transposed() } else { matrix }).raise()
    }

    /// The same values in `shape`, unless they do not broadcast to it.
    fn broadcast(mut self, shape: &[usize], threads: Threads) -> PyResult<Self> {
        if !broadcast_shapes(&[self.shape(), shape]).is_ok_and(|wider| wider == shape) {
            let (own, shape) = (spell(self.shape()), spell(shape));
            return Err(PyValueError::new_err(format!("c has the shape {own}, but the product has {shape}")));
        }
        self.floats.array = self.floats.array.flattened(shape, threads)?;
        Ok(self)
    }
}

/// Runs `work` on the matrices that these stacks have at an index of `batch`.
fn with_matrices<T>(
    stacks: &[Stack],
    (index, batch): (usize, &[usize]),
    threads: Threads,
    work: impl FnOnce(&[Matrix]) -> PyResult<T>,
) -> PyResult<T> {
    let stored = stacks.iter().map(|it| it.stored(index, batch, threads)).collect::<PyResult<Vec<_>>>()?;
    let codes = stacks.iter().zip(&stored).map(|(it, stored)| it.codes(&stored.0)).collect::<PyResult<Vec<_>>>()?;
    let matrices = stacks.iter().zip(&stored).zip(&codes).map(|((it, stored), codes)| it.matrix(stored, codes));
    work(&matrices.collect::<PyResult<Vec<_>>>()?)
}

fn multiplier(PyContext(context, unit, _): &PyContext) -> Matmul {
    unit.clone().map_or(Matmul::new(*context), |unit| Matmul::like(unit, context.format()))
}

/// `a @ b + c`, or its error bounds.
#[pyfunction]
pub fn matmul<'py>(
    context: &PyContext,
    operands: (Bound<'py, PyAny>, Bound<'py, PyAny>, Option<Bound<'py, PyAny>>),
    sources: Sources,
    threads: Option<Int<i64>>,
    bounds: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let (a, b, c) = operands;
    let (py, threads, mut stacks) = (a.py(), Threads::new(threads)?, Stack::factors(&[&a, &b], &sources)?);
    let (left, right) = (stacks[0].shape(), stacks[1].shape());
    let mismatch = || PyValueError::new_err(format!("cannot multiply the shapes {} and {}", spell(left), spell(right)));
    // A vector is a matrix whose extra axis the result lacks.
    let (first, m, k) = match left {
        [] => return Err(mismatch()),
        &[k] => (&[][..], None, k),
        [batch @ .., m, k] => (batch, Some(*m), *k),
    };
    let (second, n) = match right {
        &[inner] if inner == k => (&[][..], None),
        [batch @ .., inner, n] if *inner == k => (batch, Some(*n)),
        _ => return Err(mismatch()),
    };
    let batch = broadcast_shapes(&[first, second]).map_err(|_| mismatch())?;
    let shape = Shape::from_iter(batch.iter().copied().chain(m).chain(n));
    stacks.extend(c.map(|c| Stack::addend(&c, context)?.broadcast(&shape, threads)).transpose()?);
    let format = if bounds { Format::F64 } else { context.0.format() };
    context.fixed("matmul")?;
    let result = Floats::empty(py, &shape, (format, false), stacks.iter().find_map(|it| it.tensor.as_ref()), None)?;
    let as_matrices = |(index, stack): (usize, Stack<'py>)| {
        let stack = if n.is_none() && index != 0 { stack.with_axis(0) } else { stack };
        if m.is_none() && index != 1 { stack.with_axis(1) } else { stack }
    };
    let (stacks, matmul) = (Vec::from_iter(stacks.into_iter().enumerate().map(as_matrices)), multiplier(context));
    let (mut all, count) = (result.array.clone(), m.unwrap_or(1) * n.unwrap_or(1));
    let size = count * result.array.dtype().size();
    for index in 0..batch.iter().product() {
        let output = &mut all.bytes_mut()[index * size..][..size];
        let mut codes = everyfloat::PackedSliceMut::new(&mut *output, result.packing(), count).raise()?;
        with_matrices(&stacks, (index, &batch), threads, |matrices| {
            let (factors, c, cost) = ([matrices[0], matrices[1]], matrices.get(2).copied(), count.saturating_mul(k));
            match bounds {
                true => threads.run(py, cost, |workers| matmul.error_bounds_on(factors, c, &mut codes, workers)),
                false => threads.run(py, cost, |workers| matmul.run_on(factors, c, &mut codes, workers).map(drop)),
            }
        })?;
        py.check_signals()?;
    }
    Ok(result.array.owner)
}

/// The `Rounded` dot products of `a` and `b`, or the sums of `a`, along `axis`. Without an axis it is a single value.
#[pyfunction]
pub fn reduce<'py>(
    context: &PyContext,
    operands: (Vec<Bound<'py, PyAny>>, Bound<'py, PyAny>),
    axis: Option<crate::axes::Axes>,
    sources: Sources,
    threads: Option<Int<i64>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (factors, c) = operands;
    let (py, threads, mut stacks) =
        (c.py(), Threads::new(threads)?, Stack::factors(&Vec::from_iter(&factors), &sources)?);
    let shapes = Vec::from_iter(stacks.iter().map(Stack::shape));
    let whole = match shapes[..] {
        _ if stacks.iter().any(|it| it.scaled.is_some()) => {
            return Err(PyTypeError::new_err("a scaled array goes through matmul"));
        }
        [&[m], &[n]] if m != n => {
            return Err(PyValueError::new_err(format!(
                "a dot product needs factors of one length, not of {m} and {n}"
            )));
        }
        [a, b] if axis.is_none() && (a.len(), b.len()) != (1, 1) => {
            return Err(PyValueError::new_err("dot takes vectors: for more axes, give an axis or use matmul"));
        }
        _ => broadcast_shapes(&shapes).raise()?,
    };
    let (order, kept) =
        axis.as_ref().map_or_else(|| Ok((stacks[0].floats.array.memory_order(), 0)), |it| it.last(whole.len()))?;
    let moved = Shape::from_iter(order.iter().map(|&axis| whole[axis]));
    let (shape, terms) = moved.split_at(kept);
    let (rows, len): (usize, usize) = (shape.iter().product(), terms.iter().product());
    for Stack { floats: Floats { array, .. }, .. } in &mut stacks {
        let own = array.with_axes(order.iter().map(|axis| (axis + array.shape().len()).checked_sub(whole.len())));
        // Terms that lie down the columns are summed where they are.
        let by_columns = own.with_axes((kept..whole.len()).chain(0..kept).map(Some));
        *array = match *own.shape() == *moved && !own.is_flat() && by_columns.is_flat() {
            true => by_columns.reshaped(&[len, rows]).with_axes([Some(1), Some(0)]),
            false => own.flattened(&moved, threads)?.reshaped(&[rows, len]),
        };
    }
    let mut addend = Stack::addend(&c, context)?.broadcast(shape, threads)?;
    addend.floats.array = addend.floats.array.reshaped(&[rows, 1]);
    stacks.push(addend);
    let (format, matmul) = (context.0.format(), multiplier(context));
    let library = stacks.iter().find_map(|it| it.tensor.as_ref()).filter(|_| axis.is_some());
    let mut result = Floats::empty(py, shape, (format, false), library, None)?;
    let mut codes = result.array.codes_mut(everyfloat::Layout::Native.of(format), rows)?;
    let flags: Flags = with_matrices(&stacks, (0, &[]), threads, |matrices| {
        let (b, c) = (matrices.get(1).copied().filter(|_| matrices.len() == 3), matrices.last().copied());
        threads.run(py, rows.saturating_mul(len), |workers| matmul.run_rows(matrices[0], b, c, &mut codes, workers))
    })?;
    let single = codes.as_slice().get(0).filter(|_| axis.is_none()).map(|code| PyFloat(Float::from_bits(format, code)));
    rounded(single.map_or(Ok(result.array.owner), |it| it.into_bound_py_any(py))?, flags)
}
