//! The operations of `Context` on arrays: broadcasting, results, and feeding a `Map` a tile at a time.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use everyfloat::unstable::request;
use everyfloat::{
    Context, Error, Flags, Format, Layout, Map, Operand, Operation, PackedSlice, PackedSliceMut, Packing, Scalar,
    ScalarKind, VectorLevel,
};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rayon::prelude::*;

use crate::array::{Array, Order, Span, View, ViewMut, arrays, empty};
use crate::dtype::{Table, holds_codes};
use crate::error::Raise;
use crate::threads::{Threads, in_steps, within};

/// An operand as the caller gave it.
pub enum Given<'py> {
    Array(Array<'py>),
    Single(Scalar),
}

#[derive(Clone, Copy)]
pub struct Call {
    pub operation: Operation,
    pub context: Context,
    /// The width of an integer result.
    pub bits: u32,
    /// The format of the operands that hold codes.
    pub source: Option<Format>,
    pub threads: Threads,
}

/// An array of an operand or a result, with the packing of its codes.
struct Codes<'py> {
    array: Array<'py>,
    packing: Packing,
}

impl Codes<'_> {
    fn size(&self) -> usize {
        self.packing.stride() as usize / 8
    }
}

fn parts(kind: ScalarKind) -> usize {
    1 + usize::from(kind == ScalarKind::Complex)
}

/// An array of signed integers as floats of the same values, unless it is some other array.
pub fn integers_as_floats<'py>(array: &Array<'py>, threads: Threads) -> PyResult<Option<(Array<'py>, Format)>> {
    if array.dtype().kind() != b'i' {
        return Ok(None);
    }
    for format in [Format::F32, Format::F64, Format::F128].into_iter().skip((array.dtype().itemsize() > 2).into()) {
        let call = Call { operation: Operation::FromSigned, context: format.into(), bits: 64, source: None, threads };
        let (mut results, flags) = call.run(array.py(), vec![Given::Array(array.clone())], &[])?;
        if flags.is_empty() {
            return Ok(Some((results.remove(0), format)));
        }
    }
    unreachable!("f128 holds every integer of 64 bits")
}

impl Call {
    /// The results, which are `outs` if there are any.
    pub fn run<'py>(
        &self,
        py: Python<'py>,
        operands: Vec<Given<'py>>,
        outs: &[Array<'py>],
    ) -> PyResult<(Vec<Array<'py>>, Flags)> {
        let (table, kinds) = (Table::get(py)?, self.operation.operands());
        let (mut inputs, mut formats) = (Vec::new(), [None; 3]);
        for ((operand, &kind), format) in operands.iter().zip(kinds).zip(&mut formats) {
            let Given::Array(array) = operand else { continue };
            let (codes, own) = self.input(table, array, kind)?;
            inputs.push(codes);
            *format = own;
        }
        let shape = self.shape(table, &inputs, outs)?;
        let is_plain = !kinds.contains(&ScalarKind::Complex);
        let is_fortran = |it: &Array| it.shape() == shape && it.is_fortran_contiguous() && !it.is_c_contiguous();
        let all_fortran = is_plain && inputs.iter().map(|it| &it.array).chain(outs).all(is_fortran);
        let order = if all_fortran { Order::Fortran } else { Order::C };
        let output = |(index, &kind)| self.output(py, kind, (&shape, order), outs.get(index));
        let outputs = self.operation.results().iter().enumerate().map(output).collect::<PyResult<Vec<_>>>()?;

        // An array of one element repeats by itself.
        for Codes { array, .. } in inputs.iter_mut().filter(|it| it.array.shape() != shape && it.array.len() != 1) {
            *array = py.import("numpy")?.call_method1("broadcast_to", (&*array, &shape))?.cast_into()?;
        }
        let views = Vec::from_iter(inputs.iter().chain(&outputs).map(|it| View::new(&it.array, it.size(), order)));
        let (input_views, output_views) = views.split_at(inputs.len());
        let mut targets = Vec::new();
        for (index, (output, own)) in outputs.iter().zip(output_views).enumerate() {
            let apart = inputs.iter().map(|it| &it.array).zip(input_views).filter(|(_, view)| !view.coincides(own));
            let earlier = outputs[..index].iter().map(|it| &it.array).zip(output_views);
            targets.push(ViewMut::new(&output.array, output.size(), order, &Vec::from_iter(apart.chain(earlier)))?);
        }

        let (mut arrays, usual) = (inputs.iter().zip(input_views), formats.into_iter().flatten().next());
        let mut sources = Vec::new();
        for ((operand, &kind), format) in operands.iter().zip(kinds).zip(&mut formats) {
            sources.push(match operand {
                Given::Array(_) => {
                    let (Codes { array, packing }, view) = arrays.next().expect("each array has a view");
                    let is_overwritten = output_views.iter().any(|output| view.coincides(output));
                    Source::Array {
                        view,
                        packing: *packing,
                        parts: parts(kind),
                        repeats: array.len() == 1,
                        is_overwritten,
                    }
                }
                Given::Single(scalar) => {
                    let repeated = request::Repeated::new(scalar, usual).raise()?;
                    *format = repeated.format();
                    Source::Single(repeated)
                }
            });
        }
        let map = self.planned(&Vec::from_iter(formats.into_iter().flatten()))?;
        let packings = [0, outputs.len() - 1].map(|index| outputs[index].packing);
        let flags = Job { map: &map, sources: &sources, packings }.run(py, &mut targets, self.threads)?;
        Ok((outputs.iter().map(|it| it.array.clone()).collect(), flags))
    }

    /// The codes of an operand, and their format if they are floats.
    fn input<'py>(
        &self,
        table: &Table,
        array: &Array<'py>,
        kind: ScalarKind,
    ) -> PyResult<(Codes<'py>, Option<Format>)> {
        let (dtype, floats) =
            (array.dtype(), |array, format| (Codes { array, packing: Layout::Native.of(format) }, Some(format)));
        if !matches!(kind, ScalarKind::Float | ScalarKind::Complex) {
            let packing = Layout::Native.of_width(8 * dtype.itemsize() as u32).raise()?;
            return Ok((Codes { array: array.clone(), packing }, None));
        }
        if self.source.is_none()
            && let Some((array, format)) = integers_as_floats(array, self.threads)?
        {
            return Ok(floats(array, format));
        }
        let element = table.read_array(array, self.source.filter(|_| holds_codes(&dtype)), "an operand")?;
        if element.is_complex && kind == ScalarKind::Float {
            return Err(PyTypeError::new_err("this operation takes a real operand, not a complex one"));
        }
        Ok(floats(array.clone(), element.format))
    }

    /// The shape that the operands broadcast to. As in NumPy, `out` may be larger.
    fn shape(&self, table: &Table, inputs: &[Codes], outs: &[Array]) -> PyResult<Vec<usize>> {
        let mut shape = Vec::new();
        for own in inputs.iter().map(|it| it.array.shape()) {
            let Some(wider) = broadcast(&shape, own) else {
                let shapes = Vec::from_iter(inputs.iter().map(|it| spell(it.array.shape())));
                return Err(PyValueError::new_err(format!("the shapes {} do not broadcast", shapes.join(" and "))));
            };
            shape = wider;
        }
        let Some(out) = outs.first() else { return Ok(shape) };
        let has_parts = self.operation.results() == [ScalarKind::Complex] && !table.is_complex(&out.dtype());
        let own = &out.shape()[..out.ndim().saturating_sub(has_parts.into())];
        Ok(if broadcast(&shape, own).is_some_and(|wider| wider == own) { own.into() } else { shape })
    }

    /// `out` if it suits a result, or a new array if it is absent.
    fn output<'py>(
        &self,
        py: Python<'py>,
        kind: ScalarKind,
        (shape, order): (&[usize], Order),
        out: Option<&Array<'py>>,
    ) -> PyResult<Codes<'py>> {
        let (table, format, mut axis_of_parts) = (Table::get(py)?, self.context.format(), &[][..]);
        let (dtype, packing) = match (kind, out) {
            (ScalarKind::Float | ScalarKind::Complex, _) => {
                let own =
                    table.complex(format).filter(|_| kind == ScalarKind::Complex).unwrap_or(table.storage(format));
                let dtype = out.map_or_else(|| own.bind(py).clone(), |out| out.dtype());
                match (kind, table.read(&dtype, Some(format), "out")?.is_complex) {
                    (ScalarKind::Float, true) => {
                        return Err(PyTypeError::new_err("out is complex, but the result is not"));
                    }
                    (ScalarKind::Complex, false) => axis_of_parts = &[2],
                    _ => {}
                }
                (dtype, Layout::Native.of(format))
            }
            (ScalarKind::Boolean, _) => (numpy::dtype::<bool>(py), Layout::Native.of_width(1).raise()?),
            (ScalarKind::I32, _) => (numpy::dtype::<i32>(py), Layout::Native.of_width(32).raise()?),
            _ if !(1..=64).contains(&self.bits) => {
                return Err(PyValueError::new_err(format!(
                    "for an array, bits must be from 1 to 64, not {}",
                    self.bits
                )));
            }
            _ => {
                let (packing, sign) =
                    (Layout::Native.of_width(self.bits).raise()?, if kind == ScalarKind::Signed { "" } else { "u" });
                (PyArrayDescr::new(py, format!("{sign}int{}", packing.stride()))?, packing)
            }
        };
        let Some(out) = out else {
            return Ok(Codes { array: empty(&[shape, axis_of_parts].concat(), dtype, order)?, packing });
        };
        if (out.dtype().kind(), out.dtype().itemsize()) != (dtype.kind(), dtype.itemsize()) {
            return Err(PyTypeError::new_err(format!("out has dtype {}, but the result has {dtype}", out.dtype())));
        }
        if out.shape().strip_suffix(axis_of_parts) != Some(shape) {
            let (found, needed) = (spell(out.shape()), spell(&[shape, axis_of_parts].concat()));
            return Err(PyValueError::new_err(format!("out has shape {found}, but the result has shape {needed}")));
        }
        Ok(Codes { array: out.clone(), packing })
    }

    /// A map from this thread's last few, which keep their kernels and their tables of results.
    fn planned(&self, formats: &[Format]) -> PyResult<Rc<Map>> {
        const KEPT: usize = 32;
        thread_local!(static RECENT: RefCell<VecDeque<Rc<Map>>> = const { RefCell::new(VecDeque::new()) });
        let key = (self.operation, self.context, formats);
        RECENT.with_borrow_mut(|recent| {
            let map = match recent.iter().position(|map| (map.operation(), map.context(), map.formats()) == key) {
                Some(index) => recent.remove(index).expect("it was found"),
                None => Rc::new(request::map(self.operation, formats, self.context).raise()?),
            };
            recent.truncate(KEPT - 1);
            recent.push_front(map.clone());
            Ok(map)
        })
    }
}

/// The memory of each array in `out`, which is one array, or a tuple of one for each of `count` results.
pub fn outputs<'py>(out: &Bound<'py, PyAny>, count: usize) -> PyResult<Vec<Array<'py>>> {
    let given = out.cast::<PyTuple>().map_or_else(|_| vec![out.clone()], |tuple| tuple.iter().collect());
    if given.len() != count {
        return Err(PyTypeError::new_err(format!("out needs one array for each result: {count}, not {}", given.len())));
    }
    let memory = |out: Bound<'py, PyAny>| match out.cast_exact::<PyUntypedArray>() {
        Ok(array) => Ok(array.clone()),
        Err(_) => Ok(arrays(out.py())?.call_method1("to_output", (out,))?.cast_into()?),
    };
    given.into_iter().map(memory).collect()
}

fn broadcast(a: &[usize], b: &[usize]) -> Option<Vec<usize>> {
    let (mut shape, other) = if a.len() >= b.len() { (a.to_vec(), b) } else { (b.to_vec(), a) };
    for (extent, &other) in shape.iter_mut().rev().zip(other.iter().rev()).filter(|(_, other)| **other != 1) {
        *extent = [1, other].contains(extent).then_some(other)?;
    }
    Some(shape)
}

pub fn spell(shape: &[usize]) -> String {
    let extents = Vec::from_iter(shape.iter().map(usize::to_string)).join(", ");
    format!("({extents}{})", if shape.len() == 1 { "," } else { "" })
}

enum Source<'a> {
    Array { view: &'a View<'a>, packing: Packing, parts: usize, repeats: bool, is_overwritten: bool },
    Single(request::Repeated),
}

impl Source<'_> {
    fn read<'b>(&'b self, elements: Range<usize>, buffer: &'b mut Vec<u8>) -> Result<Operand<'b>, Error> {
        let (view, packing, values, is_overwritten) = match *self {
            Self::Single(ref repeated) => return Ok(repeated.operand()),
            Self::Array { view, packing, parts, repeats, is_overwritten } => (
                view,
                packing,
                if repeats { 0..parts } else { elements.start * parts..elements.end * parts },
                is_overwritten,
            ),
        };
        let len = values.len();
        let bytes = if is_overwritten { view.copy(values, buffer) } else { view.read(values, buffer) };
        PackedSlice::new(bytes, packing, len).map(Operand::from)
    }

    fn is_direct(&self) -> bool {
        !matches!(self, Self::Array { view, is_overwritten, .. } if *is_overwritten || !view.is_flat())
    }
}

struct Job<'a> {
    map: &'a Map,
    sources: &'a [Source<'a>],
    /// Of the first result and the last.
    packings: [Packing; 2],
}

/// The same elements of the one or two results.
type Tile<'a> = (Span<'a>, Option<Span<'a>>);

#[derive(Default)]
struct Buffers {
    inputs: [Vec<u8>; 3],
    outputs: [Vec<u8>; 2],
}

impl Job<'_> {
    fn run(&self, py: Python<'_>, targets: &mut [ViewMut], threads: Threads) -> PyResult<Flags> {
        /// Up to this many elements on a kernel take less time than giving up the GIL may.
        const FEW: usize = 1024;
        let (mut spans, parts) = (targets.iter_mut().map(ViewMut::span), parts(self.map.operation().results()[0]));
        let (first, second) = (spans.next().expect("there is a result"), spans.next());
        let (len, is_quick) = (first.values().len() / parts, self.map.level() != VectorLevel::Scalar);
        let (mut buffers, mut flags) = (Buffers::default(), Flags::NONE);
        if len <= FEW && is_quick {
            return self.compute((first, second), &mut buffers).raise();
        }
        // Without a kernel, an element takes a hundred times as long, or far more.
        let pool = threads.pool_for(py, if is_quick { len } else { len.saturating_mul(128) })?;
        // A tile takes well under a second, and its buffers, if it needs any, stay in cache.
        let is_direct = first.is_flat() && self.sources.iter().all(Source::is_direct);
        let tile = match (is_quick, is_direct) {
            (false, _) => 1 << 9,
            (true, false) => 1 << 14,
            (true, true) => 1 << 17,
        };
        let mut seconds = second.map(|span| span.chunks(tile));
        let mut tiles = first.chunks(tile * parts).map(|span| (span, seconds.as_mut().and_then(Iterator::next)));
        let Some(pool) = pool else {
            in_steps(py, tiles, |tile| self.compute(tile, &mut buffers).map(|raised| flags |= raised).raise())?;
            return Ok(flags);
        };
        let batch =
            || Some(Vec::from_iter(tiles.by_ref().take(16 * pool.current_num_threads()))).filter(|it| !it.is_empty());
        in_steps(py, std::iter::from_fn(batch), |batch| {
            let raised = batch.into_par_iter().map_init(Buffers::default, |buffers, tile| self.compute(tile, buffers));
            let union = || raised.try_reduce(|| Flags::NONE, |a, b| Ok(a | b));
            within(Some(&pool), union).map(|raised| flags |= raised).raise()
        })?;
        Ok(flags)
    }

    fn compute(&self, (first, second): Tile, buffers: &mut Buffers) -> Result<Flags, Error> {
        let (kind, values) = (self.map.operation().results()[0], first.values());
        let (elements, len) = (values.start / parts(kind)..values.end / parts(kind), values.len());
        let mut operands = [Operand::from(&[0_u8; 0]); 3];
        for ((operand, source), buffer) in operands.iter_mut().zip(self.sources).zip(&mut buffers.inputs) {
            *operand = source.read(elements.clone(), buffer)?;
        }
        let (operands, [first_buffer, second_buffer]) = (&operands[..self.sources.len()], &mut buffers.outputs);
        first.write(first_buffer, |bytes| {
            let output = PackedSliceMut::new(bytes, self.packings[0], len)?;
            let flags = match second {
                None => self.map.run(operands, output),
                Some(second) => second.write(second_buffer, |bytes| {
                    self.map.run(operands, (output, PackedSliceMut::new(bytes, self.packings[1], len)?))
                }),
            };
            if kind == ScalarKind::Signed {
                extend_signs(bytes, self.packings[0]);
            }
            flags
        })
    }
}

/// Fills the padding above each integer with its sign.
fn extend_signs(bytes: &mut [u8], packing: Packing) {
    fn extend<const SIZE: usize>(bytes: &mut [u8], width: u32) {
        for integer in bytes.as_chunks_mut::<SIZE>().0 {
            let (mut word, sign) = ([0; 8], 1_u64 << (width - 1));
            word[..SIZE].copy_from_slice(integer);
            integer.copy_from_slice(&(u64::from_le_bytes(word) ^ sign).wrapping_sub(sign).to_le_bytes()[..SIZE]);
        }
    }
    match packing.stride() {
        stride if stride == packing.width() => {}
        8 => extend::<1>(bytes, packing.width()),
        16 => extend::<2>(bytes, packing.width()),
        32 => extend::<4>(bytes, packing.width()),
        _ => extend::<8>(bytes, packing.width()),
    }
}
