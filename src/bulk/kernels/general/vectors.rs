//! The general kernel on vectors: its two widths of lane, and its loops.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8, f64x4, i32x8, i64x4, u8x32, u32x4};

use super::General;
use super::converter::{ANY, Converter, FLUSH, PLAIN, RANDOM};
use super::lanes::Lanes;
use crate::bulk::Losses;
use crate::bulk::kernels::Job;
use crate::format::{Format, low_bits};
use crate::vector::{load, opaque, prefetch_after, store};

impl General {
    /// Picks a loop.
    pub(in crate::bulk::kernels) fn run(&self, level: Level, job: Job) -> Losses {
        let plain = !job.counting && self.flush_below == [0; 2];
        macro_rules! run {
            ($lanes:ident, $narrows:literal, $options:ident) => {
                dispatch!(level, simd => self.run_on::<_, $lanes<_>, $narrows, $options>(simd, job))
            };
        }
        match (self.lane_bits, self.only_narrows(), plain, self.is_stochastic()) {
            (32, true, ..) if self.target.drops_sign_beyond => run!(i32x8, true, ANY),
            (32, true, true, false) => run!(i32x8, true, PLAIN),
            (32, true, true, true) => run!(i32x8, true, RANDOM),
            (32, true, false, false) if !job.counting => run!(i32x8, true, FLUSH),
            (32, true, false, _) => run!(i32x8, true, ANY),
            (32, false, true, true) if !self.target.drops_sign_beyond => run!(i32x8, false, RANDOM),
            (32, false, ..) => run!(i32x8, false, ANY),
            (_, true, ..) => run!(i64x4, true, ANY),
            (_, false, ..) => run!(i64x4, false, ANY),
        }
    }

    #[inline(always)]
    fn run_on<S: Simd, V: Vector<S>, const NARROWS: bool, const OPTIONS: u8>(&self, simd: S, job: Job) -> Losses {
        let Job { input, output, mut random, counting, .. } = job;
        let (converter, mut losses) = (Converter::<V, NARROWS, OPTIONS>::new(simd, self), Losses::default());
        for (input, output) in input.bytes.chunks_exact(32).zip(output.bytes.chunks_exact_mut(32)) {
            prefetch_after(input);
            let mut drawn = None;
            if OPTIONS == RANDOM || (OPTIONS == ANY && self.is_stochastic()) {
                (drawn, random) = (Some(V::of_words(simd, random)), &random[V::LEN..]);
            }
            let losses = (OPTIONS == ANY && counting).then_some(&mut losses);
            store(converter.convert(load(simd, input), drawn, losses), output);
        }
        losses
    }
}

trait Vector<S: Simd>: Lanes<Maker = S> + SimdInt<S, ByteVector = u8x32<S>> {
    /// The first words of a slice, one to a lane.
    fn of_words(simd: S, words: &[u32]) -> Self;

    /// The code of each lane's value as the float of its width, whose fraction must have room for it.
    fn float_code(self) -> Self;
}

impl<S: Simd> Vector<S> for i32x8<S> {
    #[inline(always)]
    fn of_words(simd: S, words: &[u32]) -> Self {
        Self::from_slice(simd, bytemuck::cast_slice(&words[..8]))
    }

    #[inline(always)]
    fn float_code(self) -> Self {
        self.to_float::<f32x8<S>>().bitcast()
    }
}

impl<S: Simd> Vector<S> for i64x4<S> {
    #[inline(always)]
    fn of_words(simd: S, words: &[u32]) -> Self {
        let (low, high) = u32x4::from_slice(simd, &words[..4]).widen();
        low.combine(high).cast_signed()
    }

    #[inline(always)]
    fn float_code(self) -> Self {
        // From 2^52 up, the last place of an `f64` is 1.
        const ANCHOR: f64 = (1_u64 << 52) as f64;
        ((self | ANCHOR.to_bits() as i64).bitcast::<f64x4<S>>() - ANCHOR).bitcast()
    }
}

/// Declares methods of `Lanes` that take one more argument, and that are each one expression.
macro_rules! methods {
    ($($name:ident($this:ident, $other:ident: $kind:ty) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name($this, $other: $kind) -> Self {
            $body
        }
    )*};
}

macro_rules! lanes {
    ($vector:ident, $integer:ty, $float:ty) => {
        impl<S: Simd> Lanes for $vector<S> {
            type Maker = S;

            const BITS: u32 = <$integer>::BITS;

            #[inline(always)]
            fn of(simd: S, value: u64) -> Self {
                Self::splat(simd, value as $integer)
            }

            #[inline(always)]
            fn hidden(simd: S, value: u64) -> Self {
                opaque(Self::of(simd, value))
            }

            #[inline(always)]
            fn fraction_bits(_: u32) -> u32 {
                <$float>::MANTISSA_DIGITS - 1
            }

            #[inline(always)]
            fn normalise(self, format: Format, bits: u32) -> (Self, Self) {
                let (simd, own_bits) = (self.token(), format.fraction_bits());
                let (fraction, field) = (self & Self::of(simd, low_bits(own_bits) as u64), self.down(own_bits));
                // Converting a subnormal's fraction to a float normalises it.
                let subnormal = field.equals(Self::of(simd, if format.has_zero() { 0 } else { u64::MAX }));
                let float = fraction.float_code();
                let rebased = float.down(bits) + Self::of(simd, (2 - <$float>::MAX_EXP - own_bits as i32) as u64);
                let aligned = subnormal.choose(float & Self::of(simd, (1 << bits) - 1), fraction.up(bits - own_bits));
                (subnormal.choose(rebased, field), aligned | Self::of(simd, 1 << bits))
            }

            #[inline(always)]
            fn signs(self) -> u64 {
                self.simd_lt(Self::of(self.token(), 0)).to_bitmask()
            }

            #[inline(always)]
            fn choose(self, chosen: Self, other: Self) -> Self {
                (self & chosen) | (!self & other)
            }

            methods! {
                least(self, other: Self) = self.cast_unsigned().min(other.cast_unsigned()).cast_signed();
                at_most(self, other: Self) = self.min(other);
                at_least(self, other: Self) = self.max(other);
                equals(self, other: Self) = self.simd_eq(other).to_vector();
                exceeds(self, other: Self) = self.simd_gt(other).to_vector();
                up(self, count: u32) = self << count;
                up_each(self, counts: Self) = self << counts;
                down(self, count: u32) = (self.cast_unsigned() >> count).cast_signed();
                down_each(self, counts: Self) = (self.cast_unsigned() >> counts.cast_unsigned()).cast_signed();
            }
        }
    };
}

lanes!(i32x8, i32, f32);
lanes!(i64x4, i64, f64);
