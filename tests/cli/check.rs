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
}
