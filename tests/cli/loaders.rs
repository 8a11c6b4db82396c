//! What `quantize` writes for each loader, and what it refuses. tests/peers/test_loaders.py tries it in transformers.

use serde_json::{Value, json};

use crate::dialects::{config, file, part};
use crate::sandbox::Sandbox;

/// A model of this family, whose tensors are matrices of 1 by 32.
fn model(model_type: &str, names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    let tensors = Vec::from_iter(names.iter().map(|name| part(name, "F32", &[1, 32], [0; 128])));
    sandbox.write("in/model.safetensors", file(&tensors));
    sandbox.write("in/config.json", json!({ "model_type": model_type, "dtype": "float32" }).to_string());
    sandbox
}

/// Quantizes with `options` after `--scheme`, and returns the declaration.
#[track_caller]
fn declared(sandbox: &Sandbox, options: &str) -> Value {
    sandbox.ok(&format!("quantize in out --force --scheme {options}"));
    config(sandbox, "out")["quantization_config"].take()
}

/// Checks that `options` are refused for this `cause`, and that they are not for no loader.
#[track_caller]
fn assert_refused(sandbox: &Sandbox, options: &str, cause: &str) {
    sandbox.fails(&format!("quantize in out --force --scheme {options}"), cause);
    declared(sandbox, &format!("{options} --loader none"));
}

#[test]
fn a_family_that_is_not_known_to_load_as_written_is_unpacked() {
    for (model_type, loader, unpacks) in [
        ("llama", "transformers", false),
        ("new", "transformers", true),
        ("new", "vllm", false),
        ("new", "none", false),
    ] {
        let declaration = declared(&model(model_type, &["0.c_fc.weight"]), &format!("nvfp4 --loader {loader}"));
        assert_eq!(declaration["dequantize"] == true, unpacks, "{model_type} for {loader}");
    }
}

#[test]
fn weights_that_transformers_may_rearrange_are_refused() {
    let names = ["0.Wqkv.weight", "0.fc.weight"];
    assert_refused(&model("new", &names), "fp8-channel", "--exclude '*Wqkv.weight'");
    declared(&model("new", &names), "fp8-channel --exclude *Wqkv.weight");
    declared(&model("modernbert", &names), "fp8-channel");
    assert_refused(&model("dinov2", &names[1..]), "fp8-channel", "rearranges this family's weights");
}

#[test]
fn what_a_config_cannot_declare_is_refused() {
    let sandbox = model("gpt2", &["wte.weight", "c_fc.weight", "table"]);
    assert_refused(&sandbox, "mxfp4 --include *", "only matrices named *.weight, and not 'table'");
    assert_refused(&sandbox, "mxfp4 --include *.weight", "share one matrix, so 'wte' must stay");
    assert_refused(&sandbox, "fp8-tensor --dialect comfyui", "transformers does not read the dialect comfyui");
    sandbox.write("in/config.json", r#"{"_diffusers_version": "0.30.0"}"#);
    assert_refused(&sandbox, "mxfp4", "diffusers does not read");
}

#[test]
fn experts_that_transformers_misreads_are_refused() {
    let sandbox = model("mixtral", &["0.experts.0.w1.weight", "1.experts.0.w1.weight", "0.o_proj.weight"]);
    for options in ["nvfp4", "fp8-block"] {
        assert_refused(&sandbox, options, "transformers misreads experts");
    }
    for options in ["nvfp4 --exclude *experts*", "mxfp4 --exclude 1.*"] {
        assert_refused(&sandbox, options, "cannot load plain experts");
    }
    for options in ["mxfp4", "fp8-block --dialect deepseek", "fp8-channel --exclude 1.*", "nvfp4 --loader vllm"] {
        declared(&sandbox, options);
    }
}

#[test]
fn vllm_gets_the_activations_that_it_needs_and_whole_fused_groups() {
    let sandbox = model("llama", &["0.q_proj.weight", "0.k_proj.weight", "0.v_proj.weight", "0.o_proj.weight"]);
    for (options, is_dynamic) in
        [("fp8-block", false), ("fp8-block --loader vllm", true), ("fp8-channel --loader vllm", false)]
    {
        let group = &declared(&sandbox, options)["config_groups"]["group_0"];
        assert_eq!(group["input_activations"]["dynamic"] == true, is_dynamic, "{options}");
    }
    let line = "quantize in out --force --loader vllm --scheme fp8-block";
    sandbox.fails(&format!("{line} --activations none"), "only with dynamic activations");
    sandbox.fails(&format!("{line} --exclude *k_proj*"), "vLLM joins '0.k_proj' with '0.q_proj'");
    sandbox.ok(&format!("{line} --exclude *o_proj*"));
}
