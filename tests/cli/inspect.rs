//! `everyfloat inspect`.

use serde_json::json;

use crate::dialects::{file, grid, part};
use crate::sandbox::{Sandbox, f32s};

#[test]
fn it_describes_each_tensor_and_writes_nothing() {
    let sandbox = Sandbox::new();
    let odd = f32s(&[-3.0, 0.0, 0.125, f32::NAN, f32::INFINITY, 500.0]);
    let scaled = [part("m.weight", "F8_E4M3", &[1, 2], [0x38, 0xC0]), part("m.weight_scale", "F32", &[], f32s(&[4.0]))];
    sandbox.write(
        "in.safetensors",
        file(&[&[part("a", "F32", &[2, 3], odd), part("e", "F32", &[0], [])], &scaled[..]].concat()),
    );
    let report = sandbox.json("inspect in.safetensors --scheme f8E4M3FN --scheme mxfp4");
    let keys = ["name", "format", "shape", "bytes", "min", "max", "smallest_magnitude", "not_finite"];
    let rows = report["tensors"].as_array().unwrap().iter().map(|tensor| json!(keys.map(|key| &tensor[key])));
    let expected = [
        json!(["a", "f32", [2, 3], 24, -3.0, 500.0, 0.125, 2]),
        json!(["e", "f32", [0], 0, null, null, null, 0]),
        json!(["m.weight", "fp8-tensor", [1, 2], 6, -8.0, 4.0, 4.0, 0]),
    ];
    assert_eq!(Vec::from_iter(rows), expected);
    let (cast, refused) = (&report["schemes"][0], &report["schemes"][1]);
    assert_eq!([&cast["bytes"], &cast["saturated"], &cast["not_finite"]], [8, 1, 2]);
    assert!(refused["refused"].as_str().unwrap().contains("blocks of 32") && refused["bytes"].is_null());
    assert_eq!(sandbox.listing(), ["in.safetensors"]);
    sandbox.fails("inspect in.safetensors --scheme nvfp5", "did you mean nvfp4");
}

#[test]
fn it_foretells_what_compare_finds_after_the_conversion() {
    let sandbox = Sandbox::new();
    let wave = |count, size: f32| grid((1, count), |_, at| size * (at as f32 * 0.37).sin().powi(3));
    let doubles = Vec::from_iter(wave(64 * 32, 1.0).iter().flat_map(|&it| (f64::from(it) / 3.0).to_le_bytes()));
    let tensors = [
        part("l.q_proj.weight", "F32", &[700, 160], f32s(&wave(700 * 160, 1.0))),
        part("l.k_proj.weight", "F32", &[32, 160], f32s(&wave(32 * 160, 9.0))),
        part("l.o_proj.weight", "F64", &[64, 32], doubles),
        part("l.experts.gate_up_proj", "F32", &[2, 128, 32], f32s(&wave(8192, 0.1))),
        part("l.experts.down_proj", "F32", &[2, 32, 64], f32s(&wave(4096, 0.2))),
        part("embed.weight", "F32", &[8, 32], f32s(&wave(256, 1.0))),
        part("ids", "I64", &[1], [1; 8]),
    ];
    sandbox.write("in.safetensors", file(&tensors));
    for scheme in ["nvfp4", "mxfp4", "fp8-tensor", "fp8-channel", "fp8-block", "f8E5M2", "bf16"] {
        let job = if scheme.contains("fp") { "quantize --scheme" } else { "cast --to" };
        sandbox.ok(&format!("{job} {scheme} in.safetensors out.safetensors --force"));
        let found = sandbox.json("compare in.safetensors out.safetensors");
        let foretold = &sandbox.json(&format!("inspect in.safetensors --scheme {scheme}"))["schemes"][0];
        assert_eq!(foretold["bytes"], found["overall"]["bytes_b"], "{scheme}");
        for key in ["values", "largest_error", "flushed_to_zero", "saturated"] {
            assert_eq!(foretold[key], found["changed"][key], "{key} in {scheme}");
        }
        // The two sum their squares in different orders, so only the digits that are shown must agree.
        let shown = [foretold, &found["changed"]].map(|it| format!("{:.6}", it["snr_db"].as_f64().unwrap()));
        assert_eq!(shown[0], shown[1], "{scheme}");
    }
}

#[test]
fn the_text_fits_a_screen_and_odd_names_stay_text() {
    let sandbox = Sandbox::new();
    let name = |number| format!("<b>&\u{1b}[2J{}.{number}.weight", "long".repeat(40));
    let tensors = (0..100).map(|number| part(&name(number), "F32", &[1, 32], f32s(&[0.3; 32])));
    sandbox.write("in.safetensors", file(&Vec::from_iter(tensors)));
    for schemes in ["", "--scheme nvfp4 --scheme fp8-channel --scheme f4E2M1FN"] {
        let text = sandbox.ok(&format!("inspect in.safetensors {schemes} --plot p.svg --force")).stdout;
        assert!(text.lines().count() <= 24 && text.lines().all(|line| line.chars().count() <= 80), "{text}");
        let svg = String::from_utf8(sandbox.read("p.svg")).unwrap();
        assert!(text.contains("<b>&") && svg.contains("&lt;b&gt;&amp;") && !(text + &svg).contains('\u{1b}'));
    }
}
