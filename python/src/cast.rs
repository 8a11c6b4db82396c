//! `cast` and `round_to`.

use everyfloat::{Cast, Context, Format, Layout, Operation, Subnormals};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::array::Array;
use crate::context::Rounding;
use crate::dtype::{Dtype, arrays};
use crate::error::Int;
use crate::format::FormatLike;
use crate::map;
use crate::memory::spell;
use crate::operand::{Floats, Given, Reader};
use crate::recent::Recent;
use crate::threads::Threads;

/// Declares a function with the arguments that `cast` and `round_to` share.
macro_rules! array_function {
    ($(#[$meta:meta])* $name:ident, and_back: $and_back:literal) => {
        $(#[$meta])*
        #[pyfunction]
        #[pyo3(
            signature = (
                x, to, *, source=None, round=None, overflow=None, subnormals=None, like=None, seed=None,
                offset=Int(0), random=None, random_bits=None, out=None, threads=None
            ),
            text_signature = "(x, to, *, source=None, round=None, overflow=None, subnormals=None, like=None, \
                              seed=None, offset=0, random=None, random_bits=None, out=None, threads=None)"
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
            random: Option<&Bound<'py, PyAny>>,
            random_bits: Option<Int<u32>>,
            out: Option<&Bound<'py, PyAny>>,
            threads: Option<Int<i64>>,
        ) -> PyResult<Bound<'py, PyAny>> {
            if random.is_some() != random_bits.is_some() || random.is_some() && seed.is_some() {
                return Err(PyValueError::new_err("random= and random_bits= need each other, and take the place of seed="));
            }
            let seed = seed.or(random.map(|_| Int(0)));
            let (context, seed) = Rounding { round, overflow, subnormals, like }.for_arrays(to, seed, Some(x))?;
            let (source, threads) = (source.map(|source| source.0), Threads::new(threads)?);
            Call { source, context, seed, offset: offset.0, threads, and_back: $and_back }.run(x, random.zip(random_bits), out)
        }
    };
}

array_function! {
    /// Converts an array to the format `to`, rounding each value once.
    ///
    /// `x` is an array of NumPy or ml_dtypes, a CPU tensor of PyTorch, JAX or any library with DLPack, or a list.
    /// The result has the dtype of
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
    /// - `random`, `random_bits`: in place of a seed, an integer for each element, and how many bits those have, up to 32.
    /// - `out`: an array to fill and return, which may be `x` itself.
    /// - `threads`: the most to use; by default, one per core. The result does not depend on it.
    cast, and_back: false
}

array_function! {
    /// `everyfloat.round_to`, for an array on the CPU that nothing is tracing.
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
    fn run<'py>(
        &self,
        x: &Bound<'py, PyAny>,
        random: Option<(&Bound<'py, PyAny>, Int<u32>)>,
        out: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, given) = (x.py(), if out.is_some() { Given::new(x, "x")? } else { Given::keeping_gradient(x, "x")? });
        if let (Given::Array(array), None) = (&given, self.source)
            && let Dtype::Signed(_) = array.dtype()
        {
            if self.and_back {
                let dtype = array.dtype().name(py);
                return Err(PyTypeError::new_err(format!(
                    "x has dtype {dtype}, which cannot hold rounded values: use cast"
                )));
            } else if self.seed.is_none()
                && self.context.profile().is_none()
                && self.context.subnormals() == Subnormals::Keep
            {
                let call = map::Call {
                    operation: Operation::FromSigned,
                    context: self.context,
                    bits: 64,
                    seed: None,
                    threads: self.threads,
                };
                return Ok(call.run(py, &[map::Operand::Integers(array.clone())], Some(array), out)?.0);
            }
        }
        let input = Reader::of_one(py, self.source, &given).floats(&given, "x")?;
        let element = (if self.and_back { input.format } else { self.context.format() }, input.is_complex);
        // Random bits follow the index in C order, which is then the quickest order to write.
        let (library, layout) = (given.array(), Some(&input.array).filter(|_| self.seed.is_none()));
        let output = match (out, library.map(Array::dtype)) {
            (Some(out), _) => Floats::of_output(Array::of_output(out)?, element)?,
            (None, Some(dtype @ (Dtype::Signed(_) | Dtype::Unsigned(_) | Dtype::Bytes(_))))
                if self.and_back && self.source.is_some() =>
            {
                Floats { array: Array::empty(py, input.shape(), dtype, library, layout)?, ..input }
            }
            (None, _) => Floats::empty(py, input.shape(), element, library, layout)?,
        };
        if output.array.shape() != input.array.shape() {
            let [found, needed] = [&output, &input].map(|it| spell(it.array.shape()));
            return Err(PyValueError::new_err(format!("out has shape {found}, but the result has shape {needed}")));
        }

        thread_local!(static CASTS: Recent<(Format, Context, bool), Cast> = const { Recent::new() });
        let (source, context) = (input.format, self.context);
        let back = |cast: Cast| {
            if self.and_back { cast.with_store(Context::new(source).with_overflow(context.overflow())) } else { cast }
        };
        let plain =
            CASTS.with(|casts| casts.get((source, context, self.and_back), || Ok(back(Cast::new(source, context)))))?;
        let offset = self.offset.wrapping_mul(1 + u64::from(input.is_complex));
        let stochastic = self.seed.map(|seed| Cast::clone(&plain).with_stochastic(seed).with_offset(offset));
        let (cast, from, to) =
            (stochastic.as_ref().unwrap_or(&plain), input.strided()?, output.array.strided_mut(output.packing())?);
        match random {
            Some((random, Int(bits))) => {
                let words = arrays(py)?.call_method1("random_words", (random, bits, input.array.shape()))?;
                let words = Array::of(&words, "random")?;
                let inputs = [from, words.strided(Layout::Native.of(Format::F32))?];
                self.threads.run(py, words.len(), |workers| cast.run_strided_with_random(inputs, bits, to, workers))?;
            }
            None => self.threads.run(py, input.array.len(), |workers| cast.run_strided(&from, to, workers))?,
        }
        match out {
            Some(out) => Ok(out.clone()),
            None if library.is_some_and(|it| it.has_gradient) => {
                arrays(py)?.call_method1("straight_through", (output.array.owner, x))
            }
            None => Ok(output.array.owner),
        }
    }
}
