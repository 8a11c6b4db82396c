//! `everyfloat check` on a hardware unit: instruction sets, errors in ulps, and a simulator's output.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// The exit status, and all that was printed.
fn check(options: &str, lines: &str) -> (i32, String) {
    let output = Sandbox::new().run(&format!("check {options}"), lines.as_bytes());
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
fn assert_says(options: &str, lines: &str, status: i32, phrase: &str) {
    let (code, text) = check(options, lines);
    assert!(code == status && text.contains(phrase), "{options} on {lines:?}: status {code}\n{text}");
}

/// These answers were read from the instructions.
#[test]
fn each_instruction_set_has_its_own_answers() {
    let sandbox = Sandbox::new();
    for (case, answers) in [
        ("sqrt f32 -1", ["FFC00000 10", "7FC00000 10", "7FC00000 10", "7FC00000 10"]),
        ("add f32 0xFFC00001 0x7F800002", ["FFC00001 10", "7FC00002 10", "7FC00000 10", "7FC00000 10"]),
        ("fma f32 0x7FC00001 1 0x7FC00002", ["7FC00001 00", "7FC00002 00", "7FC00000 00", "7FC00000 00"]),
        ("fma f32 0 inf 0x7FC00002", ["7FC00002 00", "7FC00000 10", "7FC00000 10", "7FC00000 10"]),
        ("mul f32 0x3F7FFFFE 0x00800001", ["00800000 01", "00800000 03", "00800000 03", "00800000 01"]),
        ("to_signed f32 --bits 32 nan", ["80000000 10", "00000000 10", "00000000 10", "7FFFFFFF 10"]),
        ("min_select f32 1 0x7F800001", ["7F800001 10"; 4]),
        ("rint f32 --round up 1.25", ["40000000 01"; 4]),
    ] {
        let eval = |like| sandbox.ok(&format!("eval {case} --hex --like {like}")).stdout.trim().to_string();
        assert_eq!(["x86-sse", "aarch64", "aarch64-dn", "riscv"].map(eval), answers, "{case}");
    }
    for (case, answer) in [
        ("mul f32 0x00800000 0.5 --like x86-sse --subnormals flush", "00000000 03\n"),
        ("mul f32 0x00800000 0.5 --like aarch64 --subnormals flush", "00000000 02\n"),
        ("convert f32 --to f16 0x1p-24 --like x86-sse --subnormals flush", "0001 00\n"),
        ("mul f32 0x3F7FFFFE 0x00800001 --like aarch64 --tininess after-rounding", "00800000 01\n"),
    ] {
        assert_eq!(sandbox.ok(&format!("eval {case} --hex")).stdout, answer, "{case}");
    }
    sandbox.fails("eval add bf16 --like wasm 1 2", "wasm has no cast to bf16, only to f32, f64");
}

#[test]
fn a_profile_makes_nans_and_flags_exact() {
    assert_says("sqrt f32 --like riscv", "BF800000 FFC00000 10\n", 1, "(--like x86-sse)");
    let optional = "00000000 7F800000 7FC00000 7FC00000 00\n";
    assert_eq!(
        ["", "--like x86-sse", "--like riscv"].map(|like| check(&format!("fma f32 {like}"), optional).0),
        [0, 0, 1]
    );
}

#[test]
fn webassembly_allows_sets_of_nans() {
    for (options, line, status) in [
        ("sqrt f32", "BF800000 FFC00000", 0),
        ("sqrt f32", "BF800000 7FC00001", 1),
        ("sqrt f32", "FFC00000 7FC00001", 1),
        ("sqrt f32", "7F800001 FFC12345", 0),
        ("sqrt f32", "7F800001 7F800001", 1),
        ("sqrt f32 --exact-nan", "BF800000 FFC00000", 1),
        ("neg f32", "7FC00000 7FC00000", 1),
        ("convert f64 --to f32", "FFF8000000000001 7FC00005", 0),
    ] {
        assert_eq!(check(&format!("{options} --like wasm"), line).0, status, "{options}: {line}");
    }
}

#[test]
fn a_signalling_result_is_wrong_unless_any_nan_may_pass() {
    assert_says("add f16", "7C01 3C00 7C01\n", 1, "1 case: a signalling NaN in place of a quiet one");
    for (options, line) in [("add", "7C01 3C00 7E01"), ("neg", "7C01 FC02"), ("add --any-nan", "7C01 3C00 7C01")] {
        assert_says(&format!("{options} f16"), line, 0, "no mismatches");
    }
}

#[test]
fn errors_in_ulps_are_measured_from_the_exact_value() {
    // 1/3 is 1365.33 last places, and 1/1 is exact.
    let lines = "3C00 4200 3555 01\n3C00 4200 3556 00\n3C00 4200 3554 00\n3C00 3C00 3C00 00\n3C00 0000 7C00 08\n";
    let expected = "\
div f16: no mismatches in 5 cases, allowing 1.5 ulps, with flags

largest error: 1.333333 ulps
  at        3C00 (1), 4200 (3)
  got       3554 (0.3330078125)

  exact                   1  ########################################
  up to 0.25              0
  up to 0.5               1  ########################################
  up to 0.75              1  ########################################
  up to 1                 0
  up to 1.5               1  ########################################
";
    assert_eq!(check("div f16 --ulps 1.5", lines), (0, expected.into()));
    let report: Value = serde_json::from_str(&check("div f16 --ulps 1 --json", lines).1).unwrap();
    assert_eq!(
        json!([report["mismatches"], report["accuracy"]["histogram"][5]]),
        json!([1, { "up_to": 1.5, "count": 1 }])
    );
    for (line, status) in [
        // Below 1 the values are twice as dense, but the unit is that of the exact result.
        ("3C00 3C00 3BFE", 0),
        ("3C00 3C00 3BFD", 1),
        ("0000 3C00 8000", 1),
        ("7BFF 3C00 7C00", 1),
        ("7BFF 3800 7BFF", 1),
        ("3C00 4200 7E00", 1),
        ("3C00 4200 3555 10", 1),
    ] {
        assert_eq!(check("div f16 --ulps 1", line).0, status, "{line}");
    }
    assert_says("div f16 --ulps -1", lines, 2, "must be 0 or more");
    assert_says("to_signed f16 --ulps 1", lines, 2, "has no error in ulps");
    assert_says("div f128 --ulps 1", lines, 2, "too narrow for f128");
}

#[test]
fn the_errors_are_drawn() {
    let sandbox = Sandbox::new();
    sandbox.write("answers.txt", sandbox.ok("vectors exp f16 --round up").stdout);
    let line = "check exp f16 answers.txt --round up --ulps 0.75 --plot error.svg";
    sandbox.ok(line);
    let svg = std::fs::read_to_string(sandbox.path("error.svg")).unwrap();
    assert!(svg.matches("<circle").count() > 300 && svg.contains("#d1261b") && !svg.contains("NaN"), "{svg}");
    sandbox.fails(line, "--force");
    sandbox.fails("check exp f16 answers.txt --ulps 1 --plot answers.txt --force", "must end in .svg");
}

#[test]
fn an_unknown_result_is_a_mismatch() {
    for line in ["3C00 3C00 xxxx", "3C00 3C00 xx", "3C00 3C00 40Z0", "3C00 3C00 4000 0x", "3C00 3C00 X 00"] {
        let lines = format!("{line}\n3C00 3C00 4000\n");
        assert_says("add f16", &lines, 1, "1 mismatch in 2 cases");
        assert_says("add f16", &lines, 1, "it leaves bits unknown");
    }
    assert_says("add f16", "xxxx 3C00 xxxx\n", 2, "line 1: the operand \"xxxx\"");
}

#[test]
fn other_lines_are_skipped_on_request_but_no_broken_case_is() {
    let log =
        "VCD info: dumpfile a.vcd,, opened\nxxxx xxxx xxxx\n3C00 3C00 4000\n0 errors\n- tb.v:9: Verilog $finish\n";
    assert_says("add f16", log, 2, "line 1");
    assert_says("add f16 --skip-other", log, 0, "in 1 case, without flags\n\nSkipped 4 lines");
    for broken in ["3C00 3C00", "3C00 3C00 oops", "3C00 3C00 14000", "3C"] {
        assert_says("add f16 --skip-other", &format!("{log}{broken}"), if broken == "3C" { 0 } else { 2 }, "");
    }
}

#[test]
fn codes_may_lie_in_wider_words() {
    for (options, line, status) in [
        ("neg f16 --words nan-boxed", "FFFF3C00 FFFFFFFFFFFFBC00", 0),
        ("neg f16 --words nan-boxed", "3C00 0000BC00", 1),
        ("neg f16 --words nan-boxed --exact-nan", "00003C00 FFFFFE00", 0),
        ("to_unsigned f32 --bits 32 --words nan-boxed", "FFFFFFFF4F000000 FFFFFFFF80000000 00", 0),
        ("to_unsigned f32 --bits 32 --words nan-boxed", "FFFFFFFF4F000000 0000000080000000 00", 1),
        ("neg f16 --words sign-extended", "00003C00 FFFFBC00", 0),
        ("neg f16 --words sign-extended", "FFFF3C00 FFFFBC00", 2),
        ("convert bf16 --to tf32 --words left-aligned", "3F800000 3F800000", 0),
        ("convert bf16 --to tf32 --words left-aligned", "3F800000 3F800001", 1),
        ("neg f16", "FFFF3C00 FFFFBC00", 2),
    ] {
        assert_eq!(check(options, line).0, status, "{options}: {line}");
    }
}
