//! `cast` and `round_to`.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use everyfloat::unstable::RoundAndWiden;
use everyfloat::{Cast, Context, Error, Format, Layout, PackedSlice, PackedSliceMut, VectorLevel};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rayon::prelude::*;

use crate::array::{Array, Order, Span, View, ViewMut, arrays, empty};
use crate::dtype::{Element, Table, value_bytes};
use crate::error::{Int, Raise};
use crate::format::FormatLike;
use crate::map::integers_as_floats;
use crate::scalar::Rounding;
use crate::threads::{FEWEST_FOR_THREADS, Threads, in_steps, within};

/// Declares a function with the arguments that `cast` and `round_to` share.
macro_rules! array_function {
    ($(#[$meta:meta])* $name:ident, and_back: $and_back:literal) => {
        $(#[$meta])*
        #[pyfunction]
        #[pyo3(
            signature = (
                x, to, *, source=None, round=None, overflow=None, subnormals=None, like=None, seed=None,
                offset=Int(0), out=None, threads=None
            ),
            text_signature = "(x, to, *, source=None, round=None, overflow=None, subnormals=None, like=None, \
                              seed=None, offset=0, out=None, threads=None)"
        )]
        #[allow(clippy::too_many_arguments)]
        pub fn $name<'py>(
            x: &Bound<'py, PyAny>,
            to: &Bound<'py, PyAny>,
            source: Option<FormatLike>,
            round: Option<&str>,
            overflow: Option<&str>,
            subnormals: Option<&str>,
            like: Option<&str>,
            seed: Option<Int<u64>>,
            offset: Int<u64>,
            out: Option<&Bound<'py, PyAny>>,
            threads: Option<Int<i64>>,
        ) -> PyResult<Bound<'py, PyAny>> {
            let (context, seed) = Rounding { round, overflow, subnormals, like }.for_arrays(to, seed, Some(x))?;
            let (source, threads) = (source.map(|source| source.0), Threads::new(threads)?);
            Call { source, context, seed, offset: offset.0, threads, and_back: $and_back }.run(x, out)
        }
    };
}

array_function! {
    /// Converts an array to the format `to`, rounding each value once.
    ///
    /// `x` is an array of NumPy or ml_dtypes, a CPU tensor of PyTorch or JAX, or a list. The result has the dtype of
    /// `to`, or holds unsigned codes if there is none. It is a tensor if `x` is PyTorch's, and else a NumPy array.
    /// Signed integers are values. Unsigned ones are codes: `Context.from_unsigned` rounds them as values.
    /// A tensor's gradient passes straight through, as in `Tensor.to`. Codes and `out` cannot carry one, and refuse it.
    ///
    /// - `source`: the format of `x`, if its dtype does not say.
    /// - `round`: "nearest-even" (the default), "nearest-away", "toward-zero", "up", "down", "odd" or "stochastic".
    /// - `overflow`: "ieee" (the default), "saturate" or "saturate-keep-inf".
    /// - `subnormals`: "keep" (the default), "flush-inputs", "flush-results" or "flush".
    /// - `like`: a library whose results to match, such as "torch". The options above override it.
    /// - `seed`, `offset`: the seed of stochastic rounding, and the index of the first element in a larger array. Without
    ///   a seed, each call draws new bits, from PyTorch's generator for a tensor.
    /// - `out`: an array to fill and return.
    /// - `threads`: the most to use; by default, one per core. The result does not depend on it.
    cast, and_back: false
}

array_function! {
    /// Rounds an array to the format `to`, and returns those values in the dtype that it had.
    ///
    /// The options are those of `cast`. A tensor's gradient passes straight through, without being rounded.
    round_to, and_back: true
}

struct Call {
    source: Option<Format>,
    context: Context,
    seed: Option<u64>,
    offset: u64,
    threads: Threads,
    and_back: bool,
}

impl Call {
    fn run<'py>(&self, x: &Bound<'py, PyAny>, out: Option<&Bound<'py, PyAny>>) -> PyResult<Bound<'py, PyAny>> {
        let (py, table) = (x.py(), Table::get(x.py())?);
        let input: Array = match x.cast_exact::<PyUntypedArray>() {
            Ok(array) => array.clone(),
            Err(_) => {
                let codes = self.source.map(|source| table.codes(source));
                let x = if out.is_none() { &arrays(py)?.call_method1("detached", (x,))? } else { x };
                arrays(py)?.call_method1("to_numpy", (x, codes))?.cast_into()?
            }
        };
        let takes_integers = self.source.is_none() && !self.and_back;
        let (input, source) = match takes_integers.then(|| integers_as_floats(&input, self.threads)).transpose()? {
            Some(Some((floats, format))) => (floats, Some(format)),
            _ => (input, self.source),
        };
        let element = table.read_array(&input, source, "x")?;
        let (source, target) = (element.format, if self.and_back { element.format } else { self.context.format() });

        // Random bits follow the index in C order, so that they do not depend on the strides.
        let any_order = self.seed.is_none() && !element.is_complex;
        let is_fortran = |array: &Array| any_order && array.is_fortran_contiguous() && !array.is_c_contiguous();
        let output = match out {
            Some(out) => given_output(table, out, &input, Element { format: target, ..element })?,
            None => {
                self.new_output(table, &input, element, if is_fortran(&input) { Order::Fortran } else { Order::C })?
            }
        };
        let order = if is_fortran(&input) && is_fortran(&output) { Order::Fortran } else { Order::C };
        let result = match out {
            Some(out) => out.clone(),
            None if input.is(x) => output.clone().into_any(),
            None => arrays(py)?.call_method1("rounded_from", (&output, x))?,
        };

        let from = View::new(&input, value_bytes(source), order);
        let mut to = ViewMut::new(&output, value_bytes(target), order, &[(&input, &from)])?;
        let back = self.and_back.then(|| Context::new(source).with_overflow(self.context.overflow()));
        let casts = planned(source, self.context, back);
        let stochastic = self
            .seed
            .map(|seed| RoundAndWiden { round: casts.round.clone().with_stochastic(seed), widen: casts.widen.clone() });
        let offset = self.offset.wrapping_mul(1 + u64::from(element.is_complex));
        let job = Job { input: &from, casts: stochastic.as_ref().unwrap_or(&casts), offset };
        job.run(py, to.span(), self.threads)?;
        Ok(result)
    }

    fn new_output<'py>(
        &self,
        table: &Table,
        input: &Array<'py>,
        element: Element,
        order: Order,
    ) -> PyResult<Array<'py>> {
        let (py, target) = (input.py(), self.context.format());
        let dtype = match table.complex(target) {
            _ if self.and_back => match input.dtype() {
                dtype if dtype.is_native_byteorder() == Some(false) => {
                    dtype.call_method0("newbyteorder")?.cast_into()?
                }
                dtype => dtype,
            },
            _ if !element.is_complex => table.storage(target).bind(py).clone(),
            Some(complex) => complex.bind(py).clone(),
            None => return empty(&[input.shape(), &[2]].concat(), table.storage(target).bind(py).clone(), order),
        };
        empty(input.shape(), dtype, order)
    }
}

/// `out` as an array, if it can take the `wanted` elements in the shape of `input`.
fn given_output<'py>(table: &Table, out: &Bound<'py, PyAny>, input: &Array, wanted: Element) -> PyResult<Array<'py>> {
    let py = out.py();
    let output: Array = match out.cast_exact::<PyUntypedArray>() {
        Ok(array) => array.clone(),
        Err(_) => arrays(py)?.call_method1("to_output", (out,))?.cast_into()?,
    };
    let parts: &[usize] = match (wanted.is_complex, table.read(&output.dtype(), Some(wanted.format), "out")?.is_complex)
    {
        (false, true) => return Err(PyTypeError::new_err("out is complex, but x is not")),
        (true, false) => &[2],
        _ => &[],
    };
    if output.shape().strip_suffix(parts) != Some(input.shape()) {
        let (found, needed) = (PyTuple::new(py, output.shape())?, PyTuple::new(py, [input.shape(), parts].concat())?);
        return Err(PyValueError::new_err(format!("out has shape {found}, but the result has shape {needed}")));
    }
    Ok(output)
}

/// Casts from this thread's last few, since picking kernels takes longer than a small array does.
fn planned(source: Format, context: Context, back: Option<Context>) -> Rc<RoundAndWiden> {
    const KEPT: usize = 16;
    thread_local!(static RECENT: RefCell<VecDeque<Rc<RoundAndWiden>>> = const { RefCell::new(VecDeque::new()) });
    let key =
        |casts: &RoundAndWiden| (casts.round.source(), casts.round.context(), casts.widen.as_ref().map(Cast::context));
    RECENT.with_borrow_mut(|recent| {
        recent.iter().find(|casts| key(casts) == (source, context, back)).cloned().unwrap_or_else(|| {
            let widen = back.map(|back| Cast::new(context.format(), back));
            recent.truncate(KEPT - 1);
            recent.push_front(Rc::new(RoundAndWiden { round: Cast::new(source, context), widen }));
            recent[0].clone()
        })
    })
}

struct Job<'a> {
    input: &'a View<'a>,
    casts: &'a RoundAndWiden,
    /// The index of the first value, for stochastic rounding.
    offset: u64,
}

#[derive(Default)]
struct Buffers {
    input: Vec<u8>,
    middle: Vec<u8>,
    output: Vec<u8>,
}

impl Job<'_> {
    fn run(&self, py: Python<'_>, output: Span, threads: Threads) -> PyResult<()> {
        /// Up to this many values take less time than giving up the GIL may.
        const FEW: usize = 1024;
        /// The values that pass through the buffers at a time, which then stay in cache.
        const TILE: usize = 1 << 15;
        let len = self.input.len();
        if len <= FEW {
            return self.convert(output, &mut Buffers::default(), false).raise();
        }
        let direct = self.input.is_flat() && output.is_flat() && self.casts.widen.is_none();
        if direct && len < FEWEST_FOR_THREADS {
            return py.detach(|| self.convert(output, &mut Buffers::default(), false)).raise();
        }
        // A step takes well under a second. On the kernels, it is long enough for the library to stream its stores.
        let step = if direct && self.casts.round.level() != VectorLevel::Scalar { 1 << 26 } else { 1 << 21 };
        let (pool, mut buffers) = (threads.pool_for(py, len)?, Buffers::default());
        in_steps(py, output.chunks(step), |span| {
            let work = || match (direct, pool.is_some()) {
                (true, parallel) => self.convert(span, &mut buffers, parallel),
                (false, false) => span.chunks(TILE).try_for_each(|tile| self.convert(tile, &mut buffers, false)),
                (false, true) => (Vec::from_iter(span.chunks(TILE)).into_par_iter())
                    .try_for_each_init(Buffers::default, |buffers, tile| self.convert(tile, buffers, false)),
            };
            within(pool.as_deref(), work).raise()
        })
    }

    fn convert(&self, span: Span, buffers: &mut Buffers, parallel: bool) -> Result<(), Error> {
        let (values, RoundAndWiden { round, widen }) = (span.values(), self.casts);
        let [from, to] =
            [round.source(), widen.as_ref().unwrap_or(round).context().format()].map(|it| Layout::Native.of(it));
        let input = PackedSlice::new(self.input.read(values.clone(), &mut buffers.input), from, values.len())?;
        let first = self.offset.wrapping_add(values.start as u64);
        span.write(&mut buffers.output, |output| {
            let output = &mut PackedSliceMut::new(output, to, values.len())?;
            self.casts.run((first, &input), output, &mut buffers.middle, |cast, input, output| {
                if parallel { cast.run_parallel(input, output) } else { cast.run(input, output) }
            })
        })
    }
}
