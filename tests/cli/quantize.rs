//! `everyfloat quantize`.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, checkpoint, f32s, long_run, pack_nibbles};

/// A file of matrices of 1 by 32, each holding one value throughout.
fn matrices(tensors: &[(&str, f32)]) -> Vec<u8> {
    let data: Vec<_> = tensors.iter().map(|&(_, value)| f32s(&[value; 32])).collect();
    checkpoint(&tensors.iter().zip(&data).map(|(t, data)| (t.0, "F32", &[1, 32][..], &data[..])).collect::<Vec<_>>())
}

fn parse(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_slice(&sandbox.read(name)).unwrap()
}

#[test]
fn a_long_matrix_keeps_its_codes_on_any_number_of_threads() {
    let (sandbox, (values, codes)) = (Sandbox::new(), long_run());
    sandbox.write("in.safetensors", checkpoint(&[("a.weight", "F32", &[7000, 96], &values[..4 * 672_000])]));
    for threads in [1, 3] {
        sandbox.ok(&format!("quantize in.safetensors out.safetensors --scheme mxfp4 --threads {threads} --force"));
        // Every block holds a 4 or a 6, so every scale is 1.
        let packed = ("U8".into(), vec![7000, 48], pack_nibbles(&codes[..672_000]));
        assert!(sandbox.tensor("out.safetensors", "a.weight_packed") == packed);
        assert!(sandbox.tensor("out.safetensors", "a.weight_scale") == ("U8".into(), vec![7000, 3], vec![127; 21_000]));
    }
}

#[test]
fn the_scale_rule_chooses_the_scale() {
    let sandbox = Sandbox::new();
    sandbox.write("in.safetensors", matrices(&[("a.weight", 5.0), ("b.weight", 6.5), ("c.weight", 7.5)]));
    for (rule, expected) in [("floor", [0, 0, 0]), ("even", [0, 0, 1]), ("rceil", [0, 1, 1]), ("ceil", [1, 1, 1])] {
        sandbox.ok(&format!("quantize in.safetensors out.safetensors --scheme mxfp4 --scale-rule {rule} --force"));
        let exponent = |name| sandbox.tensor("out.safetensors", &format!("{name}.weight_scale")).2[0] - 127;
        assert_eq!(["a", "b", "c"].map(exponent), expected, "{rule}");
    }
    sandbox.fails("quantize in.safetensors x.safetensors --scheme nvfp4 --scale-rule floor", "is for MX formats");
    sandbox.fails("quantize in.safetensors x.safetensors --scheme mxfp8-e5m2", "for the library only");
    sandbox.fails("quantize in.safetensors x.safetensors --scheme mxfp6-e3m2", "for the library only");
}

#[test]
fn search_reaches_every_dialect() {
    let sandbox = Sandbox::new();
    // Under a scale of 1 these saturate at 6, and under 2 they are 8, which is nearer.
    sandbox.write("in.safetensors", matrices(&[("a.weight", 7.75)]));
    sandbox.ok("quantize in.safetensors mx.safetensors --scheme mxfp4 --scale-rule search");
    assert_eq!(sandbox.tensor("mx.safetensors", "a.weight_scale").2, [128]);

    // Only a scale that takes 6 to the element 4 also holds 4.5 and 0.75.
    let values = f32s(&[6.0, 4.5, 0.75, 0.0].repeat(64));
    sandbox.write("in.safetensors", checkpoint(&[("a.weight", "F32", &[16, 16], &values)]));
    for (options, is_exact) in
        [("", false), ("--scale-rule search", true), ("--scale-rule search --dialect comfyui", true)]
    {
        sandbox.ok(&format!("quantize in.safetensors nv.safetensors --scheme nvfp4 --force {options}"));
        sandbox.ok("dequantize nv.safetensors back.safetensors --to f32 --force");
        assert_eq!(sandbox.tensor("back.safetensors", "a.weight").2 == values, is_exact, "{options}");
    }
    sandbox.fails("quantize in.safetensors x.safetensors --scheme fp8-block --scale-rule search", "search");
}

#[test]
fn the_config_lists_what_was_quantized_and_the_report_why_the_rest_was_not() {
    let (sandbox, ones) = (Sandbox::new(), f32s(&[1.0; 32]));
    let cases: [(&str, &str, &[usize], Option<&str>); 12] = [
        ("l.mlp.gate_proj.weight", "F32", &[1, 32], None),
        ("l.mlp.shared_experts.up_proj.weight", "F32", &[1, 32], None),
        ("l.output.dense.weight", "F32", &[1, 32], None),
        ("embed_tokens.weight", "F32", &[1, 32], Some("embedding")),
        ("lm_head.weight", "F32", &[1, 32], Some("output-head")),
        ("l.mlp.gate.weight", "F32", &[1, 32], Some("router")),
        ("l.odd.weight", "F32", &[2, 16], Some("partial-block")),
        ("l.conv.weight", "F32", &[1, 1, 32], Some("many-dimensions")),
        ("l.small.weight", "F8_E5M2", &[4, 32], Some("narrow")),
        ("l.norm.weight", "F32", &[32], Some("not-matrix")),
        ("l.table", "F32", &[1, 32], Some("not-weight")),
        ("l.ids", "I32", &[1, 32], Some("not-float")),
    ];
    sandbox.write(
        "in/model.safetensors",
        checkpoint(&cases.map(|(name, dtype, shape, _)| (name, dtype, shape, &ones[..]))),
    );
    sandbox.write("in/config.json", r#"{"model_type": "llama"}"#);
    let report = sandbox.json("quantize in out --scheme mxfp8");
    for (index, (name, dtype, shape, kept)) in cases.into_iter().enumerate() {
        assert_eq!(report["tensors"][index]["kept"], json!(kept), "{name}");
        if kept.is_some() {
            assert_eq!(sandbox.tensor("out/model.safetensors", name), (dtype.into(), shape.into(), ones.clone()));
        }
    }
    let targets =
        || parse(&sandbox, "out/config.json")["quantization_config"]["config_groups"]["group_0"]["targets"].clone();
    assert_eq!(targets(), json!(["l.mlp.gate_proj", "l.mlp.shared_experts.up_proj", "l.output.dense"]));
    // The fp8 matrix that never had a scale is not taken for one that lost it.
    sandbox.ok("dequantize out back");

    let printed = sandbox.ok("quantize in out --scheme mxfp8 --force --exclude *mlp*");
    assert_eq!(targets(), json!(["l.output.dense"]));
    assert!(printed.stdout.contains("1 tensor (output head): lm_head.weight"), "{}", printed.stdout);
    sandbox.ok("quantize in out --scheme mxfp8 --force --include lm_head.* --include *norm*");
    assert_eq!(targets(), json!(["lm_head"]));
    sandbox.fails("quantize in x --scheme mxfp8 --include l.odd.*", "'l.odd.weight' do not divide into blocks of 32");
}

#[test]
fn fused_projections_share_a_tensor_scale_across_shards() {
    let sandbox = Sandbox::new();
    let first =
        [("0.q_proj.weight", 1.0), ("0.o_proj.weight", 2.0), ("0.up_proj.weight", 8.0), ("1.q_proj.weight", 0.5)];
    let second = [("0.k_proj.weight", -4.0), ("0.v_proj.weight", 2.0), ("0.gate_proj.weight", 1.0)];
    sandbox.write("in/a.safetensors", matrices(&first));
    sandbox.write("in/b.safetensors", matrices(&second));
    sandbox.write(
        "in/model.safetensors.index.json",
        r#"{"weight_map": {"0.q_proj.weight": "a.safetensors", "0.k_proj.weight": "b.safetensors"}}"#,
    );
    sandbox.ok("quantize in out --scheme nvfp4");
    let index = parse(&sandbox, "out/model.safetensors.index.json");
    assert_eq!(index["weight_map"].as_object().unwrap().len(), 21);
    for ((name, _), amax) in first.iter().chain(&second).zip([4.0, 2.0, 8.0, 0.5, 4.0, 4.0, 8.0]) {
        let name = format!("{name}_global_scale");
        let file = format!("out/{}", index["weight_map"][&name].as_str().unwrap());
        assert_eq!(sandbox.tensor(&file, &name), ("F32".into(), vec![1], f32s(&[2688.0 / amax])), "{name}");
    }
}

#[test]
fn a_name_in_two_fused_groups_joins_the_one_that_is_there() {
    let sandbox = Sandbox::new();
    let groups: [&[&str]; 8] = [
        &["q_proj", "g_proj", "b_proj"],
        &["q_a_proj", "g_proj"],
        &["wq_a", "wkv"],
        &["wkv", "wgate"],
        &["wk", "weights_proj"],
        &["in_proj_qkv", "in_proj_z"],
        &["gate_proj", "dense_h_to_4h"],
        &["fc1", "fc3"],
    ];
    for group in groups {
        let names = Vec::from_iter(group.iter().chain(&["fc2"]).map(|name| format!("l.{name}.weight")));
        let tensors = Vec::from_iter(names.iter().zip([4.0, 2.0, 1.0, 1.0]).map(|(name, value)| (&**name, value)));
        sandbox.write("in.safetensors", matrices(&tensors));
        sandbox.ok("quantize in.safetensors out.safetensors --scheme nvfp4 --force");
        for (name, _) in tensors {
            let divisor = if name.contains("fc2") { 2688.0 } else { 672.0 };
            assert_eq!(
                sandbox.tensor("out.safetensors", &format!("{name}_global_scale")).2,
                f32s(&[divisor]),
                "{name}"
            );
        }
    }
}

#[test]
fn a_round_trip_gives_the_config_back() {
    let sandbox = Sandbox::new();
    let config = r#"{
  "z": "1.50 \" NaN é",
  "\u0000number 1": "\"\u0000number \\u0000\u0000\u0000",
  "eps": 1e-05,
  "limit": [
    -Infinity,
    NaN,
    3
  ]
}
"#;
    sandbox.write("in/config.json", config);
    sandbox.write("in/model.safetensors", matrices(&[("a.weight", 3.0)]));
    sandbox.ok("quantize in out --scheme fp8-block");
    sandbox.ok("dequantize out back --to f32");
    assert_eq!(String::from_utf8(sandbox.read("back/config.json")).unwrap(), config);
    sandbox.write("in/config.json", "{");
    sandbox.fails("quantize in x --scheme mxfp4", "config.json: bad JSON");
}

#[test]
fn a_result_that_would_not_read_back_is_refused() {
    let (sandbox, values) = (Sandbox::new(), f32s(&[1.0; 32]));
    for (name, dtype, is_refused) in
        [("a.scale", "U8", true), ("b_scales", "U8", true), ("b.weight", "F8_E4M3", true), ("b.weight", "U8", false)]
    {
        let tensors = [("a.weight", "F32", &[1, 32][..], &values[..]), (name, dtype, &[1, 1], &[0])];
        sandbox.write("in.safetensors", checkpoint(&tensors));
        let line = "quantize in.safetensors out.safetensors --scheme mxfp4 --force";
        if is_refused {
            sandbox.fails(line, "could not read the result: out.safetensors: ");
        }
        assert_eq!(sandbox.ok(&format!("{line} --loader none")).stderr.contains(name), is_refused, "{name}");
    }
}

#[test]
fn a_weight_that_is_not_finite_is_named_and_nothing_is_written() {
    let sandbox = Sandbox::new();
    for (bad, what) in [(f32::NAN, "a NaN"), (f32::NEG_INFINITY, "an infinity")] {
        sandbox.write("in/a.safetensors", matrices(&[("q_proj.weight", 1.0)]));
        sandbox.write("in/b.safetensors", matrices(&[("k_proj.weight", bad)]));
        for scheme in ["mxfp4", "nvfp4", "fp8-tensor", "fp8-channel", "fp8-block"] {
            let cause = format!("'k_proj.weight' is not finite: it holds {what}");
            sandbox.fails(&format!("quantize in out --scheme {scheme}"), &cause);
        }
    }
    sandbox.ok("quantize in out --scheme nvfp4 --exclude k_proj.*");
}

#[test]
fn no_tensor_or_file_is_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.write("in.safetensors", matrices(&[("a.weight", 1.0), ("a.weight_scale", 1.0)]));
    sandbox.fails("quantize in.safetensors out.safetensors --scheme mxfp4", "beside 'a.weight_scale'");
    sandbox.write("in.safetensors", matrices(&[("a.weight", 1.0)]));
    sandbox.fails("quantize in.safetensors in.safetensors --scheme mxfp4 --force", "would replace the input");
    sandbox.fails("quantize in.safetensors - --scheme mxfp4", "cannot be a pipe");
}
