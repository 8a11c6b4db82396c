//! The figures of a comparison: measuring them on a run of values, and adding them up.

use crate::format::Format;
use crate::vector::{VectorLevel, in_default_state, vectorized};

/// How the values of B differ from those of the reference A.
///
/// The signal, the noise and the largest error cover the places where both are finite.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Difference {
    /// How many real numbers were compared.
    pub values: u64,
    /// The largest `|a - b|`.
    pub largest_error: f64,
    /// Places where A is finite and not zero, and B is zero.
    pub flushed: u64,
    /// Places where A is finite, and beyond what B's format and scales can hold.
    pub saturated: u64,
    /// Places where one is infinite or NaN, and the other is not the same. All NaNs are the same.
    pub not_finite: u64,
    finite: u64,
    /// Whether a finite value of A is infinite or NaN in B.
    is_ruined: bool,
    signal: Energy,
    noise: Energy,
}

impl Difference {
    /// That of no values.
    pub const NONE: Self = Self {
        values: 0,
        largest_error: 0.0,
        flushed: 0,
        saturated: 0,
        not_finite: 0,
        finite: 0,
        is_ruined: false,
        signal: Energy::ZERO,
        noise: Energy::ZERO,
    };

    /// `10 log10(sum a^2 / sum (a - b)^2)`. It is infinite only for identical values. It is absent without finite
    /// values, if a finite value became infinite or NaN, and if the only differences are in values that are not finite.
    pub fn snr_db(&self) -> Option<f64> {
        let ratio = || if self.noise == Energy::ZERO { f64::INFINITY } else { 10.0 * (self.signal.0 - self.noise.0) };
        let is_misleading = self.is_ruined || self.not_finite > 0 && in_default_state(|| self.noise == Energy::ZERO);
        (self.finite > 0 && !is_misleading).then(|| in_default_state(ratio))
    }

    /// Whether every value is the same. The sign of zero does not count.
    pub fn is_identical(&self) -> bool {
        in_default_state(|| self.largest_error == 0.0) && self.not_finite == 0
    }

    /// That of the values of both.
    pub fn and(self, other: Self) -> Self {
        in_default_state(|| Self {
            values: self.values + other.values,
            largest_error: self.largest_error.max(other.largest_error),
            flushed: self.flushed + other.flushed,
            saturated: self.saturated + other.saturated,
            not_finite: self.not_finite + other.not_finite,
            finite: self.finite + other.finite,
            is_ruined: self.is_ruined || other.is_ruined,
            signal: self.signal.and(other.signal),
            noise: self.noise.and(other.noise),
        })
    }
}

/// The decimal logarithm of a sum of squares, which for doubles may itself lie outside their range.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Energy(f64);

impl Energy {
    const ZERO: Self = Self(f64::NEG_INFINITY);

    /// The energy of `values`, none of which is NaN, and their largest magnitude.
    #[inline(always)]
    fn of(values: &[f64]) -> (Self, f64) {
        const LANES: usize = 8;
        let (mut sums, mut peaks) = ([0.0; LANES], [0.0; LANES]);
        let (groups, tail) = values.as_chunks::<LANES>();
        let last: [f64; LANES] = std::array::from_fn(|lane| tail.get(lane).copied().unwrap_or(0.0));
        for groups in [groups, &[last]] {
            for group in groups {
                for lane in 0..LANES {
                    sums[lane] += group[lane] * group[lane];
                    peaks[lane] = if group[lane].abs() > peaks[lane] { group[lane].abs() } else { peaks[lane] };
                }
            }
        }
        let peak = peaks.into_iter().fold(0.0, f64::max);
        // Within these bounds no sum overflows, and a square that underflows is too small to count.
        if peak == 0.0 || (1e-100..1e100).contains(&peak) {
            return (Self(sums.iter().sum::<f64>().log10()), peak);
        }
        let relative: f64 = values.iter().map(|value| (value / peak) * (value / peak)).sum();
        (Self(relative.log10() + 2.0 * peak.log10()), peak)
    }

    fn and(self, other: Self) -> Self {
        let (low, high) = (self.0.min(other.0), self.0.max(other.0));
        Self(if Self(low) == Self::ZERO { high } else { high + (1.0 + 10_f64.powf(low - high)).log10() })
    }
}

/// A run of one tensor.
#[derive(Default)]
pub(in crate::checkpoint) struct Values {
    pub nearest: Vec<f64>,
    /// What each integer has beyond its nearest double. Empty for floats.
    pub rest: Vec<f64>,
}

impl Values {
    /// Reads little-endian integers of `size` bytes. `nearest` has room for them, and `rest` is empty.
    pub fn set_integers(&mut self, bytes: &[u8], size: usize, is_signed: bool) {
        for (nearest, bytes) in self.nearest.iter_mut().zip(bytes.chunks(size)) {
            let sign = if is_signed && bytes[size - 1] >= 0x80 { -1 } else { 0 };
            let integer = bytes.iter().rev().fold(sign, |high: i128, &byte| high << 8 | i128::from(byte));
            *nearest = integer as f64;
            self.rest.push((integer - *nearest as i128) as f64);
        }
    }
}

/// What the places of a run of B can hold.
pub(in crate::checkpoint) enum Range<'a> {
    Fixed {
        lowest: f64,
        largest: f64,
    },
    /// The `largest` element times each place's scale, which is its value over its element.
    Scaled {
        elements: &'a [f32],
        largest: f64,
    },
}

impl Range<'_> {
    pub fn of(format: Format) -> Self {
        let largest = format.largest().to_f64();
        Self::Fixed { lowest: if format.is_signed() { -largest } else { 0.0 }, largest }
    }
}

/// The same run of both tensors.
#[derive(Default)]
pub(in crate::checkpoint) struct Run {
    pub a: Values,
    pub b: Values,
    errors: Vec<f64>,
}

impl Run {
    /// Overwrites the values that are not finite.
    pub fn measure(&mut self, range: Range) -> Difference {
        let level = VectorLevel::best().token().unwrap_or(fearless_simd::Level::baseline());
        self.errors.resize(self.a.nearest.len(), 0.0);
        vectorized!(level, FUSED => self.measure_inline(range))
    }

    #[inline(always)]
    fn measure_inline(&mut self, range: Range) -> Difference {
        let (a, b, errors) = (&mut self.a.nearest, &mut self.b.nearest, &mut self.errors);
        let [lowest, highest] = match range {
            Range::Fixed { lowest, largest } => [lowest, largest],
            Range::Scaled { .. } => [f64::NEG_INFINITY, f64::INFINITY],
        };
        let (mut flushed, mut saturated, mut finite) = (0, 0, 0);
        for (&a, &b) in a.iter().zip(b.iter()) {
            flushed += u64::from(a.is_finite() & (a != 0.0) & (b == 0.0));
            saturated += u64::from(a.is_finite() & ((a < lowest) | (a > highest)));
            finite += u64::from(a.is_finite() & b.is_finite());
        }
        if let Range::Scaled { elements, largest } = range {
            for ((a, b), &element) in a.iter().zip(b.iter()).zip(elements) {
                saturated += u64::from(a.is_finite() & ((a * f64::from(element)).abs() > b.abs() * largest));
            }
        }

        let (values, mut not_finite, mut is_ruined) = (a.len() as u64, 0, false);
        if finite < values {
            for (a, b) in a.iter_mut().zip(b.iter_mut()).filter(|(a, b)| !(a.is_finite() && b.is_finite())) {
                not_finite += u64::from(a != b && !(a.is_nan() && b.is_nan()));
                is_ruined |= a.is_finite();
                (*a, *b) = (0.0, 0.0);
            }
        }

        for (error, (a, b)) in errors.iter_mut().zip(a.iter().zip(b.iter())) {
            *error = a - b;
        }
        errors.iter_mut().zip(&self.a.rest).for_each(|(error, rest)| *error += rest);
        errors.iter_mut().zip(&self.b.rest).for_each(|(error, rest)| *error -= rest);
        let (mut noise, largest_error) = Energy::of(errors);
        if largest_error.is_infinite() {
            // Half the difference of two doubles cannot overflow.
            errors.iter_mut().zip(a.iter().zip(b.iter())).for_each(|(error, (a, b))| *error = a / 2.0 - b / 2.0);
            noise = Energy(Energy::of(errors).0.0 + 4_f64.log10());
        }
        let signal = Energy::of(a).0;
        Difference { values, largest_error, flushed, saturated, not_finite, finite, is_ruined, signal, noise }
    }
}
