//! Arithmetic in `f64` lanes, in any rounding mode.
//!
//! ```text
//! nearest, error = the operation in f64, and the sign of what that lost, by an error-free transformation
//! truncated      = nearest, or the value before it if the error points toward zero
//! result         = truncated with a sticky last bit, which the cast then rounds as it would the exact result
//! ```
//!
//! Into `f64` itself, the result is `nearest`, or `truncated` and a step away from zero if the mode asks for one.
//! Operands must be zero or moderate, so that no step overflows or meets a subnormal.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, i64x8, mask64x8, u32x16};

use super::tile::{ALL, LANES, Target, Tile, power_of_two, within};
use crate::format::{Format, Round, low_bits};
use crate::ops::{Kernel, Operation};
use crate::scalar::{Context, Flags, Subnormals};
use crate::vector::round_to_odd;

/// The magnitudes of operands for an operation that rounds.
pub(super) const MODERATE: [f64; 2] = [power_of_two(-300), power_of_two(300)];

#[derive(Clone, Copy)]
pub(super) struct Arithmetic {
    operation: Operation,
    pub target: Target,
    /// Whether the product of the first two operands always fits an `f64`.
    has_exact_product: bool,
    /// How to round the exact result into `f64`, unless `nearest` is right.
    rounding: Option<Round>,
    /// An ordinary result is inexact if it has any of these bits.
    excess_bits: i64,
    /// Adding this rounds a tiny size to the target's subnormals. Where those are in doubt, it is NaN.
    subnormal_anchor: f64,
    /// Whether a zero needs the scalar operation: for its sign, or as the target lacks it.
    doubts_zero: bool,
}

impl Arithmetic {
    pub fn new(operation: Operation, formats: &[Format], context: Context) -> Option<Self> {
        let (format, double) = (context.format(), Format::F64);
        let spare = double.precision().checked_sub(format.precision()).filter(|_| double.holds(format))?;
        let has_exact_product = formats.iter().take(2).map(|it| it.precision()).sum::<u32>() <= double.precision();
        let rounding = match context.rounding() {
            _ if operation == Operation::Fma && !has_exact_product => return None,
            _ if operation.kernel() == Some(Kernel::Exact) => None,
            _ if operation == Operation::Mul && has_exact_product => None,
            _ if spare >= 2 => Some(Round::Odd),
            Round::NearestEven if format == double => None,
            mode if format == double && mode != Round::NearestAway => Some(mode),
            _ => return None,
        };
        let sums = matches!(operation, Operation::Add | Operation::Sub | Operation::Fma);
        let has_subnormals = format.has_zero() && context.subnormals() == Subnormals::Keep;
        let anchor = format.smallest_normal().to_f64() * (1_u64 << spare) as f64;
        Some(Self {
            operation,
            target: Target::new(context),
            has_exact_product,
            rounding,
            excess_bits: low_bits(spare) as i64,
            subnormal_anchor: if has_subnormals { anchor } else { f64::NAN },
            doubts_zero: !format.has_zero() || (sums && context.rounding() == Round::Down),
        })
    }

    /// Says whether an element that is not in doubt is inexact.
    #[inline(always)]
    pub fn run<S: Simd>(self, simd: S, tile: Tile) -> bool {
        let (target, arity, mut inexact) = (self.target, self.operation.arity(), tile.known.contains(Flags::INEXACT));
        let ordinary = target.ordinary(tile.known);
        // The whole of the target's range may lie below the stage's normal values, and then no size is just tiny.
        let tiny = [target.reach[0], target.normal[0].min(target.normal[1])];
        for first in (0..tile.len).step_by(LANES) {
            let (a, mut taken) = tile.operands[0].load(simd, first);
            let mut others = [a; 2];
            if arity > 1 {
                let (b, is_taken) = tile.operands[1].load(simd, first);
                (others[0], taken) = (b, taken & is_taken);
            }
            if arity > 2 {
                let (c, is_taken) = tile.operands[2].load(simd, first);
                (others[1], taken) = (c, taken & is_taken);
            }
            let (nearest, error) = self.operate(a, others[0], others[1]);
            let lost = !error.simd_eq(0.0);
            let result = if let Some(mode) = self.rounding { round(mode, nearest, error, lost) } else { nearest };
            target.stage.store(result, tile.results, first);

            let size = target.size(result);
            let mut sure = (taken & within(size, ordinary)).to_bitmask();
            if sure != ALL {
                let on_grid = (size + self.subnormal_anchor - self.subnormal_anchor).simd_eq(size);
                let mut exact = on_grid & within(size, tiny);
                if !self.doubts_zero {
                    exact |= size.simd_eq(0.0);
                }
                sure |= (taken & exact).to_bitmask();
                tile.doubts.mark(first, !sure & ALL);
            }
            if !inexact {
                inexact =
                    sure & (lost | !(result.bitcast::<i64x8<S>>() & self.excess_bits).simd_eq(0)).to_bitmask() != 0;
            }
        }
        inexact
    }

    /// The result to nearest, and a value with the sign of the exact result minus that.
    #[inline(always)]
    fn operate<S: Simd>(&self, a: f64x8<S>, b: f64x8<S>, c: f64x8<S>) -> (f64x8<S>, f64x8<S>) {
        let exact = match self.operation {
            Operation::Add => return two_sum(a, b),
            Operation::Sub => return two_sum(a, -b),
            Operation::Fma => return two_sum(a * b, c),
            Operation::Mul if self.has_exact_product => a * b,
            Operation::Mul => return (a * b, excess(a, b, a * b)),
            Operation::Div => return (a / b, excess(a / b, b, a) * -b),
            Operation::Sqrt => return (a.sqrt(), -excess(a.sqrt(), a.sqrt(), a)),
            Operation::Convert => a,
            Operation::Neg => -a,
            Operation::Abs => a.abs(),
            Operation::Copysign => a.copysign(b),
            // A NaN goes to the scalar operation, so these pairs differ in nothing.
            Operation::Minimum | Operation::Minnum => is_below(a, b).select(a, b),
            Operation::Maximum | Operation::Maxnum => is_below(a, b).select(b, a),
            Operation::Floor => a.floor().copysign(a),
            Operation::Ceil => a.ceil().copysign(a),
            Operation::Trunc => a.trunc().copysign(a),
            Operation::Round => a.round().copysign(a),
            Operation::Roundeven => a.round_ties_even().copysign(a),
            _ => unreachable!("the table gives this operation no such kernel"),
        };
        (exact, f64x8::splat(a.simd, 0.0))
    }
}

/// Rounds `nearest` + `error` by a mode other than the two to nearest.
#[inline(always)]
fn round<S: Simd>(mode: Round, nearest: f64x8<S>, error: f64x8<S>, lost: mask64x8<S>) -> f64x8<S> {
    let bits: i64x8<S> = nearest.bitcast();
    let truncated = bits + ((bits ^ error.bitcast::<i64x8<S>>()).simd_lt(0) & lost).to_vector();
    let away = match mode {
        Round::Odd => {
            // Halves of lanes have a minimum on every level.
            let one: u32x16<S> = i64x8::splat(bits.simd, 1).bitcast();
            return round_to_odd((lost.to_vector().bitcast(), truncated.bitcast()), one).bitcast();
        }
        Round::Up => lost & nearest.simd_gt(0.0),
        Round::Down => lost & nearest.simd_lt(0.0),
        _ => return truncated.bitcast(),
    };
    (truncated - away.to_vector()).bitcast()
}

/// `a < b`, with -0 below +0.
#[inline(always)]
fn is_below<S: Simd>(a: f64x8<S>, b: f64x8<S>) -> mask64x8<S> {
    a.simd_lt(b) | (a.simd_eq(b) & a.is_sign_negative())
}

/// Knuth's sum and its exact error.
#[inline(always)]
fn two_sum<S: Simd>(a: f64x8<S>, b: f64x8<S>) -> (f64x8<S>, f64x8<S>) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

/// `a` × `b` - `near`, with the right sign, where `near` is within a few last places of the product.
#[inline(always)]
fn excess<S: Simd>(a: f64x8<S>, b: f64x8<S>, near: f64x8<S>) -> f64x8<S> {
    #[cfg(target_arch = "x86_64")]
    let fuses = a.simd.level().as_avx2().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    let fuses = cfg!(target_arch = "aarch64");
    if fuses {
        return a.mul_sub_precise(b, near);
    }
    // Dekker's product and its exact error.
    let ((a_high, a_low), (b_high, b_low), product) = (halves(a), halves(b), a * b);
    (product - near) + (a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low)
}

/// Veltkamp's split into two parts of 26 bits.
#[inline(always)]
fn halves<S: Simd>(value: f64x8<S>) -> (f64x8<S>, f64x8<S>) {
    let scaled = value * f64::from((1 << 27) + 1);
    let high = scaled - (scaled - value);
    (high, value - high)
}
