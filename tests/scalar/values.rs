//! Limits, classes and neighbours agree with the reference's reading of each code.

use std::cmp::Ordering::{self, Greater, Less};

use everyfloat::{Class, Float, Format};

use crate::reference::cases::{self, boundary_codes, check};
use crate::reference::{Model, Settings, Value, ones};

fn value(float: Float) -> Value {
    Model::of(float.format()).decode(float.to_bits())
}

fn assert_equal(float: Float, expected: &Value) {
    assert_eq!(value(float).compare(expected), Some(Ordering::Equal), "{float:?} is not {expected:?}");
}

fn check_limits(format: Format) {
    let model = Model::of(format);
    let smallest = model.lowest_binade() - if model.zero { model.fraction_bits.into() } else { 0 };
    assert_equal(format.smallest_positive(), &Value::dyadic(1, smallest));
    assert_equal(format.smallest_normal(), &Value::dyadic(1, model.lowest_binade()));
    assert_eq!(format.largest().to_bits(), model.largest_code(false), "{format}");
    assert_eq!(format.infinity().map(Float::to_bits), model.infinity_code(false), "{format}");
    assert_eq!(format.nan().map(Float::to_bits), model.nan_code(false, 0), "{format}");
    assert_eq!(
        [format.min_exponent(), format.max_exponent()].map(i64::from),
        [model.lowest_binade(), model.highest_binade()]
    );
}

fn check_code(format: Format, code: u128) {
    let float = Float::from_bits(format, code | !ones(format.bits()));
    assert_eq!(float.to_bits(), code, "excess bits are dropped");
    let exact = value(float);
    let class = match exact {
        Value::Nan { signalling: true, .. } => Class::SignallingNan,
        Value::Nan { .. } => Class::QuietNan,
        Value::Infinite { .. } => Class::Infinite,
        Value::Zero { .. } => Class::Zero,
        _ if Model::of(format).is_subnormal(&exact) => Class::Subnormal,
        _ => Class::Normal,
    };
    let infinite = class == Class::Infinite;
    assert_eq!(
        (
            float.class(),
            float.is_sign_negative(),
            float.is_nan(),
            float.is_zero(),
            float.is_infinite(),
            float.is_finite()
        ),
        (class, exact.is_negative(), exact.is_nan(), exact.is_zero(), infinite, !infinite && !exact.is_nan()),
        "{float:?}"
    );
    assert_eq!(u128::from(float.to_f32().to_bits()), Settings::new(Format::F32).round(&exact).code, "{float:?}");
    assert_eq!(u128::from(float.to_f64().to_bits()), Settings::new(Format::F64).round(&exact).code, "{float:?}");
    assert_eq!(float.decompose().is_some(), float.is_finite(), "{float:?}");
    if let Some((negative, significand, exponent)) = float.decompose() {
        let magnitude = dashu_int::IBig::from(significand);
        assert_equal(float, &Value::dyadic(if negative { -magnitude } else { magnitude }, exponent.into()));
    }
}

/// Finds the neighbour by search, among the codes of nearby ranks with either sign.
fn check_neighbours(format: Format, code: u128) {
    let (model, float) = (Model::of(format), Float::from_bits(format, code));
    let exact = value(float);
    let rank = match &exact {
        Value::Finite { magnitude, .. } => model.rank_of(magnitude),
        Value::Infinite { .. } => model.largest_rank(),
        _ => 0,
    };
    for (found, side) in [(float.checked_next_up(), Greater), (float.checked_next_down(), Less)] {
        let nearest = (rank.saturating_sub(2)..=rank.saturating_add(2).min(model.top_rank()))
            .flat_map(|rank| [false, true].map(|negative| model.decode(model.code(negative, rank))))
            .filter(|candidate| candidate.compare(&exact) == Some(side))
            .reduce(|best, candidate| if best.compare(&candidate) == Some(side) { candidate } else { best });
        assert_eq!(found.is_some(), nearest.is_some(), "{side:?} than {float:?}: {found:?}");
        if let (Some(found), Some(nearest)) = (found, nearest) {
            assert_equal(found, &nearest);
            if nearest.is_zero() {
                // IEEE 754 5.3.1: a step to zero keeps the sign.
                assert_eq!(Some(found.to_bits()), model.zero_code(exact.is_negative()), "{float:?}");
            }
        }
    }
}

fn check_format(format: Format, enumerate_up_to: u32) {
    check_limits(format);
    let codes = if format.bits() <= enumerate_up_to {
        (0..=ones(format.bits())).collect()
    } else {
        boundary_codes(format, format)
    };
    for code in codes {
        check_code(format, code);
        check_neighbours(format, code);
    }
}

#[test]
fn built_in_and_p3109_formats() {
    Format::ALL.iter().copied().chain(cases::p3109(3..=8)).for_each(|format| check_format(format, 16));
}

#[test]
fn every_kind_of_tiny_format() {
    for (exponent_bits, precision) in (1..=3).flat_map(|bits| (1..=3).map(move |precision| (bits, precision))) {
        Model::variants(exponent_bits, precision, 1)
            .filter_map(|model| model.build())
            .for_each(|format| check_format(format, 8));
    }
}

#[test]
fn users_formats() {
    check(600, cases::user_format(128), |format| check_format(format, 8));
}

#[test]
fn a_format_holds_another_when_no_value_is_lost() {
    check(3000, (cases::format(20), cases::format(8)), |(outer, inner)| {
        let survives = |code| {
            let before = Model::of(inner).decode(code);
            let after = Model::of(outer).decode(Settings::new(outer).round(&before).code);
            let same = before.compare(&after) == Some(Ordering::Equal) && before.is_negative() == after.is_negative();
            same || before.is_nan() && after.is_nan()
        };
        assert_eq!(outer.holds(inner), (0..=ones(inner.bits())).all(survives));
    });
}

#[test]
fn equality_is_of_format_and_bits() {
    assert_eq!(Float::from(f32::NAN), Float::from(f32::NAN));
    assert_ne!(Float::from(0.0_f32), Float::from(-0.0_f32));
    assert_ne!(Float::from(0.0_f32), Float::from(0.0_f64));
}
