//! Casting one run of values chunk by chunk, whatever container it came from.

use super::options::CastOptions;
use crate::bulk::{Cast, Losses};
use crate::checkpoint::chunks::{Buffer, CHUNK_BYTES};
use crate::checkpoint::failure::Result;
use crate::format::Format;
use crate::packed::{Layout, PackedSlice, PackedSliceMut, Packing};

/// One thread's buffers.
#[derive(Default)]
pub(super) struct Buffers {
    pub(super) input: Buffer,
    pub(super) output: Buffer,
}

/// The bytes that `count` values take, the last perhaps in part.
pub(super) fn byte_len(packing: Packing, count: u64) -> u64 {
    count.saturating_mul(packing.stride().into()).div_ceil(8)
}

pub(super) struct Converter {
    pub(super) source: Packing,
    pub(super) target: Packing,
    cast: Cast,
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
        let cast = if stored == to { round } else { round.with_store(stored) };
        Self { source: from_layout.of(from), target: layout.of(stored), cast }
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
        buffer: &'a mut Buffer,
    ) -> Result<(&'a [u8], Losses)> {
        let source = PackedSlice::new(bytes, self.source, count)?;
        let output = buffer.take(self.target.byte_len(count)?);
        self.cast.check_support()?;
        let losses = self.cast.convert_from(first, source, PackedSliceMut::new(output, self.target, count)?, true);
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
