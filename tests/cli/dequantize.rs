//! `everyfloat dequantize`, and `cast` on the checkpoints that need it.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, checkpoint, f32s};

type Stored<'a> = (&'a str, &'a str, &'a [usize], &'a [u8]);

/// 1.5 in f8E4M3FN; 1 and 1.5 in f4E2M1FN; and f32 scales of 4.
const FP8: Stored = ("m.weight", "F8_E4M3", &[2, 32], &[0x3C; 64]);
const PACKED: Stored = ("m.weight_packed", "U8", &[2, 16], &[0x32; 32]);
const BYTES: Stored = ("m.weight", "U8", &[2, 16], &[0x32; 32]);
const FOUR: &[u8] = &4.0_f32.to_le_bytes();
const SCALE: Stored = ("m.weight_scale", "F32", &[1], FOUR);
/// Block scales of 4 for MX, and of 2 for NVFP4.
const MX: Stored = ("m.weight_scale", "U8", &[2, 1], &[129; 2]);
const NV: Stored = ("m.weight_scale", "F8_E4M3", &[2, 2], &[0x40; 4]);
const GLOBAL: Stored = ("m.weight_global_scale", "F32", &[1], FOUR);
const BLOCKS: Stored = ("m.weight_blocks", "U8", &[1, 2, 1, 16], &[0x32; 32]);

#[test]
fn each_dialect_is_decoded_and_stops_cast() {
    let sandbox = Sandbox::new();
    // The shape, and four values that repeat.
    let cases: [(&[Stored], &[usize], [f32; 4]); 8] = [
        (&[FP8, SCALE], &[2, 32], [6.0; 4]),
        (&[FP8, ("m.weight_scale_inv", "F32", &[1, 1], FOUR)], &[2, 32], [6.0; 4]),
        (&[FP8, MX], &[2, 32], [6.0; 4]),
        (&[PACKED, MX], &[2, 32], [4.0, 6.0, 4.0, 6.0]),
        (&[("m.weight_packed", "U8", &[2, 24], &[0x08, 0x84, 0x81].repeat(16)), MX], &[2, 32], [4.0, 8.0, 16.0, -0.0]),
        (&[PACKED, NV, GLOBAL], &[2, 32], [0.5, 0.75, 0.5, 0.75]),
        (&[BYTES, NV, ("m.weight_scale_2", "F32", &[], FOUR)], &[2, 32], [8.0, 12.0, 8.0, 12.0]),
        (&[BLOCKS, ("m.weight_scales", "U8", &[1, 2, 1], &[127, 129])], &[1, 32, 2], [1.0, 4.0, 1.5, 6.0]),
    ];
    for (tensors, shape, values) in cases {
        sandbox.write("in.safetensors", checkpoint(tensors));
        sandbox.ok("dequantize in.safetensors out.safetensors --to f32 --force");
        assert_eq!(
            sandbox.tensor("out.safetensors", "m.weight"),
            ("F32".into(), shape.into(), f32s(&values.repeat(16)))
        );
        assert_eq!(sandbox.pipe("dequantize in.safetensors - --to f32", &[]), sandbox.read("out.safetensors"));
        sandbox.fails("cast in.safetensors x.safetensors --to bf16", "`everyfloat dequantize`");
    }
}

#[test]
fn a_folder_loses_its_scales_and_their_declarations() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.safetensors", checkpoint(&[FP8]));
    sandbox.write(
        "in/b.safetensors",
        checkpoint(&[SCALE, ("m.input_scale", "F32", &[], FOUR), ("m.bias", "F32", &[1], FOUR)]),
    );
    let map = json!({ "m.weight": "a.safetensors", "m.weight_scale": "b.safetensors", "m.bias": "b.safetensors" });
    sandbox.write("in/model.safetensors.index.json", json!({ "weight_map": map }).to_string());
    sandbox.write("in/config.json", r#"{"torch_dtype": "float32", "quantization_config": {"quant_method": "fp8"}}"#);
    sandbox.write("in/hf_quant_config.json", "{}");
    sandbox.ok("dequantize in out --to bf16");

    let parse = |name| serde_json::from_slice::<Value>(&sandbox.read(name)).unwrap();
    assert_eq!(parse("out/config.json"), json!({ "torch_dtype": "bfloat16" }));
    let map = json!({ "m.weight": "a.safetensors", "m.bias": "b.safetensors" });
    assert_eq!(
        parse("out/model.safetensors.index.json"),
        json!({ "metadata": { "total_size": 132 }, "weight_map": map })
    );
    assert_eq!(sandbox.tensor("out/a.safetensors", "m.weight").2, [0xC0, 0x40].repeat(64));
    assert!(!sandbox.path("out/hf_quant_config.json").exists());

    sandbox.fails("cast in x --to f16", "'m.weight' is quantized to fp8-tensor");
    sandbox.ok("cast in bias-only --to f16 --include *.bias");
    sandbox.fails("dequantize in/a.safetensors x.safetensors", "'m.weight' is F8_E4M3, but it has no scale");
    sandbox.fails("dequantize in/b.safetensors x.safetensors", "the elements of 'm.weight' are missing");
    sandbox.fails("dequantize out x", "nothing to dequantize");
    sandbox.fails("dequantize in x --to f8E5M2", "choose bf16, f16 or f32");
}

#[test]
fn bad_scales_and_unknown_dialects_are_named() {
    let sandbox = Sandbox::new();
    let cases: [(&[Stored], &str); 16] = [
        (&[PACKED], "missing its scale 'm.weight_scale'"),
        (&[PACKED, NV], "missing its scale 'm.weight_global_scale'"),
        (&[BYTES, NV], "missing its scale 'm.weight_scale_2'"),
        (&[BLOCKS], "missing its scale 'm.weight_scales'"),
        (&[FP8, SCALE, ("n.weight", FP8.1, FP8.2, FP8.3)], "missing its scale 'n.weight_scale'"),
        (&[FP8, ("m.weight_scale", "F32", &[1, 3], &[0; 12])], "misshapen scale: 'm.weight_scale' is F32 [1, 3]"),
        (&[FP8, ("m.weight_scale_inv", "F32", &[3, 1], &[0; 12])], "should have the shape [1, 1]"),
        (&[PACKED, ("m.weight_scale", "U8", &[1, 2], &[0; 2])], "should have the shape [2, 1]"),
        (&[PACKED, NV, (GLOBAL.0, "F32", &[2], &[0; 8])], "misshapen scale: 'm.weight_global_scale'"),
        (&[PACKED, NV, (GLOBAL.0, "F32", &[1], &[0; 4])], "'m.weight_global_scale' is 0"),
        (
            &[("m.weight", "I8", &[2, 32], &[1; 64]), SCALE],
            "'m.weight' (I8 [2, 32]) is quantized in an unknown dialect",
        ),
        (&[("m.weight_packed", "I32", &[2, 4], &[1; 32]), SCALE], "unknown dialect"),
        (&[("m.qweight", "I32", &[2, 4], &[1; 32]), ("m.scales", "F32", &[1], FOUR)], "unknown dialect"),
        (&[FP8, SCALE, ("m.weight_zero_point", "F32", &[1], FOUR)], "unknown dialect, with 'm.weight_zero_point'"),
        (&[PACKED, MX, ("m.weight", "F32", &[1], FOUR)], "'m.weight' is stored twice"),
        (
            &[FP8, ("m.weight_scale", FP8.1, &[1], &[0x38]), ("m.weight_scale_scale", "F32", &[1], FOUR)],
            "'m.weight_scale' is a scale with a scale",
        ),
    ];
    for (tensors, cause) in cases {
        sandbox.write("in/model.safetensors", checkpoint(tensors));
        sandbox.fails("dequantize in out", cause);
        sandbox.fails("cast in out --to bf16", "`everyfloat dequantize`");
    }
}

#[test]
fn the_config_tells_a_lost_scale_from_none_and_four_bits_from_six() {
    let sandbox = Sandbox::new();
    sandbox.write("in/model.safetensors", checkpoint(&[FP8, ("layer_scale", "F32", &[1], FOUR)]));
    sandbox.ok("cast in plain --to bf16");
    let declared = json!({ "config_groups": { "group_0": { "weights": { "num_bits": 4 } } } });
    sandbox.write("in/config.json", json!({ "quantization_config": declared }).to_string());
    sandbox.fails("cast in out --to bf16", "missing its scale");
    sandbox.write("in/model-00001-of-00002.safetensors", checkpoint(&[FP8]));
    sandbox.fails("cast in/model-00001-of-00002.safetensors out.safetensors --to bf16", "missing its scale");
    std::fs::remove_file(sandbox.path("in/model-00001-of-00002.safetensors")).unwrap();
    sandbox.write("in/model.safetensors", checkpoint(&[("m.weight_packed", "U8", &[2, 24], &[0; 48]), MX]));
    sandbox.fails("dequantize in out", "misshapen scale");
}

#[test]
fn an_overflow_is_an_error_and_a_stored_nan_gets_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.write("in.safetensors", checkpoint(&[FP8, ("m.weight_scale", "U8", &[2, 1], &[127, 150])]));
    assert_eq!(sandbox.ok("dequantize in.safetensors a.safetensors --to bf16").stderr, "");
    sandbox.fails("dequantize in.safetensors b.safetensors --to f16", "'m.weight' would overflow f16");
    sandbox.write("in.safetensors", checkpoint(&[FP8, ("m.weight_scale", "U8", &[2, 1], &[127, 255])]));
    assert!(sandbox.ok("dequantize in.safetensors b.safetensors").stderr.contains("'m.weight'"));
}
