//! `quantize` and `dequantize`: arrays of any rank as the matrices that a `Quantizer` takes.

use everyfloat::unstable::request;
use everyfloat::{BlockShape, Float, Format, Layout, Quantizer, ScaleRule, ScaledFormat, TensorScale};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;

use crate::array::Array;
use crate::axes::Axes;
use crate::context::Rounding;
use crate::error::{Int, Raise, word};
use crate::format::{FormatLike, PyFormat};
use crate::memory::{Shape, spell};
use crate::operand::{Floats, Given, Reader};
use crate::threads::Threads;

const TAKER: &str = "a scaled format";

type Block = Option<(Int<u32>, Int<u32>)>;

pub fn scaled_format(name: &str, rule: Option<&str>) -> PyResult<ScaledFormat> {
    request::scaled_format(name, word(rule)?).raise()
}

fn reshaped(scheme: ScaledFormat, formats: [Option<FormatLike>; 2], block: Block) -> PyResult<ScaledFormat> {
    let ([element, scale], tile) =
        (formats.map(|it| it.map(|it| it.0)), |(Int(rows), Int(columns))| BlockShape::Tile { rows, columns });
    scheme.with_parts(element, scale, block.map(tile)).raise()
}

/// A preset's name, and the element, the scale and the block that make a scheme of it.
type Parts = (&'static str, Option<PyFormat>, Option<PyFormat>, Option<(u32, u32)>);

/// `format` as the preset `name` if there is one, and else as the first whose other parts serve, so that no file is needed.
fn parts(format: ScaledFormat, name: &str) -> PyResult<Parts> {
    let tile = |it: ScaledFormat| {
        if let BlockShape::Tile { rows, columns } = it.block() { Some((rows, columns)) } else { None }
    };
    let serves = |it: &ScaledFormat| {
        (it.has_tensor_scale(), it.has_integers()) == (format.has_tensor_scale(), format.has_integers())
            && (it.block() == format.block() || tile(format).is_some())
    };
    let presets = || ScaledFormat::PRESETS.iter().filter(|it| serves(&it.1));
    let (name, preset) =
        presets().find(|it| it.0.eq_ignore_ascii_case(name)).or(presets().next()).ok_or_else(|| {
            PyValueError::new_err(format!("a ScaledArray cannot hold {format}: give its block as a length"))
        })?;
    let own = |part: fn(ScaledFormat) -> Format| (part(format) != part(*preset)).then(|| part(format).into());
    Ok((
        name,
        own(ScaledFormat::element),
        own(ScaledFormat::scale),
        tile(format).filter(|_| format.block() != preset.block()),
    ))
}

/// How the blocks of a format lie in an array. With their axes last and merged, it is a stack of matrices.
pub struct Blocks {
    format: ScaledFormat,
    /// The array's axes, with those of the blocks last.
    order: Shape,
    /// The extents of the other axes, of which the last has the rows.
    outer: Shape,
    columns: usize,
}

impl Blocks {
    fn new(format: ScaledFormat, shape: &[usize], axes: &Axes) -> PyResult<Self> {
        if shape.is_empty() {
            return Err(PyValueError::new_err("a scaled array needs at least one axis"));
        }
        let (order, kept) = axes.last(shape.len())?;
        let extents = || order.iter().map(|&axis| shape[axis]);
        Ok(Self { format, outer: extents().take(kept).collect(), columns: extents().skip(kept).product(), order })
    }

    fn moved<'py>(&self, array: &Array<'py>) -> Array<'py> {
        array.with_axes(self.order.iter().copied().map(Some))
    }

    /// The first axes, which each have matrices with blocks of their own, and the rows of one such matrix.
    fn layers(&self) -> (&[usize], usize) {
        match (self.format.block(), self.outer.split_last()) {
            (BlockShape::Tile { rows, .. }, Some((&last, layers))) if !last.is_multiple_of(rows as usize) => {
                (layers, last)
            }
            _ => (&[], self.outer.iter().product()),
        }
    }

    /// The shape of the scales, and its axes in the order of the matrices. Those of merged axes lie along the first.
    fn scales(&self) -> (Shape, Shape) {
        let (down, across) = self.format.scale_shape(self.outer.last().copied().unwrap_or(1), self.columns);
        let (mut shape, count) = (Shape::from_elem(1, self.order.len()), self.outer.len());
        match self.format.block() {
            BlockShape::Tensor => return ([1][..].into(), [0][..].into()),
            BlockShape::Tile { rows: 2.., .. } if count == 0 => return ([down, across][..].into(), [0, 1][..].into()),
            _ => {}
        }
        let extents =
            self.outer.iter().enumerate().map(|(index, &extent)| if index + 1 == count { down } else { extent });
        self.order.iter().zip(extents.chain([across])).for_each(|(&axis, extent)| shape[axis] = extent);
        (shape, self.order.clone())
    }

    /// The number of matrices, a quantizer for one, and the number of its scales.
    fn quantizer(&self, plain: Format) -> PyResult<(usize, Quantizer, usize)> {
        let (layers, rows) = self.layers();
        let (down, across) = self.format.scale_shape(rows, self.columns);
        Ok((layers.iter().product(), Quantizer::new(plain, self.format, rows, self.columns).raise()?, down * across))
    }

    /// One matrix of an array whose axes have been moved.
    fn layer<'py>(&self, array: &Array<'py>, index: usize) -> Array<'py> {
        let layers = self.layers().0;
        array.part(index, layers, array.shape().len() - layers.len())
    }
}

/// The scheme, the elements, the scales, the tensor's divisor, and whether the elements are integers.
type Quantized<'py> = (Parts, Bound<'py, PyAny>, Bound<'py, PyAny>, Option<f64>, bool);

#[pyfunction]
pub fn quantize<'py>(
    x: &Bound<'py, PyAny>,
    scheme: (String, Option<String>, [Option<FormatLike>; 2], Block),
    axes: Option<Axes>,
    rounding: (Option<String>, Option<Int<u64>>),
    values: (Option<FormatLike>, Option<f64>),
    threads: Option<Int<i64>>,
) -> PyResult<Quantized<'py>> {
    let ((scheme, rule, formats, block), (round, seed), (source, amax)) = (scheme, rounding, values);
    let (py, given, threads) = (x.py(), Given::new(x, "x")?, Threads::new(threads)?);
    let values = Reader::of_one(py, source.map(|it| it.0), &given).floats(&given, "x")?.real("x", TAKER)?;
    let (preset, shape) = (scaled_format(&scheme, rule.as_deref())?, values.shape());
    let format = reshaped(preset, formats, block)?;
    if let (None, None, [_, _, .., last @ 1..8]) = (&axes, block, shape)
        && format.block() != BlockShape::Tensor
    {
        let (shape, axes) = (spell(shape), spell(&Vec::from_iter(1..shape.len())));
        return Err(PyValueError::new_err(format!(
            "the shape {shape} would get a scale for each row of {last}: say where the blocks run, such as axis={axes} \
             for each output channel of a convolution, or axis=-1"
        )));
    }
    let blocks = Blocks::new(format, shape, &axes.unwrap_or(Axes::One(-1)))?;
    let rounding = Rounding { round: round.as_deref(), overflow: None, subnormals: None, like: None };
    let (context, seed) =
        rounding.for_arrays(Bound::new(py, PyFormat::from(format.element()))?.as_any(), seed, Some(x))?;
    let (layers, quantizer, scale_count) = blocks.quantizer(values.format)?;
    let mut quantizer = seed.into_iter().fold(quantizer.with_rounding(context.rounding()), Quantizer::with_stochastic);
    let needs_amax = format.has_tensor_scale() || format.block() == BlockShape::Tensor;
    match amax.map(Float::from) {
        Some(amax) if !needs_amax || !amax.is_finite() || amax.is_sign_negative() => {
            return Err(PyValueError::new_err(format!(
                "amax is for a scheme with a scale for the tensor, and is finite and not negative, unlike {amax} for {format}"
            )));
        }
        Some(amax) => quantizer = quantizer.with_amax(amax.to_f32()),
        None if needs_amax && layers != 1 => {
            let whole = values.strided()?;
            quantizer =
                quantizer.with_amax(threads.run(py, whole.len(), |workers| quantizer.amax_strided(&whole, workers))?);
        }
        None => {}
    }

    let (library, (scale_shape, scale_order)) = (given.array(), blocks.scales());
    let elements = Floats::empty(py, shape, (format.element(), false), library, None)?;
    let scales = Floats::empty(py, &scale_shape, (format.scale(), false), library, None)?;
    let moved_scales = scales.array.with_axes(scale_order.into_iter().map(Some));
    let flat = || Array::empty(py, moved_scales.shape(), moved_scales.dtype(), None, None);
    let flat_scales = if moved_scales.is_flat() { moved_scales.clone() } else { flat()? };
    let (inputs, outputs) = (blocks.moved(&values.array), blocks.moved(&elements.array));
    let mut tensor_scale = format.tensor_scale_for(0.0);
    for layer in 0..layers {
        let (input, output, mut codes) =
            (blocks.layer(&inputs, layer), blocks.layer(&outputs, layer), blocks.layer(&flat_scales, layer));
        let (from, to) = (input.strided(values.packing())?, output.strided_mut(elements.packing())?);
        let (quantizer, codes) =
            (quantizer.with_offset((layer * from.len()) as u64), codes.codes_mut(scales.packing(), scale_count)?);
        tensor_scale = threads
            .run(py, from.len(), |workers| quantizer.quantize_strided(&from, to, codes, workers))?
            .tensor_scale();
    }
    if !moved_scales.is_flat() {
        flat_scales.copy_to(&moved_scales, threads)?;
    }
    // The engine converts to and from Python's doubles, since the host may round or flush in its own way.
    let divisor =
        if let Some(TensorScale::Divisor(divisor)) = tensor_scale { Some(Float::from(divisor).to_f64()) } else { None };
    Ok((parts(format, &scheme)?, elements.array.owner, scales.array.owner, divisor, format.has_integers()))
}

/// The parts of a `ScaledArray`.
pub struct Scaled<'py> {
    pub format: ScaledFormat,
    pub blocks: Blocks,
    pub elements: Floats<'py>,
    /// Flat, in the order of the matrices.
    pub scales: Floats<'py>,
    pub tensor_scale: Option<TensorScale>,
}

impl<'py> Scaled<'py> {
    /// The parts of `object`, if it is a `ScaledArray`.
    pub fn read(object: &Bound<'py, PyAny>) -> PyResult<Option<Self>> {
        static CLASS: pyo3::sync::PyOnceLock<Py<pyo3::types::PyType>> = pyo3::sync::PyOnceLock::new();
        let py = object.py();
        if !object.get_type().is_subclass(CLASS.import(py, "everyfloat._scaled", "ScaledArray")?)? {
            return Ok(None);
        }
        let field = |name| object.getattr(name);
        let preset = scaled_format(field(intern!(py, "scheme"))?.extract()?, None)?;
        let formats: [Option<FormatLike>; 2] =
            [field(intern!(py, "element"))?.extract()?, field(intern!(py, "scale"))?.extract()?];
        // The rule plays no part from here on, and `nearest` suits any scale.
        let any_scale = if formats[1].is_some() { preset.with_rule(ScaleRule::Nearest).raise()? } else { preset };
        let format = reshaped(any_scale, formats, field(intern!(py, "block"))?.extract()?)?;
        let elements = Floats::read(&field(intern!(py, "elements"))?, Some(format.element()), "elements")?
            .real("elements", TAKER)?;
        let scales =
            Floats::read(&field(intern!(py, "scales"))?, Some(format.scale()), "scales")?.real("scales", TAKER)?;
        let blocks = Blocks::new(format, elements.shape(), &field(intern!(py, "axis"))?.extract()?)?;
        // Axes of extent 1 may come and go.
        let ((wanted, order), found) = (blocks.scales(), scales.shape());
        if !wanted.iter().filter(|&&it| it != 1).eq(found.iter().filter(|&&it| it != 1)) {
            let [shape, wanted, found] = [elements.shape(), &wanted, found].map(spell);
            return Err(PyValueError::new_err(format!(
                "{preset} of shape {shape} has scales of shape {wanted}, not {found}"
            )));
        }
        let mut long = (0..found.len()).filter(|&axis| found[axis] != 1);
        let axes = Vec::from_iter(wanted.iter().map(|&extent| if extent == 1 { None } else { long.next() }));
        let moved = scales.array.with_axes(order.into_iter().map(|axis| axes[axis]));
        let scales = Floats { array: moved.flattened(moved.shape(), Threads::ONE)?, ..scales };
        let divisor: Option<f64> = field(intern!(py, "tensor_divisor"))?.extract()?;
        let tensor_scale = divisor.map(|divisor| TensorScale::Divisor(Float::from(divisor).to_f32()));
        Ok(Some(Self { format, blocks, elements, scales, tensor_scale }))
    }

    /// The elements, with the axes of the blocks last.
    pub fn moved(&self) -> Array<'py> {
        self.blocks.moved(&self.elements.array)
    }

    /// Whether the blocks run down the columns of a matrix. It is `None` for any other shape.
    pub fn is_transposed(&self) -> Option<bool> {
        (self.blocks.order.len() == 2 && self.blocks.outer.len() == 1).then(|| self.blocks.order[0] == 1)
    }

    /// The values, as a tensor if `library` is one.
    pub fn values(&self, to: Format, library: Option<&Array<'py>>, threads: Threads) -> PyResult<Floats<'py>> {
        let (py, blocks) = (self.elements.array.owner.py(), &self.blocks);
        let values = Floats::empty(py, self.elements.shape(), (to, false), library, None)?;
        let (layers, quantizer, scale_count) = blocks.quantizer(to)?;
        let quantizer = self.tensor_scale.into_iter().fold(quantizer, Quantizer::with_tensor_scale);
        let (inputs, outputs) = (self.moved(), blocks.moved(&values.array));
        for layer in 0..layers {
            let (input, output, codes) =
                (blocks.layer(&inputs, layer), blocks.layer(&outputs, layer), blocks.layer(&self.scales.array, layer));
            let (from, to) = (input.strided(self.elements.packing())?, output.strided_mut(Layout::Native.of(to))?);
            let codes = codes.codes(self.scales.packing(), scale_count)?;
            threads.run(py, from.len(), |workers| quantizer.dequantize_strided(&from, codes, to, workers))?;
        }
        Ok(values)
    }

    /// What a file takes for it, in which narrow elements are packed.
    pub fn bytes(&self) -> usize {
        let bits = |it: &Floats| it.array.len() * it.format.bits() as usize;
        (bits(&self.elements) + bits(&self.scales)).div_ceil(8) + 4 * usize::from(self.tensor_scale.is_some())
    }
}

fn required<'py>(x: &Bound<'py, PyAny>) -> PyResult<Scaled<'py>> {
    let refusal = || {
        Ok(pyo3::exceptions::PyTypeError::new_err(format!(
            "dequantize takes a ScaledArray, not {}",
            x.get_type().name()?
        )))
    };
    Scaled::read(x)?.ok_or_else(|| refusal().unwrap_or_else(|error: PyErr| error))
}

#[pyfunction]
pub fn dequantize<'py>(
    x: &Bound<'py, PyAny>,
    to: FormatLike,
    threads: Option<Int<i64>>,
) -> PyResult<Bound<'py, PyAny>> {
    let scaled = required(x)?;
    Ok(scaled.values(to.0, Some(&scaled.elements.array), Threads::new(threads)?)?.array.owner)
}

#[pyfunction]
pub fn scaled_bytes(x: &Bound<'_, PyAny>) -> PyResult<usize> {
    required(x).map(|scaled| scaled.bytes())
}

/// The names of the scaled formats.
#[pyfunction]
pub fn schemes() -> Vec<&'static str> {
    ScaledFormat::PRESETS.iter().map(|(name, _)| *name).collect()
}
