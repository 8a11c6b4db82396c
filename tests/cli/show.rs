//! `show`: a value in every format, and in one.

use everyfloat::Format;
use serde_json::json;

use crate::sandbox::Sandbox;

#[track_caller]
fn expect(arguments: &str, lines: &[&str]) {
    let text = Sandbox::new().ok(&format!("show {arguments}")).stdout;
    for words in lines {
        let found = text.lines().any(|line| line.split_whitespace().eq(words.split_whitespace()));
        assert!(found, "no {words:?} in\n{text}");
    }
}

#[test]
fn in_every_format() {
    expect(
        "-0.1",
        &[
            "f4E2M1FN 1 00 0 -1.00 -0 (underflow)",
            "f8E4M3FN 1 0011 101 +1.56e-2 -0.1015625",
            "f8E8M0FNU 11111111 NaN (invalid)",
            "f16 1 01011 1001100110 -2.44e-4 -0.1",
            "f128 1 011111111111011 100110011001... +4.81e-35 -0.1",
        ],
    );
    expect("512", &["f8E4M3FN 0 1111 111 NaN (overflow)", "f8E5M2 0 11000 00 exact 512"]);
    assert_eq!(Sandbox::new().json("show 1").as_array().unwrap().len(), Format::ALL.len());
}

#[test]
fn a_bit_pattern_is_read_in_each_format_that_it_fits() {
    expect("0x3C00", &["f16 0 01111 0000000000 exact 1", "bf16 0 01111000 0000000 exact 0.0078125"]);
    let wide = Format::ALL.iter().filter(|format| format.bits() >= 14).count();
    assert_eq!(Sandbox::new().json("show 0x3C00").as_array().unwrap().len(), wide);
}

#[test]
fn in_one_format() {
    expect(
        "-465 --as e4m3fn --saturate",
        &[
            "code 0xFE",
            "bits 1 1111 110",
            "fields 1 sign, 4 exponent (bias 7), 3 fraction",
            "exact -448",
            "flags overflow, inexact",
            "error +17.0 absolute, -3.66e-2 relative, +0.531 ulp",
            "next down none",
            "next up -416 (0xFD)",
        ],
    );
    expect(
        "0.1 --as bf16 --round down",
        &["exact 0.099609375", "error -3.91e-4 absolute, -3.91e-3 relative, -0.800 ulp"],
    );
    expect("-0x1.8p-26 --as f16", &["class zero", "error +2.24e-8 absolute, -1.00 relative, +0.375 ulp"]);
    expect("0x7D00 --as f16", &["class signalling NaN", "flags none"]);
    expect("-inf --as f16", &["next down none", "next up -65504 (0xFBFF)"]);
    expect("1e-999999999999 --as f64", &["exact 0", "flags underflow, inexact"]);
}

#[test]
fn as_json() {
    let shown = Sandbox::new().json("show 5 --as f4E2M1FN");
    assert_eq!(shown["result"]["code"], "0x6");
    assert_eq!(shown["fields"], json!({ "sign": "0", "exponent": "11", "fraction": "0" }));
    assert_eq!(shown["error"], json!({ "absolute": "-1.00", "relative": "-0.200", "ulps": "-0.500" }));
    assert_eq!((&shown["next_down"]["value"], &shown["next_up"]["value"]), (&json!(3.0), &json!(6.0)));
}

#[test]
fn colour_changes_nothing_else() {
    let sandbox = Sandbox::new();
    for line in ["show 0.1", "show 0.1 --as f80"] {
        let coloured = sandbox.command(line).env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1").output().unwrap();
        let coloured = String::from_utf8(coloured.stdout).unwrap();
        assert!(coloured.contains("\x1b[32m"));
        assert_eq!(anstream::adapter::strip_str(&coloured).to_string(), sandbox.ok(line).stdout);
    }
}

#[test]
fn bad_values() {
    let sandbox = Sandbox::new();
    sandbox.fails("show 1,5", "offset 1");
    sandbox.fails("show 0x100 --as f8E5M2", "does not fit in the 8 bits of f8E5M2");
    sandbox.fails(&format!("show 0x1{:032}", 0), "does not fit");
}
