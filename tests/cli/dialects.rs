//! The layout of each dialect, as `dequantize` reads it and as `quantize` writes it.
//!
//! tests/peers/test_dialects.py checks the same against the tools that write them.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, checkpoint, f32s, pack_nibbles};

pub type Stored = (String, &'static str, Vec<usize>, Vec<u8>);

pub fn part(name: &str, dtype: &'static str, shape: &[usize], bytes: impl Into<Vec<u8>>) -> Stored {
    (name.into(), dtype, shape.into(), bytes.into())
}

pub fn file(tensors: &[Stored]) -> Vec<u8> {
    checkpoint(&Vec::from_iter(tensors.iter().map(|it| (&*it.0, it.1, &*it.2, &*it.3))))
}

/// Every tensor of a file, by name.
pub fn contents(sandbox: &Sandbox, name: &str) -> Vec<(String, String, Vec<usize>, Vec<u8>)> {
    let bytes = sandbox.read(name);
    let tensors = safetensors::SafeTensors::deserialize(&bytes).unwrap().tensors().into_iter();
    let mut all =
        Vec::from_iter(tensors.map(|(name, it)| (name, it.dtype().to_string(), it.shape().into(), it.data().into())));
    all.sort();
    all
}

pub fn assert_holds(sandbox: &Sandbox, name: &str, tensors: &[Stored]) {
    let mut wanted =
        Vec::from_iter(tensors.iter().map(|it| (it.0.clone(), it.1.to_owned(), it.2.clone(), it.3.clone())));
    wanted.sort();
    let found = contents(sandbox, name);
    let outline = |all: &[(String, String, Vec<usize>, _)]| {
        Vec::from_iter(all.iter().map(|it| (it.0.clone(), it.1.clone(), it.2.clone())))
    };
    assert_eq!(outline(&found), outline(&wanted));
    found.iter().zip(&wanted).for_each(|(found, wanted)| assert!(found == wanted, "{}", wanted.0));
}

pub fn config(sandbox: &Sandbox, folder: &str) -> Value {
    serde_json::from_slice(&sandbox.read(&format!("{folder}/config.json"))).unwrap()
}

pub fn grid<T>((rows, columns): (usize, usize), at: impl Fn(usize, usize) -> T) -> Vec<T> {
    (0..rows * columns).map(|index| at(index / columns, index % columns)).collect()
}

/// The f4E2M1FN code of an element. Any 16 in a row hold every magnitude.
pub fn code(row: usize, column: usize) -> u8 {
    ((row * 5 + column * 3 + column / 16) % 16) as u8
}

/// The same value in f8E4M3FN.
fn fp8_code(row: usize, column: usize) -> u8 {
    [0, 0x30, 0x38, 0x3C, 0x40, 0x44, 0x48, 0x4C][usize::from(code(row, column) & 7)] | code(row, column) >> 3 << 7
}

pub fn element(row: usize, column: usize) -> f32 {
    [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0][usize::from(code(row, column) & 7)]
        * if code(row, column) < 8 { 1.0 } else { -1.0 }
}

/// The exponent of a block's scale, from -3 to 3.
pub fn exponent(row: usize, block: usize) -> i32 {
    ((row + 2 * block) % 7) as i32 - 3
}

pub fn e8m0(row: usize, block: usize) -> u8 {
    (127 + exponent(row, block)) as u8
}

fn e4m3(row: usize, block: usize) -> u8 {
    (0x38 + 8 * exponent(row, block)) as u8
}

/// An element times the scale of its block of `width`.
pub fn value(row: usize, column: usize, width: usize) -> f32 {
    element(row, column) * 2_f32.powi(exponent(row, column / width))
}

/// Scales in cuBLAS's tiles: in each of 128 rows by 4, the rows that are 32 apart lie together.
fn tiled((rows, blocks): (usize, usize), at: impl Fn(usize, usize) -> u8) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (top, left) in grid((rows.div_ceil(128), blocks.div_ceil(4)), |down, across| (128 * down, 4 * across)) {
        for row in grid((32, 4), |row, quarter| top + row + 32 * quarter) {
            bytes.extend((left..left + 4).map(|block| if row < rows && block < blocks { at(row, block) } else { 0 }));
        }
    }
    bytes
}

fn scalar(name: &str, value: f32) -> Stored {
    part(name, "F32", &[], f32s(&[value]))
}

fn marker(word: &str) -> Stored {
    let text = format!(r#"{{"format": "{word}"}}"#);
    part("m.comfy_quant", "U8", &[text.len()], text)
}

const R: usize = 160;
const C: usize = 96;

fn fp8(name: &str) -> Stored {
    part(name, "F8_E4M3", &[R, C], grid((R, C), fp8_code))
}

fn fp4(name: &str, dtype: &'static str, per_integer: usize) -> Stored {
    part(name, dtype, &[R, C / per_integer], pack_nibbles(&grid((R, C), code)))
}

fn swapped() -> Stored {
    part("m.weight", "U8", &[R, C / 2], pack_nibbles(&grid((R, C), |row, column| code(row, column ^ 1))))
}

#[track_caller]
fn assert_reads(
    tensors: &[Stored],
    declaration: Value,
    options: &str,
    (name, shape, values): (&str, &[usize], Vec<f32>),
) {
    let sandbox = Sandbox::new();
    sandbox.write("in/model.safetensors", file(tensors));
    sandbox.write("in/config.json", json!({ "quantization_config": declaration }).to_string());
    sandbox.ok(&format!("dequantize in out --to f32 {options}"));
    assert_holds(&sandbox, "out/model.safetensors", &[part(name, "F32", shape, f32s(&values))]);
    assert_eq!(config(&sandbox, "out"), json!({}));
    sandbox.fails("cast in cast --to bf16", "`everyfloat dequantize`");
}

#[test]
fn matrices_are_read_and_nothing_else_is_left() {
    let mx = |name, dtype| part(name, dtype, &[R, 3], grid((R, 3), e8m0));
    let nv = |name, dtype| part(name, dtype, &[R, 6], grid((R, 6), e4m3));
    let mx_tiles = |name, shape: &[usize]| part(name, "U8", shape, tiled((R, 3), e8m0));
    let nv_tiles = |name, shape: &[usize]| part(name, "F8_E4M3", shape, tiled((R, 6), e4m3));
    let rows = |name| part(name, "F32", &[R, 1], f32s(&grid((R, 1), |row, _| 2_f32.powi(exponent(row, 0)))));
    let (half, bytes) = (scalar("m.weight_scale_2", 0.5), fp4("m.weight", "U8", 2));
    let (old, torchao) = (part("scaled_fp8", "F8_E4M3", &[2], [0, 0]), fp4("m._weight_qdata", "U8", 2));
    type Values = fn(usize, usize) -> f32;
    let [whole, by_row, by_32, by_16, halved]: [Values; 5] = [
        |row, column| 4.0 * element(row, column),
        |row, column| value(row, column, C),
        |row, column| value(row, column, 32),
        |row, column| value(row, column, 16),
        |row, column| value(row, column, 16) / 2.0,
    ];
    let by_128 = |row, column| element(row, column) * if row < 128 { 2.0 } else { 0.25 };
    let cases: [(&[Stored], Values); 17] = [
        (&[fp8("m.weight"), scalar("m.scale_weight", 4.0), scalar("m.scale_input", 3.0), old], whole),
        (&[fp8("m.weight"), scalar("m.weight_scale", 4.0), marker("float8_e4m3fn")], whole),
        (&[fp8("m.weight"), mx_tiles("m.weight_scale", &[256, 4]), marker("mxfp8")], by_32),
        (&[swapped(), nv_tiles("m.weight_scale", &[256, 8]), half.clone(), marker("nvfp4")], halved),
        (&[fp8("m.weight"), part("m.scale", "F8_E8M0", &[2, 1], [128, 125])], by_128),
        (&[fp4("m.weight", "I8", 2), mx("m.scale", "F8_E8M0")], by_32),
        (&[fp4("m.weight", "I8", 2), mx("m.weight_scale_inv", "U8")], by_32),
        (&[fp8("m.weight"), part("m.weight_scale", "F32", &[2, 1, 1, 1], f32s(&[2.0, 0.25]))], by_128),
        (&[bytes.clone(), mx("m.weight_scale", "U8")], by_32),
        (
            &[
                fp8("m.weight"),
                rows("m.qscale_weight"),
                scalar("m.qscale_act", 1.0),
                scalar("k_fake_quantizer.qscale_act", 1.0),
            ],
            by_row,
        ),
        (&[fp4("m.weight", "U32", 8), mx("m.scales", "U8")], by_32),
        (&[part("m.weight", "U32", &[R, C / 4], fp8("").3), mx("m.scales", "U8")], by_32),
        (&[fp4("m.weight", "U32", 8), nv("m.scales", "U8"), scalar("m.global_scale", 1344.0)], halved),
        (&[fp8("m._weight_qdata"), rows("m._weight_scale")], by_row),
        (&[fp8("m._weight_qdata"), mx_tiles("m._weight_scale", &[64, 16])], by_32),
        (&[torchao.clone(), nv("m._weight_scale", "F8_E4M3")], by_16),
        (&[torchao, nv_tiles("m._weight_scale", &[64, 32]), scalar("m._weight_per_tensor_scale", 0.5)], halved),
    ];
    for (tensors, values) in cases {
        assert_reads(tensors, Value::Null, "", ("m.weight", &[R, C], grid((R, C), values)));
    }
    for (elements, dialect) in [(swapped(), "comfyui"), (bytes, "modelopt-tiled")] {
        let (sandbox, tensors) = (Sandbox::new(), [elements, nv_tiles("m.weight_scale", &[256, 8]), half.clone()]);
        assert_reads(
            &tensors,
            Value::Null,
            &format!("--dialect {dialect}"),
            ("m.weight", &[R, C], grid((R, C), halved)),
        );
        sandbox.write("in.safetensors", file(&tensors));
        sandbox.fails("dequantize in.safetensors out.safetensors", "--dialect set to comfyui or modelopt-tiled");
    }
}

#[test]
fn scales_that_may_be_in_tiles_need_a_dialect() {
    let (sandbox, shape) = (Sandbox::new(), (128, 128));
    let elements = part("m.weight", "U8", &[128, 64], pack_nibbles(&grid(shape, code)));
    let values = [part("m.weight", "F32", &[128, 128], f32s(&grid(shape, |row, column| value(row, column, 32))))];
    for (scales, dialect) in [(tiled((128, 4), e8m0), "lightx2v"), (grid((128, 4), e8m0), "quark")] {
        sandbox
            .write("in.safetensors", file(&[elements.clone(), part("m.weight_scale", "F8_E8M0", &[128, 4], scales)]));
        sandbox.fails("dequantize in.safetensors out.safetensors --force", "--dialect");
        sandbox.ok(&format!("dequantize in.safetensors out.safetensors --force --to f32 --dialect {dialect}"));
        assert_holds(&sandbox, "out.safetensors", &values);
    }
}

#[test]
fn stacks_are_read_down_their_columns() {
    // Two matrices of 32 inputs by 3 outputs, in which an output is what `value` calls a row.
    let each = |down| grid((2 * down, 3), move |line, output| (3 * (line / down) + output, line % down));
    let nibbles = each(16).into_iter().map(|(row, pair)| code(row, 2 * pair) | code(row, 2 * pair + 1) << 4);
    let tensors = [
        part("e.down_proj", "U8", &[2, 16, 3], Vec::from_iter(nibbles)),
        part(
            "e.down_proj_weight_scale",
            "F8_E4M3",
            &[2, 2, 3],
            Vec::from_iter(each(2).iter().map(|it| e4m3(it.0, it.1))),
        ),
        part("e.down_proj_weight_scale_2", "F32", &[2], f32s(&[1.0, 2.0])),
        scalar("e.down_proj_input_scale", 3.0),
    ];
    let values = each(32).into_iter().map(|(row, column)| value(row, column, 16) * (1 + row / 3) as f32);
    assert_reads(&tensors, Value::Null, "", ("e.down_proj", &[2, 32, 3], values.collect()));

    let elements =
        part("e.down_proj", "F8_E4M3", &[2, 32, 3], Vec::from_iter(each(32).iter().map(|it| fp8_code(it.0, it.1))));
    let scales = f32s(&grid((6, 1), |row, _| 2_f32.powi(exponent(row, 0))));
    let fbgemm = json!({ "quant_method": "fbgemm_fp8" });
    for (suffix, shape, declaration) in [
        ("weight_scale", &[2, 3][..], Value::Null),
        ("scale", &[2, 1, 3], fbgemm.clone()),
        ("scale", &[2, 3, 1], fbgemm),
    ] {
        let tensors = [elements.clone(), part(&format!("e.down_proj_{suffix}"), "F32", shape, scales.clone())];
        let values = each(32).into_iter().map(|(row, column)| value(row, column, 32));
        assert_reads(&tensors, declaration, "", ("e.down_proj", &[2, 32, 3], values.collect()));
    }
    let sandbox = Sandbox::new();
    let square = [part("e.w", "F8_E4M3", &[2, 3, 3], [0; 18]), part("e.w_weight_scale", "F32", &[2, 3], scales)];
    sandbox.write("in.safetensors", file(&square));
    sandbox.fails("dequantize in.safetensors out.safetensors", "more than one way");
}

#[test]
fn mistrals_params_give_its_blocks_and_then_lose_them() {
    let sandbox = Sandbox::new();
    let scales = part("m.qscale_weight", "F32", &[2, 1], f32s(&[1.0, 2.0]));
    sandbox.write("in/consolidated.safetensors", file(&[fp8("m.weight"), scales]));
    let declaration = json!({ "qformat_weight": "fp8_e4m3", "block_size_out": 100, "block_size_in": 128 });
    sandbox.write("in/params.json", json!({ "dim": 96, "quantization": declaration }).to_string());
    sandbox.ok("dequantize in out --to f32");
    let values = grid((R, C), |row, column| element(row, column) * (1 + row / 100) as f32);
    assert_holds(&sandbox, "out/consolidated.safetensors", &[part("m.weight", "F32", &[R, C], f32s(&values))]);
    assert_eq!(sandbox.read("out/params.json"), b"{\n  \"dim\": 96\n}\n");

    // Beside another copy, Mistral's own is left as params.json describes it.
    sandbox.write("out/model.safetensors", file(&[part("n.weight", "F32", &[R, C], f32s(&values))]));
    assert!(sandbox.ok("quantize out again --scheme mxfp4").stderr.contains("vLLM prefers it"));
    assert_eq!(
        contents(&sandbox, "again/consolidated.safetensors"),
        contents(&sandbox, "out/consolidated.safetensors")
    );
}

#[test]
fn an_old_comfyui_scale_on_a_wide_weight_must_be_one() {
    let (sandbox, wide) = (Sandbox::new(), part("n.weight", "F32", &[1, 1], f32s(&[3.0])));
    let common = [fp8("m.weight"), scalar("m.scale_weight", 1.0), part("scaled_fp8", "F8_E4M3", &[0], []), wide];
    sandbox.write("in.safetensors", file(&[&common[..], &[scalar("n.scale_weight", 2.0)]].concat()));
    sandbox.fails("dequantize in.safetensors out.safetensors", "'n.scale_weight'");
    sandbox.write("in.safetensors", file(&[&common[..], &[scalar("n.scale_weight", 1.0)]].concat()));
    sandbox.ok("dequantize in.safetensors out.safetensors");
    assert_eq!(contents(&sandbox, "out.safetensors").len(), 2);
}

fn quantized(values: impl Fn(usize, usize) -> f32, options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in/model.safetensors", file(&[part("m.weight", "F32", &[R, C], f32s(&grid((R, C), values)))]));
    sandbox.ok(&format!("quantize in out --scheme {options}"));
    sandbox
}

#[test]
fn comfyui_is_written_with_markers_tiles_and_high_nibbles_first() {
    // With scales of 56 × 2^-3 to 56 × 2^3, the largest value is 6 × 448 times the tensor's scale.
    let sandbox = quantized(|row, column| value(row, column, 16) * 56.0 / 4.0, "nvfp4 --dialect comfyui");
    let scales =
        part("m.weight_scale", "F8_E4M3", &[256, 8], tiled((R, 6), |row, block| e4m3(row, block) + 0x66 - 0x38));
    assert_holds(
        &sandbox,
        "out/model.safetensors",
        &[swapped(), scales, scalar("m.weight_scale_2", 0.25), marker("nvfp4")],
    );
    assert!(!sandbox.path("out/config.json").exists());
    let comparison = sandbox.json("compare in out");
    assert_eq!((comparison["tensors"].as_array().unwrap().len(), &comparison["warnings"]), (1, &json!([])));

    let sandbox = quantized(|row, column| value(row, column, 32), "mxfp8 --dialect comfyui");
    let scales = tiled((R, 3), |row, block| e8m0(row, block) - 6);
    assert_eq!(sandbox.tensor("out/model.safetensors", "m.weight_scale"), ("U8".into(), vec![256, 4], scales));
    let sandbox = quantized(|_, _| 896.0, "fp8-tensor --dialect comfyui");
    let elements = part("m.weight", "F8_E4M3", &[R, C], [0x7E; R * C]);
    assert_holds(
        &sandbox,
        "out/model.safetensors",
        &[elements, scalar("m.weight_scale", 2.0), marker("float8_e4m3fn")],
    );

    sandbox.fails(
        "quantize in x --scheme mxfp4 --dialect comfyui",
        "has no mxfp4. Choose one of fp8-tensor, mxfp8, nvfp4",
    );
    sandbox.fails("quantize in x --scheme mxfp4 --dialect mlx", "read but not written");
    sandbox.fails("quantize in x --scheme mxfp4 --dialect gpt-oss", "holds only stacks of experts");
    sandbox.write("in/model.safetensors", file(&[part("m.weight", "F32", &[3, 32], [0; 384])]));
    sandbox.fails("quantize in x --scheme nvfp4 --dialect comfyui", "the height and the width of 'm.weight'");
}

#[test]
fn fp8_blocks_can_have_powers_of_two() {
    let values = |row: usize, _| if row < 128 { 3.0 } else { 7.0 };
    let sandbox = quantized(values, "fp8-block --dialect deepseek --scale-rule rceil");
    let elements = part("m.weight", "F8_E4M3", &[R, C], grid((R, C), |row, _| if row < 128 { 0x7C } else { 0x7E }));
    let scales = |name| part(name, "F32", &[2, 1], f32s(&[1.0 / 128.0, 1.0 / 64.0]));
    assert_holds(&sandbox, "out/model.safetensors", &[elements.clone(), scales("m.weight_scale_inv")]);
    let declaration = json!({
        "quant_method": "fp8", "fmt": "e4m3", "activation_scheme": "dynamic", "weight_block_size": [128, 128],
        "modules_to_not_convert": [], "scale_fmt": "ue8m0",
    });
    assert_eq!(config(&sandbox, "out")["quantization_config"], declaration);
    assert_holds(
        &quantized(values, "fp8-block --scale-rule rceil"),
        "out/model.safetensors",
        &[elements, scales("m.weight_scale")],
    );
    let sandbox = quantized(values, "fp8-block --dialect deepseek");
    assert_eq!(sandbox.tensor("out/model.safetensors", "m.weight_scale_inv").2, f32s(&[3.0 / 448.0, 7.0 / 448.0]));
    assert!(config(&sandbox, "out")["quantization_config"].get("scale_fmt").is_none());
}

#[test]
fn deepseek_v4_no_longer_declares_four_bits_for_experts_that_have_eight() {
    let sandbox = Sandbox::new();
    let tensors = [
        fp8("wo.weight"),
        part("wo.weight_scale_inv", "F32", &[2, 1], f32s(&[1.0, 2.0])),
        fp4("experts.0.w1.weight", "I8", 2),
        part("experts.0.w1.weight_scale_inv", "U8", &[R, 3], grid((R, 3), e8m0)),
    ];
    sandbox.write("in/model.safetensors", file(&tensors));
    let declaration = json!({ "quant_method": "fp8", "expert_dtype": "fp4" });
    let old = json!({ "model_type": "deepseek_v4", "expert_dtype": "fp4", "quantization_config": declaration });
    sandbox.write("in/config.json", old.to_string());
    let options = "--scheme fp8-block --dialect deepseek --loader vllm";
    sandbox.fails(&format!("quantize in out {options}"), "is mxfp4 already");
    sandbox.ok("dequantize in plain");
    sandbox.ok(&format!("quantize plain out {options}"));
    let new = config(&sandbox, "out");
    assert_eq!((&new["expert_dtype"], new["quantization_config"].get("expert_dtype")), (&json!("fp8"), None));
}

#[test]
fn dynamic_activations_follow_the_blocks() {
    for (scheme, strategy, size) in
        [("fp8-channel", "token", None), ("fp8-block", "group", Some(128)), ("mxfp8", "group", Some(32))]
    {
        let sandbox = quantized(element, &format!("{scheme} --activations dynamic"));
        let it = &config(&sandbox, "out")["quantization_config"]["config_groups"]["group_0"]["input_activations"];
        assert_eq!(
            json!([it["dynamic"], it["num_bits"], it["strategy"], it["group_size"]]),
            json!([true, 8, strategy, size])
        );
        sandbox.fails("quantize in x --scheme nvfp4 --activations dynamic", "calibrated");
        sandbox.fails("quantize in x --scheme mxfp8 --activations dynamic --dialect comfyui", "cannot be declared");
    }
}

#[test]
fn quantizing_again_gives_the_bytes_of_two_steps() {
    let values = |row, column| value(row, column, 8) * (1.0 + (row * column % 11) as f32 / 9.0);
    let schemes = ["fp8-block --dialect deepseek", "fp8-tensor", "nvfp4 --dialect comfyui", "mxfp4", "nvfp4"];
    for (first, second) in schemes.iter().zip(&schemes[1..]).chain([(&schemes[2], &schemes[2])]) {
        let sandbox = quantized(values, first);
        sandbox.ok(&format!("quantize out one --scheme {second}"));
        sandbox.ok("dequantize out plain --to f32");
        sandbox.ok(&format!("quantize plain two --scheme {second}"));
        assert!(sandbox.read("one/model.safetensors") == sandbox.read("two/model.safetensors"), "{first}, {second}");
    }
}

#[test]
fn a_second_pass_keeps_the_first_and_its_activations() {
    let sandbox = Sandbox::new();
    let matrix = |name| part(name, "F32", &[R, C], f32s(&grid((R, C), element)));
    sandbox.write("in/model.safetensors", file(&["a.weight", "b.weight", "c.weight"].map(matrix)));
    sandbox.ok("quantize in first --scheme fp8-channel --activations dynamic --include a.*");
    let report = sandbox.json("quantize first both --scheme mxfp4 --include b.*");
    assert_eq!(contents(&sandbox, "both/model.safetensors")[..2], contents(&sandbox, "first/model.safetensors")[..2]);
    let (old, new) = (config(&sandbox, "first"), &report["quantization_config"]);
    assert_eq!(new["config_groups"]["group_0"], old["quantization_config"]["config_groups"]["group_0"]);
    let second = &new["config_groups"]["group_1"];
    let summary =
        json!([new["format"], new["ignore"], second["targets"], second["format"], second["input_activations"]]);
    assert_eq!(summary, json!(["mixed-precision", ["c"], ["b"], "mxfp4-pack-quantized", null]));
    sandbox.ok("dequantize both back --to f32");
    assert_eq!(sandbox.tensor("back/model.safetensors", "b.weight").2, matrix("").3);

    // What another dialect wrote cannot stay.
    assert!(
        sandbox.ok("quantize first other --scheme mxfp8 --dialect comfyui --include b.*").stderr.contains("became f32")
    );
    assert_eq!(
        sandbox.tensor("other/model.safetensors", "a.weight"),
        sandbox.tensor("back/model.safetensors", "a.weight")
    );
    assert_eq!(config(&sandbox, "other"), json!({}));
    sandbox.ok("quantize other marked --scheme nvfp4 --dialect comfyui --include c.*");
    assert_eq!(contents(&sandbox, "marked/model.safetensors")[..4], contents(&sandbox, "other/model.safetensors")[..4]);
    sandbox.ok("compare in marked");
}
