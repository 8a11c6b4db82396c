//! TOSA's casts and element-wise operations. An operand's dimension of 1 is repeated to suit the result.

use super::integers::*;
use super::row::{Dialect, Row, Rule, Syntax, Undefined, less, row, table};
use super::stablehlo;
use crate::ops::Operation::*;
use crate::scalar::Predicate;

pub(super) const DIALECT: Dialect =
    Dialect { rows: ROWS, constant: "tosa.const", syntax: Syntax::Values, broadcasts: true, ..stablehlo::DIALECT };

const ROWS: &[Row] = &[
    row("tosa.cast", Rule::Cast).unless((|it| it[0].is_nan(), "a NaN has no integer")),
    row("tosa.identity", Rule::Reshape),
    row("tosa.select", Rule::Select),
    row("tosa.equal", Rule::Compare).comparing(Predicate::OrderedEqual),
    row("tosa.greater", Rule::Compare).comparing(Predicate::OrderedGreater),
    row("tosa.greater_equal", Rule::Compare).comparing(Predicate::OrderedGreaterOrEqual),
    table("tosa.abs", Abs),
    table("tosa.add", Add),
    table("tosa.ceil", Ceil),
    table("tosa.cos", Cos),
    table("tosa.erf", Erf),
    table("tosa.exp", Exp),
    table("tosa.floor", Floor),
    table("tosa.log", Log),
    table("tosa.maximum", Maximum),
    table("tosa.minimum", Minimum),
    table("tosa.mul", Mul).then_zeros(1),
    table("tosa.negate", Neg).then_zeros(2),
    table("tosa.pow", Pow).unless(POWER_OUTSIDE),
    table("tosa.reciprocal", Recip),
    table("tosa.rsqrt", Rsqrt),
    table("tosa.sigmoid", Logistic),
    table("tosa.sin", Sin),
    table("tosa.sub", Sub),
    table("tosa.tanh", Tanh),
    row("tosa.abs", ABS).never_wraps(),
    row("tosa.add", ADD).never_wraps(),
    row("tosa.arithmetic_right_shift", SHIFT_RIGHT_SIGNED),
    row("tosa.bitwise_and", AND),
    row("tosa.bitwise_not", NOT),
    row("tosa.bitwise_or", OR),
    row("tosa.bitwise_xor", XOR),
    row("tosa.clz", LEADING_ZEROS),
    row("tosa.intdiv", DIVIDE),
    row("tosa.logical_and", AND),
    row("tosa.logical_left_shift", SHIFT_LEFT),
    row("tosa.logical_not", NOT),
    row("tosa.logical_or", OR),
    row("tosa.logical_right_shift", SHIFT_RIGHT),
    row("tosa.logical_xor", XOR),
    row("tosa.maximum", MAXIMUM),
    row("tosa.minimum", MINIMUM),
    row("tosa.mul", MULTIPLY).then_zeros(1),
    row("tosa.negate", NEGATE).then_zeros(2).never_wraps(),
    row("tosa.sub", SUBTRACT).never_wraps(),
];

const POWER_OUTSIDE: Undefined = (
    |it| !it.iter().all(|x| x.is_finite()) || less(it[0], 0.0) || it[0].is_zero() && !less(0.0, it[1]),
    "TOSA's power needs finite operands, and a positive base or else zero with a positive exponent",
);
