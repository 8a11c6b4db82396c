//! Reading any run of a weight's values, with its scales applied.

use std::sync::{Arc, Mutex, PoisonError};

use super::dialect::{Axes, Direction, TILE, place_in_tiles, swap_nibbles};
use super::weight::{Part, Scaling, Weight, Window, block_bytes, group_size};
use crate::block::{BlockShape, Quantizer, TensorScale};
use crate::bulk::Cast;
use crate::checkpoint::chunks::Buffer;
use crate::checkpoint::failure::{FileError, Result};
use crate::checkpoint::input::Input;
use crate::checkpoint::safetensors::Shard;
use crate::format::Format;
use crate::packed::{Layout, PackedSlice, PackedSliceMut};
use crate::scalar::{Context, Flags, Float, Rounded};
use crate::vector::in_default_state;

/// One thread's buffers for a [`WeightReader`].
#[derive(Default)]
pub struct ReadBuffers {
    band: Buffer,
    lines: Buffer,
    strips: Buffer,
    stored: Stored,
}

#[derive(Default)]
struct Stored {
    elements: Buffer,
    scales: Buffer,
    /// Codes or values before they are put in order.
    unsorted: Buffer,
}

/// The elements and scales of one matrix of a stack.
struct Matrix {
    number: u64,
    elements: Vec<u8>,
    scales: Vec<u8>,
}

/// What to make of stored elements: values of a format of whole bytes, with or without their scales.
#[derive(Clone, Copy)]
struct Target {
    format: Format,
    scaled: bool,
}

impl Target {
    fn size(self) -> usize {
        self.format.bits() as usize / 8
    }
}

/// An open [`Weight`], which many threads may read at once. Values are numbered in the row-major
/// order of its shape.
pub struct WeightReader<'a> {
    weight: &'a Weight,
    data: Input,
    scales: Option<Input>,
    /// None, one, or one for each matrix.
    tensor_scales: Vec<TensorScale>,
    /// A row of a transposed matrix is spread over all its bytes, so the latest is kept whole.
    latest: Mutex<Option<Arc<Matrix>>>,
}

impl<'a> WeightReader<'a> {
    pub(super) fn open(shards: &[Shard], weight: &'a Weight) -> Result<Self> {
        let (open, scaling) = (|part: &Part| shards[part.shard].open(), weight.scaling.as_ref());
        let tensor_scales = scaling.map_or(Ok(Vec::new()), |scaling| tensor_scales(shards, scaling))?;
        let scales = scaling.map(|scaling| open(&scaling.scales)).transpose()?;
        Ok(Self { weight, data: open(&weight.data)?, scales, tensor_scales, latest: Mutex::default() })
    }

    /// Fills `values` from number `start`, each rounded once to nearest. Any run will do, and
    /// those of [`Weight::runs`] are the quickest. Integers are an error.
    pub fn read(&self, start: u64, values: &mut [f32], buffers: &mut ReadBuffers) -> Result<()> {
        self.read_as(Format::F32, start, bytemuck::cast_slice_mut(values), buffers)
    }

    /// As [`read`](Self::read), but gives the elements before any scale is applied.
    pub fn read_elements(&self, start: u64, elements: &mut [f32], buffers: &mut ReadBuffers) -> Result<()> {
        self.fill(Target { format: Format::F32, scaled: false }, start, bytemuck::cast_slice_mut(elements), buffers)
    }

    /// As [`read`](Self::read), into the bytes of a `format` that has whole bytes. Only a weight
    /// without scales can be read in one that is wider than `f32`.
    pub fn read_as(&self, format: Format, start: u64, bytes: &mut [u8], buffers: &mut ReadBuffers) -> Result<()> {
        self.fill(Target { format, scaled: true }, start, bytes, buffers)
    }

    /// The file that holds the values or elements.
    pub fn input(&self) -> &Input {
        &self.data
    }

    fn fill(&self, target: Target, start: u64, output: &mut [u8], buffers: &mut ReadBuffers) -> Result<()> {
        assert!(
            start + (output.len() / target.size()) as u64 <= self.weight.values(),
            "the run lies within the weight"
        );
        let ReadBuffers { band, lines, strips, stored } = buffers;
        let mut read = |start, output: &mut [u8]| {
            let strip = (self.weight.strip(), self.weight.stored_values());
            in_strips(strip, target, (start, output), strips, |start, output| {
                self.strips(target, start, output, stored)
            })
        };
        let Some(Window { start: first, stride: Some(stride), .. }) = self.weight.window else {
            return read(self.weight.window.map_or(0, |window| window.start) + start, output);
        };
        /// How many rows of the tensor are transposed at a time. Each block divides into as many.
        const LINES: usize = 32;
        let (size, columns) = (target.size(), self.weight.shape[1]);
        in_strips((columns, self.weight.values()), target, (start, output), band, |start, output| {
            let (first, width) = (first + start / columns as u64, output.len() / size / columns);
            for line in (0..columns).step_by(LINES) {
                let (first, height) = (first + line as u64 * stride as u64, LINES.min(columns - line));
                let source = if self.weight.scaling.is_some() {
                    // Only whole rows can be decoded.
                    let (lines, skipped) = (lines.take(height * stride * size), first % stride as u64);
                    read(first - skipped, lines)?;
                    (&lines[skipped as usize * size..], stride)
                } else {
                    let lines = lines.take(height * width * size);
                    let starts = (first..).step_by(stride);
                    lines.chunks_mut(width * size).zip(starts).try_for_each(|(line, start)| read(start, line))?;
                    (&*lines, width)
                };
                transpose(size, (height, width), source, (&mut output[line * size..], columns));
            }
            Ok(())
        })
    }

    fn strips(&self, target: Target, mut start: u64, mut output: &mut [u8], stored: &mut Stored) -> Result<()> {
        while !output.is_empty() {
            let done = match &self.weight.scaling {
                None => self.plain(target, start, output, stored)?,
                Some(scaling) if scaling.is_transposed() => self.transposed(scaling, target, start, output, stored)?,
                Some(scaling) => self.rows(scaling, target, start, output, stored)?,
            };
            (start, output) = (start + done as u64, &mut output[done * target.size()..]);
        }
        Ok(())
    }

    /// Like the two below, this fills the start of `output` and says with how many values.
    fn plain(&self, target: Target, start: u64, output: &mut [u8], stored: &mut Stored) -> Result<usize> {
        let Some(format) = self.weight.format() else {
            let message = format!("tensor '{}' is {}, not a float", self.weight.name(), self.weight.dtype());
            return Err(FileError::unsupported(self.data.path(), message));
        };
        let count = output.len() / target.size();
        if format == target.format {
            self.data.read_exact_at(self.weight.data.tensor.offset + start * target.size() as u64, output)?;
        } else {
            let values = load(&self.data, &self.weight.data, format, (start, count), &mut stored.elements)?;
            let values = PackedSlice::new(values, Layout::Packed.of(format), count)?;
            let mut output = PackedSliceMut::new(output, Layout::Packed.of(target.format), count)?;
            Cast::new(format, target.format).run(&values, &mut output)?;
        }
        Ok(count)
    }

    /// Takes rows up to the end of their matrix, or of their blocks or tiles if those span several.
    fn rows(
        &self,
        scaling: &Scaling,
        target: Target,
        start: u64,
        output: &mut [u8],
        stored: &mut Stored,
    ) -> Result<usize> {
        let Scaling { format, rows, columns, .. } = *scaling;
        let height = match format.block() {
            BlockShape::Tensor => rows,
            BlockShape::Row => 1,
            BlockShape::Tile { rows, .. } => rows as usize,
        };
        let (matrix, row) = (start / columns as u64 / rows as u64, (start / columns as u64 % rows as u64) as usize);
        let together = if scaling.row.tile.is_some() { TILE.0 } else { height };
        let in_block = if together == 1 { rows } else { together - row % together };
        let taken = (output.len() / target.size() / columns).min(rows - row).min(in_block);

        let (down, across) = format.scale_shape(rows, columns);
        let scales = if scaling.row.tile.is_some() {
            let (tiles, len) = (matrix * down.div_ceil(TILE.0) as u64, TILE.0 * across.next_multiple_of(TILE.1));
            let run = ((tiles + (row / TILE.0) as u64) * len as u64, len);
            let tiles = load(self.scale_input(), &scaling.scales, format.scale(), run, &mut stored.unsorted)?;
            let scales = stored.scales.take(taken * across);
            for (line, row) in scales.chunks_mut(across).zip(row..) {
                line.iter_mut().enumerate().for_each(|(column, scale)| *scale = tiles[place_in_tiles(row, column)]);
            }
            scales
        } else {
            let run = ((matrix * down as u64 + (row / height) as u64) * across as u64, taken.div_ceil(height) * across);
            self.scales(scaling, run, &mut stored.scales)?
        };
        let run = (start, taken * columns);
        let elements = load(&self.data, &self.weight.data, format.element(), run, &mut stored.elements)?;
        self.decode(scaling, target, (matrix, taken, columns), (elements, scales), output)?;
        Ok(taken * columns)
    }

    /// Takes the rows that are one column of blocks, or some of those where a block is as long as the matrix.
    fn transposed(
        &self,
        scaling: &Scaling,
        target: Target,
        start: u64,
        output: &mut [u8],
        stored: &mut Stored,
    ) -> Result<usize> {
        let Scaling { format, rows, columns, .. } = *scaling;
        let (matrix, column) = (start / rows as u64 / columns as u64, (start / rows as u64 % columns as u64) as usize);
        let (across, block, width) = match format.block() {
            BlockShape::Row => (1, 0, (output.len() / target.size() / rows).min(columns - column)),
            _ => (columns / group_size(format), column / group_size(format), group_size(format)),
        };
        let (count, bytes) = (rows * width, width * format.element().bits() as usize / 8);

        let elements = stored.elements.take(rows * bytes);
        let scales = if scaling.axes == Axes::Columns {
            let lines = load(&self.data, &self.weight.data, format.element(), (start, count), &mut stored.unsorted)?;
            transpose(1, (bytes, rows), (lines, rows), (elements, bytes));
            let run = ((matrix * across as u64 + block as u64) * rows as u64, rows);
            load(self.scale_input(), &scaling.scales, format.scale(), run, &mut stored.scales)?
        } else {
            let (whole, scales) = (self.matrix(scaling, matrix)?, stored.scales.take(rows));
            for (row, (codes, scale)) in elements.chunks_exact_mut(bytes).zip(&mut *scales).enumerate() {
                let place = row * across + block;
                codes.copy_from_slice(&whole.elements[place * bytes..][..bytes]);
                *scale = whole.scales[place];
            }
            scales
        };
        let values = stored.unsorted.take(count * target.size());
        self.decode(scaling, target, (matrix, rows, width), (elements, scales), values)?;
        transpose(target.size(), (rows, width), (values, width), (output, rows));
        Ok(count)
    }

    fn matrix(&self, scaling: &Scaling, number: u64) -> Result<Arc<Matrix>> {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(matrix) = latest.as_ref().filter(|matrix| matrix.number == number) {
            return Ok(Arc::clone(matrix));
        }
        let blocks = scaling.rows * (scaling.columns / group_size(scaling.format));
        let (mut elements, mut scales) = (vec![0; blocks * block_bytes(scaling.format)], vec![0; blocks]);
        self.data.read_exact_at(self.weight.data.tensor.offset + number * elements.len() as u64, &mut elements)?;
        self.scale_input().read_exact_at(scaling.scales.tensor.offset + number * blocks as u64, &mut scales)?;
        Ok(Arc::clone(latest.insert(Arc::new(Matrix { number, elements, scales }))))
    }

    /// Reads a run of scales, which a file may hold exactly in a wider float.
    fn scales<'b>(&self, scaling: &Scaling, run: (u64, usize), buffer: &'b mut Buffer) -> Result<&'b mut [u8]> {
        let (input, tensor, format) = (self.scale_input(), &scaling.scales.tensor, scaling.format.scale());
        let wide = tensor.format().unwrap_or(format);
        let bytes = load(input, &scaling.scales, wide, run, buffer)?;
        let (from, to) = (wide.bits() as usize / 8, format.bits() as usize / 8);
        for index in (0..run.1).take_while(|_| wide != format) {
            let code = bytes[index * from..][..from].iter().rfold(0, |code, &byte| code << 8 | u128::from(byte));
            let (stored, scale) = (Float::from_bits(wide, code), Context::new(format));
            let Rounded { value, flags: Flags::NONE } = scale.convert(stored) else {
                let message = format!("tensor {tensor} holds {stored}, which is no scale of {}", scaling.format);
                return Err(FileError::invalid(input.path(), message));
            };
            bytes[index * to..][..to].copy_from_slice(&value.to_bits().to_le_bytes()[..to]);
        }
        Ok(&mut bytes[..run.1 * to])
    }

    fn scale_input(&self) -> &Input {
        self.scales.as_ref().expect("a scaled weight's scales are open")
    }

    fn decode(
        &self,
        scaling: &Scaling,
        target: Target,
        (matrix, rows, columns): (u64, usize, usize),
        (elements, scales): (&[u8], &[u8]),
        output: &mut [u8],
    ) -> Result<()> {
        let (format, count) = (scaling.format, rows * columns);
        let swapped = &mut Buffer::default();
        let elements = if scaling.row.high_nibble_first { swap_nibbles(elements, swapped) } else { elements };
        let elements = PackedSlice::new(elements, Layout::Packed.of(format.element()), count)?;
        let mut output =
            PackedSliceMut::new(&mut output[..count * target.size()], Layout::Packed.of(target.format), count)?;
        let quantizer = Quantizer::new(target.format, format, rows, columns)?;
        if !target.scaled {
            return Ok(Cast::new(format.element(), target.format).run(&elements, &mut output)?);
        }
        let scale_count = scales.len() * 8 / format.scale().bits() as usize;
        let scales = PackedSlice::new(scales, Layout::Packed.of(format.scale()), scale_count)?;
        let tensor_scale = self.tensor_scales.get(matrix as usize).or(self.tensor_scales.first());
        let quantizer = tensor_scale.map_or(quantizer, |&scale| quantizer.with_tensor_scale(scale));
        Ok(quantizer.dequantize(&elements, &scales, &mut output)?)
    }
}

fn tensor_scales(shards: &[Shard], scaling: &Scaling) -> Result<Vec<TensorScale>> {
    let (Some(Part { shard, tensor }), Some((_, direction))) = (&scaling.tensor_scale, &scaling.row.tensor_scale)
    else {
        return Ok(Vec::from_iter(scaling.format.has_tensor_scale().then_some(TensorScale::Multiplier(1.0))));
    };
    let (input, mut stored) = (shards[*shard].open()?, vec![0.0_f32; tensor.elements as usize]);
    input.read_exact_at(tensor.offset, bytemuck::cast_slice_mut(&mut stored))?;
    let convert = |stored: f32| {
        let range = || scaling.format.element().largest().to_f32() * scaling.format.scale().largest().to_f32();
        let scale = if *direction == Direction::Amax { stored / range() } else { stored };
        if !(scale > 0.0 && scale.is_finite()) {
            let message = format!("tensor '{}' is {stored}, but a scale must be positive and finite", tensor.name);
            return Err(FileError::invalid(input.path(), message));
        }
        Ok(if *direction == Direction::Divides { TensorScale::Divisor(scale) } else { TensorScale::Multiplier(scale) })
    };
    in_default_state(|| stored.into_iter().map(convert).collect())
}

/// Fills `output` from value `start` with `read`, which takes only whole strips, or the last part of one at `end`.
fn in_strips(
    (strip, end): (usize, u64),
    target: Target,
    (start, output): (u64, &mut [u8]),
    buffer: &mut Buffer,
    mut read: impl FnMut(u64, &mut [u8]) -> Result<()>,
) -> Result<()> {
    if output.is_empty() {
        return Ok(());
    }
    let (size, strip) = (target.size(), strip as u64);
    let wanted = start..start + (output.len() / size) as u64;
    let whole = start - start % strip..wanted.end.next_multiple_of(strip).min(end);
    if whole == wanted {
        return read(start, output);
    }
    let strips = buffer.take((whole.end - whole.start) as usize * size);
    read(whole.start, strips)?;
    output.copy_from_slice(&strips[(start - whole.start) as usize * size..][..output.len()]);
    Ok(())
}

/// Reads the bytes of a run of codes that starts on a byte.
fn load<'a>(
    input: &Input,
    part: &Part,
    format: Format,
    (start, count): (u64, usize),
    buffer: &'a mut Buffer,
) -> Result<&'a mut [u8]> {
    let bytes = buffer.take(Layout::Packed.of(format).byte_len(count)?);
    input.read_exact_at(part.tensor.offset + start * u64::from(format.bits()) / 8, bytes)?;
    Ok(bytes)
}

/// Writes the columns of a matrix of `shape`, whose items have `size` bytes, as the rows of another. Each comes with
/// the number of items from one of its rows to the next.
pub(super) fn transpose(size: usize, shape: (usize, usize), from: (&[u8], usize), to: (&mut [u8], usize)) {
    fn sized<const SIZE: usize>((rows, columns): (usize, usize), from: (&[u8], usize), to: (&mut [u8], usize)) {
        let source = from.0.as_chunks::<SIZE>().0;
        for (column, line) in to.0.as_chunks_mut().0.chunks_mut(to.1).take(columns).enumerate() {
            line[..rows].iter_mut().zip(source.chunks(from.1)).for_each(|(item, row)| *item = row[column]);
        }
    }
    match size {
        1 => sized::<1>(shape, from, to),
        2 => sized::<2>(shape, from, to),
        4 => sized::<4>(shape, from, to),
        _ => sized::<8>(shape, from, to),
    }
}
