//! A first step for `f64`: its top 32 bits with a sticky last one, so that the next kernel has twice the lanes.
//!
//! This rounds to odd. Rounding again to at least two bits fewer gives what one rounding would.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x32, u32x8};

use super::Job;
use crate::format::Format;
use crate::vector::{after_narrowing, load, permute, store, unzip};

#[derive(Clone, Copy)]
pub(in crate::bulk) struct Shorten;

impl Shorten {
    pub const FORMAT: Format = Format::builder(Format::F64.exponent_bits(), Format::F64.precision() - 32).build();

    pub fn new(source: Format, target: Format) -> Option<Self> {
        let fits = source == Format::F64
            && target.precision() + 2 <= Self::FORMAT.precision()
            && target.min_exponent() > Self::FORMAT.min_exponent();
        fits.then_some(Self)
    }

    pub(super) fn run(&self, level: Level, job: Job) {
        let (input, output) = (job.input.bytes, job.output.bytes);
        dispatch!(level, simd => {
            for (input, output) in input.chunks_exact(64).zip(output.chunks_exact_mut(32)) {
                let (first, second): (u8x32<_>, u8x32<_>) = (load(simd, input), load(simd, &input[32..]));
                let (low, high): (u32x8<_>, u32x8<_>) = unzip::<4, _, _, _>(first, second);
                store(permute(high | low.min(1), after_narrowing(2)), output);
            }
        });
    }
}
