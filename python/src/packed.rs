//! Packing and scaled formats, on contiguous arrays. The Python source feeds them a run of values at a time.

use std::ops::Range;

use everyfloat::unstable::request::{self, ScaledShape, Scaler};
use everyfloat::{BlockShape, Float, Format, Layout, PackedSlice, PackedSliceMut, Round, ScaledFormat};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PySlice;

use crate::array::{Array, Order, View, ViewMut};
use crate::dtype::value_bytes;
use crate::error::{Int, Raise, parse, word};
use crate::format::{FormatLike, PyFormat};
use crate::scalar::Rounding;
use crate::threads::{Threads, within};

/// Runs `work` on the bytes of contiguous arrays, without the GIL.
fn with_bytes<const INPUTS: usize, const OUTPUTS: usize, T: Send>(
    py: Python<'_>,
    inputs: [&Array<'_>; INPUTS],
    outputs: [&Array<'_>; OUTPUTS],
    threads: Threads,
    work: impl FnOnce([&[u8]; INPUTS], [&mut [u8]; OUTPUTS], bool) -> Result<T, everyfloat::Error> + Send,
) -> PyResult<T> {
    let arrays = Vec::from_iter(inputs.into_iter().chain(outputs));
    let views = Vec::from_iter(arrays.iter().map(|array| View::new(array, 1, Order::C)));
    if !views.iter().all(View::is_flat) {
        return Err(PyValueError::new_err("the arrays must be contiguous, in the host's byte order"));
    }
    let earlier = Vec::from_iter(arrays.iter().copied().zip(&views));
    let targets = (0..OUTPUTS).map(|index| ViewMut::new(outputs[index], 1, Order::C, &earlier[..INPUTS + index]));
    let mut targets = targets.collect::<PyResult<Vec<_>>>()?;
    let mut targets = targets.iter_mut().map(|target| target.bytes());
    let outputs = std::array::from_fn(|_| targets.next().expect("each output has a view"));
    let inputs = std::array::from_fn(|index| views[index].bytes());
    let pool = threads.pool_for(py, views.iter().map(View::len).max().unwrap_or(0))?;
    py.detach(|| within(pool.as_deref(), || work(inputs, outputs, pool.is_some()))).raise()
}

pub fn native(bytes: &[u8], format: Format) -> Result<PackedSlice<'_>, everyfloat::Error> {
    PackedSlice::new(bytes, Layout::Native.of(format), bytes.len() / value_bytes(format))
}

pub fn native_mut(bytes: &mut [u8], format: Format) -> Result<PackedSliceMut<'_>, everyfloat::Error> {
    let len = bytes.len() / value_bytes(format);
    PackedSliceMut::new(bytes, Layout::Native.of(format), len)
}

/// Copies `count` codes from one layout to another.
#[pyfunction]
pub fn repack(format: FormatLike, count: usize, input: (Array, String), output: (Array, String)) -> PyResult<()> {
    let packing = |layout: &str| parse(layout).map(|layout: Layout| layout.of(format.0));
    let (from, to) = (packing(&input.1)?, packing(&output.1)?);
    with_bytes(input.0.py(), [&input.0], [&output.0], Threads::ONE, |[input], [output], _| {
        everyfloat::unstable::repack(PackedSlice::new(input, from, count)?, PackedSliceMut::new(output, to, count)?);
        Ok(())
    })
}

/// The bits from one element to the next.
#[pyfunction]
pub fn stride(format: FormatLike, layout: &str) -> PyResult<u32> {
    Ok(parse::<Layout>(layout)?.of(format.0).stride())
}

pub fn scaled_format(name: &str, rule: Option<&str>) -> PyResult<ScaledFormat> {
    request::scaled_format(parse(name)?, word(rule)?).raise()
}

/// A scaled format, with the format of the plain values and the threads to use.
#[pyclass(module = "everyfloat._native", frozen)]
pub struct Scheme {
    /// That of the preset, whose element and block `format` may have changed.
    #[pyo3(get)]
    name: String,
    pub format: ScaledFormat,
    plain: Format,
    threads: Threads,
}

#[pymethods]
impl Scheme {
    #[new]
    fn new(
        name: &str,
        rule: Option<&str>,
        element: Option<FormatLike>,
        block: Option<(Int<u32>, Int<u32>)>,
        plain: FormatLike,
        threads: Option<Int<i64>>,
    ) -> PyResult<Self> {
        let (preset, block) = (scaled_format(name, rule)?, block.map(|(rows, columns)| (rows.0, columns.0)));
        let format = request::reshaped(preset, element.map(|it| it.0), block).raise()?;
        Ok(Self { name: preset.to_string(), format, plain: plain.0, threads: Threads::new(threads)? })
    }

    /// The seed if the rounding of `x` is stochastic.
    fn seed(&self, round: Option<&str>, seed: Option<Int<u64>>, x: &Bound<'_, PyAny>) -> PyResult<Option<u64>> {
        let rounding = Rounding { round, overflow: None, subnormals: None, like: None };
        match rounding.for_arrays(Bound::new(x.py(), self.element())?.as_any(), seed, Some(x))? {
            (context, seed) if context.rounding() == Round::NearestEven => Ok(seed),
            _ => Err(PyValueError::new_err(r#"elements are rounded "nearest-even" or "stochastic""#)),
        }
    }

    /// The name of a preset, or else the parts.
    #[getter]
    fn description(&self) -> String {
        self.format.to_string()
    }

    #[getter]
    fn element(&self) -> PyFormat {
        self.format.element().into()
    }

    #[getter]
    fn scale(&self) -> PyFormat {
        self.format.scale().into()
    }

    #[getter]
    fn has_one_scale(&self) -> bool {
        self.format.block() == BlockShape::Tensor
    }

    /// Whether quantizing any rows takes the largest magnitude of all.
    #[getter]
    fn needs_amax(&self) -> bool {
        self.format.has_tensor_scale() || self.has_one_scale()
    }

    /// The shape of the scales of an array.
    fn scale_shape(&self, shape: Vec<usize>) -> PyResult<Vec<usize>> {
        Ok(ScaledShape::new(self.format, &shape).raise()?.scales())
    }

    /// The rows of each run of about `values` values in whole blocks, and the rows of its scales.
    fn row_runs<'py>(
        &self,
        py: Python<'py>,
        shape: Vec<usize>,
        values: usize,
    ) -> PyResult<Vec<[Bound<'py, PySlice>; 2]>> {
        let slice = |rows: Range<usize>| PySlice::new(py, rows.start as isize, rows.end as isize, 1);
        let shape = ScaledShape::new(self.format, &shape).raise()?;
        Ok(shape.row_runs(values).map(|(rows, scales)| [slice(rows), slice(scales)]).collect())
    }

    /// The bits of an `f32`, which order as magnitudes do, with NaN on top, and which no thread flushes to zero.
    fn amax(&self, values: Array) -> PyResult<u32> {
        with_bytes(values.py(), [&values], [], self.threads, |[values], [], parallel| {
            self.scaler((0, 0), parallel).amax(native(values, self.plain)?).map(f32::to_bits)
        })
    }

    /// Returns the tensor's scale, as a divisor. `stochastic` is a seed, and the index of the first value.
    fn quantize(
        &self,
        shape: (usize, usize),
        amax: u32,
        stochastic: Option<(u64, u64)>,
        values: Array,
        elements: Array,
        scales: Array,
    ) -> PyResult<Option<f64>> {
        with_bytes(
            values.py(),
            [&values],
            [&elements, &scales],
            self.threads,
            |[values], [elements, scales], parallel| {
                let values = (native(values, self.plain)?, f32::from_bits(amax));
                let (elements, scales) =
                    (native_mut(elements, self.format.element())?, native_mut(scales, self.format.scale())?);
                let divisor = self.scaler(shape, parallel).quantize(values, stochastic, elements, scales)?;
                // The engine converts to and from Python's doubles, since the host may round or flush in its own way.
                Ok(divisor.map(|divisor| Float::from(divisor).to_f64()))
            },
        )
    }

    fn dequantize(
        &self,
        shape: (usize, usize),
        divisor: Option<f64>,
        elements: Array,
        scales: Array,
        values: Array,
    ) -> PyResult<()> {
        with_bytes(
            values.py(),
            [&elements, &scales],
            [&values],
            self.threads,
            |[elements, scales], [values], parallel| {
                self.scaler(shape, parallel).dequantize(
                    native(elements, self.format.element())?,
                    native(scales, self.format.scale())?,
                    divisor.map(|divisor| Float::from(divisor).to_f32()),
                    native_mut(values, self.plain)?,
                )
            },
        )
    }
}

impl Scheme {
    fn scaler(&self, shape: (usize, usize), parallel: bool) -> Scaler {
        Scaler { plain: self.plain, format: self.format, shape, parallel }
    }
}

/// The names of the scaled formats.
#[pyfunction]
pub fn schemes() -> Vec<&'static str> {
    ScaledFormat::PRESETS.iter().map(|(name, _)| *name).collect()
}
