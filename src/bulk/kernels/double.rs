//! Between binary32 and binary64, and from `bf16` to binary64, with the processor's own conversion.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8, f64x4, u16x16, u64x4};

use super::Job;
use super::shorten::all_fit_f32;
use crate::format::{Format, Overflow, Round};
use crate::scalar::Context;
use crate::vector::{
    Stores, all_zero_or_within, before_widening, load, permute, prefetch_after, store, vectorized, widen_to_top,
};

/// Whether the processor keeps a NaN's sign and the top of its payload, as we do. WebAssembly does not promise to.
const KEEPS_NANS: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));

#[derive(Clone, Copy)]
pub(super) struct Double {
    source: Format,
    mode: Round,
    /// Whether the processor gives the context's results for every value, and not only within the range of `f32`.
    takes_all: bool,
}

impl Double {
    pub fn new(source: Format, context: Context) -> Option<Self> {
        let takes_all = KEEPS_NANS && context.overflow() == Overflow::Ieee;
        let fits = match (source, context.format()) {
            (Format::BF16, Format::F64) => takes_all,
            (Format::F32, Format::F64) => true,
            (Format::F64, Format::F32) => context.rounding() != Round::NearestAway,
            _ => false,
        };
        fits.then_some(Self { source, mode: context.rounding(), takes_all })
    }

    /// It cannot count, and only narrowing loses anything.
    pub fn may_decline(&self, counting: bool) -> bool {
        !self.takes_all || (counting && self.source == Format::F64)
    }

    /// Whether it did the job.
    pub fn run(&self, level: Level, job: Job) -> bool {
        let (input, output, stores) = (job.input.bytes, job.output.bytes, job.stores);
        let looks = self.may_decline(job.counting);
        match self.source {
            Format::F64 if looks && !all_fit_f32(level, input) => return false,
            Format::F64 if self.mode != Round::NearestEven => {
                for (input, output) in input.chunks(8192).zip(output.chunks_mut(4096)) {
                    if !narrow_normal(level, self.mode, input, output) {
                        narrow_directed(level, self.mode, input, output);
                    }
                }
            }
            Format::F64 => dispatch!(level, simd => narrow(simd, input, output, stores)),
            Format::F32 if looks && !all_zero_or_within(level, input, 1..=f32::MAX.to_bits()) => return false,
            Format::F32 => dispatch!(level, simd => widen::<4, _>(simd, input, output, stores)),
            _ => dispatch!(level, simd => widen::<2, _>(simd, input, output, stores)),
        }
        true
    }
}

/// From values of `SIZE` bytes, 16 at a time.
#[inline(always)]
fn widen<const SIZE: usize, S: Simd>(simd: S, input: &[u8], output: &mut [u8], stores: Stores) {
    let inputs = input.as_chunks::<16>().0.as_chunks::<SIZE>().0;
    for (input, output) in inputs.iter().zip(output.as_chunks_mut::<128>().0) {
        let input = input.as_flattened();
        let singles: [f32x8<S>; 2] = if SIZE == 2 {
            let [first, second] = widen_to_top(permute(load::<S, u16x16<S>>(simd, input), before_widening(2)));
            [first.bitcast(), second.bitcast()]
        } else {
            [load(simd, input), load(simd, &input[32..])]
        };
        stores.prepare_after(output);
        let (first, second) = (singles[0].widen(), singles[1].widen());
        stores.store(first.0, output);
        stores.store(first.1, &mut output[32..]);
        stores.store(second.0, &mut output[64..]);
        stores.store(second.1, &mut output[96..]);
    }
}

#[inline(always)]
fn narrow<S: Simd>(simd: S, input: &[u8], output: &mut [u8], stores: Stores) {
    for (input, output) in input.as_chunks::<128>().0.iter().zip(output.as_chunks_mut::<64>().0) {
        prefetch_after(input);
        stores.prepare_after(output);
        stores.store(load::<S, f64x4<S>>(simd, input).narrow(load(simd, &input[32..])), output);
        stores.store(load::<S, f64x4<S>>(simd, &input[64..]).narrow(load(simd, &input[96..])), &mut output[32..]);
    }
}

/// Rounds the doubles' own bits, so that narrowing is exact. Says whether all were zero or in the normal range of `f32`.
fn narrow_normal(level: Level, mode: Round, input: &[u8], output: &mut [u8]) -> bool {
    const DROPPED: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1;
    let [odd, up, down] = [Round::Odd, Round::Up, Round::Down].map(|it| if mode == it { DROPPED } else { 0 });
    dispatch!(level, simd => {
        let mut outside = u64x4::splat(simd, 0);
        for (input, output) in input.as_chunks::<64>().0.iter().zip(output.as_chunks_mut::<32>().0) {
            let mut halves: [f64x4<_>; 2] = [load(simd, input), load(simd, &input[32..])];
            for value in &mut halves {
                let (bits, size) = (value.to_bits(), value.abs());
                let is_normal = size.simd_ge(f64::from(f32::MIN_POSITIVE)) & size.simd_le(f64::from(f32::MAX));
                outside |= is_normal.select(u64x4::splat(simd, 0), bits);
                let increment = value.simd_lt(0.0).select(u64x4::splat(simd, down), u64x4::splat(simd, up));
                *value = f64x4::from_bits(((bits + increment) | ((bits & odd) + odd)) & !DROPPED);
            }
            store(halves[0].narrow(halves[1]), output);
        }
        (outside << 1).simd_eq(0).all_true()
    })
}

/// Rounds to nearest, steps back toward zero if that went past the value, and then does what the mode asks.
fn narrow_directed(level: Level, mode: Round, input: &[u8], output: &mut [u8]) {
    let [odd, up, down] = [Round::Odd, Round::Up, Round::Down].map(|it| u32::from(mode == it));
    vectorized!(level, FUSED => for (input, output) in input.as_chunks().0.iter().zip(output.as_chunks_mut().0) {
        let value = f64::from_le_bytes(*input);
        // The factor keeps the sign of any difference, however small, on its way into `f32`.
        let excess = ((f64::from(value as f32).abs() - value.abs()) * crate::vector::power_of_two(1000)) as f32;
        let (truncated, inexact) = ((value as f32).to_bits() - u32::from(excess > 0.0), u32::from(excess.abs() > 0.0));
        let away = up ^ (up ^ down) & truncated >> 31;
        *output = ((truncated + (inexact & away)) | inexact & odd).to_le_bytes();
    });
}
