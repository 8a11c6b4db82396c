//! StableHLO, and the CHLO operations that JAX and TensorFlow emit beside it.

use alloc::format;

use super::arith::{COMPLEX_ABS, COMPLEX_DIV, COMPLEX_MUL, COMPLEX_SPECIAL};
use super::integers::*;
use super::row::{Dialect, Row, Rule, Spelling, Syntax, Widths, row, table};
use super::shader::sign;
use crate::fold::steps::{Step, Steps};
use crate::fold::{Declined, DeclinedKind};
use crate::format::{Format, NanEncoding, Parity};
use crate::ops::Operation::*;
use crate::scalar::{Context, Float, Subnormals};

pub(super) const DIALECT: Dialect = Dialect {
    rows: ROWS,
    constant: "stablehlo.constant",
    complex_constant: None,
    has_signed_integers: true,
    has_execution_modes: false,
    has_overloads: true,
    broadcasts: false,
    syntax: Syntax::Plain,
};

const ROWS: &[Row] = &[
    row("stablehlo.iota", Rule::Iota),
    row("stablehlo.broadcast_in_dim", Rule::Broadcast),
    row("stablehlo.reshape", Rule::Reshape),
    row("stablehlo.transpose", Rule::Transpose),
    row("stablehlo.slice", Rule::Slice),
    row("stablehlo.dynamic_slice", Rule::DynamicSlice),
    row("stablehlo.reverse", Rule::Reverse),
    row("stablehlo.concatenate", Rule::Concatenate),
    row("stablehlo.pad", Rule::Pad),
    row("stablehlo.reduce", Rule::Reduce),
    row("stablehlo.dot_general", Rule::DotGeneral),
    row("stablehlo.convert", Rule::ConvertAny),
    row("stablehlo.bitcast_convert", Rule::Bitcast).casts(Widths::Different),
    row("stablehlo.reduce_precision", Rule::Formula(1, reduce_precision)),
    row("stablehlo.compare", Rule::Compare),
    row("stablehlo.select", Rule::Select).takes_scalar(0),
    row("stablehlo.clamp", Rule::Formula(3, clamp)).takes_scalar(0).takes_scalar(2),
    row("stablehlo.sign", Rule::Formula(1, sign)),
    row("stablehlo.is_finite", Rule::Classify(Float::is_finite)),
    table("stablehlo.abs", Abs),
    table("stablehlo.add", Add),
    table("stablehlo.atan2", Atan2),
    table("stablehlo.cbrt", Cbrt),
    table("stablehlo.ceil", Ceil),
    table("stablehlo.cosine", Cos),
    table("stablehlo.divide", Div),
    table("stablehlo.exponential", Exp),
    table("stablehlo.exponential_minus_one", Expm1),
    table("stablehlo.floor", Floor),
    table("stablehlo.log", Log),
    table("stablehlo.log_plus_one", Log1p),
    table("stablehlo.logistic", Logistic),
    table("stablehlo.maximum", Maximum),
    table("stablehlo.minimum", Minimum),
    table("stablehlo.multiply", Mul),
    table("stablehlo.negate", Neg),
    table("stablehlo.power", Pow),
    table("stablehlo.remainder", Fmod),
    table("stablehlo.round_nearest_afz", Round),
    table("stablehlo.round_nearest_even", Roundeven),
    table("stablehlo.rsqrt", Rsqrt),
    table("stablehlo.sine", Sin),
    table("stablehlo.sqrt", Sqrt),
    table("stablehlo.subtract", Sub),
    table("stablehlo.tan", Tan),
    table("stablehlo.tanh", Tanh),
    row("stablehlo.complex", Rule::CreateComplex),
    row("stablehlo.real", Rule::Formula(1, |_, it| Ok(it[0]))),
    row("stablehlo.imag", Rule::Formula(1, |steps, _| steps.apply(Convert, &[0.0.into()]))),
    table("chlo.acos", Acos),
    table("chlo.acosh", Acosh),
    table("chlo.asin", Asin),
    table("chlo.asinh", Asinh),
    table("chlo.atan", Atan),
    table("chlo.atanh", Atanh),
    table("chlo.cosh", Cosh),
    table("chlo.erf", Erf),
    table("chlo.erfc", Erfc),
    table("chlo.next_after", Nextafter),
    table("chlo.sinh", Sinh),
    table("chlo.tan", Tan),
    row("chlo.square", Rule::Formula(1, |steps, it| steps.apply(Mul, &[it[0], it[0]]))),
    row("chlo.is_inf", Rule::Classify(Float::is_infinite)),
    row("chlo.is_neg_inf", Rule::Classify(|x| x.is_infinite() && x.is_sign_negative())),
    row("chlo.is_pos_inf", Rule::Classify(|x| x.is_infinite() && !x.is_sign_negative())),
    table("chlo.conj", ComplexConj),
    // A name may have a row for integers,
    row("stablehlo.abs", ABS),
    row("stablehlo.add", ADD),
    row("stablehlo.and", AND),
    row("stablehlo.count_leading_zeros", LEADING_ZEROS),
    row("stablehlo.divide", DIVIDE),
    row("stablehlo.maximum", MAXIMUM),
    row("stablehlo.minimum", MINIMUM),
    row("stablehlo.multiply", MULTIPLY),
    row("stablehlo.negate", NEGATE),
    row("stablehlo.not", NOT),
    row("stablehlo.or", OR),
    row("stablehlo.popcnt", COUNT_ONES),
    row("stablehlo.power", POWER),
    row("stablehlo.remainder", REMAINDER),
    row("stablehlo.shift_left", SHIFT_LEFT),
    row("stablehlo.shift_right_arithmetic", SHIFT_RIGHT_SIGNED),
    row("stablehlo.shift_right_logical", SHIFT_RIGHT),
    row("stablehlo.sign", SIGN),
    row("stablehlo.subtract", SUBTRACT),
    row("stablehlo.xor", XOR),
    row("stablehlo.clamp", CLAMP).takes_scalar(0).takes_scalar(2),
    row("chlo.square", Rule::Integer(1, |[a, ..], _| Some(a.wrapping_mul(a)))),
    // and a last one for complex operands.
    table("stablehlo.abs", ComplexAbs).spelt(Spelling::Function).unless(COMPLEX_ABS),
    table("stablehlo.add", ComplexAdd),
    table("stablehlo.divide", ComplexDiv).unless(COMPLEX_DIV),
    table("stablehlo.exponential", ComplexExp).unless(COMPLEX_SPECIAL),
    table("stablehlo.log", ComplexLog).unless(COMPLEX_SPECIAL),
    table("stablehlo.multiply", ComplexMul).unless(COMPLEX_MUL),
    table("stablehlo.negate", ComplexNeg),
    table("stablehlo.sqrt", ComplexSqrt).unless(COMPLEX_SPECIAL),
    table("stablehlo.subtract", ComplexSub),
    row("stablehlo.real", Rule::ComplexPart(0)),
    row("stablehlo.imag", Rule::ComplexPart(1)),
];

/// The bounds stand on either side of the value, and the upper one wins.
fn clamp(steps: &mut Steps, it: &[Float]) -> Step {
    let raised = steps.apply(Maximum, &[it[1], it[0]])?;
    steps.apply(Minimum, &[raised, it[2]])
}

/// Rounds into a format like IEEE 754's and back. With fewer exponent bits than the operand's, that has no subnormals.
fn reduce_precision(steps: &mut Steps, it: &[Float]) -> Step {
    let (x, wide) = (it[0], it[0].format());
    let missing = || Declined::new(DeclinedKind::Mismatch, "it needs its bits of exponent and of mantissa".into());
    let (exponent_bits, mantissa_bits) = steps.attributes.precision.ok_or_else(missing)?;
    let (exponent_bits, precision) =
        (exponent_bits.min(wide.exponent_bits()), mantissa_bits.min(wide.precision() - 1) + 1);
    if (exponent_bits, precision) == (wide.exponent_bits(), wide.precision()) || (x.is_nan() && precision > 1) {
        return Ok(x);
    }
    // A tie goes to the even code, which matters where there is no mantissa.
    let like_ieee = |exponent_bits, precision| Format::builder(exponent_bits, precision).parity(Parity::Code);
    let narrow =
        like_ieee(exponent_bits, precision).nan(if precision > 1 { NanEncoding::Ieee } else { NanEncoding::None });
    let (Ok(narrow), true) = (narrow.try_build(), wide.nan_encoding() == NanEncoding::Ieee && !x.is_nan()) else {
        return Err(Declined::no_value(format!("StableHLO does not say how {x} in {wide} loses these bits")));
    };
    let subnormals = if exponent_bits < wide.exponent_bits() { Subnormals::FlushResults } else { Subnormals::Keep };
    let reduced = steps.apply_in(Context::new(narrow).with_subnormals(subnormals), Convert, &[x])?;
    steps.apply(Convert, &[reduced])
}
