//! Converting a model in memory, a chunk at a time, and measuring the result as `compare` would.

use std::sync::{Mutex, PoisonError};

use super::magnitudes::short_runs;
use super::report::{Conversion, TensorForecast};
use crate::array::{Workers, grow};
use crate::block::{BlockShape, Quantizer, ScaledFormat};
use crate::bulk::Cast;
use crate::checkpoint::chunks::{Buffer, Progress, advance};
use crate::checkpoint::compare::difference::{Difference, Range, Run};
use crate::checkpoint::failure::Result;
use crate::checkpoint::safetensors::Dtype;
use crate::checkpoint::scaled::{Choice, Chunk, Encoder, QuantizeOptions, ReadBuffers, Weight, WeightOutcome, Weights};
use crate::checkpoint::select::Selection;
use crate::format::Format;
use crate::packed::{Layout, PackedSlice, PackedSliceMut};

/// What becomes of each weight, in the model's order.
pub(super) fn of(
    model: &mut Weights,
    scheme: Conversion,
    selection: &Selection,
    progress: &dyn Progress,
) -> Result<Vec<TensorForecast>> {
    match scheme {
        Conversion::Quantize(format) => quantized(model, format, selection, progress),
        Conversion::Cast(format) => {
            let forecast = |weight: &Weight| {
                if weight.format().is_none() || weight.dtype() == Dtype::C64 || !selection.contains(weight.name()) {
                    advance(progress, weight.stored_bytes() as usize)?;
                    return Ok(TensorForecast { bytes: weight.stored_bytes(), difference: None });
                }
                let bytes = weight.values().saturating_mul(format.bits().into()).div_ceil(8);
                Ok(TensorForecast { bytes, difference: Some(cast(model, weight, format, progress)?) })
            };
            model.weights().iter().map(forecast).collect()
        }
    }
}

/// The chunks are summed in order, whichever thread took each.
fn total<Place: Ord + Copy>(mut parts: Vec<(Place, Difference)>) -> Difference {
    parts.sort_by_key(|&(place, _)| place);
    parts.into_iter().map(|(_, part)| part).fold(Difference::NONE, Difference::and)
}

fn cast(model: &Weights, weight: &Weight, format: Format, progress: &dyn Progress) -> Result<Difference> {
    let source = if weight.dtype() == Dtype::F64 { Format::F64 } else { Format::F32 };
    let (reader, mut parts) = (model.open(weight)?, Vec::new());
    let [widen, round, back] =
        [(source, Format::F64), (source, format), (format, Format::F64)].map(|(from, to)| Cast::new(from, to));
    let (wide, narrow) = (Layout::Native.of(source), Layout::Native.of(format));
    let measure = |(run, (values, codes, scratch), own): &mut (Run, (Buffer, Buffer, ReadBuffers), Vec<_>),
                   (start, count)| {
        let (values, codes) = (values.take(wide.byte_len(count)?), codes.take(narrow.byte_len(count)?));
        reader.read_as(source, start, values, scratch)?;
        let values = PackedSlice::new(values, wide, count)?;
        round.run(&values, &mut PackedSliceMut::new(codes, narrow, count)?)?;
        run.a.nearest.resize(count, 0.0);
        run.b.nearest.resize(count, 0.0);
        widen.run(&values, &mut run.a.nearest[..])?;
        back.run(&PackedSlice::new(codes, narrow, count)?, &mut run.b.nearest[..])?;
        own.push((start, run.measure(Range::of(format))));
        advance(progress, weight.stored_in((start, count)))
    };
    Workers::PARALLEL.run(short_runs(weight), measure, |(.., own)| parts.extend(own))?;
    Ok(total(parts))
}

fn quantized(
    model: &mut Weights,
    format: ScaledFormat,
    selection: &Selection,
    progress: &dyn Progress,
) -> Result<Vec<TensorForecast>> {
    let mut options = QuantizeOptions::new(format);
    options.selection = selection.clone();
    let choice = Choice::new(model, &options)?;
    let (mut encoder, spare) = (Encoder::new(model, &choice, progress), Mutex::new(Vec::new()));
    let mut all = vec![TensorForecast { bytes: 0, difference: None }; model.weights().len()];
    let spare = || spare.lock().unwrap_or_else(PoisonError::into_inner);
    for (number, weight, outcome) in choice.outputs(model) {
        let forecast = &mut all[number];
        if !matches!(outcome, WeightOutcome::Converted(_)) {
            let is_widened = matches!(outcome, WeightOutcome::Widened(_));
            forecast.bytes += if is_widened { 4 * weight.values() } else { weight.stored_bytes() };
            advance(progress, weight.stored_bytes() as usize)?;
            continue;
        }
        for (_, dtype, shape) in choice.scheme.parts(weight) {
            forecast.bytes += shape.iter().fold(dtype.bitsize() as u64, |bits, &extent| bits * extent as u64) / 8;
        }
        let parts = Mutex::new(Vec::new());
        encoder.encode(weight, &|chunk, _| {
            let mut buffers = spare().pop().unwrap_or_default();
            let part = (chunk.place, measure(weight, format, &chunk, &mut buffers)?);
            parts.lock().unwrap_or_else(PoisonError::into_inner).push(part);
            spare().push(buffers);
            Ok(())
        })?;
        let difference = total(parts.into_inner().unwrap_or_else(PoisonError::into_inner));
        forecast.difference = Some(forecast.difference.unwrap_or(Difference::NONE).and(difference));
    }
    Ok(all)
}

/// The values and the elements of some rows once they are quantized, and those rows as doubles.
type Buffers = ([Vec<f32>; 2], Run);

fn measure(weight: &Weight, format: ScaledFormat, chunk: &Chunk, (singles, run): &mut Buffers) -> Result<Difference> {
    /// So many doubles stay in the processor's own cache.
    const PIECE: usize = 8192;
    let ((plain, values), (rows, columns)) = (chunk.values, chunk.size);
    let pairs = [(plain, Format::F64), (Format::F32, Format::F64), (format.element(), Format::F32)];
    let [widen_before, widen_after, widen_elements] = pairs.map(|(from, to)| Cast::new(from, to));
    let height = if format.block() == BlockShape::Tensor { rows } else { format.block_height() };
    let (mut difference, mut row, largest) = (Difference::NONE, 0, format.element().largest().to_f64());
    while row < rows {
        // A piece is whole rows, and lies within one row of tall blocks.
        let taken = (PIECE / columns).clamp(1, rows - row).min(if height == 1 { rows } else { height - row % height });
        let (start, count, (down, across)) = (row * columns, taken * columns, format.scale_shape(taken, columns));
        let (codes, first_scale) = (chunk.elements.range(start, start + count), row / height * across);
        let [after, elements] = singles.each_mut().map(|buffer| grow(buffer, count));
        let (after, elements, quantizer) = (after?, elements?, Quantizer::new(Format::F32, format, taken, columns)?);
        let quantizer = chunk.tensor_scale.map_or(quantizer, |scale| quantizer.with_tensor_scale(scale));
        quantizer.dequantize(&codes, &chunk.scales.range(first_scale, first_scale + down * across), after)?;
        widen_elements.run(&codes, elements)?;
        run.a.nearest.resize(count, 0.0);
        run.b.nearest.resize(count, 0.0);
        widen_after.run(after, &mut run.b.nearest[..])?;
        if weight.dtype() == Dtype::F64 {
            let (first, doubles) = (chunk.place.1 * columns as u64 + start as u64, &mut run.a.nearest);
            chunk.reader.read_as(Format::F64, first, bytemuck::cast_slice_mut(doubles), &mut ReadBuffers::default())?;
        } else {
            widen_before.run(&values.range(start, start + count), &mut run.a.nearest[..])?;
        }
        (difference, row) = (difference.and(run.measure(Range::Scaled { elements, largest })), row + taken);
    }
    Ok(difference)
}
