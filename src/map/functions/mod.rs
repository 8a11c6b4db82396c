//! The kernels of elementary and complex functions: an estimate with a bound on its error, and a rounding test.
//!
//! Each function is written once, over a `Number` that is one double for `f32` lanes and a pair for `f64` lanes. Errors are
//! relative, and are counted in ε, which is 2^-41 in the first and 2^-69 in the second. About one element in 10,000 then
//! fails the test, and goes to the scalar operation.

#![allow(clippy::neg_cmp_op_on_partial_ord, reason = "a negated comparison also takes NaN")]

mod complex;
mod exponential;
mod number;
#[cfg(test)]
mod tests;
mod trigonometric;

use fearless_simd::Level;

use self::exponential::{LOG2_10, LOG2_E, LOG10_E};
use self::number::Number;
use self::trigonometric::ONE_OVER_PI;
use super::arithmetic::Kernels;
use super::kernel::{Constants, Kernel, Lane, WRONG, kernel};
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
            Sinh | Cosh => $family!(|k, x, _| sinh_or_cosh(x, k.switches[0])),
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
            Erf | Erfc => $family!(|k, x, _| erf(x, k.switches[0])),
            Sin | Cos | Sinpi | Cospi => $family!(|k, x, _| sine(x, k.factor, if k.switches[0] { 0.5 } else { 0.0 })),
            Tan | Tanpi => $family!(|k, x, _| tangent(x, k.factor)),
            Asin | Acos | Asinpi | Acospi => $family!(|k, x, _| asin(x, k.switches[0], k.factor)),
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
    Constants { factor, switches: [matches!(operation, Cosh | Erfc | Cos | Cospi | Acos | Acospi), false], ..constants }
}

/// The kernel of `operation` in lanes of `T`. Pairs of doubles beat the scalar operation only with a fused multiply-add.
pub(super) fn kernels<T: Lane>(operation: Operation, constants: Constants, level: Level) -> Option<Kernels> {
    /// Evaluates an expression with `N` as the numbers for these lanes. Without those, it gives the second expression.
    macro_rules! with_numbers {
        ($number:ident => $value:expr, $otherwise:expr) => {
            if !T::IS_DOUBLE {
                type $number = Number<false, FUSED>;
                $value
            } else if FUSED {
                type $number = Number<true, FUSED>;
                $value
            } else {
                $otherwise
            }
        };
    }
    macro_rules! real {
        (|$k:pat_param, $x:pat_param, $y:pat_param| $name:ident($($argument:expr),+)) => {
            Some(kernel!(<T::Raw, T::Raw, 1> |$k, [x, y, _]| {
                let ($x, $y) = (T::read(x).wide(), T::read(y).wide());
                let (value, note) = with_numbers!(N => N::$name($($argument),+).lane::<T>(), (T::of(1.0), WRONG));
                (value.raw(), note)
            }) as Kernel)
        };
    }
    macro_rules! complex {
        (|$z:pat_param, $w:pat_param| $name:ident($($argument:expr),+)) => {
            Some((|level, _: &Constants, work: super::kernel::Work| vectorized!(level, FUSED => {
                work.each_pair::<T>(#[inline(always)] |$z, $w| with_numbers!(N => {
                    let [re, im] = N::$name($($argument),+);
                    [re.lane(), im.lane()]
                }, [(T::of(1.0), WRONG); 2]))
            })) as Kernel)
        };
    }
    let kernel = match operation {
        _ if T::IS_DOUBLE && !vectorized!(level, FUSED => FUSED) => None,
        Operation::ComplexMul => complex!(|z, w| complex_mul(z, w)),
        Operation::ComplexDiv => complex!(|z, w| complex_div(z, w)),
        Operation::ComplexSqrt => complex!(|z, _| complex_sqrt(z)),
        Operation::ComplexExp => complex!(|z, _| complex_exp(z)),
        Operation::ComplexLog => complex!(|z, _| complex_log(z)),
        Operation::ComplexAbs => Some(kernel!(<[T::Raw; 2], T::Raw, 1> |_, [[re, im], ..]| {
            let (re, im) = (T::read(re).wide(), T::read(im).wide());
            let (value, note) = with_numbers!(N => N::hypot(re, im).doubted(re.is_nan() | im.is_nan()).lane::<T>(), (T::of(1.0), WRONG));
            (value.raw(), note)
        }) as Kernel),
        _ => with_families!(real, operation),
    };
    Some(Kernels::noted(kernel?, constants_of(operation, constants)))
}
