//! Quantizing one matrix or stack at a time, a chunk of rows after another, and writing its parts.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use super::choice::Choice;
use super::dialect::{Direction, TILE, place_in_tiles, swap_nibbles};
use super::modules::fusion;
use super::reader::{ReadBuffers, WeightReader};
use super::report::WeightOutcome;
use super::scheme::Scheme;
use super::weight::{Weight, is_convolution, module, split};
use super::weights::Weights;
use crate::block::{BlockShape, Quantizer, TensorScale};
use crate::bulk::Cast;
use crate::checkpoint::chunks::{Buffer, CHUNK_BYTES, Progress, advance, for_each_large_chunk, runs};
use crate::checkpoint::failure::{FileError, Result};
use crate::checkpoint::output::Sink;
use crate::checkpoint::safetensors::Tensor;
use crate::checkpoint::select::leave_out;
use crate::format::Format;
use crate::packed::{Layout, PackedSlice, PackedSliceMut};
use crate::vector::in_default_state;

/// The folder and the name that weights share if they share a tensor scale.
type Group<'a> = (&'a Path, (&'a str, &'a str));

#[derive(Default)]
struct Buffers {
    read: ReadBuffers,
    values: Buffer,
    elements: Buffer,
    scales: Buffer,
    spare: Buffer,
}

/// Some whole rows of one matrix, and what they were quantized to.
pub(in crate::checkpoint) struct Chunk<'a> {
    /// The matrix's number in its stack, and that of the first row.
    pub place: (u64, u64),
    pub size: (usize, usize),
    pub reader: &'a WeightReader<'a>,
    pub values: (Format, PackedSlice<'a>),
    pub elements: PackedSlice<'a>,
    pub scales: PackedSlice<'a>,
    pub tensor_scale: Option<TensorScale>,
}

type Visit<'a> = dyn Fn(Chunk, &mut Buffer) -> Result<()> + Sync + 'a;

pub(in crate::checkpoint) struct Encoder<'a> {
    model: &'a Weights,
    scheme: Scheme,
    progress: &'a dyn Progress,
    /// The modules that are to be quantized, each in its folder and cut at its last dot.
    modules: HashSet<Group<'a>>,
    groups: HashMap<Group<'a>, Vec<&'a Weight>>,
    amaxes: HashMap<Group<'a>, f32>,
}

impl<'a> Encoder<'a> {
    pub fn new(model: &'a Weights, choice: &'a Choice, progress: &'a dyn Progress) -> Self {
        let converted = choice.outputs(model).filter(|(.., outcome)| matches!(outcome, WeightOutcome::Converted(_)));
        let (scheme, weights) = (choice.scheme, converted.map(|(_, weight, _)| weight));
        let shares = scheme.format.has_tensor_scale() && scheme.writer.fuses;
        let matrices = weights.filter(|weight| shares && weight.shape().len() == 2);
        let modules = matrices.clone().filter_map(|it| Some((model.home(it), split(module(it.name())?)))).collect();
        let mut this = Self { model, scheme, progress, modules, groups: HashMap::new(), amaxes: HashMap::new() };
        for weight in matrices {
            this.groups.entry(this.group(weight)).or_default().push(weight);
        }
        this
    }

    fn group(&self, weight: &'a Weight) -> Group<'a> {
        let home = self.model.home(weight);
        let fused = |module| fusion(module, |other| self.modules.contains(&(home, other)));
        (home, module(weight.name()).map_or((weight.name(), ""), fused))
    }

    /// Quantizes a matrix or a stack, and gives each chunk to `visit`, with a spare buffer.
    pub fn encode(&mut self, weight: &'a Weight, visit: &Visit) -> Result<()> {
        let (&[count, down, across], false) = (weight.shape(), is_convolution(weight)) else {
            let amax = self.shared_amax(weight)?.map_or_else(|| self.amax(weight), |amax| Ok(Some(amax)))?;
            return in_default_state(|| self.encode_matrix(weight, (0, amax), visit));
        };
        let transposed = self.scheme.transposes();
        (0..count).try_for_each(|number| {
            let matrix =
                weight.matrix(weight.name().into(), number, 0..if transposed { across } else { down }, transposed);
            in_default_state(|| self.encode_matrix(&matrix, (number as u64, self.amax(&matrix)?), visit))
        })
    }

    /// Quantizes a matrix or a stack into its `parts`.
    pub(super) fn write(&mut self, weight: &'a Weight, sink: &Sink, parts: &[Tensor]) -> Result<()> {
        let Scheme { format, stored, row, .. } = self.scheme;
        let count = if weight.shape().len() == 2 || is_convolution(weight) { 1 } else { weight.shape()[0] as u64 };
        let (element, stored_scale) = (Layout::Packed.of(format.element()), Layout::Packed.of(stored.scale()));
        self.encode(weight, &|Chunk { place: (matrix, first), size, elements, scales, tensor_scale, .. }, buffer| {
            let offset = |part: usize| parts[part].offset + parts[part].byte_len / count * matrix;
            if let (0, Some(TensorScale::Divisor(scale) | TensorScale::Multiplier(scale))) = (first, tensor_scale) {
                sink.write_at(offset(2), &scale.to_le_bytes())?;
            }
            let bytes = if row.high_nibble_first { swap_nibbles(elements.bytes, buffer) } else { elements.bytes };
            sink.write_at(offset(0) + first * element.byte_len(size.1)? as u64, bytes)?;

            let (down, across) = format.scale_shape(size.0, size.1);
            let (mut bytes, mut scales_in_row) = (scales.bytes, across);
            if row.tile.is_some() {
                scales_in_row = across.next_multiple_of(TILE.1);
                let tiles = buffer.take(down.next_multiple_of(TILE.0) * scales_in_row);
                tiles.fill(0);
                for (row, line) in bytes.chunks(across).enumerate() {
                    let tiles = &mut tiles[(row - row % TILE.0) * scales_in_row..];
                    line.iter().enumerate().for_each(|(column, &scale)| tiles[place_in_tiles(row, column)] = scale);
                }
                bytes = tiles;
            } else if stored.scale() != format.scale() {
                let wide = buffer.take(stored_scale.byte_len(scales.len)?);
                let mut target = PackedSliceMut::new(wide, stored_scale, scales.len)?;
                Cast::new(format.scale(), stored.scale()).run(&scales, &mut target)?;
                bytes = wide;
            }
            if first == 0 || format.block() != BlockShape::Tensor {
                let before = first / format.block_height() as u64 * stored_scale.byte_len(scales_in_row)? as u64;
                sink.write_at(offset(1) + before, bytes)?;
            }
            Ok(())
        })
    }

    /// The largest magnitude among the weights that share a tensor scale with this one, if any may.
    fn shared_amax(&mut self, weight: &'a Weight) -> Result<Option<f32>> {
        let group = self.group(weight);
        if let Some(members) = self.groups.remove(&group) {
            let most = |most: u32, member| Ok::<_, FileError>(most.max(self.amax(member)?.map_or(0, f32::to_bits)));
            self.amaxes.insert(group, f32::from_bits(members.into_iter().try_fold(0, most)?));
        }
        Ok(self.amaxes.get(&group).copied())
    }

    /// The largest magnitude in a weight, if a scale depends on that.
    fn amax(&self, weight: &Weight) -> Result<Option<f32>> {
        let format = self.scheme.format;
        if !format.has_tensor_scale() && format.block() != BlockShape::Tensor {
            return Ok(None);
        }
        let (reader, plain, most) = (self.model.open(weight)?, plain_format(weight), AtomicU32::new(0));
        let held = weight.runs().next().map_or(1, |(_, count)| count * plain.bits() as usize / 8);
        for_each_large_chunk(false, held, weight.runs(), |buffers: &mut Buffers, (start, count)| {
            let values = read(&reader, plain, (start, count), (&mut buffers.values, &mut buffers.read))?;
            let amax = Quantizer::new(plain, format, 1, count)?.amax(&values)?;
            most.fetch_max(self.finite(amax, weight)?.to_bits(), Ordering::Relaxed);
            advance(self.progress, 0)
        })?;
        Ok(Some(f32::from_bits(most.into_inner())))
    }

    fn finite(&self, amax: f32, weight: &Weight) -> Result<f32> {
        let what = match amax {
            _ if amax.is_finite() => return Ok(amax),
            _ if amax.is_nan() => "a NaN",
            _ if weight.format() == Some(plain_format(weight)) => "an infinity",
            _ => "an infinity or a value beyond f32",
        };
        let why = format!("holds {what}, which would turn its whole block into NaN; repair it, or");
        let name = if weight.window.is_some() { &weight.data.tensor.name } else { weight.name() };
        let message = leave_out(format!("tensor '{name}' is not finite: it {why}"));
        Err(FileError::unsupported(self.model.path(weight), message))
    }

    /// The tensor scale for `amax`, the way up that the dialect stores it.
    fn tensor_scale(&self, amax: f32) -> Option<TensorScale> {
        let Scheme { format, row, .. } = self.scheme;
        match (row.tensor_scale.as_ref()?.1, format.tensor_scale_for(1.0)?) {
            (Direction::Multiplies, TensorScale::Divisor(range)) => {
                Some(TensorScale::Multiplier(if amax == 0.0 { 1.0 } else { (amax / range).max(f32::MIN_POSITIVE) }))
            }
            _ => format.tensor_scale_for(amax),
        }
    }

    /// Takes some whole rows of blocks or of tiles at a time.
    fn encode_matrix(&self, weight: &Weight, (number, amax): (u64, Option<f32>), visit: &Visit) -> Result<()> {
        let (Scheme { format, row, .. }, plain) = (self.scheme, plain_format(weight));
        let (reader, rows) = (&self.model.open(weight)?, weight.shape()[0]);
        let (columns, tensor_scale) = (weight.values() as usize / rows, amax.and_then(|amax| self.tensor_scale(amax)));
        let (size, height) =
            (plain.bits() as usize / 8, if row.tile.is_some() { TILE.0 } else { format.block_height() });
        let step = ((CHUNK_BYTES / size).max(weight.quick_strip()) / columns).max(1).next_multiple_of(height);
        // A value is held as it was read and as an element, and those of one row of blocks as `f32` too.
        let held = (step.min(rows) * (size + 1) + format.block_height().min(rows) * size_of::<f32>()) * columns;
        let (element, scale) = (Layout::Packed.of(format.element()), Layout::Packed.of(format.scale()));

        for_each_large_chunk(false, held, runs(rows as u64, step), |buffers: &mut Buffers, run| {
            let (first, taken) = run;
            let (run, (down, across)) = ((first * columns as u64, taken * columns), format.scale_shape(taken, columns));
            let values = read(reader, plain, run, (&mut buffers.values, &mut buffers.read))?;
            let elements = buffers.elements.take(element.byte_len(run.1)?);
            let scales = buffers.scales.take(scale.byte_len(down * across)?);
            let quantizer = Quantizer::new(plain, format, taken, columns)?;
            let quantizer = tensor_scale.map_or(quantizer, |scale| quantizer.with_tensor_scale(scale));
            let found = amax.map_or(quantizer, |amax| quantizer.with_amax(amax)).quantize(
                &values,
                &mut PackedSliceMut::new(elements, element, run.1)?,
                &mut PackedSliceMut::new(scales, scale, down * across)?,
            )?;
            self.finite(found.amax(), weight)?;
            let elements = PackedSlice::new(elements, element, run.1)?;
            let scales = PackedSlice::new(scales, scale, down * across)?;
            let (place, size, values) = ((number, first), (taken, columns), (plain, values));
            visit(Chunk { place, size, reader, values, elements, scales, tensor_scale }, &mut buffers.spare)?;
            advance(self.progress, weight.stored_in(run))
        })
    }
}

/// The format in which to read a weight: its own, unless that has scales or is too wide to quantize.
fn plain_format(weight: &Weight) -> Format {
    weight.format().filter(|&format| weight.scaling.is_none() && Format::F32.holds(format)).unwrap_or(Format::F32)
}

fn read<'a>(
    reader: &WeightReader,
    plain: Format,
    (start, count): (u64, usize),
    (buffer, scratch): (&'a mut Buffer, &mut ReadBuffers),
) -> Result<PackedSlice<'a>> {
    let packing = Layout::Packed.of(plain);
    let bytes = buffer.take(packing.byte_len(count)?);
    reader.read_as(plain, start, bytes, scratch)?;
    Ok(PackedSlice::new(bytes, packing, count)?)
}
