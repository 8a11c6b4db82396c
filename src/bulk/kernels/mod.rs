//! The vector kernels. Each says which formats it takes, by their properties alone.
//!
//! Their special cases are codes that the scalar rounder worked out when the kernel was made.

mod decode;
mod double;
mod encode;
mod general;
mod half;
mod job;
mod same_exponent;
mod shorten;
mod target;
mod wide;

use core::ops::RangeInclusive;

use fearless_simd::Level;

pub(crate) use self::decode::{Decode, Decoder};
use self::double::Double;
pub(crate) use self::encode::{Encode, Encoder};
pub(crate) use self::general::{General, Lanes};
pub(super) use self::job::Job;
use self::same_exponent::SameExponent;
pub(super) use self::wide::WideKernel;
use super::Losses;
use crate::format::{Conventions, Format, Round};
use crate::packed::{Layout, Packing};
use crate::scalar::{Context, Subnormals};
use crate::vector::all_zero_or_within;

#[derive(Clone, Copy)]
pub(super) struct Kernel {
    pub source: Format,
    pub target: Format,
    method: Method,
}

#[derive(Clone, Copy)]
enum Method {
    Encode(Encode),
    Decode(Decode),
    SameExponent(SameExponent),
    Half(Round),
    Double(Double),
    Shorten,
    General(General),
}

impl Kernel {
    /// The first of the kernels that are made for particular formats to take these.
    #[inline(always)]
    pub fn quick(level: Level, source: Format, context: Context, conventions: Conventions) -> Option<Self> {
        if context.subnormals() != Subnormals::Keep || conventions.drops_sign_beyond(context.format()) {
            return None;
        }
        let kernel = |method| Some(Self { source, target: context.format(), method });
        if let Some(encode) = Encode::new(source, context, conventions) {
            kernel(Method::Encode(encode))
        } else if let Some(decode) = Decode::new(source, context) {
            kernel(Method::Decode(decode))
        } else if let Some(same_exponent) = SameExponent::new(source, context) {
            kernel(Method::SameExponent(same_exponent))
        } else if half::takes(level, source, context) {
            kernel(Method::Half(context.rounding()))
        } else {
            kernel(Method::Double(Double::new(source, context)?))
        }
    }

    pub fn general(source: Format, context: Context, conventions: Conventions, random_bits: u32) -> Option<Self> {
        let precisions = [f32::MANTISSA_DIGITS, f64::MANTISSA_DIGITS];
        let method = Method::General(General::new(source, (context, conventions), random_bits, precisions)?);
        Some(Self { source, target: context.format(), method })
    }

    /// A first step toward `target` that halves the width of the lanes.
    pub fn shorten(source: Format, target: Format) -> Option<Self> {
        shorten::takes(source, target).then_some(Self { source, target: shorten::FORMAT, method: Method::Shorten })
    }

    /// The same step, but into `f32`. It declines a job with a value that is neither zero nor a normal `f32`.
    pub fn shorten_to_f32(source: Format, target: Format) -> Option<Self> {
        Some(Self { target: Format::F32, ..Self::shorten(source, target)? })
    }

    /// Whether it gives a profile's codes for NaNs, and not only our own.
    pub fn follows_conventions(&self) -> bool {
        matches!(self.method, Method::Encode(_) | Method::General(_))
    }

    /// The packings that the kernel reads and writes, given those that the caller has.
    #[inline]
    pub fn packings(&self, input: Packing, output: Packing) -> (Packing, Packing) {
        let (native_input, native_output) = (Layout::Native.of(self.source), Layout::Native.of(self.target));
        let fused = |packing: Packing, native| if matches!(packing.stride(), 4 | 6) { packing } else { native };
        match &self.method {
            Method::Encode(_) => (native_input, fused(output, native_output)),
            Method::Decode(_) => (fused(input, native_input), native_output),
            Method::General(kernel) => (input.with_stride(kernel.lane_bits), output.with_stride(kernel.lane_bits)),
            _ => (native_input, native_output),
        }
    }

    pub fn is_stochastic(&self) -> bool {
        matches!(&self.method, Method::General(kernel) if kernel.is_stochastic())
    }

    /// Whether `run` may decline a job.
    pub fn may_decline(&self, counting: bool) -> bool {
        let narrows = self.target.bits() < self.source.bits();
        match &self.method {
            Method::Double(kernel) => kernel.may_decline(counting),
            Method::Shorten => self.target == Format::F32,
            Method::Decode(kernel) => counting && kernel.saturates,
            Method::SameExponent(kernel) => counting && (kernel.saturates || narrows),
            Method::Half(_) => counting && narrows,
            _ => false,
        }
    }

    /// Does the job, or declines it and leaves anything in the output. The general kernel never declines.
    #[inline]
    pub fn run(&self, level: Level, job: Job) -> Option<Losses> {
        let from_f32 = self.source == Format::F32;
        match &self.method {
            Method::Encode(kernel) => return Some(kernel.run(level, job)),
            Method::General(kernel) => return Some(kernel.run(level, job)),
            Method::Double(kernel) => return kernel.run(level, job).then(Losses::default),
            Method::Shorten => return shorten::run(level, self.target == Format::F32, job).then(Losses::default),
            // The others cannot count, so they take only what a quick look shows to be safe.
            _ if self.may_decline(job.counting)
                && !(from_f32 && all_zero_or_within(level, job.input.bytes, range_of(self.target))) =>
            {
                return None;
            }
            Method::Decode(kernel) => kernel.run(level, job),
            Method::SameExponent(kernel) => kernel.run(level, job),
            Method::Half(mode) => half::run(level, from_f32.then_some(*mode), job),
        }
        Some(Losses::default())
    }
}

/// The positive values of a format that `f32` holds, as bits of `f32`.
fn range_of(format: Format) -> RangeInclusive<u32> {
    format.smallest_positive().to_f32().to_bits()..=format.largest().to_f32().to_bits()
}
