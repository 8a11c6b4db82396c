//! Stacks of experts, and what `quantize` tells loaders and users about whole models.

use serde_json::json;

use crate::dialects::{Stored, assert_holds, code, config, contents, e8m0, file, grid, part, value};
use crate::sandbox::{Sandbox, f32s, pack_nibbles};

/// The model's width and the experts'. The longer spans several of the bands in which a stack is transposed.
const WIDTH: usize = 64;
const INNER: usize = 288;

/// A stack of two matrices that MXFP4 holds exactly. Rows are counted through both.
fn stack(name: &str, (rows, columns): (usize, usize), transposed: bool) -> Stored {
    let (down, across) = if transposed { (columns, rows) } else { (rows, columns) };
    let at = |line: usize, place| match (line / down * rows, line % down) {
        (first, line) if transposed => value(first + place, line, 32),
        (first, line) => value(first + line, place, 32),
    };
    part(&format!("l.experts.{name}"), "F32", &[2, down, across], f32s(&grid((2 * down, across), at)))
}

fn stacks(transposed: bool) -> Vec<Stored> {
    vec![stack("gate_up_proj", (2 * INNER, WIDTH), transposed), stack("down_proj", (WIDTH, INNER), transposed)]
}

/// The elements and the scales of some rows of such a stack.
fn codes(first: usize, (rows, columns): (usize, usize)) -> (Vec<u8>, Vec<u8>) {
    let elements = pack_nibbles(&grid((rows, columns), |row, column| code(first + row, column)));
    (elements, grid((rows, columns / 32), |row, block| e8m0(first + row, block)))
}

fn model(tensors: &[Stored], model_type: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in/model.safetensors", file(tensors));
    sandbox.write("in/config.json", json!({ "model_type": model_type, "dtype": "bfloat16" }).to_string());
    sandbox
}

#[test]
fn stacks_become_modules_and_then_stacks_again() {
    let mut modules = Vec::new();
    for expert in 0..2 {
        let halves = [("gate", 2 * INNER * expert), ("up", 2 * INNER * expert + INNER)].map(|it| (it, (INNER, WIDTH)));
        for ((name, first), (rows, columns)) in halves.into_iter().chain([(("down", WIDTH * expert), (WIDTH, INNER))]) {
            let (name, (elements, scales)) =
                (format!("l.experts.{expert}.{name}_proj.weight"), codes(first, (rows, columns)));
            modules.push(part(&format!("{name}_packed"), "U8", &[rows, columns / 2], elements));
            modules.push(part(&format!("{name}_scale"), "U8", &[rows, columns / 32], scales));
        }
    }
    model(&stacks(true), "new").fails("quantize in out --scheme mxfp4", "not known to load this family's stacks");
    for (model_type, transposed, loader) in
        [("qwen3_moe", false, "transformers"), ("llama4", true, "transformers"), ("new", true, "none")]
    {
        let sandbox = model(&stacks(transposed), model_type);
        sandbox.ok(&format!("quantize in out --scheme mxfp4 --loader {loader}"));
        assert_holds(&sandbox, "out/model.safetensors", &modules);
        for line in ["compare in out", "compare out in"] {
            let report = sandbox.json(line);
            assert_eq!(
                (&report["overall"]["values"], &report["overall"]["largest_error"]),
                (&json!(6 * INNER * WIDTH), &json!(0.0))
            );
        }
        sandbox.ok("dequantize out back --to f32");
        assert_holds(&sandbox, "back/model.safetensors", &stacks(transposed));
    }
    // Other tools split stacks too, and leave no record of it.
    for (model_type, transposed) in [("llama4", true), ("gemma4_text", false), ("qwen3_vl_moe", false)] {
        let sandbox = model(&modules, model_type);
        sandbox.ok("dequantize in back --to f32");
        assert_holds(&sandbox, "back/model.safetensors", &stacks(transposed));
    }
}

#[test]
fn llama_4_is_split_even_where_its_experts_stay_plain() {
    let tensors = [stacks(true), vec![part("o.weight", "F32", &[1, 32], f32s(&[4.0; 32]))]].concat();
    let sandbox = model(&tensors, "llama4_text");
    assert!(
        sandbox.ok("quantize in out --scheme mxfp4 --exclude *experts*").stderr.contains("99% of the model's bytes")
    );
    let up = f32s(&grid((INNER, WIDTH), |row, column| value(3 * INNER + row, column, 32)));
    assert!(
        sandbox.tensor("out/model.safetensors", "l.experts.1.up_proj.weight") == ("F32".into(), vec![INNER, WIDTH], up)
    );
    sandbox.ok("dequantize out back --to f32");
    assert_holds(&sandbox, "back/model.safetensors", &tensors);
}

#[test]
fn gpt_oss_keeps_its_stacks_and_turns_each_matrix() {
    let bias = |name: &str| part(&format!("l.experts.{name}_bias"), "F32", &[2, 1], [0; 8]);
    let others = [bias("gate_up_proj"), bias("down_proj"), part("o.weight", "F32", &[1, 32], [0; 128])];
    let (sandbox, mut stored) = (model(&[&stacks(true), &others[..]].concat(), "gpt_oss"), others.to_vec());
    for (name, rows, columns) in [("gate_up_proj", 2 * INNER, WIDTH), ("down_proj", WIDTH, INNER)] {
        let (elements, scales) = codes(0, (2 * rows, columns));
        stored.push(part(&format!("l.experts.{name}_blocks"), "U8", &[2, rows, columns / 32, 16], elements));
        stored.push(part(&format!("l.experts.{name}_scales"), "U8", &[2, rows, columns / 32], scales));
    }
    for (from, to) in [("in", "out"), ("out", "again")] {
        assert_eq!(sandbox.ok(&format!("quantize {from} {to} --scheme mxfp4 --dialect gpt-oss")).stderr, "");
        assert_holds(&sandbox, &format!("{to}/model.safetensors"), &stored);
        assert_eq!(
            config(&sandbox, to)["quantization_config"],
            json!({ "quant_method": "mxfp4", "modules_to_not_convert": ["o"] })
        );
    }
    assert!(sandbox.ok("quantize in other --scheme fp8-channel").stderr.contains("--dialect gpt-oss"));
}

#[test]
fn a_stack_of_unknown_layout_has_scales_for_each_matrix() {
    let values = grid((6, 32), |row, _| [2688.0, 672.0][row / 3]);
    let tensors = [part("l.moe.w", "F32", &[2, 3, 32], f32s(&values))];
    let sandbox = model(&tensors, "new");
    // transformers could not load it, so in a model of its own it must be asked for.
    sandbox.fails("quantize in out --scheme nvfp4", "nothing to quantize");
    sandbox.write("in/config.json", "{}");
    for (scheme, name, scales) in
        [("fp8-tensor", "l.moe.w_scale", [6.0, 1.5]), ("nvfp4", "l.moe.w_global_scale", [1.0, 4.0])]
    {
        assert!(sandbox.ok(&format!("quantize in out --scheme {scheme} --force")).stderr.contains("can declare only"));
        assert_eq!(sandbox.tensor("out/model.safetensors", name), ("F32".into(), vec![2], f32s(&scales)));
        sandbox.ok("dequantize out back --to f32 --force");
        assert_holds(&sandbox, "back/model.safetensors", &tensors);
    }
}

#[test]
fn a_quantized_stack_is_split_as_its_values_would_be() {
    let count = 2 * WIDTH * INNER;
    let down_columns = |name: &str, halves: usize, [down, across]: [usize; 2]| {
        let bytes =
            |len, mask: u8| Vec::from_iter((0..len).map(|index: usize| (index * index / 7 + index) as u8 & mask));
        [
            part(&format!("l.experts.{name}"), "U8", &[2, down / 2, across], bytes(halves * count / 2, 0xFF)),
            part(
                &format!("l.experts.{name}_weight_scale"),
                "F8_E4M3",
                &[2, down / 16, across],
                bytes(halves * count / 16, 0x3F),
            ),
            part(&format!("l.experts.{name}_weight_scale_2"), "F32", &[], f32s(&[0.3])),
        ]
    };
    let tensors = [down_columns("gate_up_proj", 2, [WIDTH, 2 * INNER]), down_columns("down_proj", 1, [INNER, WIDTH])];
    let sandbox = model(tensors.as_flattened(), "llama4");
    sandbox.ok("quantize in one --scheme nvfp4");
    sandbox.ok("dequantize in plain --to f32");
    sandbox.ok("quantize plain two --scheme nvfp4");
    assert!(contents(&sandbox, "one/model.safetensors") == contents(&sandbox, "two/model.safetensors"));
    assert_eq!(contents(&sandbox, "one/model.safetensors").len(), 18);
}

#[test]
fn a_config_for_transformers_survives_renaming() {
    let names = [
        "text.model.layers.0.up",
        "text.model.layers.1.up",
        "eye.vision_model.layers.0.up",
        "text.model.layers.0.gate",
    ];
    let sandbox = model(&names.map(|name| part(&format!("{name}.weight"), "F32", &[1, 32], [0; 128])), "");
    sandbox.write("in/config.json", r#"{"architectures": ["A"], "model_type": "llava", "torch_dtype": "float32"}"#);
    sandbox.ok("quantize in out --scheme mxfp4 --exclude eye.*");
    let (new, wrappers) = (config(&sandbox, "out"), r"(?:(?:model|vision_model|text_model)\.)*");
    assert_eq!(new["quantization_config"]["config_groups"]["group_0"]["targets"], json!(["Linear"]));
    let ignore = new["quantization_config"]["ignore"].as_array().unwrap();
    for end in ["gate", "lm_head", &format!(r"eye\.{wrappers}layers\.\d+\.up")] {
        assert!(ignore.contains(&json!(format!(r"re:(?:.*\.)?{end}$"))), "{end} in {ignore:?}");
    }
    assert_eq!(new["torch_dtype"], "bfloat16");
}

#[test]
fn a_cast_to_fp8_names_a_dtype_where_the_config_has_none() {
    let sandbox = model(&[part("m.weight", "F16", &[1, 2], [0; 4])], "");
    sandbox.write("in/config.json", r#"{"model_type": "a"}"#);
    sandbox.ok("cast in narrow --to f8E4M3FN");
    assert_eq!(config(&sandbox, "narrow"), json!({ "model_type": "a", "dtype": "float16" }));
    sandbox.ok("cast in wide --to bf16");
    assert_eq!(sandbox.read("wide/config.json"), sandbox.read("in/config.json"));
}
