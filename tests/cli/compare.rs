//! `compare`. Expected figures are worked out by hand from small tensors.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, checkpoint, f32s, long_run};

type Tensors<'a> = [(&'a str, &'a str, &'a [usize], &'a [u8])];

fn sandbox(a: &Tensors, b: &Tensors) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.safetensors", checkpoint(a));
    sandbox.write("b/model.safetensors", checkpoint(b));
    sandbox
}

const COMPARE: &str = "compare a.safetensors b";

fn f64s(values: &[f64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn pick(object: &Value, keys: &str) -> Value {
    keys.split(' ').map(|key| object[key].clone()).collect()
}

fn column(report: &Value, key: &str) -> Value {
    report["tensors"].as_array().unwrap().iter().map(|tensor| tensor[key].clone()).collect()
}

/// Checks a ratio of energies. A logarithm is not exact.
#[track_caller]
fn assert_snr(figures: &Value, ratio: f64) {
    assert!((figures["snr_db"].as_f64().unwrap() - 10.0 * ratio.log10()).abs() < 1e-9, "{figures}");
}

#[test]
fn applies_scales_and_counts_what_they_cannot_hold() {
    // Scales of 1 and 4 reach 6 and 24, so 7 saturates, and 23 only rounds to the largest element.
    let mut values = [0.0; 64];
    values[..3].copy_from_slice(&[7.0, 0.125, -6.0]);
    values[32] = 23.0;
    let mut elements = [0; 32];
    (elements[0], elements[1], elements[16]) = (0x07, 0x0F, 0x07);
    let sandbox = sandbox(
        &[("w.weight", "F32", &[1, 64], &f32s(&values))],
        &[("w.weight_packed", "U8", &[1, 32], &elements), ("w.weight_scale", "U8", &[1, 2], &[127, 129])],
    );
    let report = sandbox.json(COMPARE);
    assert_eq!(report["tensors"][0]["b"], json!({ "format": "mxfp4", "shape": [1, 64] }));
    let figures = pick(&report["overall"], "largest_error flushed_to_zero saturated bytes_a bytes_b");
    assert_eq!(figures, json!([1.0, 1, 1, 256, 34]));
    assert_snr(&report["overall"], (49.0 + 36.0 + 529.0 + 1.0 / 64.0) / (2.0 + 1.0 / 64.0));
}

#[test]
fn keeps_the_range_and_precision_of_wide_types() {
    let (big, next) = ((1_i64 << 60).to_le_bytes(), ((1_i64 << 60) + 1).to_le_bytes());
    let sandbox = sandbox(
        &[
            ("a", "F64", &[1], &f64s(&[1.0])),
            ("b", "F64", &[1], &f64s(&[4e-300])),
            ("c", "F64", &[1], &f64s(&[f64::MAX])),
            ("d", "I64", &[1], &big),
            ("e", "C64", &[1], &f32s(&[3.0, 4.0])),
            ("f", "I8", &[2], &[0xFF, 2]),
        ],
        &[
            ("a", "F64", &[1], &f64s(&[1.0 + f64::EPSILON])),
            ("b", "F64", &[1], &f64s(&[2e-300])),
            ("c", "F64", &[1], &f64s(&[-f64::MAX])),
            ("d", "I64", &[1], &next),
            ("e", "C64", &[1], &f32s(&[3.0, 5.0])),
            ("f", "U8", &[2], &[0, 2]),
        ],
    );
    let report = sandbox.json(COMPARE);
    for (number, ratio) in [2_f64.powi(104), 4.0, 0.25, 2_f64.powi(120), 25.0, 5.0].into_iter().enumerate() {
        assert_snr(&report["tensors"][number], ratio);
    }
    assert_eq!(column(&report, "saturated"), json!([0, 0, 0, 0, 0, 1]));
    assert_eq!(report["overall"]["largest_error"], "Infinity");
    assert_snr(&sandbox.json(&format!("{COMPARE} --include [def]"))["overall"], 25.0);
}

#[test]
fn reports_what_has_no_finite_ratio() {
    let (nan, zero, one) = (f32s(&[f32::NAN, f32::INFINITY]), f32s(&[0.0; 2]), f32s(&[1.0; 2]));
    let (names, two) = (["both", "broken", "empty", "noise", "zero"], &[2][..]);
    let side = |data: [&[u8]; 5]| {
        let describe = |number: usize| (names[number], "F32", if number == 2 { &[0] } else { two }, data[number]);
        checkpoint(&Vec::from_iter((0..5).map(describe)))
    };
    let sandbox = Sandbox::new();
    sandbox.write("a.safetensors", side([&nan, &one, &[], &zero, &zero]));
    sandbox.write("b/model.safetensors", side([&nan, &nan, &[], &one, &zero]));
    let report = sandbox.json(&format!("{COMPARE} --plot p.svg"));
    assert_eq!(column(&report, "snr_db"), json!([null, null, null, "-Infinity", "Infinity"]));
    assert_eq!(column(&report, "not_finite"), json!([0, 2, 0, 0, 0]));
    assert_eq!(column(&report, "status"), json!(["identical", "different", "identical", "different", "identical"]));
    assert!(sandbox.ok(COMPARE).stderr.contains("'broken' (2 not finite)"));
    assert_eq!(String::from_utf8(sandbox.read("p.svg")).unwrap().matches("<circle").count(), 2);
}

#[test]
fn lists_what_it_cannot_compare_in_natural_order() {
    let two = &f32s(&[1.0, 2.0])[..];
    let sandbox = sandbox(
        &[
            ("x.10", "F32", &[2], two),
            ("x.9", "F32", &[2], two),
            ("x.100", "F32", &[1], &two[..4]),
            ("z", "F32", &[2], two),
        ],
        &[
            ("x.10", "F32", &[1, 2], two),
            ("x.2", "F32", &[2], two),
            ("x.100", "C64", &[1], two),
            ("z", "F32", &[2], two),
        ],
    );
    let report = sandbox.json(COMPARE);
    assert_eq!(
        column(&report, "status"),
        json!(["only-in-b", "only-in-a", "shapes-differ", "real-and-complex", "identical"])
    );
    assert!(sandbox.ok(COMPARE).stderr.contains("could not compare 4 tensors"));
    sandbox.fails(&format!("{COMPARE} --include y --plot p.svg"), "matches no tensor");
}

#[test]
fn matches_repeated_names_by_their_folders() {
    let sandbox = Sandbox::new();
    for (file, value) in [("a/one/m", 1.0), ("a/two/m", 2.0), ("b/one/n", 1.0), ("b/two/n", 5.0)] {
        sandbox.write(&format!("{file}.safetensors"), checkpoint(&[("w", "F32", &[], &f32s(&[value]))]));
    }
    let report = sandbox.json("compare a b");
    assert_eq!(column(&report, "place"), json!(["one", "two"]));
    assert_eq!(column(&report, "largest_error"), json!([0.0, 3.0]));
    assert_snr(&report["overall"], 5.0 / 9.0);
    assert_snr(&report["changed"], 4.0 / 9.0);
}

#[test]
fn threads_change_nothing() {
    let (a, codes) = long_run();
    let b = f32s(&Vec::from_iter((0..codes.len()).map(|number| (number as f32).sqrt() / 7.0)));
    let sandbox = sandbox(&[("w", "F32", &[codes.len()], &a)], &[("w", "F32", &[codes.len()], &b)]);
    let on = |threads| sandbox.ok(&format!("{COMPARE} --json --threads {threads}")).stdout;
    assert_eq!(on(1), on(7));
}

#[test]
fn names_stay_text_and_the_plot_replaces_nothing_unasked() {
    let name = "<b>&\"\u{1b}[2J\n\u{ffff}";
    let sandbox = sandbox(&[(name, "F32", &[], &f32s(&[1.0]))], &[(name, "F32", &[], &f32s(&[1.5]))]);
    assert!(sandbox.ok(&format!("{COMPARE} --plot p.svg")).stdout.contains(r#"<b>&"\u{1b}[2J\n"#));
    let picture = String::from_utf8(sandbox.read("p.svg")).unwrap();
    assert!(picture.contains(r#">&lt;b&gt;&amp;"\u{1b}[2J\n\u{ffff}</text>"#), "{picture}");
    assert_eq!(sandbox.ok(&format!("{COMPARE} --plot -")).stdout, picture);
    assert_eq!(sandbox.json(&format!("{COMPARE} --plot p.svg --force"))["tensors"][0]["name"], name);
    sandbox.fails(&format!("{COMPARE} --plot p.svg"), "--force");
    sandbox.fails(&format!("{COMPARE} --plot p.png"), "must end in .svg");
    sandbox.write("model", sandbox.read("a.safetensors"));
    sandbox.fails("compare model b --plot model --force", "would replace the input");
}

#[test]
fn a_tensor_that_became_nan_has_no_ratio() {
    let (three, two) = (&[3][..], &[2][..]);
    let (a, b) = (f32s(&[1.0, 2.0, 3.0]), f32s(&[1.5, f32::NAN, 3.0]));
    let (mask, clamped) = (f32s(&[1.0, f32::NEG_INFINITY]), f32s(&[1.0, -448.0]));
    let sandbox = sandbox(
        &[("exact", "F32", two, &a[..8]), ("mask", "F32", two, &mask), ("noisy", "F32", three, &a)],
        &[("exact", "F32", two, &f32s(&[1.0, f32::NAN])), ("mask", "F32", two, &clamped), ("noisy", "F32", three, &b)],
    );
    let report = sandbox.json(COMPARE);
    assert_eq!((column(&report, "snr_db"), &report["overall"]["snr_db"]), (json!([null, null, null]), &Value::Null));
}

#[test]
fn comparing_nothing_is_an_error() {
    let one = &f32s(&[1.0])[..];
    let sandbox = sandbox(&[("w", "F32", &[1], one)], &[("model.w", "F32", &[1], one)]);
    sandbox.fails(COMPARE, "The first in A is 'w' [1], and in B 'model.w' [1]");
    sandbox.fails("compare a.safetensors a.safetensors --exclude w", "nothing to compare");
}
