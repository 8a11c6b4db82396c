//! Between formats that are the top 16 or more bits of an `f32`, such as `bf16` and `tf32`.
//!
//! They share their exponents, so rounding is an addition below the last place, whose carry runs
//! on into the exponent and, past the largest value, gives infinity.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i32x8, u16x16, u32x8};

use super::Job;
use crate::format::Format;
use crate::scalar::{Context, Overflow, Round};
use crate::vector::{after_narrowing, before_widening, load, permute, store, unzip, widen_to_top};

const INFINITY: i32 = 0x7F80_0000;
const QUIET: u32 = 0x0040_0000;

#[derive(Clone, Copy)]
pub(in crate::bulk) struct Truncate {
    pub(super) source: Format,
    pub(super) target: Format,
    /// Added to every value.
    addend: u32,
    /// 1 if the last kept bit is added too.
    heeds_parity: u32,
}

impl Truncate {
    pub fn new(source: Format, context: Context) -> Option<Self> {
        let target = context.format();
        if [source, target].iter().any(|it| !it.is_truncated_f32() || it.bits() < 16)
            || context.overflow() != Overflow::Ieee
        {
            return None;
        }
        let half = (1 << (32 - target.bits())) / 2;
        let (addend, heeds_parity) = match context.rounding() {
            _ if target.bits() >= source.bits() => (0, 0),
            Round::NearestEven => (half - 1, 1),
            Round::NearestAway => (half, 0),
            Round::TowardZero => (0, 0),
            _ => return None,
        };
        Some(Self { source, target, addend, heeds_parity })
    }

    pub(super) fn run(&self, level: Level, job: Job) {
        match (job.input.packing.stride(), job.output.packing.stride()) {
            (16, 16) => self.run_loop::<2, 2>(level, job),
            (16, _) => self.run_loop::<2, 4>(level, job),
            (_, 16) => self.run_loop::<4, 2>(level, job),
            _ => self.run_loop::<4, 4>(level, job),
        }
    }

    fn run_loop<const FROM: usize, const TO: usize>(&self, level: Level, job: Job) {
        let (kernel, input, output) = (*self, job.input.bytes, job.output.bytes);
        dispatch!(level, simd => {
            for (input, output) in input.chunks_exact(16 * FROM).zip(output.chunks_exact_mut(16 * TO)) {
                if FROM == 2 {
                    copy_16::<TO, _>(load(simd, input), output);
                    continue;
                }
                let (first, second) = (kernel.round(load(simd, input)), kernel.round(load(simd, &input[32..])));
                if TO == 2 {
                    let (_, tops): (u16x16<_>, u16x16<_>) = unzip::<2, _, _, _>(first, second);
                    store(permute(tops, after_narrowing(2)), output);
                } else {
                    store(first & top_bits(kernel.target), output);
                    store(second & top_bits(kernel.target), &mut output[32..]);
                }
            }
        });
    }

    /// Rounds left-aligned values, and leaves anything below the last place.
    #[inline(always)]
    fn round<S: Simd>(&self, values: u32x8<S>) -> u32x8<S> {
        let values = values & top_bits(self.source);
        let odd = values >> (32 - self.target.bits()) & self.heeds_parity;
        let nan = (values.bitcast::<i32x8<S>>() & i32::MAX).simd_gt(INFINITY);
        nan.select(values | QUIET, values + self.addend + odd)
    }
}

/// Writes 16-bit values, which every target holds, with their NaNs quieted.
#[inline(always)]
fn copy_16<const TO: usize, S: Simd>(values: u16x16<S>, output: &mut [u8]) {
    let nan = (values.cast_signed() & i16::MAX).simd_gt((INFINITY >> 16) as i16);
    let values = values | (nan.to_vector().cast_unsigned() & (QUIET >> 16) as u16);
    if TO == 2 {
        return store(values, output);
    }
    let [first, second] = widen_to_top(permute(values, before_widening(2)));
    store(first, output);
    store(second, &mut output[32..]);
}

#[inline(always)]
fn top_bits(format: Format) -> u32 {
    u32::MAX << (32 - format.bits())
}
