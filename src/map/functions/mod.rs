//! The kernels of elementary and complex functions: an estimate with a bound on its error, and a rounding test.
//!
//! Each function is written once, over a `Number` that is one double for `f32` lanes and a pair for `f64` lanes. Errors are
//! relative, and are counted in ε, which is 2^-41 in the first and 2^-69 in the second. About one element in 10,000 then
//! fails the test, and goes to the scalar operation.

#![allow(clippy::neg_cmp_op_on_partial_ord, reason = "a negated comparison also takes NaN")]

mod complex;
mod exponential;
pub(super) mod limits;
mod number;
pub(super) mod rounding;
#[cfg(test)]
mod tests;
mod trigonometric;

use core::array;

use fearless_simd::Level;

use self::exponential::{LOG2_10, LOG2_E, LOG10_E};
use self::number::{Estimate, Number};
use self::trigonometric::ONE_OVER_PI;
use super::arithmetic::{Kernels, Nature};
use super::kernel::{Constants, Kernel, Lane, STEP, Work, switch};
use super::load::FARTHEST;
use crate::ops::Operation;
use crate::vector::vectorized;

/// Calls a macro with each family of real functions: its operations, and its estimate from constants and operands.
macro_rules! with_families {
    ($family:ident, $operation:expr) => {{
        use Operation::*;
        match $operation {
            Exp | Exp2 | Exp10 => $family!(|k, x, _| exp(x, k.factor)),
            Expm1 => $family!(|_, x, _| expm1(x)),
            Logistic => $family!(|_, x, _| logistic(x)),
            Sinh | Cosh => $family!(|k, x, _| sinh_or_cosh(x, k.switches[0] != 0)),
            Tanh => $family!(|_, x, _| tanh(x)),
            Log | Log2 | Log10 => $family!(|k, x, _| log(x, k.factor)),
            Log1p => $family!(|_, x, _| log1p(x)),
            Asinh => $family!(|_, x, _| asinh(x)),
            Acosh => $family!(|_, x, _| acosh(x)),
            Atanh => $family!(|_, x, _| atanh(x)),
            Cbrt => $family!(|_, x, _| cbrt(x)),
            Rsqrt => $family!(|_, x, _| rsqrt(x)),
            Pow | Powi => $family!(|k, x, y| pow(x, y, k.factor[0])),
            Hypot => $family!(|_, x, y| hypot(x, y)),
            Erf => $family!(|_, x, _| erf(x, false)),
            Erfc => $family!(|_, x, _| erf(x, true)),
            Sin | Cos | Sinpi | Cospi => {
                $family!(|k, x, _| sine(x, k.factor, if k.switches[0] != 0 { 0.5 } else { 0.0 }))
            }
            Tan | Tanpi => $family!(|k, x, _| tangent(x, k.factor)),
            Asin | Acos | Asinpi | Acospi => $family!(|k, x, _| asin(x, k.switches[0] != 0, k.factor)),
            Atan | Atanpi => $family!(|k, x, _| atan(x, k.factor)),
            Atan2 | Atan2pi => $family!(|k, y, x| atan2(y, x, k.factor)),
            _ => None,
        }
    }};
}
#[cfg(test)]
use with_families;

/// What tells `operation` from the others of its family.
fn constants_of(operation: Operation, constants: Constants) -> Constants {
    use Operation::*;
    let factor = match operation {
        Exp | Log2 => LOG2_E,
        Exp10 => LOG2_10,
        Log10 => LOG10_E,
        Sin | Cos | Tan | Asinpi | Acospi | Atanpi | Atan2pi => ONE_OVER_PI,
        Pow => [f64::NAN; 2],
        Powi => [FARTHEST as f64, 0.0],
        _ => [1.0, 0.0],
    };
    Constants {
        factor,
        switches: [
            matches!(operation, Cosh | Cos | Cospi | Acos | Acospi),
            constants.rounding == crate::format::Round::Down,
        ]
        .map(switch),
        ..constants
    }
}

/// The kernel of `operation` in lanes of `T`. Pairs of doubles beat the scalar operation only with a fused multiply-add.
pub(super) fn kernels<T: Lane>(operation: Operation, constants: Constants, level: Level) -> Option<Kernels> {
    /// Makes a kernel from the codes in an operand and in a result, and from their estimates.
    macro_rules! estimating {
        (<$taken:literal, $given:literal> |$k:pat_param, $x:pat_param, $y:pat_param| $number:ident => $estimates:expr) => {
            Some((|level, &$k: &Constants, work: Work| vectorized!(level, FUSED => if !T::IS_DOUBLE {
                type $number = Number<false, FUSED>;
                each::<T, $taken, $given, false, FUSED>(work, #[inline(always)] |$x, $y| $estimates)
            } else if FUSED {
                type $number = Number<true, FUSED>;
                each::<T, $taken, $given, true, FUSED>(work, #[inline(always)] |$x, $y| $estimates)
            } else {
                unreachable!("the kernel is not chosen")
            })) as Kernel)
        };
    }
    macro_rules! real {
        (|$k:pat_param, $x:pat_param, $y:pat_param| $name:ident($($argument:expr),+)) => {
            estimating!(<1, 1> |$k, [$x], [$y]| N => [N::$name($($argument),+)])
        };
    }
    let kernel = match operation {
        _ if T::IS_DOUBLE && !vectorized!(level, FUSED => FUSED) => None,
        Operation::ComplexMul => estimating!(<2, 2> |k, z, w| N => N::complex_mul(z, w, k.switches[1])),
        Operation::ComplexDiv => estimating!(<2, 2> |k, z, w| N => N::complex_div(z, w, k.switches[1])),
        Operation::ComplexSqrt => estimating!(<2, 2> |_, z, _| N => N::complex_sqrt(z)),
        Operation::ComplexExp => estimating!(<2, 2> |_, z, _| N => N::complex_exp(z)),
        Operation::ComplexLog => estimating!(<2, 2> |_, z, _| N => N::complex_log(z)),
        Operation::ComplexAbs => {
            estimating!(<2, 1> |_, [re, im], _| N => [N::hypot(re, im).doubted(re.is_nan() | im.is_nan())])
        }
        _ => with_families!(real, operation),
    };
    Some(Kernels::noted(Nature::Estimated, kernel?, constants_of(operation, constants)))
}

/// Leaves the estimates for each element, which has `TAKEN` lanes in an operand and `GIVEN` in the result.
///
/// The rounding test is a pass of its own, since the processor overlaps the turns of a shorter loop better.
#[inline(always)]
fn each<T: Lane, const TAKEN: usize, const GIVEN: usize, const PAIR: bool, const FUSED: bool>(
    work: Work,
    estimate: impl Fn([f64; TAKEN], [f64; TAKEN]) -> [Estimate<PAIR, FUSED>; GIVEN],
) -> u32 {
    let (len, third) = (work.notes.len() / GIVEN / STEP * STEP, work.estimates.len() / 3);
    let operand =
        |index: usize| &bytemuck::cast_slice::<u8, T::Raw>(work.operands[index]).as_chunks::<TAKEN>().0[..len];
    let mut parts = work.estimates.chunks_exact_mut(third).map(|part| &mut part.as_chunks_mut::<GIVEN>().0[..len]);
    let [Some(highs), Some(lows), Some(errors)] = [parts.next(), parts.next(), parts.next()] else {
        unreachable!("there are three")
    };
    let (first, second) = (operand(0), operand(1));
    if TAKEN == 1 {
        for index in 0..len {
            let lane = |operand: &[[T::Raw; TAKEN]]| [T::read(operand[index][0]).wide(); TAKEN];
            let Estimate { value, error } = estimate(lane(first), lane(second))[0];
            (highs[index][0], errors[index][0]) = (value.high, error);
            if PAIR {
                lows[index][0] = value.low;
            }
        }
        return 0;
    }
    // The compiler makes vector code only if the parts of complex numbers lie in planes of their own.
    const PLANE: usize = 128;
    let (mut x, mut y, mut found) = ([[0.0; PLANE]; TAKEN], [[0.0; PLANE]; TAKEN], [[[0.0; PLANE]; GIVEN]; 3]);
    for start in (0..len).step_by(PLANE) {
        let count = PLANE.min(len - start);
        for (planes, operand) in [(&mut x, first), (&mut y, second)] {
            for (lane, parts) in operand[start..][..count].iter().enumerate() {
                for part in 0..TAKEN {
                    planes[part][lane] = T::read(parts[part]).wide();
                }
            }
        }
        for lane in 0..count {
            let estimates = estimate(array::from_fn(|part| x[part][lane]), array::from_fn(|part| y[part][lane]));
            for part in 0..GIVEN {
                let Estimate { value, error } = estimates[part];
                [found[0][part][lane], found[1][part][lane], found[2][part][lane]] = [value.high, error, value.low];
            }
        }
        for (planes, all) in found.iter().zip([&mut *highs, &mut *errors, &mut *lows]).take(2 + usize::from(PAIR)) {
            for (lane, parts) in all[start..][..count].iter_mut().enumerate() {
                for part in 0..GIVEN {
                    parts[part] = planes[part][lane];
                }
            }
        }
    }
    0
}
