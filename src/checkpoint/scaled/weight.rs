//! One tensor of a model, and the stored parts that make it up.

use std::ops::Range;

use safetensors::Dtype;

use super::dialect::{Axes, Row};
use crate::block::{BlockShape, ScaledFormat};
use crate::checkpoint::chunks::{CHUNK_BYTES, runs};
use crate::checkpoint::safetensors::Tensor;
use crate::format::Format;

/// A stored tensor, and the number of its shard.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub(super) shard: usize,
    pub(super) tensor: Tensor,
}

/// How a tensor of elements becomes values. It is a stack of matrices, each with its own scales.
#[derive(Clone, Debug)]
pub(super) struct Scaling {
    pub(super) row: &'static Row,
    pub(super) format: ScaledFormat,
    pub(super) scales: Part,
    /// One `f32`, or one for each matrix.
    pub(super) tensor_scale: Option<Part>,
    /// The size of one matrix in elements, when it is turned so that its blocks lie along its rows.
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) axes: Axes,
}

impl Scaling {
    /// Whether the model has each matrix turned the other way. The blocks are then whole, and one row high.
    pub(super) fn is_transposed(&self) -> bool {
        matches!(self.axes, Axes::Columns | Axes::TransposedBlocks)
    }
}

/// Where a matrix lies within the values of a larger tensor.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    /// The number of its first value.
    pub(super) start: u64,
    /// If its rows are columns of the tensor, the length of the tensor's rows.
    pub(super) stride: Option<usize>,
    /// How many such windows share the tensor's bytes.
    among: u64,
}

/// How many rows of a matrix to take at a time when a file has them as columns. Fewer would make each read too short.
pub(super) const BAND: usize = 256;

pub(super) fn product(extents: &[usize]) -> u64 {
    extents.iter().fold(1, |all, &extent| all.saturating_mul(extent as u64))
}

/// What the length of a row must be a multiple of: the width of a block that is one row high, and otherwise 1.
pub(super) fn group_size(format: ScaledFormat) -> usize {
    match format.block() {
        BlockShape::Tile { rows: 1, columns } => columns as usize,
        _ => 1,
    }
}

/// The bytes that the elements of such a block take.
pub(super) fn block_bytes(format: ScaledFormat) -> usize {
    group_size(format) * format.element().bits() as usize / 8
}

/// The module whose `weight` has this name.
pub(super) fn module(name: &str) -> Option<&str> {
    name.strip_suffix(".weight").or((name == "weight").then_some(""))
}

/// Splits a name at its last dot.
pub(super) fn split(name: &str) -> (&str, &str) {
    name.rsplit_once('.').unwrap_or(("", name))
}

pub(super) fn is_narrow_float(tensor: &Tensor) -> bool {
    tensor.format().is_some_and(|format| format.bits() <= 8)
}

/// Whether it is a stack of experts.
pub(super) fn is_stack(weight: &Weight) -> bool {
    let name = weight.name().to_ascii_lowercase();
    let (parent, last) = split(&name);
    let is_in_mixture = ["expert", "moe", "switch_mlp"].iter().any(|word| parent.contains(word));
    weight.shape().len() == 3 && is_in_mixture && !last.contains("bias") && !parent.contains("conv")
}

/// Whether it has more axes than a matrix, and is no stack. All but the first then make up a row.
pub(super) fn is_convolution(weight: &Weight) -> bool {
    weight.shape().len() > 2 && !is_stack(weight)
}

/// One tensor of a model, however it is stored.
#[derive(Clone, Debug)]
pub struct Weight {
    pub(super) name: String,
    pub(super) shape: Vec<usize>,
    /// The values, or the elements if there are scales.
    pub(super) data: Part,
    pub(super) scaling: Option<Box<Scaling>>,
    /// Present if the weight is only a part of what `data` holds.
    pub(super) window: Option<Window>,
}

impl Weight {
    pub(super) fn plain(data: Part) -> Self {
        Self { name: data.tensor.name.clone(), shape: data.tensor.shape.clone(), data, scaling: None, window: None }
    }

    /// This matrix without its last rows.
    pub(super) fn first_rows(self, rows: usize) -> Self {
        Self { shape: vec![rows, self.shape[1]], window: Some(Window { start: 0, stride: None, among: 1 }), ..self }
    }

    /// Some `rows` of the matrix `number` of this stack, or of its transpose, as a weight of their own.
    pub(super) fn matrix(&self, name: String, number: usize, rows: Range<usize>, transposed: bool) -> Self {
        let (mut this, [count, mut down, mut across]) = (self.clone(), [0, 1, 2].map(|axis| self.shape[axis]));
        let mut stride = transposed.then_some(across);
        if transposed {
            (down, across) = (across, down);
            if let Some(scaling) = this.scaling.as_mut().filter(|it| it.axes == Axes::TransposedBlocks) {
                // The file has it this way round.
                (scaling.axes, stride) = (Axes::Blocks, None);
            }
        }
        let start =
            product(&[number, down, across]) + product(&[rows.start, if stride.is_some() { 1 } else { across }]);
        let window = Window { start, stride, among: product(&[count, down / rows.len()]) };
        Self { name, shape: vec![rows.len(), across], window: Some(window), ..this }
    }

    /// Its name, which for a scaled tensor is the one that it had before it was quantized.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its extents, in values.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// How many real numbers it holds. A complex element is two.
    pub fn values(&self) -> u64 {
        if self.window.is_some() { product(&self.shape) } else { self.stored_values() }
    }

    /// How many its tensor holds, whatever the window.
    pub(super) fn stored_values(&self) -> u64 {
        match &self.scaling {
            Some(scaling) => self.data.tensor.byte_len * 8 / u64::from(scaling.format.element().bits()),
            None if self.dtype() == Dtype::C64 => 2 * self.data.tensor.elements,
            None => self.data.tensor.elements,
        }
    }

    /// The dtype of its stored values or elements.
    pub fn dtype(&self) -> Dtype {
        self.data.tensor.dtype
    }

    /// The format of its values, or of its elements if it is scaled. Integers have none.
    pub fn format(&self) -> Option<Format> {
        self.scaled_format().map(ScaledFormat::element).or(self.data.tensor.format())
    }

    /// Its scaled format, if it has scales. A file does not record the scale rule.
    pub fn scaled_format(&self) -> Option<ScaledFormat> {
        self.scaling.as_ref().map(|scaling| scaling.format)
    }

    /// The bytes that it takes, with its scales.
    pub fn stored_bytes(&self) -> u64 {
        self.parts().map(|part| part.tensor.byte_len).sum::<u64>() / self.window.map_or(1, |window| window.among)
    }

    /// The number of the shard that holds its values or elements.
    pub fn shard(&self) -> usize {
        self.data.shard
    }

    /// Cuts its values into runs, each a start and a length, that fit a cache and are quick to read.
    pub fn runs(&self) -> impl Iterator<Item = (u64, usize)> + Send + use<> {
        let strip = self.quick_strip();
        runs(self.values(), (CHUNK_BYTES / size_of::<f32>() / strip).max(1) * strip)
    }

    /// Where its values or elements start in their shard.
    pub(in crate::checkpoint) fn offset(&self) -> u64 {
        self.data.tensor.offset
    }

    /// A run's share of [`stored_bytes`](Self::stored_bytes). The shares of all runs add up exactly.
    pub(in crate::checkpoint) fn stored_in(&self, (start, count): (u64, usize)) -> usize {
        let before = |value: u64| u128::from(self.stored_bytes()) * u128::from(value) / u128::from(self.values());
        (before(start + count as u64) - before(start)) as usize
    }

    /// The fewest values that are quick to read at a time.
    pub(in crate::checkpoint) fn quick_strip(&self) -> usize {
        match self.window {
            Some(Window { stride: Some(_), .. }) => BAND.saturating_mul(self.shape[1]),
            _ => self.strip(),
        }
    }

    /// The fewest values of its tensor that can be decoded at a time.
    pub(super) fn strip(&self) -> usize {
        match &self.scaling {
            Some(scaling) if scaling.is_transposed() => scaling.rows.saturating_mul(group_size(scaling.format)).max(1),
            Some(scaling) => scaling.columns.max(1),
            None => 8,
        }
    }

    pub(super) fn parts(&self) -> impl Iterator<Item = &Part> {
        let scales = self.scaling.iter().flat_map(|scaling| [&scaling.scales].into_iter().chain(&scaling.tensor_scale));
        [&self.data].into_iter().chain(scales)
    }
}
