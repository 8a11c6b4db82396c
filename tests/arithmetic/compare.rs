//! Comparing one case with the reference. Operations are fetched from the table, which tests its rows too.

use std::sync::LazyLock;

use everyfloat::{Float, Function, Operation, Operation as Op};

use crate::reference::arithmetic::{holds, ilogb, scalbn, signals, total_order};
use crate::reference::{INVALID, Model, Outcome, Settings};

pub const UNARY: [Op; 13] = [
    Op::Recip,
    Op::Convert,
    Op::Sqrt,
    Op::Rsqrt,
    Op::Neg,
    Op::Abs,
    Op::Floor,
    Op::Ceil,
    Op::Trunc,
    Op::Round,
    Op::Roundeven,
    Op::NextUp,
    Op::NextDown,
];
/// The binary operations whose result may need rounding in the operands' own format.
pub const ROUNDING: [Op; 7] = [Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Remainder, Op::Fmod, Op::Fdim];
/// The binary operations that choose among their operands' signs and magnitudes, or their neighbours.
pub const CHOOSING: [Op; 6] = [Op::Copysign, Op::Minimum, Op::Maximum, Op::Minnum, Op::Maxnum, Op::Nextafter];

pub fn library(operation: Operation, operands: &[Float], settings: &Settings) -> Outcome {
    let context = settings.context();
    let rounded = match (operation.function(), operands) {
        (Function::Unary(function), &[a]) => function(context, a),
        (Function::Binary(function), &[a, b]) => function(context, a, b),
        (Function::Ternary(function), &[a, b, c]) => function(context, a, b, c),
        _ => panic!("{operation} does not take {operands:?}"),
    };
    assert_eq!(rounded.value.format(), settings.format);
    rounded.into()
}

pub fn compare(operation: Operation, operands: &[Float], settings: &Settings) {
    let expected = settings.operate(operation.name(), operands);
    assert_eq!(library(operation, operands, settings), expected, "{operation} of {operands:?} with {settings:?}");
}

pub fn compare_scalbn(x: Float, power: i32, settings: &Settings) {
    let Function::Scale(function) = Op::Scalbn.function() else { panic!("scalbn does not scale") };
    let expected = settings.round(&scalbn(&settings.value(x), power.into()));
    let actual = Outcome::from(function(settings.context(), x, power));
    assert_eq!(actual, expected, "scalbn of {x:?} by {power} with {settings:?}");
}

pub fn compare_ilogb_and_frexp(x: Float, settings: &Settings) {
    let (Function::Exponent(exponent_of), Function::Split(split)) = (Op::Ilogb.function(), Op::Frexp.function()) else {
        panic!("ilogb or frexp has another signature");
    };
    let value = settings.value(x);
    assert_eq!(exponent_of(settings.context(), x).map(i64::from), ilogb(&value), "ilogb of {x:?} with {settings:?}");
    let (fraction, exponent) = split(settings.context(), x);
    let power = ilogb(&value).map_or(0, |binade| binade + 1);
    let expected = (settings.round(&scalbn(&value, -power)), power);
    assert_eq!((fraction.into(), exponent.into()), expected, "frexp of {x:?} with {settings:?}");
}

/// Each comparison, whether it signals on a quiet NaN, and its predicate.
static COMPARISONS: LazyLock<Vec<(Operation, bool, &str)>> = LazyLock::new(|| {
    let parts = |&operation: &Operation| {
        let rest = operation.name().strip_prefix("compare_")?;
        Some((operation, rest.starts_with("signalling_"), rest.trim_start_matches("signalling_")))
    };
    let all: Vec<_> = Operation::ALL.iter().filter_map(parts).collect();
    assert_eq!(all.len(), 32);
    all
});

/// Every predicate, quiet and signalling, and both orders on `Float`.
pub fn compare_orders(a: Float, b: Float, settings: &Settings) {
    let test = |operation: Operation| {
        let Function::Comparison(function) = operation.function() else { panic!("{operation} does not compare") };
        let result = function(settings.context(), a, b);
        (result.value, result.flags.bits())
    };
    let (x, y) = (settings.value(a), settings.value(b));
    let order = x.compare(&y);
    for &(operation, signalling, predicate) in COMPARISONS.iter() {
        let flags = if signalling && order.is_none() { INVALID } else { signals(&[&x, &y]) };
        assert_eq!(test(operation), (holds(predicate, order), flags), "{operation} of {a:?}, {b:?} with {settings:?}");
    }

    let [x, y] = [a, b].map(|operand| Model::of(operand.format()).decode(operand.to_bits()));
    assert_eq!(a.compare(b), x.compare(&y), "{a:?} against {b:?}");
    assert_eq!(a.total_cmp(b), total_order(&x, &y), "{a:?} against {b:?} in the total order");
    assert_eq!(test(Op::TotalOrder), (total_order(&x, &y).is_le(), 0), "total_order of {a:?}, {b:?}");
}
