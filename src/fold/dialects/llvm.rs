//! The float operations and intrinsics of MLIR's `llvm` dialect.

use super::arith;
use super::row::{Dialect, Row, Rule, Syntax, Widths, row, table};
use crate::ops::Operation::*;

pub(super) const DIALECT: Dialect = Dialect {
    rows: ROWS,
    constant: "llvm.mlir.constant",
    complex_constant: None,
    syntax: Syntax::Parenthesised,
    ..arith::DIALECT
};

const ROWS: &[Row] = &[
    table("llvm.fpext", Convert).casts(Widths::Wider),
    table("llvm.fptrunc", Convert).casts(Widths::Narrower),
    table("llvm.sitofp", FromSigned),
    table("llvm.uitofp", FromUnsigned),
    table("llvm.fptosi", ToSigned),
    table("llvm.fptoui", ToUnsigned),
    row("llvm.bitcast", Rule::Bitcast),
    row("llvm.fcmp", Rule::Compare),
    row("llvm.select", Rule::Select).takes_scalar(0),
    table("llvm.fadd", Add),
    table("llvm.fsub", Sub),
    table("llvm.fmul", Mul),
    table("llvm.fdiv", Div),
    table("llvm.frem", Fmod),
    table("llvm.fneg", Neg),
    table("llvm.intr.acos", Acos),
    table("llvm.intr.asin", Asin),
    table("llvm.intr.atan", Atan),
    table("llvm.intr.atan2", Atan2),
    table("llvm.intr.ceil", Ceil),
    table("llvm.intr.copysign", Copysign),
    table("llvm.intr.cos", Cos),
    table("llvm.intr.cosh", Cosh),
    table("llvm.intr.exp", Exp),
    table("llvm.intr.exp10", Exp10),
    table("llvm.intr.exp2", Exp2),
    table("llvm.intr.fabs", Abs),
    table("llvm.intr.floor", Floor),
    table("llvm.intr.fma", Fma),
    // It may be fused or not.
    table("llvm.intr.fmuladd", Fma),
    table("llvm.intr.ldexp", Scalbn).takes_scalar(1),
    table("llvm.intr.log", Log),
    table("llvm.intr.log10", Log10),
    table("llvm.intr.log2", Log2),
    table("llvm.intr.maximum", Maximum),
    table("llvm.intr.maxnum", Maxnum),
    table("llvm.intr.minimum", Minimum),
    table("llvm.intr.minnum", Minnum),
    table("llvm.intr.nearbyint", Roundeven),
    table("llvm.intr.pow", Pow),
    table("llvm.intr.powi", Powi).takes_scalar(1),
    table("llvm.intr.rint", Rint),
    table("llvm.intr.round", Round),
    table("llvm.intr.roundeven", Roundeven),
    table("llvm.intr.sin", Sin),
    table("llvm.intr.sinh", Sinh),
    table("llvm.intr.sqrt", Sqrt),
    table("llvm.intr.tan", Tan),
    table("llvm.intr.tanh", Tanh),
    table("llvm.intr.trunc", Trunc),
];
