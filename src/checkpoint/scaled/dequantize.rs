//! Turning the scaled tensors of a checkpoint back into plain ones.

use std::collections::HashSet;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use serde_json::json;

use super::declaration::Hints;
use super::dialect::Dialect;
use super::experts::{self, Stack};
use super::leftovers::{leftovers, remove_declarations};
use super::modules::Skip;
use super::reader::{ReadBuffers, WeightReader, transpose};
use super::report::{ScaledReport, WeightOutcome};
use super::weight::{BAND, Weight, is_narrow_float};
use super::weights::Weights;
use crate::block::Quantizer;
use crate::bulk::Cast;
use crate::checkpoint::chunks::{Buffer, Progress, advance, copy, for_each_large_chunk, runs};
use crate::checkpoint::config::DTYPES;
use crate::checkpoint::failure::{FileError, Result};
use crate::checkpoint::output::Sink;
use crate::checkpoint::safetensors::{Dtype, ShardPlan, Tensor, dtype_of};
use crate::checkpoint::words::some_of;
use crate::error::ErrorKind;
use crate::format::Format;
use crate::message::{Mention, Message};
use crate::packed::{Layout, PackedSlice};

/// How to dequantize a checkpoint.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DequantizeOptions {
    /// The format of the values: `bf16`, `f16` or `f32`.
    pub to: Format,
    /// The dialect of the input, where its files cannot tell.
    pub dialect: Option<Dialect>,
    /// Keys of the input's config that are unknown here, and that you know to change no value.
    pub ignore_key: Vec<String>,
    /// Whether an existing output may be replaced.
    pub replace: bool,
}

impl DequantizeOptions {
    /// Options that give values of `to`.
    pub fn new(to: Format) -> Self {
        Self { to, dialect: None, ignore_key: Vec::new(), replace: false }
    }
}

/// One tensor of the output.
enum OutputTensor<'a> {
    Weight(&'a Weight),
    Stack(&'a Stack),
}

/// Applies the scales of the safetensors file or model's folder `input`, and writes plain values, each rounded once.
///
/// The [`Dialect`] is found from the names, shapes and config. Tensors without scales are copied, and the declaration
/// is taken out of `config.json`.
pub fn dequantize(
    input: impl AsRef<Path>,
    output: impl AsRef<Path>,
    options: &DequantizeOptions,
    progress: &dyn Progress,
) -> Result<ScaledReport> {
    run(input.as_ref(), output.as_ref(), options, progress)
}

fn run(input: &Path, output: &Path, options: &DequantizeOptions, progress: &dyn Progress) -> Result<ScaledReport> {
    let (to, start) = (options.to, Instant::now());
    let Some(&(dtype, torch_name)) = DTYPES.iter().find(|&&(dtype, _)| dtype_of(to) == Some(dtype)) else {
        let message = format!("cannot dequantize to {to}; choose bf16, f16 or f32, and cast the result");
        return Err(FileError::new(ErrorKind::Unsupported, message));
    };
    let mut model =
        Weights::read_as(input, Some(output), Hints { dialect: options.dialect, ignored: &options.ignore_key })?;
    let outcomes = choose(&model, input)?;
    let stacks = experts::restack(&mut model)?;
    for (name, mut config) in remove_declarations(&mut model, |_| true)? {
        config.set_dtype(torch_name);
        model.checkpoint.replace_file(name, Some(config.to_text()));
    }

    let shards = model.checkpoint.shards();
    let new_dtype = |weight: &Weight| if weight.scaling.is_some() { dtype } else { weight.dtype() };
    let (mut members, mut layouts) =
        (Vec::from_iter(shards.iter().map(|_| Vec::new())), vec![Vec::new(); shards.len()]);
    let stacked: HashSet<_> = stacks.iter().flat_map(|stack| &stack.pieces).collect();
    for (number, weight) in model.weights.iter().enumerate() {
        if outcomes[number] != WeightOutcome::Dropped && !stacked.contains(&number) {
            members[weight.shard()].push(OutputTensor::Weight(weight));
            layouts[weight.shard()].push((weight.name().into(), new_dtype(weight), weight.shape().into()));
        }
    }
    for stack in &stacks {
        let pieces = || stack.pieces.iter().map(|&number| &model.weights[number]);
        let widest = pieces().map(new_dtype).max_by_key(Dtype::bitsize).expect("a stack has pieces");
        let shard = model.weights[stack.pieces[0]].shard();
        members[shard].push(OutputTensor::Stack(stack));
        layouts[shard].push((stack.name.clone(), widest, stack.shape.into()));
    }
    let plans = shards.iter().zip(layouts).map(|(shard, layout)| ShardPlan::new(shard, layout));
    let plans = plans.collect::<Result<Vec<_>>>()?;

    let mut not_finite = Vec::new();
    let fill = |number: usize, sink: &Sink| {
        let input = shards[number].open()?;
        let mut pairs: Vec<_> = members[number].iter().zip(plans[number].tensors()).collect();
        pairs.sort_by_key(|(_, new)| new.offset);
        for (tensor, new) in pairs {
            let is_finite = match tensor {
                OutputTensor::Weight(weight) if weight.scaling.is_none() => {
                    copy((&input, weight.offset()), (sink, new.offset), new.byte_len, progress).map(|()| true)
                }
                OutputTensor::Weight(weight) => write_values(&model, weight, (sink, new), progress),
                OutputTensor::Stack(stack) => write_stack(&model, stack, (sink, new), progress),
            };
            not_finite.extend((!is_finite?).then_some(new.name.as_str()));
        }
        Ok(())
    };
    model.checkpoint.write(output, options.replace, &plans, progress, fill, |_| Ok(()))?;

    let mut report =
        ScaledReport { heading: json!({ "to": to.to_string() }), elapsed: start.elapsed(), ..ScaledReport::default() };
    if let Some(names) = some_of(not_finite.into_iter()) {
        report.warnings.push(format!("the input has infinities or NaNs in {names}, and so has the result").into());
    }
    Ok(report.complete(&model, &outcomes, &plans))
}

fn choose(model: &Weights, input: &Path) -> Result<Vec<WeightOutcome>> {
    let scaled = || model.weights.iter().filter(|weight| weight.scaling.is_some());
    if scaled().next().is_none() {
        let narrow = model.weights.iter().filter(|weight| is_narrow_float(&weight.data.tensor));
        let message = match narrow.max_by_key(|weight| weight.values()) {
            Some(weight) => format!(
                "tensor '{}' is {}, but it has no scale, and nor has any other; if this is one shard of several, \
                 name their folder, and if there never were scales, use ",
                weight.name(),
                weight.dtype()
            ),
            None => "no tensor has a scale, so there is nothing to dequantize; use ".into(),
        };
        return Err(FileError::unsupported(input, Message::from(message) + Mention::Command("cast")));
    }
    let outcome = |(weight, is_left_over): (&Weight, bool)| {
        let plain = if is_left_over { WeightOutcome::Dropped } else { WeightOutcome::Kept(Skip::NotScaled) };
        weight.scaled_format().map_or(plain, WeightOutcome::Converted)
    };
    Ok(model.weights.iter().zip(leftovers(model, |_| true)).map(outcome).collect())
}

/// Writes a weight's values as the tensor `new`, and says whether those that were scaled are all finite.
pub(super) fn write_values(
    model: &Weights,
    weight: &Weight,
    (sink, new): (&Sink, &Tensor),
    progress: &dyn Progress,
) -> Result<bool> {
    let place = |start, bytes: &[u8], _: &mut Buffer| sink.write_at(new.offset + start * size(new) as u64, bytes);
    for_each_run((model, weight), weight.runs(), (sink, new), progress, place)
}

/// The same for the matrices of a stack.
fn write_stack(model: &Weights, stack: &Stack, (sink, new): (&Sink, &Tensor), progress: &dyn Progress) -> Result<bool> {
    let (size, mut is_finite) = (size(new), true);
    for (index, &number) in stack.pieces.iter().enumerate() {
        let (weight, first) = (&model.weights[number], stack.start(index));
        let (columns, stride) = (weight.shape[1], stack.shape[2]);
        let offset = |value: u64| new.offset + (first + value) * size as u64;
        let place = |start: u64, bytes: &[u8], buffer: &mut Buffer| {
            if !stack.is_transposed {
                return sink.write_at(offset(start), bytes);
            }
            let (row, rows, lines) = (start / columns as u64, bytes.len() / size / columns, buffer.take(bytes.len()));
            transpose(size, (rows, columns), (bytes, columns), (lines, rows));
            let mut lines = lines.chunks(rows * size).zip((row..).step_by(stride));
            lines.try_for_each(|(line, start)| sink.write_at(offset(start), line))
        };
        is_finite &=
            for_each_run((model, weight), runs(weight.values(), BAND * columns), (sink, new), progress, place)?;
    }
    Ok(is_finite)
}

fn size(tensor: &Tensor) -> usize {
    tensor.dtype.bitsize() / 8
}

/// Reads each of `runs` in the format of `new`, and has `place` write it, with a spare buffer.
fn for_each_run(
    (model, weight): (&Weights, &Weight),
    runs: impl Iterator<Item = (u64, usize)> + Send,
    (sink, new): (&Sink, &Tensor),
    progress: &dyn Progress,
    place: impl Fn(u64, &[u8], &mut Buffer) -> Result<()> + Sync,
) -> Result<bool> {
    let to = new.format().expect("values are written as floats");
    let (reader, packing, is_finite) = (model.open(weight)?, Layout::Packed.of(to), AtomicBool::new(true));
    let mut runs = runs.peekable();
    let held = runs.peek().map_or(1, |&(_, count)| 2 * count * size(new));
    for_each_large_chunk(sink.is_stream(), held, runs, |buffers: &mut (Buffer, Buffer, ReadBuffers), run| {
        let (start, count) = run;
        let bytes = buffers.0.take(packing.byte_len(count)?);
        reader.read_as(to, start, bytes, &mut buffers.2)?;
        if let Some(from) = weight.scaled_format() {
            let amax = Quantizer::new(to, from, 1, count)?.amax(&PackedSlice::new(bytes, packing, count)?)?;
            if !amax.is_finite() {
                check_overflow((&reader, weight), start, (to, &PackedSlice::new(bytes, packing, count)?))?;
                is_finite.store(false, Ordering::Relaxed);
            }
        }
        place(start, bytes, &mut buffers.1)?;
        advance(progress, weight.stored_in(run))
    })?;
    Ok(is_finite.into_inner())
}

/// Checks that each infinity among the `values` from number `start` comes from an infinite element.
fn check_overflow(
    (reader, weight): (&WeightReader, &Weight),
    start: u64,
    (to, values): (Format, &PackedSlice),
) -> Result<()> {
    let [mut elements, mut singles] = [(); 2].map(|()| vec![0.0_f32; values.len()]);
    reader.read_elements(start, &mut elements, &mut ReadBuffers::default())?;
    Cast::new(to, Format::F32).run(values, &mut singles)?;
    if !elements.iter().zip(singles).any(|(element, value)| element.is_finite() && value.is_infinite()) {
        return Ok(());
    }
    let why = Message::from(format!("a value of '{}' would overflow {to}; ", weight.name()));
    let is_narrow = to.max_exponent() < Format::F32.max_exponent();
    let message =
        if is_narrow { why + "use " + Mention::Value("to", "bf16".into()) } else { why + "its scales are unsound" };
    Err(FileError::unsupported(reader.input().path(), message))
}
