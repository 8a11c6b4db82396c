//! What the test vectors cover, that they are right, and that they stay the same.

use std::collections::HashSet;

use everyfloat::conform::Checker;
use everyfloat::{Context, Flags, Float, Format, NamedFormat, Operation, Round};
use proptest::sample::select;

use crate::reference::{Settings, cases};

fn lines(checker: Checker) -> String {
    checker.cases().map(|case| format!("{case}\n")).collect()
}

#[test]
fn every_operation_is_read_back() {
    std::thread::scope(|scope| {
        for (source, target) in [(Format::F4E2M1FN, Format::F8E8M0FNU), (Format::F8E4M3FNUZ, Format::F16)] {
            scope.spawn(move || {
                for &operation in Operation::ALL {
                    let checker = Checker::new(operation, source, target).with_count(300).with_exact_nan(true);
                    let text = lines(checker.with_integer_bits(79).unwrap());
                    let report = checker.with_integer_bits(79).unwrap().check_lines(text.as_bytes()).unwrap();
                    assert!(report.passed() && report.cases_with_flags() == text.lines().count() as u64, "{report}");
                    assert!(!checker.check(|codes| (codes[0] & 1, Flags::UNDERFLOW)).passed(), "{operation}");
                }
            });
        }
    });
}

#[test]
fn conversions_in_any_format_match_the_reference() {
    cases::check(40, (cases::format(128), cases::settings(cases::format(128))), |(source, settings)| {
        let checker = Checker::new(Operation::Convert, source, settings.context()).with_count(200).with_exact_nan(true);
        let report = checker.check(|codes| {
            let outcome = settings.convert(source, codes[0]);
            (outcome.code, Flags::from_bits(outcome.flags).unwrap())
        });
        assert!(report.passed(), "{report}");
    });
}

#[test]
fn nonsense_is_reported_in_any_format() {
    use Operation::{Add, ComplexAbs, Convert, Fma, Frexp, FromSigned, Scalbn, Sqrt, ToUnsigned};
    let operations = select(vec![Add, ComplexAbs, Convert, Fma, Frexp, FromSigned, Scalbn, Sqrt, ToUnsigned]);
    let requests = (operations, cases::format(128), cases::format(128), 1..=128_u32);
    cases::check(60, requests, |(operation, source, target, bits)| {
        let checker = Checker::new(operation, source, target).with_integer_bits(bits).unwrap().with_count(100);
        // None of these operations divides by zero.
        let report = checker.with_exact_nan(true).check(|codes| (!codes[0], Flags::DIVIDE_BY_ZERO));
        assert!(report.mismatches() == report.cases() && report.to_string().contains("simplest"), "{report}");
    });
}

#[test]
fn sums_in_every_built_in_format_match_the_reference() {
    for format in NamedFormat::catalogue().map(|named| named.format()) {
        let report = Checker::new(Operation::Add, format, format).with_count(1000).check(|codes| {
            let operands = [codes[0], codes[1]].map(|code| Float::from_bits(format, code));
            let outcome = Settings::new(format).operate("add", &operands);
            (outcome.code, Flags::from_bits(outcome.flags).unwrap())
        });
        assert!(report.passed(), "{report}");
    }
}

#[test]
fn every_tie_and_its_neighbours_are_there() {
    let checker = Checker::new(Operation::Convert, Format::F32, Format::F16);
    let inputs: HashSet<u32> = checker.cases().map(|case| case.operands()[0] as u32).collect();
    let value = |code: u16| if code == 0x7C00 { 65536.0 } else { half::f16::from_bits(code).to_f32() };
    let points = (0..0x7C00).flat_map(|code| [value(code), value(code).midpoint(value(code + 1))]);
    let near = points.flat_map(|x| [x.next_down(), x, x.next_up()]);
    for x in near.chain([f32::INFINITY, f32::NAN, f32::MAX, f32::from_bits(0x7F80_0001)]) {
        assert!(inputs.contains(&x.to_bits()) && inputs.contains(&(-x).to_bits()), "{x:e}");
    }
    // The diagnosis is tested on every case only up to this many.
    assert!(Checker::new(Operation::Convert, Format::F64, Format::BF16).cases().count() <= 524_288);
}

#[test]
fn a_function_is_tested_where_it_overflows() {
    let inputs: HashSet<u128> =
        Checker::new(Operation::Exp, Format::F32, Format::F32).cases().map(|it| it.operands()[0]).collect();
    // The logarithm of 2^128 lies between these two.
    assert!(inputs.contains(&0x42B1_7217) && inputs.contains(&0x42B1_7218));
}

#[test]
fn few_inputs_all_come_once() {
    let checker = Checker::new(Operation::Mul, Format::F8E5M2, Format::F8E5M2);
    for checker in [checker, checker.with_count(1 << 40)] {
        assert!(checker.cases().map(|case| case.operands()[0] << 8 | case.operands()[1]).eq(0..65_536));
    }
    assert_eq!(checker.with_count(65_535).cases().count(), 65_535);
}

#[test]
fn inputs_depend_on_the_seed_and_not_on_the_options() {
    let inputs = |context: Context, seed, count| -> Vec<String> {
        let checker = Checker::new(Operation::Div, Format::BF16, context).with_seed(seed).with_count(count);
        checker.cases().map(|case| case.inputs_only().to_string()).collect()
    };
    let plain = Context::new(Format::BF16);
    assert_eq!(inputs(plain, 1, 3000), inputs(plain.with_rounding(Round::Up), 1, 4000)[..3000]);
    assert_ne!(inputs(plain, 1, 3), inputs(plain, 2, 3));
}

/// Users store vectors, and the seeds that made them.
#[test]
fn a_seed_keeps_its_lines() {
    let digest = |operation, source, target: Format| {
        let text = lines(Checker::new(operation, source, target).with_seed(7));
        let hash = text
            .bytes()
            .fold(0xCBF2_9CE4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3));
        format!("{} lines, {hash:016X}, from {}", text.lines().count(), text.lines().next().unwrap())
    };
    let digests = [
        digest(Operation::Convert, Format::F32, Format::F8E4M3FN),
        digest(Operation::Add, Format::F16, Format::F16),
        digest(Operation::Fma, Format::F80, Format::F80),
        digest(Operation::Log, Format::F32, Format::F32),
        digest(Operation::Scalbn, Format::BF16, Format::BF16),
        digest(Operation::FromSigned, Format::F32, Format::F32),
        digest(Operation::ToUnsigned, Format::F64, Format::F64),
    ];
    let pinned = [
        "24812 lines, E8DDEEA70BA3739C, from 3D900000 19 00",
        "47006 lines, 39093E628122611B, from 3E00 8001 3E00 01",
        "77382 lines, B0707FB9F4E528D7, from 00018000000000000000 3FFF8000000000000000 7FFEFFFFFFFFFFFFFFFF 7FFEFFFFFFFFFFFFFFFF 01",
        "11929 lines, DD885B1E3F2C5AA0, from 409FFFFF 3FCE020F 01",
        "23555 lines, 36336DF228B59940, from 4FBF FFFFFFAD 263F 00",
        "17220 lines, DE3961499AE4E891, from 0000000001800002 4BC00001 00",
        "14496 lines, 2E468B3FCAA9BB59, from 4015FFFFFFFFFFFF 0000000000000005 01",
    ];
    assert_eq!(digests, pinned);
}
