//! Each estimate is within the error that its comment derives. `f128` results, which only balls decide, are the measure.

use super::number::Estimate;
use super::rounding::{Enclosure, estimates};
use super::word::Word;
use crate::format::Format;
use crate::scalar::{Context, Float};

const QUAD: Context = Context::new(Format::F128);

/// Operands of 60 bits: the ends of pieces and points between them in several binades, numbers near 1, and far ones.
fn operands() -> impl Iterator<Item = Float> + Clone {
    const FORMAT: Format = Format::builder(4, 60).build();
    (0..6000_u64).map(|index| {
        let random =
            (index + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29).wrapping_mul(0xD6E8_FEB8_6659_FD93);
        let (fraction, choice) = (random >> 5, (random % 31) as i32);
        let (fraction, binade) = match index % 8 {
            0 => (fraction >> 51 << 51, choice % 8 - 3),
            1 => (fraction | ((1 << 51) - 1), choice % 8 - 3),
            2 => (fraction >> (2 * choice).min(58), 0),
            3 => (((1 << 59) - 1) ^ (fraction >> (2 * choice).min(58)), -1),
            4 => (fraction, choice * choice * if index & 8 == 0 { 1 } else { -1 }),
            _ => (fraction, choice % 14 - 7),
        };
        let code = u128::from(index & 16 != 0) << 63 | 7 << 59 | u128::from(fraction);
        let x = Float::from_bits(FORMAT, code);
        Context::new(Format::builder(12, 60).build()).scalbn(x, binade).value
    })
}

fn operand<W: Word>(x: Float) -> Estimate<W> {
    let Estimate { negative, significand, binade } = Context::new(Format::F64).wide_operand(x).unwrap();
    Estimate { negative, significand: W::leading(significand), binade }
}

/// In units of ε.
fn error<W: Word>(Enclosure { estimate, lost_bits: lost }: Enclosure<W>, exact: Float) -> f64 {
    // Next to 1 and 2 an estimate may be a stand-in, and past the range there is no measure.
    let is_beside = |whole: f32| QUAD.sub(QUAD.abs(exact).value, whole.into()).value.to_f64().abs() < 1e-18;
    if is_beside(1.0) || is_beside(2.0) || estimate.binade.abs() > 16000 {
        return 0.0;
    }
    assert!(estimate.significand.has_top_bit());
    let size = QUAD.scalbn(QUAD.from_unsigned(estimate.significand.widen()).value, estimate.binade - 127).value;
    let ratio = QUAD.div(if estimate.negative { QUAD.neg(size).value } else { size }, exact).value;
    QUAD.scalbn(QUAD.sub(ratio, 1.0_f32.into()).value, (W::ACCURACY - lost) as i32).value.to_f64().abs()
}

/// Takes the errors of the narrow and the wide estimate, where they gave one. The u may add ε/2.
fn check(name: &str, bound: f64, errors: impl Iterator<Item = [Option<f64>; 2]>) {
    let errors: alloc::vec::Vec<_> = errors.collect();
    for word in 0..2 {
        let errors = errors.iter().filter_map(|pair| pair[word]);
        assert!(errors.clone().count() > 1000, "{name} gives up too often");
        // `abs` has made a NaN positive, and the total order puts that last.
        let worst = errors.max_by(f64::total_cmp).unwrap();
        assert!(worst <= bound + 0.5, "{name} is off by {worst}ε in word {word}");
    }
}

/// The errors of both estimates of a function, each over 2^(the bits that it says it loses).
macro_rules! errors {
    ($name:ident($($x:ident),+)) => {{
        let (exact, (narrow, wide)) = (QUAD.$name($($x),+).value, estimates!($name));
        [narrow($(operand($x)),+).map(|it| error(it.into(), exact)), wide($(operand($x)),+).map(|it| error(it.into(), exact))]
    }};
}

#[test]
fn functions_of_one_operand_are_within_their_bounds() {
    macro_rules! rows {
        ($($bound:literal: $($name:ident)+;)+) => {
            $($(check(stringify!($name), $bound, operands().map(|x| errors!($name(x))));)+)+
        };
    }
    rows! {
        1.0: exp exp2 exp10 logistic cosh acos acospi erf;
        1.4: sin cos sinpi cospi cbrt;
        1.6: atan atanpi;
        2.0: log log2 log10 log1p asinh acosh atanh;
        2.1: tanh;
        2.2: asin asinpi sinh;
        2.8: expm1 tan tanpi erfc;
    }
}

#[test]
fn functions_of_two_operands_are_within_their_bounds() {
    let pairs = || operands().zip(operands().step_by(7).cycle());
    check("atan2", 1.0, pairs().map(|(y, x)| errors!(atan2(y, x))));
    check("atan2pi", 1.0, pairs().map(|(y, x)| errors!(atan2pi(y, x))));
    check("hypot", 0.0, pairs().map(|(x, y)| errors!(hypot(x, y))));
    check("pow", 3.0, pairs().map(|(x, y)| errors!(pow(x, y))));
}
