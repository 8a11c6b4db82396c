//! `eval`: its operands, its three ways of printing, standard input and bad input.

use std::io::{BufRead, BufReader, Write};

use everyfloat::{Operation, Predicate};
use serde_json::json;

use crate::sandbox::Sandbox;

#[track_caller]
fn expect(option: &str, cases: &[(&str, &str)]) {
    let sandbox = Sandbox::new();
    for (arguments, result) in cases {
        let printed = sandbox.ok(&format!("eval {arguments} {option}"));
        assert_eq!((printed.stdout, printed.stderr), (format!("{result}\n"), String::new()), "{arguments}");
    }
}

#[test]
fn edges_where_libraries_have_had_faults() {
    let cases = [
        // The tie below the NaN code is not an overflow.
        ("convert f32 --to f8E4M3FN 0x43E80000", "7E 01"),
        // Overflow without infinity.
        ("convert f32 --to f8E4M3FN 0x43E88000", "7F 05"),
        // Saturation.
        ("convert f32 --to f8E4M3FN --overflow saturate 0x43E88000", "7E 05"),
        // A carry past the NaN code.
        ("convert f32 --to f8E4M3FN 0x43F28000", "7F 05"),
        // A carry into infinity.
        ("convert f32 --to f8E5M2 0x47723000", "7C 05"),
        // Infinity under saturation.
        ("convert f32 --to f8E4M3FNUZ --overflow saturate 0x7F800000", "7F 10"),
        // A tiny negative must not become the NaN code.
        ("convert f32 --to f8E4M3FNUZ 0xB3D6BF95", "00 03"),
        // Rounding twice, through f32.
        ("convert f64 --to f16 0x3FF0020000001000", "3C01 01"),
        // Low bits dropped before rounding.
        ("convert f64 --to bf16 0x3FF0100000001000", "3F81 01"),
        // Rounding twice, through f32.
        ("convert f64 --to f8E4M3FN 0xC07AFFFFFFFFFFFF", "FD 01"),
        // A tie goes to even.
        ("convert f16 --to f8E5M2 0x4880", "48 01"),
        // CUDA's tie rule for tf32.
        ("convert f32 --to tf32 --round nearest-away 0x3F801000", "1FC01 01"),
        // Tiny after rounding, though the result is normal.
        ("convert f32 --to f16 0x387FE000", "0400 03"),
        // A tie with one bit of precision.
        ("convert f32 --to f8E8M0FNU 0x40400000", "81 01"),
        // A sign must not leak into the exponent.
        ("convert f32 --to f8E8M0FNU 0xC0000000", "FF 10"),
        // Zero is not in the format.
        ("convert f32 --to f8E8M0FNU 0x00000000", "FF 10"),
        // NaN must not widen to infinity.
        ("convert f8E8M0FNU --to f32 0xFF", "7FC00000 00"),
        // The smallest scale is an f32 subnormal.
        ("convert f8E8M0FNU --to f32 0x00", "00400000 00"),
        // Infinity into a finite format.
        ("convert f32 --to f4E2M1FN 0xFF800000", "F 10"),
        // NaN into a finite format.
        ("convert f32 --to f4E2M1FN 0x7FC00000", "7 10"),
        // Overflow is flagged when the result is the largest value.
        ("mul f16 --round toward-zero 0x7BFF 0x7BFF", "7BFF 05"),
        // Fma with a subnormal result.
        ("fma f32 0x3E7FFFFF 0x00FFFFFF 0x80000001", "003FFFFF 03"),
        // Round to integral where 2^(p-1) is out of range.
        ("floor f6E2M3FN 1.5", "08 00"),
        // A decimal read through a double.
        ("abs f32 1.00000005960464478", "3F800001 00"),
        // A decimal beyond the range of a double.
        ("abs f80 1.0e309", "4401B201833B35D63F73 00"),
        // Below the smallest, yet not tiny after rounding.
        ("convert f32 --to f8E8M0FNU 0x00300000", "00 01"),
        // The sign of zero.
        ("rsqrt f16 0x8000", "FC00 08"),
    ];
    expect("--hex", &cases);
}

#[test]
fn each_kind_of_operand_and_result() {
    let cases = [
        ("fma f16 --to f32 2 0x4200 0x1p-1", "40D00000 00"),
        ("scalbn f16 1 -24", "0001 00"),
        ("powi f16 2 0xFFFFFFFFFFFFFFFE", "3400 00"),
        ("ilogb f16 0.3", "FFFFFFFE 00"),
        ("ilogb f16 0", "none 00"),
        ("frexp f16 -6", "BA00 00000003 00"),
        ("compare_ult f16 nan 1", "1 00"),
        ("compare-signalling-olt f16 nan 1", "0 10"),
        ("total_order f16 0 -0", "0 00"),
        ("to_signed f16 --bits 8 --round toward-zero -99.9", "9D 01"),
        ("to_signed f16 -1", "FFFFFFFFFFFFFFFF 00"),
        ("to_unsigned f32 --bits 3 9", "7 10"),
        ("to_unsigned f32 --bits 130 0x1p127", "080000000000000000000000000000000 00"),
        ("from_signed f16 --bits 8 0x80", "D800 00"),
        ("from_unsigned f16 --bits 8 0x80", "5800 00"),
        ("from_signed f64 --bits 130 -340282366920938463463374607431768211457", "C7F0000000000000 01"),
        ("complex_mul f16 1 2 3 -4", "4980 4000 00"),
        ("complex_abs f16 3 4", "4500 00"),
    ];
    expect("--hex", &cases);
}

#[test]
fn negative_numbers_mix_with_options() {
    let cases = [
        ("add f16 -1 -2 --hex", "C200 00"),
        ("--hex add f16 -.5 --round down -0x1p-1", "BC00 00"),
        ("abs f16 -inf --hex", "7C00 00"),
        ("convert f16 -NaN --hex", "FE00 00"),
        ("neg f16 --hex -- -1e-1", "2E66 00"),
    ];
    expect("", &cases);
}

#[test]
fn options_round_the_result_and_not_the_operands() {
    let cases = [
        ("convert f16 --round up 0.1", "2E66 00"),
        ("div f16 --round up 1 3", "3556 01"),
        ("mul f16 --saturate 300 300", "7BFF 05"),
        ("convert f32 --to f16 --tininess before-rounding 0x387FF000", "0400 03"),
        ("add f16 --subnormals flush-inputs 6e-8 0x0400", "0400 00"),
        ("div f16 --subnormals flush-results 0x0400 2", "0000 03"),
    ];
    expect("--hex", &cases);
}

#[test]
fn an_operand_that_its_format_cannot_hold_is_an_error() {
    let sandbox = Sandbox::new();
    for arguments in ["neg f16 65520", "add f8E4M3FN 1 500", "abs f8E4M3FN inf", "abs f4E2M1FN nan", "abs f8E8M0FNU -1"]
    {
        sandbox.fails(&format!("eval {arguments}"), "is outside");
    }
    sandbox.fails("eval fma f32 --addend f16 1e9 1 1e9", "\"1e9\" is outside f16");
    expect("--hex", &[("neg f16 65519", "FBFF 00"), ("neg f32 --to f16 1e9", "FC00 05")]);
}

#[test]
fn text_and_json() {
    let cases = [
        ("div f16 1 3", "0.3333 (0x3555)  inexact"),
        ("convert f32 --to f8E4M3FN --saturate 465", "448 (0x7E)  overflow, inexact"),
        ("frexp f16 6", "0.75 (0x3A00)  3"),
        ("compare_oeq f16 0 -0", "true"),
    ];
    expect("", &cases);
    let sandbox = Sandbox::new();
    let largest = json!({ "code": "0x7E", "class": "normal", "value": 448.0, "hex": "0x1.cp+8" });
    assert_eq!(
        sandbox.json("eval convert f32 --to f8E4M3FN --saturate 465"),
        json!({ "results": [largest], "flags": ["overflow", "inexact"] })
    );
    assert_eq!(
        sandbox.json("eval to_signed f64 0x1p60")["results"],
        json!([{ "code": "0x1000000000000000", "value": null, "decimal": "1152921504606846976" }])
    );
}

#[test]
fn standard_input_has_a_case_on_each_line() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.pipe("eval add f16 --hex", b"1 2\r\n\r\n \t\n\t0x3C00\t-1 \n1 0x1"),
        b"4200 00\n0000 00\n3C00 01\n"
    );
    assert_eq!(sandbox.pipe("eval add f16", b""), b"");
    let long = format!("1e-999999999999\n0.{}\n", "9".repeat(999_990));
    assert_eq!(sandbox.pipe("eval abs f16 --hex", long.as_bytes()), b"0000 00\n3C00 00\n");
}

#[test]
fn each_line_is_answered_before_the_next_is_awaited() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command("eval sqrt f16 --hex").spawn().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    for (question, answer) in [("4\n", "4000 00"), ("9\n\n", "4200 00"), ("16\r\n", "4400 00"), ("1\r", "3C00 00")] {
        child.stdin.as_mut().unwrap().write_all(question.as_bytes()).unwrap();
        assert_eq!(answers.next().unwrap().unwrap(), answer);
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_bad_line_is_named_after_the_answers_before_it() {
    let endless = vec![b'1'; 6_000_000];
    let lines: [(&[u8], &str); 5] = [
        (b"1", "add takes 2 arguments, not 1"),
        (b"1 2 3", "add takes 2 arguments, not 3"),
        (b"1 2.5x", "cannot read \"2.5x\""),
        (b"1 \xFF", "invalid utf-8"),
        (&endless, "it is longer than"),
    ];
    for (line, cause) in lines {
        let output = Sandbox::new().run("eval add f16 --hex", &[b"1 2\n\n", line, b"\n1 2\n"].concat());
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &b"4200 00\n"[..]), "{stderr}");
        assert!(stderr.contains(&format!("line 3 of standard input: {cause}")), "{stderr}");
    }
}

#[test]
fn bad_arguments() {
    for (arguments, cause) in [
        ("sqtr f16 1", "did you mean sqrt?"),
        ("add fp8 1 2", "ambiguous"),
        ("abs f16 1.2.3", "offset 3"),
        ("abs f16 0x10000", "does not fit in the 16 bits of f16"),
        ("abs f128 0x100000000000000000000000000000000", "does not fit in the 128 bits"),
        ("abs f16 -0x3C00", "expected `p`"),
        ("complex_neg f16 1", "takes 2 arguments (real and imaginary parts), not 1"),
        ("scalbn f16 1 1.5", "not an integer"),
        ("scalbn f16 1 2147483648", "does not fit in a signed integer of 32 bits"),
        ("from_unsigned f16 -1", "does not fit in an unsigned integer"),
        ("from_signed f16 --bits 8 0x100", "does not fit"),
        ("to_signed f16 --bits 0 1", "--bits"),
        ("add f16 --bits 8 1 2", "--bits does not apply"),
        ("ilogb f16 --to f32 1", "--to does not apply"),
        ("add f16 --round stochastic 1 2", "the last is the random bits"),
        ("add f16 --hex --json 1 2", "cannot be used with"),
    ] {
        Sandbox::new().fails(&format!("eval {arguments}"), cause);
    }
}

#[test]
fn the_help_lists_every_operation() {
    let help = Sandbox::new().ok("eval --help").stdout;
    let words: Vec<&str> = help.split_whitespace().collect();
    let named = Operation::ALL.iter().map(|operation| operation.name()).filter(|name| !name.starts_with("compare_"));
    for name in named.chain(Predicate::ALL.iter().map(|predicate| predicate.name())) {
        assert!(words.contains(&name), "{name}");
    }
}

#[test]
fn standard_input_may_come_from_an_editor_or_a_spreadsheet() {
    let sandbox = Sandbox::new();
    for lines in ["\u{FEFF}1 2\r.5 1\r", "1,2\r\n,\r\n.5, 1,\r\n", "1;2\n;;\n\".5\";\"1\""] {
        assert_eq!(sandbox.pipe("eval add f16 --hex", lines.as_bytes()), b"4200 00\n3E00 00\n", "{lines:?}");
    }
    let lines: [(&[u8], &str); 6] = [
        (b"#WERT!;1;2", "cannot read \"#WERT!\""),
        (b"1,5 2", "a decimal is written with a point"),
        (b"1,5;2", "a decimal is written with a point"),
        (b"\"1,5\",2", "cannot read"),
        (b"1,,2,3", "is empty"),
        (b"\xFF\xFE1\0", "UTF-16"),
    ];
    for (line, cause) in lines {
        let output = sandbox.run("eval fma f16", line);
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn an_operand_that_may_be_a_code_or_a_decimal_is_refused() {
    let sandbox = Sandbox::new();
    let wide = format!("from_unsigned f32 --bits 160 1{}", "0".repeat(39));
    for arguments in ["add f32 1 40000000", "abs f16 1E01", "abs f4E2M1FN 2", "from_signed f16 --bits 16 0010", &wide] {
        sandbox.fails(&format!("eval {arguments} --hex"), "may be a bit pattern or a decimal");
    }
    let output = sandbox.run("eval add f32 --hex", b"2 3\n40000000 40400000\n");
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &b"40A00000 00\n"[..]));
    expect("--hex", &[("abs f16 +1000", "63D0 00"), ("from_signed f16 --bits 16 +0010", "4900 00")]);
    expect("--hex", &[("add f16 0000 1000.0", "63D0 00"), ("abs f32 1000", "447A0000 00")]);
    expect("", &[("abs f16 1000", "1000 (0x63D0)")]);
    sandbox.fails("eval abs f16 3C00", "a bit pattern starts with 0x");
}
