//! Arithmetic, integers and flags: the host's and rustc_apfloat's, whole and broken.

use everyfloat::conform::{Cause, Checker};
use everyfloat::{Flags, Format, Operation};
use rustc_apfloat::ieee::Half;
use rustc_apfloat::{Float as _, Round, Status, StatusAnd};

use crate::assert_named;

fn single(operation: Operation) -> Checker {
    Checker::new(operation, Format::F32, Format::F32).with_count(20_000)
}

fn floats<const N: usize>(codes: &[u128]) -> [f32; N] {
    std::array::from_fn(|index| f32::from_bits(codes[index] as u32))
}

#[test]
fn the_host_passes() {
    let binary = |operation, f: fn(f32, f32) -> f32| {
        single(operation).check(|codes| f(floats::<2>(codes)[0], floats::<2>(codes)[1]))
    };
    for report in [
        binary(Operation::Add, |x, y| x + y),
        binary(Operation::Mul, |x, y| x * y),
        binary(Operation::Div, |x, y| x / y),
        single(Operation::Sqrt).check(|codes| floats::<1>(codes)[0].sqrt()),
        single(Operation::CompareOlt).check(|codes| floats::<2>(codes)[0] < floats::<2>(codes)[1]),
        single(Operation::FromSigned).check(|codes| codes[0] as i64 as f32),
        single(Operation::FromUnsigned).with_integer_bits(128).unwrap().check(|codes| codes[0] as f32),
        single(Operation::ToSigned)
            .with_integer_bits(8)
            .unwrap()
            .check(|codes| floats::<1>(codes)[0].round_ties_even() as i8),
        single(Operation::ComplexAdd).check(|codes| {
            let [a, b, c, d] = floats(codes);
            [a + c, b + d].map(|part| u128::from(part.to_bits()))
        }),
    ] {
        assert!(report.passed() && report.cases() == 20_000, "{report}");
    }
}

#[test]
fn faults_of_arithmetic_are_named() {
    let fma = |f: fn([f32; 3]) -> f32| single(Operation::Fma).check(|codes| f(floats(codes)));
    assert_named(&fma(|[x, y, z]| x * y + z), &[Cause::DoubleRounding], "the product and then the sum");
    let widened = fma(|[x, y, z]| (f64::from(x) * f64::from(y) + f64::from(z)) as f32);
    assert_named(&widened, &[Cause::DoubleRounding], "through f64");

    let flushed = single(Operation::Mul).check(|codes| {
        let [x, y] = floats(codes).map(|x| if x.is_subnormal() { 0_f32.copysign(x) } else { x });
        x * y
    });
    assert_named(&flushed, &[Cause::Subnormals], "flushes subnormal inputs to zero");
    let through_double = single(Operation::FromSigned).check(|codes| codes[0] as i64 as f64 as f32);
    assert_named(&through_double, &[Cause::DoubleRounding], "through f64");
}

#[test]
fn x86_conversion_to_an_integer_is_named() {
    let report = single(Operation::ToSigned).with_integer_bits(32).unwrap().check(|codes| {
        let [x] = floats(codes);
        if x.abs() < 2_f32.powi(31) { x as i32 } else { i32::MIN }
    });
    assert_named(&report, &[Cause::Rounding, Cause::InvalidInteger], "80000000 (-2147483648) for every invalid");
}

#[test]
fn apfloat_lacks_an_overflow_flag() {
    let add = |mode: Round, codes: &[u128]| {
        let StatusAnd { status, value } = Half::from_bits(codes[0]).add_r(Half::from_bits(codes[1]), mode);
        let pairs = [
            (Status::INEXACT, Flags::INEXACT),
            (Status::OVERFLOW, Flags::OVERFLOW),
            (Status::INVALID_OP, Flags::INVALID),
        ];
        let raised = pairs.into_iter().filter(|&(theirs, _)| status.contains(theirs));
        (value.to_bits(), raised.fold(Flags::NONE, |flags, (_, ours)| flags | ours))
    };
    let checker = Checker::new(Operation::Add, Format::F16, Format::F16);
    let report = checker.check(|codes| add(Round::NearestTiesToEven, codes));
    assert!(report.passed() && report.cases_with_flags() == report.cases(), "{report}");
    let report = checker.check(|codes| add(Round::TowardZero, codes));
    assert_named(&report, &[Cause::Rounding, Cause::Flags], "never raises overflow");
    let report = checker.check(|codes| add(Round::TowardPositive, codes));
    assert_named(&report, &[Cause::Rounding, Cause::Flags], "does not raise overflow when the result is the largest");
}

#[test]
fn bad_requests_are_errors() {
    let checker = single(Operation::Add);
    assert!(checker.with_integer_bits(0).is_err() && checker.with_integer_bits(129).is_err());
    assert!(checker.check_answers([([0], 0)]).unwrap_err().to_string().contains("takes codes of [32, 32] bits"));
    assert!(checker.check_answers([([0, 1 << 32], 0)]).is_err());
    assert!(checker.check_answers(Vec::<([u128; 2], u32)>::new()).is_err());
    assert!(checker.with_addend(Format::F16).is_err());
    let empty = checker.with_count(0).check(|_| 0);
    assert!(!empty.passed());
    assert_eq!(empty.to_string(), "add f32: failed, as there are no cases to check");
}

#[test]
fn invalid_is_optional_only_for_zero_times_infinity_plus_a_quiet_nan() {
    let (zero, one, infinity, quiet, signalling) = (0, 0x3F80_0000, 0x7F80_0000, 0x7FC0_0000, 0x7FA0_0000);
    let passes = |operands: [u128; 3], flags| {
        single(Operation::Fma).check_answers([(operands, (quiet, flags))]).unwrap().passed()
    };
    for (operands, without, with) in [
        ([zero, infinity, quiet], true, true),
        ([infinity, zero, quiet], true, true),
        ([zero, infinity, signalling], false, true),
        ([zero, infinity, one], false, true),
        ([one, infinity, quiet], true, false),
    ] {
        assert_eq!((passes(operands, Flags::NONE), passes(operands, Flags::INVALID)), (without, with), "{operands:X?}");
    }
    assert!(!passes([zero, infinity, quiet], Flags::INEXACT));
}

#[test]
fn an_accumulator_can_be_wider_than_its_factors() {
    let checker = Checker::new(Operation::Fma, Format::F16, Format::F32).with_addend(Format::F32).unwrap();
    // The product of two halves is exact in an f32.
    let product =
        |codes: &[u128]| codes[..2].iter().map(|&it| half::f16::from_bits(it as u16).to_f32()).product::<f32>();
    let addend = |codes: &[u128]| f32::from_bits(codes[2] as u32);
    let report = checker.check(|codes| product(codes) + addend(codes));
    assert!(report.passed() && report.to_string().starts_with("fma f16 with addend f32 to f32: "), "{report}");
    let report = checker.with_count(5000).check(|codes| half::f16::from_f32(product(codes)).to_f32() + addend(codes));
    assert_named(&report, &[Cause::DoubleRounding], "the product into its factors' format");
    let cancels = |codes: &[u128]| addend(codes).is_normal() && (product(codes) / addend(codes) + 1.0).abs() < 1e-6;
    assert!(checker.cases().filter(|case| cancels(case.operands())).count() > 300);
}
