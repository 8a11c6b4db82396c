//! Sharing the chunks of a job among threads, and telling the caller how far it has come.
//!
//! Each thread reads a chunk, works on it and writes it, so the data crosses memory once on its
//! way in and once on its way out, and stays in that core's cache between.

use std::ops::ControlFlow;

use super::failure::{FileError, Result};
use super::input::Input;
use super::output::Sink;
use crate::array::Workers;

/// The most bytes that a chunk holds, on its wider side.
pub(super) const CHUNK_BYTES: usize = 256 << 10;

/// More threads than this would add buffers but no speed: memory is the limit by then.
const MOST_WORKERS: usize = 64;

/// What the buffers of all threads may take together.
const MOST_BYTES: usize = 64 << 20;

/// Hears how a job on files is getting on. Amounts are bytes of input.
pub trait Progress: Sync {
    /// Every check has passed and the work starts. A stream has no `total`.
    fn start(&self, total: Option<u64>) {
        _ = total;
    }

    /// Another `bytes` are done. Called from any thread; `Break` cancels the job.
    fn advance(&self, bytes: u64) -> ControlFlow<()>;
}

/// A [`Progress`] that shows nothing and never cancels.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Progress for Silent {
    fn advance(&self, _bytes: u64) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

pub(super) fn advance(progress: &dyn Progress, bytes: usize) -> Result<()> {
    match progress.advance(bytes as u64) {
        ControlFlow::Continue(()) => Ok(()),
        ControlFlow::Break(()) => Err(FileError::Cancelled),
    }
}

/// Runs `work` on every chunk, on the threads of rayon's current pool, each with a state of its
/// own. With a stream at either end, one thread takes the chunks in order. The first error stops
/// all.
pub(super) fn for_each_chunk<Chunk, State: Default>(
    (input, sink): (&Input, &Sink),
    chunks: impl Iterator<Item = Chunk> + Send,
    work: impl Fn(&mut State, Chunk) -> Result<()> + Sync,
) -> Result<()> {
    for_each_large_chunk(input.byte_len().is_none() || sink.is_stream(), CHUNK_BYTES, chunks, work)
}

/// As [`for_each_chunk`], on few enough threads that states of `state_bytes` each fit in [`MOST_BYTES`].
pub(super) fn for_each_large_chunk<Chunk, State: Default>(
    in_order: bool,
    state_bytes: usize,
    chunks: impl Iterator<Item = Chunk> + Send,
    work: impl Fn(&mut State, Chunk) -> Result<()> + Sync,
) -> Result<()> {
    Workers::parallel_if(!in_order).at_most((MOST_BYTES / state_bytes).min(MOST_WORKERS)).run(chunks, work, drop)
}

/// Cuts `0..len` into runs of at most `step`, each a start and a length.
pub(super) fn runs(len: u64, step: usize) -> impl Iterator<Item = (u64, usize)> + Send {
    (0..len).step_by(step).map(move |start| (start, (len - start).min(step as u64) as usize))
}

/// Copies `len` bytes from an offset of the input to one of the sink.
pub(super) fn copy(
    (input, from): (&Input, u64),
    (sink, to): (&Sink, u64),
    len: u64,
    progress: &dyn Progress,
) -> Result<()> {
    for_each_chunk((input, sink), runs(len, CHUNK_BYTES), |buffer: &mut Buffer, (start, len)| {
        let bytes = buffer.take(len);
        input.read_exact_at(from + start, bytes)?;
        sink.write_at(to + start, bytes)?;
        advance(progress, len)
    })
}

/// Reusable bytes that start on a cache line, so that no vector load straddles two.
#[derive(Default)]
pub(super) struct Buffer(Vec<u8>);

impl Buffer {
    const CACHE_LINE: usize = 64;

    /// Lends `len` bytes, which hold whatever their last use left.
    pub(super) fn take(&mut self, len: usize) -> &mut [u8] {
        if self.0.len() < len + Self::CACHE_LINE {
            self.0 = vec![0; len + Self::CACHE_LINE];
        }
        let start = self.0.as_ptr().addr().wrapping_neg() % Self::CACHE_LINE;
        &mut self.0[start..start + len]
    }
}
