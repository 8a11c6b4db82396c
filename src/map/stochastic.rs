//! A map that rounds stochastically: one map to the exact results, and a stochastic cast of those.

use alloc::vec::Vec;

use smallvec::SmallVec;

use super::Map;
use super::arrays::parts;
use super::pipeline::State;
use crate::bulk::Cast;
use crate::error::Error;
use crate::format::{Round, Tininess};
use crate::ops::Operation;
use crate::packed::{Layout, PackedSlice, PackedSliceMut};
use crate::scalar::Flags;
use crate::vector::VectorLevel;

/// The elements between the steps at a time.
const STRETCH: usize = 2048;

pub(super) struct Steps {
    pub seed: u64,
    exact: Map,
    cast: Cast,
    /// Every flag but an overflow by the last increment is the same for any random bits, and truncation raises it.
    flags: Map,
}

/// What a thread keeps between tiles: a state for each of the two maps, and the exact results.
#[derive(Default)]
pub(super) struct Buffers([State; 2], Vec<u128>);

impl Steps {
    pub fn new(map: &Map, level: VectorLevel, seed: u64) -> Result<Self, Error> {
        let stochastic = map.context().stochastic()?;
        let (wide, last) = (stochastic.exact().format(), stochastic.last());
        let truncating = last.with_rounding(Round::TowardZero).with_tininess(Tininess::BeforeRounding);
        Ok(Self {
            seed,
            exact: Map::new(map.operation(), map.formats(), stochastic.exact())?.with_level(level),
            cast: Cast::on_level(wide, last, level).with_stochastic(seed),
            flags: Map::new(Operation::Convert, &[wide], truncating)?.with_level(level),
        })
    }

    /// `first` is the index of the first element. It must run in the default float state.
    pub fn run(&self, first: u64, inputs: &[PackedSlice], output: &mut PackedSliceMut, buffers: &mut Buffers) -> Flags {
        let (operation, Buffers([computing, truncating], words)) = (self.exact.operation(), buffers);
        let (taken, given) = (parts(operation.operands()[0]), parts(operation.results()[0]));
        let (len, packing, mut flags) = (output.len / given, Layout::Native.of(self.cast.source()), Flags::NONE);
        words.resize(words.len().max(given * len.min(STRETCH)), 0);
        for start in (0..len).step_by(STRETCH) {
            let end = len.min(start + STRETCH);
            let part = |it: &PackedSlice<'_>| if it.len == taken { (0, taken) } else { (taken * start, taken * end) };
            let inputs = SmallVec::<[_; 3]>::from_iter(inputs.iter().map(|it| it.range(part(it).0, part(it).1)));
            let len = given * (end - start);
            let bytes = &mut bytemuck::cast_slice_mut(words)[..packing.span(len)];
            let mut exact = [PackedSliceMut { bytes, packing, len }];
            self.exact.compute_all(&inputs, &mut exact, computing);
            let (exact, mut output) = (exact[0].as_slice(), output.range(given * start, given * end));
            self.flags.compute_all(&[exact], &mut [output.range(0, len)], truncating);
            let index = first.wrapping_add(start as u64).wrapping_mul(given as u64);
            if self.cast.convert_from(index, exact, output, true).overflowed() > 0 {
                flags |= Flags::OVERFLOW;
            }
        }
        flags | computing.flags | truncating.flags
    }
}
