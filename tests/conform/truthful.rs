//! A tolerance excuses only the last bits, and a diagnosis claims nothing that an answer contradicts.

use everyfloat::conform::{Cause, Checker, Report};
use everyfloat::{Context, Flags, Format, Operation, Overflow, Round};

use crate::assert_named;

/// Checks a function of the host's doubles to within 3 ulps, after spoiling the last bit of half of its results.
fn approximate(operation: Operation, function: impl Fn(f64) -> f64) -> Report {
    let checker = Checker::new(operation, Format::F32, Format::F32).with_ulps(3.0).unwrap().with_count(7000);
    checker.check(|codes| {
        let result = function(f32::from_bits(codes[0] as u32).into()) as f32;
        result.to_bits() ^ (codes[0] as u32 >> 3 & u32::from(result.is_normal()))
    })
}

#[test]
fn one_bad_result_is_not_blamed_on_a_fault_that_would_spoil_others() {
    assert!(approximate(Operation::Exp, f64::exp).passed());
    let lost_bit = |x: f64| f64::from(f32::from_bits((x.exp() as f32).to_bits() & !(1 << 21)));
    for wrong in [f64::exp_m1, lost_bit] {
        let report = approximate(Operation::Exp, |x| if x == 1.0 { wrong(x) } else { x.exp() });
        assert_named(&report, &[Cause::Range], " for 1");
        assert_eq!(report.diagnoses().len(), 1);
    }
    let flushed = |x: f64| if x.abs() < f32::MIN_POSITIVE.into() { 0.0 } else { x };
    let some = approximate(Operation::Exp, |x| if x < -88.0 { 0.0 } else { x.exp() });
    assert!(!some.passed() && some.diagnoses().iter().all(|it| it.causes() == [Cause::Range]), "{some}");
    assert_named(&approximate(Operation::Exp, |x| flushed(x.exp())), &[Cause::Subnormals], "flushes");
}

#[test]
fn an_approximation_of_the_wrong_thing_is_named() {
    assert_named(&approximate(Operation::Exp, f64::exp2), &[Cause::Operation], "computes exp2 in place of exp");
    let checker = Checker::new(Operation::Exp, Format::F32, Format::F32).with_ulps(3.0).unwrap().with_count(3000);
    let saturated =
        checker.check(|codes| f64::from(f32::from_bits(codes[0] as u32)).exp().clamp(0.0, f32::MAX.into()) as f32);
    assert_named(&saturated, &[Cause::Overflow], "saturates");
    assert!(saturated.diagnoses().iter().all(|it| it.causes() != [Cause::Rounding]), "{saturated}");
}

#[test]
fn a_tolerance_never_excuses_a_missing_overflow() {
    let passes = |context: Context, input: f32, answer: (u32, Flags)| {
        let checker = Checker::new(Operation::Convert, Format::F32, context).with_ulps(8.0).unwrap();
        checker.check_answers([([input.to_bits().into()], answer)]).unwrap().passed()
    };
    let (half, overflow) = (Context::new(Format::F16), Flags::OVERFLOW | Flags::INEXACT);
    assert!(passes(half, 65520.0, (0x7C00, overflow)) && !passes(half, 65520.0, (0x7BFF, overflow)));
    assert!(!passes(Format::F8E4M3FN.into(), 465.0, (0x7E, overflow)));
    for clamping in [half.with_overflow(Overflow::Saturate), half.with_rounding(Round::TowardZero)] {
        assert!(passes(clamping, 65536.0, (0x7BFF, overflow)) && passes(clamping, 65500.0, (0x7BFF, overflow)));
        assert!(!passes(clamping, 65536.0, (0x7BFF, Flags::INEXACT)) && !passes(clamping, 65536.0, (0x7BFE, overflow)));
    }
    assert!(passes(half, 1.0, (0x3C01, Flags::NONE)) && !passes(half, 1.0, (0x3C01, overflow)));
}

#[test]
fn a_flag_that_some_answer_has_is_not_said_to_be_never_raised() {
    let checker = Checker::new(Operation::Sqrt, Format::F16, Format::F16);
    let without_invalid = |is_silent: fn(u128) -> bool| {
        let flags = |operand: u128, right: Flags| if is_silent(operand) { right - Flags::INVALID } else { right };
        let answer = |it: &everyfloat::conform::Case| (it.results()[0], flags(it.operands()[0], it.flags().unwrap()));
        checker.check_answers(checker.cases().map(|case| ([case.operands()[0]], answer(&case)))).unwrap()
    };
    assert_named(&without_invalid(|_| true), &[Cause::Flags], "never raises invalid");
    assert_named(&without_invalid(|it| it & 0x7FFF > 0x7C00), &[Cause::Flags], "invalid for a signalling NaN");
    let report = without_invalid(|it| (0x7C01..=0x7FFF).contains(&it));
    assert!(!report.passed() && report.diagnoses().is_empty(), "{report}");
}

#[test]
fn a_signalling_nan_does_not_pass_for_a_quiet_one() {
    let checker = Checker::new(Operation::Floor, Format::BF16, Format::BF16);
    // The host's floor of a bf16 is a bf16. A NaN passes through as it came.
    let floor = |codes: &[u128]| match f32::from_bits((codes[0] as u32) << 16) {
        x if x.is_nan() => codes[0] as u32,
        x => x.floor().to_bits() >> 16,
    };
    let report = checker.check(floor);
    assert_named(&report, &[Cause::Nan], "signalling NaNs in place of quiet ones (--any-nan)");
    assert_eq!(report.mismatches(), 2 * 63);
    assert!(checker.with_any_nan(true).check(floor).passed());
}
