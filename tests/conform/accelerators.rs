//! Faults planted in models of block quantizers and of stochastic rounders, which compute in the host's doubles.

use everyfloat::conform::{Cause, Checker, Report};
use everyfloat::{Format, Operation, Round, ScaledFormat};

use crate::assert_named;

const E2M1: [f64; 8] = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];

/// Checks an MXFP4 quantizer of bf16 that has the faults with these names.
fn quantizer(faults: &[&str]) -> Report {
    let has = |fault: &str| faults.contains(&fault);
    let checker = Checker::of_quantizer(Format::BF16, ScaledFormat::MXFP4, Round::NearestEven, 1.0).unwrap();
    checker.with_count(1500).check(|codes| {
        let values = Vec::from_iter(codes.iter().map(|&code| f64::from(f32::from_bits((code as u32) << 16))));
        let seen = &values[usize::from(has("skips the first"))..if has("sees half") { 16 } else { 32 }];
        if seen.iter().any(|value| !value.is_finite()) {
            return [&[0xFF][..], &[0; 32]].concat()[..].into();
        }
        let amax = seen.iter().map(|&it| if has("signed amax") { it } else { it.abs() }).fold(0.0, f64::max);
        let exponent = match () {
            () if has("ceil") => amax.log2().ceil() - 2.0,
            () if has("rceil") => (amax / 6.0).log2().ceil(),
            () if has("even") => (amax / 1.75).log2().floor() - 1.0,
            () => amax.log2().floor() - if has("no emax") { 0.0 } else { 2.0 },
        }
        .clamp(-127.0, 127.0);
        let element = |value: &f64| {
            let size = (value.abs() / exponent.exp2()).min(6.0);
            let low = E2M1.iter().rposition(|&it| it <= size).unwrap();
            let rest = E2M1.get(low + 1).map_or(0.0, |high| (size - E2M1[low]) / (high - E2M1[low]));
            let tie_goes_up = has("ties away") || low % 2 == 1 && !has("ties down");
            let code = low + usize::from((rest > 0.5 || rest == 0.5 && tie_goes_up) && !has("truncates"));
            let code = if code == 1 && has("flushes") { 0 } else { code };
            code as u128 | u128::from(value.is_sign_negative() && !(code == 0 && has("one zero"))) << 3
        };
        let scale = (exponent + if has("bias 128") { 128.0 } else { 127.0 }).min(254.0) as u128;
        everyfloat::conform::Answer::from(&Vec::from_iter([scale].into_iter().chain(values.iter().map(element)))[..])
    })
}

const OF_SCALES: [(&str, Cause, &str); 8] = [
    ("ceil", Cause::ScaleRule, "rule ceil"),
    ("rceil", Cause::ScaleRule, "rule rceil"),
    ("even", Cause::ScaleRule, "rule even"),
    ("no emax", Cause::ScaleOffset, "off by +2"),
    ("bias 128", Cause::ScaleOffset, "off by +1"),
    ("signed amax", Cause::Amax, "negative values"),
    ("skips the first", Cause::Amax, "value 1 "),
    ("sees half", Cause::Amax, "first 16"),
];

const OF_ELEMENTS: [(&str, Cause, &str); 5] = [
    ("ties away", Cause::Rounding, "nearest-away"),
    ("truncates", Cause::Rounding, "toward-zero"),
    ("ties down", Cause::TieRule, "ties toward zero"),
    ("flushes", Cause::Subnormals, "once rounded"),
    ("one zero", Cause::SignOfZero, "sign of zero"),
];

#[test]
fn faults_of_a_quantizer_are_named_alone_and_in_pairs() {
    assert!(quantizer(&[]).passed(), "{}", quantizer(&[]));
    for (fault, cause, phrase) in OF_SCALES.into_iter().chain(OF_ELEMENTS) {
        assert_named(&quantizer(&[fault]), &[cause], phrase);
    }
    for (first, second) in OF_SCALES.into_iter().zip(OF_ELEMENTS.into_iter().cycle()) {
        let report = quantizer(&[first.0, second.0]);
        [first.2, second.2].into_iter().for_each(|phrase| assert_named(&report, &[first.1, second.1], phrase));
    }
}

/// Checks a rounder of f32 into bf16 by 8 random bits. `is_away` gets the 16 bits that are cut off, those, and the sign.
fn rounder(is_away: impl Fn(u32, u32, bool) -> bool) -> Report {
    let checker = Checker::new(Operation::Convert, Format::F32, Format::BF16).with_random_bits(8).unwrap();
    checker.with_count(6000).check(|codes| {
        let (bits, value) = (codes[0] as u32, f32::from_bits(codes[0] as u32));
        let is_away = bits & 0xFFFF != 0 && is_away(bits & 0xFFFF, codes[1] as u32, value < 0.0);
        if value.is_nan() { 0x7FC0 } else { (bits >> 16) + u32::from(is_away) }
    })
}

#[test]
fn faults_of_a_stochastic_rounder_are_named() {
    assert!(rounder(|cut, random, _| (cut >> 8) + random >= 256).passed());
    type Fault = fn(u32, u32, bool) -> bool;
    let faults: [(Fault, &str); 9] = [
        (|_, _, _| false, "ignores the random bits, and rounds toward-zero"),
        (|cut, random, _| random < cut >> 8, "is below the fraction"),
        (|cut, random, _| random <= cut >> 8, "is at most the fraction"),
        (|cut, random, _| (cut >> 8) + random > 256, "exceed one"),
        (|cut, random, _| ((cut + 128) >> 8) + random >= 256, "rounds the fraction"),
        (|cut, random, negative| (cut >> 8) + if negative { 255 - random } else { random } >= 256, "signed value"),
        (|cut, random, _| (cut >> 12) + (random >> 4) >= 16, "4 highest"),
        (|cut, random, _| (cut >> 11) + (random & 31) >= 32, "5 lowest"),
        (|cut, random, _| (cut >> 7) + random >= 512, "one place too low"),
    ];
    for (fault, phrase) in faults {
        assert_named(&rounder(fault), &[Cause::RandomBits], phrase);
    }
}

#[test]
fn any_operation_takes_random_bits() {
    let checker = Checker::new(Operation::Mul, Format::BF16, Format::F32).with_random_bits(5).unwrap();
    // 2^-75 × 1.25 × 2^-75 is five eighths of the least f32.
    let result = |random| checker.expected(&[0x1A00, 0x1A20, random]).unwrap().to_string();
    assert_eq!([result(11), result(12)], ["1A00 1A20 0B 00000000 03", "1A00 1A20 0C 00000001 03"]);
    assert!(Checker::new(Operation::NextUp, Format::F16, Format::F16).with_random_bits(5).is_err());
}

#[test]
fn a_dot_takes_two_formats_and_scales() {
    let checker = Checker::new(Operation::Dot, Format::F4E2M1FN, Format::F64).with_second(Format::F8E5M2).unwrap();
    let checker =
        checker.with_scales(Format::F8E8M0FNU, 2).unwrap().with_addend(Format::F32).unwrap().with_terms(3).unwrap();
    let first = |code: u128| E2M1[code as usize & 7] * if code < 8 { 1.0 } else { -1.0 };
    let second = |code: u128| f64::from(half::f16::from_bits((code as u16) << 8));
    let scale = |code: u128| if code == 255 { f64::NAN } else { (code as f64 - 127.0).exp2() };
    let report = checker.with_count(3000).check(|codes| {
        let term =
            |n: usize| first(codes[n]) * scale(codes[6 + n / 2]) * (second(codes[3 + n]) * scale(codes[8 + n / 2]));
        (0..3).fold(f64::from(f32::from_bits(codes[10] as u32)), |sum, n| sum + term(n))
    });
    assert_named(&report, &[Cause::Summation], "one term at a time to the addend");
}
