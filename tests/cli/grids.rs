//! Scales that are read by their shape, the keys that only describe them, and convolutions.

use serde_json::{Value, json};

use crate::dialects::{Stored, assert_holds, file, grid, part};
use crate::sandbox::{Sandbox, f32s};

/// An fp8 tensor of ones.
fn ones(name: &str, shape: &[usize]) -> Stored {
    part(name, "F8_E4M3", shape, vec![0x38; shape.iter().product()])
}

/// The scales 1, 2, 3 and so on.
fn counting(name: &str, shape: &[usize]) -> Stored {
    part(name, "F32", shape, f32s(&Vec::from_iter((1..=shape.iter().product()).map(|it: usize| it as f32))))
}

fn model(tensors: &[Stored], config: &Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in/model.safetensors", file(tensors));
    if !config.is_null() {
        sandbox.write("in/config.json", config.to_string());
    }
    sandbox
}

fn declaring(mut keys: Value) -> Value {
    keys["quant_method"] = "fp8".into();
    json!({ "quantization_config": keys })
}

#[test]
fn any_grid_that_the_shapes_or_the_config_determine_is_read() {
    let quark = declaring(json!({ "layer_quant_config": { "*": { "weight": { "block_size": [32, 32] } } } }));
    for ((rows, columns), scales, config, (height, width)) in [
        ((96, 32), &[3][..], Value::Null, (32, 32)),
        ((64, 200), &[2, 1], Value::Null, (32, 200)),
        ((8, 256), &[8, 4, 1], Value::Null, (1, 64)),
        ((64, 96), &[2, 1, 3, 1], Value::Null, (32, 32)),
        ((6, 4), &[1, 4], Value::Null, (6, 1)),
        ((192, 64), &[2], declaring(json!({})), (96, 64)),
        ((192, 64), &[2], declaring(json!({ "weight_block_size": [128, 128] })), (128, 64)),
        ((40, 70), &[2, 3], quark, (32, 32)),
    ] {
        let sandbox = model(&[ones("a.qkv.weight", &[rows, columns]), counting("a.qkv.weight_scale", scales)], &config);
        sandbox.ok("dequantize in out --to f32");
        let values = grid((rows, columns), |row, at| (row / height * columns.div_ceil(width) + at / width + 1) as f32);
        assert_holds(
            &sandbox,
            "out/model.safetensors",
            &[part("a.qkv.weight", "F32", &[rows, columns], f32s(&values))],
        );
    }
}

#[test]
fn a_grid_with_two_readings_is_refused() {
    for (shape, scales, config, cause) in [
        ([192, 64], &[2][..], Value::Null, "equal parts or for blocks of 128"),
        ([48, 32], &[3], Value::Null, "may differ in size"),
        ([96, 32], &[3], json!({ "num_attention_heads": 8, "num_key_value_heads": 2 }), "may differ in size"),
        ([64, 32], &[4], Value::Null, "may differ in size"),
        ([256, 512], &[4, 2], Value::Null, "transposed"),
        ([256, 256], &[4, 4], declaring(json!({ "weight_block_size": [128, 128] })), "misshapen"),
    ] {
        model(&[ones("a.qkv.weight", &shape), counting("a.qkv.weight_scale", scales)], &config)
            .fails("dequantize in out", cause);
    }
}

#[test]
fn wide_floats_may_hold_the_scales_of_mx_exactly() {
    let with = |scale| {
        model(
            &[part("m.weight", "I8", &[1, 16], [0x22; 16]), part("m.scale", "F32", &[1, 1], f32s(&[scale]))],
            &Value::Null,
        )
    };
    let sandbox = with(0.25);
    sandbox.ok("dequantize in out --to f32");
    assert_holds(&sandbox, "out/model.safetensors", &[part("m.weight", "F32", &[1, 32], f32s(&[0.25; 32]))]);
    with(0.375).fails("dequantize in out", "0.375, which is no scale of mxfp4");
}

#[test]
fn the_pieces_of_a_table_share_the_scale_above_them() {
    let names = ["t.shard_0.weight", "t.shard_1.weight"];
    let scale = part("t.weight_scale", "F64", &[1], 3.0_f64.to_le_bytes());
    let sandbox = model(&[ones(names[0], &[2, 2]), ones(names[1], &[2, 2]), scale], &Value::Null);
    sandbox.ok("dequantize in out --to f32");
    assert_holds(&sandbox, "out/model.safetensors", &names.map(|name| part(name, "F32", &[2, 2], f32s(&[3.0; 4]))));
}

#[test]
fn a_key_that_describes_the_tensors_must_be_true_of_them() {
    let mxfp8 = [ones("m.weight", &[128, 128]), part("m.weight_scale", "U8", &[128, 4], [127; 512])];
    let configured = |keys| model(&mxfp8, &declaring(keys));
    configured(json!({ "bits": 8, "group_size": 32, "provider": "auto-round" })).ok("dequantize in out");
    configured(json!({ "bits": 4 })).fails("dequantize in out", "declared with bits = 4");
    configured(json!({ "group_size": 16 })).fails("dequantize in out", "declared with group_size = 16");
    let marked = |shape: [usize; 2]| {
        let text = json!({ "format": "mxfp8", "orig_shape": shape }).to_string();
        model(&[&mxfp8[..], &[part("m.comfy_quant", "U8", &[text.len()], text)]].concat(), &Value::Null)
    };
    let padded = marked([100, 128]);
    padded.ok("dequantize in out");
    assert_eq!(padded.tensor("out/model.safetensors", "m.weight").1, [100, 128]);
    marked([128, 100]).fails("dequantize in out", "declared with orig_shape = [128,100]");
}

#[test]
fn an_unknown_key_stops_each_job_until_it_is_ignored() {
    let sandbox = model(&[ones("m.weight", &[2, 2]), counting("m.weight_scale", &[])], &declaring(json!({ "odd": 1 })));
    for job in ["dequantize in plain", "compare in in", "inspect in", "quantize in again --scheme fp8-channel"] {
        sandbox.fails(job, "pass --ignore-key odd");
        sandbox.ok(&format!("{job} --ignore-key odd"));
    }
}

#[test]
fn a_convolution_has_a_row_for_each_output_channel() {
    let values = grid((2, 12), |row, column| if column == 7 { 448.0 } else { column as f32 } * (1 << (4 * row)) as f32);
    let weight = [part("conv.weight", "F32", &[2, 3, 2, 2], f32s(&values))];
    let sandbox = model(&weight, &Value::Null);
    sandbox.ok("quantize in out --scheme fp8-channel --include conv.weight");
    assert_eq!(
        sandbox.tensor("out/model.safetensors", "conv.weight_scale"),
        ("F32".into(), vec![2, 1, 1, 1], f32s(&[1.0, 16.0]))
    );
    sandbox.ok("dequantize out back --to f32");
    assert_holds(&sandbox, "back/model.safetensors", &weight);
    sandbox.fails("quantize in blocks --scheme mxfp4 --include conv.weight", "4 dimensions");
    let sandbox = model(&weight, &json!({ "model_type": "resnet" }));
    sandbox.fails("quantize in out --scheme fp8-channel --include conv.weight", "--loader none");
}

#[test]
fn values_of_four_bits_are_not_stored_again_in_eight() {
    let sandbox = model(&[counting("m.weight", &[2, 32])], &Value::Null);
    sandbox.ok("quantize in four --scheme mxfp4");
    sandbox.fails("quantize four eight --scheme fp8-channel", "larger and no more precise");
}

#[test]
fn a_stray_scale_is_refused_wherever_it_lies_in_the_file() {
    let (scales, elements) = (part("e_scales", "U8", &[2, 1], [1; 2]), part("blocks", "U8", &[2, 16], [1; 32]));
    for tensors in [[scales.clone(), elements.clone()], [elements, scales]] {
        model(&tensors, &Value::Null).fails("inspect in", "unknown dialect");
    }
}

#[test]
fn a_short_bias_costs_a_matrix_none_of_its_rows() {
    let sandbox = model(&[counting("m.weight", &[32, 32]), counting("m.bias", &[3])], &Value::Null);
    sandbox.ok("quantize in out --scheme mxfp8 --dialect comfyui");
    sandbox.ok("dequantize out back");
    assert_eq!(sandbox.tensor("back/model.safetensors", "m.weight").1, [32, 32]);
}

#[test]
fn a_scale_with_its_own_scale_is_not_taken_for_a_weight() {
    let tensors = [ones("m.weight_scale", &[4, 4]), counting("m.weight_scale_scale", &[1])];
    model(&tensors, &Value::Null).fails("dequantize in out", "the elements of 'm.weight' are missing");
}
