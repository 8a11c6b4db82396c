//! `everyfloat check`.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// 1.0625 and 1.1875 are ties in f8E4M3FN, and these answers take both away from zero.
const TIES_AWAY: &str = "3F800000 38\n3F880000 39\nBF880000 B9\n3F980000 3A\n3F880001 39\n3F87FFFF 38\n";

#[test]
fn right_answers_pass_from_a_file_or_a_pipe() {
    let sandbox = Sandbox::new();
    sandbox.write("answers.txt", TIES_AWAY);
    let line = "check convert f32 --to f8E4M3FN --round nearest-away";
    let summary = "convert f32 to f8E4M3FN: no mismatches in 6 cases, without flags\n";
    assert_eq!(sandbox.ok(&format!("{line} answers.txt")).stdout, summary);
    assert_eq!(sandbox.pipe(line, TIES_AWAY.as_bytes()), summary.as_bytes());
    assert_eq!(sandbox.pipe(&format!("{line} -"), TIES_AWAY.as_bytes()), summary.as_bytes());
}

#[test]
fn mismatches_are_reported_with_status_1() {
    let output = Sandbox::new().run("check convert f32 --to f8E4M3FN", TIES_AWAY.as_bytes());
    let expected = "\
convert f32 to f8E4M3FN: 2 mismatches in 6 cases, without flags

2 cases: one step too far from zero
  simplest  3F880000 (1.0625)
  expected  38 (1)
  got       39 (1.125)

This explains every case:
  it rounds nearest-away (--round nearest-away)
";
    assert_eq!((output.status.code(), str::from_utf8(&output.stdout)), (Some(1), Ok(expected)));
}

#[test]
fn json_has_the_same_content() {
    let output = Sandbox::new().run("check convert f32 --to f8E4M3FN --json", TIES_AWAY.as_bytes());
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(json!([report["passed"], report["cases"], report["mismatches"]]), json!([false, 6, 2]));
    let group = &report["groups"][0];
    assert_eq!(json!([group["operands"][0]["value"], group["actual"]["results"][0]["code"]]), json!([1.0625, "0x39"]));
    assert_eq!(json!([group["expected"]["flags"], group["actual"]["flags"]]), json!([["inexact"], null]));
    assert_eq!(report["diagnoses"][0]["causes"], json!(["rounding"]));
}

#[test]
fn nans_match_unless_they_must_be_exact() {
    let status = |line| Sandbox::new().run(line, b"7C00 FC00 FE00 10\n").status.code();
    assert_eq!((status("check add f16"), status("check add f16 --exact-nan")), (Some(0), Some(1)));
}

#[test]
fn a_profile_can_be_what_was_intended() {
    // PyTorch takes infinity to 448.
    let run = |options| Sandbox::new().run(&format!("check convert f32 --to f8E4M3FN {options}"), b"7F800000 7E\n");
    assert_eq!(run("--like torch").status.code(), Some(0));
    assert!(String::from_utf8(run("--like ml_dtypes").stdout).unwrap().contains("--like torch-2.16"));
}

#[test]
fn a_closed_pipe_keeps_the_status() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command("check convert f32 --to f8E4M3FN").spawn().unwrap();
    drop(child.stdout.take());
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), TIES_AWAY.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(1), 0));
}

#[test]
fn bad_input_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.txt", "3C00 3C00 4000\n3C00 oops 4000\n");
    sandbox.fails("check add f16 bad.txt", "bad.txt: line 2: the operand \"oops\" is not a bit pattern in hex");
    sandbox.fails("check add f16", "standard input: there are no cases");
    sandbox.fails("check add f16 absent.txt", "cannot open absent.txt");
    sandbox.fails("check convert f32 e4m3fn", "write --to e4m3fn");
    sandbox.fails("check add f16 --addend f32", "--addend does not apply to add");
}

#[test]
fn an_encoder_that_breaks_down_is_noticed() {
    let sandbox = Sandbox::new();
    let run = |options: &str, lines: &str| {
        let output = sandbox.run(&format!("check convert f32 --to e4m3fn {options}"), lines.as_bytes());
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let all = sandbox.ok("vectors convert f32 --to e4m3fn").stdout;
    let start: String = all.split_inclusive('\n').take(1024).collect();
    for (options, lines) in [("", &all[..]), ("--count 1024", &start), ("--round nearest-away", TIES_AWAY)] {
        assert_eq!(run(options, lines).0, 0, "{options}");
    }
    for (options, lines, status, message) in [
        ("", &start, 1, "warning: the answers stop after 1,024 of the 24,813 vectors"),
        ("", &start, 1, "(--count 1024)"),
        ("--json", &start, 1, r#""passed":false"#),
        ("--json", &start, 1, r#""warnings":["the answers stop after 1,024 "#),
        ("--seed 3", &sandbox.ok("vectors convert f32 --to e4m3fn --seed 3 --count 9").stdout, 1, "stop after 9 "),
        ("--count 1000", &"0 0\n".repeat(1000), 1, "warning: 1,000 cases have only 1 distinct input"),
        ("--count 1025", &start, 2, "cases, but --count is 1025"),
        ("--count 1023", &start, 2, "cases, but --count is 1023"),
    ] {
        let (code, text) = run(options, lines);
        assert!(code == status && text.contains(message), "{options}: {text}");
    }
}

#[test]
fn the_addend_has_its_own_format() {
    let sandbox = Sandbox::new();
    // 1.5 × 2 + 2^-22 = 3 + 2^-22
    let report = sandbox.pipe("check fma e4m3fn --addend f32", b"3C 40 34800000 40400001 00\n");
    assert_eq!(report, b"fma f8E4M3FN with addend f32 to f32: no mismatches in 1 case, with flags\n");
    assert_eq!(sandbox.ok("eval fma e4m3fn --addend f32 --hex 1.5 2 0x1p-22").stdout, "40400001 00\n");
    let line = sandbox.ok("vectors fma e4m3fn --addend f32 --to f16 --count 1").stdout;
    assert!(line.split_whitespace().map(str::len).eq([2, 2, 8, 4, 2]), "{line}");
}

#[test]
fn a_format_from_a_file_keeps_its_name() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "my.toml",
        "name = 'mine'\nexponent_bits = 3\nprecision = 3\nbias = 4\ninfinity = false\nnan = 'all-ones'",
    );
    let report = sandbox.pipe("check convert f32 --to my.toml", b"3F800000 10\n");
    assert_eq!(report, b"convert f32 to mine: no mismatches in 1 case, without flags\n");
}
