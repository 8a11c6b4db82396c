//! Elementary functions in `f64` lanes: an estimate, kept wherever its error cannot change the rounding.
//!
//! Rounding into a precision of p bits changes, in bits or flags, only at numbers of p + 1 bits. To nearest, once the
//! array is known to be inexact, a normal result changes only at the odd ones, which are the midpoints. That keeps the
//! many results that lie very near a value of the format, such as tanh of a large number.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask64x8, u64x8};

use super::functions::Family;
use super::tile::{ALL, LANES, Target, Tile, power_of_two, within};
use crate::format::{Format, Round};
use crate::ops::{Function, Operation};
use crate::scalar::{Context, Flags};

/// The error allowed for, in last places of an `f64`: at least 2^-37 of the estimate, or twice what `functions` makes.
const MARGIN: u64 = 1 << 16;

#[derive(Clone, Copy)]
pub(super) struct Estimate {
    operation: Operation,
    family: Family,
    pub target: Target,
    /// Half a last place of the target, in those of an `f64`.
    half: u64,
    is_to_nearest: bool,
    /// A common operand with an exact result, or else NaN, and the results for it and its negative.
    exact_at: f64,
    exact_results: [f64; 2],
}

impl Estimate {
    pub fn new(operation: Operation, source: Format, context: Context) -> Option<Self> {
        let Function::Unary(function) = operation.function() else { return None };
        if !Format::F32.holds(source) || !Format::F32.holds(context.format()) {
            return None;
        }
        let results = |operands: [f64; 2]| operands.map(|x| function(context, x.into()));
        let exact = [[0.0, -0.0], [1.0, 1.0]].into_iter().find_map(|operands| {
            let results = results(operands);
            results.iter().all(|it| it.flags.is_empty()).then(|| (operands[0], results.map(|it| it.value.to_f64())))
        });
        let (exact_at, exact_results) = exact.unwrap_or((f64::NAN, [0.0; 2]));
        Some(Self {
            operation,
            family: Family::of(operation),
            target: Target::new(context),
            half: 1 << (f64::MANTISSA_DIGITS - 1 - context.format().precision()),
            is_to_nearest: matches!(context.rounding(), Round::NearestEven | Round::NearestAway),
            exact_at,
            exact_results,
        })
    }

    /// Says whether an element that is not in doubt is inexact.
    #[inline(always)]
    pub fn run<S: Simd>(self, simd: S, tile: Tile) -> bool {
        let (target, mut inexact) = (self.target, false);
        let only_midpoints = self.is_to_nearest && tile.known.contains(Flags::INEXACT);
        let (offset, spacing) = if only_midpoints { (self.half, 2 * self.half) } else { (0, self.half) };
        // Just above the smallest normal value, the exact result may be tiny.
        let normal = [target.normal[0] * (1.0 + power_of_two(-30)), target.normal[1]];
        let ordinary = target.ordinary(tile.known);
        // The estimates go first, in a loop that is short enough for the processor to overlap its turns.
        let mut batch = [(f64x8::splat(simd, 0.0), mask64x8::splat(simd, false)); 4];
        for start in (0..tile.len).step_by(batch.len() * LANES) {
            for (group, slot) in batch.iter_mut().enumerate() {
                let (x, taken) = tile.operands[0].load(simd, start + group * LANES);
                *slot = (self.family.estimate(self.operation, x), taken);
            }
            for (group, &(mut estimate, taken)) in batch.iter().enumerate() {
                let (first, size) = (start + group * LANES, target.size(estimate));
                let mut sure = taken & within(size, normal) & !is_near(estimate, offset, spacing);
                if sure.all_true() {
                    inexact = true;
                } else {
                    sure |= taken & within(size, ordinary) & !is_near(estimate, 0, self.half);
                    inexact |= sure.any_true();
                    let x = tile.operands[0].load(simd, first).0;
                    let ([positive, negative], is_exact) = (self.exact_results, taken & x.simd_eq(self.exact_at));
                    let exact = x.is_sign_negative().select(f64x8::splat(simd, negative), f64x8::splat(simd, positive));
                    (estimate, sure) = (is_exact.select(exact, estimate), sure | is_exact);
                    if tile.known.contains(Flags::INVALID) {
                        sure |= taken & !estimate.simd_eq(estimate);
                    }
                    tile.doubts.mark(first, !sure.to_bitmask() & ALL);
                }
                target.stage.store(estimate, tile.results, first);
            }
        }
        inexact
    }
}

/// Whether an estimate's bits are within the margin of `offset` plus a multiple of `spacing`, a power of two.
#[inline(always)]
fn is_near<S: Simd>(estimate: f64x8<S>, offset: u64, spacing: u64) -> mask64x8<S> {
    ((estimate.bitcast::<u64x8<S>>() + (offset + MARGIN)) & (spacing - 2 * MARGIN)).simd_eq(0)
}
