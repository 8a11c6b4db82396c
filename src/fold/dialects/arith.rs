//! MLIR's `arith`, `math` and `complex` dialects, which share their constants.

use alloc::format;

use super::row::{Dialect, Row, Rule, Syntax, Undefined, Widths, less, row, table};
use crate::fold::Declined;
use crate::fold::steps::{Step, Steps};
use crate::format::Format;
use crate::math::ComplexFloat;
use crate::ops::Operation::*;
use crate::scalar::{Class, Context, Float};

pub(super) const DIALECT: Dialect = Dialect {
    rows: ROWS,
    constant: "arith.constant",
    complex_constant: Some("complex.constant"),
    has_signed_integers: false,
    has_execution_modes: false,
    has_overloads: false,
    broadcasts: false,
    syntax: Syntax::Plain,
};

pub(super) const VECTOR: Dialect = Dialect { rows: &[table("vector.fma", Fma)], ..DIALECT };

const ROWS: &[Row] = &[
    table("arith.extf", Convert).casts(Widths::Wider),
    table("arith.truncf", Convert).casts(Widths::Narrower),
    table("arith.convertf", Convert).casts(Widths::Different),
    row("arith.flush_denormals", Rule::Formula(1, flush)),
    row("arith.scaling_extf", Rule::Formula(2, scaling_extend)).casts(Widths::Wider).takes_scalar(1),
    row("arith.scaling_truncf", Rule::Formula(2, scaling_truncate)).casts(Widths::Narrower).takes_scalar(1),
    row("arith.bitcast", Rule::Bitcast),
    row("arith.cmpf", Rule::Compare),
    row("arith.select", Rule::Select).takes_scalar(0),
    table("arith.sitofp", FromSigned),
    table("arith.uitofp", FromUnsigned),
    table("arith.fptosi", ToSigned),
    table("arith.fptoui", ToUnsigned),
    table("arith.addf", Add),
    table("arith.subf", Sub),
    table("arith.mulf", Mul),
    table("arith.divf", Div),
    table("arith.remf", Fmod),
    table("arith.negf", Neg),
    table("arith.minimumf", Minimum),
    table("arith.maximumf", Maximum),
    table("arith.minnumf", Minnum),
    table("arith.maxnumf", Maxnum),
    table("math.fma", Fma),
    table("math.sqrt", Sqrt),
    table("math.rsqrt", Rsqrt),
    table("math.absf", Abs),
    table("math.copysign", Copysign),
    table("math.floor", Floor),
    table("math.ceil", Ceil),
    table("math.trunc", Trunc),
    table("math.round", Round),
    table("math.roundeven", Roundeven),
    table("math.exp", Exp),
    table("math.exp2", Exp2),
    table("math.expm1", Expm1),
    table("math.log", Log),
    table("math.log2", Log2),
    table("math.log10", Log10),
    table("math.log1p", Log1p),
    table("math.powf", Pow),
    table("math.fpowi", Powi),
    table("math.sin", Sin),
    table("math.cos", Cos),
    table("math.tan", Tan),
    table("math.asin", Asin),
    table("math.acos", Acos),
    table("math.atan", Atan),
    table("math.atan2", Atan2),
    table("math.sinh", Sinh),
    table("math.cosh", Cosh),
    table("math.tanh", Tanh),
    table("math.asinh", Asinh),
    table("math.acosh", Acosh),
    table("math.atanh", Atanh),
    table("math.cbrt", Cbrt),
    table("math.erf", Erf),
    table("math.erfc", Erfc),
    row("math.sincos", Rule::Pair(Sin, Cos)),
    row("math.clampf", Rule::Formula(3, clamp)).unless(CROSSED_BOUNDS),
    row("math.isnan", Rule::Classify(Float::is_nan)),
    row("math.isinf", Rule::Classify(Float::is_infinite)),
    row("math.isfinite", Rule::Classify(Float::is_finite)),
    row("math.isnormal", Rule::Classify(|x| x.class() == Class::Normal)),
    row("complex.create", Rule::CreateComplex),
    row("complex.re", Rule::ComplexPart(0)),
    row("complex.im", Rule::ComplexPart(1)),
    row("complex.eq", Rule::ComplexEqual(true)),
    row("complex.neq", Rule::ComplexEqual(false)),
    table("complex.add", ComplexAdd),
    table("complex.sub", ComplexSub),
    table("complex.mul", ComplexMul).unless(COMPLEX_MUL),
    table("complex.div", ComplexDiv).unless(COMPLEX_DIV),
    table("complex.abs", ComplexAbs).unless(COMPLEX_ABS),
    table("complex.sqrt", ComplexSqrt).unless(COMPLEX_SPECIAL),
    table("complex.exp", ComplexExp).unless(COMPLEX_SPECIAL),
    table("complex.log", ComplexLog).unless(COMPLEX_SPECIAL),
    table("complex.neg", ComplexNeg),
    table("complex.conj", ComplexConj),
];

/// `arith.cmpf` with each predicate, in the order of `Predicate::ALL`.
pub(super) const COMPARISONS: [Row; 16] = [
    table("arith.cmpf false", CompareFalse),
    table("arith.cmpf oeq", CompareOeq),
    table("arith.cmpf ogt", CompareOgt),
    table("arith.cmpf oge", CompareOge),
    table("arith.cmpf olt", CompareOlt),
    table("arith.cmpf ole", CompareOle),
    table("arith.cmpf one", CompareOne),
    table("arith.cmpf ord", CompareOrd),
    table("arith.cmpf ueq", CompareUeq),
    table("arith.cmpf ugt", CompareUgt),
    table("arith.cmpf uge", CompareUge),
    table("arith.cmpf ult", CompareUlt),
    table("arith.cmpf ule", CompareUle),
    table("arith.cmpf une", CompareUne),
    table("arith.cmpf uno", CompareUno),
    table("arith.cmpf true", CompareTrue),
];

pub(super) const CROSSED_BOUNDS: Undefined = (|it| less(it[2], it[1]), "the lower bound is above the upper bound");

/// A subnormal becomes the zero of its sign. Any other value keeps its bits, a signalling NaN too.
fn flush(steps: &mut Steps, it: &[Float]) -> Step {
    if it[0].class() == Class::Subnormal { steps.apply(Copysign, &[0.0.into(), it[0]]) } else { Ok(it[0]) }
}

fn clamp(steps: &mut Steps, it: &[Float]) -> Step {
    let capped = steps.apply(Minimum, &[it[0], it[2]])?;
    steps.apply(Maximum, &[capped, it[1]])
}

/// The scale in the wide format of a scaling cast, where it may overflow or underflow.
fn widened_scale(steps: &mut Steps, wide: Context, scale: Float) -> Step {
    if !Context::new(Format::F8E8M0FNU).convert(scale).flags.is_empty() {
        return Err(Declined::no_value(format!("the scale {scale} is not exactly an f8E8M0FNU value")));
    }
    steps.apply_in(wide, Convert, &[scale])
}

fn scaling_extend(steps: &mut Steps, it: &[Float]) -> Step {
    let factors = [steps.apply(Convert, &it[..1])?, widened_scale(steps, steps.context, it[1])?];
    steps.apply(Mul, &factors)
}

/// The rounding mode applies to the last step alone.
fn scaling_truncate(steps: &mut Steps, it: &[Float]) -> Step {
    let wide = Context::new(it[0].format());
    let scale = widened_scale(steps, wide, it[1])?;
    let quotient = steps.apply_in(wide, Div, &[it[0], scale])?;
    steps.apply(Convert, &[quotient])
}

// MLIR lowers complex arithmetic to plain formulas, where the table follows C and rounds once. The two may differ in
// their last digits, but a fold must not change a sign, or whether a part is zero, infinite or NaN.

const LOWERING_DIFFERS: &str = "MLIR's lowering gives another sign, zero, infinity or NaN than the exact result has";
pub(super) const COMPLEX_MUL: Undefined = (product_differs, LOWERING_DIFFERS);
pub(super) const COMPLEX_DIV: Undefined = (quotient_differs, LOWERING_DIFFERS);
pub(super) const COMPLEX_ABS: Undefined = (magnitude_differs, LOWERING_DIFFERS);
pub(super) const COMPLEX_SPECIAL: Undefined =
    (|it| !it.iter().all(|part| part.is_finite()), "lowerings do not follow C on an infinite or NaN part");

fn differ(exact: ComplexFloat, [re, im]: [Float; 2]) -> bool {
    let kind = |x: Float| (!x.is_nan()).then(|| (x.is_sign_negative(), x.is_zero(), x.is_infinite()));
    kind(exact.re) != kind(re) || kind(exact.im) != kind(im)
}

fn operands(it: &[Float]) -> (Context, ComplexFloat, ComplexFloat) {
    (Context::new(it[0].format()), ComplexFloat { re: it[0], im: it[1] }, ComplexFloat { re: it[2], im: it[3] })
}

fn product_differs(it: &[Float]) -> bool {
    let (context, z, w) = operands(it);
    let mul = |x, y| context.mul(x, y).value;
    let lowered = [context.sub(mul(z.re, w.re), mul(z.im, w.im)), context.add(mul(z.im, w.re), mul(z.re, w.im))];
    differ(context.complex_mul(z, w).value, lowered.map(|part| part.value))
}

/// Smith's formula, which divides through by the larger part of the divisor.
fn quotient_differs(it: &[Float]) -> bool {
    let (context, z, w) = operands(it);
    let turned = less(context.abs(w.re).value, context.abs(w.im).value);
    let (large, small) = if turned { (w.im, w.re) } else { (w.re, w.im) };
    let scaled = |x| context.mul(x, context.div(small, large).value).value;
    let numerators = match turned {
        true => [context.add(scaled(z.re), z.im), context.sub(scaled(z.im), z.re)],
        false => [context.add(z.re, scaled(z.im)), context.sub(z.im, scaled(z.re))],
    };
    let denominator = context.add(large, scaled(small)).value;
    differ(context.complex_div(z, w).value, numerators.map(|part| context.div(part.value, denominator).value))
}

/// The larger part times √(1 + ratio²), or the smaller part if that is NaN.
fn magnitude_differs(it: &[Float]) -> bool {
    let context = Context::new(it[0].format());
    let [re, im] = [it[0], it[1]].map(|part| context.abs(part).value);
    let (large, small) = (context.maximum(re, im).value, context.minimum(re, im).value);
    let ratio = context.div(small, large).value;
    let root = context.sqrt(context.add(context.mul(ratio, ratio).value, 1.0_f32.into()).value).value;
    let lowered = Some(context.mul(large, root).value).filter(|it| !it.is_nan()).unwrap_or(small);
    let exact = context.hypot(re, im).value;
    differ(ComplexFloat { re: exact, im: exact }, [lowered; 2])
}
