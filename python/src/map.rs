//! The operations of `Context` on arrays: their operands, their results, and the `Map` between.

use std::rc::Rc;

use everyfloat::unstable::request;
use everyfloat::{
    Class, Context, Flags, Float, Format, Layout, Map, Operation, Packing, Scalar, ScalarKind, Strided, StridedMut,
    Subnormals, VectorLevel, broadcast_shapes,
};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::SmallVec;

use crate::array::{Array, one_or_tuple};
use crate::dtype::Dtype;
use crate::error::Raise;
use crate::leaves::{as_signed, as_unsigned};
use crate::memory::{Shape, spell};
use crate::operand::{Floats, common_format};
use crate::recent::Recent;
use crate::threads::Threads;

/// So many elements are done too soon for Ctrl-C or another thread to wait, in any format.
const SHORT: usize = 256;

pub enum Operand<'py> {
    Floats(Floats<'py>),
    Integers(Array<'py>),
    /// The bytes of an integer that stands for every element, and its width.
    Integer([u8; 16], u32),
}

/// `value` in `format`, if no operation can tell the two apart.
fn unchanged_in(format: Format, value: Float) -> Option<Float> {
    let converted = Context::new(format).convert(value).value;
    let is_plain = |x: Float| matches!(x.class(), Class::Zero | Class::Normal | Class::Infinite);
    (is_plain(value) && is_plain(converted) && converted.total_cmp(value).is_eq()).then_some(converted)
}

impl<'py> Operand<'py> {
    /// A single value among arrays. A float takes their `usual` format where that changes nothing, as one format has the
    /// quickest kernels.
    pub fn single(py: Python<'py>, scalar: &Scalar, usual: Option<Format>) -> PyResult<Self> {
        let floats = |parts: &[Float]| {
            let narrowed =
                |format| parts.iter().map(|&part| unchanged_in(format, part)).collect::<Option<SmallVec<[_; 2]>>>();
            let format = common_format(parts[0].format(), parts.iter().map(|it| it.format()), "a complex operand")?;
            let widened = || {
                parts
                    .iter()
                    .map(|&it| if it.format() == format { it } else { Context::new(format).convert(it).value })
                    .collect()
            };
            let parts = usual.and_then(narrowed).unwrap_or_else(widened);
            Floats::of_values(py, &[], parts[0].format(), &parts).map(Self::Floats)
        };
        let wide = |value: Option<u128>| value.map(|it| Self::Integer(it.to_le_bytes(), 128));
        let integer = match *scalar {
            Scalar::Float(value) => return floats(&[value]),
            Scalar::Complex(value) => return floats(&[value.re, value.im]),
            Scalar::I32(value) => Some(Self::Integer(i128::from(value).to_le_bytes(), 32)),
            Scalar::I64(value) => Some(Self::Integer(i128::from(value).to_le_bytes(), 64)),
            Scalar::Signed(ref words) => wide(as_signed(words).map(|it| it as u128)),
            Scalar::Unsigned(ref words) => wide(as_unsigned(words)),
            _ => unreachable!("no operation takes {scalar:?}"),
        };
        integer.ok_or_else(|| PyValueError::new_err("an integer among arrays must fit in 128 bits"))
    }

    /// Complex numbers from real parts, and from imaginary parts unless those are +0.
    pub fn from_parts(re: Floats<'py>, im: Option<Self>, context: Context, threads: Threads) -> PyResult<Self> {
        let py = re.array.owner.py();
        let zero = || Self::single(py, &Float::from(0.0_f64).into(), Some(re.format));
        let Self::Floats(im) = im.map_or_else(zero, Ok)? else { unreachable!("a part is a float") };
        let format = common_format(re.format, [re.format, im.format].into_iter(), "a complex operand")?;
        let shape = broadcast_shapes(&[re.shape(), im.shape()]).raise()?;
        let whole = Floats::empty(py, &shape, (format, true), None, None)?;
        let by_parts = whole.array.with_axes([shape.len()].into_iter().chain(0..shape.len()).map(Some));
        // A part that is widened is flushed on the way, as it would have been where it was subnormal.
        let flushes = matches!(context.subnormals(), Subnormals::FlushInputs | Subnormals::Flush);
        let context =
            Context::new(format).with_subnormals(if flushes { Subnormals::FlushInputs } else { Subnormals::Keep });
        for (index, mut part) in [re, im].into_iter().enumerate() {
            if part.format != format {
                let convert = Call { operation: Operation::Convert, context, bits: 64, seed: None, threads };
                let (wide, flags) = convert.run(py, &[Self::Floats(part)], None, None)?;
                if !flags.is_empty() {
                    return Err(PyTypeError::new_err(
                        "a part of a complex operand has a signalling NaN: give both parts one format",
                    ));
                }
                part = Floats::read(&wide, Some(format), "a part")?;
            }
            part.array.copy_to(&by_parts.part(index, &[2], shape.len()), threads)?;
        }
        Ok(Self::Floats(whole))
    }

    fn array(&self) -> Option<&Array<'py>> {
        match self {
            Self::Floats(Floats { array, .. }) | Self::Integers(array) => Some(array),
            Self::Integer(..) => None,
        }
    }

    fn shape(&self) -> &[usize] {
        if let Self::Floats(floats) = self { floats.shape() } else { self.array().map_or(&[], Array::shape) }
    }

    #[inline]
    fn strided(&self) -> PyResult<Strided<'_>> {
        match self {
            Self::Floats(floats) => floats.strided(),
            Self::Integers(array) => array.strided(integers(8 * array.dtype().size() as u32)?),
            Self::Integer(bytes, bits) => Strided::new(bytes, integers(*bits)?, &[], &[]).raise(),
        }
    }
}

fn integers(bits: u32) -> PyResult<Packing> {
    Layout::Native.of_width(bits).raise()
}

#[derive(Clone, Copy)]
pub struct Call {
    pub operation: Operation,
    pub context: Context,
    /// The width of an integer result.
    pub bits: u32,
    /// The seed, if rounding is stochastic.
    pub seed: Option<u64>,
    pub threads: Threads,
}

impl Call {
    /// The results, which are `out` if there is one, and otherwise are tensors if `library` is.
    pub fn run<'py>(
        &self,
        py: Python<'py>,
        operands: &[Operand<'py>],
        library: Option<&Array<'py>>,
        out: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyAny>, Flags)> {
        let (kinds, mut shape) = (self.operation.results(), Shape::from_slice(operands[0].shape()));
        if operands.iter().any(|it| *it.shape() != *shape && !it.shape().is_empty()) {
            shape =
                broadcast_shapes(&SmallVec::<[_; 3]>::from_iter(operands.iter().map(Operand::shape))).raise()?.into();
        }
        let mut outputs = SmallVec::<[(Array, Packing); 2]>::new();
        match out {
            Some(out) => {
                let given = out.cast::<PyTuple>().map_or_else(|_| vec![out.clone()], |tuple| tuple.iter().collect());
                if given.len() != kinds.len() {
                    let (wanted, given) = (kinds.len(), given.len());
                    return Err(PyTypeError::new_err(format!(
                        "out needs one array for each result: {wanted}, not {given}"
                    )));
                }
                for (out, &kind) in given.iter().zip(kinds) {
                    outputs.push(self.given_output(kind, Array::of_output(out)?, &mut shape)?);
                }
            }
            None => {
                let layout = operands.iter().filter_map(Operand::array).find(|it| *it.shape() == *shape);
                for &kind in kinds {
                    outputs.push(match self.integer_result(kind)? {
                        Some((dtype, packing)) => (Array::empty(py, &shape, dtype, library, layout)?, packing),
                        None => {
                            let floats = Floats::empty(
                                py,
                                &shape,
                                (self.context.format(), kind == ScalarKind::Complex),
                                library,
                                layout,
                            )?;
                            (floats.array, Layout::Native.of(floats.format))
                        }
                    });
                }
            }
        }

        let format = |operand: &Operand| if let Operand::Floats(floats) = operand { Some(floats.format) } else { None };
        let map: &Map = &*self.map(&SmallVec::<[Format; 3]>::from_iter(operands.iter().filter_map(format)))?;
        let stochastic = self.seed.map(|seed| map.clone().with_stochastic(seed)).transpose().raise()?;
        let map = stochastic.as_ref().unwrap_or(map);
        let (mut inputs, mut targets) = (SmallVec::<[Strided; 3]>::new(), SmallVec::<[StridedMut; 2]>::new());
        operands.iter().try_for_each(|operand| operand.strided().map(|it| inputs.push(it)))?;
        outputs.iter().try_for_each(|(array, packing)| array.strided_mut(*packing).map(|it| targets.push(it)))?;
        // Without a kernel, an element takes a hundred times as long, or far more.
        let cost = outputs[0].0.len().saturating_mul(if map.level() == VectorLevel::Scalar { 128 } else { 1 });
        let flags = self.threads.run(py, cost, |workers| map.run_strided(&inputs, &mut targets, workers))?;
        if kinds == [ScalarKind::Signed] && self.bits < outputs[0].1.stride() {
            // A map leaves zeros above each integer, where an array has its sign.
            let (array, spare) = (outputs[0].0.to_numpy()?, outputs[0].1.stride() - self.bits);
            array.call_method1("__ilshift__", (spare,))?.call_method1("__irshift__", (spare,))?;
        }
        let made = || one_or_tuple(py, outputs.iter().map(|it| it.0.owner.clone()));
        Ok((out.cloned().map_or_else(made, Ok)?, flags))
    }

    /// As `run`, for the usual call: plain arrays of floats, which need no reader, to one more. `None` if they are not that.
    pub fn run_plain<'py>(&self, operands: &Bound<'py, PyTuple>) -> PyResult<Option<(Bound<'py, PyAny>, Flags)>> {
        let (py, format, class) = (operands.py(), self.context.format(), operands.get_borrowed_item(0)?.get_type_ptr());
        if operands.iter_borrowed().any(|it| it.get_type_ptr() != class) {
            return Ok(None);
        }
        let (mut arrays, mut formats) = ([const { None }; 3], [format; 3]);
        for ((object, array), format) in operands.iter_borrowed().zip(&mut arrays).zip(&mut formats) {
            *array = Array::if_plain(&object, "an operand")?;
            match array.as_ref().filter(|it| !it.shape().is_empty()).map(Array::dtype) {
                Some(Dtype::Float(own)) => *format = own,
                _ => return Ok(None),
            }
        }
        let (formats, first) = (&formats[..operands.len()], arrays[0].as_ref().expect("there is an operand"));
        let (arrays, library, len) = (arrays.iter().flatten(), first.is_tensor.then_some(first), first.len());
        let is_alike = |array: &Array| array.is_flat() && array.shape().iter().eq(first.shape());
        if len > SHORT || self.seed.is_some() || !arrays.clone().all(is_alike) {
            let operand = |(array, &format): (&Array<'py>, _)| {
                Operand::Floats(Floats { array: array.clone(), format, is_complex: false })
            };
            return self
                .run(py, &SmallVec::<[_; 3]>::from_iter(arrays.zip(formats).map(operand)), library, None)
                .map(Some);
        }
        let mut result = first.empty_like(Array::table(py, library)?.storage(format))?;
        let mut codes = [first.codes(Layout::Native.of(formats[0]), len)?.into(); 3];
        for ((array, &format), codes) in arrays.zip(formats).zip(&mut codes).skip(1) {
            *codes = array.codes(Layout::Native.of(format), len)?.into();
        }
        let flags = self
            .map(formats)?
            .run(&codes[..formats.len()], result.codes_mut(Layout::Native.of(format), len)?)
            .raise()?;
        Ok(Some((result.owner, flags)))
    }

    /// The map for operands of these formats. A stochastic one still needs this call's seed.
    #[inline]
    fn map(&self, formats: &[Format]) -> PyResult<Rc<Map>> {
        type Key = (Operation, Context, [Option<Format>; 3], bool);
        thread_local!(static MAPS: Recent<Key, Map> = const { Recent::new() });
        let key =
            (self.operation, self.context, std::array::from_fn(|it| formats.get(it).copied()), self.seed.is_some());
        let make = || {
            let map = request::map(self.operation, formats, self.context).raise()?;
            self.seed.into_iter().try_fold(map, Map::with_stochastic).raise()
        };
        MAPS.with(|maps| maps.get(key, make))
    }

    /// The dtype and the packing of a result, unless it has a format.
    fn integer_result(&self, kind: ScalarKind) -> PyResult<Option<(Dtype, Packing)>> {
        let (dtype, bits): (fn(u8) -> Dtype, _) = match kind {
            ScalarKind::Float | ScalarKind::Complex => return Ok(None),
            ScalarKind::Boolean => (|_| Dtype::Bool, 1),
            ScalarKind::I32 => (Dtype::Signed, 32),
            _ if !(1..=64).contains(&self.bits) => {
                return Err(PyValueError::new_err(format!(
                    "for an array, bits must be from 1 to 64, not {}",
                    self.bits
                )));
            }
            ScalarKind::Signed => (Dtype::Signed, self.bits),
            _ => (Dtype::Unsigned, self.bits),
        };
        integers(bits).map(|packing| Some((dtype(packing.stride() as u8 / 8), packing)))
    }

    /// `out`, if it suits a result of `shape`. As in NumPy it may be larger, and `shape` then becomes its own.
    fn given_output<'py>(
        &self,
        kind: ScalarKind,
        out: Array<'py>,
        shape: &mut Shape,
    ) -> PyResult<(Array<'py>, Packing)> {
        let (py, parts) = (out.owner.py(), &[2][..usize::from(kind == ScalarKind::Complex)]);
        let (out, packing) = match self.integer_result(kind)? {
            Some((dtype, packing)) if dtype == out.dtype() => (out, packing),
            Some((dtype, _)) => {
                return Err(PyTypeError::new_err(format!(
                    "out has dtype {}, but the result has {}",
                    out.dtype().name(py),
                    dtype.name(py)
                )));
            }
            None => (
                Floats::of_output(out, (self.context.format(), !parts.is_empty()))?.array,
                Layout::Native.of(self.context.format()),
            ),
        };
        let suits =
            |own: &&[usize]| **own == **shape || broadcast_shapes(&[own, shape]).is_ok_and(|wider| wider == *own);
        let Some(own) = out.shape().strip_suffix(parts).filter(suits) else {
            let (found, needed) = (spell(out.shape()), spell(&[shape, parts].concat()));
            return Err(PyValueError::new_err(format!("out has shape {found}, but the result has shape {needed}")));
        };
        *shape = own.into();
        Ok((out, packing))
    }
}
