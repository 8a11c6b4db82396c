//! Single cases, worked out from the rules, each guarding against a fault that libraries have had.
//! They bind the reference as well as the library.

use everyfloat::{Float, Format as F, Overflow, Round, Subnormals, Tininess};

use crate::reference::{Outcome, Settings, Value};

#[track_caller]
fn expect(from: F, input: u128, settings: Settings, code: u128, flags: u8) {
    let expected = Outcome { code, flags };
    assert_eq!(settings.convert(from, input), expected, "the reference");
    assert_eq!(Outcome::from(settings.context().convert(Float::from_bits(from, input))), expected, "the library");
}

fn to(format: F) -> Settings {
    Settings::new(format)
}

fn rounding(format: F, round: Round) -> Settings {
    Settings { round, ..to(format) }
}

fn saturating(format: F) -> Settings {
    Settings { overflow: Overflow::Saturate, ..to(format) }
}

#[test]
fn the_tie_below_the_nan_code_is_not_an_overflow() {
    expect(F::F32, 0x43E8_0000, to(F::F8E4M3FN), 0x7E, 0x01);
}

#[test]
fn overflow_without_infinity_is_nan_or_the_largest() {
    expect(F::F32, 0x43E8_8000, to(F::F8E4M3FN), 0x7F, 0x05);
    expect(F::F32, 0xC3E8_8000, to(F::F8E4M3FN), 0xFF, 0x05);
    expect(F::F32, 0x43E8_8000, saturating(F::F8E4M3FN), 0x7E, 0x05);
    expect(F::F32, 0x43E0_0001, rounding(F::F8E4M3FN, Round::Odd), 0x7E, 0x05);
    expect(F::F32, 0x4400_0000, rounding(F::F8E4M3FN, Round::TowardZero), 0x7E, 0x05);
}

#[test]
fn a_carry_does_not_run_past_the_largest() {
    expect(F::F32, 0x43F2_8000, to(F::F8E4M3FN), 0x7F, 0x05);
    expect(F::F32, 0x4772_3000, to(F::F8E5M2), 0x7C, 0x05);
}

#[test]
fn infinity_that_does_not_stay_infinite_is_invalid() {
    let keep = |format| Settings { overflow: Overflow::SaturateKeepInf, ..to(format) };
    expect(F::F32, 0x7F80_0000, saturating(F::F8E4M3FNUZ), 0x7F, 0x10);
    expect(F::F32, 0x7F80_0000, saturating(F::F8E5M2), 0x7B, 0x10);
    expect(F::F32, 0x7F80_0000, keep(F::F8E5M2), 0x7C, 0x00);
    expect(F::F32, 0xFF80_0000, keep(F::F8E4M3FN), 0xFF, 0x10);
    expect(F::F32, 0xFF80_0000, to(F::F4E2M1FN), 0xF, 0x10);
}

#[test]
fn a_tiny_negative_does_not_become_the_nan_code() {
    expect(F::F32, 0xB3D6_BF95, to(F::F8E4M3FNUZ), 0x00, 0x03);
    expect(F::F32, 0x8000_0000, to(F::F8E4M3FNUZ), 0x00, 0x00);
}

#[test]
fn f64_is_rounded_once() {
    expect(F::F64, 0x3FF0_0200_0000_1000, to(F::F16), 0x3C01, 0x01);
    expect(F::F64, 0x3FF0_1000_0000_1000, to(F::BF16), 0x3F81, 0x01);
    expect(F::F64, 0xC07A_FFFF_FFFF_FFFF, to(F::F8E4M3FN), 0xFD, 0x01);
}

#[test]
fn ties_follow_the_mode() {
    expect(F::F16, 0x4880, to(F::F8E5M2), 0x48, 0x01);
    expect(F::F32, 0x3F80_1000, rounding(F::TF32, Round::NearestAway), 0x1_FC01, 0x01);
}

#[test]
fn a_tie_with_one_bit_of_precision_follows_the_formats_parity() {
    expect(F::F32, 0x3FC0_0000, to(F::F8E8M0FNU), 0x80, 0x01);
    expect(F::F32, 0x4040_0000, to(F::F8E8M0FNU), 0x81, 0x01);
    let by_code = "binary8p1se".parse().unwrap();
    expect(F::F32, 0x3FC0_0000, to(by_code), 0x40, 0x01);
    expect(F::F32, 0x4040_0000, to(by_code), 0x42, 0x01);
}

#[test]
fn tininess_is_judged_with_an_unbounded_exponent() {
    let before = |format| Settings { tininess: Tininess::BeforeRounding, ..to(format) };
    expect(F::F32, 0x387F_E000, to(F::F16), 0x0400, 0x03);
    expect(F::F32, 0x387F_F000, to(F::F16), 0x0400, 0x01);
    expect(F::F32, 0x387F_F000, before(F::F16), 0x0400, 0x03);
    expect(F::F32, 0x0030_0000, to(F::F8E8M0FNU), 0x00, 0x01);
    expect(F::F32, 0x0030_0000, before(F::F8E8M0FNU), 0x00, 0x03);
}

#[test]
fn flushing_keeps_the_sign_and_only_results_raise_flags() {
    let flushing = |subnormals| Settings { subnormals, ..to(F::F16) };
    expect(F::F16, 0x8001, flushing(Subnormals::FlushInputs), 0x8000, 0x00);
    expect(F::F16, 0x8001, flushing(Subnormals::FlushResults), 0x8000, 0x03);
    expect(F::F32, 0x387F_E000, flushing(Subnormals::FlushResults), 0x0000, 0x03);
    expect(F::F32, 0x387F_F000, flushing(Subnormals::FlushResults), 0x0400, 0x01);
}

#[test]
fn unsigned_formats_lack_negatives_and_perhaps_zero() {
    expect(F::F32, 0xC000_0000, to(F::F8E8M0FNU), 0xFF, 0x10);
    expect(F::F32, 0x0000_0000, to(F::F8E8M0FNU), 0xFF, 0x10);
    expect(F::F32, 0xC000_0000, saturating(F::F8E8M0FNU), 0x00, 0x10);
    expect(F::F32, 0x8000_0000, to(F::F8E5M3FNU), 0x00, 0x00);
    expect(F::F32, 0x8000_0001, to(F::F8E5M3FNU), 0xFF, 0x10);
}

#[test]
fn the_ends_of_the_scale_format_widen_to_a_subnormal_and_nan() {
    expect(F::F8E8M0FNU, 0x00, to(F::F32), 0x0040_0000, 0x00);
    expect(F::F8E8M0FNU, 0xFF, to(F::F32), 0x7FC0_0000, 0x00);
}

#[test]
fn nans_keep_what_the_target_has_room_for() {
    expect(F::F32, 0x7FC0_0000, to(F::F4E2M1FN), 0x7, 0x10);
    expect(F::F32, 0xFFC0_0000, to(F::F4E2M1FN), 0x7, 0x10);
    expect(F::F32, 0xFFA0_2001, to(F::F16), 0xFF01, 0x10);
    expect(F::F32, 0x7F80_0001, to(F::BF16), 0x7FC0, 0x10);
    expect(F::F32, 0x7F80_0001, to(F::F32), 0x7FC0_0001, 0x10);
    expect(F::F8E4M3FN, 0xFF, to(F::F32), 0xFFC0_0000, 0x00);
    expect(F::F8E4M3FNUZ, 0x80, to(F::F32), 0x7FC0_0000, 0x00);
}

#[test]
fn odd_encodings_of_f80() {
    let (unnormal, pseudo_infinity, pseudo_denormal) = (0x3FFF_2000_0000_0000_0000, 0xFFFF << 64, 1 << 63);
    expect(F::F80, unnormal, to(F::F32), 0x7FE0_0000, 0x10);
    expect(F::F80, pseudo_infinity, to(F::F32), 0xFFC0_0000, 0x10);
    expect(F::F80, pseudo_denormal, to(F::F80), 0x0001_8000_0000_0000_0000, 0x00);
}

#[test]
fn the_reference_rounds_rationals_as_the_processor_divides() {
    for (numerator, denominator) in (1..200_u16).flat_map(|a| (1..200_u16).map(move |b| (a, b))) {
        for exponent in [0, -1070] {
            let exact = Value::rational(numerator, denominator, exponent);
            let scale = if exponent == 0 { 1.0 } else { f64::from_bits(16) };
            let quotient = f64::from(numerator) * scale / f64::from(denominator);
            assert_eq!(to(F::F64).round(&exact).code, quotient.to_bits().into(), "{exact:?}");
        }
    }
}
