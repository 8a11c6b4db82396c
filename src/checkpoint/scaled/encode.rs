//! Quantizing one matrix or stack at a time, and writing its parts where a plan has put them.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use super::dialect::{Direction, TILE, place_in_tiles, swap_nibbles};
use super::modules::fusion;
use super::reader::{ReadBuffers, WeightReader};
use super::scheme::Scheme;
use super::weight::{Weight, module, split};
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
    stored_scales: Buffer,
}

pub(super) struct Encoder<'a> {
    model: &'a Weights,
    scheme: Scheme,
    progress: &'a dyn Progress,
    /// The modules that are to be quantized, each in its folder and cut at its last dot.
    modules: HashSet<Group<'a>>,
    groups: HashMap<Group<'a>, Vec<&'a Weight>>,
    amaxes: HashMap<Group<'a>, f32>,
}

impl<'a> Encoder<'a> {
    /// Prepares to quantize `weights`, which are `model`'s or pieces of those.
    pub(super) fn new(
        model: &'a Weights,
        scheme: Scheme,
        weights: impl Iterator<Item = &'a Weight> + Clone,
        progress: &'a dyn Progress,
    ) -> Self {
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

    /// Writes the `parts` of a matrix, or of a stack of them.
    pub(super) fn write(&mut self, weight: &'a Weight, sink: &Sink, parts: &[Tensor]) -> Result<()> {
        let &[count, down, across] = weight.shape() else {
            let amax =
                self.shared_amax(weight, sink)?.map_or_else(|| self.amax(weight, sink), |amax| Ok(Some(amax)))?;
            let offsets = Vec::from_iter(parts.iter().map(|part| part.offset));
            return in_default_state(|| self.write_matrix(weight, amax, sink, &offsets));
        };
        let transposed = self.scheme.transposes();
        (0..count).try_for_each(|number| {
            let matrix =
                weight.matrix(weight.name().into(), number, 0..if transposed { across } else { down }, transposed);
            let offsets = Vec::from_iter(parts.iter().map(|it| it.offset + it.byte_len / count as u64 * number as u64));
            in_default_state(|| self.write_matrix(&matrix, self.amax(&matrix, sink)?, sink, &offsets))
        })
    }

    /// The largest magnitude among the weights that share a tensor scale with this one, if any may.
    fn shared_amax(&mut self, weight: &'a Weight, sink: &Sink) -> Result<Option<f32>> {
        let group = self.group(weight);
        if let Some(members) = self.groups.remove(&group) {
            let most =
                |most: u32, member| Ok::<_, FileError>(most.max(self.amax(member, sink)?.map_or(0, f32::to_bits)));
            self.amaxes.insert(group, f32::from_bits(members.into_iter().try_fold(0, most)?));
        }
        Ok(self.amaxes.get(&group).copied())
    }

    /// The largest magnitude in a weight, if a scale depends on that.
    fn amax(&self, weight: &Weight, sink: &Sink) -> Result<Option<f32>> {
        let format = self.scheme.format;
        if !format.has_tensor_scale() && format.block() != BlockShape::Tensor {
            return Ok(None);
        }
        let (reader, plain, most) = (self.model.open(weight)?, plain_format(weight), AtomicU32::new(0));
        let held = weight.runs().next().map_or(1, |(_, count)| count * plain.bits() as usize / 8);
        for_each_large_chunk((reader.input(), sink), held, weight.runs(), |buffers: &mut Buffers, (start, count)| {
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
        match (row.tensor_scale?.1, format.tensor_scale_for(1.0)?) {
            (Direction::Multiplies, TensorScale::Divisor(range)) => {
                Some(TensorScale::Multiplier(if amax == 0.0 { 1.0 } else { (amax / range).max(f32::MIN_POSITIVE) }))
            }
            _ => format.tensor_scale_for(amax),
        }
    }

    /// Writes the parts of one matrix at `offsets`, some whole rows of blocks or of tiles at a time.
    fn write_matrix(&self, weight: &Weight, amax: Option<f32>, sink: &Sink, offsets: &[u64]) -> Result<()> {
        let (Scheme { format, stored, row, .. }, plain) = (self.scheme, plain_format(weight));
        let (reader, rows, columns) = (self.model.open(weight)?, weight.shape()[0], weight.shape()[1]);
        let tensor_scale = amax.and_then(|amax| self.tensor_scale(amax));
        if let Some(TensorScale::Divisor(scale) | TensorScale::Multiplier(scale)) = tensor_scale {
            sink.write_at(offsets[2], &scale.to_le_bytes())?;
        }
        let (size, height) =
            (plain.bits() as usize / 8, if row.tile.is_some() { TILE.0 } else { format.block_height() });
        let step = ((CHUNK_BYTES / size).max(weight.quick_strip()) / columns).max(1).next_multiple_of(height);
        // A value is held as it was read and as an element, and those of one row of blocks as `f32` too.
        let held = (step.min(rows) * (size + 1) + format.block_height().min(rows) * size_of::<f32>()) * columns;
        let (element, scale) = (Layout::Packed.of(format.element()), Layout::Packed.of(format.scale()));
        let stored_scale = Layout::Packed.of(stored.scale());

        for_each_large_chunk((reader.input(), sink), held, runs(rows as u64, step), |buffers: &mut Buffers, run| {
            let (first, taken) = run;
            let (run, (down, across)) = ((first * columns as u64, taken * columns), format.scale_shape(taken, columns));
            let values = read(&reader, plain, run, (&mut buffers.values, &mut buffers.read))?;
            let elements = buffers.elements.take(element.byte_len(run.1)?);
            let mut scales = buffers.scales.take(scale.byte_len(down * across)?);
            let quantizer = Quantizer::new(plain, format, taken, columns)?;
            let quantizer = amax.map_or(quantizer, |amax| quantizer.with_amax(amax));
            let found = tensor_scale.map_or(quantizer, |scale| quantizer.with_tensor_scale(scale)).quantize(
                &values,
                &mut PackedSliceMut::new(elements, element, run.1)?,
                &mut PackedSliceMut::new(scales, scale, down * across)?,
            )?;
            self.finite(found.amax(), weight)?;
            if row.high_nibble_first {
                swap_nibbles(elements);
            }
            sink.write_at(offsets[0] + first * element.byte_len(columns)? as u64, elements)?;

            let mut scales_in_row = across;
            if row.tile.is_some() {
                scales_in_row = across.next_multiple_of(TILE.1);
                let tiles = buffers.stored_scales.take(down.next_multiple_of(TILE.0) * scales_in_row);
                tiles.fill(0);
                for (row, line) in scales.chunks(across).enumerate() {
                    let tiles = &mut tiles[(row - row % TILE.0) * scales_in_row..];
                    line.iter().enumerate().for_each(|(column, &scale)| tiles[place_in_tiles(row, column)] = scale);
                }
                scales = tiles;
            } else if stored.scale() != format.scale() {
                let wide = buffers.stored_scales.take(stored_scale.byte_len(down * across)?);
                let mut target = PackedSliceMut::new(wide, stored_scale, down * across)?;
                Cast::new(format.scale(), stored.scale())
                    .run(&PackedSlice::new(scales, scale, down * across)?, &mut target)?;
                scales = wide;
            }
            if first == 0 || format.block() != BlockShape::Tensor {
                let before = first / format.block_height() as u64 * stored_scale.byte_len(scales_in_row)? as u64;
                sink.write_at(offsets[1] + before, scales)?;
            }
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
