//! A map that rounds stochastically: one map to the exact results, and a stochastic cast of those.

use alloc::vec::Vec;

use fearless_simd::Level;
use smallvec::SmallVec;

use super::arrays::parts;
use super::pipeline::State;
use crate::bulk::{Cast, round_to_singles};
use crate::format::{Format, Round, Tininess};
use crate::ops::Operation;
use crate::packed::{Layout, PackedSlice, PackedSliceMut};
use crate::scalar::{Context, Flags, Stochastic, Subnormals};
use crate::vector::VectorLevel;

/// The elements between the steps at a time.
const STRETCH: usize = 2048;

/// One of the two maps that the steps run.
pub(super) trait Step {
    /// Fills each output, from inputs that are as long or have one element. It must run in the default float state.
    fn compute_all(&self, inputs: &[PackedSlice], outputs: &mut [PackedSliceMut], state: &mut State);
}

pub(super) struct Steps<M> {
    operation: Operation,
    exact: M,
    cast: Cast,
    /// Every flag but an overflow by the last increment is the same for any random bits, and truncation raises it.
    flags: M,
    /// The exact cast of values that `round_to_singles` has rounded, if that serves.
    store: Option<(Level, Cast)>,
}

/// What a thread keeps between tiles: a state for each of the two maps, the exact results, and their random bits.
#[derive(Default)]
pub(super) struct Buffers([State; 2], Vec<u128>, Vec<u32>);

impl<M: Step> Steps<M> {
    /// `exact` gives the exact results of `operation`, and `converting` makes a map that converts those in a context.
    pub fn new(
        (operation, exact): (Operation, M),
        converting: impl FnOnce(Context) -> M,
        stochastic: Stochastic,
        level: VectorLevel,
    ) -> Self {
        let (wide, last) = (stochastic.exact().format(), stochastic.last());
        let truncating = last.with_rounding(Round::TowardZero).with_tininess(Tininess::BeforeRounding);
        let is_plain = wide == Format::F64
            && last.profile().is_none()
            && last.subnormals() == Subnormals::Keep
            && last.format().has_negative_zero()
            && Format::F32.holds(last.format());
        Self {
            operation,
            exact,
            cast: Cast::on_level(wide, last, level),
            flags: converting(truncating),
            store: (level.token().filter(|_| is_plain))
                .map(|token| (token, Cast::on_level(Format::F32, last.format().into(), level))),
        }
    }

    /// `first` is the index of the first element. It must run in the default float state.
    pub fn run(
        &self,
        (seed, first): (u64, u64),
        inputs: &[PackedSlice],
        output: &mut PackedSliceMut,
        buffers: &mut Buffers,
    ) -> Flags {
        let (operation, Buffers([computing, truncating], words, random)) = (self.operation, buffers);
        let (taken, given) = (parts(operation.operands()[0]), parts(operation.results()[0]));
        let (len, packing, mut flags) = (output.len / given, Layout::Native.of(self.cast.source()), Flags::NONE);
        words.resize(words.len().max(given * len.min(STRETCH)), 0);
        random.resize(words.len(), 0);
        for start in (0..len).step_by(STRETCH) {
            let end = len.min(start + STRETCH);
            let part = |it: &PackedSlice<'_>| if it.len == taken { (0, taken) } else { (taken * start, taken * end) };
            let inputs = SmallVec::<[_; 3]>::from_iter(inputs.iter().map(|it| it.range(part(it).0, part(it).1)));
            let len = given * (end - start);
            let bytes = &mut bytemuck::cast_slice_mut(words)[..packing.span(len)];
            let mut exact = [PackedSliceMut { bytes, packing, len }];
            self.exact.compute_all(&inputs, &mut exact, computing);
            let ([exact], mut output) = (exact, output.range(given * start, given * end));
            let index = first.wrapping_add(start as u64).wrapping_mul(given as u64);
            if let Some((level, store)) = &self.store {
                let (doubles, random) = (bytemuck::cast_slice(exact.bytes), &mut random[..len]);
                let raised = round_to_singles(*level, (seed, index), store.context().format(), doubles, random);
                if let Some(raised) = raised.filter(|it| !it.contains(Flags::OVERFLOW)) {
                    flags |= raised;
                    let (bytes, packing) = (bytemuck::cast_slice(random), Layout::Native.of(Format::F32));
                    store.convert_in_default_state(PackedSlice { bytes, packing, len }, output);
                    continue;
                }
            }
            let exact = exact.as_slice();
            self.flags.compute_all(&[exact], &mut [output.range(0, len)], truncating);
            if self.cast.clone().with_stochastic(seed).convert_from(index, exact, output, true).overflowed() > 0 {
                flags |= Flags::OVERFLOW;
            }
        }
        flags | computing.flags | truncating.flags
    }
}
