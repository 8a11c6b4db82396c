//! Casting the tensors of a safetensors file or a folder of them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use super::converter::{Buffers, Converter, byte_len};
use super::guard::{check_range, check_underflow, count_nonzero};
use super::options::CastOptions;
use super::report::{CastOutcome, CastReport, TensorReport};
use crate::bulk::Losses;
use crate::checkpoint::chunks::{CHUNK_BYTES, Progress, Silent, advance, for_each_chunk, runs};
use crate::checkpoint::config::{CONFIG, Config, DTYPES};
use crate::checkpoint::failure::{FileError, Result};
use crate::checkpoint::output::{Sink, is_stream};
use crate::checkpoint::safetensors::{Dtype, Shard, ShardPlan, Tensor, dtype_of};
use crate::checkpoint::scaled::refuse_scaled;
use crate::checkpoint::shards::Checkpoint;
use crate::format::{Format, NamedFormat};
use crate::message::{Mention, Message};
use crate::packed::Layout;

pub(super) fn cast(input: &Path, output: &Path, options: &CastOptions, progress: &dyn Progress) -> Result<CastReport> {
    let stored = options.stored_format();
    let Some(dtype) = dtype_of(stored) else {
        let hint = suggest_store(options.context.format());
        let message = Message::from(format!("safetensors has no dtype for {stored}")) + hint;
        return Err(FileError::unsupported(output, message));
    };
    let mut checkpoint = Checkpoint::read(input, Some(output))?;
    refuse_scaled(&checkpoint, &options.selection)?;
    let notes = Vec::from_iter(configure_cast(&mut checkpoint, stored));
    let shards = checkpoint.shards();
    let names: Vec<&str> = shards.iter().flat_map(Shard::tensors).map(|t| &*t.name).collect();
    let warnings = options.selection.check(&names)?;

    for tensor in shards.iter().flat_map(Shard::tensors) {
        if let CastOutcome::Cast(from) = outcome(tensor, options) {
            let lacking =
                |error| FileError::unsupported(input, Message::from(format!("tensor '{}': ", tensor.name)) + error);
            options.context.check_source(from).map_err(lacking)?;
        }
    }

    let plan = |shard: &Shard| {
        let tensors = shard.tensors().iter().map(|tensor| {
            let changes = tensor.dtype != Dtype::C64 && matches!(outcome(tensor, options), CastOutcome::Cast(_));
            (tensor.name.clone(), if changes { dtype } else { tensor.dtype }, tensor.shape.clone())
        });
        ShardPlan::new(shard, tensors)
    };
    let plans = shards.iter().map(plan).collect::<Result<Vec<_>>>()?;

    // An overflow ends the job after its shard, but only the last shard tells whether most values were erased.
    let cast_next = |tensors: &mut Vec<_>, number: usize, sink: &Sink, progress: &dyn Progress| {
        let new = cast_shard(&shards[number], &plans[number], sink, options, progress)?;
        check_range(input, &new, options)?;
        tensors.extend(new);
        if number + 1 == shards.len() { check_underflow(input, tensors, options) } else { Ok(()) }
    };
    if is_stream(output) && !checkpoint.path().is_dir() {
        // What has gone to a stream cannot be taken back, so the cast is tried first.
        cast_next(&mut Vec::new(), 0, &Sink::stream(std::io::sink(), output), &Silent)?;
    }
    let mut tensors = Vec::new();
    let fill = |number, sink: &Sink| cast_next(&mut tensors, number, sink, progress);
    checkpoint.write(output, options.replace, &plans, progress, fill, |_| Ok(()))?;
    Ok(CastReport {
        tensors,
        input_bytes: shards.iter().map(Shard::byte_len).sum(),
        output_bytes: plans.iter().map(ShardPlan::byte_len).sum(),
        copied_files: checkpoint.other_files().len(),
        warnings,
        notes,
        ..CastReport::default()
    })
}

/// The end of a message that names the narrowest dtype with every value of `format`, if any has.
pub(super) fn suggest_store(format: Format) -> Message {
    let holders = NamedFormat::catalogue()
        .map(|named| named.format())
        .filter(|&store| store.holds(format) && dtype_of(store).is_some());
    holders.min_by_key(|store| store.bits()).map_or_else(Message::default, |store| {
        Message::from("; ") + Mention::Value("store", store.to_string()) + format!(" keeps each {format} value exactly")
    })
}

fn outcome(tensor: &Tensor, options: &CastOptions) -> CastOutcome {
    match tensor.format() {
        None => CastOutcome::NotFloat,
        Some(_) if !options.selection.contains(&tensor.name) => CastOutcome::NotSelected,
        Some(part) if tensor.dtype == Dtype::C64 && options.stored_format() != part => CastOutcome::Complex,
        Some(format) => CastOutcome::Cast(format),
    }
}

/// One tensor on its way from the old file to the new.
struct Transfer<'a> {
    old: &'a Tensor,
    new: &'a Tensor,
    outcome: CastOutcome,
    /// What the cast lost, and how many of its results are not zero.
    tally: Mutex<(Losses, u64)>,
}

impl Transfer<'_> {
    /// How many values are cast.
    fn values(&self) -> u64 {
        match self.outcome {
            CastOutcome::Cast(_) if self.old.dtype == Dtype::C64 => 2 * self.old.elements,
            CastOutcome::Cast(_) => self.old.elements,
            _ => 0,
        }
    }

    fn into_report(self) -> TensorReport {
        let (name, values) = (Some(self.old.name.clone()), self.values());
        let (losses, kept) = self.tally.into_inner().unwrap_or_else(PoisonError::into_inner);
        TensorReport { name, outcome: self.outcome, values, losses, nonzero: kept + losses.flushed_to_zero() }
    }
}

/// A run of a tensor's values if it has a converter, and else a run of its bytes to copy.
type Chunk<'a> = (&'a Transfer<'a>, Option<Arc<Converter>>, (u64, usize));

fn chunks<'a>(transfers: &'a [Transfer<'a>], options: &'a CastOptions) -> impl Iterator<Item = Chunk<'a>> + Send {
    // A shard may have 100,000 tensors, so they share converters unless each has a seed of its own.
    let mut shared = HashMap::new();
    transfers.iter().flat_map(move |transfer| {
        let name = Some(transfer.old.name.as_str());
        let new = |from| Arc::new(Converter::new(options, (from, Layout::Packed), Layout::Packed, name));
        let converter = match transfer.outcome {
            CastOutcome::Cast(from) if options.stochastic.is_some() => Some(new(from)),
            CastOutcome::Cast(from) => Some(Arc::clone(shared.entry(from).or_insert_with(|| new(from)))),
            _ => None,
        };
        let (len, step) = match &converter {
            Some(converter) => (transfer.values(), converter.chunk_len()),
            None => (transfer.old.byte_len, CHUNK_BYTES),
        };
        runs(len, step).map(move |run| (transfer, converter.clone(), run))
    })
}

fn cast_shard(
    shard: &Shard,
    plan: &ShardPlan,
    sink: &Sink,
    options: &CastOptions,
    progress: &dyn Progress,
) -> Result<Vec<TensorReport>> {
    let input = shard.open()?;
    let transfer = |(old, new)| Transfer { old, new, outcome: outcome(old, options), tally: Mutex::default() };
    let mut transfers: Vec<_> = shard.tensors().iter().zip(plan.tensors()).map(transfer).collect();
    transfers.sort_by_key(|transfer| transfer.new.offset);

    for_each_chunk((&input, sink), chunks(&transfers, options), |buffers: &mut Buffers, chunk| {
        let (Transfer { old, new, tally, .. }, converter, (first, count)) = chunk;
        let Some(converter) = converter else {
            let bytes = buffers.input.take(count);
            input.read_exact_at(old.offset + first, bytes)?;
            sink.write_at(new.offset + first, bytes)?;
            return advance(progress, count);
        };
        let bytes = buffers.input.take(converter.source.byte_len(count)?);
        input.read_exact_at(old.offset + byte_len(converter.source, first), bytes)?;
        let (result, lost) = converter.convert(bytes, (first, count), &mut buffers.output)?;
        sink.write_at(new.offset + byte_len(converter.target, first), result)?;
        let kept = count_nonzero(result, converter.target);
        let mut tally = tally.lock().unwrap_or_else(PoisonError::into_inner);
        *tally = (tally.0 + lost, tally.1 + kept);
        drop(tally);
        advance(progress, bytes.len())
    })?;
    Ok(transfers.into_iter().map(Transfer::into_report).collect())
}

/// Prepares the config of a folder that is cast to `stored`, and says what transformers will make of it.
///
/// transformers widens the weights to the dtype in the config as it loads them. If that names none, it takes the
/// weights' own, in which a model of 8 bits cannot compute.
fn configure_cast(checkpoint: &mut Checkpoint, stored: Format) -> Option<Message> {
    // A config that cannot be read is copied like any other file.
    let mut config = Config::read(&checkpoint.path().join(CONFIG)).ok()??;
    if let Some(dtype) = config.dtype() {
        let note = format!("config.json is unchanged, so transformers will load the weights as {dtype}");
        return (dtype.parse::<Format>().ok()? != stored).then(|| note.into());
    }
    let name_of = |dtype| DTYPES.iter().find(|&&(other, _)| Some(other) == dtype).map(|&(_, name)| name);
    config.model_types().next().filter(|_| stored.bits() < 16 && dtype_of(stored).is_some())?;
    let tensors = checkpoint.shards().iter().flat_map(Shard::tensors).filter(|it| name_of(Some(it.dtype)).is_some());
    let dtype = name_of(tensors.max_by_key(|it| it.elements).map(|it| it.dtype)).unwrap_or(DTYPES[0].1);
    config.insist_on_dtype(dtype);
    checkpoint.replace_file(CONFIG.into(), Some(config.to_text()));
    Some(format!("config.json named no dtype, and now says {dtype}, so that transformers can load the weights").into())
}
