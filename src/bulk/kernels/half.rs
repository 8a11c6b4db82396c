//! Between binary32 and binary16 with x86's F16C instructions, which follow our rules for NaNs.

use fearless_simd::Level;

pub(super) use self::native::run;
use super::Job;
use crate::format::{Format, Round};
use crate::scalar::Context;

pub(super) fn takes(level: Level, source: Format, context: Context) -> bool {
    let pair = [(Format::F32, Format::F16), (Format::F16, Format::F32)].contains(&(source, context.format()));
    let has_mode = source == Format::F16 || !matches!(context.rounding(), Round::NearestAway | Round::Odd);
    pair && has_mode
        && context == Context::new(context.format()).with_rounding(context.rounding())
        && native::exists(level)
}

#[cfg(target_arch = "x86_64")]
mod native {
    use core::arch::x86_64::*;

    use fearless_simd::prelude::*;
    use fearless_simd::{Level, f32x8, u8x16};

    use crate::format::Round;
    use crate::packed::BLOCK;
    use crate::vector::{Stores, in_register, load, prefetch_after};

    pub fn exists(level: Level) -> bool {
        level.as_avx2().is_some()
    }

    /// With a mode it narrows, and without one it widens.
    pub fn run(level: Level, mode: Option<Round>, job: super::Job) {
        let (input, output, stores) = (job.input.bytes, job.output.bytes, job.stores);
        let avx2 = level.as_avx2().expect("the kernel was made for this level");
        match mode {
            Some(mode) => narrow(avx2, mode, input, output, stores),
            None => widen(avx2, input, output, stores),
        }
    }

    fearless_simd::kernel!(
        fn narrow(avx2: Avx2, mode: Round, input: &[u8], output: &mut [u8], stores: Stores) {
            macro_rules! in_mode {
                ($mode:ident) => {
                    for (input, output) in
                        input.as_chunks::<{ 4 * BLOCK }>().0.iter().zip(output.as_chunks_mut::<{ 2 * BLOCK }>().0)
                    {
                        prefetch_after(input);
                        for (input, output) in input.as_chunks::<32>().0.iter().zip(output.as_chunks_mut::<16>().0) {
                            let values: f32x8<_> = load(avx2, input);
                            let halves = in_register(_mm256_cvtps_ph::<$mode>(values.into()));
                            stores.store_half(halves.simd_into(avx2), output);
                        }
                    }
                };
            }
            match mode {
                Round::Up => in_mode!(_MM_FROUND_TO_POS_INF),
                Round::Down => in_mode!(_MM_FROUND_TO_NEG_INF),
                Round::TowardZero => in_mode!(_MM_FROUND_TO_ZERO),
                _ => in_mode!(_MM_FROUND_TO_NEAREST_INT),
            }
        }
    );

    fearless_simd::kernel!(
        fn widen(avx2: Avx2, input: &[u8], output: &mut [u8], stores: Stores) {
            for (input, output) in input.chunks_exact(2 * BLOCK).zip(output.chunks_exact_mut(4 * BLOCK)) {
                for (input, output) in input.chunks_exact(16).zip(output.chunks_exact_mut(32)) {
                    let values: f32x8<_> = _mm256_cvtph_ps(u8x16::from_slice(avx2, input).into()).simd_into(avx2);
                    stores.store(values, output);
                }
            }
        }
    );
}

#[cfg(not(target_arch = "x86_64"))]
mod native {
    use fearless_simd::Level;

    pub fn exists(_: Level) -> bool {
        false
    }

    pub fn run(_: Level, _: Option<super::Round>, _: super::Job) {
        unreachable!("no level of this target has the instructions")
    }
}
