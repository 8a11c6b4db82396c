//! A matrix unit's products on `f64` lanes: the steps of `adder.rs`, with a lane for each column.
//!
//! ```text
//! for each block:
//!     top = max(2^floor, power(a[k]) × power(b[k]), power(accumulator))      power(x) is 2^exponent, and 0 for zero
//!     sum = Σ trunc(a[k] × b[k] × 2^kept / top) + trunc(accumulator × 2^kept / top)
//!     accumulator = round(sum × top / 2^kept)
//! ```
//!
//! Under the conditions of [`Kernel::new`] every product and sum is exact, and infinities and NaNs pass through
//! the host's arithmetic as they do through the unit's.

use alloc::vec::Vec;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::adder::LATE_EXTRA_BITS;
use super::panel::{COLUMNS, EXPONENT_FIELD, Lines, ROWS, Tile};
use crate::array::collected;
use crate::error::Result;
use crate::format::{Format, Method, Round, Rule};
use crate::scalar::{Context, Flags, Float, Rounded};
use crate::vector::power_of_two;

/// Beyond the exponent of any product of `f32` values, and near enough to 0 that no scaling leaves the range of `f64`.
const FAR: i32 = 320;

/// A panel's factors and their powers, in whole steps, with each step's first part before its second.
pub(super) struct Factors<const WIDTH: usize> {
    values: Vec<[f64; WIDTH]>,
    powers: Vec<[f64; WIDTH]>,
}

#[derive(Clone, Copy)]
pub(super) struct Kernel(Rule);

impl Kernel {
    /// If `f32` holds every format, and the sum of a block fits in the 53 bits of an `f64`.
    pub fn new(rule: Rule, factors: [Format; 2]) -> Option<Self> {
        let extra = if matches!(rule.method, Method::Late | Method::LateHalves) { LATE_EXTRA_BITS } else { 0 };
        let sum_bits = rule.kept_bits + extra + 3 + rule.block.ilog2() as i32;
        let takes = factors.iter().chain(&rule.widen).chain([&rule.accumulator]).all(|&it| Format::F32.holds(it))
            && sum_bits <= 53
            && rule.floor.is_none_or(|floor| floor < FAR)
            && matches!(rule.rounding, Round::NearestEven | Round::TowardZero);
        takes.then_some(Self(rule))
    }

    /// The panel of lines that have `len` factors of `format`.
    pub fn factors<const WIDTH: usize>(
        &self,
        lines: &Lines,
        panel: usize,
        len: usize,
        format: Format,
    ) -> Result<Factors<WIDTH>> {
        let (rule, least) = (&self.0, power_of_two(self.0.least_exponent(format)));
        let mut order = Vec::from_iter(0..rule.step());
        order.sort_by_key(|&index| rule.is_in_second_part(index));
        let values = collected(len.next_multiple_of(rule.step()), |place| {
            let index = place / rule.step() * rule.step() + order[place % rule.step()];
            if index < len { lines.factors(panel, index) } else { [0.0; WIDTH] }
        })?;
        let power = |value: f64| match f64::from_bits(value.to_bits() & EXPONENT_FIELD) {
            0.0 | f64::INFINITY => 0.0,
            power => power.max(least),
        };
        Ok(Factors { powers: collected(values.len(), |index| values[index].map(power))?, values })
    }

    /// A value that `run` left, in the accumulator's format.
    #[inline]
    pub fn result(&self, value: f64) -> Rounded {
        let (format, nan) = (self.0.accumulator, || Float::from_code(self.0.accumulator, self.0.nan_code()));
        let value = if value.is_nan() { nan() } else { Context::new(format).convert(value.into()).value };
        Rounded { value, flags: Flags::NONE }
    }

    /// Takes the addends in `tile`, and leaves the results.
    pub fn run(&self, level: Level, a: &Factors<ROWS>, b: &Factors<COLUMNS>, tile: &mut Tile<f64>) {
        dispatch!(level, simd => {
            for first in (0..COLUMNS).step_by(lane_count(simd)) {
                Lanes { simd, rule: &self.0, a, b, first }.run(tile);
            }
        });
    }
}

fn lane_count<S: Simd>(_: S) -> usize {
    S::f64s::LEN
}

/// One vector's worth of a tile's columns.
struct Lanes<'a, S> {
    simd: S,
    rule: &'a Rule,
    a: &'a Factors<ROWS>,
    b: &'a Factors<COLUMNS>,
    first: usize,
}

type Rows<S> = [<S as Simd>::f64s; ROWS];

impl<S: Simd> Lanes<'_, S> {
    #[inline(always)]
    fn run(&self, tile: &mut Tile<f64>) {
        let (rule, zeros) = (self.rule, [self.splat(0.0); ROWS]);
        let mut sums = zeros;
        for row in 0..ROWS {
            sums[row] = self.load(&tile[row]);
        }
        for start in (0..self.a.values.len()).step_by(rule.step()) {
            if matches!(rule.method, Method::Late | Method::LateHalves) {
                sums = self.late(start, sums);
                continue;
            }
            let is_two_pass = rule.method == Method::TwoPass;
            let mut fused = if is_two_pass { zeros } else { sums };
            for start in (start..start + rule.step()).step_by(rule.block) {
                fused = self.aligned_sums::<false>(start, rule.block, fused).0;
                for sum in &mut fused {
                    *sum = self.round(*sum, rule.result_bits(), rule.rounding) + 0.0;
                }
            }
            if is_two_pass {
                // Rounding a sum to 53 bits and then to at most 24 gives what one rounding would.
                for row in 0..ROWS {
                    let bits = rule.accumulator.fraction_bits() as i32;
                    fused[row] = self.round(fused[row] + sums[row], bits, Round::NearestEven);
                }
            }
            sums = fused;
        }
        for row in 0..ROWS {
            sums[row].store_slice(&mut tile[row][self.first..][..S::f64s::LEN]);
        }
    }

    #[inline(always)]
    fn splat(&self, value: f64) -> S::f64s {
        S::f64s::splat(self.simd, value)
    }

    #[inline(always)]
    fn load(&self, columns: &[f64; COLUMNS]) -> S::f64s {
        S::f64s::from_slice(self.simd, &columns[self.first..][..S::f64s::LEN])
    }

    /// 2^`bits` / `power`, for a power of two.
    #[inline(always)]
    fn over(&self, bits: i32, power: S::f64s) -> S::f64s {
        S::f64s::from_bits(S::u64s::splat(self.simd, power_of_two(bits).to_bits() + 1_f64.to_bits()) - power.to_bits())
    }

    /// 2^exponent, as the accumulator's format would encode `value`. For infinity and NaN it is 2^`FAR`.
    #[inline(always)]
    fn power(&self, value: S::f64s) -> S::f64s {
        let least = power_of_two(self.rule.accumulator.min_exponent());
        S::f64s::from_bits(value.to_bits() & EXPONENT_FIELD).max(least).min(power_of_two(FAR))
    }

    /// As `power`, but 0 for zero.
    #[inline(always)]
    fn top(&self, value: S::f64s) -> S::f64s {
        value.simd_eq(0.0).select(self.splat(0.0), self.power(value))
    }

    /// Infinity in place of a value beyond the accumulator's binades.
    #[inline(always)]
    fn overflow(&self, value: S::f64s) -> S::f64s {
        let beyond = power_of_two(self.rule.accumulator.max_exponent() + 1);
        value.abs().simd_ge(beyond).select(value * f64::INFINITY, value)
    }

    /// Rounds to `bits` fraction bits in the accumulator's range.
    #[inline(always)]
    fn round(&self, value: S::f64s, bits: i32, rounding: Round) -> S::f64s {
        let power = self.power(value);
        let scaled = value * self.over(bits, power);
        let integer = if rounding == Round::TowardZero { scaled.trunc() } else { scaled.round_ties_even() };
        self.overflow(integer * (power * power_of_two(-bits)))
    }

    /// Rounds down to a multiple of `power` / 2^`bits`.
    #[inline(always)]
    fn floor(&self, value: S::f64s, bits: i32, power: S::f64s) -> S::f64s {
        (value * self.over(bits, power)).floor() * (power * power_of_two(-bits))
    }

    /// The sums of `others` and `len` products, each cut toward zero, and the powers that they were aligned by.
    #[inline(always)]
    fn aligned_sums<const OVERFLOWS: bool>(&self, start: usize, len: usize, others: Rows<S>) -> (Rows<S>, Rows<S>) {
        let (kept, floor) = (self.rule.kept_bits, power_of_two(self.rule.floor.unwrap_or(-FAR).max(-FAR)));
        let (mut tops, mut scales, mut sums) = (others, others, others);
        for row in 0..ROWS {
            tops[row] = self.top(others[row]).max(floor);
        }
        for (x, y) in self.a.powers[start..][..len].iter().zip(&self.b.powers[start..][..len]) {
            let y = self.load(y);
            for row in 0..ROWS {
                tops[row] = tops[row].max(y * x[row]);
            }
        }
        for row in 0..ROWS {
            scales[row] = self.over(kept, tops[row]);
            sums[row] = (others[row] * scales[row]).trunc();
        }
        for (x, y) in self.a.values[start..][..len].iter().zip(&self.b.values[start..][..len]) {
            let y = self.load(y);
            for row in 0..ROWS {
                let product = if OVERFLOWS { self.overflow(y * x[row]) } else { y * x[row] };
                sums[row] += (product * scales[row]).trunc();
            }
        }
        for row in 0..ROWS {
            sums[row] *= tops[row] * power_of_two(-kept);
        }
        (sums, tops)
    }

    #[inline(always)]
    fn late(&self, start: usize, mut accumulators: Rows<S>) -> Rows<S> {
        let (rule, kept, zeros) = (self.rule, self.rule.kept_bits, [self.splat(0.0); ROWS]);
        let has_halves = rule.method == Method::LateHalves;
        let (len, mut products, mut tops) = (rule.block >> u32::from(has_halves), zeros, zeros);
        for start in (start..start + rule.block).step_by(len) {
            let (sums, own_tops) = self.aligned_sums::<true>(start, len, zeros);
            for row in 0..ROWS {
                tops[row] = tops[row].max(own_tops[row]);
                products[row] = self.floor(products[row], kept, tops[row]) + self.floor(sums[row], kept, tops[row]);
            }
        }
        for row in 0..ROWS {
            let (mut addend, own_top) = (accumulators[row], self.top(accumulators[row]));
            let top = tops[row].max(own_top);
            if has_halves {
                addend = own_top.simd_lt(top * power_of_two(-kept - 1)).select(zeros[row], addend);
            }
            let sum = self.floor(products[row], kept + LATE_EXTRA_BITS, top) + self.floor(addend, kept, top) + 0.0;
            let sum = self.floor(sum, kept + LATE_EXTRA_BITS - 1, self.power(sum));
            accumulators[row] = self.round(sum, rule.result_bits(), rule.rounding);
        }
        accumulators
    }
}
