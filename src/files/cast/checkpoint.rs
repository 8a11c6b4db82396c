//! Casting the tensors of a safetensors file or a folder of them.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use super::converter::{Buffers, Converter, byte_len};
use super::{CastOptions, CastReport, Outcome, TensorReport};
use crate::files::chunks::{CHUNK_BYTES, advance, for_each_chunk, runs};
use crate::files::safetensors::dtypes;
use crate::files::{Checkpoint, Dtype, FileError, Progress, Result, Shard, ShardPlan, Sink, Tensor};
use crate::{Format, Layout, Losses};

pub(super) fn cast(input: &Path, output: &Path, options: &CastOptions, progress: &dyn Progress) -> Result<CastReport> {
    let stored = options.stored_format();
    let Some(&(dtype, _)) = dtypes().iter().find(|(_, format)| *format == stored) else {
        let hint = suggest_store(options.context.format());
        let message = format_args!("safetensors has no dtype for {stored}{hint}");
        return Err(FileError::unsupported(output, message));
    };
    let checkpoint = Checkpoint::read(input, Some(output))?;
    let shards = checkpoint.shards();
    let names: Vec<&str> = shards.iter().flat_map(Shard::tensors).map(|t| &*t.name).collect();
    let warnings = options.selection.check(&names)?;

    let plan = |shard: &Shard| {
        let tensors = shard.tensors().iter().map(|tensor| {
            let changes = tensor.dtype != Dtype::C64 && matches!(outcome(tensor, options), Outcome::Cast(_));
            (tensor.name.clone(), if changes { dtype } else { tensor.dtype }, tensor.shape.clone())
        });
        ShardPlan::new(shard, tensors)
    };
    let plans = shards.iter().map(plan).collect::<Result<Vec<_>>>()?;

    let mut tensors = Vec::new();
    checkpoint.write(output, options.replace, &plans, progress, |number, sink| {
        tensors.extend(cast_shard(&shards[number], &plans[number], sink, options, progress)?);
        Ok(())
    })?;
    Ok(CastReport {
        tensors,
        input_bytes: shards.iter().map(Shard::byte_len).sum(),
        output_bytes: plans.iter().map(ShardPlan::byte_len).sum(),
        copied_files: checkpoint.other_files().len(),
        warnings,
        notes: config_note(input, stored).into_iter().collect(),
    })
}

/// The end of a message that names the narrowest dtype with every value of `format`, if any has.
pub(super) fn suggest_store(format: Format) -> String {
    let holders = dtypes().iter().map(|&(_, store)| store).filter(|store| store.holds(format));
    holders
        .min_by_key(|store| store.bits())
        .map_or_else(String::new, |store| format!("; --store {store} keeps each {format} value exactly"))
}

fn outcome(tensor: &Tensor, options: &CastOptions) -> Outcome {
    match tensor.format() {
        None => Outcome::NotFloat,
        Some(_) if !options.selection.contains(&tensor.name) => Outcome::NotSelected,
        Some(part) if tensor.dtype == Dtype::C64 && options.stored_format() != part => Outcome::Complex,
        Some(format) => Outcome::Cast(format),
    }
}

/// One tensor on its way from the old file to the new.
struct Transfer<'a> {
    old: &'a Tensor,
    new: &'a Tensor,
    /// None if the tensor is copied.
    converter: Option<Converter>,
    report: Mutex<TensorReport>,
}

impl<'a> Transfer<'a> {
    fn new(old: &'a Tensor, new: &'a Tensor, options: &CastOptions) -> Self {
        let outcome = outcome(old, options);
        let (converter, values) = match outcome {
            Outcome::Cast(from) => (
                Some(Converter::new(options, (from, Layout::Packed), Layout::Packed, Some(&old.name))),
                if old.dtype == Dtype::C64 { 2 * old.elements } else { old.elements },
            ),
            _ => (None, 0),
        };
        let name = Some(old.name.clone());
        let report = Mutex::new(TensorReport { name, outcome, values, losses: Losses::default() });
        Self { old, new, converter, report }
    }

    fn report(&self) -> std::sync::MutexGuard<'_, TensorReport> {
        self.report.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The chunks: runs of values if the tensor is cast, and of bytes if it is copied.
    fn chunks(&self) -> impl Iterator<Item = (&Self, (u64, usize))> + Send {
        let (len, step) = match &self.converter {
            Some(converter) => (self.report().values, converter.chunk_len()),
            None => (self.old.byte_len, CHUNK_BYTES),
        };
        runs(len, step).map(move |run| (self, run))
    }
}

fn cast_shard(
    shard: &Shard,
    plan: &ShardPlan,
    sink: &Sink,
    options: &CastOptions,
    progress: &dyn Progress,
) -> Result<Vec<TensorReport>> {
    let input = shard.open()?;
    let pairs = shard.tensors().iter().zip(plan.tensors());
    let mut transfers: Vec<_> = pairs.map(|(old, new)| Transfer::new(old, new, options)).collect();
    transfers.sort_by_key(|transfer| transfer.new.offset);

    let chunks = transfers.iter().flat_map(Transfer::chunks);
    for_each_chunk((&input, sink), chunks, |buffers: &mut Buffers, (transfer, (first, count))| {
        let Transfer { old, new, converter, .. } = transfer;
        let Some(converter) = converter else {
            let bytes = buffers.input.take(count);
            input.read_exact_at(old.offset + first, bytes)?;
            sink.write_at(new.offset + first, bytes)?;
            return advance(progress, count);
        };
        let bytes = buffers.input.take(converter.source.byte_len(count)?);
        input.read_exact_at(old.offset + byte_len(converter.source, first), bytes)?;
        let (result, losses) = converter.convert(bytes, (first, count), &mut buffers.scratch)?;
        sink.write_at(new.offset + byte_len(converter.target, first), result)?;
        transfer.report().losses += losses;
        advance(progress, bytes.len())
    })?;
    Ok(transfers.iter().map(|transfer| transfer.report().clone()).collect())
}

/// transformers widens the weights to the dtype in config.json as it loads them. That file is
/// copied like any other, since a model cannot compute in most of the formats that store it.
fn config_note(folder: &Path, stored: Format) -> Option<String> {
    let text = std::fs::read(folder.join("config.json")).ok()?;
    let config: serde_json::Value = serde_json::from_slice(&text).ok()?;
    let dtype = config["dtype"].as_str().or(config["torch_dtype"].as_str())?;
    (dtype.parse::<Format>().ok()? != stored)
        .then(|| format!("config.json is unchanged, so transformers will load the weights as {dtype}"))
}
