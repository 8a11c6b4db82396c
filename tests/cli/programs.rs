//! `check -- PROGRAM`, and the options for quantizers, random bits and a design's own conventions.

#![cfg(unix)]

use crate::sandbox::Sandbox;

/// The status and the output of checking `neg` in bf16 with this script of the shell.
fn check(script: &str) -> (i32, String) {
    let sandbox = Sandbox::new();
    sandbox.write("unit.sh", script);
    let output = sandbox.run("check neg bf16 --count 200 --timeout 1 -- sh unit.sh", b"");
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

const ECHOES: &str = "while read x; do printf '%s %04X\\n' $x $((0x$x ^ 0x8000)); done";

#[test]
fn a_program_may_repeat_its_operands_or_not() {
    for script in [ECHOES, "while read x; do printf '%04X 00\\n' $((0x$x ^ 0x8000)); done"] {
        let (status, text) = check(script);
        assert!(status == 0 && text.contains("no mismatches in 200 cases"), "{text}");
    }
    assert_eq!(check("while read x; do echo $x; done").0, 1);
}

#[test]
fn a_program_that_dies_stalls_or_stops_fails() {
    let cases = [
        (format!("{ECHOES}; exit 3"), 1, "sh failed (exit status: 3) after answering 200 of 200"),
        (
            format!("head -7 | {ECHOES}; printf 3F; kill -9 $$"),
            1,
            "sh failed (signal: 9 (SIGKILL)) after answering 7 of",
        ),
        (format!("head -7 | {ECHOES}"), 1, "sh stopped after answering 7 of 200"),
        (format!("head -7 | {ECHOES}; exec sleep 60"), 1, "printed nothing for 1s after answering 7"),
        ("true".into(), 1, "stopped after answering 0 of 200"),
        (format!("sed 5d | {ECHOES}"), 2, "line 5: its operands are not those that were sent"),
        (format!("{ECHOES}; exec yes 0000 8000"), 2, "more answers than cases"),
    ];
    for (script, status, phrase) in cases {
        let found = check(&script);
        assert!(found.0 == status && found.1.contains(phrase), "{script}: {found:?}");
    }
    Sandbox::new().fails("check neg bf16 -- true;false", "cannot run true;false");
}

#[test]
fn files_and_options_reach_vectors_check_and_eval() {
    let sandbox = Sandbox::new();
    sandbox.write("core.toml", "[arithmetic]\nnegative_default_nan = true\nallowed_nans = 'exact'");
    sandbox.write("pairs.toml", "element = 'int8'\nscale = 'f8E8M0FNU'\nblock = 2\nrule = 'floor'");
    let text = |line: &str, input: &[u8]| String::from_utf8(sandbox.pipe(line, input)).unwrap();
    assert_eq!(text("eval sqrt f16 --like core.toml --hex -1.0", b""), "FE00 10\n");
    assert_eq!(
        text("eval convert f32 --to bf16 --round stochastic --random-bits 2 --hex", b"256.5 0x2\n256.5 0x3"),
        "4380 01\n4381 01\n"
    );
    assert!(text("eval quantize f32 --scheme pairs.toml 3 -1", b"").starts_with("2 (0x80)  96"));
    assert!(
        text("eval dot fp4 --second e5m2 --scale e8m0 --block 1 --terms 1 --addend f32 6 7 2 4 1", b"")
            .starts_with("337 ")
    );
    assert!(text("check sqrt f16 --ignore-flags inexact,underflow", b"4000 3DA8 00").contains("ignoring"));
    for options in
        ["quantize bf16 --scheme nvfp4 --tensor-divisor 3.5 --round up", "fma f16 --round stochastic --random-bits 32"]
    {
        let lines = text(&format!("vectors {options} --count 300"), b"");
        assert!(text(&format!("check {options} --count 300"), lines.as_bytes()).contains("no mismatches in 300"));
    }
    sandbox.fails("vectors quantize bf16", "quantize needs --scheme");
    sandbox.fails("vectors quantize bf16 --scheme fp8-tensor", "up to 1,024 elements");
    sandbox.fails("vectors add bf16 --random-bits 3", "only to --round stochastic");
}
