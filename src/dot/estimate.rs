//! Sums of lines in plain floating point, with a bound on the error. Where both ends of the bound round alike, that is the
//! exact sum's result. Few sums lie so near a boundary that they need `bins`.
//!
//! Factors that `f32` holds have exact products, which are added in one double. Others are added in a pair, as in Ogita,
//! Rump and Oishi's "Accurate sum and dot product". A lane takes at most `DEPTH` terms before it joins its line's total.

use alloc::vec::Vec;
use core::ops::Range;

use fearless_simd::Level;

use super::load::Side;
use crate::array::grow;
use crate::error::Result;
use crate::format::Format;
use crate::scalar::{Class, Context, Exact, Float, Rounded};
use crate::vector::{Real, power_of_two, vectorized};

const LANES: usize = 16;
const DEPTH: usize = 128;

/// The exact sum lies within `error` of `high` + `low`. A term that is not finite leaves no finite error.
#[derive(Clone, Copy, Default)]
pub(super) struct Estimate {
    high: f64,
    low: f64,
    error: f64,
}

impl Estimate {
    /// It must run in the default float state, like every function here.
    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        let (high, rest) = self.high.two_sum(other.high);
        let (lows, low) = (rest + other.low, rest + other.low + self.low);
        *self = Self { high, low, error: self.error + other.error + (lows.abs() + low.abs()) * f64::EPSILON };
    }

    /// The result with this addend, unless the exact sum may lie where rounding changes, or on either side of that.
    #[inline]
    pub fn round(mut self, context: Context, addend: Option<Float>) -> Option<Rounded> {
        if let Some(addend) = addend.filter(|it| !it.is_zero()) {
            let is_plain = addend.class() == Class::Normal && Format::F64.holds(addend.format());
            self.add(Self { high: is_plain.then(|| addend.to_f64())?, ..Self::default() });
        }
        let (high, low) = self.high.two_sum(self.low);
        let (size, bits) = (high.abs(), high.abs().to_bits());
        if !(size > power_of_two(-900) && size < power_of_two(1000) && self.error < size * power_of_two(-24)) {
            return None;
        }
        // The unit lies 32 places below the last of `high`. The radius allows for cutting off both fractions.
        let exponent = (bits >> 52) as i32 - 1075 - 32;
        let in_units = |value: f64| i128::from((value * power_of_two(-exponent)) as i64);
        let middle = (i128::from(bits & ((1 << 52) - 1) | 1 << 52) << 32) + in_units(low * 1.0_f64.copysign(high));
        let (radius, cut) = (in_units(self.error) + 3, middle.ilog2() - context.format().precision());
        ((middle - radius) >> cut == (middle + radius) >> cut)
            .then(|| context.round_exact(Exact::new(high < 0.0, middle as u128 | 1, exponent, false)))
    }
}

/// One lane's sum so far, and the sum of the magnitudes of its terms.
#[derive(Clone, Copy)]
struct Lane<T> {
    high: f64,
    low: f64,
    size: T,
}

impl<T: Real + Into<f64>> Lane<T> {
    const IS_PAIR: bool = T::PRECISION > f32::MANTISSA_DIGITS;

    #[inline(always)]
    fn plus<const FUSED: bool>(self, a: T, b: T) -> Self {
        let (x, y): (f64, f64) = (a.into(), b.into());
        let size = self.size + (a * b).magnitude();
        if !Self::IS_PAIR {
            return Self { high: if FUSED { x.fused(y, self.high) } else { x * y + self.high }, low: 0.0, size };
        }
        let (high, rest) = self.high.two_sum(x * y);
        Self { high, low: self.low + (rest + x.excess::<FUSED>(y, x * y)), size }
    }

    #[inline(always)]
    fn joined(self, other: Self) -> Self {
        let (high, rest) = self.high.two_sum(other.high);
        Self { high, low: if Self::IS_PAIR { self.low + other.low + rest } else { 0.0 }, size: self.size + other.size }
    }

    /// No term has passed through more than n = `DEPTH` + 4 additions. So one double is off by at most n × 2^-53 of the size,
    /// and a pair by 2n² × 2^-106. The factors are nearly twice those, which covers the roundings of sizes and errors. The
    /// last terms allow for products that underflow.
    #[inline(always)]
    fn estimate(self) -> Estimate {
        let [factor, lost] = if Self::IS_PAIR { [-89, -1000] } else { [-45, -180] }.map(power_of_two);
        Estimate { high: self.high, low: self.low, error: self.size.into() * factor + lost }
    }
}

/// What a thread keeps between lines.
#[derive(Default)]
pub(super) struct Buffers {
    /// For each side, its loaded values and their places in storage.
    values: [(Vec<f64>, Range<usize>); 2],
    /// The three parts of the lanes of lines that lie side by side.
    lanes: Vec<f64>,
}

pub(super) trait Estimator: Sync {
    /// Adds the terms at some indices to the estimate of each of some lines.
    fn add(
        &self,
        lines: Range<usize>,
        indices: Range<usize>,
        buffers: &mut Buffers,
        estimates: &mut [Estimate],
    ) -> Result<()>;
}

/// One line at a time must be contiguous. For several, the first side lies side by side, and the second does or is shared.
pub(super) struct InLanes<'a, T>(pub Level, pub Side<'a, T>, pub Option<Side<'a, T>>);

impl<T: Real + Into<f64> + Sync> Estimator for InLanes<'_, T> {
    fn add(
        &self,
        lines: Range<usize>,
        indices: Range<usize>,
        buffers: &mut Buffers,
        estimates: &mut [Estimate],
    ) -> Result<()> {
        let (&Self(level, ref a, ref b), Buffers { values: [first, second], lanes }) = (self, buffers);
        let (read, width) = (bytemuck::cast::<T::Raw, T>, lines.len());
        if a.steps[1] == 1 && width == 1 {
            for start in indices.clone().step_by(LANES * DEPTH) {
                let (place, len) = ([lines.start, start], (LANES * DEPTH).min(indices.end - start));
                let x = a.view(place, len, first)?;
                estimates[0].add(match b.as_ref().map(|b| b.view(place, len, second)).transpose()? {
                    Some(y) => vectorized!(level, FUSED => along::<T, FUSED>(x, y, read)),
                    None => vectorized!(level, FUSED => along::<T, FUSED>(x, x, #[inline(always)] |_| T::of(1.0))),
                });
                if !estimates[0].error.is_finite() {
                    break;
                }
            }
            return Ok(());
        }
        for start in indices.clone().step_by(DEPTH) {
            grow(lanes, 3 * width)?.fill(0.0);
            let (highs, rest) = lanes.split_at_mut(width);
            let (lows, sizes) = rest.split_at_mut(width);
            let sizes = &mut bytemuck::cast_slice_mut::<f64, T>(sizes)[..width];
            for place in (start..indices.end.min(start + DEPTH)).map(|index| [lines.start, index]) {
                let (x, sums) = (a.view(place, width, first)?, (&mut *highs, &mut *lows, &mut *sizes));
                let y =
                    b.as_ref().map(|b| b.view(place, if b.steps[0] == 0 { 1 } else { width }, second)).transpose()?;
                match y {
                    Some(y @ [_, _, ..]) => vectorized!(level, FUSED => across::<T, FUSED>(x, y, sums, read)),
                    _ => {
                        let shared = y.map_or(T::of(1.0), |y| read(y[0]));
                        vectorized!(level, FUSED => across::<T, FUSED>(x, x, sums, #[inline(always)] |_| shared));
                    }
                }
            }
            for (line, estimate) in estimates.iter_mut().enumerate() {
                estimate.add(Lane { high: highs[line], low: lows[line], size: sizes[line] }.estimate());
            }
        }
        Ok(())
    }
}

/// The sum of a stretch of one line. `factor` reads a code of the second side.
#[inline(always)]
fn along<T: Real + Into<f64>, const FUSED: bool>(a: &[T::Raw], b: &[T::Raw], factor: impl Fn(T::Raw) -> T) -> Estimate {
    let (mut highs, mut lows, mut sizes) = ([0.0; LANES], [0.0; LANES], [T::of(0.0); LANES]);
    let ((groups, rest), (others, other_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut last = [[bytemuck::Zeroable::zeroed(); LANES]; 2];
    last[0][..rest.len()].copy_from_slice(rest);
    last[1][..rest.len()].copy_from_slice(other_rest);
    for (groups, others) in [(groups, others), (&last[..usize::from(!rest.is_empty())], &last[1..])] {
        for (a, b) in groups.iter().zip(others) {
            for lane in 0..LANES {
                let sum = Lane { high: highs[lane], low: lows[lane], size: sizes[lane] };
                Lane { high: highs[lane], low: lows[lane], size: sizes[lane] } =
                    sum.plus::<FUSED>(bytemuck::cast(a[lane]), factor(b[lane]));
            }
        }
    }
    // Otherwise the compiler lets the way in which the lanes are joined decide how it packs them in the loop.
    let (highs, lows, sizes) = core::hint::black_box((highs, lows, sizes));
    let mut lanes: [_; LANES] =
        core::array::from_fn(|lane| Lane { high: highs[lane], low: lows[lane], size: sizes[lane] });
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = lanes[lane].joined(lanes[half + lane]);
        }
    }
    lanes[0].estimate()
}

/// Adds one term to each of some lines.
#[inline(always)]
fn across<T: Real + Into<f64>, const FUSED: bool>(
    a: &[T::Raw],
    b: &[T::Raw],
    (highs, lows, sizes): (&mut [f64], &mut [f64], &mut [T]),
    factor: impl Fn(T::Raw) -> T,
) {
    for ((((&a, &b), high), low), size) in a.iter().zip(b).zip(highs).zip(lows).zip(sizes) {
        let sum = Lane { high: *high, low: *low, size: *size }.plus::<FUSED>(bytemuck::cast(a), factor(b));
        (*high, *size) = (sum.high, sum.size);
        if Lane::<T>::IS_PAIR {
            *low = sum.low;
        }
    }
}
