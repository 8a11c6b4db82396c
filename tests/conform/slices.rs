//! Functions from slice to slice, on the vectors and in a sweep.

use std::error::Error;

use everyfloat::conform::{Cause, Checker};
use everyfloat::{Format, Operation};

use crate::assert_named;
use crate::encoders::{Bug, encode};

/// The top 22 bits of an f32: more inputs than the checker keeps, and few enough for a quick test.
const SHORT: Format = Format::builder(8, 14).build();

fn encoder(bugs: &[Bug]) -> impl Fn(&[f32], &mut [u8]) + Sync {
    move |input, output| output.iter_mut().zip(input).for_each(|(code, &x)| *code = encode(x, bugs))
}

fn checker(source: Format) -> Checker {
    Checker::new(Operation::Convert, source, Format::F8E4M3FN)
}

#[test]
fn slices_give_the_report_of_a_scalar_closure() {
    let scalar = checker(Format::F32).check(|codes| encode(f32::from_bits(codes[0] as u32), &[Bug::TiesUp]));
    let sliced = checker(Format::F32).check_slices(encoder(&[Bug::TiesUp])).unwrap();
    assert!(!sliced.passed());
    assert_eq!(sliced.to_string(), scalar.to_string());
}

#[test]
fn a_sweep_finds_one_wrong_input() {
    let report = checker(SHORT).sweep(|input: &[f32], output: &mut [u8]| {
        encoder(&[])(input, output);
        input.iter().position(|x| x.to_bits() == 0x4049_0C00).inspect(|&index| output[index] = 0x38);
    });
    let report = report.unwrap();
    assert_eq!((report.cases(), report.mismatches()), (1 << 22, 1));
    assert_named(&report, &[Cause::Range], "gives 38 (1) for 3.1413574");
    assert!(report.diagnosed_cases() < report.cases() && report.to_string().contains("a sample of"));
}

#[test]
fn a_sweep_groups_as_one_case_at_a_time_does() {
    let bugs = [Bug::Truncates, Bug::LosesSignOfZero];
    let checker = checker(Format::builder(8, 12).build());
    let swept = checker.sweep(encoder(&bugs)).unwrap();
    let each = checker.with_count(1 << 20).check(|codes| encode(f32::from_bits((codes[0] as u32) << 12), &bugs));
    let wrong = (0..1 << 20).map(|code| f32::from_bits(code << 12)).filter(|&x| encode(x, &bugs) != encode(x, &[]));
    assert_eq!(swept.mismatches(), wrong.count() as u64);
    assert_eq!(format!("{:?}", swept.groups()), format!("{:?}", each.groups()));
    for report in [swept, each] {
        assert_named(&report, &[Cause::Rounding, Cause::SignOfZero], "toward-zero");
    }
}

#[test]
fn other_operations_can_be_swept() {
    let root = |input: &[half::f16], output: &mut [f32]| {
        output.iter_mut().zip(input).for_each(|(to, x)| *to = x.to_f32().sqrt())
    };
    let report = Checker::new(Operation::Sqrt, Format::F16, Format::F32).sweep(root).unwrap();
    assert!(report.passed() && report.cases() == 65_536, "{report}");
}

#[test]
fn unwritten_output_is_wrong() {
    let report = checker(Format::F32).with_count(100).check_slices(|_: &[f32], _: &mut [u8]| {}).unwrap();
    assert_eq!(report.mismatches(), 100);
}

#[test]
fn errors_end_a_check() {
    let mut calls = 0;
    let failing = checker(SHORT).with_count(u64::MAX).try_check_slices(|_: &[f32], _: &mut [u8]| {
        calls += 1;
        Err::<(), Box<dyn Error>>("no device".into())
    });
    assert_eq!((failing.unwrap_err().to_string().as_str(), calls), ("no device", 1));
    assert!(checker(Format::F32).check_slices(|_: &[u16], _: &mut [u8]| {}).is_err());
    assert!(checker(Format::BF16).check_slices(|_: &[half::f16], _: &mut [u8]| {}).is_err());
    assert!(checker(Format::F64).sweep(|_: &[f64], _: &mut [u8]| {}).unwrap_err().to_string().contains("32 bits"));
    assert!(
        Checker::new(Operation::Add, Format::F32, Format::F32).check_slices(|_: &[f32], _: &mut [f32]| {}).is_err()
    );
}

#[test]
fn a_sweep_finds_stray_bits() {
    let source = Format::builder(8, 12).build();
    let report = Checker::new(Operation::Convert, source, Format::TF32).sweep(|input: &[u32], output: &mut [u32]| {
        // This rounds well, and leaves the bit that it should have cut.
        let round = |x: u32| if x << 1 > 0xFF00_0000 { 0x7FC0_0000 } else { x + (x >> 1 & 0x1000) };
        output.iter_mut().zip(input).for_each(|(to, &x)| *to = round(x));
    });
    assert_named(&report.unwrap(), &[Cause::StrayBits], "outside the 19");
}

#[test]
fn the_padding_of_a_long_double_may_hold_anything() {
    let copy = |input: &[u128], output: &mut [u128]| {
        output.iter_mut().zip(input).for_each(|(to, x)| *to = x & !(1 << 79) | 0xABC << 80);
    };
    let report = Checker::new(Operation::Abs, Format::F80, Format::F80).with_count(100).check_slices(copy).unwrap();
    assert!(report.groups().iter().all(|group| !group.to_string().contains("stray")), "{report}");
}

#[test]
fn conversions_with_integers_are_checked_on_slices_too() {
    use everyfloat::{Context, Round};
    let context = Context::new(Format::F32).with_rounding(Round::TowardZero);
    let to_bytes = Checker::new(Operation::ToSigned, Format::F32, context).with_integer_bits(8).unwrap();
    let convert = |by: fn(f32) -> i8| {
        to_bytes.check_slices(|input: &[f32], output: &mut [u8]| {
            output.iter_mut().zip(input).for_each(|(to, &from)| *to = by(from) as u8)
        })
    };
    assert!(convert(|it| it as i8).unwrap().passed());
    assert_eq!(
        convert(|it| it.round_ties_even() as i8).unwrap().diagnoses()[0].context().rounding(),
        Round::NearestEven
    );

    // With 20 bits, it is a sweep.
    let from_words = Checker::new(Operation::FromUnsigned, Format::BF16, Format::BF16).with_integer_bits(20).unwrap();
    let truncate = |input: &[u32], output: &mut [u16]| {
        output.iter_mut().zip(input).for_each(|(to, &from)| *to = ((from as f32).to_bits() >> 16) as u16)
    };
    let report = from_words.sweep(truncate).unwrap();
    assert_eq!((report.cases(), report.diagnoses()[0].context().rounding()), (1 << 20, Round::TowardZero));
}
