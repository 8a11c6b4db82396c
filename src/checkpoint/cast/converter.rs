//! Casting one run of values chunk by chunk, whatever container it came from.

use super::options::CastOptions;
use crate::bulk::{Cast, Losses, RoundAndWiden};
use crate::checkpoint::chunks::{Buffer, CHUNK_BYTES};
use crate::checkpoint::failure::Result;
use crate::format::Format;
use crate::packed::{Layout, PackedSlice, PackedSliceMut, Packing};
use crate::scalar::Context;

/// One thread's buffers.
#[derive(Default)]
pub(super) struct Buffers {
    pub(super) input: Buffer,
    pub(super) scratch: Scratch,
}

#[derive(Default)]
pub(super) struct Scratch {
    rounded: Vec<u8>,
    output: Buffer,
}

/// The bytes that `count` values take, the last perhaps in part.
pub(super) fn byte_len(packing: Packing, count: u64) -> u64 {
    count.saturating_mul(packing.stride().into()).div_ceil(8)
}

pub(super) struct Converter {
    pub(super) source: Packing,
    pub(super) target: Packing,
    /// Under `--store`, an exact cast widens the rounded values.
    casts: RoundAndWiden,
}

impl Converter {
    /// Prepares to cast values of `from` in one layout to the stored format in another. `tensor`
    /// is their name in a checkpoint.
    pub(super) fn new(
        options: &CastOptions,
        (from, from_layout): (Format, Layout),
        layout: Layout,
        tensor: Option<&str>,
    ) -> Self {
        let (to, stored) = (options.context.format(), options.stored_format());
        let mut round = Cast::new(from, options.context);
        if let Some(seed) = options.stochastic {
            round = round.with_stochastic(tensor.map_or(seed, |name| tensor_seed(seed, name)));
        }
        let widen = (stored != to).then(|| Cast::new(to, Context::new(stored)));
        Self { source: from_layout.of(from), target: layout.of(stored), casts: RoundAndWiden { round, widen } }
    }

    /// How many values make a chunk: a multiple of 8, so that every chunk starts on a byte.
    pub(super) fn chunk_len(&self) -> usize {
        let widest = self.source.stride().max(self.target.stride()).max(8).next_power_of_two();
        CHUNK_BYTES * 8 / widest as usize
    }

    /// Casts the `count` values in `bytes`, the first of which is number `first` of the run.
    pub(super) fn convert<'a>(
        &self,
        bytes: &[u8],
        (first, count): (u64, usize),
        scratch: &'a mut Scratch,
    ) -> Result<(&'a [u8], Losses)> {
        let source = PackedSlice::new(bytes, self.source, count)?;
        let output = scratch.output.take(self.target.byte_len(count)?);
        let mut target = PackedSliceMut::new(output, self.target, count)?;
        let run = |cast: &Cast, input: &PackedSlice, output: &mut PackedSliceMut| cast.run_counting(input, output);
        let losses = self.casts.run((first, &source), &mut target, &mut scratch.rounded, run)?;
        Ok((output, losses))
    }
}

/// The seed of one tensor: the user's, exclusive-or the 64-bit FNV-1a hash of its name. Users rely
/// on a seed giving the same bytes in every release, so this may never change.
fn tensor_seed(seed: u64, name: &str) -> u64 {
    const OFFSET_BASIS: u64 = 0xCBF2_9CE4_8422_2325;
    const PRIME: u64 = 0x100_0000_01B3;
    seed ^ name.bytes().fold(OFFSET_BASIS, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(PRIME))
}
