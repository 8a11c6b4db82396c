//! What is printed reads back, and nothing shorter or nearer does.

use dashu_int::IBig;
use dashu_int::ops::UnsignedAbs;
use everyfloat::{Context, Flags, Float, Format, Rounded};
use proptest::prelude::*;

use crate::reference::{Model, OVERFLOW, Settings, Value, cases};
use crate::{decimal, split};

/// Whether the reference rounds `candidate` to `exact`, and not merely by saturating.
fn reads_back(format: Format, candidate: &Value, exact: &Value) -> bool {
    let model = Model::of(format);
    let below_range = |value: &Value| !model.zero && model.is_subnormal(value);
    // Below a format without zero, round as a format with a longer range would.
    let (model, shift) =
        if below_range(candidate) { (Model { exponent_bits: 4, bias: 8, ..model }, true) } else { (model, false) };
    let moved = |value: &Value| match value.clone() {
        Value::Finite { negative, mut magnitude } if shift => {
            magnitude.exponent += i64::from(format.bias()) - 4;
            Value::Finite { negative, magnitude }
        }
        other => other,
    };
    let target = if shift { model.build().expect("the format has room for a longer range") } else { format };
    let outcome = Settings::new(target).round(&moved(candidate));
    outcome.flags & OVERFLOW == 0 && model.decode(outcome.code).compare(&moved(exact)).is_some_and(|it| it.is_eq())
}

fn check(format: Format, code: u128) {
    let (value, exact) = (Float::from_bits(format, code), Model::of(format).decode(code));
    let text = value.to_string();
    let Rounded { value: back, flags } = Context::new(format).parse(&text).unwrap();
    if exact.is_nan() {
        return assert!(text == "NaN" && back.is_nan(), "{value:?}");
    }
    // A pseudo-denormal reads back as the normal code of its value.
    assert_eq!(back.to_bits(), Settings::new(format).round(&exact).code, "{value:?} as {text}");
    assert!(!flags.contains(Flags::OVERFLOW) && !flags.contains(Flags::INVALID), "{value:?} as {text}");
    let Value::Finite { negative, magnitude } = exact else { return };
    assert_eq!(text.starts_with('-'), negative);

    let exact = Value::Finite { negative: false, magnitude };
    let (digits, mut place) = split(&text);
    let mut digits = IBig::from(digits.unsigned_abs());
    while &digits % 10 == 0 {
        (digits, place) = (digits / 10, place + 1);
    }
    let works = |digits: &IBig, place| reads_back(format, &decimal(digits.clone(), place), &exact);
    assert!(works(&digits, place), "{value:?} as {text} does not read back");
    // The numbers that read back are an interval, so only the closest rivals need trying.
    if digits > IBig::from(9) {
        let shorter = &digits / 10;
        assert!(!works(&shorter, place + 1) && !works(&(shorter + 1), place + 1), "{value:?} as {text} is too long");
    }
    let against = |tenths: IBig, place: i64| exact.compare(&decimal(tenths, place - 1)).unwrap();
    let nearer_above = against(&digits * 10 + 5, place).is_ge() && works(&(&digits + 1), place);
    let (digits, place) = if digits.is_one() { (digits * 10, place - 1) } else { (digits, place) };
    let nearer_below = against(&digits * 10 - 5, place).is_lt() && works(&(&digits - 1), place);
    assert!(!nearer_above && !nearer_below, "{value:?} as {text} is not the nearest");
}

fn check_all(formats: impl IntoIterator<Item = Format>) {
    for format in formats {
        (0..1 << format.bits()).for_each(|code| check(format, code));
    }
}

#[test]
fn every_value_up_to_16_bits() {
    check_all(Format::ALL.iter().copied().filter(|format| format.bits() <= 16));
}

#[test]
fn every_value_from_17_to_19_bits() {
    check_all(Format::ALL.iter().copied().filter(|format| (17..=19).contains(&format.bits())));
}

#[test]
fn every_value_of_odd_formats() {
    check_all(cases::p3109(3..=8));
    for (exponent_bits, precision) in [(1, 1), (1, 3), (2, 1), (2, 2), (3, 1), (3, 3), (4, 1), (4, 2)] {
        for bias in [-9, -4, -3, -1, 0, 1, 2, 3, 4, 7, 20] {
            check_all(Model::variants(exponent_bits, precision, bias).filter_map(|model| model.build()));
        }
    }
}

#[test]
fn samples_of_any_format() {
    let values = cases::format(128).prop_flat_map(|format| (Just(format), cases::code(format)));
    // `reads_back` needs four exponent bits.
    let values = values.prop_filter("room", |(format, _)| format.has_zero() || format.precision() <= 124);
    cases::check(2000, values, |(format, code)| check(format, code));
}
