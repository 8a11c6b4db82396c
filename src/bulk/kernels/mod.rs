//! The vector kernels. Each says which formats it takes, by their properties alone.
//!
//! They compute in integers, or with conversions that no floating-point mode affects, so a thread
//! that flushes subnormals gets the same bits. Their special cases are codes that the scalar
//! rounder worked out when the kernel was made.

mod decode;
mod double;
mod encode;
mod general;
mod half;
mod shorten;
mod target;
mod truncate;

use core::ops::RangeInclusive;

use fearless_simd::Level;

pub(super) use self::decode::Decode;
pub(super) use self::double::Double;
pub(super) use self::encode::Encode;
pub(super) use self::general::General;
pub(super) use self::half::Half;
pub(super) use self::shorten::Shorten;
pub(super) use self::truncate::Truncate;
use super::Losses;
use crate::format::Format;
use crate::packed::{Layout, PackedSlice, PackedSliceMut, Packing};
use crate::vector::{Stores, all_zero_or_within};

/// Whole blocks of elements, in the packings that the kernel asked for.
pub(super) struct Job<'a> {
    pub input: PackedSlice<'a>,
    pub output: PackedSliceMut<'a>,
    /// Random bits for each element, if the kernel is stochastic.
    pub random: &'a [u32],
    pub counting: bool,
    pub stores: Stores,
}

#[derive(Clone)]
pub(super) enum Kernel {
    Encode(Encode),
    Decode(Decode),
    Truncate(Truncate),
    Half(Half),
    Double(Double),
    Shorten(Shorten),
    General(General),
}

impl Kernel {
    /// The source and the target.
    pub fn formats(&self) -> (Format, Format) {
        match self {
            Self::Encode(kernel) => (kernel.source, kernel.target.format),
            Self::Decode(kernel) => (kernel.source, kernel.target),
            Self::Truncate(kernel) => (kernel.source, kernel.target),
            Self::Half(kernel) => (kernel.source, kernel.target),
            Self::Double(kernel) => (kernel.source, kernel.target),
            Self::Shorten(_) => (Format::F64, Shorten::FORMAT),
            Self::General(kernel) => (kernel.source, kernel.target.format),
        }
    }

    /// A packing that the kernel can always write.
    pub fn native_output(&self) -> Packing {
        Layout::Native.of(self.formats().1)
    }

    /// The packings that the kernel reads and writes, given those that the caller has.
    #[inline]
    pub fn packings(&self, input: Packing, output: Packing) -> (Packing, Packing) {
        let (source, target) = self.formats();
        let (native_input, native_output) = (Layout::Native.of(source), Layout::Native.of(target));
        let fused = |packing: Packing, native| if matches!(packing.stride(), 4 | 6) { packing } else { native };
        match self {
            Self::Encode(_) => (native_input, fused(output, native_output)),
            Self::Decode(_) => (fused(input, native_input), native_output),
            Self::General(kernel) => (input.with_stride(kernel.lane_bits), output.with_stride(kernel.lane_bits)),
            _ => (native_input, native_output),
        }
    }

    pub fn is_stochastic(&self) -> bool {
        matches!(self, Self::General(kernel) if kernel.stochastic)
    }

    /// Whether `run` may decline a job.
    pub fn may_decline(&self, counting: bool) -> bool {
        let (source, target) = self.formats();
        match self {
            Self::Double(_) => true,
            Self::Decode(kernel) => counting && kernel.saturates,
            Self::Truncate(kernel) => counting && (kernel.saturates || target.bits() < source.bits()),
            Self::Half(_) => counting && target.bits() < source.bits(),
            _ => false,
        }
    }

    /// Does the job, or declines it and leaves anything in the output. The general kernel never declines.
    #[inline]
    pub fn run(&self, level: Level, job: Job) -> Option<Losses> {
        let (source, target) = self.formats();
        match self {
            Self::Encode(kernel) => return Some(kernel.run(level, job)),
            Self::General(kernel) => return Some(kernel.run(level, job)),
            Self::Double(kernel) => return kernel.run(level, job).then(Losses::default),
            // The others cannot count, so they take only what a quick look shows to be safe.
            _ if self.may_decline(job.counting)
                && !(source == Format::F32 && all_zero_or_within(level, job.input.bytes, range_of(target))) =>
            {
                return None;
            }
            Self::Decode(kernel) => kernel.run(level, job),
            Self::Truncate(kernel) => kernel.run(level, job),
            Self::Half(kernel) => kernel.run(level, job),
            Self::Shorten(kernel) => kernel.run(level, job),
        }
        Some(Losses::default())
    }
}

/// The positive values of a format that `f32` holds, as bits of `f32`.
fn range_of(format: Format) -> RangeInclusive<u32> {
    format.smallest_positive().to_f32().to_bits()..=format.largest().to_f32().to_bits()
}
